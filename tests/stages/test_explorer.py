"""The grids behind the sliders."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.report.explorer import panels


def test_a_networks_slider_gives_the_chance_of_benefit():
    arms = pd.DataFrame(
        {
            "study": list("1122"),
            "treatment": ["Placebo", "A", "Placebo", "B"],
            "y": [None, -0.4, None, 0.1],
            "se": [None, 0.2, None, 0.3],
        }
    )
    (panel,) = counterprior.network(arms, measure="OR", effects="common", better="lower").findings.series(
        "explorer"
    )
    centres, widths = np.meshgrid(*(slider.values for slider in panel["sliders"]), indexing="ij")
    variance = 1 / (widths**-2 + 0.2**-2)
    exact = stats.norm(variance * (centres / widths**2 - 0.4 / 0.2**2), np.sqrt(variance)).cdf(0)
    assert (panel["quantity"], panel["conclusion"]) == ("effect[A]", "Any benefit")
    assert panel["cells"]["P:Any benefit"] == pytest.approx(exact, abs=1e-6)


def test_a_dial_that_only_the_utility_uses_shows_the_best_action():
    result = counterprior.single_arm(
        "9/18",
        priors="beta(1, 1)",
        dials={"price": {"value": 10, "from": 1, "to": 100}},
        decision={"utility": {"treat": "100 * risk - price", "wait": "0"}},
    )
    panel = result.findings.series("explorer")[-1]
    assert [panel["actions"][int(best)] for best in panel["cells"]["best"]] == [
        "treat" if price < 50 else "wait" for price in panel["sliders"][0].values
    ]


@pytest.mark.parametrize("count", ["0/30", "30/30"])
def test_a_posterior_piled_against_its_bound_still_gets_a_report(count, tmp_path):
    counterprior.single_arm(count, priors="beta(0.001, 0.001)").save(tmp_path / "report.html")
    assert "beta(0.001, 0.001)" in (tmp_path / "report.html").read_text(encoding="utf-8")


STUDIES = pd.DataFrame({"study": list("abc"), "y": [-0.9, -0.1, -0.5], "se": [0.2, 0.2, 0.25]})


@pytest.mark.parametrize(
    ("effect", "tau", "first"),
    [
        ("normal(0, 10)", "half_normal(0.3)", "tau"),
        ("normal(0, 10)", "uniform(0, 2)", "tau"),
        ("normal(0, 0.1)", "half_normal(0.01)", "effect"),
    ],
)
def test_the_first_panel_moves_the_prior_that_matters(effect, tau, first):
    result = counterprior.meta(STUDIES, measure="MD", priors={"P": {"effect": effect, "tau": tau}})
    assert result.findings.series("explorer")[0]["parameter"] == first


def test_the_slider_of_tau_agrees_with_integration_on_a_grid():
    priors = {"P": {"effect": "flat()", "tau": "half_normal(0.3)"}}
    panel = counterprior.meta(STUDIES, measure="MD", better="lower", priors=priors).findings.series(
        "explorer"
    )[0]
    tau = (np.arange(20000) + 0.5) / 1000
    weights = 1 / (STUDIES.se.to_numpy() ** 2 + tau[:, None] ** 2)
    total, y = weights.sum(axis=1), STUDIES.y.to_numpy()
    mean = weights @ y / total
    likelihood = np.sqrt(weights.prod(axis=1) / total) * np.exp(-(weights @ y**2 - total * mean**2) / 2)
    for median, chance in zip(panel["sliders"][0].values, panel["cells"]["P:Any benefit"], strict=True):
        posterior = likelihood * stats.norm.pdf(tau, 0, median / stats.norm.ppf(0.75))
        exact = np.average(stats.norm.cdf(-mean * np.sqrt(total)), weights=posterior)
        assert chance == pytest.approx(exact, abs=5e-4)


def test_sliders_of_reweighted_draws_span_only_what_can_be_computed():
    draws = pd.DataFrame({"mu": np.random.default_rng(0).normal(1, 0.5, 2000)})
    (panel,) = counterprior.draws(draws, fitted_priors={"mu": "normal(0, 2)"}).findings.series("explorer")
    assert panel["cells"]["reliable"].all() and 2 < panel["cells"]["reliable"].size < 20


@pytest.mark.parametrize("prior", ["flat()", "cauchy(0, 0.5)", "normal(-0.3, 0.001)"])
def test_any_primary_prior_is_where_the_sliders_open(prior):
    result = counterprior.trial(measure="HR", log_estimate=-0.139, se=0.076, priors=prior)
    (grid,), (panel,) = result.findings.series("explorer"), panels(result.findings)
    assert panel["lookup"]["stops"][0]["places"] == [control["start"] for control in panel["controls"]]
    assert grid["listed"]["median"][0] == pytest.approx(result.findings.rows("posterior")[0]["median"])
