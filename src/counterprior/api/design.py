"""The operating characteristics of a planned trial."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Annotated, Any

from counterprior.api.result import Place, Result
from counterprior.api.run import run_document
from counterprior.api.source import opened
from counterprior.errors import InputError
from counterprior.options import Option, publish

_SOURCE = Option(
    "A design (.toml). Start from: counterprior example historical-design --copy FOLDER; or from "
    "multi-arm-design, which is simulated.",
    positional=True,
)


def _simulating(text: str, **more: Any) -> Option:
    return Option(text, group="Simulated designs", **more)


@publish
def design(
    source: Annotated[Place | Mapping[str, Any], _SOURCE],
    *,
    trials: Annotated[int | None, _simulating("Trials for each truth: 10,000 unless given.")] = None,
    seed: Annotated[int | None, _simulating("The seed of the simulation.")] = None,
    workers: Annotated[int | None, _simulating("Local processes: all cores unless given.")] = None,
    scheduler: Annotated[
        str | None, _simulating("The address of a Dask scheduler to send the work to.")
    ] = None,
    executor: Annotated[
        Executor | None, _simulating("An executor to send the work to.", python_only=True)
    ] = None,
    checkpoints: Annotated[
        Place | None, _simulating("The folder that holds progress, so that a run resumes.")
    ] = None,
) -> Result:
    """Type I error, power, bias and probability of success, from a design file or its tables as a dictionary.

    A design that lists its `arms` is simulated. Any other is exact.

    >>> plan = {"design": {"outcome": "binary", "n": 40}, "priors": {"Earlier": "beta(4, 12)"}}
    >>> result = design(plan | {"success": {"conclusion": "risk > 0.2", "certainty": 0.95}})
    >>> result.table("design").type1_error.round(3).tolist()
    [0.043, 0.043]
    """
    given = {key: value for key, value in {"trials": trials, "seed": seed}.items() if value is not None}
    with opened(source) as (document, files, text):
        if not (isinstance(layout := document.get("design"), Mapping) and "arms" in layout):
            if given or any(each is not None for each in (workers, scheduler, executor, checkpoints)):
                raise InputError(
                    "this design is exact, so it takes no options for simulation. Leave them out."
                )
            return run_document(document, files, text, kind="design")
        from counterprior.commands.design.simulated.run import simulate_design
        from counterprior.report.files import check_folder
        from counterprior.simulation.running import Workers

        where = Workers.checked(workers, scheduler, executor)
        folder = None if checkpoints is None else check_folder(checkpoints)
        return Result(
            simulate_design(document | given, files, None if given else text, where, folder), files=files
        )
