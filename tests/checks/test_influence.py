"""Influence checks against closed forms and SciPy's quadrature, on exact, gridded and sampled posteriors."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import counterprior
from counterprior.checks import check
from counterprior.checks.distance import hellinger2, information_gain
from counterprior.distributions import Beta, Flat, Gridded, Normal, StudentT, WeightedDraws
from counterprior.errors import NotAvailable
from counterprior.inference.accuracy import Accuracy
from counterprior.models.observed import Binomial, NormalEstimate
from counterprior.models.single_arm import SingleArm

MODEL = SingleArm(NormalEstimate(1.0, 0.5))


def values(model, prior, **options):
    found = check(model, {model.parameter: prior}, [model.parameter], **options)
    return {name: each.value.item() for name, each in found.items()}


def posterior(sd=1.0, prior_power=1.0, likelihood_power=1.0):
    precision = prior_power / sd**2 + 4 * likelihood_power
    return stats.norm(4 * likelihood_power / precision, precision**-0.5)


def hellinger(first, second):
    return np.sqrt(integrate.quad(lambda x: (first.pdf(x) ** 0.5 - second.pdf(x) ** 0.5) ** 2 / 2, -9, 9)[0])


def test_a_normal_model_gives_the_closed_forms():
    found, base, half, double = (
        values(MODEL, Normal(0, 1), distance="hellinger"),
        posterior(),
        posterior(0.5),
        posterior(2),
    )
    moved = [hellinger(base, posterior(prior_power=power)) for power in (0.8, 1.25)]
    expected = {
        "contraction": 0.8,
        "hellinger2": hellinger(base, stats.norm()) ** 2,
        "probability_change": base.sf(0) - 0.5,
        "information_gain": base.expect(lambda x: base.logpdf(x) - stats.norm.logpdf(x)),
        "prior_sensitivity": np.mean(moved) / np.log(1.25),
        "refit_shift": (double.mean() - half.mean()) / base.std(),
        "refit_probability": double.sf(0) - half.sf(0),
        "conflict_p": 2 * stats.norm.sf(1 / 1.25**0.5),
        "composite": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_exact_power_scaling_is_what_4000_ideal_draws_would_give():
    base = posterior()
    draws = base.ppf((np.arange(1, 4001) - 0.375) / 4000.25)

    def distance(other):
        def one_way(p, q):
            inner = special.rel_entr(p, (p + q) / 2) + special.rel_entr(q, (p + q) / 2)
            return np.sqrt(np.trapezoid(inner, draws) / np.log(2) / np.trapezoid(p + q, draws))

        return max(one_way(base.cdf(draws), other.cdf(draws)), one_way(base.sf(draws), other.sf(draws)))

    found = values(MODEL, Normal(0, 1))
    for component in "prior", "likelihood":
        each = [distance(posterior(**{f"{component}_power": a})) / abs(np.log2(a)) for a in (0.99, 1.01)]
        assert found[f"{component}_sensitivity"] == pytest.approx(np.mean(each), rel=0.002)


@pytest.mark.parametrize("distance", ["cjs", "hellinger"])
def test_a_gridded_prior_gives_the_same_checks_as_the_exact_one(distance):
    exact = Normal(-0.5, 0.7)
    gridded = values(MODEL, Gridded(exact.log_pdf, [exact.landmarks()]), distance=distance)
    assert gridded == pytest.approx(values(MODEL, exact, distance=distance), rel=0.002, nan_ok=True)


def test_distances_between_betas_match_their_closed_forms_also_from_draws():
    (a, b), (c, d) = (16, 30), (3, 9)
    overlap = np.exp(
        special.betaln((a + c) / 2, (b + d) / 2) - (special.betaln(a, b) + special.betaln(c, d)) / 2
    )
    gain = (
        special.betaln(c, d)
        - special.betaln(a, b)
        + np.dot([a - c, b - d, c + d - a - b], special.digamma([a, b, a + b]))
    )
    draws = WeightedDraws(np.random.default_rng(0).beta(a, b, 20_000))
    for after, tolerance in (Beta(a, b), 1e-3), (draws, 0.03):
        assert hellinger2(after, Beta(c, d)) == pytest.approx(1 - overlap, rel=tolerance)
        assert information_gain(after, Beta(c, d)) == pytest.approx(gain, rel=tolerance)


def test_a_prior_without_a_variance_is_not_taken_for_a_weak_one():
    assert values(SingleArm(NormalEstimate(0, 10)), StudentT(1, 0, 0.1))["contraction"] < 0.2


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (Beta(200, 800), "potential strong prior / weak likelihood"),
        (Beta(3, 57), "potential prior-data conflict"),
        (Beta(1, 1), "not to the prior"),
    ],
)
def test_the_diagnosis_is_put_in_words(prior, words):
    assert (
        words in check(SingleArm(Binomial(7, 30)), {"risk": prior}, ["risk"])["prior_sensitivity"].note.item()
    )


def test_what_an_improper_prior_rules_out_is_null_with_a_reason_and_never_a_pass():
    rows = counterprior.trial("OR 0.8 (95% CI 0.6-1.1)", priors=Flat()).findings.rows("checks")
    missing = [row for row in rows if row["value"] is None]
    assert {"contraction", "hellinger2", "information_gain", "conflict_p", "composite"} <= {
        r["statistic"] for r in missing
    }
    assert all(row["flagged"] is None and row["note"] for row in missing)


def test_a_refit_that_fails_or_is_unreliable_takes_only_its_own_checks_with_it():
    class Fragile(SingleArm):
        def fit(self, priors, *, prior_power=1, likelihood_power=1):
            if likelihood_power != 1:
                raise NotAvailable("No likelihood was saved.")
            fit = super().fit(priors, prior_power=prior_power)
            fit.accuracy = Accuracy("reweighting", reliable=bool(priors["mean"].sd <= 1), note="k is 1.2.")
            return fit

    found = check(Fragile(NormalEstimate(1.0, 0.5)), {"mean": Normal(0, 1)}, ["mean"])
    assert found["prior_sensitivity"].known.all() and found["contraction"].known.all()
    assert found["likelihood_sensitivity"].reason == "No likelihood was saved."
    for name in "refit_shift", "miss_risk":
        assert not found[name].known.any() and "k is 1.2." in found[name].reason


def test_each_prior_alone_points_to_the_one_that_matters():
    priors = {"Stated": {"a": "normal(0, 0.5)", "b": "normal(0, 0.5)"}}
    findings = counterprior.linear(["a", "b"], np.eye(2), [1, 1], [1, 1], priors=priors).findings
    alone = {row["term"]: row["sensitivity"] for row in findings.rows("power_scaling", quantity="a")}
    (together,) = findings.rows("checks", quantity="a", statistic="prior_sensitivity")
    assert alone == pytest.approx({"a": together["value"], "b": 0}, abs=1e-9)


def test_the_rank_screen_tells_contrasts_apart():
    quantities = {"seen": "2 * (a + k * b)", "unseen": "a - b", "curved": "exp(c)", "unclear": "a * b"}
    result = counterprior.linear(
        ["a", "b", "c"],
        [[1, 3, 0], [0, 0, 1e-9]],
        [1, 2e-9],
        [1, 1e-18],
        quantities=quantities,
        dials={"k": {"value": 3, "from": 0, "to": 5}},
    )
    found = {row["quantity"]: row["value"] for row in result.findings.rows("checks", statistic="estimable")}
    assert found == {"a": 0, "b": 0, "c": 1, "seen": 1, "unseen": 0, "curved": 1, "unclear": None}
