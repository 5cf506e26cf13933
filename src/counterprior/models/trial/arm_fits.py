"""Joint distributions of a trial's two arms and its effect."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior.distributions import Distribution, WeightedDraws, exponentiated
from counterprior.distributions.difference import difference
from counterprior.distributions.links import IDENTITY
from counterprior.models.base import Draws, Fit, IndependentFit, draws_at, require_unbatched
from counterprior.models.trial.effect_likelihood import Arms, EffectLikelihood
from counterprior.models.trial.overall import Overall
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sobol import sobol

_SCORES = np.linspace(-5, 5, 81)


class ArmsFit(Fit):
    """`effect`, its `ratio` where it is a log, the arms, and their `difference`."""

    def __init__(self, arms: Arms) -> None:
        self.arms = arms

    @property
    def names(self) -> Sequence[str]:
        return (
            "effect",
            *(["ratio"] if self.arms.link is not IDENTITY else []),
            "difference",
            "treatment",
            "control",
        )

    @abstractmethod
    def _effect(self) -> Distribution: ...

    @abstractmethod
    def _arm_draws(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Treatment, control and effect."""

    def marginal(self, name: str) -> Distribution:
        if name == "effect" or (name == "difference" and self.arms.link is IDENTITY):
            return self._effect()
        return exponentiated(self._effect()) if name == "ratio" else WeightedDraws(self.shared_draws[name])

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        treatment, control, effect = self._arm_draws(n, rng)
        with np.errstate(over="ignore"):
            drawn = {"effect": effect, "ratio": np.exp(effect), "difference": treatment - control}
        return {name: (drawn | {"treatment": treatment, "control": control})[name] for name in self.names}


class IndependentArms(ArmsFit):
    def __init__(self, arms: Arms, treatment: Distribution, control: Distribution) -> None:
        super().__init__(arms)
        self.each = IndependentFit({"treatment": treatment, "control": control})

    @cached_property
    def _difference_on_link(self) -> Distribution:
        return difference(self.each["treatment"], self.each["control"], self.arms.link)

    def _effect(self) -> Distribution:
        return self._difference_on_link

    def marginal(self, name: str) -> Distribution:
        if name == "difference":
            return difference(self.each["treatment"], self.each["control"])
        return self.each[name] if name in self.each else super().marginal(name)

    def _arm_draws(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        drawn = self.each.draws(n, rng)
        treatment, control = (
            np.moveaxis(arm, -1, 0)
            for arm in np.broadcast_arrays(*(np.moveaxis(drawn[name], 0, -1) for name in drawn))
        )
        return treatment, control, self.arms.link(treatment) - self.arms.link(control)


class EffectPrior(ArmsFit):
    """Independent priors on the effect and on the arms' level, less the pairs that make an arm impossible.

    The level is the control arm's parameter, or with `overall` that of both arms together.
    """

    def __init__(
        self, arms: Arms, effect: Distribution, level: Distribution, overall: Overall | None = None
    ) -> None:
        super().__init__(arms)
        self.overall = overall
        self.each = IndependentFit({"effect": effect, "overall" if overall else "control": level})

    def _effect(self) -> Distribution:
        return self.each["effect"]

    def marginal(self, name: str) -> Distribution:
        return self.each[name] if name in self.each else super().marginal(name)

    def _arm_draws(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        for name in self.each.names:
            require_unbatched(self.each[name])
        effect, level = self.each.draws(2 * n, rng).values()
        if self.overall:
            arms = np.stack(self.overall.risks(self.overall.control_at(level, effect), effect))
        else:
            arms = np.stack([self.arms.link.shift(level, effect), level])
        within = (np.clip(arms, *self.arms.treatment.support) == arms).all(axis=0)
        possible = np.resize(np.flatnonzero(within), n)
        return arms[0, possible], arms[1, possible], effect[possible]


class EffectPosterior(ArmsFit):
    def __init__(self, effect: Distribution, likelihood: EffectLikelihood) -> None:
        super().__init__(likelihood.arms)
        self.effect, self.likelihood = effect, likelihood

    def _effect(self) -> Distribution:
        return self.effect

    @cached_property
    def _quantile_table(self) -> tuple[Array, Array]:
        """Quantiles of the effect, and of the control parameter on the link scale at each of those."""
        effects = self.effect.quantile(ndtr(_SCORES))
        tabulated = np.clip(effects, *self.likelihood.tabulated_range)
        return effects, self.likelihood.linked_control(tabulated, ndtr(_SCORES))

    def _arm_draws(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        require_unbatched(self.effect)
        effects, controls = self._quantile_table
        points = sobol(n, 2, rng).T
        effect = draws_at(self.effect, points[0])
        steps = np.arange(len(_SCORES))
        linked = _bilinear(
            controls, np.interp(ndtri(points[1]), _SCORES, steps), np.interp(effect, effects, steps)
        )
        with np.errstate(over="ignore"):
            treatment, control = self.arms.link.inverse(np.stack([linked + effect, linked]))
        return np.clip(treatment, *self.arms.treatment.support), control, effect


def _bilinear(table: Array, row: Array, column: Array) -> Array:
    top, left = (np.minimum(place.astype(int), len(table) - 2) for place in (row, column))
    upper, lower = (
        table[i, left] + (column - left) * (table[i, left + 1] - table[i, left]) for i in (top, top + 1)
    )
    return floats(upper + (row - top) * (lower - upper))
