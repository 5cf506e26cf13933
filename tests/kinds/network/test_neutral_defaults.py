"""Default priors of `meta` and `network` favour no arm, against conditional likelihoods and plain grids."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp, ndtr, xlog1py

from counterprior import InputError
from counterprior.commands.run import prepare
from counterprior.distributions import HalfNormal, Normal
from counterprior.inputs.files import Files
from counterprior.priors.network_effects import Exchangeable

RATIOS = ["OR", "RR", "HR", "IRR"]
SPARSE = [[(1, 100), (3, 300)]] * 3  # each study's (events, n), by arm
NAMES = ["Placebo", "Drug", "Other", "Fourth"]


@pytest.fixture
def fitted(tmp_path):
    """The sweep of some studies, each a list of arms or a mapping from treatments to them."""

    def sweep(studies, measure="OR", kind="meta", question=None, priors=None, **keys):
        rows = [
            (f"S{number}", name, *arm)
            for number, study in enumerate(studies)
            for name, arm in (study.items() if isinstance(study, dict) else zip(NAMES, study, strict=False))
        ]
        columns = {"IRR": ["events", "exposure"], "MD": ["mean", "se"]}.get(measure, ["events", "n"])
        pd.DataFrame(rows, columns=["study", "treatment", *columns]).to_csv(tmp_path / "s.csv", index=False)
        evidence = {"kind": kind, "data": "s.csv", "measure": measure, **keys}
        return prepare(
            {"evidence": evidence, "question": question or {}, "priors": priors or {}}, Files(tmp_path)
        )

    return sweep


def below(sweep, name="effect", threshold=0):
    """By prior."""
    assert all(case.fit.accuracy.reliable for case in sweep.cases)
    return {case.prior: float(case.fit[name].cdf(threshold)) for case in sweep.prior_cases}


def assert_on_grid(distribution, grid, log_masses, within):
    weights = np.exp(log_masses - logsumexp(log_masses))
    mean = weights @ grid
    sd = np.sqrt(weights @ (grid - mean) ** 2)
    assert distribution.mean == pytest.approx(mean, abs=within * sd)
    assert distribution.sd == pytest.approx(sd, rel=within)


@pytest.mark.parametrize("effects", ["common", "random"])
@pytest.mark.parametrize("measure", RATIOS)
def test_studies_with_no_events_do_not_move_a_ratio(fitted, measure, effects):
    expected = below(fitted(SPARSE, measure, effects=effects))
    for sizes in (100, 300), (200, 200), (5000, 50):
        empty = [[(0, n) for n in sizes]] * 100
        assert below(fitted(empty + SPARSE, measure, effects=effects)) == pytest.approx(expected, abs=0.005)
    if effects == "common":  # 9 of 12 events where 3/4 were expected: P(Beta(9, 3) < 3/4)
        assert expected["Vague"] == pytest.approx(0.455, abs=0.003)


@pytest.mark.parametrize("measure", ["OR", "HR"])
def test_nor_do_studies_with_nothing_but_events(fitted, measure):
    full = [[(10, 10), (30, 30)]] * 50
    assert below(fitted(full + SPARSE, measure)) == pytest.approx(below(fitted(SPARSE, measure)), abs=0.005)


@pytest.mark.parametrize("effects", ["common", "random"])
def test_empty_studies_move_nothing_in_a_network(fitted, effects):
    studies = [[(4, 100), (6, 300), (3, 100)], *SPARSE, {"Drug": (2, 90), "Other": (5, 80)}]
    empty = [[(0, 50), (0, 400), (0, 100)], {"Other": (0, 600), "Drug": (0, 200)}] * 20
    alone, among = (fitted(each, kind="network", effects=effects) for each in (studies, studies + empty))
    for name in "effect[Drug]", "effect[Other vs Drug]":
        assert below(among, name) == pytest.approx(below(alone, name), abs=0.01)
    assert among.primary.fit.deviance.points == alone.primary.fit.deviance.points
    assert among.primary.fit.deviance.residual == pytest.approx(alone.primary.fit.deviance.residual, abs=0.4)


def test_with_no_events_anywhere_the_prior_is_all_there_is(fitted):
    effect = fitted([[(0, 100), (0, 300)]] * 4).primary.fit["effect"]
    assert (effect.mean, effect.sd) == pytest.approx((0, 10), abs=0.1)


def test_a_stated_baseline_prior_keeps_its_pull_and_a_flat_one_is_still_improper(fitted):
    studies = [[(0, 100), (0, 300)]] * 100 + SPARSE
    assert below(fitted(studies, priors={"Mine": {"baseline": "normal(0, 10)"}}))["Mine"] == pytest.approx(
        0.91, abs=0.01
    )
    with pytest.raises(InputError, match='improper: in study "S0"'):
        fitted(studies, priors={"Mine": {"baseline": "flat()"}})


@pytest.mark.parametrize("measure", RATIOS)
def test_many_studies_of_one_event_follow_the_conditional_likelihood(fitted, measure):
    # Given one event among arms of 1:3, it is on the drug with the odds 3 × the ratio.
    studies = [[(1, 1000), (0, 3000)]] * 100 + [[(0, 1000), (1, 3000)]] * 300
    effect = np.linspace(-1, 1, 2001)
    masses = 300 * effect - 400 * np.log1p(3 * np.exp(effect)) - effect**2 / 200
    assert_on_grid(fitted(studies, measure, effects="common").primary.fit["effect"], effect, masses, 0.02)


def test_random_effects_follow_the_hypergeometric_normal_model(fitted):
    counts = [(1, 0)] * 12 + [(0, 1)] * 25 + [(2, 1), (0, 4), (1, 6)]
    fit = fitted([[(a, 400), (b, 1200)] for a, b in counts]).primary.fit
    effect, tau = np.linspace(-3, 3, 121), (np.arange(80) + 0.5) / 20
    scores, weights = np.polynomial.hermite_e.hermegauss(41)
    own = effect[:, None, None] + tau[:, None] * scores
    masses = -(effect[:, None] ** 2) / 200 - tau**2 / 2
    for a, b in counts:
        k = np.arange(a + b + 1)
        ways = -gammaln([k + 1, 1201 - k, a + b - k + 1, 401 - a - b + k]).sum(axis=0)
        terms = ways + k * own[..., None]
        masses = masses + logsumexp(terms[..., b] - logsumexp(terms, axis=-1), axis=-1, b=weights)
    assert_on_grid(fit["effect"], effect, logsumexp(masses, axis=1), 0.02)
    assert_on_grid(fit["tau"], tau, logsumexp(masses, axis=0), 0.02)


def test_one_tiny_study_leaves_risk_ratios_exact(fitted):
    counts = [(3, 0, 500), (2, 0, 400), (4, 1, 600), (1, 0, 300), (2, 0, 500), (3, 1, 700), (1, 1, 10)]
    sweep = fitted([[(a, n), (b, n)] for a, b, n in counts], "RR")
    assert sweep.primary.likelihood == "Binomial"
    assert below(sweep)["Weakly informative"] == pytest.approx(0.998, abs=0.001)


@pytest.mark.parametrize("effects", ["common", "random"])
@pytest.mark.parametrize(
    "studies",
    [
        [[(10, 10), (8, 10)]],
        [[(1, 1), (0, 1)], [(1, 2), (1, 1)]],
        [[(300, 300), (100, 100)], [(99, 100), (100, 100)], [(50, 50), (48, 50)]],
        [[(200, 200), (200, 200)], [(30, 100), (60, 100)], [(10, 50), (15, 50)]],
        [[(5, 6), (3, 6)]] * 20,
        [[(20, 20), (19, 20)]] * 20,
    ],
)
def test_risk_ratios_near_a_risk_of_one_agree_with_a_grid(fitted, studies, effects):
    fit = fitted(studies, "RR", effects=effects, priors={"One": {"effect": "normal(0, 10)"}}).primary.fit
    scale = 0.5 / np.max(studies)
    effect = scale * np.sinh(np.linspace(-1, 1, 500) * np.arcsinh(40 / scale))
    steps, depth = np.gradient(effect), np.geomspace(1e-7, 40, 300)
    # The larger of the two log risks is −depth.
    log_risks = np.minimum(np.column_stack([-effect, effect]), 0) - depth[:, None, None]
    kinds, repeats = np.unique(studies, axis=0, return_counts=True)
    curves = np.array(
        [
            logsumexp((r * log_risks + xlog1py(n - r, -np.exp(log_risks))).sum(-1), 0, depth[:, None])
            for r, n in kinds.transpose(0, 2, 1)
        ]
    )
    masses = repeats @ curves
    if effects == "random":
        tau, by_tau = np.geomspace(scale / 1000, 5, 60), []
        for each in tau:
            kernel = np.exp(-(((effect[:, None] - effect) / each) ** 2) / 2) * steps
            smoothed = kernel @ np.exp(curves.T - curves.max(axis=1)) / kernel.sum(axis=1, keepdims=True)
            by_tau.append(np.log(smoothed + 1e-300) @ repeats + np.log(each) - each**2 / 2)
        masses = logsumexp(by_tau, axis=0)
        assert_on_grid(fit["tau"], tau, logsumexp(by_tau - effect**2 / 200, axis=1, b=steps), 0.05)
    assert fit.accuracy.reliable
    assert_on_grid(fit["effect"], effect, masses - effect**2 / 200 + np.log(steps), 0.04)


def test_three_arms_near_a_risk_of_one_agree_with_their_own_posteriors(fitted):
    # Flat on the three log risks, each is Beta(events, others + 1).
    arms = [(20, 20), (18, 20), (9, 10)]
    fit = fitted([arms], "RR", "network", effects="common").primary.fit
    draws = np.log([np.random.default_rng(r).beta(r, n - r + 1, 400_000) for r, n in arms])
    for name, gaps in ("effect[Drug]", draws[1] - draws[0]), ("effect[Other vs Drug]", draws[2] - draws[1]):
        assert_on_grid(fit[name], gaps, 0 * gaps, 0.02)


def some_studies(seed, treatments=2):
    """Sparse or nearly full, with unequal arms."""
    rng = np.random.default_rng(seed)
    risk = rng.choice([0.01, 0.1, 0.95])
    designs = [[0, other] for other in range(1, treatments)]
    designs += [rng.permutation(treatments)[: rng.integers(2, 4)] for _ in range(4)]
    return [
        {NAMES[arm]: (int(rng.binomial(n := int(rng.choice([20, 60, 180])), risk)), n) for arm in design}
        for design in designs
    ]


def opposite(chances):
    return pytest.approx({name: 1 - chance for name, chance in chances.items()}, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("measure", [*RATIOS, "RD"])
def test_swapping_the_arms_mirrors_the_answer(fitted, measure, seed):
    studies, effects = some_studies(seed), ["common", "random"][seed % 2]
    expected = opposite(below(fitted(studies, measure, effects=effects)))
    swapped = [{"Placebo": study["Drug"], "Drug": study["Placebo"]} for study in studies]
    assert below(fitted(swapped, measure, effects=effects)) == expected
    assert below(fitted(studies, measure, effects=effects, reference="Drug")) == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("measure", ["OR", "RD"])
def test_counting_the_other_outcome_mirrors_the_answer(fitted, measure, seed):
    studies = some_studies(seed)
    others = [{name: (n - events, n) for name, (events, n) in study.items()} for study in studies]
    assert below(fitted(others, measure)) == opposite(below(fitted(studies, measure)))


@pytest.mark.parametrize("seed", range(4))
def test_the_reference_of_a_network_moves_no_comparison(fitted, seed):
    # Only the prior bounds the fourth treatment, which is where the reference would tell.
    studies = [*some_studies(seed, 3), {"Drug": (4, 40), "Fourth": (0, 40)}]
    keys = {"kind": "network", "effects": ["common", "random"][seed % 2]}
    one, other = (fitted(studies, reference=name, **keys).cases for name in ("Placebo", "Fourth"))
    names = ["effect[Fourth vs Placebo]", "effect[Other vs Drug]", "effect[Drug vs Placebo]"]
    for first, second in zip(one, other, strict=True):
        if first.prior != "TSD 2":  # whose priors are independent, as published
            expected, found = first.fit.marginals(names), second.fit.marginals(names)
            assert (found.mean - expected.mean) / expected.sd == pytest.approx(0, abs=0.04)
            assert found.sd == pytest.approx(expected.sd, rel=0.04)


def test_the_exchangeable_prior_agrees_with_its_closed_form(fitted):
    model = fitted([[(0, 1), (1, 2), (3, 1)]], "MD", "network", effects="common").primary.model
    priors, names = {"effect": Exchangeable(0, 2)}, ["effect[Drug]", "effect[Other]"]
    prior, sampling, y = np.array([[4, 2], [2, 4]]), np.array([[5, 1], [1, 2]]), np.array([1, 3])
    fit, total = model.fit(priors), prior + sampling
    assert fit.marginals(names).mean == pytest.approx(prior @ np.linalg.solve(total, y))
    distance = y @ np.linalg.solve(total, y)
    assert fit.log_marginal == pytest.approx(-(distance + np.log(np.linalg.det(2 * np.pi * total))) / 2)
    assert model.conflict(priors)[0] == pytest.approx(np.exp(-distance / 2))
    before = model.prior_fit(priors)
    assert before["effect[Other vs Drug]"].sd == pytest.approx(2)
    draws = before.draws(4096, np.random.default_rng(0))
    assert np.cov([draws[name] for name in names]) == pytest.approx(prior, abs=0.05)


def test_a_stated_normal_prior_stays_independent(fitted):
    model = fitted([[(0, 1), (1, 2), (3, 1)]], "MD", "network").primary.model
    before = model.prior_fit({"effect": Normal(0, 2), "tau": HalfNormal(1)})
    assert before["effect[Other vs Drug]"].sd == pytest.approx(8**0.5)


def test_only_tsd_2_itself_puts_a_prior_on_first_arms(fitted):
    studies = [[(0, 100), (0, 300)]] * 100 + SPARSE
    first, centre = (fitted(studies, baseline_on=place) for place in ("first", "centre"))
    stated = {case.prior: case.definitions.get("baseline") for case in first.cases}
    assert {name: text for name, text in stated.items() if text} == {"TSD 2": "normal(0, 100)"}
    assert below(first) | {"TSD 2": 0} == pytest.approx(below(centre) | {"TSD 2": 0}, abs=0.002)


def test_baseline_on_says_when_it_has_nothing_to_place(fitted):
    for prior, idle in ({"tau": "half_normal(1)"}, True), ({"baseline": "normal(0, 5)"}, False):
        warnings = fitted(SPARSE, priors={"Mine": prior}, baseline_on="first").evidence.warnings
        assert any("baseline_on" in warning for warning in warnings) == idle


def test_a_margin_adds_a_sceptic_at_the_margin_and_an_enthusiast_at_no_effect(fitted):
    question = {"better": "lower", "margin": 2}
    sweep = fitted([[(0, 0.6), (0.5, 0.8)]], "MD", question=question, effects="common")
    chances, weight = below(sweep, threshold=2), (1.6449 / 2) ** 2
    for name, centre in ("Sceptical", 2), ("Enthusiastic", 0):
        mean = (0.5 + weight * centre) / (1 + weight)
        assert chances[name] == pytest.approx(ndtr((2 - mean) * np.sqrt(1 + weight)), abs=1e-4)


@pytest.mark.parametrize("effects", ["common", "random"])
def test_no_other_default_grants_non_inferiority_by_itself(fitted, effects):
    sweep = fitted(
        [[(0, 0.1), (0.1, 0.1)]], "MD", question={"better": "higher", "margin": 5}, effects=effects
    )
    chances = {case.prior: float(case.prior_fit["effect"].sf(-5)) for case in sweep.cases}
    assert chances.pop("Enthusiastic") == pytest.approx(0.95, abs=1e-4)
    assert max(chances.values()) < 0.66


def test_in_a_network_the_margin_is_not_expected_of_a_placebo(fitted):
    question = {"better": "lower", "margin": 1.25}
    sweep = fitted([[(60, 200), (20, 200), (22, 200)]], kind="network", question=question, reference="Drug")
    before = next(case for case in sweep.cases if case.prior == "Sceptical").prior_fit
    assert before["effect[Other]"].median == pytest.approx(np.log(1.25), abs=1e-5)
    assert before["effect[Placebo]"].sd == pytest.approx(10)
