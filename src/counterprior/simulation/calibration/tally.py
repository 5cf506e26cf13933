"""Running counts of a calibration, whose size does not grow with the number of replicates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.calibration.scenario import RULES, Block, Replicates, Scenario

# Replicates are dealt into groups, whose spread gives Monte Carlo errors. Those allow for the fixed
# scenarios, and for the quantities of one replicate being correlated.
GROUPS = 20

# A statistic is binned by its leading bits, to 1 part in 2,048: the order of floats is that of their bits.
_DROPPED_BITS, _COARSER = 12, 5
_LEAST, _MOST = np.array([2.0**-40, 2.0**8], dtype=np.float32)
_FIRST_BIN = int(_LEAST.view(np.int32)) >> _DROPPED_BITS
_BINS = (int(_MOST.view(np.int32)) >> _DROPPED_BITS) - _FIRST_BIN + 1
# Contractions crowd towards one, so it is their complement that is binned.
_COMPLEMENTED = list(RULES).index("contraction")


@dataclass
class Tally:
    """`done` blocks so far. Arrays over subsets hold the ordinary scenarios first, then the controls.

    - `outcomes`: (subset, group, missed, wrong side)
    - `alarms`: (subset, rule, group, missed, fired)
    - `fine`: (subset, rule, missed, bin), and `coarse`: (subset, rule, group, missed, bin)
    - `totals`: (scenario's quantity, sum): misses, wrong sides, widths; then for each rule, the replicates in
      which it is available and in which it fires
    - `unfitted`: for each scenario's quantity, the replicates that could not be fitted, and count nowhere else
    """

    done: Array
    outcomes: Array
    alarms: Array
    fine: Array
    coarse: Array
    totals: Array
    unfitted: Array

    @classmethod
    def empty(cls, scenarios: Sequence[Scenario]) -> "Tally":
        rules, rows = len(RULES), sum(len(scenario.quantities) for scenario in scenarios)
        shapes = [(), (2, GROUPS, 2, 2), (2, rules, GROUPS, 2, 2), (2, rules, 2, _BINS)]
        shapes.append((2, rules, GROUPS, 2, (_BINS >> _COARSER) + 1))
        done, outcomes, alarms, fine, coarse = (np.zeros(shape, dtype=np.int64) for shape in shapes)
        return cls(
            done,
            outcomes,
            alarms,
            fine,
            coarse,
            np.zeros((rows, 3 + 2 * rules)),
            np.zeros(rows, dtype=np.int64),
        )

    def add(self, block: Block, first_row: int, found: Replicates) -> None:
        subset, missed = int(block.scenario.control), found.missed.astype(np.intp)
        group = (block.index + block.start + np.arange(block.size)) % GROUPS
        cell = 2 * group + missed
        fitted, rows = ~np.isnan(found.width), slice(first_row, first_row + len(missed))
        _count(self.outcomes[subset], (2 * cell + found.wrong_side)[fitted])
        known = ~np.isnan(found.statistics)
        for rule, (values, fired, kept) in enumerate(zip(found.statistics, found.fired, known, strict=True)):
            bins = _bins(1 - values[kept] if rule == _COMPLEMENTED else values[kept])
            _count(self.alarms[subset, rule], 2 * cell[kept] + fired[kept])
            _count(self.fine[subset, rule], missed[kept] * _BINS + bins)
            _count(self.coarse[subset, rule], cell[kept] * self.coarse.shape[-1] + (bins >> _COARSER))
        width = np.where(fitted, found.width, 0)
        sums = [each.sum(axis=-1) for each in (missed, found.wrong_side, width, *known, *found.fired)]
        self.totals[rows] += np.stack(sums, axis=1)
        self.unfitted[rows] += (~fitted).sum(axis=-1)
        self.done += 1


def bin_edges(rule: int) -> Array:
    """The statistic's value at the lower edge of each bin, and at the upper edge of the last."""
    bits = ((np.arange(_BINS + 1) + _FIRST_BIN) << _DROPPED_BITS) - (1 << (_DROPPED_BITS - 1))
    edges = floats(bits.astype(np.int32).view(np.float32))
    return 1 - edges if rule == _COMPLEMENTED else edges


def _bins(values: Array) -> Array:
    """Rounded to the nearest, so that a value of exactly 1 and its rounding errors share a bin."""
    bits = np.clip(values, _LEAST, _MOST).view(np.int32).astype(np.intp)
    return np.asarray(((bits + (1 << (_DROPPED_BITS - 1))) >> _DROPPED_BITS) - _FIRST_BIN)


def _count(counts: Array, places: Array) -> None:
    np.add.at(counts.reshape(-1), places.ravel(), 1)
