"""Tables as people type them, brought to the headers and the cells of a layout that we read."""

import re
from dataclasses import replace

from counterprior.errors import InputError
from counterprior.inputs.controls import plain_control
from counterprior.inputs.layouts.columns import (
    LIMITS,
    NUMBER,
    columns_by_arm,
    holds_events,
    own_column,
    renamed,
    swapped,
    two_of_one_arm,
    whose,
    without,
)
from counterprior.inputs.layouts.log_rank import with_log_rank_effects
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, text_of
from counterprior.inputs.tabular.names import NAMES, arm_column, is_interval, key, named_arm_column
from counterprior.inputs.tabular.quantile_names import quantile_column

MEAN_WITH_SPREAD = re.compile(r"(?i)mean\W+(sd|se)m?\b\)?")
_MEAN_AND_SD = re.compile(rf"{NUMBER} ?(?:\(|±|\+/-) ?{NUMBER}\)?")
_PAIR = re.compile(r"([(\[][-−]?\d+),([-−]?[\d.]+[)\]])")
_COUNT_WITH_SHARE = re.compile(r"(\d[\d,]*) ?\((\d+(?:[.,]\d+)?) ?%?\)")
_SMALL_N = re.compile(r"(?<![A-Za-z])n(?![A-Za-z])")
_TERSE = (
    {"a": "ai", "b": "bi", "c": "ci", "d": "di"},
    {"me": "m1i", "se": "sd1i", "mc": "m2i", "sc": "sd2i"},
)
_WHOLE_ARM = ({"events", "n"}, {"events", "exposure"}, {"mean", "sd", "n"}, {"mean", "se"})


def reshaped(table: Table) -> Table:
    return with_arms_in_order(with_usual_headers(table))


def with_usual_headers(table: Table) -> Table:
    """One number in each cell, under a header that we know."""
    table = _without_shared_suffix(_as_stated(table))
    by_key = {key(header): header for header in table.columns}
    for terse in _TERSE:
        if terse.keys() <= by_key.keys():
            table = renamed(table, {by_key[short]: full for short, full in terse.items()})
    # netmeta appends the columns that it made the pairs from.
    if {"treat1orig", "treat2orig"} <= by_key.keys():
        further_arms = [
            header for header in table.columns if (arm_column(header) or "11")[1] not in ("1", "2")
        ]
        table = swapped(table, further_arms, {})
    table = _with_split_cells(_with_medians_apart(_with_limits_parted(_with_plain_counts(table))))
    return with_log_rank_effects(table)


def with_arms_in_order(table: Table) -> Table:
    """Arms that headers name are numbered, with any control last."""
    table = _with_named_arms(table)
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


def _as_stated(table: Table) -> Table:
    """Give the columns that the user pointed out their names, and set aside any that had those by their headers."""
    names = {header: name for name, header in table.headers.items() if name not in NAMES}
    for name, header in table.headers.items():
        if name in table.stated and (both := MEAN_WITH_SPREAD.search(header)) and len(_roles(name)) < 2:
            names[header] = re.sub(r"(?i)\bmean\b", both[0], name)  # the cells hold the SDs too
    claimed = {role for name in names.values() for role in _roles(name)}
    others = table.columns.keys() - {table.headers.get(name) for name in table.stated}
    if any(map(is_interval, names.values())):
        limits = {table.headers.get("lower"), table.headers.get("upper")}
        table = without(table, [each for each in others if is_interval(each) or each in limits])
    return renamed(without(table, [each for each in others if _roles(each) & claimed]), names)


def _without_shared_suffix(table: Table) -> Table:
    """WinBUGS tells a model's tables apart by a suffix on every name: "t.a[,1]", "y.a[,1]", "na.a[]"."""
    found = [re.fullmatch(r"(\w+)(\.\w+)?(\[[ ,\d]*\])", header) for header in table.columns]
    indexed = [each for each in found if each]
    if len({each[2] for each in indexed}) != 1 or not indexed[0][2]:
        return table
    return renamed(table, {each[0]: each[1] + each[3] for each in indexed})


def _roles(header: str) -> set[tuple[str, str]]:
    if both := MEAN_WITH_SPREAD.search(header):
        return {(name, whose(header.replace(both[0], "").strip())) for name in ("mean", both[1].lower())}
    if quantile := quantile_column(header):
        return {(quantile[0].split()[0], whose(quantile[1]))}
    return {own} if (own := own_column(header)) else set()


def _with_plain_counts(table: Table) -> Table:
    """Find the events as papers print them: "10 (8.3%)" under "Events (%)", and under "n" beside "N"."""
    held = {name for own in columns_by_arm(table).values() for name in own}
    has_outcome = held & {"events", "mean", "y", "estimate"} or any(map(quantile_column, table.columns))
    for header, cells in table.columns.items():
        bare = re.sub(r"[ ,]*\(%\)", "", header)
        size, name = _SMALL_N.sub("N", bare), _SMALL_N.sub("events", bare)
        if not has_outcome and size != bare and size in table.columns:
            sized = {"n": size} if size == "N" else {}
        elif header == table.headers.get("events") or key(bare) == "events" or holds_events(bare):
            name, sized = bare, {}
        else:
            continue
        found = [_COUNT_WITH_SHARE.fullmatch(text_of(cell)) for cell in cells]
        if name != bare and not any(found) and "%" not in header:
            table = renamed(table, {header: name})
        elif any(found) and (name == header or name not in table.columns):
            counts = [each[1] if each else cell for each, cell in zip(found, cells, strict=True)]
            shares = [each[2] if each else "" for each in found]  # which the counts must then give
            table = swapped(table, [header], {name: counts, f"{bare} (%)": shares})
        else:
            continue
        if not own_column(name):
            table = replace(table, headers={**table.headers, **sized, "events": name})
    return table


def _with_limits_parted(table: Table) -> Table:
    """Make "12 (8, 19)" of "12 (8,19)", which would be an IQR of 8.19, unless commas are decimal marks."""
    found = {header: each[0] for header in table.columns if (each := quantile_column(header))}
    medians = [
        text_of(cell) for header in found if "median" in found[header] for cell in table.columns[header]
    ]
    if table.decimal == "," or any(re.match(r"[-−]?\d+,\d", text) for text in medians):
        return table
    columns = dict(table.columns)
    for header in (each for each in found if found[each].endswith(("median", "iqr", "range"))):
        columns[header] = [
            _PAIR.sub(r"\1, \2", cell) if isinstance(cell, str) else cell for cell in columns[header]
        ]
    return replace(table, columns=columns)


def _with_medians_apart(table: Table) -> Table:
    """Make two columns of one under "mean (SD) or median (IQR)", where a median has two numbers beside it."""
    for header, cells in table.columns.items():
        both = MEAN_WITH_SPREAD.search(header)
        other = re.sub(r"(?i)\bor\b|/", " ", header.replace(both[0], " ")).strip() if both else ""
        if both and (found := quantile_column(other)) and found[0].startswith("median"):
            is_mean = [bool(_MEAN_AND_SD.fullmatch(text_of(cell))) for cell in cells]
            columns = {
                name: [cell if mean == means else "" for cell, mean in zip(cells, is_mean, strict=True)]
                for name, means in ((f"{both[0]} {found[1]}".strip(), True), (other, False))
            }
            table = swapped(table, [header], columns)
    return table


def _with_split_cells(table: Table) -> Table:
    """Make two columns of "3.1 (1.9)" under "mean (SD)", and of "0.28–1.05" under "95% CI"."""
    for header, cells in table.columns.items():
        if spread := MEAN_WITH_SPREAD.search(header):
            pattern, rest = _MEAN_AND_SD, header.replace(spread[0], " ").strip()
            parts = {name: f"{name} {rest}".strip() for name in ("mean", spread[1].lower())}
        elif is_interval(header):
            pattern, parts = LIMITS, {name: f"{name} {header}" for name in ("lower", "upper")}
        else:
            continue
        found = [pattern.fullmatch(text_of(cell)) for cell in cells]
        if not any(found) or table.headers.keys() & parts.keys() & {"lower", "upper"}:
            continue
        for row, cell in enumerate(cells):
            if not found[row] and not is_missing(cell):
                problem = f"{table.where(row, header)}: expected two numbers, as in the other rows."
                if spread and LIMITS.search(text_of(cell)):
                    both = f"{header} or median (IQR)"
                    problem += f' If this is a median with its quartiles, head the column "{both}".'
                raise InputError(problem)
        columns = {
            part: [each[group].replace("–", "-") if each else "" for each in found]
            for group, part in enumerate(parts.values(), start=1)
        }
        table = swapped(table, [header], columns)
        if pattern is LIMITS or not rest:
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
                raise two_of_one_arm(table, name, arm, *headers)
        table = renamed(table, {headers[0]: f"{name} {number}" for name, headers in arms[arm].items()})
        table = swapped(table, [], {f"treat{number}": [arm] * len(table)})
    return table
