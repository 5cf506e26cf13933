"""A design with interim looks: its error rates and expected size, and the tables `looks` and `look_boundaries`."""

from collections.abc import Iterator, Sequence

import numpy as np

from counterprior.errors import InputError
from counterprior.findings import Findings, Row, wording
from counterprior.findings.table import Table
from counterprior.findings.tables.design import DESIGN, LOOK_BOUNDARIES, LOOKS, OPERATING_CHARACTERISTICS
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import BinaryArm, CountedArm, Truth
from counterprior.simulation.design.boundary import Design
from counterprior.simulation.design.looks import Course, follow
from counterprior.simulation.design.stopping import Look
from counterprior.stages.design.characteristics import Scenarios, assess, extremes, paired_truths
from counterprior.stages.design.monitoring import Monitoring
from counterprior.stages.design.planned import PlannedTrial

# Rules may overlap at results that are rarer than this, at every true value.
_RARE_OVERLAP = 1e-6


class Followed:
    """A trial's course at each true value, and last at the centre: under the target, and under each null."""

    def __init__(self, looks: Sequence[Look], trial: PlannedTrial, scenarios: Scenarios) -> None:
        control, treatments, self._possible = paired_truths(trial, scenarios)
        priors = list(scenarios.design_priors.values())
        treated: list[Truth] = [treatments.ravel(), *priors[:1]]
        untreated: list[Truth] = [np.tile(control, len(treatments)), *priors[1:]] if trial.two_arms else []
        self.course: Course = follow(looks, treated, untreated, trial.link)
        self.control = control
        self.assurance = float(self.course.success[:, -1].sum()) if priors else None
        errors = self._by_effect(self.course.success.sum(axis=0))[1:]
        self._worst = 1 + np.argmax(np.nan_to_num(errors, nan=-1), axis=0)

    def _by_effect(self, figures: Array) -> Array:
        shaped = figures[: self._possible.size].reshape(self._possible.shape)
        return np.where(self._possible, shaped, np.nan)

    def at_target(self, figures: Array) -> Array:
        return floats(self._by_effect(figures)[0])

    def at_null(self, figures: Array) -> Array:
        """Of several nulls, at the one with the highest type I error."""
        return floats(np.take_along_axis(self._by_effect(figures), self._worst[None], axis=0)[0])

    def type1_error(self, *, binding: bool = True) -> Array:
        chances = self.course.success if binding else self.course.nonbinding
        return floats(np.fmax.reduce(self._by_effect(chances.sum(axis=0))[1:]))

    @property
    def power(self) -> Array:
        return self.at_target(self.course.success.sum(axis=0))

    def each_value(self, figures: Array) -> Array:
        """For one arm, at the true values themselves."""
        return figures[: self._possible.shape[1] - 1]

    @property
    def overlapping_look(self) -> int | None:
        """The first at which some results are both a success and futile, counting from 1."""
        places = np.flatnonzero(self.course.overlap.max(axis=1) > _RARE_OVERLAP)
        return int(places[0]) + 1 if places.size else None


def assess_looks(
    monitoring: Monitoring, design: Design, trial: PlannedTrial, scenarios: Scenarios
) -> dict[Table, list[Row]]:
    """The tables of the final analysis alone, with each figure that the looks change replaced."""
    looks, sizes = monitoring.looks(design, trial), monitoring.sizes(trial)
    followed = Followed(looks, trial, scenarios)
    if look := followed.overlapping_look:
        raise InputError(
            f"the rules overlap: at look {look}, some results are both a success and futile. "
            "Lower the limit for futility there, or raise the certainty for success."
        )
    course, tables = followed.course, assess(design, trial, scenarios)
    totals = sizes.sum(axis=1) if trial.size_unit else np.full(len(looks), np.nan)
    expected = course.expected(totals.tolist())
    figures = {
        "type1_error": followed.type1_error(),
        "power": followed.power,
        "expected_n_null": followed.at_null(expected),
        "expected_n": followed.at_target(expected),
    }
    if monitoring.has_futility:
        figures["type1_error_nonbinding"] = followed.type1_error(binding=False)
    summary: Row = {name: column[-1] for name, column in figures.items()}
    if trial.two_arms:
        summary |= extremes(followed.control, figures["type1_error"], figures["power"])
        if monitoring.has_futility:
            summary["max_type1_error_nonbinding"] = np.fmax.reduce(figures["type1_error_nonbinding"])
        columns = figures | {"bias": followed.at_null(course.bias), "rmse": followed.at_null(course.rmse)}
        pick = followed.at_target
        columns["futility_null"] = followed.at_null(course.futility.sum(axis=0))
    else:
        pick = followed.each_value
        own = {"p_success": course.success.sum(axis=0), "expected_n": expected}
        columns = {
            name: pick(each) for name, each in (own | {"bias": course.bias, "rmse": course.rmse}).items()
        }
    columns["futility"] = pick(course.futility.sum(axis=0))
    for place, row in enumerate(tables[OPERATING_CHARACTERISTICS]):
        row |= {name: column[place] for name, column in columns.items()}
    tables[DESIGN][0] |= summary | {"probability_of_success": followed.assurance}
    tables[LOOKS] = [
        {
            "look": place + 1,
            "share": monitoring.shares[place],
            "n": totals[place],
            **(dict(zip(("n_treatment", "n_control"), sizes[place], strict=True)) if _by_arm(trial) else {}),
            "success_null": followed.at_null(success)[-1],
            "futility_null": followed.at_null(futility)[-1],
            "success": followed.at_target(success)[-1],
            "futility": followed.at_target(futility)[-1],
        }
        for place, (success, futility) in enumerate(zip(course.success, course.futility, strict=True))
    ]
    tables[LOOK_BOUNDARIES] = list(_boundaries(looks, followed, scenarios))
    return tables


def _by_arm(trial: PlannedTrial) -> bool:
    return trial.two_arms and trial.size_unit is not None


def _boundaries(looks: Sequence[Look], followed: Followed, scenarios: Scenarios) -> Iterator[Row]:
    for place, (look, limits) in enumerate(zip(looks, followed.course.limits, strict=True)):
        arm, other = look.design.treatment, look.design.control
        control = floats([np.nan]) if other is None else scenarios.values
        if isinstance(other, CountedArm):
            control = np.arange(other.most(followed.control) + 1.0)
        gap, least = (1, 0) if isinstance(arm, CountedArm) else (0, -np.inf)
        most = arm.size if isinstance(arm, BinaryArm) else np.inf
        for result, (low, high, first, last) in zip(control, limits(control).T, strict=True):
            succeeds = low <= high and low < np.inf
            if succeeds:  # where the rules overlap, success comes first
                first, last = min(first, low), max(last, high)
            yield {
                "look": place + 1,
                "control": result,
                "lowest": low if succeeds else None,
                "highest": high if succeeds else None,
                "futile_up_to": min(first - gap, most) if first > least else None,
                "futile_from": max(last + gap, least) if last < most else None,
            }


def describe_looks(monitoring: Monitoring, findings: Findings) -> None:
    if (interims := len(monitoring.shares) - 1) > 0:
        findings.describe_method(
            f"The trial had {wording.counted(interims, 'interim look')}, with every outcome taken to be known at "
            "once. Bias was taken at the look at which the trial ends."
            + (
                " A predictive probability was that of success at the final analysis, under the analysis prior."
                if any(monitoring.predictive_below)
                else ""
            )
        )
