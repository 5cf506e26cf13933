"""The outcome and the sizes of a planned trial: the `[design]` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from counterprior.analysis.arm import Size
from counterprior.analysis.schema import Strict

Positive = Annotated[float, Field(gt=0)]


class PlannedArm(Strict):
    n: Size | None = None
    exposure: Size | None = None
    sd: Positive | None = None
    se: Positive | None = None


class Layout(PlannedArm):
    """Two arms are `treatment` and `control`. One arm, or one estimate of an effect, has its keys here."""

    outcome: Literal["binary", "normal", "count"]
    measure: str | None = None
    treatment: PlannedArm | None = None
    control: PlannedArm | None = None

    @model_validator(mode="after")
    def _one_or_two_arms(self) -> Self:
        if (self.treatment is None) != (self.control is None):
            raise ValueError("give both treatment and control, or neither and the size of the single arm.")
        if self.treatment and self.model_fields_set & {"n", "exposure", "se"}:
            raise ValueError(
                "with two arms, the sizes go in treatment and control, as in control = { n = 30 }."
            )
        return self
