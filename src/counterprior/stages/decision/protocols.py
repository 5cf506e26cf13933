"""What a kind of evidence may offer to a decision. It needs none of these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from counterprior.analysis.evidence import Evidence
from counterprior.numerics.arrays import Array


@dataclass(frozen=True)
class DefaultDecision:
    """With no utility stated, the arms are the actions, and `family[ARM]` is the outcome of each."""

    family: str = "arm"
    uninformative: bool = False  # the data cannot tell the arms apart, so the prior alone ranks them
    in_mean: bool = True  # whether `meaningful` is a difference in that outcome, and not a ratio


@runtime_checkable
class HasDefaultDecision(Protocol):
    def default_decision(self) -> DefaultDecision | None:
        """None for data that have no arms."""


@runtime_checkable
class ListsMembers(Protocol):
    def members_of(self, family: str) -> Sequence[str]:
        """A family's quantity for each action, with any that a fit holds but does not name."""


@runtime_checkable
class FollowsStages(Protocol):
    """Evidence whose kind applies `[decision.stages]`."""

    stages: Sequence[str]


@runtime_checkable
class HoldsInputs(Protocol):
    """Evidence whose draws hold finished utilities, and beside them the inputs that those were computed from."""

    inputs: Mapping[str, Array]


def default_decision(evidence: Evidence) -> DefaultDecision | None:
    return evidence.default_decision() if isinstance(evidence, HasDefaultDecision) else None
