"""`[decision]` on every kind of evidence, and cost-effectiveness."""

import numpy as np
import pytest
from scipy import stats

import counterprior
from counterprior import InputError

# Under the flat prior the gain is Normal(0.5, 0.2), and under the other Normal(0.25, 0.2/√2).
TRIAL = {
    "evidence": {"kind": "trial", "measure": "MD", "estimate": 0.5, "se": 0.2},
    "priors": {"Flat": "flat()", "Doubting": "normal(0, 0.2)"},
    "checks": {"run": False},
}
ECONOMICS = {
    "willingness_to_pay": 1000,
    "inputs": {"price": "normal(400, 150)"},
    "cost": {"wait": 0, "treat": "price", "worse": 500},
    "effect": {"wait": 0, "treat": "effect", "worse": -5},
}


def decide(decision, **changes):
    return counterprior.run(TRIAL | {"decision": decision} | changes)


def test_the_prior_is_named_as_the_cause():
    result = decide(
        {"negligible": 20, "utility": {"treat": "1000 * gain - 400", "wait": "0"}},
        quantities={"gain": "effect"},
    )
    treat = result.table("decision").query("action == 'treat'")
    assert treat.expected_utility.tolist() == pytest.approx([100, -150], abs=0.05)
    assert treat.p_best.tolist() == pytest.approx(stats.norm.cdf([0.5, -0.75 * 2**0.5]), abs=1e-4)
    (verdict,) = result.findings.rows("decision_verdict")
    assert (verdict["verdict"], verdict["cause"], verdict["model_average_action"]) == (
        "winner changes, material regret",
        "prior",
        None,
    )


def test_cost_effectiveness_against_its_closed_form():
    findings = decide(ECONOMICS).findings
    wait, treat, worse = findings.rows("economics", prior="Flat")
    assert [row["status"] for row in (wait, treat, worse)] == ["cheapest", "efficient", "dominated"]
    assert (treat["icer"], treat["incremental_net_benefit"]) == pytest.approx((800, 100), abs=0.1)
    assert treat["incremental_net_benefit_upper"] == pytest.approx(100 + 1.96 * 250, abs=8)
    assert (worse["icer"], worse["note"]) == (None, "dominated by the comparator")
    assert [row["value"] for row in findings.rows("tipping", dial="willingness_to_pay")] == pytest.approx(
        [800, 1600], abs=0.3
    )
    for row in findings.rows("acceptability", prior="Flat", action="treat")[1:]:
        mean, sd = row["willingness_to_pay"] * 0.5 - 400, np.hypot(row["willingness_to_pay"] * 0.2, 150)
        assert row["p_best"] == pytest.approx(stats.norm.cdf(mean / sd), abs=4 * 0.5 / 256)
        assert row["evpi"] == pytest.approx(
            sd * stats.norm.pdf(mean / sd) - abs(mean) * stats.norm.cdf(-abs(mean) / sd),
            abs=4 * 0.6 * sd / 256,
        )


def test_dials_in_a_prior_an_input_and_the_willingness_to_pay():
    dials = {
        "a0": {"value": 0.1, "from": 0, "to": 1},
        "list_price": {"value": 400, "from": 0, "to": 900},
        "limit": {"value": 1000, "from": 0, "to": 5000},
    }
    decision = ECONOMICS | {"willingness_to_pay": "limit", "inputs": {"price": "normal(list_price, 150)"}}
    rows = decide(decision, dials=dials, priors={"Part": "discount(normal(0, 0.2), a0)"}).findings.rows(
        "tipping", statement="best action"
    )
    # The posterior mean is 0.5/(1 + a0).
    assert {row["dial"]: row["value"] for row in rows} == pytest.approx(
        {"a0": 0.25, "list_price": 500 / 1.1, "limit": 880}, rel=1e-3
    )


def test_a_users_own_function_cannot_change_the_draws_that_it_is_given():
    def utility(draws):
        gain = draws["effect"]
        gain *= draws["scale"]
        return {"treat": gain - 400, "wait": 0}

    result = decide({"utility": utility}, dials={"scale": {"value": 1000, "from": 0, "to": 3000}})
    assert result.table("decision").expected_utility[0] == pytest.approx(100, abs=0.05)
    assert [
        row["value"] for row in result.findings.rows("tipping", statement="best action")
    ] == pytest.approx([800, 1600], rel=1e-3)


def test_draws_are_used_as_they_are_and_a_prior_that_needs_a_refit_gives_no_number():
    gain = np.random.default_rng(0).normal(0.5, 0.2, 4000)
    priors = {
        "Fitted": {"gain": "normal(0, 10)"},
        "Mild": {"gain": "normal(0, 0.5)"},
        "Far": {"gain": "normal(-3, 0.05)"},
    }
    result = counterprior.draws(
        {"gain": gain},
        fitted_priors={"gain": "normal(0, 10)"},
        priors=priors,
        decision={"utility": {"treat": "gain - 0.3", "wait": 0}},
    )
    rows = {row["prior"]: row for row in result.findings.rows("decision", action="treat")}
    assert rows["Fitted"]["p_best"] == pytest.approx(np.mean(gain > 0.3))
    assert rows["Mild"]["expected_utility"] == pytest.approx(
        0.5 / 1.16 - 0.3, abs=4 * rows["Mild"]["margin_error"]
    )
    assert (rows["Far"]["reliable"], rows["Far"]["expected_utility"]) == (False, None)
    assert any("Whether the decision survives is not established" in sentence for sentence in result.summary)


def test_the_reference_of_a_network_is_an_action_too():
    studies = {
        "study": list("112233"),
        "treatment": list("ABACBC"),
        "mean": [0, 1, 0, 2, 0, 1],
        "se": [0.5] * 6,
    }
    result = counterprior.network(
        studies,
        measure="MD",
        effects="common",
        reference="A",
        priors="flat()",
        decision={"highest": "effect", "cost": {"B": 3, "C": 3}},
    )
    found = result.table("decision")
    assert dict(zip(found.action, found.expected_utility, strict=True)) == pytest.approx(
        {"A": 0, "B": -2, "C": -1}, abs=1e-3
    )


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({}, "states no utility"),
        ({"utilty": {}}, 'Did you mean "utility"'),
        ({"utility": {"treat": "effect"}}, "at least two actions"),
        ({"utility": {"treat": "efect", "wait": 0}}, 'action "treat".*Did you mean "effect"'),
        ({"utility": {"treat": True, "wait": 0}}, "number or a formula"),
        ({"utility": {"treat": "log(effect)", "wait": 0}}, "infinite or undefined"),
        ({"utility": lambda draws: draws["effect"]}, "not a dict"),
        ({"utility": {"treat": lambda draws: draws["effect"][:5], "wait": 0}}, "one for each"),
        ({"highest": "effect"}, "no quantities"),
        ({"effect": {"a": 1, "b": 0}}, "net monetary benefit needs"),
        (ECONOMICS | {"utility": {}}, "Keep one"),
        (ECONOMICS | {"cost": {"treat": 1}}, 'no cost for "wait"'),
        (ECONOMICS | {"inputs": {"price": "flat()"}}, "proper distribution"),
        (ECONOMICS | {"inputs": {"effect": "normal(0, 1)"}}, "already names"),
        (ECONOMICS | {"define": {"a": "b", "b": "a"}}, "before that is defined"),
        (ECONOMICS | {"willingness_to_pay": -1}, "zero or more"),
        (ECONOMICS | {"stages": {"drop_below": 0.1}}, 'kind = "arms"'),
    ],
)
def test_a_bad_section_is_refused(decision, message):
    with pytest.raises(InputError, match=message):
        decide(decision)


def test_a_decision_beside_borrowing():
    result = decide(
        {"utility": {"treat": "effect", "wait": 0.3}},
        priors={"Robust": "robust(normal(0.5, 0.1), normal(0.5, 1))"},
        question={"better": "higher"},
    )
    assert result.findings.rows("winners")[0]["margin"] == pytest.approx(0.2, abs=1e-4)


def test_the_funding_example():
    result = counterprior.example("cost-effectiveness")
    assert result.table("winners").winner.tolist() == ["Anti-infective", "Standard", "Standard"]
    # Net benefit falls one for one with the price, so it tips where the margin is used up.
    margin = result.findings.rows("winners")[0]["margin"]
    assert result.findings.rows("tipping", dial="price")[0]["value"] == pytest.approx(120 + margin, rel=1e-6)
    for name in ("cost-effectiveness-plane", "acceptability", "evpi"):
        assert result.plot(name).axes


def test_two_dials_map_the_best_action():
    dials = {"sd": {"value": 0.2, "from": 0.05, "to": 0.5}, "price": {"value": 400, "from": 0, "to": 600}}
    result = decide(
        {"utility": {"treat": "1000 * effect - price", "wait": "0"}},
        dials=dials,
        priors={"P": "normal(0, sd)"},
    )
    cells = result.table("decision_map")
    gain = 500 * cells.x**2 / (cells.x**2 + 0.2**2) - cells.y
    assert (len(cells), cells.x_dial[0], cells.y_dial[0]) == (441, "sd", "price")
    assert cells.margin.tolist() == pytest.approx(gain.abs().tolist(), abs=0.05)
    clear = gain.abs() > 0.05
    assert cells.winner[clear].tolist() == np.where(gain[clear] > 0, "treat", "wait").tolist()
    legend = result.plot("decision-map-1").legends[0]
    assert {text.get_text() for text in legend.get_texts()} == {"treat", "wait", "As stated"}


def test_rounding_error_does_not_break_a_tie():
    twins = {"arm": ["A", "A", "B", "B"], "y": [0, 1, 1, 0]}
    result = counterprior.arms(twins, control="A", better="lower")
    assert result.table("winners").winner.tolist() == ["A", "A"]
    assert result.table("decision_verdict").verdict.item() == "stable"


def test_a_narrow_step_in_a_utility_is_not_taken_for_a_line():
    utility = {"A": "arm[A] - 100 * (abs(arm[A] - 0.1) < 0.0005)", "B": "arm[B]"}
    arms = {"arm": ["A", "B"], "events": [0, 3], "n": [5, 20]}
    result = counterprior.arms(arms, priors={"Uniform": "beta(1, 1)"}, decision={"utility": utility})
    chance = np.diff(stats.beta.cdf([0.0995, 0.1005], 1, 6)).item()
    assert result.table("decision").expected_utility[0] == pytest.approx(1 / 7 - 100 * chance, abs=0.01)


@pytest.mark.parametrize(
    ("worth", "winner", "step"),
    [
        (50, "cheap", 'Against "cheap", "middle" costs 100 more'),
        (200, "middle", "an ICER of 100 "),
        (1000, "dear", "an ICER of 400 "),
    ],
)
def test_the_summary_quotes_the_icer_on_the_frontier(worth, winner, step):
    cost, effect = (
        {"none": 250, "cheap": 100, "middle": 200, "dear": 600},
        {"cheap": 1, "middle": 2, "dear": 3},
    )
    summary = " ".join(
        decide({"willingness_to_pay": worth, "cost": cost, "effect": {"none": 0, **effect}}).findings.summary
    )
    assert f'The most cost-effective action is "{winner}"' in summary
    assert step in summary
    assert 'Against "none"' not in summary


def test_a_lead_within_numerical_error_is_called_a_tie():
    inputs = {"b": "multivariate_normal([0, 0], [[10000, 8000], [8000, 10000]])"}
    result = decide({"inputs": inputs, "utility": {"treat": "b[1] + b[2] + 0 * effect", "none": "0"}})
    assert "tied with" in " ".join(result.summary)
