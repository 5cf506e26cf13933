import numpy as np
import pytest
from scipy import stats

from counterprior.inference.gaussian import solve_blocks


@pytest.mark.parametrize("size", [3, 12])
def test_a_regression_has_its_textbook_posterior_and_marginal_likelihood_at_each_scale(size):
    rng, sds = np.random.default_rng(0), np.array([0.5, 2.0])
    x, y = rng.normal(size=(8, size)), rng.normal(size=8)
    data = x, np.tile(y, (2, 1)), np.outer(sds**-2, np.ones(8))
    standard_prior = np.eye(size), np.zeros((2, size)), np.ones((2, size))
    found = solve_blocks([data, standard_prior], -4 * np.log(2 * np.pi * sds**2))
    for sd, mean, root, log_marginal in zip(sds, found.mean, found.root, found.log_marginal, strict=True):
        covariance = np.linalg.inv(np.eye(size) + x.T @ x / sd**2)
        assert mean == pytest.approx(covariance @ x.T @ y / sd**2)
        assert root @ root.T == pytest.approx(covariance)
        assert log_marginal == pytest.approx(
            stats.multivariate_normal.logpdf(y, cov=x @ x.T + sd**2 * np.eye(8))
        )


@pytest.mark.parametrize("sd", [10, 1e4, 1e9])
def test_a_wide_prior_on_what_the_data_do_not_identify_loses_no_digits(sd):
    differences = np.diff(np.eye(10), axis=0), np.ones((1, 9)), np.ones((1, 9))
    prior = np.eye(10), np.zeros((1, 10)), np.full((1, 10), sd**-2.0)
    _, variance = solve_blocks([differences, prior], np.zeros(1)).project(np.ones((1, 10)))
    assert variance.item() == pytest.approx(10 * sd**2, rel=1e-10)
