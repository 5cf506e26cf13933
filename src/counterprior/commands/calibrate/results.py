"""A finished calibration as tables and sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from counterprior.commands.calibrate.plan import Plan
from counterprior.commands.calibrate.tables import CALIBRATION, CALIBRATION_SCENARIOS, COVERAGE, THRESHOLDS
from counterprior.errors import InputError
from counterprior.findings import Findings, Part, Row, wording
from counterprior.numerics.arrays import Array
from counterprior.simulation.calibration.rates import Roc, area_error, roc
from counterprior.simulation.calibration.rates import share as grouped_share
from counterprior.simulation.calibration.scenario import RULES, Scenario
from counterprior.simulation.calibration.tally import Tally

ALL, NO_CONTROLS = "all", "no controls"

# A scenario is harmful when its intervals miss twice as often as they should.
_HARMFUL_MISSES = 2
_FEW_MISSES = 100
_TOO_FEW_FOR_A_RATE = 20
_TOO_FEW_FOR_A_SPREAD = 5
_CURVE_POINTS = 200
_WHY_UNFITTED = "Look for true values that are impossible together, or so extreme that the data are empty."
_HIGH_IS_BAD = ("prior_sensitivity", "refit_shift", "composite", "miss_risk")


def add_results(plan: Plan, scenarios: Sequence[Scenario], tally: Tally, findings: Findings) -> None:
    findings.add(CALIBRATION_SCENARIOS, _scenario_rows(plan, scenarios, tally))
    controls = {scenario.control for scenario in scenarios}
    subsets = {ALL: slice(None)} | ({NO_CONTROLS: slice(1)} if len(controls) > 1 else {})
    curves = {}
    for subset, parts in subsets.items():
        rows = [row for row in findings.rows(CALIBRATION_SCENARIOS) if subset == ALL or not row["control"]]
        findings.add(COVERAGE, [{"subset": subset, **_coverage(tally, parts, rows)}])
        for index, (rule, statistic) in enumerate(RULES.items()):
            curve = roc(tally.fine[parts, index].sum(axis=0), index)
            shared: dict[str, object] = {"rule": rule, "subset": subset}
            rates = _rates(tally, parts, index, statistic, curve)
            shared["misses"] = rates["misses"]
            findings.add(CALIBRATION, [{**shared, **rates}])
            if curve:
                findings.add(
                    THRESHOLDS, [{**shared, "statistic": statistic, **_threshold(curve, plan.false_alarm)}]
                )
                kept = np.unique(
                    np.searchsorted(
                        curve.false_alarms + curve.sensitivities, np.linspace(0, 2, _CURVE_POINTS)
                    )
                )
                kept = np.minimum(kept, len(curve.false_alarms) - 1)
                curves[subset, rule] = curve.false_alarms[kept], curve.sensitivities[kept]
    findings.defer("roc", lambda: curves)
    fitted = {row["scenario"]: row["replicates"] for row in findings.rows(CALIBRATION_SCENARIOS)}
    if lost := (total := plan.replicates * len(fitted)) - sum(fitted.values()):
        findings.warn(
            f"{lost:,} of {total:,} data sets could not be fitted reliably, and the rates are of the rest. "
            + _WHY_UNFITTED
        )
    _say(plan, findings, scenarios)


def _scenario_rows(plan: Plan, scenarios: Sequence[Scenario], tally: Tally) -> Iterator[Row]:
    places = [(number, s, name) for number, s in enumerate(scenarios, 1) for name in s.quantities]
    for (number, scenario, name), totals, unfitted in zip(places, tally.totals, tally.unfitted, strict=True):
        if not (fitted := plan.replicates - int(unfitted)):
            raise InputError(f"no data set of scenario {number} could be fitted. {_WHY_UNFITTED}")
        missed, wrong_side, width = totals[:3] / fitted
        known, fired = totals[3:].reshape(2, -1)
        yield {
            "scenario": number,
            **scenario.labels,
            "control": scenario.control,
            "quantity": name,
            "replicates": fitted,
            "coverage": 1 - missed,
            "coverage_error": max(np.sqrt(missed * (1 - missed) / fitted), _least_error(totals[0], fitted)),
            "harmful": missed > _HARMFUL_MISSES * (1 - plan.question.level) + 1e-12,
            "wrong_side": wrong_side,
            "interval_width": width,
            **{f"fires_{rule}": f / k if k else None for rule, f, k in zip(RULES, fired, known, strict=True)},
        }


def _least_error(hits: float, cases: float) -> float:
    """A few hits, or a few failures, show no spread, so the error is then at least Agresti and Coull's."""
    if min(hits, cases - hits) >= _TOO_FEW_FOR_A_SPREAD:
        return 0.0
    rate = (hits + 2) / (cases + 4)
    return float(np.sqrt(rate * (1 - rate) / (cases + 4)))


def share(hits: Array, cases: Array) -> tuple[float, float]:
    """A rate over the groups of replicates, and an error that is never zero."""
    rate, error = grouped_share(hits, cases)
    return rate, float(np.maximum(error, _least_error(hits.sum(), cases.sum())))


def few_caught(row: Row) -> str | None:
    """A sensitivity as "1 of 3", where the misses are too few for a rate."""
    if row["sensitivity"] is None or not 0 < (misses := row.get("misses") or 0) < _TOO_FEW_FOR_A_RATE:
        return None
    return f"{round(row['sensitivity'] * misses)} of {misses}"


def _with_error(column: str, found: tuple[float, float]) -> Row:
    return {column: found[0], f"{column}_error": found[1]}


def _coverage(tally: Tally, parts: slice, scenarios: Sequence[Row]) -> Row:
    counts = tally.outcomes[parts].sum(axis=0)
    cases, missed = counts.sum(axis=(1, 2)), counts[:, 1].sum(axis=1)
    return {
        "intervals": cases.sum(),
        "misses": missed.sum(),
        **_with_error("coverage", share(cases - missed, cases)),
        **_with_error("wrong_side", share(counts[:, :, 1].sum(axis=1), cases)),
        **_with_error("wrong_side_among_misses", share(counts[:, 1, 1], missed)),
        "scenario_quantities": len(scenarios),
        "harmful": sum(row["harmful"] for row in scenarios),
    }


def _rates(tally: Tally, parts: slice, index: int, statistic: str, curve: Roc | None) -> Row:
    counts = tally.alarms[parts, index].sum(axis=0)
    covered, missed = counts[:, 0], counts[:, 1]
    available = counts.sum() / tally.outcomes[parts].sum()
    note = None
    if available < 1:
        note = f"It was available in {wording.percent(available)} of cases, and its rates are of those."
    if curve is None:
        note = (
            "It needs both misses and intervals that cover."
            if available
            else "It is not available in this design."
        )
    auc_error = area_error(tally.coarse[parts, index].sum(axis=0)) if curve else None
    if curve and (fewest := min(missed.sum(), covered.sum())) < _TOO_FEW_FOR_A_SPREAD:
        auc_error = float(np.fmax(auc_error or 0, 1 / np.sqrt(12 * fewest)))  # that of a mean of chance ranks
    return {
        "misses": int(missed.sum()),
        **_with_error("sensitivity", share(missed[:, 1], missed.sum(axis=1))),
        **_with_error("false_alarm", share(covered[:, 1], covered.sum(axis=1))),
        "statistic": statistic,
        "auc": curve.auc if curve else None,
        "auc_error": auc_error,
        "direction": _direction(curve) if curve else None,
        "fires": share(counts[:, :, 1].sum(axis=1), counts.sum(axis=(1, 2)))[0],
        "available": available,
        "note": note,
    }


def _direction(curve: Roc) -> str:
    return "at least" if curve.higher else "at most"


def _threshold(curve: Roc, target: float) -> Row:
    place = curve.at(target)
    return {
        "target_false_alarm": target,
        "direction": _direction(curve),
        "threshold": curve.thresholds[place] if place else None,
        "false_alarm": curve.false_alarms[place],
        "sensitivity": curve.sensitivities[place],
        "note": None if place else "Even its most extreme value gives more false alarms than that.",
    }


def _say(plan: Plan, findings: Findings, scenarios: Sequence[Scenario]) -> None:
    overall, level = findings.rows(COVERAGE)[0], wording.given(100 * plan.question.level)
    scored = wording.counted(overall["scenario_quantities"], "scored quantity", "scored quantities")
    harm = f"It missed over twice as often as it should for {overall['harmful']:,} of {scored}."
    findings.say(
        f"Over {wording.counted(len(scenarios), 'simulated scenario')} of {plan.replicates:,} replicates, the "
        f"{level}% interval held the true value {_share(overall['coverage'])} of the time. "
        + (harm if overall["harmful"] else "Nowhere did it miss over twice as often as it should.")
    )
    rates = {row["rule"]: row for row in findings.rows(CALIBRATION, subset=ALL)}
    clauses = [
        f"{name} caught {few_caught(row) or _share(row['sensitivity']) + ' of the'} misses, with "
        f"{_share(row['false_alarm'])} false alarms"
        for name, row in (
            ("the composite of influence checks", rates["composite"]),
            ("the miss risk", rates["miss_risk"]),
        )
        if row["auc"] is not None
    ]
    if clauses:
        findings.say(f"T{'; '.join(clauses)[1:]}.")
    if overall["misses"] < _FEW_MISSES:
        findings.warn(
            f"Only {overall['misses']} intervals missed, so the sensitivities are rough. Use more replicates."
        )
    # A statistic that warns the wrong way round does so by an accident of these scenarios.
    usable = [
        row
        for row in findings.rows(THRESHOLDS, subset=ALL)
        if row["threshold"] is not None
        and (row["direction"] == "at least") == (row["statistic"] in _HIGH_IS_BAD)
    ]
    best = max(usable, key=lambda row: row["sensitivity"], default=None)
    # A lead that chance alone could give is no reason to prefer a threshold.
    if best and best["sensitivity"] - best["false_alarm"] > 0.02 + 2 / np.sqrt(overall["misses"]):
        findings.say(
            f"With at most {wording.given(100 * plan.false_alarm)}% false alarms, the best warning here is "
            f"{best['statistic']} of {best['direction']} {wording.number(best['threshold'])}, which catches "
            f"{few_caught(best) or wording.percent(best['sensitivity'])}."
        )
    elif best and not few_caught(best):
        findings.say("No check tells the misses from the rest much better than chance in this design.")
    harmful = [
        row
        for row in findings.rows(CALIBRATION_SCENARIOS)
        if row["harmful"] and row["fires_composite"] is not None
    ]
    quiet = [row for row in harmful if row["fires_composite"] < 0.5]
    if quiet:
        worst = min(quiet, key=lambda row: (round(row["coverage"], 2), row["fires_composite"]))
        findings.say(
            f"A quiet check is no assurance: in scenario {worst['scenario']}, {worst['quantity']} was covered "
            f"{_share(worst['coverage'])} of the time, while the composite fired in "
            f"{_share(worst['fires_composite'])} of replicates and the miss risk in "
            f"{_share(worst['fires_miss_risk'])}.",
            Part.HANGS_ON,
        )
    if null_name := scenarios[0].null_name:
        findings.say(
            f"Decisions at {wording.given(100 * plan.decision_certainty)}% certainty fell on the wrong side of "
            f"{null_name} in {_share(overall['wrong_side'])} of cases.",
            Part.DETAIL,
        )


def _share(rate: float | None) -> str:
    """Unlike a probability, a share of replicates can be exactly none or all."""
    return f"{rate:.0%}" if rate in (0, 1) else wording.percent(rate)
