"""Patients who would count twice: in a pooled row, or in two rows from one trial."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.layouts.described import keep, texts_under
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.grid import POOLING
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array

Values = Mapping[str, Array]

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_REGISTERED = re.compile(
    r"(?i)\b(?:NCT|ISRCTN|ACTRN|ChiCTR|DRKS|UMIN|NTR)[ -]?\d+|\b20\d\d-\d{6}-\d\d\b|\bCTRI/[\d/]+"
)
# What tells apart the rows of one trial: "(10 mg)", "high dose", the letter of "2015b".
_VARIANT = re.compile(
    r"(?i)[(\[](?!\d{4})[^)\]]*[)\]]|[\d.]+ ?(?:mg|mcg|[μµ]g|g|iu|ml)\b\S*|\b(?:low|medium|high)(?:er)?\b|\bdose\b"
    r"|(?<=(?:19|20)\d\d)\D.*"
)
# How near a pooled row is to our own pool, in its estimate and its standard error, both in standard errors.
_EXACT, _NEAR, _NEAR_IF_SO_NAMED = (0.01, 0.005), (0.05, 0.015), (0.5, 0.3)
# Rows are asked about if a match would be this rare: between rows of like names, and anywhere in the table.
_RARE_FOR_NAMESAKES, _RARE = 0.05, 0.005


def require_separate_patients(table: Table, values: Values, may_be_pooled: bool) -> None:
    """Ask about any study of a long table that repeats others, or that `may_be_pooled` from them."""
    rows_of: dict[str, list[int]] = {}
    for row, study in enumerate(table.labels("study")):
        rows_of.setdefault(study, []).append(row)
    for study in _pooled(table, values, rows_of) if may_be_pooled else ():
        raise Ambiguous(
            f'{table.where(rows_of[study][0])}: "{study}" has the numbers of the other studies taken together. '
            "Is it their pooled result?",
            {
                "a pooled result": "the table without it",
                "a separate study": 'it a name with the word "trial"',
            },
        )
    cohorts = texts_under(table, "cohort")
    for first, second, shared in (*_registered_twice(table, rows_of), *_copied(table, values, rows_of)):
        one, other = rows_of[first][0], rows_of[second][0]
        if apart := [header for header, texts in cohorts.items() if texts[one] != texts[other]]:
            keep(table, apart[0])
            continue
        raise Ambiguous(
            f'{table.where(other)}: "{first}" and "{second}" have {shared}. Do they share patients?',
            {
                "one trial reported twice": "one of them only",
                "arms that share a control": "them as one study, with a row for each arm and the control once",
                "separate patients": 'a column "cohort" that differs between them',
            },
        )


def _pooled(table: Table, values: Values, rows_of: Mapping[str, list[int]]) -> Iterator[str]:
    """The studies that are the sum or the weighted mean of all the others, or of the rows above them."""
    treatments = table.labels("treatment")
    if len(set(treatments)) != 2 or any(len(rows) != 2 for rows in rows_of.values()):
        return
    pairs = np.array([sorted(rows, key=treatments.__getitem__) for rows in rows_of.values()])
    is_contrast = np.zeros(len(pairs), dtype=bool)
    if "y" in values:
        is_contrast = ~np.isnan(values["y"][pairs]).all(axis=1)
        y = np.nansum(values["y"][pairs] * [1, -1], axis=1)
        se = np.where(np.isnan(values["y"]), 0, values["se"])[pairs].sum(axis=1)
    for at, study in enumerate(rows_of):
        if re.search(r"(?i)\btrial\b(?! ?\w{1,2}$)", study):
            continue
        worded, dated = bool(POOLING.search(study)), bool(_YEAR.search(study))
        # Any trial may happen to match the pool of two others, so that counts only in the last row.
        fewest = 2 if worded or (at == len(pairs) - 1 and not dated) else 3
        groups = [np.delete(np.arange(len(pairs)), at)]
        if not dated:  # a subgroup's pool follows its studies
            groups += [np.arange(start, at) for start in range(at if worded else 1)]
        groups = [group[is_contrast[group] == is_contrast[at]] for group in groups]
        for others in (group for group in groups if len(group) >= fewest):
            if is_contrast[at]:
                likely = len(others) > 2 and at in (0, len(pairs) - 1)
                near = _NEAR_IF_SO_NAMED if worded and not dated else _NEAR if likely else _EXACT
                found = _is_pool(y[at], se[at], y[others], se[others], near)
            else:
                # Two trials of round sizes add up to a third by chance.
                telling = worded or len(others) > 2 or ("n" in values and np.any(values["n"][pairs[at]] % 10))
                found = bool(telling) and _is_sum(
                    {name: column[pairs] for name, column in values.items()}, at, others
                )
            if found:
                yield study


def _is_pool(y: float, se: float, ys: Array, ses: Array, near: tuple[float, float]) -> bool:
    """Whether an effect is the common-effect or the DerSimonian–Laird mean of others."""
    weights = ses**-2
    q = np.sum(weights * (ys - np.average(ys, weights=weights)) ** 2)
    between = max(q - len(ys) + 1, 0) / max(weights.sum() - np.sum(weights**2) / weights.sum(), 1e-300)
    if se >= ses.min() and near != _NEAR_IF_SO_NAMED:
        return False
    for each in (weights, 1 / (ses**2 + between)):
        error = each.sum() ** -0.5
        rounding = min(0.01, error / 4)
        centred = abs(y - np.average(ys, weights=each)) <= near[0] * error + rounding
        if centred and abs(se - error) <= near[1] * error + rounding / 4:
            return True
    return False


def _is_sum(arms: Values, at: int, others: Array) -> bool:
    sizes = arms.get("n", arms.get("exposure"))
    if sizes is None or not np.allclose(sizes[at], sizes[others].sum(axis=0)):
        return False
    if "events" in arms:
        events = arms["events"]
        return bool(events[at].sum() >= 10 and np.all(events[at] == events[others].sum(axis=0)))
    means = np.average(arms["mean"][others], weights=sizes[others], axis=0)
    return bool(np.allclose(arms["mean"][at], means, rtol=0.01))


def _registered_twice(table: Table, rows_of: Mapping[str, list[int]]) -> Iterator[tuple[str, str, str]]:
    owners: dict[str, list[str]] = {}
    for study, rows in rows_of.items():
        text = " | ".join(cell for cells in table.columns.values() if isinstance(cell := cells[rows[0]], str))
        for number in dict.fromkeys(key(found).upper() for found in _REGISTERED.findall(text)):
            owners.setdefault(number, []).append(study)
    for number, studies in owners.items():
        for first, second in combinations(studies, 2):
            yield first, second, f"the same registry number, {number}"


def _copied(table: Table, values: Values, rows_of: Mapping[str, list[int]]) -> Iterator[tuple[str, str, str]]:
    """Pairs of studies with arms in common that chance does not explain."""
    treatments = table.labels("treatment")
    owners: dict[tuple[str, ...], dict[str, int]] = {}
    for study, rows in rows_of.items():
        for row in rows:
            # A study's own effect does not stop its arm from being another's too.
            own = [name for name in values if name not in ("y", "se") or not _has_size(values, row)]
            if _chance(values, row) < 1:
                arm = (treatments[row], *(text_of(float(values[name][row])) for name in own))
                owners.setdefault(arm, {})[study] = row
    shared: dict[tuple[str, str], list[int]] = {}
    for found in owners.values():
        for first, second in combinations(found, 2):
            shared.setdefault((first, second), []).append(found[first])
    for (first, second), rows in shared.items():
        chance = math.prod(_chance(values, row) for row in rows)
        # Round sizes often coincide, and arms of one size do so together.
        sizes = {float(values["n"][row]) for row in rows} if "n" in values else set()
        chance *= math.prod(0.3 if n % 10 == 0 else min(2 / n, 1) for n in sizes if n > 0)
        rare = _RARE_FOR_NAMESAKES if _are_namesakes((first, second)) else _RARE / math.comb(len(rows_of), 2)
        if chance < rare:
            whole = len(rows) > 1 or not _has_size(values, rows[0])
            yield first, second, "the same results" if whole else f'the same "{treatments[rows[0]]}" arm'


def _has_size(values: Values, row: int) -> bool:
    """False for a contrast, whose counts are empty in a table that also holds arms."""
    return "n" in values and not math.isnan(values["n"][row])


def _chance(values: Values, row: int) -> float:
    """Roughly how often an unrelated study has the same outcome in an arm of this size."""
    events, n, mean, y, se = (
        float(values[name][row]) if name in values else math.nan
        for name in ("events", "n", "mean", "y", "se")
    )
    if not math.isnan(events):
        rarer = min(events, n - events)  # the events themselves where there is no n
        return 0.3 / math.sqrt(rarer) if rarer >= 3 else 1
    if not math.isnan(mean):
        return 0.05 if mean.is_integer() else 0.005
    return 1 if math.isnan(y) else 0.05 if round(se, 2) == se else 1e-4


def _are_namesakes(studies: Sequence[str]) -> bool:
    first, second = (key(_VARIANT.sub("", study)) for study in studies)
    return first == second
