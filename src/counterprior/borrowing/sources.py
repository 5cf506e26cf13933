"""Tables of earlier arms, or of earlier effects, as evidence to borrow from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal

import numpy as np

from counterprior import limits
from counterprior.borrowing.choosing import (
    arms_for,
    control_of,
    require_no_other_arm,
    require_one_follow_up,
    without_contrasts,
)
from counterprior.borrowing.hierarchy import Hierarchy
from counterprior.distributions import Beta, Distribution, Flat, Gamma, Gridded, Normal, WeightedDraws
from counterprior.distributions.normal_mixture import NormalMixture
from counterprior.distributions.parts import CONJUGATE_TO, Conjugate
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.embedded import holds_patients
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.layouts.described import require_one_outcome
from counterprior.inputs.layouts.reshaping import reshaped
from counterprior.inputs.layouts.several import require_one_result
from counterprior.inputs.layouts.wide import arm_headers
from counterprior.inputs.measures import NAMES, RATIOS
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.usage import Usage
from counterprior.models.network.design import Specification
from counterprior.models.network.outcomes import Counts, Logit, Means, Outcome, Poisson
from counterprior.models.network.trials import Trials
from counterprior.numerics.arrays import Array
from counterprior.numerics.contrasts import arm_estimate
from counterprior.priors.context import Context

_DRAWS = 2**14
_BLUR = 0.15
_COLUMNS = {
    "binomial": "events and n",
    "poisson": "events and exposure",
    "normal": "mean with se, or with sd and n",
}


@dataclass(frozen=True)
class Population:
    """The posteriors, on the link scale, of the studies' mean, their SD, and a new study's own value."""

    mean: Distribution
    tau: Distribution
    predicted: Distribution
    error: float = 0.0  # in its probabilities, when they come from quasi-random draws


class History(ABC):
    """Earlier studies of one parameter, whose conjugate prior is of `family` and whose link is `scale`.

    `unit_sd` is the SD of the estimate from one patient, where the link scale has units of its own.
    """

    table: Table
    family: Conjugate
    scale: Literal["identity", "log", "logit"]
    unit_sd: float | None
    names: Sequence[str]
    estimates: Array
    variances: Array

    @property
    def name(self) -> str:
        """Without its folder, so that a report repeats wherever it is kept."""
        return PurePath(self.table.source).name

    @abstractmethod
    def population(self, mean: Distribution, tau: Distribution) -> Population: ...

    @abstractmethod
    def pooled(self) -> Distribution:
        """The posterior, from a reference prior, if all the studies had one true value."""

    def rows(self) -> list[dict[str, Any]]:
        """Each study's estimate on the link scale."""
        columns = zip(self.names, self.estimates, np.sqrt(self.variances), strict=True)
        return [{"study": name, "scale": self.scale, "estimate": y, "se": se} for name, y, se in columns]

    @property
    @abstractmethod
    def usual_spread(self) -> float | None:
        """A between-study SD that is large but plausible, where the data give one a scale."""


class EarlierArms(History):
    def __init__(self, table: Table, likelihood: str, unit_sd: float | None) -> None:
        self.table, self.family = table, CONJUGATE_TO[likelihood]
        self.names = (
            table.labels("study") if table.has("study") else [str(row + 1) for row in range(len(table))]
        )
        self.unit_sd = unit_sd if likelihood == "normal" else None
        self.outcome: Outcome
        if likelihood == "binomial":
            events, n = table.counts("events"), self._positive("n", table.counts("n"))
            for row in np.flatnonzero(events > n).tolist():
                raise InputError(
                    f"{table.where(row)}: {events[row]:g} events but only {n[row]:g} patients. "
                    "Are the two columns swapped?"
                )
            self.scale, self.outcome = "logit", Logit(events, n)
        elif likelihood == "poisson":
            self.scale, self.outcome = "log", Poisson(table.counts("events"), self._positive("exposure"))
        else:
            self.scale, self.outcome = "identity", self._means()
        self.estimates, self.variances = self.outcome.estimate, self.outcome.variance
        if isinstance(self.outcome, Counts):
            measure, size = ("OR", "n") if likelihood == "binomial" else ("IRR", "exposure")
            half = 0.5 * (self.outcome.information == 0)
            sizes = table.numbers(size) + 2 * half * (size == "n")
            self.estimates, self.variances = arm_estimate(measure, self.outcome.events + half, sizes)

    def _positive(self, name: str, values: Array | None = None) -> Array:
        values = self.table.numbers(name) if values is None else values
        for row in np.flatnonzero(values <= 0).tolist():
            raise InputError(
                f"{self.table.where(row, name)}: found {values[row]:g}, but {name} must be above zero."
            )
        return values

    def _means(self) -> Means:
        table = self.table
        if table.has("se"):
            variance = self._positive("se") ** 2
        else:
            sd = self.unit_sd if self.unit_sd and not table.has("sd") else self._positive("sd")
            variance = sd**2 / self._positive("n")
        if table.has("n"):
            self.unit_sd = float(np.sqrt(np.average(variance * (n := self._positive("n")), weights=n)))
        return Means(table.numbers("mean" if table.has("mean") or not table.has("y") else "y"), variance)

    @property
    def usual_spread(self) -> float | None:
        return {"logit": 1.0, "log": 0.5}.get(self.scale, self.unit_sd and self.unit_sd / 2)

    def population(self, mean: Distribution, tau: Distribution) -> Population:
        model = Hierarchy(self.outcome, mean, tau)
        return Population(model.mean, model.tau, model.predicted)

    def pooled(self) -> Distribution:
        if isinstance(self.outcome, Logit):
            return Beta(1 + self.outcome.events.sum(), 1 + self.outcome.others.sum())
        if isinstance(self.outcome, Poisson):
            return Gamma(0.5 + self.outcome.events.sum(), self.table.numbers("exposure").sum())
        return Normal(
            np.average(self.estimates, weights=1 / self.variances), (1 / self.variances).sum() ** -0.5
        )

    def rows(self) -> list[dict[str, Any]]:
        given = {
            name: self.table.numbers(name, allow_missing=True)
            for name in ("events", "n", "exposure")
            if self.table.has(name)
        }
        if self.table.has("treatment"):
            given["treatment"] = np.array(self.table.labels("treatment", allow_missing=True), dtype=object)
        return [row | {name: given[name][i] for name in given} for i, row in enumerate(super().rows())]


class EarlierEffects(History):
    """Two-arm trials, under the model of a pairwise meta-analysis."""

    family = Normal

    def __init__(self, table: Table, measure: str | None, control: str | None, unit_sd: float | None) -> None:
        from counterprior.models.network.reading import arm_table, read_trials

        studies = read_studies(table, measure=measure if measure in NAMES and measure != "ratio" else None)
        self.table = studies
        implied = self.table.measure
        if measure and implied and (measure in RATIOS) != (implied in RATIOS):
            raise InputError(
                f"{table.source} holds a {NAMES[implied]}, but this effect is a {NAMES[measure]}."
            )
        data = arm_table(self.table, measure)
        require_one_outcome(studies, data.measure, [])
        self._trials: Trials = read_trials(data, data.usual)
        treatments = list(self._trials.treatments)
        if len(treatments) != 2:
            raise InputError(
                f"{table.source} has {len(treatments)} treatments. Keep the two that this trial compares."
            )
        self._control = control_of(studies, treatments, control)
        self.measure, self.unit_sd, self.names = data.measure, unit_sd, self._trials.studies
        self.is_guessed = not (measure or implied) and data.measure == "OR"
        self.scale = "log" if self.measure in RATIOS else "identity"
        signs = np.where(self._trials.treatment == treatments.index(self._control), -1, 1)
        outcome = self._trials.outcome
        self.estimates, self.variances = (
            data.arms.total(signs * outcome.estimate),
            data.arms.total(outcome.variance),
        )

    @property
    def usual_spread(self) -> float | None:
        return 0.5 if self.scale == "log" or self.measure == "SMD" else self.unit_sd and self.unit_sd / 4

    def _fit(self, priors: dict[str, Distribution]) -> Any:
        from counterprior.models.network.model import NetworkModel

        form = Specification(pairwise=True, reference=self._control, random="tau" in priors)
        fit = NetworkModel(self._trials, form).fit(priors)
        if not fit.accuracy.reliable:
            raise InputError(f"the meta-analysis of {self.table.source} is not reliable. {fit.accuracy.note}")
        return fit

    def population(self, mean: Distribution, tau: Distribution) -> Population:
        fit = self._fit({"effect": mean, "tau": tau})
        if not isinstance(fit["predicted"], WeightedDraws):
            return Population(fit["effect"], fit["tau"], fit["predicted"])
        # Normal(μ, τ) for each draw gives a density. Where τ is too small to fill the gaps between draws, μ is
        # blurred and drawn in so as to keep its variance.
        draws = fit.draws(_DRAWS, np.random.default_rng(0))
        centre, spread = fit["effect"].mean, fit["effect"].sd
        sds = np.maximum(draws["tau"], _BLUR * spread)
        means = centre + (draws["effect"] - centre) * np.sqrt(1 - (sds**2 - draws["tau"] ** 2) / spread**2)
        blurred = NormalMixture(np.full(_DRAWS, 1 / _DRAWS), means, sds)
        predicted = Gridded(
            blurred.log_pdf, [fit["predicted"].quantiles([0.001, 0.1, 0.5, 0.9, 0.999])], tolerance=1e-6
        )
        error = 0.4 * (fit.accuracy.error or 0) + 0.25 / np.sqrt(_DRAWS)
        return Population(fit["effect"], fit["tau"], predicted, float(error))

    @cached_property
    def _common(self) -> Distribution:
        effect: Distribution = self._fit({"effect": Flat()})["effect"]
        return effect

    def pooled(self) -> Distribution:
        return Normal(self._common.mean, self._common.sd)


def read_history(
    source: object, context: Context | None = None, arm: str | None = None, *, own_columns: bool = False
) -> History:
    """Read a file or frame of earlier studies, as evidence on the parameter of `context` if that is known.

    `arm` is the label of the arms to take, or for effects that of the control, where names do not show it.
    `own_columns` says that the user has picked out the columns of one arm.
    """
    context = context or Context()
    table = source if isinstance(source, Table) else read_table(source)
    if holds_patients(table):
        raise InputError(
            f"{table.source} has a row for each patient, and each would count as a study. "
            "Give a row for each earlier study or arm, with its totals."
        )
    limits.require_within(len(table), limits.HISTORICAL_STUDIES, f"rows in {table.source}")
    if not _has_columns_by_arm(table) or own_columns:  # other layouts are asked about as they are read
        require_one_result(table)
    one_each = holds_single_arms(table, own_columns)
    unit_sd = context.unit.sd if context.unit and context.unit.name == "patients" else None
    # With nothing to be a prior for, an arm that is named beside counts or means is the one to describe.
    own_arm = arm is not None and context.parameter == "value" and _has_columns_by_arm(table)
    if context.measure is not None or (context.unit is None and not one_each and not own_arm):
        if one_each and not table.has("y"):
            raise InputError(
                f"{table.source} holds single arms, which say nothing about an effect. "
                "Put this prior on control, or give each study's effect."
            )
        effects = EarlierEffects(table, context.measure, arm, unit_sd)
        if context.parameter != "effect" and not context.measure and effects.is_guessed:
            raise Ambiguous(
                f'Which measure is "{context.parameter}"? The counts in {table.source} give several.',
                {f"a log {NAMES[code]}": f"measure={code!r}" for code in ("OR", "RR", "HR")},
            )
        return effects
    if _has_columns_by_arm(table) and not own_columns:
        table = read_studies(table)
    elif not own_columns:
        require_no_other_arm(table)
    table = without_contrasts(arms_for(table, context.parameter, arm), table)
    forms = {
        "poisson": table.has("events") and table.has("exposure"),
        "binomial": table.has("events") and table.has("n"),
        "normal": table.has("mean") or table.has("y"),
    }
    likelihood = (
        context.unit.family if context.unit else next((name for name in forms if forms[name]), "binomial")
    )
    if not forms.get(likelihood):
        size = "exposure" if likelihood == "poisson" else "n"
        lacking = "mean" if likelihood == "normal" else size if table.has("events") else "events"
        raise InputError(
            f"{table.source} needs a row for each earlier arm, with {_COLUMNS.get(likelihood, 'events')}, for "
            f'a prior on "{context.parameter}". {table.advice(lacking)}'
        )
    if likelihood == "binomial":
        require_one_follow_up(table)
    return EarlierArms(table, likelihood, unit_sd)


def holds_single_arms(table: Table, own_columns: bool = False) -> bool:
    """Whether each row is one study's only arm."""
    if _has_columns_by_arm(table) and not own_columns:
        return False
    studies = table.labels("study", allow_missing=True) if table.has("study") else range(len(table))
    return (table.has("events") or table.has("mean")) and len(set(studies)) == len(table)


def picks_one_arm(columns: Mapping[str, str] | None) -> bool:
    return bool((columns or {}).keys() & {"events", "mean"})


def _has_columns_by_arm(table: Table) -> bool:
    """Whether a row holds several arms, as with a column events_control."""
    table = replace(table, usage=Usage())
    return any(headers.keys() & {"events", "mean"} for headers in arm_headers(reshaped(table)).values())
