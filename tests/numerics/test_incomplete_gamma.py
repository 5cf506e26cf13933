import numpy as np
import pytest
from scipy import special

from counterprior.numerics.incomplete_gamma import log_gamma_tail


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("points", [3, 400])
def test_tails_agree_with_scipy(lower, points):
    shape = np.geomspace(0.01, 1e6, 60)[:, None]
    x = shape * np.exp(np.linspace(-5, 3, points) / np.sqrt(np.maximum(shape, 0.3)))
    expected = np.log((special.gammainc if lower else special.gammaincc)(shape, x))
    np.testing.assert_allclose(log_gamma_tail(shape, np.log(x), lower), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("points", [1, 3000])
def test_a_tiny_shape_keeps_its_mass_where_x_underflows(points):
    # Near zero the distribution function is x^a / Γ(a + 1).
    found = log_gamma_tail(np.array([0.001]), np.full(points, -2000.0))
    np.testing.assert_allclose(np.exp(found), 1 - np.exp(-2) / special.gamma(1.001))
