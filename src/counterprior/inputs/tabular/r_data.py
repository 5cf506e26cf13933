"""The data frames in R's .rds and .RData files. rdata parses them; only the frame that is chosen is converted."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from rdata.parser import CharFlags, RObject, RObjectType, parse_data

from counterprior.errors import InputError
from counterprior.inputs.tabular.cells import Cell, as_cell, text_of
from counterprior.inputs.tabular.dataset import Contents, Dataset, quoted, require_size
from counterprior.inputs.tabular.grid import ROW_NAMES
from counterprior.inputs.tabular.labels import level
from counterprior.limits import TABLE_BYTES, TABLE_CELLS, TABLE_ROWS, require_within

_PACKED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SERIALISED = re.compile(rb"(?:RD[XAB][23]\n)?[XAB]\r?\n")
# The start of a vector of text, with its length. Text is slow to parse, so too much of it is refused first.
_TEXTS = re.compile(rb"\x00\x00[\x00-\x03]\x10(....)\x00(?:\x04\x00|\x00[\x40\x80])\x09", re.DOTALL)
_SAVE_ALONE = 'In R, save the data frame alone, with saveRDS(frame, "data.rds").'
_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR, RObjectType.ALTREP)
_SURV_PARTS = {"right": ("time", "status"), "counting": ("start", "stop", "status")}


@dataclass(frozen=True)
class _Value:
    """An R object, with the encoding of the session that saved it."""

    node: RObject
    encoding: str

    def of(self, node: RObject) -> "_Value":
        return _Value(node.referenced_object or node, self.encoding)

    def pairs(self) -> Iterator[tuple[str, "_Value"]]:
        """The members of a pairlist, such as a workspace or a set of attributes."""
        node = self.node
        while node.info.type is RObjectType.LIST:
            yield self._text(self.of(node.tag).node.value) if node.tag else "", self.of(node.value[0])
            node = node.value[1]

    @cached_property
    def attributes(self) -> dict[str, "_Value"]:
        node = self.node.value[2] if self.node.info.type is RObjectType.ALTREP else self.node.attributes
        return dict(self.of(node).pairs()) if node else {}

    def attribute(self, name: str) -> list[Cell]:
        return self.attributes[name].cells() if name in self.attributes else []

    def members(self) -> list[tuple[str, "_Value"]]:
        """The members of a list, such as a frame's columns."""
        names = self.attribute("names") or [""] * len(self.node.value)
        return [(text_of(name), self.of(each)) for name, each in zip(names, self.node.value, strict=True)]

    def cells(self) -> list[Cell]:
        """A vector as it is stored, with NA as an empty cell."""
        kind, value = self.node.info.type, self.node.value
        if kind is RObjectType.ALTREP:
            return self._expanded()
        if kind is RObjectType.STR:
            return [self._text(each) for each in value]
        if kind not in _VECTORS:
            return []
        if "integer64" in self.attribute("class"):
            return ["" if each == -(2**63) else str(each) for each in value.view(np.int64).tolist()]
        return [
            as_cell(each) for each in (value if kind is RObjectType.LGL else value.astype(float)).tolist()
        ]

    def _expanded(self) -> list[Cell]:
        """A vector that R keeps as a recipe: a sequence such as 1:n, or another vector in a wrapper."""
        state = self.of(self.node.value[1]).node
        if state.info.type is not RObjectType.REAL:
            return self.of(state.value[0]).cells()
        length, start, step = state.value
        require_within(length, TABLE_CELLS, "cells")
        return list((start + step * np.arange(length)).tolist())

    def _text(self, string: RObject) -> str:
        flags = string.info.gp
        encoding = (
            "cp1252" if flags & CharFlags.LATIN1 else "utf-8" if flags & CharFlags.UTF8 else self.encoding
        )
        return str((string.value or b"").decode(encoding, "replace"))


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        *(AssertionError, AttributeError, LookupError, TypeError, ValueError, OverflowError, MemoryError),
        *(EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error),
    ):
        raise InputError(
            f"this file is damaged, or holds an object that cannot be read. {_SAVE_ALONE}"
        ) from None


def frames_in(data: bytes) -> Contents:
    """The file's frames, or failing those its matrices with named columns."""
    with _damage_explained(), warnings.catch_warnings(action="ignore"):
        parsed = parse_data(_unpacked(data), expand_altrep=False)
        native = parsed.extra.encoding or ""
        western = re.search(r"(?i)1252|8859|latin", native)
        top = _Value(parsed.object, "cp1252" if western else native if native.startswith("CP") else "utf-8")
        objects = list(top.pairs()) or [("", top)]
        for name, each in list(objects):
            if each.node.info.type is RObjectType.VEC and not _is_frame(each):
                objects += [(f"{name}${own}".lstrip("$"), member) for own, member in each.members() if own]
        frames = {name: each for name, each in objects if _is_frame(each)}
        frames = frames or {name: each for name, each in objects if _column_names(each)}
    if not frames:
        raise InputError(f"this file holds no data frame. {_SAVE_ALONE}")
    return {name: partial(_read, each) for name, each in frames.items()}


def _unpacked(data: bytes) -> bytes:
    for signature, unpack in _PACKED.items():
        if data.startswith(signature):
            data = unpack(io.BytesIO(data)).read(TABLE_BYTES + 1)
            require_within(len(data), TABLE_BYTES, "or more bytes, unpacked")
            break
    if not _SERIALISED.match(data):
        raise InputError(f"this is not a data file of R's, or is compressed with zstd. {_SAVE_ALONE}")
    lengths = [int.from_bytes(found[1]) for found in _TEXTS.finditer(data)]
    require_within(max(lengths, default=0), TABLE_ROWS, "rows")
    return data


def _is_frame(value: _Value) -> bool:
    return value.node.info.type is RObjectType.VEC and "data.frame" in value.attribute("class")


def _column_names(matrix: _Value) -> list[str]:
    if matrix.node.info.type not in _VECTORS or len(matrix.attribute("dim")) != 2:
        return []
    names = matrix.attributes.get("dimnames")
    return [text_of(name) for name in names.members()[1][1].cells()] if names else []


def _read(frame: _Value) -> Dataset:
    with _damage_explained():
        return _read_frame(frame) if _is_frame(frame) else _read_matrix(frame)


def _read_matrix(matrix: _Value) -> Dataset:
    dataset = Dataset()
    if names := matrix.attributes["dimnames"].members()[0][1].cells():
        dataset.add(ROW_NAMES, names)
    for header, cells in zip(_column_names(matrix), _split(matrix), strict=True):
        dataset.add(header, cells)
    return dataset


def _split(matrix: _Value) -> list[list[Cell]]:
    rows, columns = map(int, matrix.attribute("dim"))
    require_size(rows, columns)
    cells = matrix.cells()
    return [cells[place * rows : (place + 1) * rows] for place in range(columns)]


def _read_frame(frame: _Value) -> Dataset:
    dataset, members, left_out = Dataset(), frame.members(), []
    names = frame.attribute("row.names")
    # Rows that are just numbered are stored as NA and their count.
    require_size(abs(int(names[1])) if names[:1] == [""] and len(names) == 2 else len(names), len(members))
    if any(isinstance(name, str) and not name.isdigit() for name in names if name):
        dataset.add(ROW_NAMES, names)
    timed = [header for header, column in members if "Surv" in column.attribute("class")]
    for header, column in members:
        shape = column.attribute("dim")
        if header in timed and (parts := _SURV_PARTS.get(str(column.attribute("type")[0]))):
            plain = len(timed) == 1 and not {name.casefold() for name, _ in members} & {*parts}
            for part, cells in zip(parts, _split(column), strict=True):
                dataset.add(part if plain else f"{header}_{part}", cells)
        elif column.node.info.type not in _VECTORS or any(size != 1 for size in shape[1:]):
            left_out.append(header)
        else:
            dataset.add(header, _cells(column), _labels(column))
    if left_out:
        dataset.notes.append(f"Columns with several values in a row were left out: {quoted(left_out)}.")
    return dataset


def _cells(column: _Value) -> list[Cell]:
    cells, classes = column.cells(), column.attribute("class")
    if "factor" in classes:
        levels = {
            float(place): level(name, rank=place) if "ordered" in classes and isinstance(name, str) else name
            for place, name in enumerate(column.attribute("levels"), 1)
        }
        return [levels[cell] if isinstance(cell, float) else "" for cell in cells]
    if unit := "D" if "Date" in classes else "s" if "POSIXct" in classes else None:
        return [
            str(np.int64(cell).astype(f"datetime64[{unit}]"))
            if isinstance(cell, float) and abs(cell) < 1e15
            else ""
            for cell in cells
        ]
    declared, limits = set(column.attribute("na_values")), column.attribute("na_range")
    if limits:
        low, high = map(float, limits)
        declared |= {cell for cell in cells if isinstance(cell, float) and low <= cell <= high}
    return ["" if cell in declared else cell for cell in cells]


def _labels(column: _Value) -> dict[Cell, str]:
    """Value labels, as the packages haven and foreign keep them."""
    labels = column.attributes.get("labels") or column.attributes.get("value.labels")
    if labels is None or "factor" in column.attribute("class"):
        return {}
    return dict(zip(labels.cells(), map(text_of, labels.attribute("names")), strict=False))
