"""Draws, with or without weights, as a fit."""

from collections.abc import Callable, Sequence

import numpy as np

from counterprior.distributions import Distribution, WeightedDraws
from counterprior.errors import InputError, NotAvailable, suggestion
from counterprior.inference.accuracy import Accuracy
from counterprior.inference.weights import resample
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import Draws, Fit, LazyDraws
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.convergence import SHORTEST_CHAIN, mean_errors
from counterprior.numerics.sampling_error import average_errors, moment_errors


class DrawsFit(Fit):
    """Saved draws as a fit. `weights` are normalised, None if equal, and NaN where they cannot stand for it."""

    def __init__(self, saved: SavedDraws, weights: Array | None, accuracy: Accuracy) -> None:
        self.saved, self.weights, self.accuracy = saved, weights, accuracy

    @property
    def names(self) -> Sequence[str]:
        return self.saved.names

    def __contains__(self, name: str) -> bool:
        return name in self.saved.rows

    def marginal(self, name: str) -> WeightedDraws:
        return WeightedDraws.of_rows(self.saved.matrix, self.saved.rows[name], self.weights)

    def marginals(self, names: Sequence[str]) -> WeightedDraws:
        try:
            rows = [self.saved.rows[name] for name in names]
        except KeyError as missing:
            name = missing.args[0]
            raise InputError(
                f'there is no quantity "{name}" in this fit. {suggestion(name, self.names)}'
            ) from None
        return WeightedDraws.of_rows(self.saved.matrix, rows, self.weights)

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> WeightedDraws:
        columns = {name: self.saved.values(name) for name in names}
        values = floats(function(columns))
        # A comparison would turn a missing draw into a plain "false".
        missing = np.isnan(list(columns.values())).any(axis=0).reshape(-1, *[1] * (values.ndim - 1))
        return WeightedDraws(np.where(missing, np.nan, values), self.weights)

    def probability_error(self, holds: Distribution) -> float | None:
        """The Monte Carlo error of the mean of a quantity that is 0 or 1."""
        if not (isinstance(holds, WeightedDraws) and holds.sd > 0 and self.saved.count >= SHORTEST_CHAIN):
            return None
        return float(mean_errors(holds.values[None], holds.weights)[0] * holds.sd)

    def summary_errors(self, quantities: Distribution, levels: list[float], quantiles: Array) -> Array | None:
        """The Monte Carlo errors of the mean, the SD and each quantile; None unless the draws are reweighted.

        A quantile's is that of the share of draws below it, carried through the quantile function.
        """
        if self.weights is None or not self.accuracy.reliable or not isinstance(quantities, WeightedDraws):
            return None
        values, weights = quantities.values.reshape(quantities.weights.size, -1).T, quantities.weights
        points = quantiles.reshape(len(levels), -1, 1)
        shares = np.stack([average_errors(values <= point, weights) for point in points])
        around = np.clip(floats(levels)[:, None] + np.stack([-shares, shares]), 0, 1)
        lower, upper = quantities.quantile(around)
        with np.errstate(invalid="ignore"):
            return np.vstack([moment_errors(values, weights), (upper - lower) / 2])

    def weighted_draws(self) -> tuple[Draws, Array]:
        """Every draw in chain order, and the weights."""
        count = self.saved.count
        if self.weights is not None and np.isnan(self.weights[0]):
            raise NotAvailable(self.accuracy.note)
        return self._picked(slice(None)), np.full(count, 1 / count) if self.weights is None else self.weights

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        """Systematic resampling, which keeps the chains' order, so that batches of it show their error."""
        return self._picked(resample(self.weighted_draws()[1], n, rng))

    def _picked(self, places: Array | slice) -> Draws:
        saved = self.saved
        return LazyDraws(saved.names, saved.rows, lambda name: saved.values(name)[places])
