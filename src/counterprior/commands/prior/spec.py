"""The file that `counterprior prior` reads."""

from typing import Annotated, Any, Literal

from pydantic import Field

from counterprior import limits
from counterprior.analysis.experts import ExpertsSpec
from counterprior.analysis.schema import FORMAT, Probability, Strict

Positive = Annotated[float, Field(gt=0)]


class InputsSpec(Strict):
    data: str
    sheet: str | None = None
    draws: Annotated[int, Field(ge=1, le=limits.INPUT_DRAWS)] = 1000


class RegressionSpec(Strict):
    predictors: Annotated[int, Field(ge=1, le=limits.PREDICTORS)] | None = None
    design: str | None = None
    standardise: bool = True
    observations: Annotated[int, Field(ge=1)] = 100
    outcome: Literal["normal", "logistic"] = "normal"
    sigma: Positive | str = 1.0
    intercept: str = "normal(0, 1.5)"
    wanted_r2: Probability | None = None


class PriorFile(Strict):
    format: int = FORMAT
    title: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    on: str | None = None
    level: Probability = 0.95
    thresholds: list[float] = Field(default_factory=list)
    sd: Positive | None = None
    around: Positive = 1.0
    tau: Positive | None = None
    ess_method: Literal["moment", "morita", "elir"] = "moment"
    priors: dict[str, Any] = Field(default_factory=dict, max_length=limits.PRIORS)
    experts: ExpertsSpec | None = None
    inputs: InputsSpec | None = None
    regression: RegressionSpec | None = None
