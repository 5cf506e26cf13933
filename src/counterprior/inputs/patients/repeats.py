"""Patients who would be counted more than once: by their identifiers, their visits or a baseline."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.patients.headers import (
    GROUP,
    IDENTIFIERS,
    PERIOD,
    VISIT,
    WHEN,
    is_identifier,
    texts,
    unused_headers,
)
from counterprior.inputs.patients.results import repeated_patients
from counterprior.inputs.selection import which_rows
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array

_FEWEST_PATIENTS = 10
_AS_CLUSTERS = 'if every row comes after the start of treatment, give --column "cluster = {}"'
_BASELINE = (
    r".*baseline.*|base|bl|screening|pre(?:treatment|test|op|dose)?|before|(?:week|day|month|visit|[tvwmd])0+"
)


def require_distinct_patients(
    table: Table, usable: Array, remedy: str = _AS_CLUSTERS, written: Callable[[str], str] = str
) -> None:
    """Refuse patients who have several outcomes, unless each patient is a cluster. No message names one.

    `remedy` says how to allow for the repeats, with {} for the identifier's header as it is `written`.
    """
    if table.has("cluster") and is_identifier(table.header("cluster")):
        return
    header = next((each for pattern in IDENTIFIERS for each in unused_headers(table, pattern)), None)
    if header is None:
        return
    ids, arms = texts(table, header), table.labels("arm") if table.has("arm") else [""] * len(table)
    distinct = len(set(ids))
    # A study's ID is a patient's in some databases, and the whole trial's in others.
    if distinct == len(ids) or (re.fullmatch(IDENTIFIERS[-1], key(header)) and distinct < _FEWEST_PATIENTS):
        return
    rows = [row for row in np.flatnonzero(usable).tolist() if ids[row]]
    groups = unused_headers(table, GROUP) + ([table.header("cluster")] if table.has("cluster") else [])
    people = list(zip(ids, *(texts(table, each) for each in groups), strict=True))
    if restart_in_each_arm(table, rows, people, arms):
        people = [(*person, arm) for person, arm in zip(people, arms, strict=True)]
    counts = Counter(people[row] for row in rows)
    if repeated := [count for count in counts.values() if count > 1]:
        first = next(people[row] for row in rows if counts[people[row]] > 1)
        lines = [table.lines[row] for row in rows if people[row] == first]
        times = f"{max(repeated)} times" if min(repeated) == max(repeated) else f"up to {max(repeated)} times"
        who = "1 patient appears" if len(repeated) == 1 else f"{len(repeated):,} patients appear"
        crossed = len({(people[row], arms[row]) for row in rows}) > len(counts)
        # The first of several visits may come before treatment, whatever it is called.
        visits = _baseline_column(table, header) or (
            not crossed and (unused_headers(table, WHEN) or "stage" in table.headers)
        )
        other = "" if visits and remedy == _AS_CLUSTERS else f"; or, {remedy.format(written(header))}"
        raise repeated_patients(
            table,
            people,
            f'{table.source}: by the column "{header}", {who} {times} (as in rows {lines[0]} and {lines[1]}), and '
            "would be counted each time. Keep one row for each patient, such as the last visit"
            f"{other}.",
        )


def randomised_group(table: Table) -> str | None:
    """A column such as "practice" in which every group has one arm only, as when groups were randomised."""
    arms = table.labels("arm")
    # Of classes within schools, the schools were randomised.
    for header in sorted(unused_headers(table, GROUP), key=lambda each: len(set(table.columns[each]))):
        groups = texts(table, header)
        if "" not in groups and len(set(groups)) == len(set(zip(groups, arms, strict=True))):
            return header
    return None


def require_no_baseline(table: Table) -> None:
    """Refuse to average a cluster's or patient's baseline with the outcome, which would dilute the effect."""
    if "cluster" in table.headers and (header := _baseline_column(table, table.headers["cluster"])):
        raise Ambiguous(
            f'{table.source}: does the column "{header}" mark rows from before treatment? They would be averaged '
            "with the outcome, and shrink the difference between the arms.",
            {"a baseline": "the table without those rows", "anything else": f'--ignore "{header}"'},
        )


def _baseline_column(table: Table, owner: str) -> str | None:
    """A column that marks some of the rows of one `owner` as a baseline."""
    owners = texts(table, owner)
    for header in unused_headers(table, ".*" if is_identifier(owner) else WHEN):
        cells = texts(table, header)
        pattern = f"{_BASELINE}|0" if re.fullmatch(WHEN, key(header)) else _BASELINE
        marks = {cell for cell in set(cells) if re.fullmatch(pattern, key(cell))}
        if marks and len({(who, cell in marks) for who, cell in zip(owners, cells, strict=True)}) > 1.5 * len(
            set(owners)
        ):
            return header
    return None


def require_one_visit(table: Table) -> None:
    """Refuse rows for several visits, where no identifier could show that their patients differ."""
    if not table.has("n") and any(map(is_identifier, table.columns)):
        return
    for header in unused_headers(table, VISIT):
        visits = set(texts(table, header)) - {""}
        if len(visits) > 1 and (table.has("n") or not table.has("cluster")):
            raise which_rows(
                f'{table.source}: the column "{header}" has {len(visits):,} visits, so patients would be counted at '
                "each. Keep the rows of one visit; or, if no patient is in two rows, remove that column.",
                header,
                map(text_of, table.columns[header]),
            )


def restart_in_each_arm(
    table: Table, rows: Sequence[int], people: Sequence[tuple[str, ...]], arms: Sequence[str]
) -> bool:
    """Whether each arm counts its patients from the same start, with nothing to show that they crossed over."""
    by_arm: dict[str, set[tuple[str, ...]]] = {}
    for row in rows:
        by_arm.setdefault(arms[row], set()).add(people[row])
    places = Counter(person for members in by_arm.values() for person in members)
    if sum(count > 1 for count in places.values()) < min(map(len, by_arm.values()), default=0) / 2:
        return False
    for header in unused_headers(table, PERIOD):
        periods = texts(table, header)
        visits = {(people[row], periods[row], arms[row]) for row in rows}
        if len({visit[:2] for visit in visits}) == len(visits):  # no one is in two arms at once
            return False
    for members in by_arm.values():
        digits = [re.findall(r"\d{1,15}", person[0]) for person in members]
        if not all(digits):
            return False
        numbers = {int(each[-1]) for each in digits}
        if max(numbers) - min(numbers) > 2 * len(numbers):
            return False
    return True
