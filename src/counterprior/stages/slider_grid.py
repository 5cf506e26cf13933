"""Read the estimate, the probabilities and the best action at every setting of some sliders."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.question import ANY_BENEFIT, Comparison
from counterprior.analysis.refitting import read_or_none
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Label, wording
from counterprior.findings.tables.core import PROBABILITY
from counterprior.findings.tables.decision import DECISION
from counterprior.formulas import Formula
from counterprior.models.base import Batches, family_of
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.priors.context import Direction
from counterprior.stages.curves import density, plotting_grid

Panel = dict[str, Any]
Refit = Callable[[Sequence[Array]], Case]
Readings = dict[str, Array]

_CURVE_POINTS = 70


@dataclass(frozen=True)
class Slider:
    """`listed` has the setting of each of the panel's listed analyses, or NaN. The first is where it opens."""

    title: str
    values: Array
    listed: Array
    label: Label = wording.PLAIN

    def with_stops(self) -> "Slider":
        """The same number of steps, or a few more, among which is each listed setting."""
        stops = np.unique(self.listed[np.isfinite(self.listed)])
        nearest = np.abs(self.values[:, None] - stops).argmin(axis=0)
        return self.at(np.union1d(np.delete(self.values, nearest), stops))

    def at(self, values: Array) -> "Slider":
        return Slider(self.title, values, self.listed, self.label)

    @property
    def places(self) -> Array:
        """The step nearest to each listed setting."""
        settings = np.clip(np.nan_to_num(self.listed), self.values[0], self.values[-1])
        return np.asarray(np.abs(self.values[:, None] - settings).argmin(axis=0))


def prior_on(case: Case, parameter: str) -> Distribution | None:
    return case.priors.get(parameter) or case.priors.get(family_of(parameter))


class Grid:
    """Tabulates an analysis over the settings of sliders. `name` is the quantity that the panels show."""

    def __init__(self, sweep: Sweep, findings: Findings, name: str) -> None:
        self.sweep, self.findings, self.name, self.label = sweep, findings, name, findings.label(name)
        rows = findings.rows(PROBABILITY, **sweep.primary.tag)
        self.statements = {row["title"] or row["statement"]: sweep.formula(row["statement"]) for row in rows}
        self.conclusion = next(
            (
                title
                for title, each in self.statements.items()
                if sweep.conclusion and each.text == sweep.conclusion.text
            ),
            None,
        )
        if not self.statements and family_of(name) == "effect":
            self.statements = _sides_of_no_effect(name, self.label.scale == "log", sweep.evidence.direction)
            # With a margin, benefit is not the question.
            if ANY_BENEFIT in self.statements and sweep.question.margin is None:
                self.conclusion = ANY_BENEFIT
        self.actions = [row["action"] for row in findings.rows(DECISION, reliable=True, **sweep.primary.tag)]
        self.decision = None
        if self.actions:
            from counterprior.stages.decision.section import Decision

            self.decision = Decision(sweep)
        self.cases = [case for case in sweep.prior_cases if case.fit.accuracy.reliable]
        self.x = self.values(_CURVE_POINTS)

    @property
    def at_once(self) -> bool:
        """Whether all settings can be fitted as one batch: nothing to be read needs draws of each."""
        simple = all(set(each.names) <= {self.name, "ratio"} for each in self.statements.values())
        return isinstance(self.sweep.primary.model, Batches) and simple and not self.decision

    def values(self, points: int) -> Array:
        """Even steps over the quantity's posteriors, and well beyond them."""
        posteriors = [case.fit[self.name] for case in self.cases]
        return plotting_grid(posteriors, self.sweep.evidence.marks(), 0.6, points)

    def dials_in(self, case: Case) -> list[str]:
        return [
            *self.sweep.dials_in(case, *self.statements.values()),
            *(self.decision.dials_in(case) if self.decision else ()),
        ]

    def tabulate(
        self,
        sliders: Sequence[Slider],
        refit: Refit,
        listed: Sequence[Case],
        parameter: str,
        *,
        at_once: bool = False,
    ) -> Panel:
        """The readings at each setting that can be computed, and those of the `listed` analyses themselves.

        `parameter` is the one whose prior is shown.
        """
        sliders = [slider.with_stops() for slider in sliders]
        grids = np.meshgrid(*(slider.values for slider in sliders), indexing="ij")
        shape = grids[0].shape
        if at_once:
            found = self._read(parameter, refit(grids), shape)
        else:
            settings = ([np.asarray(grid[index]) for grid in grids] for index in np.ndindex(shape))
            found = self._one_by_one(parameter, [partial(refit, setting) for setting in settings], shape)
        kept = _computable(found["reliable"] == 1, [int(slider.places[0]) for slider in sliders])
        sliders = [slider.at(slider.values[steps]) for slider, steps in zip(sliders, kept, strict=True)]
        cases = [partial(lambda case: case, case) for case in listed]
        return {
            "quantity": self.name,
            "parameter": parameter,
            "sliders": sliders,
            "x": self.x,
            "marks": self.sweep.evidence.marks(),
            "certainty": self.sweep.question.certainty,
            "conclusion": self.conclusion,
            "statements": list(self.statements),
            "actions": self.actions,
            "cells": {key: values[np.ix_(*kept)] for key, values in found.items()},
            "listed": self._one_by_one(parameter, cases, (len(cases),)),
        }

    def _read(self, parameter: str, case: Case, shape: tuple[int, ...] = ()) -> Readings:
        level, posterior, points = self.sweep.question.level, case.fit[self.name], leading(self.x, len(shape))
        found = dict(zip(("lower", "upper"), posterior.interval(level), strict=True))
        found |= {"median": posterior.median, "reliable": floats(case.fit.accuracy.reliable)}
        curves = {"density": density(posterior, points)}
        if (prior := prior_on(case, parameter)) is not None and prior.proper:
            found["prior_lower"], found["prior_upper"] = prior.interval(level)
            if parameter == self.name:
                curves["prior_density"] = density(prior, points)
        if self.decision:
            utilities = self.decision.problem(case.dials).expected_utility(case.fit)
            found["best"] = floats(np.argmax([utilities[action] for action in self.actions]))
        for name, each in self.statements.items():
            found[f"P:{name}"] = self.sweep.probability(case.fit, each, case.dials)
        return {key: np.broadcast_to(values, shape) for key, values in found.items()} | {
            key: np.moveaxis(np.broadcast_to(heights, (len(self.x), *shape)), 0, -1)
            for key, heights in curves.items()
        }

    def _one_by_one(
        self, parameter: str, refits: Sequence[Callable[[], Case]], shape: tuple[int, ...]
    ) -> Readings:
        """A setting that cannot be fitted is NaN throughout, and so not reliable."""
        found: Readings = {}
        work = list(zip(np.ndindex(shape), refits, strict=True))
        for index, refit in progress.track(work, "Preparing the sliders"):
            for key, value in (read_or_none(refit, partial(self._read, parameter)) or {}).items():
                found.setdefault(key, np.full((*shape, *np.shape(value)), np.nan))[index] = value
        if not found:
            raise NotAvailable("No setting of the sliders could be fitted.")
        return found


def _computable(reliable: Array, start: Sequence[int]) -> list[Array]:
    """The steps of each slider to keep, so that every combination is reliable. The worst go first.

    >>> _computable(np.array([[True, True, False], [True, True, False], [False, True, False]]), [0, 0])
    [array([0, 1]), array([0, 1])]
    """
    failed = ~reliable
    failed[tuple(start)] = False  # the listed analysis stands there
    kept = [np.arange(size) for size in failed.shape]
    while (left := failed[np.ix_(*kept)]).any():
        _, axis, place = max(
            (left.take(place, axis).mean(), axis, place)
            for axis, steps in enumerate(kept)
            for place, step in enumerate(steps)
            if step != start[axis]
        )
        kept[axis] = np.delete(kept[axis], place)
    if all(len(steps) == 1 for steps in kept):
        raise NotAvailable("No other setting of the sliders could be fitted.")
    return kept


def _sides_of_no_effect(name: str, ratio: bool, direction: Direction | None) -> dict[str, Formula]:
    """Statements for one comparison of a network: titled as reported, and read on the analysis scale."""
    titles, texts = (Comparison("", each, direction).statements("x") for each in (ratio, False))
    subject = {"x": Formula(name, ast.Name(name))}
    return {
        title: Formula(text).substitute(subject) for title, text in zip(titles, texts.values(), strict=True)
    }
