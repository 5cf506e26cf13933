"""Power-scaling of a built-in model, against the normal closed form."""

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior.checks.refits import Refits
from counterprior.report.plot import draw
from counterprior.report.sections.power_scaling import scaling_figures

ANALYSIS = """
[evidence]
kind = "trial"
measure = "MD"
estimate = 4
se = 1

[question]
better = "higher"

[priors.Sceptic]
on.effect = "normal(0, 2)"
"""


@pytest.fixture
def findings(tmp_path):
    (tmp_path / "analysis.toml").write_text(ANALYSIS)
    return counterprior.run(tmp_path / "analysis.toml").findings


def exact(component, power):
    prior, likelihood = (power / 4, 1) if component == "prior" else (1 / 4, power)
    return stats.norm(4 * likelihood / (prior + likelihood), (prior + likelihood) ** -0.5)


@pytest.mark.parametrize("component", ["prior", "likelihood"])
def test_paths_and_curves_follow_the_closed_form(findings, component):
    path = findings.series("power_paths")[0]["paths"][component]
    expected = exact(component, np.array(path["power"]))
    assert (path["power"][0], path["power"][-1]) == (0.5, 2)
    np.testing.assert_allclose(path["mean"], expected.mean())
    np.testing.assert_allclose([path["lower"], path["upper"]], expected.interval(0.95))
    panel = findings.series("scaled_distributions")[0]
    for power in 0.8, 1, 1.25:
        np.testing.assert_allclose(
            panel["curves"][component][power]["density"], exact(component, power).pdf(panel["x"])
        )


def test_nothing_is_refitted_until_a_figure_is_drawn(findings, monkeypatch):
    calls, scaled = [], Refits.scaled
    monkeypatch.setattr(Refits, "scaled", lambda *given: calls.append(given) or scaled(*given))
    figures = list(scaling_figures(findings))
    assert len(figures) == 3 and not calls
    assert all(draw(figure).axes for figure in figures) and calls
