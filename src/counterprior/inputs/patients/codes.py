"""Outcomes as databases code them: a number that stands for missing, and two values that stand for yes and no."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.patients.columns import with_codes
from counterprior.inputs.patients.headers import OUTCOME_IN_WORDS, unused_headers
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import Cell, is_missing, is_number, label_key, text_of, truth_values
from counterprior.inputs.tabular.labels import codes_of, label_for, means_no_value
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array

_NINES = (9, 99, 999, 9999, 99999, 999999, 99.9, 99.99, 999.9, 999.99)
_OTHERS = (77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9998)
_CODES = (-1, *_NINES, *_OTHERS, *(-code for code in (*_NINES, *_OTHERS)))
_FEWEST_TO_JUDGE = 8
_NUMBERING = r"^\(?0?\d[\s_=:.)-]+(?=[^\W\d])"  # as in "1_dead" and "2 = Alive"
_DEAD, _ALIVE = "dead|died|death|deceased", "alive|living|survived|survivor"
_NEAR = 5  # as a saturation of 99 is to others of 95


def patient_outcome(table: Table) -> str | None:
    """The header of the column that holds one outcome for each row, if the rows are not summaries."""
    if table.has("n") or table.has("sd") or table.has("se"):
        return None
    for name in "events", "y":
        if table.has(name):
            return table.header(name)
    return next(iter(unused_headers(table, OUTCOME_IN_WORDS)), None)


def without_missing_codes(
    table: Table, header: str, stated: Sequence[float | str] | None, *, scores: bool, noun: str = "outcome"
) -> Table:
    """The table with those codes blank. With none stated, ask about any that stands apart from the other values."""
    column = table.columns[header]
    if stated is None:
        values = table.numbers(header, allow_missing=True) if table.is_numeric(header) else np.empty(0)
        codes = likely_codes(values, counts=header == table.headers.get("events"))
        if not (codes or scores) and re.fullmatch(OUTCOME_IN_WORDS, key(header)):
            codes = _rare_third_code(values)
        if codes:
            listed = " and ".join(f"{code:g}" for code in codes)
            raise Ambiguous(
                f'{table.source}: in the column "{header}", is {listed} a code for a missing {noun}? It stands apart '
                "from the other values.",
                {
                    f"a missing {noun}": " ".join(f"--missing {code:g}" for code in codes),
                    "a real value": "--missing none",
                },
            )
        return table
    wanted = {_code(each) for code in stated for each in (code, label_for(column, code))}
    blank = {cell for cell in set(column) if _code(cell) in wanted}
    return replace(
        table, columns={**table.columns, header: ["" if cell in blank else cell for cell in column]}
    )


def without_codes_in(table: Table, headers: Sequence[str], stated: Sequence[float | str] | None) -> Table:
    """The same for an outcome, whose header comes first, and its covariates.

    A code such as 9 or 99 may be an ordinary value in another column, so it is kept to those where it stands apart.
    """
    codes = list(map(_code, stated or ()))
    short = [code for code in codes if re.fullmatch(r"-?\d\d?", code)]
    for header in headers:
        table = without_missing_codes(
            table, header, [code for code in codes if code not in (*short, "none")], scores=True
        )
    numeric = {each: table.numbers(each, allow_missing=True) for each in headers if table.is_numeric(each)}
    for code in short:
        holding = [
            header
            for header in headers
            if _code(label_for(table.columns[header], code)) in map(_code, set(table.columns[header]))
        ]
        apart = [each for each in numeric if float(code) in likely_codes(numeric[each], counts=False)]
        for header in apart or (holding[:1] if headers[0] in holding else holding):
            table = without_missing_codes(table, header, [code], scores=True)
    for place, header in enumerate(() if "none" in codes else headers):
        without_missing_codes(table, header, None, scores=place > 0, noun="value" if place else "outcome")
    return table


def with_scores(table: Table, header: str, *, stated: bool) -> Table:
    """The table with a labelled outcome as its codes, if it is `stated` to be numbers. Asks of several categories."""
    column = table.columns[header]
    labels = sorted({text_of(cell) for cell in set(column) if not is_number(cell)} - {""})
    if stated:
        return with_codes(table, header)
    gaps = [label for label in labels if means_no_value(label) and not is_missing(label)]
    if gaps and len(labels) == 2 + len(gaps):
        raise Ambiguous(
            f'{table.source}: does "{gaps[0]}" in the column "{header}" stand for a missing outcome?',
            {"a missing outcome": " ".join(f'--missing "{label}"' for label in gaps)},
        )
    numbered = len(labels) > 2 and all(re.match(_NUMBERING, label) for label in labels)
    if numbered or len(codes_of(column)) > 2:
        scores = {"the mean of their codes": "--outcome continuous"} if codes_of(column) else {}
        raise Ambiguous(
            f'{table.source}: the column "{header}" holds {len(labels)} labelled categories. How are they compared?',
            scores | {"ordered categories": "the file to counterprior regression"},
        )
    return table


def with_event_as_one(
    table: Table, header: str, event: float | str | None, *, may_be_numbers: bool
) -> tuple[Table, str | None]:
    """The table with a two-valued outcome as 1 and 0, and the value that became 1.

    `may_be_numbers` says that 1 and 2 are to be left alone.
    """
    column = table.columns[header]
    spelt = {_code(cell): text_of(cell) for cell in dict.fromkeys(column) if not is_missing(cell)}
    if event is None:
        worded = len(spelt) == 2 and not any(map(is_number, spelt.values())) and truth_values(column) is None
        numbered = set(spelt) in ({"1", "2"}, {"-1", "1"}) and not may_be_numbers
        if not (worded or numbered):
            return table, None
        if (event := _plain_event(header, list(spelt.values()), codes_of(column))) is None:
            first, second = sorted(spelt.values())
            readings = {f'counting "{each}"': f'--event "{each}"' for each in (first, second)}
            raise Ambiguous(
                f'{table.source}: the column "{header}" holds "{first}" and "{second}". Which is the event, whose '
                "risk is better when higher or lower?",
                readings | ({"scores": "--outcome continuous"} if numbered else {}),
            )
    event = label_for(column, event)
    if len(spelt) > 2:
        raise InputError(
            f'{table.source}: an event needs an outcome with two values, but the column "{header}" has '
            f"{len(spelt):,}. Name any that stand for a missing outcome with --missing."
        )
    if _code(event) not in spelt:
        advice = suggestion(text_of(event), spelt.values())
        raise InputError(
            f'{table.source}: the event "{text_of(event)}" is not in the column "{header}". {advice}'
        )
    coded: dict[Cell, Cell] = {
        cell: "" if is_missing(cell) else float(_code(cell) == _code(event)) for cell in set(column)
    }
    headers = table.headers if header in table.headers.values() else {**table.headers, "y": header}
    return replace(
        table, columns={**table.columns, header: [coded[cell] for cell in column]}, headers=headers
    ), spelt[_code(event)]


def _code(cell: Cell) -> str:
    """One spelling for -99, -99.0 and "-99,0", and for a word in any case."""
    text = text_of(cell).replace("−", "-")
    return (
        f"{float(text.replace(',', '.')):.15g}" if re.fullmatch(r"-?\d+([.,]\d+)?", text) else label_key(text)
    )


def _plain_event(header: str, labels: Sequence[str], codes: Mapping[str, float]) -> str | None:
    """The one of two labels that the other denies ("responder", beside "non-responder"), or the header names."""
    words = {label: key(re.sub(_NUMBERING, "", label)) for label in labels}
    for label, other in labels, labels[::-1]:
        if re.fullmatch(rf"(?:no|non|not|un){re.escape(words[label])}", words[other]):
            return label
        if re.fullmatch(_DEAD, words[label]) and re.fullmatch(_ALIVE, words[other]):
            named = re.search(f"{_DEAD}|mortality", key(header))
            coded = (codes.get(label), codes.get(other)) == (1, 0) or (label[0], other[0]) == ("1", "0")
            if (named or coded) and not re.search(f"{_ALIVE}|surviv|free", key(header)):
                return label
    return None


def _rare_third_code(values: Array) -> list[float]:
    """The last of 0, 1, 2 or 1, 2, 3, if it is as rare beside the others as "unknown" is beside yes and no."""
    levels, times = np.unique(values[~np.isnan(values)], return_counts=True)
    coded = levels.tolist() in ([0, 1, 2], [1, 2, 3])
    return [float(levels[2])] if coded and times[2] <= min(times.sum() / 10, times[:2].min() / 2) else []


def _ends_short_of(scale: Array, gap: float, times: int) -> bool:
    """Whether a scale such as 0 to 6 stops before a value `gap` above it, where a count's tail would thin out."""
    levels, sizes = np.unique(scale, return_counts=True)
    filled = len(levels) >= max(3, 0.8 * (np.ptp(levels) + 1))
    # In a tail, each of the `times` values would as soon have fallen anywhere in the gap.
    return bool(filled and gap > 1 and (sizes[-1] >= 10 or times * np.log(gap) > np.log(50)))


def likely_codes(values: Array, *, counts: bool) -> list[float]:
    """Customary codes that stand apart from the other values: far from them, alone below zero, or piled up."""
    values = values[~np.isnan(values)]
    coded = np.isin(values, _CODES)
    rest = values[~coded]
    if not rest.size:
        return []
    lowest, highest, enough = rest.min(), rest.max(), rest.size >= _FEWEST_TO_JUDGE
    spread, commonest = highest - lowest, np.unique(rest[rest != 0], return_counts=True)[1].max(initial=0)
    found = []
    for code, times in zip(*np.unique(values[coded], return_counts=True), strict=True):
        gap = max(lowest - code, code - highest)
        if abs(code) < 10:
            # One digit is a code only beside a few whole numbers, and a count may well reach it.
            whole = enough and spread > 0 and bool(np.all(rest == np.round(rest)))
            beyond = gap >= spread or (code > highest and _ends_short_of(rest, gap, times))
            apart = whole and beyond and not (counts and code > 0 and spread > 1)
        else:
            # One stay of 88 days is no code, unless it is out of all proportion.
            far = gap >= (5 * spread if code in _OTHERS and code < 100 else spread)
            piled = times >= 3 and (gap > spread / 4 or (abs(code) > 900 and times >= 3 * commonest))
            apart = (gap > _NEAR and (far or piled)) or (gap <= 0 and piled)
        if apart or (code < -1 and lowest >= 0 and enough):
            found.append(float(code))
    return found
