"""Each arm's likelihood as a function of its level: the predictor of a patient with the arm's mean covariates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtr, ndtri

from counterprior.models.adjusted.covariates import Spread, gauss_rules
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.special import expit

_TINY = 1e-300


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


LOG = Link("log", np.log, lambda eta: np.exp(np.minimum(eta, 300)))
LINKS = {"logit": Link("logit", logit, expit), "probit": Link("probit", ndtri, ndtr)}


@dataclass(frozen=True)
class Cell:
    """The `count` patients of an arm who reached the threshold `low` but not `high`. None leaves that side open.

    An arm of counts has a cell of its events, and one of its exposure, whose `low` is None.
    """

    arm: int
    count: float
    low: int | None
    high: int | None
    spread: Spread


class Cells:
    """The cells of some arms. Patients' log probabilities are averaged, and a published arm's probabilities."""

    def __init__(self, cells: Sequence[Cell], arms: Array, published: Array, link: Link) -> None:
        own = set(arms.tolist())
        self.cells, self.link = [cell for cell in cells if cell.arm in own], link
        of_cell = np.array([cell.arm for cell in self.cells])
        self._arm, self._published = np.searchsorted(arms, of_cell), published[of_cell]
        self._counts = (arms[:, None] == of_cell) * floats([cell.count for cell in self.cells])
        self._spreads = {cell.spread: cell.arm for cell in self.cells}
        places = {spread: place for place, spread in enumerate(self._spreads)}
        self._spread = np.array([places[cell.spread] for cell in self.cells])
        self._lowest = np.array([cell.low is None for cell in self.cells])
        self._signs = np.where(self._lowest, -1.0, 1.0)[:, None, None, None]
        self._middle = np.array([None not in (cell.low, cell.high) for cell in self.cells])
        self._edge = np.array([(cell.high if cell.low is None else cell.low) or 0 for cell in self.cells])
        self._upper = np.array([cell.high or 0 for cell in self.cells])[self._middle]

    def given(self, slopes: Array, cuts: Array, points: int, size: int) -> Callable[[Array], Array]:
        """From levels (arm, node, draw) to log likelihoods. `slopes` are (arm, covariate, draw)."""
        size = min(size, max(len(spread.at(points).weights) for spread in self._spreads))
        nodes, weights = np.zeros((len(self.cells), 1, cuts.shape[1])), np.ones((1, 1, 1))
        if size > 1:
            rules = gauss_rules(
                [(spread.at(points), slopes[arm]) for spread, arm in self._spreads.items()], size
            )
            nodes, weights = (each[self._spread] for each in rules)
        shifts = (nodes - cuts[self._edge][:, None])[:, :, None]
        gaps = (cuts[self._upper] - cuts[self._edge[self._middle]])[:, None, None]

        def log_likelihood(levels: Array) -> Array:
            chances = self._chances(levels[self._arm][:, None] + shifts, gaps)
            logs = np.einsum("cknd,ckd->cnd", chances, weights) if size > 1 else chances[:, 0]
            exposures = -logs[self._lowest] if self.link is LOG else 0
            logs += _TINY
            np.log(logs, out=logs)
            if size > 1:
                own = ~self._published
                logs[own] = np.einsum("cknd,ckd->cnd", np.log(chances[own] + _TINY), weights[own])
            if self.link is LOG:
                logs[self._lowest] = exposures
            return floats(self._counts @ logs.reshape(len(logs), -1)).reshape(levels.shape)

        return log_likelihood

    def _chances(self, above: Array, gaps: Array) -> Array:
        """`above` is the predictor less the cell's lower threshold, or its only one. Small tails are kept exact."""
        if self.link is LOG:
            return self.link.inverse(above)
        above *= self._signs
        if not self._upper.size:
            return self.link.inverse(above)
        middle = np.minimum(above[self._middle], gaps - above[self._middle])
        above[self._middle] = middle
        chances = self.link.inverse(above)
        chances[self._middle] = np.maximum(chances[self._middle] - self.link.inverse(middle - gaps), 0)
        return chances
