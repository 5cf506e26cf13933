"""The stage that takes a decision under every prior and likelihood, and asks whether it survives them."""

from counterprior.analysis.findings import Findings
from counterprior.analysis.sweep import Sweep


def has_decision(sweep: Sweep) -> bool:
    """A multi-arm trial needs no `[decision]`: once the direction is known, its arms are the actions.

    A margin asks another question than which arm is best.
    """
    return sweep.spec.decision is not None or (
        sweep.evidence.kind == "arms" and bool(sweep.evidence.direction) and sweep.question.margin is None
    )


def decide(sweep: Sweep, findings: Findings) -> None:
    if sweep.evidence.kind == "arms":
        from counterprior.analysis.kinds.arms.evidence import ArmsEvidence

        assert isinstance(sweep.evidence, ArmsEvidence)
        sweep.evidence.open_summary(sweep, findings)
    if not has_decision(sweep):
        return
    from counterprior.analysis.decisions.choices import add_choices
    from counterprior.analysis.decisions.section import Decision

    decision = Decision(sweep)
    choices = add_choices(decision, findings)
    if decision.table.effect is not None:
        from counterprior.analysis.decisions.economics import add_economics

        add_economics(decision, choices, findings)
    if sweep.dials:
        from counterprior.analysis.decisions.dials import add_tipping

        add_tipping(decision, choices, findings)
    if sweep.evidence.kind == "arms":
        from counterprior.analysis.decisions.influence import add_influence
        from counterprior.analysis.decisions.interims import add_interims

        add_interims(decision, findings)
        if not decision.baseless:
            add_influence(decision, choices, findings)
