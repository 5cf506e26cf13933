"""Measure how well the checks catch wrong answers in a design."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any

from counterprior.api.objects import as_stated, from_text
from counterprior.api.result import Place, Result
from counterprior.api.source import opened
from counterprior.checks.power_scaling import Distance
from counterprior.commands.calibrate import run
from counterprior.options import Option, definitions, publish
from counterprior.report.files import check_folder
from counterprior.simulation.running import Workers


def _typed_truth(stated: list[str]) -> dict[str, list[float] | str] | str:
    def levels(text: str) -> list[float] | str:
        try:
            return [float(level) for level in text.split(",")]
        except ValueError:
            return text

    return (
        "prior" if stated == ["prior"] else {name: levels(text) for name, text in definitions(stated).items()}
    )


_TRUTH = Option(
    'True values, as "effect=0", "effect=0,0.2" or "effect=normal(0, 1)"; or "prior".', parse=_typed_truth
)


@publish
def calibrate(
    source: Annotated[
        Place | Mapping[str, Any],
        Option("A calibration file, or an analysis file to start from.", positional=True),
    ],
    *,
    truth: Annotated[Mapping[str, float | str | Sequence[float]] | str | None, _TRUTH] = None,
    replicates: Annotated[
        int | None, Option("Data sets for each scenario: 2,000, or 200 where each is fitted singly.")
    ] = None,
    false_alarm: Annotated[
        float | None, Option("The false-alarm rate of the thresholds: 0.1 unless given.")
    ] = None,
    distance: Annotated[Distance | None, Option("The distance for power-scaling.")] = None,
    seed: Annotated[int | None, Option("The seed of the simulation.")] = None,
    workers: Annotated[int | None, Option("Local processes: all cores unless given.")] = None,
    scheduler: Annotated[str | None, Option("The address of a Dask scheduler to send the work to.")] = None,
    executor: Annotated[Executor | None, Option("An executor to send the work to.", python_only=True)] = None,
    checkpoints: Annotated[
        Place | None, Option("The folder that holds progress, so that a run resumes.")
    ] = None,
) -> Result:
    """Simulate from a calibration file or an analysis file, or from the same tables as a dictionary.

    The options up to `seed` replace the file's keys. The digits are the same wherever the work goes.
    """
    truth = from_text(_TRUTH, "truth", truth)
    where = Workers.checked(workers, scheduler, executor)
    options = {"truth": truth, "replicates": replicates, "false_alarm": false_alarm, "distance": distance}
    given = {key: value for key, value in (options | {"seed": seed}).items() if value is not None}
    folder = None if checkpoints is None else check_folder(checkpoints)
    with opened(source) as (document, files, text):
        if isinstance(truth, Mapping) and isinstance(stated := document.get("truth"), dict):
            given["truth"] = stated | dict(truth)
        return Result(
            run.calibrate(document | as_stated(given, files), files, None if given else text, where, folder),
            files=files,
        )
