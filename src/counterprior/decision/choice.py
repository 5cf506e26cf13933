"""What one posterior says about a set of actions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from counterprior.numerics.arrays import Array, floats

BLOCKS = 16
_TIE = 1e-6  # of the EVPI: a regret this small is rounding error


@dataclass(frozen=True)
class Choice:
    """Expected utility E U, P(best), and the value of perfect information E max U − max E U.

    Errors are numerical: of any P(best), of the EVPI, and of the margin between the two best actions.
    `doubt` says why the numbers cannot be trusted, if they cannot.
    """

    actions: tuple[str, ...]
    expected_utility: Array
    p_best: Array
    evpi: float
    method: str
    p_best_error: float
    evpi_error: float
    margin_error: float
    doubt: str | None = None

    @property
    def best(self) -> int:
        """The first of any that are tied, so that rounding error cannot change the winner."""
        return int(np.argmin(self.regret))

    @property
    def winner(self) -> str:
        return self.actions[self.best]

    @property
    def second(self) -> int:
        return int(np.argsort(self.regret, kind="stable")[1])

    @property
    def regret(self) -> Array:
        """What each action loses, in expectation, against the best."""
        gaps = self.expected_utility.max() - self.expected_utility
        return floats(np.where(gaps <= _TIE * self.evpi, 0, gaps))

    @property
    def margin(self) -> float:
        return float(self.regret[self.second])

    @property
    def inseparable(self) -> bool:
        """Whether the two best actions are tied, or differ by no more than numerical error could make them."""
        return self.margin <= 2 * self.margin_error

    def figures(self) -> list[dict[str, Any]]:
        """A row for each action."""
        return [
            {"action": action, "expected_utility": utility, "p_best": chance, "regret": regret}
            | {"evpi": self.evpi, "best": action == self.winner}
            for action, utility, chance, regret in zip(
                self.actions, self.expected_utility, self.p_best, self.regret, strict=True
            )
        ]


def choose_from_draws(
    actions: Sequence[str], utilities: Array, weights: Array | None = None, blocks: int = BLOCKS
) -> Choice:
    """The choice from joint draws of the utilities, a row for each action. Ties share P(best) equally.

    Errors come from the spread between consecutive blocks of draws. That allows for autocorrelation in a
    sampler's draws, and overstates the error of quasi-random ones. Independent draws may be a block each.

    >>> choice = choose_from_draws(["treat", "wait"], np.array([[3.0, -1.0], [0.0, 0.0]]))
    >>> choice.winner, choice.margin, choice.evpi
    ('treat', 1.0, 0.5)
    """
    count = utilities.shape[1]
    weights = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    expected = utilities @ weights
    best, second = np.argsort(-expected, kind="stable")[:2]
    shares, lost = wins_and_losses(utilities, best)
    return Choice(
        tuple(actions),
        expected,
        shares @ weights,
        float(lost @ weights),
        "draws",
        _block_error(shares, weights, blocks),
        _block_error(lost[None], weights, blocks),
        _block_error((utilities[best] - utilities[second])[None], weights, blocks),
    )


def wins_and_losses(utilities: Array, chosen: int) -> tuple[Array, Array]:
    """In each draw: each action's share of being best, and what the chosen action loses against the best."""
    top = utilities.max(axis=0)
    wins = utilities == top
    return wins / wins.sum(axis=0), top - utilities[chosen]


def _block_error(values: Array, weights: Array, blocks: int) -> float:
    """The largest standard error of the weighted mean of a row."""
    blocks = min(blocks, weights.size)
    starts = np.arange(blocks) * weights.size // blocks
    gaps = np.add.reduceat((values - (values @ weights)[:, None]) * weights, starts, axis=1)
    return math.sqrt(np.max(np.sum(gaps**2, axis=1)) * blocks / max(blocks - 1, 1))
