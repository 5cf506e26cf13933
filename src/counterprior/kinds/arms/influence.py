"""The table `influential`: the patients or clusters that most move the decision.

Leaving out row i of arm j moves the margin M between the two best actions by about −sᵢ cov(θⱼ, M), where sᵢ
is the row's score. That ranks the units. The leading ones are then left out in earnest, and the model refitted.
"""

from collections.abc import Sequence

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.decision import Problem
from counterprior.decision.sample import joint_sample
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.decision import DECISION
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.kinds.arms.tables import INFLUENTIAL
from counterprior.models.arms.model import ArmsModel
from counterprior.numerics.arrays import Array
from counterprior.stages.decision.section import Decision

_MOST_LEFT_OUT = 5
_LARGE = 20_000  # rows; beyond this no one of them is worth a refit unless it could change the winner


def add_influence(sweep: ArmsSweep, findings: Findings) -> None:
    if not findings.rows(DECISION) or (decision := Decision(sweep)).baseless:
        return
    problem = decision.problem(sweep.dials)
    for case in sweep.likelihood_cases:
        data = case.model.data
        ranked = sorted(findings.rows(DECISION, **case.tag, reliable=True), key=lambda row: row["regret"])
        if not ranked or len(data.modelled) <= len(data.arms):
            continue
        margin = ranked[1]["regret"]
        rows = _deletions(case, problem, ranked[0]["action"], ranked[1]["action"], margin)
        findings.add(INFLUENTIAL, rows)
        overturning = next((row for row in rows if row["margin"] < 0), None)
        if case is sweep.primary and overturning and margin > 0:
            them = "it" if overturning["count"] == 1 else "them"
            findings.say(
                f'Under "{case.likelihood}", leaving out {wording.counted(overturning["count"], data.unit_name)} '
                f'({overturning["left_out"]}) would make "{overturning["winner"]}" the best action. That shows how '
                f"much rests on {them}, and is no reason to leave {them} out.",
                Part.HANGS_ON,
            )


def _deletions(case: Case[ArmsModel], problem: Problem, winner: str, rival: str, margin: float) -> list[Row]:
    """Single units, the largest change first. If none changes the winner, then the fewest found that do."""
    units, support = _support(case, problem, winner, rival)
    helpful = np.argsort(-support, kind="stable")[:_MOST_LEFT_OUT]
    within_reach = 3 * support[helpful].sum() > margin
    count = _MOST_LEFT_OUT if within_reach or len(case.model.data.rows) < _LARGE else 1
    leading = units[np.argsort(-np.abs(support), kind="stable")[:count]].tolist()
    tracked = progress.track(leading, "Leaving out observations")
    rows = [row for unit in tracked if (row := _without(case, problem, [unit], winner, margin))]
    rows.sort(key=lambda row: -abs(row["margin_change"]))
    if within_reach and not any(row["margin"] < 0 for row in rows):
        for size in range(1, helpful.size + 1):
            row = _without(case, problem, units[helpful[:size]].tolist(), winner, margin)
            if row and row["margin"] < 0:
                return [*rows, row]
    return rows


def _support(case: Case[ArmsModel], problem: Problem, winner: str, rival: str) -> tuple[Array, Array]:
    """The units, and what each adds to the winner's margin, to first order."""
    model, sample = case.model, joint_sample(case.fit, problem.inputs, problem.seed)
    found = problem.evaluate(sample)
    utilities = dict(zip(found.actions, found.utilities(problem.worth), strict=True))
    lead = utilities[winner] - utilities[rival]
    pulls = np.array([np.mean((sample.draws[arm] - sample.draws[arm].mean()) * lead) for arm in model.arms])
    units, group = np.unique(model.data.modelled.unit, return_inverse=True)
    return units, np.bincount(group, model.scores(case.fit) * pulls[model.data.modelled.arm])


def _without(
    case: Case[ArmsModel], problem: Problem, units: Sequence[int], winner: str, margin: float
) -> Row | None:
    """The decision without some units. Its margin is still `winner`'s, and is negative once that has lost."""
    try:
        refit = case.model.without(units).fit(case.priors)
    except (InputError, NotAvailable):  # what is left no longer suits the likelihood
        return None
    data, utilities = case.model.data, problem.expected_utility(refit)
    best = max(utilities, key=utilities.__getitem__)
    lead = utilities[winner] - max(utility for action, utility in utilities.items() if action != winner)
    first, *others = map(data.describe, sorted(units))  # rows of one file share its name
    return case.tag | {
        "left_out": wording.listing([first, *(each.rpartition(", ")[2] for each in others)]),
        "count": len(units),
        "arm": ", ".join(dict.fromkeys(data.arms[unit % len(data.arms)] for unit in units)),
        "winner": best,
        "changes_winner": best != winner,
        "margin": lead,
        "margin_change": lead - margin,
    }
