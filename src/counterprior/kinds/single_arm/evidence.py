"""What one arm supplies to an analysis."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from counterprior.analysis.arm import Arm, arm_columns, uncertain_sd_likelihood, vague_normal
from counterprior.analysis.case import Case
from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.errors import InputError
from counterprior.findings import Findings, Label, Part, wording
from counterprior.findings.table import Table, numbers, texts
from counterprior.inputs.files import Files
from counterprior.inputs.pasted import read_count
from counterprior.models.base import Likelihood, Model
from counterprior.models.observed import NormalEstimate, StudentEstimate
from counterprior.models.single_arm import SingleArm
from counterprior.numerics.arrays import Array
from counterprior.priors.context import Context
from counterprior.stages.rare_events import say_flat_prior_pull

EVIDENCE = Table(
    "evidence",
    "The arm, as it was read",
    texts(read_as="Read as"),
    arm_columns(),
    numbers(estimate="Observed risk, rate or mean"),
)


class SingleArmKeys(Arm, Keys):
    """Analyse one proportion, rate or mean: events and n, events and exposure, or mean, sd and n."""

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(text := given.get("events"), str):
            return given
        with suppress(ValueError):
            return given | {"events": float(text)}
        if "n" in given:
            raise InputError(f'"{text}" already gives the events and the patients. Leave out n.')
        return given | dict(zip(("events", "n"), read_count(text), strict=True))


class SingleArmEvidence(Evidence):
    keys: SingleArmKeys

    def __init__(self, keys: SingleArmKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        self.arm = keys
        self.observed = self.arm.observed
        self.name = self.observed.parameter
        stated = {"Meaningful": self.question.meaningful, "Target": self.question.target}
        self._marks = {title: value for title, value in stated.items() if value is not None}
        for key in "baseline_risk", "margin":
            if getattr(self.question, key) is not None:
                raise InputError(
                    f"{key} is for a comparison of arms. For one arm, give a threshold as target."
                )
        lowest, highest = self.observed.support
        for title, value in self._marks.items():
            if not lowest < value < highest:
                raise InputError(
                    f"{title.lower()} is {value:g}, but a {self.name} lies between {lowest:g} and {highest:g}."
                )

    @property
    def title(self) -> str:
        return f"One arm: {self.arm.in_words()}"

    @property
    def parameters(self) -> Sequence[str]:
        return [self.name]

    def context(self, parameter: str) -> Context:
        return self.arm.context(parameter)

    def default_community(self) -> dict[str, PriorSpec]:
        if isinstance(self.observed, NormalEstimate):
            vague = vague_normal(10 * float(self.observed.value), float(self.observed.se))
            members = {
                "Flat": ("flat()", "every mean is equally likely"),
                "Vague": (vague, "far wider than the data"),
            }
        else:
            flat = "Uniform" if self.name == "risk" else "Flat"
            members = {"Jeffreys": ("jeffreys()", "adds half an event"), flat: ("flat()", "adds one event")}
        return {
            name: PriorSpec(on={self.name: text}, source=f"Default: {why}")
            for name, (text, why) in members.items()
        }

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        return {self.name: "jeffreys()"}

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        source = (
            "The SD is taken as known" if self.arm.family == "normal" else "The exact likelihood of the count"
        )
        return uncertain_sd_likelihood([self.arm]) or {
            self.arm.family.capitalize(): LikelihoodSpec(model=f"{self.arm.family}()", source=source)
        }

    def model(self, likelihood: Likelihood) -> Model:
        suited = {self.arm.family: (), "normal": ()} | ({"student_t": ("df",)} if self.name == "mean" else {})
        require_suited(likelihood, suited, self.arm.in_words())
        observed = self.observed
        if isinstance(observed, NormalEstimate) and likelihood.name == "student_t":
            return SingleArm(
                StudentEstimate(observed.value, observed.se, df=likelihood.settings.get("df", 4))
            )
        if likelihood.name == self.arm.family:
            return SingleArm(observed)
        return SingleArm(_large_sample(self.arm), self.name, exact=False)

    def labels(self) -> Mapping[str, Label]:
        return {self.name: self.arm.label()}

    def marks(self) -> Mapping[str, float]:
        return self._marks

    def statements(self) -> Mapping[str, str]:
        sides = {"lower": ["below"], "higher": ["above"], None: ["below", "above"]}[self.direction]
        label = self.arm.label()
        unit = "%" if label.percent else ""
        return {
            f"A {self.name} {side} {wording.given(wording.reported(value, label))}{unit}": (
                f"{self.name} {'<' if side == 'below' else '>'} {value:.12g}"
            )
            for value in self._marks.values()
            for side in sides
        }

    def default_conclusion(self) -> str | None:
        return next(iter(self.statements().values()), None) if self.direction else None

    def log_likelihood(self, case: Case[Any], values: Array) -> Array:
        model: SingleArm = case.model
        return model.observed.log_likelihood(values)

    def describe(self, findings: Findings) -> None:
        stated = self.arm.model_dump(exclude_none=True)
        findings.add(
            EVIDENCE, [{"read_as": self.arm.in_words(), **stated, "estimate": self.observed.estimate}]
        )
        findings.describe_method(f"The data were {self.arm.in_words()}.")
        if not self.spec.priors and not self.spec.community:
            findings.say("No prior was given, so two reference priors are compared.", Part.DETAIL)


def caution(sweep: Sweep[SingleArmEvidence], findings: Findings) -> None:
    say_flat_prior_pull(sweep, findings, {sweep.evidence.name: sweep.evidence.observed})


def _large_sample(arm: Arm) -> NormalEstimate:
    """The normal approximation to a count's risk or rate."""
    estimate = float(arm.observed.estimate)
    variance = (estimate * (1 - estimate) if arm.n else estimate) / arm.size
    if variance == 0:
        raise InputError("normal() has no standard error when no patient, or every patient, has an event.")
    return NormalEstimate(estimate, np.sqrt(variance), arm.observed.support)
