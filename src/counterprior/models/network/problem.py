"""A network on plain arrays, and everything that one fit of it assumes."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from counterprior.distributions import Distribution, Flat, Normal
from counterprior.models.network.outcomes import Outcome, log_normal
from counterprior.models.network.structure import Arms, Baseline
from counterprior.numerics.arrays import Array, floats


@dataclass(frozen=True)
class WithinArms:
    """What patient-level trials add: values ~ Normal(rows · θ, 1), each belonging to a study."""

    rows: Array
    values: Array
    study: Array

    @classmethod
    def none(cls, parameters: int) -> "WithinArms":
        return cls(np.empty((0, parameters)), np.empty(0), np.empty(0, dtype=int))

    def log_likelihood(self, theta: Array, studies: int) -> Array:
        """The log likelihood by draw and study."""
        terms = log_normal(self.values - theta @ self.rows.T, 1.0)
        return floats(terms @ (self.study[:, None] == np.arange(studies)))


@dataclass(frozen=True, eq=False)
class Network:
    """The data and design of a network. `design` has a row for each arm and a column for each entry of θ."""

    outcome: Outcome
    arms: Arms
    design: Array
    within: WithinArms

    @property
    def size(self) -> int:
        return int(self.design.shape[1])

    @cached_property
    def contrasts(self) -> Array:
        return self.arms.contrasts(self.design)

    @cached_property
    def unit(self) -> float:
        """The τ at which heterogeneity begins to matter to the most precise studies."""
        earlier, later = self.arms.pairs
        return float(np.sqrt(np.min(self.outcome.variance[earlier] + self.outcome.variance[later])))

    def position(self, tau: Array) -> Array:
        """A scale on which everything changes slowly: linear for small τ and logarithmic for large."""
        return floats(np.arcsinh(tau / self.unit))

    def tau_at(self, position: Array) -> Array:
        return floats(self.unit * np.sinh(position))


@lru_cache(maxsize=8)
def _mixing(size: int, exchangeable: tuple[int, ...]) -> tuple[Array, Array]:
    tied = np.isin(np.arange(size), exchangeable)
    root = np.linalg.cholesky(np.maximum(np.outer(tied, tied) / 2, np.eye(size)))
    return root, np.linalg.inv(root)


@dataclass(frozen=True)
class Assumptions:
    """Priors on θ, the prior of τ (None for a common effect), and a power for each study.

    The priors on θ are independent, but for the normal ones at the places `exchangeable`.
    """

    effects: tuple[Distribution, ...]
    tau: Distribution | None
    baseline: Baseline
    powers: tuple[float, ...] = field(repr=False)
    exchangeable: tuple[int, ...] = ()

    @cached_property
    def flat(self) -> Array:
        return np.array([isinstance(prior, Flat | Normal) and not prior.proper for prior in self.effects])

    @cached_property
    def shaped(self) -> list[int]:
        """The entries of θ whose prior is neither normal nor flat."""
        return [index for index, prior in enumerate(self.effects) if not isinstance(prior, Flat | Normal)]

    @cached_property
    def normal(self) -> tuple[Array, Array]:
        """The mean and precision of each normal prior, and zero for the others."""
        pairs = [
            (float(prior.location), float(prior.scale) ** -2) if isinstance(prior, Normal) else (0.0, 0.0)
            for prior in self.effects
        ]
        means, precisions = np.array(pairs).T
        return means, precisions

    @cached_property
    def mixing(self) -> Array:
        """The Cholesky factor of the priors' correlation matrix."""
        return _mixing(len(self.effects), self.exchangeable)[0]

    @cached_property
    def unmixing(self) -> Array:
        """The triangular rows for which rows · (θ − the means) are independent, with the priors' own SDs."""
        if not self.exchangeable:
            return np.eye(len(self.effects))
        precisions = self.normal[1]
        sds = np.where(precisions > 0, precisions, 1) ** -0.5
        return floats(sds[:, None] * _mixing(len(self.effects), self.exchangeable)[1] / sds)

    def log_prior(self, theta: Array, tau: Array) -> Array:
        means, precisions = self.normal
        constant = np.log(precisions[precisions > 0] / (2 * np.pi)).sum() / 2
        gaps = (theta - means) @ self.unmixing.T if self.exchangeable else theta - means
        total = constant + np.log(np.diag(self.unmixing)).sum() - gaps**2 @ precisions / 2
        for index in self.shaped:
            total += self.effects[index].log_pdf(theta[:, index])
        return floats(total if self.tau is None else total + self.tau.log_pdf(tau))
