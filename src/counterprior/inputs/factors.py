"""What a data frame's factors say that their cells do not: that numbers are labels, and an order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from counterprior.inputs.tabular.cells import as_cell, is_missing, is_number, text_of


@dataclass(frozen=True)
class StatedFactor:
    """`levels` are those in use, in the frame's order."""

    levels: list[str]
    ordered: bool

    @property
    def numbered(self) -> bool:
        return all(map(is_number, self.levels))

    @property
    def arranged(self) -> bool:
        """Whether someone chose the order, which R and pandas otherwise take from the alphabet."""
        return self.ordered or self.levels not in (sorted(self.levels), sorted(self.levels, key=str.casefold))


def factors_of(frame: Any) -> dict[str, StatedFactor]:
    """The categorical columns of a frame, by header. R's factors arrive as pandas'."""
    found = {}
    for name, categories, ordered in _of_pandas(frame) if hasattr(frame, "iloc") else _of_polars(frame):
        used = [text_of(as_cell(each)) for each in categories]
        if levels := [each for each in used if each.casefold() in ("none", "nr") or not is_missing(each)]:
            found[str(name)] = StatedFactor(levels, ordered)
    return found


def _of_pandas(frame: Any) -> Iterator[tuple[Any, Iterable[Any], bool]]:
    for name, column in frame.items():
        if column.dtype == "category":
            yield name, column.cat.remove_unused_categories().cat.categories, bool(column.cat.ordered)


def _of_polars(frame: Any) -> Iterator[tuple[Any, Iterable[Any], bool]]:
    """An Enum has an order, unless that is only the alphabet's. A Categorical has none."""
    frame = frame.collect() if hasattr(frame, "collect") else frame
    for column in frame.get_columns() if hasattr(frame, "get_columns") else ():
        if (kind := type(column.dtype).__name__) in ("Enum", "Categorical"):
            used = column.drop_nulls().unique().sort().to_list()
            levels = used if kind == "Enum" else sorted(used)
            yield column.name, levels, StatedFactor(levels, ordered=False).arranged
