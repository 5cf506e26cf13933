"""A row for each comparison, as in netmeta: a study of k arms lists all k(k − 1)/2 pairs, or each against one.

With effects θ and variances v for the arms, the row for a against b holds θ_a − θ_b and √(v_a + v_b).
Least squares recovers both, and what is left over shows how far the rows agree. Adjusted effects seldom quite do.
"""

import math
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.estimates import rounding_of
from counterprior.inputs.layouts.agreement import effects_beside_arms
from counterprior.inputs.layouts.effects import Effects, read_effects
from counterprior.inputs.layouts.rows import (
    Arm,
    Studies,
    common_comparator,
    long_table,
    study_names,
    told_apart,
)
from counterprior.inputs.layouts.wide import ArmHeaders, arm_values, headers_used, read_wide
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.names import key

# Disagreement allowed beyond rounding, as a share of a standard error: continuity corrections leave some.
_SLACK = 0.05
# Beyond these shares of a standard error, a change in an effect or in that error is no reconciliation.
_GROSS_EFFECT, _GROSS_ERROR = 0.5, 0.15


def read_pairs(table: Table, arms: ArmHeaders, measure: str | None) -> Studies:
    first, second = arms.values()
    values = arm_values(table, first), arm_values(table, second)
    if len(first) == len(second) == 1:
        effects = read_effects(table, measure)
        found = effects.measure if effects else None
    else:
        effects, found = effects_beside_arms(table, *values, measure)
    if (
        effects
        and key(first["treatment"]) == "t1"
        and not table.has("TE")
        and "treatment" not in table.stated
    ):
        both = first["treatment"], second["treatment"]
        raise Ambiguous(
            f"{table.source}: tools differ on whether an effect is t1 against t2 or t2 against t1.",
            {
                f"{one} against {other}": column_option({"treatment": one, "comparator": other})
                for one, other in (both, both[::-1])
            },
        )
    # One column of both sides, so that spellings are matched across them.
    sides = [*table.columns[first["treatment"]], *table.columns[second["treatment"]]]
    labels = replace(
        table, columns={"treatment": sides}, headers={}, rivals={}, lines=[*table.lines] * 2
    ).labels("treatment")
    pairs = list(zip(labels[: len(table)], labels[len(table) :], strict=True))
    if len(set(labels)) > 2 and not table.has("study") and not table.has("na"):
        taken = {*table.headers.values(), *headers_used(arms)}
        spare = [header for header in table.columns if header not in taken]
        raise Ambiguous(
            f"{table.source}: which rows are from one study? No column says, and the comparisons of a "
            "multi-arm trial share patients.",
            {
                **{f'studies that "{each}" names': column_option({"study": each}) for each in spare[:8]},
                "a separate trial in each row": 'a column "study" that numbers the rows',
            },
        )
    studies = told_apart(table, table.labels("study")) if table.has("study") else study_names(table)
    if effects is None and len(set(studies)) == len(studies) and "treatment" not in table.headers:
        wide = read_wide(table, arms, measure)
        return replace(wide, measure=found or wide.measure)
    rows_of: dict[str, list[int]] = {}
    for row, study in enumerate(studies):
        rows_of.setdefault(study, []).append(row)
    gathered: list[Arm] = []
    for study, rows in rows_of.items():
        place = f'{table.where(rows[0])} (study "{study}")'
        if len({frozenset(pairs[row]) for row in rows if len(set(pairs[row])) == 2}) < len(rows):
            raise InputError(
                f"{place}: a comparison is repeated, or has one treatment on both sides. List each once."
            )
        members: dict[str, Arm] = {}
        for row in rows:
            for side in (1, 0):
                arm = Arm(row, study, pairs[row][side], values[side][row])
                if str(members.setdefault(arm.treatment, arm).values) != str(arm.values):
                    raise InputError(
                        f'{place}: the data for "{arm.treatment}" differ between rows. Make them agree.'
                    )
        if effects and not all(math.isnan(effects.y[row]) for row in rows):
            if any(math.isnan(effects.y[row]) for row in rows):
                raise InputError(
                    f"{place}: only some comparisons give their arms' data. Give them for all or none."
                )
            own = {row: pairs[row] for row in rows}
            for treatment, (y, se) in _contrasts(place, own, effects, table.notes).items():
                members[treatment].values.update(y=y, se=se)
        gathered += members.values()
    used = [*headers_used(arms), *(effects.used if effects else [])]
    directed = effects is not None or "comparator" in table.headers
    comparator = common_comparator(labels[len(table) :]) if directed else None
    long = long_table(table, gathered, used, found, comparator)
    return replace(long, roles_stated="comparator" in table.headers)


def _contrasts(
    place: str, pairs: dict[int, tuple[str, str]], effects: Effects, notes: list[str]
) -> dict[str, tuple[float, float]]:
    """Each arm's difference from the baseline, with its standard error; for the baseline, NaN and its own."""
    names = list(dict.fromkeys(name for pair in pairs.values() for name in reversed(pair)))
    y, se = (np.array([column[row] for row in pairs]) for column in (effects.y, effects.se))
    for hub in names:
        if all(hub in pair for pair in pairs.values()):  # so nothing shows the covariance
            against = {
                a if b == hub else b: (effect if b == hub else -effect, error)
                for (a, b), effect, error in zip(pairs.values(), y.tolist(), se.tolist(), strict=True)
            }
            return {hub: (math.nan, math.nan), **against}
    design = np.array([[(name == a) - (name == b) for name in names] for a, b in pairs.values()], dtype=float)
    if np.linalg.matrix_rank(design) < len(names) - 1 or np.linalg.matrix_rank(np.abs(design)) < len(names):
        raise InputError(
            f"{place}: these {len(pairs)} comparisons do not show how its {len(names)} arms are related. List "
            f"all {math.comb(len(names), 2)}, or each arm against the same one, or give each arm's own data."
        )
    theta = np.linalg.lstsq(design[:, 1:] / se[:, None], y / se)[0]
    variances = np.maximum(np.linalg.lstsq(np.abs(design), se**2)[0], se.min() ** 2 / 100)
    moved = np.abs(design[:, 1:] @ theta - y)
    widened = np.abs(np.sqrt(np.abs(design) @ variances) - se)
    y_rounding, se_rounding = 2 * min(rounding_of(y), max(rounding_of(se), 0.005)), 3 * rounding_of(se)
    if np.any(moved > y_rounding + _GROSS_EFFECT * se):
        raise InputError(
            f"{place}: the effects do not add up (A − C should be near A − B plus B − C), and one would have to "
            f"move by {moved.max():.2g}. Check each number, and each sign: an effect is the first treatment minus "
            "the second."
        )
    if np.any(widened > se_rounding + _GROSS_ERROR * se):
        raise InputError(
            f"{place}: no independent arms give standard errors near these. Check them, or list only the "
            "comparisons with one arm, to have a covariance assumed."
        )
    if np.any(moved > y_rounding + _SLACK * se) or np.any(widened > se_rounding + _SLACK * se):
        errors_too = (
            f", and no standard error by more than {widened.max():.2g}" if widened.max() > 1e-9 else ""
        )
        notes.append(
            f"{place}: the comparisons do not quite add up, and were reconciled by weighted least squares. "
            f"No effect moved by more than {moved.max():.2g} ({(moved / se).max():.2g} standard errors){errors_too}."
        )
    errors = np.sqrt(variances + variances[0] * (np.arange(len(names)) > 0))
    return dict(zip(names, zip([math.nan, *theta.tolist()], errors.tolist(), strict=True), strict=True))
