"""Answers to the question's options: absolute effects, and non-inferiority in a network."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from counterprior.analysis.question import NON_INFERIORITY
from counterprior.analysis.sweep import Sweep
from counterprior.distributions.links import MEASURE_LINKS
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row, wording
from counterprior.inputs.measures import NAMES
from counterprior.kinds.network.results import trust
from counterprior.models.trial.summary import risk_difference

if TYPE_CHECKING:
    from counterprior.kinds.network.evidence import NetworkEvidence


def add_absolute_effects(evidence: NetworkEvidence, sweep: Sweep, findings: Findings) -> None:
    """The `absolute` table of a trial, for the pooled effect of one treatment at the stated baseline risk."""
    baseline, level, measure = sweep.question.baseline_risk, sweep.question.level, evidence.measure
    if baseline is None or measure is None:
        return
    other = evidence.design.others[0]
    name, treatment = evidence.design.name("effect", other), evidence.main.trials.treatments[other]
    for case in sweep.cases:
        difference = risk_difference(case.fit[name], measure, baseline)
        median, lower, upper = difference.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
        with np.errstate(divide="ignore"):
            needed = {"nnt": 1 / np.abs(median), "nnt_at_lower": 1 / lower, "nnt_at_upper": 1 / upper}
        row = case.tag | {"treatment": treatment, "baseline_risk": baseline, "mean": difference.mean}
        row |= {"median": median, "lower": lower, "upper": upper, **needed}
        findings.add("absolute", [row | {"reliable": case.fit.accuracy.reliable}])
    setting = f"At a baseline risk of {wording.given(100 * baseline)}%"
    if measure == "IRR":
        findings.describe_method("For absolute effects the rate ratio was treated as a hazard ratio.")
    if measure in ("RR", "RD"):
        link, effect = MEASURE_LINKS[measure], sweep.primary.fit[name]
        lowest, highest = link([0.0, 1.0]) - link(baseline)
        if effect.cdf(lowest) + effect.sf(highest) > (1 - level) / 2:
            findings.warn(
                f"{setting}, this {NAMES[measure]} could take the risk outside 0 to 100%. It cannot carry over "
                "to such patients, so do not rely on the absolute effects."
            )
            return
    for row in findings.rows("absolute", **sweep.primary.tag, reliable=True):
        findings.say(f"{setting}, {_absolute_in_words(row)}.")


def _absolute_in_words(row: Row) -> str:
    points = [100 * row[key] for key in ("median", "lower", "upper")]
    median, lower, upper = (wording.number(100 * row["baseline_risk"] + each) for each in points)
    words = f"the risk on {row['treatment']} is {median}% ({lower}% to {upper}%)"
    if abs(row["median"]) < 1e-9:
        return words
    return (
        f"{words}, a change of {wording.estimate(points[0], points[1], points[2])} percentage points: one "
        f"{'fewer' if row['median'] < 0 else 'more'} event for every {math.ceil(row['nnt']):,} patients treated"
        f"{', though the interval includes no difference' if row['lower'] < 0 < row['upper'] else ''}"
    )


def add_non_inferiority(evidence: NetworkEvidence, sweep: Sweep, findings: Findings) -> None:
    """Each treatment's probability of being no worse than the reference by the margin, under every prior."""
    names, family = evidence.main.trials.treatments, "ratio" if evidence.ratio else "effect"
    titles = {
        name: f"{NON_INFERIORITY} of {name}" for name in sorted(names[at] for at in evidence.design.others)
    }
    for case in sweep.cases:
        for name, title in titles.items():
            statement = sweep.formula(evidence.comparison.statements(f"{family}[{name!r}]")[NON_INFERIORITY])
            row = case.tag | {"statement": statement.text, "title": title} | trust(case.fit.accuracy)
            row |= {"probability": sweep.probability(case.fit, statement), "prior_note": None}
            try:
                row["prior_probability"] = sweep.probability(case.prior_fit, statement)
            except NotAvailable as reason:
                row |= {"prior_probability": None, "prior_note": str(reason)}
            findings.add("probability", [row])
    _say_non_inferiority(evidence, sweep, findings, titles)


def _say_non_inferiority(
    evidence: NetworkEvidence, sweep: Sweep, findings: Findings, titles: dict[str, str]
) -> None:
    certainty = sweep.question.certainty
    loose = {row["treatment"] for row in findings.rows("treatments", identified=False)}
    verdicts: dict[str, list[str]] = {}
    for name, title in titles.items():
        rows = findings.rows("probability", title=title, likelihood=sweep.primary.likelihood, reliable=True)
        holds = [f'"{row["prior"]}"' for row in rows if row["probability"] >= certainty]
        if name in loose or not rows:
            verdicts.setdefault("cannot be judged", []).append(name)
            continue
        if len(holds) == len(sweep.community):
            verdict = "is shown under every prior" if len(holds) > 1 else "is shown"
        elif holds:
            verdict = f"depends on the prior (shown only under {wording.listing(holds)})"
        else:
            verdict = "is not shown"
        chances = sorted(row["probability"] for row in rows)
        ends = dict.fromkeys(wording.percent(chance, certainty) for chance in (chances[0], chances[-1]))
        verdicts.setdefault(verdict, []).append(f"{name} ({' to '.join(ends)})")
    clauses = [f"{verdict} for {wording.listing(names, most=12)}" for verdict, names in verdicts.items()]
    findings.say(
        f"At {wording.given(100 * certainty)}% certainty and a margin of {evidence.comparison.margin:g}, "
        f"non-inferiority to {evidence.main.trials.treatments[evidence.design.reference]} "
        f"{'; it '.join(clauses)}."
    )
