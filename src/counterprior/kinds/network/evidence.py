"""What a meta-analysis or a network supplies to an analysis."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.question import Comparison, settle_comparison, texts_in
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import Dial, LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.distributions.base import POSITIVE
from counterprior.errors import Ambiguous, InputError
from counterprior.findings import Findings, Label, Row, Scale, wording
from counterprior.inputs.controls import plain_control, settle_control
from counterprior.inputs.files import Files
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.measures import NAMES, RATIOS, read_measure
from counterprior.kinds.network import description, tables
from counterprior.kinds.network.baseline import read_baseline_risk
from counterprior.kinds.network.defaults import Defaults
from counterprior.kinds.network.keys import NetworkKeys, read_patients
from counterprior.kinds.network.labels import labels_of
from counterprior.kinds.network.population import settle_population
from counterprior.models.base import Fit, Likelihood, family_of
from counterprior.models.network.design import MOST_STUDIED, NetworkDesign, Specification
from counterprior.models.network.fit import Deviance, NetworkFit
from counterprior.models.network.likelihoods import USUAL_CORRELATION
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.reading import arm_table, read_trials, with_classes
from counterprior.models.network.risks import BaselineRisk
from counterprior.models.network.trials import Trials
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import text_of

# A prior of one of these families that names no parameter can only be meant for τ.
_FOR_TAU = ("turner(", "rhodes(", "half_normal(", "half_cauchy(", "log_normal(", "exponential(")
_LARGEST_LOG_RATIO = 5
_ONLY_IF_RANDOM = re.compile(r"\b(?:tau|predicted)\b|\bstudy\[")
COMMON_EFFECT = "Common effect"
CORRELATION = "arm_correlation"
_CORRELATION_DIAL = {"value": USUAL_CORRELATION, "from": 0.1, "to": 0.9}


class NetworkEvidence(Evidence):
    keys: NetworkKeys

    def __init__(self, keys: NetworkKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        stated = read_measure(keys.measure) if keys.measure else None
        self.data = self.patients = self.studies = None
        if keys.data is not None:
            self.studies = read_studies(files.locate(keys.data), keys.columns, stated, keys.sheet, keys.where)
            self.data = arm_table(self.studies, stated)
        self.measure = self.data.measure if self.data else stated or "MD"
        if keys.patients is not None:
            if self.measure not in ("MD", None):
                raise InputError(
                    f"patients cannot join these estimates of {self.measure}. Give each published arm's events, "
                    "or for continuous outcomes use the measure MD."
                )
            self.patients = read_patients(keys, files)
            self.confidential = True
        self.sources = [table for table in (self.data.table if self.data else None, self.patients) if table]
        self.ratio, self.pairwise = self.measure in RATIOS, self.kind == "meta"
        self.noun = NAMES.get(self.measure or "", "effect")
        self._confirm_scale()
        self.comparison: Comparison = settle_comparison(self.question, self.measure or "MD", self.ratio)
        self.direction = self.comparison.direction
        self.usual = self.data.usual if self.data else "normal"
        self._specification: Specification | None = None
        self._models: dict[tuple[str, bool], NetworkModel] = {}
        self.main = self.model(Likelihood(self.usual))
        self.design, self.defaults = self.main.design, Defaults(self.main, self.measure, self.comparison)
        self.warnings += self.defaults.idle_settings(spec)
        if self.data and self.data.without_covariance:
            self._assume_covariance(self.data.without_covariance)

    def _assume_covariance(self, studies: Sequence[str]) -> None:
        """Say what was assumed, and make it a dial if there is a conclusion or a decision for it to tip."""
        spec, named = self.spec, wording.listing([f'"{name}"' for name in studies], most=3)
        if not spec.likelihoods and (spec.decision or self.question.conclusion or self.default_conclusion()):
            ours = Dial.model_validate(_CORRELATION_DIAL | {"title": "Correlation within multi-arm studies"})
            self.spec = spec.model_copy(update={"dials": {CORRELATION: ours} | spec.dials})
        if not any("correlation" in each.model for each in spec.likelihoods.values()):
            dial = self.spec.dials.get(CORRELATION) if not spec.likelihoods else None
            value = dial.value if dial else USUAL_CORRELATION
            self.warnings.append(
                f"The contrasts of {named} share an arm, but no covariance was given, so a correlation of "
                f"{value:g} was assumed. To vary it, use the "
                + (f"dial {CORRELATION}." if dial else f"likelihood {self.usual}(correlation=…).")
            )

    def _confirm_scale(self) -> None:
        """Without a measure, a threshold such as 1.3 may be a ratio or a difference."""
        if self.measure is not None or self.data is None:
            return
        if np.nanmax(np.abs(self.data.table.numbers("y", allow_missing=True))) > _LARGEST_LOG_RATIO:
            return
        for key in ("margin", "meaningful", "target"):
            if (value := getattr(self.question, key)) is not None and value > 0:
                raise Ambiguous(
                    f"Are the studies' effects log ratios or differences? What {key} = {value:g} means turns on it.",
                    {
                        "log ratios": "--measure OR (or RR, HR, IRR)",
                        "differences": "--measure MD (or SMD, RD)",
                    },
                )

    def model(self, likelihood: Likelihood) -> NetworkModel:
        families = ("binomial", "poisson", "normal") if self.data else ("normal",)
        require_suited(likelihood, dict.fromkeys(families, ("tau", "correlation")), "studies")
        if np.any(likelihood.settings.get("tau", 0)):
            raise InputError("tau=0 makes the effect common. Any other belief about tau is a prior.")
        correlation = float(likelihood.settings.get("correlation", USUAL_CORRELATION))
        if "correlation" in likelihood.settings and not (self.data and self.data.without_covariance):
            raise InputError(
                "correlation is for multi-arm studies that give no covariance, and there are none."
            )
        if not 0 <= correlation < 1:
            raise InputError(f"correlation is {correlation:g}, but must be at least 0 and below 1.")
        form = likelihood.name, self.keys.effects in (None, "random") and "tau" not in likelihood.settings
        if correlation != USUAL_CORRELATION:  # a dial asks for many, which are not worth keeping
            return self._new_model(*form, correlation)
        if form not in self._models:
            self._models[form] = self._new_model(*form, correlation)
        return self._models[form]

    def _new_model(self, likelihood: str, random: bool, correlation: float) -> NetworkModel:
        trials = read_trials(self.data, likelihood, self.keys.covariates, self.patients, correlation)
        return self._model_of(trials, random)

    def _model_of(self, trials: Trials, random: bool) -> NetworkModel:
        keys = self.keys
        if keys.interactions == "class" and keys.covariates and not self.pairwise:
            trials = with_classes(trials, self.sources)
        if self.pairwise and len(trials.treatments) > 2:
            raise InputError(
                f"{keys.data or keys.patients}: a pairwise meta-analysis compares two "
                "treatments, but these studies have "
                f"{wording.listing(trials.treatments)}. Analyse them as a network, or give the arms two names."
            )
        if self._specification is None:
            self._specification = self._specify(trials)
            return NetworkModel(trials, replace(self._specification, random=random))
        # Every likelihood must state its effects against the same treatment.
        reference = self.main.trials.treatments[self.design.reference]
        return NetworkModel(trials, replace(self._specification, random=random, reference=reference))

    def _specify(self, trials: Trials) -> Specification:
        keys, stated = self.keys, self.question.baseline_risk
        specification = Specification(
            pairwise=self.pairwise,
            reference=self._reference(trials.treatments),
            baseline_on=keys.baseline_on,
            interactions=keys.interactions,
            population=self._population(),
            components=None if self.pairwise else keys.components,
            ratio=self.ratio,
            comparator=self.studies.comparator if self.studies else None,
        )
        if stated is None or self.measure in (None, "ratio", "MD", "SMD"):
            return specification
        design = NetworkDesign(trials, specification)
        if design.reference_reason == MOST_STUDIED:  # which is asked about
            return specification
        risk = read_baseline_risk(stated, trials.treatments[design.reference], self.files, self.warnings)
        return replace(specification, baseline_risk=BaselineRisk(risk, str(self.measure)))

    def _population(self) -> Mapping[str, float | str]:
        if isinstance(self.keys.population, str):
            raise InputError(
                f'population names a study, "{self.keys.population}", which is for arms with events or ordered '
                'outcomes. Give the values of the covariates, as in "age = 65".'
            )
        keys = self.keys
        return settle_population(self.keys.population, keys.covariates, self.sources, keys.extrapolate)

    def _reference(self, names: Sequence[str]) -> str | None:
        """The control, where the user or the layout says more than the names do."""
        if stated := self.keys.reference or self.keys.control:
            return self.studies.arm_called(stated) if self.studies else stated
        found = settle_control(
            names,
            self.studies.comparator if self.studies else None,
            stated=self.studies is not None and self.studies.roles_stated,
            margin=self.question.margin is not None,
            option="--reference {}",
        )
        return None if found is None or found == plain_control(names) else names[found]

    @property
    def title(self) -> str:
        trials = self.main.trials
        studies = wording.counted(len(trials.studies), "study", "studies")
        if self.pairwise:
            return f"Meta-analysis of {studies}"
        return f"Network meta-analysis of {len(trials.treatments)} treatments in {studies}"

    def subject(self) -> str:
        names, others = self.main.trials.treatments, self.design.others
        compared = names[others[0]] if len(others) == 1 else f"{len(others)} treatments"
        return f"{compared[:1].upper()}{compared[1:]} against {names[self.design.reference]}"

    def as_given(self, covariate: str, value: float) -> float:
        """A covariate's value in the design, as `population` takes it."""
        return value

    def opening(self) -> str:
        if not self.design.population:
            return super().opening()
        population = description.population_in_words(self.design)
        return f"{super().opening()} Effects are for a population in which {population}.".strip()

    @property
    def parameters(self) -> Sequence[str]:
        own = self.design.parameters
        aliases = [name.replace("component[", "effect[", 1) for name in own]
        aliases += [f"slope[{self.design.covariate_of['slope']}]"] if "slope" in own else []
        tau = ["tau"] if self.design.specification.random else []
        return list(dict.fromkeys(["effect", *tau, "baseline", *own, *aliases, *map(family_of, own)]))

    def require_parameter(self, name: str) -> None:
        if name == "tau" and name not in self.parameters:
            raise InputError(
                'a common-effect model has no tau. Remove that prior, or set effects = "random".'
            )
        reference = self.main.trials.treatments[self.design.reference]
        if name == f"effect[{reference}]" and name not in self.parameters:
            raise InputError(
                f"{name} is zero, since that treatment is the reference. Choose another reference."
            )
        super().require_parameter(name)

    def context(self, parameter: str) -> Context:
        if parameter == "tau":
            return Context("tau", measure=self.measure, support=POSITIVE)
        if family_of(parameter) not in ("effect", "component"):
            return Context(parameter)
        scale: Scale = "log" if self.ratio else "identity"
        unit = Unit("events" if self.ratio else "patients", "normal", 2) if self.defaults.unitless else None
        return Context(parameter, scale, self.measure, better=self.direction, unit=unit)

    def default_community(self) -> dict[str, PriorSpec]:
        return self.defaults.community()

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        def routed(member: PriorSpec) -> PriorSpec:
            on = dict(member.on)
            if "tau" not in on and text_of(on.get(MAIN_PARAMETER, "")).startswith(_FOR_TAU):
                on["tau"] = on.pop(MAIN_PARAMETER)
            return member.model_copy(update={"on": on})

        return {name: routed(member) for name, member in super().community(stated).items()}

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        priors = Defaults(self.model(likelihood), self.measure, self.comparison).priors()
        if "slope" in priors and any(family_of(name) == "slope" for name in stated):
            del priors["slope"]
        return {name: text for name, text in priors.items() if family_of(name) not in stated}

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        words = "normal likelihood of each patient's outcome"
        if self.data:
            words = self.data.observed(self.usual).description
        turned = self.data and self.data.without_covariance and CORRELATION in self.spec.dials
        dial = [f"correlation={CORRELATION}"] if turned else []
        likelihood = LikelihoodSpec(model=f"{self.usual}({', '.join(dial)})", source=f"Default: the {words}")
        found = {self.usual.capitalize(): likelihood}
        if self.keys.effects is None and not any(map(_ONLY_IF_RANDOM.search, self.formulas())):
            source = "Default: the same, with one effect common to all studies"
            found[COMMON_EFFECT] = LikelihoodSpec(
                model=f"{self.usual}({', '.join(['tau=0', *dial])})", source=source
            )
        return found

    def formulas(self) -> list[str]:
        """The user's texts that may name a quantity."""
        return list(texts_in(self.spec.model_dump(include={"question", "quantities", "decision"})))

    def reported(self, fit: Fit) -> Sequence[str]:
        names = [name for name in fit.names if family_of(name) != "ratio"]
        return [*names, *self.design.study_effects] if "tau" in fit else names

    def checked(self, fit: Fit) -> Sequence[str]:
        slopes = [name for name in self.design.covariate_of if family_of(name) == "slope"]
        comparisons = [name for name in self.design.comparisons if self.main.catalogue.row(name).any()]
        return [*comparisons, *slopes, *(["tau"] if "tau" in fit else [])]

    def headline(self, fit: Fit) -> Sequence[str]:
        return ["effect"] if self.pairwise else []

    def members_of(self, family: str) -> Sequence[str]:
        """The family's quantity for each treatment. A fit's names leave out the reference's."""
        return [f"{family}[{treatment}]" for treatment in self.design.trials.treatments]

    def labels(self) -> Mapping[str, Label]:
        return labels_of(self.design, self.measure)

    def statements(self) -> Mapping[str, str]:
        return self.comparison.statements("ratio" if self.ratio else "effect") if self.pairwise else {}

    def exported(self, likelihoods: Sequence[str]) -> Sequence[str]:
        """A model that was fitted only for comparison must not slip into a cost-effectiveness model."""
        return likelihoods if self.spec.likelihoods else likelihoods[:1]

    def describe_fit(self, case: Case[NetworkModel]) -> Row:
        return deviance_columns(fit_of(case).deviance)

    def describe(self, findings: Findings) -> None:
        trials = self.main.trials
        findings.add(tables.EVIDENCE, description.rows_used(trials, self.data.table if self.data else None))
        self.warnings += [note for table in self.sources for note in table.notes]
        description.describe_model(self.design, self.keys, self.spec, self.noun, self.sources, findings)
        description.describe_medians(self.studies.from_medians if self.studies else {}, findings)
        description.warn_of_readings(self.data, trials, self.spec, findings)
        description.describe_structure(self.main, findings)


NetworkCase = Case[NetworkModel]
NetworkSweep = Sweep[NetworkEvidence, NetworkModel]


def fit_of(case: NetworkCase) -> NetworkFit:
    return cast(NetworkFit, case.fit)


def deviance_columns(deviance: Deviance) -> Row:
    return {
        "residual_deviance": deviance.residual,
        "data_points": int(deviance.points),
        "pd": deviance.effective_parameters,
        "dic": deviance.dic,
    }
