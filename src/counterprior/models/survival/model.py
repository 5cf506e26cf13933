"""A hazard, the outside evidence and the priors, fitted together."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import scipy

from counterprior.distributions import Distribution, Normal
from counterprior.errors import InputError, NotAvailable
from counterprior.inference.mode import find_peak, widths
from counterprior.models.base import Draws, Fit, Power, Priors, prior_for
from counterprior.models.general import GeneralFit, GeneralModel, Parameter, in_chunks
from counterprior.models.general.fit import Sorted
from counterprior.models.general.values import Values
from counterprior.models.replicates import OneByOne
from counterprior.models.survival.data import Background, Patients, Registry
from counterprior.models.survival.piecewise import Piecewise
from counterprior.models.survival.projection import Hazard, Outlook, Projection, arm_and_time
from counterprior.models.survival.replicates import new_patients
from counterprior.models.survival.standard import Standard, gathered
from counterprior.numerics.arrays import Array, floats

_KEPT_MODELS = 48
_FARTHEST_Q = 6.0


@dataclass(frozen=True)
class Form:
    """A family and its settings. The weight and the ratio multiply the registry's counts and the background."""

    family: str
    separate: bool = False
    knots: tuple[float, ...] = ()
    smoothing: float | None = None  # where it is fixed
    external_weight: float = 1.0
    background_ratio: float = 1.0
    waning: tuple[float, float] | None = None
    by_level: bool = (
        False  # whether a Weibull's prior is on `level`, its log mean hazard up to the typical time
    )


class Study:
    """All the evidence of one analysis. `model(form)` is kept, so that a dial's settings share their draws."""

    def __init__(
        self,
        patients: Patients,
        outlook: Outlook,
        registry: Registry | None = None,
        background: Background | None = None,
    ) -> None:
        self.patients, self.outlook, self.registry, self.background = patients, outlook, registry, background
        self.model = lru_cache(_KEPT_MODELS)(lambda form: SurvivalModel(self, form))
        self.hazard = lru_cache(_KEPT_MODELS)(self._hazard)
        self._gathered = lru_cache(_KEPT_MODELS)(lambda ratio: gathered(patients, self._floor(ratio)))

    def scaled_background(self, ratio: float) -> Background | None:
        return (
            replace(self.background, hazard=ratio * self.background.hazard)
            if self.background and ratio
            else None
        )

    def _floor(self, ratio: float) -> Array:
        """The background hazard at each patient's time."""
        background = self.scaled_background(ratio)
        return background.at(self.patients.time) if background else np.zeros(len(self.patients.time))

    def _hazard(self, form: Form) -> Hazard:
        patients, ratio = self.patients, form.background_ratio
        if form.family == "piecewise":
            floor, smoothed = self._floor(ratio), form.smoothing is None
            return Piecewise(floats(form.knots), patients, floor, separate=form.separate, smoothed=smoothed)
        rows = self._gathered(ratio)
        return Standard(form.family, patients, rows, separate=form.separate, by_level=form.by_level)


@dataclass(frozen=True)
class Score:
    """The log likelihood at the best fit, and the number of parameters that were spent on it."""

    log_likelihood: float
    parameters: float

    @property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood)


class SurvivalModel:
    """Waning shapes the curves, and enters the fit only through outside evidence about a treated arm."""

    def __init__(self, study: Study, form: Form) -> None:
        self.study, self.form, self.patients = study, form, study.patients
        self.hazard = study.hazard(replace(form, waning=None, external_weight=1.0))
        self.registry = study.registry if form.external_weight else None
        background = study.scaled_background(form.background_ratio)
        self.projection = Projection(self.hazard, study.outlook, background, form.waning)
        self._constant = -float(background.cumulative(self.patients.time).sum()) if background else 0.0
        self._fixed = {} if form.smoothing is None else {"step": Normal(0, form.smoothing)}
        self._prior_fits: dict[tuple[tuple[str, Distribution], ...], Fit] = {}
        # For each sample of the model without waning, its waned quantities; and the sample, to keep its id taken.
        self._waned: dict[int, tuple[Values, Sorted, Values]] = {}
        self.likelihood_terms = ("trial", "external") if self.registry else ()

    @cached_property
    def parameters(self) -> list[Parameter]:
        patients = self.patients
        unit = 2 / np.sqrt(patients.events.sum())
        slopes = zip(patients.coefficients, patients.steps, strict=True)
        return [
            *(Parameter(name, start=0, unit=unit) for name in patients.effects),
            *(Parameter(name, start=0, unit=unit / step) for name, step in slopes),
            Parameter("level" if self.form.by_level else "intercept", start=np.log(patients.rate), unit=unit),
            *self.hazard.parameters,
        ]

    @cached_property
    def _engine(self) -> GeneralModel:
        plain = self.form.external_weight == 1 or not self.registry
        return GeneralModel(
            self.parameters,
            self._terms,
            self.projection,
            width=self.hazard.width + (2 * len(self.registry.n) if self.registry else 0),
            smooth=True,
            likelihood_terms=self.likelihood_terms,
            observations=f"times to event{' and a registry' if self.registry else ''}" if plain else None,
        )

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> GeneralFit:
        if (model := self._suited_to(priors)) is not self:
            return model.fit(priors, prior_power=prior_power, likelihood_power=likelihood_power)
        for name in filter(arm_and_time, priors):
            if priors[name].proper and not 0 < priors[name].median < 1:
                raise InputError(f"{name} is a proportion, so write 0.2 for 20%.")
        for arm, name in enumerate(self.patients.effects, 1):
            if not (self.patients.events[[0, arm]].all() or prior_for(priors, name).proper):
                raise InputError(f'an arm has no events, so an improper prior leaves "{name}" unbounded.')
        if not self.form.waning or self._informed_by_waning(priors):
            return self._engine.fit(
                {**priors, **self._fixed}, prior_power=prior_power, likelihood_power=likelihood_power
            )
        lasting = self.study.model(replace(self.form, waning=None))
        found = lasting.fit(priors, prior_power=prior_power, likelihood_power=likelihood_power)
        if id(found.values) not in self._waned:
            self._waned[id(found.values)] = Values(found.values.parameters, self.projection), {}, found.values
        values, shared, _ = self._waned[id(found.values)]
        fit = GeneralFit(values, found.weights, found.accuracy, shared)
        fit.log_marginal, fit.observations = found.log_marginal, found.observations
        fit.source = found.source
        return fit

    def prior_fit(self, priors: Priors) -> Fit:
        if (key := tuple(priors.items())) not in self._prior_fits:
            self._prior_fits[key] = self._suited_to(priors)._engine.prior_fit({**priors, **self._fixed})
        return self._prior_fits[key]

    def replicator(self, priors: Priors) -> OneByOne:
        study, names = self.study, [each.name for each in self.parameters]
        build = partial(_model_of, self.form, study.patients, study.outlook, study.registry, study.background)
        return OneByOne(build, names, [*names, *(name for name in self.projection if name[0] != "_")])

    def true_values(self, truth: Draws, name: str) -> Array:
        return Values(truth, self.projection)[name]

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> "SurvivalModel":
        if registry := self.study.registry:
            chances = self.registry_chances(Values(truth, self.projection), registry)[0].clip(0, 1)
            registry = replace(registry, survivors=floats(rng.binomial(registry.n.astype(int), chances)))
        patients = new_patients(self.hazard, self.projection.background, truth, rng)
        return _model_of(self.form, patients, self.study.outlook, registry, self.study.background)

    def registry_chances(self, draws: Draws, registry: Registry) -> Array:
        """The chance of living from each row's start to its stop: (draw, row)."""
        chances = np.empty((len(draws["intercept"]), len(registry.n)))
        for arm in np.unique(registry.arm):
            rows = registry.arm == arm
            times, places = np.unique([registry.start[rows], registry.stop[rows]], return_inverse=True)
            alive, (start, stop) = self.projection.survival(draws, arm, times), places.reshape(2, -1)
            chances[:, rows] = alive[:, stop] / np.maximum(alive[:, start], 1e-300)
        return chances

    def log_likelihood(self, draws: Draws) -> Array:
        """Of the trial and the registry together."""
        terms = in_chunks(self._terms, draws, self.hazard.width)
        return terms.sum(axis=1) if self.registry else terms

    @np.errstate(all="ignore")
    def score(self, fit: GeneralFit) -> Score:
        """At the maximum of the likelihood. A smoothed hazard has none, and is scored as the DIC scores it."""
        if isinstance(self.hazard, Piecewise):
            means = {each.name: (fit.weights @ fit.values[each.name])[None] for each in self.parameters}
            at_mean = float(self.log_likelihood(Values(means, self.projection))[0])
            terms = np.where(fit.weights > 0, self.log_likelihood(fit.values), 0)
            return Score(at_mean, 2 * (at_mean - float(fit.weights @ terms)))
        names, positive = (
            [each.name for each in self.parameters],
            [each.lower == 0 for each in self.parameters],
        )

        def height(points: Array) -> Array:
            values = dict(zip(names, np.where(positive, np.exp(points), points).T, strict=True))
            found = self.log_likelihood(Values(values, self.projection))
            return np.where(np.isfinite(found), found, -np.inf)

        start = floats([fit.weights @ fit.values[name] for name in names])
        start = np.where(positive, np.log(start), start)
        units = np.where(positive, 0.1, [each.unit for each in self.parameters])
        peak = find_peak(height, start, np.diag(widths(height, start, units)), tolerance=0.01)
        if any(
            name[0] == "q" and abs(value) > _FARTHEST_Q for name, value in zip(names, peak.mode, strict=True)
        ):
            raise NotAvailable("Its likelihood has no maximum, so the data do not determine its shape.")
        return Score(peak.height, len(names))

    def _suited_to(self, priors: Priors) -> "SurvivalModel":
        by_level = self.form.family == "weibull" and "level" in priors
        return (
            self
            if by_level == self.form.by_level
            else self.study.model(replace(self.form, by_level=by_level))
        )

    def _informed_by_waning(self, priors: Priors) -> bool:
        believed = (parts[0] for name in priors if (parts := arm_and_time(name)))
        return bool(self.registry and self.registry.arm.any()) or any(
            arm != self.patients.arms[0] for arm in believed
        )

    def _terms(self, draws: Draws) -> Array:
        trial = self.hazard.log_likelihood(draws) + self._constant
        if not (registry := self.registry):
            return trial
        chances, deaths = (
            self.registry_chances(draws, registry).clip(1e-300, 1 - 1e-16),
            registry.n - registry.survivors,
        )
        ways = scipy.special.gammaln([registry.n + 1, deaths + 1, registry.survivors + 1]).sum(axis=1) @ [
            1,
            -1,
            -1,
        ]
        counted = np.log(chances) @ registry.survivors + np.log(1 - chances) @ deaths + ways
        return np.stack([trial, self.form.external_weight * counted], axis=1)


def _model_of(
    form: Form, patients: Patients, outlook: Outlook, registry: Registry | None, background: Background | None
) -> SurvivalModel:
    return Study(patients, outlook, registry, background).model(form)
