"""What every layout shares: naming the studies, and gathering arms into the long table."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from counterprior.errors import InputError
from counterprior.inputs.controls import plain_control
from counterprior.inputs.selection import which_rows
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import Cell
from counterprior.inputs.tabular.delimited import COMMENT
from counterprior.inputs.tabular.grid import ROW_NAMES
from counterprior.inputs.tabular.names import key

OUTCOMES = ("events", "n", "exposure", "time", "mean", "sd", "y", "se")
# Columns whose content the long table holds in another form.
_SPENT = (*OUTCOMES, "study", "treatment", "comparator", "variance", "estimate", "lower", "upper")
# Headers that name the study only in a table of studies: among patients, an "id" is a patient's.
_IDENTIFIER = re.compile(
    r"(?:study|trial|rct|paper|article|publication|pub|ref|reference|citation|nct|isrctn|eudract|pmid|pubmed"
    r"|doi|registry|registration|acronym)(?:id|no|nr|num|number|name|label|code|key|ref|acronym)?|s?id"
)


@dataclass(frozen=True, eq=False)
class Studies(Table):
    """A row for each arm, with what the layout said besides."""

    comparator: str | None = None  # the control, where the layout fixes one
    roles_stated: bool = False  # whether headers call it the control, and do not only put it second
    merged: str | None = None  # the header of a column whose different treatments were taken as one
    aliases: Mapping[str, str] = field(default_factory=dict)  # the headers' own words for the two arms
    # The studies whose means were estimated from medians, and whether each is skewed.
    from_medians: Mapping[str, bool] = field(default_factory=dict)

    def arm_called(self, name: str) -> str:
        """Our label for the arm that the user calls `name`."""
        alias = self.aliases.get(key(name))
        return alias if alias and alias in self.columns["treatment"] else name


@dataclass(frozen=True)
class Arm:
    row: int  # of the source table, which supplies the covariates
    study: str
    treatment: str
    values: dict[str, float]


def outcome(table: Table, name: str, header: str | None = None) -> list[float]:
    """The column that holds one of the outcomes, with NaN where it is empty."""
    read = table.counts if name in ("events", "n", "others") else table.numbers
    return list(read(header or name, allow_missing=True).tolist())


def with_study_column(table: Table, shared: bool) -> Table:
    """Find the study under a header such as "id", "ref" or "NCT". `shared`: a study may have several rows."""
    if table.has("study"):
        return table
    distinct = {}
    for header in table.columns:
        if header in table.headers.values() or not _IDENTIFIER.fullmatch(key(header)):
            continue
        labels = set(table.labels(header, allow_missing=True))
        if key(header) in ("ref", "reference") and table.has("treatment") and not table.has("comparator"):
            treatments = set(table.labels("treatment", allow_missing=True))
            named = any(plain_control([label, "?", "??"]) == 0 for label in labels)
            if named or any(not label.isdecimal() for label in labels & treatments):
                table = replace(table, headers={**table.headers, "comparator": header})
                continue
        if "" not in labels or (shared and len(labels) > 1):
            distinct[header] = len(labels)
    if not distinct:
        return table
    # Where rows can share a study, a column that differs in every row may only number the rows.
    header = max(distinct, key=lambda header: (shared and distinct[header] < len(table), distinct[header]))
    return replace(table, headers={**table.headers, "study": header})


def common_comparator(comparators: Collection[str]) -> str | None:
    """The treatment that is the comparator every time."""
    return next(iter(comparators)) if len(set(comparators)) == 1 else None


def study_names(table: Table) -> list[str]:
    """A name for each row of a table that has one row for each study."""
    if not table.has("study"):
        for header in ("name", "label", ROW_NAMES, COMMENT):
            names = table.labels(header, allow_missing=True) if table.has(header) else [""]
            names = [name.lstrip("# ") for name in names]
            if "" not in names and len(set(names)) == len(names):
                return names
        return [f"Study {row + 1}" for row in range(len(table))]
    names = told_apart(table, table.labels("study"), by_year=True)
    first: dict[str, int] = {}
    for row, name in enumerate(names):
        if first.setdefault(name, row) != row:
            drugs = table.labels("treatment", allow_missing=True) if "treatment" in table.headers else None
            if drugs and drugs[row] != drugs[first[name]]:
                raise which_rows(
                    f'{table.where(row)}: the study "{name}" is also in row {table.lines[first[name]]}, with '
                    "another treatment. Which rows do you want?",
                    table.header("treatment"),
                    drugs,
                    **{"a network of them": 'a column "comparator"'},
                )
            raise InputError(
                f'{table.where(row)}: the study "{name}" is also in row {table.lines[first[name]]}. Keep one '
                "result for each study, or name the rows apart if they share no patients."
            )
    return names


def told_apart(table: Table, names: list[str], by_year: bool = False) -> list[str]:
    """Study names, with the year or the study's number added to any that several studies share."""
    by_year = by_year or "author" in key(table.header("study"))
    for header in ("year", "studyn", "study id") if by_year else ("studyn", "study id"):
        if table.has(header) and table.header(header) != table.header("study"):
            marked = list(zip(names, table.labels(header, allow_missing=True), strict=True))
            shared = Counter(name for name, mark in set(marked) if mark)
            names = [f"{name} {mark}".strip() if shared[name] > 1 else name for name, mark in marked]
    return names


def long_table(
    table: Table,
    arms: Sequence[Arm],
    used: Collection[str] = (),
    measure: str | None = None,
    comparator: str | None = None,
) -> Studies:
    """The arms as rows, beside the columns of `table` that were not `used`."""
    columns: dict[str, Sequence[Cell]] = {
        "study": [arm.study for arm in arms],
        "treatment": [arm.treatment for arm in arms],
    }
    for name in OUTCOMES:
        values = [arm.values.get(name, math.nan) for arm in arms]
        if not all(map(math.isnan, values)):
            columns[name] = ["" if math.isnan(value) else value for value in values]
    headers = {name: name for name in columns}
    spent = {*used, COMMENT, ROW_NAMES}
    rows = table.select(arm.row for arm in arms)
    for name, (header, cells) in zip(table.names, rows.columns.items(), strict=True):
        if header not in spent and name not in _SPENT and header not in columns:
            columns[header] = cells
    if "n" in table.headers and "n" not in columns:  # of a whole study, not of an arm
        columns["study size"] = rows.columns[table.headers["n"]]
    rows = replace(rows, columns=columns, headers=headers, rivals={}, measure=measure or table.measure)
    return Studies(**{each.name: getattr(rows, each.name) for each in fields(Table)}, comparator=comparator)
