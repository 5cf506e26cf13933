"""The likelihood of a trial's effect, with the arms' level integrated out."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from counterprior.distributions import Distribution, Gridded
from counterprior.distributions.base import Support
from counterprior.distributions.links import IDENTITY, Link
from counterprior.errors import NotAvailable
from counterprior.models.observed import Observed, OneParameterLikelihood
from counterprior.numerics.arrays import Array, floats, join_leading, leading
from counterprior.numerics.panels import TO_SERIES, Interpolant, combine, interpolant, polynomials

TOLERANCE = 1e-7
SCORES = np.linspace(-5, 5, 81)
# Past a log ratio of this size the log-likelihood is a straight line.
_LOG_REACH = 20.0
_MOST_CONTROL_PRIORS = 128


@dataclass(frozen=True)
class Arms:
    treatment: Observed
    control: Observed
    link: Link

    def control_range(self, effect: Array, control: Distribution) -> Support:
        """The control values that keep both arms possible: a risk ratio of 2 needs a control risk under ½."""
        lower, upper = (self.link.shift(end, -effect) for end in self.treatment.support)
        return np.maximum(lower, control.support[0]), np.minimum(upper, control.support[1])


class EffectLikelihood(OneParameterLikelihood):
    """L(effect), tabulated once. `control_marks` show where the control arm's parameter lies, within `reach`."""

    def __init__(self, arms: Arms, control_marks: Array, reach: Support, shape: tuple[int, ...]) -> None:
        if np.prod(shape) > _MOST_CONTROL_PRIORS:
            raise NotAvailable("There are too many priors on the control arm to integrate over at once.")
        self.arms, self.shape = arms, shape
        link, (lowest, highest) = arms.link, arms.treatment.support
        self.support = link(lowest) - link(reach[1]), link(highest) - link(reach[0])
        self._control_marks = join_leading([control_marks], shape)
        self._treatment_marks = join_leading([arms.treatment.landmarks()], shape)
        self._quantile_series: dict[int, Array] = {}

    @abstractmethod
    def control_given(self, effect: Array) -> Gridded:
        """The control arm's posterior, whose normaliser is L(effect); `effect` has one axis before the batch."""

    @abstractmethod
    def linked_control(self, effect: Array, probabilities: Array) -> Array:
        """Quantiles of the control arm's parameter on the link scale, at each effect."""

    def _exact(self, effect: Array) -> Array:
        return floats(self.control_given(effect).log_normaliser)

    def tabulated_control(self, effect: Array) -> Array:
        """Those quantiles at the normal `SCORES`, shaped (score, effect).

        They do not depend on the effect's prior, so they are worked out once for each panel of the table.
        """
        panels = self._table.panels
        cells, place = panels.locate(effect, self._table.members)
        if new := sorted(set(cells.tolist()) - set(self._quantile_series)):
            points = panels.points[:, new, 0]
            values = self.linked_control(points.ravel(), ndtr(SCORES)).T.reshape(*points.shape, -1)
            self._quantile_series |= zip(new, combine(TO_SERIES, values).swapaxes(0, 1), strict=True)
        series = np.stack([self._quantile_series[cell] for cell in cells.tolist()])
        return floats(np.einsum("ets,et->se", series, polynomials(place)))

    def landmarks(self) -> Array:
        return self._landmarks

    @cached_property
    def _landmarks(self) -> Array:
        treatment, control = self.arms.link(self._treatment_marks), self.arms.link(self._control_marks)
        control = np.where(np.isfinite(control), control, np.median(control, axis=0))
        centre = np.median(treatment, axis=0) - np.median(control, axis=0)
        spread = (
            np.hypot(treatment[-3] - treatment[2], np.subtract(*np.quantile(control, [0.7, 0.3], axis=0))) / 4
        )
        return floats(centre + spread * leading([-9, -4, 0, 4, 9], len(self.shape)))

    @cached_property
    def tabulated_range(self) -> Support:
        marks = self.landmarks()
        reach = (
            1e3 * np.abs(marks).max(axis=0) if self.arms.link is IDENTITY else np.full(self.shape, _LOG_REACH)
        )
        margin = 1e-5 * (marks[-1] - marks[0])
        return np.maximum(self.support[0] + margin, -reach), np.minimum(self.support[1] - margin, reach)

    @cached_property
    def _table(self) -> Interpolant:
        def exact(effect: Array) -> Array:
            return floats(np.maximum(self._exact(effect), -1e12))

        # The range of the control parameter has a kink at no effect.
        edges = join_leading([self.landmarks(), [0.0], np.stack(self.tabulated_range)])
        return interpolant(exact, np.sort(np.clip(edges, *self.tabulated_range), axis=0), TOLERANCE)

    @cached_property
    def _end_slopes(self) -> tuple[Array, Array]:
        """How fast the log-likelihood falls beyond each end of the table: not at all, if no event bounds it."""
        lower, upper = self.tabulated_range
        step = (upper - lower) / 100
        values = self._table(np.array([lower + step, upper - step, lower, upper]))
        falls = (values[:2] - values[2:]) / step
        first, last = (np.where(fall * (upper - lower) > 0.05, fall, 0) for fall in falls)
        return first, last

    def log_likelihood(self, x: Array) -> Array:
        (lower, upper), (first, last) = self.tabulated_range, self._end_slopes
        values = self._table(x) - first * np.maximum(lower - x, 0) - last * np.maximum(x - upper, 0)
        return np.where((self.support[0] <= x) & (x <= self.support[1]), values, -np.inf)


class ControlLikelihood(EffectLikelihood):
    """L(effect) = ∫ control(c) × L_treatment(c shifted by the effect)^power dc.

    `control` is the control parameter's distribution given its own arm alone.
    """

    def __init__(self, arms: Arms, control: Distribution, power: Array) -> None:
        self.control, self.power = control, power
        shape = np.broadcast_shapes(control.batch_shape, power.shape)
        super().__init__(arms, control.landmarks(), control.support, shape)

    def control_given(self, effect: Array) -> Gridded:
        arms = self.arms

        def log_density(control: Array) -> Array:
            treatment = np.clip(arms.link.shift(control, effect), *arms.treatment.support)
            return floats(
                self.control.log_pdf(control) + self.power * arms.treatment.log_likelihood(treatment)
            )

        marks = [self._control_marks[:, None], arms.link.shift(self._treatment_marks[:, None], -effect)]
        reach = arms.control_range(effect, self.control)
        return Gridded(log_density, marks, reach, tolerance=TOLERANCE)

    def linked_control(self, effect: Array, probabilities: Array) -> Array:
        return self.arms.link(self.control_given(effect).quantiles(probabilities))
