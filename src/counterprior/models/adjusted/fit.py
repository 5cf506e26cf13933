"""An adjusted network's posterior, with what a network's tables ask of it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from counterprior.distributions import Distribution, WeightedDraws
from counterprior.inference.weights import resample
from counterprior.models.adjusted.likelihood import RESOLUTIONS, NetworkLikelihood
from counterprior.models.adjusted.quantities import WIDTH
from counterprior.models.base import Draws
from counterprior.models.general import GeneralFit, columns, in_chunks
from counterprior.models.general.values import Rows
from counterprior.models.network.fit import Deviance
from counterprior.numerics.arrays import Array, floats

_DEVIANCE_DRAWS = 1024
_PROBES = 48


class AdjustedFit(GeneralFit):
    """`level` picks the resolution of the integrals, and `names` puts the effects first."""

    def __init__(
        self, fit: GeneralFit, likelihood: NetworkLikelihood, level: int, names: Sequence[str]
    ) -> None:
        vars(self).update(vars(fit))
        self.likelihood, self.level, self._names = likelihood, level, names

    @property
    def names(self) -> Sequence[str]:
        return self._names

    @property
    def studies_used(self) -> Array:
        return np.flatnonzero(self.likelihood.used)

    def linear(self, rows: Array) -> Distribution:
        """Combinations of the design's parameters."""
        return WeightedDraws(self._theta @ rows.T, self.weights)

    def rank_probabilities(self, lowest_first: bool) -> Array:
        """P(treatment i has rank j + 1)."""
        effects = self.likelihood.design.effects
        order = np.argsort(self._theta @ effects.T * (1 if lowest_first else -1), axis=1)
        return np.stack([np.bincount(column, self.weights, len(effects)) for column in order.T], axis=1)

    @cached_property
    def integration_error(self) -> float:
        """The posterior SD of what finer rules add to the log likelihood, which bounds any shift in SDs."""
        draws = self._some(_PROBES)
        used, finer = (self.likelihood.terms(draws, RESOLUTIONS[self.level + step])[:, 0] for step in (0, 1))
        return float(np.std(finer - used))

    @cached_property
    def deviance(self) -> Deviance:
        """An arm of patients counts as one data point, set against its best level, and so does each slope it fits."""
        likelihood, design, data = self.likelihood, self.likelihood.design, self.likelihood.data
        draws, resolution = self._some(_DEVIANCE_DRAWS), RESOLUTIONS[self.level]
        names = [*design.parameters, *likelihood.gaps]
        centre = {name: draws[name].mean(keepdims=True) for name in names}
        by_arm, plugged_in, above = np.zeros((3, len(data.size)))
        for block in likelihood.blocks:

            def averages(some: Draws, block=block) -> Array:  # type: ignore[no-untyped-def]
                found = likelihood.integrated(block, some, resolution)
                return np.stack([found.of_arms(found.log_likelihood), found.of_arms(found.levels)]).T

            mean, level = in_chunks(averages, draws, WIDTH).mean(axis=0).T
            at_centre, own = likelihood.of_levels(block, centre, resolution), block.studies
            grid = own.estimate[:, None] + np.sqrt(own.variance)[:, None] * 2 * np.sinh(
                np.linspace(-3, 3, 601)
            )
            best = np.where(
                data.published[block.arms],
                self._saturated[block.arms],
                at_centre(grid[..., None]).max(axis=(1, 2)),
            )
            by_arm[block.arms], above[block.arms] = 2 * (best - mean), own.estimate - level
            plugged_in[block.arms] = 2 * (best - at_centre(level[:, None, None]).ravel())
        used = likelihood.used[design.trials.study]
        points = int(np.where(data.published, np.sum(~np.isnan(data.reached), axis=1), 1)[used].sum())
        if not data.published.all():
            rows = design.within.rows
            points += int(np.linalg.matrix_rank(rows)) if len(rows) else 0
            points += len(likelihood.gaps)
        leverage = by_arm - plugged_in
        return Deviance(
            float(by_arm.sum()),
            points,
            float(leverage.sum()),
            design.arms.total(by_arm),
            by_arm,
            leverage,
            above,
        )

    @property
    def _saturated(self) -> Array:
        """The largest log likelihood that a published arm can have."""
        data = self.likelihood.data
        arm, count = np.array([cell.arm for cell in data.cells]), floats([cell.count for cell in data.cells])
        events = data.reached[:, 0] if data.link.name == "log" else 0
        return floats(np.bincount(arm, count * np.log(count / data.size[arm])) - events)

    @property
    def _theta(self) -> Array:
        return columns(self.values, self.likelihood.design.parameters)

    def _some(self, count: int) -> Draws:
        return Rows(self.values, resample(self.weights, count, np.random.default_rng(0)))
