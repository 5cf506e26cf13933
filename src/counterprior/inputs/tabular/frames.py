"""Columns of cells from a pandas or polars frame, or a mapping of lists. Neither library is imported."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from counterprior.errors import InputError
from counterprior.inputs.tabular.cells import Cell, as_cell, text_of
from counterprior.inputs.tabular.grid import ROW_NAMES, Body, distinct_header
from counterprior.inputs.tabular.labels import level
from counterprior.limits import TABLE_COLUMNS, TABLE_ROWS, require_within


def read_frame(frame: Any) -> Body:
    """The columns of a frame, without its empty rows. Rows are numbered from 1."""
    columns: dict[str, Sequence[Cell]] = {}
    named = _named_columns(frame)
    require_within(len(named), TABLE_COLUMNS, "columns")
    for name, values in named:
        header = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        columns[distinct_header(text_of(header), columns)] = _cells(values, header)
    return without_empty_rows(columns)


def without_empty_rows(columns: dict[str, Sequence[Cell]]) -> Body:
    """Equally long columns as a table. Rows are numbered from 1."""
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        raise InputError(
            f"the columns have from {min(lengths)} to {max(lengths)} rows. Make them equally long."
        )
    data = [cells for header, cells in columns.items() if header != ROW_NAMES]
    kept = [index for index, row in enumerate(zip(*data, strict=True)) if row.count("") < len(row)]
    if not kept:
        raise InputError("there are no rows of data. Give a table with a row for each study, arm or patient.")
    if len(kept) < lengths.pop():
        columns = {header: [cells[index] for index in kept] for header, cells in columns.items()}
    return Body(columns, [index + 1 for index in kept])


def _named_columns(frame: Any) -> list[tuple[object, Any]]:
    if isinstance(frame, Mapping):
        _require_one_index(frame)
        return list(frame.items())
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):  # pandas, whose index may hold the labels
        levels = [(name, frame.index.get_level_values(level)) for level, name in enumerate(frame.index.names)]
        index = [(name or ROW_NAMES, values) for name, values in levels if name or values.dtype.kind == "O"]
        return [*((name, values) for name, values in index if name not in frame.columns), *frame.items()]
    if hasattr(frame, "collect"):  # a lazy polars frame
        frame = frame.collect()
    if hasattr(frame, "get_columns"):
        return [(column.name, column.to_list()) for column in frame.get_columns()]
    if isinstance(frame, list) and all(isinstance(row, Mapping) for row in frame):
        names = dict.fromkeys(name for row in frame for name in row)
        return [(name, [row.get(name) for row in frame]) for name in names]
    raise InputError(
        f"a {type(frame).__name__} is not a table. Pass a file's path, or a pandas or polars frame."
    )


def _require_one_index(columns: Mapping[Any, Any]) -> None:
    """Rows are joined by position, where pandas would join its series by the labels that they share."""
    series = [(name, values.index) for name, values in columns.items() if hasattr(values, "iloc")]
    for (one, index), (other, its) in combinations(series, 2):
        if len(index) == len(its) and not index.equals(its) and index.isin(its).any():
            raise InputError(
                f'the series "{one}" and "{other}" have different indexes. To join their rows by label, give '
                "pandas.DataFrame(columns); to join them by position, give each as .to_numpy()."
            )


def _cells(values: Any, header: str) -> list[Cell]:
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(
            f'the column "{header}" is a single value. Give a list, with one value for each row.'
        )
    require_within(len(values), TABLE_ROWS, "rows")
    if getattr(getattr(values, "dtype", None), "ordered", False):  # pandas' ordered categories
        ranked = {
            each: level(each, rank=place)
            for place, each in enumerate(values.dtype.categories)
            if isinstance(each, str)
        }
        return [
            "" if gap else as_cell(ranked.get(value, value))
            for value, gap in zip(values.tolist(), values.isna(), strict=True)
        ]
    if hasattr(values, "isna"):
        return [
            "" if gap else as_cell(value) for value, gap in zip(values.tolist(), values.isna(), strict=True)
        ]
    return [as_cell(value) for value in (values.tolist() if hasattr(values, "tolist") else values)]
