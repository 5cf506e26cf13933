"""What a trial with times to an event supplies to an analysis."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from counterprior import limits
from counterprior.analysis import effect_priors
from counterprior.analysis.case import Case
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.question import ANY_BENEFIT, HARM, Comparison, settle_comparison, texts_in
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.distributions.base import POSITIVE, UNIT
from counterprior.errors import Ambiguous, InputError, NotAvailable
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.inputs.controls import find_arm
from counterprior.inputs.files import Files
from counterprior.inputs.patients.results import require_one_parameter
from counterprior.inputs.table import Table, read_further_table, read_table
from counterprior.kinds.survival import defaults, headers, outside, units
from counterprior.kinds.survival.digitised import read_digitised
from counterprior.kinds.survival.keys import SurvivalKeys
from counterprior.kinds.survival.labels import labels_for
from counterprior.kinds.survival.reading import Trial, read_patients
from counterprior.kinds.survival.tables import EVIDENCE
from counterprior.likelihoods.survival import FAMILIES
from counterprior.models.base import Fit, Likelihood, family_of
from counterprior.models.survival.model import Study, SurvivalModel
from counterprior.models.survival.nonparametric import arm_curves, cox
from counterprior.models.survival.projection import Outlook, arm_and_time, survival_name
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import parsed, resolve

NOT_PROPORTIONAL = 0.05  # a p-value
_USUAL_DISCOUNT, _HIGHEST_DISCOUNT = 0.035, 0.2
_MOST_UNIT_CYCLES = 600
_EVENTS_FOR_PIECEWISE = 100
_GUYOT = "Guyot P, Ades AE, Ouwens MJNM, Welton NJ. BMC Medical Research Methodology 2012;12:9."


class SurvivalEvidence(Evidence):
    keys: SurvivalKeys
    comparison: Comparison

    def __init__(self, keys: SurvivalKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        self.trial = trial = self._read_trial()
        self.confidential = not trial.curves
        self.warnings += trial.notes
        self.clock = units.set_clock(keys.time_unit, trial.unit, keys.horizon, trial.patients.time.max())
        self.patients = replace(
            trial.patients, time=trial.patients.time * self.clock.factor(self.clock.trial)
        )
        self.beliefs = list(
            dict.fromkeys(name for member in spec.priors.values() for name in member.on if arm_and_time(name))
        )
        self.outlook = self._outlook()
        self.study = self._study()
        self.cox = cox(self.patients)
        self._settle_question()

    @property
    def title(self) -> str:
        return f"Survival: {Path(self.keys.data).name}"

    @property
    def parameters(self) -> Sequence[str]:
        patients = self.patients
        own = (f"{name}[{arm}]" for name in ("shape", "q") for arm in patients.arms)
        nuisances = ["intercept", "level", "shape", "q", "smoothing", *own]
        return list(
            dict.fromkeys(["effect", *patients.effects, *patients.coefficients, *nuisances, *self.beliefs])
        )

    @property
    def proportional(self) -> bool:
        """Whether the follow-up gives no reason to doubt proportional hazards."""
        return self.cox.proportional_p is None or self.cox.proportional_p >= NOT_PROPORTIONAL

    @property
    def extrapolates(self) -> bool:
        return self.outlook.horizon > self.patients.follow_up

    def context(self, parameter: str) -> Context:
        if arm_and_time(parameter):
            return Context(parameter, support=UNIT)
        if family_of(parameter) != "effect":
            return Context(parameter, support=POSITIVE) if parameter == "smoothing" else Context(parameter)
        effects, events = self.patients.effects, self.patients.events
        arms = [effects.index(parameter) + 1] if parameter in effects else list(range(1, len(events)))
        se = float(np.mean(np.sqrt(1 / max(events[0], 0.5) + 1 / np.maximum(events[arms], 0.5))))
        better, size = self.comparison.direction, float(events[0] + events[arms].mean())
        return Context(
            parameter,
            "log",
            "HR",
            better=better,
            se=se,
            unit=Unit("events", "normal", 2.0),
            size=size or None,
        )

    def default_community(self) -> dict[str, PriorSpec]:
        cox = self.cox
        return effect_priors.default_community(
            self.comparison, cox.estimate[0], cox.se[0], bounded=cox.bounded
        )

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        effect = effect_priors.vague_prior(self.comparison, self.cox.estimate[0], self.cox.se[0])
        own = {} if set(self.patients.effects) <= set(stated) else {"effect": effect}
        known = likelihood.name in defaults.ASSUMES
        return own | (defaults.nuisance_priors(self.patients, likelihood, stated) if known else {})

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return self._default_likelihoods

    @cached_property
    def _default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        question = self.question
        enough = bool(self.study.registry or self.patients.events.sum() >= _EVENTS_FOR_PIECEWISE)
        return defaults.default_likelihoods(
            self._aic,
            flexible_first=enough,
            proportional=self.proportional,
            needs_hazard_ratio=any((question.margin, question.meaningful, question.target)),
        )

    def _aic(self, formula: str) -> float:
        """Under the default priors; infinite where the family cannot be fitted."""
        dials = {name: dial.value for name, dial in self.spec.dials.items()}
        shared = {name: parsed(text).numbers(dials) for name, text in self.settings().items()}
        likelihood = read_likelihood(formula, dials)
        likelihood = replace(likelihood, settings={**likelihood.settings, **shared})
        model = self.model(likelihood)
        texts = self.default_priors((), likelihood)
        try:
            fit = model.fit({name: resolve(text, self.context(name)) for name, text in texts.items()})
            return model.score(fit).aic if fit.accuracy.reliable else math.inf
        except NotAvailable:
            return math.inf

    def settings(self) -> Mapping[str, str]:
        keys = self.keys
        given = {"external_weight": keys.external_weight, "background_ratio": keys.background_ratio}
        given |= dict(zip(("waning_start", "waning_stop"), keys.waning or (), strict=False))
        return {name: str(value) for name, value in given.items() if value is not None}

    def model(self, likelihood: Likelihood) -> SurvivalModel:
        registry = self.study.registry
        ends = [
            self.outlook.horizon,
            *self.outlook.times,
            self.patients.time.max(),
            *(registry.stop if registry else ()),
        ]
        return self.study.model(defaults.form_of(likelihood, self.patients, max(ends)))

    def headline(self, fit: Fit) -> Sequence[str]:
        return self.patients.comparisons("difference")

    def checked(self, fit: Fit) -> Sequence[str]:
        return [*self.headline(fit), *self.patients.effects]

    def reported(self, fit: Fit) -> Sequence[str]:
        first = [*self.checked(fit), *self.patients.comparisons("ratio")]
        last = {"b", "intercept", "level", "shape", "q", "smoothing"}
        rest = [name for name in fit.names if name not in first and family_of(name) != "step"]
        return [*first, *sorted(rest, key=lambda name: family_of(name) in last)]

    def saved(self, fit: Fit) -> Sequence[str]:
        horizon = self.outlook.horizon
        cycle = self.keys.cycle or (
            1 if horizon <= _MOST_UNIT_CYCLES else 7 * math.ceil(horizon / 7 / _MOST_UNIT_CYCLES)
        )
        times = cycle * np.arange(math.ceil(horizon / cycle - 1e-3) + 1)
        by_cycle = [survival_name(arm, time) for arm in self.patients.arms for time in times.tolist()]
        return [*(name for name in self.reported(fit) if name not in by_cycle), *by_cycle]

    def labels(self) -> Mapping[str, Label]:
        names = [
            parsed(each.model) for each in (self.spec.likelihoods or self.default_likelihoods()).values()
        ]
        families = [FAMILIES.get(each.bare_name or each.outermost_call or "") for each in names]
        proportional = {family is None or family.proportional for family in families}
        # These mean another thing in each family, so their range across families would mean nothing.
        unalike = [
            name for name in self.parameters if family_of(name) in ("intercept", "shape") and len(names) > 1
        ]
        return {name: Label(name, shown=False) for name in unalike} | labels_for(
            self.patients,
            self.trial.arm_titles,
            self.outlook,
            self.clock,
            proportional,
            self.beliefs,
            sought=self.direction == "lower",
        )

    def statements(self) -> Mapping[str, str]:
        good, bad = "><" if self.direction == "higher" else "<>"
        if len(self.patients.arms) == 2:
            own = {ANY_BENEFIT: f"difference {good} 0", HARM: f"difference {bad} 0"}
            return self.comparison.statements("ratio") | own
        statements: dict[str, str] = {}
        for arm in self.patients.arms[1:]:
            own = self.comparison.statements(f"`ratio[{arm}]`") | {
                ANY_BENEFIT: f"`difference[{arm}]` {good} 0"
            }
            statements |= {f"{title} of {arm}": text for title, text in own.items() if title != HARM}
        return statements

    def marks(self) -> Mapping[str, float]:
        return {"No effect": 0.0}

    def subject(self) -> str:
        (control, *others), covariates = self.trial.arm_titles, self.trial.covariates
        adjusted = f", adjusted for {wording.listing(covariates, 3)}" if covariates else ""
        return f"{others[0] if len(others) == 1 else f'{len(others)} arms'} against {control}{adjusted}"

    def opening(self) -> str:
        better = "longer survival" if self.direction == "higher" else "a shorter time to the event"
        return f"{self.subject()}, where {better} is better. {self.trial.counted}"

    def describe(self, findings: Findings) -> None:
        patients, clock = self.patients, self.clock
        findings.add(EVIDENCE, self._evidence_rows())
        findings.describe_method(
            f"The data were the times of {len(patients.time):,} patients, with {patients.events.sum():,.0f} events; "
            f"every arm was followed to {clock.said(patients.follow_up)}. {self.trial.reading}",
            *([_GUYOT] if self.trial.curves else []),
        )
        if clock.assumed:
            findings.warn(
                "The times name no unit, and were read as years. If they are not, give --time-unit."
            )
        if self.direction == "lower" and not self.trial.naming.doubtful:
            findings.say(
                "The event was taken as one to seek, since better is lower. For one to avoid, give --better higher.",
                Part.WARNING,
                lead=True,
            )
        for arm in np.flatnonzero(patients.events == 0):
            reason = f'"{patients.arms[arm]}" had no events, so the prior sets the size of the effect'
            findings.withhold(
                None, reason, "Next, wait for more events, or justify the prior from outside evidence."
            )

    def describe_likelihood(self, case: Case[SurvivalModel], formula: str) -> Row:
        form = case.model.form
        knots = f" Its knots are {', '.join(map(wording.number, form.knots))}." if form.knots else ""
        effect = "the hazard" if case.model.hazard.proportional else "the pace of time"
        arms = "Each arm has its own shape." if form.separate else f"Treatment multiplies {effect}."
        return {"assumes": f"{defaults.ASSUMES[form.family]}. {arms}{knots}"}

    def _read_trial(self) -> Trial:
        keys, margin = self.keys, self.question.margin is not None
        table = read_table(self.files.locate(keys.data), sheet=keys.sheet, where=keys.where)
        table = headers.under_own_headers(table, keys.ignore or ())
        require_one_parameter(table)
        if keys.at_risk:
            return read_digitised(table, self._further_table(keys.at_risk), keys, margin=margin)
        return read_patients(table, keys, margin=margin)

    def _further_table(self, name: str) -> Table:
        return headers.under_own_headers(read_further_table(self.files.locate(name)))

    def _outlook(self) -> Outlook:
        keys, clock, end = self.keys, self.clock, self.patients.follow_up
        step = 10.0 ** (math.floor(math.log10(end)) - 1)
        seen = min(round(math.floor(end / step + 1e-9) * step, 12), end)
        horizon, believed = clock.horizon or seen, []
        for arm, time in filter(None, map(arm_and_time, self.beliefs)):
            if arm not in self.patients.arms:
                spelt = self.patients.arms[find_arm(self.patients.arms, arm, "arm of a belief,")]
                raise InputError(f'write the belief as "{survival_name(spelt, time)}".')
            believed.append(time)
        if min([*believed, *(keys.times or ())], default=1) <= 0:
            raise InputError("survival can be asked for, or believed in, only at a time above zero.")
        if keys.waning is not None and len(keys.waning) != 2:
            raise InputError(
                'waning needs two times: when it starts and when the effect is gone, as in "3 to 5".'
            )
        dials = {name: dial.value for name, dial in self.spec.dials.items()}
        waning = [float(parsed(str(each)).numbers(dials)) for each in keys.waning or ()]
        units.confirm_times(
            clock, end, horizon, {"times": keys.times or (), "waning": waning, "a belief": believed}
        )
        times = sorted({*(keys.times or [min(seen, horizon), horizon]), *believed})
        # A dial may start beyond the horizon, to stand for a lasting effect.
        if waning and not parsed(str((keys.waning or [])[0])).names:
            units.confirm_waning(clock, waning[0], waning[1], max(horizon, *times))
        limits.require_within(len(times), limits.SURVIVAL_TIMES, "times")
        limits.require_within(horizon / (keys.cycle or horizon), limits.CYCLES, "cycles")
        return Outlook(horizon, times, self._discount())

    def _discount(self) -> float | None:
        rate = self.keys.discount
        if rate is not None and rate > _HIGHEST_DISCOUNT:
            raise Ambiguous(
                f"Is discount {rate:g} a percentage?", {f"{rate:g}% a year": f"--discount {rate / 100:g}"}
            )
        wanted = any("life_years" in text for text in texts_in(self.spec.model_dump(exclude={"priors"})))
        if rate is None and self.clock.unit is None and not wanted:
            return None
        unit = self.clock.require_unit("Life-years and their discount are by the year.")
        return math.log1p(_USUAL_DISCOUNT if rate is None else rate) * units.YEARS[unit]

    def _study(self) -> Study:
        keys, patients, clock = self.keys, self.patients, self.clock
        for key, needed in ("external_weight", "external"), ("background_ratio", "background"):
            if getattr(keys, key) is not None and not getattr(keys, needed):
                raise InputError(f"{key} has no effect without {needed}.")
        if keys.outside_unit and not (keys.external or keys.background):
            raise InputError("outside_unit has no effect without external or background.")
        registry = background = None
        if keys.external:
            table = self._further_table(keys.external)
            registry = outside.read_registry(table, patients, clock, keys.outside_unit)
        if keys.background:
            table = self._further_table(keys.background)
            background = outside.read_background(table, patients, clock, keys.outside_unit)
        return Study(
            patients, replace(self.outlook, year=units.YEARS[clock.unit or "years"]), registry, background
        )

    def _settle_question(self) -> None:
        """`better` speaks of the time, and so points the other way from the hazard ratio."""
        question, naming = self.question, self.trial.naming
        if question.baseline_risk is not None:
            raise InputError("baseline_risk has no use here. For absolute effects, give times.")
        readings = {"an event to avoid": "--better higher", "an event to seek": "--better lower"}
        if question.better is None and naming.doubtful:
            raise Ambiguous(
                f'Is a longer time to this event better? "{naming.doubtful[:80]}" may be one to seek.',
                readings,
            )
        as_harm = (question.margin or 0) > 1 or (question.meaningful or 1) < 1 or (question.target or 1) < 1
        if question.better == "lower" and (naming.adverse or as_harm):
            raise Ambiguous(
                "Is a shorter time to the event better? Here better speaks of the time, and not of the hazard.",
                readings
                | {
                    "an event to seek": "it another name in the data"
                    if naming.adverse
                    else "a margin below 1, and meaningful or target above 1"
                },
            )
        self.direction = question.better or "higher"
        self.gain, self.loss = ("gain", "loss") if self.direction == "higher" else ("delay", "time saved")
        on_hazard = question.model_copy(
            update={"better": "lower" if self.direction == "higher" else "higher"}
        )
        self.comparison = settle_comparison(on_hazard, "HR", True, _not_in_points)
        if self.cox.bounded:
            self.comparison.confirm_direction(self.cox.estimate[0], self.cox.se[0], _not_in_points)

    def _evidence_rows(self) -> Iterator[Row]:
        patients = self.patients
        end = min(self.outlook.horizon, patients.follow_up)
        for arm, curve in enumerate(arm_curves(patients)):
            yield {
                "arm": patients.arms[arm],
                "n": int(patients.sizes[arm]),
                "events": int(patients.events[arm]),
                "missing": int(self.trial.left_out[arm]),
                "follow_up": curve.time[-1],
                "observed_mean": curve.restricted_mean(end),
                "mean_up_to": end,
                "time_unit": self.clock.unit,
            }


SurvivalSweep = Sweep[SurvivalEvidence, SurvivalModel]


def _not_in_points(key: str, share: float) -> None:
    """A threshold here is always a ratio, so there is no other measure to advise."""
