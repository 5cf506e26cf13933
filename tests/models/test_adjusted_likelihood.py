"""The integrated likelihood of adjusted networks, against sums over fine grids that share none of its code."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from counterprior.inputs.table import read_table
from counterprior.models.adjusted.cells import LINKS, LOG
from counterprior.models.adjusted.covariates import Described, Margin, Observed, gauss_rules
from counterprior.models.adjusted.likelihood import RESOLUTIONS, NetworkLikelihood
from counterprior.models.adjusted.reading import Outcomes, read_adjusted
from counterprior.models.network.design import NetworkDesign, Specification
from counterprior.models.network.structure import Baseline

GRID = np.linspace(-14, 10, 1201)
SCORES = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)


def outcomes(columns, reached, size):
    return Outcomes(
        read_table(columns), np.array(reached, float).reshape(len(size), -1), np.array(size, float)
    )


def ours(data, points, baseline=Baseline(), **specification):  # noqa: B008
    design = NetworkDesign(data.trials, Specification(reference="A", **specification))
    draws = {name: np.array([point[name] for point in points], float) for name in points[0]}
    return NetworkLikelihood(data, design, baseline).terms(draws, RESOLUTIONS[1])[:, 0]


def over_baseline(arms, tau):
    """Each arm's log likelihood is given on the grid of baseline plus random effect."""
    smoothing = stats.norm.pdf(GRID[:, None], GRID, tau / np.sqrt(2)) * (GRID[1] - GRID[0])
    return np.log(np.prod([smoothing @ np.exp(arm) for arm in arms], axis=0).sum())


@pytest.mark.parametrize("family", ["binary", "count", "ordered"])
def test_patients_beside_published_arms(family):
    rng = np.random.default_rng(3)
    x, arm, time = rng.normal(size=60), np.arange(60) % 2, rng.uniform(0.5, 2, 60)
    latent = x + arm + rng.normal(size=60)
    y = {
        "binary": latent > 0,
        "count": rng.poisson(time * np.exp(latent / 2)),
        "ordered": np.digitize(latent, [0, 1]),
    }[family]
    link = {"binary": LINKS["logit"], "count": LOG, "ordered": LINKS["probit"]}[family]
    events, ordered = [0, 14], family == "ordered"
    published = {"study": ["P", "P"], "treatment": ["A", "B"], "x": [0.4, 0.6], "x_sd": [0.7, 0.9]}
    data = read_adjusted(
        outcomes(published, [[np.nan, each] for each in events] if ordered else events, [30, 30]),
        outcomes(
            {"study": ["I"] * 60, "treatment": ["A", "B"] * 30, "x": x.tolist()},
            y[:, None] > [0, 1] if ordered else y,
            time if family == "count" else np.ones(60),
        ),
        ["x"],
        link,
        ["some", "much"] if ordered else [],
    )

    def expected(point):
        def eta(treated, values):
            return (
                GRID[:, None]
                + treated * point["effect[B]"]
                + values * (point["prognostic[x]"] + treated * point["slope"])
            )

        def patients(treated):
            own, cuts = arm == treated, np.array([-np.inf, 0, point["gap[much]"], np.inf])
            at = eta(treated, x[own])
            if family == "count":
                return stats.poisson.logpmf(y[own], time[own] * np.exp(at)).sum(axis=1)
            if ordered:
                return np.log(
                    stats.norm.cdf(cuts[y[own] + 1] - at) - stats.norm.cdf(cuts[y[own]] - at) + 1e-300
                ).sum(axis=1)
            return stats.bernoulli.logpmf(y[own], expit(at)).sum(axis=1)

        def arms(treated):
            at = eta(treated, published["x"][treated] + published["x_sd"][treated] * SCORES)
            if family == "count":
                return stats.poisson.logpmf(events[treated], 30 * np.exp(at).mean(axis=1))
            risk = stats.norm.cdf(at - point["gap[much]"]) if ordered else expit(at)
            return stats.binom.logpmf(events[treated], 30, risk.mean(axis=1))

        return sum(over_baseline([part(0), part(1)], point["tau"]) for part in (patients, arms))

    names = "effect[B]", "slope", "prognostic[x]", "gap[much]", "tau"
    points = [
        dict(zip(names, values, strict=True)) for values in [(1, 0, 0.6, 1, 0.1), (2, 0.4, 0.3, 0.7, 0.9)]
    ]
    found = ours(data, points, population={"x": 0})
    assert found[1] - found[0] == pytest.approx(expected(points[1]) - expected(points[0]), abs=0.02)


def test_the_true_baseline_in_a_three_arm_study_and_in_one_without_the_reference():
    columns = {"study": ["S"] * 3 + ["T"] * 2, "treatment": ["B", "A", "C", "B", "C"]}
    data = read_adjusted(outcomes(columns, [15, 3, 22, 9, 14], [50] * 5), None, [], LINKS["logit"], [])
    data = data.with_baseline_risk(1)

    def expected(b, c, slope, tau):
        mu, u = GRID[::4, None, None], np.linspace(-5, 5, 41)
        weights, sd = stats.norm.pdf(u) / stats.norm.pdf(u).sum(), tau / np.sqrt(2)

        def arm(events, centre):
            return stats.binom.pmf(events, 50, expit(centre + sd * u)) @ weights

        moved = mu + slope * (mu - logit(0.1)) - sd * u[:, None]
        first = stats.binom.pmf(3, 50, expit(mu.ravel())) * (
            (arm(15, moved + b) * arm(22, moved + c)) @ weights
        )
        second = (arm(9, mu + (b - c) / 2) * arm(14, mu + (c - b) / 2)).ravel()
        return np.log(np.stack([first, second]) @ stats.norm.pdf(mu.ravel(), -1, 2)).sum()

    values = [(1, 2, 0, 0.1), (1.5, 1.7, -1, 0.8), (0.5, 1.5, -0.5, 0.4)]
    points = [dict(zip(("effect[B]", "effect[C]", "slope", "tau"), each, strict=True)) for each in values]
    found = ours(data, points, Baseline(-1, 4), population={"baseline_risk": logit(0.1)})
    assert np.diff(found) == pytest.approx(np.diff([expected(*each) for each in values]), abs=0.005)


def test_a_gauss_rule_keeps_the_moments_even_of_too_few_distinct_values():
    x = np.column_stack([np.random.default_rng(0).gamma(2, size=50), np.arange(50) % 2])
    slopes = np.array([[0.7, 0, 0], [-1, 1, 0]])
    (nodes,), (weights,) = gauss_rules([(Observed.of(x, np.ones(50)), slopes)], 4)
    for power in range(8):
        assert np.sum(weights * nodes**power, axis=0) == pytest.approx(np.mean((x @ slopes) ** power, axis=0))


def test_published_covariates_have_their_sds_shapes_and_correlation():
    root = np.linalg.cholesky([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]])
    margins = [Margin.NORMAL, Margin.GAMMA, Margin.BETA]
    x = Described(margins, np.array([0, 8, 0.3]), np.array([2, 2, 0.2]), root).at(1024).departures
    assert x.std(axis=0) == pytest.approx([2, 2, 0.2])
    assert stats.skew(x) == pytest.approx([0, 0.5, stats.beta(1.275, 2.975).stats("s")], abs=0.06)
    assert np.corrcoef(x.T)[0, 1] == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("kind", ["skewed", "two values", "rare", "constant"])
def test_gauss_rules_keep_the_moments_of_the_patients_predictors(kind, size):
    rng = np.random.default_rng(0)
    x = {
        "skewed": rng.gamma(2, size=(300, 4)) * [1, 10, 0.1, 1],
        "two values": rng.random((300, 1)) < 0.3,
        "rare": np.column_stack([rng.random(300) < 0.01, rng.normal(size=300) * 1e-3]),
        "constant": np.zeros((300, 2)),
    }[kind] - 0.2
    slopes = rng.normal(size=(x.shape[1], 50)) * np.arange(50) / 100
    (nodes,), (weights,) = gauss_rules([(Observed.of(x, np.ones(300)), slopes)], size)
    for power in range(2 * size):
        expected = np.mean((x @ slopes) ** power, axis=0)
        np.testing.assert_allclose((weights * nodes**power).sum(axis=0), expected, rtol=1e-6, atol=1e-10)
