"""The fit under one set of priors, and its neighbours under powers of the prior and the likelihood."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from counterprior.errors import NotAvailable
from counterprior.inference.weights import weight_doubt
from counterprior.inputs.draws import LogDensity, SavedDraws
from counterprior.models.base import family_of
from counterprior.models.draws import powers
from counterprior.models.draws.fit import DrawsFit
from counterprior.models.draws.replacement import Replacement
from counterprior.models.draws.trust import reweighted_accuracy
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.convergence import tail_efficiency
from counterprior.numerics.pareto import SmoothedWeights

REWEIGHTED = "Pareto-smoothed importance sampling"


class ScalableFit:
    """A fit that keeps its power-scaled neighbours.

    `replacement` leads from the fitted priors to these. `sampled` draws came from a refit under them.
    """

    def __init__(self, fit: DrawsFit, replacement: Replacement | None = None, sampled: bool = False) -> None:
        self.fit, self.replacement = fit, replacement
        self._pending = None if sampled else replacement
        self._scaled: dict[Hashable, DrawsFit] = {((), ()): fit}
        self._efficiencies: dict[Hashable, float] = {}

    def scaled(self, prior: powers.Exponents, likelihood: powers.Exponents) -> DrawsFit:
        if (prior, likelihood) not in self._scaled:
            self._scaled[prior, likelihood] = self._scale(prior, likelihood)
        return self._scaled[prior, likelihood]

    def _scale(self, prior: powers.Exponents, likelihood: powers.Exponents) -> DrawsFit:
        fit = self.fit
        if fit.weights is not None and np.isnan(fit.weights[0]):
            return fit
        logs = floats(power_logs(fit.saved, self._pending, prior, likelihood))
        if fit.weights is None:
            # The tails' efficiency depends only on the order of the weights, which one power's sign fixes.
            single = len(prior + likelihood) == 1
            key = (
                bool(prior),
                *((term, power > 1 if single else power) for term, power in prior + likelihood),
            )
            if key not in self._efficiencies:
                self._efficiencies[key] = tail_efficiency(logs)
            judged = smoothed = powers.smoothed(logs, self._efficiencies[key])
        else:
            # Smoothing the product again would move the weights by more than a power near 1 does.
            with np.errstate(divide="ignore"):
                logs = np.where(fit.weights > 0, logs, 0) + np.log(fit.weights)
            judged = powers.smoothed(logs)
            smoothed = SmoothedWeights(logs - log_sum_exp(logs), judged.k)
        accuracy = reweighted_accuracy(
            fit.accuracy, REWEIGHTED, smoothed, weight_doubt(judged.weights, judged.k)
        )
        return DrawsFit(fit.saved, smoothed.weights, accuracy)


def power_logs(
    saved: SavedDraws, replacement: Replacement | None, prior: powers.Exponents, likelihood: powers.Exponents
) -> Array | float:
    density = saved.log_prior
    if prior and density and replacement:
        density = _with_new_priors(saved, density, replacement, prior)
    return powers.log_weights(density, prior, "prior") + powers.log_weights(
        saved.log_likelihood, likelihood, "likelihood"
    )


def _with_new_priors(
    saved: SavedDraws, density: LogDensity, replacement: Replacement, prior: powers.Exponents
) -> LogDensity:
    if prior[0][0] is not None:
        raise NotAvailable("Terms are scaled alone only under the priors that the fit used.")
    if not density.whole:
        scaled = {family_of(column) for column in density.columns}
        among = {family_of(name) in scaled for name in replacement.new}
        if not density.parameters or len(among) > 1:
            raise NotAvailable("Under other priors, only the whole saved log prior can be scaled.")
        if among == {False}:
            return density
    ratio = replacement.log_ratio(saved)
    # Draws that the new prior rules out have no weight, whatever its power.
    allowed = np.isfinite(ratio)
    total = density.total + np.where(allowed, ratio, 0)
    return replace(density, total=np.where(allowed, total, total[allowed.argmax()]))
