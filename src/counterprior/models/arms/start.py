"""Where quadrature starts looking. A poor guess costs time, and not accuracy."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from counterprior.distributions import Distribution
from counterprior.models.arms.axis import Axis
from counterprior.models.arms.estimates import Estimates
from counterprior.models.arms.observations import Observations
from counterprior.numerics.arrays import Array, floats
from counterprior.numerics.stretch import Stretch

# In standard errors. They are off centre because a node on an observation would overstate a very small σ.
_EDGES = np.array([-18.0, -5.5, 0.1, 5.6, 18.0])


def starting_axes(
    data: Observations, estimates: Estimates, names: Sequence[str], priors: Sequence[Distribution]
) -> list[Axis]:
    """An axis for each arm, and then for the nuisance parameter if there is one."""
    nuisance = estimates.nuisance + _EDGES * min(estimates.nuisance_se, 0.8)
    guesses = [_arm_edges(data, estimates, arm) for arm in range(len(data.arms))]
    guesses.append(expit(nuisance) if names[-1] == "rho" else np.exp(nuisance))
    return [_axis(name, prior, guess) for name, prior, guess in zip(names, priors, guesses, strict=False)]


def _arm_edges(data: Observations, estimates: Estimates, arm: int) -> Array | None:
    rows, average, size = data.by_arm[arm], estimates.averages[arm], estimates.effective_sizes[arm]
    if not len(rows):
        return None
    if data.outcome == "continuous":
        edges = average + _EDGES * estimates.sd / math.sqrt(size)
        # Any mode of a Student-t likelihood lies among the observations.
        room = edges[2] - edges[1]
        edges[[0, -1]] = min(edges[0], rows.y.min() - room), max(edges[-1], rows.y.max() + room)
        return floats(edges)
    events = average * size + 0.5
    if data.outcome == "count":
        return floats(events / size * np.exp(_EDGES / math.sqrt(events)))
    return floats(
        expit(logit(events / (size + 1)) + _EDGES * math.sqrt(1 / events + 1 / (size + 1 - events)))
    )


def _axis(name: str, prior: Distribution, guess: Array | None) -> Axis:
    if guess is None:
        guess = np.unique(prior.landmarks()) if prior.proper else _EDGES
    middle = guess.size // 2
    stretch = Stretch(*prior.support, guess[middle], (guess[middle + 1] - guess[middle - 1]) / 2)
    edges = np.unique(stretch.to_line(guess))
    edges = edges[np.isfinite(edges)]
    return Axis(name, stretch, edges if edges.size > 2 else np.union1d(edges, _EDGES))
