"""Every family's density and draws, against scipy.stats."""

import inspect

import numpy as np
import pytest
from scipy import stats

from counterprior.likelihoods import (
    beta_binomial,
    binomial,
    gamma,
    log_normal,
    negative_binomial,
    normal,
    poisson,
    student_t,
)

CASES = [
    (binomial, 0.3, {"n": 12}, stats.binom(12, 0.3)),
    (beta_binomial, 0.3, {"n": 12, "rho": 0.2}, stats.betabinom(12, 1.2, 2.8)),
    (poisson, 0.5, {"exposure": 6}, stats.poisson(3)),
    (negative_binomial, 0.5, {"exposure": 6, "k": 2}, stats.nbinom(2, 0.4)),
    (normal, 1.5, {"sigma": 2}, stats.norm(1.5, 2)),
    (student_t, 1.5, {"df": 4, "sigma": 2}, stats.t(4, 1.5, 2)),
    (gamma, 3, {"spread": 0.5}, stats.gamma(4, scale=0.75)),
    (log_normal, 3, {"spread": 0.5}, stats.lognorm(0.5, scale=3 * np.exp(-0.125))),
]
every_family = pytest.mark.parametrize(("family", "mean", "others", "peer"), CASES)


@every_family
def test_the_log_density_is_scipys(family, mean, others, peer):
    y = peer.ppf([1e-9, 0.1, 0.5, 0.9, 1 - 1e-9])
    expected = peer.logpmf(y) if hasattr(peer, "logpmf") else peer.logpdf(y)
    assert family.log_density(y, mean, **others) == pytest.approx(expected, rel=1e-12)


@every_family
def test_draws_follow_the_distribution(family, mean, others, peer):
    draws = family.sample(np.random.default_rng(1), np.full(20_000, mean), **others)
    points = peer.ppf([0.05, 0.25, 0.5, 0.75, 0.95])
    assert (draws[:, None] <= points).mean(axis=0) == pytest.approx(peer.cdf(points), abs=0.014)  # 4 SEs


@every_family
def test_the_nuisance_parameters_are_the_last_arguments(family, mean, others, peer):
    for function in family.log_density, family.sample:
        assert list(inspect.signature(function).parameters)[2:] == list(others)
    assert list(family.NUISANCE) == [name for name in others if name not in ("n", "exposure", "df")]


def test_a_linear_predictor_keeps_its_accuracy_where_the_mean_rounds_to_a_bound():
    eta = np.array([-800.0, 0.0, 800.0])
    assert binomial.logit_kernel(2, eta, 5) == pytest.approx([-1600, 5 * np.log(0.5), -2400])
    assert binomial.cloglog_log_risk(eta) == pytest.approx([-800, np.log(1 - np.exp(-1)), 0])


def test_without_overdispersion_counts_are_binomial_and_poisson():
    y = np.arange(13.0)
    assert beta_binomial.log_density(y, 0.3, 12, 0) == pytest.approx(stats.binom.logpmf(y, 12, 0.3))
    assert negative_binomial.log_density(y, 0.5, 6, 1e15) == pytest.approx(stats.poisson.logpmf(y, 3))
