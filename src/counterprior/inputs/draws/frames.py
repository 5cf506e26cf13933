"""Tables of draws that already have typed columns: Parquet files, and pandas or polars data frames."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from counterprior.errors import InputError, located
from counterprior.inputs.draws.long import long_headers, widened
from counterprior.inputs.draws.rows import CHAIN_NAMES, Rows, may_be_text
from counterprior.inputs.draws.saved import SavedDraws, left_out
from counterprior.inputs.draws.terms import Terms
from counterprior.numerics.arrays import Array

_PIECE_VALUES = 4_000_000


def read_frames(frames: Sequence[Any], terms: Terms) -> SavedDraws:
    """Each frame starts a new chain."""
    return read_columns(map(columns_of, frames), terms, "data frame")


def read_columns(tables: Iterable[Sequence[tuple[str, Array]]], terms: Terms, format: str) -> SavedDraws:
    """Whole tables, wide or long, each of which starts a new chain."""
    table = _Table(terms)
    for columns in tables:
        if long := long_headers([name for name, _ in columns]):
            columns = widened(dict(columns), *long)
        table.add(columns, new_chain=True)
    return table.finish(format)


def columns_of(frame: Any) -> list[tuple[str, Array]]:
    if set(getattr(getattr(frame, "index", None), "names", ())) & set(CHAIN_NAMES):
        frame = frame.reset_index()
    return [(str(name), frame[name].to_numpy()) for name in frame.columns]


def read_parquet(paths: Sequence[Path], terms: Terms) -> SavedDraws:
    import pyarrow
    from pyarrow import parquet

    table = _Table(terms)
    for path in paths:
        with located(str(path)):
            try:
                file = parquet.ParquetFile(path)
                names = file.schema_arrow.names
                for index, batch in enumerate(file.iter_batches(max(_PIECE_VALUES // len(names), 256))):
                    columns = [column.to_numpy(zero_copy_only=False) for column in batch]
                    table.add(list(zip(names, columns, strict=True)), new_chain=index == 0)
            except (pyarrow.ArrowException, OSError, UnicodeError) as error:
                raise InputError(f"this Parquet file cannot be read ({error}). Write it again.") from None
    return table.finish("Parquet")


class _Table:
    """Pieces of a table as named columns. The first piece settles which there are, and which hold text."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._rows: Rows | None = None
        self._labels: dict[str, int] = {}
        self._texts: dict[str, int] = {}

    def add(self, columns: Sequence[tuple[str, Array]], new_chain: bool) -> None:
        if self._rows is None:
            self._text = [name for name, column in columns if may_be_text(name) and _is_text(column)]
            self._header = [name for name, _ in columns if name not in self._text]
            self._rows = Rows(self._header, self._terms)
        named = dict(columns)
        if odd := sorted(named.keys() ^ {*self._header, *self._text}):
            raise InputError(f'only some of the chains have the column "{odd[0]}". Give those of one fit.')
        if new_chain:
            self._rows.start_chain()
        step = max(_PIECE_VALUES // len(self._header), 256)
        for start in range(0, len(columns[0][1]), step):
            pieces = [
                _numbers(name, named[name][start : start + step], self._labels) for name in self._header
            ]
            text = {name: _coded(named[name][start : start + step], self._texts) for name in self._text}
            self._rows.add(np.stack(pieces).T, text)

    def finish(self, format: str) -> SavedDraws:
        if self._rows is None:
            raise InputError("there are no draws here.")
        self._rows.notes += [left_out(name) for name in self._text if not name.endswith("__")]
        return self._rows.finish(format)


def _is_text(column: Array) -> bool:
    """Dates, or words with no number among them."""
    if column.ndim != 1 or column.dtype.kind not in "OUS":
        return column.dtype.kind in "mM"
    words = [value for value in column[:200].tolist() if isinstance(value, str | bytes)]
    return bool(words) and not any(map(_is_number, column[:200].tolist()))


def _is_number(value: Any) -> bool:
    try:
        return bool(np.isfinite(float(value)))
    except (TypeError, ValueError):
        return False


def _coded(column: Array, labels: dict[str, int]) -> Array:
    return np.array([labels.setdefault(str(label), len(labels)) for label in column], dtype=float)


def _numbers(name: str, column: Array, labels: dict[str, int]) -> Array:
    try:
        if column.ndim == 1 and column.dtype.kind in "biufO":
            return column.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        if name.casefold() in CHAIN_NAMES:
            return _coded(column, labels)
    raise InputError(f'the column "{name}" holds something other than numbers. Correct it, or remove it.')
