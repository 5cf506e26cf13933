"""The grids behind the sliders."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior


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
    centres, widths = np.meshgrid(*(control["values"] for control in panel["controls"]), indexing="ij")
    variance = 1 / (widths**-2 + 0.2**-2)
    exact = stats.norm(variance * (centres / widths**2 - 0.4 / 0.2**2), np.sqrt(variance)).cdf(0)
    assert (panel["quantity"], panel["conclusion"]) == ("effect[A]", "Any benefit")
    assert panel["probabilities"]["Any benefit"] == pytest.approx(exact, abs=1e-6)


def test_a_dial_that_only_the_utility_uses_shows_the_best_action():
    result = counterprior.single_arm(
        "9/18",
        priors="beta(1, 1)",
        dials={"price": {"value": 10, "from": 1, "to": 100}},
        decision={"utility": {"treat": "100 * risk - price", "wait": "0"}},
    )
    panel = result.findings.series("explorer")[-1]
    assert list(panel["action"]) == [
        "treat" if price < 50 else "wait" for price in panel["controls"][0]["values"]
    ]


@pytest.mark.parametrize("count", ["0/30", "30/30"])
def test_a_posterior_piled_against_its_bound_still_gets_a_report(count, tmp_path):
    counterprior.single_arm(count, priors="beta(0.001, 0.001)").save(tmp_path / "report.html")
    assert "beta(0.001, 0.001)" in (tmp_path / "report.html").read_text(encoding="utf-8")
