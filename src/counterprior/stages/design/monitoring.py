"""When a planned trial is looked at, and the rules for stopping it there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.simulation.design.arms import Criterion
from counterprior.simulation.design.boundary import Design
from counterprior.simulation.design.stopping import Look
from counterprior.stages.design.planned import PlannedTrial


@dataclass(frozen=True)
class Monitoring:
    """Each field has an entry for every look, the final analysis included."""

    shares: Sequence[float]
    success: Sequence[Sequence[Criterion]]
    futility: Sequence[Sequence[Criterion]]
    predictive_below: Sequence[float]

    @property
    def has_futility(self) -> bool:
        return any(self.futility) or any(self.predictive_below)

    def sizes(self, trial: PlannedTrial, final: Sequence[float] | None = None) -> Array:
        """Shaped (look, arm), for the trial as planned or with other `final` sizes. Patients and events are whole."""
        sizes = np.outer(self.shares, final or trial.sizes)
        return floats(np.floor(sizes + 0.5 + 1e-9)) if trial.has_whole_sizes else sizes

    def fits(self, trial: PlannedTrial, final: Sequence[float] | None = None) -> bool:
        """Whether every look adds to every arm."""
        return bool(np.all(np.diff(self.sizes(trial, final), axis=0, prepend=0) > 0))

    def looks(self, design: Design, trial: PlannedTrial, final: Sequence[float] | None = None) -> list[Look]:
        if not self.fits(trial, final):
            raise InputError(
                f"with {trial.in_words()}, one of the looks adds nothing to an arm. Space them further apart."
            )
        looks = []
        for place, sizes in enumerate(self.sizes(trial, final)):
            arms = zip((design.treatment, design.control), sizes, trial.sizes, strict=False)
            treatment, *control = (arm.resized(size, planned) for arm, size, planned in arms if arm)
            now = Design(treatment, control[0] if control else None, self.success[place])
            looks.append(Look(now, self.futility[place], self.predictive_below[place]))
        return looks

    def with_certainties(self, certainties: Sequence[float]) -> "Monitoring":
        """With these, one for each look, for the criteria that are the most demanding at the end."""
        strictest = max(each.certainty for each in self.success[-1])
        moved = [math.isclose(each.certainty, strictest) for each in self.success[-1]]
        success = [
            [
                replace(each, certainty=certainty) if move else each
                for each, move in zip(criteria, moved, strict=True)
            ]
            for criteria, certainty in zip(self.success, certainties, strict=True)
        ]
        return replace(self, success=success)

    @property
    def certainties(self) -> list[float]:
        """At each look, that of the criterion that is the most demanding at the end."""
        strictest = int(np.argmax([each.certainty for each in self.success[-1]]))
        return [criteria[strictest].certainty for criteria in self.success]
