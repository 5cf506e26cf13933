"""Answers to the question's options: absolute effects, and non-inferiority in a network."""

from counterprior.analysis.question import NON_INFERIORITY
from counterprior.findings import Findings, wording
from counterprior.findings.tables.core import PROBABILITY
from counterprior.kinds.network import tables
from counterprior.kinds.network.evidence import NetworkSweep
from counterprior.stages.absolute import add_at_baseline_risk
from counterprior.stages.estimates import probability_row


def add_absolute_effects(sweep: NetworkSweep, findings: Findings) -> None:
    """The baseline risk is that on the reference, and each treatment's pooled effect is applied to it."""
    evidence, design = sweep.evidence, sweep.evidence.design
    names = design.trials.treatments
    effects = {
        design.name("effect", at): {"treatment": names[at], "comparator": names[design.reference]}
        for at in design.others
    }
    loose = tables.unbounded_treatments(findings)
    add_at_baseline_risk(sweep, findings, evidence.comparison.measure, evidence.noun, effects, loose)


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
        rows = findings.rows(PROBABILITY, title=title, likelihood=sweep.primary.likelihood, reliable=True)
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
