import numpy as np
import pytest
from scipy import stats
from survival_calibration import QUANTILES, calibration_ranks


@pytest.mark.parametrize("family", QUANTILES)
def test_true_values_have_uniform_ranks(family):
    ranks, unreliable = calibration_ranks(family, 10, np.random.default_rng(0))
    assert not unreliable
    assert min(stats.kstest(each, "uniform").pvalue for each in ranks.values()) > 0.001
