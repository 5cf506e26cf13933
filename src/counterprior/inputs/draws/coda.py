"""CODA files from JAGS, WinBUGS or OpenBUGS: an index, and for each chain a list of iteration and value."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from counterprior import limits, progress
from counterprior.errors import InputError, located
from counterprior.inputs.draws.lines import Line, numbered_lines
from counterprior.inputs.draws.numbers import parse_numbers
from counterprior.inputs.draws.rows import Rows
from counterprior.inputs.draws.saved import SavedDraws
from counterprior.inputs.draws.terms import Terms
from counterprior.numerics.arrays import Array

INDEX_LINE = re.compile(r'\s*"?([^\W\d][^\s"]*+)"?\s+(\d{1,12})\s+(\d{1,12})\s*')
CHAIN_LINE = re.compile(r"\s*\d+\s+[-+]?(?:[\d.]+(?:[eE][-+]?\d+)?|NA|[Ii]nf|NaN|nan)\s*")


def read_coda(index: Path, chains: Sequence[Path], terms: Terms) -> SavedDraws:
    with numbered_lines(index) as lines, located(str(index)):
        spans = _read_index([line for line in lines if line[1].strip()])
        rows = Rows([name for name, _ in spans], terms)
    for path in progress.track(chains, "Reading chains"):
        with numbered_lines(path) as lines, located(str(path)):
            filled = (line for line in lines if not line[1].isspace())
            series = [_read_series(list(islice(filled, count)), name, count) for name, count in spans]
            if extra := next(filled, None):
                raise InputError(f"line {extra[0]} lies beyond the index. Is {index.name} from this run?")
            rows.start_chain()
            rows.add(_aligned(series, rows))
    return rows.finish("CODA")


def _read_index(lines: Sequence[Line]) -> list[tuple[str, int]]:
    """Each variable and its number of lines, in the order of the chain files."""
    spans = []
    for number, text in lines:
        if not (entry := INDEX_LINE.fullmatch(text)):
            raise InputError(
                f'line {number} is "{text.strip()[:60]}", not a name with its first and last line.'
            )
        spans.append((int(entry[2]), int(entry[3]), entry[1], number))
    spans.sort()
    previous = 0
    for first, last, name, number in spans:
        if first != previous + 1 or last < first:
            raise InputError(
                f'line {number} gives "{name}" lines {first} to {last}, but line {previous + 1} comes next. '
                "Use the index as the sampler wrote it."
            )
        limits.require_within(last - first + 1, limits.DRAWS, "draws")
        previous = last
    limits.require_within(previous, limits.DRAW_VALUES, "values")
    return [(name, last - first + 1) for first, last, name, _ in spans]


def _read_series(lines: Sequence[Line], name: str, count: int) -> tuple[Array, Array]:
    if len(lines) < count:
        raise InputError(f'the file ends within "{name}", before the index does. Is it complete?')
    numbers = parse_numbers("\n".join("".join(text for _, text in lines).split()) + "\n", "\n")
    if numbers is None or numbers.size != 2 * count or not (np.diff(numbers[::2]) > 0).all():
        for number, text in lines:
            if not CHAIN_LINE.fullmatch(text):
                raise InputError(f'line {number} is "{text.strip()[:60]}", not an iteration and a value.')
        raise InputError(
            f'lines {lines[0][0]} to {lines[-1][0]} are not one run of "{name}". Check the index.'
        )
    return numbers[::2], numbers[1::2]


def _aligned(series: Sequence[tuple[Array, Array]], rows: Rows) -> Array:
    """(draws, variables) at the iterations that every variable was monitored for."""
    common = series[0][0]
    for iterations, _ in series:
        if not np.array_equal(iterations, common):
            common = np.intersect1d(common, iterations)
    if not common.size:
        raise InputError("no iteration holds every variable. Monitor them all over the same iterations.")
    if any(len(iterations) > len(common) for iterations, _ in series):
        rows.note(
            "Some variables were monitored for longer than others. Only the iterations that all share are used."
        )
    return np.stack([values[np.searchsorted(iterations, common)] for iterations, values in series], axis=1)
