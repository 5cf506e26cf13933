"""Priors that borrow, against closed forms, plain grids and SciPy's quadrature."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import betaln, expit, logit

import counterprior
from counterprior import InputError, priors
from counterprior.borrowing import meta_analytic_predictive, read_history
from counterprior.distributions import Beta, Gamma, HalfNormal, Mixture, Normal, StudentT, Uniform
from counterprior.inference.conjugate import update
from counterprior.inputs.files import Files
from counterprior.models.network.model import pairwise
from counterprior.models.observed import Binomial, NormalEstimate
from counterprior.priors.context import Context, Unit
from counterprior.priors.ess import effective_sample_size

PATIENTS = Unit("patients", "binomial")
SPONDYLITIS = {"events": [23, 12, 19, 9, 39, 6, 9, 10], "n": [107, 44, 51, 39, 139, 20, 78, 35]}
TRIALS = {
    "study": ["a", "a", "b", "b", "c", "c"],
    "treatment": ["Placebo", "Drug", "Drug", "Placebo", "Placebo", "Drug"],
    "events": [100, 200, 120, 70, 150, 280],
    "n": [500, 500, 400, 380, 800, 820],
}


def elir(prior, unit=PATIENTS):
    return effective_sample_size(prior, unit, "elir")


def with_file(table, **context):
    return Context(files=Files(stand_ins={"earlier.csv": table}), **context)


def test_elir_is_right_beside_its_singularity():
    assert elir(Beta(1.01, 20)).value == pytest.approx(21.01)
    assert elir(Mixture([0.3, 0.7], [Beta(1.01, 20), Beta(1.01, 20)])).value == pytest.approx(21.01)
    assert elir(Beta(1, 1)).value == 0


@pytest.mark.parametrize(
    ("prior", "unit"),
    [
        (Beta(0.5, 20), PATIENTS),
        (Mixture([0.8, 0.2], [Beta(11, 32), Beta(0.5, 0.5)]), PATIENTS),
        (Mixture([0.5, 0.5], [Gamma(1, 1), Gamma(1, 5)]), Unit("years", "poisson")),
        (Uniform(0.1, 0.4), PATIENTS),
        (Mixture([0.99, 0.01], [Beta(2, 20), Beta(2, 2e6)]), PATIENTS),
    ],
    ids=["shape below 1", "one part's shape below 1", "negative", "cut off", "all in the tail"],
)
def test_where_elir_fails_the_moment_value_is_given_and_said(prior, unit):
    found = elir(prior, unit)
    assert (found.method, found.value) == ("moment", effective_sample_size(prior, unit).value)
    assert "ELIR" in found.note and found.value > 0


def test_elir_of_a_student_t():
    # Neuenschwander and others 2020: (df + 1) / (df + 3) of the normal's with the same scale.
    assert elir(StudentT(4, 0, 1), Unit("patients", "normal", 10)).value == pytest.approx(
        100 * 5 / 7, rel=1e-5
    )


def test_elir_is_predictively_consistent():
    prior, n = Mixture([0.7, 0.3], [Beta(19, 58), Beta(2, 3)]), 12
    updates = [update(prior, Binomial(events, n)) for events in range(n + 1)]
    expected = sum(np.exp(done.log_marginal) * elir(done.posterior).value for done in updates)
    assert expected - n == pytest.approx(elir(prior).value, rel=1e-6)


@pytest.mark.parametrize(("weight", "posterior"), [(0, Beta(26, 37)), (1, Beta(16, 6))])
def test_vague_weights_of_nothing_and_everything(weight, posterior):
    result = counterprior.single_arm(15, 20, priors=f"robust(beta(11, 32), flat(), vague_weight={weight})")
    assert result.findings.rows("posterior")[0]["upper"] == pytest.approx(posterior.quantile(0.975))
    assert result.findings.rows("mixture_weights", part="vague")[0]["posterior_weight"] == weight


def test_quantiles_of_tiny_rates():
    prior = priors.robust(priors.gamma(10, 1e5), priors.gamma(1, 1e4))
    found = prior.quantiles([0.001, 0.5, 0.975])
    chances = 0.8 * stats.gamma.cdf(found, 10, scale=1e-5) + 0.2 * stats.expon.cdf(found, scale=1e-4)
    assert chances == pytest.approx([0.001, 0.5, 0.975], rel=1e-10)


def test_a_bias_is_taken_off_on_the_log_odds():
    prior = priors.biased(priors.beta(30, 70), 0.2, 0.5)
    for risk in (0.1, 0.25, 0.5):
        exact = stats.beta(30, 70).expect(
            lambda x, risk=risk: stats.norm.cdf(logit(risk), logit(x) - 0.2, 0.5)
        )
        assert prior.cdf(risk) == pytest.approx(exact, abs=3e-5)


@pytest.mark.parametrize("events", [0, 10, 35])
def test_the_normalised_power_prior_of_a_risk(events):
    def joint(a, moment):
        first, second = 1 + 127 * a, 1 + 386 * a
        return np.exp(betaln(first + events + moment, second + 40 - events) - betaln(first, second))

    total, mean = (
        integrate.quad(joint, 0, 1, (moment,), epsabs=0, points=[0.01, 0.1])[0] for moment in (0, 1)
    )
    result = counterprior.single_arm(events, 40, priors="normalised_power(beta(128, 387))").findings
    discount = integrate.quad(lambda a: a * joint(a, 0), 0, 1, epsabs=0, points=[0.01, 0.1])[0] / total
    assert result.rows("posterior")[0]["mean"] == pytest.approx(mean / total, rel=1e-4)
    assert result.rows("discount")[0]["posterior_mean"] == pytest.approx(discount, rel=1e-3)


def test_a_uniform_discount_of_a_normal_has_no_variance():
    assert priors.normalised_power(priors.normal(0, 1)).sd == np.inf
    assert priors.normalised_power(priors.normal(0, 1), priors.beta(4, 4)).sd == pytest.approx(
        (7 / 3) ** 0.5, rel=1e-3
    )


@pytest.mark.parametrize(("events", "n"), [([0, 0], [40, 25]), ([20], [20]), ([2, 38, 20], [40, 40, 40])])
def test_no_responders_or_all_against_a_plain_grid(events, n):
    theta, tau = np.linspace(-16, 16, 321), np.arange(0.1, 3, 0.2)
    # The prior of tau is a half-normal on a midpoint grid, which is exact for an even integrand.
    kernel = stats.norm.pdf(theta[:, None], theta, tau[:, None, None])
    weights = stats.norm.pdf(tau, 0, 0.5)[:, None] * stats.norm.pdf(theta, 0, 2)
    for responders, size in zip(events, n, strict=True):
        weights = weights * (kernel @ stats.binom.pmf(responders, size, expit(theta)))
    density = np.einsum("tm,tmx->x", weights, kernel)
    prior = meta_analytic_predictive(read_history({"events": events, "n": n}), Normal(0, 2), HalfNormal(0.5))
    assert prior.mean == pytest.approx(np.average(expit(theta), weights=density), abs=2e-4)
    assert prior.population.predicted.mean == pytest.approx(np.average(theta, weights=density), abs=3e-3)


def test_borrowing_first_equals_analysing_all_together():
    y, se, stated = [-51, -49, -36, -90], [10, 7, 5, 18], {"effect": Normal(0, 88), "tau": HalfNormal(22)}
    prior = meta_analytic_predictive(read_history({"mean": y, "se": se}), *stated.values())
    together = pairwise([*y, 10], [*se, 12]).fit(stated)["study[5]"]
    found = update(prior, NormalEstimate(10, 12)).posterior
    assert found.interval() == pytest.approx(together.interval(), abs=0.03)


def test_the_protocol_mixture_is_short_repeatable_and_as_close_as_it_says():
    first, second = (
        meta_analytic_predictive(read_history(SPONDYLITIS), Normal(0, 2), HalfNormal(1)) for _ in "12"
    )
    assert repr(first) == repr(second)
    written = priors.resolve(format(first.protocol.parts.distribution(), ".12g"))
    risks = np.linspace(0.01, 0.9, 500)
    gap = np.abs(written.cdf(risks) - first.population.predicted.cdf(logit(risks))).max()
    assert len(written.parts) == 3
    assert gap == pytest.approx(first.protocol.error, rel=0.05)


def test_earlier_trials_give_their_controls_or_their_effects():
    arm = with_file(TRIALS, parameter="control", unit=PATIENTS)
    assert priors.resolve("pooled('earlier.csv')", arm) == Beta(321, 1361)
    assert priors.resolve("pooled('earlier.csv', arm='drug')", arm) == Beta(601, 1121)
    events, n = (np.array(TRIALS[key])[[[1, 2, 5], [0, 3, 4]]] for key in ("events", "n"))
    y, se = np.subtract(*logit(events / n)), np.sqrt((1 / events + 1 / (n - events)).sum(axis=0))
    large_sample = pairwise(y, se).fit({"effect": Normal(0, 4), "tau": HalfNormal(0.5)})["predicted"]
    effect = with_file(TRIALS, scale="log", measure="OR")
    prior = priors.resolve("historical('earlier.csv', normal(0, 4), half_normal(0.5))", effect)
    assert prior.interval(0.8) == pytest.approx(large_sample.interval(0.8), abs=0.015)


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ({"events": [30], "n": [20]}, "historical('earlier.csv')", "30 events but only 20"),
        ({"events": [3], "exposure": [20]}, "historical('earlier.csv')", "with events and n"),
        (SPONDYLITIS, "historical('earlier.csv', tau=flat())", "proper prior"),
        (SPONDYLITIS, "historical('earlier.csv', parts=0)", "from 1 to 16"),
        (TRIALS, "historical('earlier.csv', arm='Placebi')", 'Did you mean "Placebo"'),
        ({"events": [0, 0], "n": [9, 9]}, "historical('earlier.csv', mean=flat())", "no study bounds"),
        (SPONDYLITIS, "robust(beta(2, 3), beta(1, 1), vague_weight=20)", "from 0 to 1"),
        (SPONDYLITIS, "normalised_power(beta(2, 3), normal(0, 1))", "between 0 and 1"),
    ],
)
def test_bad_input(table, text, message):
    with pytest.raises(InputError, match=message):
        priors.resolve(text, with_file(table, parameter="control", unit=PATIENTS))


def after_agreeing_studies(tmp_path, events, n, tau, within="{}"):
    """Six large studies that agree on a risk of 25%, and then a new arm."""
    (tmp_path / "earlier.csv").write_text("events,n\n" + "250,1000\n" * 6)
    prior = f"historical('{(tmp_path / 'earlier.csv').as_posix()}', normal(0, 2), half_normal({tau}))"
    evidence = {"kind": "single-arm", "events": events, "n": n}
    return counterprior.run(
        {"evidence": evidence, "priors": {"H": {"risk": within.format(prior)}}, "checks": {"run": False}}
    )


def test_a_conflict_is_resolved_by_the_exact_tail_of_the_prior(tmp_path):
    grid, taus = np.linspace(-4, 4, 801), np.linspace(0.02, 2.5, 125)
    study, prior = stats.binom.pmf(250, 1000, expit(grid)), 0
    for tau in taus:
        kernel = stats.norm.pdf(grid[:, None], grid, tau)
        prior += stats.norm.pdf(tau, 0, 0.5) * kernel @ (stats.norm.pdf(grid, 0, 2) * (kernel @ study) ** 6)
    density = prior * stats.binom.pmf(34, 40, expit(grid))
    result = after_agreeing_studies(tmp_path, 34, 40, 0.5)
    assert result.table("posterior")["mean"].item() == pytest.approx(
        np.average(expit(grid), weights=density), abs=0.004
    )


def test_data_beyond_the_reach_of_the_mixture_are_warned_of(tmp_path):
    assert not after_agreeing_studies(tmp_path, 20, 40, 0.125).warnings
    (warning,) = after_agreeing_studies(tmp_path, 950, 1000, 0.05).warnings
    assert "no longer follows it" in warning


def test_the_mixture_is_checked_inside_a_robust_prior_too(tmp_path):
    assert not after_agreeing_studies(tmp_path, 950, 1000, 0.05, "robust({}, beta(1, 1))").warnings
    (warning,) = after_agreeing_studies(tmp_path, 950, 1000, 0.05, "robust({}, beta(250, 750))").warnings
    assert "give the vague part more width" in warning


def test_recipes_take_the_headers_that_their_refusal_asks_for(tmp_path):
    table = {"Remitted": [3, 5], "Failed": [17, 25], "Enrolled": [20, 30]}
    for context in (with_file(table, parameter="control", unit=PATIENTS), with_file(table)):
        with pytest.raises(InputError, match=r"columns=\{'events': '(HEADER|Remitted)'\}"):
            priors.resolve("historical('earlier.csv')", context)
    named = "('earlier.csv', columns={'events': 'Remitted', 'n': 'Enrolled'})"
    assert priors.resolve(f"pooled{named}", context) == Beta(9, 43)
    remitted, failed = (
        priors.resolve(f"historical{text}", context) for text in (named, named.replace("Remitted", "Failed"))
    )
    assert remitted.mean + failed.mean == pytest.approx(1, abs=1e-3)
    (tmp_path / "earlier.csv").write_text("Remitted,Enrolled\n3,20\n5,30\n")
    result = counterprior.run(
        {
            "evidence": {"kind": "single-arm", "events": 2, "n": 10},
            "community": "ladder" + named.replace("earlier.csv", (tmp_path / "earlier.csv").as_posix()),
            "checks": {"run": False},
        }
    )
    assert result.findings.rows("posterior", prior="Full pooling")[0]["mean"] == pytest.approx(11 / 62)


def test_jeffreys_can_be_the_vague_part_of_a_risk():
    stated = priors.robust(Beta(11, 32), priors.jeffreys())
    assert stated.cdf(0.6) == pytest.approx(
        0.8 * stats.beta.cdf(0.6, 11, 32) + 0.2 * stats.beta.cdf(0.6, 0.5, 0.5)
    )


def test_a_source_is_described_from_inside_other_recipes(tmp_path):
    (tmp_path / "rates.csv").write_text("events,exposure\n2,20000\n0,9000\n6,41000\n")
    file = (tmp_path / "rates.csv").as_posix()
    result = counterprior.run(
        {
            "evidence": {"kind": "single-arm", "events": 1, "exposure": 5000},
            "dials": {"lambda": {"value": 1, "from": 0.5, "to": 1}},
            "priors": {"H": {"rate": f"discount(historical('{file}', tau=half_normal(lambda)), 0.9)"}},
            "checks": {"run": False},
        }
    )
    assert result.table("historical_studies").events.tolist() == [2, 0, 6]
    assert any("variance may be infinite" in warning for warning in result.warnings)
