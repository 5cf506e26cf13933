"""Importance sampling of models that are not networks, against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

from counterprior.errors import NotAvailable
from counterprior.inference import importance
from counterprior.inference.importance import Proposal, Target, enlarge, importance_sample, reweight

EVENTS, EXPOSURE = np.array([0, 3, 40]), np.array([2.0, 5.0, 30.0])


def normal_proposal(mean, sd, **settings):
    def transform(points, extra):
        return mean + sd * points, np.full(len(points), np.log(sd).sum())

    return Proposal(transform, len(mean), **settings)


def log_rates(shape, rate):
    """Three Poisson counts under gamma priors: the target, its exact means and SDs, and its log marginal."""

    def log_density(draws):
        rates = np.exp(draws)
        log_prior = stats.gamma.logpdf(rates, shape, scale=1 / rate) + draws
        return (log_prior + stats.poisson.logpmf(EVENTS, rates * EXPOSURE)).sum(axis=1)

    means = special.digamma(shape + EVENTS) - np.log(rate + EXPOSURE)
    log_marginal = stats.nbinom.logpmf(EVENTS, shape, rate / (rate + EXPOSURE)).sum()
    return Target(log_density, np.transpose), means, special.polygamma(1, shape + EVENTS) ** 0.5, log_marginal


def laplace(shape, rate, shift=0.0, **settings):
    sd = (shape + EVENTS) ** -0.5
    return normal_proposal(np.log((shape + EVENTS) / (rate + EXPOSURE)) + shift * sd, sd, **settings)


def assert_exact(found, means, sds, log_marginal):
    draws, weights, accuracy = found.sample.draws, found.weights, found.accuracy
    assert accuracy.reliable
    assert np.abs((weights @ draws - means) / sds).max() < 3 * accuracy.error
    assert np.sqrt(weights @ (draws - means) ** 2) == pytest.approx(sds, rel=3 * accuracy.error)
    assert found.log_marginal == pytest.approx(log_marginal, abs=0.02)


@pytest.mark.parametrize(
    ("shape", "shift"), [(20, 0), (0.5, 0), (2, 3)], ids=["normal", "skewed", "misplaced"]
)
def test_the_posterior_and_marginal_likelihood_are_within_the_stated_error(shape, shift):
    target, *exact = log_rates(shape, 1)
    found = importance_sample(laplace(shape, 1, shift), target)
    assert found.accuracy.error <= importance.AIM
    assert_exact(found, *exact)


def test_a_near_prior_keeps_the_draws_and_a_far_one_is_refused():
    known = importance_sample(laplace(2, 1), log_rates(2, 1)[0])
    near, *exact = log_rates(2.2, 1.1)
    found = reweight(known, near)
    assert found.sample is known.sample
    assert_exact(found, *exact)
    assert reweight(known, log_rates(400, 20)[0]) is None


def test_a_sample_grows_to_the_effective_size_asked_for():
    target, *exact = log_rates(2, 1)
    found = enlarge(importance_sample(laplace(2, 1), target), target, 30_000)
    assert found.effective_size > 30_000
    assert_exact(found, *exact)


def test_leading_dimensions_count_in_the_density_and_extra_ones_do_not():
    proposal = Proposal(
        lambda points, extra: (points, np.zeros(len(points))), 1, leading_dimensions=2, extra_dimensions=3
    )
    target = Target(lambda draws: stats.norm.logpdf(draws, 0.2, 0.9).sum(axis=1), np.transpose)
    assert_exact(importance_sample(proposal, target), 0.2, 0.9, 0)


def test_a_failure_carries_the_models_advice(monkeypatch):
    monkeypatch.setattr(importance, "ATTEMPTS", 0)
    target = Target(log_rates(2, 1)[0].log_density, np.transpose, advice="Centre it.")
    accuracy = importance_sample(laplace(2, 1, shift=4), target).accuracy
    assert not accuracy.reliable
    assert accuracy.note.endswith("Centre it.")


def test_a_models_own_doubt_makes_a_precise_fit_unreliable():
    accuracy = importance_sample(laplace(20, 1, doubt="A tail is cut."), log_rates(20, 1)[0]).accuracy
    assert (accuracy.reliable, accuracy.note) == (False, "A tail is cut.")


def test_a_target_that_rules_out_every_draw_is_not_available():
    with pytest.raises(NotAvailable, match="too far apart"):
        importance_sample(laplace(2, 1), Target(lambda draws: np.full(len(draws), -np.inf), np.transpose))
