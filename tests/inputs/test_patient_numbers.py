"""Numbers that may be one patient's in several rows, or a count that restarts in each arm or site."""

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.errors import Ambiguous, InputError

# Student 1908, Biometrika 6:1, through R's sleep.
EXTRA = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2, 1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
SLEEP = pd.DataFrame({"arm": np.repeat(["Control", "Drug"], 10), "ID": [*range(10)] * 2, "y": EXTRA})
QUICK = {"checks": {"run": False}}
WEIBULL = {"likelihoods": "weibull()", "priors": "normal(0, 1)", "time_unit": "months", **QUICK}


def visits():
    """40 patients at 4 sites, each seen 3 times."""
    rng, patient = np.random.default_rng(3), np.repeat(range(40), 3)
    y = rng.normal(0, 3, 40)[patient] + rng.normal(size=120) + patient % 2
    arm = np.where(patient % 2, "Drug", "Placebo")
    return pd.DataFrame({"id": patient, "arm": arm, "week": [2, 4, 8] * 40, "y": y})


def mixed(data):
    options = {"likelihoods": "normal()", "priors": "normal(0, 20)", **QUICK}
    return counterprior.regression(data, "y ~ arm + (1 | id)", **options)


def clustered(data):
    return counterprior.arms(data, columns={"cluster": "id"}, **QUICK)


def test_arms_asks_about_a_crossover_and_its_advice_uses_the_pairs():
    with pytest.raises(Ambiguous, match='"cluster": "ID"'):
        counterprior.arms(SLEEP)
    paired = counterprior.arms(SLEEP, columns={"cluster": "ID"}, **QUICK).table("differences").iloc[0]
    assert (paired.lower + paired.upper) / 2 == pytest.approx(1.58, abs=0.02)
    assert 0 < paired.lower <= 0.70  # the paired t test's limit; Welch's is -0.21
    assert counterprior.arms(SLEEP, ignore=["ID"], **QUICK).table("differences").iloc[0].lower < 0


@pytest.mark.parametrize("paired", [True, False])
def test_survival_asks_only_if_times_that_share_a_number_are_alike(paired):
    rng = np.random.default_rng(5)
    frailty = np.tile(rng.normal(0, 1.5, 40), 2) if paired else rng.normal(0, 1.5, 80)
    time = np.exp(frailty) * rng.exponential(10, 80)
    data = pd.DataFrame({"id": [*range(40)] * 2, "arm": np.repeat(["Placebo", "Drug"], 40)})
    data = data.assign(time=np.minimum(time, 30), death=1 * (time < 30))
    if paired:
        with pytest.raises(Ambiguous, match="crossover"):
            counterprior.survival(data, **WEIBULL)
    result = counterprior.survival(data, ignore=["id"] if paired else None, **WEIBULL)
    assert "Of 80 patients" in result.summary[0]


@pytest.mark.parametrize("analyse", [mixed, clustered])
@pytest.mark.parametrize("within", ["site", "arm"])
def test_numbers_that_restart_give_the_answer_of_unique_ones(analyse, within):
    data = visits()
    if within == "site":
        data = data.assign(site=data.id // 10)
    restarted = analyse(data.assign(id=data.id % 10 if within == "site" else data.id // 2))
    found, wanted = (each.table("posterior").iloc[0] for each in (restarted, analyse(data)))
    assert [found.lower, found.upper] == pytest.approx([wanted.lower, wanted.upper], abs=0.02)
    assert any("those of 40 patients" in each for each in restarted.warnings)


def test_a_crossover_with_several_visits_keeps_its_patients():
    data = visits()
    level = data.groupby("id").y.transform("mean").to_numpy().reshape(20, 2, 3)
    data = data.assign(id=data.id // 2, y=data.y - level.ravel() + np.repeat(level[:, 0, 0], 6))
    assert not any("restart" in each for each in mixed(data).warnings)


def test_a_patient_who_moves_between_clinics_is_one_patient():
    assert not any("restart" in each for each in mixed(visits().assign(clinic=[1, 1, 2] * 40)).warnings)


def test_cdisc_records_are_chosen_by_their_analysis_flag():
    data = visits().rename(columns={"id": "USUBJID", "week": "VISIT"}).assign(ANL01FL=["", "", "Y"] * 40)
    with pytest.raises(Ambiguous, match='"ANL01FL": "Y"'):
        counterprior.regression(data, "y ~ arm")


def test_patients_who_were_not_randomised_can_be_left_out():
    data = SLEEP.drop(columns="ID").assign(arm=[None, *SLEEP.arm[1:]])
    with pytest.raises(InputError, match='"Control", "Drug"'):
        counterprior.regression(data, "y ~ arm")
