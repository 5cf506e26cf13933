"""The linear model, fitted exactly."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy

import numpy as np
import scipy
from numpy.typing import ArrayLike

from counterprior.distributions import Distribution, Flat, Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.inference.conjugate import accuracy_of, update
from counterprior.models.base import Draws, Fit, Outcomes, Power, Priors, power_for, prior_for
from counterprior.models.contrasts import Contrast
from counterprior.models.linear.fits import ConditionalFit, GaussianFit, Quantities
from counterprior.models.linear.observations import Observations, numbers
from counterprior.models.observed import NormalEstimate
from counterprior.numerics.arrays import Array, floats


class Linear:
    """observed ~ Normal(design @ θ, covariance), with independent priors on the named parameters θ.

    Priors are normal or flat, and any one parameter may have another. `observed` may hold a batch of data
    sets in front of its last axis.

    The fit is one QR factorisation of the priors stacked on the data, in coordinates that set apart what the
    data cannot see. It forms no precision matrix, so it keeps its digits under very wide priors.

    >>> model = Linear(["a", "b"], design=[[1, 1]], observed=[3], covariance=[[1]])
    >>> fit = model.fit({"a": Normal(0, 1e12), "b": Normal(0, 1e12)})
    >>> format(fit.derive(lambda x: x["a"] + x["b"], ["a", "b"]), ".9g")
    'normal(3, 1)'
    """

    batches = True

    def __init__(
        self, parameters: Sequence[str], design: ArrayLike, observed: ArrayLike, covariance: ArrayLike
    ) -> None:
        self.observations = Observations(parameters, design, covariance)
        self.parameters = self.observations.parameters
        self.quantities = Quantities(self.parameters, {})
        self._observe(observed)

    def _observe(self, observed: ArrayLike) -> None:
        self.observed = numbers(observed, "observed")
        self._statistics, self._residual, self._log_peak = self.observations.reduce(self.observed)

    def given(self, observed: ArrayLike) -> "Linear":
        """The same design with other data."""
        model = copy(self)
        model._observe(observed)
        return model

    def with_contrasts(self, contrasts: Mapping[str, Contrast]) -> "Linear":
        """The same model, whose fits also offer these quantities by name."""
        model = copy(self)
        model.quantities = Quantities(self.parameters, contrasts)
        return model

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> Fit:
        powered = {n: prior_for(priors, n).power(power_for(prior_power, n)) for n in self.parameters}
        working, other = self._as_normals(powered)
        normal = self._posterior(working, power_for(likelihood_power, "observed"))[0]
        if other is None:
            return normal
        # Dividing out the working prior leaves the normal likelihood of that one parameter.
        after, before = normal[other], working[other]
        precision = np.maximum(after.sd**-2 - before.sd**-2, 1e-12 * after.sd**-2)
        estimate = before.mean + (after.mean - before.mean) / (after.sd**2 * precision)
        likelihood = NormalEstimate(estimate, precision**-0.5)
        updated = update(powered[other], likelihood)
        fit = ConditionalFit(normal, other, updated.posterior)
        fit.accuracy, fit.observations = accuracy_of(updated), normal.observations
        replaced = update(before, likelihood).log_marginal
        if normal.log_marginal is not None and updated.log_marginal is not None and replaced is not None:
            fit.log_marginal = normal.log_marginal + updated.log_marginal - replaced
        return fit

    def prior_fit(self, priors: Priors) -> Fit:
        stated = {name: prior_for(priors, name) for name in self.parameters}
        working, other = self._as_normals(stated)
        if other is not None:
            working[other] = Normal(0, 1)
        means, sds = self._moments(working)
        # Padded to the data's batch, so that its marginals line up with the posterior's.
        means = means + np.zeros((1,) * self.observed.ndim)
        flat = np.isinf(sds)
        factor = np.where(flat, 0, sds)[..., None] * np.eye(len(self.parameters))
        normal = GaussianFit(self.quantities, means, factor, flat=flat)
        return normal if other is None else ConditionalFit(normal, other, stated[other])

    def estimable(self, contrast: Contrast) -> bool:
        return bool(self.observations.space.contains(self.quantities.expand(contrast)[0]).all())

    def conflict(self, priors: Priors) -> tuple[Array, Array]:
        """Chi-squared p-values of the sufficient statistics, and of all the observations.

        A flat prior takes up a degree of freedom, and predicts nothing.
        """
        working, other = self._as_normals({name: prior_for(priors, name) for name in self.parameters})
        if other is not None:
            raise NotAvailable("For all the data at once, it needs every prior to be normal or flat.")
        free = np.isinf(self._moments(working)[1]).sum(axis=-1)
        rank, misfit = self.observations.space.rank, self._posterior(working, floats(1))[1]
        if (free >= rank).any():
            raise NotAvailable("Flat priors leave nothing that the data could contradict.")
        return scipy.special.chdtrc(rank - free, misfit), scipy.special.chdtrc(
            self.observed.shape[-1] - free, misfit + self._residual
        )

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(
            "Observed value", [f"Row {row + 1}" for row in range(len(self.observed))], self.observed
        )

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return self.observations.simulate(np.stack([draws[name] for name in self.parameters], axis=-1), rng)

    def replicator(self, priors: Priors) -> "Linear":
        return self

    def true_values(self, truth: Draws, name: str) -> Array:
        stacked = np.stack([truth[each] for each in self.parameters], axis=-1)
        return floats(stacked @ self.quantities.rows[name] + self.quantities.constants[name])

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple["Linear", Array | slice]]:
        """One model of a batch of new data sets, which stands for every replicate."""
        yield self.given(self.simulate(truth, rng)), slice(None)

    def _as_normals(self, priors: Priors) -> tuple[dict[str, Normal], str | None]:
        """Normal priors for all, and the name of the parameter whose normal only stands in for its own."""
        others = [name for name, prior in priors.items() if not isinstance(prior, Normal | Flat)]
        if len(others) > 1:
            raise InputError(
                f"the priors of {' and '.join(others[:3])} are not normal, but the linear model needs all "
                "but one to be normal() or flat(). Change one at a time, each in a prior of its own; or fit "
                "the model with a sampler and check its draws with `counterprior draws`."
            )
        return {name: _working_normal(prior) for name, prior in priors.items()}, next(iter(others), None)

    @staticmethod
    def _moments(priors: Mapping[str, Normal]) -> tuple[Array, Array]:
        """Means and SDs, with the parameters on the last axis."""
        means = np.broadcast_arrays(*(prior.location for prior in priors.values()))
        sds = np.broadcast_arrays(*(prior.scale for prior in priors.values()))
        return np.stack(means, axis=-1), np.stack(sds, axis=-1)

    def _posterior(self, priors: Mapping[str, Normal], power: Array) -> tuple[GaussianFit, Array]:
        """The fit, and the squared distance of the sufficient statistics from their prior prediction."""
        space, count = self.observations.space, len(self.parameters)
        means, sds = self._moments(priors)
        flat = np.asarray(np.isinf(sds).reshape(-1, count).any(axis=0))
        if flat.any():
            self._require_proper(flat if (power == 0).any() else space.undetermined(~flat))
        # Householder's method is stable under very uneven weights if the heaviest rows come first.
        order = np.argsort(sds.reshape(-1, count).min(axis=0), kind="stable")
        weight = np.sqrt(power)[..., None]
        system = np.zeros((*np.broadcast_shapes(sds.shape[:-1], power.shape), count + space.rank, count))
        system[..., :count, :] = (space.basis / sds[..., None])[..., order, :]
        system[..., count:, space.unseen :] = weight[..., None] * np.diag(space.singular)
        rotation, triangle = np.linalg.qr(system, mode="complete")
        rotated = _times((means / sds)[..., order], rotation[..., :count, :]) + _times(
            weight * self._statistics, rotation[..., count:, :]
        )
        factor = np.linalg.inv(triangle[..., :count, :])
        fit = GaussianFit(self.quantities, _times(rotated[..., :count], factor.mT), factor, space.coordinates)
        fit.observations = "the observed values"
        misfit = (rotated[..., count:] ** 2).sum(axis=-1)
        if not flat.any():
            shrinkage = np.log(np.abs(np.linalg.diagonal(factor)) / sds).sum(axis=-1) + space.log_determinant
            fit.log_marginal = floats(power * self._log_peak + shrinkage - misfit / 2)
        return fit, misfit

    def _require_proper(self, undetermined: Array) -> None:
        if undetermined.any():
            names = [name for name, free in zip(self.parameters, undetermined, strict=True) if free]
            raise InputError(
                f"the posterior is improper: the data do not determine {', '.join(names[:8])}, and flat "
                "priors do not either. Give them proper priors, however wide."
            )


def _times(vectors: Array, matrices: Array) -> Array:
    """Row vectors times matrices. One matrix for the whole batch takes a single product."""
    return floats(vectors @ matrices if matrices.ndim == 2 else (vectors[..., None, :] @ matrices)[..., 0, :])


def _working_normal(prior: Distribution) -> Normal:
    """The prior itself if it is normal or flat, and else a normal that spans it."""
    if isinstance(prior, Normal):
        return prior
    if not prior.proper:
        return Normal(0, np.inf)
    lower, upper = prior.quantiles(scipy.special.ndtr([-1.0, 1.0]))
    return Normal((lower + upper) / 2, 10 * (upper - lower))
