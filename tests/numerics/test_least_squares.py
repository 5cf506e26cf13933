"""Levenberg and Marquardt's method, against known minima."""

import numpy as np
import pytest

from counterprior.numerics.least_squares import by_differences, least_squares


def test_it_follows_rosenbrocks_valley_to_the_minimum():
    def linearised(point):
        x, y = point
        return np.array([10 * (y - x**2), 1 - x]), np.array([[-20 * x, -1], [10, 0]])

    best, total = least_squares(linearised, np.array([-1.2, 1.0]))
    assert best == pytest.approx([1, 1], abs=1e-5)
    assert total < 1e-10


def test_differences_give_the_ordinary_regression_line():
    x, y = np.array([-1.0, 0, 1, 2]), np.array([0.1, 0.9, 2.3, 2.8])
    linearised = by_differences(lambda trial: trial[:, :1] * x + trial[:, 1:] - y, 2)
    line, (expected, *_), *_ = np.polyfit(x, y, 1, full=True)
    best, total = least_squares(linearised, np.zeros(2))
    assert best == pytest.approx(line, abs=1e-5)
    assert total == pytest.approx(expected)
