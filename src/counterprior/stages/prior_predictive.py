"""Prior predictive checks: the data that each prior expects, beside the data that were seen."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Protocol, runtime_checkable

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.checks.predictive import PredictiveCheck, Statistic, predictive_checks
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row
from counterprior.findings.tables.core import PRIOR_PREDICTIVE
from counterprior.models.base import Draws, LazyDraws, Outcomes, Priors, Simulates
from counterprior.numerics.arrays import Array

_MOST_SINGLE_OBSERVATIONS = 4
_DRAWS = 2048
_PILOT_DRAWS = 32
_SUMMARIES: dict[str, Statistic] = {
    "Smallest": partial(np.min, axis=1),
    "Average": lambda data: data.mean(axis=1),
    "Largest": partial(np.max, axis=1),
}


@runtime_checkable
class LeansOnData(Protocol):
    """A model with parameters that its draws lack, which come from their prior or else from the data."""

    def taken_from_data(self, priors: Priors) -> str | None:
        """What no prior predicts, in words."""

    def simulate_under(self, priors: Priors, draws: Draws, rng: np.random.Generator) -> Array: ...


def predict(sweep: Sweep, findings: Findings) -> None:
    if isinstance(model := sweep.primary.model, Simulates):
        findings.defer_table(PRIOR_PREDICTIVE, partial(_rows, sweep, model))


def _rows(sweep: Sweep, model: Simulates) -> Iterator[Row]:
    outcomes = model.outcomes
    for case in sweep.prior_cases:
        # An improper prior predicts nothing.
        with suppress(NotAvailable):
            checks = _check(case, model, outcomes, np.random.default_rng(sweep.spec.seed))
            shared = {
                **case.tag,
                "outcome": outcomes.title,
                "scale": outcomes.scale,
                "percent": outcomes.percent,
                "from_data": model.taken_from_data(case.priors) if isinstance(model, LeansOnData) else None,
            }
            yield from (shared | {"statistic": name, **vars(check)} for name, check in checks.items())


def _is_yes_or_no(values: Array) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _check(
    case: Case, model: Simulates, outcomes: Outcomes, rng: np.random.Generator
) -> dict[str, PredictiveCheck]:
    draws, used = case.prior_fit.draws(_DRAWS, rng), 0
    # A quantity may be costly, so none is worked out unless it is needed.
    proper = all(prior.proper for prior in case.priors.values())
    if not proper and any(np.isnan(draws[name]).all() for name in draws):
        raise NotAvailable("An improper prior has no draws.")
    outcomes_of = (
        partial(model.simulate_under, case.priors) if isinstance(model, LeansOnData) else model.simulate
    )

    def simulate(count: int) -> Array:
        nonlocal used
        chosen, used = np.arange(used, used + count) % _DRAWS, used + count
        return outcomes_of(LazyDraws(list(draws), draws, lambda name: draws[name][chosen]), rng)

    statistics = _SUMMARIES
    if outcomes.values.size <= _MOST_SINGLE_OBSERVATIONS:
        statistics = {
            label: partial(np.take, indices=index, axis=1) for index, label in enumerate(outcomes.labels)
        }
    elif _is_yes_or_no(outcomes.values) and _is_yes_or_no(simulate(_PILOT_DRAWS)):
        statistics = {"Average": _SUMMARIES["Average"]}
    return predictive_checks(outcomes.values, simulate, statistics)
