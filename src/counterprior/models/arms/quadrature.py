"""The joint posterior of the arms, which are independent given the nuisance parameter φ:

    p(φ | y) ∝ p(φ) ∏ⱼ ∫ p(θⱼ) Lⱼ(θⱼ, φ) dθⱼ.

Each arm's likelihood is tabulated over φ and θⱼ. The tables do not depend on priors or powers, so a refit
only reweights them, and evaluates the likelihood where it needs new nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.models.arms.axis import Axis
from counterprior.models.arms.likelihoods import Surface
from counterprior.numerics.arrays import Array, floats, log_sum_exp

# Of a panel's last coefficients, which overstate the error of its integral by orders of magnitude.
_TOLERANCE, _TOLERANCE_WITHOUT_NUISANCE = 2e-4, 1e-8
_MOST_ROUNDS = 60
_MOST_PANELS = 100


@dataclass(frozen=True)
class ArmGrid:
    """One arm's log-likelihood: `table[k, g]` is at the k-th `nuisance` value and the g-th of `theta`."""

    surface: Surface
    axis: Axis
    nuisance: Array = field(default_factory=lambda: np.empty(0))
    theta: Array = field(default_factory=lambda: np.empty(0))
    table: Array = field(default_factory=lambda: np.empty((0, 0)))

    def on(self, axis: Axis, nuisance: Array) -> "ArmGrid":
        """The same likelihood on other nodes. What is known already is kept."""
        theta = axis.values
        if theta is self.theta and nuisance is self.nuisance:
            return self
        (rows, old_rows), (columns, old_columns) = _known(nuisance, self.nuisance), _known(theta, self.theta)
        table = np.empty((nuisance.size, theta.size))
        table[np.ix_(rows, columns)] = self.table[np.ix_(old_rows, old_columns)]
        if not rows.all():
            table[~rows] = self.surface(theta, nuisance[~rows])
        if rows.any() and not columns.all():
            table[np.ix_(rows, ~columns)] = self.surface(theta[~columns], nuisance[rows])
        return replace(self, axis=axis, nuisance=nuisance, theta=theta, table=np.fmax(table, -np.inf))


@dataclass(frozen=True)
class Mesh:
    grids: tuple[ArmGrid, ...]
    nuisance: Axis | None

    @property
    def axes(self) -> list[Axis]:
        """The arms', and then the nuisance parameter's."""
        return [grid.axis for grid in self.grids] + ([self.nuisance] if self.nuisance else [])

    def on(self, axes: Sequence[Axis]) -> "Mesh":
        nuisance = axes[-1] if self.nuisance else None
        values = nuisance.values if nuisance else _NO_NUISANCE
        grids = tuple(grid.on(axis, values) for grid, axis in zip(self.grids, axes, strict=False))
        return Mesh(grids, nuisance)


@dataclass(frozen=True)
class MeshPosterior:
    """`conditionals[j][k]` is arm j's density at the k-th nuisance node, which has probability `weights[k]`.

    Densities are on the line of their axis. `log_densities` are the marginals, in the order of the axes.
    """

    mesh: Mesh
    weights: Array
    conditionals: list[Array]
    log_densities: list[Array]
    log_marginal: float
    converged: bool = True

    @cached_property
    def error(self) -> float:
        pairs = zip(self.mesh.axes, self.log_densities, strict=True)
        return max(float(axis.errors(log_density).sum()) for axis, log_density in pairs)


_NO_NUISANCE = np.zeros(1)


@np.errstate(all="ignore")
def integrate(mesh: Mesh, priors: Sequence[Distribution], powers: Sequence[float]) -> MeshPosterior:
    """Improve the mesh until every marginal is resolved. There is a prior for each axis and a power for each arm."""
    tolerance = _TOLERANCE if mesh.nuisance else _TOLERANCE_WITHOUT_NUISANCE
    axes = mesh.axes
    landmarks = {id(prior): prior for prior in priors}
    points = {key: prior.landmarks().ravel() for key, prior in landmarks.items()}
    lines = [
        np.unique(axis.stretch.to_line(points[id(prior)])) for axis, prior in zip(axes, priors, strict=True)
    ]
    lines = [line[np.isfinite(line)] for line in lines]
    marks = [
        (line, axis.log_prior(prior, line)) for axis, prior, line in zip(axes, priors, lines, strict=True)
    ]
    for _ in range(_MOST_ROUNDS):
        mesh = mesh.on(axes)
        log_priors = [axis.log_prior(prior, axis.line) for axis, prior in zip(axes, priors, strict=True)]
        posterior = _combine(mesh, log_priors, powers)
        better = [
            axis.improved(log_density, log_prior, mark, tolerance)
            for axis, log_density, log_prior, mark in zip(
                axes, posterior.log_densities, log_priors, marks, strict=True
            )
        ]
        if all(new is old for new, old in zip(better, axes, strict=True)):
            return posterior
        if any(axis.endless or axis.edges.size > _MOST_PANELS for axis in better):
            break
        axes = better
    return replace(posterior, converged=False)


def _combine(mesh: Mesh, log_priors: Sequence[Array], powers: Sequence[float]) -> MeshPosterior:
    conditionals, log_conditionals = [], []
    log_nuisance = log_priors[-1] if mesh.nuisance else np.zeros(1)
    for grid, log_prior, power in zip(mesh.grids, log_priors, powers, strict=False):
        joint = (power * grid.table if power else np.zeros(grid.table.shape)) + log_prior
        top = np.maximum(joint.max(axis=1, keepdims=True), -1e300)
        joint -= top
        density = np.exp(joint)
        mass = np.maximum(density @ grid.axis.weights, 1e-300)[:, None]
        conditionals.append(density / mass)
        log_conditionals.append(joint - np.log(mass))
        log_nuisance = log_nuisance + (top + np.log(mass))[:, 0]
    log_weights = log_nuisance + (np.log(mesh.nuisance.weights) if mesh.nuisance else 0)
    log_marginal = float(log_sum_exp(log_weights))
    if not abs(log_marginal) < 1e14:
        raise NotAvailable("the prior and the data are too far apart for their product to be computed")
    log_weights = log_weights - log_marginal
    log_densities = [log_sum_exp(each + log_weights[:, None]) for each in log_conditionals]
    if mesh.nuisance:
        log_densities.append(log_nuisance - log_marginal)
    return MeshPosterior(mesh, floats(np.exp(log_weights)), conditionals, log_densities, log_marginal)


def _known(new: Array, old: Array) -> tuple[Array, Array]:
    """Which of the new nodes are among the old, and where."""
    if not old.size:
        return np.zeros(new.size, dtype=bool), np.empty(0, dtype=int)
    places = np.minimum(np.searchsorted(old, new), old.size - 1)
    found = old[places] == new
    return found, places[found]
