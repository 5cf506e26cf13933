"""Priors and likelihoods that bring their own draws."""

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import InputError

FITTED = {"mu": "normal(0, 10)", "shape": "gamma(2, 1)"}


@pytest.fixture
def fits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, mean, other in ("weibull", 1, "shape"), ("refit", -2, "shape"), ("log_normal", 0.3, "sigma"):
        draws = {"mu": rng.normal(mean, 0.3, 4000), other: rng.gamma(20, 0.1, 4000)}
        pd.DataFrame(draws).to_csv(f"{name}.csv", index=False)


def means(result):
    table = result.table("posterior").query("quantity == 'mu'")
    return {(row.prior, row.likelihood): row.mean for row in table.itertuples()}


def test_a_refit_answers_for_a_prior_that_weights_cannot_reach(fits):
    asked = {"fitted_priors": FITTED, "conclusion": "mu > 0"}
    far = {"mu": "normal(-3, 0.4)"}
    assert (
        counterprior.draws("weibull.csv", priors={"Far": far}, **asked).table("overall_verdict").computed[0]
        == 1
    )
    result = counterprior.draws("weibull.csv", priors={"Far": far | {"files": ["refit.csv"]}}, **asked)
    assert means(result)["Far", "As fitted"] == pytest.approx(pd.read_csv("refit.csv").mu.mean())
    verdict = result.table("overall_verdict").iloc[0]
    assert (verdict.computed, verdict.dissenting) == (2, "Far / As fitted")


def test_another_likelihood_is_reweighted_to_each_prior(fits, command):
    result = counterprior.draws(
        "weibull.csv",
        fitted_priors=FITTED,
        priors={"Sceptical": {"mu": "normal(0, 0.6)", "shape": "gamma(4, 2)"}},
        likelihoods={"Log-normal": {"files": "log_normal.csv"}},
        conclusion="mu > 0",
    )
    exact = {"As fitted": 1, "Sceptical": 0.8}
    assert means(result) == pytest.approx(
        {(p, name): mean * exact[p] for name, mean in (("As fitted", 1), ("Log-normal", 0.3)) for p in exact},
        abs=0.02,
    )
    assert "likelihood" in " ".join(result.summary)
    result.save("fits.html")
    assert command("run", "fits.html")[0] == 0


def test_each_fit_may_be_named_and_given_on_the_command_line_or_in_memory(fits, command):
    named = {"Weibull": {"files": "weibull.csv"}, "Log-normal": {"files": pd.read_csv("log_normal.csv")}}
    decision = {"utility": {"treat": "mu - 0.5", "wait": 0}}
    result = counterprior.draws(likelihoods=named, decision=decision)
    assert result.table("winners").set_index("likelihood").winner.to_dict() == {
        "Weibull": "treat",
        "Log-normal": "wait",
    }
    by_prior = counterprior.draws(priors={"Vague": {"files": "weibull.csv"}, "Far": {"files": "refit.csv"}})
    assert [prior for prior, _ in means(by_prior)] == ["Vague", "Far"]
    status, out, err = command(
        *("draws", "weibull.csv", "--variables", "mu", "--full"),
        *("--likelihood", "Log-normal: files = log_*.csv", "--prior", "Far: files = refit.csv"),
    )
    assert status == 0, err
    assert "Log-normal" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihoods": {"Other": {"files": "weibull.csv"}}}, "those of another fit"),
        ({"likelihoods": {"Other": {"files": "log_normal.csv"}}, "conclusion": "shape > 1"}, 'no "shape"'),
        ({"likelihoods": {"Other": "normal()"}}, "files"),
        ({"priors": {"Other": {"mu": "uniform(0, 1)", "files": "refit.csv"}}}, "cannot have used"),
    ],
)
def test_a_fit_that_cannot_be_compared_is_refused(fits, options, message):
    with pytest.raises(InputError, match=message):
        counterprior.draws("weibull.csv", **options)


def test_no_other_kind_ignores_files(fits):
    with pytest.raises(InputError, match="draws"):
        counterprior.trial(
            "HR 0.8 (0.7-0.9)", better="lower", priors={"A": {"effect": "flat()", "files": "refit.csv"}}
        )
