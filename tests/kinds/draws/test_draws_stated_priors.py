"""A wrong old prior gives a wrong answer that looks right, so the saved log prior must catch it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.errors import InputError


def realistic():
    """Two parameters with priors, among functions of them and 200 random effects."""
    rng = np.random.default_rng(0)
    mu, precision, z = rng.normal(1, 0.5, 2000), rng.gamma(12, 1 / 4, 2000), rng.normal(size=(2000, 100))
    sigma = precision**-0.5
    draws = {"OR": np.exp(mu), "mu": mu, "precision": precision, "sigma": sigma, "z": z}
    draws["theta"] = mu[:, None] + sigma[:, None] * z
    return draws, stats.norm.logpdf(mu, 0, 2), stats.gamma.logpdf(precision, 2)


@pytest.mark.parametrize(
    "wrong", [{"mu": "normal(0, 0.25)"}, {"mu": "normal(1, 2)"}, {"precision": "gamma(2, 2)"}]
)
def test_a_wrong_prior_is_refused_among_derived_variables_and_many_others(wrong):
    draws, *terms = realistic()
    with pytest.raises(InputError, match="follows another"):
        counterprior.draws(draws, log_prior=sum(terms), fitted_priors=wrong)


def test_a_right_prior_is_confirmed_if_the_saved_terms_hold_it():
    draws, *terms = realistic()
    result = counterprior.draws(
        draws, log_prior=sum(terms).round(4), priors={"Original": {"mu": "normal(0, 2)"}}
    )
    assert [row["prior"] for row in result.findings.rows("fit")] == ["Original"]


@pytest.mark.parametrize("absent", [{"z[3]": "normal(0, 1)"}, {"theta[3]": "normal(0, 2)"}])
def test_a_prior_that_the_saved_terms_lack_is_refused_until_they_are_set_aside(absent):
    draws, *terms = realistic()
    options = {"fitted_priors": absent, "variables": list(absent)}
    with pytest.raises(InputError, match="has none for it"):
        counterprior.draws(draws, log_prior=sum(terms), **options)
    result = counterprior.draws(draws, log_prior=sum(terms), prior_terms=[], **options)
    assert [row["term"] for row in result.findings.rows("terms", scaled=True)] == list(absent)


def test_an_alternative_is_never_taken_for_the_fits_own_prior():
    draws, *terms = realistic()
    with pytest.raises(InputError, match="must be known"):
        counterprior.draws(draws, log_prior=sum(terms), priors={"Sceptical": {"mu": "normal(0, 1)"}})


def test_the_term_of_a_precision_is_not_taken_for_that_of_an_sd():
    draws, *terms = realistic()
    draws["lprior"] = np.transpose(terms)
    with pytest.raises(InputError, match="sigma and precision are one parameter on two scales"):
        counterprior.draws(draws, priors={"A": {"sigma": "half_normal(1)"}})


def test_stan_lists_the_parameter_before_its_other_scales(tmp_path):
    draws, _, term = realistic()
    table = pd.DataFrame(
        {"lp__": 0, "precision": draws["precision"], "sigma": draws["sigma"], "lprior": term}
    )
    (path := tmp_path / "chain.csv").write_text("# method = sample\n" + table.to_csv(index=False))
    result = counterprior.draws(path, priors={"A": {"precision": "gamma(4, 2)"}})
    (row,) = result.findings.rows("posterior", prior="A", quantity="precision")
    assert row["mean"] == pytest.approx(14 / 5, abs=0.06)
    with pytest.raises(InputError, match="two scales"):
        counterprior.draws(path, priors={"A": {"sigma": "half_normal(1)"}})
