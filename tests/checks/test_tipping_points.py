import numpy as np
import pytest
from scipy import optimize, stats

import counterprior
from counterprior.checks.credibility import credibility
from counterprior.checks.tipping import against, scan
from counterprior.report.plot import plot

TRIAL = {"kind": "trial", "measure": "OR", "log_estimate": -0.2, "se": 0.15}


def chance_of_benefit(mean, sd, y=-0.2, se=0.15):
    precision = sd**-2 + se**-2
    return stats.norm.cdf(0, (mean / sd**2 + y / se**2) / precision, precision**-0.5)


def analyse(prior, conclusion="ratio < 1", **ranges):
    dials = {
        name: {"value": (lower + upper) / 2, "from": lower, "to": upper}
        for name, (lower, upper) in ranges.items()
    }
    question = {"conclusion": conclusion, "better": "lower"}
    return counterprior.run(
        {"evidence": TRIAL, "question": question, "dials": dials, "priors": {"P": {"effect": prior}}}
    )


def test_every_crossing_of_a_wavy_function_is_found():
    found = scan(lambda x: against(np.sin(x), 0.999), 0, 20)
    peaks, reach = np.pi / 2 + 2 * np.pi * np.arange(3), np.arccos(0.999)
    assert [c.value for c in found.crossings] == pytest.approx(
        np.ravel([peaks - reach, peaks + reach], order="F")
    )


def test_an_answer_that_leads_only_between_two_grid_points_is_found():
    found = scan(lambda x: np.stack([0.51 - x, np.full_like(x, 0.001), x - 0.51]), 0, 1)
    assert [(c.below, c.above) for c in found.crossings] == [(0, 1), (1, 2)]
    assert [c.value for c in found.crossings] == pytest.approx([0.509, 0.511])


def test_a_stretch_that_cannot_be_computed_is_neither_a_crossing_nor_a_pass():
    found = scan(lambda x: against(np.where(abs(x - 0.5) < 0.11, np.nan, x), 0.5), 0, 1)
    assert not found.crossings
    assert found.unknown == [pytest.approx((0.375, 0.625))]


def test_a_discount_tips_where_the_closed_form_does():
    result = analyse("discount(normal(-0.3, 0.1), a0)", a0=(0, 1))
    (row,) = result.findings.rows("tipping", dial="a0")
    assert row["value"] == pytest.approx(
        optimize.brentq(lambda a: chance_of_benefit(-0.3, 0.1 / a**0.5) - 0.975, 1e-6, 1)
    )
    assert (row["statement"], row["above"]) == ("ratio < 1", "holds")
    assert any("holds only when a0 is above" in sentence for sentence in result.summary)
    assert plot(result.findings, "tipping-1").axes


def test_a_conclusion_that_holds_only_in_the_middle_has_two_rows():
    # The prior is alone at the narrow end and the data at the wide end; together they are enough.
    rows = analyse("normal(-1.6 * s, s)", s=(0.001, 10)).findings.rows("tipping", dial="s")
    expected = [
        optimize.brentq(lambda s: chance_of_benefit(-1.6 * s, s) - 0.975, *ends)
        for ends in ((0.001, 0.15), (0.15, 10))
    ]
    assert [row["value"] for row in rows] == pytest.approx(expected)


def test_a_dial_in_the_conclusion_itself_tips_at_the_quantile():
    (row,) = analyse("flat()", "ratio < margin", margin=(0.5, 2)).findings.rows("tipping", dial="margin")
    assert row["value"] == pytest.approx(np.exp(-0.2 + 0.15 * stats.norm.ppf(0.975)))


def test_a_dial_that_never_tips_says_so():
    findings = analyse("normal(0, s)", s=(0.1, 2), idle=(0, 1)).findings
    for dial in "s", "idle":
        (row,) = findings.rows("tipping", dial=dial)
        assert row["value"] is None and row["note"].startswith("Never changes")


def test_two_dials_give_a_map():
    findings = analyse("normal(m, s)", m=(-0.5, 0.2), s=(0.05, 0.5)).findings
    x, y, chance, holds = np.array(
        [[row[key] for key in ("x", "y", "probability", "holds")] for row in findings.rows("tipping_map")]
    ).T
    assert chance == pytest.approx(chance_of_benefit(x, y))
    assert (holds == (chance >= 0.975)).all() and 0 < holds.mean() < 1
    assert plot(findings, "tipping-map-1").axes


def test_a_trial_gets_a_map_of_normal_priors_unasked():
    findings = counterprior.run({"evidence": TRIAL}).findings
    centre, sd, chance = np.array(
        [[row[key] for key in ("centre", "sd", "probability")] for row in findings.rows("prior_map")]
    ).T
    assert chance == pytest.approx(chance_of_benefit(centre, sd))


def critical(evidence, **tables):
    return counterprior.run(
        {"evidence": {"kind": "trial", "measure": "OR", **evidence}, "priors": {"P": "flat()"}, **tables}
    ).findings.rows("credibility")[0]


def test_the_scepticism_limit_of_recovery():
    """Held, Matthews, Ott and Pawel (2022), Research Synthesis Methods 13:295."""
    row = critical({"treatment": {"events": 95, "n": 324}, "control": {"events": 283, "n": 683}})
    assert (round(-row["limit"], 3), *np.exp([row["lower"], row["upper"]]).round(2)) == (0.178, 0.84, 1.19)
    assert (round(row["variance_ratio"], 2), round(row["credibility_ratio"], 2)) == (0.39, 3.27)
    assert (round(row["events_per_arm"]), round(row["non_events_per_arm"])) == (389, 648)


def test_the_critical_odds_ratio_of_great():
    """Spiegelhalter, Abrams and Myles (2004) give 0.10 from the interval; it is unstable so near the threshold."""
    published = critical({"estimate": (0.24 * 0.97) ** 0.5, "lower": 0.24, "upper": 0.97})
    assert np.exp(published["limit"]) == pytest.approx(0.096424, abs=1e-5)
    arms = {"treatment": {"events": 13, "n": 163}, "control": {"events": 23, "n": 148}}
    counted = critical(arms, likelihoods={"Normal": "normal(correction=0.5)"})
    assert np.exp(counted["limit"]) == pytest.approx(0.074009, abs=1e-5)


@pytest.mark.parametrize("y", [-0.5, -0.2, -0.01])
def test_the_critical_prior_leaves_exactly_the_certainty(y):
    found = credibility(y, 0.15)
    assert chance_of_benefit(found.prior.mean, found.prior.sd, y) == pytest.approx(0.975)
    assert found.prior.quantile(0.025) == pytest.approx(found.limit)


def test_no_enthusiast_is_offered_for_an_estimate_on_the_side_of_harm():
    row = critical({"log_estimate": 0.1, "se": 0.15}, question={"better": "lower"})
    assert row["limit"] is None and "side of harm" in row["note"]


def test_a_dial_may_start_at_a_limit_that_is_not_itself_a_prior():
    findings = analyse("normal(-0.2, s)", s=(0, 5000)).findings
    (row,) = findings.rows("tipping", dial="s")
    assert row["value"] == pytest.approx(
        optimize.brentq(lambda s: chance_of_benefit(-0.2, s) - 0.975, 0.01, 9)
    )
    assert "could not" not in row["note"]


@pytest.mark.parametrize(
    ("result", "likelihood", "challenge"),
    [
        ("2/100 vs 11/102", "binomial()", "sceptical"),
        ("0/40 vs 5/40", "binomial()", "sceptical"),
        ("9/40 vs 5/40", "binomial()", "advocacy"),
        ("RR 0.8 (95% CI 0.66-0.97)", "student_t(4)", "advocacy"),
    ],
)
def test_the_critical_prior_that_is_reported_holds_under_the_analysis_own_likelihood(
    result, likelihood, challenge
):
    def under(prior):
        return counterprior.trial(
            result, measure="RR", priors=[prior], likelihoods=[likelihood], checks={"run": False}
        )

    row = under("normal(0, 1)").findings.rows("credibility")[-1]
    below = under(f"normal({row['mean']}, {row['sd']})").fit()["effect"].cdf(0)
    assert (row["challenge"], max(below, 1 - below)) == (challenge, pytest.approx(0.975, abs=1e-5))


def test_a_tipping_point_names_its_likelihood_where_there_are_several():
    result = counterprior.trial(
        "HR 0.70 (0.52-0.94)",
        better="lower",
        priors={"Sceptical": "normal(0, width)", "Flat": "flat()"},
        likelihoods={"Normal": "normal()", "Heavy": "student_t(df=3)"},
        dials={"width": {"value": 1, "from": 0.05, "to": 2}},
    )
    said = [sentence for sentence in result.summary + result.details if "holds only when" in sentence]
    assert said[0].startswith('Under "Sceptical" with the likelihood "Normal", the conclusion')
