"""Tables as people type them, brought to the headers and the cells of a layout that we read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from counterprior.errors import InputError
from counterprior.inputs.controls import plain_control
from counterprior.inputs.layouts.described import keep
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import Cell, is_missing, text_of
from counterprior.inputs.tabular.names import NAMES, arm_column, key, named_arm_column

_NUMBER = r"([-−–]?\d*[.,·]?\d+)"
_MEAN_AND_SD = re.compile(rf"{_NUMBER} ?(?:\(|±|\+/-) ?{_NUMBER}\)?")
_LIMITS = re.compile(rf"[(\[]? ?{_NUMBER}(?: ?(?:[-–—−;]|to) ?|, |,(?=[-−]?\d*\.)){_NUMBER} ?[)\]]?")
_TERSE = (
    {"a": "ai", "b": "bi", "c": "ci", "d": "di"},
    {"me": "m1i", "se": "sd1i", "mc": "m2i", "sc": "sd2i"},
)
_WHOLE_ARM = ({"events", "n"}, {"events", "exposure"}, {"mean", "sd", "n"}, {"mean", "se"})


def reshaped(table: Table) -> Table:
    table = _renamed(table, {header: name for name, header in table.headers.items() if name not in NAMES})
    by_key = {key(header): header for header in table.columns}
    for terse in _TERSE:
        if terse.keys() <= by_key.keys():
            table = _renamed(table, {by_key[short]: full for short, full in terse.items()})
    # netmeta appends the columns that it made the pairs from.
    if {"treat1orig", "treat2orig"} <= by_key.keys():
        further_arms = [
            header for header in table.columns if (arm_column(header) or "11")[1] not in ("1", "2")
        ]
        table = _swapped(table, further_arms, {})
    table = _with_named_arms(_with_split_cells(table))
    found = {each: header for header in table.columns if (each := arm_column(header))}
    if {arm for name, arm in found if name != "treatment"} == {"treatment", "control"}:
        sides = [found.get(("treatment", arm)) for arm in "12"]
        # t1 and t2 may stand beside e.events and c.events.
        if sides[0] and sides[1] and "treatment" not in table.headers:
            table = replace(table, headers={**table.headers, "treatment": sides[0], "comparator": sides[1]})
    if found and {"mean", "lower"} <= table.headers.keys() and not {"y", "estimate"} & table.headers.keys():
        # RevMan heads every measure's estimate "Mean".
        headers = {"estimate" if name == "mean" else name: header for name, header in table.headers.items()}
        table = replace(table, headers=headers)
    return table


def _swapped(table: Table, old: Sequence[str], new: Mapping[str, Sequence[Cell]]) -> Table:
    """The table with `new` columns in place of the `old`."""
    for header in old:
        keep(table, header)
    columns = {header: cells for header, cells in table.columns.items() if header not in old}
    headers = {name: header for name, header in table.headers.items() if header in columns}
    rivals = {name: header for name, header in table.rivals.items() if name in headers and header in columns}
    return replace(table, columns={**columns, **new}, headers=headers, rivals=rivals)


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    return _swapped(table, list(names), {name: table.columns[header] for header, name in names.items()})


def _with_split_cells(table: Table) -> Table:
    """Make two columns of "3.1 (1.9)" under "mean (SD)", and of "0.28–1.05" under "95% CI"."""
    for header, cells in table.columns.items():
        if spread := re.search(r"(?i)mean\W+(sd|se)m?\b\)?", header):
            pattern, rest = _MEAN_AND_SD, header.replace(spread[0], " ").strip()
            parts = {name: f"{name} {rest}".strip() for name in ("mean", spread[1].lower())}
        elif re.fullmatch(r"(?:\d+%?)?(?:cr?i|cl|confidence(?:interval|limits))(?:\d+%?)?", key(header)):
            pattern, parts = _LIMITS, {name: f"{name} {header}" for name in ("lower", "upper")}
        else:
            continue
        found = [pattern.fullmatch(text_of(cell)) for cell in cells]
        if not any(found) or table.headers.keys() & parts.keys() & {"lower", "upper"}:
            continue
        for row, cell in enumerate(cells):
            if not found[row] and not is_missing(cell):
                raise InputError(f"{table.where(row, header)}: expected two numbers, as in the other rows.")
        columns = {
            part: [each[group].replace("–", "-") if each else "" for each in found]
            for group, part in enumerate(parts.values(), start=1)
        }
        table = _swapped(table, [header], columns)
        if pattern is _LIMITS or not rest:
            table = replace(table, headers={**table.headers, **parts})
    return table


def _with_named_arms(table: Table) -> Table:
    """Number the arms that headers name, as in "Aspirin events" and "Deaths (placebo)"."""
    arms: dict[str, dict[str, list[str]]] = {}
    spelling: dict[str, str] = {}
    for header in table.columns:
        if found := named_arm_column(header):
            arm = spelling.setdefault(key(found[1]), found[1])
            arms.setdefault(arm, {}).setdefault(found[0], []).append(header)
    arms = {arm: own for arm, own in arms.items() if any(whole <= own.keys() for whole in _WHOLE_ARM)}
    known = [arm for arm, own in arms.items() if all(arm_column(each[0]) for each in own.values())]
    if len(arms) < 2 or len(known) > 1 or table.has("treatment"):
        return table
    names = list(arms)
    control = plain_control(names)
    if control is None and {"y", "estimate"} & table.headers.keys():
        return table  # beside effects, these may describe the patients: "Age mean", "BMI mean"
    if control is not None:
        names.append(names.pop(control))
    for number, arm in enumerate(names, start=1):
        for name, headers in arms[arm].items():
            if len(headers) > 1:
                raise InputError(
                    f'{table.source}: "{headers[0]}" and "{headers[1]}" are both {name} of one arm. Keep one.'
                )
        table = _renamed(table, {headers[0]: f"{name} {number}" for name, headers in arms[arm].items()})
        table = _swapped(table, [], {f"treat{number}": [arm] * len(table)})
    return table
