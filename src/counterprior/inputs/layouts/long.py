"""A row for each arm: our own layout, gemtc's, multinma's and MetaInsight's long one."""

import math
from collections.abc import Sequence

from counterprior.errors import InputError
from counterprior.inputs.layouts.agreement import Contrast, has_own_data, reconcile
from counterprior.inputs.layouts.effects import implied_measure, settled_measure, standard_errors
from counterprior.inputs.layouts.intervals import Reported, on_analysis_scale
from counterprior.inputs.layouts.rows import (
    OUTCOMES,
    Arm,
    Studies,
    common_comparator,
    long_table,
    outcome,
    told_apart,
)
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.names import key

_DIFFERENCES = ("diff", "difference", "te", "effect")


def read_long(table: Table, measure: str | None) -> Studies:
    # Merged cells leave a study's name on its first row alone.
    named = table.labels("study", allow_missing=True)
    studies: list[str] = []
    for name in named:
        studies.append(name or (studies[-1] if studies else ""))
    if not studies[0]:
        raise InputError(f"{table.where(0, 'study')}: the first row names no study. Fill it in.")
    if "" in named:
        table.notes.append(
            f"{table.source}: rows that name no study were taken to belong to the study above."
        )
    else:
        studies = told_apart(table, studies)
    values = {name: outcome(table, name) for name in OUTCOMES if table.has(name)}
    if "y" not in values and table.has("estimate"):
        values["y"] = outcome(table, "y", "estimate")
    reported = values.get("y")
    if (errors := standard_errors(table)) is not None:
        values["se"] = errors
    # Beside an arm's mean and its se, differences would have no standard error of their own.
    all_means = "mean" in values and not any(map(math.isnan, values["mean"]))
    if "se" not in values or (all_means and ("sd" not in values or table.has("se_diff"))):
        values = {
            name: values[name] for name in values if name != "y" or not {"mean", "events"} & set(values)
        }
    header = table.header("y" if table.has("y") else "estimate") if "y" in values else ""
    arms = [
        Arm(row, study, treatment, {name: column[row] for name, column in values.items()})
        for row, (study, treatment) in enumerate(zip(studies, table.labels("treatment"), strict=True))
    ]
    stated = implied_measure(header)
    if stated and not table.has("y") and stated not in ("MD", "SMD", "RD"):
        raise InputError(
            f'{table.source}: "{header}" holds ratios. With a row for each arm, give their logarithms as `y`.'
        )
    if header:
        settle_contrasts(table, arms, relative=stated is not None or key(header) in _DIFFERENCES)
        reported = [arm.values.get("y", math.nan) for arm in arms]
    if reported is None:
        return long_table(table, arms)
    header = table.header("y" if table.has("y") else "estimate")
    return with_contrasts(table, arms, reported, header, measure)


def with_contrasts(
    table: Table,
    arms: Sequence[Arm],
    reported: Sequence[float],
    header: str,
    measure: str | None,
    used: Sequence[str] = (),
) -> Studies:
    """The long table, once each arm's `reported` difference from its study's baseline arm has been checked."""
    relative = {arm.study for arm, y in zip(arms, reported, strict=True) if not math.isnan(y)}
    empty = [arm for arm, y in zip(arms, reported, strict=True) if math.isnan(y) and arm.study in relative]
    baselines = {arm.study: arm for arm in empty}
    others = [
        (arm, y)
        for arm, y in zip(arms, reported, strict=True)
        if arm.study in baselines and not math.isnan(y)
    ]
    if not others or len(baselines) < len(empty):
        return long_table(table, arms, used)
    contrasts = [Contrast(arm.row, arm.values, baselines[arm.study].values, y) for arm, y in others]
    found = reconcile(table, header, contrasts, measure)
    if "y" not in others[0][0].values:
        return long_table(table, arms, used, found.measure)
    gaps = any(arm.study not in relative for arm in arms)
    if (found.use_arms or gaps) and all(has_own_data(arm.values) for arm in arms):
        if not found.use_arms:
            table.notes.append(f'{table.source}: "{header}" has gaps, so only the arms\' own data were read.')
        for arm in arms:
            arm.values.pop("y", None)
            if "sd" in arm.values or "mean" not in arm.values:
                arm.values.pop("se", None)
        return long_table(table, arms, used, found.measure)
    stated = settled_measure(table, header, measure) or found.measure
    rows, y = [arm.row for arm, _ in others], [y for _, y in others]
    se = [arm.values.get("se", math.nan) for arm, _ in others]
    if all(error > 0 for error in se):
        read = Reported(table, header, rows, y, se, logged=True)
        y, scaled, shown = on_analysis_scale(read, measure or stated)
        stated = stated or shown
        for (arm, _), value, error in zip(others, y, scaled, strict=True):
            arm.values.update(y=value, se=error)
        for arm in empty:
            arm.values["se"] = arm.values.get("se", math.nan) * read.unit(measure or stated)
    return long_table(table, arms, used, stated, common_comparator([arm.treatment for arm in empty]))


def _known(arm: Arm, name: str) -> bool:
    return not math.isnan(arm.values.get(name, math.nan))


def settle_contrasts(table: Table, arms: Sequence[Arm], relative: bool) -> None:
    """Decide whether `y` holds contrasts or, as in multinma and WinBUGS, each arm's mean.

    It holds contrasts if its header says so (`relative`) or if studies leave it empty in their baseline arm.
    A study that gives its arms' own data may leave it empty throughout.
    """
    studies: dict[str, list[Arm]] = {}
    for arm in arms:
        studies.setdefault(arm.study, []).append(arm)
    for study, members in list(studies.items()):
        # Beside an arm's mean, an se is the arm's own.
        means_only = all(_known(arm, "mean") and not _known(arm, "sd") for arm in members)
        if means_only or all(has_own_data(arm.values) and not _known(arm, "y") for arm in members):
            for arm in studies.pop(study):
                arm.values["y"] = math.nan

    def baselines(members: list[Arm]) -> list[Arm]:
        empty = [arm for arm in members if math.isnan(arm.values.get("y", math.nan))]
        zeros = [arm for arm in members if arm.values.get("y") == 0]
        exact = [arm for arm in zeros if "se" in arm.values and not arm.values["se"] > 0]
        return empty or exact or zeros[:relative]

    if not relative and 2 * sum(bool(baselines(members)) for members in studies.values()) <= len(studies):
        if len(studies) > 1 and all(members[0].values.get("y") == 0 for members in studies.values()):
            raise InputError(
                f'{table.source}: every study starts with a y of 0. If these are differences, head them "diff"; '
                'if they are the means of the arms, head them "mean".'
            )
        for arm in arms:
            y = arm.values.pop("y", math.nan)
            arm.values["mean"] = arm.values["mean"] if _known(arm, "mean") else y
        return
    for study, members in studies.items():
        found = baselines(members)
        if len(found) != 1:
            raise InputError(
                f'{table.where(members[0].row)}: the study "{study}" has {len(found)} rows without a difference. '
                "Leave it empty in the baseline arm, and only there."
            )
        found[0].values["y"] = math.nan
        if found[0].values.get("se") == 0:
            found[0].values["se"] = math.nan
