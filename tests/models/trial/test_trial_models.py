"""The trial and single-arm models against direct integration, and what must always hold of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import counterprior
from counterprior import InputError, NotAvailable
from counterprior.distributions import Beta, Flat, Gamma, Gridded, LogNormal, Mixture, Normal, StudentT
from counterprior.inference.conjugate import update
from counterprior.models.observed import Binomial, NormalEstimate, Poisson
from counterprior.models.predictive import predictive_counts
from counterprior.models.single_arm import SingleArm
from counterprior.models.trial import SummaryTrial, TwoArmTrial

LINKS = {
    "OR": special.logit,
    "RR": np.log,
    "HR": lambda risk: np.log(-np.log1p(-risk)),
    "RD": lambda risk: risk,
}
QUARTILES = [0.025, 0.25, 0.5, 0.75, 0.975]


@pytest.mark.parametrize("measure", LINKS)
@pytest.mark.parametrize("counts", [(0, 12, 4, 11), (7, 20, 15, 21), (0, 9, 0, 9)])
def test_two_binomial_arms_against_gauss_legendre_over_both_risks(measure, counts):
    spread = 0.2 if measure == "RD" else 0.7
    nodes, sizes = special.roots_sh_legendre(300)
    control, link = nodes[:, None], LINKS[measure]
    treated = np.hstack([control * nodes, control + (1 - control) * nodes])
    area = sizes[:, None] * np.hstack([control * sizes, (1 - control) * sizes])
    effect, step = link(treated) - link(control), 1e-4 * treated * (1 - treated)
    slope = (link(treated + step) - link(treated - step)) / (2 * step)
    prior = stats.beta(2, 3).pdf(control) * stats.norm(0, spread).pdf(effect) * slope * area
    joint = prior * stats.binom.pmf(*counts[:2], treated) * stats.binom.pmf(*counts[2:], control)
    weights, possible = joint / joint.sum(), prior.sum() if measure in ("RR", "RD") else 1

    fit = TwoArmTrial(Binomial(*counts[:2]), Binomial(*counts[2:]), measure).fit(
        {"effect": Normal(0, spread), "control": Beta(2, 3)}
    )
    assert fit["effect"].cdf(0) == pytest.approx(weights[effect < 0].sum(), abs=1e-6)
    assert fit["effect"].mean == pytest.approx((weights * effect).sum(), abs=1e-6)
    assert fit.log_marginal == pytest.approx(np.log(joint.sum() / possible), abs=1e-5)
    assert fit["control"].mean == pytest.approx((weights * control).sum(), abs=3e-4)
    assert fit["difference"].mean == pytest.approx((weights * (treated - control)).sum(), abs=3e-4)


def test_two_poisson_arms_give_the_conditional_binomial():
    """Under flat priors on both log rates, the treated share of the rate is beta."""
    fit = TwoArmTrial(Poisson(8, 200), Poisson(21, 100), "IRR").fit(
        {"effect": Flat(), "control": Gamma(0, 0)}
    )
    odds = stats.betaprime(8, 21).ppf(QUARTILES)
    assert fit["ratio"].quantile(QUARTILES) == pytest.approx(odds / 2, rel=1e-5)
    assert fit.log_marginal is None


def test_two_means_with_a_prior_on_the_control_arm():
    fit = TwoArmTrial(NormalEstimate(8e4, 2e3), NormalEstimate(1e4, 1e3), "MD").fit(
        {"effect": Flat(), "control": Normal(0, 1e3)}
    )
    assert (fit["effect"].mean, fit["effect"].sd) == pytest.approx((7.5e4, np.sqrt(4e6 + 5e5)), rel=1e-6)


@pytest.mark.parametrize("estimate", [0.3, 6, 500])
def test_a_heavy_tailed_prior_far_from_the_data(estimate):
    fit = SummaryTrial(NormalEstimate(estimate, 0.5), "MD").fit({"effect": StudentT(3, 0, 0.1)})
    x = np.linspace(-5, estimate + 5, 400_001)
    joint = stats.t(3, 0, 0.1).pdf(x) * stats.norm(x, 0.5).pdf(estimate)
    total = integrate.simpson(joint, x=x)
    assert fit.log_marginal == pytest.approx(np.log(total), abs=1e-7)
    assert fit["effect"].mean == pytest.approx(integrate.simpson(x * joint, x=x) / total, abs=1e-7)


def test_a_likelihood_with_no_events_cannot_bound_a_flat_prior():
    trial = TwoArmTrial(Binomial(0, 10), Binomial(3, 10), "OR")
    with pytest.raises(InputError, match="improper"):
        trial.fit({"effect": Flat(), "control": Beta(1, 1)})
    assert trial.fit({"effect": StudentT(1, 0, 1), "control": Beta(1, 1)})["effect"].sd == np.inf


def test_predicted_counts_by_quadrature_match_the_closed_forms():
    for prior, observed, exact in [
        (Beta(3, 40), Binomial(5, 900), stats.betabinom(900, 3, 40)),
        (Gamma(4, 2), Poisson(5, 30), stats.nbinom(4, 2 / 32)),
    ]:
        for stated in prior, Gridded(prior.log_pdf, [prior.landmarks()], prior.support):
            pmf = predictive_counts(stated, observed)
            assert pmf == pytest.approx(exact.pmf(np.arange(len(pmf))), abs=1e-9)


counts = st.integers(1, 200).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
risk_priors = st.sampled_from(
    [Beta(2, 7), Mixture([0.8, 0.2], [Beta(20, 60), Beta(1, 1)]), LogNormal(-1.5, 0.4), Normal(0.3, 0.1)]
)


@given(risk_priors, counts, counts)
def test_updating_in_two_steps_equals_updating_in_one(prior, first, second):
    prior = Binomial(*first).admit(prior)
    stepwise = update(update(prior, Binomial(*first)).posterior, Binomial(*second)).posterior
    at_once = update(prior, Binomial(first[0] + second[0], first[1] + second[1])).posterior
    assert stepwise.quantile(QUARTILES) == pytest.approx(at_once.quantile(QUARTILES), rel=1e-6)
    assert at_once.cdf(at_once.quantile(QUARTILES)) == pytest.approx(QUARTILES, abs=1e-8)


@given(risk_priors, counts)
def test_a_power_of_one_changes_nothing_and_of_two_doubles_the_data(prior, count):
    model, priors = SingleArm(Binomial(*count)), {"risk": prior}
    ones = np.ones(2)
    unchanged = model.fit(priors, prior_power=ones, likelihood_power=ones)["risk"]
    assert unchanged.mean == pytest.approx(ones * model.fit(priors)["risk"].mean, rel=1e-6)
    doubled = SingleArm(Binomial(2 * count[0], 2 * count[1])).fit(priors)["risk"]
    assert model.fit(priors, likelihood_power=2)["risk"].mean == pytest.approx(doubled.mean, rel=1e-6)


@settings(max_examples=12)
@given(counts, counts, st.sampled_from(["OR", "RR", "RD", "HR"]))
def test_swapping_the_arms_mirrors_the_effect(first, second, measure):
    priors = {"treatment": Beta(1, 1), "control": Beta(1, 1)}
    forward, backward = (
        TwoArmTrial(Binomial(*a), Binomial(*b), measure).fit(priors)["effect"]
        for a, b in ((first, second), (second, first))
    )
    assert forward.quantile(QUARTILES) == pytest.approx(-backward.quantile(QUARTILES)[::-1], abs=1e-6)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_units_do_not_matter(unit):
    def analyse(scale):
        arms = {
            "treatment": {"mean": 7 * scale, "sd": 4 * scale, "n": 30},
            "control": {"mean": 5 * scale, "sd": 3 * scale, "n": 28},
        }
        return counterprior.trial(**arms, meaningful=1.5 * scale)

    plain, scaled = analyse(1), analyse(unit)
    for table, column, factor in (
        ("posterior", "median", unit),
        ("probability", "probability", 1),
        ("bayes_factors", "bf_null", 1),
    ):
        assert list(scaled.table(table)[column]) == pytest.approx(
            list(factor * plain.table(table)[column]), rel=1e-9
        )


@pytest.mark.parametrize("events", [0, 5])
def test_a_risk_that_rounds_to_its_bound_gives_no_ratio(events):
    """The true log odds ratio has a mean near ±1,000, far past what a risk in floating point can hold."""
    priors = {"treatment": Beta(0.001, 0.001), "control": Beta(1, 1)}
    with pytest.raises(NotAvailable, match="piles the posterior"):
        TwoArmTrial(Binomial(events, 5), Binomial(2, 9), "OR").fit(priors)
    difference = TwoArmTrial(Binomial(events, 5), Binomial(2, 9), "RD").fit(priors)["effect"]
    assert difference.mean == pytest.approx((events + 0.001) / 5.002 - 3 / 11)
