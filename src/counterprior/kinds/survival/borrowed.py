"""The stage that takes each assumption from outside the trial away, and sets it against the trial."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.survival.evidence import SurvivalSweep
from counterprior.kinds.survival.families import SurvivalCase
from counterprior.kinds.survival.tables import LEFT_OUT, OUTSIDE_CONFLICT
from counterprior.models.general import GeneralFit
from counterprior.models.survival.projection import arm_and_time
from counterprior.stages.estimates import summary_columns

REGISTRY, BACKGROUND, WANING, EVERYTHING = "the registry", "the background hazard", "waning", "all of these"

_CONFLICT = 0.05
_NEUTRAL = {
    REGISTRY: {"external_weight": 0.0},
    BACKGROUND: {"background_ratio": 0.0},
    WANING: {"waning": None},
}


def weigh_outside(sweep: SurvivalSweep, findings: Findings) -> None:
    primary, asked = sweep.primary, set()
    for case in sweep.prior_cases:
        pieces = _pieces(case)
        # What every prior shares is left out under the primary one alone.
        own = [each for each in pieces if case is primary or arm_and_time(each)]
        sets = {_title(findings, each): [each] for each in own} | (
            {EVERYTHING: pieces} if len(own) > 1 else {}
        )
        for title, left_out in sets.items():
            findings.add(LEFT_OUT, _rows_without(sweep, case, title, left_out))
    for case in sweep.cases:
        for piece in _pieces(case):
            key = piece, case.definitions.get(piece), None if piece == BACKGROUND else case.likelihood
            if piece != WANING and key not in asked:
                asked.add(key)
                findings.add(
                    OUTSIDE_CONFLICT,
                    [{"piece": _title(findings, piece), **case.tag, **_conflict(case, piece)}],
                )
    _describe(sweep, findings)
    _say(sweep, findings)


def _pieces(case: SurvivalCase) -> list[str]:
    model = case.model
    present = {REGISTRY: model.registry, BACKGROUND: model.projection.background, WANING: model.form.waning}
    return [*(name for name, each in present.items() if each), *filter(arm_and_time, case.priors)]


def _title(findings: Findings, piece: str) -> str:
    return f"the belief about s{findings.label(piece).title[1:]}" if arm_and_time(piece) else piece


def _without(case: SurvivalCase, pieces: list[str]) -> GeneralFit:
    form = case.model.form
    for piece in pieces:
        form = replace(form, **_NEUTRAL.get(piece, {}))  # type: ignore[arg-type]
    priors = {name: prior for name, prior in case.priors.items() if name not in pieces}
    try:
        fit = case.model.study.model(form).fit(priors)
    except InputError as error:
        raise NotAvailable(f"The refit failed: {error}") from None
    if not fit.accuracy.reliable:
        raise NotAvailable(fit.accuracy.note)
    return fit


def _rows_without(sweep: SurvivalSweep, case: SurvivalCase, title: str, pieces: list[str]) -> Iterator[Row]:
    names = sweep.evidence.headline(case.fit)
    try:
        fit = _without(case, pieces)
        found = [{**summary_columns(fit[name], sweep.question.level), "reliable": True} for name in names]
    except NotAvailable as reason:
        unknown = dict.fromkeys(["median", "lower", "upper"])
        found = [{**unknown, "reliable": False, "note": str(reason)} for _ in names]
    for name, row in zip(names, found, strict=True):
        yield {"prior": case.prior, "without": title, "quantity": name, **row}


def _conflict(case: SurvivalCase, piece: str) -> Row:
    try:
        check = {REGISTRY: _registry_conflict, BACKGROUND: _background_conflict}.get(piece, _belief_conflict)
        measure, outside, trial, p_value = check(case, piece)
    except NotAvailable as reason:
        return {"note": str(reason)}
    p_value = min(p_value, 1.0)
    return {
        "measure": measure,
        "outside": outside,
        "trial": trial,
        "p_value": p_value,
        "conflict": p_value < _CONFLICT,
    }


def _registry_conflict(case: SurvivalCase, piece: str) -> tuple[str, float, float, float]:
    """The registry's deaths in all, against those that the fit without it predicts."""
    registry, fit = case.model.registry, _without(case, [piece])
    assert registry
    alive = case.model.registry_chances(fit.values, registry)
    deaths, expected = float((registry.n - registry.survivors).sum()), (1 - alive) @ registry.n
    spread = np.sqrt(np.maximum((alive * (1 - alive)) @ registry.n, 0) + 0.25)
    below = float(fit.weights @ np.nan_to_num(scipy.special.ndtr((deaths - expected) / spread)))
    return (
        "Deaths in the registry",
        deaths,
        float(fit.weights @ np.nan_to_num(expected)),
        2 * min(below, 1 - below),
    )


def _background_conflict(case: SurvivalCase, piece: str) -> tuple[str, float, float, float]:
    """A floor is contradicted only by an arm with too few deaths."""
    background, patients = case.model.projection.background, case.model.patients
    assert background
    expected = np.bincount(patients.arm, background.cumulative(patients.time))
    chances = scipy.special.pdtr(patients.events, expected)
    arm = int(np.argmin(chances))
    return (
        f"Fewest deaths in {patients.arms[arm]}",
        expected[arm],
        patients.events[arm],
        len(chances) * chances[arm],
    )


def _belief_conflict(case: SurvivalCase, piece: str) -> tuple[str, float, float, float]:
    """Twice the chance that a draw of the belief lies on its less likely side of a draw of the fit without it."""
    belief, fit = case.priors[piece], _without(case, [piece])
    if not belief.proper:
        raise NotAvailable("An improper belief cannot be contradicted.")
    below = float(fit.weights @ np.nan_to_num(belief.cdf(fit.values[piece])))
    return "Survival", float(belief.median), float(fit[piece].median), 2 * min(below, 1 - below)


def _describe(sweep: SurvivalSweep, findings: Findings) -> None:
    model, clock = sweep.primary.model, sweep.evidence.clock
    form = model.form
    if model.registry:
        findings.describe_method(
            f"The survivors in each of {len(model.registry.n)} intervals of a registry were binomial, with a weight "
            f"of {wording.given(form.external_weight)}."
        )
    if model.projection.background:
        findings.describe_method(
            f"The general population's hazard, times {wording.given(form.background_ratio)}, was added to that of "
            "the disease, on which alone the treatment acted."
        )
    if form.waning:
        start, stop = map(clock.said, form.waning)
        findings.describe_method(
            f"The log hazard ratio fell in a straight line from {start} to none at {stop}."
        )
        if form.waning[0] < model.patients.follow_up:
            findings.say(
                "Waning starts within the follow-up, where it overrides what the trial saw.", Part.DETAIL
            )
    elif sweep.evidence.extrapolates:
        findings.say("The effect is assumed never to wane.", Part.HANGS_ON)


def _say(sweep: SurvivalSweep, findings: Findings) -> None:
    for row in findings.rows(OUTSIDE_CONFLICT, likelihood=sweep.primary.likelihood, conflict=True):
        findings.say(f"T{row['piece'][1:]} conflicts with the trial under the primary family.", Part.WARNING)
    stated = findings.rows(POSTERIOR, **sweep.primary.tag, quantity="difference", reliable=True)
    rows = findings.rows(LEFT_OUT, prior=sweep.primary.prior, quantity="difference", reliable=True)
    if stated and (rows := [row for row in rows if row["without"] != EVERYTHING]):
        most = max(rows, key=lambda row: abs(row["median"] - stated[0]["median"]))
        estimate = wording.estimate(most["median"], most["lower"], most["upper"])
        findings.say(
            f"Without {most['without']}, the {sweep.evidence.gain} is {estimate}.", Part.HANGS_ON, lead=True
        )
