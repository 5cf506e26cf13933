"""Reweighting against a rerun of the model, and tipping points against closed forms."""

import numpy as np
import pytest

import counterprior

ROWS = 10_000
DRAWN = {"gain": "normal(0.1, 0.04)", "price": "gamma(mean=1500, sd=300)", "ratio": "log_normal(0, 0.2)"}


def sheet(seed=0, count=ROWS, gain=(0.1, 0.04), price=(1500, 300)):
    rng = np.random.default_rng(seed)
    inputs = {
        "gain": rng.normal(*gain, count),
        "price": rng.gamma((price[0] / price[1]) ** 2, price[1] ** 2 / price[0], count),
        "ratio": rng.lognormal(0, 0.2, count),
        "bystander": rng.random(count),
    }
    return inputs | {
        "incremental cost": inputs["price"] * inputs["ratio"],
        "incremental QALYs": inputs["gain"],
    }


def psa(data, **options):
    return counterprior.psa(data, **{"willingness_to_pay": 20_000} | options)


def test_reweighting_agrees_with_a_rerun_within_its_stated_error():
    others = {
        "Weaker": ({"gain": "normal(0.07, 0.03)"}, {"gain": (0.07, 0.03)}),
        "Dearer": ({"price": "gamma(mean=1750, sd=300)"}, {"price": (1750, 300)}),
        "Both": (
            {"gain": "normal(0.12, 0.04)", "price": "gamma(mean=1400, sd=250)"},
            {"gain": (0.12, 0.04), "price": (1400, 250)},
        ),
    }
    ordered = {name: x[np.argsort(sheet()["gain"])] for name, x in sheet().items()}
    table = psa(ordered, drawn_from=DRAWN, priors={name: on for name, (on, _) in others.items()}).table(
        "decision"
    )
    for name, (_, changes) in others.items():
        rerun = sheet(1, 500_000, **changes)
        gain = 20_000 * rerun["incremental QALYs"] - rerun["incremental cost"]
        row = table[(table.prior == name) & (table.action == "Intervention")].iloc[0]
        assert abs(row.expected_utility - gain.mean()) < 3 * row.margin_error < 60
        assert abs(row.p_best - (gain > 0).mean()) < 3 * row.p_best_error
        assert abs(row.evpi - np.maximum(gain, 0).mean() + max(gain.mean(), 0)) < 3 * row.evpi_error


@pytest.mark.parametrize("far", ["normal(-0.05, 0.04)", "normal(0.1, 0.12)", "uniform(1, 2)"])
def test_what_weights_cannot_reach_gets_no_number_and_no_reassurance(far):
    result = psa(
        sheet(), drawn_from=DRAWN, priors={"Far": {"gain": far}, "Near": {"gain": "normal(0.11, 0.04)"}}
    )
    assert result.table("decision").query("prior == 'Far'").expected_utility.isna().all()
    assert result.table("overall_verdict").verdict[0] == "not established"
    assert "run the model again" in result.summary[-1]


def test_inputs_that_were_drawn_together_change_one_at_a_time():
    data = sheet()
    data["twin"] = 0.6 * (data["gain"] - 0.1) / 0.04 + 0.8 * np.random.default_rng(5).normal(size=ROWS)
    priors = {"Both": {"gain": "normal(0.09, 0.04)", "twin": "normal(0.2, 1)"}}
    result = psa(data, drawn_from={**DRAWN, "twin": "normal(0, 1)"}, priors=priors)
    assert "one at a time" in result.table("precision").note[1]
    assert any("is correlated with" in each for each in result.warnings)


def test_inputs_are_ranked_by_the_move_that_changes_the_choice():
    table = psa(sheet()).table("input_shifts").set_index("input")
    ratio = np.exp(0.02)
    exact = {"gain": 1500 * ratio / 20_000, "ratio": 2000 / 1500, "price": 2000 / ratio}
    assert list(table.index[:1]) == ["gain"]
    for name, value in exact.items():
        assert abs(table.tips_at[name] - value) < 3 * table.error[name] < 0.05 * value
        assert table.winner[name] == "Comparator"
    assert table.status["bystander"] == "never tips"


def test_a_dial_finds_the_same_tipping_point():
    dials = {"m": {"value": 0.1, "from": 0.05, "to": 0.14}}
    result = psa(sheet(), drawn_from=DRAWN, priors={"Moved": {"gain": "normal(m, 0.04)"}}, dials=dials)
    tipping = result.table("tipping").set_index("dial")
    assert tipping.value["m"] == pytest.approx(1500 * np.exp(0.02) / 20_000, abs=0.0015)


def test_too_few_rows_withhold_the_verdict_and_say_how_many_are_needed():
    result = psa(sheet(count=300, gain=(0.08, 0.04)))
    row = result.table("precision").iloc[0]
    assert not row.enough
    assert row.rows_needed > 300
    assert "too few" in " ".join(result.summary)
    assert psa(sheet()).table("precision").enough[0]
