import numpy as np
import pytest
from scipy import stats

from counterprior.inference.gaussian import solve_blocks


def test_a_regression_has_its_textbook_posterior_and_marginal_likelihood_at_each_scale():
    rng, sds = np.random.default_rng(0), np.array([0.5, 2.0])
    x, y = rng.normal(size=(8, 3)), rng.normal(size=8)
    data = x, np.tile(y, (2, 1)), np.outer(sds**-2, np.ones(8))
    standard_prior = np.eye(3), np.zeros((2, 3)), np.ones((2, 3))
    found = solve_blocks([data, standard_prior], -4 * np.log(2 * np.pi * sds**2))
    for sd, mean, root, log_marginal in zip(sds, found.mean, found.root, found.log_marginal, strict=True):
        covariance = np.linalg.inv(np.eye(3) + x.T @ x / sd**2)
        assert mean == pytest.approx(covariance @ x.T @ y / sd**2)
        assert root @ root.T == pytest.approx(covariance)
        assert log_marginal == pytest.approx(
            stats.multivariate_normal.logpdf(y, cov=x @ x.T + sd**2 * np.eye(8))
        )
