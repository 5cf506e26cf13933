"""Multilevel network meta-regression (Phillippo et al. 2020), ordered outcomes (TSD 2) and baseline risk (TSD 3)."""

from collections import ChainMap
from collections.abc import Hashable, Sequence
from typing import NoReturn

import numpy as np

from counterprior.distributions import Distribution, Jeffreys
from counterprior.errors import InputError, NotAvailable
from counterprior.models.adjusted.coordinates import (
    log_jacobian,
    parameters_of,
    straightened,
    with_spikes_stretched,
)
from counterprior.models.adjusted.fit import AdjustedFit
from counterprior.models.adjusted.likelihood import RESOLUTIONS, NetworkLikelihood
from counterprior.models.adjusted.quantities import WIDTH, Quantities
from counterprior.models.adjusted.reading import AdjustedData
from counterprior.models.base import Draws, Fit, Power, Priors, Statistic, power_for, prior_for
from counterprior.models.contrasts import Contrast
from counterprior.models.general import GeneralModel
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.structure import Baseline
from counterprior.numerics.arrays import Array
from counterprior.priors.network_effects import Exchangeable

LARGEST_ERROR = 0.05  # of the integrals, in posterior SDs
# The baselines' prior is inside the integrals. A slight power acts on its expected log, which "fixed" takes off.
_TERMS = "likelihood", "baseline", "fixed"


class AdjustedModel:
    """A network with priors on `effect`, `tau`, `slope`, `prognostic`, `gap` and `baseline`.

    `linear` is its large-sample approximation, which has the design and says what the data identify.
    `target` is the study in whose patients marginal effects are given.
    """

    def __init__(self, data: AdjustedData, linear: NetworkModel, target: int | None = None) -> None:
        self.data, self.linear, self.target = data, linear, target
        self.trials, self.design, self.catalogue = linear.trials, linear.design, linear.catalogue
        self.identification = linear.identification
        self._models: dict[tuple[Baseline, int], tuple[NetworkLikelihood, GeneralModel]] = {}
        self._plain: dict[Hashable, AdjustedFit] = {}
        self._first_level: int | None = None
        self.likelihood = NetworkLikelihood(data, self.design, Baseline())
        self._before_data = Quantities(self.likelihood, self.catalogue, target, None)
        listed = [*self.catalogue.names, *self.likelihood.gaps, *self._before_data]
        self.names = tuple(name for name in dict.fromkeys(listed) if not name.startswith("_"))

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> AdjustedFit:
        stated, plain = self._stated(priors), self._plain_fit(priors)
        powers = {name: power_for(prior_power, key) for name, (key, _) in stated.items()}
        terms = {"likelihood": power_for(likelihood_power, "likelihood")}
        baseline, power = plain.likelihood.baseline, power_for(prior_power, "baseline")
        if power.ndim:
            raise NotAvailable("This model is fitted for one power at a time.")
        if not baseline.flat and abs(power - 1) < 0.05:
            terms["baseline"] = power
        elif not baseline.flat:
            baseline = Baseline(baseline.mean, baseline.variance / max(float(power), 1e-4))
        if baseline == plain.likelihood.baseline and all(
            (each == 1).all() for each in (*powers.values(), *terms.values())
        ):
            return plain
        likelihood, model = self._model(baseline, plain.level)
        own = {name: prior for name, (_, prior) in stated.items()}
        fit = AdjustedFit(
            model.fit(own, prior_power=powers, likelihood_power=terms), likelihood, plain.level, self.names
        )
        fit.accuracy = fit.accuracy.doubted(_doubt(plain)) if fit.accuracy.reliable else fit.accuracy
        return fit

    def prior_fit(self, priors: Priors) -> Fit:
        model = GeneralModel(parameters_of(self.likelihood), lambda draws: np.zeros(0), self._before_data)
        return model.prior_fit({name: prior for name, (_, prior) in self._stated(priors).items()})

    def replicator(self, priors: Priors) -> NoReturn:
        raise InputError(
            "a model with patients' events, ordered categories, a named population or link, or regression on "
            "baseline_risk cannot be calibrated. To calibrate the ordinary model, give each trial as its arms' "
            "events, without those."
        )

    def estimable(self, contrast: Contrast) -> bool:
        if any(name not in self.catalogue for name in contrast.weights):
            raise NotAvailable("It is screened only for effects, slopes and τ.")
        return self.linear.estimable(contrast)

    def conflict(self, priors: Priors) -> tuple[Array, Array]:
        return self.linear.conflict(priors)

    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        return self.linear.statistics(priors)

    def _plain_fit(self, priors: Priors) -> AdjustedFit:
        """At the first resolution that is fine enough, and none coarser than the first fit needed."""
        if (key := tuple(priors.items())) not in self._plain:
            own = {name: prior for name, (_, prior) in self._stated(priors).items()}
            assumed = self.linear.assume(priors)
            if self.likelihood.on_baseline and assumed.baseline.flat:
                raise InputError(
                    "regression on baseline_risk needs a proper prior on baseline, such as normal(0, 10)."
                )
            self.linear.require_proper(assumed, self.linear.network, self.design.parameters)
            for level in range(self._first_level or 0, len(RESOLUTIONS) - 1):
                likelihood, model = self._model(assumed.baseline, level)
                fit = AdjustedFit(model.fit(own), likelihood, level, self.names)
                if fit.integration_error <= LARGEST_ERROR or not fit.accuracy.reliable:
                    break
            fit.accuracy = fit.accuracy.doubted(_doubt(fit)) if fit.accuracy.reliable else fit.accuracy
            self._first_level = level if self._first_level is None else self._first_level
            self._plain = {key: fit, **dict(list(self._plain.items())[:15])}
        return self._plain[key]

    def _stated(self, priors: Priors) -> dict[str, tuple[str, Distribution]]:
        """For each parameter, the name under which its prior was given, and that prior."""
        found = {
            name: self.linear.effect_prior(priors, name)
            for name in [*self.design.parameters, *self.likelihood.gaps]
        }
        if len(self.design.basic) > 1 and any(isinstance(prior, Exchangeable) for _, prior in found.values()):
            raise InputError("exchangeable() is not available for this model. Use normal().")
        if self.design.specification.random:
            found["tau"] = "tau", prior_for(priors, "tau")
            if isinstance(found["tau"][1], Jeffreys):
                raise InputError("jeffreys() on tau is not available for this model. Use a proper prior.")
        return found

    def _model(self, baseline: Baseline, level: int) -> tuple[NetworkLikelihood, GeneralModel]:
        if (baseline, level) not in self._models:
            likelihood = NetworkLikelihood(self.data, self.design, baseline)

            parameters, slopes = with_spikes_stretched(straightened(likelihood), likelihood)

            def terms(draws: Draws) -> Array:
                found = likelihood.terms(draws, RESOLUTIONS[level])
                return np.column_stack([found, log_jacobian(slopes, draws) - found[:, 1]])

            model = GeneralModel(
                parameters,
                terms,
                ChainMap(slopes, Quantities(likelihood, self.catalogue, self.target, level)),  # type: ignore[arg-type]
                width=WIDTH,
                chunk_width=min(max(len(self.data.cells), WIDTH // 8), WIDTH),
                likelihood_terms=_TERMS,
                observations="contrasts of the outcomes" if baseline.flat else "outcomes",
            )
            self._models[baseline, level] = likelihood, model
        return self._models[baseline, level]


def _doubt(fit: AdjustedFit) -> str | None:
    if fit.integration_error <= LARGEST_ERROR:
        return None
    return f"The integrals over covariates and baselines may be out by {fit.integration_error:.2g} posterior SDs."
