"""The `arms` model: a trial's rows and a likelihood."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256

import numpy as np

from counterprior.distributions import Beta, Distribution, Flat, Gamma, Jeffreys, restrict
from counterprior.distributions.base import LINE, POSITIVE, UNIT, Support
from counterprior.distributions.links import LOG
from counterprior.errors import InputError, NotAvailable, located
from counterprior.models.arms.estimates import Estimates, rough_estimates
from counterprior.models.arms.fit import ArmsFit
from counterprior.models.arms.likelihoods import ArmLikelihood, ExactLikelihood, Surface
from counterprior.models.arms.observations import Observations, Rows, log_constants
from counterprior.models.arms.quadrature import ArmGrid, Mesh, integrate
from counterprior.models.arms.start import starting_axes
from counterprior.models.base import (
    Draws,
    Fit,
    IndependentFit,
    Outcomes,
    Power,
    Priors,
    Statistic,
    power_for,
    prior_for,
    require_unbatched,
)
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.models.predictive import statistic
from counterprior.models.replicates import OneByOne
from counterprior.numerics.arrays import Array, floats

SUPPORTS: dict[str, Support] = {
    "continuous": LINE,
    "binary": UNIT,
    "count": POSITIVE,
    "positive": POSITIVE,
    "sigma": POSITIVE,
    "rho": UNIT,
    "k": POSITIVE,
}
_JEFFREYS = {
    "continuous": Flat(),
    "binary": Beta(0.5, 0.5),
    "count": Gamma(0.5, 0),
    "positive": Gamma(0, 0),
    "sigma": Gamma(0, 0),
}
_OUTCOME_TITLES = {"continuous": "Outcome", "binary": "Proportion with an event", "count": "Event rate"}


class ArmsModel:
    """Each arm has its own parameter `arm[NAME]`, under independent priors.

    The likelihood's nuisance parameter (`sigma`, `rho` or `k`) is shared, and takes its prior from the same
    mapping, unless its value is `known`. Cluster effects are integrated out before a likelihood power is applied.
    """

    def __init__(self, data: Observations, likelihood: ArmLikelihood, known: float | None = None) -> None:
        if data.outcome not in likelihood.outcomes:
            raise InputError(f"this likelihood does not describe a {data.outcome} outcome.")
        if not len(data.rows):
            raise InputError("there are no outcomes.")
        likelihood.require_suitable(data)
        self.data, self.likelihood, self.known = data, likelihood, known
        self.arms = tuple(f"arm[{name}]" for name in data.arms)
        self.nuisance = likelihood.nuisance(data.outcome) if known is None else None
        if self.nuisance == "sigma":
            data.require_spread()
        self.parameters = self.arms + ((self.nuisance,) if self.nuisance else ())
        self._surfaces = [self._surface(rows) for rows in data.by_arm]
        # Refits start from the first mesh that was fitted on the same supports.
        self._meshes: dict[Hashable, Mesh] = {}

    @property
    def prior_terms(self) -> tuple[str, ...]:
        return ("arm", *self.parameters[len(self.arms) :])

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> ArmsFit:
        chosen = list(self._priors(priors, prior_power).values())
        key = tuple(float(end) for prior in chosen for end in prior.support)
        powers = [_single(power_for(likelihood_power, name)) for name in self.arms]
        posterior = integrate(self._meshes.get(key) or self._starting_mesh(chosen), chosen, powers)
        if posterior.converged:
            self._meshes.setdefault(key, posterior.mesh)
        elif not all(prior.proper for prior in chosen):
            loose = [
                axis for axis, prior in zip(posterior.mesh.axes, chosen, strict=True) if not prior.proper
            ]
            name = max(loose, key=lambda axis: axis.edges[-1] - axis.edges[0]).name
            raise InputError(
                f'the posterior is improper: neither its prior nor the data bound "{name}". Give it a proper prior.'
            )
        observations = self._digest if self.likelihood.exact else None
        return ArmsFit(posterior, observations, all(prior.proper for prior in chosen))

    def prior_fit(self, priors: Priors) -> Fit:
        return IndependentFit(self._priors(priors, 1))

    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        """Each arm's estimate, and that of σ. Overdispersed events count at their effective number."""
        chosen, estimates = self._priors(priors, 1), self._estimates
        found = []
        for name, average, size in zip(self.arms, estimates.averages, estimates.effective_sizes, strict=True):
            if size == 0:
                continue
            observed: Observed
            if self.data.outcome == "continuous":
                observed = NormalEstimate(average, estimates.sd / np.sqrt(size))
            elif self.data.outcome == "binary":
                observed = Binomial(np.round(average * np.ceil(size)), np.ceil(size))
            else:
                observed = Poisson(np.round(average * size), size)
            title = "estimate" if self.data.outcome == "continuous" else "number of events"
            found += statistic(name, title, chosen[name], observed)
        if self.nuisance == "sigma" and len(self.data.rows) >= len(self.arms) + 5:
            log_sigma = LOG.of(chosen["sigma"])
            observed = NormalEstimate(estimates.nuisance, estimates.nuisance_se)
            found += statistic("sigma", "log of the spread within arms", log_sigma, observed)
        return found

    def residuals(self, fit: Fit, y: Array) -> Array:
        """Of data sets like the modelled rows, at the posterior medians: in SDs, or for a Student-t in scales."""
        centre, variance = self.likelihood.centre_and_variance(self.data, *self._at_medians(fit))
        return floats((y - centre) / np.sqrt(np.maximum(variance, 1e-300)))

    def scores(self, fit: Fit) -> Array:
        """The slope of each modelled row's log-likelihood in its arm's parameter, at the posterior medians."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return floats(np.nan_to_num(self.likelihood.score(self.data, *self._at_medians(fit))))

    def _at_medians(self, fit: Fit) -> tuple[Array, Array]:
        return self._row_parameters({name: fit[name].median for name in self.parameters})

    def only(self, rows: Array) -> "ArmsModel":
        """The same model for some of the rows."""
        return ArmsModel(self.data.only(rows), self.likelihood, self.known)

    def without(self, units: Sequence[int]) -> "ArmsModel":
        """The model less a few patients or clusters. It keeps the tables of the arms that lose none."""
        gone = np.isin(self.data.rows.unit, units)
        model, changed = self.only(~gone), set(self.data.rows.arm[gone].tolist())
        for key, mesh in self._meshes.items() if self.likelihood.separable else ():
            grids = (
                ArmGrid(model._surfaces[arm], old.axis) if arm in changed else old
                for arm, old in enumerate(mesh.grids)
            )
            model._meshes[key] = Mesh(tuple(grids), mesh.nuisance)
        return model

    @cached_property
    def outcomes(self) -> Outcomes:
        rows = self.data.modelled
        labels = [self.data.arms[arm] for arm in rows.arm]
        return Outcomes(
            _OUTCOME_TITLES[self.data.outcome],
            labels,
            self._per_patient(rows.y, rows),
            percent=self.data.outcome == "binary",
        )

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return self._per_patient(self.replicate(draws, rng), self.data.modelled)

    def replicate(self, draws: Draws, rng: np.random.Generator) -> Array:
        """New values or event counts for the modelled rows, a data set for each draw."""
        if not isinstance(self.likelihood, ExactLikelihood):
            raise NotAvailable("an approximate likelihood does not say how the data arise")
        return self.likelihood.sample(self.data, *self._row_parameters(draws), rng)

    def replicator(self, priors: Priors) -> OneByOne:
        if not isinstance(self.likelihood, ExactLikelihood):
            raise InputError(
                "the first likelihood is an approximation, which does not say how data arise. Put an exact one "
                "first under [likelihoods], such as normal() for measurements or beta_binomial() for clusters."
            )
        build = partial(ArmsModel, self.data, self.likelihood, self.known)
        return OneByOne(build, self.parameters, self.parameters)

    def true_values(self, truth: Draws, name: str) -> Array:
        return truth[name]

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> "ArmsModel":
        rows, y = self.data.modelled, self.replicate(truth, rng)[0]
        rows = replace(rows, y=y, log_constant=log_constants(self.data.outcome, y, rows.size))
        if self.data.outcome == "continuous":  # a row that is a mean also has a spread: σ² χ²(size − 1)
            sigma = self._row_parameters(truth)[1].item()
            rows = replace(rows, squares=sigma**2 * rng.gamma((rows.size - 1) / 2, 2))
        return ArmsModel(replace(self.data, rows=rows), self.likelihood, self.known)

    def _row_parameters(self, draws: Draws) -> tuple[Array, Array]:
        """θ for each draw and modelled row, and a column of the nuisance parameter."""
        theta = np.stack([draws[name] for name in self.arms], axis=-1)[..., self.data.modelled.arm]
        return theta, floats(draws[self.nuisance] if self.nuisance else self.known or 0)[..., None]

    def _surface(self, rows: Rows) -> Surface:
        if not len(rows):
            return lambda theta, nuisance: np.zeros((nuisance.size, theta.size))
        surface = self.likelihood.surface(self.data, rows)
        known = self.known
        return surface if known is None else lambda theta, _: surface(theta, floats([known]))

    def _per_patient(self, y: Array, rows: Rows) -> Array:
        return y if self.data.outcome == "continuous" else floats(y / rows.size)

    def _priors(self, priors: Priors, power: Power) -> dict[str, Distribution]:
        """Each parameter's prior, cut to its support and raised to its power. Arms that share one share it still."""
        prepared: dict[Hashable, Distribution] = {}
        chosen = {}
        arm_role = "positive" if self.likelihood.positive else self.data.outcome
        for name in self.parameters:
            prior, exponent = prior_for(priors, name), _single(power_for(power, name))
            role = name if name == self.nuisance else arm_role
            key = id(prior), exponent, role
            if key not in prepared:
                require_unbatched(prior)
                with located(f'the prior for "{name}"'):
                    prepared[key] = prior_on_support(prior, role).power(exponent)
            chosen[name] = prepared[key]
        return chosen

    def _starting_mesh(self, priors: list[Distribution]) -> Mesh:
        axes = starting_axes(self.data, self._estimates, self.parameters, priors)
        grids = tuple(ArmGrid(surface, axis) for surface, axis in zip(self._surfaces, axes, strict=False))
        return Mesh(grids, axes[-1] if self.nuisance else None)

    @cached_property
    def _estimates(self) -> Estimates:
        return rough_estimates(self.data, self.likelihood, self.known)

    @cached_property
    def _digest(self) -> str:
        rows = self.data.rows
        # A probability of zero cannot be compared with a density there.
        kind = "zeros" if self.likelihood.positive and self.data.has_zeros else self.data.outcome
        return sha256(kind.encode() + floats([rows.arm, rows.y, rows.size]).tobytes()).hexdigest()


def prior_on_support(prior: Distribution, role: str) -> Distribution:
    """A prior as the model uses it. `role` is a key of `SUPPORTS`."""
    if not isinstance(prior, Jeffreys):
        return restrict(prior, SUPPORTS[role])
    if role not in _JEFFREYS:
        raise InputError(f"jeffreys() is not defined for {role}. State a proper prior.")
    return _JEFFREYS[role]


def _single(power: Array) -> float:
    if power.ndim:
        raise NotAvailable("the arms model is fitted for one power at a time")
    return float(power)
