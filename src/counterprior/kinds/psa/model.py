"""A sheet's rows as a model: another distribution for an input is a reweighting, which says when it cannot reach."""

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from counterprior.distributions import Distribution
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import wording
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import weight_doubt
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import Fit, Power, Priors
from counterprior.models.draws.fit import DrawsFit
from counterprior.models.draws.fitted import log_prior_of
from counterprior.numerics.arrays import Array
from counterprior.numerics.pareto import smooth_weights

AS_SIMULATED, REWEIGHTED = "the model's own simulations", "importance sampling"
_MOST_UNSEEN = 0.01
_KOLMOGOROV = 2.3  # √n × the largest gap between distribution functions: passed by chance once in 20,000
_CORRELATED = 4.5  # standard errors


class SheetFit(DrawsFit):
    independent_draws = True


class SheetModel:
    """`drawn_from` holds the distributions that inputs are known to have been drawn from."""

    def __init__(self, saved: SavedDraws, drawn_from: Priors) -> None:
        self.saved, self.drawn_from = saved, drawn_from
        for name, distribution in drawn_from.items():
            _require_drawn_from(name, saved.values(name), distribution)

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> DrawsFit:
        changed, count = self.changed(priors), self.saved.count
        if not changed:
            return SheetFit(self.saved, None, Accuracy(AS_SIMULATED, 1 / math.sqrt(count)))
        with np.errstate(invalid="ignore"):
            logs = log_prior_of(self.saved, changed) - log_prior_of(
                self.saved, {n: self.drawn_from[n] for n in changed}
            )
        doubt = self._beyond_the_draws(changed) or self._entangled(changed)
        if not doubt and not np.isfinite(logs.max()):
            doubt = "a density is zero or infinite at some draws, which may have been rounded"
        if not doubt:
            smoothed = smooth_weights(logs)
            if not (doubt := weight_doubt(smoothed.weights, smoothed.k)):
                k = None if math.isnan(smoothed.k) else smoothed.k
                return SheetFit(
                    self.saved, smoothed.weights, Accuracy(REWEIGHTED, smoothed.effective_size**-0.5, k)
                )
        note = f"This needs a new run of the model, because reweighting cannot reach it: {doubt}."
        return SheetFit(self.saved, np.full(count, np.nan), Accuracy(REWEIGHTED, None, None, False, note))

    def prior_fit(self, priors: Priors) -> Fit:
        raise NotAvailable("A sheet of simulations has no data, and so nothing that comes before them.")

    def changed(self, priors: Priors) -> dict[str, Distribution]:
        found = {name: prior for name, prior in priors.items() if prior != self.drawn_from[name]}
        if improper := [name for name, prior in found.items() if not prior.proper]:
            raise InputError(f'"{improper[0]}" needs a proper distribution, since no data will update it.')
        return found

    def correlated(self, first: str, second: str) -> bool:
        """By their ranks, beyond chance."""
        ranks = np.array(
            [self.saved.values(name).argsort().argsort() for name in (first, second)], dtype=float
        )
        return bool(abs(np.corrcoef(ranks)[0, 1]) * math.sqrt(self.saved.count) > _CORRELATED)

    def _beyond_the_draws(self, changed: Mapping[str, Distribution]) -> str | None:
        """No weight can stand for values that were never drawn."""
        for name, prior in changed.items():
            x, old = self.saved.values(name), self.drawn_from[name]
            unseen, before = (float(each.cdf(x.min()) + each.sf(x.max())) for each in (prior, old))
            if unseen - before > _MOST_UNSEEN:
                return (
                    f'{wording.percent(unseen)} of the new distribution of "{name}" lies beyond all its draws'
                )
        return None

    def _entangled(self, changed: Mapping[str, Distribution]) -> str | None:
        for first, second in combinations(changed, 2):
            if self.correlated(first, second):
                return f'"{first}" and "{second}" were drawn together, and can be changed only one at a time'
        return None


def _require_drawn_from(name: str, draws: Array, distribution: Distribution) -> None:
    """Kolmogorov's test, at the middle of each step so that rounded draws pass."""
    if not distribution.proper:
        raise InputError(f'nothing can be drawn from {distribution}. State what "{name}" was drawn from.')
    values, counts = np.unique(draws, return_counts=True)
    middles = (np.cumsum(counts) - counts / 2) / draws.size
    if np.abs(distribution.cdf(values) - middles).max() * math.sqrt(draws.size) > _KOLMOGOROV:
        mean, sd, own_mean, own_sd = (
            wording.number(float(x)) for x in (distribution.mean, distribution.sd, draws.mean(), draws.std())
        )
        raise InputError(
            f'"{name}" was not drawn from {distribution}, which has mean {mean} and SD {sd}: its column has mean '
            f"{own_mean} and SD {own_sd}, or another shape. Excel's GAMMA.INV takes a scale: gamma(shape, scale=…)."
        )
