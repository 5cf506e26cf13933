"""Finding each arm's columns, and putting new columns in place of old ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from counterprior.errors import Ambiguous
from counterprior.inputs.layouts.described import keep
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.cells import Cell
from counterprior.inputs.tabular.names import arm_column, key, named_arm_column

NUMBER = r"([-−–]?\d*[.,·]?\d+)"
LIMITS = re.compile(rf"[(\[]? ?{NUMBER}(?: ?(?:[-–—−;]|to) ?|, |,(?=[-−]?\d*\.)){NUMBER} ?[)\]]?")


def whose(words: str) -> str:
    """The arm that part of a header names: "treatment", "control", a number, its own name, or "" for none."""
    return found[1] if (found := arm_column(f"n {words}")) else key(words)


def own_column(header: str) -> tuple[str, str] | None:
    """Our name for a column that may be one arm's, and `whose` it is."""
    named = named_arm_column(header)
    return arm_column(header) or (named and (named[0], whose(named[1])))


def holds_events(header: str) -> bool:
    """Whether a header is that of one arm's events."""
    return (own_column(header) or [""])[0] == "events"


def columns_by_arm(table: Table) -> dict[str, dict[str, str]]:
    """The header for each of our names, in each arm. Under "" are the columns that are no one arm's."""
    arms = {"": dict(table.headers)}
    for header in table.columns:
        if found := own_column(header):
            arms.setdefault(found[1], {}).setdefault(found[0], header)
    return arms


def two_of_one_arm(table: Table, name: str, arm: str, *headers: str) -> Ambiguous:
    return Ambiguous(
        f'{table.source}: "{headers[0]}" and "{headers[1]}" are both {name} of one arm. Which do you want?',
        {f'"{header}"': column_option({f"{name} {arm}": header}) for header in headers},
    )


def swapped(table: Table, old: Sequence[str], new: Mapping[str, Sequence[Cell]]) -> Table:
    """The table with `new` columns in place of the `old`, which count as used."""
    for header in old:
        keep(table, header)
    return without(table, old, new)


def without(table: Table, old: Sequence[str], new: Mapping[str, Sequence[Cell]] | None = None) -> Table:
    columns = {header: cells for header, cells in table.columns.items() if header not in old}
    headers = {name: header for name, header in table.headers.items() if header in columns}
    rivals = {name: header for name, header in table.rivals.items() if name in headers and header in columns}
    return replace(table, columns={**columns, **(new or {})}, headers=headers, rivals=rivals)


def renamed(table: Table, names: Mapping[str, str]) -> Table:
    return swapped(table, list(names), {name: table.columns[header] for header, name in names.items()})
