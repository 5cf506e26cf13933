"""What a linear model supplies to an analysis."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import field_validator

from counterprior.analysis.evidence import Evidence, Keys
from counterprior.analysis.likelihoods import require_suited
from counterprior.analysis.question import Comparison, settle_comparison
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.errors import InputError, located
from counterprior.findings import Findings, Part, wording
from counterprior.findings.table import Table, counts, texts
from counterprior.inputs.files import Files
from counterprior.models.base import Fit, Likelihood, Model, family_of
from counterprior.models.linear import Linear
from counterprior.models.linear.observations import numbers
from counterprior.options import Option
from counterprior.priors.context import Context

Matrix = list[list[float]]

EVIDENCE = Table(
    "evidence",
    "The size of the linear model",
    texts(read_as="Read as"),
    counts(observations="Observations", parameters="Parameters", rank="Rank of the design"),
)


def _array(text: str) -> Option:
    return Option(text, positional=True, accepts=ArrayLike)


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class LinearKeys(Keys):
    """Analyse observed ~ Normal(design @ parameters, covariance)."""

    parameters: Annotated[list[str], Option("The names of the parameters.", positional=True, convert=_names)]
    design: Annotated[Matrix, _array("A row for each observation, and a column for each parameter.")]
    observed: Annotated[list[float], _array("The observations.")]
    covariance: Annotated[
        Matrix | list[float], _array("Their covariance; or their variances, if independent.")
    ]

    @field_validator("*", mode="before")
    @classmethod
    def _from_numpy(cls, given: Any) -> Any:
        return given.tolist() if isinstance(given, np.ndarray) else given

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {
            key: each if key == "parameters" else numbers(each, key).tolist() for key, each in given.items()
        }


class LinearEvidence(Evidence):
    keys: LinearKeys

    def __init__(self, keys: LinearKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        with located("[evidence]"):
            self.linear = Linear(keys.parameters, keys.design, keys.observed, keys.covariance)
        self.comparison: Comparison = settle_comparison(self.question, "MD", ratio=False)
        self.direction = self.comparison.direction
        if self.question.baseline_risk is not None:
            raise InputError("baseline_risk is for a trial's effect on events, not for a linear model.")

    @property
    def title(self) -> str:
        return f"A linear model of {wording.counted(len(self.parameters), 'parameter')}"

    @property
    def parameters(self) -> Sequence[str]:
        return self.linear.parameters

    def context(self, parameter: str) -> Context:
        return Context(parameter, better=self.direction)

    def _vague(self) -> dict[str, str]:
        """About zero, and 100 times as wide as the data could put the parameter, in its own units.

        Nearly collinear columns, such as an intercept and the year, allow far more than the data's own size.
        """
        observations = self.linear.observations
        size = np.hypot(self.linear.observed, np.linalg.norm(observations.root, axis=1)).max()
        reach = np.abs(observations.design).max(axis=0)
        fitted = np.hypot(*observations.least_squares(self.linear.observed))
        sds = 100 * np.maximum(size / np.where(reach > 0, reach, 1), fitted)
        return {name: f"normal(0, {sd:.2g})" for name, sd in zip(self.parameters, sds, strict=True)}

    def default_community(self) -> dict[str, PriorSpec]:
        return {"Vague": PriorSpec(on=dict(self._vague()), source="Default: far wider than the data")}

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        return {name: text for name, text in self._vague().items() if family_of(name) not in stated}

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        return {"Normal": LikelihoodSpec(model="normal()", source="The covariance is taken as known")}

    def model(self, likelihood: Likelihood) -> Model:
        require_suited(likelihood, {"normal": ()}, "a linear model")
        return self.linear

    def headline(self, fit: Fit) -> Sequence[str]:
        return self.parameters[:1]

    def statements(self) -> Mapping[str, str]:
        """The question is about the first derived quantity, or else the first parameter."""
        name = next(iter(self.spec.quantities), self.parameters[0])
        if self.direction is None and self.question.target is None:
            return {}
        return self.comparison.statements(name if name.isidentifier() else f"`{name}`")

    def marks(self) -> Mapping[str, float]:
        return {"No effect": 0.0} if self.spec.quantities else self.comparison.marks()

    def describe(self, findings: Findings) -> None:
        observations = self.linear.observations
        count, rank = len(observations.design), observations.space.rank
        words = f"{wording.counted(count, 'normal observation')} of "
        words += wording.counted(len(self.parameters), "parameter")
        words += f", with a design of rank {rank}" if observations.space.unseen else ""
        row = {"read_as": words, "observations": count, "parameters": len(self.parameters), "rank": rank}
        findings.add(EVIDENCE, [row])
        findings.describe_method(f"The data were {words}. The posterior was computed exactly.")
        if not self.spec.priors and not self.spec.community:
            findings.say("No prior was given, so each parameter has a vague one.", Part.DETAIL)
