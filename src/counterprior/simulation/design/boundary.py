"""The results with which a trial succeeds, and the chance of getting one.

These likelihoods have a monotone likelihood ratio, so that under any prior P(effect > threshold) rises with
the treatment arm's result. Each criterion therefore bounds that result on one side, and together they leave
an interval.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np
from typing_extensions import TypeVar

from counterprior import limits
from counterprior.distributions import Normal
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import Arm, CountedArm, Criterion, NormalArm, RateArm, Truth
from counterprior.simulation.design.counts import chances_above
from counterprior.simulation.design.means import control_rule, crossing_mean

# A probability this close to the required certainty is a tie, as by symmetry, and a tie is no success.
TIE = 1e-10

ArmT = TypeVar("ArmT", bound=Arm, default=Any)


@dataclass(frozen=True)
class Boundary:
    """The trial succeeds when the treatment arm's result is from `lowest` to `highest`, both included.

    There is an entry for each result in `control`, which for one arm is a single NaN. `weights` turn a
    density of those results into probabilities.
    """

    control: Array
    lowest: Array
    highest: Array
    weights: Array | float = 1.0


@dataclass(frozen=True)
class Design(Generic[ArmT]):
    """A trial that succeeds when all of its criteria are met. `control` is None for a single arm.

    >>> from counterprior.distributions import Beta
    >>> from counterprior.simulation.design.arms import BinaryArm
    >>> design = Design(BinaryArm(Beta(1, 1), 40), None, [Criterion(0.2, certainty=0.95)])
    >>> design.boundary().lowest, design.chance_of_success(np.array([0.2, 0.4])).round(3)
    (array([13.]), array([0.043, 0.871]))
    """

    treatment: ArmT
    control: ArmT | None
    criteria: Sequence[Criterion]

    def boundary(
        self: "Design[Any]", treatment: Sequence[Truth] = (), control: Sequence[Truth] = ()
    ) -> Boundary:
        """The boundary over all the results that these true values or design priors make possible."""
        if self.treatment.family is Normal:
            return normal_boundary(self, control)
        return _count_boundary(self, treatment, control)

    def chance_of_success(
        self, treatment: Truth, control: Truth | None = None, boundary: Boundary | None = None
    ) -> Array:
        """At each pair of true values, or on average over independent design priors.

        A `boundary` that was found for these true values, among others, saves finding it again.
        """
        found = boundary or self.boundary([treatment], [] if control is None else [control])
        chances = np.maximum(self.treatment.chance_between(treatment, found.lowest, found.highest), 0)
        if control is not None and self.control is not None:
            chances = chances * (self.control.density(control, found.control) * found.weights)
        return floats(np.minimum(chances.sum(axis=1), 1))


def _interval(criteria: Sequence[Criterion], crossings: Sequence[Array], gap: int) -> tuple[Array, Array]:
    """`crossings` are the first results on the upper side of each criterion; `gap` leads back to the last below."""
    lowest, highest = np.full(crossings[0].shape, -np.inf), np.full(crossings[0].shape, np.inf)
    for criterion, crossing in zip(criteria, crossings, strict=True):
        if criterion.above:
            lowest = np.maximum(lowest, crossing)
        else:
            highest = np.minimum(highest, crossing - gap)
    return lowest, highest


def _count_boundary(
    design: Design[CountedArm], treatment: Sequence[Truth], control: Sequence[Truth]
) -> Boundary:
    arm, other = design.treatment, design.control

    def reach(counted: CountedArm, truths: Sequence[Truth]) -> int:
        most = max(counted.most(truth) for truth in [*truths, np.zeros(1)])
        limits.require_within(most, limits.DESIGN_COUNTS, "as the largest count that an arm could have")
        return most

    def crossing(criterion: Criterion, most: int) -> Array:
        blocks: Iterable[Array]
        if other is None:
            value = criterion.link.inverse(floats(criterion.threshold))
            blocks = [arm.posterior(np.arange(most + 1.0)).sf(value)[None]]
        else:
            blocks = chances_above(arm, other, criterion, (most, rows))
        level = criterion.crossing + (TIE if criterion.above else -TIE)
        found = np.concatenate([np.sum(block < level, axis=1) for block in blocks])
        # Events have no natural limit, and the boundary may lie past any count that is likely.
        if isinstance(arm, RateArm) and found.max() > most and most < limits.DESIGN_COUNTS:
            return crossing(criterion, min(2 * most, limits.DESIGN_COUNTS))
        return np.where(found > most, np.inf, found)

    rows = 0 if other is None else reach(other, control)
    crossings = [crossing(criterion, reach(arm, treatment)) for criterion in design.criteria]
    lowest, highest = _interval(design.criteria, crossings, gap=1)
    highest = np.minimum(highest, np.inf if isinstance(arm, RateArm) else arm.size)
    return Boundary(
        floats([np.nan]) if other is None else np.arange(rows + 1.0), np.maximum(lowest, 0), highest
    )


def normal_limits(design: Design[NormalArm], control: Array) -> tuple[Array, Array]:
    """The lowest and highest treatment means that succeed, for each mean of the control arm."""
    arm, other = design.treatment, design.control
    crossings = [crossing_mean(arm, other, control, criterion) for criterion in design.criteria]
    return _interval(design.criteria, crossings, gap=0)


def normal_boundary(design: Design[NormalArm], control: Sequence[Truth], fineness: float = 1.0) -> Boundary:
    arm, other = design.treatment, design.control
    if other is None:
        return Boundary(floats([np.nan]), *normal_limits(design, floats([np.nan])))
    bounded = [any(criterion.above == side for criterion in design.criteria) for side in (True, False)]
    results, weights = control_rule(
        arm, other, control, lambda at: np.stack(normal_limits(design, at))[bounded].mean(axis=0), fineness
    )
    return Boundary(results, *normal_limits(design, results), weights)
