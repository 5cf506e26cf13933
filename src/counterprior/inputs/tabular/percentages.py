"""Columns of percentages, which are rounded, and so stand for a range of counts."""

import re
from collections.abc import Sequence

import numpy as np

from counterprior.inputs.tabular.cells import Cell, text_of
from counterprior.numerics.arrays import Array


def percentages(cells: Sequence[Cell]) -> tuple[Array, Array]:
    """Each cell's value, or NaN, and how far rounding may have moved it."""
    found = [re.fullmatch(r"\(?(\d+)(?:[.,·](\d+))? ?%?\)?", text_of(cell)) for cell in cells]
    values = [float(f"{each[1]}.{each[2] or 0}") if each else np.nan for each in found]
    return np.array(values), np.array([0.5 * 0.1 ** len(each[2] or "") if each else 0 for each in found])


def agrees(stated: tuple[Array, Array], events: Array, sizes: Array, leeway: float = 1e-6) -> bool:
    """Whether the events among the sizes round to these percentages, or to these proportions."""
    values, rounding = stated
    known = ~np.isnan(values + events) & (sizes > 0)
    values, rounding, risks = values[known], rounding[known], events[known] / sizes[known]
    return bool(known.any()) and any(
        np.all(np.abs(whole * risks - values) <= np.minimum(rounding, whole / 200) + leeway * whole / 100)
        for whole in (100, 1)
    )
