"""counterprior calibrate"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import counterprior
from counterprior.cli.assumptions import definitions
from counterprior.cli.output import Output, deliver


def calibrate(
    file: Annotated[Path, Parameter(help="A calibration file, or an analysis file to start from.")],
    *,
    truth: Annotated[
        list[str] | None,
        Parameter(
            help='A true value, as "effect=0", "effect=0,0.2" or "effect=normal(0, 1)"; or "prior". May be repeated.'
        ),
    ] = None,
    replicates: Annotated[
        int | None, Parameter(help="Data sets for each scenario: 2,000 unless given.")
    ] = None,
    false_alarm: Annotated[
        float | None, Parameter(help="Find the thresholds with this false-alarm rate: 0.1 unless given.")
    ] = None,
    distance: Annotated[
        Literal["cjs", "hellinger"] | None, Parameter(help="The distance for power-scaling.")
    ] = None,
    seed: Annotated[int | None, Parameter(help="The seed of the simulation.")] = None,
    workers: Annotated[int | None, Parameter(help="Local processes: all cores unless given.")] = None,
    scheduler: Annotated[
        str | None, Parameter(help="The address of a Dask scheduler to send the work to.")
    ] = None,
    checkpoints: Annotated[
        Path | None, Parameter(help="The folder that holds progress, so that an interrupted run resumes.")
    ] = None,
    output: Output | None = None,
) -> None:
    """Measure by simulation whether the checks catch wrong answers in a design."""
    study = {
        "truth": _truth(truth),
        "replicates": replicates,
        "false_alarm": false_alarm,
        "distance": distance,
    }
    work = {"workers": workers, "scheduler": scheduler, "checkpoints": checkpoints}
    deliver(output, lambda: counterprior.calibrate(file, seed=seed, **study, **work), fits=False)


def _truth(stated: list[str] | None) -> dict[str, list[float] | str] | str | None:
    if not stated or stated == ["prior"]:
        return "prior" if stated else None
    return {name: _levels(text) for name, text in definitions(stated, "--truth").items()}


def _levels(text: str) -> list[float] | str:
    try:
        return [float(level) for level in text.split(",")]
    except ValueError:
        return text
