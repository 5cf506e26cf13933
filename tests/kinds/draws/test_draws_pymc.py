"""PyMC models. The draws are exact, so that no sampler has to be compiled."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import counterprior
from counterprior.errors import InputError

pm = pytest.importorskip("pymc", reason="run by make test-pymc")

OBSERVED = np.array([1.5, 2.5, 3.0, 1.0])


def conjugate(sd=0.1):
    with pm.Model(coords={"patient": list("abcd")}) as model:
        mu, rate = pm.Normal("mu", 0, sd), pm.Gamma("rate", 2, 3)
        pm.Deterministic("double", 2 * mu)
        pm.Normal("y", mu, 1, observed=OBSERVED, dims="patient")
        pm.Poisson("events", 10 * rate, observed=7)
    rng, precision = np.random.default_rng(0), 4 + sd**-2
    mu = rng.normal(OBSERVED.sum() / precision, precision**-0.5, size=(4, 500))
    draws = {"mu": mu, "rate": rng.gamma(9, 1 / 13, size=(4, 500)), "double": 2 * mu}
    posterior = xr.Dataset({name: (("chain", "draw"), x) for name, x in draws.items()})
    return model, xr.DataTree.from_dict({"posterior": posterior}), draws


def test_the_models_densities_are_the_textbook_ones():
    model, tree, draws = conjugate()
    result = counterprior.draws(tree, model=model, likelihood_terms=["y[b]", "events"], checks={"run": False})
    saved, mu, rate = result.sweep.primary.model.saved, draws["mu"].ravel(), draws["rate"].ravel()
    np.testing.assert_allclose(
        saved.log_prior.total,
        stats.norm.logpdf(mu, 0, 0.1) + stats.gamma.logpdf(rate, 2, scale=1 / 3),
        atol=1e-5,
    )
    np.testing.assert_allclose(
        saved.log_likelihood.total, stats.norm.logpdf(2.5, mu) + stats.poisson.logpmf(7, 10 * rate), atol=1e-5
    )
    assert [row["parameter"] for row in result.findings.rows("priors")] == ["mu", "rate"]


def test_moment_matching_reaches_a_distant_prior_and_recomputes_deterministics():
    model, tree, _ = conjugate()
    findings = counterprior.draws(tree, model=model, priors={"Wide": {"mu": "normal(0, 10)"}}).findings
    (fit,) = findings.rows("fit", prior="Wide")
    found = {row["quantity"]: row for row in findings.rows("posterior", prior="Wide")}
    assert "moment matching" in fit["method"]
    for name, mean, sd in (
        ("mu", 8 / 4.01, 4.01**-0.5),
        ("double", 16 / 4.01, 2 * 4.01**-0.5),
        ("rate", 9 / 13, 3 / 13),
    ):
        assert abs(found[name]["mean"] - mean) < 4 * fit["error"] * sd
        assert found[name]["sd"] == pytest.approx(sd, rel=0.08)


def test_only_top_level_priors_are_picked():
    from counterprior.models.draws.pymc_graph import top_level

    group, x = np.array([0, 1, 2, 1]), np.eye(4)[:, :2]
    with pm.Model() as model:
        mu, tau, log_scale = pm.Normal("mu"), pm.HalfNormal("tau"), pm.Normal("log_scale")
        centred, slopes = pm.Normal("centred", mu, tau, shape=3), pm.Normal("slopes", 0, 1, shape=2)
        z, w = pm.Normal("z", 0, 1, shape=3), pm.Normal("w", 0, 1, shape=3)
        linear = centred[group] + z[group] * tau + (pm.math.exp(log_scale) * w)[group] + x @ slopes
        pm.Normal("y", linear, pm.Exponential("sigma", 1), observed=OBSERVED)
    assert [each.name for each in top_level(model)] == ["mu", "tau", "log_scale", "slopes", "sigma"]


def test_another_model_is_refused():
    model, tree, _ = conjugate()
    tree["posterior"]["double"] = tree["posterior"]["double"] + 1
    with pytest.raises(InputError, match="does not reproduce"):
        counterprior.draws(tree, model=model)


@pytest.mark.parametrize("group", ["sample_stats", "log_prior"])
@pytest.mark.parametrize("stored", [False, True])
def test_a_model_must_reproduce_the_fits_own_densities(group, stored, tmp_path):
    model, tree, draws = conjugate()
    mu, rate = draws["mu"], draws["rate"]
    prior = stats.norm.logpdf(mu, 0, 0.1)
    # The sampler's density is that of log(rate), which raises the gamma's shape by one.
    lp = prior + stats.norm.logpdf(OBSERVED, mu[..., None]).sum(axis=2) + 9 * np.log(rate) - 13 * rate
    name, values = ("lp", lp) if group == "sample_stats" else ("mu", prior)
    tree[group] = xr.Dataset({name: (("chain", "draw"), values)})
    if stored:
        tree.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    fit = tmp_path / "fit.nc" if stored else tree
    assert not counterprior.draws(fit, model=model, checks={"run": False}).warnings
    with pytest.raises(InputError, match="does not reproduce the fit's own log density"):
        counterprior.draws(fit, model=conjugate(sd=0.2)[0])
