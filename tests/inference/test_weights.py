import numpy as np
import pytest

from counterprior.inference.weights import resample, weight_doubt


def even_over(some, count):
    return np.where(np.arange(count) < some, 1 / some, 0)


@pytest.mark.parametrize(
    ("weights", "k", "settings", "doubt"),
    [
        (even_over(4000, 4000), 0.69, {}, None),
        (even_over(4000, 4000), 0.71, {}, "Pareto k is 0.71, above 0.7"),
        (even_over(100, 100), 0.6, {}, "Pareto k is 0.60, above 0.5"),
        (even_over(4000, 4000), 0.9, {"bounded": True}, None),
        (even_over(400, 4000), 0.9, {"bounded": True}, "Pareto k is 0.90, above 0.7"),
        (even_over(99, 4000), np.nan, {}, "the weights leave the worth of only 99 of the 4,000 draws"),
        (even_over(80, 150), np.nan, {}, None),
        (
            even_over(700, 4000),
            0,
            {"fewest": 750},
            "the weights leave the worth of only 700 of the 4,000 draws",
        ),
    ],
)
def test_weights_need_a_light_tail_and_enough_effective_draws(weights, k, settings, doubt):
    assert weight_doubt(weights, k, **settings) == doubt


def test_resampling_repeats_each_draw_within_one_of_its_share():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(50))
    assert np.abs(np.bincount(resample(weights, 1000, rng), minlength=50) - 1000 * weights).max() < 1
