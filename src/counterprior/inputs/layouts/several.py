"""A sheet that holds several results for each study: outcomes, time points, analyses or subgroups."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from counterprior.errors import Ambiguous
from counterprior.inputs.layouts.described import COMPARISON, DESCRIBES_RESULT, texts_under
from counterprior.inputs.layouts.rows import with_study_column
from counterprior.inputs.layouts.wide import arm_headers
from counterprior.inputs.selection import filled_down, which_rows
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.cells import is_missing, is_number, label_key, text_of
from counterprior.inputs.tabular.names import arm_column, key

_TELL_STUDIES_APART = ("year", "studyn", "studyid")


def require_no_headings(table: Table) -> None:
    """Ask about rows that only name the outcome or subgroup below them. Without them, all would be pooled."""
    study = table.headers.get("study", "")
    others = [cells for header, cells in table.columns.items() if header != study]
    if not study or len(others) < 2 or any(text_of(cells[0]) for cells in others):
        return
    bare = [row for row in range(len(table)) if not any(text_of(cells[row]) for cells in others)]
    # A study's name may also stand alone, above rows that name none.
    names = [text_of(cell) for cell in table.columns[study]]
    if len(bare) > 1 and all(row + 1 not in bare and any(names[row + 1 : row + 2]) for row in bare):
        raise Ambiguous(
            f'{table.where(bare[1])}: "{names[bare[1]]}" has no numbers, like "{names[0]}". Are these headings?',
            {
                "headings": 'them in every row of a column "outcome" or "subgroup", and no rows of their own',
                "studies with no results": "the table without them",
            },
        )


def require_one_result(table: Table) -> None:
    """Ask which rows to keep, where a study's arm or comparison recurs and a column tells its rows apart."""
    sides = [headers["treatment"] for headers in arm_headers(table).values() if "treatment" in headers]
    table = with_study_column(table, shared=bool(sides) or table.has("treatment"))
    if "study" not in table.headers:
        return
    own = table.headers.get("treatment") or table.headers.get("arm"), table.headers.get("comparator")
    sides += filter(None, own)
    sides += texts_under(table, COMPARISON).keys() - sides
    naming = [table.headers["study"], *(each for each in table.columns if key(each) in _TELL_STUDIES_APART)]
    studies = list(zip(*(_keys(table, header, fill=True) for header in naming), strict=True))
    rows = list(zip(studies, *(_keys(table, header) for header in sides), strict=True))
    counts = Counter(rows)
    if len(counts) == len(rows):
        return
    # Two arms of a study may share a treatment. If all of its arms recur, they are further results.
    single = {row[0] for row in rows if counts[row] == 1}
    arms = Counter(row[0] for row in counts)
    recurring = any(study not in single and (arms[study] > 1 or len(sides) != 1) for study in studies)
    free = [
        header
        for header in table.columns
        if header not in (*naming, *sides)
        and (header == table.headers.get("time") or header not in table.headers.values())
        and not arm_column(header)
    ]
    named = [header for header in free if re.fullmatch(DESCRIBES_RESULT, key(header))]
    others = [header for header in free if header not in named and _holds_categories(table, header, studies)]
    for header in (*named, *others) if recurring else [each for each in named if key(each) != "time"]:
        marks = _keys(table, header, fill=True)
        parted = len(set(zip(rows, marks, strict=True)))
        if parted == len(counts) or (header in others and parted < len(rows)):
            continue
        row = next(
            row for row, own in enumerate(rows) if counts[own] > 1 and marks[rows.index(own)] != marks[row]
        )
        study = text_of(filled_down(table.columns[naming[0]])[row])
        further = {"rows that share no patients": "each its own study name"}
        if header in others and not sides and table.headers.keys() & {"events", "sd"}:
            further = {"the arms of each study": column_option({"treatment": header})} | further
        spellings = zip(marks, filled_down(table.columns[header]), strict=True)
        raise which_rows(
            f'{table.where(row)}: the study "{study}" is also in row {table.lines[rows.index(rows[row])]}, with '
            f'another "{header}". Which rows do you want?',
            header,
            {mark: text_of(cell) for mark, cell in spellings}.values(),
            **further,
        )


def _keys(table: Table, header: str, fill: bool = False) -> list[str]:
    cells = table.columns[header]
    return [label_key(text_of(cell)) for cell in (filled_down(cells) if fill else cells)]


def _holds_categories(table: Table, header: str, studies: Sequence[Hashable]) -> bool:
    """Whether a column has words that several studies use, as names of outcomes are and notes are not."""
    users: defaultdict[str, set[Hashable]] = defaultdict(set)
    for cell, study in zip(table.columns[header], studies, strict=True):
        if is_number(cell) or is_missing(cell):
            return False
        users[label_key(text_of(cell))].add(study)
    return any(len(found) > 1 for found in users.values())
