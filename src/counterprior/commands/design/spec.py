"""The design file."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from counterprior import limits
from counterprior.analysis.schema import FORMAT, Strict, validate
from counterprior.analysis.spec import PriorSpec
from counterprior.numerics.arrays import Array, floats
from counterprior.stages.design.layout import Layout
from counterprior.stages.design.solving import Aims


class Success(Strict):
    conclusion: str
    certainty: float | list[float] = 0.975

    @field_validator("certainty")
    @classmethod
    def _probabilities(cls, stated: float | list[float]) -> float | list[float]:
        """At an interim it may be 1, for no stop."""
        *interims, final = stated or [0] if isinstance(stated, list) else [stated]
        if final == 1:
            raise ValueError(
                f"found {stated}, but 1 means no stop for success, and is only for an interim. The final analysis "
                "needs a certainty under 1, such as 0.975."
            )
        if not (1e-6 <= final <= 1 - 1e-6 and all(1e-6 <= each <= 1 for each in interims)):
            raise ValueError(f"found {stated}, but a certainty is a probability, from 0.000001 to 0.999999.")
        return stated


class Futility(Strict):
    conclusion: str | None = None
    below: float | list[float] | None = None
    predictive_below: float | list[float] | None = None

    @field_validator("below", "predictive_below")
    @classmethod
    def _probabilities(cls, stated: float | list[float] | None) -> float | list[float] | None:
        """It may be 0, for no stop."""
        if stated is not None and not all(each == 0 or 1e-6 <= each <= 1 - 1e-6 for each in np.ravel(stated)):
            raise ValueError(f"found {stated}, but it must be a probability under 1, such as 0.2.")
        return stated

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.below is None) == (self.predictive_below is None):
            raise ValueError(
                "give either below or predictive_below. For both, write two [[futility]] tables."
            )
        if self.below is not None and self.conclusion is None:
            raise ValueError('below needs the conclusion whose probability it limits, as "difference > 0".')
        return self


class Range(Strict):
    lower: float = Field(alias="from")
    upper: float = Field(alias="to")
    points: Annotated[int, Field(ge=2, le=limits.DESIGN_POINTS)] = 50


class Truths(Strict):
    """`values` are those of the single parameter, or of the control arm, for which `control` is another name."""

    values: list[float] | None = None
    control: list[float] | None = None
    treatment: list[float] | None = None
    centre: float | None = None
    target: float | None = None
    null: float | None = None

    @field_validator("values", "control", "treatment", mode="before")
    @classmethod
    def _spell_out(cls, stated: Any) -> Any:
        if isinstance(stated, dict):
            span = validate(Range, stated, "truth")
            return np.linspace(span.lower, span.upper, span.points).tolist()
        listed = stated.tolist() if isinstance(stated, np.ndarray) else stated
        listed = [listed] if isinstance(listed, int | float) else listed
        if isinstance(listed, list) and not 1 <= len(listed) <= limits.DESIGN_POINTS:
            raise ValueError(
                f"found {len(listed):,} values, but there must be from 1 to {limits.DESIGN_POINTS:,}."
            )
        return listed

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.values and self.control:
            raise ValueError("values and control are the same thing. Give one.")
        if self.treatment and self.target is not None:
            raise ValueError("treatment and target both say where power is wanted. Give one.")
        if self.treatment and len(self.treatment) != len(self.values or self.control or []):
            raise ValueError("treatment needs one value for each value of control.")
        return self

    @property
    def grid(self) -> Array | None:
        return None if (stated := self.values or self.control) is None else floats(stated)


class DesignSpec(Strict):
    format: int = FORMAT
    title: str | None = None
    community: str | None = None
    ess_method: Literal["moment", "morita", "elir"] = "moment"
    design: Layout
    priors: dict[str, PriorSpec] = Field(default_factory=dict)
    success: list[Success]
    futility: list[Futility] = Field(default_factory=list)
    truth: Truths = Field(default_factory=Truths)
    design_priors: PriorSpec | None = None
    solve: Aims | None = None

    @field_validator("success", mode="before")
    @classmethod
    def _one_or_several(cls, stated: Any) -> Any:
        if stated == []:
            raise ValueError("give at least one criterion.")
        return [stated] if isinstance(stated, dict) else stated

    @field_validator("futility", mode="before")
    @classmethod
    def _any_number(cls, stated: Any) -> Any:
        return [stated] if isinstance(stated, dict) else stated

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.format != FORMAT:
            raise ValueError(
                f"format is {self.format}, but this version of counterprior reads format {FORMAT}."
            )
        limits.require_within(len(self.priors), limits.PRIORS, "priors")
        limits.require_within(len(self.success), limits.DESIGN_CRITERIA, "success criteria")
        limits.require_within(len(self.futility), limits.DESIGN_CRITERIA, "rules for futility")
        return self
