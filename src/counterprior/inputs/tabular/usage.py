"""Which cells of a table an analysis read."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Usage:
    """Shared by a table and all that are derived from it. Rows are known by their number in the source."""

    sought: set[str] = field(default_factory=set)  # headers whose presence was asked about
    numeric: set[str] = field(default_factory=set)  # headers of columns that were read as numbers
    choosing: set[str] = field(default_factory=set)  # headers of columns by which rows were chosen
    _selections: dict[str, dict[int, Sequence[int]]] = field(default_factory=dict)

    def record(self, header: str, lines: Sequence[int]) -> None:
        self._selections.setdefault(header, {})[id(lines)] = lines

    def lines(self, header: str) -> set[int]:
        """The rows in which this column was read."""
        return set().union(*self._selections.get(header, {}).values())
