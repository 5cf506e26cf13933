"""Follow a trial through its interims, under rules for dropping and selecting actions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from counterprior.decision.choice import Choice
from counterprior.decision.problem import Problem
from counterprior.errors import NotAvailable
from counterprior.models.base import Fit
from counterprior.numerics.arrays import Array


@dataclass(frozen=True)
class Rules:
    """Thresholds on P(best) among the actions still open, one for each stage. Actions in `keep` are never dropped."""

    drop_below: Sequence[float | None]
    select_above: Sequence[float | None]
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Interim:
    """Where there is no `choice` that can be trusted, `note` says why, and no rule is applied."""

    stage: int
    choice: Choice | None
    dropped: tuple[str, ...] = ()
    selected: str | None = None
    note: str | None = None


def apply_rules(
    p_best: Array, leader: ArrayLike, still_open: Array, keep: Array, below: float | None, above: float | None
) -> tuple[Array, Array]:
    """Which actions are dropped, and whether the leader is selected. Actions lie along the first axis, trials after.

    The `leader` has the highest expected utility. It alone can be selected, and it is never dropped.
    """
    leads = np.equal.outer(np.arange(len(p_best)), leader)
    dropped = still_open & ~keep & ~leads & (p_best < (below or -np.inf))
    sure = (leads & (p_best > (above or np.inf))).any(axis=0)
    return dropped, np.asarray(sure | ((still_open & ~dropped).sum(axis=0) == 1))


def follow(problem: Problem, fit_up_to: Callable[[int], Fit], rules: Rules) -> Iterator[Interim]:
    """Each interim, until an action is selected or is the only one left."""
    for stage, (below, above) in enumerate(zip(rules.drop_below, rules.select_above, strict=True)):
        try:
            choice = problem.choose(fit_up_to(stage))
            if choice.doubt:
                raise NotAvailable(choice.doubt)
        except NotAvailable as reason:
            yield Interim(stage, None, note=str(reason))
            continue
        keep = np.array([action in rules.keep for action in choice.actions])
        out, selected = apply_rules(choice.p_best, choice.best, np.ones_like(keep), keep, below, above)
        dropped = tuple(action for action, gone in zip(choice.actions, out, strict=True) if gone)
        if selected:
            yield Interim(stage, choice, dropped, choice.winner)
            return
        yield Interim(stage, choice, dropped)
        problem = replace(problem, dropped=problem.dropped.union(dropped))
