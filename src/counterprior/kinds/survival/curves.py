"""The stage that offers the curves for figures, and checks rebuilt patients against their figure."""

from dataclasses import dataclass

import numpy as np

from counterprior.distributions import WeightedDraws
from counterprior.findings import Findings, Part
from counterprior.kinds.survival.evidence import SurvivalSweep
from counterprior.kinds.survival.families import sampled
from counterprior.kinds.survival.tables import REBUILT
from counterprior.models.base import Priors
from counterprior.models.survival.data import Background, Patients, Registry
from counterprior.models.survival.nonparametric import arm_curves
from counterprior.models.survival.projection import arm_and_time
from counterprior.numerics.arrays import Array

_DRAWS, _POINTS = 512, 121
_POOR_REBUILD = 0.03  # in survival


@dataclass(frozen=True)
class Curves:
    """By family, the posterior mean survival and its hazard between the times: (arm, time).

    `band` is the primary family's interval: (arm, limit, time).
    """

    patients: Patients
    arm_titles: list[str]
    unit: str
    time: Array
    survival: dict[str, Array]
    hazard: dict[str, Array]
    band: Array | None
    registry: Registry | None
    background: Background | None
    beliefs: Priors


def offer_curves(sweep: SurvivalSweep, findings: Findings) -> None:
    findings.defer("survival", lambda: _curves(sweep))
    trial = sweep.evidence.trial
    if not trial.curves:
        return
    findings.defer("rebuilt", lambda: (trial.patients, trial.curves, sweep.evidence.clock.trial or "time"))
    for arm, (drawn, rebuilt) in enumerate(zip(trial.curves, arm_curves(trial.patients), strict=True)):
        # A point may be at the top of a step, or at its foot.
        sides = rebuilt.at(drawn.time), rebuilt.at(np.nextafter(drawn.time, 0))
        gap = np.abs(np.clip(drawn.survival, *sides) - drawn.survival)
        left = np.sum(trial.patients.time[trial.patients.arm == arm] >= drawn.risk_time[:, None], axis=1)
        name, miscounted = trial.patients.arms[arm], int(np.abs(left - drawn.at_risk).max())
        findings.add(REBUILT, [{"arm": name, "survival_gap": gap.max(), "at_risk_gap": miscounted}])
        if np.quantile(gap, 0.9) > _POOR_REBUILD or miscounted > max(3, _POOR_REBUILD * drawn.at_risk[0]):
            findings.say(
                f'The rebuilt patients of "{name}" do not match the figure: check its points.', Part.WARNING
            )


def _curves(sweep: SurvivalSweep) -> Curves:
    evidence, model, level = sweep.evidence, sweep.primary.model, sweep.question.level
    end = max(evidence.outlook.horizon, *evidence.outlook.times, evidence.patients.follow_up)
    time, survival, band = np.linspace(0, end, _POINTS), {}, None
    for case in (case for case in sweep.likelihood_cases if case.fit.accuracy.reliable):
        draws = sampled(case).draws(_DRAWS * (4 if case is sweep.primary else 1), np.random.default_rng(0))
        arms = [
            case.model.projection.survival(draws, arm, time) for arm in range(len(evidence.patients.arms))
        ]
        survival[case.likelihood] = np.mean(arms, axis=1)
        if case is sweep.primary:
            band = np.stack(
                [WeightedDraws(each).quantiles([(1 - level) / 2, (1 + level) / 2]) for each in arms]
            )
    hazard = {
        name: -np.diff(np.log(np.maximum(each, 1e-300))) / np.diff(time) for name, each in survival.items()
    }
    beliefs = {
        name: prior
        for case in sweep.prior_cases[::-1]
        for name, prior in case.priors.items()
        if arm_and_time(name)
    }
    unit = (evidence.clock.unit or "time").capitalize()
    return Curves(
        evidence.patients,
        evidence.trial.arm_titles,
        unit,
        time,
        survival,
        hazard,
        band,
        model.registry,
        model.projection.background,
        beliefs,
    )
