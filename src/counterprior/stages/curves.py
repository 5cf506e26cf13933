"""Plot data for the main quantity: prior, likelihood and posterior curves, and probability against threshold."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.findings import Findings
from counterprior.numerics.arrays import Array

_POINTS = 241


def offer_curves(sweep: Sweep, findings: Findings) -> None:
    findings.defer("marks", sweep.evidence.marks)
    names = sweep.evidence.headline(sweep.primary.fit)
    cases = [case for case in sweep.prior_cases if case.fit.accuracy.reliable]
    if not names or not cases:
        return
    name, marks = names[0], sweep.evidence.marks()
    posteriors = {case.prior: case.fit[name] for case in cases}

    def curves() -> dict[str, Any]:
        x = plotting_grid(posteriors.values(), marks, margin=0.35)
        return {
            "quantity": name,
            "x": x,
            "likelihood": _likelihood_curve(sweep, x),
            "priors": {case.prior: _prior_curve(case, name, x) for case in cases},
            "posteriors": {prior: density(posterior, x) for prior, posterior in posteriors.items()},
            "marks": marks,
        }

    def threshold() -> dict[str, Any]:
        x, below = plotting_grid(posteriors.values(), marks), sweep.evidence.direction != "higher"
        chances = {prior: each.cdf(x) if below else each.sf(x) for prior, each in posteriors.items()}
        return {"quantity": name, "x": x, "below": below, "probabilities": chances, "marks": marks}

    findings.defer("curves", curves)
    findings.defer("threshold", threshold)


def plotting_grid(
    distributions: Iterable[Distribution],
    marks: Mapping[str, float],
    margin: float = 0.03,
    points: int = _POINTS,
) -> Array:
    """Even steps over the bulk of all the distributions, and over the marks that are near it."""
    shown = list(distributions)
    tails = np.array([each.quantile([0.002, 0.25, 0.75, 0.998]) for each in shown])
    # A heavy tail, or one far wider distribution, would squeeze the rest into a line.
    spreads = tails[:, 2] - tails[:, 1]
    usual = np.sort(spreads)[(len(spreads) - 1) // 2]
    tails, reach = tails[spreads <= 4 * usual], 4 * spreads[spreads <= 4 * usual]
    lower = np.maximum(tails[:, 0], tails[:, 1] - reach).min()
    upper = np.minimum(tails[:, 3], tails[:, 2] + reach).max()
    near = [mark for mark in marks.values() if abs(mark - (lower + upper) / 2) < 3 * (upper - lower)]
    lower, upper = min([lower, *near]), max([upper, *near])
    lowest, highest = min(each.support[0] for each in shown), max(each.support[1] for each in shown)
    # A posterior piled against its bound has no width that floating point can show.
    extra = max(margin * (upper - lower), 1e-6 * abs(upper))
    edges = np.linspace(max(lower - extra, lowest), min(upper + extra, highest), points + 1)
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def density(distribution: Distribution, x: Array) -> Array:
    """The density on an even grid. For draws it is the slope of the distribution function, smoothed."""
    if not isinstance(distribution, WeightedDraws):
        try:
            return distribution.pdf(x)
        except NotAvailable:
            pass
    lower, upper = distribution.interval(0.5)
    reach = np.maximum(0.3 * (upper - lower), x[1] - x[0])
    steps = np.linspace(0.1, 1, 10)
    return np.asarray(
        sum(distribution.cdf(x + step * reach) - distribution.cdf(x - step * reach) for step in steps)
        / (2 * reach * steps.sum())
    )


def _prior_curve(case: Case, name: str, x: Array) -> Array | None:
    try:
        known = name in case.prior_fit and case.prior_fit[name].proper
        return density(case.prior_fit[name], x) if known else None
    except NotAvailable:
        return None


def _likelihood_curve(sweep: Sweep, x: Array) -> Array | None:
    """Scaled to an area of one over the plotted range."""
    logs = sweep.evidence.log_likelihood(sweep.primary, x)
    if logs is None:
        return None
    heights = np.exp(logs - logs.max())
    return np.asarray(heights / np.trapezoid(heights, x))
