"""The stage that takes a decision under every prior and likelihood, and asks whether it survives them."""

from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings


def has_decision(sweep: Sweep) -> bool:
    """A multi-arm trial needs no `[decision]`: once the direction is known, its arms are the actions.

    A margin asks another question than which arm is best.
    """
    return sweep.spec.decision is not None or (
        sweep.evidence.kind == "arms" and bool(sweep.evidence.direction) and sweep.question.margin is None
    )


def decide(sweep: Sweep, findings: Findings) -> None:
    if sweep.evidence.kind == "arms":
        from counterprior.kinds.arms.evidence import ArmsEvidence

        assert isinstance(sweep.evidence, ArmsEvidence)
        sweep.evidence.open_summary(sweep, findings)
    if not has_decision(sweep):
        return
    from counterprior.stages.decision.choices import add_choices
    from counterprior.stages.decision.section import Decision

    decision = Decision(sweep)
    choices = add_choices(decision, findings)
    if decision.table.effect is not None:
        from counterprior.stages.decision.economics import add_economics

        add_economics(decision, choices, findings)
    if sweep.dials:
        from counterprior.stages.decision.dials import add_tipping

        add_tipping(decision, choices, findings)
    if sweep.evidence.kind == "arms":
        from counterprior.kinds.arms.influence import add_influence
        from counterprior.kinds.arms.interims import add_interims

        add_interims(decision, findings)
        if not decision.baseless:
            add_influence(decision, choices, findings)
