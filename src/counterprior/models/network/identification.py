"""What the data bound, what only a prior can, and how heavy the posterior's tails are."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache

import numpy as np

from counterprior.distributions import Distribution
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.structure import distinct_rows
from counterprior.numerics.arrays import Array, floats

_ZERO = 1e-6


class Bound(Enum):
    DATA = "the data bound it"
    ONE_SIDE = "arms with no events, or with nothing but events, leave it unbounded"
    NONE = "no study informs it"


def null_space(rows: Array) -> Array:
    """Columns that span the directions which none of the rows sees."""
    squares, vectors = np.linalg.eigh(rows.T @ rows)
    return floats(vectors[:, squares <= 1e-13 * squares[-1]])


@dataclass(frozen=True)
class Identification:
    """The directions of θ along which the likelihood of the `included` studies never falls.

    Two arms that both have events and non-events fix their contrast. An arm with no events can fall
    without limit against the others, and so fixes only the sign of a change in the contrast.
    """

    network: Network
    included: Array

    @property
    def rank(self) -> int:
        return self.network.size - int(self._unseen.shape[1])

    @property
    def loose(self) -> int:
        """The number of directions that no pair of two-sided arms fixes."""
        return int(self._loose.shape[1])

    def without(self, study: int) -> "Identification":
        """With one study left out, which changes nothing if others fix each of its contrasts."""
        if self._repeated[study]:
            return self
        return Identification(self.network, self.included & (np.arange(len(self.included)) != study))

    def spanned(self, rows: Array) -> Array:
        """Whether each row is a combination of the contrasts that the studies make."""
        return self._orthogonal(rows, self._unseen)

    def bound(self, row: Array) -> Bound:
        if self._orthogonal(row, self._loose):
            return Bound.DATA
        if not self.spanned(row):
            return Bound.NONE
        return Bound.ONE_SIDE if self._can_move(row / self._scale, self._loose) else Bound.DATA

    def loose_among(self, chosen: Array) -> int | None:
        """One of the chosen entries of θ that can run off while all the others stay put."""
        others = np.eye(self.network.size)[~chosen]
        space = null_space(np.concatenate([self._rows[0], others]))
        moving = np.flatnonzero(np.abs(space).max(axis=1, initial=0) > _ZERO)
        return next((int(j) for j in moving if self._can_move(np.eye(len(chosen))[j], space)), None)

    @cached_property
    def _repeated(self) -> Array:
        network, (earlier, later) = self.network, self.network.arms.pairs
        study, side = network.arms.study[earlier], network.outcome.open_side
        kind = distinct_rows(network.contrasts)[1]
        fixes = self.included[study] & (side[earlier] == 0) & (side[later] == 0)
        in_all = np.bincount(kind, fixes)[kind]
        within_study = np.unique(kind * len(self.included) + study, return_inverse=True)[1]
        alone = in_all == np.bincount(within_study, fixes)[within_study]
        repeated = np.bincount(study, alone) == 0
        repeated[network.within.study] = False
        return np.asarray(repeated)

    @cached_property
    def _scale(self) -> Array:
        """Covariates come in any units, which must not decide a rank."""
        largest = np.abs(np.concatenate([self.network.contrasts, self.network.within.rows])).max(axis=0)
        return np.where(largest > 0, largest, 1.0)

    @cached_property
    def _rows(self) -> tuple[Array, Array, Array]:
        """The rows that are fixed, those that may only rise, and all of them."""
        network, (earlier, later) = self.network, self.network.arms.pairs
        used, side = self.included[network.arms.study[earlier]], network.outcome.open_side
        rows, one, other = network.contrasts[used] / self._scale, side[earlier][used], side[later][used]
        within = network.within.rows[self.included[network.within.study]] / self._scale
        fixed = np.concatenate([rows[(one == 0) & (other == 0)], within])
        return fixed, (rows * np.sign(other - one)[:, None])[one != other], np.concatenate([rows, within])

    @cached_property
    def _loose(self) -> Array:
        return null_space(self._rows[0])

    @cached_property
    def _unseen(self) -> Array:
        fixed, _, every = self._rows
        return self._loose if len(fixed) == len(every) else null_space(every)

    def _orthogonal(self, rows: Array, space: Array) -> Array:
        scaled = rows / self._scale
        return np.asarray(np.linalg.norm(scaled @ space, axis=-1) <= _ZERO * np.linalg.norm(scaled, axis=-1))

    def _can_move(self, row: Array, space: Array) -> bool:
        walls, aim = self._rows[1] @ space, row @ space / np.linalg.norm(row)
        walls = walls[np.abs(walls).max(axis=1) > _ZERO]
        if len(aim) == 1 or not len(walls):
            return bool((walls >= -_ZERO).all() or (walls <= _ZERO).all())
        from scipy.optimize import linprog

        return any(
            linprog(sign * aim, -walls, np.zeros(len(walls)), bounds=(-1, 1)).fun < -1e-6 for sign in (1, -1)
        )


def open_side(network: Network, index: int) -> int:
    """The one direction, −1 or +1, in which an entry of θ can run off alone; or else 0."""
    earlier, later = network.arms.pairs
    side, column = network.outcome.open_side, network.contrasts[:, index]
    binding = (column != 0) & ((side[earlier] != side[later]) | (side[earlier] == 0))
    allowed = np.unique(np.sign(column * (side[later] - side[earlier]))[binding])
    return int(allowed[0]) if len(allowed) == 1 else 0


def tau_moments(network: Network, assumed: Assumptions, with_baselines: bool = True) -> int:
    """How many of the first two moments the posterior of τ has, or −1 if it is improper.

    For large τ, each arm with a two-sided likelihood divides the marginal likelihood by τ, and each flat
    prior that is integrated out multiplies it by τ.
    """
    if assumed.tau is None:
        return 2
    arms, pinned = network.arms, floats(network.outcome.open_side == 0)
    by_study = arms.total(pinned)
    if not with_baselines or assumed.baseline.flat:
        by_study = np.maximum(by_study - 1, 0)
    elif assumed.baseline.on == "first":
        by_study = by_study - pinned[arms.first]
    free = assumed.flat & ~network.within.rows.any(axis=0)
    decay = by_study @ floats(assumed.powers) - free.sum() + _tail_exponent(assumed.tau, network.unit)
    return int(np.sum(decay > np.array([1, 2, 3]) + 1e-6)) - 1


def effect_moments(network: Network, assumed: Assumptions, of_tau: int) -> Array:
    """Finite moments of each entry of θ. A flat prior passes on the tail of τ; a loose effect keeps its own."""
    moments = np.where(assumed.flat & ~network.within.rows.any(axis=0), of_tau, 2)
    for index in assumed.shaped:
        prior = assumed.effects[index]
        if np.isfinite(prior.sd) or assumed.baseline.precision_on("centre"):
            continue
        held = assumed.baseline.precision_on("first") and network.design[network.arms.first, index].any()
        alone = np.arange(network.size) == index
        if not held and Identification(network, floats(assumed.powers) > 0).loose_among(alone) is not None:
            moments[index] = int(np.isfinite(prior.mean))
    return moments


def _tail_exponent(prior: Distribution, unit: float) -> float:
    """The a for which the density falls as 1/τᵃ."""
    near, far = prior.log_pdf(unit * np.array([1e30, 1e40]))
    return float((near - far) / np.log(1e10)) if np.isfinite(far) else np.inf


@lru_cache(maxsize=4)
def finite_moments(network: Network, assumed: Assumptions) -> Array:
    """How many of its first two moments each entry of (θ, τ) has."""
    of_tau = tau_moments(network, assumed)
    return np.append(effect_moments(network, assumed, of_tau), of_tau)
