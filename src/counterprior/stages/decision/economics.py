"""The tables `economics` and `acceptability`, for a utility that is net monetary benefit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.decision import Choice
from counterprior.decision.economics import Step, acceptability, expectations, frontier
from counterprior.decision.problem import Consequences
from counterprior.distributions import WeightedDraws
from counterprior.errors import InputError
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.checks import TIPPING
from counterprior.findings.tables.decision import ACCEPTABILITY, ECONOMICS
from counterprior.numerics.arrays import Array
from counterprior.stages.decision.choices import Choices
from counterprior.stages.decision.dials import BEST_ACTION
from counterprior.stages.decision.section import Decision, require_action

_THRESHOLDS = 41
_PLOTTED_DRAWS = 600
_OTHER_UNIT = 200  # a slip of a thousand is caught for any true ICER within five-fold of the threshold


def add_economics(decision: Decision, choices: Choices, findings: Findings) -> None:
    if not choices:
        return
    sweep, table = decision.sweep, decision.table
    problem = decision.problem(sweep.dials)
    actions = next(iter(choices.values())).actions
    comparator = table.comparator or actions[0]
    require_action(comparator, actions, "comparator")
    if not callable(table.cost) and (
        free := [action for action in actions if action not in map(str, table.cost)]
    ):
        raise InputError(f'[decision.cost] has no cost for "{free[0]}". Give one, even if it is 0.')
    base = actions.index(comparator)
    thresholds = np.union1d(
        np.linspace(0, table.curves_to or 2.5 * problem.worth, _THRESHOLDS), [problem.worth]
    )
    planes = {}
    for case, choice in progress.track(choices.items(), "Working out cost-effectiveness"):
        found = problem.consequences(case.fit)
        steps = frontier(*_means(found))
        findings.add(ECONOMICS, _rows(decision, case, choice, found, steps, base))
        findings.add(ACCEPTABILITY, _curves(case, found, thresholds))
        if not isinstance(table.willingness_to_pay, str):  # a dial is scanned with the other dials
            findings.add(TIPPING, _switches(case, actions, steps))
        if case in sweep.prior_cases:
            planes[case.prior] = _plane(found, base, sweep.spec.seed)
    findings.defer("plane", lambda: planes)
    _say(decision, choices, findings)
    findings.describe_method(
        f"Net monetary benefit was {wording.given(problem.worth)} × effect − cost. Incremental cost-effectiveness "
        "ratios are ratios of expected values."
    )
    if problem.inputs or problem.joint:
        findings.describe_method("Uncertain inputs were drawn independently of the posterior.")


def _means(found: Consequences) -> tuple[Array, Array]:
    """Each action's expected effect and cost."""
    return expectations(found.benefit, found.weights), expectations(found.cost, found.weights)


def _rows(
    decision: Decision, case: Case, choice: Choice, found: Consequences, steps: list[Step], base: int
) -> Iterator[Row]:
    worth, weights = decision.problem(case.dials).worth, found.weights
    draws = {"cost": found.cost, "effect": found.benefit, "net_benefit": found.utilities(worth)}
    means = {name: expectations(values, weights) for name, values in draws.items()}
    for place, (action, step) in enumerate(zip(found.actions, steps, strict=True)):
        row: Row = {
            **case.tag,
            "action": action,
            "comparator": found.actions[base],
            "willingness_to_pay": worth,
            "effect_unit": decision.table.effect_unit,
        }
        for name, values in draws.items():
            increment = values[place] - values[base]
            lower, upper = WeightedDraws(increment, weights).interval(decision.sweep.question.level)
            row |= {name: means[name][place], f"incremental_{name}": means[name][place] - means[name][base]}
            row |= {f"incremental_{name}_lower": lower, f"incremental_{name}_upper": upper}
        row |= _against_comparator(row["incremental_cost"], row["incremental_effect"])
        against = None if step.against is None else found.actions[step.against]
        row |= {"status": step.status, "frontier_icer": step.icer, "frontier_against": against}
        yield row | {"p_best": choice.p_best[place]}


def _against_comparator(cost: float, effect: float) -> Row:
    """A negative ratio could mean either of two opposite things, so it is given in words."""
    if cost * effect > 0:
        return {"icer": cost / effect, "note": None if effect > 0 else "saved for each unit of effect lost"}
    note = "dominates the comparator" if effect > 0 or cost < 0 else "dominated by the comparator"
    return {"icer": None, "note": None if cost == effect == 0 else note}


def _curves(case: Case, found: Consequences, thresholds: Array) -> Iterator[Row]:
    effect, cost = _means(found)
    for threshold, chances, evpi in zip(thresholds, *acceptability(found, thresholds), strict=True):
        best = np.argmax(threshold * effect - cost)
        row = {**case.tag, "willingness_to_pay": threshold}
        for place, action in enumerate(found.actions):
            yield row | {"action": action, "p_best": chances[place], "best": place == best, "evpi": evpi}


def _switches(case: Case, actions: tuple[str, ...], steps: list[Step]) -> Iterator[Row]:
    """The best action changes exactly at the ICERs along the frontier."""
    row = {**case.tag, "statement": BEST_ACTION, "dial": "willingness_to_pay", "from": 0.0, "to": np.inf}
    switches = sorted(
        (step.icer, actions[step.against], action)
        for action, step in zip(actions, steps, strict=True)
        if step.icer is not None and step.against is not None
    )
    for icer, below, above in switches:
        note = f'Changes from "{below}" to "{above}".'
        yield row | {"value": icer, "below": below, "above": above, "note": note}
    if not switches:
        winner = actions[[step.status for step in steps].index("cheapest")]
        yield row | {"value": None, "below": winner, "above": winner, "note": f"Never changes: {winner}."}


def _plane(found: Consequences, base: int, seed: int) -> dict[str, Any]:
    """For each other action, some draws of its incremental effect and cost."""
    chosen = np.random.default_rng(seed).choice(found.weights.size, _PLOTTED_DRAWS, p=found.weights)
    effect, cost = found.benefit[:, chosen], found.cost[:, chosen]
    return {
        action: (effect[place] - effect[base], cost[place] - cost[base])
        for place, action in enumerate(found.actions)
        if place != base
    }


def _say(decision: Decision, choices: Choices, findings: Findings) -> None:
    primary = decision.sweep.primary
    if primary not in choices:
        return
    choice = choices[primary]
    action, rival = _deciding_pair(choice, findings.rows(ECONOMICS, **primary.tag))
    increments = {}
    for case in choices:
        own, other = (findings.rows(ECONOMICS, **case.tag, action=each)[0] for each in (action, rival))
        increments[case] = own["cost"] - other["cost"], own["effect"] - other["effect"]
    cost, effect = increments[primary]
    spent = f"costs {wording.number(cost)} more" if cost >= 0 else f"saves {wording.number(-cost)}"
    gained = f"{'gains' if effect >= 0 else 'loses'} {wording.number(abs(effect))}"
    sentence = (
        f'Against "{rival}", "{action}" {spent} and {gained} {decision.table.effect_unit or "in effect"}'
    )
    if cost > 0 and effect > 0:
        worth = decision.problem(primary.dials).worth
        ratios = [each[0] / each[1] for each in increments.values() if min(each) > 0]
        spread = f" ({wording.number(min(ratios))} to {wording.number(max(ratios))} across the analyses)"
        sentence += (
            f": an ICER of {wording.number(cost / effect)}{spread if len(increments) == len(ratios) > 1 else ''}, "
            f"at a willingness to pay of {wording.given(worth)}"
        )
        if worth > 0 and not 1 / _OTHER_UNIT < cost / effect / worth < _OTHER_UNIT:
            findings.warn(
                f"The ICER of {wording.number(cost / effect)} and the willingness to pay of {wording.given(worth)} are "
                f"over {_OTHER_UNIT}-fold apart. Check that the costs and the willingness to pay are in one unit: "
                "one of them may be in thousands."
            )
    # A dearer action may look cost-effective against the comparator, and yet not be against the winner.
    for row in findings.rows(ECONOMICS, **primary.tag, frontier_against=choice.winner, status="efficient"):
        if row["action"] != action:
            sentence += f'; "{row["action"]}" adds more at an ICER of {wording.number(row["frontier_icer"])}'
    findings.say(
        f"{sentence}. Perfect information would be worth {wording.number(choice.evpi)} a patient.",
        lead=True,
    )


def _deciding_pair(choice: Choice, rows: list[Row]) -> tuple[str, str]:
    """The step on the frontier up to the winner; else the step beyond it; else the winner and the runner-up.

    An ICER against any other action, such as a dominated comparator, decides nothing.
    """
    steps = {row["action"]: row["frontier_against"] for row in rows if row["frontier_icer"] is not None}
    if choice.winner in steps:
        return choice.winner, steps[choice.winner]
    beyond = (step for step in steps.items() if step[1] == choice.winner)
    return next(beyond, (choice.winner, choice.actions[choice.second]))
