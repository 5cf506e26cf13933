"""Pareto smoothing, convergence diagnostics, distances and weighted draws, against peers and definitions."""

import json

import numpy as np
import pytest
from draws_data import PEERS, STAN_FILES
from scipy.special import xlogy

from counterprior.distributions import WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.inputs.draws import read_draws
from counterprior.numerics.convergence import diagnose
from counterprior.numerics.draw_matrix import DrawMatrix
from counterprior.numerics.pareto import smooth_weights, tail_length


def check_smoothing(case):
    logs = [float(value) for value in case["log_weights"]]
    assert tail_length(len(logs), case["r_eff"]) == case["posterior"]["tail_length"]
    # posterior gives up on a weight of zero, where loo and we carry on.
    for peer in (case["loo"], case["posterior"])[: 1 if -np.inf in logs else 2]:
        found = smooth_weights(logs, peer["tail_length"])
        np.testing.assert_allclose(
            found.log_weights, [float(x) for x in peer["smoothed_log_weights"]], atol=1e-9
        )
        expected = np.nan if peer["pareto_k"] in (None, "Inf") else peer["pareto_k"]
        np.testing.assert_allclose(found.k, expected, atol=1e-9)


def test_smoothing_matches_loo_and_posterior():
    for case in PEERS["psis"].values():
        check_smoothing(case)


def test_smoothing_matches_every_reference_case(reference):
    for case in json.loads((reference / "draws" / "psis.json").read_text())["cases"].values():
        check_smoothing(case)


def test_weights_beyond_a_floats_range_have_an_infinite_k():
    assert smooth_weights(5000 * np.random.default_rng(0).normal(size=1000)).k == np.inf


@pytest.mark.parametrize("logs", [[-np.inf] * 30, [np.nan] + [0] * 29, [np.inf] + [0] * 29])
def test_weights_that_cannot_be_normalised_are_not_available(logs):
    with pytest.raises(NotAvailable):
        smooth_weights(logs)


def test_convergence_matches_arviz():
    saved = read_draws(STAN_FILES)
    mu, sigma = (saved.values(name).reshape(4, -1) for name in saved.names)
    series = {
        "mu": mu,
        "sigma": sigma,
        "rounded": np.round(sigma / 5),
        "walk": np.cumsum(mu - mu.mean(), axis=1),
        "spread": (mu - mu.mean()) * [[1], [1], [1], [3]],
        "odd": mu[:, :251],
    }
    for name, draws in series.items():
        found = {key: value[0] for key, value in vars(diagnose(draws[None])).items()}
        # ArviZ ranks an odd chain after dropping its middle draw, and we rank before.
        assert found == pytest.approx(PEERS["convergence"][name], rel=5e-4 if name == "odd" else 2e-5), name


def test_chains_stuck_apart_have_a_huge_rhat_and_a_constant_has_none():
    found = diagnose([np.repeat([[1.0], [2.0]], 100, axis=1), np.ones((2, 100))])
    assert found.rhat[0] > 100
    assert np.isnan(found.rhat[1])


def by_definition(x, weights):
    def one_way(x):
        order = np.argsort(x)
        widths, q = np.diff(x[order]), np.cumsum(weights[order])[:-1]
        p = np.arange(1, x.size) / x.size
        return np.sqrt(
            widths @ (xlogy(p, 2 * p / (p + q)) + xlogy(q, 2 * q / (p + q))) / np.log(2) / (widths @ (p + q))
        )

    return max(one_way(x), one_way(-x))


@pytest.mark.parametrize("spread", [0.002, 0.03, 0.2, 1.0, 5.0])
@pytest.mark.parametrize(("variables", "tolerance"), [(6, 1e-10), (300, 1.4e-7)])
def test_the_series_gives_the_distance_by_its_definition(spread, variables, tolerance):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(1000, variables))
    x[:, 1], x[:, 2], x[:, 3], x[:, 4] = np.exp(2 * x[:, 0]), x[:, 0] > 1, x[:, 0] / x[:, 3], 1e9 + x[:, 4]
    base = WeightedDraws(x)
    others = [base.reweighted(np.exp(spread * logs)) for logs in (x[:, 0], -x[:, 0], x[:, 0] ** 2 / 4)]
    expected = [[by_definition(column, other.weights) for column in x.T[:12]] for other in others]
    np.testing.assert_allclose(base.reweighted_distances(others)[0][:, :12], expected, atol=tolerance, rtol=0)


def test_distances_from_weighted_draws_are_those_of_repeated_draws():
    rng = np.random.default_rng(2)
    x, counts, tilt = rng.normal(size=300), rng.integers(1, 4, 300), rng.uniform(0.8, 1.2, 300)
    base = WeightedDraws(x, counts)
    repeated = np.repeat(tilt, counts)
    expected = by_definition(np.repeat(x, counts), repeated / repeated.sum())
    assert base.reweighted_distances([base.reweighted(counts * tilt)])[0][0] == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_the_stated_error_of_a_distance_covers_its_spread_between_runs(weighted):
    rng = np.random.default_rng(3)
    runs = []
    for _ in range(60):
        a, b = rng.normal(size=(2, 2000))
        weights = np.exp(-0.5 * (a - 0.5) ** 2) if weighted else None
        base = WeightedDraws(np.column_stack([a, 0.3 * a + b, a * a]), weights)
        runs.append(base.reweighted_distances([base.reweighted(base.weights * np.exp(0.01 * (a + 2) ** 2))]))
    distances, errors = np.moveaxis(runs, 1, 0)
    ratios = distances.std(axis=0) / errors.mean(axis=0)
    assert ((ratios > 0.4) & (ratios < 1.1)).all()


def test_equal_weights_give_numpys_summaries_whatever_the_layout():
    x = np.random.default_rng(4).normal(size=(9000, 70)).astype(np.float32)
    x[:, 1], x[:, 2] = np.round(x[:, 1]), 0
    matrix = DrawMatrix([x.T[:5], np.ascontiguousarray(x.T[5:])])
    rows, levels = np.r_[69, 0:69], [0, 0.025, 0.5, 1]
    expected = x[:, rows].astype(float)
    for weights in (None, np.ones(9000)):
        draws = WeightedDraws.of_rows(matrix, rows, weights)
        np.testing.assert_allclose(draws.quantiles(levels), np.quantile(expected, levels, axis=0), atol=1e-10)
        np.testing.assert_allclose(
            [draws.mean, draws.sd], [expected.mean(0), expected.std(0, ddof=1)], atol=1e-12
        )
        np.testing.assert_allclose(draws.cdf(0), (expected <= 0).mean(axis=0), atol=1e-12)


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    x = 1 + np.random.default_rng(5).permutation(500) * np.finfo(float).eps
    assert WeightedDraws(x).quantile([0, 1]).tolist() == [x.min(), x.max()]


def test_a_draw_without_weight_is_not_interpolated_towards():
    assert WeightedDraws([-100, 1, 2, 3, 100], [0, 1, 1, 1, 0]).quantile([0, 0.5, 1]).tolist() == [1, 2, 3]


def test_a_broken_variable_leaves_its_neighbours_alone():
    x = np.random.default_rng(6).normal(size=(200, 4))
    x[5, 0], x[7, 1], x[:, 2] = np.nan, np.inf, 0.1
    draws, alone = WeightedDraws(x), WeightedDraws(x[:, 3])
    weights = np.exp(0.05 * x[:, 3])
    distances, errors = draws.reweighted_distances([draws.reweighted(weights)])
    assert np.isnan(distances[0, :3]).all()
    np.testing.assert_allclose(
        [distances[0, 3], errors[0, 3]], np.ravel(alone.reweighted_distances([alone.reweighted(weights)]))
    )
    assert [bool(text) for text in draws.problems()] == [True, True, True, False]
    assert np.isnan(draws.median[0])
    assert draws.median[1] == np.median(x[:, 1])
    assert (draws.mean[2], draws.sd[2]) == (0.1, 0)


def test_a_variable_with_two_equally_common_values_has_converged():
    """All its draws lie equally far from the median, so the folded R-hat has nothing to go by."""
    draws = np.random.default_rng(0).permutation(np.repeat([0.0, 1.0], 2000))
    assert diagnose(draws.reshape(1, 4, 1000)).rhat == pytest.approx(1, abs=0.005)
