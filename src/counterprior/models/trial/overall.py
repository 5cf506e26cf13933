"""A prior on the risk or rate of both arms together, which favours neither arm.

The overall risk is the arms' average, weighted by their sizes. The total count informs it and the split of that count
informs the effect, so its prior hardly touches the effect; for rates it does not touch it at all.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Gridded, Mixture
from counterprior.distributions.base import Support
from counterprior.distributions.links import IDENTITY, LOG, LOGIT
from counterprior.errors import InputError
from counterprior.likelihoods import binomial
from counterprior.models.base import CountPredictive, Statistic
from counterprior.models.observed import Binomial, NormalEstimate, Poisson
from counterprior.models.predictive import statistic
from counterprior.models.trial.effect_likelihood import TOLERANCE, Arms, EffectLikelihood
from counterprior.numerics.arrays import Array, clip, exp_or_zero, floats, join_leading
from counterprior.numerics.contrasts import arm_estimate, contrast_of_counts
from counterprior.numerics.roots import find_root

# With more ways to split the events than this, the estimate is as good as normal.
_MOST_SPLITS = 400
_SLIGHT = 0.02  # of a power's distance from 1
# The control's posterior lies among the two arms' landmarks, so few panels need be spent beyond them.
_TAIL_STEPS = (3, 27, 1000)


class Overall:
    """The two arms' counts, and the map between (overall risk, effect) and the control arm on the link scale."""

    def __init__(self, arms: Arms, measure: str) -> None:
        if not (
            isinstance(arms.treatment, Binomial | Poisson) and isinstance(arms.control, Binomial | Poisson)
        ):
            raise InputError('a prior on "overall" needs counts of events. For means, put it on "control".')
        self.arms, self.measure, self.link = arms, measure, arms.link
        self.events = np.array([arms.treatment.events, arms.control.events], float)
        self.sizes = np.array([arms.treatment.size, arms.control.size], float)
        self.shares = self.sizes / self.sizes.sum()
        self.observed = type(arms.control)(self.events.sum(), self.sizes.sum())

    def risks(self, control: Array, effect: Array) -> tuple[Array, Array]:
        """The treatment's and the control's risk, from the control's on the link scale."""
        with np.errstate(over="ignore"):
            return self.link.inverse(control + effect), self.link.inverse(control)

    def value(self, control: Array, effect: Array) -> Array:
        treated, untreated = self.risks(control, effect)
        return floats(self.shares[0] * treated + self.shares[1] * untreated)

    def control_range(self, effect: Array) -> Support:
        """The control values, on the link scale, that keep both arms possible."""
        lowest, highest = self.link(self.observed.support)
        return lowest + np.maximum(-effect, 0), highest - np.maximum(effect, 0)

    def control_at(self, overall: Array, effect: Array) -> Array:
        """The control's value on the link scale. The overall risk lies between the arms', which brackets it."""
        linked = self.link(overall)
        if self.link is IDENTITY:
            return floats(linked - self.shares[0] * effect)
        if self.link is LOG:
            return floats(linked - np.logaddexp(np.log(self.shares[0]) + effect, np.log(self.shares[1])))
        if self.link is LOGIT and (np.abs(effect) < 300).all():
            return self._control_log_odds(overall, np.exp(effect))
        lower, upper = linked - np.maximum(effect, 0), linked - np.minimum(effect, 0)
        return find_root(lambda control: self.value(control, effect) - overall, lower, upper, tolerance=1e-9)

    def _control_log_odds(self, overall: Array, ratio: Array) -> Array:
        """With p the overall risk, the control's odds x solve ratio (1 − p) x² + b x = p."""
        b = (self.shares[0] - overall) * ratio + self.shares[1] - overall
        root = np.abs(b) + np.sqrt(b * b + 4 * ratio * overall * (1 - overall))
        with np.errstate(divide="ignore", invalid="ignore"):
            return floats(np.log(np.where(b > 0, 2 * overall / root, root / (2 * ratio * (1 - overall)))))

    def possible_share(self, effect: Distribution, overall: Distribution) -> Array:
        """The prior probability of the pairs that keep both arms possible."""
        if isinstance(effect, Mixture):
            return effect.average(lambda part: self.possible_share(part, overall))
        points, weights = (join_leading([each], overall.batch_shape) for each in effect.nodes())
        lowest, highest = (overall.cdf(self.value(end, points)) for end in self.control_range(points))
        return floats((weights * np.maximum(highest - lowest, 0)).sum(axis=0))

    def statistics(self, effect: Distribution, overall: Distribution) -> list[Statistic]:
        """The total count; then its split between the arms, which is what tests a prior on the effect."""
        total = statistic("overall", "result in both arms together", overall, self.observed)
        if not effect.proper:
            return total
        events, binary = self.events.sum(), isinstance(self.observed, Binomial)
        fewest, most = (max(events - self.sizes[1], 0), min(events, self.sizes[0])) if binary else (0, events)
        if most - fewest > _MOST_SPLITS:
            estimate = NormalEstimate(*contrast_of_counts(self.measure, self.events, self.sizes))
            return [*statistic("effect", "estimate", effect, estimate), *total]
        pmf = np.pad(self._splits(effect, np.arange(fewest, most + 1)), (int(fewest), 0))
        title = "result in the treatment arm, given the total"
        return [Statistic("effect", title, float(self.events[0]), CountPredictive(pmf)), *total]

    def _splits(self, effect: Distribution, counts: Array) -> Array:
        """The prior probability of each count in the treatment arm, given the total.

        Given the effect it is Fisher's noncentral hypergeometric, or for rates a binomial. A measure other than
        the odds ratio is converted to one at the observed overall risk.
        """
        others = self.events.sum() - counts
        cells = np.stack([counts, others]) + 0.5
        sizes = self.sizes[:, None] + (0 if isinstance(self.observed, Poisson) else 1)
        contrasts = np.subtract(*arm_estimate(self.measure, cells, sizes)[0])
        steps = np.interp(np.arange(3 * len(counts)) / 3, np.arange(len(counts)), contrasts)
        edges = np.unique(np.append(steps, effect.quantiles(ndtr(np.linspace(-5, 5, 200)))))
        points = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]])
        if isinstance(self.observed, Poisson):
            ways = binomial.log_constant(counts, self.events.sum())
            odds = points + np.log(self.sizes[0] / self.sizes[1])
        else:
            ways = binomial.log_constant(counts, self.sizes[0]) + binomial.log_constant(others, self.sizes[1])
            points = np.clip(points, *((-1, 1) if self.link is IDENTITY else (-30, 30)))
            control = self.control_at(floats((self.events.sum() + 0.5) / (self.sizes.sum() + 1)), points)
            odds = np.subtract(*LOGIT(np.clip(self.risks(control, points), 1e-15, 1 - 1e-15)))
        masses, found = np.diff(effect.cdf(edges), prepend=0, append=1), np.zeros(len(counts))
        # `ways` is concave, so the likeliest count is the one at which its slope cancels the log odds.
        likeliest = np.searchsorted(-np.diff(ways), odds)
        by_count = np.column_stack([ways, counts, -np.ones(len(counts))])
        by_point = np.stack([np.ones(len(odds)), odds, ways[likeliest] + counts[likeliest] * odds])
        # A block at a time stays within the cache.
        for block in np.array_split(np.flatnonzero(masses), 1 + len(counts) // 30):
            given = exp_or_zero(by_count @ by_point[:, block])
            found += given @ (masses[block] / given.sum(axis=0))
        return found


@dataclass(frozen=True)
class _Integrals:
    """The control's posterior at each of some effects, under the plain likelihood."""

    overall: Overall
    effect: Array
    given: Gridded

    @cached_property
    def _log_likelihoods(self) -> list[Array]:
        """Of each arm, at the nodes."""
        overall = self.overall
        arms, risks = (
            (overall.arms.treatment, overall.arms.control),
            overall.risks(self.given.nodes()[0], self.effect),
        )
        found = (arm.log_likelihood(clip(risk, *arm.support)) for arm, risk in zip(arms, risks, strict=True))
        return [clip(each, -1e100, np.inf) for each in found]

    def log_under(self, powers: tuple[Array, Array]) -> Array:
        """The log of each integral, were the arms' likelihoods raised to these powers."""
        weights, (treatment, control) = self.given.nodes()[1], self._log_likelihoods
        tilts = (powers[0] - 1) * treatment + (powers[1] - 1) * control
        usual = np.take_along_axis(tilts, weights.argmax(axis=0)[None], axis=0)[0]
        factors = np.einsum("ne,ne->e", weights, np.exp(clip(tilts - usual, -300, 300)))
        plain = self.given.log_normaliser
        return floats(np.where(np.isfinite(plain), plain + usual + np.log(factors), plain))


class OverallLikelihood(EffectLikelihood):
    """L(effect), with the overall risk integrated out under its prior. It is integrated on the link scale.

    Given the `plain` likelihood, one with powers near 1 reweights the nodes of its integrals.
    """

    def __init__(
        self,
        overall: Overall,
        prior: Distribution,
        powers: tuple[Array, Array],
        plain: "OverallLikelihood | None",
    ) -> None:
        self.overall, self.prior, self.powers = overall, prior, powers
        slight = all(power.ndim == 0 and abs(power - 1) <= _SLIGHT for power in powers)
        self._plain, self._integrals = plain if slight else None, dict[bytes, _Integrals]()
        arms, shape = overall.arms, np.broadcast_shapes(prior.batch_shape, *(power.shape for power in powers))
        super().__init__(arms, arms.control.landmarks(), arms.control.support, shape)

    def _exact(self, effect: Array) -> Array:
        if self._plain and (known := self._plain._integrals.get(effect.tobytes())):
            return known.log_under(self.powers)
        given = self.control_given(effect)
        if not self.shape and all(power == 1 for power in self.powers):
            self._integrals[effect.tobytes()] = _Integrals(self.overall, effect, given)
        return floats(given.log_normaliser)

    def control_given(self, effect: Array) -> Gridded:
        """The control's posterior on the link scale, at each effect."""
        overall, link = self.overall, self.arms.link

        def log_density(control: Array) -> Array:
            treated, untreated = (
                clip(risk, *overall.observed.support) for risk in overall.risks(control, effect)
            )
            slopes = link.log_inverse_slope(control + effect), link.log_inverse_slope(control)
            top, shares = np.maximum(*slopes), overall.shares
            return floats(
                self.prior.log_pdf(
                    clip(shares[0] * treated + shares[1] * untreated, *overall.observed.support)
                )
                + top
                + np.log(shares[0] * np.exp(slopes[0] - top) + shares[1] * np.exp(slopes[1] - top))
                + self.powers[0] * self.arms.treatment.log_likelihood(treated)
                + self.powers[1] * self.arms.control.log_likelihood(untreated)
            )

        # Every other landmark of the two arms, in order, cuts panels that are narrow enough.
        marks = join_leading(
            [link(self._control_marks[:, None]), link(self._treatment_marks[:, None]) - effect]
        )
        finite = np.sort(np.where(np.isfinite(marks), marks, marks[len(self._control_marks) // 2]), axis=0)
        reach = overall.control_range(effect)
        return Gridded(
            log_density, [finite[::2], finite[-1:]], reach, tolerance=TOLERANCE, tail_steps=_TAIL_STEPS
        )

    def linked_control(self, effect: Array, probabilities: Array) -> Array:
        return self.control_given(effect).quantiles(probabilities)
