"""The shortcuts for large trials, and the sampler's help for small ones, against plain computations."""

import numpy as np
import pytest
from scipy import special

import counterprior
from counterprior.distributions import Flat, Normal
from counterprior.errors import InputError
from counterprior.models.regression.data import Patients
from counterprior.models.regression.families import Binomial
from counterprior.models.regression.model import RegressionModel

WEAK = {"effect": Normal(0, 1), "b": Normal(0, 2.5), "intercept": Normal(0, 5)}


def logistic_trial(size, treated_risk=0.2):
    rng = np.random.default_rng(size)
    arm, age = np.arange(size) % 2, rng.normal(size=size)
    y = rng.random(size) < np.where(arm, treated_risk, 0.25) * 2 * special.expit(age)
    under = {name: np.column_stack([np.full(size, at), age]) for name, at in (("A", -0.5), ("B", 0.5))}
    return Patients(y * 1.0, ["effect", "b[age]"], np.column_stack([arm - 0.5, age]), under)


@pytest.mark.parametrize("effect", [Normal(0, 1), Flat()])
def test_a_large_regression_agrees_with_a_grid(effect):
    patients = logistic_trial(6000)
    model = RegressionModel(patients, Binomial())
    model.fit(WEAK)
    fit = model.fit(WEAK | {"effect": effect})
    names, steps = ["effect", "b[age]", "intercept"], np.linspace(-5, 5, 11)
    grid = np.stack(np.meshgrid(*(fit[name].mean + fit[name].sd * steps for name in names))).reshape(3, -1)
    eta = patients.matrix @ grid[:2] + grid[2]
    logs = patients.y @ eta - np.logaddexp(0, eta).sum(axis=0) + effect.log_pdf(grid[0])
    weights = special.softmax(logs + WEAK["b"].log_pdf(grid[1]) + WEAK["intercept"].log_pdf(grid[2]))
    control, treated = (special.expit(x @ grid[:2] + grid[2]).mean(axis=0) for x in patients.under.values())
    for name, values in ("effect", grid[0]), ("difference", treated - control):
        sd = np.sqrt(weights @ (values - weights @ values) ** 2)
        assert fit[name].mean == pytest.approx(weights @ values, abs=0.01 * sd)
        assert fit[name].sd == pytest.approx(sd, rel=0.01)


def test_an_improper_posterior_is_refused_though_draws_are_at_hand():
    model = RegressionModel(logistic_trial(12, treated_risk=0), Binomial())
    model.fit(WEAK | {"effect": Normal(0, 0.2)})
    with pytest.raises(InputError, match="improper"):
        model.fit(WEAK | {"effect": Flat(), "intercept": Flat()})


def test_a_generalised_gamma_on_thirteen_events_agrees_with_metropolis():
    rng, arm = np.random.default_rng(2), np.arange(70) % 2
    time, censored = rng.weibull(1.2, 70) * 9 * np.exp(0.9 * arm), rng.uniform(2, 5, 70)
    data = {
        "arm": np.where(arm, "Drug", "Control").tolist(),
        "years": np.minimum(time, censored).round(3).tolist(),
        "died": (time < censored).astype(int).tolist(),
    }
    priors = {
        "effect": "normal(0, 1)",
        "intercept": "normal(-2.8, 2)",
        "shape": "log_normal(0, 1)",
        "q": "normal(0, 1.5)",
    }
    document = {
        "priors": {"P": priors},
        "likelihoods": {"G": "generalised_gamma()"},
        "checks": {"run": False},
    }
    fit = counterprior.run(document | {"evidence": {"kind": "survival", "data": data, "horizon": 10}}).fit()
    assert fit.accuracy.reliable
    # From 800,000 draws of differential-evolution Metropolis, on Prentice's density written with SciPy.
    expected = (-0.778, 0.376), (-2.133, 0.398), (1.021, 0.392), (-0.262, 1.127)
    for name, (mean, sd) in zip(priors, expected, strict=True):
        assert fit[name].mean == pytest.approx(mean, abs=0.05 * sd)
        assert fit[name].sd == pytest.approx(sd, rel=0.03)
