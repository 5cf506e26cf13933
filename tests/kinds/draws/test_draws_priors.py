"""Other priors without refitting, against conjugate posteriors."""

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior.distributions import Beta, HalfNormal, Normal, Uniform
from counterprior.errors import InputError
from counterprior.inputs.draws import read_draws
from counterprior.models.draws import DrawsModel
from counterprior.models.draws.function import FunctionDensity
from counterprior.models.draws.replacement import hard_edges

OBSERVED, SE = 2.0, 1.0


def exact(mean, sd, power=1):
    precision = 1 / sd**2 + power / SE**2
    return (mean / sd**2 + power * OBSERVED / SE**2) / precision, precision**-0.5


def sampled(mean, sd, seed=0, **saved):
    """Draws of a normal mean under normal(mean, sd), beside an unrelated scale under half_normal(2)."""
    rng = np.random.default_rng(seed)
    draws = {"mu": rng.normal(*exact(mean, sd), size=(4, 1000)), "scale": rng.gamma(9, 0.2, size=(4, 1000))}
    terms = stats.norm.logpdf(draws["mu"], mean, sd), stats.norm.logpdf(draws["scale"], 0, 2)
    densities = {"lprior": sum(terms), "lprior_mu": terms[0], "lprior_scale": terms[1]}
    densities["log_lik"] = stats.norm.logpdf(OBSERVED, draws["mu"], SE)
    return draws | {name: densities[name] for name in saved}


def log_density(mean, sd):
    return lambda draws: (
        stats.norm.logpdf(draws["mu"], mean, sd) + stats.norm.logpdf(OBSERVED, draws["mu"], SE)
    )


def assert_exact(result, prior, expected):
    (row,), (fit,) = (
        result.findings.rows("posterior", prior=prior, quantity="mu"),
        result.findings.rows("fit", prior=prior),
    )
    assert fit["reliable"]
    assert abs(row["mean"] - expected[0]) < 4 * fit["error"] * expected[1]
    assert abs(row["sd"] - expected[1]) < 4 * fit["error"] * expected[1]
    assert fit["error"] < 0.1


@pytest.mark.parametrize("new", [(0, 1), (1, 0.3), (3, 0.5), (0, 100)])
def test_reweighting_recovers_the_conjugate_normal(new):
    priors = {"New": {"mu": Normal(*new)}}
    assert_exact(
        counterprior.draws(sampled(0, 3), fitted_priors={"mu": "normal(0, 3)"}, priors=priors),
        "New",
        exact(*new),
    )


def test_the_stated_error_covers_the_error_over_many_runs():
    scores = []
    for seed in range(25):
        draws = np.random.default_rng(seed).beta(13, 29, size=(4, 500))
        fit = DrawsModel(read_draws({"p": draws}), {"p": Beta(1, 1)}).fit({"p": Beta(3, 17)})
        truth = Beta(15, 45)
        scores.append((fit["p"].mean - truth.mean) / truth.sd / fit.accuracy.error)
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_stated_priors_give_the_sensitivity_of_a_saved_log_prior():
    stated = counterprior.draws(
        sampled(0, 1, log_lik=1), fitted_priors={"mu": "normal(0, 1)", "scale": "half_normal(2)"}
    )
    saved = counterprior.draws(sampled(0, 1, log_lik=1, lprior=1))
    ours, theirs = (
        [row["value"] for row in r.findings.rows("checks", statistic="prior_sensitivity")]
        for r in (stated, saved)
    )
    assert ours == pytest.approx(theirs, abs=1e-9)
    assert {row["term"] for row in stated.findings.rows("power_scaling")} == {"mu", "scale"}
    (contraction,) = stated.findings.rows("checks", quantity="mu", statistic="contraction")
    assert contraction["value"] == pytest.approx(0.5, abs=0.03)


def test_the_first_prior_is_the_fits_own_if_the_log_prior_or_its_name_says_so():
    for name, saved in ("Vague", {"lprior": 1}), ("As fitted", {}):
        priors = {name: {"mu": "normal(0, 3)"}, "Sceptical": {"mu": "normal(0, 1)"}}
        result = counterprior.draws(sampled(0, 3, **saved), priors=priors)
        assert [row["prior"] for row in result.findings.rows("fit")] == [name, "Sceptical"]
        assert_exact(result, "Sceptical", exact(0, 1))
        assert not result.findings.warnings


def test_saved_terms_stand_in_for_priors_that_are_not_stated():
    apart = counterprior.draws(
        sampled(0, 3, lprior_mu=1, lprior_scale=1), priors={"New": {"mu": "normal(0, 1)"}}
    )
    both = {"mu": "normal(0, 1)", "scale": "half_normal(2)"}
    together = counterprior.draws(sampled(0, 3, lprior=1), priors={"New": both})
    for result in (apart, together):
        assert_exact(result, "As fitted", exact(0, 3))
        assert_exact(result, "New", exact(0, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"New": {"mu": "normal(0, 1)"}}}, "the one that the fit used must be known"),
        ({"fitted_priors": {"mu": "normal(0, 1)"}}, "saved log prior follows another"),
        ({"fitted_priors": {"mu": "half_normal(3)"}}, "cannot have used that prior"),
        ({"priors": "normal(0, 1)"}, "which variable"),
        ({"fitted_priors": {"mean": "flat()"}}, 'no variable "mean"'),
        ({"meaningful": 0.85, "variables": "mu"}, "On what scale"),
        ({"likelihoods": "student_t(4)"}, "needs a new fit"),
    ],
)
def test_priors_that_cannot_be_right_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        counterprior.draws(sampled(0, 3, lprior=1), **options)


FAR = {"fitted_priors": {"mu": "normal(0, 0.1)"}, "priors": {"Wide": {"mu": "normal(0, 10)"}}}


def test_a_prior_out_of_reach_gives_no_number():
    decision = {"utility": {"treat": "mu - 1", "wait": "0"}}
    findings = counterprior.draws(
        sampled(0, 0.1), **FAR, probabilities=["mu > 1"], decision=decision
    ).findings
    for row in findings.rows("posterior", prior="Wide"):
        assert (row["mean"], row["median"], row["reliable"]) == (None, None, False)
        assert "needs a refit" in row["note"]
    assert findings.rows("probability", prior="Wide")[0]["probability"] is None
    assert all(row["expected_utility"] is None for row in findings.rows("decision", prior="Wide"))
    assert "needs a refit" in findings.summary[0]


def test_a_much_wider_posterior_is_refused_even_when_k_looks_well():
    fits = [
        DrawsModel(read_draws(sampled(2, 0.5, seed)), {"mu": Normal(2, 0.5)}).fit({"mu": Normal(2, 50)})
        for seed in range(10)
    ]
    assert any(fit.accuracy.pareto_k < 0.7 for fit in fits)
    assert not any(fit.accuracy.reliable for fit in fits)


def test_weights_cannot_see_past_a_bound():
    tau = np.random.default_rng(0).uniform(0, 2, 4000)
    model = DrawsModel(read_draws({"tau": tau}), {"tau": Uniform(0, 2)})
    for wider in (Uniform(0, 5), HalfNormal(10)):
        assert "allows tau above 2" in model.fit({"tau": wider}).accuracy.note
    narrower = model.fit({"tau": Uniform(0, 1)})
    assert narrower["tau"].mean == pytest.approx(0.5, abs=0.02)
    assert narrower["tau"].quantile(1) <= 1


def test_a_steep_tail_is_not_taken_for_a_bound_but_a_pile_is():
    rng = np.random.default_rng(0)
    assert np.isinf(hard_edges(1 / np.sqrt(rng.gamma(2, size=4000)))).all()
    assert hard_edges(np.abs(rng.normal(size=4000))) == (pytest.approx(0, abs=0.01), np.inf)


def test_a_prior_that_ends_within_the_draws_is_within_reach():
    tau = np.abs(np.random.default_rng(0).normal(0, 1, 4000))
    fit = DrawsModel(read_draws({"tau": tau}), {"tau": HalfNormal(1)}).fit({"tau": Uniform(0, 1.5)})
    assert fit["tau"].mean == pytest.approx(0.75, abs=0.03)


def test_moment_matching_reaches_a_distant_posterior_and_distant_powers():
    result = counterprior.draws(sampled(0, 0.1, log_lik=1), **FAR, log_density=log_density(0, 0.1))
    assert "moment matching" in result.findings.rows("fit", prior="Wide")[0]["method"]
    assert_exact(result, "Wide", exact(0, 10))
    assert result.findings.rows("posterior", prior="Wide", quantity="scale")[0]["mean"] is None
    saved, fitted = read_draws(sampled(0, 0.1, log_lik=1)), {"mu": Normal(0, 0.1)}
    fit = DrawsModel(saved, fitted, FunctionDensity(saved, log_density(0, 0.1), fitted)).fit(
        {}, likelihood_power=200
    )
    mean, sd = exact(0, 0.1, power=200)
    assert abs(fit["mu"].mean - mean) < 4 * fit.accuracy.error * sd


def test_moment_matching_keeps_a_rate_positive():
    def poisson(draws):
        return (
            stats.gamma.logpdf(draws["rate"], 200, scale=1 / 100)
            + 3 * np.log(draws["rate"])
            - 10 * draws["rate"]
        )

    draws = {"rate": np.random.default_rng(0).gamma(203, 1 / 110, size=(4, 1000))}
    priors = {"fitted_priors": {"rate": "gamma(200, 100)"}, "priors": {"Vague": {"rate": "gamma(1, 1)"}}}
    result = counterprior.draws(draws, log_density=poisson, checks={"run": False}, **priors)
    (row,) = result.findings.rows("posterior", prior="Vague")
    assert [row["lower"], row["median"], row["upper"]] == pytest.approx(
        stats.gamma.ppf([0.025, 0.5, 0.975], 4, scale=1 / 11), rel=0.06
    )


def test_the_refit_function_is_the_last_resort():
    asked = []

    def refit(priors):
        asked.append(priors["mu"])
        return sampled(float(priors["mu"].mean), float(priors["mu"].sd), seed=1)

    priors = FAR["priors"] | {"Near": {"mu": "normal(0.01, 0.1)"}}
    result = counterprior.draws(
        sampled(0, 0.1), **FAR | {"priors": priors}, refit=refit, checks={"run": False}
    )
    result.findings.series("explorer")
    assert asked == [Normal(0, 10)]
    assert_exact(result, "Wide", exact(0, 10))
    assert_exact(result, "Near", exact(0.01, 0.1))


def test_a_dial_finds_the_conjugate_tipping_point():
    result = counterprior.draws(
        sampled(0, 3),
        priors={"As fitted": {"mu": "normal(0, width)"}},
        dials={"width": {"value": 3, "from": 0.3, "to": 3}},
        conclusion="mu > 0",
        certainty=0.9,
    )
    # P(mu > 0) = Φ(2 w / √(1 + w²)), which is 0.9 at this width.
    ratio = stats.norm.ppf(0.9) / OBSERVED
    (row,) = result.findings.rows("tipping", dial="width")
    assert row["value"] == pytest.approx(ratio / np.sqrt(1 - ratio**2), rel=0.1)


def test_a_probability_has_its_error_and_a_close_call_is_said():
    findings = counterprior.draws(sampled(0, 3), conclusion="mu > 0", certainty=0.97).findings
    (row,) = findings.rows("probability")
    assert row["error"] == pytest.approx(np.sqrt(0.971 * 0.029 / 4000), rel=0.15)
    assert "within Monte Carlo error" in findings.warnings[0]


def test_decisions_use_the_weights():
    result = counterprior.draws(
        sampled(0, 3),
        fitted_priors={"mu": "normal(0, 3)"},
        priors={"Sceptical": {"mu": "normal(0, 1)"}},
        decision={"utility": {"treat": "10 * mu - 14", "wait": "0"}},
    )
    found = {
        row["prior"]: row["expected_utility"] for row in result.findings.rows("decision", action="treat")
    }
    assert found == pytest.approx({"As fitted": 4, "Sceptical": -4}, abs=0.6)


def test_sensitivity_under_another_prior_is_that_of_a_fit_under_it():
    options = {"fitted_priors": {"mu": "normal(0, 3)"}, "priors": {"New": {"mu": "normal(0, 1)"}}}
    reweighted = counterprior.draws(sampled(0, 3, log_lik=1), **options).findings
    direct = counterprior.draws(sampled(0, 1, log_lik=1), fitted_priors={"mu": "normal(0, 1)"}).findings
    for statistic in ("prior_sensitivity", "likelihood_sensitivity"):
        ours, theirs = (
            found.rows("checks", quantity="mu", statistic=statistic)[-1] for found in (reweighted, direct)
        )
        assert ours["value"] == pytest.approx(theirs["value"], rel=0.25)


def test_prior_draws_give_the_checks_that_compare_with_the_prior():
    prior = {"mu": np.random.default_rng(1).normal(0, 3, 4000)}
    findings = counterprior.draws(sampled(0, 3), prior_draws=prior).findings
    mu, scale = (
        findings.rows("checks", quantity=name, statistic="contraction")[0] for name in ("mu", "scale")
    )
    assert mu["value"] == pytest.approx(0.9, abs=0.01)
    assert scale["value"] is None
