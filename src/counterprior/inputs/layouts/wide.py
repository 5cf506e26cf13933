"""A row for each study: WinBUGS, MetaInsight's wide layout, metafor, meta and RevMan."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.layouts.agreement import (
    effects_beside_arms,
    has_own_data,
    shows_first_against_second,
)
from counterprior.inputs.layouts.columns import two_of_one_arm
from counterprior.inputs.layouts.effects import read_effects
from counterprior.inputs.layouts.long import settle_contrasts, with_contrasts
from counterprior.inputs.layouts.rows import Arm, Studies, long_table, outcome, study_names
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, text_of
from counterprior.inputs.tabular.names import arm_column, key, named_arm_column
from counterprior.inputs.tabular.percentages import percentages

# For each arm ("treatment", "control" or a number), our name for each of its columns, and the header.
ArmHeaders: TypeAlias = Mapping[str, Mapping[str, str]]
_PERCENT = re.compile(r"(?i)%|percent(?:age)?|pct")
_IN_REVMAN = re.compile(r"(?:Events|Total|Mean|SD) [12]")  # whose group 1 is the treatment


def arm_headers(table: Table) -> ArmHeaders:
    """The columns that belong to single arms. A lone one, such as "CI" or "time1", is just a covariate."""
    arms: dict[str, dict[str, str]] = {}
    for header, cells in table.columns.items():
        if header in table.headers.values() or not (found := arm_column(header)):
            continue
        name, arm = found
        if name != "treatment" and all(map(is_missing, cells)):
            continue
        if (rival := arms.setdefault(arm, {}).setdefault(name, header)) != header:
            raise two_of_one_arm(table, "nonevents" if name == "others" else name, arm, rival, header)
    if not any(len(headers) > 1 or "treatment" in headers for headers in arms.values()) or len(arms) < 2:
        return {}
    return dict(sorted(arms.items(), key=lambda item: item[0].zfill(3)))


def arm_aliases(table: Table) -> dict[str, str]:
    """The arm, "treatment" or "control", that a word in the headers stands for: "placebo" in "Placebo N"."""
    return {
        key(named[1]): found[1]
        for header in table.columns
        if (found := arm_column(header)) and not found[1].isdecimal() and (named := named_arm_column(header))
    }


def split_fractions(table: Table) -> Table:
    """Turn a column for each arm, with cells such as "4/123", into its events and its n."""
    columns = dict(table.columns)
    for header, cells in table.columns.items():
        arm = re.sub(r"(?i)\W*(?:n|events?) ?/ ?(?:n|total)\W*", " ", header)
        if arm_column(f"events {arm}") and re.match(r"[\d, ]+(?:/|of )", text_of(cells[0])):
            from counterprior.inputs.pasted import read_count

            counts = []
            for row, cell in enumerate(columns.pop(header)):
                with located(table.where(row, header)):
                    counts.append(read_count(text_of(cell)))
            columns[f"events {arm}"] = [float(events) for events, _ in counts]
            columns[f"n {arm}"] = [float(n) for _, n in counts]
    headers = {name: header for name, header in table.headers.items() if header in columns}
    return replace(table, columns=columns, headers=headers)


def with_counted_percentages(table: Table) -> Table:
    """Turn "Drug %" beside "Drug N" into that arm's events, in a table that has no other outcome."""
    named = {header: found for header in table.columns if (found := named_arm_column(header))}
    others = {name for name, _ in [*named.values(), *filter(None, map(arm_column, table.columns))]}
    if {"events", "mean", "y", "estimate", "sd", "se"} & {*table.headers, *others}:
        return table
    sizes = {key(arm): header for header, (name, arm) in named.items() if name == "n"}
    shares = {header: key(_PERCENT.sub("", header)) for header in table.columns if _PERCENT.search(header)}
    shares = {header: sizes[arm] for header, arm in shares.items() if arm in sizes}
    if len(shares) < 2 or len(set(shares.values())) < len(shares):
        return table
    columns = dict(table.columns)
    for header, size in shares.items():
        cells, n = columns.pop(table.header(header)), table.counts(size, allow_missing=True)
        table.usage.numeric.add(header)
        values, rounding = percentages(cells)
        if np.all(values[~np.isnan(values)] <= 1) and not any("%" in text_of(cell) for cell in cells):
            raise Ambiguous(
                f'{table.source}: does "{header}" hold percentages or proportions? None is over 1.',
                {"percentages": "each with a % sign, in a CSV file", "proportions": "each times 100"},
            )
        events = np.round(values * n / 100)
        fits = (np.abs(100 * events - values * n) <= (rounding + 1e-9) * n) & (values <= 100)
        for row, cell in enumerate(cells):
            if not (fits[row] or is_missing(cell)):
                raise InputError(
                    f'{table.where(row, header)}: no number of patients out of "{size}" gives this percentage. '
                    "Correct it, or give each arm's events."
                )
        columns[f"{named[size][1]} events"] = events.tolist()
    listed = " and ".join(f'"{header}"' for header in shares)
    table.notes.append(
        f"{table.source}: {listed} were read as the share of patients with the event, and counted."
    )
    return replace(table, columns=columns)


def headers_used(arms: ArmHeaders) -> list[str]:
    return [header for headers in arms.values() for header in headers.values()]


def arm_values(table: Table, headers: Mapping[str, str]) -> list[dict[str, float]]:
    """One arm's outcomes in each row."""
    columns = {name: outcome(table, name, header) for name, header in headers.items() if name != "treatment"}
    others = columns.pop("others", None)
    if others and "events" in columns:
        totals = [events + rest for events, rest in zip(columns["events"], others, strict=True)]
        for row, (total, n) in enumerate(zip(totals, columns.setdefault("n", totals), strict=True)):
            if abs(total - n) > 0:
                raise InputError(
                    f'{table.where(row)}: "{headers["events"]}" and "{headers["others"]}" add up to {total:g}, '
                    f'but "{headers["n"]}" is {n:g}. Correct one.'
                )
    if table.has("time"):
        columns["time"] = outcome(table, "time")
    return [{name: column[row] for name, column in columns.items()} for row in range(len(table))]


def read_wide(table: Table, arms: ArmHeaders, measure: str | None) -> Studies:
    """Numbered arms, each with its own treatment column; a study leaves its spare arms empty."""
    for arm, headers in arms.items():
        if "treatment" not in headers:
            raise InputError(f"{table.source}: no column names the treatment of arm {arm}. Add t[,{arm}].")
    if "treatment" in table.headers:
        raise InputError(
            f'{table.source}: "{table.header("treatment")}" has no arm number. Number or remove it.'
        )
    labels = {arm: table.labels(headers["treatment"], allow_missing=True) for arm, headers in arms.items()}
    values = {arm: arm_values(table, headers) for arm, headers in arms.items()}
    sizes = table.counts("na").tolist() if table.has("na") else None
    # WinBUGS gives contrasts from the second arm on, and the variance of the baseline arm as V.
    relative = "y" not in next(iter(arms.values())) and any("y" in headers for headers in arms.values())
    variances = outcome(table, "variance") if relative and table.has("variance") else None
    gathered = []
    for row, study in enumerate(study_names(table)):
        present: list[Arm] = []
        for arm, headers in arms.items():
            label, numbers = labels[arm][row], values[arm][row]
            # WinBUGS files pad spare arms with NA, but often give them an n of 1.
            empty = all(math.isnan(numbers.get(name, math.nan)) for name in ("events", "mean", "y"))
            empty |= sizes is not None and len(present) == sizes[row]
            if not label and not empty:
                raise InputError(
                    f"{table.where(row, headers['treatment'])}: this arm has data but no treatment. Name it."
                )
            baseline = relative and label and not present
            if baseline or not (empty and is_missing(label)):
                present.append(Arm(row, study, label, numbers))
        if sizes and sizes[row] != len(present):
            raise InputError(
                f"{table.where(row, 'na')}: says {sizes[row]:g} arms, but {len(present)} are filled in. Correct one."
            )
        if variances and present and variances[row] > 0:
            present[0].values["se"] = math.sqrt(variances[row])
        gathered += present
    if not gathered:
        raise InputError(f"{table.source}: no arm has a treatment. Fill in the treatment columns.")
    used = [*headers_used(arms), *([table.header("na")] if sizes else [])]
    if differences := [headers["y"] for headers in arms.values() if "y" in headers]:
        settle_contrasts(table, gathered, relative)
        reported = [arm.values.get("y", math.nan) for arm in gathered]
        studies = with_contrasts(table, gathered, reported, differences[0], measure, used)
    else:
        studies = long_table(table, gathered, used)
    # WinBUGS numbers the treatments, and states effects against the first.
    coded = all(re.fullmatch(r"t\d+", key(headers["treatment"])) for headers in arms.values())
    treatments = {arm.treatment for arm in gathered}
    if coded and "1" in treatments and all(map(str.isdecimal, treatments)):
        return replace(studies, comparator="1")
    return studies


def _two_group_advice(table: Table) -> str:
    return (
        f'{table.advice("events treatment")} Name "events control" too, and each arm\'s "n" or "nonevents"; '
        'or each arm\'s "mean", "sd" and "n"; or "estimate", "lower" and "upper".'
    )


def read_two_groups(
    table: Table, arms: ArmHeaders, measure: str | None, groups: tuple[str, str] | None = None
) -> Studies:
    """Two arms without a treatment column, an effect, or both. `groups` names the control and the treatment."""
    order = next(
        (pair for pair in (("control", "treatment"), ("2", "1"), ("0", "1")) if set(pair) == set(arms)), ()
    )
    if arms and not order:
        raise InputError(
            f"{table.source}: cannot tell which arm is which from {', '.join(headers_used(arms))}. "
            'Head them like "events treatment" and "events control", or name each arm\'s treatment (t1, t2).'
        )
    headers = headers_used(arms)
    if order == ("2", "1") and all("[" in header for header in headers):
        order = ("1", "2")  # WinBUGS puts the control first
    sides = [arm_values(table, arms[arm]) for arm in order] or [
        [{} for _ in range(len(table))] for _ in range(2)
    ]
    for side in (*sides[0], *sides[1]):
        if "y" in side:
            side["mean"] = side.pop("y")
    settled = True
    if order == ("2", "1") and not groups and not all(map(_IN_REVMAN.fullmatch, headers)):
        # Bare numbers do not say which arm is the control, but the sign of an estimate does.
        first_is_treatment = shows_first_against_second(table, sides[1], sides[0])
        settled = first_is_treatment is not None
        if first_is_treatment is False:
            sides.reverse()
    names = groups or (("control", "treatment") if settled else ("arm 2", "arm 1"))
    if arms:
        effects, found = effects_beside_arms(table, sides[1], sides[0], measure)
    else:
        effects = read_effects(table, measure)
        found = effects.measure if effects else None
    if not arms and effects is None:
        if {("events", "treatment"), ("events", "control")} <= set(map(arm_column, table.columns)):
            raise InputError(
                f'{table.source}: the events need each arm\'s "n" or "nonevents". {table.advice("n treatment")}'
            )
        if not any(map(table.has, ("events", "mean", "sd", "y", "estimate"))):
            raise InputError(
                f'{table.source}: there is no outcome, such as "events" with "n", or "y" with "se". '
                + (table.advice("events") if table.has("treatment") else _two_group_advice(table))
            )
        for name in ("study", "treatment") if table.has("events") or table.has("sd") else ("y", "se"):
            table.header(name)
        raise InputError(
            f"{table.source}: each study has one row, with one arm. Give a row for each of its arms."
        )
    gathered = []
    for row, study in enumerate(study_names(table)):
        control, treatment = sides[0][row], sides[1][row]
        if effects and not ("se" in treatment and "mean" in treatment and has_own_data(treatment)):
            treatment |= {"y": effects.y[row], "se": effects.se[row]}
        gathered += [Arm(row, study, names[0], control), Arm(row, study, names[1], treatment)]
    merged = None
    if "treatment" in table.headers and len(set(table.labels("treatment", allow_missing=True))) > 1:
        merged = table.header("treatment")
        table.notes.append(
            f'{table.source}: the treatments under "{merged}" were analysed as one, against '
            'one control. To keep them apart, add a column "comparator".'
        )
    used = [*headers, *(effects.used if effects else [])]
    long = long_table(table, gathered, used, found, names[0] if settled else None)
    return replace(long, merged=merged, roles_stated=settled)
