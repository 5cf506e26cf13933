"""Linear designs with a binary outcome, against integration on a grid, and the published study rerun with them."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import counterprior
from counterprior.distributions import Normal
from counterprior.errors import InputError
from counterprior.models.linear import Linear
from counterprior.models.linear.binary import BinaryArms, BinaryRows

EXAMPLE = Path(counterprior.__file__).parent / "examples" / "prior-diagnostics-binary" / "calibration.toml"
STUDY = tomllib.loads(EXAMPLE.read_text("utf-8"))
TRIAL = {"observes": ["a"], "covariance": [0.01], "patients": 100, "control_risk": 0.3}
PLAN = {
    "replicates": 40,
    "evidence": {"parameters": ["a"]},
    "priors": {"Tight": {"a": "normal(0, 0.3)"}},
    "truth": "prior",
    "designs": {"One": {"trials": ["T"]}},
    "trials": {"T": TRIAL},
}


def on_a_grid(events, patients, tau, sds, power):
    """The posterior of (a, b) and the marginal likelihood, when the first two rows share a random effect."""
    a, b = np.meshgrid(*(np.linspace(-1, 1, 201) * min(7 * sd, 2.5) for sd in sds), indexing="ij")
    ratios, baselines = np.linspace(-6, 6, 601), np.linspace(-4, 3, 141)
    shifts, weights = np.polynomial.hermite_e.hermegauss(11)

    def row(place, ratio):
        control = stats.binom.pmf(events[0][place], patients[place], special.expit(baselines))
        treated = stats.binom.pmf(
            events[1][place], patients[place], special.expit(baselines + ratios[:, None])
        )
        table = np.log(np.trapezoid(control * treated, baselines))
        return np.exp(np.interp(ratio[..., None] + tau * shifts, ratios, table))

    weights = weights / weights.sum()
    likelihood = (row(0, a - b) * row(1, a + b)) @ weights * (row(2, a + 0.5 * b) @ weights)
    mass = likelihood**power * stats.norm.pdf(a, 0, sds[0]) * stats.norm.pdf(b, 0, sds[1])
    return a, b, mass / mass.sum(), np.log(mass.sum() * (a[1, 0] - a[0, 0]) * (b[0, 1] - b[0, 0]))


@pytest.mark.parametrize("sds", [(0.2, 0.1), (2, 1)])
@pytest.mark.parametrize(("power", "tolerance"), [(1, 0.005), (0.8, 0.01)])
def test_the_fit_is_that_of_the_binomial_likelihood(sds, power, tolerance):
    events, patients = np.array([[9, 17, 31], [16, 30, 44]], float), np.array([50, 50, 100])
    arms = BinaryArms(patients, np.full(3, 0.3), 0.01 * np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]]))
    linear = Linear(["a", "b"], [[1, -1], [1, 1], [1, 0.5]], np.zeros(3), arms.rough_covariance)
    priors = {"a": Normal(0, sds[0]), "b": Normal(0, sds[1])}
    fit = BinaryRows(linear, arms).given(events[:, None]).fit(priors, likelihood_power=power)
    a, b, mass, log_marginal = on_a_grid(events, patients, 0.1, sds, power)
    for name, values, other_axis in ("a", a, 1), ("b", b, 0):
        mean = (mass * values).sum()
        sd = np.sqrt((mass * (values - mean) ** 2).sum())
        assert (fit[name].mean[0], fit[name].sd[0]) == pytest.approx((mean, sd), abs=tolerance * sd)
        marginal = mass.sum(axis=other_axis)
        ends = np.interp([0.025, 0.975], marginal.cumsum() - marginal / 2, values.mean(axis=other_axis))
        assert np.ravel(fit[name].interval()) == pytest.approx(ends, abs=0.03 * sd)
    if power == 1:
        assert fit.log_marginal[0] == pytest.approx(log_marginal, abs=0.005)


def test_a_true_prior_gives_nominal_coverage():
    (row,) = counterprior.calibrate(PLAN, replicates=8000, distance="hellinger", workers=1).findings.rows(
        "coverage"
    )
    assert row["coverage"] == pytest.approx(0.95, abs=0.008)


def test_the_silent_case_of_the_example():
    part = {
        "designs": {"disconnected": STUDY["designs"]["disconnected"]},
        "priors": {"tight": STUDY["priors"]["tight"]},
        "factors": STUDY["factors"] | {"n": 400, "target": 0},
    }
    findings = counterprior.calibrate(STUDY | part, workers=1).findings
    (row,) = findings.rows("scenarios", quantity="gamma_C", **{"true gamma_C": 0.4})
    assert row["coverage"] == 0 and row["fires_rank_screen"] == 0


def test_a_dask_cluster_gives_the_same_digits():
    distributed = pytest.importorskip("distributed")
    part = STUDY | {"replicates": 40, "priors": {"regular": STUDY["priors"]["regular"]}, "truth": "prior"}
    part["factors"] = STUDY["factors"] | {"n": 400, "target": 0.75}
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster:
        found = counterprior.calibrate(part, scheduler=cluster.scheduler_address)
    assert found.as_json()["tables"] == counterprior.calibrate(part, workers=1).as_json()["tables"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patients": 12.5}, "whole number"),
        ({"patients": None}, "both patients and control_risk"),
        ({"control_risk": 30}, "between 0 and 1"),
        ({"control_risk": 0.01}, "fewer than 5 events"),
        ({"covariance": [-0.01]}, "negative variance"),
    ],
)
def test_bad_trials_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        counterprior.calibrate(PLAN | {"trials": {"T": TRIAL | change}})
