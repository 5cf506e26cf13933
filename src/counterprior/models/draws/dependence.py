"""Which variables a saved log density depends on.

It is regressed on smooth functions of each variable, which reproduces a sum of independent log priors almost
exactly. A fit may save thousands of variables, some of them functions of others, so the few that matter are
found by forward selection.
"""

from collections.abc import Collection

import numpy as np

from counterprior.inputs.draws import SavedDraws
from counterprior.numerics.arrays import Array

NEGLIGIBLE = 0.02  # as the SD of a log weight; rounding in a file stays well below it

_DEGREE = 10
_MOST_VARIABLES = 60
_MOST_DRAWS = 4000
_SCREENED_DRAWS = 800
_ORDERED_DRAWS = 24
_CANDIDATES = 6
_LEAST_GAIN = 0.015
_EXACT = 1e-9


class _Regression:
    """Least squares of `values`, one variable at a time. `left` is what remains of them."""

    def __init__(self, saved: SavedDraws, values: Array) -> None:
        self._saved, self.picked = saved, slice(None, None, -(-saved.count // _MOST_DRAWS))
        self.left = values[self.picked] - values[self.picked].mean()
        self._basis = np.full((1, self.left.size), self.left.size**-0.5)
        self.room = min(_MOST_VARIABLES, self.left.size // (4 * _DEGREE))

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.left @ self.left / max(self.left.size - len(self._basis), 1)))

    def add(self, name: str, least_gain: float | None = None) -> bool:
        """Take in a variable, unless it would lower the SD by less than the share `least_gain`."""
        curves = _curves(self._saved.values(name)[self.picked])
        curves -= curves @ self._basis.T @ self._basis
        _, sizes, directions = np.linalg.svd(curves, full_matrices=False)
        directions = directions[sizes > _EXACT * self.left.size**0.5]
        directions -= directions @ self._basis.T @ self._basis
        before, sd = (self.left, self._basis), self.sd
        self.left = self.left - directions @ self.left @ directions
        self._basis = np.vstack([self._basis, directions])
        if least_gain is not None and not self.sd < (1 - least_gain) * sd:
            self.left, self._basis = before
            return False
        self.room -= 1
        return True


def _regression(saved: SavedDraws, names: Collection[str], values: Array) -> _Regression | None:
    if not np.isfinite(values).all() or len(names) > (regression := _Regression(saved, values)).room:
        return None
    for name in names:
        regression.add(name)
    return regression


def residual(saved: SavedDraws, names: Collection[str], values: Array) -> float:
    """The SD that a sum of smooth functions of the variables leaves. NaN if there are too many to tell."""
    regression = _regression(saved, names, values)
    return np.nan if regression is None else regression.sd


def explains(saved: SavedDraws, names: Collection[str], values: Array) -> bool:
    return residual(saved, names, values) < NEGLIGIBLE


def depends_on(saved: SavedDraws, names: Collection[str], others: Collection[str], values: Array) -> bool:
    """Whether `names` explain something of `values` that the `others` cannot, however little."""
    return residual(saved, others, values) > 5 * residual(saved, [*names, *others], values) + _EXACT


def companions(saved: SavedDraws, names: Collection[str], values: Array) -> list[str] | None:
    """The further variables that, with `names`, explain `values`. None if no few of them do."""
    if (regression := _regression(saved, names, values)) is None:
        return None
    screened = np.arange(saved.count)[regression.picked]
    thinned = slice(None, None, -(-screened.size // _SCREENED_DRAWS))
    scores = _standardised(saved.matrix.at_draws(screened[thinned]))
    kurtoses = np.einsum("ij,ij,ij,ij->i", scores, scores, scores, scores) / scores.shape[1]
    found: list[str] = []
    untried = np.ones(len(saved.names), dtype=bool)
    untried[[saved.rows[name] for name in names]] = False
    while regression.sd > _EXACT and regression.room:
        left = regression.left[thinned] - regression.left[thinned].mean()
        curvatures = np.einsum("ij,ij,j->i", scores, scores, left) ** 2 / np.maximum(kurtoses - 1, 0.5)
        ranked = np.argsort(-((scores @ left) ** 2 + curvatures))
        for row in ranked[untried[ranked]][:_CANDIDATES]:
            if regression.add(saved.names[row], _LEAST_GAIN):
                found.append(saved.names[row])
                untried[row] = False
                break
        else:
            break
    return found if regression.sd < NEGLIGIBLE else None


def other_scales(saved: SavedDraws, name: str) -> list[str]:
    """The variables that are this one on another scale, as a precision is to an SD: monotone, not linear."""
    x = saved.values(name)
    order = np.argsort(x)
    draws = order[np.unique(np.linspace(0, saved.count - 1, 100).astype(int))]
    scores = _standardised(saved.matrix.at_draws(draws))
    steps, own = np.sign(np.diff(scores, axis=1)), scores[saved.rows[name]]
    # Rounding ties a few neighbours. A step function ties most, and carries no density.
    monotone = np.abs(steps.sum(axis=1)) == np.count_nonzero(steps, axis=1)
    graded = np.count_nonzero(steps, axis=1) > steps.shape[1] / 2
    curved = np.abs(scores @ own) / own.size < 1 - 1e-6
    return [saved.names[row] for row in np.flatnonzero(monotone & graded & curved).tolist()]


def same_order(saved: SavedDraws, names: Collection[str], among: Collection[str]) -> dict[str, str]:
    """For each of `names` that is a monotone function of one `among`, that one."""
    if not names or not among:
        return {}
    # A few draws screen all the variables at once. Ties, as in a 0/1 quantity, give no order.
    few = saved.matrix.at_draws(np.unique(np.linspace(0, saved.count - 1, _ORDERED_DRAWS).astype(int)))
    orders = np.argsort(few, axis=1)
    graded = (np.diff(np.sort(few, axis=1), axis=1) > 0).mean(axis=1) > 0.5
    owners: dict[bytes, str] = {}
    for name in among:
        if graded[row := saved.rows[name]]:
            owners |= dict.fromkeys([orders[row].tobytes(), orders[row, ::-1].tobytes()], name)
    found = {
        name: owners.get(orders[saved.rows[name]].tobytes()) for name in names if graded[saved.rows[name]]
    }
    return {
        name: owner
        for name, owner in found.items()
        if owner and _monotone(saved.values(owner), saved.values(name))
    }


def _monotone(x: Array, y: Array) -> bool:
    """Among draws far enough apart that rounding cannot swap them."""
    steps = np.diff(y[np.argsort(x)[:: max(x.size // 200, 1)]])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _standardised(rows: Array) -> Array:
    """In place, and zero for a row that is constant or not finite."""
    with np.errstate(all="ignore"):
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.sqrt(np.vecdot(rows, rows) / rows.shape[1])[:, None]
    rows[~np.isfinite(rows).all(axis=1)] = 0
    return rows


def _curves(x: Array) -> Array:
    """Polynomials, and the logarithms that gamma, beta and log-normal densities are made of."""
    lowest, highest = x.min(), x.max()
    if not 0 < highest - lowest < np.inf:
        return np.zeros((1, x.size))
    curves = [np.polynomial.chebyshev.chebvander(2 * (x - lowest) / (highest - lowest) - 1, _DEGREE).T[1:]]
    if lowest > 0:
        curves += [np.log(x), np.log(x) ** 2, *([np.log1p(-x)] if highest < 1 else [])]
    return np.vstack(curves)
