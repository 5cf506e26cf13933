"""The integrals of the network model, against plain grids, closed forms and simulation."""

import numpy as np
import pytest
from scipy.special import betainc, expit, logsumexp, ndtr

from counterprior.checks import check
from counterprior.distributions import (
    Flat,
    HalfCauchy,
    HalfNormal,
    Jeffreys,
    LogNormal,
    Mixture,
    Normal,
    StudentT,
    Uniform,
)
from counterprior.inference import importance
from counterprior.models.network import consistency
from counterprior.models.network.design import Specification
from counterprior.models.network.joint import Joint, LinearDraws
from counterprior.models.network.model import NetworkModel, pairwise
from counterprior.models.network.outcomes import Cloglog, Logit, LogRisk, Poisson, log_normal
from counterprior.models.network.smoothing import smoothed
from counterprior.models.network.structure import Baseline
from counterprior.models.network.trials import Trials

# Fine where an arm's likelihood changes, and coarse out where only a vague prior does.
LINE = np.sinh(np.linspace(-7.2, 7.2, 1441))
STEPS = np.gradient(LINE)
Y, SE = np.array([-0.42, -0.34, 0.15, -0.9]), np.array([0.92, 0.25, 0.14, 0.4])


def network(arms, outcome, **specification):
    """`arms` lists the treatments of each study."""
    study = np.repeat(np.arange(len(arms)), list(map(len, arms)))
    treatment = np.concatenate(arms)
    names = list("ABCDEFGHIJ"[: treatment.max() + 1])
    trials = Trials(
        [str(number) for number in range(len(arms))], names, study, treatment, outcome, False, "arms"
    )
    return NetworkModel(trials, Specification(reference="A", **specification))


def moments(grid, log_masses):
    weights = np.exp(log_masses - logsumexp(log_masses))
    mean = weights @ grid
    return mean, np.sqrt(weights @ (grid - mean) ** 2)


def assert_close(distribution, mean, sd, within):
    assert distribution.mean == pytest.approx(mean, abs=within * sd)
    assert distribution.sd == pytest.approx(sd, rel=within)


@pytest.mark.parametrize("family", [Logit, Cloglog, LogRisk, Poisson])
@pytest.mark.parametrize("sd", [0.3, 3, 100])
def test_smoothing_an_arm_agrees_with_a_grid(family, sd):
    outcome = family([0, 1, 3, 7, 30], [20, 20, 40, 60, 100])
    mean = outcome.estimate + np.array([[-2], [0], [1.5]]) * np.sqrt(outcome.variance + sd**2)
    terms = outcome.log_likelihood(LINE[:, None, None]) + log_normal(LINE[:, None, None] - mean, sd**2)
    assert smoothed(outcome, mean, sd) == pytest.approx(logsumexp(terms, 0, STEPS[:, None, None]), abs=5e-3)


@pytest.mark.parametrize("baseline_on", ["first", "centre"])
@pytest.mark.parametrize("events", [(2, 0), (0, 0), (0, 13), (1, 1)])
def test_one_sparse_trial_under_vague_priors_agrees_with_a_grid(events, baseline_on):
    outcome = Logit(events, [16, 13])
    fit = network([[0, 1]], outcome, random=False, baseline_on=baseline_on).fit(
        {"effect": Normal(0, 100), "baseline": Normal(0, 100)}
    )
    arms = outcome.log_likelihood(LINE[:, None]) + np.log(STEPS)[:, None]
    effect = LINE - LINE[:, None]
    level = LINE[:, None] + effect / 2 * (baseline_on == "centre")
    masses = arms[:, :1] + arms[:, 1] + log_normal(effect, 1e4) + log_normal(level, 1e4)
    assert fit.accuracy.reliable
    assert_close(fit["effect[B]"], *moments(effect.ravel(), masses.ravel()), 0.02)
    assert fit.log_marginal == pytest.approx(logsumexp(masses), abs=0.01)


@pytest.mark.parametrize(
    ("family", "events", "n", "sd"),
    [
        (LogRisk, (1, 1), (20, 2000), 10),
        (LogRisk, (0, 3), (30, 30), 10),
        (Cloglog, (12, 0), (12, 12), 200),
    ],
)
def test_a_study_with_a_steep_wall_agrees_with_a_grid(family, events, n, sd):
    outcome, effects = family(events, n), np.arange(-60, 9, 0.5)
    model = network([[0, 1]], outcome, random=False)
    offsets, level = np.outer(effects, [0, 1]), np.arange(-70, 70, 0.05)
    arms = outcome.log_likelihood(level[:, None, None] + offsets).sum(axis=-1)
    expected = logsumexp(arms + log_normal(level, sd**2)[:, None], axis=0, b=0.05)
    found = model.engine.studies.log_likelihood(offsets, np.eye(2), 0 * effects, Baseline(0, sd**2, "first"))[
        0
    ]
    assert np.exp(found - expected.max()) == pytest.approx(np.exp(expected - expected.max()), abs=0.03)


def test_no_likelihood_of_counts_exceeds_one_far_out():
    studies, effects = network([[0, 1]], Logit([1, 0], [8, 8])).engine.studies, np.geomspace(1, 9000, 200)
    offsets, tau = np.outer(effects, [0, 1]), np.full(200, 0.05)
    (found,) = studies.log_likelihood(offsets, np.eye(2), tau, Baseline(0, 400, "first"))
    assert (np.diff(found) < 0).all() and found.max() < 0


def test_a_trial_with_no_events_follows_very_vague_priors_or_says_that_it_cannot():
    model = network([[0, 1]], Logit([0, 0], [16, 13]), random=False, baseline_on="first")
    wide, wider = (model.fit(dict.fromkeys(["effect", "baseline"], Normal(0, sd))) for sd in (1e3, 1e5))
    # On this scale the data say only that the baseline, and the baseline plus the effect, are below zero.
    scores = np.linspace(-8, 8, 3201)
    mean, sd = moments(scores, np.log(ndtr(np.minimum(-scores, 0))) - scores**2 / 2)
    assert wide.accuracy.reliable and not wider.accuracy.reliable
    assert_close(wide["effect[B]"], 1e3 * mean, 1e3 * sd, 0.005)


def test_a_remote_mode_that_decides_the_sd_is_right_or_marked_unreliable():
    y, se = np.array([-0.6, -0.5, -0.7]), np.array([0.1, 0.15, 0.2])
    priors = {"effect": Mixture([0.5, 0.5], [Normal(-3, 0.1), Normal(2, 0.1)]), "tau": HalfNormal(0.1)}
    fit, effect, tau = pairwise(y, se).fit(priors), np.arange(-4, 3, 0.01), np.arange(0.005, 1.5, 0.01)
    masses = log_normal(y - effect[:, None, None], se**2 + tau[:, None] ** 2).sum(axis=-1)
    masses = logsumexp(masses + priors["tau"].log_pdf(tau), axis=1) + priors["effect"].log_pdf(effect)
    _, sd = moments(effect, masses)
    assert not fit.accuracy.reliable or fit["effect"].sd == pytest.approx(sd, rel=0.03)


def test_a_large_league_table_keeps_the_moments_of_all_the_draws():
    rng, count = np.random.default_rng(0), 2**15
    joint = Joint(rng.normal(size=(count, 3)), np.zeros(count), np.empty((count, 0)))
    weights, rows = rng.lognormal(0, 2, count), np.pad(rng.normal(size=(300, 3)), ((0, 0), (0, 1)))
    league, one = LinearDraws(joint, weights, rows, np.array(2)), joint.values(rows[7])
    assert league.mean[7] == pytest.approx(np.average(one, weights=weights))
    assert league.sd[7] == pytest.approx(np.sqrt(np.cov(one, aweights=weights)))


def test_random_effects_on_counts_agree_with_a_grid():
    events, n = np.array([[4, 0], [9, 3], [2, 2]]), np.array([[30, 30], [60, 55], [25, 20]])
    priors = {"effect": Normal(0, 2), "baseline": Normal(-2, 2), "tau": HalfNormal(0.5)}
    fit = network([[0, 1]] * 3, Logit(events.ravel(), n.ravel()), baseline_on="first").fit(priors)
    effect, tau, mu = np.linspace(-5, 3, 81), (np.arange(50) + 0.5) / 20, np.linspace(-7, 2, 91)
    scores, weights = np.polynomial.hermite_e.hermegauss(21)
    own = np.linspace(-16, 14, 601)
    masses = priors["effect"].log_pdf(effect)[:, None] + priors["tau"].log_pdf(tau) + np.log(0.1 / 20)
    for r, size in zip(events, n, strict=True):
        arms = Logit(r, size).log_likelihood(
            np.stack(np.broadcast_arrays(mu[:, None], mu[:, None] + own), axis=-1)
        )
        by_own = logsumexp(arms.sum(axis=-1) + priors["baseline"].log_pdf(mu)[:, None], axis=0, b=0.1)
        at_nodes = np.interp(effect[:, None, None] + tau[:, None] * scores, own, by_own)
        masses = masses + logsumexp(at_nodes, axis=-1, b=weights / weights.sum())
    assert_close(fit["effect[B]"], *moments(effect, logsumexp(masses, axis=1)), 0.005)
    assert_close(fit["tau"], *moments(tau, logsumexp(masses, axis=0)), 0.005)
    assert fit.log_marginal == pytest.approx(logsumexp(masses), abs=0.01)


@pytest.mark.parametrize(
    "prior",
    [
        Mixture([0.5, 0.5], [Normal(0, 0.001), Normal(0, 2)]),
        Mixture([0.9, 0.1], [Normal(1.5, 0.1), Normal(0, 3)]),
        StudentT(3, 2, 0.2),
        Uniform(0.5, 3),
    ],
    ids=str,
)
@pytest.mark.parametrize("powers", [(1, 1), (0.99, 1.01), (2, 0.5)])
def test_any_prior_on_the_effect_agrees_with_a_grid(prior, powers):
    fit = pairwise(Y, SE).fit(
        {"effect": prior, "tau": HalfNormal(0.5)}, prior_power=powers[0], likelihood_power=powers[1]
    )
    edges = np.unique(np.concatenate([np.linspace(-6, 6, 1201), np.linspace(-0.01, 0.01, 201)]).round(9))
    effect, tau = (edges[1:] + edges[:-1]) / 2, (np.arange(200) + 0.5) / 50
    masses = powers[1] * log_normal(Y - effect[:, None, None], SE**2 + tau[:, None] ** 2).sum(axis=-1)
    masses += (prior.power(powers[0]).log_pdf(effect) + np.log(np.diff(edges) / 50))[:, None]
    masses += HalfNormal(0.5).power(powers[0]).log_pdf(tau)
    assert_close(fit["effect"], *moments(effect, logsumexp(masses, axis=1)), 0.01)
    assert_close(fit["tau"], *moments(tau, logsumexp(masses, axis=0)), 0.01)
    assert fit.log_marginal == pytest.approx(logsumexp(masses), abs=0.01)


def test_simulation_based_calibration():
    """Over sparse networks simulated from the prior, the truth's posterior rank is uniform."""
    rng, arms = np.random.default_rng(5), [[0, 1], [0, 1], [0, 2], [1, 2, 3], [2, 3]]
    priors = {"effect": Normal(0, 3), "baseline": Normal(-3, 2), "tau": HalfNormal(0.7)}
    study, treatment = np.repeat(np.arange(5), [2, 2, 2, 3, 2]), np.concatenate(arms)
    names, ranks, empty = ["effect[B]", "effect[D]", "effect[D vs C]", "tau"], [], 0
    for _ in range(60):
        effects, tau = np.append(0, rng.normal(0, 3, 3)), abs(rng.normal(0, 0.7))
        offsets = effects[treatment] - (np.bincount(study, effects[treatment]) / np.bincount(study))[study]
        events = rng.binomial(
            30, expit(rng.normal(-3, 2, 5)[study] + offsets + rng.normal(0, tau / 2**0.5, 11))
        )
        fit = network(arms, Logit(events, np.full(11, 30))).fit(priors)
        assert fit.accuracy.reliable
        ranks.append(fit.marginals(names).cdf([effects[1], effects[3], effects[3] - effects[2], tau]))
        empty += np.sum(events == 0)
    assert empty > 150
    # Kolmogorov's distance, at the level 0.005 for each quantity.
    assert (
        np.abs(np.sort(ranks, axis=0) - (np.arange(60)[:, None] + 0.5) / 60).max() + 1 / 120 < 1.73 / 60**0.5
    )


def test_a_posterior_that_the_sampler_cannot_follow_is_marked(monkeypatch):
    monkeypatch.setattr(importance, "ATTEMPTS", 0)
    model = network([[0, other] for other in range(1, 10)], Logit([3, 0] * 9, [20] * 18), random=False)
    priors = {"effect": Normal(0, 100), "baseline": Normal(0, 100)}
    assert not model.fit(priors).accuracy.reliable
    monkeypatch.undo()
    # The nine effects are independent, so each is that of its own trial alone.
    fit = network([[0, other] for other in range(1, 10)], model.trials.outcome, random=False).fit(priors)
    alone = network([[0, 1]], Logit([3, 0], [20, 20]), random=False).fit(priors)["effect[B]"]
    assert fit.accuracy.reliable
    assert_close(fit.marginals(fit.names), float(alone.mean), float(alone.sd), 0.03)


def test_an_infinite_sd_is_reported_as_infinite():
    two = pairwise(Y[:2], SE[:2])
    fit = two.fit({"effect": Flat(), "tau": HalfCauchy(0.5)})
    assert [fit[name].sd for name in ("effect", "tau", "predicted")] == [np.inf] * 3
    assert np.isfinite([fit["effect"].mean, fit["study[1]"].sd]).all()
    sampled = two.fit({"effect": StudentT(4, 0, 1), "tau": Jeffreys()})
    assert sampled["tau"].sd == sampled["predicted"].sd == np.inf and np.isfinite(sampled["effect"].sd)
    open_ended = network([[0, 1]], Logit([3, 0], [20, 20]), random=False, baseline_on="first")
    assert open_ended.fit({"effect": StudentT(2, 0, 1), "baseline": Normal(0, 10)})["effect[B]"].sd == np.inf


def test_leaving_a_study_out_agrees_with_the_closed_form():
    model, weights = pairwise(Y, SE, random=False), SE[:3] ** -2.0
    (found,) = consistency.LeaveOneOut(model, {"effect": Flat()}).predictions(3)
    score = (Y[3] - weights @ Y[:3] / weights.sum()) / np.sqrt(SE[3] ** 2 + 1 / weights.sum())
    assert found.p_value == pytest.approx(2 * ndtr(-abs(score)), abs=1e-3)


def test_leaving_counts_out_by_reweighting_agrees_with_a_refit():
    events, arms = np.array([12, 7, 20, 9, 8, 9, 15, 3, 11, 10]), [[0, 1]] * 5
    priors = {"effect": Normal(0, 5), "baseline": Normal(0, 5), "tau": HalfNormal(0.5)}
    (found,) = consistency.LeaveOneOut(network(arms, Logit(events, [80] * 10)), priors).predictions(4)
    refit = network(arms[:4], Logit(events[:8], [80] * 8)).fit(priors)["predicted[B]"]
    assert_close(found.predicted, float(refit.mean), float(refit.sd), 0.03)


def test_a_node_is_split_only_where_other_studies_also_inform_it():
    def split(arms):
        count = sum(map(len, arms))
        return {
            frozenset(pair)
            for pair in consistency.splittable(network(arms, Logit([5] * count, [20] * count)))
        }

    assert split([[0, 1, 2], [2, 3]]) == set()
    assert split([[0, 1, 2], [0, 1], [0, 2]]) == {frozenset({1, 2})}
    assert len(split([[0, 1], [1, 2], [0, 2], [2, 3]])) == 3


def test_the_overall_conflict_check_is_calibrated():
    rng, priors = np.random.default_rng(2), {"effect": Normal(0, 0.3), "tau": HalfNormal(0.3)}
    simulated = rng.normal(0, 0.3, (150, 1)) + rng.normal(size=(150, 4)) * np.hypot(
        SE, rng.normal(0, 0.3, (150, 1))
    )
    p_values = np.sort([pairwise(y, SE).conflict(priors)[1] for y in simulated])
    assert np.abs(p_values - (np.arange(150) + 0.5) / 150).max() < 1.63 / 150**0.5
    assert pairwise(Y + 3, SE).conflict(priors)[1] < 0.005


def test_checks_read_the_same_from_a_sampled_fit_as_from_an_exact_one():
    """A mixture of one normal is that normal, but has to be sampled."""
    model, names = pairwise(Y, SE), ["effect", "tau"]
    exact, sampled = (
        check(model, {"effect": prior, "tau": HalfNormal(0.3)}, names)
        for prior in (Normal(0, 0.5), Mixture([1], [Normal(0, 0.5)]))
    )
    for name in ("contraction", "prior_sensitivity", "likelihood_sensitivity", "refit_shift", "miss_risk"):
        assert sampled[name].value == pytest.approx(exact[name].value, abs=0.005), name


TRIANGLE = [[0, 1], [0, 1], [0, 2], [1, 2], [0, 1, 2], [0, 2], [1, 2], [0, 1]]
TRIANGLE_EVENTS = [12, 7, 20, 9, 8, 9, 15, 3, 11, 10, 4, 2, 0, 22, 15, 9, 1]
USUAL = {"effect": Normal(0, 10), "tau": HalfNormal(1)}


def has_own_draws(fit):
    return fit.posterior.found.sample.draws.proposal.assumed == fit.posterior.assumed


@pytest.mark.parametrize(
    "changed",
    [
        {"effect": Normal(0, 100), "tau": Uniform(0, 2)},
        {"tau": HalfNormal(0.5)},
        {"tau": HalfCauchy(4)},
        {"tau": LogNormal(-1, 0.8)},
        {"effect": Normal(0.2, 1.5)},
    ],
)
def test_reweighting_for_other_priors_agrees_with_a_refit(changed):
    model = network(TRIANGLE, Logit(TRIANGLE_EVENTS, [80] * 17))
    known = model.fit(USUAL)
    near, refit = model.fit_near(known, USUAL | changed), model.fit(USUAL | changed)
    assert has_own_draws(refit) and not has_own_draws(near)
    for name in (*refit.names, *model.design.study_effects):
        assert_close(near[name], float(refit[name].mean), float(refit[name].sd), 0.03)
    assert near.log_marginal == pytest.approx(refit.log_marginal, abs=0.01)
    assert near.deviance.dic == pytest.approx(refit.deviance.dic, abs=0.1)


@pytest.mark.parametrize(
    ("events", "changed"),
    [
        ([12, 7, 20, 9], {"tau": HalfCauchy(1)}),  # reaches past the draws
        (
            [12, 7, 20, 9],
            {"tau": Mixture([0.7, 0.3], [HalfNormal(1), Uniform(0.5, 0.50001)])},
        ),  # lies between
        ([12, 7, 20, 9], {"effect": Mixture([1e-9, 1 - 1e-9], [Normal(0, 10), Normal(12, 0.1)])}),  # far off
        ([12, 7, 20, 9], {"effect": Normal(2, 0.1)}),
        ([12, 7, 20, 9], {"baseline": Normal(0, 1)}),
        ([12, 0, 20, 0], {"effect": Normal(0, 20)}),  # only the prior bounds it
    ],
)
def test_priors_that_the_draws_cannot_serve_get_their_own(events, changed):
    model = network([[0, 1]] * 2, Logit(events, [80] * 4))
    known = model.fit(USUAL)
    near, refit = model.fit_near(known, USUAL | changed), model.fit(USUAL | changed)
    assert has_own_draws(near)
    assert near["effect[B]"].mean == refit["effect[B]"].mean


def test_a_study_with_no_events_does_not_stop_the_others_being_left_out():
    events, arms = [12, 7, 20, 9, 8, 9, 15, 3], [[0, 1]] * 4
    models = (
        network(arms, Logit(events, [80] * 8)),
        network([*arms, [0, 1]], Logit([*events, 0, 0], [80] * 10)),
    )
    (plain,), (beside_empty,) = (consistency.LeaveOneOut(each, USUAL).predictions(3) for each in models)
    assert beside_empty.p_value == pytest.approx(plain.p_value, abs=0.005)


@pytest.mark.parametrize("events", [(0, 6), (3, 1), (40, 90)])
def test_a_left_out_study_of_rates_has_the_closed_form_of_its_own_estimate(events):
    """Beside a study so large that it fixes the rate ratio at 1, the other's share of events is beta."""
    model = network([[0, 1]] * 2, Poisson([1e6, 1e6, *events], [1e7, 1e7, 100, 150]), random=False)
    (found,) = consistency.LeaveOneOut(model, {"effect": Normal(0, 10)}).predictions(1)
    below = betainc(events[1] + 0.5, events[0] + 0.5, 0.6)
    assert found.p_value == pytest.approx(2 * min(below, 1 - below), abs=0.002)


@pytest.mark.parametrize("family", [Logit, Cloglog, Poisson])
@pytest.mark.parametrize("tau", [0, 0.07, 0.6])
def test_a_large_study_of_three_arms_agrees_with_a_grid(family, tau):
    outcome, rng = family([9, 14, 22], [90, 100, 110]), np.random.default_rng(0)
    offsets, level = outcome.estimate + rng.normal(0, 0.4, (12, 3)), np.arange(-4, 4, 0.05)
    arms = smoothed(outcome, level[:, None, None] + offsets, max(tau, 1e-6) / np.sqrt(2)).sum(axis=-1)
    studies = network([[0, 1, 2]], outcome, random=tau > 0).engine.studies
    (found,) = studies.log_likelihood(offsets, np.eye(3), np.full(12, float(tau)), Baseline())
    assert found == pytest.approx(logsumexp(arms, axis=0, b=0.05), abs=0.005)


def test_a_uniform_prior_whose_bound_the_posterior_reaches_is_not_taken_for_an_endless_tail():
    model = network([[0, 1]] * 2, Logit([12, 7, 20, 9], [80] * 4))
    assert all(
        model.fit(USUAL | {"tau": Uniform(0, upper)}).accuracy.reliable for upper in np.arange(1, 25) / 4
    )
