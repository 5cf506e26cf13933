"""Joint distributions of a trial's two arms and its effect."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, WeightedDraws, exponentiated
from counterprior.distributions.difference import difference
from counterprior.distributions.links import IDENTITY
from counterprior.models.base import DERIVED_DRAWS, Draws, Fit, IndependentFit, require_unbatched
from counterprior.models.trial.effect_likelihood import SCORES, Arms, EffectLikelihood
from counterprior.models.trial.overall import Overall
from counterprior.numerics.arrays import Array, clip, floats
from counterprior.numerics.sobol import sobol_normal

_FINER = 10
_FINE_SCORES = np.linspace(SCORES[0], SCORES[-1], _FINER * (len(SCORES) - 1) + 1)


class ArmsFit(Fit):
    """`effect`, its `ratio` where it is a log, the arms, and their `difference`."""

    def __init__(self, arms: Arms) -> None:
        self.arms, self._derived = arms, dict[str, Distribution]()
        # The integral of prior × likelihood, and the prior's share that keeps both arms possible.
        self.log_integral: Array | None = None
        self.possible_share: Callable[[], Array] = partial(floats, 1)

    @cached_property
    def log_marginal(self) -> Array | None:  # type: ignore[override]
        """Worked out on demand, since few refits are asked for it."""
        if self.log_integral is None:
            return None
        return floats(self.log_integral - np.log(np.maximum(self.possible_share(), 1e-300)))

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
        if name not in self._derived:
            ratio = name == "ratio"
            self._derived[name] = (
                exponentiated(self._effect()) if ratio else WeightedDraws(self.shared_draws[name])
            )
        return self._derived[name]

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        return self._named(*self._arm_draws(n, rng))

    def _named(self, treatment: Array, control: Array, effect: Array) -> Draws:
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
        """Quantiles of the effect at fine scores, and of the control on the link scale at a few of those."""
        require_unbatched(self.effect)
        effects = self.effect.quantile(ndtr(_FINE_SCORES))
        return effects, self.likelihood.tabulated_control(effects[::_FINER])

    @cached_property
    def shared_draws(self) -> Draws:
        return self._named(*self._arms_at(_shared_places()))

    def _arm_draws(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        return self._arms_at(_places(n, rng))

    def _arms_at(self, places: "_Places") -> tuple[Array, Array, Array]:
        effects, controls = self._quantile_table
        effect = _along(effects[:-1], np.diff(effects), places.fine, places.along_fine)
        # Between two of the table's effects, the control's quantiles move in step with the effect.
        coarse, starts = effects[::_FINER], controls[:, :-1]
        slopes = np.diff(controls, axis=1) / np.maximum(np.diff(coarse), 1e-300)
        beyond = effect - coarse.repeat(_FINER).take(places.fine)
        linked = _along(np.diff(starts, axis=0), np.diff(slopes, axis=0), places.cell, beyond)
        linked *= places.along_row
        linked += _along(starts, slopes, places.cell, beyond)
        with np.errstate(over="ignore"):
            treatment, control = self.arms.link.inverse(linked + effect), self.arms.link.inverse(linked)
        return clip(treatment, *self.arms.treatment.support), control, effect


def _along(starts: Array, slopes: Array, cells: Array, distances: Array) -> Array:
    """Points on a table of straight lines."""
    points = slopes.take(cells)
    points *= distances
    points += starts.take(cells)
    return points


class _Places(NamedTuple):
    """Where quasi-random points fall among the effect's fine scores and in the table of the control's quantiles."""

    fine: Array
    along_fine: Array
    cell: Array
    along_row: Array


def _places(n: int, rng: np.random.Generator) -> _Places:
    scores = clip(sobol_normal(n, 2, rng).T, SCORES[0], SCORES[-1] - 1e-9)
    steps = (scores - SCORES[0]) / (SCORES[1] - SCORES[0]) * [[_FINER], [1]]
    fine, row = steps.astype(np.intp)
    return _Places(fine, steps[0] - fine, row * (len(SCORES) - 1) + fine // _FINER, steps[1] - row)


@cache
def _shared_places() -> _Places:
    return _places(DERIVED_DRAWS, np.random.default_rng(0))
