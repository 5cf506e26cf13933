"""From parameters to each arm's survival curve, and the quantities that are read from it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from counterprior.models.base import Draws
from counterprior.models.general import Quantity, columns, in_chunks
from counterprior.models.survival.condensing import condensed
from counterprior.models.survival.data import Background, Patients
from counterprior.models.survival.piecewise import Piecewise
from counterprior.models.survival.standard import Standard
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.quadrature import gauss_legendre

Hazard = Standard | Piecewise

_PATTERNS = 6  # values of the covariates' predictor that stand for all the patients
_SLICES = 12  # of the time in which an effect wanes
_SEARCH = 9.0  # a median is sought within so many log units of the typical time
_AT_A_TIME = re.compile(r"survival\[\s*(.+?)\s*,\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*\]")


@dataclass(frozen=True)
class Outlook:
    """What is asked of the curves. `discount` is a continuous rate for one unit of time, if that unit is known."""

    horizon: float
    times: Sequence[float] = ()
    discount: float | None = None
    year: float = 1.0  # the years in one unit of time


def survival_name(arm: str, time: float) -> str:
    return f"survival[{arm}, {time:.10g}]"


def arm_and_time(name: str) -> tuple[str, float] | None:
    """The parts of a name such as "survival[Placebo, 5]"."""
    match = _AT_A_TIME.fullmatch(name)
    return (match[1], float(match[2])) if match else None


class Projection(Mapping[str, Quantity]):
    """The quantities by name. It also knows survival at any time that it does not list.

    A curve is the mean over the trial's patients, had they all had that arm. Between the two times of `waning`,
    a treated arm's log hazard moves in a straight line to the control's.
    """

    def __init__(
        self,
        hazard: Hazard,
        outlook: Outlook,
        background: Background | None,
        waning: tuple[float, float] | None,
    ) -> None:
        self.hazard, self.outlook, self.background, self.waning = hazard, outlook, background, waning
        self.patients: Patients = hazard.patients
        self._named = dict(self._quantities())

    def __getitem__(self, name: str) -> Quantity:
        if name in self._named:
            return self._named[name]
        if (parts := arm_and_time(name)) and parts[0] in self.patients.arms:
            return partial(self._at, self.patients.arms.index(parts[0]), parts[1])
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    @np.errstate(all="ignore")
    def survival(self, draws: Draws, arm: int, times: Array) -> Array:
        """(draw, time)."""
        width = len(times) * (_PATTERNS if self.patients.coefficients else 1)
        return in_chunks(lambda some: self._survival(some, arm, times), draws, width)

    def _quantities(self) -> Iterator[tuple[str, Quantity]]:
        patients, outlook = self.patients, self.outlook
        nodes, weights = self._rule
        areas = {"rmst": weights, "_within": weights * (nodes < patients.follow_up)}
        if outlook.discount is not None:
            areas["life_years"] = outlook.year * weights * np.exp(-outlook.discount * nodes)
        yield from self.hazard.workings.items()
        yield "_mixture", self._mixture
        for arm, name in enumerate(patients.arms):
            yield f"_curve[{name}]", partial(self.survival, arm=arm, times=nodes)
            for family, area in areas.items():
                yield f"{family}[{name}]", partial(_weighted, f"_curve[{name}]", area)
            yield f"median[{name}]", partial(self._median, arm)
            for time in outlook.times:
                yield survival_name(name, time), partial(self._at, arm, time)
        control = patients.arms[0]
        for arm, name in list(enumerate(patients.arms))[1:]:
            named = partial(patients.against_control, arm=arm)
            yield named("ratio"), partial(_exp, named("effect"))
            contrasts = {"difference": "rmst", "difference_within": "_within", "median_difference": "median"}
            contrasts |= {"life_years_difference": "life_years"} if "life_years" in areas else {}
            for contrast, family in contrasts.items():
                yield named(contrast), partial(_less, f"{family}[{name}]", f"{family}[{control}]")
            yield named("difference_beyond"), partial(_less, named("difference"), named("difference_within"))
            for time in outlook.times:
                pair = survival_name(name, time), survival_name(control, time)
                yield (
                    patients.against_control("survival_difference", arm, f"{time:.10g}"),
                    partial(_less, *pair),
                )

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        """Nodes and weights to the horizon, in panels that end wherever the curve may turn."""
        patients, horizon, knots = self.patients, self.outlook.horizon, self.hazard.knots
        end = patients.follow_up
        early = np.quantile(patients.time[patients.event], [0.1, 0.5, 0.95])
        late = np.geomspace(end, horizon, int(np.ceil(np.log(max(horizon / end, 1)) / np.log(2.5))) + 1)
        edges = np.unique(np.minimum([0, *early, *knots, *late, *(self.waning or ()), horizon], horizon))
        nodes, weights = gauss_legendre(3 if len(knots) > 8 else 5)
        lengths = np.diff(edges)[:, None]
        return (edges[:-1, None] + lengths * nodes).ravel(), (lengths * weights).ravel()

    def _mixture(self, draws: Draws) -> Array:
        """What the covariates add to the predictor, and the share of patients with each: (draw, 2, pattern)."""
        if not self.patients.coefficients:
            return np.broadcast_to([[0.0], [1.0]], (len(draws["intercept"]), 2, 1))
        rows, places = self.patients.patterns
        shares = np.bincount(places) / len(places)
        if rows.shape[1] == 1:
            # A coefficient only scales its covariate's own rule.
            rows, (shares,) = condensed(rows.T, shares, _PATTERNS)
            rows = rows.T

        def of(some: Draws) -> Array:
            return np.stack(
                condensed(columns(some, self.patients.coefficients) @ rows.T, shares, _PATTERNS), 1
            )

        return in_chunks(of, draws, 2 * len(rows))

    def _at(self, arm: int, time: float, draws: Draws) -> Array:
        return self.survival(draws, arm, floats([time]))[:, 0]

    def _survival(self, draws: Draws, arm: int, times: Array) -> Array:
        """`times` are shared, or else one for each draw, shaped (draw, 1, 1)."""
        mixture = draws["_mixture"]

        def cumulative(arm: int, times: Array) -> Array:
            return -self.hazard.log_survival(draws, arm, times, mixture[:, 0])

        total = (
            self._waned(cumulative, arm, times, *self.waning)
            if self.waning and arm
            else cumulative(arm, times)
        )
        if self.background:
            total = total + self.background.cumulative(times)
        return floats(np.einsum("dp,dpt->dt", mixture[:, 1], np.exp(-total)))

    def _waned(
        self, cumulative: Callable[[int, Array], Array], arm: int, times: Array, start: float, stop: float
    ) -> Array:
        def bounded(arm: int, times: Array) -> Array:
            return floats(np.minimum(cumulative(arm, times), 700))  # so that a curve at zero has increments

        edges = np.linspace(start, stop, _SLICES + 1)
        lost = (np.arange(_SLICES) + 0.5) / _SLICES
        own, control = bounded(arm, edges), bounded(0, edges)
        rises = [np.maximum(np.diff(each), 1e-300) for each in (own, control)]
        blended = rises[0] ** (1 - lost) * rises[1] ** lost
        reached = own[..., :1] + np.concatenate(
            [np.zeros_like(own[..., :1]), blended.cumsum(axis=-1)], axis=-1
        )
        # Within a slice, and for ever after the last, the hazard is a multiple of the control's.
        multiples = np.concatenate([blended / rises[1], np.ones_like(own[..., :1])], axis=-1)
        place = np.maximum(np.searchsorted(edges, times, side="right") - 1, 0)
        place = place[None, None] if times.ndim == 1 else place
        base, multiple, passed = (
            np.take_along_axis(each, place, -1) for each in (reached, multiples, control)
        )
        return np.where(times <= start, bounded(arm, times), base + multiple * (bounded(0, times) - passed))

    def _median(self, arm: int, draws: Draws) -> Array:
        """Infinite for a curve that never falls to a half."""

        def gap(log_time: Array) -> Array:
            alive = self._survival(draws, arm, np.exp(log_time)[:, None, None])[:, 0]
            return floats(np.clip(np.log(-np.log(np.minimum(alive, 1)) / np.log(2)), -30, 30))

        centre = np.full(len(draws["intercept"]), np.log(self.patients.typical))
        low, high = centre - _SEARCH, centre + _SEARCH
        below, above = np.full(len(centre), -30.0), gap(high)
        beyond = np.where(above < 0, np.inf, 0 * above)
        for step in range(9):
            # The log cumulative hazard is nearly straight in log time, once the bracket is short.
            share = 0.5 if step < 6 else np.nan_to_num(below / (below - above), posinf=0, neginf=0).clip(0, 1)
            middle = low + share * (high - low)
            found = gap(middle)
            low, below = np.where(found < 0, [middle, found], [low, below])
            high, above = np.where(found < 0, [high, above], [middle, found])
        return floats(np.exp(middle) + beyond)


def _weighted(name: str, weights: Array, draws: Draws) -> Array:
    return floats(draws[name] @ weights)


def _less(first: str, second: str, draws: Draws) -> Array:
    return floats(draws[first] - draws[second])


def _exp(name: str, draws: Draws) -> Array:
    return floats(np.exp(draws[name]))
