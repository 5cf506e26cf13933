"""The Python half of the passage between R and counterprior; `reticulate.R` is the other.

reticulate's own conversions lose what cannot be recovered here: a logical NA, a vector's names, an array's
dimnames. So R's `$` on our objects goes through these functions, and only plain values and bytes cross over.
"""

import json
import math
import pydoc
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from counterprior import registry
from counterprior.api.public import public_function
from counterprior.errors import InputError
from counterprior.options import is_frame

_FUNCTIONS = {name.replace("-", "_") for name in (*registry.KINDS, *registry.FUNCTIONS)}
_LARGEST_INTEGER = 2**31 - 1  # R's


class Module(ModuleType):
    """Gives a module of ours a class of its own in R, for `$` to dispatch on."""

    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        return _refusing(found) if name in _FUNCTIONS and sys._getframe().f_back is None else found


def _refusing(function: Callable[..., Any]) -> Callable[..., NoReturn]:
    """What R gets when it reaches a function by another way than `$`, and would convert its arguments itself."""

    @wraps(function)
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise InputError(
            'called in this way, R would lose missing values and names. Use cp <- import("counterprior"), with '
            f'no delay_load and before any Python code that sets "r", and then cp${function.__name__}(…).'
        )

    return refuse


def connect(package: ModuleType) -> None:
    """Register the R methods of our own classes. Nothing changes for any other."""
    script = json.dumps(Path(__file__).with_suffix(".R").as_posix(), ensure_ascii=False)
    session: Any = getattr(sys.modules["__main__"], "r", None)  # reticulate's, unless a script took the name
    if type(session).__name__ == "R":
        session[f"{{sys.source({script}, new.env(parent = baseenv())); NULL}}"]
    package.__class__ = Module


def member(owner: Any, name: str) -> Any:
    if owner is sys.modules["counterprior"] and name in _FUNCTIONS:
        return _for_r(public_function(name, from_r=True))
    return _for_r(getattr(owner, name))


def call(function: Callable[..., Any], values: list[Any], keywords: dict[str, Any]) -> Any:
    return _for_r(function(*_from_r(values), **_from_r(keywords or {})))


def help_of(function: Callable[..., Any]) -> str:
    return pydoc.getdoc(function)


def picture(figure: Any) -> bytearray:
    from counterprior.report.plot import export

    return bytearray(export(figure, "png", dpi=200))


def _from_r(value: Any) -> Any:
    match value:
        case {".r": "frame", "names": names, "columns": columns, "rows": rows}:
            from pandas import DataFrame

            frame = DataFrame(dict(enumerate(map(_from_r, columns))), index=rows or None)
            return frame.set_axis(names, axis="columns")
        case {".r": "numbers", "bytes": content, "dim": shape}:
            return np.frombuffer(bytes(content)).reshape(shape, order="F")
        case {".r": "draws", "values": values}:
            from counterprior.inputs.draws.plain import CountedFromOne

            return _from_r(values).view(CountedFromOne)
        case {".r": "factor", "codes": codes, "levels": levels, "ordered": ordered}:
            from pandas import Categorical

            places = np.nan_to_num(_from_r(codes)).astype(int) - 1
            return Categorical.from_codes(places, levels, ordered)
        case {".r": "values", "codes": codes, "levels": levels}:
            return np.array([None, *levels], dtype=object)[np.nan_to_num(_from_r(codes)).astype(int)]
        case dict():
            return {key: _from_r(item) for key, item in value.items()}
        case list():
            return list(map(_from_r, value))
        case float() if value.is_integer() and abs(value) < 2**53:  # R writes 120 for 120L
            return int(value)
    return value


def _for_r(value: Any) -> Any:
    match value:
        case ModuleType() if value.__name__.startswith("counterprior"):
            value.__class__ = Module
        case np.ndarray() | np.generic() if value.ndim == 0:
            return value.item()
        case np.ndarray():
            return {".r": "array", "values": _column(value.ravel("F").tolist()), "dim": list(value.shape)}
        case Mapping():
            return {str(key): _for_r(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_for_r, value))
        case _ if is_frame(value):
            columns = {str(name): _column(column.tolist()) for name, column in value.items()}
            return {".r": "frame", "names": list(columns), "columns": list(columns.values())}
        case _ if callable(value):
            return {".r": "function", "function": value}
    return value


def _column(cells: list[Any]) -> dict[str, Any]:
    """One R vector: logical, integer, double or else character, with NA for what is not available."""
    known = [cell is not None and not (isinstance(cell, float) and math.isnan(cell)) for cell in cells]
    values = [cell for cell, there in zip(cells, known, strict=True) if there]
    if all(isinstance(each, bool) for each in values):
        mode = "logical"
    elif all(isinstance(each, int) and abs(each) <= _LARGEST_INTEGER for each in values):
        mode = "integer"
    elif all(isinstance(each, int | float) for each in values):
        mode, values = "double", list(map(float, values))
    else:
        mode = "character"
        values = [", ".join(map(str, each)) if isinstance(each, list) else str(each) for each in values]
    return {".r": "vector", "mode": mode, "known": known, "values": values}
