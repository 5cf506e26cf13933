"""Input that is valid but would mislead is refused, or pointed out."""

import pytest

import counterprior
from counterprior import InputError, priors

RATIO, RISKS = "RR 0.87 (95% CI 0.75-1.01)", "RD -0.03 (95% CI -0.05 to -0.01)"


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"result": RATIO, "priors": ["published('OR 0.8 (0.7-0.91)')"]}, "only for rare events"),
        ({"result": RISKS, "baseline_risk": 0.02}, "outside 0 to 100%"),
        ({"result": "RR 1.87 (95% CI 1.25-2.8)", "baseline_risk": 0.6}, "outside 0 to 100%"),
        ({"result": "RD -0.5 (95% CI -0.9 to -0.1)"}, "read as a proportion"),
    ],
)
def test_a_likely_slip_is_pointed_out(keys, warning):
    assert warning in " ".join(counterprior.trial(**keys).findings.warnings)


@pytest.mark.parametrize("result", [RATIO, RISKS])
def test_sound_input_draws_no_warning(result):
    keys = {"priors": [f"published('{result}')"], "conclusion": "effect < 0", "baseline_risk": 0.2}
    assert counterprior.trial(result, **keys).findings.warnings == []


@pytest.mark.parametrize(
    ("prior", "message"),
    [("sceptical(-5)", "is a proportion"), ("published('MD -4 (95% CI -6 to -2)')", "cannot stand for")],
)
def test_a_prior_in_other_units_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        counterprior.trial(RISKS, priors=[prior])


def test_an_interval_that_cannot_be_matched_is_refused():
    with pytest.raises(InputError, match="too narrow"):
        priors.beta(lower=0.5, upper=0.50001)


def test_priors_that_agree_on_no_benefit_may_differ_on_harm():
    summary = " ".join(counterprior.trial("RR 1.5 (95% CI 1.2-1.9)", better="lower", meaningful=0.9).summary)
    assert (
        "Whether harm is shown depends on the prior" in summary
        and 'not under the prior "Sceptical"' in summary
    )


def test_a_stated_uniform_control_risk_is_said_to_tilt_a_rare_events_ratio():
    result = counterprior.trial(
        "3/1000 vs 3/1000", measure="RR", priors={"U": {"effect": "flat()", "control": "flat()"}}
    )
    # The arms are then near Gamma(3) and Gamma(4), and P(Beta(3, 4) < ½) is 42/64.
    assert result.fit()["ratio"].cdf(1) == pytest.approx(42 / 64, abs=1e-3)
    assert "the ratio comes out too low" in " ".join(result.summary)


def test_a_fall_without_a_sign_is_not_read_as_a_rise():
    with pytest.raises(InputError, match="no minus sign"):
        counterprior.trial("Pain fell by 1.2 points more with acupuncture (95% CI 0.4 to 2.0)")
    with pytest.raises(InputError, match="no minus sign"):
        counterprior.trial("Pain fell more with acupuncture (mean difference 1.2, 95% CI 0.4 to 2.0)")
