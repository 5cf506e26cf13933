"""The decision and its verdict, in plain sentences."""

import math
from collections.abc import Mapping
from dataclasses import replace

from counterprior.analysis.sweep import Sweep
from counterprior.decision import Cause, Comparison, Scenario, Verdict
from counterprior.findings import Findings, Part, wording
from counterprior.stages.decision.section import Decision

_FAIRLY_SURE = 0.8
_CAUSES = {
    Cause.PRIOR: "The prior causes this",
    Cause.LIKELIHOOD: "The likelihood causes this",
    Cause.EITHER: "The prior and the likelihood can each cause this alone",
    Cause.TOGETHER: "It takes a change of both prior and likelihood to cause this",
}


def assumptions(sweep: Sweep, prior: str, likelihood: str) -> str:
    """An analysis, named by whichever of its assumptions vary."""
    if len(sweep.likelihoods) == 1:
        return f'the prior "{prior}"'
    named = f'the likelihood "{likelihood}"'
    return f'the prior "{prior}" and {named}' if len(sweep.community) > 1 else named


def say_verdict(
    decision: Decision,
    comparison: Comparison | None,
    doubts: Mapping[tuple[str, str], str],
    findings: Findings,
) -> None:
    sweep = decision.sweep
    if comparison is None:
        reason = doubts[sweep.primary.prior, sweep.primary.likelihood].rstrip(".")
        findings.say(f"No best action can be given under the primary analysis: {reason}.", Part.WARNING)
        return
    findings.say(_best(decision, comparison) + _through_cost(decision, comparison), lead=True)
    if decision.baseless:
        return
    sentences = [_verdict(comparison, decision.best), _aside(sweep, comparison)]
    if doubts:
        sentences.append(
            f"That leaves out {wording.counted(len(doubts), 'analysis', 'analyses')} with no reliable result "
            f"(under {assumptions(sweep, *next(iter(doubts)))}{', and others' if len(doubts) > 1 else ''}), "
            "where the decision is not known."
        )
    findings.say(" ".join(filter(None, sentences)), lead=True)
    if comparison.verdict == Verdict.FLIP and (minimax := _minimax(comparison)):
        findings.say(minimax, Part.DETAIL)
    for scenario in comparison.scenarios:
        if scenario.choice.margin < 2 * scenario.choice.margin_error:
            findings.warn(
                f"Under {assumptions(sweep, scenario.prior, scenario.likelihood)}, the lead of the best action is "
                "within its Monte Carlo error, so the two best may be in either order."
            )


def _best(decision: Decision, comparison: Comparison) -> str:
    sweep, primary, choice = decision.sweep, comparison.primary, comparison.primary.choice
    rival = choice.actions[choice.second]
    lead = f'it leads "{rival}" by {wording.number(choice.margin)}'
    if choice.margin == 0:
        lead = f'it is tied with "{rival}"'
    caveat = ", but not under every analysis" if comparison.verdict == Verdict.FLIP else ""
    return (
        f'The {decision.best} action is "{choice.winner}" under {assumptions(sweep, primary.prior, primary.likelihood)}'
        f"{caveat}. Its chance of being "
        f"{decision.best} is {wording.percent(choice.p_best[choice.best])}, and {lead} in expected {decision.payoff}."
    )


def _through_cost(decision: Decision, comparison: Comparison) -> str:
    """A reader may take "best" for "most effective", so say when costs alone have made the winner."""
    if decision.table.cost is None or decision.table.effect is not None:
        return ""
    sweep = decision.sweep
    gross = replace(decision.problem(sweep.dials), cost={}).expected_utility(sweep.primary.fit)
    leader = max(gross, key=gross.__getitem__)
    if gross[leader] <= gross[comparison.primary.choice.winner]:
        return ""
    return f' It wins only because of costs: without them, "{leader}" would be best.'


def _verdict(comparison: Comparison, best: str) -> str:
    winner, count = comparison.primary.choice.winner, len(comparison.compared)
    if count == 1:
        return "With one prior and one likelihood, this does not show whether the decision survives others."
    every = "both analyses" if count == 2 else f"all {count} analyses"
    if comparison.verdict == Verdict.STABLE:
        chances = [comparison.confidence(each) for each in comparison.compared]
        spread = " to ".join(dict.fromkeys(wording.percent(each) for each in (min(chances), max(chances))))
        unsure = ", though far from sure" if chances[0] < _FAIRLY_SURE else ""
        return f'The decision is stable{unsure}: "{winner}" is {best} in {every}, with a chance of {spread}.'
    worst = _plainest(comparison)
    where = _changed(comparison, worst)
    if comparison.verdict == Verdict.LESS_SURE:
        finding = (
            f'"{winner}" stays {best} in {every}, but is much less sure: under {where}, its chance falls to '
            f"{wording.percent(comparison.confidence(worst))}."
        )
    else:
        regret, most = map(comparison.regret_of_primary, (worst, comparison.culprits[0]))
        loss = wording.number(regret) + (
            f", and at worst {wording.number(most)}" if most > 1.1 * regret else ""
        )
        opening = "and it matters" if comparison.verdict == Verdict.FLIP else "but only between near-ties"
        finding = (
            f'The decision changes, {opening}: under {where}, "{worst.choice.winner}" is {best}, and choosing '
            f'"{winner}" would lose {loss} ({_threshold(comparison)}).'
        )
    assert comparison.cause is not None
    other = {Cause.PRIOR: "likelihood", Cause.LIKELIHOOD: "prior"}.get(comparison.cause)
    varied = other and len({getattr(each, other) for each in comparison.compared}) > 1
    return (
        f"{finding} {_CAUSES[comparison.cause]}"
        f"{f', and not the {other}' if varied else ''}.{_evidence(comparison, worst)}"
    )


def _plainest(comparison: Comparison) -> Scenario:
    """The worst of the analyses that earn the verdict by changing one thing, if any does."""
    primary = comparison.primary
    return min(
        comparison.culprits,
        key=lambda each: each.prior != primary.prior and each.likelihood != primary.likelihood,
    )


def _changed(comparison: Comparison, scenario: Scenario) -> str:
    primary = comparison.primary
    changes = (key for key in ("prior", "likelihood") if getattr(scenario, key) != getattr(primary, key))
    return " with ".join(f'the {key} "{getattr(scenario, key)}"' for key in changes)


def _threshold(comparison: Comparison) -> str:
    if comparison.stated_negligible is not None:
        return f"up to {wording.given(comparison.negligible)} is negligible"
    return (
        f'by default up to {wording.number(comparison.negligible, 2)} is negligible; set "negligible" to '
        "your own limit"
    )


def _evidence(comparison: Comparison, worst: Scenario) -> str:
    """Which of the two likelihoods the data prefer, with the prior held fixed."""
    primary = comparison.primary
    by_likelihood = {each.likelihood: each for each in comparison.scenarios if each.prior == primary.prior}
    rival = by_likelihood.get(worst.likelihood, primary)
    if rival is primary or rival.covers != primary.covers:
        return ""
    if rival.log_marginal is None or primary.log_marginal is None:
        return ""
    better, worse = (rival, primary) if rival.log_marginal > primary.log_marginal else (primary, rival)
    gap = abs(rival.log_marginal - primary.log_marginal)
    if gap < math.log(3):
        return " The data hardly tell the two likelihoods apart."
    return f' The data favour "{better.likelihood}" over "{worse.likelihood}" by {odds(gap)}.'


def odds(log_odds: float) -> str:
    return (
        "over a million to 1" if log_odds > math.log(1e6) else f"{wording.number(math.exp(log_odds), 2)} to 1"
    )


def _aside(sweep: Sweep, comparison: Comparison) -> str:
    """An approximation is not part of the verdict, but its dissent should be heard."""
    winners = {each.choice.winner for each in comparison.compared}
    for each in comparison.scenarios:
        if each.choice.winner not in winners:
            where = assumptions(sweep, each.prior, each.likelihood)
            return f'An approximation, which the verdict leaves out, favours "{each.choice.winner}": {where}.'
    return ""


def _minimax(comparison: Comparison) -> str | None:
    """Worth saying when it differs from the primary winner, or rests on a likelihood that the data reject."""
    action = comparison.minimax_action
    sentence = (
        f'"{action}" has the smallest worst-case regret ({wording.number(comparison.worst_regret.min())})'
    )
    standing = [each for each in comparison.compared if not comparison.rejected(each)]
    other = Comparison(standing).minimax_action if standing else action
    if other == action:
        return None if action == comparison.primary.choice.winner else f"{sentence}."
    rejected = wording.listing(
        list(dict.fromkeys(f'"{each.likelihood}"' for each in comparison.compared if each not in standing))
    )
    return f'{sentence}, but only because {rejected}, which the data reject, is counted. Without it, "{other}" has.'
