"""Ranks of true values in their posteriors, for trials that SciPy draws from the prior."""

import numpy as np
from scipy import stats

from counterprior.distributions import HalfNormal, LogNormal, Normal
from counterprior.models.survival.data import Patients
from counterprior.models.survival.model import Form, Study
from counterprior.models.survival.projection import Outlook

KNOTS, SIZE, HORIZON = (1.0, 2.0, 4.0), 120, 6.0
PRIORS = {
    "effect": Normal(0, 0.5),
    "intercept": Normal(-1, 0.3),
    "shape": LogNormal(0, 0.3),
    "q": Normal(0.3, 0.5),
    "smoothing": HalfNormal(0.4),
}


def _piecewise(eta, true):
    edges = np.array([0, *KNOTS, 1e4])
    total = np.append(0, np.cumsum(np.exp(eta + np.append(0, np.cumsum(true["steps"]))) * np.diff(edges)))
    return lambda p: np.interp(-np.log1p(-p), total, edges)


def _generalised(eta, true):
    q, power = true["q"], true["q"] / true["shape"]
    return stats.gengamma(q**-2, power, scale=np.exp(-eta + np.log(q**2) / power)).ppf


QUANTILES = {
    "exponential": lambda eta, true: stats.expon(scale=np.exp(-eta)).ppf,
    "weibull": lambda eta, true: stats.weibull_min(true["shape"], scale=np.exp(-eta / true["shape"])).ppf,
    "gompertz": lambda eta, true: stats.gompertz(np.exp(eta) / true["shape"], scale=1 / true["shape"]).ppf,
    "log_logistic": lambda eta, true: stats.fisk(true["shape"], scale=np.exp(-eta)).ppf,
    "log_normal": lambda eta, true: stats.lognorm(true["shape"], scale=np.exp(-eta)).ppf,
    "gamma": lambda eta, true: stats.gamma(true["shape"], scale=np.exp(-eta)).ppf,
    "generalised_gamma": _generalised,
    "piecewise": _piecewise,
}


def calibration_ranks(family, count, rng):
    """The ranks by quantity, and how many fits were unreliable."""
    ranks, unreliable, arm = {}, 0, np.arange(SIZE) % 2
    for _ in range(count):
        true = {name: float(prior.quantile(rng.random())) for name, prior in PRIORS.items()}
        true["q"] = np.copysign(max(abs(true["q"]), 0.05), true["q"])  # SciPy's form overflows nearer to zero
        true["steps"] = rng.normal(0, true["smoothing"], len(KNOTS))
        curves = [QUANTILES[family](true["intercept"] + side * true["effect"], true) for side in (-0.5, 0.5)]
        levels, ends = rng.random(SIZE), rng.uniform(1.5, 3, SIZE)
        time = np.where(arm, curves[1](levels), curves[0](levels))
        means = [np.minimum(curve((np.arange(500) + 0.5) / 500), HORIZON).mean() for curve in curves]
        true |= {"rmst[C]": means[0], "difference": means[1] - means[0]}
        patients = Patients.unadjusted(("C", "T"), arm, np.minimum(time, ends), time < ends)
        form = Form(family, knots=KNOTS if family == "piecewise" else ())
        fit = Study(patients, Outlook(HORIZON)).model(form).fit(PRIORS)
        unreliable += not fit.accuracy.reliable
        for name in (name for name in true if name in fit):
            ranks.setdefault(name, []).append(fit.weights @ (fit.values[name] < true[name]))
    return ranks, unreliable
