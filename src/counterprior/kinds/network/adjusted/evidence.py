"""What a population-adjusted, ordered or baseline-risk network supplies to an analysis."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.question import settle_comparison
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.distributions.base import POSITIVE
from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings, Label, Row
from counterprior.inputs.files import Files
from counterprior.inputs.measures import NAMES, RATIOS
from counterprior.kinds.network import description, tables
from counterprior.kinds.network.adjusted.outcomes import PROBIT, Read
from counterprior.kinds.network.defaults import Defaults
from counterprior.kinds.network.evidence import COMMON_EFFECT, NetworkEvidence
from counterprior.kinds.network.keys import NetworkKeys
from counterprior.kinds.network.labels import labels_of
from counterprior.models.adjusted.cells import LOG
from counterprior.models.adjusted.model import AdjustedModel
from counterprior.models.adjusted.quantities import risk_names
from counterprior.models.adjusted.reading import BASELINE_RISK, read_adjusted
from counterprior.models.base import Fit, Likelihood, family_of
from counterprior.models.network.design import NetworkDesign, Specification
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Context

_PROBITS = "difference in probits"
_VAGUE_BASELINE = "normal(0, 31.6)"  # a variance of 1,000


@dataclass(frozen=True)
class _Defaults(Defaults):
    """Every link is free of units, and priors on effects are independent."""

    @property
    def unitless(self) -> bool:
        return True

    @property
    def _level_unit(self) -> float:
        return 1.0

    def priors(self) -> dict[str, Any]:
        """Where nothing bounds a patient-level slope, a vague prior would make nearly every outcome certain."""
        priors, design = super().priors(), self.model.design
        for name, row in zip(design.parameters, np.eye(len(design.parameters)), strict=True):
            if (
                name in design.covariate_of
                and design.within.rows.any()
                and not self.model.identification.spanned(row)
            ):
                priors[name] = f"normal(0, {0.5 / self._spread(design.covariate_of[name]):.3g})"
        return priors

    def _effect(self, width: float) -> str:
        return f"normal(0, {width * self._effect_unit:.3g})"


class AdjustedEvidence(NetworkEvidence):
    """`main` is the large-sample network, and `adjusted` the model that is fitted."""

    def __init__(self, keys: NetworkKeys, spec: Spec, files: Files, read: Read) -> None:
        Evidence.__init__(self, keys, spec, files)
        self.read, self.studies, self.data, self.usual = read, read.studies, None, read.family
        self.sources = [part.table for part in (read.published, read.patients) if part]
        self.confidential = read.patients is not None
        self.measure, self.ratio, self.pairwise = read.measure, read.measure in RATIOS, self.kind == "meta"
        self.noun = NAMES.get(read.measure, _PROBITS)
        self.comparison = settle_comparison(self.question, read.measure if self.ratio else "SMD", self.ratio)
        self.direction, self._specification = self.comparison.direction, None
        self.on_baseline = BASELINE_RISK in keys.covariates and not self.sources[0].has(BASELINE_RISK)
        for refusal in self._refusals():
            raise InputError(refusal)
        columns = [name for name in keys.covariates if not (self.on_baseline and name == BASELINE_RISK)]
        self.arms = read_adjusted(read.published, read.patients, columns, read.link, read.thresholds)
        if self.on_baseline:
            reference = self._reference(self.arms.trials.treatments)
            comparator = self.studies.comparator if self.studies else None
            design = NetworkDesign(
                self.arms.trials, Specification(reference=reference, comparator=comparator)
            )
            self.arms = self.arms.with_baseline_risk(design.reference)
        self.target = self._target()
        self._adjusted: dict[bool, AdjustedModel] = {}
        self.adjusted = self.model(Likelihood(self.usual))
        self.main, self.design = self.adjusted.linear, self.adjusted.design
        self.defaults = _Defaults(self.main, self.measure, self.comparison)
        if self.target is not None and not self.adjusted.likelihood.used[self.target]:
            raise InputError(
                f'nobody, or everybody, had an event in "{keys.population}". Name another study.'
            )

    def _refusals(self) -> Iterator[str]:
        keys, stated = self.keys, self.question.baseline_risk
        if keys.baseline_on == "first":
            yield 'baseline_on = "first" is not available for this model. Remove it.'
        if keys.consistency == "all":
            yield "node-splits and leave-one-out are not available for this model. Remove consistency."
        if self.on_baseline and self.read.patients:
            yield "regression on baseline_risk is for published arms. Give each trial of patients as its arms."
        if self.on_baseline and isinstance(keys.population, str):
            yield 'with regression on baseline_risk, population takes a risk, as in "baseline_risk = 0.1".'
        if stated is None:
            return
        if isinstance(keys.population, str):
            yield f'baseline_risk and the population "{keys.population}" both set the risk. Give one.'
        if self.measure == PROBIT or self.read.thresholds:
            yield "baseline_risk is for odds and rate ratios of one outcome. Name a study as the population."
        if self.on_baseline and (isinstance(stated, str) or self.read.link is LOG):
            yield "the effects depend on the baseline here, so baseline_risk must be one risk of a binary outcome."
        if (
            self.on_baseline
            and isinstance(keys.population, dict)
            and keys.population.get(BASELINE_RISK, stated) != stated
        ):
            yield "baseline_risk and population give two different baseline risks. Give one."

    def _target(self) -> int | None:
        if not isinstance(name := self.keys.population, str):
            return None
        studies = self.arms.trials.studies
        for place, study in enumerate(studies):
            if study.casefold() == name.casefold():
                return place
        raise InputError(f'population names no study: "{name}". {suggestion(name, studies)}')

    def _population(self) -> Mapping[str, float | str]:
        """The means in the target study; or what was stated, with a baseline risk on the scale of the link."""
        arms, trials = self.arms, self.arms.trials
        if self.target is not None:
            weights = arms.size * (trials.study == self.target)
            return {name: float(np.average(x, weights=weights)) for name, x in trials.covariates.items()}
        stated = dict(super()._population())
        if (
            self.on_baseline
            and (risk := stated.get(BASELINE_RISK, self.question.known_baseline_risk)) is not None
        ):
            if isinstance(risk, str) or not 0 < risk < (np.inf if arms.link is LOG else 1):
                raise InputError(
                    f"population gives baseline_risk as {risk}. Give a risk such as 0.1, or a rate."
                )
            stated[BASELINE_RISK] = float(arms.link.forward(floats(risk)))
        return stated

    def model(self, likelihood: Likelihood) -> Any:
        families = ("ordinal", "binomial") if self.usual == "ordinal" else (self.usual,)
        require_suited(likelihood, dict.fromkeys(families, ("tau", "link")), "this model")
        if np.any(likelihood.settings.get("tau", 0)):
            raise InputError("tau=0 makes the effect common. Any other belief about tau is a prior.")
        random = self.keys.effects in (None, "random") and "tau" not in likelihood.settings
        if random not in self._adjusted:
            self._adjusted[random] = AdjustedModel(
                self.arms, self._model_of(self.arms.trials, random), self.target
            )
        return self._adjusted[random]

    @property
    def parameters(self) -> Sequence[str]:
        gaps = self.adjusted.likelihood.gaps
        return [*super().parameters, *gaps, *map(family_of, gaps[:1])]

    def context(self, parameter: str) -> Context:
        return (
            Context(parameter, support=POSITIVE)
            if family_of(parameter) == "gap"
            else super().context(parameter)
        )

    def default_community(self) -> dict[str, PriorSpec]:
        members = super().default_community()
        if self.on_baseline:
            centre = self.arms.trials.covariates[BASELINE_RISK].mean()
            members["Plausible baselines"] = PriorSpec(
                on={"baseline": f"normal({centre:.2g}, {1.5 if self.measure == PROBIT else 2.5})"},
                source="Default: no study's true baseline lies far beyond those that were seen",
            )
        return members

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        priors = _Defaults(self.model(likelihood).linear, self.measure, self.comparison).priors()
        if "slope" in priors and any(family_of(name) == "slope" for name in stated):
            del priors["slope"]
        priors |= dict.fromkeys(self.adjusted.likelihood.gaps, "half_normal(10)")
        priors |= {"baseline": _VAGUE_BASELINE} if self.on_baseline else {}
        return {name: text for name, text in priors.items() if family_of(name) not in stated}

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        source = f"Default: the {self.usual} likelihood with the {self.read.link.name} link"
        found = {self.usual.capitalize(): LikelihoodSpec(model=f"{self.usual}()", source=source)}
        if common := super().default_likelihoods().get(COMMON_EFFECT):
            found[COMMON_EFFECT] = common
        return found

    def reported(self, fit: Fit) -> Sequence[str]:
        return [name for name in fit.names if family_of(name) not in ("ratio", "gap")]

    def labels(self) -> Mapping[str, Label]:
        design, likelihood, names = self.design, self.adjusted.likelihood, self.design.trials.treatments
        labels = labels_of(design, self.measure, self.noun)
        scale = {"logit": "log odds", "probit": "probit", "log": "log rate"}[self.read.link.name]
        for name, covariate in design.covariate_of.items():
            title = labels[name].title.replace("the outcome", f"the {scale}")
            if self.on_baseline and covariate == BASELINE_RISK:
                title = title.replace(BASELINE_RISK, f"the true baseline {scale}")
            labels[name] = replace(labels[name], title=title, shown=family_of(name) == "slope")
        for gap, name in zip(likelihood.gaps, self.arms.thresholds[1:], strict=True):
            labels[gap] = Label(f"Gap below the cutpoint of {name}")
            labels[f"cutpoints[{name}]"] = Label(f"Cutpoint of {name}", shown=False)
        for at, treatment in enumerate(names) if self.target is not None else ():
            place = f"in {design.trials.studies[self.target or 0]}"
            title = f"{treatment} vs {names[design.reference]}, marginal {place}"
            if at != design.reference:
                labels[design.name("marginal", at)] = replace(labels["effect"], title=title, shown=False)
            for name in risk_names(likelihood, treatment):
                family, _, inside = name[:-1].partition("[")
                labels[name] = Label(
                    f"{family.capitalize()} on {inside}, {place}", percent=family == "risk", shown=False
                )
        return labels

    def opening(self) -> str:
        if not self.design.population:
            return super().opening()
        whom = f"a population in which {description.population_in_words(self.design, self._shown())}"
        if self.target is not None:
            whom = f"a patient with the mean covariates of {self.design.trials.studies[self.target]}"
        return f"{Evidence.opening(self)} Effects are for {whom}.".strip()

    def as_given(self, covariate: str, value: float) -> float:
        linked = self.on_baseline and covariate == BASELINE_RISK
        return float(self.arms.link.inverse(floats(value))) if linked else value

    def _shown(self) -> dict[str, float]:
        return {name: self.as_given(name, value) for name, value in self.design.population.items()}

    def describe(self, findings: Findings) -> None:
        findings.add(tables.EVIDENCE, self._rows())
        self.warnings += [note for table in self.sources for note in table.notes]
        keys, design = self.keys, self.design
        description.describe_model(design, keys, self.spec, self.noun, self.sources, findings, self._shown())
        description.warn_of_repeated_arms(design.trials, findings)
        description.describe_structure(self.main, findings)

    def _rows(self) -> Iterator[Row]:
        """Patients appear only as their arm's totals and means."""
        arms, trials = self.arms, self.design.trials
        counted = [f"{name} or above" for name in arms.thresholds] or ["events"]
        for arm, (study, treatment) in enumerate(zip(trials.study, trials.treatment, strict=True)):
            yield (
                {
                    "study": trials.studies[study],
                    "treatment": trials.treatments[treatment],
                    "row": arms.lines[arm],
                }
                | dict(zip(counted, arms.reached[arm], strict=True))
                | {"exposure" if arms.link is LOG else "n": arms.size[arm]}
                | {name: trials.covariates[name][arm] for name in arms.margins}
            )
