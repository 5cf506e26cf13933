"""What a prior's recipe needs to know about the parameter that it is for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from counterprior.distributions.base import LINE, Support
from counterprior.errors import InputError
from counterprior.inputs.files import Files as Files
from counterprior.numerics.arrays import Array, floats

LIKE_TRIALS = "trials like this one"  # the unit where a trial's patients are not known

Direction = Literal["lower", "higher"]


@dataclass(frozen=True)
class Unit:
    """One observation, in which a prior's worth is counted.

    For the normal family `sd` is the SD of the estimate from one unit: 2 for an event on a log ratio.
    """

    name: str
    family: Literal["binomial", "poisson", "normal", "exponential"]
    sd: float | None = None


@dataclass(frozen=True)
class Context:
    """`scale` is the analysis scale. `measure` is the effect measure, where the parameter has one.

    `se` is the standard error of a trial's estimate of this parameter, and `size` that trial's size in
    `unit`s. `files` gives the table that a recipe names, and `warnings` takes what the user should hear.
    A recipe that reads earlier studies adds what it made of them to `sources`.
    """

    parameter: str = "effect"
    scale: Literal["identity", "log", "logit"] = "identity"
    measure: str | None = None
    support: Support = LINE
    better: Direction | None = None
    se: float | None = None
    unit: Unit | None = None
    size: float | None = None
    dials: Mapping[str, Any] = field(default_factory=dict)
    files: Files = field(default_factory=Files)
    warnings: list[str] = field(default_factory=list)
    sources: list[Any] = field(default_factory=list)

    def to_analysis_scale(self, reported: ArrayLike, what: str) -> Array:
        """A value as journals report it, such as a ratio, on the scale of the prior."""
        value = floats(reported)
        if self.measure == "RD" and abs(far := value.flat[np.abs(value).argmax()]) >= 1:
            raise InputError(
                f"{what} is {far:g}, but a risk difference is a proportion. "
                f"Write {far / 100:g} for {far:g} percentage points."
            )
        if self.scale != "log":
            return value
        if not (value > 0).all():
            raise InputError(
                f"{what} is {value.min():g}, but a ratio is above zero. Give the ratio, not its log."
            )
        return floats(np.log(value))
