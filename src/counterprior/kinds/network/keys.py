"""The `[evidence]` table of a meta-analysis or a network."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from counterprior.analysis.schema import Strict


class Keys(Strict):
    data: str | None = None
    patients: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None
    measure: str | None = None
    effects: Literal["random", "common", "fixed"] = "random"
    reference: str | None = None
    control: str | None = None  # another word for reference
    baseline_on: Literal["centre", "first"] = "centre"
    covariates: list[str] = Field(default_factory=list)
    interactions: Literal["shared", "specific"] = "shared"
    population: dict[str, float] = Field(default_factory=dict)
    components: str | None = None
    consistency: Literal["usual", "all", "none"] = "usual"

    @field_validator("covariates", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @field_validator("components", mode="before")
    @classmethod
    def _plus_if_true(cls, separator: Any) -> Any:
        return ("+" if separator else None) if isinstance(separator, bool) else separator

    @field_validator("reference", "control", mode="before")
    @classmethod
    def _number_as_name(cls, name: Any) -> Any:
        return str(name) if isinstance(name, int) else name

    @model_validator(mode="after")
    def _one_control(self) -> Self:
        if None not in (self.reference, self.control) and self.reference != self.control:
            raise ValueError('"reference" and "control" are one option, but name two treatments. Give one.')
        return self

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.data is None and self.patients is None:
            raise ValueError('give "data", the table of studies.')
        return self
