"""The tables of a simulated design, and where its error rates break."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import scipy

from counterprior.commands.design.simulated.assumptions import Condition
from counterprior.commands.design.simulated.tables import (
    BREAKING_POINTS,
    SIMULATED_ARMS,
    SIMULATED_DESIGN,
    SIMULATED_LOOKS,
)
from counterprior.findings import Findings, Row
from counterprior.findings.table import Status
from counterprior.numerics.arrays import Array
from counterprior.report.format import grouped
from counterprior.simulation.multiarm.study import ARM_MEASURES, LOOK_MEASURES, MEASURES, Study, Tally

ERROR, POWER = "family_wise_error", "power"
_POWER_LOST = 0.1
# Without a stated limit, the error may rise by half, and at least by half a point.
_ERROR_FACTOR, _ERROR_RISE = 1.5, 0.005


def add_tables(
    study: Study,
    conditions: Sequence[Condition],
    cases: Sequence[tuple[str, str]],
    tally: Tally,
    findings: Findings,
) -> None:
    protocol, found = study.protocol, np.stack(tally.means(), axis=-1)
    ends = len(MEASURES), len(MEASURES) + len(ARM_MEASURES) * len(protocol.arms)
    planned = np.cumsum(protocol.units) * study.truths[0].cluster_size
    for condition, truth, by_case in zip(conditions, study.truths, found, strict=True):
        for (prior, likelihood), scores in zip(cases, by_case, strict=True):
            tag = {"prior": prior, "likelihood": likelihood, **vars(condition)}
            whole, arms, looks = np.split(scores, ends)
            findings.add(SIMULATED_DESIGN, [tag | _figures(MEASURES, whole) | {"trials": study.trials}])
            for place, arm in enumerate(protocol.arms):
                own = _figures(ARM_MEASURES, arms[place :: len(protocol.arms)])
                findings.add(SIMULATED_ARMS, [tag | {"arm": arm, "truth": truth.values[place]} | own])
            for look, patients in enumerate(planned):
                own = _figures(LOOK_MEASURES, looks[look :: len(planned)])
                findings.add(SIMULATED_LOOKS, [tag | {"look": look + 1, "patients": patients} | own])


def _figures(names: Sequence[str], scores: Array) -> Row:
    return {
        key: figure
        for name, pair in zip(names, scores, strict=True)
        for key, figure in zip((name, f"{name}_error"), pair, strict=True)
    }


def highest_error(rows: Sequence[Row]) -> Row:
    return max(rows, key=lambda row: -1 if row[ERROR] is None else row[ERROR])


def error_limit(findings: Findings, acceptable: float | None) -> float:
    first = findings.rows(SIMULATED_DESIGN)[0]
    rows = findings.rows(
        SIMULATED_DESIGN, prior=first["prior"], likelihood=first["likelihood"], departure=None
    )
    planned = highest_error(rows)[ERROR]
    return acceptable or max(_ERROR_FACTOR * planned, planned + _ERROR_RISE)


def is_past(row: Row, measure: str, limit: float) -> bool | None:
    """None where Monte Carlo error leaves it open. That error is the one of a rate at the limit."""
    excess = (row[measure] - limit) * (1 if measure == ERROR else -1)
    return (
        None if abs(excess) < 2 * np.sqrt(max(limit * (1 - limit), 0) / row["trials"]) else bool(excess > 0)
    )


def add_breaking_points(findings: Findings, limit: float, planned_sd: float | None) -> None:
    for (prior, likelihood), rows in grouped(findings.rows(SIMULATED_DESIGN), "prior", "likelihood").items():
        planned = [row for row in rows if row["departure"] is None]
        powered = next((row for row in planned if row[POWER] is not None), None)
        for departure in dict.fromkeys(row["departure"] for row in rows if row["departure"]):
            tried = list(grouped([row for row in rows if row["departure"] == departure], "value").values())
            origin = (planned_sd or 0) if departure == "sd" else 0
            tag = {"prior": prior, "likelihood": likelihood, "departure": departure}
            curve = [highest_error(each) for each in (planned, *tried)]
            found = [_breaking_point(ERROR, [row for row in curve if row[ERROR] is not None], limit, origin)]
            if powered:
                own = [
                    row
                    for each in tried
                    for row in each
                    if row["scenario"] == powered["scenario"] and row[POWER] is not None
                ]
                found.append(
                    _breaking_point(POWER, [powered, *own], max(powered[POWER] - _POWER_LOST, 0), origin)
                )
            findings.add(BREAKING_POINTS, (tag | row for row in found))


def _breaking_point(measure: str, curve: Sequence[Row], limit: float, origin: float) -> Row:
    """`curve` starts with the plan, at which the departure has the value `origin`."""
    sign = 1 if measure == ERROR else -1
    worst = max(curve, key=lambda row: sign * row[measure])
    broken = is_past(worst, measure, limit)
    crossings = (
        list(_crossings(measure, curve, limit, origin))
        if broken and sign * (curve[0][measure] - limit) <= 0
        else []
    )
    note = None if broken is not None else "Within Monte Carlo error of the limit."
    return {
        "measure": measure,
        "planned": curve[0][measure],
        "limit": limit,
        "worst": worst[measure],
        "worst_error": worst[f"{measure}_error"],
        "worst_at": worst["value"],
        "scenario": worst["scenario"],
        "broken": broken,
        "tips_at": min(crossings)[1] if crossings else None,
        "note": "At or past the limit even as planned." if broken and not crossings else note,
        "status": {True: Status.TIPS, False: Status.NEVER_TIPS, None: Status.UNRELIABLE}[broken],
    }


def _crossings(
    measure: str, curve: Sequence[Row], limit: float, origin: float
) -> Iterator[tuple[float, float]]:
    """Each crossing's distance from the plan and its value. Rates are interpolated as probits, and tails in 1/df."""
    inverse, least = curve[-1]["departure"] == "df", 0.5 / curve[0]["trials"]
    places = [
        origin if row["value"] is None else 1 / row["value"] if inverse else row["value"] for row in curve
    ]
    *probits, level = scipy.special.ndtri(
        np.clip([*(row[measure] for row in curve), limit], least, 1 - least)
    )
    points = sorted(zip(places, np.subtract(probits, level), strict=True))
    for (left, below), (right, above) in pairwise(points):
        if below * above <= 0 and below != above:
            at = left + (right - left) * below / (below - above)
            if at or not inverse:
                yield abs(at - origin), 1 / at if inverse else at
