"""Rates from a handful of cases do not look exact."""

import numpy as np
import pytest

from counterprior.commands.calibrate.results import few_caught, share


def test_no_hits_in_two_cases_has_agresti_and_coulls_error():
    assert share(np.zeros(20), np.repeat([1, 0], [2, 18])) == pytest.approx((0, np.sqrt(1 / 3 * 2 / 3 / 6)))


def test_a_sensitivity_from_few_misses_is_a_count():
    assert few_caught({"sensitivity": 1 / 3, "misses": 3}) == "1 of 3"
    assert few_caught({"sensitivity": 0.5, "misses": 200}) is None
