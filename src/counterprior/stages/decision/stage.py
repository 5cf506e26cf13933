"""The stage that takes a decision under every prior and likelihood, and asks whether it survives them."""

from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings
from counterprior.stages.decision.protocols import default_decision

DECIDED = "decided"  # the name under which the verdict stage finds the comparison


def has_decision(sweep: Sweep) -> bool:
    """Whether there is a `[decision]`, or else a default one and a direction to take it in.

    A margin asks another question than which arm is best.
    """
    return sweep.spec.decision is not None or (
        bool(default_decision(sweep.evidence) and sweep.evidence.direction) and sweep.question.margin is None
    )


def decide(sweep: Sweep, findings: Findings) -> None:
    if not has_decision(sweep):
        return
    from counterprior.stages.decision.choices import add_choices
    from counterprior.stages.decision.information import add_information
    from counterprior.stages.decision.section import Decision

    decision = Decision(sweep)
    choices, decided = add_choices(decision, findings)
    findings.defer(DECIDED, lambda: decided)
    if decision.table.effect is not None:
        from counterprior.stages.decision.economics import add_economics

        add_economics(decision, choices, findings)
    add_information(decision, choices, findings)
    if sweep.dials:
        from counterprior.stages.decision.dials import add_tipping

        add_tipping(decision, choices, findings)
