"""RevMan's exports: the "data rows" of RevMan Web, and the data and analyses file of RevMan 5.

Both have columns for every type of data and fill the unused ones with zeros. RevMan 5 also lists headings
and pooled results among the studies.
"""

import re
from dataclasses import replace

from counterprior.errors import InputError
from counterprior.inputs.layouts.described import keep
from counterprior.inputs.measures import find_measure
from counterprior.inputs.revman_outline import Outline, outline_of
from counterprior.inputs.selection import which_rows
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import arm_column, key


def study_rows(table: Table) -> tuple[Table, tuple[str, str] | None]:
    """The studies of a RevMan export, with only the columns in use, and any labels of its control and treatment.

    Any other table is left as it is.
    """
    if (outline := outline_of(table.columns)) is None:
        return table, None
    web = table.has("GIV Mean") and table.has("GIV SE")
    _require_one_analysis(table, outline, "Study" if web else "Name")
    whole, table = table.select(outline.with_headings(outline.studies)), table.select(outline.studies)
    for header in outline.headers:
        keep(whole, header)
    measure = find_measure(_setting(whole, "Effect Measure").removeprefix("PETO_"))
    level = re.search(r"\d\d", _setting(whole, "Study Confidence Interval"))
    per_arm = {header: found[0] for header in table.columns if (found := arm_column(header))}
    in_use = {
        name for header, name in per_arm.items() if name in ("events", "sd") and _is_used(table, header)
    }
    wanted = {"mean", "sd", "n"} if "sd" in in_use else {"events", "n"}
    generic = not in_use and not (web and not _is_used(table, "GIV SE") and _is_used(table, "Control N"))
    names = {measure or "estimate": "Mean" if web else "Effect Estimate"}
    if generic:
        names |= _generic_columns(table, web, f" {level[0]}%" if level else "")
    else:
        names |= {header: header for header, name in per_arm.items() if name in wanted}
    names |= {"study": "Study" if web else "Name", "year": "Study year" if web else "Year of study"}
    names["subgroup"] = "Subgroup" if web else "Subgroup Number"
    columns = {
        name: table.columns[table.header(header)] for name, header in names.items() if table.has(header)
    }
    swapped = _setting(whole, "Swap event and non-event").casefold() in ("true", "yes", "1", "1.0")
    notes = list(table.notes)
    if swapped and "events" in in_use:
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


def _generic_columns(table: Table, web: bool, level: str) -> dict[str, str]:
    if web and _is_used(table, "GIV SE"):
        return {"y": "GIV Mean", "se": "GIV SE"}
    # O − E and its variance, and RevMan 5's generic results, are printed as an estimate with limits.
    limits = {f"lower{level}": "CI start", f"upper{level}": "CI end"}
    return limits | ({"se": "SE"} if _is_used(table, "SE") else {})


def _is_used(table: Table, header: str) -> bool:
    cells = table.columns[table.header(header)] if table.has(header) else []
    return any(key(text_of(cell)).strip("0") for cell in cells)
