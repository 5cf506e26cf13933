"""Choices, verdicts, stages and the frontier, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from counterprior.decision import Cause, Choice, Comparison, Problem, Scenario, Verdict
from counterprior.decision.economics import frontier
from counterprior.decision.stages import Rules, follow
from counterprior.distributions import Beta, Flat, Gamma, Normal, StudentT
from counterprior.inputs.table import read_table
from counterprior.kinds.arms.reading.rows import read_observations
from counterprior.models.arms.likelihoods import BinomialLikelihood, NormalLikelihood, PoissonLikelihood
from counterprior.models.arms.model import ArmsModel
from counterprior.models.base import IndependentFit


def normal_arms(**means):
    """A fit in which each arm is normal about its mean with an SD of 1."""
    table = read_table({"arm": list(means), "y": list(means.values())})
    return ArmsModel(read_observations(table, "continuous"), NormalLikelihood(), known=1).fit({"arm": Flat()})


def normal_loss(margin, sd):
    """The EVPI of two actions whose difference in utility is normal."""
    return sd * stats.norm.pdf(margin / sd) - margin * stats.norm.sf(margin / sd)


@pytest.mark.parametrize(
    ("utility", "margin", "sd", "method"),
    [
        ({"x": "arm[a]", "y": "arm[b]"}, 0.5, 2**0.5, "quadrature"),
        ({"x": "-3 * arm[b]", "y": "-4 * arm[a] + 1"}, 1.5, 5, "quadrature"),
        ({"x": "arm[a] - arm[b]", "y": 0}, 0.5, 2**0.5, "quadrature"),
        ({"x": "arm[a] + arm[c]", "y": "arm[b] + arm[c]"}, 0.5, 2**0.5, "quadrature"),
        ({"x": 1.25, "y": "arm[a]"}, 0.25, 1, "quadrature"),
        ({"x": "arm[a] + arm[b] + arm[c]", "y": 0}, 1.5, 3**0.5, "draws"),
        (lambda v: {"x": v["arm[a]"] - v["arm[a]"].mean() + 1, "y": 0}, 1, 1, "draws"),
    ],
)
def test_two_normal_utilities(utility, margin, sd, method):
    choice = Problem(utility).choose(normal_arms(a=1, b=0.5, c=0))
    tolerance = 1e-5 if method == "quadrature" else 1e-3
    assert (choice.winner, choice.method) == ("x", method)
    expected = margin, stats.norm.cdf(margin / sd), normal_loss(margin, sd)
    assert (choice.margin, choice.p_best[0], choice.evpi) == pytest.approx(expected, abs=tolerance)


def test_a_rare_penalty_is_not_mistaken_for_a_straight_line():
    choice = Problem({"x": "arm[a] - 100 * (arm[a] > 4)", "y": "arm[b]"}).choose(normal_arms(a=1, b=0))
    assert choice.expected_utility[0] == pytest.approx(1 - 100 * stats.norm.sf(3), abs=3e-3)


def test_equal_actions_share_the_chance_of_being_best():
    sure = Problem({"x": 1, "y": 1, "z": "arm[a]"}).choose(normal_arms(a=1, b=0))
    assert sure.p_best == pytest.approx([0.25, 0.25, 0.5], abs=1e-5)
    twins = Problem({"x": "arm[a]", "y": "arm[a]", "z": 1}).choose(normal_arms(a=1, b=0))
    assert twins.p_best == pytest.approx([0.25, 0.25, 0.5], abs=1e-3)


@pytest.mark.parametrize("shape", [1, 0.5, 0.1])
def test_two_arms_without_events_whose_densities_are_infinite_at_zero(shape):
    data = read_observations(read_table({"arm": ["a", "b"], "events": [0, 0], "n": [10, 40]}))
    fit = ArmsModel(data, BinomialLikelihood()).fit({"arm": Beta(shape, 1)})
    exact = stats.beta.sf(stats.beta.ppf((np.arange(4000) + 0.5) / 4000, shape, 41), shape, 11).mean()
    assert Problem({"a": "-arm[a]", "b": "-arm[b]"}).choose(fit).p_best[1] == pytest.approx(exact, abs=2e-4)


@pytest.mark.parametrize("cost", [0, 5])
def test_two_arms_that_both_lie_within_rounding_error_of_zero(cost):
    data = read_observations(read_table({"arm": ["a", "b"], "events": [0, 0], "exposure": [1, 1000]}))
    fit = ArmsModel(data, PoissonLikelihood()).fit({"arm": Gamma(0.001, 0.001)})
    choice = Problem({"a": "-arm[a]", "b": "-arm[b]"}, cost={"a": cost, "b": cost}).choose(fit)
    assert choice.p_best[1] == pytest.approx(stats.beta.cdf(1000.001 / 1001.002, 0.001, 0.001), abs=1e-4)


@given(st.lists(st.floats(-4, 4), min_size=2, max_size=5))
def test_chances_add_up_and_follow_the_means(means):
    arms = {f"a{place}": mean for place, mean in enumerate(means)}
    choice = Problem({arm: f"arm[{arm}]" for arm in arms}).choose(normal_arms(**arms))
    assert choice.p_best.sum() == pytest.approx(1)
    assert np.all(np.diff(choice.p_best[np.argsort(means)]) > -1e-5)


def test_inputs_are_independent_of_the_fit():
    problem = Problem({"x": "gain - price", "y": 0}, inputs={"price": Normal(1, 1), "other": Gamma(2, 1)})
    choice = problem.choose(IndependentFit({"gain": Normal(2, 1)}))
    assert choice.margin == pytest.approx(1, abs=1e-3)
    assert choice.evpi == pytest.approx(normal_loss(1, 2**0.5), abs=4 * choice.evpi_error)


def test_a_utility_without_an_expectation_is_in_doubt():
    problem = Problem({"x": "exp(gain)", "y": 0})
    assert "heavy" in problem.choose(IndependentFit({"gain": StudentT(4, 0, 1)})).doubt
    assert problem.choose(IndependentFit({"gain": Normal(0, 1.5)})).doubt is None


def scenario(prior, likelihood, lead, chance, covers="data"):
    choice = Choice(("x", "y"), np.array([lead, 0]), np.array([chance, 1 - chance]), 0.4, "draws", 0, 0, 0)
    return Scenario(prior, likelihood, choice, None if covers is None else -1.0, covers)


@pytest.mark.parametrize(
    ("others", "verdict", "cause"),
    [
        ([("p", "m", 3, 0.96)], Verdict.STABLE, None),
        ([("p", "m", 1, 0.90)], Verdict.LESS_SURE, Cause.LIKELIHOOD),
        ([("q", "l", -0.1, 0.45), ("p", "m", 1, 0.7)], Verdict.NEAR_TIE, Cause.PRIOR),
        ([("q", "l", -1, 0.2), ("p", "m", -1, 0.2)], Verdict.FLIP, Cause.EITHER),
        ([("q", "l", 1, 0.8), ("p", "m", 1, 0.8), ("q", "m", -1, 0.2)], Verdict.FLIP, Cause.TOGETHER),
        ([("p", "m", 3, 0.98), ("p", "approximate", -1, 0.2, None)], Verdict.STABLE, None),
        ([("p", "approximate", -1, 0.2, None)], Verdict.FLIP, Cause.LIKELIHOOD),
    ],
)
def test_verdicts(others, verdict, cause):
    comparison = Comparison([scenario("p", "l", 3, 0.99), *(scenario(*each) for each in others)], 0.25)
    assert (comparison.verdict, comparison.cause) == (verdict, cause)


def test_only_fits_of_the_same_observations_are_averaged():
    comparison = Comparison(
        [scenario("p", "l", 3, 0.9), scenario("p", "m", 1, 0.9), scenario("p", "n", 9, 0.9, "others")]
    )
    assert comparison.model_probabilities() == pytest.approx([0.5, 0.5, np.nan], nan_ok=True)
    assert comparison.model_average() == pytest.approx([2, 0])


def test_a_dropped_arm_stays_out_and_a_kept_one_stays_in():
    fits = [normal_arms(control=-5, a=-5, b=1, c=1.5), normal_arms(control=-5, a=20, b=5, c=1), None]
    problem = Problem({arm: f"arm[{arm}]" for arm in ("control", "a", "b", "c")})
    first, second = follow(problem, fits.__getitem__, Rules([0.05, 0, 0], [0.9] * 3, keep=["control"]))
    assert (first.dropped, first.selected) == (("a",), None)
    assert (second.choice.actions, second.selected) == (("control", "b", "c"), "b")


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=2, max_size=7, unique=True))
def test_the_frontier_names_the_action_with_the_highest_net_benefit(points):
    effect, cost = np.array(points, dtype=float).T
    steps = frontier(effect, cost)
    starts = {
        action: step.icer or 0
        for action, step in enumerate(steps)
        if step.status in ("cheapest", "efficient")
    }
    for threshold in np.geomspace(0.01, 30, 25):
        chosen = max(
            (action for action in starts if starts[action] < threshold), key=lambda action: effect[action]
        )
        assert chosen == np.argmax(threshold * effect - cost)
