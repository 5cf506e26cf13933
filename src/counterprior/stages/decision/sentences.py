"""The best action, and what bears on it, in plain sentences."""

import math
from collections.abc import Mapping
from dataclasses import replace

from counterprior.analysis.sweep import Sweep
from counterprior.decision import Comparison, Scenario, Verdict
from counterprior.findings import Findings, Part, wording
from counterprior.stages.decision.section import Decision


def assumptions(sweep: Sweep, prior: str, likelihood: str) -> str:
    """An analysis, named by whichever of its assumptions vary."""
    if len(sweep.likelihoods) == 1:
        return f'the prior "{prior}"'
    named = f'the likelihood "{likelihood}"'
    return f'the prior "{prior}" and {named}' if len(sweep.community) > 1 else named


def say_choice(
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
    findings.say(_lead(decision, comparison), Part.DETAIL)
    if decision.baseless:
        return
    if comparison.culprits and (evidence := _evidence(comparison, _plainest(comparison))):
        findings.say(evidence, Part.HANGS_ON, lead=True)
    if comparison.verdict in (Verdict.NEAR_TIE, Verdict.FLIP):
        stated = comparison.stated_negligible is not None
        findings.say(_threshold(decision, comparison), Part.DETAIL if stated else Part.HANGS_ON)
    if comparison.verdict == Verdict.FLIP and (minimax := _minimax(comparison)):
        findings.say(minimax, Part.DETAIL)
    for scenario in comparison.scenarios:
        if scenario.choice.inseparable and scenario.choice.margin_error:
            findings.warn(
                f"Under {assumptions(sweep, scenario.prior, scenario.likelihood)}, the lead of the best action is "
                "within its Monte Carlo error, so the two best may be in either order."
            )


def _best(decision: Decision, comparison: Comparison) -> str:
    primary, choice = comparison.primary, comparison.primary.choice
    within = " within numerical error" if choice.margin else ""
    tied = f', tied with "{choice.actions[choice.second]}"{within},' if choice.inseparable else ""
    return (
        f'The {decision.best} action is "{choice.winner}"{tied} under '
        f"{assumptions(decision.sweep, primary.prior, primary.likelihood)}, with a chance of "
        f"{wording.percent(choice.p_best[choice.best])}."
    )


def _lead(decision: Decision, comparison: Comparison) -> str:
    choice = comparison.primary.choice
    return (
        f'Under the primary analysis, "{choice.winner}" leads "{choice.actions[choice.second]}" by '
        f"{wording.number(choice.margin)} in expected {decision.payoff}."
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


def _plainest(comparison: Comparison) -> Scenario:
    """The worst of the analyses that earn the verdict by changing one thing, if any does."""
    primary = comparison.primary
    return min(
        comparison.culprits,
        key=lambda each: each.prior != primary.prior and each.likelihood != primary.likelihood,
    )


def _threshold(decision: Decision, comparison: Comparison) -> str:
    loss = f"in expected {decision.payoff}"
    if comparison.stated_negligible is not None:
        return f"A loss of up to {wording.given(comparison.negligible)} {loss} was stated to be negligible."
    return (
        f"By default a loss of up to {wording.number(comparison.negligible, 2)} {loss} is negligible; set "
        '"negligible" to your own limit.'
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
        return f'The data hardly tell "{better.likelihood}" and "{worse.likelihood}" apart.'
    return f'The data favour "{better.likelihood}" over "{worse.likelihood}" by {odds(gap)}.'


def odds(log_odds: float) -> str:
    return (
        "over a million to 1" if log_odds > math.log(1e6) else f"{wording.number(math.exp(log_odds), 2)} to 1"
    )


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
