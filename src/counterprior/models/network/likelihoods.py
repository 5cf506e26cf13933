"""From the columns of a table of arms to a likelihood: exact, or the usual normal approximation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterprior.errors import InputError
from counterprior.inputs.measures import NAMES
from counterprior.inputs.table import Table
from counterprior.models.network.outcomes import Cloglog, Logit, LogRisk, Means, Outcome, Poisson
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


@dataclass(frozen=True)
class Observed:
    """An outcome; whether only its contrasts mean anything; and what it is of, unless it is an approximation."""

    outcome: Outcome
    relative: bool
    observations: str | None
    description: str


@dataclass(frozen=True)
class ArmTable:
    """A table with a row for each arm, each study's rows together. `stated` is the measure asked for, if any."""

    table: Table
    arms: Arms
    stated: str | None

    @cached_property
    def forms(self) -> list[str]:
        """The complete forms of data that can give the measure."""
        present = [form for form, (columns, _) in _FORMS.items() if self._complete(form, columns)]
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

    def observed(self, likelihood: str) -> Observed:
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
                self._contrasts(), True, "study effects", "normal likelihood of each study's estimates"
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

    def _complete(self, form: str, columns: tuple[str, ...]) -> bool:
        if not all(map(self.table.has, columns)):
            return False
        known = np.all([~np.isnan(self.table.numbers(name, allow_missing=True)) for name in columns], axis=0)
        return bool((self.arms.total(1 - known) <= (form == "contrasts")).all())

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

    def _contrasts(self) -> Means:
        """Contrasts of one study share the variance of its baseline arm, which is their covariance."""
        arms, table = self.arms, self.table
        y, variance = table.numbers("y", allow_missing=True), table.numbers("se", allow_missing=True) ** 2
        base = np.isnan(y)
        own = np.where(base, np.inf, variance)
        shared = np.where(
            arms.sizes == 2, np.minimum.reduceat(own, arms.first) / 2, arms.total(np.where(base, variance, 0))
        )
        for study in np.flatnonzero(np.isnan(shared)):
            raise InputError(
                f"{table.where(arms.first[study])}: {self._study(arms.first[study])} has "
                f"{arms.sizes[study]} arms, so its contrasts are "
                "correlated, but the standard error of its baseline arm is missing. Give it on the baseline row; "
                "with arms of equal size it is about a contrast's standard error divided by 1.41."
            )
        for row in np.flatnonzero(own <= shared[arms.study]).tolist():
            raise InputError(
                f"{table.where(row)}: the covariance of the contrasts in {self._study(row)} is "
                "impossible. Its baseline arm's "
                f"standard error, {shared[arms.study[row]] ** 0.5:g}, must be below that of "
                "every contrast, but this one's is "
                f"{own[row] ** 0.5:g}. Check that the baseline row has the arm's own standard error."
            )
        return Means(np.where(base, 0, y), np.where(base, shared[arms.study], variance - shared[arms.study]))
