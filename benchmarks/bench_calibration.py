"""The published simulation study, ten times its replicates, and its binary form, as whole commands on one core."""

from pathlib import Path

from harness import COMMAND, Comparison, run_process

import counterprior

STUDY = Path(counterprior.__file__).parent / "examples" / "prior-diagnostics" / "calibration.toml"
BINARY = STUDY.parents[1] / "prior-diagnostics-binary" / "calibration.toml"


def measure():
    command = COMMAND, "calibrate", STUDY, "--json", "--workers", 1
    study, tenfold = run_process(*command), run_process(*command, "--replicates", 20_000, repeats=1)
    yield Comparison("Calibration: the published study", study.cpu, "limit", 10, within=1)
    yield Comparison("Calibration: the published study", study.cpu, "the study's R code", 1100, stated=True)
    yield Comparison("Calibration: ten times the replicates", tenfold.cpu, "the study", study.cpu, within=11)
    yield Comparison(
        "Calibration: ten times the replicates", tenfold.megabytes, "limit", 1000, "MB", within=1
    )
    binary = run_process(COMMAND, "calibrate", BINARY, "--json", "--workers", 1, repeats=1)
    yield Comparison("Calibration: the study with a binary outcome", binary.cpu, "limit", 600, within=1)
