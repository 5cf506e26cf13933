"""Read the estimate, the probabilities and the best action at every setting of some sliders."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.question import ANY_BENEFIT, Comparison
from counterprior.analysis.refitting import read_or_none
from counterprior.analysis.sweep import Sweep
from counterprior.errors import NotAvailable
from counterprior.findings import Findings
from counterprior.findings.tables.core import PROBABILITY
from counterprior.findings.tables.decision import DECISION
from counterprior.formulas import Formula
from counterprior.models.base import family_of
from counterprior.numerics.arrays import Array, floats, leading
from counterprior.priors.context import Direction
from counterprior.stages.curves import density, plotting_grid

Panel = dict[str, Any]
Refit = Callable[[Sequence[Array]], Case]

_CURVE_POINTS = 70


class Grid:
    """Tabulates an analysis over the settings of sliders. `name` is the quantity that the panels show."""

    def __init__(self, sweep: Sweep, findings: Findings, name: str) -> None:
        self.sweep, self.name, self.label = sweep, name, findings.label(name)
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
            self.conclusion = ANY_BENEFIT if ANY_BENEFIT in self.statements else None
        self.actions = [row["action"] for row in findings.rows(DECISION, **sweep.primary.tag)]
        self.decision = None
        if self.actions:
            from counterprior.stages.decision.section import Decision

            self.decision = Decision(sweep)
        self.x = self.values(_CURVE_POINTS)

    def values(self, points: int) -> Array:
        """Even steps over the quantity's posteriors, and well beyond them."""
        posteriors = [case.fit[self.name] for case in self.sweep.prior_cases if case.fit.accuracy.reliable]
        return plotting_grid(posteriors, self.sweep.evidence.marks(), 0.6, points)

    def dials_in(self, case: Case) -> list[str]:
        return [
            *self.sweep.dials_in(case, *self.statements.values()),
            *(self.decision.dials_in(case) if self.decision else ()),
        ]

    def tabulate(self, title: str, controls: list[Panel], refit: Refit, *, at_once: bool) -> Panel:
        """`at_once` fits all settings as one batch, unless something to be read would need draws of each."""
        grids = np.meshgrid(*(control["values"] for control in controls), indexing="ij")
        simple = all(set(each.names) <= {self.name, "ratio"} for each in self.statements.values())
        if at_once and simple and not self.decision:
            found = self._read(refit(grids), grids[0].shape)
        else:
            # Thinner steps keep the time down.
            controls = [_thinned(control) for control in controls] if at_once else controls
            found = self._one_by_one(
                refit, np.meshgrid(*(control["values"] for control in controls), indexing="ij")
            )
        panel: Panel = {"title": title, "quantity": self.name, "controls": controls, "x": self.x}
        panel |= {"marks": self.sweep.evidence.marks(), "certainty": self.sweep.question.certainty}
        panel |= {"conclusion": self.conclusion, "reliable": found.pop("reliable") == 1}
        panel["probabilities"] = {name: found.pop(f"P:{name}") for name in self.statements}
        if "prior_lower" in found:
            panel["prior"] = found.pop("prior_lower"), found.pop("prior_upper")
        if "best" in found:
            panel["action"] = np.array([*self.actions, None])[
                np.nan_to_num(found.pop("best"), nan=-1).astype(int)
            ]
        return panel | found

    def _read(self, case: Case, shape: tuple[int, ...] = ()) -> dict[str, Array]:
        level, posterior, points = self.sweep.question.level, case.fit[self.name], leading(self.x, len(shape))
        found = dict(zip(("lower", "upper"), posterior.interval(level), strict=True))
        found |= {"median": posterior.median, "reliable": np.full(shape, case.fit.accuracy.reliable)}
        found["density"] = np.moveaxis(density(posterior, points), 0, -1)
        if (prior := case.priors.get(self.name)) is not None and prior.proper:
            found["prior_density"] = np.moveaxis(prior.pdf(points), 0, -1)
            found["prior_lower"], found["prior_upper"] = prior.interval(level)
        if self.decision:
            utilities = self.decision.problem(case.dials).expected_utility(case.fit)
            found["best"] = floats(np.argmax([utilities[action] for action in self.actions]))
        return found | {
            f"P:{name}": self.sweep.probability(case.fit, each, case.dials)
            for name, each in self.statements.items()
        }

    def _one_by_one(self, refit: Refit, grids: Sequence[Array]) -> dict[str, Array]:
        """A setting that cannot be fitted is NaN throughout, and so not reliable."""
        found: dict[str, Array] = {}
        for index in progress.track(list(np.ndindex(grids[0].shape)), "Preparing the sliders"):
            setting = [np.asarray(grid[index]) for grid in grids]
            for key, value in (read_or_none(partial(refit, setting), self._read) or {}).items():
                found.setdefault(key, np.full((*grids[0].shape, *np.shape(value)), np.nan))[index] = value
        if not found:
            raise NotAvailable("No setting of the sliders could be fitted.")
        return found


def _sides_of_no_effect(name: str, ratio: bool, direction: Direction | None) -> dict[str, Formula]:
    """Statements for one comparison of a network: titled as reported, and read on the analysis scale."""
    titles, texts = (Comparison("", each, direction).statements("x") for each in (ratio, False))
    subject = {"x": Formula(name, ast.Name(name))}
    return {
        title: Formula(text).substitute(subject) for title, text in zip(titles, texts.values(), strict=True)
    }


def _thinned(control: Panel) -> Panel:
    """Every third step, keeping the starting one."""
    return control | {"values": control["values"][control["start"] % 3 :: 3], "start": control["start"] // 3}
