"""Finite mixtures."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from counterprior import limits
from counterprior.distributions.base import Distribution, Support, format_parameter
from counterprior.distributions.gridded import Numerical
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats, join_leading, log_sum_exp
from counterprior.numerics.roots import find_root

# Published weights are rounded; further from one than this, they are more likely mistyped.
_WEIGHT_SLACK = 0.021


class Mixture(Numerical):
    """Σ weights[i] × parts[i]. `names` say what the parts stand for, such as "vague"."""

    def __init__(
        self, weights: Sequence[ArrayLike] | Array, parts: Sequence[Distribution], names: Sequence[str] = ()
    ) -> None:
        limits.require_within(len(parts), limits.MIXTURE_PARTS, "mixture parts")
        if not parts or len(weights) != len(parts):
            raise InputError(
                f"a mixture needs a weight for each part; found {len(weights)} for {len(parts)}."
            )
        stated = [floats(weight) for weight in weights]
        total = reduce(np.add, stated)
        if not all((weight >= 0).all() for weight in stated):
            raise InputError("a mixture's weights cannot be negative.")
        if (np.abs(total - 1) > _WEIGHT_SLACK).any():
            raise InputError(f"a mixture's weights must add up to 1, but add up to {np.ravel(total)[0]:g}.")
        if not all(part.proper for part in parts):
            raise InputError("an improper part has no weight in a mixture. Use a wide proper prior for it.")
        self.weights = tuple(floats(weight / total) for weight in stated)
        self.parts = tuple(parts)
        self.names = tuple(names) or tuple(f"part {number + 1}" for number in range(len(parts)))

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.weights[0].shape, *{part.batch_shape for part in self.parts})

    @property
    def support(self) -> Support:
        lowers, uppers = zip(*(part.support for part in self.parts), strict=True)
        return reduce(np.minimum, lowers), reduce(np.maximum, uppers)

    def average(self, read: Callable[[Distribution], Array]) -> Array:
        """The weighted mean of something read from each part. A part of weight zero has no say."""
        with np.errstate(invalid="ignore"):
            terms = [w * read(part) for w, part in zip(self.weights, self.parts, strict=True)]
            if self._has_zero_weight:
                terms = [np.where(w > 0, term, 0) for w, term in zip(self.weights, terms, strict=True)]
            return floats(reduce(np.add, terms))

    @cached_property
    def _has_zero_weight(self) -> bool:
        return not all((weight > 0).all() for weight in self.weights)

    def map_parts(self, change: Callable[[Distribution], Distribution]) -> "Mixture":
        return Mixture(self.weights, [change(part) for part in self.parts], self.names)

    @property
    def mean(self) -> Array:
        return self.average(lambda part: part.mean)

    @property
    def sd(self) -> Array:
        mean = self.mean
        variance = self.average(lambda part: part.sd**2 + (part.mean - mean) ** 2)
        return np.where(np.isfinite(mean), np.sqrt(variance), np.inf)

    def expect(self, function: Callable[[Array], Array]) -> Array:
        if all(part.batch_shape == self.batch_shape for part in self.parts):
            return self.average(lambda part: part.expect(function))
        return super().expect(function)

    def log_pdf(self, x: ArrayLike) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = [
                np.where(w > 0, np.log(w) + part.log_pdf(x), -np.inf)
                for w, part in zip(self.weights, self.parts, strict=True)
            ]
        return log_sum_exp(np.stack(np.broadcast_arrays(*terms)))

    def cdf(self, x: ArrayLike) -> Array:
        return self.average(lambda part: part.cdf(x))

    def sf(self, x: ArrayLike) -> Array:
        return self.average(lambda part: part.sf(x))

    def quantile(self, probability: ArrayLike) -> Array:
        probability = floats(probability)
        ends = [part.quantile(probability) for part in self.parts]
        lower, upper = reduce(np.minimum, ends), reduce(np.maximum, ends)
        inside = (probability > 0) & (probability < 1)

        def excess(x: Array) -> Array:
            # Within rounding error, a further search would only bisect noise.
            found = self.cdf(x) - probability
            return np.where(np.abs(found) <= 4e-16 * probability, 0, found)

        root = find_root(excess, np.where(inside, lower, 0), np.where(inside, upper, 0))
        return np.where(inside, root, np.where(probability <= 0, lower, upper))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        if self.batch_shape:
            return super().sample(n, rng)
        counts = rng.multinomial(n, floats(self.weights))
        draws = [part.sample(count, rng) for part, count in zip(self.parts, counts, strict=True)]
        return rng.permutation(np.concatenate(draws))

    def landmarks(self) -> Array:
        """The parts' own, less those that lie close to one already kept, as many parts' do."""
        marks = [part.landmarks() for part in self.parts]
        if self.batch_shape:
            return join_leading(marks, self.batch_shape)
        kept = marks[0]
        for own in map(np.unique, marks[1:]):
            gaps = np.diff(own, prepend=-np.inf, append=np.inf)
            near = np.abs(own[:, None] - kept).min(axis=1) < np.minimum(gaps[1:], gaps[:-1]) / 2
            kept = np.append(kept, own[~near])
        return np.sort(kept)

    def widen(self, k: ArrayLike) -> Distribution:
        return self.map_parts(lambda part: part.widen(k))

    def discount(self, share: ArrayLike) -> Distribution:
        if np.all(floats(share) == 0):
            return self.parts[0].discount(share)
        # In a sweep that starts at zero, the parts have to stay proper for their weights to mean anything.
        return self.map_parts(lambda part: part.discount(np.maximum(share, 1e-12)))

    def __format__(self, spec: str) -> str:
        weights = ", ".join(format_parameter(weight, spec) for weight in self.weights)
        return f"mixture([{weights}], [{', '.join(format(part, spec) for part in self.parts)}])"


class GriddedMixture(Mixture):
    """A mixture that is known as a `whole`, and is `split` into its parts only if they are asked for."""

    def __init__(self, whole: Distribution, split: Callable[[], Mixture], names: Sequence[str]) -> None:
        self.whole, self._split, self.names = whole, split, tuple(names)

    @cached_property
    def _apart(self) -> Mixture:
        return self._split()

    @property
    def weights(self) -> tuple[Array, ...]:  # type: ignore[override]
        return self._apart.weights

    @property
    def parts(self) -> tuple[Distribution, ...]:  # type: ignore[override]
        return self._apart.parts

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.whole.batch_shape

    @property
    def support(self) -> Support:
        return self.whole.support

    @property
    def mean(self) -> Array:
        return self.whole.mean

    @property
    def sd(self) -> Array:
        return self.whole.sd

    def expect(self, function: Callable[[Array], Array]) -> Array:
        return self.whole.expect(function)

    def log_pdf(self, x: ArrayLike) -> Array:
        return self.whole.log_pdf(x)

    def cdf(self, x: ArrayLike) -> Array:
        return self.whole.cdf(x)

    def sf(self, x: ArrayLike) -> Array:
        return self.whole.sf(x)

    def quantile(self, probability: ArrayLike) -> Array:
        return self.whole.quantile(probability)
