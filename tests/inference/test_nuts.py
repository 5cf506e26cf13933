"""The fallback on nutpie, where that is installed."""

import numpy as np
import pytest
from scipy import special

from counterprior.distributions import Normal
from counterprior.inference import nuts
from counterprior.models.general import GeneralModel, Parameter, columns

pytest.importorskip("nutpie")


def test_the_sampler_takes_over_and_its_draws_are_reweighted():
    """A rotation of 50 independent log-gamma variables is skewed in too many directions for importance sampling."""
    names = [f"y[{j}]" for j in range(50)]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(50, 50)))[0]

    def log_likelihood(draws):
        logs = columns(draws, names) @ rotation
        return (2 * logs - np.exp(logs)).sum(axis=1)

    model, priors = GeneralModel([*map(Parameter, names)], log_likelihood), {"y": Normal(0, 1000)}
    fit = model.fit(priors)
    assert (fit.accuracy.method, fit.accuracy.reliable, fit.log_marginal) == (nuts.METHOD, True, None)
    assert fit.marginals(names).mean == pytest.approx(rotation.sum(axis=1) * special.digamma(2), abs=0.05)
    assert fit.marginals(names).sd == pytest.approx(np.sqrt(special.polygamma(1, 2)), rel=0.06)
    refit = model.fit(priors | {"y[0]": Normal(0, 10)})
    assert (refit.values is fit.values, refit.accuracy.method, refit.log_marginal) == (
        True,
        nuts.METHOD,
        None,
    )
