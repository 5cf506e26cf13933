"""The stage that finds the dial values at which the conclusion changes."""

from functools import partial
from itertools import combinations
from typing import cast

from counterprior.analysis.case import Case
from counterprior.analysis.dials import (
    Chart,
    Curves,
    dial_title,
    map_cells,
    map_dials,
    scan_dial,
    span_of,
    tipping_rows,
)
from counterprior.analysis.sweep import Sweep
from counterprior.checks.tipping import Map, Scan, against
from counterprior.findings import Findings, Label, Part, Row, Status, wording
from counterprior.findings.monte_carlo import Sampled, points
from counterprior.findings.tables.checks import TIPPING, TIPPING_MAP
from counterprior.formulas import Formula
from counterprior.models import derived
from counterprior.numerics.arrays import Array
from counterprior.stages.decision.stage import has_decision

_MOST_SAID = 3
_MOST_MAPS = 3


def tip(sweep: Sweep, findings: Findings) -> None:
    findings.add_labels({name: Label(dial.title) for name, dial in sweep.spec.dials.items() if dial.title})
    if sweep.dials and sweep.conclusion:
        _tip_conclusion(sweep, findings, sweep.conclusion)
    elif sweep.dials and not has_decision(sweep):
        findings.warn(
            'The dials were not turned, as there is no conclusion to tip. Give "conclusion" under [question].'
        )


def _tip_conclusion(sweep: Sweep, findings: Findings, conclusion: Formula) -> None:
    certainty = sweep.question.certainty
    # Joint draws of a whole batch would not fit in memory, and a dial in the statement has its own axis.
    batched = len(conclusion.names) == 1

    def score(case: Case) -> Array:
        return against(sweep.probability(case.fit, conclusion, case.dials), certainty)

    curves = {dial: Curves(dial_title(sweep, dial), float(value), {}) for dial, value in sweep.dials.items()}
    series: dict[str, Curves | Chart] = {}
    charts = 0
    for case in sweep.cases:
        dials = sweep.dials_in(case, conclusion)
        for dial in dials:
            found = scan_dial(sweep, case, dial, score, 2, batched=batched)
            rows = tipping_rows(case, conclusion.text, dial, found, ("holds", "does not hold"))
            findings.add(TIPPING, (row | _precision(sweep, case, conclusion, row, findings) for row in rows))
            if not curves[dial].scans and sum(bool(each.scans) for each in curves.values()) < _MOST_SAID:
                findings.say(
                    _sentence(sweep, case, dial, found, rows), Part.HANGS_ON, lead=bool(found.crossings)
                )
            curves[dial].scans[
                " / ".join(case.tag.values()) if len(sweep.likelihoods) > 1 else case.prior
            ] = found
            series[f"tipping_curves:{dial}"] = curves[dial]
        for pair in list(combinations(dials, 2))[: _MOST_MAPS - charts]:
            charts += 1
            mapped = map_dials(sweep, case, pair, score, 2, batched=batched)
            findings.add(TIPPING_MAP, _map_rows(case, conclusion.text, pair, mapped))
            series[f"tipping_map:{charts}"] = _chart(sweep, case, pair, mapped)
    # With a decision, a dial that the conclusion does not use is there for the utilities.
    for dial in [dial for dial in curves if not curves[dial].scans] if not has_decision(sweep) else ():
        limits, note = sweep.spec.dials[dial], "Never changes: nothing that it rests on uses this dial."
        row: Row = {**sweep.primary.tag, "statement": conclusion.text, "dial": dial}
        row |= {"from": limits.lower, "to": limits.upper, "value": None, "below": None, "above": None}
        findings.add(TIPPING, [row | {"note": note, "status": Status.NEVER_TIPS}])
    for name in series:
        findings.defer(name, partial(series.get, name))


def _precision(sweep: Sweep, case: Case, conclusion: Formula, row: Row, findings: Findings) -> Row:
    """The Monte Carlo error at a tipping point. Under weights, a tail may rest on a handful of draws."""
    if row["value"] is None or not isinstance(case.fit, Sampled):
        return {}
    there, certainty = sweep.refit(case, {row["dial"]: row["value"]}), sweep.question.certainty
    error = cast(Sampled, there.fit).probability_error(derived.quantity(there.fit, conclusion, there.dials))
    if error is None or error <= min(certainty, 1 - certainty) / 3:
        return {"error": error}
    doubt = f"is rough: the probability there has a Monte Carlo error of {points(error)}."
    findings.warn(f"The tipping point of {row['dial']} {doubt} Confirm it with a refit.")
    return {"error": error, "note": f"{row['note']} This value {doubt}"}


def _chart(sweep: Sweep, case: Case, pair: tuple[str, str], found: Map) -> Chart:
    x, y = (Label(dial_title(sweep, dial)) for dial in pair)
    return Chart(
        case.prior, x, y, found, {"As stated": (float(sweep.dials[pair[0]]), float(sweep.dials[pair[1]]))}
    )


def _map_rows(case: Case, statement: str, pair: tuple[str, str], found: Map) -> list[Row]:
    shared = {**case.tag, "statement": statement, "x_dial": pair[0], "y_dial": pair[1]}
    return [{**shared, "x": x, "y": y, **cell} for x, y, cell in map_cells(found)]


def _sentence(sweep: Sweep, case: Case, dial: str, found: Scan, rows: list[Row]) -> str:
    named = [f'"{case.prior}"'] if len(sweep.community) > 1 else []
    if len(sweep.likelihoods) > 1:
        named.append(f'the likelihood "{case.likelihood}"')
    under = f"Under {' with '.join(named)}, the" if named else "The"
    start, title = f"{under} conclusion {rows[0]['statement']}", sweep.spec.dials[dial].title
    title = f'"{title}"' if title else dial
    if len(found.crossings) == 1 and not found.unknown:
        side = "below" if found.crossings[0].below == 0 else "above"
        stated = wording.given(float(sweep.dials[dial]))
        value = wording.number(rows[0]["value"])
        return f"{start} holds only when {title} is {side} {value} (it is set at {stated})."
    if found.crossings:
        values = wording.listing([wording.number(row["value"]) for row in rows], _MOST_SAID + 1)
        caveat = " Part of that dial's range could not be computed." if found.unknown else ""
        return f"{start} changes when {title} passes {values}.{caveat}"
    span = f"{title} {span_of(found)}"
    if found.unknown:
        return f"{start} could not be followed over all of {span}; the tipping table says where."
    return f"{start} {'holds for every' if found.answers[0] == 0 else 'is not reached for any'} {span}."
