"""What a trial supplies to an analysis."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from counterprior.analysis import effect_priors
from counterprior.analysis.arm import uncertain_sd_likelihood
from counterprior.analysis.case import Case
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.question import Comparison, settle_comparison
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.findings import printed_as
from counterprior.inputs.files import Files
from counterprior.kinds.trial.keys import TrialKeys
from counterprior.kinds.trial.reading import read_trial
from counterprior.kinds.trial.tables import EVIDENCE
from counterprior.models.base import Fit, Likelihood, Model, Priors
from counterprior.models.observed import NormalEstimate, StudentEstimate
from counterprior.models.trial import SummaryTrial, TwoArmTrial
from counterprior.numerics.arrays import Array
from counterprior.priors.context import LIKE_TRIALS, Context, Unit
from counterprior.priors.language import resolve

TrialModel = SummaryTrial | TwoArmTrial

_ARMS = ("treatment", "control")
_PUBLISHED = ("lower", "upper", "level", "sides", "p_value", "unit")


class TrialEvidence(Evidence):
    communities: ClassVar[Mapping[str, Callable[..., dict[str, PriorSpec]]]] = {
        "zampieri": lambda evidence: effect_priors.zampieri_community(
            evidence.comparison, evidence.reading.name
        )
    }

    keys: TrialKeys

    def __init__(self, keys: TrialKeys, spec: Spec, files: Files) -> None:
        reading, spec = read_trial(keys, spec)
        super().__init__(keys, spec, files)
        self.reading = reading
        self.efficacy = reading.published.efficacy if reading.published else None
        self.comparison: Comparison = settle_comparison(self.question, reading.measure, reading.ratio)
        self.comparison.confirm_direction(reading.y, reading.se)
        self.direction = self.comparison.direction
        self.arms = (
            dict(zip(_ARMS, reading.arms, strict=True)) if reading.arms and reading.measure != "SMD" else {}
        )
        self.warnings.extend(reading.warnings)
        self._arms_have_priors = False
        if self.question.known_baseline_risk is not None and reading.measure in ("MD", "SMD"):
            raise InputError(f"baseline_risk is for an effect on events, not a {reading.name}.")

    @property
    def title(self) -> str:
        return f"Re-analysis of a trial's {(self.efficacy or self.reading.name).lower()}"

    @property
    def parameters(self) -> Sequence[str]:
        return ["effect", *self.arms, *(["overall"] if self.reading.has_counts else [])]

    def subject(self) -> str:
        names = self.reading.names or ("Treatment", "control")
        counts = [
            f" ({arm.events:,.0f}/{arm.size:,.12g})" if arm.events is not None else ""
            for arm in self.reading.arms or ()
        ]
        subject = " against ".join(
            name + count for name, count in zip(names, counts or ("", ""), strict=True)
        )
        return subject[:1].upper() + subject[1:] if subject.split()[0].islower() else subject

    def opening(self) -> str:
        if not self.efficacy:
            return super().opening()
        return f"{self.subject()}, where {self.efficacy.lower()} is 1 minus the {self.reading.name}."

    def context(self, parameter: str) -> Context:
        if parameter in self.arms:
            return self.arms[parameter].context(parameter)
        if parameter == "overall":
            size = sum(arm.size for arm in self.arms.values())
            return replace(self.arms["control"].context(parameter), size=size)
        reading = self.reading
        if reading.n:
            unit = Unit("patients", "normal", reading.se * reading.n**0.5)
        elif reading.ratio or reading.measure == "SMD":
            unit = Unit("events" if reading.ratio else "patients", "normal", 2.0)
        else:
            unit = Unit(LIKE_TRIALS, "normal", reading.se)
        size = ((unit.sd or 0) / reading.se) ** 2
        scale = self.labels()["effect"].analysis_scale
        return Context(
            parameter, scale, reading.measure, better=self.direction, se=reading.se, unit=unit, size=size
        )

    def default_community(self) -> dict[str, PriorSpec]:
        reading = self.reading
        return effect_priors.default_community(
            self.comparison, reading.y, reading.se, bounded=reading.bounded
        )

    def community(self, stated: dict[str, PriorSpec]) -> dict[str, PriorSpec]:
        self._arms_have_priors = any(member.on.keys() & self.arms.keys() for member in stated.values())
        return super().community(stated)

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        if {"treatment", "effect"} <= {*stated} or ("overall" in stated and {*_ARMS} & {*stated}):
            raise InputError(
                "a prior goes on effect and overall, on effect and control, or on treatment and control; "
                f"not on {wording.listing(list(stated))}."
            )
        effect = {"effect": effect_priors.vague_prior(self.comparison, self.reading.y, self.reading.se)}
        if not self._uses_arms(likelihood):
            if set(stated) & {*_ARMS, "overall"}:
                raise NotAvailable(
                    f"{likelihood.name}() sees only the estimate of the effect, so it cannot take a prior on an arm."
                )
            return effect
        if "treatment" in stated:
            rates = self.arms["control"].family == "poisson"
            return {"control": "jeffreys()" if rates else self._default_level()}
        # On one arm alone, a prior on a risk or rate would tilt the ratio. A flat one on a mean does not.
        level = "overall" if self.reading.has_counts and "control" not in stated else "control"
        return effect | {level: self._default_level()}

    def _default_level(self) -> str:
        if (family := self.arms["control"].family) != "poisson":
            return "beta(1, 1)" if family == "binomial" else "flat()"
        events = sum(arm.events or 0 for arm in self.arms.values()) + 0.5
        return f"log_normal({np.log(events / sum(arm.size for arm in self.arms.values())):.3g}, 10)"

    def on_its_own(self, case: Case[TrialModel]) -> tuple[TrialModel, Priors]:
        """The case's model, and the priors besides the effect's, with nothing borrowed for the control arm."""
        if isinstance(case.model, SummaryTrial):
            return case.model, {}
        if self.reading.has_counts:
            return case.model, {"overall": resolve(self._default_level())}
        return SummaryTrial(NormalEstimate(self.reading.y, self.reading.se), self.reading.measure), {}

    @property
    def effect_estimate(self) -> NormalEstimate:
        return NormalEstimate(self.reading.y, self.reading.se)

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        if self.reading.has_counts:
            family = self.arms["control"].family
            return {
                family.capitalize(): LikelihoodSpec(
                    model=f"{family}()", source="The exact likelihood of each arm's count"
                )
            }
        if not self._arms_have_priors and (allowed := uncertain_sd_likelihood(self.reading.arms or ())):
            return allowed
        return {
            "Normal": LikelihoodSpec(
                model="normal()", source="The estimate is normal, with its standard error taken as known"
            )
        }

    def _uses_arms(self, likelihood: Likelihood) -> bool:
        if not self.arms or likelihood.name != self.arms["control"].family:
            return False
        return self.reading.has_counts or self._arms_have_priors

    def model(self, likelihood: Likelihood) -> Model:
        reading = self.reading
        suited = {"normal": ("correction",) if reading.has_counts else (), "student_t": ("df",)}
        if reading.has_counts:
            suited = {self.arms["control"].family: (), **suited}
        require_suited(likelihood, suited, "these two arms" if reading.arms else "a published estimate")
        if self._uses_arms(likelihood):
            return TwoArmTrial(
                self.arms["treatment"].observed, self.arms["control"].observed, reading.measure
            )
        y, se = reading.approximation(likelihood.settings.get("correction"))
        observed = NormalEstimate(y, se)
        if likelihood.name == "student_t":
            observed = StudentEstimate(y, se, df=likelihood.settings.get("df", 4))
        return SummaryTrial(
            observed, reading.measure, self.question.known_baseline_risk, exact=not reading.has_counts
        )

    def reported(self, fit: Fit) -> Sequence[str]:
        return [name for name in fit.names if name != "difference" or self.reading.ratio]

    def checked(self, fit: Fit) -> Sequence[str]:
        return ["effect"]

    def labels(self) -> Mapping[str, Label]:
        reading = self.reading
        title = reading.name.capitalize()
        rates = reading.has_counts and reading.measure == "IRR"
        labels = {
            "effect": Label(title, "log" if reading.ratio else "identity", percent=reading.measure == "RD")
        }
        if reading.ratio:
            labels["ratio"] = Label(title, shown=False)
            labels["difference"] = (
                Label("Rate difference") if rates else Label("Risk difference", percent=True)
            )
        else:
            labels["difference"] = replace(labels["effect"], shown=False)
        if self.efficacy:
            labels[printed_as("effect")] = Label(self.efficacy, "reduction", percent=True, shown=False)
        if reading.has_counts:
            labels["overall"] = self.arms["control"].label(" in both arms together")
        return labels | {name: arm.label(f" in the {name} arm") for name, arm in self.arms.items()}

    def statements(self) -> Mapping[str, str]:
        return self.comparison.statements("ratio" if self.reading.ratio else "effect")

    def log_likelihood(self, case: Case[Any], values: Array) -> Array:
        model, others = self.on_its_own(case)
        return model.log_likelihood(values, others)

    def describe(self, findings: Findings) -> None:
        reading, label = self.reading, self.labels()["effect"]
        row: Row = {
            "measure": reading.measure,
            "name": reading.name,
            "scale": label.scale,
            "estimate": reading.y,
        }
        row |= {"se": reading.se, "se_from": reading.se_from, "text": self.keys.result, "n": reading.n}
        if arms := reading.arms:
            words = f"{arms[0].in_words()} on treatment, against {arms[1].in_words()} on control"
            for name, arm in zip(_ARMS, arms, strict=True):
                row |= {f"{name}_{key}": value for key, value in arm.model_dump(exclude_none=True).items()}
        else:
            row |= {key: getattr(reading.published, key) for key in _PUBLISHED}
            error = wording.amount(reading.se, label)
            if reading.ratio:
                error = f"{wording.number(reading.se)} on the log scale"
            article = "an" if reading.name[0] in "aeiou" else "a"
            words = f"{article} {reading.name} of {wording.amount(reading.y, label)}, with a standard error of {error}"
            if self.efficacy:
                printed = wording.amount(reading.y, self.labels()[printed_as("effect")])
                words = f"{'a' if self.efficacy[0] == 'V' else 'an'} {self.efficacy.lower()} of {printed}: {words}"
        findings.add(EVIDENCE, [{"read_as": words, **row}])
        findings.describe_method(f"The data were {words}.")


TrialSweep = Sweep[TrialEvidence, TrialModel]
