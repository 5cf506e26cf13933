"""Simulate a protocol under each truth, analyse the same patients in every way, and tally what happens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.multiarm.patients import Truth
from counterprior.simulation.multiarm.trials import Analysis, Ends, Protocol, run_trials
from counterprior.simulation.running import Checkpoints, Workers, run_blocks

_LARGEST_BLOCK, _BLOCK_PATIENTS = 2000, 2_000_000
_TIE = 1e-9

# What is scored in each trial: once, for each arm, and for each look.
MEASURES = ("family_wise_error", "power", "p_best_chosen", "regret", "expected_n", "bias")
ARM_MEASURES = ("p_chosen", "p_declared", "p_dropped", "expected_n")
LOOK_MEASURES = ("p_stop_with_claim", "p_stop_without")


@dataclass(frozen=True)
class Study:
    protocol: Protocol
    analyses: Sequence[Analysis]
    truths: Sequence[Truth]
    trials: int
    seed: int


@dataclass
class Tally:
    """`sums` are shaped (truth, analysis, score, power): the trials that have a score, its sum and its squares'."""

    done: Array
    sums: Array

    def means(self) -> tuple[Array, Array]:
        """Each score's mean and Monte Carlo error, or NaN where under two trials have it."""
        count, total, squares = np.moveaxis(self.sums, -1, 0)
        count = np.where(count > 1, count, np.nan)
        mean = total / count
        return mean, np.sqrt(np.maximum(squares / count - mean**2, 0) / (count - 1))


def run_study(study: Study, workers: Workers, checkpoints: Checkpoints) -> Tally:
    protocol = study.protocol
    size = int(
        np.clip(_BLOCK_PATIENTS // (sum(protocol.units) * study.truths[0].cluster_size), 1, _LARGEST_BLOCK)
    )
    blocks = [
        (truth, start, min(size, study.trials - start))
        for truth in range(len(study.truths))
        for start in range(0, study.trials, size)
    ]
    scores = len(MEASURES) + len(ARM_MEASURES) * len(protocol.arms) + len(LOOK_MEASURES) * len(protocol.units)

    def add(tally: Tally, block: tuple[int, int, int], sums: Array) -> None:
        tally.sums[block[0]] += sums
        tally.done += 1

    return run_blocks(
        blocks,
        partial(_simulate, study),
        lambda: Tally(np.zeros((), int), np.zeros((len(study.truths), len(study.analyses), scores, 3))),
        add,
        lambda first: checkpoints.place("design", first.tobytes()),
        workers,
        checkpoints,
    )


def false_claims(protocol: Protocol, truth: Truth) -> Array:
    """For each arm, whether to declare it would be an error. The control is never declared.

    With criteria for success, it is one if the truth fails any of the most demanding. Otherwise it is if the arm
    is no better than the control; or, with no control, than every other arm.
    """
    values, control = truth.at(0.5), protocol.control
    if control is not None and (criteria := protocol.success[-1]):
        most = max(each.certainty for each in criteria)
        margins = [
            (each.link(values) - each.link(values[control]) - each.threshold) * (1 if each.above else -1)
            for each in criteria
            if each.certainty == most or (each.certainty > 0.5 and len({one.above for one in criteria}) == 2)
        ]
        return np.asarray(np.min(margins, axis=0) <= _TIE)
    utilities = protocol.utilities(values)
    return np.asarray(utilities <= (np.sort(utilities)[-2] if control is None else utilities[control]) + _TIE)


def _simulate(study: Study, block: tuple[int, int, int]) -> Array:
    """Every truth has the same random numbers, which steadies the comparisons between them."""
    index, start, size = block
    protocol, truth = study.protocol, study.truths[index]
    drawn = [
        truth.draw(size, units, np.random.default_rng([study.seed, start, 0, look]))
        for look, units in enumerate(protocol.units)
    ]
    sums = []
    for analysis in study.analyses:
        scores = _scores(
            protocol, truth, run_trials(protocol, analysis, truth, drawn, [study.seed, start, 1])
        )
        sums.append(
            [(~np.isnan(scores)).sum(axis=1), np.nansum(scores, axis=1), np.nansum(scores**2, axis=1)]
        )
    return floats(sums).swapaxes(1, 2)


def _scores(protocol: Protocol, truth: Truth, ends: Ends) -> Array:
    """Shaped (score, trial), with NaN where one has no meaning."""
    trials, control, never = np.arange(len(ends.look)), protocol.control, np.full(len(ends.look), np.nan)
    false, utilities = false_claims(protocol, truth), protocol.utilities(truth.at(0.5))
    wrong, right = false & protocol.experimental, ~false & protocol.experimental
    regret = (utilities.max() - utilities)[ends.chosen]
    # What is estimated is each arm's value halfway through the time that the trial ran.
    halfway = np.cumsum(protocol.units) / sum(protocol.units) / 2
    errors = ends.estimates - floats([truth.at(time) for time in halfway])[ends.look].T
    bias = errors[ends.chosen, trials]
    if control is not None:
        bias = np.where(ends.chosen == control, np.nan, bias - errors[control])
    patients, claims = ends.units * truth.cluster_size, ends.declared.any(axis=0)
    at_look = np.equal.outer(np.arange(len(protocol.units)), ends.look)
    return floats(
        [
            ends.declared[wrong].any(axis=0) if wrong.any() else never,
            ends.declared[right].any(axis=0) if right.any() else never,
            regret <= _TIE if np.ptp(utilities) > _TIE else never,
            regret,
            patients.sum(axis=0),
            bias,
            *np.equal.outer(np.arange(len(protocol.arms)), ends.chosen),
            *ends.declared,
            *ends.dropped,
            *patients,
            *(at_look & claims),
            *(at_look & ~claims),
        ]
    )
