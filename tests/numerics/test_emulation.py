import numpy as np
import pytest

from counterprior.numerics.emulation import emulate

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(5000), RNG.normal(size=(5000, 2))])
Y = RNG.random(5000) < 0.3
POINTS = [-0.85, 0, 0] + 0.03 * RNG.standard_t(8, size=(2048, 3))


def logistic(points):
    eta = points @ X.T
    return (eta @ Y - np.logaddexp(0, eta).sum(axis=1))[:, None]


def emulated(function):
    asked = []

    def exact(rows):
        asked.extend(rows)
        return function(POINTS[rows])

    found = emulate(exact, POINTS, 2e-3, 300)
    assert len(set(asked)) == len(asked)
    return found, len(asked)


def test_a_large_trials_likelihood_takes_few_exact_values():
    found, count = emulated(logistic)
    assert count < 250
    assert np.abs(found - logistic(POINTS)).max() < 5e-3


@pytest.mark.parametrize(
    "rough",
    [
        lambda points: np.abs(points[:, 1:2]) * 30,
        lambda points: np.sin(points[:, 1:2] * 300),
        lambda points: np.where(points[:, 1:2] > 0.09, -np.inf, 0),
    ],
)
def test_what_no_polynomial_fits_is_worked_out_exactly(rough):
    found, count = emulated(rough)
    assert count == len(POINTS)
    np.testing.assert_array_equal(found, rough(POINTS))
