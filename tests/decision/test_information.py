"""EVPPI and EVSI against closed forms and mgcv; inputs that are drawn together; distributions in quantities."""

import csv
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import counterprior
from counterprior.decision import choose_from_draws
from counterprior.decision.information import Information, people_affected
from counterprior.errors import Ambiguous, InputError

HERE = Path(__file__).parent
ROWS = 10_000


def normal_gain(mean, sd):
    """E max(X, 0) − max(E X, 0) for a normal X."""
    return sd * stats.norm.pdf(mean / sd) - abs(mean) * stats.norm.sf(abs(mean) / sd)


def valued(gain, inputs):
    """A function from names to their EVPPI, and the EVPI, when one action gains `gain` over another."""
    utilities = np.stack([gain, 0 * gain])
    information = Information(utilities, np.full(gain.size, 1 / gain.size), inputs)
    evpi = choose_from_draws("ab", utilities).evpi
    return lambda *names: information.perfect([inputs[name] for name in names], names), evpi


def normals(seed, count=ROWS):
    return dict(zip("abcd", np.random.default_rng(seed).normal(size=(4, count)), strict=True))


@pytest.mark.parametrize(
    ("gain", "known", "exact"),
    [
        (lambda a, b, c, d: a + 0.5 * b, "a", normal_gain(0, 1)),
        (lambda a, b, c, d: a + 0.5 * b + 0.3, "b", normal_gain(0.3, 0.5)),
        (lambda a, b, c, d: a + 0.04 * b, "b", normal_gain(0, 0.04)),
        (lambda a, b, c, d: a + b + c - 0.2, "ab", normal_gain(0.2, 2**0.5)),
        (lambda a, b, c, d: a**2 - 1 + b, "a", 2 * stats.norm.pdf(1)),
        (lambda a, b, c, d: np.exp(a / 2 - 1 / 8) - 1 + b, "a", 2 * stats.norm.cdf(0.25) - 1),
        (lambda a, b, c, d: a * b + c, "ab", 1 / np.pi),
        (lambda a, b, c, d: a * b + c, "a", 0),
        (lambda a, b, c, d: a * b * c + d, "abc", (2 / np.pi) ** 1.5 / 2),
        (lambda a, b, c, d: (1 + a) * (1 + b) - 1, "a", normal_gain(0, 1)),
    ],
)
def test_evppi_is_within_three_percent_of_evpi_of_a_closed_form(gain, known, exact):
    """In root mean square over sheets: at a tie, the noise of a sheet's own mean is 1.3% of its EVPI."""
    found = [valued(gain(**inputs), inputs) for inputs in map(normals, range(5))]
    misses = [(evppi(*known).value - exact) / evpi for evppi, evpi in found]
    assert np.sqrt(np.mean(np.square(misses))) < 0.03


def test_inputs_that_play_no_part_are_worth_nothing_even_at_a_tie():
    rng = np.random.default_rng(2)
    inputs = {f"x{n}": rng.lognormal(0, 0.1 + n / 50, ROWS) for n in range(60)} | normals(3)
    gain = inputs["a"] * np.exp(inputs["b"])
    evppi, evpi = valued(gain - gain.mean(), inputs)
    assert max(evppi(f"x{n}").value for n in range(60)) <= 0.01 * evpi


def test_an_input_is_worth_what_it_tells_of_those_related_to_it():
    a, b, c, _ = normals(4).values()
    inputs = {"a": a, "proxy": 0.6 * a + 0.8 * b, "twin": 1 - a, "square": c**2, "c": c}
    evppi, evpi = valued(a + 0.2, inputs)
    assert evppi("proxy").value == pytest.approx(normal_gain(0.2, 0.6), abs=0.03 * evpi)
    assert evppi("twin").value == pytest.approx(evpi, rel=0.001)
    evppi, evpi = valued(c**2 - 1, inputs)
    assert evppi("c").value == pytest.approx(evpi, rel=0.01)


def test_a_switch_and_a_constant_are_inputs_too():
    inputs = normals(5)
    inputs |= {"switch": 1.0 * (inputs["b"] > 0), "fixed": np.ones(ROWS)}
    evppi, evpi = valued(inputs["a"] + 2 * inputs["switch"] - 1.2, inputs)
    assert evppi("switch").value == pytest.approx(0.4, abs=0.03 * evpi)
    assert evppi("fixed").value == 0


def test_the_stated_error_is_the_spread_between_sheets():
    found = [valued(x["a"] + x["b"] + 0.4, x)[0]("a") for x in (normals(seed, 1000) for seed in range(100))]
    values, errors = np.array([(each.value, each.error) for each in found]).T
    assert values.std() == pytest.approx(errors.mean(), rel=0.2)
    assert abs(values.mean() - normal_gain(0.4, 1)) < errors.mean() / 3


def test_evppi_agrees_with_mgcv():
    inputs, utilities = runpy.run_path(str(HERE / "evppi_models.py"))["draws"]()
    information = Information(utilities, np.full(ROWS, 1 / ROWS), inputs)
    evpi = choose_from_draws("abc", utilities).evpi
    for row in csv.DictReader((HERE / "data" / "mgcv.csv").read_text().splitlines()):
        names = row["inputs"].split()
        found = information.perfect([inputs[name] for name in names], names)
        assert found.value == pytest.approx(float(row["evppi"]), abs=0.02 * evpi), names


def decide(**decision):
    """A trial whose posterior is N(0.5, 1) under "Flat" and N(0.25, ½) under "Sceptical"."""
    priors = {"Flat": "flat()", "Sceptical": "normal(0, 1)"}
    quantities = decision.pop("quantities", None)
    arguments = {"estimate": 0.5, "se": 1, "measure": "MD", "better": "higher", "checks": {"run": False}}
    return counterprior.trial(**arguments, priors=priors, decision=decision, quantities=quantities)


def evppi_of(result, prior="Flat"):
    table = result.table("value_of_information")
    return table[table.prior == prior].set_index("inputs").evppi


def test_each_input_and_parameter_is_valued_under_each_prior_without_being_asked():
    inputs = {"price": "normal(20, 60)", "unused": "normal(0, 1)"}
    result = decide(utility={"treat": "100 * effect - price", "wait": 0}, inputs=inputs)
    for prior, mean, sd in ("Flat", 30, 100), ("Sceptical", 5, 100 / 2**0.5):
        exact = {"effect": normal_gain(mean, sd), "price": normal_gain(mean, 60)}
        assert evppi_of(result, prior).to_dict() == pytest.approx(exact, rel=0.01)


def test_groups_and_the_population():
    inputs = {"a": "normal(0, 30)", "b": "normal(0, 40)"}
    utility = {"treat": "100 * effect + a + b - 20", "wait": 0}
    result = decide(
        utility=utility, inputs=inputs, evppi=["a", ["a", "b"]], population=500, horizon=3, discount=0.1
    )
    assert evppi_of(result).to_dict() == pytest.approx(
        {"a": normal_gain(30, 30), "a, b": normal_gain(30, 50)}, rel=0.01
    )
    table = result.table("value_of_information")
    assert (table.population_evppi / table.evppi).tolist() == pytest.approx(
        [500 * (1 + 1 / 1.1 + 1 / 1.21)] * 4
    )
    assert people_affected(500, 3, 0) == 1500


def test_evsi_is_the_normal_closed_form():
    evsi = {"effect": "effect", "sd": 10, "patients": [40, 400, 4_000_000]}
    result = decide(
        utility={"treat": "100 * effect - price", "wait": 0}, inputs={"price": "normal(20, 60)"}, evsi=evsi
    )
    for row in result.table("sample_information").itertuples():
        mean, variance = (30, 1) if row.prior == "Flat" else (5, 0.5)
        spread = 100 * variance / (variance + 400 / row.patients) ** 0.5
        assert row.evsi == pytest.approx(normal_gain(mean, spread), rel=0.005)


@pytest.mark.parametrize("effect", ["effect", "ratio"])
def test_evsi_of_an_odds_ratio_is_that_of_simulated_counts(effect):
    decision = {"utility": {"treat": "100 * (0.8 - ratio)", "wait": 0}}
    decision["evsi"] = {"effect": effect, "control_risk": 0.3, "patients": 800}
    result = counterprior.trial(
        "OR 0.78 (0.527-1.154)", better="lower", priors="flat()", decision=decision, checks={"run": False}
    )
    # The control risk is unknown to the new trial, so its likelihood is that of the estimate.
    rng = np.random.default_rng(0)
    theta = rng.normal(np.log(0.78), 0.2, 400_000)
    odds = 0.3 / 0.7 * np.exp(theta)
    treated, control = rng.binomial(400, odds / (1 + odds)), rng.binomial(400, 0.3, theta.size)
    estimate = np.log(treated / (400 - treated) * (400 - control) / control)
    gains = (100 * (0.8 - np.exp(theta)))[np.argsort(estimate)].reshape(100, -1).mean(axis=1)
    exact = np.maximum(gains, 0).mean() - max(gains.mean(), 0)
    assert result.table("sample_information").evsi[0] == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize(
    ("more", "error", "message"),
    [
        ({"evppi": ["prise"]}, InputError, 'Did you mean "price"'),
        ({"population": 10}, InputError, "horizon"),
        ({"evsi": {"effect": "effect", "patients": 100}}, InputError, '"sd"'),
        ({"evsi": {"effect": "price", "patients": 100}}, Ambiguous, "log OR"),
        ({"evsi": {"effect": "price", "patients": 100, "measure": "OR"}}, InputError, "log OR"),
        ({"inputs": {"price": "dirichlet([1, -1])"}}, InputError, "zero or more"),
        ({"inputs": {"price": "multivariate_normal([0, 0], [[1, 2], [2, 1]])"}}, InputError, "positive"),
        ({"samples": {"price": np.linspace(0, 1, 500)}}, InputError, "already names"),
    ],
)
def test_what_cannot_be_valued_is_refused(more, error, message):
    with pytest.raises(error, match=message):
        decide(
            **{"utility": {"treat": "effect - price", "wait": 0}, "inputs": {"price": "normal(0, 1)"}} | more
        )


def test_joined_inputs_reach_a_users_function_with_their_dependence(tmp_path):
    x = np.random.default_rng(0).normal(size=4000)
    pd.DataFrame({"run": np.arange(4000), "x": x, "y": 2 * x}).to_csv(tmp_path / "psa.csv", index=False)
    inputs = {
        "p": "dirichlet({'well': 70, 'ill': 20, 'never': 0, 'dead': 10})",
        "b": "multivariate_normal([1, 2], sd=[1, 3], correlation=-0.5)",
    }
    seen = []

    def model(draws):
        seen.append({name: draws[name] for name in draws})
        return {"treat": draws["effect"] + draws["b[1]"] + draws["b[2]"] + draws["y"] - 3, "wait": 0}

    result = decide(utility=model, inputs=inputs, samples=str(tmp_path / "psa.csv"), evppi=["b", "x"])
    draws = seen[0]
    shares = np.stack([draws[f"p[{name}]"] for name in ("well", "ill", "dead")])
    np.testing.assert_allclose(shares.sum(axis=0), 1)
    np.testing.assert_allclose(np.cov(shares), stats.dirichlet([70, 20, 10]).cov(), rtol=0.01)
    np.testing.assert_allclose(np.cov(draws["b[1]"], draws["b[2]"]), [[1, -1.5], [-1.5, 9]], rtol=0.01)
    np.testing.assert_allclose(draws["y"], 2 * draws["x"])
    assert "run" not in draws
    assert abs(np.corrcoef(draws["effect"], draws["x"])[0, 1]) < 0.02
    assert evppi_of(result)["b"] == pytest.approx(normal_gain(0.5 + 2 * x.mean(), 7**0.5), rel=0.01)
    assert result.table("decision_inputs").set_index("input")["mean"]["p[ill]"] == pytest.approx(0.2)


def test_a_quantity_may_hold_distributions(tmp_path):
    quantities = {
        "price": "normal(20, 60)",
        "net": "100 * effect - price",
        "nothing": "price - price",
        "two": "normal(0, 3) + normal(0, 3)",
    }
    result = decide(utility={"treat": "net", "wait": 0}, quantities=quantities)
    found = result.table("posterior").query("prior == 'Flat'").set_index("quantity")
    assert found.sd[list(quantities)].tolist() == pytest.approx([60, np.hypot(100, 60), 0, 18**0.5], rel=0.01)
    assert found["mean"]["net"] == pytest.approx(30, abs=0.05)
    assert evppi_of(result)["price"] == pytest.approx(normal_gain(30, 60), rel=0.01)
    checked = counterprior.trial(
        estimate=0.5,
        se=1,
        measure="MD",
        priors="normal(0, 1)",
        quantities=quantities,
        probabilities=["net > 0"],
    )
    chance = checked.table("probability").set_index("statement").probability["net > 0"]
    assert chance == pytest.approx(stats.norm.cdf(5 / (5000 + 3600) ** 0.5), abs=0.005)
    checked.save(tmp_path / "report.html")


def test_the_draws_of_a_fit_meet_a_distribution_too():
    mu = np.random.default_rng(0).normal(1, 0.5, (4, 1000))
    result = counterprior.draws(
        {"mu": mu}, fitted_priors={"mu": "normal(0, 5)"}, quantities={"q": "mu * normal(2, 1)"}
    )
    found = result.table("posterior").set_index("quantity")
    assert found.sd["q"] == pytest.approx((1.25 * 5 - 4) ** 0.5, rel=0.05)
