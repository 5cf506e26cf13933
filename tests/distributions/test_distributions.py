"""One contract for every kind of distribution, against SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats

from counterprior import InputError
from counterprior.distributions import (
    Beta,
    Exponential,
    Flat,
    Gamma,
    Gridded,
    HalfCauchy,
    HalfNormal,
    LogNormal,
    Mixture,
    Normal,
    Stack,
    StudentT,
    Transformed,
    Uniform,
    affine,
    exponentiated,
    restrict,
)
from counterprior.distributions.base import UNIT
from counterprior.distributions.difference import difference
from counterprior.distributions.links import LOG, LOGIT
from counterprior.numerics.roots import find_root
from counterprior.numerics.sobol import direction_numbers, sobol

FAMILIES = [
    (Normal(1e6, 3), stats.norm(1e6, 3)),
    (StudentT(3, 1, 2), stats.t(3, 1, 2)),
    (StudentT(1, 0, 2), stats.cauchy(0, 2)),
    (Beta(0.5, 3), stats.beta(0.5, 3)),
    (Beta(2, 20_000), stats.beta(2, 20_000)),
    (Gamma(0.5, 1e4), stats.gamma(0.5, scale=1e-4)),
    (Exponential(4), stats.expon(scale=0.25)),
    (LogNormal(1, 1.5), stats.lognorm(1.5, scale=np.e)),
    (HalfNormal(2), stats.halfnorm(scale=2)),
    (HalfCauchy(2), stats.halfcauchy(scale=2)),
    (Uniform(2, 5), stats.uniform(2, 3)),
]
DERIVED = [
    (restrict(Normal(0.1, 0.2), UNIT), stats.truncnorm(-0.5, 4.5, 0.1, 0.2)),
    (LOG.of(Gamma(3, 1)), stats.loggamma(3)),
    (LOGIT.of(Beta(1, 1)), stats.logistic()),
    (Transformed(Gamma(5, 1), lambda x: 1 / x, increasing=False), stats.invgamma(5)),
    (affine(Beta(2, 3), 10, 90), stats.beta(2, 3, 10, 90)),
    (exponentiated(Mixture([0.4, 0.6], [Normal(0, 1), Normal(0, 1)])), stats.lognorm(1)),
    (difference(Exponential(1), Exponential(1)), stats.laplace()),
    (difference(Uniform(0, 1), Uniform(0, 1)), stats.triang(0.5, -1, 2)),
    (difference(Gamma(1, 1), Gamma(1, 1), LOG), stats.logistic()),
]
GRIDDED = [(Gridded(ours.log_pdf, [ours.landmarks()], ours.support), theirs) for ours, theirs in FAMILIES]
PROBABILITIES = np.array([1e-4, 0.025, 0.4, 0.9, 0.999])


@pytest.mark.parametrize(("ours", "theirs"), FAMILIES + DERIVED + GRIDDED)
def test_agrees_with_scipy(ours, theirs):
    points = theirs.ppf(PROBABILITIES)
    assert ours.cdf(points) == pytest.approx(PROBABILITIES, abs=1e-7)
    assert ours.sf(points) == pytest.approx(1 - PROBABILITIES, abs=1e-7)
    assert theirs.cdf(ours.quantile(PROBABILITIES)) == pytest.approx(PROBABILITIES, abs=1e-7)
    assert ours.log_pdf(points) == pytest.approx(theirs.logpdf(points), abs=1e-5)
    assert ours.mean == pytest.approx(theirs.mean(), rel=1e-6, abs=1e-7, nan_ok=True)
    assert ours.sd == pytest.approx(np.nan_to_num(theirs.std(), nan=np.inf, posinf=np.inf), rel=1e-5)
    assert stats.kstest(ours.sample(300, np.random.default_rng(1)), theirs.cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "prior", [ours for ours, _ in FAMILIES] + [Mixture([0.3, 0.7], [Normal(0, 1), Normal(4, 2)])], ids=str
)
@pytest.mark.parametrize("exponent", [0.8, 1.25])
def test_power_raises_the_density(prior, exponent):
    points, powered = prior.quantile(PROBABILITIES), prior.power(exponent)
    assert np.ptp(powered.log_pdf(points) - exponent * prior.log_pdf(points)) < 1e-8
    lower, upper = powered.interval(0.5)
    assert integrate.quad(powered.pdf, lower, upper)[0] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("prior", "k", "widened"),
    [
        (Normal(1, 2), 2, Normal(1, 4)),
        (HalfCauchy(1), 4, HalfCauchy(4)),
        (Uniform(0, 5), 2, Uniform(0, 10)),
        (Uniform(1, 3), 2, Uniform(0, 4)),
        (LogNormal(-2, 1), 2, LogNormal(-2, 2)),
        (Beta(8, 24), 2, Beta(2, 6)),
        (Beta(8, 24), 8, Beta(0.5, 1.5)),
        (Beta(1, 1), 0.5, Beta(1, 1)),
        (Gamma(8, 4), 8, Gamma(0.5, 0.25)),
        (Flat(), 8, Flat()),
    ],
    ids=str,
)
def test_widen(prior, k, widened):
    assert prior.widen(k) == widened


def test_a_numerical_prior_widens_as_its_family_would():
    for family in Normal(3, 2), LogNormal(0, 0.5):
        gridded = Gridded(family.log_pdf, [family.landmarks()], family.support)
        assert gridded.widen(3).quantile(PROBABILITIES) == pytest.approx(
            family.widen(3).quantile(PROBABILITIES), rel=1e-6
        )


def test_a_batch_equals_its_members():
    weights, centres = np.array([0, 0.3, 1.0]), np.array([[-1.0], [40.0]])
    batch = Mixture([weights, 1 - weights], [Normal(centres, 0.01), StudentT(4, 2, 3)])
    gridded = Gridded(batch.log_pdf, [batch.landmarks()])
    for row, column in np.ndindex(2, 3):
        exact = weights[column] * stats.norm(centres[row, 0], 0.01).cdf(1) + (1 - weights[column]) * stats.t(
            4, 2, 3
        ).cdf(1)
        assert batch.cdf(1)[row, column] == pytest.approx(exact)
        assert gridded.cdf(1)[row, column] == pytest.approx(exact, abs=1e-8)
    assert gridded.quantiles([0.1, 0.9]) == pytest.approx(batch.quantiles([0.1, 0.9]), rel=1e-6)
    assert Stack([Normal(0, 1), Beta(1, 1)]).cdf([[0], [1]]) == pytest.approx(
        np.array([[0.5, 0], [stats.norm.cdf(1), 1]])
    )


def test_quadrature_finds_a_peak_far_from_every_landmark():
    prior, data = Normal(0, 0.01), Normal(500, 0.01)
    posterior = Gridded(lambda x: prior.log_pdf(x) + data.log_pdf(x), [prior.landmarks(), data.landmarks()])
    assert (posterior.mean, posterior.sd) == pytest.approx((250, 0.01 / np.sqrt(2)), rel=1e-6)


def test_a_density_without_an_integral_is_improper():
    assert not Gridded(lambda x: -np.logaddexp(0, x), [[0, 1]]).proper


@pytest.mark.parametrize(
    "build",
    [
        lambda: Normal(0, -1),
        lambda: Beta(-1, 1),
        lambda: Uniform(2, 1),
        lambda: Mixture([0.5, 0.4], [Beta(1, 1)] * 2),
    ],
)
def test_impossible_parameters_are_refused(build):
    with pytest.raises(InputError, match="must"):
        build()


def test_sobol_points_are_scipys_and_stay_balanced_when_scrambled():
    unscrambled = stats.qmc.Sobol(1024, scramble=False).random(1024)
    # SciPy counts in Gray code, in which point 2^(j+1) − 1 is direction number j.
    assert np.array_equal(unscrambled[2 ** np.arange(1, 11) - 1].T, direction_numbers()[:, :10] / 2**32)
    points = sobol(1024, 40, np.random.default_rng(0))
    assert np.array_equal(np.sort((points * 1024).astype(int), axis=0), np.tile(np.arange(1024)[:, None], 40))
    assert (np.histogram2d(points[:, 0], points[:, 1], 32, [[0, 1], [0, 1]])[0] == 1).all()


def test_roots():
    targets = np.array([1e-12, 0.5, 1e9])
    assert find_root(lambda x: x**3 - targets, 0, 1e4) == pytest.approx(np.cbrt(targets), rel=1e-11)
