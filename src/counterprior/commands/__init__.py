"""The programs: run, design, calibrate and prior."""
