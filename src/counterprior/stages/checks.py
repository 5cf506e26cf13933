"""The stage that runs every check on every case: tables `checks`, `power_scaling`, `conflict`."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.checks import Check, Refits, Subject, conflict, run_checks
from counterprior.checks.miss_risk import outside_if_unbounded
from counterprior.checks.power_scaling import POWERS, Distance, Scaling, sensitivities
from counterprior.checks.rank import rank_screen
from counterprior.checks.refits import COMPONENTS
from counterprior.checks.result import attempt
from counterprior.checks.suite import Checks, attempt_both
from counterprior.checks.verdict import Verdict, power_scaling_only, verdicts
from counterprior.distributions import Distribution, Stack, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Row
from counterprior.findings.tables.checks import CHECKS, CONFLICT, POWER_SCALING
from counterprior.formulas import Formula
from counterprior.models.base import CountPredictive, Fit, Priors
from counterprior.models.observed import Binomial
from counterprior.numerics.arrays import Array
from counterprior.priors.drawn import Drawn
from counterprior.stages.power_paths import offer_power_paths

OVERALL = "all parameters"
READINGS = "check_readings"

# Each term alone costs two refits, and a table of thousands of quantities by terms serves no reader.
_MOST_ALONE = 40
# With more quantities than this, a check that none of them can have is said to be missing only once.
_MOST_REPEATED = 100

_METHOD = (
    "The influence of the prior was measured by contraction, a prior-only benchmark, power-scaling ({}) and "
    "refits with priors half and twice as wide. Its location was checked by prior predictive p-values and by "
    "the miss risk, the chance of lying outside the 95% interval under rival priors of other widths. "
    "A check that could not be run is marked as not available."
)
REFERENCES = (
    "Kallioinen N, Paananen T, Bürkner P-C, Vehtari A. Statistics and Computing 2024;34:57.",
    "Sofi-Mahmudi A. Prior-sensitivity diagnostics detect a weak likelihood, not a wrong answer. 2026.",
)
DISTANCE_NAMES = {"cjs": "cumulative Jensen-Shannon distance", "hellinger": "Hellinger distance"}

_UNKNOWN_PRIOR = "Its prior is not known. State it in fitted_priors, or give prior draws."
# These refit the priors that are known, and would pass a quantity that an unknown one holds in place.
_NEED_OWN_PRIOR = ("refit_shift", "refit_probability", "composite", "miss_risk", "outside_if_wider")


@runtime_checkable
class FittedElsewhere(Protocol):
    """A model whose priors may be known only in part."""

    has_saved_prior: bool

    def reweighted(self, priors: Priors, *, prior_power: float = 1, likelihood_power: float = 1) -> Fit:
        """The fit at other powers, by weights alone, whether or not they can be trusted."""

    def in_saved_prior(self) -> Collection[str]:
        """The variables whose own priors are seen to be part of the saved log prior."""

    def originals(self, names: Sequence[str], priors: Priors) -> Mapping[str, str]:
        """For each of `names` that is only another scale of a variable with a stated prior, that variable."""


def check(sweep: Sweep, findings: Findings) -> None:
    settings = sweep.spec.checks
    # Draws name no main quantity, so their kind offers the paths of those that it finds most sensitive.
    if not isinstance(sweep.primary.model, FittedElsewhere) and sweep.primary.fit.accuracy.reliable:
        main = sweep.evidence.headline(sweep.primary.fit) or sweep.evidence.checked(sweep.primary.fit)
        offer_power_paths(sweep, findings, main[:1])
    if not settings.run:
        return
    readings: list[Row] = []
    checked: list[Case] = []
    for case in progress.track(sweep.cases, "Checking"):
        # Priors that differ only in a parameter that the model lacks give the very same fit.
        same = (each for each in checked if each.fit is case.fit and each.priors.keys() == case.priors.keys())
        if twin := next(same, None):
            for table in (CHECKS, CONFLICT, POWER_SCALING):
                findings.adopt(table, [row | case.tag for row in findings.rows(table, **twin.tag)])
            readings += [row | case.tag for row in readings if twin.tag.items() <= row.items()]
        else:
            readings += _CaseChecks(sweep, case, settings.distance).add_to(findings)
            checked.append(case)
    findings.defer(READINGS, lambda: readings)
    findings.describe_method(_METHOD.format(DISTANCE_NAMES[settings.distance]), *REFERENCES)


def check_readings(findings: Findings) -> list[Row]:
    """The rows of `verdicts` as each case's own checks would have them, before any two cases are compared."""
    return findings.series(READINGS) if findings.has_series(READINGS) else []


def repeats_another(sweep: Sweep, name: str) -> bool:
    """A function of one quantity has that quantity's verdict, and need not be named beside it."""
    formula = sweep.quantities.get(name)
    return formula is not None and len(set(formula.names) - set(sweep.dials)) < 2


class _CaseChecks:
    def __init__(self, sweep: Sweep, case: Case, distance: Distance) -> None:
        self.sweep, self.case, self.distance = sweep, case, distance
        self.refits = Refits(case.model, case.priors, case.fit)
        self.names = [*sweep.evidence.checked(case.fit), *sweep.quantities]
        self.originals = self._originals()
        self.subjects = [(names, self._subject(names)) for names in self._batches(self.names)]
        self.surprises = conflict.surprises(self.refits)

    def _originals(self) -> dict[str, str]:
        """For each quantity that is another on a new scale, as exp(b) is, that other."""
        model, derived = self.case.model, self.sweep.quantities
        needed = {name: self._needed(name) for name in derived}
        own = [
            *(name for name in self.names if name not in derived),
            *(n for each in needed.values() for n in each),
        ]
        found = dict(model.originals(own, self.case.priors)) if isinstance(model, FittedElsewhere) else {}
        for name, sources in needed.items():
            if len(sources) == 1 and self._is_monotone(derived[name], sources[0]):
                found[name] = found.get(sources[0], sources[0])
        return found

    def _is_monotone(self, formula: Formula, name: str) -> bool:
        """Strictly, over the bulk of the posterior and of any prior."""
        if any(isinstance(each, Drawn) for each in formula.names):
            return False
        try:
            spans = [self.refits.posterior[name]]
            if self._has_prior(name) and self.refits.prior[name].proper:
                spans.append(self.refits.prior[name])
            points = [np.unique(each.quantiles(np.linspace(0.01, 0.99, 25))) for each in spans]
        except NotAvailable:
            return False
        with np.errstate(all="ignore"):
            steps = [np.diff(formula.numbers({**self.case.dials, name: x})) for x in points]
        # Far out in a vague prior, a function such as expit or exp rounds to a constant or overflows.
        signs = np.sign(np.concatenate([steps[0], *(each[np.abs(each) > 0] for each in steps[1:])]))
        return bool(abs(signs.sum()) == signs.size > 0)

    def _needed(self, name: str) -> list[str]:
        """The fit's own quantities that one is made of."""
        formula = self.sweep.quantities.get(name)
        names = formula.names if formula else [name]
        return [each for each in names if each not in self.case.dials and not isinstance(each, Drawn)]

    @cached_property
    def _prior(self) -> Fit | tuple[()]:
        try:
            return self.refits.prior
        except NotAvailable:
            return ()

    def _has_prior(self, name: str) -> bool:
        return all(each in self._prior for each in self._needed(name))

    def _batches(self, names: Sequence[str]) -> list[list[str]]:
        """The fit's own quantities in groups that are checked alike; derived ones singly."""
        derived = self.sweep.quantities
        groups: dict[tuple[bool, bool], list[str]] = {}
        for name in names:
            if name not in derived:
                groups.setdefault((name not in self._prior, name in self.originals), []).append(name)
        return [*(groups[key] for key in sorted(groups)), *([name] for name in names if name in derived)]

    def _subject(self, names: Sequence[str]) -> Subject:
        formula = self.sweep.quantities.get(names[0])
        needed = self._needed(names[0])

        def read(fit: Fit) -> Distribution:
            if not all(name in fit for name in needed):
                raise NotAvailable(_UNKNOWN_PRIOR)
            return Stack([self.sweep.read(fit, names[0])]) if formula else fit.marginals(names)

        null = np.zeros(len(names))
        if names[0] == self.names[0]:
            null[0] = next(iter(self.sweep.evidence.marks().values()), 0)
        return Subject(self.refits, read, null, names)

    def add_to(self, findings: Findings) -> list[Row]:
        """Add the tables, and return what the checks make of each quantity."""
        readings: list[Row] = []
        tag, shapes = self.case.tag, self._weight_shapes()
        overall, box = attempt_both(lambda: conflict.overall(self.refits, self.surprises))
        # A parameter that is integrated out, such as a baseline, answers for the conflict that it causes.
        hidden = {
            each.statistic.quantity: each.p_value
            for each in self.surprises
            if each.statistic.quantity not in self.case.fit and each.p_value < conflict.CONFLICT / 2
        }
        unexplained = Check.unflagged(np.nan) if hidden else overall
        leaning: dict[str, float] = {}
        repeated = self.originals.keys() - self.sweep.quantities.keys()
        judged = {self.originals[name] if name in repeated else name for name in self.names}
        count = max(1, sum(not repeats_another(self.sweep, name) for name in judged))
        for names, subject in self.subjects:
            sources = [self.originals.get(name, name) for name in names]
            checks = basis = self._checks(names, subject)
            if sources != names:
                # Neither a conflict nor a verdict may depend on the scale on which a quantity is shown.
                basis = self._checks(sources, self._subject(sources))
                checks["conflict_p"] = basis["conflict_p"]
            findings.adopt(CHECKS, list(self._rows(names, checks, shapes, _problems(subject))))
            found = np.broadcast_to(verdicts(basis, unexplained, count), len(names)).tolist()
            thin = np.broadcast_to(power_scaling_only(basis), len(names)).tolist()
            known = self._knows_prior(sources[0])
            readings += [
                {**tag, "quantity": name, "verdict": verdict.value, "power_scaling_only": alone}
                | ({} if known else {"prior_known": False})
                for name, verdict, alone in zip(names, self._earned(sources, found), thin, strict=True)
            ]
            values = np.broadcast_to(np.nan_to_num(checks["prior_sensitivity"].value), len(names))
            leaning |= zip(names, values.tolist(), strict=True)
        findings.add(CHECKS, self._rows([OVERALL], {"overall_conflict_p": overall, "box_p": box}, {}))
        findings.add(CONFLICT, map(self._conflict_row, self.surprises))
        for name, p_value in hidden.items():
            exact = Check(np.asarray(p_value), np.asarray(True))
            findings.add(CHECKS, self._rows([name], {"conflict_p": exact}, {}))
            row = {"quantity": name, "verdict": Verdict.CONFLICT.value, "power_scaling_only": False}
            readings.append(tag | row)
        chosen = {self.names[0], *sorted(leaning, key=lambda name: -leaning[name])[: _MOST_ALONE - 1]}
        findings.add(POWER_SCALING, self._each_alone([name for name in self.names if name in chosen]))
        return readings

    def _checks(self, names: Sequence[str], subject: Subject) -> Checks:
        checks = run_checks(subject, self.distance, self.surprises)
        checks["estimable"] = rank_screen(self.case.model, [self._formula(name) for name in names])
        if one_sided := self._one_sided_priors():
            checks["outside_if_unbounded"] = attempt(partial(outside_if_unbounded, subject, one_sided))
        if self._lacks_prior(self.originals.get(names[0], names[0])):
            checks |= dict.fromkeys(_NEED_OWN_PRIOR, Check.unavailable(_UNKNOWN_PRIOR))
        return checks

    def _lacks_prior(self, name: str) -> bool:
        """Whether neither a stated prior nor draws from the prior describe it."""
        return isinstance(self.case.model, FittedElsewhere) and not self._has_prior(name)

    def _knows_prior(self, name: str) -> bool:
        """Whether its prior is stated, drawn from, or at least may be in a saved log prior."""
        model = self.case.model
        return not isinstance(model, FittedElsewhere) or model.has_saved_prior or self._has_prior(name)

    def _earned(self, names: Sequence[str], places: Sequence[int]) -> list[Verdict]:
        """The verdicts at `places`, without those that a prior which was not scaled could overturn."""
        order, model = list(Verdict), self.case.model
        found = [order[place] for place in places]
        if not (isinstance(model, FittedElsewhere) and self._lacks_prior(names[0])):
            return found
        if not model.has_saved_prior:
            return [Verdict.UNKNOWN] * len(names)
        seen = model.in_saved_prior() if Verdict.DATA in found else ()
        return [
            verdict
            if verdict != Verdict.DATA or all(each in seen for each in self._needed(name))
            else Verdict.UNKNOWN
            for name, verdict in zip(names, found, strict=True)
        ]

    def _one_sided_priors(self) -> list[str]:
        """The priors that rule out one sign of a parameter that could have either."""
        evidence = self.sweep.evidence
        # Draws do not say which range is natural to a parameter, and have none beyond the fitted prior's.
        known = () if isinstance(self.case.model, FittedElsewhere) else evidence.parameters
        return [
            name
            for name, prior in self.case.priors.items()
            if name in known and prior.support[0] >= 0 > evidence.context(name).support[0]
        ]

    def _formula(self, name: str) -> Formula | str:
        """A quantity as a formula of the fit's own names, with the dials at their values."""
        if name not in self.sweep.quantities:
            return name
        dials = {dial: Formula(repr(float(value))) for dial, value in self.case.dials.items()}
        return self.sweep.quantities[name].substitute(dials)

    def _rows(
        self, names: Sequence[str], checks: Checks, further: Mapping[str, Row], problems: Sequence[str] = ()
    ) -> Iterator[Row]:
        """Rows of the `checks` table. `further` holds more columns for some statistics."""
        tag = self.case.tag
        for statistic, found in checks.items():
            shown = names[:1] if len(names) > _MOST_REPEATED and found.value.ndim == 0 else names
            more = further.get(statistic, {})
            for name, cells in zip(shown, _cells(found, len(shown), problems), strict=True):
                yield {**tag, "quantity": name, "statistic": statistic, **cells, **more}

    def _weight_shapes(self) -> dict[str, Row]:
        """Pareto k for each sensitivity that comes from reweighting saved draws."""
        model, shapes = self.case.model, {}
        if not isinstance(model, FittedElsewhere):
            return {}
        for component in COMPONENTS:
            fits = (
                model.reweighted(self.case.priors, **{f"{component}_power": p}) for p in POWERS[self.distance]
            )
            shapes[f"{component}_sensitivity"] = {"pareto_k": _largest_pareto_k(fits)}
        return shapes

    def _each_alone(self, names: Sequence[str]) -> Iterator[Row]:
        """Power-scaling of each prior, and each group of likelihood terms, where there are several."""
        scalings: list[Scaling] = []
        for component in COMPONENTS:
            if len(terms := self.refits.terms(component)) > 1:
                scalings += [(component, term) for term in terms[:_MOST_ALONE]]
        if not scalings:
            return
        whole = len(names) == len(self.names)
        for batch, subject in (
            self.subjects if whole else [(b, self._subject(b)) for b in self._batches(names)]
        ):
            for scaling, found in zip(scalings, sensitivities(subject, scalings, self.distance), strict=True):
                component, term = scaling
                fits = (self.refits.scaled(component, power, term) for power in POWERS[self.distance])
                shared = {"component": component, "term": term, "pareto_k": _largest_pareto_k(fits)}
                columns = _cells(found, len(batch), _problems(subject), "sensitivity")
                for name, cells in zip(batch, columns, strict=True):
                    yield {**self.case.tag, "quantity": name, **shared, **cells}

    def _conflict_row(self, found: conflict.Surprise) -> Row:
        statistic = found.statistic
        observed = getattr(self.case.model, "observed", None)
        return {
            **self.case.tag,
            "quantity": statistic.quantity,
            "title": statistic.title,
            "count": isinstance(statistic.predictive, CountPredictive),
            "observed": statistic.observed,
            "n": observed.n if isinstance(observed, Binomial) else None,
            "p_at_least": found.at_least,
            "p_at_most": found.at_most,
            "conflict_p": found.p_value,
        }


def _largest_pareto_k(fits: Iterator[Fit]) -> float | None:
    try:
        return max((float(k) for fit in fits if (k := fit.accuracy.pareto_k) is not None), default=None)
    except NotAvailable:
        return None


def _problems(subject: Subject) -> Sequence[str]:
    """What is wrong with each quantity's own draws, such as being constant."""
    try:
        posterior = subject.posterior
    except NotAvailable:
        return ()
    members = posterior.members if isinstance(posterior, Stack) else [posterior]
    if all(isinstance(member, WeightedDraws) for member in members):
        return [
            text for m in members if isinstance(m, WeightedDraws) for text in np.ravel(m.problems()).tolist()
        ]
    return ()


def _cells(found: Check, count: int, problems: Sequence[str], column: str = "value") -> Iterator[Row]:
    """Value, flag, error and note for each quantity. Without a value there is no flag, only the reason."""

    def listed(values: Array | str | float | None) -> list[Any]:
        return list(np.full(count, values).tolist())

    errors = listed(np.nan if found.error is None else found.error)
    columns = zip(listed(found.value), listed(found.flagged), errors, listed(found.note), strict=True)
    for index, (value, flagged, error, note) in enumerate(columns):
        problem = problems[index] if problems and found.value.ndim else None
        if problem or math.isnan(value):
            reason = f"Not available: {problem}." if problem else found.reason
            yield {column: None, "flagged": None, "error": None, "note": reason}
        else:
            yield {
                column: value,
                "flagged": flagged,
                "error": None if math.isnan(error) else error,
                "note": note,
            }
