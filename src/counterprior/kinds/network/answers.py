"""Answers to the question's options: absolute effects, and non-inferiority in a network."""

import numpy as np

from counterprior.analysis.question import NON_INFERIORITY
from counterprior.distributions import WeightedDraws
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.absolute import ABSOLUTE
from counterprior.findings.tables.core import POSTERIOR, PROBABILITY
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkSweep
from counterprior.models.network.risks import BaselineRisk
from counterprior.stages.absolute import absolute_row, add_at_baseline_risk
from counterprior.stages.estimates import probability_row

TSD_5 = (
    "Dias S and others (2011). NICE DSU Technical Support Document 5, on the baseline natural history model."
)
_MOST_SAID = 3


def add_absolute_effects(sweep: NetworkSweep, findings: Findings) -> None:
    """The baseline risk is that on the reference, and each treatment's pooled effect is applied to it."""
    evidence, design = sweep.evidence, sweep.evidence.design
    names = design.trials.treatments
    effects = {
        design.name("effect", at): {"treatment": names[at], "comparator": names[design.reference]}
        for at in design.others
    }
    loose = tables.unbounded_treatments(findings)
    baseline = design.specification.baseline_risk
    if baseline is None or not isinstance(sweep.question.baseline_risk, str):
        add_at_baseline_risk(sweep, findings, evidence.comparison.measure, evidence.noun, effects, loose)
        return
    _add_at_uncertain_risk(sweep, findings, baseline, effects)
    impossible = _warn_of_impossible_risks(sweep, findings, baseline, effects)
    _say_uncertain_risks(sweep, findings, {*loose, *impossible})


def _add_at_uncertain_risk(
    sweep: NetworkSweep, findings: Findings, baseline: BaselineRisk, effects: dict[str, Row]
) -> None:
    level = sweep.question.level
    limits = baseline.distribution.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
    setting = dict(zip(("baseline_risk", "baseline_lower", "baseline_upper"), limits, strict=True))
    for case in sweep.cases:
        for name, arms in effects.items():
            risk, effect = baseline.paired(case.fit[name])
            difference = WeightedDraws(baseline.moved(risk, effect) - risk)
            findings.add(ABSOLUTE, [absolute_row(sweep, case, difference, arms | setting)])
    as_hazard = " The rate ratio was treated as a hazard ratio." if baseline.measure == "IRR" else ""
    findings.describe_method(
        f"Absolute effects took the risk on the reference from {sweep.question.baseline_risk}, independently of "
        f"the relative effects.{as_hazard}",
        TSD_5,
    )


def _warn_of_impossible_risks(
    sweep: NetworkSweep, findings: Findings, baseline: BaselineRisk, effects: dict[str, Row]
) -> list[str]:
    """Name the treatments whose risk ratio or difference cannot carry over to this baseline."""
    impossible = []
    for name, arms in effects.items() if baseline.measure in ("RR", "RD") else ():
        risks = baseline.moved(*baseline.paired(sweep.primary.fit[name]))
        if np.mean((risks < 0) | (risks >= 1)) > (1 - sweep.question.level) / 2:
            impossible.append(arms["treatment"])
    if impossible:
        findings.warn(
            f"At this baseline risk, the {sweep.evidence.noun} of {wording.listing(impossible)} could take the "
            "risk outside 0 to 100%. Do not rely on those absolute effects."
        )
    return impossible


def _say_uncertain_risks(sweep: NetworkSweep, findings: Findings, unsaid: set[str]) -> None:
    design, tag = sweep.evidence.design, sweep.primary.tag
    reference, *others = (design.trials.treatments[at] for at in (design.reference, *design.others))
    rows = {row["quantity"]: row for row in findings.rows(POSTERIOR, **tag, reliable=True)}
    if not rows or not (said := [name for name in others if name not in unsaid]):
        return

    def risk(name: str) -> str:
        percents = (wording.number(100 * rows[f"risk[{name}]"][key]) for key in ("median", "lower", "upper"))
        return "{}% ({}% to {}%)".format(*percents) + f" on {name}"

    risks = [risk(name) for name in sorted(said, key=lambda name: rows[f"risk[{name}]"]["median"])]
    listed = "; ".join(risks) if len(risks) <= _MOST_SAID else f"from {risks[0]} to {risks[-1]}"
    findings.say(f"Against a risk of {risk(reference)}, the risk is {listed}.")


def add_non_inferiority(sweep: NetworkSweep, findings: Findings) -> None:
    """Each treatment's probability of being no worse than the reference by the margin, under every prior."""
    evidence = sweep.evidence
    if evidence.pairwise or evidence.comparison.margin is None:
        return
    names, family = evidence.main.trials.treatments, "ratio" if evidence.ratio else "effect"
    titles = {
        name: f"{NON_INFERIORITY} of {name}" for name in sorted(names[at] for at in evidence.design.others)
    }
    for case in sweep.cases:
        for name, title in titles.items():
            statement = sweep.formula(evidence.comparison.statements(f"{family}[{name!r}]")[NON_INFERIORITY])
            findings.add(PROBABILITY, [probability_row(sweep, case, statement, title)])
    _say_non_inferiority(sweep, findings, titles)


def _say_non_inferiority(sweep: NetworkSweep, findings: Findings, titles: dict[str, str]) -> None:
    evidence, certainty, loose = (
        sweep.evidence,
        sweep.question.certainty,
        tables.unbounded_treatments(findings),
    )
    verdicts: dict[str, list[str]] = {}
    for name, title in titles.items():
        rows = findings.rows(PROBABILITY, title=title, **sweep.primary.tag, reliable=True)
        if name in loose or not rows:
            verdicts.setdefault("cannot be judged", []).append(name)
            continue
        chance = rows[0]["probability"]
        verdict = "is shown" if chance >= certainty else "is not shown"
        verdicts.setdefault(verdict, []).append(f"{name} ({wording.percent(chance, certainty)})")
    clauses = [f"{verdict} for {wording.listing(names, most=5)}" for verdict, names in verdicts.items()]
    findings.say(
        f'Under the prior "{sweep.primary.prior}", '
        f"at {wording.given(100 * certainty)}% certainty and a margin of {evidence.comparison.margin:g}, "
        f"non-inferiority to {evidence.main.trials.treatments[evidence.design.reference]} "
        f"{'; it '.join(clauses)}."
    )
