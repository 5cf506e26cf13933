"""RevMan's exports: the "data rows" of RevMan Web, and the data and analyses file of RevMan 5.

Both have columns for every type of data and fill the unused ones with zeros. RevMan 5 also lists headings
and pooled results among the studies.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from counterprior.errors import InputError
from counterprior.inputs.estimates import rounding_of
from counterprior.inputs.layouts.agreement import Contrast, repeat_the_arms
from counterprior.inputs.layouts.described import keep
from counterprior.inputs.layouts.log_rank import log_rank_headers
from counterprior.inputs.measures import find_measure
from counterprior.inputs.revman_outline import Outline, outline_of
from counterprior.inputs.selection import which_rows
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import arm_column, key
from counterprior.numerics.arrays import Array


def study_rows(table: Table) -> tuple[Table, tuple[str, str] | None]:
    """The studies of a RevMan export, with only the columns in use, and any labels of its control and treatment.

    Any other table is left as it is.
    """
    if (outline := outline_of(table.columns)) is None:
        if {"analysisnumber", "heterogeneitydf"} <= set(map(key, table.columns)):
            raise InputError(
                f"{table.source}: these are a review's pooled results. Its studies are in the file whose name "
                'ends in "data-rows.csv".'
            )
        return table, None
    web = table.has("GIV Mean") and table.has("GIV SE")
    _require_one_analysis(table, outline, "Study" if web else "Name")
    whole, table = table.select(outline.with_headings(outline.studies)), table.select(outline.studies)
    for header in outline.headers:
        keep(whole, header)
    measure = find_measure(_setting(whole, "Effect Measure").removeprefix("PETO_"))
    printed = "Mean" if web else "Effect Estimate"
    names, needed = _analysed_columns(table, whole, printed)
    if _estimated(table, printed).any():
        names[measure or "estimate"] = printed
    names |= {"study": "Study" if web else "Name", "year": "Study year" if web else "Year of study"}
    names |= {"subgroup": "Subgroup" if web else "Subgroup Number", "cohort": "cohort"}
    table = _estimable(table, needed, printed, names["study"])
    columns = {
        name: table.columns[table.header(header)] for name, header in names.items() if table.has(header)
    }
    swapped = _setting(whole, "Swap event and non-event").casefold() in ("true", "yes", "1", "1.0")
    notes = list(table.notes)
    if swapped and "Events 1" in names:
        for group in "12":
            others = table.counts(f"Total {group}") - table.counts(f"Events {group}")
            columns[table.header(f"Events {group}")] = others.tolist()
        notes.append(
            f"{table.source}: the export says to swap events and non-events, so the effect is on the patients "
            'who are not counted under "Events".'
        )
    kept = replace(table, columns=columns, headers={}, rivals={}, measure=measure, notes=notes)
    control, treatment = (_setting(whole, f"Group Label {group}") for group in "21")
    named = control and treatment and key(control) != key(treatment)
    return read_table(kept, {"study": "study"}), (control, treatment) if named else None


def _require_one_analysis(table: Table, outline: Outline, study: str) -> None:
    rows = outline.studies
    if not rows:
        raise InputError(
            f"{table.source}: this RevMan export lists no studies. Export it with the study rows."
        )
    if len(analyses := dict.fromkeys(outline.analysis[row] for row in rows)) > 1:
        question = f"{table.source}: this RevMan export holds {len(analyses)} analyses. Which do you want?"
        raise which_rows(question, "analysis", analyses)
    names, subgroups = list(map(text_of, table.columns.get(study, ()))), dict[str, str]()
    for row in rows if names else ():
        if subgroups.setdefault(names[row], outline.subgroup[row]) != outline.subgroup[row]:
            question = (
                f'{table.where(row)}: the study "{names[row]}" is in several subgroups. Which do you want?'
            )
            further = {"subgroups that share no patients": "each row its own study name"}
            raise which_rows(question, "subgroup", (outline.subgroup[each] for each in rows), **further)


def _setting(analysis: Table, header: str) -> str:
    """What RevMan 5 says about an analysis, on the row of its outcome."""
    return next(filter(None, analysis.labels(header, allow_missing=True)), "") if analysis.has(header) else ""


def _analysed_columns(table: Table, whole: Table, printed: str) -> tuple[dict[str, str], list[str]]:
    """The columns that RevMan analysed, by our names, and those of them in which a study cannot have zero.

    Beside O − E or a generic effect, the arms' columns may be filled in only to be shown.
    """
    per_arm = {header: found for header in table.columns if (found := arm_column(header))}
    in_use = {name for header, (name, _) in per_arm.items() if _is_used(table, header)}
    wanted = {"mean", "sd", "n"} if "sd" in in_use else {"events", "n"}
    arms = {header: found for header, found in per_arm.items() if found[0] in wanted}
    has_arms, kind = bool(in_use & {"events", "sd"}), _setting(whole, "Data Type")
    if (log_rank := log_rank_headers(table)) and _is_used(table, log_rank[0]):
        with np.errstate(all="ignore"):
            effects = _numbers(table, log_rank[0]) / _numbers(table, log_rank[1])
        if kind == "IPD" or (not kind and _are_printed(table, effects, printed, otherwise=not has_arms)):
            return {header: header for header in log_rank}, [log_rank[1]]
    if _is_used(table, "GIV SE"):
        effects = _numbers(table, "GIV Mean")
        given = _are_printed(table, effects, printed, otherwise=not has_arms and bool(effects.any()))
        if given and not (has_arms and _repeat_the_arms(table, arms, printed)):
            return {"y": "GIV Mean", "se": "GIV SE"}, ["GIV SE"]
    if kind not in ("IV", "IPD") and (has_arms or kind == "DIC" or ("n" in in_use and not kind)):
        needed = [header for header, (name, _) in arms.items() if name in ("sd", "n")]
        return {header: header for header in arms}, needed
    # RevMan 5 prints a generic effect as an estimate with limits.
    level = re.search(r"\d\d", _setting(whole, "Study Confidence Interval"))
    at = f" {level[0]}%" if level else ""
    limits = {f"lower{at}": "CI start", f"upper{at}": "CI end"}
    return (limits | {"se": "SE"}, ["SE"]) if _is_used(table, "SE") else (limits, [])


def _estimated(table: Table, printed: str) -> NDArray[np.bool_]:
    """The studies that RevMan does not call "Not estimable"."""
    if table.has("CI start") and table.has("CI end"):
        return np.asarray(_numbers(table, "CI start") != _numbers(table, "CI end"))
    return np.asarray(_numbers(table, printed) != 0)


def _are_printed(table: Table, effects: Array, printed: str, otherwise: bool) -> bool:
    """Whether RevMan's estimates are these effects, or their exponentials; `otherwise` if it has printed none."""
    if not (rows := _estimated(table, printed)).any():
        return otherwise
    shown, effects = _numbers(table, printed)[rows], effects[rows]
    scales = effects, np.exp(np.minimum(effects, 100))
    return any(np.allclose(each, shown, rtol=1e-3, atol=1e-5 + rounding_of(shown)) for each in scales)


def _repeat_the_arms(table: Table, arms: Mapping[str, tuple[str, str]], printed: str) -> bool:
    """Whether the arms' data give all of RevMan Web's estimates, and so are the better source."""
    columns = {found: _numbers(table, header) for header, found in arms.items()}

    def arm(row: int, role: str) -> dict[str, float]:
        return {name: column[row] for (name, whose), column in columns.items() if whose == role}

    shown, rows = _numbers(table, printed), np.flatnonzero(_estimated(table, printed)).tolist()
    return repeat_the_arms(
        [Contrast(row, arm(row, "treatment"), arm(row, "control"), shown[row]) for row in rows]
    )


def _estimable(table: Table, needed: list[str], printed: str, study: str) -> Table:
    """Leave out, as RevMan does, the studies that it lists without the data for an estimate."""
    lacking = np.any([_numbers(table, header) == 0 for header in needed], axis=0) & ~_estimated(
        table, printed
    )
    if lacking.all():
        raise InputError(f"{table.source}: no study of this analysis has the data for an estimate.")
    if not lacking.any():
        return table
    listed = ", ".join(f'"{name}"' for name in compress(table.labels(study), lacking))
    kept = table.select(np.flatnonzero(~lacking).tolist())
    kept.notes.append(f"{table.source}: left out as not estimable, as in RevMan: {listed}.")
    return kept


def _numbers(table: Table, header: str) -> Array:
    """A column with zero for what is empty, as RevMan's older exports have it."""
    return np.nan_to_num(table.numbers(header, True)) if table.has(header) else np.zeros(len(table))


def _is_used(table: Table, header: str) -> bool:
    cells = table.columns[table.header(header)] if table.has(header) else []
    return any(key(text_of(cell)).strip("0") for cell in cells)
