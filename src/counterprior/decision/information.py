"""What it is worth to learn some of the inputs before choosing: exactly (EVPPI), or from a new trial (EVSI)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.sampling_error import average_errors
from counterprior.numerics.smoothing import smooth

_BATCHES = 32
_HOPELESS = 1e-4  # of the EVPI: the most that an action which is left out could have added
_ROWS_AN_INPUT = 10
_CHUNK = 8192
_EFFECTS, _RESULTS = 400, 400


@dataclass(frozen=True)
class Value:
    """An expected gain in utility, and its Monte Carlo error."""

    value: float
    error: float


@dataclass(frozen=True)
class Conditional:
    """Each rival's expected gain over the best action, given some inputs, in each draw.

    `elsewhere` is the part of the gains that was put down to other inputs, and `doubtful` a fit that was
    dropped as no better than noise.
    """

    expected: Array
    elsewhere: Array
    doubtful: Array | None = None


class Information:
    """The value of information, from joint draws of the utilities (a row for each action) and of `inputs`.

    `expected` are the expected utilities, where they are known better than these draws give them.

    >>> x, y = np.random.default_rng(0).normal(size=(2, 10_000))
    >>> worth = Information(np.stack([x + y, 0 * x]), np.full(10_000, 1e-4), {"x": x, "y": y})
    >>> round(worth.perfect([x], ["x"]).value, 1)
    0.4
    """

    def __init__(
        self, utilities: Array, weights: Array, inputs: Mapping[str, Array], expected: Array | None = None
    ) -> None:
        expected = utilities @ weights if expected is None else expected
        self.best, self.weights, self._inputs = int(np.argmax(expected)), weights, inputs
        gains = utilities - utilities[self.best]
        gains += (expected - expected[self.best] - gains @ weights)[:, None]
        hopes = np.maximum(gains, 0) @ weights
        self.rivals = np.flatnonzero(hopes > _HOPELESS * hopes.max())
        self.gains = gains[self.rivals]
        self._means = (self.gains @ weights)[:, None]
        self._inflation = _inflation(self.gains, weights)
        self._slopes, self._linear = _linear_fit(inputs, self.gains - self._means, weights)

    def given(self, known: Sequence[Array], names: Sequence[str] = ()) -> Conditional:
        """The regression on `known`. `names` are those of them that are among the inputs.

        What the other inputs add in a straight line is mere noise to it, and is taken off first, unless it is
        itself related to what is known.
        """
        own = sum(np.outer(self._slopes[name], self._inputs[name]) for name in names if name in self._slopes)
        others = self._linear - own
        others -= (others @ self.weights)[:, None]
        found = smooth(known, np.vstack([self.gains - others, others]), self.weights, self._inflation)
        count = len(self.gains)
        fitted, related = found.fitted[:count], found.related[:count].any()
        if found.related[count:].any():
            found = smooth(known, self.gains, self.weights, self._inflation)
            fitted, related, others = found.fitted, found.related.any(), np.zeros_like(others)
        if related:
            return Conditional(self._means + fitted, others)
        return Conditional(np.broadcast_to(self._means, fitted.shape), others, self._means + fitted)

    def perfect(self, known: Sequence[Array], names: Sequence[str] = ()) -> Value:
        """EVPPI: E max E(U | known) − max E U (Strong, Oakley and Brennan 2014)."""
        if not self.rivals.size:
            return Value(0.0, 0.0)
        found = self.given(known, names)
        if found.doubtful is not None:
            return Value(0.0, float(np.maximum(found.doubtful.max(axis=0), 0) @ self.weights))
        value = np.maximum(found.expected.max(axis=0), 0) @ self.weights
        return Value(float(value), self._error(found, _taken(found.expected)))

    def sampled(self, effect: Array, names: Sequence[str], se: Callable[[Array], Array]) -> Value:
        """EVSI of an estimate that is normal about `effect`, with the standard error `se(effect)`.

        The estimate is integrated out over a grid, so no trial is simulated.
        """
        if not self.rivals.size or (found := self.given([effect], names)).doubtful is not None:
            return self.perfect([effect], names)
        shares = (1 - np.cos(np.linspace(0, np.pi, _EFFECTS + 1)[1:-1])) / 2
        bins = np.unique(np.searchsorted(np.quantile(effect, shares), effect), return_inverse=True)[1]
        centres = np.bincount(bins, effect) / np.bincount(bins)
        stakes = np.stack([np.bincount(bins, row * self.weights) for row in found.expected])
        errors = se(centres)
        results = centres[:, None] + errors[:, None] * np.linspace(-4, 4, 9)
        edges = np.quantile(results, np.linspace(0, 1, _RESULTS))
        chances = np.diff(ndtr((edges - centres[:, None]) / errors[:, None]), prepend=0, append=1)
        payoffs = stakes @ chances
        value = np.maximum(payoffs.max(axis=0), 0).sum()
        return Value(float(value), self._error(found, (_taken(payoffs) @ chances.T)[:, bins]))

    def _error(self, found: Conditional, taken: Array) -> float:
        """The error of the mean gain of a policy that takes each rival with these chances in each draw."""
        gained = (taken * (self.gains - found.elsewhere)).sum(axis=0) + taken @ self.weights @ found.elsewhere
        return float(average_errors(gained[None], self.weights, _BATCHES)[0])


def people_affected(each_year: float, years: float, discount: float) -> float:
    """The patients whom a decision affects over a horizon, with each year after the first discounted.

    >>> round(people_affected(1000, 10, 0.035))
    8608
    """
    return each_year * (years if discount == 0 else (1 - (1 + discount) ** -years) * (1 + 1 / discount))


def _taken(gains: Array) -> Array:
    """1 for the rival that gains most in each column, if it gains at all."""
    return floats((np.arange(len(gains))[:, None] == gains.argmax(axis=0)) & (gains > 0))


def _inflation(gains: Array, weights: Array) -> float:
    """How much autocorrelation raises the variance of a mean. Up to twofold may be the batches' own noise."""
    independent = np.square((gains - (gains @ weights)[:, None]) * weights).sum(axis=1)
    ratios = average_errors(gains, weights, _BATCHES) ** 2 / (independent + np.finfo(float).tiny)
    return float(ratio) if (ratio := ratios.max(initial=1)) > 2 else 1.0


def _linear_fit(
    inputs: Mapping[str, Array], centred: Array, weights: Array
) -> tuple[dict[str, Array], Array]:
    """Least squares on all inputs at once: the slopes by input, and the fit. Rows go in chunks, to spare memory."""
    columns = {name: x for name, x in inputs.items() if x.min() < x.max()}
    if not (centred.size and 1 < len(columns) <= 1 / (weights @ weights) / _ROWS_AN_INPUT):
        return {}, np.zeros_like(centred)
    means, sds = floats([(x @ weights, x.std()) for x in columns.values()]).T[..., None]
    chunks = [slice(start, start + _CHUNK) for start in range(0, weights.size, _CHUNK)]

    def scores(rows: slice) -> Array:
        return floats((np.stack([x[rows] for x in columns.values()]) - means) / sds)

    gram, moments = np.zeros((len(columns), len(columns))), np.zeros((len(columns), len(centred)))
    for rows in chunks:
        roots = np.sqrt(weights[rows])
        rooted = scores(rows) * roots
        gram += rooted @ rooted.T
        moments += rooted @ (centred[:, rows] * roots).T
    slopes = np.linalg.lstsq(gram, moments, rcond=1e-6)[0]
    fitted = np.hstack([slopes.T @ scores(rows) for rows in chunks])
    return dict(zip(columns, slopes / sds, strict=True)), fitted
