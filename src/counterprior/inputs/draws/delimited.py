"""CSV files with a row for each draw: CmdStan's, RStan's, and those that R, pandas or a spreadsheet write."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from counterprior import limits, progress
from counterprior.errors import InputError, located
from counterprior.inputs.dialect import SEPARATORS, has_row_names
from counterprior.inputs.draws import origin, stan
from counterprior.inputs.draws.frames import read_columns
from counterprior.inputs.draws.lines import Line
from counterprior.inputs.draws.long import long_headers
from counterprior.inputs.draws.numbers import parse_numbers
from counterprior.inputs.draws.rows import CHAIN_NAMES, Rows, may_be_text
from counterprior.inputs.draws.saved import SavedDraws, left_out
from counterprior.inputs.draws.terms import Terms
from counterprior.numerics.arrays import Array

_PIECE_CHARACTERS = 4_000_000
# A spreadsheet's #N/A or #DIV/0! may open a row of numbers.
_COMMENT = re.compile(r'"?#(?!N/A|[A-Z/0]+[!?])')
_PLAIN_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_BLANK = ' \t\n,;"'


def read_delimited(paths: Sequence[Path], terms: Terms) -> SavedDraws:
    rows: Rows | None = None
    runs = stan.runs_among(paths)
    for run in runs:
        with run.lines() as lines, located(str(run.path)):
            file = _File(lines)
            if file.is_long and len(runs) == 1:
                return read_columns([file.long_columns()], terms, "CSV")
            if rows is None:
                first, by_stan = file, "stan_version_major" in file.settings
                rows = Rows(file.header, terms, by_stan)
            rows.approximation = stan.approximation(file.settings) or rows.approximation
            if stan.is_fixed(file.settings):
                rows.objection = InputError(f"{run.path}: {origin.FIXED_PARAM}")
            rows.start_chain()
            file.copy_into(rows, _places(first.header, file.header, runs[0].path), run.path)
    assert rows is not None
    return rows.finish("Stan CSV" if first.settings else "CSV")


class _File:
    """One file, read as far as its first row of numbers."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self.settings: dict[str, str] = {}
        number, heading = self._heading(lines)
        outside = re.sub(r'"[^"]*"|\[[^\[\]]*\]', "name", heading)
        self._separator = next((mark for mark in SEPARATORS if mark in outside.strip(" \r\n")), ",")
        names = self._fields(heading)
        if parse_numbers("".join(f"{name}\n" for name in names), "\n") is not None:
            raise InputError(f"line {number} should name the variables, but holds numbers. Add their names.")
        opening: list[Line] = []
        for line in lines:
            opening.append(line)
            if _is_row(line[1]):
                break
        self._lines = chain(opening, lines)
        sample = self._fields(opening[-1][1]) if opening and _is_row(opening[-1][1]) else []
        if has_row_names(len(names), [len(sample)]) and heading.startswith('"'):
            names = ["", *names]
        self._width = len(names)
        if names[0] == "Unnamed: 0":
            names[0] = ""
        for column, field in enumerate(sample[1 : len(names)], start=1):
            if field and not names[column]:
                raise InputError(
                    f"line {number} gives column {column + 1} no name. The first line after any # comments must "
                    "name every column: remove any title above it."
                )
        self._names = names
        worded = (
            []
            if self._are_numbers(sample)
            else [
                column for column, field in enumerate(sample[: len(names)]) if not self._are_numbers([field])
            ]
        )
        self._labelled = [c for c in worded if not names[c] or names[c].casefold() in CHAIN_NAMES]
        self._text = {c: (opening[-1][0], sample[c]) for c in worded if names[c] and may_be_text(names[c])}
        self._named = np.array([c for c, name in enumerate(names) if name and c not in self._text], dtype=int)
        self.header = [names[column] for column in self._named]
        self._labels: dict[str, int] = {}

    @property
    def is_long(self) -> bool:
        return len(self._text) == 1 and long_headers(self._names) is not None

    def long_columns(self) -> list[tuple[str, Array]]:
        """Every column, with the variables' names as text."""
        pieces, count = [], 0
        for piece, _ in self._pieces([], ""):
            limits.require_within(
                count := count + len(piece) * self._width, limits.DRAW_VALUES, "or more values"
            )
            pieces += [self._numbers(piece)] if piece else []
        values, labels = np.concatenate(pieces).T, np.array(list(self._labels), dtype=object)
        return [
            (name, labels[values[column].astype(int)] if column in self._text else values[column])
            for column, name in enumerate(self._names)
        ]

    def _are_numbers(self, fields: Sequence[str]) -> bool:
        return self._parse("".join(f"{field}\n" for field in fields), self._separator != ",") is not None

    def _heading(self, lines: Iterator[Line]) -> Line:
        for number, text in lines:
            if setting := stan.setting_in(text):
                self.settings.setdefault(*setting)
            elif _is_row(text) and not re.fullmatch(r"sep=.\n", text):
                return number, text
        raise InputError("there are no column names here. Did the sampler start?")

    def copy_into(self, rows: Rows, places: Array, path: Path) -> None:
        """Hand on the draws, with their columns at `places` among those of the header."""
        columns, size = self._named[places], path.stat().st_size
        in_order = np.array_equal(columns, np.arange(self._width))
        skipped, done = stan.rows_before_draws(self.settings), 0
        for column in self._text:
            rows.note(left_out(self._names[column]))
        for piece, ends_warm_up in self._pieces(rows.notes, path.name):
            done += sum(len(line) for _, line in piece)
            piece, skipped = piece[skipped:], max(skipped - len(piece), 0)
            if piece:
                values = self._numbers(piece)
                text = {self._names[column]: values[:, column] for column in self._text}
                rows.add(values if in_order else values.take(columns, axis=1), text)
            if ends_warm_up:
                rows.end_warm_up()
                skipped = 0
            progress.report(f"Reading {path.name}", min(done, size), size)
        if not done or skipped:
            rows.notes.append(f"{path.name} has no draws after warm-up, so it was left out.")

    def _pieces(self, notes: list[str], name: str) -> Iterator[tuple[list[Line], bool]]:
        """Whole rows, a few megabytes at a time, and whether Stan says that they end the warm-up."""
        piece: list[Line] = []
        characters, cut = 0, None
        for number, text in self._lines:
            if not _is_row(text):
                if "Adaptation terminated" in text:
                    yield piece, True
                    piece, characters = [], 0
                continue
            if cut:
                raise self._wrong_width(*cut)
            if self._labelled or self._text or self._separator == " ":
                text = self._plain(text)
            found = text.count(self._separator) + 1
            # Stan ends every line, so without an ending even its last number may have been cut short.
            if found < self._width or (text[-1] != "\n" and (self.settings or text[-1] == self._separator)):
                cut = (number, found)
                continue
            if found > self._width:
                raise self._wrong_width(number, found)
            piece.append((number, text if text.endswith("\n") else f"{text}\n"))
            characters += len(text)
            if characters > _PIECE_CHARACTERS:
                yield piece, False
                piece, characters = [], 0
        if cut:
            notes.append(
                f"The last line of {name} is cut short, as when a run is stopped, so it was left out."
            )
        yield piece, False

    def _wrong_width(self, number: int, found: int) -> InputError:
        return InputError(
            f"line {number} has {found:,} values, but the column names number {self._width:,}. "
            "The first line after any # comments must name every column."
        )

    def _plain(self, text: str) -> str:
        """A row with single separators, and with numbers in place of row names, chain labels and text."""
        fields = self._fields(text)
        for column in self._labelled:
            if column < len(fields):
                label = fields[column] if self._names[column] else ""
                fields[column] = str(self._labels.setdefault(label, len(self._labels)))
        for column, (number, first) in self._text.items():
            if column < len(fields):
                # Numbers further down show that the text was a fault in a variable.
                if _PLAIN_NUMBER.fullmatch(fields[column]):
                    raise _not_a_number(number, self._names[column], first)
                fields[column] = str(self._labels.setdefault(fields[column], len(self._labels)))
        return self._separator.join(fields) + ("\n" if text.endswith("\n") else "")

    def _numbers(self, piece: Sequence[Line]) -> Array:
        text = "".join(line for _, line in piece)
        decimal_comma = self._separator != "," and "," in text and "." not in text
        if (values := self._parse(text, decimal_comma)) is not None:
            return values.reshape(len(piece), self._width)
        while len(piece) > 1:
            half = piece[: len(piece) // 2]
            sound = self._parse("".join(line for _, line in half), decimal_comma) is not None
            piece = piece[len(half) :] if sound else half
        number, line = piece[0]
        for name, field in zip(self._names, line.rstrip("\n").split(self._separator), strict=True):
            if self._parse(f"{field}\n", decimal_comma) is None:
                raise _not_a_number(number, name, field)
        raise InputError(f"line {number} cannot be read as numbers.")

    def _parse(self, text: str, decimal_comma: bool) -> Array | None:
        return parse_numbers(text.replace(",", ".") if decimal_comma else text, self._separator)

    def _fields(self, text: str) -> list[str]:
        """A line's fields. A separator inside quotes or brackets, as in b[1,2], does not end one."""
        mark = re.escape(self._separator)
        field = rf'(?:"[^"]*+"|\[[^\[\]]*+\]|[^{mark}])'
        found = re.findall(
            rf"{field}++" if self._separator == " " else rf"({field}*+){mark}",
            text.strip() if self._separator == " " else text.rstrip("\n") + self._separator,
        )
        limits.require_within(len(found), limits.DRAW_COLUMNS, "columns")
        return [each.strip().removeprefix('"').removesuffix('"').replace('""', '"').strip() for each in found]


def _not_a_number(number: int, name: str, field: str) -> InputError:
    return InputError(
        f'line {number}, column "{name}": "{field.strip(_BLANK)[:40]}" is not a number. '
        "Correct it, or remove the column."
    )


def _is_row(text: str) -> bool:
    return not _COMMENT.match(text) and (text[0] not in _BLANK or bool(text.strip(_BLANK)))


def _places(wanted: Sequence[str], found: Sequence[str], first: Path) -> Array:
    """Where each of the first file's columns is in another file."""
    columns = {name: column for column, name in enumerate(found)}
    if odd := sorted(columns.keys() ^ set(wanted)) or len(found) != len(wanted):
        example = f', such as "{odd[0]}"' if isinstance(odd, list) else ""
        raise InputError(
            f"its columns differ from those of {first.name}{example}. Give the chains of one fit."
        )
    return np.array([columns[name] for name in wanted])
