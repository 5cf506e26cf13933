"""A map from standard normal points to draws of (τ, θ) that are close to the posterior."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.inference.gaussian import LOG_TWO_PI, Between
from counterprior.models.network.identification import Identification, finite_moments, open_side, tau_moments
from counterprior.models.network.outcomes import Counts
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.propagation import Approximation, propagate
from counterprior.models.network.stepped import SteppedPrior
from counterprior.models.network.surface import cubic_weights
from counterprior.numerics.arrays import Array, floats, log_sum_exp

# On a log-ratio scale τ is followed this far; a posterior that reaches it is marked as unreliable.
LARGEST_TAU = 30_000.0
_LAST_POSITION = 20.0
_DEPTH = 10.0  # how far the log density of τ has fallen at the ends of its range
_MOST_UNEVEN = 4.0  # the mean square of the weights that another prior on τ may be expected to give
_PRIOR_LEVELS = ndtr(np.linspace(-6, 6, 121))


@dataclass(frozen=True)
class Cells:
    """A density of τ that is constant between `edges`."""

    edges: Array
    masses: Array

    def quantile(self, level: Array) -> tuple[Array, Array]:
        """The points, and the log density at each."""
        below = np.cumsum(self.masses)
        cell = np.minimum(np.searchsorted(below, level), len(below) - 1)
        width, share = np.diff(self.edges)[cell], (below[cell] - level) / self.masses[cell]
        return self.edges[cell + 1] - np.clip(share, 1e-9, 1 - 1e-9) * width, np.log(
            self.masses[cell] / width
        )


@dataclass(frozen=True)
class NetworkProposal:
    """Makes τ from a point's first coordinate, and θ given τ from the rest, by an approximation at `rows`."""

    network: Network
    assumed: Assumptions
    rows: Array
    approximation: Approximation
    cells: Cells | None
    cut_short: bool = False

    def draw(self, normals: Array) -> tuple[Array, Array, Array]:
        """θ, τ, and the log of the map's Jacobian."""
        tau, log_jacobian = np.zeros((2, len(normals)))
        if self.cells is not None:
            tau, log_density = self.cells.quantile(ndtr(normals[:, 0]))
            log_jacobian = -(normals[:, 0] ** 2 + LOG_TWO_PI) / 2 - log_density
        between = Between.locate(self.rows, self.network.position(tau))
        normals = normals[:, -self.network.size :]
        if self.stepped:
            theta, log_slopes = self._in_turn(
                np.where(between.share < 0.5, between.lower, between.upper), normals
            )
        else:
            conditional = self.approximation.conditional
            theta = between.blend(conditional.mean) + conditional.spread(between, normals)
            log_slopes = np.log(between.blend(np.diagonal(conditional.root, axis1=1, axis2=2))).sum(axis=1)
        return theta, tau, log_jacobian + log_slopes

    def _in_turn(self, row: Array, normals: Array) -> tuple[Array, Array]:
        """Each entry of θ given the later ones, with its true prior put back in place of the normal site."""
        conditional = self.approximation.conditional
        theta, scores, log_slopes = np.empty_like(normals), normals.copy(), np.zeros(len(row))
        for index in reversed(range(self.network.size)):
            root = conditional.root[row, index, index:]
            mean = conditional.mean[row, index] + np.vecdot(root[:, 1:], scores[:, index + 1 :])
            sd = root[:, 0]
            theta[:, index], log_slope = mean + sd * normals[:, index], np.log(sd)
            if index in self.stepped:
                site = self.approximation.prior_sites[index]
                cavity = np.maximum(sd**-2 - site.precision[row], 1e-9 / sd**2)
                centre = mean + site.precision[row] * (mean - site.mean[row]) / cavity
                theta[:, index], log_slope = self.stepped[index].transform(
                    normals[:, index], centre, cavity**-0.5
                )
                scores[:, index] = (theta[:, index] - mean) / sd
            log_slopes += log_slope
        return theta, log_slopes

    @cached_property
    def stepped(self) -> dict[int, SteppedPrior]:
        return {
            index: SteppedPrior.between(site.prior, site.landmarks(), open_side(self.network, index))
            for index, site in self.approximation.prior_sites.items()
        }

    def reaches(self, other: Assumptions) -> bool:
        """Whether the draws go wherever the posterior under other priors may be, which no weights could show."""
        network = self.network
        if not serves(network, self.assumed, other):
            return False
        if self.cells is None or other.tau is None:
            return True
        wide, marks, (low, high) = _rough_range(network, other, other.tau, _DEPTH - 2)
        if low < self.rows[0] - 1e-9 or high > self.rows[-1] + 1e-9:
            return False
        edges, log_masses = _log_masses(network, other.tau, marks, self.rows, self.approximation.log_marginal)
        if not np.isfinite(log_masses.max()) or any(_open_ends(network, edges, log_masses, wide)):
            return False
        # A narrow peak of the new prior could lie between the draws.
        masses = np.exp(log_masses - log_sum_exp(log_masses))
        drawn = np.diff(np.interp(edges, self.cells.edges, np.append(0, np.cumsum(self.cells.masses))))
        return bool(np.sum(masses**2 / np.maximum(drawn, 1e-300)) < _MOST_UNEVEN)

    def directions(self) -> Array:
        """Unit vectors of the normal space along which the posterior is most likely to be skewed."""
        middle = np.zeros(1) if self.cells is None else self.cells.quantile(np.array([0.5]))[0]
        root = self.approximation.conditional.root[
            Between.locate(self.rows, self.network.position(middle)).lower[0]
        ]
        network, (earlier, later) = self.network, self.network.arms.pairs
        variance = np.maximum(network.outcome.variance[earlier], network.outcome.variance[later])
        sparsest = np.unique(network.contrasts[np.argsort(-variance)[:150]], axis=0)
        vectors = np.concatenate([sparsest[sparsest.any(axis=1)], np.eye(network.size)]) @ root
        if self.cells is not None:
            vectors = np.pad(vectors, ((0, 1), (1, 0)))
            vectors[-1, 0] = 1
        return floats(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def serves(network: Network, own: Assumptions, other: Assumptions) -> bool:
    """Whether draws of θ given τ that were made for one set of priors could do for the other.

    Under normal priors that posterior is log-concave, and so has no remote part that the draws might miss. An
    effect that the data do not bound goes as far as its prior lets it.
    """
    same_model = (own.baseline, own.powers, own.tau is None) == (
        other.baseline,
        other.powers,
        other.tau is None,
    )
    if own.shaped or other.shaped or not same_model or (finite_moments(network, other) < 2).any():
        return False
    narrower = (other.normal[0] == own.normal[0]) & (other.normal[1] >= own.normal[1])
    return (narrower.all() and other.exchangeable == own.exchangeable) or _bounded(network, own.powers)


@lru_cache(maxsize=4)
def _bounded(network: Network, powers: tuple[float, ...]) -> bool:
    return not Identification(network, floats(powers) > 0).loose


def propose(network: Network, assumed: Assumptions) -> NetworkProposal:
    if assumed.tau is None:
        return NetworkProposal(network, assumed, np.zeros(1), propagate(network, assumed, np.zeros(1)), None)
    wide, marks, (low, high) = _rough_range(network, assumed, assumed.tau, _DEPTH + 2)
    lowest, last = wide[[0, -1]].tolist()
    for attempt in range(8):
        rows = np.linspace(
            low, high, int(np.clip((high - low) / (0.25 if assumed.shaped else 0.45) + 2, 7, 32))
        )
        approximation = propagate(network, assumed, network.tau_at(rows))
        edges, log_masses = _log_masses(network, assumed.tau, marks, rows, approximation.log_marginal)
        open_low, open_high = _open_ends(network, edges, log_masses, wide)
        if not (open_low or open_high):
            break
        span = (high - low) * 2**attempt / 2
        low, high = max(low - open_low * span, lowest), min(high + open_high * span, last)
    masses = np.exp(log_masses - log_sum_exp(log_masses)) + 1e-300
    telling = masses * edges[1:] ** tau_moments(network, assumed)
    cut_short = (
        last < network.position(assumed.tau.support[1])
        and telling[network.position(edges[1:]) > last - 0.5].sum() > 5e-3 * telling.sum()
    )
    cells = _overdrawn(network, edges, masses)
    return NetworkProposal(
        network, assumed, rows, approximation, cells, bool(cut_short or open_low or open_high)
    )


def _every_row(network: Network, prior: Distribution) -> Array:
    """Positions across all of τ that the prior allows and that can be followed."""
    lowest, highest = (float(network.position(end)) for end in prior.support)
    counts = isinstance(network.outcome, Counts)
    last = min(highest, float(network.position(floats(LARGEST_TAU))) if counts else _LAST_POSITION)
    if last <= lowest:
        raise NotAvailable(f"The prior of tau lies beyond {float(network.tau_at(floats(last))):g}.")
    return np.linspace(lowest, last, max(int((last - lowest) / 0.4) + 2, 4))


@lru_cache(maxsize=2)
def _rough_range(
    network: Network, assumed: Assumptions, prior: Distribution, depth: float
) -> tuple[Array, Array, tuple[float, float]]:
    """Rows across all of τ, quantiles that resolve its `prior`, and roughly where its posterior lies."""
    wide, marks = _every_row(network, prior), prior.quantiles(_PRIOR_LEVELS) if prior.proper else np.empty(0)
    rough = _roughly(network, replace(assumed, tau=None), wide.tobytes())
    return wide, marks, _range(network, *_log_masses(network, prior, marks, wide, rough), depth)


@lru_cache(maxsize=16)
def _roughly(network: Network, assumed: Assumptions, rows: bytes) -> Array:
    """The log marginal likelihood at each row, with the arms' usual normals."""
    return propagate(network, assumed, network.tau_at(np.frombuffer(rows)), rounds=0).log_marginal


def _open_ends(network: Network, edges: Array, log_masses: Array, wide: Array) -> tuple[bool, bool]:
    """Whether τ still matters at each end of its cells, and could go further among the `wide` rows."""
    start, end = _range(network, edges, log_masses, _DEPTH - 2)
    low, high = network.position(edges[[0, -1]]).tolist()
    return start <= low + 1e-9 and low > wide[0] + 1e-9, end >= high - 1e-9 and high < wide[-1] - 1e-9


def _overdrawn(network: Network, edges: Array, masses: Array) -> Cells:
    """The approximate posterior, with extra draws in its tails, where the SDs of τ and of θ may be decided."""
    widths = np.diff(network.position(edges))
    flattened, by_square = widths * (masses / widths) ** 0.3, masses * (edges[1:] - masses @ edges[1:]) ** 2
    drawn = 0.75 * masses + 0.1 * flattened / flattened.sum() + 0.15 * by_square / by_square.sum()
    return Cells(edges, drawn)


def _log_masses(
    network: Network, prior: Distribution, marks: Array, rows: Array, log_marginal: Array
) -> tuple[Array, Array]:
    """Narrow cells of τ, which also resolve its prior, and the log of the posterior mass in each."""
    even = network.tau_at(np.linspace(rows[0], rows[-1], 400))
    edges = np.unique(np.concatenate([even, marks[(marks > even[0]) & (marks < even[-1])]]))
    edges = edges[np.append(True, np.diff(network.position(edges)) > 1e-12 * network.position(edges[1:]))]
    middle = (edges[1:] + edges[:-1]) / 2
    place = (network.position(middle) - rows[0]) / (rows[1] - rows[0])
    second = np.clip(place.astype(int), 1, len(rows) - 3)
    smooth = np.sum(cubic_weights(place - second) * log_marginal[second + np.arange(-1, 3)[:, None]], axis=0)
    return edges, smooth + prior.log_pdf(middle) + np.log(np.diff(edges))


def _range(network: Network, edges: Array, log_masses: Array, depth: float) -> tuple[float, float]:
    """The positions outside which τ has a negligible share of its mass, and of its mean square."""
    masses, positions = np.exp(log_masses - log_masses.max()), network.position(edges)
    squares = masses * edges[1:] ** 2
    # The density at an end stands in for whatever lies beyond it.
    heights, square_heights = masses / np.diff(positions), squares / np.diff(positions)
    matter = (heights > np.exp(-depth) * masses.sum()) | (square_heights > np.exp(3 - depth) * squares.sum())
    first, last = np.flatnonzero(matter)[[0, -1]]
    return float(positions[first]), float(positions[last + 1])
