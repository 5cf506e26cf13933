"""Files as users save them give the right answer, or a question whose advice works."""

import numpy as np
import pandas as pd
import pytest

from counterprior import Ambiguous, InputError
from counterprior.models.survival.nonparametric import KaplanMeier
from counterprior.models.survival.rebuilding import Digitised, rebuild

LOG_HR = -0.37281  # R's coxph
REGISTRY = pd.DataFrame({"start": [10, 15], "stop": [15, 20], "n": [200, 150], "survivors": [150, 120]})


def _coded(colon, header, dead, alive):
    return colon[["arm", "years"]].assign(**{header: np.where(colon.died, dead, alive)})


@pytest.mark.parametrize(
    "coding",
    [
        ("status", 1, 0),
        ("CNSR", 0, 1),
        ("censored", "no", "yes"),
        ("Event", True, False),
        ("OS_STATUS", "1:DECEASED", "0:LIVING"),
        ("outcome", "Died", "Censored"),
        ("alive", 0, 1),
    ],
)
def test_plain_codings_are_read(colon, quick, coding):
    assert quick(_coded(colon, *coding)).table("cox").log_hr.item() == pytest.approx(LOG_HR, abs=1e-5)


@pytest.mark.parametrize(
    "coding",
    [
        ("status", 2, 1),
        ("status", 1, 2),
        ("cens", 1, 0),
        ("censor", 0, 1),
        ("event", 0, 1),
        ("censored", 1, 0),
    ],
)
def test_doubtful_codings_are_asked_about(colon, quick, coding):
    with pytest.raises(Ambiguous, match=rf'event=\["{coding[1]}"\]'):
        quick(_coded(colon, *coding))
    settled = quick(_coded(colon, *coding), event=str(coding[1]))
    assert settled.table("cox").log_hr.item() == pytest.approx(LOG_HR, abs=1e-5)


@pytest.mark.parametrize(
    ("header", "factor"), [("days", 365.25), ("OS_MONTHS", 12), ("time", 365.25), ("time", 12)]
)
def test_a_horizon_in_years_is_never_read_in_another_unit(colon, posterior, header, factor):
    data = colon[["arm", "died"]].assign(**{header: factor * colon.years})
    with pytest.raises(Ambiguous, match='horizon="20 years"'):
        posterior(data, horizon=20)
    unit = {"time_unit": "months" if factor == 12 else "days"}
    expected, converted = (
        posterior(colon, horizon=20)["mean"],
        posterior(data, horizon="20 years", **unit)["mean"],
    )
    own = posterior(data, horizon=20 * factor, **unit)["mean"]
    assert converted["difference"] == pytest.approx(expected["difference"], abs=1e-3)
    assert own["difference"] / factor == pytest.approx(expected["difference"], abs=0.01)
    assert own["life_years[Obs]"] == pytest.approx(expected["life_years[Obs]"], abs=0.01)


def test_outside_evidence_in_another_unit_is_asked_about(colon, posterior):
    monthly = colon[["arm", "died"]].assign(months=12 * colon.years)
    expected = posterior(colon, horizon=20, external=REGISTRY)["mean"]["survival[Obs, 20]"]
    in_months = REGISTRY.assign(start=12 * REGISTRY.start, stop=12 * REGISTRY.stop)
    for data, horizon, registry, unit in (monthly, 240, REGISTRY, "years"), (colon, 20, in_months, "months"):
        with pytest.raises(Ambiguous, match=f'outside_unit="{unit}"'):
            posterior(data, horizon=horizon, external=registry)
        found = posterior(data, horizon=horizon, external=registry, outside_unit=unit)
        assert found["mean"][f"survival[Obs, {horizon}]"] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(Ambiguous, match="in waning, in years"):
        posterior(monthly, horizon=240, waning=[3, 5])


def test_swapping_the_arms_or_the_direction_mirrors_the_answer(colon, quick):
    def benefit(data, **options):
        rows = quick(data, horizon=15, priors="normal(0, 0.07)", **options).table("probability")
        return rows.set_index("title").probability["Any benefit"]

    generic = colon.rename(columns={"died": "event"})
    assert benefit(colon, control="Lev+5FU") == pytest.approx(1 - benefit(colon), abs=2e-3)
    assert benefit(generic, better="lower") == pytest.approx(1 - benefit(colon), abs=2e-3)


def test_a_margin_is_a_hazard_ratio(colon, quick):
    rows = quick(colon, control="Lev+5FU", margin=1.3).table("probability").set_index("title")
    assert rows.statement["Non-inferiority"] == "ratio < 1.3"
    assert rows.probability["Non-inferiority"] < 0.2


def test_a_time_of_zero_is_kept(colon, quick):
    colon.loc[:1, "years"] = 0.0
    result = quick(colon)
    assert result.table("evidence").events.sum() == colon.died.sum()
    assert "time zero" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.replace({"arm": {"Obs": "A", "Lev+5FU": "B"}}), {}, "Which arm is the control"),
        (lambda d: d, {"better": "lower"}, "speaks of the time"),
        (lambda d: d.rename(columns={"died": "recovered"}), {}, "one to seek"),
        (lambda d: d.assign(died=0), {}, "nobody had the event"),
        (lambda d: d.assign(years=d.years - 1), {}, "below zero"),
        (lambda d: d.assign(start=0.01), {}, "Late entry"),
        (lambda d: pd.concat([d.assign(patient=d.index)] * 2), {}, "counted each time"),
        (lambda d: d, {"horizon": 7305}, "longer than a life"),
        (lambda d: d, {"discount": 3.5}, "discount=0.035"),
        (lambda d: d, {"waning": [5, 3]}, "before it starts"),
        (lambda d: d, {"external_weight": 0.5}, "no effect without external"),
        (lambda d: d, {"external": REGISTRY.assign(start=10, n=200)}, "counted twice"),
        (lambda d: d, {"background": {"time": [60, 70], "hazard": [0.01, 0.02]}}, "rise from 0"),
        (lambda d: d, {"background": {"time": [0, 10], "hazard": [11, 25]}}, "background alone"),
        (lambda d: d, {"priors": {"A": {"survival[Obs, 20]": "normal(20, 5)"}}}, "proportion"),
        (lambda d: d, {"likelihoods": "poisson()"}, "does not suit"),
    ],
)
def test_what_cannot_be_meant_is_refused(colon, quick, change, options, message):
    with pytest.raises(InputError, match=message):
        quick(change(colon), **options)


def _figure(colon, step, noise):
    rng, points, at_risk = np.random.default_rng(0), [], []
    for arm, rows in colon.groupby("arm"):
        curve = KaplanMeier.of(rows.years.to_numpy(), rows.died.to_numpy())
        time = np.append(curve.time[np.diff(curve.survival, prepend=2) < 0], curve.time[-1])
        height = 100 * (curve.at(time) + rng.normal(0, noise, len(time)))
        points.append(pd.DataFrame({"arm": arm, "years": time, "survival": height}))
        at_risk += [{"arm": arm, "time": t, "n": (rows.years >= t).sum()} for t in np.arange(0, 8.5, step)]
    return pd.concat(points), pd.DataFrame(at_risk)


@pytest.mark.parametrize(("step", "noise"), [(1, 0), (2, 0), (1, 0.002)])
def test_rebuilt_patients_give_the_known_answers(colon, quick, step, noise):
    points, at_risk = _figure(colon, step, noise)
    result = quick(points, at_risk=at_risk, likelihoods="piecewise()", horizon=8)
    assert result.table("cox").log_hr.item() == pytest.approx(LOG_HR, abs=0.02)
    assert result.table("rebuilt").at_risk_gap.max() <= 1
    known = quick(colon, likelihoods="piecewise()", horizon=8)
    means = [each.table("posterior").set_index("quantity")["mean"] for each in (result, known)]
    for name in "rmst[Obs]", "rmst[Lev+5FU]":
        assert means[0][name] == pytest.approx(means[1][name], rel=0.01)


def test_a_figure_that_contradicts_itself_is_refused(colon, quick):
    points, at_risk = _figure(colon, 1, 0)
    assert quick(points, at_risk=at_risk).plot("rebuilt").axes
    for curve, counts, message in [
        (points, None, "at_risk="),
        (points.assign(survival=100 - points.survival), at_risk, "It rises"),
        (points, at_risk.assign(time=12 * at_risk.time), "one unit"),
        (points, at_risk.assign(arm=at_risk.arm[::-1].to_numpy()), "Check that the arms"),
    ]:
        with pytest.raises(InputError, match=message):
            quick(curve, at_risk=counts)


@pytest.mark.parametrize("shape", [0.7, 1.5, 2.5])
@pytest.mark.parametrize("censoring", ["exponential", "uniform"])
def test_a_rising_hazard_is_not_taken_for_a_reversed_coding(quick, shape, censoring):
    rng = np.random.default_rng(0)
    time, end = (
        3 * rng.weibull(shape, 600),
        rng.exponential(8, 600) if censoring == "exponential" else rng.uniform(0, 8, 600),
    )
    trial = {"arm": ["Placebo", "Drug"] * 300, "years": np.minimum(time, end), "event": time < end}
    assert quick(trial, likelihoods="exponential()").table("evidence").events.sum() == (time < end).sum()


def test_points_on_an_even_grid_do_not_delay_the_events(colon):
    time, died = colon.years.to_numpy(), colon.died.to_numpy()
    known, grid, yearly = KaplanMeier.of(time, died), np.linspace(0, time.max(), 60), np.arange(9.0)
    rebuilt = rebuild(Digitised(grid, known.at(grid), yearly, (time >= yearly[:, None]).sum(axis=1)))
    assert KaplanMeier.of(*rebuilt).restricted_mean(8) == pytest.approx(known.restricted_mean(8), rel=2e-3)


def _named(colon, header, time="years", **described):
    return pd.DataFrame({"arm": colon.arm, time: colon.years, header: colon.died, **described})


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("ulcer_closed", {}),
        ("infection_cleared", {}),
        ("event", {"PARAM": "Time to First Response", "EVNTDESC": "Response"}),
        ("event", {"PARAMCD": "TTRESP"}),
        ("event", {"PARAM": "Duration of hospitalisation"}),
        ("event", {"EVNTDESC": "Response without progression"}),
        ("status", {"time": "years_to_engraftment"}),
    ],
)
def test_an_event_that_may_be_sought_is_asked_about(colon, quick, header, names):
    data, options = (
        _named(colon, header, **names),
        {"columns": {"event": header}, "likelihoods": "exponential()"},
    )
    with pytest.raises(Ambiguous, match='better="lower"'):
        quick(data, **options)
    assert "longer survival is better" in quick(data, better="higher", **options).summary[0]
    summary = " ".join(quick(data, better="lower", horizon=20, **options).summary)
    assert "delay in mean years" in summary
    assert " gain" not in summary
    assert "survived" not in summary


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("fustat", {"time": "futime"}),
        ("pfsevent", {}),
        ("event", {"PARAMCD": "OS"}),
        ("event", {"PARAM": "Progression-Free Survival", "PARAMCD": "PFSX", "EVNTDESC": "New lesion"}),
        ("event", {"PARAM": "Duration of Response"}),
        ("status", {"time": "years_to_relapse"}),
    ],
)
def test_a_generic_or_adverse_event_is_not_asked_about(colon, quick, header, names):
    result = quick(_named(colon, header, **names), likelihoods="exponential()")
    assert "longer survival is better" in result.summary[0]


def test_yearly_hazards_on_a_monthly_grid(colon, posterior):
    def mean(**background):
        found = posterior(colon, horizon=20, background=background, likelihoods="exponential()")
        return found["mean"]["rmst[Obs]"]

    yearly, months = np.array([0.02, 0.05]), [0, 120]
    expected = pytest.approx(mean(years=[0, 10], hazard=yearly))
    with pytest.raises(Ambiguous, match='"hazard per year"'):
        mean(months=months, hazard=yearly)
    for header in "hazard per year", "annual_hazard", "Yearly mortality rate":
        assert mean(months=months, **{header: yearly}) == expected
    for header in "hazard", "hazard per month":
        assert mean(months=months, **{header: yearly / 12}) == expected


def test_waning_beyond_the_horizon_is_asked_about(colon, posterior):
    monthly = colon[["arm", "died"]].assign(months=12 * colon.years)
    with pytest.raises(Ambiguous, match=r'waning=\["5 to 8"\]'):
        posterior(monthly, horizon="20 years", waning="60 to 96")
    waned, lasting = (posterior(monthly, horizon="20 years", waning=each) for each in ("5 to 8", None))
    assert waned["mean"]["difference"] < lasting["mean"]["difference"] - 0.1


def test_the_time_of_one_endpoint_is_not_paired_with_the_event_of_another(colon, quick):
    with pytest.raises(InputError, match="different endpoints"):
        quick(_named(colon, "pfs_event", time="os_years"))


def test_a_further_workbook_is_not_told_to_give_the_main_one_s_sheet(colon, quick, tmp_path):
    with pd.ExcelWriter(tmp_path / "life.xlsx") as book:
        for name in "Men", "Women":
            pd.DataFrame({"time": [0, 10], "hazard": [0.01, 0.02]}).to_excel(
                book, sheet_name=name, index=False
            )
    with pytest.raises(Ambiguous) as asked:
        quick(colon, background=tmp_path / "life.xlsx")
    assert set(asked.value.readings.values()) == {"it as a file of its own"}
