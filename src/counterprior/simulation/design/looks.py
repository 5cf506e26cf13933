"""The chance of each way in which a trial with interim looks can end.

The results so far are sufficient, so the chance that a trial has not stopped earlier, given those results, is the
same whatever the truth. That table is carried from look to look once, by two products of matrices, and then
serves every true value and design prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, sici

from counterprior import limits, progress
from counterprior.distributions import Beta, Distribution, Normal
from counterprior.distributions.links import Link
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import Arm, CountedArm, NormalArm, Truth
from counterprior.simulation.design.means import control_rule
from counterprior.simulation.design.stopping import Limits, Look, stopping_limits

_NEGLIGIBLE = 1e-14
_NODES_IN_AN_SD = 3


@dataclass(frozen=True)
class Course:
    """Chances shaped (look, truth). `nonbinding` is that of success if no stop for futility is obeyed.

    `overlap` is the chance of a result that is both a success and futile, which is counted as a success. `bias`
    and `rmse`, for each truth, are those of the posterior mean when the trial ends.
    """

    success: Array
    futility: Array
    nonbinding: Array
    overlap: Array
    bias: Array
    rmse: Array
    limits: Sequence[Limits]

    def expected(self, sizes: Sequence[float]) -> Array:
        """The mean size at which the trial ends, given its size at each look."""
        saved = sizes[-1] - floats(sizes)
        return floats(sizes[-1] - saved @ (self.success + self.futility))


@dataclass(frozen=True)
class _Axis:
    """The results of one arm at one look, with weights that turn densities into chances. No `arm`: no control."""

    arm: Arm | None
    results: Array
    weights: Array | float = 1.0

    def chances(self, truths: Sequence[Truth]) -> Array:
        if self.arm is None:
            return np.ones((1, 1))
        if isinstance(self.arm, CountedArm):
            first, last = map(int, self.results[[0, -1]])
            return np.vstack([self.arm.chances(truth, last)[:, first : last + 1] for truth in truths])
        return floats(np.vstack([self.arm.density(truth, self.results) for truth in truths]) * self.weights)

    def errors(self, truths: Sequence[Truth], link: Link) -> Array:
        """Of the posterior mean, shaped (truth, result); NaN for a design prior."""
        if self.arm is None:
            return np.zeros((1, 1))
        true = np.concatenate([[np.nan] if isinstance(each, Distribution) else link(each) for each in truths])
        return floats(self.arm.estimate(self.results, link) - true[:, None])

    def between(self, lowest: Array, highest: Array) -> Array:
        """How much of each result's weight lies in each interval, shaped (interval, result)."""
        lowest, highest = lowest[:, None], highest[:, None]
        if isinstance(self.arm, CountedArm):
            return floats((self.results >= lowest) & (self.results <= highest))
        # The integral of the sinc interpolant, which for so smooth a function is exact to rounding.
        start, end = (
            sici(np.pi * (limit - self.results) / self.weights)[0]
            for limit in (lowest, np.maximum(lowest, highest))
        )
        return floats((end - start) / np.pi)

    def given(self, later: "_Axis") -> Array:
        """The chance of each of these results given each later one, shaped (later result, result)."""
        arm, then = self.arm, later.arm
        if isinstance(arm, NormalArm) and isinstance(then, NormalArm):
            bridge = Normal(later.results[:, None], np.sqrt(arm.se**2 - then.se**2))
            return floats(np.exp(np.maximum(bridge.log_pdf(self.results), -200)) * self.weights)
        if not (isinstance(arm, CountedArm) and isinstance(then, CountedArm)):
            return np.ones((1, 1))
        # Hypergeometric for patients, and binomial for exposure.
        added = (later.results[:, None] - self.results).astype(int)
        steps = np.arange(added.min(), added.max() + 1.0)
        log_chance = _log_ways(arm, then.size - arm.size, steps)[added - added.min()]
        log_chance += (
            _log_ways(arm, arm.size, self.results) - _log_ways(arm, then.size, later.results)[:, None]
        )
        return floats(np.exp(np.maximum(log_chance, -200)))


def _log_ways(arm: CountedArm, size: float, counts: Array) -> Array:
    """The log of the factor in the chance of a count that does not depend on the truth."""
    rest = gammaln(size + 1) - gammaln(size - counts + 1) if arm.family is Beta else counts * np.log(size)
    return floats(rest - gammaln(counts + 1))


def follow(looks: Sequence[Look], treatment: Sequence[Truth], control: Sequence[Truth], link: Link) -> Course:
    """The truths are paired: each true value, and each design prior, of `treatment` with that of `control`.

    >>> from counterprior.distributions import Flat
    >>> from counterprior.distributions.links import IDENTITY
    >>> from counterprior.simulation.design.arms import Criterion
    >>> from counterprior.simulation.design.boundary import Design
    >>> twice = [Look(Design(NormalArm(Flat(), se), None, [Criterion(0, 0.975)])) for se in (2**0.5, 1)]
    >>> follow(twice, [np.zeros(1)], [], IDENTITY).success.round(4).tolist()
    [[0.025], [0.0166]]
    """
    found, every_limit, moments = [], [], []
    earlier: tuple[_Axis, _Axis] | None = None
    # The chance of having come this far, if futility is obeyed and if it is not.
    reached = [floats(1), floats(1)]
    ever_futile = any(look.futility or look.predictive_below for look in looks)
    for place in progress.track(range(len(looks)), "Following the looks"):
        ends = stopping_limits(looks[place], looks[-1].design, treatment, control)
        columns, rows = _axes(looks, place, treatment, control, ends)
        if earlier:
            across, down = earlier[0].given(columns).T, earlier[1].given(rows)
            carried = [down @ table @ across for table in reached[: 1 + ever_futile]]
            reached = [carried[0], carried[-1]]
        low, high, first, last = ends(rows.results)
        success = columns.between(low, high)
        overlap = success - columns.between(np.maximum(low, first), np.minimum(high, last))
        futile = 1 - columns.between(first, last) - overlap
        treated, untreated = columns.chances(treatment), rows.chances(control)
        regions = reached[0] * success, reached[0] * futile, reached[1] * success, overlap
        found.append([np.sum((untreated @ region) * treated, axis=1) for region in regions])
        ended = reached[0] * (success + futile if place < len(looks) - 1 else np.ones_like(success))
        own, other = columns.errors(treatment, link), rows.errors(control, link)
        plain, once, twice = ((untreated * other**power) @ ended * treated for power in range(3))
        moments.append(
            [(plain * own - once).sum(axis=1), (plain * own**2 - 2 * once * own + twice).sum(axis=1)]
        )
        reached, earlier = [reached[0] * (1 - success - futile), reached[1] * (1 - success)], (columns, rows)
        every_limit.append(ends)
    success, futile, nonbinding, overlap = np.clip(np.swapaxes(found, 0, 1), 0, 1)
    bias, squares = np.sum(moments, axis=0)
    return Course(success, futile, nonbinding, overlap, bias, np.sqrt(squares), every_limit)


def _axes(
    looks: Sequence[Look], place: int, treatment: Sequence[Truth], control: Sequence[Truth], ends: Limits
) -> tuple[_Axis, _Axis]:
    """The treatment's, then the control's."""
    arm, other = looks[place].design.treatment, looks[place].design.control
    rows = _Axis(None, floats([np.nan]))
    if isinstance(arm, CountedArm):
        columns = _likely_counts(arm, treatment)
        rows = _likely_counts(other, control) if other else rows
    else:
        fineness = _fineness(looks, place)
        (lowest, highest), step = arm.span(treatment), fineness * arm.se / _NODES_IN_AN_SD
        _require_few_enough((highest - lowest) / step)
        columns = _Axis(arm, np.arange(lowest, highest + step, step), step)
        if other:

            def boundary(results: Array) -> Array:
                table = ends(results)
                finite = np.isfinite(table[:, 0])
                return floats(table[finite].mean(axis=0)) if finite.any() else np.zeros_like(results)

            rows = _Axis(other, *control_rule(arm, other, control, boundary, fineness / 1.5))
    _require_few_enough(max(len(columns.results), len(rows.results)))
    return columns, rows


def _require_few_enough(results: float) -> None:
    what = "results of one arm at one look, over the true values and design priors"
    limits.require_within(int(results), limits.DESIGN_RESULTS, what)


def _likely_counts(arm: CountedArm, truths: Sequence[Truth]) -> _Axis:
    likely = np.concatenate(
        [np.flatnonzero(arm.chances(truth, arm.most(truth)).max(axis=0) > _NEGLIGIBLE) for truth in truths]
    )
    return _Axis(arm, np.arange(likely.min(), likely.max() + 1.0))


def _fineness(looks: Sequence[Look], place: int) -> float:
    """The least spread of a mean between this look and its neighbours, in standard errors at this look."""
    near = [looks[each].design for each in (place - 1, place + 1) if 0 <= each < len(looks)]
    here = looks[place].design
    ratios = [each.treatment.se / here.treatment.se for each in near]
    ratios += [each.control.se / here.control.se for each in near if each.control and here.control]
    return float(min([1.0, *(abs(ratio**2 - 1) ** 0.5 for ratio in ratios)]))
