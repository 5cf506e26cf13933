"""A family with another link than the primary likelihood's, put on that one's scale so that they share priors.

Its own predictor is a + c η, the line on which the two links agree at the average outcome, in level and in slope.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from counterprior.models.base import Draws, family_of
from counterprior.models.general import Parameter, Quantity
from counterprior.models.regression.families import Curve, Family, Ordinal
from counterprior.numerics.arrays import Array, floats

_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": floats,
    "log": np.log,
    "logit": lambda risk: np.log(risk / (1 - risk)),
    "probit": lambda risk: scipy.special.ndtri(risk),
    "cloglog": lambda risk: np.log(-np.log1p(-risk)),
}


def on_scale_of(link: str, family: Family, average: float) -> Family:
    if family.link == link:
        return family
    if isinstance(family, Ordinal):
        return _RescaledOrdinal(family, link, average)
    return Rescaled(family, link, average)


class Rescaled(Family):
    def __init__(self, own: Family, link: str, average: float) -> None:
        self.own, self.link = own, link
        self.name, self.outcome, self.gaussian = f"{own.link}-link {own.name}", own.outcome, own.gaussian
        near = average * floats([1 - 1e-6, 1])
        shared, theirs = _LINKS[link](near), _LINKS[own.link](near)
        self.slope = float(np.diff(theirs)[0] / np.diff(shared)[0])
        self.shift = float(theirs[1] - self.slope * shared[1])

    def curve(self, y: Array, n: Array, draws: Draws) -> Curve:
        curve = self.own.curve(y, n, self._draws(draws))

        def slopes(eta: Array) -> tuple[Array, Array]:
            first, second = curve.slopes(self._eta(eta))
            return first * self.slope, second * self.slope**2

        return Curve(curve.constant, lambda eta: curve.kernel(self._eta(eta)), slopes)

    def sample(self, eta: Array, n: Array, draws: Draws, rng: np.random.Generator) -> Array:
        return self.own.sample(self._eta(eta), n, self._draws(draws), rng)

    def mean(self, eta: Array, draws: Draws) -> Array:
        return self.own.mean(self._eta(eta), self._draws(draws))

    def residual_variance(self, level: Array, draws: Draws) -> Array:
        return self.own.residual_variance(self._eta(level), self._draws(draws)) / self.slope**2

    def allows(self, y: Array, n: Array) -> tuple[Array, str]:
        return self.own.allows(y, n)

    def nuisance(self, y: Array) -> list[Parameter]:
        return [replace(each, start=(each.start or 0) / self.slope) for each in self.own.nuisance(y)]

    def quantities(self) -> dict[str, Quantity]:
        return self.own.quantities()

    def level(self, y: Array, n: Array) -> float:
        return (self.own.level(y, n) - self.shift) / self.slope

    def unit(self, y: Array) -> float:
        return self.own.unit(y) / self.slope

    def information(self, y: Array, n: Array, total: Callable[[Array], Array]) -> Array:
        return self.own.information(y, n, total)

    def _eta(self, eta: Array) -> Array:
        return self.shift + self.slope * eta

    def _draws(self, draws: Draws) -> Draws:
        return {name: self.slope * draws[name] for name in draws if family_of(name) in ("sigma", "cutpoints")}


class _RescaledOrdinal(Rescaled, Ordinal):
    def __init__(self, own: Ordinal, link: str, average: float) -> None:
        super().__init__(own, link, average)
        self.scores, self.cutpoints = own.scores, own.cutpoints
        self.shift = 0  # the cutpoints set the level
