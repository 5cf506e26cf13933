"""The `[evidence]` of a trial."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from counterprior.analysis.arm import Arm, Size
from counterprior.analysis.evidence import Keys
from counterprior.analysis.schema import ONE_OR_MANY, Probability
from counterprior.errors import InputError, located
from counterprior.inputs.pasted import Estimate, read_count, read_result
from counterprior.kinds.trial.thresholds import LEAST_PER_CENT
from counterprior.options import Option

_ARM = dict[str, float] | str


class TrialKeys(Keys):
    """Re-analyse a two-arm trial under a community of priors.

    Give `result` as a journal prints it; or `measure` with an estimate and its limits or SE; or the two arms.
    """

    result: Annotated[
        str | None,
        Option(
            'The result as printed: "HR 0.87 (95% CI 0.75-1.01)", or "44/124 vs 57/125".', positional=True
        ),
    ] = None
    pick: Annotated[
        int | None, Field(ge=1), Option("Which of several results in that text: 1 for the first.")
    ] = None
    measure: Annotated[str | None, Option("OR, RR, HR, IRR, RD, MD or SMD, unless the result names it.")] = (
        None
    )
    estimate: Annotated[float | None, Option("The estimate, as reported.")] = None
    lower: Annotated[float | None, Option("Its lower limit.")] = None
    upper: Annotated[float | None, Option("Its upper limit.")] = None
    level: Annotated[Probability, Option("The level of those limits, if not 0.95.", "interval_level")] = 0.95
    log_estimate: Annotated[float | None, Option("The log of a ratio, to go with its standard error.")] = None
    se: Annotated[float | None, Field(gt=0), Option("The standard error of a difference or a log ratio.")] = (
        None
    )
    n: Annotated[Size | None, Option("Patients in the trial, so that priors are valued in patients.")] = None
    treatment: Annotated[
        Arm | None,
        Option('An arm: "44/124", "events=44, exposure=210" or "mean=5, sd=2, n=40".', accepts=_ARM),
    ] = None
    control: Annotated[
        Arm | None,
        Option("The control arm, in the same form; or its name in the pasted result.", accepts=_ARM),
    ] = None

    planned_per_arm: Annotated[
        list[Size] | None,
        Field(min_length=1, max_length=2),
        ONE_OR_MANY,
        Option(
            "At an interim, each arm's final size, or the treatment's then the control's: for the chance of success."
        ),
    ] = None
    information: Annotated[
        Probability | None,
        Option("The same for an estimate: the share of the planned patients or events that it rests on."),
    ] = None

    control_name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_beside_result(cls, table: dict[str, Any]) -> dict[str, Any]:
        named = "result" in table and isinstance(table.get("control"), str)
        return {"control_name" if named and key == "control" else key: each for key, each in table.items()}

    @classmethod
    def takes_points(cls, given: Mapping[str, Any], points: float) -> bool:
        if not isinstance(given.get("result"), str):
            return False
        found = read_result(given["result"], given.get("measure"), given.get("control"), given.get("pick"))
        if not (isinstance(found, Estimate) and found.in_per_cent):
            return False
        reduction = found.as_reduction and found.scale == "log"
        return found.measure == "MD" or (reduction and not 0 < points < LEAST_PER_CENT)

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        arms = ("treatment",) if "result" in given else ("treatment", "control")
        return given | {name: _arm(given[name], name) for name in arms if isinstance(given.get(name), str)}


def _arm(text: str, name: str) -> dict[str, float]:
    with located(name):
        if "=" not in text:
            return dict(zip(("events", "n"), read_count(text), strict=True))
        try:
            pairs = [part.split("=") for part in re.split(r"[,;\s]+(?=[a-z])", text.strip())]
            return {key.strip(): float(value) for key, value in pairs}
        except ValueError:
            raise InputError(f'cannot read "{text}". Write it as "mean=5, sd=2, n=40".') from None
