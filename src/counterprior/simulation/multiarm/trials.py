"""Follow a batch of simulated trials through their looks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.decision.stages import Rules, apply_rules
from counterprior.distributions.parts import Parts
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import Criterion
from counterprior.simulation.multiarm.likelihoods import Data, kernel_of
from counterprior.simulation.multiarm.patients import Truth
from counterprior.simulation.multiarm.posteriors import Posteriors, posteriors

FIRST_UNITS = 3  # that every arm has by the first look, so that each has a spread
_TIE = 1e-7


@dataclass(frozen=True)
class Protocol:
    """`units` are the patients, or clusters, of each stage. An arm's utility is `sign` × its value − its handicap.

    Allocation is in proportion to `weights` × P(best)^`adaptive`. `success` and `futility` hold each look's
    criteria; one for futility is met when its probability is under its `certainty`.
    """

    arms: tuple[str, ...]
    control: int | None
    units: tuple[int, ...]
    sign: int
    handicaps: Array
    weights: Array
    rules: Rules
    success: Sequence[Sequence[Criterion]]
    futility: Sequence[Sequence[Criterion]]
    adaptive: float = 0
    blocked: bool = True
    reallocate: bool = True

    @property
    def experimental(self) -> Array:
        return np.array([arm != self.control for arm in range(len(self.arms))])

    @property
    def tests_against_control(self) -> bool:
        return any(self.success)

    def utilities(self, values: Array) -> Array:
        return floats((self.sign * values.T - self.handicaps).T)


@dataclass(frozen=True)
class Analysis:
    priors: Sequence[Parts]
    likelihood: str
    settings: dict[str, float]


@dataclass(frozen=True)
class Ends:
    """How trials ended: at which `look`, on which arm, and which arms were `declared` successes or winners."""

    look: Array
    chosen: Array
    declared: Array
    dropped: Array
    units: Array
    estimates: Array


def run_trials(
    protocol: Protocol, analysis: Analysis, truth: Truth, drawn: Sequence[Array], seed: Sequence[int]
) -> Ends:
    """`drawn` holds each stage's patients. The `seed` is for their allocation."""
    shape = len(protocol.arms), len(drawn[0])
    ends = Ends(*np.zeros((2, shape[1]), int), *np.zeros((2, *shape), bool), *np.zeros((2, *shape)))
    going, still_open, p_best = np.arange(shape[1]), np.ones(shape, bool), np.ones(shape)
    data, entered = Data(np.zeros((4, *shape))), 0
    keep = np.array([arm in protocol.rules.keep for arm in protocol.arms])[:, None]
    experimental = protocol.experimental[:, None]
    for look, units in enumerate(protocol.units):
        rng = np.random.default_rng([*seed, look])
        allocated = _allocate(protocol, look, _shares(protocol, still_open, p_best), rng)
        values = truth.at((entered + units / 2) / sum(protocol.units))
        _treat(
            data, truth, drawn[look][going], allocated, still_open, values, analysis.likelihood == "student_t"
        )
        entered += units
        means, p_best, succeeds, futile = _analyse(protocol, analysis, look, data, truth, still_open)
        utilities = protocol.utilities(means)
        chosen = _leader(utilities, still_open)
        thresholds = protocol.rules.drop_below[look], protocol.rules.select_above[look]
        dropped, stops = apply_rules(p_best, chosen, still_open, keep, *thresholds)
        declared = stops & np.equal.outer(np.arange(shape[0]), chosen) & experimental
        if protocol.tests_against_control:
            declared = succeeds & still_open & experimental
            won = np.asarray(declared.any(axis=0))
            chosen = np.where(won, _leader(utilities, declared), protocol.control or 0)
            # An arm that was selected goes on alone against the control, until it meets the criteria.
            dropped |= (
                stops & experimental & np.not_equal.outer(np.arange(shape[0]), _leader(utilities, still_open))
            )
            stops = won
        dropped = (dropped | (futile & experimental)) & still_open & ~declared
        last = look == len(protocol.units) - 1
        still_open = still_open if last else still_open & ~dropped
        if (none_left := ~(still_open & experimental).any(axis=0)).any():
            chosen = np.where(none_left, protocol.control or 0, chosen)
        ending = stops | none_left | last
        for whole, part in zip(
            vars(ends).values(),
            (np.full(len(going), look), chosen, declared, ~still_open, data.sums[0], means),
            strict=True,
        ):
            whole[..., going[ending]] = part[..., ending]
        if ending.all():
            break
        going, still_open, p_best, data = (
            going[~ending],
            still_open[:, ~ending],
            p_best[:, ~ending],
            data.only(~ending),
        )
    return ends


def _leader(utilities: Array, among: Array) -> Array:
    """The first of any that are tied, as for real data."""
    top = np.where(among, utilities, -np.inf).max(axis=0)
    return np.asarray(
        (among & (utilities >= top - _TIE * np.ptp(utilities, axis=0) - 1e-12 * abs(top))).argmax(axis=0)
    )


def _shares(protocol: Protocol, still_open: Array, p_best: Array) -> Array:
    """Each arm's share of the next stage. The control keeps its share however the others adapt."""
    weights = protocol.weights[:, None] * (still_open | (not protocol.reallocate))
    if protocol.adaptive:
        others = protocol.experimental
        favoured = weights[others] * np.maximum(p_best[others], 1e-9) ** protocol.adaptive
        weights[others] = favoured * weights[others].sum(axis=0) / favoured.sum(axis=0)
    return floats(weights / weights.sum(axis=0))


def _allocate(protocol: Protocol, look: int, shares: Array, rng: np.random.Generator) -> Array:
    """Blocks give each arm its share to within one unit, and on average exactly."""
    units = protocol.units[look]
    if protocol.blocked:
        limits = np.floor((units * shares.cumsum(axis=0)).round(9) + rng.random(shares.shape[1]))
        return np.asarray(np.diff(limits, axis=0, prepend=0), dtype=int)
    first = 0 if look else FIRST_UNITS
    left = np.maximum(units * shares - first, 0)
    counts = rng.multinomial(units - first * len(shares), ((left + 1e-300) / (left + 1e-300).sum(axis=0)).T)
    return np.asarray(first + counts.T)


def _treat(
    data: Data,
    truth: Truth,
    drawn: Array,
    allocated: Array,
    still_open: Array,
    values: Array,
    keep_patients: bool,
) -> None:
    """Add a stage. Each arm takes the next of its units, and those of a dropped arm are never enrolled."""
    (arms, trials), counts = allocated.shape, allocated.T.ravel()
    outcomes = truth.outcomes(drawn.reshape(-1, drawn.shape[-1]), np.tile(values, trials).repeat(counts))
    filled = counts > 0
    starts = (counts.cumsum() - counts)[filled]

    def by_arm(of_units: Array) -> Array:
        sums = np.zeros(len(counts))
        sums[filled] = np.add.reduceat(of_units, starts, dtype=float)
        return sums.reshape(trials, arms).T

    single = outcomes.shape[1] == 1
    totals = outcomes[:, 0] if single else outcomes.sum(axis=1)
    total = by_arm(totals)
    unit_squares = total if totals.dtype == bool else by_arm(totals**2)
    squares = unit_squares if single else by_arm((outcomes**2).sum(axis=1))
    data.sums += np.stack([allocated, total, unit_squares, squares]) * still_open
    if keep_patients:
        arm = np.where(still_open.T, np.arange(arms), -1).ravel().repeat(counts * outcomes.shape[1])
        data.patients.append((outcomes.reshape(trials, -1), arm.reshape(trials, -1)))


def _analyse(
    protocol: Protocol, analysis: Analysis, look: int, data: Data, truth: Truth, still_open: Array
) -> tuple[Array, Array, Array, Array]:
    """Posterior means and P(best); and whether each arm meets all criteria for success, or any for futility."""
    means, p_best = np.zeros((2, *still_open.shape))
    succeeds, futile = np.zeros((2, *still_open.shape), bool)
    ranked = protocol.adaptive or protocol.rules.drop_below[look] or protocol.rules.select_above[look]

    def excess(fit: Posteriors, criterion: Criterion) -> Array:
        above = fit.exceeds(protocol.control or 0, criterion.threshold, criterion.link)
        return floats((above if criterion.above else 1 - above) - criterion.certainty)

    for trials, fit in posteriors(
        kernel_of(analysis.likelihood, analysis.settings, data, truth), analysis.priors
    ):
        means[:, trials] = fit.means
        if ranked:
            p_best[:, trials] = fit.best(protocol.sign, protocol.handicaps, still_open[:, trials]).clip(0, 1)
        if criteria := protocol.success[look]:
            succeeds[:, trials] = np.all([excess(fit, each) > _TIE for each in criteria], axis=0)
        for criterion in protocol.futility[look]:
            futile[:, trials] |= excess(fit, criterion) < -_TIE
    return means, p_best, succeeds, futile
