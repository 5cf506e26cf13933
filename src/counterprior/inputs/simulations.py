"""The rows of a sheet that are draws, without the summaries above and below them, and the columns that vary."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.number_sheet import Column, NumberSheet, read_number_sheets
from counterprior.numerics.arrays import Array

_EDGE = 15  # rows at either end that may be summaries
_COMPARED = 40  # columns
_SUMMARY = re.compile(
    r"(?i)\b(?:means?|average|avg|median|sd|se|st\.? ?dev\w*|std|standard (?:deviation|error)|variance|min\w*|max\w*"
    r"|totals?|sum|lower|upper|[lu]c[il]|ci|cri|\w*centile|quantile|deterministic|base ?case|live|current|expected"
    r"|probabilistic|point estimate)\b"
)
_COUNTER = re.compile(
    r"(?i)\W*(?:psa\W?|mc\W?|n_)?(?:index|iter(?:ation)?s?|sim(?:ulation)?s?|run|draw|sample|trial|rep(?:licate)?"
    r"|id|row name)(?:[\W_]*(?:no|num(?:ber)?|id))?\W*"
)


def only_draws(sheet: NumberSheet) -> NumberSheet:
    """The sheet without rows at its ends that are labelled as summaries, are notes, or sum up the rest."""
    count, numeric = sheet.lines.size, [column for column in sheet.columns if column.numeric]
    if count < 4 or not numeric:
        return sheet
    edge = min(_EDGE, count // 3)
    inner = slice(edge, count - edge)
    above = [row for row in range(edge) if _is_aside(sheet, numeric, row, inner)]
    below = [row for row in range(count - edge, count) if _is_aside(sheet, numeric, row, inner)]
    kept = slice(max(above, default=-1) + 1, min(below, default=count))
    kept = slice(kept.start, min(_unlabelled_summaries(numeric, kept, edge), default=kept.stop))
    if _sums_up(numeric, kept.start, slice(kept.start + 1, kept.stop)):
        kept = slice(kept.start + 1, kept.stop)
    notes = [
        f"{sheet.source}: row {lines[0]} is not a draw, and was left out."
        if lines.size == 1
        else f"{sheet.source}: rows {lines[0]} to {lines[-1]} are not draws, and were left out."
        for lines in (sheet.lines[: kept.start], sheet.lines[kept.stop :])
        if lines.size
    ]
    columns = [replace(column, values=column.values[kept]) for column in sheet.columns]
    return replace(sheet, columns=columns, lines=sheet.lines[kept], notes=[*sheet.notes, *notes])


def is_counter(column: Column) -> bool:
    """Whether a column only numbers the draws."""
    if not np.array_equal(column.values, np.round(column.values)):
        return False
    steps = np.diff(np.sort(column.values))
    return bool(_COUNTER.fullmatch(column.header) or (steps.size > 1 and (steps == 1).all()))


def named_draws(sheet: NumberSheet, columns: Sequence[Column]) -> dict[str, Array]:
    """The columns by header, each with a number in every row."""
    found: dict[str, Array] = {}
    for column in columns:
        if column.header in found and not np.array_equal(found[column.header], column.values):
            raise InputError(
                f'{sheet.source}: two columns are headed "{column.header}". Give each its own name.'
            )
        found[column.header] = sheet.numbers(column)
    return found


def read_samples(source: object) -> tuple[dict[str, Array], list[str]]:
    """Every column of joint draws in a table, and notes on what was left out."""
    first, *others = read_number_sheets(source)
    if others:
        raise Ambiguous(
            "several sheets hold numbers. Which has the draws?",
            {f'"{sheet.title}"': "that sheet as a file of its own" for sheet in (first, *others)},
        )
    sheet = only_draws(first)
    return named_draws(
        sheet, [each for each in sheet.columns if each.numeric and not is_counter(each)]
    ), sheet.notes


def _is_aside(sheet: NumberSheet, numeric: Sequence[Column], row: int, inner: slice) -> bool:
    """Whether a row near an end is a summary or a note. One that is numbered like the draws is a draw."""
    line = int(sheet.lines[row])
    counters = [each for each in numeric if is_counter(replace(each, values=each.values[inner]))]
    if counters:
        number = counters[0].values[row]
        return not (np.isfinite(number) and number == round(number))
    for texts in (column.texts for column in sheet.columns if line in column.texts):
        # A strategy's name, such as "Current care", labels many rows.
        if _SUMMARY.search(texts[line]) and list(texts.values()).count(texts[line]) <= _EDGE:
            return True
    between = (
        sheet.lines[row : inner.start + 1] if row < inner.start else sheet.lines[inner.stop - 1 : row + 1]
    )
    set_off = (np.diff(between) > 1).any() and (np.diff(sheet.lines[inner]) == 1).all()
    return bool(set_off) and not _is_like_a_draw(numeric, row, inner)


def _is_like_a_draw(numeric: Sequence[Column], row: int, inner: slice) -> bool:
    """Whether a row is among the rest, and is no copy of another, deterministic result, percentile or SD."""
    columns = [each.values for each in numeric if np.ptp(each.values[inner]) > 0][:_COMPARED]
    if len(columns) < 2:
        return False
    values = np.array(columns)
    own, rest = values[:, row], values[:, inner]
    ranks, sds = (rest < own[:, None]).mean(axis=1), rest.std(axis=1)
    within = (rest.min(axis=1) <= own) & (own <= rest.max(axis=1))
    return bool(
        np.isfinite(own).all()
        and within.mean() > 0.6
        and (values == own[:, None]).all(axis=0).sum() == 1
        and np.mean(np.abs(own - rest.mean(axis=1)) < 0.25 * sds) < 0.75
        and np.ptp(ranks) > 0.03
        and not np.allclose(own, sds, rtol=0.1)
    )


def _unlabelled_summaries(numeric: Sequence[Column], kept: slice, edge: int) -> Iterator[int]:
    for row in range(max(kept.stop - min(edge, 6), kept.start + 2), kept.stop):
        if _sums_up(numeric, row, slice(kept.start, row)):
            yield row


def _sums_up(numeric: Sequence[Column], row: int, rest: slice) -> bool:
    """Whether a row holds the mean, the sum or the SD of the rest, in each of the first columns that vary."""
    columns = [
        each.values for each in numeric[:12] if not is_counter(replace(each, values=each.values[rest]))
    ]
    varying = [x for x in columns if np.isfinite(x[row]) and x[rest].std() > 0]
    if len(varying) < 2:
        return False
    own, means, sds = np.array([(x[row], x[rest].mean(), x[rest].std(ddof=1)) for x in varying]).T
    guesses = own - means, own / (rest.stop - rest.start) - means, own - sds
    return any((np.abs(gap) < 0.01 * sds).all() for gap in guesses)
