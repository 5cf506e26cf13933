"""The studies of a network, with their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from counterprior.models.network.outcomes import Outcome
from counterprior.numerics.arrays import Array


@dataclass(frozen=True)
class Patients:
    """One arm's regression on the covariates: values ~ Normal(root · slopes, 1), apart from the arm's mean."""

    arm: int
    root: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Trials:
    """The arms of all studies. `study` and `treatment` index the names, with each study's arms together.

    Contrasts are held as arms too: a baseline arm at zero, with the variance that the contrasts share.
    `relative` marks such data, whose baselines mean nothing and take no prior. `observations` names the
    data for comparing marginal likelihoods, and is None for an approximation. In a shared-parameter model, which
    is `relative` too, `by_arm` marks the studies that give their arms. `levels` has the subgroups of each text
    covariate; all but the first have a 0/1 column.
    """

    studies: Sequence[str]
    treatments: Sequence[str]
    study: Array
    treatment: Array
    outcome: Outcome
    relative: bool = False
    observations: str | None = None
    covariates: Mapping[str, Array] = field(default_factory=dict)
    patients: Sequence[Patients] = ()
    by_arm: Sequence[int] = ()
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    classes: Sequence[str] = ()  # of each treatment, where classes share their slopes

    @cached_property
    def as_contrasts(self) -> Array:
        """Whether each study gives only contrasts."""
        return np.asarray(~np.isin(np.arange(len(self.studies)), self.by_arm) & self.relative)

    @cached_property
    def membership(self) -> Array:
        """Whether each study has an arm on each treatment."""
        has = np.zeros((len(self.studies), len(self.treatments)), dtype=bool)
        has[self.study, self.treatment] = True
        return has

    @cached_property
    def by_evidence(self) -> list[int]:
        """The treatments from the most studied to the least. Precision, not names or order, breaks ties."""
        precision = np.bincount(self.treatment, 1 / self.outcome.variance)
        level = np.bincount(self.treatment, self.outcome.estimate)
        order = np.lexsort((level, -precision.astype(np.float32), -self.membership.sum(axis=0)))
        return [int(index) for index in order]
