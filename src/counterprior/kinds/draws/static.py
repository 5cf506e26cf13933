"""Static sensitivity: a quantity against the variables that it depends on most."""

from typing import Any

import numpy as np

from counterprior.models.draws.fit import DrawsFit
from counterprior.numerics.arrays import Array
from counterprior.numerics.draw_matrix import Block

_MOST_INPUTS = 6
_SCATTERED = 800


def static_sensitivity(fit: DrawsFit, name: str, y: Array) -> dict[str, Any]:
    """The variables that the quantity depends on most, by the share of its variance that each explains."""
    saved = fit.saved
    shares = saved.matrix.map(
        lambda block: explained_shares(block, y), np.arange(len(saved.names)), "Ranking inputs"
    )
    ranked = [
        row for row in np.argsort(-np.nan_to_num(shares, nan=-1), kind="stable") if saved.names[row] != name
    ]
    thinned = slice(None, None, max(saved.count // _SCATTERED, 1))
    inputs = [
        {"name": saved.names[row], "share": float(shares[row]), "x": saved.values(saved.names[row])[thinned]}
        for row in ranked[:_MOST_INPUTS]
        if not np.isnan(shares[row])
    ]
    return {"quantity": name, "y": y[thinned], "inputs": inputs}


def explained_shares(block: Block, y: Array) -> Array:
    """The correlation ratio of `y` on each variable, over bins of its sorted draws, less what noise gives.

    Unlike a correlation it sees a curved dependence. Tied draws stay in one bin.
    """
    count, centred = y.size, y - y.mean()
    cuts = np.linspace(0, count - 1, max(round(count ** (1 / 3) * 1.5), 2), endpoint=False).astype(int)
    shares = np.full(len(block.ascending), np.nan)
    for row, (ascending, order) in enumerate(zip(block.ascending, block.order, strict=True)):
        ends = [np.searchsorted(ascending, ascending[cuts], side) for side in ("left", "right")]
        tied = ends[1] - ends[0] > count / cuts.size
        starts = np.unique(np.concatenate([ends[0], ends[1][tied & (ends[1] < count)]]))
        if starts.size > 1:
            between = np.sum(np.add.reduceat(centred[order], starts) ** 2 / np.diff(starts, append=count))
            shares[row] = max(
                1 - (1 - between / (centred @ centred)) * (count - 1) / (count - starts.size), 0
            )
    return shares
