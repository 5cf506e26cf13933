"""New data for the studies of a network."""

from dataclasses import replace

import numpy as np

from counterprior.errors import NotAvailable
from counterprior.models.network.design import NetworkDesign
from counterprior.models.network.outcomes import Cloglog, Logit, LogRisk, Means, Outcome, Poisson
from counterprior.models.network.shared import CountsAndEstimates
from counterprior.models.network.trials import Trials
from counterprior.numerics.arrays import Array


def new_trials(design: NetworkDesign, theta: Array, eta: Array, rng: np.random.Generator) -> Trials:
    """The same studies, given the parameters and each arm's linear predictor. Variances stay as they are."""
    trials = design.trials
    values = design.within.rows @ theta + rng.standard_normal(len(design.within.values))
    parts = np.split(values, np.cumsum([len(arm.values) for arm in trials.patients], dtype=int))
    patients = [replace(arm, values=part) for arm, part in zip(trials.patients, parts, strict=False)]
    return replace(trials, outcome=_new_outcome(trials.outcome, eta, rng), patients=patients)


def _new_outcome(outcome: Outcome, eta: Array, rng: np.random.Generator) -> Outcome:
    match outcome:
        case Means():
            return Means(outcome.simulate(eta, rng), outcome.variance)
        case Cloglog():
            return Cloglog(outcome.simulate(eta, rng), outcome.n, outcome.log_time)
        case Logit() | LogRisk() | Poisson():
            return type(outcome)(outcome.simulate(eta, rng), outcome.size)
        case CountsAndEstimates(is_estimate=is_estimate):
            counts = _new_outcome(outcome.counts, np.where(is_estimate, outcome.counts.estimate, eta), rng)
            normal = Means(
                np.where(is_estimate, outcome.normal.simulate(eta, rng), counts.estimate),
                np.where(is_estimate, outcome.variance, counts.variance),
            )
            return CountsAndEstimates(counts, normal, is_estimate)  # type: ignore[arg-type]
    raise NotAvailable("Studies with this outcome cannot be simulated.")
