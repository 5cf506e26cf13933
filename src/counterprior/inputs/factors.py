"""What a data frame's factors say that their cells do not: that numbers are labels, and an order."""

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
    """The categorical columns of a pandas frame, as which R's factors arrive, by header."""
    found = {}
    for name, column in frame.items() if hasattr(frame, "iloc") else ():
        if column.dtype == "category":
            used = [text_of(as_cell(each)) for each in column.cat.remove_unused_categories().cat.categories]
            levels = [each for each in used if each.casefold() in ("none", "nr") or not is_missing(each)]
            found[str(name)] = StatedFactor(levels, bool(column.cat.ordered))
    return {name: factor for name, factor in found.items() if factor.levels}
