"""Whether the decision survives: its claim, and the table `decision_verdict`."""

from collections.abc import Sequence

from counterprior.analysis.sweep import Sweep
from counterprior.decision import Comparison, Scenario, Verdict
from counterprior.findings import Findings, wording
from counterprior.findings.findings import Reservation
from counterprior.findings.tables.decision import DECISION_VERDICT
from counterprior.findings.tables.verdict import Outcome
from counterprior.stages.decision.choices import Decided
from counterprior.stages.decision.dials import BEST_ACTION
from counterprior.stages.verdict import names
from counterprior.stages.verdict.claims import Claim, priors_differ
from counterprior.stages.verdict.doubts import not_computed, withheld
from counterprior.stages.verdict.names import Analysis

_FAIRLY_SURE = 0.8
_NO_WINNER = Reservation(None, "the data show no winner", "Next, gather data that can tell the arms apart.")
_NEAR_TIE = "Next, choose between the near-ties on grounds that this analysis leaves out."


def judge_decision(
    sweep: Sweep, findings: Findings, decided: Decided, main: Sequence[str], shared: list[Reservation]
) -> Claim:
    """`shared` holds the doubts that bear on every claim."""
    decision, comparison = decided.decision, decided.comparison
    used = decision.problem(sweep.dials).consequences(sweep.primary.fit).used if findings.reservations else ()
    doubts = not_computed(sweep, decided.computed) + withheld(sweep, findings, used) + shared
    if decision.baseless:
        doubts.insert(0, _NO_WINNER)
    claim = Claim("decision", BEST_ACTION, decided.computed, (), "", doubts)
    if comparison is None:
        return claim
    # Short of a change that matters, every verdict reassures, and so needs the whole comparison.
    shown = not decision.baseless and (comparison.verdict == Verdict.FLIP or not doubts)
    if shown:
        changed = [each for each in comparison.compared if comparison.regret_of_primary(each) > 0]
        claim.dissent = _analyses(changed)
        claim.sentence = (
            _changes(sweep, decided, comparison, changed) if changed else _stays(sweep, decided, comparison)
        )
        claim.sentence += _aside(sweep, comparison)
        claim.advice = _NEAR_TIE if comparison.verdict == Verdict.NEAR_TIE else ""
    if priors_differ({(each.prior, each.likelihood): each.choice.winner for each in comparison.compared}):
        claim.overturned = main
    row = dict(decided.row)
    # A lone analysis has no verdict to withdraw.
    if not shown and (decision.baseless or len(sweep.community) * len(sweep.likelihoods) > 1):
        note = f"{names.capitalised(wording.listing([each.reason for each in doubts]))}."
        row |= {"verdict": Outcome.NOT_ESTABLISHED.value, "note": note}
        row["cause"] = "prior" if decision.baseless else None
    findings.add(DECISION_VERDICT, [row])
    return claim


def _analyses(scenarios: Sequence[Scenario]) -> list[Analysis]:
    return [(each.prior, each.likelihood) for each in scenarios]


def _stays(sweep: Sweep, decided: Decided, comparison: Comparison) -> str:
    winner, count, best = comparison.primary.choice.winner, len(comparison.compared), decided.decision.best
    every = "both analyses" if count == 2 else f"all {count} analyses"
    chances = [comparison.confidence(each) for each in comparison.compared]
    if comparison.verdict == Verdict.STABLE:
        spread = " to ".join(dict.fromkeys(wording.percent(each) for each in (min(chances), max(chances))))
        unsure = ", though far from sure" if chances[0] < _FAIRLY_SURE else ""
        return f'The decision is stable{unsure}: "{winner}" is {best} in {every}, with a chance of {spread}.'
    lowest = min(map(comparison.confidence, comparison.culprits))
    return (
        f'"{winner}" stays {best} in {every}, but is much less sure under '
        f"{names.analyses(sweep, _analyses(comparison.culprits))}: "
        f"its chance falls as low as {wording.percent(lowest)}."
    )


def _changes(sweep: Sweep, decided: Decided, comparison: Comparison, changed: Sequence[Scenario]) -> str:
    by_winner: dict[str, list[Scenario]] = {}
    for each in changed:
        by_winner.setdefault(each.choice.winner, []).append(each)
    clauses = [
        f'"{winner}" is {decided.decision.best} under {names.analyses(sweep, _analyses(own))}'
        for winner, own in by_winner.items()
    ]
    opening = "and it matters" if comparison.verdict == Verdict.FLIP else "but only between near-ties"
    loss = wording.number(max(map(comparison.regret_of_primary, changed)))
    return (
        f'The decision changes, {opening}: {"; ".join(clauses)}. Choosing "{comparison.primary.choice.winner}" '
        f"would then lose {'up to ' if len(changed) > 1 else ''}{loss} in expected {decided.decision.payoff}."
    )


def _aside(sweep: Sweep, comparison: Comparison) -> str:
    """An approximation is not part of the verdict, but its dissent should be heard."""
    winners = {each.choice.winner for each in comparison.compared}
    if not (apart := [each for each in comparison.scenarios if each.choice.winner not in winners]):
        return ""
    favoured = names.quoted(list(dict.fromkeys(each.choice.winner for each in apart)), "or")
    return (
        f" An approximation, which the verdict leaves out, favours {favoured}: "
        f"{names.analyses(sweep, _analyses(apart))}."
    )
