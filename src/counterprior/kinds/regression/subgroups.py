"""Subgroups' effects, shrunk towards the overall one as in Dixon and Simon (1991).

The model gains each variable's main effect, and a departure from the arm's effect for each of its levels. The
departures are Normal(0, τ) about their mean, and τ is half-normal: its scale is the dial.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from counterprior import progress
from counterprior.distributions import Distribution, HalfNormal, Normal
from counterprior.errors import NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.inputs.patients.columns import Factor
from counterprior.kinds.regression.effects import interval_columns
from counterprior.kinds.regression.evidence import RegressionSweep
from counterprior.kinds.regression.tables import SUBGROUP_DIAL, SUBGROUPS
from counterprior.models.base import Fit
from counterprior.models.general import columns
from counterprior.models.regression.data import Patients
from counterprior.models.regression.model import RegressionModel
from counterprior.numerics.arrays import Array
from counterprior.stages.headline import in_sentence

_SD = "subgroups_sd"
_TURNS = (1, 0.25, 0.5, 2, 4)  # the stated spread first
_REFERENCE = "Dixon DO, Simon R. Bayesian subset analysis. Biometrics 1991;47:871-881."


def add_subgroups(sweep: RegressionSweep, findings: Findings) -> None:
    evidence, case = sweep.evidence, sweep.primary
    if not evidence.reading.subgroups:
        return
    # Half a unit of log odds is about a quarter of an SD.
    stated = evidence.keys.subgroup_spread or float(f"{0.5 if evidence.ratio else evidence.unit / 4:.2g}")
    patients = _with_subgroups(evidence.patients, evidence.reading.arms, evidence.reading.subgroups)
    priors = {**case.priors, **dict.fromkeys(("main", "departure"), Normal(0, 2.5 * evidence.unit))}
    model = RegressionModel(patients, evidence.family)
    try:
        apart = RegressionModel(replace(patients, shrunk={}), evidence.family).fit(priors)
        fits = {
            turn * stated: model.fit({**priors, _SD: HalfNormal(turn * stated)})
            for turn in progress.track(_TURNS, "Shrinking subgroups")
        }
    except NotAvailable as reason:
        findings.say(f"The subgroups could not be fitted. {reason}", Part.WARNING)
        return
    for row, size, own, overall in _contrasts(sweep, patients):
        for spread, fit in sorted(fits.items()):
            effect, gap = (combined(fit, patients, each) for each in (own, own - overall))
            found = (
                row | interval_columns(sweep, effect) | {"spread": spread, "reliable": fit.accuracy.reliable}
            )
            found |= {"p_below": effect.cdf(0), "p_below_overall": gap.cdf(0)}
            findings.add(SUBGROUP_DIAL, [found])
            if spread == stated:
                alone = interval_columns(sweep, combined(apart, patients, own), "own_")
                findings.add(
                    SUBGROUPS,
                    [found | {"n": size} | (alone if apart.accuracy.reliable else dict.fromkeys(alone))],
                )
    _say(sweep, findings)
    findings.describe_method(
        "Subgroups' effects came from one further model, under the primary prior and likelihood, in which they "
        f"varied about the overall effect with an SD whose prior was half_normal({stated:g}).",
        _REFERENCE,
    )


def _with_subgroups(patients: Patients, arms: Factor, subgroups: Mapping[str, Factor]) -> Patients:
    """Patients whose subgroup is not known make one more, which is not reported."""
    matrix, under, names = patients.matrix, dict(patients.under), list(patients.names)

    def add(family: str, column: Array, by_arm: Mapping[str, Array]) -> None:
        nonlocal matrix
        matrix = np.column_stack([matrix, column - column.mean()])
        under.update(
            {arm: np.column_stack([under[arm], by_arm.get(arm, column) - column.mean()]) for arm in under}
        )
        names.append(f"{family}[{len(names)}]")

    for factor in subgroups.values():
        levels, codes = np.unique(factor.codes, return_inverse=True)
        # Orthonormal contrasts give the levels equal, independent departures, less the mean that `effect` holds.
        contrasts = np.linalg.qr(np.eye(len(levels)) - 1 / len(levels))[0][codes, :-1]
        for contrast in (contrasts - contrasts.mean(axis=0)).T:
            scaled = matrix / matrix.std(axis=0).clip(1e-300)
            if np.std(contrast - scaled @ np.linalg.lstsq(scaled, contrast)[0]) > 1e-7:
                add("main", contrast, {})
            for place, treated in enumerate(arms.levels[1:], 1):
                share = np.mean(arms.codes == place)
                by_arm = {arm: ((arm == treated) - share) * contrast for arm in arms.levels}
                add("departure", ((arms.codes == place) - share) * contrast, by_arm)
    shrunk = {name: _SD for name in names if name.startswith("departure[")}
    return replace(patients, names=names, matrix=matrix, under=under, shrunk=shrunk)


def _contrasts(sweep: RegressionSweep, patients: Patients) -> Iterator[tuple[Row, int, Array, Array]]:
    """Each subgroup's size, and the coefficients' weights in the mean effect of its patients and of all."""
    control, *others = sweep.evidence.arms
    for arm, (variable, factor) in product(others, sweep.evidence.reading.subgroups.items()):
        changes = patients.under[arm] - patients.under[control]
        for code, level in enumerate(factor.levels):
            row, members = {"arm": arm, "variable": variable, "subgroup": level}, factor.codes == code
            yield (
                sweep.primary.tag | row,
                int(members.sum()),
                changes[members].mean(axis=0),
                changes.mean(axis=0),
            )


def combined(fit: Fit, patients: Patients, weights: Array) -> Distribution:
    return fit.derive(lambda draws: columns(draws, patients.names) @ weights, patients.names)


def _say(sweep: RegressionSweep, findings: Findings) -> None:
    rows, label, certainty = findings.rows(SUBGROUPS), findings.label("effect"), sweep.question.certainty
    if not rows[0]["reliable"]:
        findings.say("The effects in subgroups could not be computed reliably.", Part.WARNING)
        return

    def differing(among: list[Row]) -> list[str]:
        clear = (
            row for row in among if row["reliable"] and abs(row["p_below_overall"] - 0.5) >= certainty - 0.5
        )
        return list(dict.fromkeys(row["variable"] for row in clear))

    span = wording.interval(min(medians := [row["median"] for row in rows]), max(medians), label)
    start = f"Across subgroups the {in_sentence(label.title)}, shrunk, runs from {span}"
    if stated := differing(rows):
        findings.say(f"{start}, and clearly differs by {wording.listing(stated)}.", Part.HANGS_ON, lead=True)
    elif looser := differing(findings.rows(SUBGROUP_DIAL)):
        findings.say(
            f"{start}; with less shrinkage it clearly differs by {wording.listing(looser)}.", Part.HANGS_ON
        )
    else:
        findings.say(f"{start}; no difference between them is shown.")
