"""The table `solved`: the smallest size that reaches an aim, and the certainty that holds the type I error."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import ndtr, ndtri

from counterprior import limits, progress
from counterprior.analysis.schema import Probability, Strict
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.design import DESIGN, SOLVED
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.roots import find_root
from counterprior.simulation.design.arms import CountedArm, RateArm
from counterprior.simulation.design.boundary import Design
from counterprior.stages.design.characteristics import Scenarios
from counterprior.stages.design.looks import Followed
from counterprior.stages.design.monitoring import Monitoring
from counterprior.stages.design.planned import PlannedTrial
from counterprior.stages.design.summary import compared_designs, error_rate

_MOST_WITH_MEANS = 1_000_000
_FINAL_CERTAINTIES = floats([0.5, 1 - 1e-6])


class Aims(Strict):
    """The `[solve]` table. The type I error is held with futility ignored, unless that is `binding`."""

    power: Probability | None = None
    assurance: Probability | None = None
    type1_error: Probability | None = None
    over: Literal["centre", "range"] = "centre"
    binding: bool = False

    @model_validator(mode="after")
    def _one_aim_for_the_size(self) -> Self:
        if self.power and self.assurance:
            raise ValueError("power and assurance would each set the size. Give one.")
        if not (self.power or self.assurance or self.type1_error):
            raise ValueError("give power or assurance for a size, or type1_error for a certainty.")
        if not self.type1_error and self.model_fields_set & {"over", "binding"}:
            raise ValueError("over and binding say how type1_error is held. Give that too.")
        return self


def add_solutions(
    aims: Aims,
    monitoring: Monitoring,
    designs: Mapping[str, Design],
    trial: PlannedTrial,
    scenarios: Scenarios,
    findings: Findings,
) -> None:
    """An aim that is out of reach under every prior is an error; under some, a note."""
    if aims.power and findings.rows(DESIGN)[0]["power"] is None:
        raise InputError("power needs a possible target in [truth].")
    if aims.assurance and not scenarios.design_priors:
        raise InputError("assurance needs [design_priors].")
    if (aims.power or aims.assurance) and trial.size_unit is None:
        raise InputError(
            "a size needs n, and this design has only a standard error. Give the n that goes with it."
        )
    if aims.type1_error and min(monitoring.certainties) <= 0.5:
        raise InputError("the certainties that are to be moved must start above 0.5.")
    if aims.over == "centre" and scenarios.treatment is None:
        scenarios = replace(scenarios, values=floats([]))
    if not aims.assurance:
        scenarios = replace(scenarios, design_priors={})
    rows: dict[str, Row] = {}
    for name in progress.track(designs, "Solving"):
        try:
            rows[name] = _Search(aims, monitoring, designs[name], trial, scenarios).solve()
        except NotAvailable as reason:
            rows[name] = {"note": f'Under "{name}", {reason}'}
    if all("note" in row for row in rows.values()):
        raise InputError(next(iter(rows.values()))["note"])
    findings.add(SOLVED, ({"prior": name, **row} for name, row in rows.items()))
    first = compared_designs(findings)[0]["prior"]
    sentence = rows[first].get("note") or f'Under "{first}", {rows[first]["finding"]}'
    findings.say(f"{sentence} The other figures are for the design as stated.", lead=True)


@dataclass(frozen=True)
class _Search:
    aims: Aims
    monitoring: Monitoring
    design: Design
    trial: PlannedTrial
    scenarios: Scenarios

    def solve(self) -> Row:
        aims = self.aims
        row: Row = {}
        sizes, sentences = self.trial.sizes, []
        if aim := aims.power or aims.assurance:
            first, stable, checked = self._smallest(aim)
            sizes = self._sizes(first)
            row |= {"n": sum(sizes), "n_stable": sum(self._sizes(stable))}
            row |= {"n_checked": sum(self._sizes(checked))} if checked else {}
            what = f"{'power' if aims.power else 'assurance'} of {wording.given(100 * aim)}%"
            sentences.append(f"{what} first comes with {wording.given(row['n'])} {self.trial.size_unit}")
            if self.trial.two_arms:
                row |= {"n_treatment": sizes[0], "n_control": sizes[1]}
                sentences[-1] += f" ({wording.given(sizes[0])} on treatment)"
            if stable > first:
                sentences.append(
                    f"it is saw-toothed, and stays that high from {wording.given(row['n_stable'])}"
                )
        monitoring = self._held(sizes)
        followed = self._follow(monitoring, sizes)
        if look := followed.overlapping_look:
            needs = (
                [f"the {wording.given(sum(sizes))} {self.trial.size_unit} that the aim would take"]
                if aim
                else []
            )
            needs += ["the certainties that would hold the type I error"] if aims.type1_error else []
            raise NotAvailable(
                f"the rules overlap with {' and '.join(needs)}: at look {look}, some results are both a success "
                f"and futile. {self._futility_in_the_way(followed) or 'Lower the limit for futility there.'}"
            )
        if aims.type1_error:
            listed = [f"{each:.12g}" for each in monitoring.certainties]
            row |= {"certainty": monitoring.certainties[-1], "certainties": ", ".join(listed)}
            stated = f"a certainty of {listed[0]} holds"
            if len(set(listed)) > 1:
                stated = f"certainties that end at {listed[-1]} hold"
            where = " over the true values tried" if aims.over == "range" and self.trial.two_arms else ""
            sentences.append(f"{stated} the type I error to {wording.given(100 * aims.type1_error)}%{where}")
            if aims.binding and monitoring.has_futility:
                row["type1_error_nonbinding"] = overruled = self._error(followed, binding=False)
                sentences[-1] += (
                    f" if stops for futility are obeyed ({error_rate(overruled)} if they are overruled)"
                )
        figures = {"type1_error": self._error(followed, binding=aims.binding), "power": followed.power[-1]}
        return (
            row
            | figures
            | {"probability_of_success": followed.assurance, "finding": "; ".join(sentences) + "."}
        )

    def _follow(self, monitoring: Monitoring, sizes: list[float]) -> Followed:
        return Followed(monitoring.looks(self.design, self.trial, sizes), self.trial, self.scenarios)

    def _futility_in_the_way(self, followed: Followed) -> str:
        """Empty unless so many trials are futile that the rest could not meet the aim."""
        aims, course = self.aims, followed.course
        # Every trial reaches the first look, so all of the overlap there is futile too.
        futile = course.futility.sum(axis=0) + course.overlap[0]
        share = float(followed.at_target(futile)[-1] if aims.power else futile[-1])
        if not (aim := aims.power or aims.assurance) or share < 1 - aim - 1e-6:
            return ""
        return (
            f"At that size, futility alone stops at least {error_rate(share)} of trials "
            f"{'at the target' if aims.power else 'under the design priors'}, which puts "
            f"{'a power' if aims.power else 'an assurance'} of {wording.given(100 * aim)}% out of reach. "
            "Check the target, ease the rule for futility, or lower the aim."
        )

    def _error(self, followed: Followed, *, binding: bool) -> float:
        errors = followed.type1_error(binding=binding)
        return float(np.fmax.reduce(errors) if self.aims.over == "range" else errors[-1])

    def _held(self, sizes: list[float]) -> Monitoring:
        """The certainties' normal scores are scaled together, which keeps the shape of the boundary."""
        if not (level := self.aims.type1_error):
            return self.monitoring
        scores = ndtri(self.monitoring.certainties)

        def moved(score: float) -> Monitoring:
            tails = ndtr(-scores * score / scores[-1])
            return self.monitoring.with_certainties([round(1 - float(f"{each:.5g}"), 12) for each in tails])

        held: list[float] = []

        def excess(score: Array) -> Array:
            error = self._error(self._follow(moved(float(score)), sizes), binding=self.aims.binding)
            if error <= level + 1e-10:
                held.append(float(score))
            return floats(ndtri(np.clip(error, 1e-12, 1 - 1e-12)) - ndtri(level + 1e-10))

        lowest, highest = ndtri(_FINAL_CERTAINTIES)
        find_root(excess, lowest + 1e-3, highest, tolerance=1e-6)
        if not held:
            raise NotAvailable(f"no certainty up to 0.999999 holds the type I error to {error_rate(level)}.")
        return moved(min(held))

    @property
    def _step(self) -> float:
        """One patient or event, or at most a hundredth of the stated exposure."""
        return (
            1.0 if self.trial.has_whole_sizes else 10.0 ** (math.floor(math.log10(min(self.trial.sizes))) - 2)
        )

    def _sizes(self, steps: int) -> list[float]:
        """With `steps` in the smaller arm, and the arms in their stated ratio."""
        return [
            self._step * math.floor(steps * size / min(self.trial.sizes) + 0.5) for size in self.trial.sizes
        ]

    def _smallest(self, aim: float) -> tuple[int, int, int | None]:
        """In steps: the first size that reaches the aim, the one from which it stays, and the last one checked."""

        def followed_at(steps: int) -> Followed | None:
            sizes = self._sizes(steps)
            if not self.monitoring.fits(self.trial, sizes):
                return None
            try:
                return self._follow(self._held(sizes), sizes)
            except NotAvailable:
                return None

        @cache
        def figure(steps: int) -> float:
            if (followed := followed_at(steps)) is None:
                return 0.0
            return float(followed.power[-1]) if self.aims.power else followed.assurance or 0.0

        arm, stated = self.design.treatment, min(self.trial.sizes) / self._step
        largest = limits.DESIGN_SOLVED_COUNTS if isinstance(arm, CountedArm) else _MOST_WITH_MEANS
        rate = self.scenarios.centre if isinstance(arm, RateArm) else 1
        most = int(max(stated, stated * largest / (rate * max(self.trial.sizes))))
        low, high = 0, round(stated)
        while figure(high) < aim:
            if high == most:
                followed = followed_at(most) if self.monitoring.has_futility else None
                advice = (followed and self._futility_in_the_way(followed)) or (
                    "Lower the aim, or check the target, the design priors and the criteria."
                )
                raise NotAvailable(
                    f"no size reaches {'a power' if self.aims.power else 'an assurance'} of "
                    f"{wording.given(100 * aim)}%, up to the {wording.given(sum(self._sizes(most)))} "
                    f"{self.trial.size_unit} that are searched: there it is {error_rate(figure(most))}. {advice}"
                )
            low, high = high, min(2 * high, most)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if figure(middle) >= aim else (middle, high)
        if not isinstance(arm, CountedArm):
            return high, high, None
        # One arm has long teeth, but is quick to assess.
        run = max(10, math.isqrt(high)) if self.trial.two_arms else max(30, min(high // 2, 500))
        first = _last_change(lambda steps: figure(steps) >= aim, high, -1, run)
        short = _last_change(lambda steps: figure(steps) < aim, high - 1, 1, run)
        return first, short + 1, short + run


def _last_change(holds: Callable[[int], bool], start: int, direction: int, run: int) -> int:
    """Going from `start`, the last size at which something `holds` before it fails `run` times in a row."""
    last = size = start
    while abs(size - last) < run and (size := size + direction) > 0:
        if holds(size):
            last = size
    return last
