"""What events are counted among: each row's patients, or its time at risk."""

import re
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.patients.headers import is_design, is_identifier, unused_headers
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.names import EVENT_WORDS, key
from counterprior.inputs.tabular.percentages import agrees, percentages
from counterprior.inputs.tabular.usage import Usage
from counterprior.numerics.arrays import Array

_PERCENT = r".*(?:%|percent|pct).*|(?:response|event)?rate|proportion|risk"
_OWN_PERCENT = r"(?:response|responders?|events?)?(?:rate)?(?:%|percent(?:age)?|pct)"
_PEOPLE = r"responders?|deaths?|died|dead|cases|successes|survivors|cured"
_UNIT = r"(?:in)?(?:time|days|weeks|months|years|yrs)"
_FOLLOW_UP = (
    rf"(?:followup|fu|exposure|atrisk|observation|person|patient){_UNIT}|followup"
    rf"|{_UNIT}(?:of)?(?:followup|followed|fu|exposure|atrisk|observed|onstudy)"
)


def with_size(table: Table, outcome: str | None, notes: list[str]) -> Table:
    """The table with the column that its counts are out of. Totals with none are asked about."""
    name = next((each for each in ("events", "y") if each in table.headers), None)
    if name is None or outcome == "continuous" or {"exposure", "sd", "se"} & table.headers.keys():
        return table
    header = table.headers[name]
    counts = _values(table, header)
    known = ~np.isnan(counts)
    if not known.any() or np.any(counts[known] < 0) or np.any(counts[known] % 1):
        return table
    if "n" in table.headers:
        _confirm_percentages(table, header, counts)
        return table
    counted = name == "events" or outcome == "count" or bool(re.fullmatch(EVENT_WORDS, key(header)))
    if not _holds_totals(table, header, counts[known]):
        times = unused_headers(table, _FOLLOW_UP)
        if counted and counts[known].max() > 1 and len(times) == 1 and _varies(_values(table, times[0])):
            notes.append(f'"{times[0]}" was taken as the time at risk, so rates are for each unit of it.')
            return replace(table, headers={**table.headers, "exposure": times[0]})
        return table
    shares = unused_headers(table, _PERCENT)
    sizes = [
        each
        for each in unused_headers(table)
        if each not in shares and not is_design(each) and np.all(_values(table, each)[known] > 0)
    ]
    whole = [each for each in sizes if _could_be_patients(_values(table, each)[known], counts[known])]
    for size in whole:
        for share in shares:
            if agrees(percentages(table.columns[share]), counts, _values(table, size)):
                table.usage.numeric.add(table.header(share))  # so that a report can be run again
                notes.append(f'"{size}" was taken as the number of patients, as "{share}" bears out.')
                return replace(table, headers={**table.headers, "n": size})
    if outcome == "count":
        return table
    readings = {f'patients in "{each}"': f'--column "n = {each}"' for each in whole}
    readings |= {f'time at risk in "{each}"': f'--column "exposure = {each}"' for each in sizes}
    raise Ambiguous(
        f'{table.source}: out of how many patients, or how much time, is "{header}" counted? Without that, a '
        "larger arm would seem to have a higher risk.",
        (readings or {"patients or time": 'the table a column "n" or "exposure"'})
        | {"rows that all have the same time at risk": "--outcome count"},
    )


def _values(table: Table, header: str) -> Array:
    """A column's numbers, or NaN if it holds anything else. To look at them does not put them in a report."""
    try:
        return replace(table, usage=Usage()).numbers(header, allow_missing=True)
    except InputError:
        return np.full(len(table), np.nan)


def _varies(times: Array) -> bool:
    """Whether patients were followed for such different times that counts for each patient would mislead."""
    times = times[~np.isnan(times)]
    return bool(times.size and times.std() > 0.1 * times.mean())


def _could_be_patients(sizes: Array, counts: Array) -> bool:
    return bool(np.all(sizes >= counts) and not np.any(sizes % 1))


def _holds_totals(table: Table, header: str, counts: Array) -> bool:
    """Whether a row is an arm, or a part of one, and not a patient."""
    if any(map(is_identifier, table.columns)):
        return False
    stages = table.labels("stage") if "stage" in table.headers else [""] * len(table)
    if len(set(zip(table.labels("arm"), stages, strict=True))) == len(table) and len(set(stages)) <= 10:
        return counts.max() > 1 or len(set(stages)) == 1
    return bool(counts.max() > 2 and re.fullmatch(_PEOPLE, key(header)))


def _confirm_percentages(table: Table, header: str, counts: Array) -> None:
    """Ask where a column of percentages shows that the counts are out of something else than `n`."""
    sizes = _values(table, table.headers["n"])
    for share in unused_headers(table, _OWN_PERCENT):
        stated = percentages(table.columns[share])
        of_all = np.full(len(table), np.nansum(sizes))
        if np.isnan(stated[0]).all() or agrees(stated, counts, sizes, 0.5) or agrees(stated, sizes, of_all):
            continue
        raise Ambiguous(
            f'{table.source}: "{share}" is not "{header}" out of "{table.headers["n"]}". Which is right?',
            {
                "the counts": f'--ignore "{share}"',
                "the percentages": 'the number that they are out of as the column "n"',
            },
        )
