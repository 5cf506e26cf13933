"""Absolute risks: a relative effect applied to a baseline risk that is independent of it (NICE DSU TSD 5)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.distributions import Distribution, WeightedDraws, affine
from counterprior.distributions.links import CLOGLOG, MEASURE_LINKS
from counterprior.models.base import draws_at
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol

_POINTS = 2**13
# Its multiples spread evenly over the unit interval, whichever Sobol points they are paired with.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class BaselineRisk:
    """The risk on the reference, known or uncertain, and the measure of the effects that move it."""

    value: float | Distribution
    measure: str

    @property
    def distribution(self) -> Distribution:
        return self.value if isinstance(self.value, Distribution) else WeightedDraws(floats([self.value]))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        if not isinstance(self.value, Distribution):
            return np.full(count, self.value)
        return draws_at(self.value, (rng.random() + _GOLDEN * np.arange(count)) % 1)

    def moved(self, baseline: Array, effect: Array) -> Array:
        """The risk on treatment. A rate ratio is read as a hazard ratio, and a risk ratio stops at 100%."""
        if self.measure == "RD":
            return floats(baseline + effect)
        link = CLOGLOG if self.measure == "IRR" else MEASURE_LINKS[self.measure]
        return floats(np.minimum(link.shift(baseline, effect), 1))

    def risk(self, effect: Distribution) -> Distribution:
        effect.require_proper()
        if not isinstance(self.value, Distribution):
            from counterprior.models.trial.summary import risk_difference

            return affine(risk_difference(effect, self.measure, self.value), self.value)
        return WeightedDraws(self.moved(*self.paired(effect)))

    def paired(self, effect: Distribution) -> tuple[Array, Array]:
        """Independent draws of the baseline risk and of an effect."""
        baseline, levels = self._points
        return baseline, draws_at(effect, levels)

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        own, other = sobol(_POINTS, 2, np.random.default_rng(0)).T
        return draws_at(self.distribution, own), other
