"""Whether rows that share a number are one patient's, where the count could also restart in each arm or site."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from counterprior.errors import Ambiguous
from counterprior.inputs.patients.headers import GROUP, PERIOD, is_identifier, texts, unused_headers
from counterprior.inputs.patients.repeats import restart_in_each_arm
from counterprior.inputs.table import Table
from counterprior.numerics.arrays import Array, numbered

_ALIKE = 0.01  # a p-value


def ask_about_pairs(table: Table, rows: Array, arms: Array, y: Array, remedy: Callable[[str], str]) -> None:
    """Ask if rows that share a number across arms have similar outcomes. `remedy` takes the number's header."""
    for header in filter(is_identifier, table.columns):
        ids = np.array(texts(table, header))[rows]
        known = ids != ""
        sites = [np.array(texts(table, each))[rows] for each in unused_headers(table, GROUP)]
        people = list(zip(ids[known], *(each[known] for each in sites), strict=True))
        # A number that comes twice in one arm is not one patient's.
        once = len(set(zip(people, arms[known], strict=True))) == len(people)
        if people and once and _alike(people, arms[known], y[known]):
            raise Ambiguous(
                f'{table.source}: is a value of "{header}" the same patient in every arm? Rows that share one have '
                "similar outcomes, as in a crossover or in matched pairs.",
                {"the same patient or pair": remedy(header), "different patients": f'--ignore "{header}"'},
            )


def with_own_numbers(table: Table, header: str, y: Array) -> Table:
    """The table with a number for each patient, if those under `header` restart in each site or arm.

    `y` is each row's outcome, or NaN.
    """
    rows = np.flatnonzero(~np.isnan(y)).tolist()
    ids, arms = texts(table, header), table.labels("arm") if table.has("arm") else [""] * len(table)
    times = [texts(table, each) for each in unused_headers(table, PERIOD)]
    people: list[tuple[str, ...]] = [(each,) for each in ids]
    within: list[str] = []
    for group in unused_headers(table, GROUP):
        nested = [(*person, site) for person, site in zip(people, texts(table, group), strict=True)]
        # One patient may be seen at several sites, but not at one time.
        clashes = [_count(nested, each) > _count(people, each) for each in times or [arms]]
        if all(clashes) and "" not in texts(table, group):
            people, within = nested, [*within, f'"{group}"']
    cells, cell = numbered([str((people[row], arms[row])) for row in rows])
    if len(cells) < len(rows) and restart_in_each_arm(table, rows, people, arms):
        firsts = [rows[place] for place in np.unique(cell, return_index=True)[1]]
        means = np.bincount(cell, y[rows]) / np.bincount(cell)
        if not _alike([people[row] for row in firsts], numbered([arms[row] for row in firsts])[1], means):
            people, within = (
                [(*person, arm) for person, arm in zip(people, arms, strict=True)],
                [*within, "arm"],
            )
    if len(set(people)) == len(set(ids)):
        return table
    numbers = numbered(list(map(str, people)))[1].tolist()
    own = [f"#{number}" if each else "" for each, number in zip(ids, numbers, strict=True)]
    note = (
        f'The values of "{header}" restart in each {" and ".join(within)}, and so were taken to be those of '
        f"{len(set(own) - {''}):,} patients."
    )
    return replace(table, columns={**table.columns, header: own}, notes=[*table.notes, note])


def _count(people: Sequence[Hashable], marks: Sequence[str]) -> int:
    return len(set(zip(people, marks, strict=True)))


def _alike(people: Sequence[Hashable], arms: Array, y: Array) -> bool:
    """Whether one person's outcomes in several arms are closer than chance would make them, by an F test."""
    left = y - (np.bincount(arms, y) / np.maximum(np.bincount(arms), 1))[arms]
    _, person = numbered(list(map(str, people)))
    sizes = np.bincount(person)
    between_df, within_df = len(sizes) - 1, len(left) - len(sizes) - arms.max()
    if min(between_df, within_df) < 2:
        return False
    means = np.bincount(person, left) / sizes
    between, within = sizes @ means**2 / between_df, np.sum((left - means[person]) ** 2) / within_df
    return bool(fdtrc(between_df, within_df, between / max(within, 1e-12 * between, 1e-300)) < _ALIKE)
