"""The file of a simulated design."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from counterprior import limits
from counterprior.analysis.decision_spec import StageRules
from counterprior.analysis.schema import ONE_OR_MANY, Probability, Strict
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec
from counterprior.commands.design.spec import Futility, Success
from counterprior.simulation.multiarm.patients import Outcome

Positive = Annotated[float, Field(gt=0)]
_TABLES = BeforeValidator(lambda stated: [stated] if isinstance(stated, dict) else stated)


class ArmsLayout(Strict):
    """`patients` is the most that all arms enrol together."""

    outcome: Outcome
    arms: list[str]
    patients: Annotated[int, Field(gt=0)]
    control: str | None = None
    better: Literal["lower", "higher"] | None = None
    measure: str | None = None
    looks: Annotated[list[Positive], Field(min_length=1)] = Field(default_factory=lambda: [1.0])
    sd: Positive | None = None
    exposure: Positive | None = None
    cluster_size: Annotated[int, Field(ge=1)] = 1
    allocation: dict[str, Positive] = Field(default_factory=dict)
    adaptive: Annotated[float, Field(ge=0, le=2)] = 0
    randomisation: Literal["blocks", "simple"] = "blocks"
    reallocate: bool = True
    acceptable_error: Probability | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.arms)) < max(len(self.arms), 2):
            raise ValueError("arms must list two or more different names.")
        limits.require_within(len(self.arms), limits.SIMULATED_ARMS, "arms")
        limits.require_within(len(self.looks), limits.STAGES, "looks")
        limits.require_within(self.patients, limits.SIMULATED_PATIENTS, "patients")
        if (self.outcome == "normal") != (self.sd is not None):
            raise ValueError("a normal outcome needs the patients' sd, and no other takes one.")
        if self.exposure and self.outcome != "count":
            raise ValueError('exposure, the time at risk of each patient, is for outcome = "count".')
        if self.adaptive and len(self.looks) == 1:
            raise ValueError("allocation can adapt only after an interim. Give looks, as [0.5, 1].")
        if self.adaptive and not self.reallocate:
            raise ValueError(
                "adaptive allocation shares each stage among the open arms, so reallocate must be true."
            )
        return self


class Choosing(Strict):
    worth: Positive = 1
    cost: dict[str, float] = Field(default_factory=dict)
    stages: StageRules = Field(default_factory=StageRules)


class Departures(Strict):
    """Ways in which the data may not be as planned. Each value is tried alone."""

    df: Annotated[list[Annotated[float, Field(gt=2)]], ONE_OR_MANY] | None = None
    sd: Annotated[list[Positive], ONE_OR_MANY] | None = None
    icc: Annotated[list[Probability], ONE_OR_MANY] | None = None
    overdispersion: Annotated[list[Annotated[float, Field(gt=0, le=100)]], ONE_OR_MANY] | None = None
    drift: Annotated[list[float], ONE_OR_MANY] | None = None
    trend: Annotated[list[float], ONE_OR_MANY] | None = None


class SimulatedSpec(Strict):
    format: Literal[1] = 1
    title: str | None = None
    trials: Annotated[int, Field(ge=100)] = 10_000
    seed: Annotated[int, Field(ge=0)] = 0
    design: ArmsLayout
    priors: dict[str, PriorSpec] = Field(default_factory=dict)
    likelihoods: dict[str, LikelihoodSpec] = Field(default_factory=dict)
    success: Annotated[list[Success], _TABLES] = Field(default_factory=list)
    futility: Annotated[list[Futility], _TABLES] = Field(default_factory=list)
    decision: Choosing = Field(default_factory=Choosing)
    truth: Annotated[dict[str, Any], Field(min_length=1)]
    departures: Departures = Field(default_factory=Departures)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        limits.require_within(len(self.priors), limits.PRIORS, "priors")
        limits.require_within(len(self.likelihoods), limits.LIKELIHOODS, "likelihoods")
        for rules in self.success, self.futility:
            limits.require_within(len(rules), limits.DESIGN_CRITERIA, "criteria")
        return self
