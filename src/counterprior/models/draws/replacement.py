"""Other priors on the same draws: each is weighted by the new prior's density over the old one's."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy

from counterprior.distributions import Distribution
from counterprior.errors import InputError, NotAvailable
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import family_of
from counterprior.models.draws.dependence import other_scales
from counterprior.models.draws.fitted import log_prior_of, saved_terms, term_values
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.convergence import mean_errors
from counterprior.numerics.pareto import k_threshold

_MOST_JOINT = 200
_MOST_UNSEEN = 0.05


class Replacement:
    """A change from `old` priors to `new`, both by variable. Saved terms stand in for old ones not stated."""

    def __init__(
        self, saved: SavedDraws, old: Mapping[str, Distribution], new: Mapping[str, Distribution]
    ) -> None:
        self._saved, self.new = saved, new
        self._old = {name: old[name] for name in new if name in old}
        unstated = [name for name in new if name not in old]
        terms = saved_terms(saved, unstated) if unstated else []
        if terms is None:
            families = ", ".join(dict.fromkeys(family_of(name) for name in unstated))
            raise InputError(
                f"to replace the prior of {families}, the one that the fit used must be known, and the saved "
                f'terms do not give it apart from the rest. State it, as in --fitted-prior "{family_of(unstated[0])} = '
                'normal(0, 10)" or in fitted_priors under [evidence].'
            )
        for name in unstated:
            _require_own_scale(saved, name)
        self._terms = terms

    def log_ratio(self, saved: SavedDraws) -> Array:
        """At the fit's own draws, or at moved ones."""
        old = log_prior_of(saved, self._old)
        if self._terms:
            if saved.log_prior is None:
                raise NotAvailable("the priors that the fit used are not stated")
            old = old + term_values(saved.log_prior, self._terms)
        with np.errstate(invalid="ignore"):
            return log_prior_of(saved, self.new) - old

    def beyond_bounds(self) -> str | None:
        """Where a new prior allows values that the fit ruled out. No weight, and no Pareto k, can see them."""
        for name, prior in self.new.items():
            x = self._saved.values(name)
            bounds = floats(self._old[name].support if name in self._old else hard_edges(x))
            for bound, reach, extreme in zip(bounds, prior.support, (x.min(), x.max()), strict=True):
                outwards = np.sign(extreme - x.mean())
                if not (np.isfinite(bound) and outwards * (reach - bound) > 0):
                    continue
                # An edge that is only seen in the draws lies a hair inside the true bound.
                margin = 0.0 if name in self._old else 0.1 * x.std()
                if outwards * (reach - bound) > margin and abs(bound - extreme) < x.std():
                    side, shown = "above" if outwards > 0 else "below", bound if abs(bound) > margin else 0
                    return (
                        f"the new prior allows {name} {side} {shown:.3g}, where the fit did not (if {name} "
                        "cannot lie there, use a prior with the same bound)"
                    )
        return None

    def out_of_reach(self) -> str | None:
        """Where the new posterior has a tail that the draws do not cover. A fitted k often understates that."""
        if scipy.special.ndtr(-self._edges).sum(axis=0).max(initial=0) > _MOST_UNSEEN:
            return f"more than {_MOST_UNSEEN:.0%} of the new posterior would lie beyond the outermost draws"
        return None

    def error(self, saved: SavedDraws, weights: Array) -> float:
        """The largest error of a mean of the replaced variables, in posterior SDs.

        To the Monte Carlo error it adds, unless the draws were moved, the bias from the tails that they miss.
        """
        values = np.array([saved.values(name) for name in list(self.new)[:_MOST_JOINT]])
        bias = (
            np.exp(-(self._edges**2) / 2).max(initial=0) / math.sqrt(2 * math.pi)
            if saved is self._saved
            else 0
        )
        return math.hypot(np.nanmax(mean_errors(values, weights), initial=0), bias)

    @cached_property
    def _edges(self) -> Array:
        """How many of its own SDs the new posterior has before the lowest and the highest draw: (2, variables).

        The draws are taken as normal with correlation R, and the log weights as a parabola in each, with
        slopes g and curvatures H. The new posterior is then normal with covariance (R⁻¹ − H)⁻¹ and mean that
        times g.
        """
        columns, covered = [], []
        for name, prior in list(self.new.items())[:_MOST_JOINT]:
            if (margin := 0.1 * (x := self._saved.values(name)).std()) > 0:
                columns.append(x)
                covered.append([prior.support[0] > x.min() - margin, prior.support[1] < x.max() + margin])
        ratio = self.log_ratio(self._saved)
        kept, count = np.isfinite(ratio), len(columns)
        if np.all(covered) or kept.sum() < 2 * (2 * count + 1):
            return np.empty((2, 0))
        scores = np.array([(x - x.mean()) / x.std() for x in columns])
        design = np.vstack([scores**2 / 2, scores, np.ones(ratio.size)]).T[kept]
        curvatures, slopes = np.linalg.lstsq(design, ratio[kept])[0][:-1].reshape(2, count)
        correlation = np.atleast_2d(np.cov(scores))
        narrowing = np.eye(count) - correlation * curvatures
        if np.linalg.eigvals(narrowing).real.min() < 1 - k_threshold(ratio.size):
            return np.zeros((2, count))
        covariance = np.linalg.solve(narrowing, correlation)
        means, sds = covariance @ slopes, np.sqrt(np.diag(covariance))
        # A short tail that ends at a bound hides nothing, so it counts as long as a normal one.
        usual = -scipy.special.ndtri(1 / (ratio.size + 1))
        reach = np.maximum([-scores.min(axis=1), scores.max(axis=1)], usual)
        return np.where(np.transpose(covered), np.inf, (reach + np.array([means, -means])) / sds)


def _require_own_scale(saved: SavedDraws, name: str) -> None:
    """A saved term that is the density of a precision, taken for that of an SD, lacks its Jacobian."""
    if saved.log_prior and family_of(name) in saved.log_prior.parameters:
        return
    twins = other_scales(saved, name)
    # Stan writes its parameters before whatever is computed from them.
    if twins and not (saved.format == "Stan CSV" and saved.rows[name] < saved.rows[twins[0]]):
        raise InputError(
            f"{name} and {twins[0]} are one parameter on two scales, and the saved log prior does not say which "
            "had the prior. State the fit's prior in fitted_priors (--fitted-prior), and put the new one on "
            "that same variable."
        )


def hard_edges(x: Array) -> tuple[float, float]:
    """The ends at which draws pile up as against a bound, or else ±∞.

    Against a bound, the outermost 1% of draws lie as close together as the next few. In a tail they spread.
    """
    lowest, low, lower, upper, high, highest = np.quantile(x, [0, 0.01, 0.05, 0.95, 0.99, 1])
    narrow = 0.15 * x.std()
    return (
        lowest if low - lowest <= min(narrow, (lower - low) / 2) else -np.inf,
        highest if highest - high <= min(narrow, (high - upper) / 2) else np.inf,
    )
