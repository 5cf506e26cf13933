"""ScalableFit draws as a model: a refit is a reweighting, and says when it cannot be trusted."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from counterprior import limits, progress
from counterprior.distributions import Distribution
from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import weight_doubt
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import Fit, Power, Priors, family_of
from counterprior.models.draws import powers
from counterprior.models.draws.dependence import companions, same_order
from counterprior.models.draws.fit import DrawsFit
from counterprior.models.draws.fitted import by_variable, is_by_parameter, stated_density
from counterprior.models.draws.matching import Density, match_moments
from counterprior.models.draws.prior import KnownPrior
from counterprior.models.draws.replacement import Replacement
from counterprior.models.draws.scaling import REWEIGHTED, ScalableFit, power_logs
from counterprior.models.draws.trust import chain_accuracy, reweighted_accuracy
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.convergence import Convergence, diagnose_rows
from counterprior.numerics.pareto import SmoothedWeights

AS_SAMPLED = "the sampler's own draws"
MATCHED = "importance sampling with moment matching"
REFITTED = "the supplied refit function"
# Past this many variables, the effective size of the tails would add a fifth to the whole analysis.
MOST_WITH_TAILS = 250
_MOST_SEARCHED = 250

Refit = Callable[[Priors], SavedDraws]


class DrawsModel:
    """Refits saved draws. `fitted` holds the priors that the fit used, as far as they are stated.

    A parameter that `fit` is given no prior for keeps the one that it was fitted with. Where reweighting
    fails, the draws are moved by `density` or else replaced by `refit`, if either is given. Failing that,
    a fit under other priors answers NaN, and one under powers keeps its numbers; neither is `reliable`.

    >>> from counterprior.distributions import Normal
    >>> from counterprior.inputs.draws import read_draws
    >>> saved = read_draws({"mu": np.random.default_rng(1).normal(1, 0.5, 4000)})
    >>> model = DrawsModel(saved, fitted={"mu": Normal(0, 100)})
    >>> round(float(model.fit({"mu": Normal(0, 1)})["mu"].mean), 1)
    0.8
    """

    def __init__(
        self,
        saved: SavedDraws,
        fitted: Priors | None = None,
        density: Density | None = None,
        refit: Refit | None = None,
        method: str = AS_SAMPLED,
        lacks: Collection[str] = (),
    ) -> None:
        self._lacks = lacks  # parameters of a rival model, whose priors say nothing about this one
        self.fitted, self._density, self._refit, self._method = dict(fitted or {}), density, refit, method
        self.has_saved_prior = saved.log_prior is not None
        self._old = _by_variable(saved, self.fitted)
        if self.fitted:
            stated = stated_density(saved, self.fitted)
            if stated.faulty:
                raise InputError(
                    f"{stated.faulty} has draws that are missing, or that {self.fitted[stated.faulty]} rules "
                    "out, so the fit cannot have used that prior."
                )
            saved = saved if saved.log_prior else replace(saved, log_prior=stated)
        self.saved = saved
        self._refits = 0
        self._posteriors: dict[Hashable, ScalableFit] = {}

    @property
    def prior_terms(self) -> Sequence[str]:
        return tuple(self.saved.log_prior.groups) if self.saved.log_prior else ()

    @property
    def likelihood_terms(self) -> Sequence[str]:
        return tuple(self.saved.log_likelihood.groups) if self.saved.log_likelihood else ()

    @cached_property
    def convergence(self) -> Convergence:
        rows = np.arange(len(self.saved.names))
        return diagnose_rows(
            self.saved.matrix, rows, self.saved.chain_lengths, tails=rows.size <= MOST_WITH_TAILS
        )

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> DrawsFit:
        posterior = self._posterior(priors)
        exponents = powers.exponents_of(prior_power), powers.exponents_of(likelihood_power)
        fit = posterior.scaled(*exponents)
        if fit.accuracy.reliable or self._density is None or not posterior.fit.accuracy.reliable:
            return fit
        return self._matched(posterior.replacement, *exponents) or fit

    def reweighted(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> DrawsFit:
        """As `fit`, but the powers act through weights alone, so that the draws are those of power 1."""
        return self._posterior(priors).scaled(
            powers.exponents_of(prior_power), powers.exponents_of(likelihood_power)
        )

    def reweight_only(self) -> None:
        """Stop moving the draws and calling the refit function."""
        self._density = self._refit = None

    def prior_fit(self, priors: Priors) -> Fit:
        # Prior draws of other variables would follow the old priors.
        draws = None if self._changed(priors) else self.saved.prior_draws
        return KnownPrior(self.saved, self._old | _by_variable(self.saved, self._own(priors)), draws)

    def originals(self, names: Sequence[str], priors: Priors) -> dict[str, str]:
        """For each of `names` that is only another scale of a variable with a stated prior, that variable."""
        stated = self._old | _by_variable(self.saved, self._own(priors))
        return same_order(self.saved, [name for name in names if name not in stated], stated)

    def in_saved_prior(self) -> frozenset[str]:
        """The variables whose own priors are seen to be part of the saved log prior."""
        saved, density = self.saved, self.saved.log_prior
        if density is None or not self.has_saved_prior:
            return frozenset()
        if is_by_parameter(saved):
            families = {family_of(column) for column in density.columns}
            return frozenset(name for family in families for name in saved.members(family))
        found = (companions(saved, [], density.total) or []) if len(saved.names) <= _MOST_SEARCHED else []
        return frozenset([*found, *same_order(saved, saved.names, found)])

    def _own(self, priors: Priors) -> Priors:
        return {key: prior for key, prior in priors.items() if key not in self._lacks}

    def _changed(self, priors: Priors) -> dict[str, Distribution]:
        priors = self._own(priors)
        same = {key for key, prior in priors.items() if prior == self.fitted.get(key)}
        if len(same) == len(priors):
            return {}
        wanted = _by_variable(self.saved, priors)
        return {name: prior for name, prior in wanted.items() if prior != self._old.get(name)}

    def _posterior(self, priors: Priors) -> ScalableFit:
        changed = self._changed(priors)
        key = tuple(changed.items())
        if key not in self._posteriors:
            self._posteriors[key] = self._replaced(changed, priors) if changed else self._as_sampled()
        return self._posteriors[key]

    def _as_sampled(self) -> ScalableFit:
        return ScalableFit(
            DrawsFit(self.saved, None, chain_accuracy(self.saved, self.convergence, self._method))
        )

    def _replaced(self, changed: Mapping[str, Distribution], priors: Priors) -> ScalableFit:
        replacement = Replacement(self.saved, self._old, changed)
        base, logs = self.fit({}).accuracy, replacement.log_ratio(self.saved)
        bounded: str | None
        doubt: str | None
        if np.isnan(logs).any() or np.isposinf(logs).any() or np.isneginf(logs).all():
            smoothed = SmoothedWeights(np.full(logs.size, np.nan), np.nan)
            bounded = doubt = "the new prior rules out every draw, or the old one is not finite at some"
        else:
            smoothed, bounded = powers.smoothed(logs), replacement.beyond_bounds()
            doubt = bounded or weight_doubt(smoothed.weights, smoothed.k) or replacement.out_of_reach()
        if not doubt and np.ptp(logs) < 1e-12:
            return self._posterior({})
        if not doubt:
            return ScalableFit(_weighted(self.saved, smoothed, base, REWEIGHTED, replacement), replacement)
        if not bounded and base.reliable and (matched := self._matched(replacement, (), ())):
            return ScalableFit(matched, replacement)
        if self._refit and self._refits < limits.REFITS:
            return self._refitted(self._refit, priors, replacement)
        if self._density and not bounded:
            doubt += ", and moment matching did not mend that"
        failed = reweighted_accuracy(base, REWEIGHTED, smoothed, doubt)
        return ScalableFit(DrawsFit(self.saved, np.full(logs.size, np.nan), failed), replacement)

    def _matched(
        self, replacement: Replacement | None, prior: powers.Exponents, likelihood: powers.Exponents
    ) -> DrawsFit | None:
        def log_ratio(draws: SavedDraws) -> Array:
            ratio = replacement.log_ratio(draws) if replacement else np.zeros(draws.count)
            return floats(ratio + power_logs(draws, replacement, prior, likelihood))

        if self._density is None:
            return None
        try:
            draws, logs = match_moments(self._density, log_ratio)
            smoothed = powers.smoothed(logs)
        except NotAvailable:
            return None
        if weight_doubt(smoothed.weights, smoothed.k):
            return None
        return _weighted(draws, smoothed, self.fit({}).accuracy, MATCHED, replacement)

    def _refitted(self, refit: Refit, priors: Priors, replacement: Replacement) -> ScalableFit:
        progress.report("Refitting")
        self._refits += 1
        kept = {key: prior for key, prior in self.fitted.items() if family_of(key) not in priors}
        wanted = {**kept, **priors}
        saved = refit(wanted)
        if missing := [name for name in self.saved.names if name not in saved.rows]:
            raise InputError(
                f'the refit function gave no draws of "{missing[0]}". Return the same variables.'
            )
        return ScalableFit(DrawsModel(saved, wanted, method=REFITTED).fit({}), replacement, sampled=True)


def _weighted(
    saved: SavedDraws, smoothed: SmoothedWeights, base: Accuracy, method: str, replacement: Replacement | None
) -> DrawsFit:
    accuracy = reweighted_accuracy(base, method, smoothed, None)
    if replacement and accuracy.error:
        accuracy = replace(accuracy, error=max(accuracy.error, replacement.error(saved, smoothed.weights)))
    return DrawsFit(saved, smoothed.weights, accuracy)


def _by_variable(saved: SavedDraws, priors: Priors) -> dict[str, Distribution]:
    for key in priors:
        if not saved.members(key):
            raise InputError(
                f'there is no variable "{key}" to put a prior on. {suggestion(key, saved.families)}'
            )
    return by_variable(saved, priors)
