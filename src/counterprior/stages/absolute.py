"""Absolute effects: the risk difference and the number needed to treat."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution
from counterprior.distributions.links import MEASURE_LINKS
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.absolute import ABSOLUTE

_MOST_SAID = 4
_NO_DIFFERENCE = 1e-9


def add_at_baseline_risk(
    sweep: Sweep,
    findings: Findings,
    measure: str,
    noun: str,
    effects: Mapping[str, Row],
    unbounded: Collection[str] = (),
) -> None:
    """Carry relative effects over to patients at the question's baseline risk, if it has one.

    `effects` gives each quantity's `treatment` and `comparator`, which a single effect may leave out. A summary
    of several treatments passes over the `unbounded`, which only the prior identifies.
    """
    if (baseline := sweep.question.known_baseline_risk) is None:
        return
    from counterprior.models.trial.summary import risk_difference

    for case in sweep.cases:
        for name, arms in effects.items():
            difference = risk_difference(case.fit[name], measure, baseline)
            findings.add(
                ABSOLUTE, [absolute_row(sweep, case, difference, {**arms, "baseline_risk": baseline})]
            )
    if measure == "IRR":
        findings.describe_method(f"For absolute effects the {noun} was treated as a hazard ratio.")
    setting, several = f"At a baseline risk of {wording.given(100 * baseline)}%", len(effects) > 1
    impossible = [
        arms.get("treatment", name)
        for name, arms in effects.items()
        if _chance_of_impossible_risk(sweep.primary.fit[name], measure, baseline)
        > (1 - sweep.question.level) / 2
    ]
    if impossible:
        subject = f"the {noun} of {wording.listing(impossible)}" if several else f"this {noun}"
        findings.warn(
            f"{setting}, {subject} could take the risk outside 0 to 100%. It cannot carry over to such "
            f"patients, so do not rely on {'those' if several else 'the'} absolute effects."
        )
    rows = findings.rows(ABSOLUTE, **sweep.primary.tag, reliable=True)
    if several:
        _say_risks(
            setting, [row for row in rows if row["treatment"] not in {*impossible, *unbounded}], findings
        )
    elif rows and not impossible:
        _say_change(setting, rows[0], sweep, findings)


def add_in_own_patients(sweep: Sweep, findings: Findings, *, say: bool = True) -> None:
    """Tabulate the quantity `difference`, in each case that has it."""
    cases = [case for case in sweep.cases if "difference" in case.fit]
    findings.add(
        ABSOLUTE,
        (absolute_row(sweep, case, case.fit["difference"], {"baseline_risk": None}) for case in cases),
    )
    if say and (rows := findings.rows(ABSOLUTE, **sweep.primary.tag, reliable=True)):
        _say_change("In the trial's patients", rows[0], sweep, findings)


def absolute_row(sweep: Sweep, case: Case, difference: Distribution, setting: Row) -> Row:
    level = sweep.question.level
    median, lower, upper = difference.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
    with np.errstate(divide="ignore"):
        # Signed as the difference is; the interval passes through infinity when it includes no effect.
        needed = {"nnt": 1 / np.abs(median), "nnt_at_lower": 1 / lower, "nnt_at_upper": 1 / upper}
    summaries = {"mean": difference.mean, "median": median, "lower": lower, "upper": upper}
    return {**case.tag, **setting, **summaries, **needed, "reliable": case.fit.accuracy.reliable}


def _chance_of_impossible_risk(effect: Distribution, measure: str, baseline: float) -> float:
    """The probability of an effect that would take this baseline risk out of 0 to 1."""
    if measure not in ("RR", "ratio", "RD"):
        return 0
    link = MEASURE_LINKS[measure]
    lowest, highest = link([0.0, 1.0]) - link(baseline)
    return float(effect.cdf(lowest) + effect.sf(highest))


def number_needed(difference: float, sweep: Sweep) -> str:
    """One fewer "event" sounds like a benefit, so an event that is wanted is called a good outcome."""
    event = "good outcome" if sweep.evidence.direction == "higher" else "event"
    patients = math.ceil(1 / abs(difference))
    return f"one {'fewer' if difference < 0 else 'more'} {event} for every {patients:,} patients treated"


def _say_change(setting: str, row: Row, sweep: Sweep, findings: Findings) -> None:
    change = ""
    if abs(row["median"]) >= _NO_DIFFERENCE:
        points = wording.estimate(100 * row["median"], 100 * row["lower"], 100 * row["upper"])
        doubt = ", though the interval includes no difference" if row["lower"] < 0 < row["upper"] else ""
        change = f"{points} percentage points: {number_needed(row['median'], sweep)}{doubt}"
    if "treatment" in row:
        change = change and f", a change of {change}"
        findings.say(f"{setting}, the risk on {row['treatment']} is {_risk(row)}{change}.")
    elif change:
        findings.say(f"{setting} the risk changes by {change}.")


def _say_risks(setting: str, rows: list[Row], findings: Findings) -> None:
    if not rows:
        return
    rows = sorted(rows, key=lambda row: row["median"])
    risks = [f"{_risk(row)} on {row['treatment']}" for row in rows]
    said = "; ".join(risks) if len(rows) <= _MOST_SAID else f"from {risks[0]} to {risks[-1]}"
    findings.say(f"{setting} on {rows[0]['comparator']}, the risk is {said}.")


def _risk(row: Row) -> str:
    risks = (wording.number(100 * (row["baseline_risk"] + row[key])) for key in ("median", "lower", "upper"))
    return "{}% ({}% to {}%)".format(*risks)
