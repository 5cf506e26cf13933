"""A posterior or a prior that is known through weighted draws."""

from collections.abc import Callable, Sequence

import numpy as np

from counterprior.distributions import Distribution, Flat, Stack, WeightedDraws
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import resample
from counterprior.models.base import Draws, Fit, Priors
from counterprior.models.general.values import Rows, Values, columns
from counterprior.numerics.arrays import Array

# The draws of one or several quantities. Fits of the same sample share them, so that each is sorted once.
Sorted = dict[str | tuple[str, ...], WeightedDraws]


class _ImportanceDraws(WeightedDraws):
    def shares_draws(self, other: Distribution) -> bool:
        """These reach far beyond the posterior, and a distance over their whole range would come out too small."""
        return False


class GeneralFit(Fit):
    """`values` are draws of every parameter and quantity by name, and `weights` add up to one."""

    source: object = (
        None  # what the model needs to refit from these draws, which it keeps while this fit lives
    )

    def __init__(self, values: Values, weights: Array, accuracy: Accuracy, shared: Sorted) -> None:
        self.values, self.weights, self.accuracy, self._shared = values, weights, accuracy, shared

    @property
    def names(self) -> Sequence[str]:
        return tuple(self.values)

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def marginal(self, name: str) -> Distribution:
        if name not in self._shared:
            self._shared[name] = _ImportanceDraws(self.values[name])
        return self._shared[name].reweighted(self.weights)

    def marginals(self, names: Sequence[str]) -> Distribution:
        if any(name not in self for name in names):
            return super().marginals(names)
        if (key := tuple(names)) not in self._shared:
            self._shared[key] = _ImportanceDraws(columns(self.values, names))
        return self._shared[key].reweighted(self.weights)

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        return Rows(self.values, resample(self.weights, n, rng))

    def weighted_draws(self) -> tuple[Draws, Array]:
        return self.values, self.weights

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        return _ImportanceDraws(function({name: self.values[name] for name in names}), self.weights)


class PriorFit(GeneralFit):
    """Stated priors are `exact`. Whatever rests on an improper one is flat."""

    def __init__(self, values: Values, weights: Array, accuracy: Accuracy, exact: Priors) -> None:
        super().__init__(values, weights, accuracy, {})
        self._exact = exact

    def marginal(self, name: str) -> Distribution:
        if name in self._exact:
            return self._exact[name]
        return Flat() if np.isnan(self.values[name]).all() else super().marginal(name)

    def marginals(self, names: Sequence[str]) -> Distribution:
        return Stack([self[name] for name in names])

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        for name in names:
            self[name].require_proper()
        if len(names) == 1 and names[0] in self._exact:
            return Fit.derive(self, function, names)
        return super().derive(function, names)
