"""Observed minus expected events, with their variance V: the log ratio is (O − E) / V, and its variance 1 / V."""

import re
from dataclasses import replace

import numpy as np

from counterprior.errors import InputError
from counterprior.inputs.layouts.columns import swapped
from counterprior.inputs.layouts.effects import pasted_columns
from counterprior.inputs.table import Table

# "O/E" is a ratio, and something else.
_DIFFERENCE = r"(?:log.?rank\W*)?\(?o(?:bs(?:erved)?)?(?: ?[-−–._] ?| minus )e(?:xp(?:ected)?)?\)?"
_VARIANCE = (
    rf"(?:log.?rank\W*)?v(?:ar(?:iance)?)?(?:[\W_]*(?:of )?{_DIFFERENCE}| ?\(v\))?|{_DIFFERENCE}[\W_]*var\w*"
)
_HEADER = "log ratio"


def log_rank_headers(table: Table) -> tuple[str, str] | None:
    """The headers of O − E and of its variance."""
    difference, variance = (
        next((header for header in table.columns if re.fullmatch(pattern, header, re.IGNORECASE)), None)
        for pattern in (_DIFFERENCE, _VARIANCE)
    )
    variance = table.headers["variance"] if "variance" in table.stated else variance
    return (difference, variance) if difference and variance else None


def with_log_rank_effects(table: Table) -> Table:
    """Turn O − E and V into effects, unless the table has whole ones. V is never an effect's own variance."""
    if not (headers := log_rank_headers(table)):
        return table
    effects = [table.headers[name] for name in ("y", "estimate") if name in table.headers]
    own_variance = table.headers.get("variance") not in (None, headers[1])
    if pasted_columns(table) or (effects and (own_variance or table.has("se") or table.has("lower"))):
        return swapped(table, headers, {})
    difference, variance = (table.numbers(header, allow_missing=True) for header in headers)
    for row in np.flatnonzero(~(variance > 0) & ~np.isnan(difference)).tolist():
        raise InputError(
            f"{table.where(row, headers[1])}: O − E needs a variance above zero. Fill it in, or remove the row."
        )
    columns = {_HEADER: (difference / variance).tolist(), "se": (variance**-0.5).tolist()}
    table = swapped(table, [*headers, *effects], columns)
    return replace(table, headers={**table.headers, "y": _HEADER, "se": "se"})
