"""One arm's summary in an analysis file, shared by `trial` and `single-arm`."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from counterprior.analysis.schema import Strict
from counterprior.analysis.spec import LikelihoodSpec
from counterprior.findings import Label, wording
from counterprior.findings.table import Columns, numbers
from counterprior.models.observed import Binomial, NormalEstimate, Observed, Poisson
from counterprior.options import Option
from counterprior.priors.context import Context, Unit

Size = Annotated[float, Field(gt=0, le=1e12)]

_FORMS = ({"events", "n"}, {"events", "exposure"}, {"mean", "sd", "n"})
# With fewer degrees of freedom, a t interval is over 5% wider than the normal one.
_FEW_DEGREES = 26


class Arm(Strict):
    events: Annotated[
        float | None,
        Field(ge=0, le=1e12),
        Option(
            'The number of events, with n or exposure; or both, as "6/30".',
            positional=True,
            accepts=float | str,
            typed=str,
        ),
    ] = None
    n: Annotated[Size | None, Option("The number of patients.", positional=True)] = None
    exposure: Annotated[Size | None, Option("The time at risk, for a rate.")] = None
    mean: Annotated[float | None, Option("The observed mean, with sd and n.")] = None
    sd: Annotated[float | None, Field(gt=0), Option("The SD between patients.")] = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.model_fields_set not in _FORMS:
            found = wording.listing(sorted(self.model_fields_set)) or "nothing"
            raise ValueError(f"give events and n; or events and exposure; or mean, sd and n. Found {found}.")
        for key, value in ("events", self.events), ("n", self.n):
            if value is not None and value != round(value):
                raise ValueError(
                    f"{key} is {value:g}, but must be a whole number. Give the count, not a proportion."
                )
        if self.events is not None and self.n is not None and self.events > self.n:
            raise ValueError(f"{self.events:g} events but only {self.n:g} patients. Are the two swapped?")
        return self

    @property
    def size(self) -> float:
        return self.n or self.exposure or 0

    @property
    def observed(self) -> Observed:
        if self.events is not None:
            return (Binomial if self.n else Poisson)(self.events, self.size)
        return NormalEstimate(self.mean or 0, (self.sd or 0) / np.sqrt(self.size))

    @property
    def family(self) -> str:
        """The name of its exact likelihood."""
        return "normal" if self.events is None else "binomial" if self.n else "poisson"

    def context(self, parameter: str) -> Context:
        units = {
            "binomial": Unit("patients", "binomial"),
            "poisson": Unit("units of exposure", "poisson"),
            "normal": Unit("patients", "normal", self.sd),
        }
        return Context(parameter, support=self.observed.support, unit=units[self.family], size=self.size)

    def label(self, qualifier: str = "") -> Label:
        return Label(f"{self.observed.parameter.capitalize()}{qualifier}", percent=self.family == "binomial")

    def in_words(self) -> str:
        if self.events is None:
            return (
                f"a mean of {wording.given(self.mean or 0)} (SD {wording.given(self.sd or 0)}) "
                f"in {wording.counted(int(self.size), 'patient')}"
            )
        events = wording.counted(int(self.events), "event")
        if self.n:
            return f"{events} in {wording.counted(int(self.n), 'patient')}"
        return f"{events} in an exposure of {wording.given(self.size)}"


def arm_columns(arm: str = "") -> Columns:
    """The columns of `evidence` that echo an arm, with its name before each if there are several."""
    titles = {"events": "Events", "n": "Patients", "exposure": "Exposure", "mean": "Mean", "sd": "SD"}
    return numbers(
        **{f"{arm}_{key}": f"{title} on {arm}" for key, title in titles.items()} if arm else titles
    )


def uncertain_sd_likelihood(arms: Sequence[Arm]) -> dict[str, LikelihoodSpec]:
    """The likelihood for means whose SDs come from too few patients to be taken as known; else none.

    The degrees of freedom are Welch and Satterthwaite's.
    """
    if not arms or any(arm.sd is None or arm.size < 2 for arm in arms):
        return {}
    sds, sizes = np.array([(arm.sd, arm.size) for arm in arms]).T
    variances = (sds / sds.max()) ** 2 / sizes
    if (df := variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()) >= _FEW_DEGREES:
        return {}
    source = f"Default: the SD is estimated, from only {sizes.sum():,.0f} patients"
    return {"Student-t": LikelihoodSpec(model=f"student_t(df={df:.4g})", source=source)}


def vague_normal(estimate: float, se: float, centre: float = 0) -> str:
    """A prior that carries at most about 1% of the weight, and does not conflict with the estimate."""
    return f"normal({centre:.6g}, {max(10 * se, abs(estimate - centre)):.3g})"
