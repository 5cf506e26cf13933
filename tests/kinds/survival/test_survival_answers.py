"""Against flexsurv 2.3.2, R's survival, PyMC and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import counterprior
from counterprior.likelihoods.survival import FAMILIES
from counterprior.models.general.values import Values
from counterprior.models.survival.data import Background, Patients
from counterprior.models.survival.model import Form, Study
from counterprior.models.survival.nonparametric import KaplanMeier
from counterprior.models.survival.projection import Outlook

FLEXSURV = {
    "Exponential": -952.16684,
    "Weibull": -952.13891,
    "Gompertz": -948.34913,
    "Log-logistic": -944.16238,
    "Log-normal": -939.52653,
    "Gamma": -951.80755,
    "Generalised gamma": -938.98905,
}
SCIPY = [
    ("exponential", (), stats.expon(scale=np.exp(0.7))),
    ("weibull", (1.4,), stats.weibull_min(1.4, scale=np.exp(0.7 / 1.4))),
    ("gompertz", (0.3,), stats.gompertz(np.exp(-0.7) / 0.3, scale=1 / 0.3)),
    ("log_logistic", (1.4,), stats.fisk(1.4, scale=np.exp(0.7))),
    ("log_normal", (1.4,), stats.lognorm(1.4, scale=np.exp(0.7))),
    ("gamma", (1.4,), stats.gamma(1.4, scale=np.exp(0.7))),
    ("generalised_gamma", (1.4, 0.0), stats.lognorm(1.4, scale=np.exp(0.7))),
    ("generalised_gamma", (0.8, 1.0), stats.weibull_min(1 / 0.8, scale=np.exp(0.7))),
    ("generalised_gamma", (0.8, -1.0), stats.invweibull(1 / 0.8, scale=np.exp(0.7))),
]


@pytest.mark.parametrize(("name", "shapes", "peer"), SCIPY)
def test_each_family_is_scipys(name, shapes, peer):
    time, family, tolerance = (
        np.array([0.05, 1, 4, 12.0]),
        FAMILIES[name],
        2e-3 if shapes[1:] == (0,) else 1e-8,
    )
    assert family.log_survival(time, -0.7, *shapes) == pytest.approx(peer.logsf(time), abs=tolerance)
    assert family.log_density(time, -0.7, *shapes) == pytest.approx(peer.logpdf(time), abs=tolerance)


def test_the_default_analysis_of_the_colon_trial(colon, tmp_path):
    result = counterprior.survival(colon, horizon=20)
    families = result.table("families").set_index("likelihood")
    assert families.log_likelihood[list(FLEXSURV)].tolist() == pytest.approx(
        list(FLEXSURV.values()), abs=1e-3
    )
    assert "never reaches zero" in families.note["Gompertz"]
    cox = result.table("cox").iloc[0]
    assert [cox.log_hr, cox.se, cox.proportional_p] == pytest.approx([-0.37281, 0.11879, 0.27583], abs=2e-5)
    rows = (
        result.table("posterior").query("prior == 'Flat' and quantity == 'rmst[Obs]'").set_index("likelihood")
    )
    at_maximum = [7.494, 7.456, 8.620, 8.186, 8.605, 7.390, 8.937]
    assert rows["median"][list(FLEXSURV)].tolist() == pytest.approx(at_maximum, abs=0.05)
    means = (
        result.table("posterior")
        .query("prior == 'Vague' and quantity == 'difference'")
        .set_index("likelihood")
    )
    average = result.table("model_average").set_index("quantity")["mean"]["difference"]
    assert average == pytest.approx(means["mean"] @ families.weight, abs=1e-3)
    every = result.table("posterior").query("quantity == 'difference'")
    shares = result.table("uncertainty").iloc[0]
    assert shares.sd**2 == pytest.approx(every["mean"].var(ddof=0) + (every.sd**2).mean())
    assert shares.family + shares.prior_choice + shares.data == pytest.approx(1)
    assert result.table("fit").reliable.all()
    for name in "survival", "hazards", "follow-up":
        assert result.plot(name).axes


def test_what_lies_beyond_the_follow_up_is_never_said_to_survive(colon):
    families = {"A": "weibull()", "B": "gamma()"}
    options = {"likelihoods": families, "priors": {"Wide": "normal(0, 1)", "Wider": "normal(0, 2)"}}
    within, beyond = (counterprior.survival(colon, horizon=horizon, **options) for horizon in (8, 20))
    assert within.table("overall_verdict").verdict.tolist() == ["survives"]
    assert beyond.table("overall_verdict").verdict.tolist() == ["not established"]
    assert "data decide" not in " ".join(beyond.summary)


def test_the_adjusted_weibull_is_pymcs(colon, posterior):
    priors = {"intercept": "normal(0, 10)", "effect": "normal(0, 1)", "b": "normal(0, 2.5)"}
    found = posterior(colon, covariates=["age", "node4"], priors={"Stated": priors})
    expected = {
        "effect": (-0.40644, 0.11805),
        "b[age]": (0.00302, 0.00484),
        "b[node4]": (0.96694, 0.12214),
        "shape": (1.05346, 0.05474),
    }
    for name, (mean, sd) in expected.items():
        assert found["mean"][name] == pytest.approx(mean, abs=0.03 * sd)
        assert found.sd[name] == pytest.approx(sd, rel=0.03)


def test_the_piecewise_hazard_with_a_registry_is_pymcs(reference, posterior):
    folder = reference / "survival"
    found = posterior(
        folder / "cetuximab.csv",
        external=folder / "registry.csv",
        horizon=26,
        times=[10],
        likelihoods="piecewise(knots=[0, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 14, 18, 22, 26], smoothing=half_normal(1))",
        priors={"Stated": {"intercept": "normal(0, 10)", "effect": "normal(0, 1)"}},
    )
    for name, peer in json.loads((folder / "expected.json").read_text())["cetuximab, piecewise"].items():
        assert found["mean"][name] == pytest.approx(peer["mean"], abs=0.03 * peer["sd"])
        assert found.sd[name] == pytest.approx(peer["sd"], rel=0.03)


def _patients(colon):
    x = (colon[["age", "node4"]] - colon[["age", "node4"]].mean()).to_numpy()
    arm, event = (colon.arm != "Obs").to_numpy(int), colon.died.to_numpy(bool)
    return Patients(("C", "T"), arm, colon.years.to_numpy(), event, ("b[a]", "b[n]"), x, np.ones(2))


def test_curves_with_covariates_waning_and_a_background_are_their_integrals(colon):
    patients, background = _patients(colon), Background(np.array([0.0, 10]), np.array([0.01, 0.04]))
    study = Study(patients, Outlook(25, [4.5], np.log(1.035)), background=background)
    model = study.model(Form("weibull", waning=(3, 7)))
    point = {"effect": -0.5, "intercept": -2.2, "b[a]": 0.03, "b[n]": 1.0, "shape": 1.3}
    found = Values({name: np.array([value]) for name, value in point.items()}, model.projection)
    risks = np.exp(-2.2 + 0.5 * patients.arm.mean() + patients.x @ [0.03, 1])
    time = np.linspace(0, 25, 5001)
    hazard = 1.3 * time**0.3 * np.exp(-0.5 * np.interp(time, [3, 7], [1, 0]))
    floor = 0.01 * time + 0.03 * np.maximum(time - 10, 0)
    alive = np.exp(-np.outer(risks, integrate.cumulative_trapezoid(hazard, time, initial=0)) - floor).mean(
        axis=0
    )
    expected = {
        "survival[T, 4.5]": np.interp(4.5, time, alive),
        "survival[T,12]": np.interp(12, time, alive),
        "median[T]": np.interp(-0.5, -alive, time),
        "rmst[T]": np.trapezoid(alive, time),
        "life_years[T]": np.trapezoid(alive / 1.035**time, time),
    }
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, rel=5e-4)
    eta = np.log(risks) - 0.5 * patients.arm
    own, t = np.exp(eta) * 1.3 * patients.time**0.3 + 0.01, patients.time
    direct = np.log(own)[patients.event].sum() - np.sum(np.exp(eta) * t**1.3 + 0.01 * t)
    assert model.log_likelihood(found)[0] == pytest.approx(direct)


def test_separate_curves_fit_as_each_arm_does_alone(colon, quick):
    result, total = quick(colon, likelihoods="weibull(separate=true)"), 0
    for _, arm in colon.groupby("arm"):
        shape, _, scale = stats.weibull_min.fit(
            stats.CensoredData.right_censored(arm.years, arm.died == 0), floc=0
        )
        curve = stats.weibull_min(shape, scale=scale)
        total += np.where(arm.died, curve.logpdf(arm.years), curve.logsf(arm.years)).sum()
    assert result.table("families").log_likelihood.item() == pytest.approx(total, abs=1e-3)


def test_outside_evidence_is_that_of_a_grid(colon, quick):
    registry = {"start": [10, 15], "stop": [15, 20], "n": [200, 150], "survivors": [150, 120]}
    belief = {"effect": "flat()", "intercept": "flat()", "survival[Obs, 20]": "beta(20, 60)"}
    options = {"horizon": 20, "likelihoods": "exponential()", "priors": {"Belief": belief}}
    result = quick(colon, external=registry, external_weight=0.5, **options)
    control, rate = colon[colon.arm == "Obs"], np.geomspace(0.03, 0.3, 4001)
    log = (
        control.died.sum() * np.log(rate)
        - rate * control.years.sum()
        + stats.beta.logpdf(np.exp(-20 * rate), 20, 60)
    )
    log += 0.5 * (270 * -5 * rate + 80 * np.log(-np.expm1(-5 * rate)))
    expected = np.average(np.exp(-20 * rate), weights=np.exp(log - log.max()))
    found = result.table("posterior").set_index("quantity").loc["survival[Obs, 20]"]
    assert found["mean"] == pytest.approx(expected, abs=0.02 * found.sd)
    left_out = result.table("left_out").set_index("without")["mean"]
    alone = quick(colon, **options | {"priors": "flat()"}).table("posterior").set_index("quantity")
    assert left_out["all of these"] == pytest.approx(alone["mean"]["difference"], abs=0.02)
    assert result.table("outside_conflict").set_index("piece").conflict["the registry"]


def test_a_registry_that_agrees_is_not_in_conflict(colon, quick):
    registry = {"arm": ["Obs"], "start": [10], "stop": [15], "n": [200], "survivors": [109]}
    result = quick(colon, external=registry, horizon=20, likelihoods="exponential()")
    assert result.table("outside_conflict").p_value.item() > 0.9


def test_a_waning_dial_tips_where_a_fixed_waning_gives_that_answer(colon, quick):
    options = {"horizon": 20, "conclusion": "difference > 1", "certainty": 0.5}
    dials = {"start": {"value": 5, "from": 0, "to": 10}}
    start = quick(colon, waning=["start", "start + 2"], dials=dials, **options).table("tipping").value.item()
    fixed = quick(colon, waning=[start, start + 2], **options).table("posterior").set_index("quantity")
    assert fixed["median"]["difference"] == pytest.approx(1, abs=0.01)


def test_the_piecewise_hazard_grows_less_sure_beyond_the_data(colon, posterior):
    rigid, free = (posterior(colon, horizon=25, likelihoods=each) for each in ("weibull()", "piecewise()"))
    assert free.sd["survival[Obs, 25]"] > 3 * rigid.sd["survival[Obs, 25]"]


def test_saved_draws_have_survival_by_cycle(colon, quick, tmp_path):
    quick(colon, horizon=10, cycle=0.5, likelihoods="exponential()").save_draws(tmp_path / "draws.csv", 200)
    draws = pd.read_csv(tmp_path / "draws.csv")
    curve = draws[[f"survival[Obs, {step / 2:g}]" for step in range(21)]].to_numpy()
    assert (curve[:, 0] == 1).all()
    assert integrate.simpson(curve, dx=0.5) == pytest.approx(draws["rmst[Obs]"].to_numpy(), rel=1e-4)


def _trial(rng, control, treated, end):
    time, size = np.concatenate([control, treated]), len(control)
    censored = rng.uniform(0.6 * end, end, len(time))
    arms = ["Placebo"] * size + ["Drug"] * len(treated)
    return pd.DataFrame(
        {"arm": arms, "years": np.minimum(time, censored), "event": (time < censored).astype(int)}
    )


def test_crossing_hazards_get_curves_of_their_own():
    rng = np.random.default_rng(1)
    trial = _trial(rng, 2 * rng.weibull(1.8, 150), 3 * rng.weibull(0.7, 150), 4)
    result = counterprior.survival(trial, horizon=2, priors="normal(0, 1)", checks={"run": False})
    families = result.table("families")
    assert families[families.likelihood.str.endswith("separate")].weight.sum() > 0.99
    assert families.likelihood[0].endswith("separate")
    assert "not proportional" in " ".join(result.summary)
    control, treated = (
        KaplanMeier.of(rows.years.to_numpy(), rows.event.to_numpy()).restricted_mean(2)
        for rows in (trial[trial.arm == arm] for arm in ("Placebo", "Drug"))
    )
    gain = result.table("posterior").query("quantity == 'difference'")["median"].iloc[0]
    assert gain == pytest.approx(treated - control, abs=0.06)


def test_a_family_that_fits_poorly_is_not_primary():
    rng = np.random.default_rng(0)
    times = np.where(rng.random((2, 90)) < 0.5, 99, rng.exponential(0.4, (2, 90)))
    result = counterprior.survival(_trial(rng, *times, 6), priors="normal(0, 1)", checks={"run": False})
    aic = result.table("families").set_index("likelihood").aic
    assert aic["Weibull"] > aic.min() + 10 > aic.iloc[0]


def test_an_arm_without_events_is_left_to_the_prior_and_says_so(colon):
    small = colon.groupby("arm").head(30).assign(died=lambda rows: rows.died * (rows.arm == "Obs"))
    result = counterprior.survival(small, likelihoods="weibull()")
    assert "Flat" not in set(result.table("posterior").prior)
    assert "had no events" in " ".join(result.summary)
    with pytest.raises(counterprior.InputError, match="improper"):
        counterprior.survival(small, likelihoods="weibull()", priors="flat()")


def test_a_gompertz_that_never_reaches_a_half_has_no_median(posterior):
    rng = np.random.default_rng(2)
    times = [np.where(rng.random(300) < cured, 99, rng.exponential(0.8, 300)) for cured in (0.3, 0.7)]
    found = posterior(_trial(rng, *times, 6), horizon=30, likelihoods="gompertz()")
    assert found["median"]["median[Drug]"] == np.inf
    assert found["median"]["rmst[Drug]"] == pytest.approx(0.7 * 30 + 0.3 * 0.8, rel=0.1)


def test_a_generalised_gamma_that_the_data_do_not_determine_says_so(quick):
    rng = np.random.default_rng(3)
    result = quick(
        _trial(rng, *rng.exponential(8, (2, 25)), 2), horizon=20, likelihoods="generalised_gamma()"
    )
    assert any(
        words in result.table("families").note.item() for words in ("determine", "too far from normal")
    )


def test_tied_times_give_the_exponentials_closed_form(colon, posterior):
    tied = colon.assign(years=np.ceil(colon.years))
    found = posterior(tied, likelihoods="exponential()", priors="flat()")
    totals = tied.groupby("arm")[["died", "years"]].sum()
    rates = totals.died / totals.years
    assert found["median"]["ratio"] == pytest.approx(rates["Lev+5FU"] / rates["Obs"], rel=2e-3)


def test_three_arms_are_each_set_against_the_control(colon, quick):
    copy = colon[colon.arm == "Obs"].assign(arm="Same, again")
    result = quick(pd.concat([colon, copy]), control="Obs", horizon=15)
    found = result.table("posterior").set_index("quantity")["median"]
    assert found["difference[Same, again]"] == pytest.approx(0, abs=0.03)
    assert found["ratio[Lev+5FU]"] == pytest.approx(0.68, abs=0.01)
