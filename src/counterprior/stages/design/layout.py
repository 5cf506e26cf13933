"""The outcome and the sizes of a planned trial: the `[design]` table."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from counterprior import limits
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

    outcome: Literal["binary", "normal", "count", "survival"]
    measure: str | None = None
    treatment: PlannedArm | None = None
    control: PlannedArm | None = None
    events: Annotated[int, Field(gt=0, le=10**9)] | None = None
    allocation: Positive | None = None  # patients on treatment for each one on control
    looks: list[float] | None = None

    @field_validator("looks")
    @classmethod
    def _rising_shares(cls, looks: list[float] | None) -> list[float] | None:
        if looks is None:
            return None
        limits.require_within(len(looks), limits.DESIGN_LOOKS, "looks")
        for earlier, later in pairwise(looks):
            if later <= earlier:
                raise ValueError(
                    f"the looks are out of order: {later:g} follows {earlier:g}. Each must be later."
                )
        if looks and looks[0] <= 0:
            raise ValueError(f"the first look is at {looks[0]:g}, but must be at a share above 0.")
        if looks and looks[-1] > 1:
            shares = ", ".join(f"{look / looks[-1]:.4g}" for look in looks)
            raise ValueError(f"looks are shares of each arm, up to 1, as in [{shares}].")
        if not looks or looks[-1] != 1:
            raise ValueError("the last look is the final analysis, so the list must end in 1.")
        return looks

    @model_validator(mode="after")
    def _events_for_survival(self) -> Self:
        if self.outcome != "survival" and (self.events or self.allocation):
            raise ValueError('events and allocation are for outcome = "survival".')
        sized = self.model_fields_set & {"treatment", "control", *PlannedArm.model_fields}
        if self.outcome == "survival" and (sized or not self.events):
            raise ValueError(
                "a survival outcome is sized by its events in both arms together, as in events = 300, and by "
                "nothing else. For two on treatment to each one on control, add allocation = 2."
            )
        return self

    @model_validator(mode="after")
    def _one_or_two_arms(self) -> Self:
        if (self.treatment is None) != (self.control is None):
            raise ValueError("give both treatment and control, or neither and the size of the single arm.")
        if self.treatment and self.model_fields_set & {"n", "exposure", "se"}:
            raise ValueError(
                "with two arms, the sizes go in treatment and control, as in control = { n = 30 }."
            )
        return self
