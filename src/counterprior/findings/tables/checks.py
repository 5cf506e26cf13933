"""The tables of the checks and of tipping points."""

from collections.abc import Mapping
from typing import Any

from counterprior.findings.table import (
    CASE,
    NOTE,
    QUANTITY,
    Status,
    Table,
    counts,
    flags,
    keys,
    numbers,
    p_values,
    probabilities,
    texts,
)

_JUDGED = (*flags(flagged="Flagged"), *numbers(error="Monte Carlo error", pareto_k="Pareto k"), *NOTE)


class TippingTable(Table):
    """A row without a `value` never tips if one answer is known to hold throughout."""

    def status_of(self, row: Mapping[str, Any]) -> Status:
        if row.get("value") is not None:
            return Status.TIPS
        return Status.NOT_AVAILABLE if row.get("below") is None else Status.NEVER_TIPS


CHECKS = Table(
    "checks",
    "Each check of each quantity",
    CASE,
    QUANTITY,
    keys(statistic="Check"),
    numbers(value="Value"),
    _JUDGED,
)
VERDICTS = Table(
    "verdicts",
    "Who decides the answer",
    CASE,
    QUANTITY,
    texts(verdict="Verdict"),
    flags(power_scaling_only="Only power-scaling could be run", prior_known="Its own prior is known"),
    flags(withdrawn="Its own checks found nothing, but the other analyses do not bear that out"),
)
POWER_SCALING = Table(
    "power_scaling",
    "Sensitivity to each prior, and each part of the likelihood, alone",
    CASE,
    QUANTITY,
    keys(component="Prior or likelihood", term="Term that was scaled"),
    numbers(sensitivity="Sensitivity"),
    _JUDGED,
)
CONFLICT = Table(
    "conflict",
    "What each prior predicted, before the data",
    CASE,
    QUANTITY,
    texts(title="Statistic"),
    flags(count="The statistic is a count"),
    numbers(observed="Observed"),
    counts(n="Patients"),
    p_values(p_at_least="P(at least that)", p_at_most="P(at most that)", conflict_p="Conflict p"),
)
TIPPING = TippingTable(
    "tipping",
    "Tipping points",
    CASE,
    keys(statement="Statement", dial="Dial"),
    numbers(value="Tips at"),
    numbers(**{"from": "Lowest value searched", "to": "Highest value searched"}),
    texts(below="Answer below it", above="Answer above it"),
    numbers(error="Monte Carlo error of the probability there"),
    NOTE,
)
TIPPING_MAP = Table(
    "tipping_map",
    "The conclusion over two dials",
    CASE,
    keys(statement="Statement", x_dial="First dial", y_dial="Second dial"),
    numbers(x="Value of the first dial", y="Value of the second dial"),
    probabilities(probability="Probability"),
    flags(holds="The conclusion holds"),
)
