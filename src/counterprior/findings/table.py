"""Declared tables: what each column holds, and what it is called."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from types import ModuleType
from typing import Any


class Role(StrEnum):
    KEY = "key"  # says what the row is about
    TEXT = "text"
    NUMBER = "number"
    COUNT = "count"
    PROBABILITY = "probability"
    P_VALUE = "p-value"
    FLAG = "true or false"
    VALUE = "value"  # of a quantity, on its analysis scale
    NOTE = "note"
    STATUS = "status"


class Status(StrEnum):
    """What a row's note says, for programs. Nothing may depend on the note's words."""

    OK = "ok"
    NOT_AVAILABLE = "not available"
    UNRELIABLE = "unreliable"
    TIPS = "tips"
    NEVER_TIPS = "never tips"


_FIGURES = (Role.NUMBER, Role.COUNT, Role.PROBABILITY, Role.P_VALUE, Role.VALUE)


@dataclass(frozen=True)
class Column:
    """A value is on the scale of the quantity `of`; without that, of the row's own `quantity`."""

    name: str
    title: str
    role: Role
    of: str | None = None


Columns = tuple[Column, ...]


class Table:
    """A table of findings. Rows may leave columns out; they may add others only if `further` says what those are.

    A row without a `status` gets one from `reliable` and from `main`, by default the first column of figures.

    >>> rates = Table("rates", "Rates by arm", keys(arm="Arm"), numbers(rate="Rate"), NOTE)
    >>> rates.status_of({"arm": "A", "rate": None})
    <Status.NOT_AVAILABLE: 'not available'>
    """

    def __init__(self, name: str, title: str, *groups: Columns, main: str = "", further: str = "") -> None:
        self.name, self.title, self.further = name, title, further
        self.columns = {column.name: column for group in groups for column in group}
        self.main = main or next((c.name for c in self.columns.values() if c.role in _FIGURES), "")

    def status_of(self, row: Mapping[str, Any]) -> Status:
        if self.main and row.get(self.main) is None:
            return Status.NOT_AVAILABLE
        return Status.UNRELIABLE if row.get("reliable") is False else Status.OK

    def require_declared(self, names: Iterable[str]) -> None:
        if not self.further and (unknown := sorted(set(names) - self.columns.keys())):
            raise KeyError(f'the table "{self.name}" declares no column {", ".join(unknown)}')


def declared_in(*modules: ModuleType) -> list[Table]:
    """The tables that some modules declare, in order."""
    return [each for module in modules for each in vars(module).values() if isinstance(each, Table)]


@dataclass(frozen=True)
class _ColumnsOf:
    role: Role

    def __call__(self, of: str | None = None, /, **titles: str) -> Columns:
        return tuple(Column(name, title, self.role, of) for name, title in titles.items())


# Each takes titles by column name. `values` may first name the quantity on whose scale they are.
keys, texts, numbers, counts = map(_ColumnsOf, (Role.KEY, Role.TEXT, Role.NUMBER, Role.COUNT))
probabilities, p_values, flags, values = map(
    _ColumnsOf, (Role.PROBABILITY, Role.P_VALUE, Role.FLAG, Role.VALUE)
)

CASE = keys(prior="Prior", likelihood="Likelihood")
QUANTITY = keys(quantity="Quantity")
RELIABLE = flags(reliable="Reliable")
NOTE = (Column("note", "Note", Role.NOTE), Column("status", "Status", Role.STATUS))


def interval(of: str | None = None) -> Columns:
    return values(of, median="Median", lower="Lower limit", upper="Upper limit")


def summaries(of: str | None = None) -> Columns:
    """The interval, with the mean and SD. Those two stay on the analysis scale, even in a report."""
    return (*interval(of), *numbers(mean="Mean", sd="SD"))
