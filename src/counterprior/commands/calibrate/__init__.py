"""`counterprior calibrate`: from a calibration file, or an analysis file, to its findings."""
