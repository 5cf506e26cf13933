"""Simulated times to an event, against closed forms."""

import numpy as np
import pytest

from counterprior.models.survival.data import Background, Patients
from counterprior.models.survival.piecewise import Piecewise
from counterprior.models.survival.replicates import censoring_times, new_patients


def test_censoring_follows_its_kaplan_meier_curve():
    time, event = np.repeat([1.0, 2, 3, 4], 2500), np.repeat([True, False, True, True], 2500)
    drawn = censoring_times(
        Patients.unadjusted(("A",), np.zeros(10_000, int), time, event), np.random.default_rng(0)
    )
    assert set(drawn) == {2, 4} and np.mean(drawn == 2) == pytest.approx(1 / 3, abs=0.015)


def test_times_follow_the_hazard_with_covariates_and_a_background():
    arm, x = np.repeat([0, 1], 10_000), np.tile([-1.0, 1.0], 10_000)
    patients = Patients(
        ("A", "B"), arm, np.full(len(arm), 3.0), np.ones(len(arm), bool), ("b",), x[:, None], np.ones(1)
    )
    hazard = Piecewise(np.array([1.0]), patients, np.zeros(len(arm)), separate=False, smoothed=False)
    truth = {"intercept": -1.5, "effect": -0.6, "b": 0.4, "step[1]": 0.5}
    background = Background(np.zeros(1), np.array([0.1]))
    new = new_patients(
        hazard, background, {name: np.array([each]) for name, each in truth.items()}, np.random.default_rng(0)
    )
    for treated, covariate in (0, -1), (1, 1):
        alike, rate = (
            (arm == treated) & (x == covariate),
            np.exp(-1.5 - 0.6 * (treated - 0.5) + 0.4 * covariate),
        )
        for time in 0.5, 2, 3:
            total = rate * (min(time, 1) + np.exp(0.5) * max(time - 1, 0)) + 0.1 * time
            assert np.mean((new.event & (new.time <= time))[alike]) == pytest.approx(
                1 - np.exp(-total), abs=0.025
            )
