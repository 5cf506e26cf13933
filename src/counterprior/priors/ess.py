"""Effective sample size: how many observations a prior is worth.

With i(x) = −(log p)″(x), the prior's information at x:

- `moment`: the size of the one conjugate prior that has the same mean and variance.
- `morita`: i at the mode, less that of a nearly flat prior, over the information of one observation
  (Morita, Thall and Müller 2008, Biometrics 64:595).
- `elir`: the prior mean of i(x) over the Fisher information of one observation (Neuenschwander and
  others 2020, Biometrics 76:578).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from counterprior.distributions import Beta, Distribution, Gamma, Jeffreys, Normal
from counterprior.distributions.base import LINE, POSITIVE, UNIT
from counterprior.distributions.parts import CONJUGATE_TO, Parts, is_conjugate, leaves, parts_of
from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.panels import WEIGHTS, Panels, combine, refine, truncation_error
from counterprior.numerics.roots import find_root
from counterprior.numerics.stretch import Stretch
from counterprior.priors.context import Unit

METHODS = ("moment", "morita", "elir")

_RANGE = {"binomial": UNIT, "poisson": POSITIVE, "exponential": POSITIVE, "normal": LINE}
# Morita's nearly flat prior has this many times less information.
_FLATTENING = 100
# ELIR is withheld when most of it comes from so little of the prior, and it is so many times the moment value.
_SLIVER, _ABSURD = 0.1, 100


@dataclass(frozen=True)
class EffectiveSize:
    """`method` is the one that gave `value`. It `stands_in` if another was asked for, and `reason` says why."""

    value: float | None
    method: str
    reason: str | None = None
    stands_in: bool = False

    @property
    def note(self) -> str | None:
        return f"{self.reason} The moment value is given instead." if self.stands_in else self.reason


def effective_sample_size(prior: Distribution, unit: Unit, method: str = "moment") -> EffectiveSize:
    """What one prior is worth in `unit`s. Where a method has no answer, the moment value stands in.

    >>> round(effective_sample_size(Beta(1.01, 20), Unit("patients", "binomial"), "elir").value, 6)
    21.01
    """
    if method not in METHODS:
        raise InputError(
            f'"{method}" is not a method for effective sample size. {suggestion(method, METHODS)}'
        )
    if unit.family == "normal" and unit.sd is None:
        return EffectiveSize(None, method, "The SD of one observation is not known.")
    if isinstance(prior, Jeffreys) and unit.family == "binomial":
        prior = Beta(0.5, 0.5)
    if not prior.proper:
        return EffectiveSize(0.0, method)
    note = None
    if method != "moment":
        try:
            return _elir(prior, unit) if method == "elir" else EffectiveSize(_morita(prior, unit), method)
        except NotAvailable as reason:
            note = str(reason)
    if not np.isfinite(prior.sd):
        heavy = "The prior's variance is infinite, so its moments do not say what it is worth."
        return EffectiveSize(None, "moment", f"{heavy} ELIR may." if note is None else heavy)
    value = float(size_by_moments(prior, unit))
    if not 0 <= value < np.inf:
        return EffectiveSize(None, "moment", "No conjugate prior has this mean and variance.")
    return EffectiveSize(value, "moment", note, stands_in=note is not None)


def size_by_moments(distribution: Distribution, unit: Unit) -> Array:
    """a + b of a beta, σ²/variance of a normal, or a gamma's rate (Poisson) or shape (exponential)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        size = _inverse_information(distribution.mean, unit) / distribution.sd**2
    return floats(size - (unit.family == "binomial"))


def _inverse_information(x: Array, unit: Unit) -> Array:
    """One over the Fisher information of one observation."""
    if unit.family == "normal":
        return floats(unit.sd or np.nan) ** 2
    return floats({"binomial": x * (1 - x), "poisson": x, "exponential": x**2}[unit.family])


def _step(prior: Distribution, x: Array) -> Array:
    """A step for derivatives of the log density, small against its features and the nearest bound."""
    marks = np.unique(prior.landmarks())
    feature = np.abs(x[..., None] - (marks[1:] + marks[:-1]) / 2) + np.diff(marks)
    lower, upper = prior.support
    return floats(5e-4 * np.minimum(feature.min(axis=-1), np.minimum(x - lower, upper - x)))


def _information(prior: Distribution, x: Array) -> Array:
    step = _step(prior, x)
    with np.errstate(all="ignore"):
        return floats((2 * prior.log_pdf(x) - prior.log_pdf(x - step) - prior.log_pdf(x + step)) / step**2)


def _mode(prior: Distribution) -> Array:
    """The highest peak inside the support."""
    probabilities = scipy.special.expit(np.linspace(-12, 12, 97))
    points = np.unique([part.quantiles(probabilities) for _, part in leaves(prior)])
    heights = prior.log_pdf(points)
    peaks = np.flatnonzero((heights[1:-1] > heights[:-2] + 1e-12) & (heights[1:-1] >= heights[2:])) + 1
    if not len(peaks):
        raise NotAvailable("Morita's method needs a mode inside the range, and this prior has none.")
    top = peaks[heights[peaks].argmax()]
    step = _step(prior, points[top : top + 1])[0]
    return find_root(
        lambda x: prior.log_pdf(x + step) - prior.log_pdf(x - step), points[top - 1], points[top + 1]
    )


def _morita(prior: Distribution, unit: Unit) -> float:
    mode, mean = _mode(prior), prior.mean
    if unit.family == "binomial":
        flat = (mode / _FLATTENING - 1) / mode**2 + ((1 - mode) / _FLATTENING - 1) / (1 - mode) ** 2
        one = mean / mode**2 + (1 - mean) / (1 - mode) ** 2
    elif unit.family == "poisson":
        flat, one = (mode / _FLATTENING - 1) / mode**2, mean / mode**2
    elif unit.family == "exponential":
        flat, one = (1 / _FLATTENING - 1) / mode**2, 1 / mode**2
    else:
        flat = 1 / (_FLATTENING * floats([part.sd for _, part in leaves(prior)]).max() ** 2)
        one = 1 / _inverse_information(mode, unit)
    value = float((_information(prior, mode) - flat) / one)
    if not 0 < value < np.inf:
        raise NotAvailable("Morita's method gives no positive size for this prior.")
    return value


def _elir(prior: Distribution, unit: Unit) -> EffectiveSize:
    family = CONJUGATE_TO[unit.family]
    parts = parts_of(prior, family) if is_conjugate(prior, family) else None
    if parts is not None:
        value = _conjugate_elir(parts, unit)
    elif all(np.array_equal(part.support, _RANGE[unit.family]) for _, part in leaves(prior)):
        value = float(
            prior.expect(lambda x: np.nan_to_num(_information(prior, x)) * _inverse_information(x, unit))
        )
    else:
        raise NotAvailable("ELIR does not exist for a prior that is cut off at a bound.")
    if not 0 <= value < np.inf:
        raise NotAvailable(
            "ELIR does not exist as a size here: its integral is negative or does not converge."
        )
    jumps = parts is not None and parts.family is not Normal and unit.family != "exponential"
    if jumps and parts is not None and len(parts.weights) == 1 and _smallest_shape(parts) == 1:
        return EffectiveSize(
            value, "elir", "ELIR jumps where a shape is exactly 1; compare the moment value."
        )
    return EffectiveSize(value, "elir")


def _smallest_shape(parts: Parts) -> float:
    return float(min(parts.first.min(), parts.second.min() if parts.family is Beta else np.inf))


def _conjugate_elir(parts: Parts, unit: Unit) -> float:
    """A mixture's information is the mean of its parts', less the variance of their scores.

    The first term is the one that is nearly singular when a shape is just above 1, and has a closed form.
    """
    first, second = parts.first, parts.second
    if unit.family in ("binomial", "poisson") and _smallest_shape(parts) < 1:
        raise NotAvailable("ELIR does not exist, because a beta or gamma shape is below 1.")
    if unit.family == "normal":
        own = _inverse_information(first, unit) / second**2
    elif unit.family == "exponential":
        own = first - 1
    else:
        own = second * (first > 1) + (first * (second > 1) if unit.family == "binomial" else 0)
    value = float(parts.weights @ own) - (_disagreement(parts, unit) if len(own) > 1 else 0)
    # Near a risk or rate of zero one observation tells almost nothing, and a sliver of the prior can seem vast.
    order = np.argsort(-own)
    sliver = order[np.cumsum(parts.weights[order]) < _SLIVER]
    absurd = parts.family is not Normal and value > _ABSURD * size_by_moments(parts.distribution(), unit)
    if absurd and parts.weights[sliver] @ own[sliver] > value / 2:
        raise NotAvailable("ELIR is not meaningful here, because the prior's far tail dominates it.")
    return value


def _disagreement(parts: Parts, unit: Unit) -> float:
    """E[variance of the parts' scores / Fisher information], integrated on the unbounded scale."""
    first, second = parts.first[:, None], parts.second[:, None]

    def integrand(points: Array) -> Array:
        t = points[:, 0]
        if parts.family is Beta:
            scores, log_factor = (
                first * scipy.special.expit(-t) - second * scipy.special.expit(t),
                -scipy.special.log_expit(t) - scipy.special.log_expit(-t),
            )
        elif parts.family is Gamma:
            scores, log_factor = first - second * np.exp(np.minimum(t, 300)), -t * (unit.family == "poisson")
        else:
            scores, log_factor = (first - t) / second**2, np.log(_inverse_information(t, unit))
        joint = np.log(parts.weights)[:, None] + parts.log_densities(t)
        total = log_sum_exp(joint)
        # Measured from the likeliest part, so that equal scores cancel exactly under a huge factor.
        scores = scores - np.take_along_axis(scores, joint.argmax(axis=0)[None], axis=0)
        shares = np.exp(joint - total)
        variance = (shares * (scores - (shares * scores).sum(axis=0)) ** 2).sum(axis=0)
        with np.errstate(divide="ignore"):
            return floats(np.exp(np.log(variance) + total + log_factor)[:, None])

    def error(panels: Panels) -> Array:
        return floats(truncation_error(panels.values) * panels.half_width / (1 + _integral(panels)))

    edges = parts.family(parts.first, parts.second).landmarks().ravel()
    if parts.family is not Normal:
        edges = Stretch(*_RANGE[unit.family]).to_line(edges)
        edges, reach = edges[np.isfinite(edges)], 2.0 ** np.arange(24)
        edges = np.concatenate(
            [edges, edges.min() - reach, edges.max() + reach[: 24 if parts.family is Beta else 1]]
        )
    return _integral(refine(integrand, np.unique(edges)[:, None], error, 1e-10))


def _integral(panels: Panels) -> float:
    return float((combine(WEIGHTS, panels.values) * panels.half_width).sum())
