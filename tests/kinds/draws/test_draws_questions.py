"""What draws do not say is asked for, and what is not known gets no verdict. Truths are conjugate normals."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.cli import main
from counterprior.errors import Ambiguous, InputError

LOG_OR, SE = -0.8, 0.3


def posterior(sd, y=LOG_OR, se=SE, mean=0):
    precision = sd**-2 + se**-2
    return stats.norm((mean / sd**2 + y / se**2) / precision, precision**-0.5)


def drawn(distribution, seed=0):
    return distribution.rvs((4, 2000), random_state=np.random.default_rng(seed))


def chances(result, prior="As fitted"):
    return {row["title"] or row["statement"]: row for row in result.findings.rows("probability", prior=prior)}


def assert_near(row, truth):
    assert abs(row["probability"] - truth) < 4 * row["error"] + 1e-3


def verdicts(result):
    return {row["quantity"]: row["verdict"] for row in result.findings.rows("verdicts", prior="As fitted")}


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Run `counterprior draws` on the draws: the exit status, what it printed, and the stored tables."""

    def run(draws, options):
        pd.DataFrame({name: np.ravel(x) for name, x in draws.items()}).to_csv(tmp_path / "d.csv", index=False)
        (out := tmp_path / "r.json").unlink(missing_ok=True)
        arguments = ["draws", str(tmp_path / "d.csv"), *shlex.split(options), "--out", str(out)]
        monkeypatch.setattr("sys.argv", ["counterprior", *arguments])
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code
        printed = " ".join("".join(capsys.readouterr()).split())
        return status or 0, printed, json.loads(out.read_text())["tables"] if out.exists() else None

    return run


def test_the_fitted_prior_is_asked_for_and_the_answer_works(command):
    mu = drawn(stats.norm(1.8, 1))
    draws = {"mu": mu, "log_lik": stats.norm.logpdf(1.8, mu)}
    options = '--prior "Sceptical: mu = normal(0, 0.5)" --probability "mu > 0"'
    status, printed, _ = command(draws, options)
    assert status == 2
    advice = '--fitted-prior "mu = flat()"'
    assert advice in printed
    status, printed, tables = command(draws, f"{options} {advice}")
    row = tables["probability"][1]
    assert_near(row, posterior(0.5, 1.8, 1).sf(0))
    assert f"{100 * row['probability']:.0f}% ± {100 * row['error']:.0f}" in printed


def test_the_scale_is_asked_for_and_the_answer_works(command):
    draws = {"b": drawn(posterior(2.5, -0.5))}
    options = '--fitted-prior "b = normal(0, 2.5)" --prior "S: b = sceptical(0.81)" --conclusion "b < 0"'
    status, printed, _ = command(draws, options)
    assert status == 2
    for scale, value in ("log", -np.log(0.81)), ("identity", 0.81):
        advice = f'--scale "b = {scale}"'
        assert advice in printed
        tables = command(draws, f"{options} {advice}")[2]
        assert_near(tables["probability"][1], posterior(value / stats.norm.ppf(0.95), -0.5).cdf(0))


@pytest.mark.parametrize(
    "recipe",
    [
        "enthusiastic(0.7)",
        "published('OR 0.6 (0.4 to 0.9)')",
        "ratio(0.6, 0.4, 0.9)",
        "elicited('normal', {0.05: 0.4, 0.5: 0.7, 0.95: 1.1})",
        "mixture([0.5, 0.5], [sceptical(0.8), normal(0, 1)])",
    ],
)
def test_every_recipe_with_a_reported_value_asks(recipe):
    options = {"fitted_priors": {"b": "flat()"}, "priors": {"New": {"b": recipe}}, "checks": {"run": False}}
    with pytest.raises(Ambiguous, match="On what scale is b"):
        counterprior.draws({"b": drawn(posterior(9))}, **options)
    result = counterprior.draws({"b": drawn(posterior(9))}, scales={"b": "log"}, **options)
    assert result.findings.rows("priors", prior="New")[0]["median"] < 1e-6


@pytest.mark.parametrize("name", ["x", "OR"])
def test_a_sceptic_about_a_ratio_itself_is_offered_the_log_normal(name):
    with pytest.raises(InputError, match=r"log_normal\(0, 0.1281\) in its place"):
        counterprior.draws({name: np.exp(drawn(posterior(9)))}, priors={"S": {name: "sceptical(0.81)"}})


@pytest.mark.parametrize(("name", "value", "size"), [("b", -0.5, 0.5), ("log_or", 0.5, np.log(2))])
def test_a_plain_scale_is_not_asked_for(name, value, size):
    result = counterprior.draws(
        {name: drawn(posterior(9))},
        fitted_priors={name: "normal(0, 9)"},
        priors={"S": {name: f"sceptical({value})"}},
        probabilities=[f"{name} < -0.3"],
    )
    assert_near(chances(result, "S")[f"{name} < -0.3"], posterior(size / stats.norm.ppf(0.95)).cdf(-0.3))


@pytest.mark.parametrize("saved", [False, True])
def test_no_verdict_on_a_parameter_whose_prior_is_unknown(saved):
    mu, sd = drawn(posterior(10)), drawn(stats.norm(1.5, 0.1), seed=1)
    draws = {"mu": mu, "sd": sd, "log_lik": stats.norm.logpdf(LOG_OR, mu, SE)}
    draws |= {"lprior": stats.norm.logpdf(mu, 0, 10)} if saved else {}
    result = counterprior.draws(draws, fitted_priors={"mu": "normal(0, 10)"}, quantities={"z": "mu / sd"})
    assert verdicts(result) == {"mu": "the data decide", "sd": "not available", "z": "not available"}
    assert result.findings.rows("checks", quantity="sd", statistic="miss_risk")[0]["value"] is None
    (said,) = [each for each in result.findings.summary if "the data decide" in each]
    assert said.startswith("For mu, ")


@pytest.mark.parametrize(("name", "message"), [("b_Intercept", "on Intercept"), ("alpha", "has none for it")])
def test_a_prior_is_refused_on_an_intercept_that_was_computed_from_the_centred_one(name, message):
    centred, slope = drawn(stats.norm(-3, 1.3)), drawn(stats.norm(-0.2, 0.15), seed=1)
    draws = {name: centred - 150 * slope, "b_x": slope, "Intercept": centred}
    draws["lprior"] = (stats.t.logpdf(centred, 3, -5.1, 10.2) + stats.norm.logpdf(slope, 0, 2)).round(5)
    with pytest.raises(InputError, match=message):
        counterprior.draws(draws, fitted_priors={name: "student_t(3, -5.1, 10.2)"})
    result = counterprior.draws(draws, fitted_priors={"Intercept": "student_t(3, -5.1, 10.2)"})
    assert result.findings.rows("checks", quantity="Intercept", statistic="conflict_p")[0]["value"] > 0.5


def test_a_precision_given_as_an_sd_is_refused():
    with pytest.raises(InputError, match="its SD is 100"):
        counterprior.draws({"d": drawn(posterior(100))}, fitted_priors={"d": "normal(0, 0.0001)"})


def test_the_conflict_and_the_verdict_are_the_same_on_every_scale():
    b = drawn(posterior(1, -3, 0.3))
    draws = {"b": b, "OR": np.exp(b).round(6), "log_lik": stats.norm.logpdf(-3, b, 0.3)}
    results = [
        counterprior.draws(draws, fitted_priors={"b": "normal(0, 1)"}, quantities={"inverse": "exp(-b)"}),
        counterprior.draws(draws, fitted_priors={"b": "normal(0, 1)"}, variables="OR"),
        counterprior.draws(draws, fitted_priors={"OR": "log_normal(0, 1)"}),
    ]
    rows = [row for result in results for row in result.findings.rows("checks", statistic="conflict_p")]
    assert [row["value"] for row in rows] == pytest.approx(
        [2 * stats.norm.cdf(-3 / np.hypot(1, 0.3))] * 6, rel=0.1
    )
    assert {verdict for result in results for verdict in verdicts(result).values()} == {
        "prior and data disagree"
    }


def test_the_errors_of_reweighted_figures_are_their_spread_over_runs():
    options = {
        "fitted_priors": {"b": "flat()"},
        "priors": {"S": {"b": "normal(0, 0.4)"}},
        "checks": {"run": False},
    }
    results = [
        counterprior.draws({"b": drawn(stats.norm(LOG_OR, SE), seed)}, **options) for seed in range(30)
    ]
    rows = pd.DataFrame([result.findings.rows("posterior", prior="S")[0] for result in results])
    for column in "mean", "sd", "median", "lower", "upper":
        assert 0.6 < rows[f"{column}_error"].mean() / rows[column].std() < 1.6


def test_a_conclusion_within_its_error_neither_holds_nor_fails(tmp_path):
    truth = posterior(0.3).cdf(0)
    result = counterprior.draws(
        {"b": drawn(posterior(5))},
        fitted_priors={"b": "normal(0, 5)"},
        priors={"S": {"b": "normal(0, 0.3)"}},
        conclusion="b < 0",
        certainty=round(truth, 3),
    )
    summary = " ".join(result.findings.summary)
    assert 'too close to call under the prior "S"' in summary
    assert "Under the primary analysis, the probability that b < 0 reaches" in summary
    assert not any(words in summary for words in ("priors agree", "depends on the prior"))
    row = chances(result, "S")["b < 0"]
    result.save(tmp_path / "r.html")
    assert (
        f"{100 * row['probability']:.1f}% ± {100 * row['error']:.1f}</td>"
        in (tmp_path / "r.html").read_text()
    )


@pytest.mark.parametrize(("name", "scale"), [("b", "log"), ("x", "ratio")])
def test_the_question_is_answered_on_either_scale_of_a_ratio(name, scale):
    truth = posterior(5, -0.2, 0.2)
    draws = {"other": drawn(truth, seed=1), "b": drawn(truth), "x": np.exp(drawn(truth))}
    options = {"better": "lower", "meaningful": 0.8, "target": 0.7, "margin": 1.1}
    with pytest.raises(Ambiguous, match="Which variable"):
        counterprior.draws(draws, **options)
    with pytest.raises(Ambiguous, match=f'scales={{"{name}": "{scale}"}}'):
        counterprior.draws(draws, variables=name, **options)
    result = counterprior.draws(draws, scales={name: scale}, **options)
    for title, bound in ("Non-inferiority", 1.1), ("Any benefit", 1), ("Meaningful benefit", 0.8):
        assert_near(chances(result)[title], truth.cdf(np.log(bound)))
    assert result.sweep.conclusion.text == chances(result)["Non-inferiority"]["statement"]


def test_a_margin_brings_its_two_priors_where_the_fitted_one_is_known():
    result = counterprior.draws(
        {"b": drawn(posterior(5, 0.05, 0.1))},
        fitted_priors={"b": "normal(0, 5)"},
        scales={"b": "log"},
        better="lower",
        margin=1.3,
    )
    margin = np.log(1.3)
    truth = posterior(margin / stats.norm.ppf(0.95), 0.05, 0.1, mean=margin).cdf(margin)
    assert_near(chances(result, "Sceptical")["Non-inferiority"], truth)


def test_better_alone_mirrors_and_asks_only_of_what_may_be_a_ratio():
    truth = posterior(5, -0.2, 0.2)
    for better, benefit in ("lower", truth.cdf(0)), ("higher", truth.sf(0)):
        assert_near(chances(counterprior.draws({"b": drawn(truth)}, better=better))["Any benefit"], benefit)
    with pytest.raises(Ambiguous, match="a ratio itself"):
        counterprior.draws({"x": np.exp(drawn(truth))}, better="lower")
    assert_near(
        chances(counterprior.draws({"HR": np.exp(drawn(truth))}, better="lower"))["Harm"], truth.sf(0)
    )


@pytest.mark.parametrize(
    "option",
    [
        {"baseline_risk": 0.1},
        {"community": "default"},
        {"ess_method": "elir"},
        {"certainty": 0.9},
        {"scales": {"c": "log"}},
    ],
)
def test_an_option_that_would_do_nothing_is_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        counterprior.draws({"b": drawn(posterior(5))}, **option)
