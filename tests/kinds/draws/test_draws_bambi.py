"""Bambi models, against Bambi's own log likelihood and ArviZ's sensitivities. Nothing is sampled."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import counterprior
from counterprior.errors import InputError

bambi, arviz, arviz_stats = (
    pytest.importorskip(name, reason="run by make test-pymc") for name in ("bambi", "arviz", "arviz_stats")
)

SHAPE = (4, 500)


def test_a_bambi_model_gives_the_likelihood_sensitivities_of_arviz():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(5, 1, 40), "site": list("abcd") * 10})
    data["y"] = 1 + 0.5 * data["x"] + rng.normal(size=40)
    priors = {"Intercept": bambi.Prior("Normal", mu=0, sigma=10)}
    model = bambi.Model("y ~ x + (1 | site)", data, priors=priors)
    model.build()
    # Draws near the posterior, as Bambi saves them: the intercept at x = 0, and no standard deviates.
    centred, slope = rng.normal(data["y"].mean(), 0.16, SHAPE), rng.normal(0.5, 0.16, SHAPE)
    scalars = {"Intercept": centred - data["x"].mean() * slope, "x": slope}
    scalars |= {"sigma": rng.gamma(80, 1 / 80, SHAPE), "1|site_sigma": rng.gamma(8, 0.02, SHAPE)}
    effects = scalars["1|site_sigma"][..., None] * rng.normal(size=(*SHAPE, 4))
    posterior = xr.Dataset(
        {name: (("chain", "draw"), x) for name, x in scalars.items()}
        | {"1|site": (("chain", "draw", "site__factor_dim"), effects)},
        coords={"chain": range(4), "draw": range(500), "site__factor_dim": list("abcd")},
    )
    fit = arviz.InferenceData(posterior=posterior)
    model.compute_log_likelihood(fit)

    result = counterprior.draws(fit, model=model)
    tree = xr.DataTree.from_dict({"posterior": posterior, "log_likelihood": fit.log_likelihood})
    theirs = arviz_stats.psense(tree, group="likelihood", var_names=list(scalars))
    for name in scalars:
        (row,) = result.findings.rows("checks", quantity=name, statistic="likelihood_sensitivity")
        assert row["value"] == pytest.approx(float(theirs[name]), abs=0.003)
    term = result.sweep.primary.model.saved.log_prior.parameters["Intercept"]
    np.testing.assert_allclose(term, stats.norm.logpdf(centred, 0, 10).ravel(), atol=1e-6)
    assert "Intercept" not in [row["parameter"] for row in result.findings.rows("priors")]

    offsets = posterior["1|site"] / posterior["1|site_sigma"]
    tree["posterior"] = posterior.assign({"1|site_offset": offsets})
    with pytest.raises(InputError, match="give the Bambi model itself"):
        counterprior.draws(tree, model=model.backend.model)
