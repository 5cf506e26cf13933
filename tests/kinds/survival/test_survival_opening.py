"""The summary and the report say what was read, so that a reader can see if it was misread."""

import numpy as np
import pandas as pd
import pytest

from counterprior import Ambiguous

# Freireich et al. 1963, Blood 21:699, through R's MASS: the weeks of remission. A negative time is censored.
MERCAPTOPURINE = [6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35]
CONTROL = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
WEEKS = np.array([*CONTROL, *MERCAPTOPURINE])
GEHAN = pd.DataFrame(
    {"arm": np.repeat(["control", "6-MP"], 21), "weeks": abs(WEEKS), "status": 1 * (WEEKS > 0)}
)


def test_the_summary_names_the_event_and_counts_it(quick):
    assert "Of 42 patients, 30 had the event (status = 1)." in quick(GEHAN).summary[0]
    assert "12 had the event (status = 0), none of them on control." in quick(GEHAN, event=0).summary[0]


def test_the_evidence_has_the_restricted_means_of_survfit(quick):
    evidence = quick(GEHAN, horizon=40).table("evidence")
    assert evidence.observed_mean.tolist() == pytest.approx([8.666667, 17.909244])
    assert evidence.mean_up_to.tolist() == [23, 23]


@pytest.mark.parametrize("spellings", [("0E+00", "1E+00"), ("0.0e0", "1"), ("0", "1.000000e+00")])
def test_codes_in_scientific_notation_are_plain(quick, spellings):
    data = GEHAN.assign(status=np.array(spellings)[GEHAN.status])
    assert "30 had the event (status = 1)." in quick(data).summary[0]


def test_every_spelling_of_a_stated_event_counts(quick):
    data = GEHAN.assign(status=np.where(GEHAN.status, ["1", "yes"] * 21, "no"))
    assert quick(data, event="1").table("evidence").events.tolist() == [21, 9]


def test_a_status_that_censors_nearly_everyone_early_is_asked_about(quick):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"arm": ["Placebo", "Drug"] * 60, "days": rng.exponential(120, 120)})
    dead = rng.random(120) < 0.9
    with pytest.raises(Ambiguous, match=r'most patients are censored.*event=\["0"\]'):
        quick(data.assign(status=1 * ~dead))
    assert quick(data.assign(status=1 * ~dead), event=0).table("evidence").events.sum() == dead.sum()
    assert quick(data.assign(died=1 * ~dead)).table("evidence").events.sum() == 120 - dead.sum()


def test_a_table_of_counts_is_asked_about_and_then_matches_its_patients(quick):
    counts = GEHAN.value_counts().reset_index()
    with pytest.raises(Ambiguous, match='frequency="count"'):
        quick(counts)
    assert quick(counts, frequency="count").table("cox").log_hr.item() == pytest.approx(
        quick(GEHAN).table("cox").log_hr.item()
    )


def test_numbered_arms_and_covariates_are_named(quick):
    data = GEHAN.assign(rx=1 * (GEHAN.arm != "control"), age=np.arange(42) % 7 + 5).drop(columns="arm")
    result = quick(data, covariates="age")
    assert result.summary[0].startswith("rx = 1 against rx = 0, adjusted for age, where")
    assert "Survival at 23 weeks, rx = 0" in result.table("quantities").title.tolist()


def test_each_prior_on_shape_names_its_families(quick):
    families = {"Weibull": "weibull()", "Gompertz": "gompertz()", "Log-normal": "log_normal()"}
    result = quick(GEHAN, likelihoods=families)
    shapes = result.table("priors").query("parameter == 'shape'")
    assert shapes.likelihoods.tolist() == ["Weibull and Log-normal", "Gompertz"]
    assert not result.table("quantities").set_index("quantity").shown["shape"]


def test_an_unknown_status_is_censored_with_a_warning(quick):
    status = np.where(WEEKS > 0, "Died", np.where(WEEKS < -30, "Unknown", "Censored"))
    result = quick(GEHAN.assign(status=status))
    assert "Of 42 patients, 30 had the event (status = Died)." in result.summary[0]
    assert any('"Unknown" in 4 rows' in each for each in result.warnings)


def test_a_family_with_no_hazard_ratio_gives_its_time_ratio(quick):
    result = quick(GEHAN, likelihoods="log_normal()", priors="normal(0, 10)")
    (said,) = (each for each in result.summary if "time ratio is" in each)
    times = float(said.split("time ratio is ")[1].split()[0])
    assert times == pytest.approx(3.85, abs=0.25)  # survreg's exp(1.347)


def test_hazards_that_cross_are_spoken_of_once(quick):
    rng = np.random.default_rng(1)
    weeks = 10 * np.concatenate([rng.weibull(3, 60), rng.weibull(0.7, 60)])
    result = quick(pd.DataFrame({"arm": np.repeat(["control", "drug"], 60), "weeks": weeks, "death": 1}))
    assert sum("hazards are not proportional" in each for each in (*result.summary, *result.details)) == 1
