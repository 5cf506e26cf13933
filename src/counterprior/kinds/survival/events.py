"""Which patients had the event. Databases code that both ways round, so the times are made to confirm it."""

import re
from collections.abc import Sequence

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.findings import wording
from counterprior.inputs.patients.columns import Factor, read_factor
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_number, plain_numbers, text_of, truth_values
from counterprior.inputs.tabular.labels import label_for, means_no_value
from counterprior.inputs.tabular.names import key
from counterprior.kinds.survival.headers import CENSORED, CENSORING
from counterprior.numerics.arrays import Array

_EVENT_WORDS = (
    r"\d?(?:dead|died|death|deceased|event|failed|failure|progressed|progression|relapsed?|recurred)"
)
_CENSORED_WORDS = r"\d?(?:alive|living|censored|censor|noevent|lost(?:tofollowup)?|withdrawn|eventfree)"
_UNDIRECTED = "stat|delta|outcome"  # headers that do not say which value is the event
_MOST_CODES = 8
_FEWEST_TO_JUDGE = 30


def read_events(
    table: Table, header: str, stated: Sequence[float | str] | None, time: Array
) -> tuple[Array, list[str]]:
    """1, 0 or NaN for each row, and the values that count as an event."""
    values = read_factor(table, header)
    if len(values.levels) > _MOST_CODES:
        raise InputError(
            f'{table.source}: the column "{header}" has {len(values.levels):,} values, but must say whether each '
            "patient had the event."
        )
    values = _one_level_for_each_code(values)
    if stated is None:
        chosen = _implied(table, header, values)
    else:
        stated = [label_for(table.columns[header], each) for each in stated]
        known = {_code(level): level for level in values.levels}
        for each in map(text_of, stated):
            if _code(each) not in known:
                advice = suggestion(each, values.levels)
                raise InputError(
                    f'{table.source}: the event "{each}" is not in the column "{header}". {advice}'
                )
        chosen = [known[_code(text_of(each))] for each in stated]
    event = np.array([*(level in chosen for level in values.levels), np.nan])[values.codes]
    if stated is None and chosen and len(values.levels) == 2:
        known, doubt = ~np.isnan(time + event), f'Read with "{chosen[0]}" as the event,'
        if _seems_reversed(time[known], event[known]):
            raise _which(
                table, header, values, f"{doubt} the longest times end in events and the shortest do not."
            )
        undirected = is_number(chosen[0]) and re.search(_UNDIRECTED, key(header))
        if undirected and _most_leave_early(time[known], event[known]):
            raise _which(
                table, header, values, f"{doubt} most patients are censored, and most of those early."
            )
    return event, chosen


def unknown_as_censored(table: Table, header: str, event: Array) -> list[str]:
    """A note on any patients whose status is "Unknown" or the like."""
    values = read_factor(table, header)
    unknown = [place for place, level in enumerate(values.levels) if _is_unknown(level)]
    if not (count := int(np.sum(np.isin(values.codes, unknown) & (event == 0)))):
        return []
    return [
        f'"{header}" is "{values.levels[unknown[0]]}" in {wording.counted(count, "row")}. They were counted as '
        "censored, which is right only if each was known to be free of the event at that time."
    ]


def _is_unknown(level: str) -> bool:
    return means_no_value(level) and "lost" not in level.casefold()


def _one_level_for_each_code(values: Factor) -> Factor:
    """Spellings of one value are one level, and a number is written plainly."""
    first: dict[str, str] = {}
    for level in values.levels:
        first.setdefault(_code(level), _code(level) if plain_numbers([level]) else level)
    places = [list(first).index(_code(level)) for level in values.levels]
    return Factor(tuple(first.values()), np.array([*places, -1])[values.codes])


def _implied(table: Table, header: str, values: Factor) -> list[str]:
    levels = values.levels
    if all(
        re.fullmatch(f"{_EVENT_WORDS}|{_CENSORED_WORDS}", key(each)) or _is_unknown(each) for each in levels
    ):
        return [level for level in levels if re.fullmatch(_EVENT_WORDS, key(level))]
    codes = {level: _code(level) for level in levels}
    # In CDISC's CNSR, every number above zero is a reason for censoring.
    plain = set(codes.values()) <= {"0", "1"} or (key(header) == "cnsr" and all(map(is_number, levels)))
    if not plain:
        raise _which(table, header, values, "The values do not say.")
    if re.fullmatch(CENSORED, key(header)) or key(header).endswith(("cnsr", "censored")):
        return [level for level in levels if codes[level] == "0"]
    if re.fullmatch(CENSORING, key(header)):
        raise _which(table, header, values, "Columns of that name are coded both ways.")
    return [level for level in levels if codes[level] == "1"]


def _code(level: str) -> str:
    """One spelling for 1, 1.0, 1E+00, "yes" and "TRUE"."""
    if truth := truth_values([level]):
        return f"{truth[0]:g}"
    return f"{number[0] + 0:g}" if (number := plain_numbers([level])) else key(level) or level


def _which(table: Table, header: str, values: Factor, doubt: str) -> Ambiguous:
    readings = {f'"{level}" as the event': f'--event "{level}"' for level in values.levels}
    several = {"any of several": "--event once for each"} if len(values.levels) > 2 else {}
    return Ambiguous(
        f'{table.source}: which value of "{header}" marks an event, and not a censored time? {doubt}',
        readings | several,
    )


def _most_leave_early(time: Array, event: Array) -> bool:
    """Whether two in three are censored, half of them in the first third of the follow-up, as deaths would be."""
    if len(time) < _FEWEST_TO_JUDGE or event.mean() > 1 / 3:
        return False
    return bool(np.median(time[event == 0]) < np.quantile(time, 0.95) / 3)


def _seems_reversed(time: Array, event: Array) -> bool:
    """Whether events crowd the end of the follow-up, where a trial's close censors those who are left."""
    if len(time) < _FEWEST_TO_JUDGE:
        return False
    last = time == time.max()
    if last.sum() >= max(5, len(time) / 20) and event[last].all() and event[~last].mean() < 0.5:
        return True
    early, late = event[time <= np.quantile(time, 0.25)], event[time >= np.quantile(time, 0.75)]
    error = np.sqrt(event.var() * (1 / len(early) + 1 / len(late)))
    rise = late.mean() - early.mean()
    # A rising hazard also makes late events likelier, but seldom leaves one end of the follow-up so pure.
    return bool(
        rise > 3 * error and ((rise > 0.3 and early.mean() < 0.2) or (rise > 0.5 and late.mean() > 0.9))
    )
