"""The fallback on nutpie, where that is installed."""

import numpy as np
import pytest
from scipy import special, stats

from counterprior.distributions import HalfNormal, Normal
from counterprior.inference import importance, nuts
from counterprior.models.general import GeneralModel, Parameter, columns

pytest.importorskip("nutpie")


def test_the_sampler_takes_over_and_its_draws_are_reweighted(monkeypatch):
    estimates, names = np.array([1.0, -0.5, 0.2]), ["u[1]", "u[2]", "u[3]"]
    model = GeneralModel(
        [Parameter("tau", 0), *(Parameter(name, sd="tau") for name in names)],
        lambda draws: -((columns(draws, names) - estimates) ** 2).sum(axis=1) / 2,
    )
    monkeypatch.setattr(importance, "TOLERATED_AT_LAST", 0)  # so that no importance sample will do
    fit, refit = (model.fit({"tau": HalfNormal(scale)}) for scale in (0.5, 0.45))
    assert refit.values is fit.values
    taus = np.arange(0.005, 4, 0.01)
    for each, scale in (fit, 0.5), (refit, 0.45):
        assert (each.accuracy.method, each.accuracy.reliable, each.log_marginal) == (nuts.METHOD, True, None)
        density = stats.norm.logpdf(estimates[:, None], 0, np.hypot(1, taus)).sum(axis=0)
        weights = special.softmax(density + Normal(0, scale).log_pdf(taus))
        assert each["tau"].mean == pytest.approx(weights @ taus, abs=0.06 * each["tau"].sd)
        assert each["u[1]"].mean == pytest.approx(
            weights @ (taus**2 / (1 + taus**2)), abs=0.06 * each["u[1]"].sd
        )
