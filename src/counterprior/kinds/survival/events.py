"""Which patients had the event. Databases code that both ways round, so the times are made to confirm it."""

import re
from collections.abc import Sequence

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.patients.columns import Factor, read_factor
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_number, text_of, truth_values
from counterprior.inputs.tabular.names import key
from counterprior.kinds.survival.headers import CENSORED, CENSORING
from counterprior.numerics.arrays import Array

_EVENT_WORDS = (
    r"\d?(?:dead|died|death|deceased|event|failed|failure|progressed|progression|relapsed?|recurred)"
)
_CENSORED_WORDS = r"\d?(?:alive|living|censored|censor|noevent|lost(?:tofollowup)?|withdrawn|eventfree)"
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
    if stated is None:
        chosen = _implied(table, header, values)
    else:
        known = {_code(level): level for level in values.levels}
        for each in map(text_of, stated):
            if _code(each) not in known:
                advice = suggestion(each, values.levels)
                raise InputError(
                    f'{table.source}: the event "{each}" is not in the column "{header}". {advice}'
                )
        chosen = [known[_code(text_of(each))] for each in stated]
    event = np.array([*(level in chosen for level in values.levels), np.nan])[values.codes]
    if stated is None and len(values.levels) == 2 and _seems_reversed(time, event):
        doubt = (
            f'Read with "{chosen[0]}" as the event, the longest times end in events and the shortest do not.'
        )
        raise _which(table, header, values, doubt)
    return event, chosen


def _implied(table: Table, header: str, values: Factor) -> list[str]:
    levels = values.levels
    if all(re.fullmatch(f"{_EVENT_WORDS}|{_CENSORED_WORDS}", key(level)) for level in levels):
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
    """One spelling for 1, 1.0, "yes" and "TRUE"."""
    if truth := truth_values([level]):
        return f"{truth[0]:g}"
    return f"{float(level):g}" if re.fullmatch(r"-?\d+(\.\d+)?", level) else key(level)


def _which(table: Table, header: str, values: Factor, doubt: str) -> Ambiguous:
    readings = {f'"{level}" as the event': f'--event "{level}"' for level in values.levels}
    several = {"any of several": "--event once for each"} if len(values.levels) > 2 else {}
    return Ambiguous(
        f'{table.source}: which value of "{header}" marks an event, and not a censored time? {doubt}',
        readings | several,
    )


def _seems_reversed(time: Array, event: Array) -> bool:
    """Whether events crowd the end of the follow-up, where a trial's close censors those who are left."""
    known = ~np.isnan(time + event)
    time, event = time[known], event[known]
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
