"""Measure how well the checks catch wrong answers in a design."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from counterprior.analysis.schema import read_toml
from counterprior.api.result import Place, Result
from counterprior.commands.calibrate import run
from counterprior.errors import InputError, located
from counterprior.inputs.files import Files
from counterprior.report.files import check_folder
from counterprior.simulation.calibration.running import Workers


def calibrate(
    source: Place | Mapping[str, Any],
    *,
    truth: Mapping[str, float | str | Sequence[float]] | str | None = None,
    replicates: int | None = None,
    false_alarm: float | None = None,
    distance: str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    checkpoints: Place | None = None,
) -> Result:
    """Simulate from a calibration file or an analysis file, or from the same tables as a dictionary.

    The options up to `seed` replace the file's keys. The work goes to `executor`, or to the Dask cluster at
    `scheduler`, or to `workers` local processes (all cores unless given); the digits are the same. An
    interrupted run resumes from the progress that it left in the folder `checkpoints`, or in the user's cache.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, but is {workers}.")
    places = {"workers": workers, "scheduler": scheduler, "executor": executor}
    if len(chosen := [name for name, place in places.items() if place is not None]) > 1:
        raise InputError(f"{' and '.join(chosen)} each say where the work goes. Give one of them.")
    text: str | None = None
    if isinstance(source, Mapping):
        document, files = dict(source), Files()
    else:
        (document, text), files = read_toml(Path(source)), Files.beside(Path(source))
    if isinstance(truth, Mapping) and isinstance(stated := document.get("truth"), dict):
        truth = stated | dict(truth)
    options = {
        "truth": truth,
        "replicates": replicates,
        "false_alarm": false_alarm,
        "distance": distance,
        "seed": seed,
    }
    if given := {key: value for key, value in options.items() if value is not None}:
        document, text = document | given, None
    folder = None if checkpoints is None else check_folder(checkpoints)
    with nullcontext() if isinstance(source, Mapping) else located(str(source)):
        return Result(
            run.calibrate(document, files, text, Workers(workers, scheduler, executor), folder), files=files
        )


def run_document(document: dict[str, Any], files: Files, text: str | None = None) -> Result:
    return Result(run.calibrate(document, files, text, Workers(), None), files=files)
