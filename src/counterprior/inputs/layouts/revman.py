"""RevMan's exports: the "data rows" of RevMan Web, and the data and analyses file of RevMan 5.

Both have columns for every type of data and fill the unused ones with zeros. RevMan 5 also lists headings
and pooled results among the studies.
"""

import re
from dataclasses import replace

from counterprior.errors import InputError
from counterprior.inputs.measures import find_measure
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import arm_column, key

_ANALYSIS = ("Analysis group", "Analysis number", "Analysis name", "Comparison Number", "Outcome Number")


def study_rows(table: Table) -> tuple[Table, tuple[str, str] | None]:
    """The studies of a RevMan export, with only the columns in use, and any labels of its control and treatment.

    Any other table is left as it is.
    """
    web = table.has("GIV Mean") and table.has("GIV SE")
    if not web and not (table.has("Name") and table.has("Data Type") and table.has("Outcome Number")):
        return table, None
    whole = table
    if not web:
        table = _without_headings(table)
    keys = [table.labels(name, allow_missing=True) for name in _ANALYSIS if table.has(name)]
    if len(analyses := dict.fromkeys(zip(*keys, strict=True))) > 1:
        listed = "; ".join(" ".join(analysis) for analysis in list(analyses)[:5])
        raise InputError(
            f"{table.source}: this RevMan export holds {len(analyses)} analyses ({listed}). "
            "Keep the rows of one, or export it alone."
        )
    measure = find_measure(_setting(whole, table, "Effect Measure").removeprefix("PETO_"))
    level = re.search(r"\d\d", _setting(whole, table, "Study Confidence Interval"))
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
    swapped = _setting(whole, table, "Swap event and non-event").casefold() in ("true", "yes", "1", "1.0")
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
    control, treatment = (_setting(whole, table, f"Group Label {group}") for group in "21")
    named = control and treatment and key(control) != key(treatment)
    return read_table(kept, {"study": "study"}), (control, treatment) if named else None


def _setting(whole: Table, studies: Table, header: str) -> str:
    """What RevMan 5 says, on the row of the outcome, about the analysis that holds these studies."""
    if not whole.has(header):
        return ""
    analysis = [name for name in _ANALYSIS if whole.has(name)]
    own = [studies.labels(name, allow_missing=True)[0] for name in analysis]
    rows = zip(*(whole.labels(name, allow_missing=True) for name in (header, *analysis)), strict=True)
    return next((value for value, *place in rows if value and place == own), "")


def _generic_columns(table: Table, web: bool, level: str) -> dict[str, str]:
    if web and _is_used(table, "GIV SE"):
        return {"y": "GIV Mean", "se": "GIV SE"}
    # O − E and its variance, and RevMan 5's generic results, are printed as an estimate with limits.
    limits = {f"lower{level}": "CI start", f"upper{level}": "CI end"}
    return limits | ({"se": "SE"} if _is_used(table, "SE") else {})


def _without_headings(table: Table) -> Table:
    """RevMan 5 gives a data type, or a test of heterogeneity, only on the rows of outcomes and subgroups."""
    marks = [name for name in ("Data Type", "df", "Q") if table.has(name)]
    filled = [table.labels(name, allow_missing=True) for name in marks]
    outcomes = table.numbers("Outcome Number", allow_missing=True)
    rows = [
        row for row in range(len(table)) if outcomes[row] != 0 and not any(cells[row] for cells in filled)
    ]
    if not rows:
        raise InputError(
            f"{table.source}: this RevMan export lists no studies. Export it with the study rows."
        )
    return table.select(rows)


def _is_used(table: Table, header: str) -> bool:
    cells = table.columns[table.header(header)] if table.has(header) else []
    return any(key(text_of(cell)).strip("0") for cell in cells)
