"""`where`: the rows of one outcome, time point, analysis or subgroup, out of a table that holds several."""

import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.inputs.revman_outline import outline_of
from counterprior.inputs.tabular.cells import (
    Cell,
    as_cell,
    decimal_marks,
    is_missing,
    is_number,
    label_key,
    number_of,
    text_of,
    truth_values,
)
from counterprior.inputs.tabular.names import key
from counterprior.options import SIGNS, Where, as_typed

_MOST_LISTED = 30
_BOUNDS = {
    ">=": ("at least", operator.ge),
    "<=": ("at most", operator.le),
    ">": ("above", operator.gt),
    "<": ("below", operator.lt),
}


@dataclass(frozen=True)
class Selection:
    """The rows that match. `values` has those asked for, by header, as the table spells them."""

    rows: list[int]
    values: dict[str, list[str]]
    headers: list[str] = field(default_factory=list)  # of the columns that it takes to choose them again
    columns: Mapping[str, Sequence[Cell]] = field(default_factory=dict, repr=False)  # with every row
    limits: Where = field(default_factory=dict)  # the conditions that have another sign than "="
    barred: Collection[int] = ()  # the rows that those leave out

    def __str__(self) -> str:
        return in_words({**self.values, **self.limits})


def in_words(where: Where) -> str:
    """The conditions as a clause.

    >>> in_words({"outcome": "death", "week": [8, 12]})
    'outcome is "death" and week is "8" or "12"'
    >>> in_words({"study !=": ["A", "B"], "year >=": 2000})
    'study is not "A" or "B" and year is at least 2000'
    """
    clauses = []
    for condition, wanted in where.items():
        name, sign = _signed(condition)
        if sign in _BOUNDS:
            clauses += [f"{name} is {_BOUNDS[sign][0]} {text}" for text in _texts(wanted)]
        else:
            listed = " or ".join(f'"{text}"' if text else "empty" for text in _texts(wanted))
            clauses.append(f"{name} is not {listed}" if sign == "!=" else f"{name} is {listed}")
    return " and ".join(clauses)


def without_exclusions(where: Where) -> Where:
    """The conditions other than "!="."""
    return {name: wanted for name, wanted in where.items() if _signed(name)[1] != "!="}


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
    columns: Mapping[str, Sequence[Cell]],
    headers: Mapping[str, str],
    lines: Sequence[int],
    where: Where,
    stored: bool = False,
) -> Selection:
    """The rows that meet every condition. `headers` gives the header of each column that we have a name for.

    A `stored` table has lost the rows that were left out, so a value after "!=" need not be in it.
    """
    outline = outline_of(columns)
    rows = outline.studies if outline else list(range(len(lines)))
    values: dict[str, list[str]] = {}
    limits = {
        name: wanted for name, wanted in where.items() if name not in columns and _signed(name)[1] != "="
    }

    def column(name: str) -> tuple[str, list[str]]:
        if outline and (part := outline.part(name)):
            return part
        header = _header(name, columns, headers)
        return header, [text_of(cell) for cell in columns[header]]

    for name, wanted in where.items():
        if name in limits:
            continue
        header, texts = column(name)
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
    used, barred = list(values), set[int]()
    # Rows that "!=" leaves out need no number for a bound.
    for condition in sorted(limits, key=lambda condition: _signed(condition)[1] in _BOUNDS):
        name, sign = _signed(condition)
        header, texts = column(name)
        used.append(header)
        if sign in _BOUNDS:
            barred |= _beyond(name, sign, _texts(limits[condition]), {row: texts[row] for row in rows}, lines)
        else:
            unwanted = _unwanted(name, _texts(limits[condition]), texts, header not in columns, stored)
            barred.update(out := [row for row, text in enumerate(texts) if text in unwanted])
            if not outline:
                _require_no_merged_cells(header, texts, out, lines)
        if not (rows := [row for row in rows if row not in barred]):
            raise InputError(f"there is no row where {in_words(where)}.")
    used = [header for header in used if header in columns]
    if outline:
        return Selection(outline.with_headings(rows), values, [*used, *outline.headers], limits=limits)
    return Selection(rows, values, used, columns, limits, barred)


def _signed(condition: str) -> tuple[str, str]:
    """A condition's column and its sign: "year >=" has both, and "year" stands for "year ="."""
    sign = next((sign for sign in SIGNS if condition.rstrip().endswith(sign)), None)
    return (condition.rstrip().removesuffix(sign).strip(), SIGNS[sign]) if sign else (condition, "=")


def _unwanted(name: str, values: list[str], texts: list[str], numbered: bool, stored: bool) -> set[str]:
    """The spellings of the values to leave out. One that is misspelt would leave out nothing, so it is asked about."""
    present, unwanted = list(dict.fromkeys(texts)), set()
    for value in values:
        if not (found := _matches(value, present, numbered)) and value and not stored:
            question = f'no row has "{value}" under "{name}". Which is to be left out?'
            raise which_rows(question, f"{name} !=", filter(None, present))
        unwanted.update(found)
    return unwanted


def _beyond(
    name: str, sign: str, bounds: list[str], texts: Mapping[int, str], lines: Sequence[int]
) -> set[int]:
    """The rows whose numbers are on the wrong side of a bound."""
    for bound in bounds:
        if not is_number(bound):
            raise InputError(f'"{name} {sign}" needs a number, but was given "{bound}".')
    decimal = "," if decimal_marks(texts.values()) == {","} else "."
    numbers = {}
    for row, text in texts.items():
        if not is_number(text):
            found = f'"{text}"' if text else "nothing"
            raise Ambiguous(
                f'row {lines[row]} has {found} under "{name}", which cannot be compared with {bounds[0]}. '
                "Is it to be left out?",
                {"leaving it out": where_option(f"{name} !=", text), "keeping it": "it a number"},
            )
        with located(f"row {lines[row]}"):
            numbers[row] = number_of(text, decimal)
    holds = _BOUNDS[sign][1]
    return {row for row in numbers if not all(holds(numbers[row], number_of(each, ".")) for each in bounds)}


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
    alike = [each for each in columns if key(each) == key(name)]
    # Punctuation does not matter, but a sign that may deny or compare does.
    signs = set(re.findall(r"[!~^¬<>=≠≤≥]|/\s*$", name))
    for header in (*alike, headers.get(key(name)), headers.get(stand_in)):
        if header and signs <= set(header):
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
