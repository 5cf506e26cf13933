"""From the columns of a table of arms to a likelihood: exact, or the usual normal approximation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.measures import NAMES
from counterprior.inputs.table import Table
from counterprior.models.network.outcomes import Cloglog, Logit, LogRisk, Means, Outcome, Poisson
from counterprior.models.network.shared import shared_outcome
from counterprior.models.network.structure import Arms
from counterprior.numerics.arrays import Array
from counterprior.numerics.contrasts import arm_estimate

# The columns of each form of data, in order of preference, and the measures that they can give.
_FORMS = {
    "contrasts": (("y", "se"), ()),
    "rates": (("events", "exposure"), ("IRR", "HR")),
    "risks": (("events", "n"), ("OR", "RR", "HR", "RD")),
    "summaries": (("mean", "sd", "n"), ("MD", "SMD")),
    "means": (("mean", "se"), ()),
}
USUAL_CORRELATION = 0.5  # of two contrasts in a study whose arms are equally precise


@dataclass(frozen=True)
class Observed:
    """An outcome; whether only its contrasts mean anything; and what it is of, unless it is an approximation."""

    outcome: Outcome
    relative: bool
    observations: str | None
    description: str
    by_arm: Sequence[int] = ()  # the studies that give their arms, where others give contrasts


@dataclass(frozen=True)
class ArmTable:
    """A table with a row for each arm, each study's rows together. `stated` is the measure asked for, if any."""

    table: Table
    arms: Arms
    stated: str | None

    @cached_property
    def forms(self) -> list[str]:
        """The complete forms of data that can give the measure; of a shared-parameter model, those of its arms."""
        if self._parts:
            return self._parts[0].forms
        present = self._complete_forms
        usable = [form for form in present if self.stated in (None, *(_FORMS[form][1] or [self.stated]))]
        if not usable:
            columns, measures = _FORMS[present[0]]
            raise InputError(
                f"{self.table.source}: the measure is {self.stated}, but {' and '.join(columns)} give "
                f"{' or '.join(measures)}. Change the measure, or the columns."
            )
        return usable

    @property
    def measure(self) -> str | None:
        """As stated, or the one that counts or means plainly imply."""
        form = self.forms[0]
        if self._parts and not self.stated and form == "risks":
            raise Ambiguous(
                f"{self.table.source}: some studies give counts, and others a difference. Of what is it the log?",
                {f"a {NAMES[code]}": f"--measure {code}" for code in ("HR", "RR")}
                | {"an odds ratio": "--measure OR"},
            )
        if self.stated or form == "contrasts":
            return self.stated
        return "HR" if form == "risks" and self.table.has("time") else (_FORMS[form][1] or ["MD"])[0]

    @cached_property
    def usual(self) -> str:
        """The name of the default likelihood: the exact one, unless estimates were given or it has no link."""
        if self.forms[0] == "risks" and not self.why_not_binomial:
            return "binomial"
        return "poisson" if self.forms[0] == "rates" else "normal"

    @cached_property
    def why_not_binomial(self) -> str | None:
        if self.measure == "RD":
            return "a risk difference has no link that keeps every risk between 0 and 1"
        return None

    @cached_property
    def without_covariance(self) -> list[str]:
        """The multi-arm studies whose contrasts are given without the standard error of their baseline arm."""
        if self._parts:
            return self._parts[1].without_covariance
        if self.forms[0] != "contrasts":
            return []
        arms, names = self.arms, self.table.labels("study")
        lacking = arms.total(np.isnan(self.table.numbers("se", allow_missing=True))) > 0
        return [names[row] for row in arms.first[lacking & (arms.sizes > 2)]]

    def observed(self, likelihood: str, correlation: float = USUAL_CORRELATION) -> Observed:
        """`correlation` is that of two contrasts in a study `without_covariance`."""
        if self._parts:
            return self._shared(*self._parts, likelihood, correlation)
        form = {"binomial": "risks", "poisson": "rates", "normal": self.forms[0]}.get(likelihood)
        if form not in self.forms:
            offered = [
                "normal()",
                *(name for f, name in (("risks", "binomial()"), ("rates", "poisson()")) if f in self.forms),
            ]
            raise InputError(f"{likelihood}() does not fit these studies. Use {' or '.join(offered)}.")
        if likelihood != "normal":
            return self._exact(likelihood)
        if form == "contrasts":
            return Observed(
                self._contrasts(correlation),
                True,
                "study effects",
                "normal likelihood of each study's estimates",
            )
        if form in ("risks", "rates"):
            description = (
                "normal approximation to the counts, adding 0.5 to each cell of a study that has a zero"
            )
            return Observed(self._approximation(form), True, None, description)
        if self.measure == "SMD" and form == "summaries":
            return Observed(self._hedges(), True, "study effects", "normal likelihood of Hedges' g")
        numbers = self.table.numbers
        variance = numbers("se") ** 2 if form == "means" else numbers("sd") ** 2 / numbers("n")
        return Observed(
            Means(numbers("mean"), variance), False, "arm means", "normal likelihood of each arm's mean"
        )

    def _gives(self, form: str) -> Array:
        """Whether each study has the whole of one form of data."""
        if not all(map(self.table.has, columns := _FORMS[form][0])):
            return np.zeros(len(self.arms.sizes), dtype=bool)
        known = np.all([~np.isnan(self.table.numbers(name, allow_missing=True)) for name in columns], axis=0)
        return np.asarray(self.arms.total(1 - known) <= (form == "contrasts"))

    @cached_property
    def _complete_forms(self) -> list[str]:
        return [form for form in _FORMS if self._gives(form).all()]

    @cached_property
    def _parts(self) -> tuple["ArmTable", "ArmTable"] | None:
        """The studies that give only arms and those that give contrasts, if no one form serves them all."""
        if self._complete_forms:
            return None
        contrasts = self._gives("contrasts")[self.arms.study]
        return self._rows(~contrasts), self._rows(contrasts)

    def _rows(self, kept: Array) -> "ArmTable":
        study = np.unique(self.arms.study[kept], return_inverse=True)[1]
        return replace(
            self, table=self.table.select(np.flatnonzero(kept)), arms=Arms(study, np.zeros(len(study)))
        )

    def _shared(
        self, arms: "ArmTable", contrasts: "ArmTable", likelihood: str, correlation: float
    ) -> Observed:
        own, estimates = arms.observed(likelihood), contrasts.observed("normal", correlation)
        as_contrasts = self._gives("contrasts")
        return Observed(
            shared_outcome(own.outcome, estimates.outcome, as_contrasts[self.arms.study]),
            True,
            own.observations and f"{own.observations}, and study effects",
            f"{own.description} where a study gives its arms, and a normal likelihood where it gives contrasts",
            () if own.relative else np.flatnonzero(~as_contrasts).tolist(),
        )

    def _study(self, row: int) -> str:
        return f'study "{self.table.labels("study")[row]}"'

    def _log_time(self) -> Array:
        return np.log(self.table.numbers("time")) if self.table.has("time") else np.zeros(len(self.table))

    def _exact(self, likelihood: str) -> Observed:
        events = self.table.counts("events")
        if likelihood == "poisson":
            rates = Poisson(events, self.table.numbers("exposure"))
            return Observed(rates, False, "events in each arm", "exact Poisson likelihood with a log link")
        if self.measure is None:
            raise InputError(
                "binomial() needs a measure, which sets its link. Set the measure to OR, RR or HR."
            )
        if self.why_not_binomial:
            raise InputError(
                f"binomial() cannot give the {NAMES[self.measure]}: {self.why_not_binomial}. "
                "Use normal(), or the measure OR."
            )
        n = self.table.counts("n")
        outcome, link = (
            (Cloglog(events, n, self._log_time()), "complementary log-log")
            if self.measure == "HR"
            else (LogRisk(events, n), "log")
            if self.measure == "RR"
            else (Logit(events, n), "logit")
        )
        return Observed(outcome, False, "events in each arm", f"exact binomial likelihood with a {link} link")

    def _approximation(self, form: str) -> Means:
        events, rates = self.table.counts("events"), form == "rates"
        size = self.table.numbers("exposure" if rates else "n")
        half = 0.5 * (self.arms.total((events == 0) | ((events == size) & (not rates))) > 0)[self.arms.study]
        estimate, variance = arm_estimate(
            "IRR" if rates else str(self.measure), events + half, size + (0 if rates else 2 * half)
        )
        if self.measure == "RD":
            return Means(events / size, variance)
        return Means(estimate - self._log_time() * (self.measure == "HR" and not rates), variance)

    def _hedges(self) -> Means:
        """Means over the study's pooled SD. Two arms give g the variance 1/n₁ + 1/n₂ + g²/(2N)."""
        arms, (mean, sd, n) = self.arms, map(self.table.numbers, ("mean", "sd", "n"))
        degrees = arms.total(n - 1)
        for study in np.flatnonzero(degrees < 2):
            raise InputError(
                f"{self._study(arms.first[study])} has too few patients to standardise its means."
            )
        factor = (1 - 3 / (4 * degrees - 1)) / np.sqrt(arms.total((n - 1) * sd**2) / degrees)
        scaled = (mean - (arms.total(mean) / arms.sizes)[arms.study]) * factor[arms.study]
        return Means(scaled, 1 / n + scaled**2 / arms.total(n)[arms.study])

    def _contrasts(self, correlation: float) -> Means:
        """Contrasts of one study share the variance of its baseline arm, which is their covariance."""
        arms, table = self.arms, self.table
        y, variance = table.numbers("y", allow_missing=True), table.numbers("se", allow_missing=True) ** 2
        base = np.isnan(y)
        own = np.where(base, np.inf, variance)
        least, stated = np.minimum.reduceat(own, arms.first), arms.total(np.where(base, variance, 0))
        typical = np.exp(arms.total(np.log(np.where(base, 1, variance))) / (arms.sizes - 1))
        # Every arm must keep some variance of its own.
        assumed = np.clip(correlation * typical, 1e-6 * least, 0.99 * least)
        shared = np.where(arms.sizes == 2, least / 2, np.where(np.isnan(stated), assumed, stated))
        for row in np.flatnonzero(own <= shared[arms.study]).tolist():
            raise InputError(
                f"{table.where(row)}: in {self._study(row)} this contrast has the standard error "
                f"{own[row] ** 0.5:g}, and the baseline arm alone has {shared[arms.study[row]] ** 0.5:g}. Between "
                "independent arms, a difference is less precise than either. Check the baseline row's standard "
                "error, or leave it empty to have a covariance assumed."
            )
        return Means(np.where(base, 0, y), np.where(base, shared[arms.study], variance - shared[arms.study]))
