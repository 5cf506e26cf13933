"""How far the inputs account for the results, and which columns are results under another name."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import fdtrc

from counterprior.numerics.arrays import Array, floats

_MOST_INPUTS, _MOST_ROWS, _SPARE_ROWS = 300, 4000, 30
_BY_CHANCE = 1e-3
_ROUND_THRESHOLDS = np.arange(5_000, 200_001, 5_000)
_FEW_ROWS = 500
_QUADRANT = re.compile(r"(?i)quadrant|domina")


def share_explained(inputs: Sequence[Array], results: Sequence[Array]) -> float | None:
    """The largest adjusted R² of any result, or of its ranks, on a parabola in each input.

    It is 0 where none is related to the inputs beyond chance, and None where the rows are too few to tell.

    >>> x, y = np.random.default_rng(0).normal(size=(2, 4000))
    >>> round(share_explained([x], [x + y]), 1), share_explained([x], [y])
    (0.5, 0.0)
    """
    rows = np.random.default_rng(0).permutation(len(results[0]))[:_MOST_ROWS]
    x, y = ([own for each in side if np.ptp(own := each[rows])] for side in (inputs, results))
    if not (x and y) or len(x) > min(_MOST_INPUTS, (len(rows) - _SPARE_ROWS) / 4):
        return None
    scores = _standardised(floats(x))
    design = np.vstack([scores, scores**2 - 1])
    ranks = floats([np.searchsorted(np.sort(each), each) for each in y])
    responses = _standardised(np.vstack([y, ranks]))
    slopes, _, used, _ = np.linalg.lstsq(design @ design.T, design @ responses.T, rcond=1e-10)
    left, spare = (
        np.maximum(np.mean((responses - slopes.T @ design) ** 2, axis=1), 1e-12),
        len(rows) - used - 1,
    )
    # Tested on the ranks, since one wild draw can pass for a relation among the values.
    best = left[len(y) :].min()
    if fdtrc(used, spare, max(1 / best - 1, 0) * spare / used) * len(y) > _BY_CHANCE:
        return 0.0
    return float(1 - left.min() * (len(rows) - 1) / spare)


def worked_out(
    columns: Mapping[str, Array],
    costs: Mapping[str, Array],
    effects: Mapping[str, Array],
    comparator: str,
    threshold: float,
) -> list[str]:
    """The columns whose values are a net benefit, an ICER, the winner or a quadrant, whatever their headers.

    Net benefits are sought at the analysis's `threshold`, and at round ones.
    """
    rows = slice(_FEW_ROWS)
    cost, effect = (floats([x[rows] for x in each.values()]) for each in (costs, effects))
    base, thresholds = list(costs).index(comparator), np.append(threshold, _ROUND_THRESHOLDS)
    known = np.vstack(list(_results(cost, effect, base, thresholds)))
    known = known[np.ptp(known, axis=1) > 0]
    sizes = np.square(known).sum(axis=1)
    benefits = thresholds[:, None, None] * effect - cost
    found = []
    for name, values in columns.items():
        x = values[rows]
        if np.unique(x).size <= max(4, len(cost)):
            if _QUADRANT.search(name) or any(_is_winner(x, each) for each in benefits):
                found.append(name)
        elif (sizes + x @ x - 2 * np.abs(known @ x) < 1e-5 * x.var() * x.size).any():
            found.append(name)
    return found


def _results(cost: Array, effect: Array, base: int, thresholds: Array) -> Iterator[Array]:
    """Rows of net benefits, in money and in health, and of ICERs, which cannot be mistaken for a cost or an effect."""
    for c, e in (cost, effect), (cost - cost[base], effect - effect[base]):
        for threshold in thresholds[thresholds > 0]:
            spreads = floats([c.std(axis=1), threshold * e.std(axis=1)])
            benefit = (threshold * e - c)[(spreads > 0.01 * spreads.max(axis=0)).all(axis=0)]
            yield from (benefit, benefit / threshold)
        usable = (e != 0).all(axis=1) & (np.ptp(e, axis=1) > 0)
        if c is not cost:  # a total cost for each life year may well be an input
            yield c[usable] / e[usable]


def _is_winner(x: Array, benefits: Array) -> bool:
    """Whether `x` follows the best strategy even through near-ties, as an input that switches it would not."""
    winners = benefits.argmax(axis=0)
    if not np.ptp(x) or any(np.ptp(x[winners == each]) for each in np.unique(winners)):
        return False
    leads = np.diff(np.sort(benefits, axis=0)[-2:], axis=0)[0]
    return all(leads[x == each].min() < 0.1 * leads[x == each].mean() for each in np.unique(x))


def _standardised(rows: Array) -> Array:
    return floats((rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True))
