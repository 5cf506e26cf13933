"""The linear model against textbook formulas, exact fractions and brute-force quadrature."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior.distributions import Flat, HalfNormal, Mixture, Normal, StudentT, Uniform
from counterprior.errors import InputError
from counterprior.models.derived import quantity
from counterprior.models.linear import Linear


def random_problem(seed, rows, columns):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(rows, rows)) + 2 * np.eye(rows)
    return (
        rng.normal(size=(rows, columns)),
        rng.normal(size=rows),
        root @ root.T,
        rng.normal(size=columns),
        rng.uniform(0.3, 3, columns),
    )


@pytest.mark.parametrize(("rows", "columns"), [(7, 3), (2, 5), (4, 4)])
@pytest.mark.parametrize(("prior_power", "likelihood_power"), [(1, 1), (0.7, 1.4)])
def test_the_posterior_is_the_textbook_one(rows, columns, prior_power, likelihood_power):
    design, observed, covariance, means, sds = random_problem(rows, rows, columns)
    names = [f"b{index}" for index in range(columns)]
    priors = dict(zip(names, map(Normal, means, sds), strict=True))
    fit = Linear(names, design, observed, covariance).fit(
        priors, prior_power=prior_power, likelihood_power=likelihood_power
    )
    weighted, precisions = likelihood_power * design.T @ np.linalg.inv(covariance), prior_power / sds**2
    variance = np.linalg.inv(weighted @ design + np.diag(precisions))
    mean = variance @ (weighted @ observed + precisions * means)
    assert fit.marginals(names).mean == pytest.approx(mean)
    assert fit.marginals(names).sd == pytest.approx(np.sqrt(np.diag(variance)))
    contrast = quantity(fit, "(b0 - b1) / 2 + 7")
    assert contrast.mean == pytest.approx((mean[0] - mean[1]) / 2 + 7)
    assert contrast.sd == pytest.approx(np.sqrt(variance[0, 0] + variance[1, 1] - 2 * variance[0, 1]) / 2)
    draws = fit.draws(4096, np.random.default_rng(0))
    assert np.cov([draws[name] for name in names]) == pytest.approx(variance, abs=0.01 * variance.max())


def test_the_marginal_likelihood_and_boxs_p_value_are_those_of_the_prior_predictive():
    design, observed, covariance, means, sds = random_problem(0, 6, 3)
    model, priors = (
        Linear("abc", design, observed, covariance),
        dict(zip("abc", map(Normal, means, sds), strict=True)),
    )
    predicted, gap = covariance + design * sds**2 @ design.T, observed - design @ means
    assert model.fit(priors).log_marginal == pytest.approx(
        stats.multivariate_normal(cov=predicted).logpdf(gap)
    )
    sampling = np.linalg.inv(design.T @ np.linalg.solve(covariance, design))
    error = sampling @ design.T @ np.linalg.solve(covariance, gap)
    sufficient = stats.chi2(3).sf(error @ np.linalg.solve(sampling + np.diag(sds**2), error))
    assert model.conflict(priors) == pytest.approx(
        (sufficient, stats.chi2(6).sf(gap @ np.linalg.solve(predicted, gap)))
    )


@pytest.mark.parametrize("sd", [10**3, 10**8, 10**15, 10**40])
def test_a_rank_deficient_design_keeps_its_digits_under_very_wide_priors(sd):
    model = Linear("abc", [[1, 3, 0], [2, 6, 0], [0, 0, 1]], [1, 5, 2], [1, 1, 1])
    fit = model.fit({"a": Normal(0, float(sd)), "b": Normal(0, float(sd)), "c": Normal(0, 1)})
    # a + 3b has prior variance 10 sd², and is observed as 11/5 with precision 5.
    variance = 1 / (5 + Fraction(1, 10 * sd**2))
    seen = quantity(fit, "a + 3 * b")
    assert (seen.mean, seen.sd**2) == pytest.approx((float(11 * variance), float(variance)), rel=1e-10)
    assert fit["a"].sd ** 2 == pytest.approx(float(Fraction(9, 10) * sd**2 + variance / 100), rel=1e-10)
    assert fit["a"].mean == pytest.approx(float(11 * variance / 10), rel=1e-9)
    assert (fit["c"].mean, fit["c"].sd ** 2) == pytest.approx((1, 0.5))


def test_flat_priors_give_least_squares_or_name_what_is_undetermined():
    design, observed, *_ = random_problem(1, 8, 3)
    fit = Linear("abc", design, observed, np.ones(8)).fit(dict.fromkeys("abc", Flat()))
    assert fit.marginals("abc").mean == pytest.approx(np.linalg.lstsq(design, observed)[0])
    assert fit.log_marginal is None
    confounded = Linear("abc", [[1, 1, 0], [0, 0, 1]], [1, 2], [1, 1])
    with pytest.raises(InputError, match="improper: the data do not determine a, b,"):
        confounded.fit(dict.fromkeys("abc", Flat()))
    assert confounded.fit({"a": Flat(), "b": Normal(0, 2), "c": Flat()})["a"].sd == pytest.approx(5**0.5)


def test_batches_of_data_and_of_priors_equal_single_fits():
    design, _, covariance, *_ = random_problem(2, 4, 2)
    data, sds = np.random.default_rng(3).normal(size=(3, 4)), np.array([0.5, 1, 2])
    batch = Linear("ab", design, data, covariance).fit({"a": Normal(1, sds), "b": Normal(0, 1)})
    for index in range(3):
        single = Linear("ab", design, data[index], covariance).fit(
            {"a": Normal(1, sds[index]), "b": Normal(0, 1)}
        )
        assert batch.marginals("ab").cdf(0.3)[:, index] == pytest.approx(single.marginals("ab").cdf(0.3))
        assert batch.log_marginal[index] == pytest.approx(single.log_marginal)


@pytest.mark.parametrize(
    "prior",
    [StudentT(3, 0, 0.3), HalfNormal(1), Uniform(-1, 1), Mixture([0.7, 0.3], [Normal(0, 0.2), Normal(0, 3)])],
    ids=format,
)
def test_one_parameter_may_have_any_prior(prior):
    design, observed, variances = np.array([[1, 1], [1, -0.5]]), np.array([1.5, 0.4]), np.array([0.3, 0.5])
    fit = Linear("ab", design, observed, variances).fit({"a": prior, "b": Normal(0, 1)})
    step = 0.01
    a, b = np.meshgrid(*[np.arange(-5 + step / 2, 5, step)] * 2)
    density = prior.pdf(a) * stats.norm.pdf(b)
    for (first, second), value, variance in zip(design, observed, variances, strict=True):
        density *= stats.norm.pdf(value, first * a + second * b, variance**0.5)
    assert fit.log_marginal == pytest.approx(np.log(density.sum() * step**2), abs=1e-4)
    weights = density / density.sum()
    for formula, values in ("a", a), ("b", b), ("b - 4 * a", b - 4 * a):
        found, mean = quantity(fit, formula), (weights * values).sum()
        assert (found.mean, found.sd**2) == pytest.approx(
            (mean, (weights * (values - mean) ** 2).sum()), abs=2e-4
        )
        assert weights[values <= found.quantile(0.2)].sum() == pytest.approx(0.2, abs=0.006)
    assert fit.draws(4096, np.random.default_rng(0))["b"].mean() == pytest.approx(fit["b"].mean, abs=0.005)


def test_a_function_that_only_looks_linear_near_the_data_is_not_taken_for_a_contrast():
    fit = Linear("ab", np.eye(2), [1000, 0], [100, 100]).fit(dict.fromkeys("ab", Flat()))
    assert quantity(fit, "min(a + b, 1000)").mean == pytest.approx(
        1000 - np.sqrt(200 / (2 * np.pi)), abs=0.02
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"design": [[1, 0], [1]]}, "rows of the same length"),
        ({"design": [[1], [1]]}, "a column for each of the 2 parameters"),
        ({"observed": [1]}, "observed has 1 values, but design has 2 rows"),
        ({"covariance": [[1, 2], [2, 1]]}, "not positive definite"),
        ({"covariance": [[1, 0.1], [0.2, 1]]}, "not symmetric"),
        ({"covariance": [1, -1]}, "row 2"),
        ({"covariance": [1, 1, 1]}, "2 × 2 matrix"),
        ({"parameters": ["a", "a"]}, "different names"),
        ({"priors": {"T": {"a": "cauchy(0, 1)", "b": "cauchy(0, 1)"}}}, "a and b are not normal"),
        ({"priors": {"T": {"c": "normal(0, 1)"}}}, 'no parameter "c"'),
    ],
)
def test_bad_input_is_explained(change, message):
    sound = {"parameters": ["a", "b"], "design": np.eye(2), "observed": [1, 2], "covariance": [1, 1]}
    with pytest.raises(InputError, match=message):
        counterprior.linear(**sound | change)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_default_prior_is_vague_in_any_unit(unit):
    result = counterprior.linear(["a", "b"], [[1, 0], [1, 1e-3]], [50 * unit, 70 * unit], [unit**2] * 2)
    assert [row["mean"] / unit for row in result.findings.rows("posterior")] == pytest.approx(
        [50, 20_000], rel=1e-5
    )


def test_the_default_prior_is_vague_beside_nearly_collinear_columns():
    years = np.arange(2000.0, 2011)
    result = counterprior.linear(["a", "slope"], np.column_stack([years**0, years]), years - 2005, [4.0] * 11)
    (slope,) = result.findings.rows("posterior", quantity="slope")
    assert (slope["mean"], slope["sd"]) == pytest.approx((1, 2 / np.sqrt(110)), rel=1e-3)
