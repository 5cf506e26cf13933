"""Priors by other parameters, and on a variance or a precision."""

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior.errors import InputError
from counterprior.priors import resolve

X = np.array([0.05, 0.3, 0.9])


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("gamma(mean=0.5, sd=0.25)", stats.gamma(4, scale=0.125)),
        ("gamma(3, scale=0.2)", stats.gamma(3, scale=0.2)),
        ("beta(mean=0.2, size=50)", stats.beta(10, 40)),
        ("beta(mean=0.5, sd=0.25)", stats.beta(1.5, 1.5)),
        ("inverse_gamma(5, 2)", stats.invgamma(5, scale=2)),
        ("on_variance(exponential(2))", stats.rayleigh(scale=0.5)),
        ("on_variance(log_normal(-2, 1))", stats.lognorm(0.5, scale=np.exp(-1))),
        ("on_precision(gamma(4, 1))", stats.gengamma(4, -2)),
        ("on_variance(inverse_gamma(4, 1))", stats.gengamma(4, -2)),
    ],
)
def test_each_is_the_distribution_that_scipy_gives(text, exact):
    prior = resolve(text)
    np.testing.assert_allclose(
        [prior.pdf(X), prior.cdf(X), prior.sf(X), prior.quantile(X)],
        [exact.pdf(X), exact.cdf(X), exact.sf(X), exact.ppf(X)],
    )
    assert (prior.mean, prior.sd) == pytest.approx((exact.mean(), exact.std()), rel=1e-4)
    assert resolve(repr(prior)) == prior


@pytest.mark.parametrize(
    "text", ["gamma(1, 2, scale=3)", "gamma(mean=1, sd=1, se=1)", "beta(1, size=3)", "on_precision(flat())"]
)
def test_a_mixed_statement_is_refused(text):
    with pytest.raises(InputError):
        resolve(text)


@pytest.mark.parametrize(
    ("text", "log_density"),
    [
        ("on_precision(gamma(0.001, 0.001))", lambda tau: -1.002 * np.log(tau) - 0.001 / tau**2),
        ("on_variance(inverse_gamma(0.001, 0.001))", lambda tau: -1.002 * np.log(tau) - 0.001 / tau**2),
        ("on_precision(gamma(1, 0.1))", lambda tau: -3 * np.log(tau) - 0.1 / tau**2),
        ("on_variance(uniform(0, 4))", lambda tau: np.where(tau < 2, np.log(tau), -np.inf)),
    ],
)
def test_a_meta_analysis_under_the_priors_of_old_bugs_code(text, log_density, tmp_path):
    y, se = np.array([-0.5, 0.1, -0.3, -0.9, 0.2, -0.2]), np.array([0.2, 0.3, 0.25, 0.4, 0.3, 0.15])
    studies = {"study": list("abcdef"), "estimate": y, "se": se}
    result = counterprior.meta(
        studies, measure="MD", better="lower", priors={"Old": {"tau": text, "effect": "flat()"}}
    )
    tau = np.geomspace(1e-3, 1e3, 40_001)
    weights = 1 / (se**2 + tau[:, None] ** 2)
    centre = weights @ y / weights.sum(axis=1)
    misfit = (weights * (y - centre[:, None]) ** 2).sum(axis=1)
    mass = tau * np.exp(
        log_density(tau) + (np.log(weights).sum(axis=1) - np.log(weights.sum(axis=1)) - misfit) / 2
    )
    table = result.table("posterior")
    found = table[table.likelihood == table.likelihood[0]].set_index("quantity")
    assert found["median"]["tau"] == pytest.approx(np.interp(0.5, mass.cumsum() / mass.sum(), tau), rel=0.005)
    assert found["mean"]["effect"] == pytest.approx(centre @ mass / mass.sum(), abs=0.001)
    assert any("is not vague" in each for each in result.warnings) == ("0.001" in text)
    if text.startswith("on_precision(gamma(0.001"):
        result.save(tmp_path / "report.html")
