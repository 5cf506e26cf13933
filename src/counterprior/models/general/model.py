"""From named parameters and a log likelihood to fits, which share their draws wherever that is accurate."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from weakref import WeakValueDictionary

import numpy as np

from counterprior.distributions import Flat
from counterprior.errors import InputError, NotAvailable
from counterprior.inference import nuts
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.importance import Proposal, Target, Weighted, importance_sample, reweight
from counterprior.inference.laplace import Approximation, approximate, piloted
from counterprior.inference.mode import LogDensity
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.models.base import Draws, Fit, Power, Priors, power_for
from counterprior.models.general.fit import GeneralFit, PriorFit, Sorted
from counterprior.models.general.geometry import require_proper, unfolding
from counterprior.models.general.parameters import (
    LEVELS,
    SINGLE_PEAKED,
    Coordinates,
    JointPrior,
    Parameter,
)
from counterprior.models.general.values import Quantity, Values, in_chunks, smoothly
from counterprior.numerics.arrays import Array, floats, log_sum_exp
from counterprior.numerics.pareto import effective_draws

_PRIOR_DRAWS = 4096
_KEPT_SAMPLES = 8
# How far the log of a new prior over the old may rise, away from the draws, before a peak could hide there.
_SAFE_RISE = 4.5
# The share of the effective draws that a flat prior must leave. Otherwise its tails need draws of their own.
_KEPT_UNDER_FLAT = 0.9
_BROKE_DOWN = (
    "The fit broke down numerically. Look for extreme values, and for an offset that is not on the scale of the "
    "link, or try narrower priors."
)


@dataclass(frozen=True)
class _Points:
    """Draws with all that is known of them which no prior changes."""

    values: Values
    log_jacobian: Array
    log_likelihood: Array  # (draw, term)
    line: Array
    coordinates: Coordinates
    shared: Sorted = field(default_factory=dict)

    @cached_property
    def monitored(self) -> Array:
        return self.coordinates.monitored(self.line)


@dataclass(frozen=True)
class _Assumed:
    """What one fit assumes."""

    prior: JointPrior
    beliefs: Priors
    prior_powers: Mapping[str, float]  # those that are not 1
    likelihood_powers: tuple[float, ...]

    @property
    def priors_key(self) -> Hashable:
        return tuple(self.prior.given), tuple(self.beliefs.items())

    def log_belief(self, values: Draws) -> Array:
        terms = (
            self.prior_powers.get(name, 1) * each.log_pdf(values[name]) for name, each in self.beliefs.items()
        )
        return floats(sum(terms))

    def log_density(self, points: _Points) -> Array:
        total = self.prior.log_density(points.values, self.prior_powers) + self.log_belief(points.values)
        total = total + points.log_jacobian + points.log_likelihood @ self.likelihood_powers
        return np.where(np.isfinite(total), total, -np.inf)


class GeneralModel:
    """A `Model` made of `parameters`, a log likelihood and the quantities that follow from the parameters.

    `log_likelihood` takes draws by name, each shaped (draw,), and gives one number for each draw, with its
    constants. NaN counts as impossible. With `likelihood_terms` it gives (draw, term), and `likelihood_power` may
    name a term; a power of 0 leaves it out. It gets a few draws at a time, by `width`: about how many numbers it
    works with for each draw, such as the patients. One that is wide and `smooth` is emulated where that is accurate.
    One that makes many small calls may ask for more draws at a time, by a `chunk_width` below its `width`.

    Each of `quantities` is such a function too, and may read other quantities. It is called when it is first needed,
    with all the draws: use `in_chunks` in one that is wide. A name that starts with "_" is not listed, and may
    have further axes. The mapping may contain more names than it lists. `prior_quantities` stand in for those that
    are worked out otherwise before the data.

    A prior under the exact name of a quantity is a *belief*: it multiplies the other priors by its density there.
    Priors under other names are ignored. `observations` names the data, so that fits can be compared by their marginal
    likelihoods. `doubt(draws, weights)` may give the model's own reason to mark a fit as unreliable.

    >>> from counterprior.distributions import Beta
    >>> model = GeneralModel(
    ...     [Parameter("risk", 0, 1)],
    ...     lambda draws: 3 * np.log(draws["risk"]) + 17 * np.log1p(-draws["risk"]),
    ...     {"odds": lambda draws: draws["risk"] / (1 - draws["risk"])},
    ... )
    >>> fit = model.fit({"risk": Beta(1, 3)})
    >>> round(float(fit["risk"].mean), 3), round(float(fit["odds"].mean), 2), fit.accuracy.reliable
    (0.167, 0.21, True)
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        log_likelihood: Quantity,
        quantities: Mapping[str, Quantity] | None = None,
        *,
        width: int = 1,
        smooth: bool = False,
        chunk_width: int | None = None,
        likelihood_terms: Sequence[str] = (),
        prior_quantities: Mapping[str, Quantity] | None = None,
        observations: str | None = None,
        doubt: Callable[[Draws, Array], str | None] = lambda draws, weights: None,
    ) -> None:
        names = [each.name for each in parameters]
        if not names or len(set(names)) < len(names):
            raise InputError("a model needs at least one parameter, and each must have a name of its own.")
        for each in parameters:
            if not each.lower < each.upper:
                raise InputError(f'the lower bound of "{each.name}" must be below its upper bound.')
        self.parameters, self.likelihood_terms = tuple(parameters), tuple(likelihood_terms)
        self.quantities: Mapping[str, Quantity] = {} if quantities is None else quantities
        self._prior_quantities = (
            {**self.quantities, **prior_quantities} if prior_quantities else self.quantities
        )
        self._log_likelihood, self._width, self._doubt = log_likelihood, width, doubt
        self._evaluate = partial(smoothly, log_density=True) if smooth else in_chunks
        self._chunk_width, self.observations = chunk_width or width, observations
        self._samples: list[tuple[_Assumed, Weighted[_Points]]] = []
        self._fits: WeakValueDictionary[Hashable, Weighted[_Points]] = WeakValueDictionary()

    @np.errstate(all="ignore")
    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> GeneralFit:
        assumed = self._assumed(priors, prior_power, likelihood_power)
        try:
            weighted = self._weighted(assumed)
        except (np.linalg.LinAlgError, ArithmeticError) as error:
            raise NotAvailable(_BROKE_DOWN) from error
        points = weighted.sample.draws
        accuracy = weighted.accuracy
        if accuracy.reliable:
            accuracy = accuracy.doubted(self._doubt(points.values, weighted.weights))
        fit = GeneralFit(points.values, weighted.weights, accuracy, points.shared)
        fit.source = weighted
        if weighted.log_marginal is not None and (constant := self._log_constant(assumed)) is not None:
            fit.log_marginal, fit.observations = floats(weighted.log_marginal + constant), self.observations
        return fit

    @np.errstate(all="ignore")
    def prior_fit(self, priors: Priors) -> Fit:
        assumed = self._assumed(priors, 1, 1)
        values, log_weights = self._prior_sample(assumed)
        weights = np.exp(log_weights - log_sum_exp(log_weights))
        if not effective_draws(weights) >= FEWEST_TRUSTED:
            raise NotAvailable("The other priors too seldom give the values that are believed in.")
        accuracy = Accuracy("Sobol draws", effective_draws(weights) ** -0.5)
        return PriorFit(values, weights, accuracy, {} if assumed.beliefs else assumed.prior.stated)

    def _assumed(self, priors: Priors, prior_power: Power, likelihood_power: Power) -> _Assumed:
        prior = JointPrior(self.parameters, priors)
        beliefs = {name: each for name, each in priors.items() if name in self.quantities}
        powers = {name: _single(prior_power, name) for name in (*prior.stated, *beliefs)}
        of_terms = tuple(_single(likelihood_power, term) for term in self.likelihood_terms or ["likelihood"])
        return _Assumed(
            prior, beliefs, {name: power for name, power in powers.items() if power != 1}, of_terms
        )

    def _prior_sample(self, assumed: _Assumed) -> tuple[Values, Array]:
        count = _PRIOR_DRAWS * (4 if assumed.beliefs else 1)
        values = Values(assumed.prior.draws(count, np.random.default_rng(0)), self._prior_quantities)
        return values, np.nan_to_num(
            assumed.log_belief(values) + np.zeros(count), nan=-np.inf, posinf=-np.inf
        )

    def _log_constant(self, assumed: _Assumed) -> float | None:
        """What makes the prior integrate to one, if that is known."""
        if not assumed.prior.proper or assumed.prior_powers:
            return None
        if not assumed.beliefs:
            return 0.0
        log_weights = self._prior_sample(assumed)[1]
        total = float(log_sum_exp(log_weights))
        if not effective_draws(np.exp(log_weights - total)) >= FEWEST_TRUSTED:
            return None
        return float(np.log(len(log_weights)) - total)

    def _weighted(self, assumed: _Assumed) -> Weighted[_Points]:
        target = Target(assumed.log_density, lambda points: points.monitored, nuts.advice())
        powers = floats([*assumed.prior_powers.values(), *assumed.likelihood_powers])
        known = self._fits.get(assumed.priors_key)
        if (powers != 1).any():
            # A strong power may raise a second peak, which the plain fit's draws never came near.
            safe = np.abs(powers - 1).max() < 0.3 or (powers.min() > 0 and not assumed.prior.awkward)
            found = _reweight(known, target) if known and safe else None
            # A check reads the difference that a slight power makes, so the draws must be those of the plain fit.
            if known and found and np.abs(powers - 1).max() < 0.05:
                return replace(found, accuracy=known.accuracy)
            if known and found and known.accuracy.reliable and found.accuracy.reliable:
                return found
            return self._sample(assumed, target)
        weighted = known or self._reweighted(assumed, target)
        if weighted is None:
            weighted = self._sample(assumed, target)
            if weighted.accuracy.reliable:
                self._keep(assumed, weighted)
        self._fits[assumed.priors_key] = weighted
        return weighted

    def _reweighted(self, assumed: _Assumed, target: Target[_Points]) -> Weighted[_Points] | None:
        def searched(sample: tuple[_Assumed, Weighted[_Points]]) -> bool:
            return assumed.prior.improper <= sample[0].prior.improper

        for old, known in sorted(self._samples, key=searched, reverse=True):
            found = _reweight(known, target) if _covers(old, known, assumed) else None
            if found and found.accuracy.reliable and found.shortfall <= 2:
                if searched((old, known)):
                    return found
                # The draws cannot show whether an improper prior leaves the posterior level far from them.
                swamped = found.effective_size > _KEPT_UNDER_FLAT * known.effective_size
                if not (swamped and self._peaks_among(found, assumed)):
                    break
                self._keep(assumed, found)
                return found
        return None

    def _keep(self, assumed: _Assumed, weighted: Weighted[_Points]) -> None:
        """Keep draws that a search has shown to cover this posterior, for other priors to reweight."""
        self._samples = [(assumed, weighted), *self._samples[: _KEPT_SAMPLES - 1]]

    def _peaks_among(self, found: Weighted[_Points], assumed: _Assumed) -> bool:
        """Whether a search of its own finds the posterior where these draws have it. It refuses an improper one."""
        coordinates = Coordinates(assumed.prior)
        centre = coordinates.values(self._approximated(assumed, coordinates).centre[None])[0]
        values = found.sample.draws.values
        return all(0.02 < found.weights @ (values[name] < at) < 0.98 for name, at in centre.items())

    def _density(self, assumed: _Assumed, coordinates: Coordinates) -> LogDensity:
        return lambda line: assumed.log_density(self._points(line, coordinates, assumed))

    def _approximated(self, assumed: _Assumed, coordinates: Coordinates) -> Approximation:
        log_density = self._density(assumed, coordinates)
        starts = coordinates.starts()
        heights = log_density(starts)
        if not np.isfinite(heights.max()):
            raise NotAvailable(
                "The likelihood is zero or NaN at the start, and at every value drawn from the priors."
            )
        # Scales are walked anyway, and a draw with a tiny one has a high density but no mass.
        start = starts[0 if coordinates.scales and np.isfinite(heights[0]) else np.argmax(heights)]
        found = approximate(
            log_density, start, coordinates.units, coordinates.scales, coordinates.landmarks()
        )
        if not assumed.prior.proper:
            require_proper(found, log_density, coordinates, assumed.prior)
        return found

    def _sample(self, assumed: _Assumed, target: Target[_Points]) -> Weighted[_Points]:
        coordinates = Coordinates(assumed.prior)
        log_density, size = self._density(assumed, coordinates), len(self.parameters)
        found = piloted(self._approximated(assumed, coordinates), log_density)

        def transform(points: Array, _: Array) -> tuple[_Points, Array]:
            line, log_jacobian = found(points)
            return self._points(line, coordinates, assumed), log_jacobian

        weighted = importance_sample(Proposal(transform, size, entries=self._width), target)
        if weighted.accuracy.reliable or not nuts.installed():
            return weighted
        unfolded = unfolding(found, coordinates)

        def folded_density(points: Array) -> Array:
            line, log_jacobian = unfolded(points)
            return floats(log_density(line) + log_jacobian)

        if (sampled := nuts.sample(folded_density, size)) is None:
            return weighted
        points, accuracy = sampled
        draws = self._points(unfolded(points)[0], coordinates, assumed)
        sample = replace(weighted.sample, points=points, draws=draws, log_density=assumed.log_density(draws))
        return Weighted(sample, np.full(len(points), 1 / len(points)), None, accuracy)

    def _points(self, line: Array, coordinates: Coordinates, assumed: _Assumed) -> _Points:
        parameters, log_jacobian = coordinates.values(line)
        values = Values(parameters, self.quantities)
        terms = floats(self._evaluate(self._checked_likelihood, values, self._chunk_width))
        terms = np.where(np.equal(assumed.likelihood_powers, 0), 0, terms)
        return _Points(values, log_jacobian, terms, line, coordinates)

    def _checked_likelihood(self, draws: Draws) -> Array:
        count, terms = len(draws[self.parameters[0].name]), len(self.likelihood_terms)
        found, shape = floats(self._log_likelihood(draws)), (count, terms) if terms else (count,)
        if found.shape != shape:
            raise InputError(
                f"the log likelihood must have the shape {shape}, with a row for each draw, but has {found.shape}."
            )
        return found.reshape(count, -1)


def _single(power: Power, term: str) -> float:
    if (found := power_for(power, term)).ndim:
        raise NotAvailable("This model is fitted for one power at a time.")
    return float(found)


def _reweight(known: Weighted[_Points], target: Target[_Points]) -> Weighted[_Points] | None:
    found = reweight(known, target)
    if found is None or known.log_marginal is not None:
        return found
    # A sampler's draws have no normalising constant, and are worth less than their weights say.
    error = (known.accuracy.error or 0) * np.sqrt(known.effective_size / found.effective_size)
    accuracy = replace(found.accuracy, method=nuts.METHOD, error=max(error, found.accuracy.error or 0))
    return replace(found, log_marginal=None, accuracy=accuracy)


def _covers(old: _Assumed, known: Weighted[_Points], new: _Assumed) -> bool:
    """Whether the new posterior can have no part that the old draws never came near, unseen by their weights."""
    values = known.sample.draws.values
    for name in {*new.prior.stated, *old.beliefs, *new.beliefs}:
        before, after = ({**each.prior.stated, **each.beliefs}.get(name) for each in (old, new))
        if before == after:
            continue
        if before and not after:
            return False
        if before and after:
            (low, high), (lower, upper) = (
                each.prior.bounds.get(name, prior.support) for each, prior in ((old, before), (new, after))
            )
            if lower < low or upper > high:
                return False
            if not (after.proper or type(after) is Flat):
                return False
            if not isinstance(after, SINGLE_PEAKED):
                far, near = after.quantile(LEVELS), values[name][:256]
                rise = np.max(after.log_pdf(far) - before.log_pdf(far))
                if not rise - np.median(after.log_pdf(near) - before.log_pdf(near)) < _SAFE_RISE:
                    return False
        elif not isinstance(after, SINGLE_PEAKED):
            return False
    return True
