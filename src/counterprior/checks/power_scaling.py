"""Power-scaling: how far the posterior moves when the prior, or the likelihood, counts for a little more.

Kallioinen, Paananen, Bürkner and Vehtari (2024), Statistics and Computing 34:57. Whole distributions are
compared, because under a zero-mean prior both kinds of scaling move the mean by the same amount.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, Literal

import numpy as np

from counterprior.checks.distance import cumulative_js, hellinger2
from counterprior.checks.refits import Component, Subject
from counterprior.checks.result import Check
from counterprior.distributions import Distribution
from counterprior.errors import NotAvailable
from counterprior.numerics.arrays import floats, leading

Distance = Literal["cjs", "hellinger"]
Scaling = tuple[Component, str | None]  # all of a component, or one term of it

SENSITIVE = 0.05
POWERS: dict[Distance, tuple[float, float]] = {"cjs": (0.99, 1.01), "hellinger": (0.8, 1.25)}

_DIAGNOSES = np.array(
    [
        "insensitive to both prior and likelihood",
        "sensitive to the likelihood, not to the prior",
        "potential strong prior / weak likelihood",
        "potential prior-data conflict",
        None,
    ]
)


class Diagnosis(Enum):
    """Why a posterior is sensitive to its prior."""

    CONFLICT = auto()
    WEAK_LIKELIHOOD = auto()
    SENSITIVE = auto()  # the likelihood could not be scaled, so the two cannot be told apart


def diagnosis_of(likelihood: Mapping[str, Any] | None) -> Diagnosis:
    """The diagnosis of a flagged prior, from the `value` and `flagged` of the likelihood's sensitivity."""
    if likelihood is None or likelihood["value"] is None:
        return Diagnosis.SENSITIVE
    return Diagnosis.WEAK_LIKELIHOOD if likelihood["flagged"] else Diagnosis.CONFLICT


def sensitivities(subject: Subject, scalings: Sequence[Scaling], distance: Distance = "cjs") -> list[Check]:
    """For each scaling, the mean over two powers α of the distance moved, per unit of |log α|.

    The logarithm is to base 2 for the cumulative Jensen-Shannon distance, and natural for Hellinger's. All
    are computed in one pass, so that draws are sorted once. A sensitivity is flagged from 0.05.
    """
    found: dict[Scaling, Check] = {}
    scaled: dict[Scaling, list[Distribution]] = {}
    for component, term in scalings:
        try:
            base = subject.posterior
            fits = [subject.refits.scaled(component, power, term) for power in POWERS[distance]]
            scaled[component, term] = [subject.under(fit) for fit in fits]
        except NotAvailable as reason:
            found[component, term] = Check.unavailable(str(reason))
    if others := [other for pair in scaled.values() for other in pair]:
        if distance == "cjs":
            measured = np.stack(cumulative_js(base, others))
        else:
            moved = np.sqrt([hellinger2(base, other) for other in others])
            measured = np.stack([moved, np.full(moved.shape, np.nan)])
        log = math.log2 if distance == "cjs" else math.log
        steps = leading([abs(log(power)) for power in POWERS[distance]], measured.ndim - 2)
        values, errors = (measured.reshape(2, len(scaled), 2, *measured.shape[2:]) / steps).mean(axis=2)
        for scaling, value, error in zip(scaled, values, errors, strict=True):
            found[scaling] = Check(floats(value), floats(value) >= SENSITIVE, error=floats(error))
    return [found[scaling] for scaling in scalings]


def power_scaling(subject: Subject, distance: Distance = "cjs") -> tuple[Check, Check]:
    """The sensitivities to all priors and to the whole likelihood, with the diagnosis in words.

    The likelihood's is flagged when the prior's reaches 0.05 and its own does not: that is the rule for a
    strong prior or a weak likelihood.
    """
    prior, likelihood = sensitivities(subject, [("prior", None), ("likelihood", None)], distance)
    both = prior.known & likelihood.known
    if not both.any():
        return prior, replace(likelihood, flagged=np.zeros_like(likelihood.flagged))
    words = _DIAGNOSES[np.where(both, 2 * prior.flagged + likelihood.flagged, 4), ...]
    weak = both & prior.flagged & ~likelihood.flagged
    return replace(prior, note=words), replace(likelihood, flagged=weak, note=words)
