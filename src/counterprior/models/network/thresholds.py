"""How far results must move before another treatment has the best expected effect (Phillippo et al. 2018).

A *move* adds a bias to some arms, on the scale of the linear predictor. Given τ, and a normal likelihood for
each arm, the posterior means are linear in the bias and the log marginal likelihood is quadratic in it. So τ
is estimated afresh at every bias, as a refit would. Counts stand in as the normals of expectation propagation.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from counterprior.distributions import Normal
from counterprior.models.network.gaussian import arm_levels
from counterprior.models.network.outcomes import Counts
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.propagation import propagate
from counterprior.numerics.arrays import Array, floats

_TAU_CELLS = 64
_STEPS = np.append(0, np.geomspace(1e-3, 1, 36))  # shares of the reach at which a change is looked for
_HALVINGS = 14
# The normal for an arm with fewer events changes as the arm moves, and is made again at the threshold.
_FEW_EVENTS = 10
_MOST_REFINED = 6  # each way
_REFINING_WORK = 1_000_000  # arms × parameters², over those refined
_REFINEMENTS = 2
_NEGLIGIBLE = 12.0  # how far the log weight of a value of τ has fallen


class ThresholdSearch:
    """For some `effects`, whose posterior means are `means` and of which the highest is the best.

    `moves` has a row for each move and a column for each arm. No bias beyond `reach` is tried.
    """

    def __init__(
        self, network: Network, assumed: Assumptions, moves: Array, effects: Array, means: Array, reach: float
    ) -> None:
        self.network, self.assumed, self.moves, self.effects = network, assumed, moves, effects
        self.reach, self._best = reach, int(means.argmax())
        self._cells = _cells_of_tau(network, assumed, 2 * reach)
        self._response = _Response(network, assumed, moves, effects, *self._cells)
        # Anchored at the fit's own means, so that an approximation errs only in the change.
        self._anchor = means - self._response(np.zeros(len(moves)))[0]

    def thresholds(self, sign: int) -> tuple[Array, Array]:
        """For each move, the least bias of this sign that changes the best, and to which; else NaN and −1."""
        bias, new_best = self._search(self._response, len(self.moves), sign)
        if isinstance(outcome := self.network.outcome, Counts):
            arms = self.network.arms
            moved = arms.total(np.abs(self.moves)) > 0
            sparse = moved @ (arms.total(outcome.information < _FEW_EVENTS) > 0)
            distance = sign * bias * np.sqrt(moved @ (1 / arms.total(outcome.variance)))
            nearest = [move for move in np.argsort(distance) if sparse[move] and new_best[move] >= 0]
            most = np.clip(_REFINING_WORK // (self.network.design.size * self.network.size), 1, _MOST_REFINED)
            for move in np.repeat(nearest[:most], _REFINEMENTS):
                about = bias[move] if new_best[move] >= 0 else sign * self.reach
                (bias[move],), (new_best[move],) = self._search(self._near(move, about), 1, sign)
        return bias, new_best

    def _near(self, index: int, about: float) -> Callable[[Array], Array]:
        """The response to one move, approximated at a bias, which enters as a parameter that is known."""
        network, move, one_more = self.network, self.moves[index], ((0, 0), (0, 1))
        likely = self._response.likely_cells(index, about * np.linspace(0, 2, 21))
        cells = (part[likely] for part in self._cells)
        within = replace(network.within, rows=np.pad(network.within.rows, one_more))
        moved = Network(network.outcome, network.arms, np.column_stack([network.design, -move]), within)
        assumed = replace(self.assumed, effects=(*self.assumed.effects, Normal(about, 1e-6)))
        response = _Response(moved, assumed, move[None], np.pad(self.effects, one_more), *cells)
        return lambda bias: response(bias - about)

    def _search(self, response: Callable[[Array], Array], count: int, sign: int) -> tuple[Array, Array]:
        def best(bias: Array) -> Array:
            return np.asarray((response(bias) + self._anchor).argmax(axis=1))

        steps = sign * self.reach * _STEPS
        changed = np.array([best(np.full(count, step)) != self._best for step in steps[1:]])
        first, found = changed.argmax(axis=0), changed.any(axis=0)
        near, far = steps[first], steps[first + 1]
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            past = best(middle) != self._best
            near, far = np.where(past, near, middle), np.where(past, middle, far)
        return np.where(found, far, np.nan), np.where(found, best(far), -1)


class _Response:
    """The posterior means by move and effect, as a function of a bias for each move."""

    def __init__(
        self,
        network: Network,
        assumed: Assumptions,
        moves: Array,
        effects: Array,
        tau: Array,
        log_prior: Array,
    ) -> None:
        found, arms = propagate(network, assumed, tau), network.arms
        pooled, given, powers = found.pooled, found.conditional, floats(assumed.powers)
        constant, rows = arm_levels(network, pooled)
        weight = pooled.weight * powers[arms.study]
        residual = pooled.estimate - constant - (rows @ given.mean[..., None])[..., 0]
        rows *= weight[..., None]
        pull = moves @ rows @ given.root
        # The part of a move that its studies' baselines take up.
        move, study = np.nonzero(arms.total(np.abs(moves)))
        within = moves[move] * (arms.study == study[:, None])
        taken = np.zeros((len(tau), len(moves)))
        np.add.at(taken.T, move, (within @ pooled.weight.T) ** 2 * (powers / pooled.total).T[study])
        self._log_weight = (log_prior + found.log_marginal)[:, None]
        self._slope = -(weight * residual) @ moves.T
        self._curvature = np.maximum(weight @ moves.T**2 - taken - np.einsum("...i,...i", pull, pull), 0)
        self._influence = (pull @ np.swapaxes(effects @ given.root, 1, 2)).swapaxes(0, 1).copy()
        self._means = given.mean @ effects.T

    def likely_cells(self, move: int, biases: Array) -> Array:
        """Whether each value of τ has any weight under some of these biases of one move."""
        logs = self._log_weight + biases * (self._slope[:, [move]] - biases * self._curvature[:, [move]] / 2)
        return np.asarray((logs > logs.max(axis=0) - _NEGLIGIBLE).any(axis=1))

    def __call__(self, bias: Array) -> Array:
        weights = softmax(self._log_weight + bias * (self._slope - bias * self._curvature / 2), axis=0)
        return floats(weights.T @ self._means + ((weights * bias).T.copy()[:, None] @ self._influence)[:, 0])


def _cells_of_tau(network: Network, assumed: Assumptions, largest: float) -> tuple[Array, Array]:
    """The middles of cells that cover wherever a move may take τ, and the log of each one's prior mass."""
    if (prior := assumed.tau) is None:
        return np.zeros(1), np.zeros(1)
    lowest, highest = prior.quantiles([1e-9, 1 - 1e-12]) if prior.proper else (0.0, largest)
    ends = network.position(floats([lowest, min(highest, max(largest, 2 * lowest))]))
    points = network.tau_at(np.linspace(ends[0], ends[1], 2 * _TAU_CELLS + 1))
    edges, middles = points[::2], points[1::2]
    masses = -np.diff(prior.sf(edges)) if prior.proper else np.exp(prior.log_pdf(middles)) * np.diff(edges)
    return middles, np.log(np.maximum(masses, 1e-300))
