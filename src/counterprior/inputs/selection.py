"""`where`: the rows of one outcome, time point, analysis or subgroup, out of a table that holds several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.revman_outline import outline_of
from counterprior.inputs.tabular.cells import Cell, as_cell, is_missing, label_key, text_of, truth_values
from counterprior.inputs.tabular.names import key
from counterprior.options import Where, as_typed

_MOST_LISTED = 30


@dataclass(frozen=True)
class Selection:
    """The rows that match. `values` has those asked for, by header, as the table spells them."""

    rows: list[int]
    values: dict[str, list[str]]
    headers: list[str] = field(default_factory=list)  # of the columns that it takes to choose them again
    columns: Mapping[str, Sequence[Cell]] = field(default_factory=dict, repr=False)  # with every row

    def __str__(self) -> str:
        return in_words(self.values)


def in_words(where: Where) -> str:
    """The conditions as a clause.

    >>> in_words({"outcome": "death", "week": [8, 12]})
    'outcome is "death" and week is "8" or "12"'
    """
    return " and ".join(
        f"{name} is " + " or ".join(f'"{text}"' if text else "empty" for text in _texts(wanted))
        for name, wanted in where.items()
    )


def where_option(name: str, *values: str) -> str:
    """The option that keeps the rows with these values, as a shell takes it."""
    return " ".join(as_typed("--where", name, value) for value in values)


def which_rows(question: str, name: str, values: Iterable[str], **further: str) -> Ambiguous:
    """Ask which of a column's values to keep. `further` are other readings."""
    found = list(dict.fromkeys(values))
    readings = {f'"{each}"' if each else "the empty ones": where_option(name, each) for each in found}
    if len(found) > _MOST_LISTED:
        question += f" These are the first {_MOST_LISTED} of {len(found):,}."
    return Ambiguous(question, dict(list(readings.items())[:_MOST_LISTED]) | further)


def select_rows(
    columns: Mapping[str, Sequence[Cell]], headers: Mapping[str, str], lines: Sequence[int], where: Where
) -> Selection:
    """The rows that meet every condition. `headers` gives the header of each column that we have a name for."""
    outline = outline_of(columns)
    rows = outline.studies if outline else list(range(len(lines)))
    values: dict[str, list[str]] = {}
    for name, wanted in where.items():
        if outline and (part := outline.part(name)):
            header, texts = part
        else:
            header = _header(name, columns, headers)
            texts = [text_of(cell) for cell in columns[header]]
        present = list(dict.fromkeys(texts[row] for row in rows))
        matched = []
        for value in _texts(wanted):
            if not (found := _matches(value, present, numbered=header not in columns)):
                among = f" where {in_words(values)}" if values else ""
                question = f'no row{among} has "{value}" under "{header}". Which did you mean?'
                raise which_rows(question, name, present)
            matched += found
        values[header] = list(dict.fromkeys(matched))
        rows = [row for row in rows if texts[row] in values[header]]
        if not outline:
            _require_no_merged_cells(header, texts, rows, lines)
    used = [header for header in values if header in columns]
    if outline:
        return Selection(outline.with_headings(rows), values, [*used, *outline.headers])
    return Selection(rows, values, used, columns)


def filled_down(cells: Sequence[Cell]) -> list[Cell]:
    """A column in which an empty cell takes the value above, as a merged cell shows it."""
    filled: list[Cell] = []
    for cell in cells:
        filled.append(filled[-1] if filled and not text_of(cell) else cell)
    return filled


def _texts(wanted: object) -> list[str]:
    return [text_of(as_cell(each)) for each in (wanted if isinstance(wanted, list | tuple) else [wanted])]


def _header(name: str, columns: Mapping[str, Sequence[Cell]], headers: Mapping[str, str]) -> str:
    if name in columns:
        return name
    stand_in = {"arm": "treatment", "treatment": "arm"}.get(key(name), "")
    found = next((each for each in columns if key(each) == key(name)), None)
    if header := found or headers.get(key(name)) or headers.get(stand_in):
        return header
    raise InputError(f'there is no column "{name}" to choose rows by. {suggestion(name, columns)}')


def _matches(value: str, present: Sequence[str], numbered: bool) -> list[str]:
    """The spellings of one value. A `numbered` one, "1.2 Stroke", answers to its number and to its name."""
    if found := [each for each in present if label_key(each) == label_key(value)]:
        return found
    if found := [
        each for each in present if value and each.strip("'\"") == value
    ]:  # an option loses its quotes
        return found
    if numbered:
        return [each for each in present if label_key(value) in map(label_key, each.split(" ", 1))]
    if not value:
        return [each for each in present if is_missing(each)]
    return [each for each in present if _truth(value) is not None and _truth(each) == _truth(value)]


def _truth(text: str) -> bool | None:
    found = truth_values([text])
    return bool(found[0]) if found else {"1": True, "0": False}.get(text)


def _require_no_merged_cells(header: str, texts: list[str], kept: list[int], lines: Sequence[int]) -> None:
    """A merged cell leaves its value on the first of its rows alone, and the others would be lost."""
    named = [text for text in texts if text]
    below = [row + 1 for row in kept if texts[row] and texts[row + 1 : row + 2] == [""]]
    if not below or not texts[0] or 2 * len(named) > len(texts) or len(set(named)) < 2 or truth_values(named):
        return
    raise Ambiguous(
        f'"{header}" is empty in row {lines[below[0]]}, and in most others. Do they belong with the row above?',
        {"merged cells": "the value in every row", "rows that have no value": 'them "NA"'},
    )
