"""The analysis file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from counterprior import limits
from counterprior.analysis.schema import FORMAT, Strict
from counterprior.distributions import Distribution
from counterprior.priors.language import PriorLike, Recipe

Probability = Annotated[float, Field(gt=0, lt=1)]

# Stands for the parameter of a prior that was given without naming one.
MAIN_PARAMETER = "main"


class Question(Strict):
    better: Literal["lower", "higher"] | None = None
    meaningful: float | None = None
    target: float | None = None
    margin: float | None = None
    baseline_risk: Probability | None = None
    level: Probability = 0.95
    probabilities: list[str] = Field(default_factory=list)
    conclusion: str | None = None
    certainty: Probability = 0.975


class Dial(Strict):
    value: float
    lower: float = Field(alias="from")
    upper: float = Field(alias="to")
    title: str | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not (self.lower <= self.value <= self.upper and self.lower < self.upper):
            raise ValueError(
                f"a dial needs from ≤ value ≤ to, but has from = {self.lower:g}, "
                f"value = {self.value:g} and to = {self.upper:g}."
            )
        return self


class PriorSpec(Strict):
    """One member of the community: a prior for each parameter that it names."""

    on: dict[str, Any] = Field(default_factory=dict)
    source: str | None = None
    note: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_parameters(cls, table: Any) -> Any:
        if isinstance(table, str | Recipe | Distribution):
            table = {MAIN_PARAMETER: table}
        if not isinstance(table, dict) or not isinstance(table.get("on", {}), dict):
            return table
        reserved = {key: table[key] for key in ("source", "note") if key in table}
        named = {key: value for key, value in table.items() if key not in ("source", "note", "on")}
        return {**reserved, "on": named | table.get("on", {})}

    @field_validator("on")
    @classmethod
    def _only_priors(cls, on: dict[str, Any]) -> dict[str, PriorLike]:
        for parameter, prior in on.items():
            if not isinstance(prior, str | Recipe | Distribution):
                raise ValueError(
                    f'"{parameter}" should be a prior in quotes, such as "normal(0, 1)", but is {prior!r}.'
                )
        return on


class LikelihoodSpec(Strict):
    model: str
    source: str | None = None
    note: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, table: Any) -> Any:
        return {"model": table} if isinstance(table, str) else table


class Spec(Strict):
    """`evidence`, `decision`, `checks` and `borrowing` are validated by the code that reads them."""

    format: int = FORMAT
    title: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    community: str | None = None
    ess_method: Literal["moment", "morita", "elir"] = "moment"
    evidence: dict[str, Any]
    question: Question = Field(default_factory=Question)
    dials: dict[str, Dial] = Field(default_factory=dict)
    priors: dict[str, PriorSpec] = Field(default_factory=dict)
    likelihoods: dict[str, LikelihoodSpec] = Field(default_factory=dict)
    quantities: dict[str, str] = Field(default_factory=dict)
    decision: dict[str, Any] | None = None
    checks: dict[str, Any] = Field(default_factory=dict)
    borrowing: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        limits.require_within(len(self.priors), limits.PRIORS, "priors")
        limits.require_within(len(self.likelihoods), limits.LIKELIHOODS, "likelihoods")
        limits.require_within(len(self.dials), limits.DIALS, "dials")
        return self
