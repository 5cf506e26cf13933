"""The new data that bear on a parameter, where one summary holds them."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions.links import Link
from counterprior.models.observed import NormalEstimate, Observed


@runtime_checkable
class Summarised(Protocol):
    """A model whose data are one summary for each of one or two parameters, the treatment's first."""

    @property
    def summaries(self) -> Mapping[str, Observed]: ...

    @property
    def link(self) -> Link:
        """The scale on which the effect is the difference of two parameters."""


@runtime_checkable
class EstimatesEffect(Protocol):
    """Evidence with a large-sample estimate of `effect`, which stands in where the model sees only arms."""

    @property
    def effect_estimate(self) -> NormalEstimate: ...


def observed_on(sweep: Sweep, case: Case, parameter: str) -> Observed | None:
    """The summary of the data on a parameter, if it has one in the unit of that parameter's worth."""
    if not isinstance(case.model, Summarised):
        return None
    observed, unit = case.model.summaries.get(parameter), sweep.context(parameter).unit
    if observed is None and parameter == "effect" and isinstance(sweep.evidence, EstimatesEffect):
        return sweep.evidence.effect_estimate
    is_normal = unit is not None and unit.family == "normal"
    return observed if isinstance(observed, NormalEstimate) == is_normal else None
