"""What was not computed, does not fit or is not known, none of which may be counted as agreement."""

import math
from collections.abc import Collection, Iterable
from typing import Protocol, runtime_checkable

from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Row
from counterprior.findings.findings import Reservation
from counterprior.findings.tables.core import FIT
from counterprior.models.base import family_of
from counterprior.stages.checks import FittedElsewhere
from counterprior.stages.verdict.names import Analysis, analyses

# Each kind that checks its likelihoods against the data declares a table of this name.
_PREDICTIVE = "predictive"
_MISFIT = Reservation(
    None,
    "no likelihood that was tried fits the data",
    "Next, look at the residuals, and try a likelihood that describes the data better.",
)


@runtime_checkable
class Advises(Protocol):
    """Evidence that is the output of the user's own simulation, with no likelihood or data to check next."""

    def next_step(self, findings: Findings) -> str: ...


def not_computed(sweep: Sweep, computed: Collection[Analysis]) -> list[Reservation]:
    """A reservation about the stated analyses that are not among those `computed`, if there are any."""
    stated = [(prior, likelihood) for likelihood in sweep.likelihoods for prior in sweep.community]
    if not (missing := [each for each in stated if each not in computed]):
        return []
    named = analyses(sweep, missing)
    advice = (
        f"Next, refit the model under {named}, and give its draws as files."
        if isinstance(sweep.primary.model, FittedElsewhere)
        else "Next, mend or replace each analysis that failed, and run this again."
    )
    if isinstance(sweep.evidence, Advises):
        advice = f"Next, run the model again under {named}."
    return [Reservation(None, f"there is no reliable result under {named}", advice)]


def deviance_too_high(residual: float, points: float) -> bool:
    """The residual deviance is about the number of data points, give or take √(2 × points)."""
    return residual > points + 3 * math.sqrt(2 * points)


def misfit(sweep: Sweep, findings: Findings) -> list[Reservation]:
    """A reservation if some likelihoods were checked against the data, and every one of them failed."""
    failed = fits_poorly(sweep, findings)
    return [_MISFIT] if failed and all(failed.values()) else []


def fits_poorly(sweep: Sweep, findings: Findings) -> dict[str, bool]:
    """For each likelihood that was checked against the data, whether it failed."""
    failed: dict[str, bool] = {}

    def record(row: Row, fails: bool) -> None:
        failed[row["likelihood"]] = failed.get(row["likelihood"], False) or fails

    for row in findings.rows(_PREDICTIVE, prior=sweep.primary.prior):
        record(row, bool(row.get("flagged")))
    for row in findings.rows(FIT, prior=sweep.primary.prior, reliable=True):
        if row.get("residual_deviance") is not None and row.get("data_points"):
            record(row, deviance_too_high(row["residual_deviance"], row["data_points"]))
    return failed


def withheld(sweep: Sweep, findings: Findings, names: Iterable[str]) -> list[Reservation]:
    """The kind's reservations that bear on any of `names`, or on what those are made of."""
    if not findings.reservations:
        return []
    involved = set(names)
    involved |= {part for name in involved & sweep.quantities.keys() for part in sweep.quantities[name].names}
    involved |= set(map(family_of, involved))
    return [each for each in findings.reservations if each.quantity is None or each.quantity in involved]
