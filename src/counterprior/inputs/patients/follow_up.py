"""Unused columns which show that patients were not all followed to the end: times at risk, and censoring."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from counterprior.errors import Ambiguous
from counterprior.inputs.patients.headers import texts, unused_headers
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_number, number_of
from counterprior.inputs.tabular.names import key
from counterprior.numerics.arrays import Array, floats

_AT_RISK = (
    r".*(?:follow|atrisk|expos|observ|surv|onstudy|(?:person|patient|pt)(?:time|day|week|month|year)).*"
    r"|time(?:to.*)?|tte|(?:fu|os|pfs|dfs)(?:time|days|weeks|months|years)?"
)
_TIME = r".*(?:time|days|weeks|months|years|yrs|duration).*"
_OTHER_TIME = r"age.*|.*(?:stay|since|baseline|date|score).*|los.*"
_CENSORING = r"cnsr|.*censor.*|cens"
_TIME_TO_EVENT = (
    r"(?:surv|os|pfs|dfs|efs|rfs|fu|followup)?(?:time|days|weeks|months|years)|survival|tte|timeto.+|os|pfs"
)
_STATUS = r"(?:os|pfs|dfs|vital)?(?:status|event)|death|died|dead"


def is_time(header: str) -> bool:
    """Whether a column may hold each patient's time to an event."""
    return bool(re.fullmatch(f"{_TIME_TO_EVENT}|{_AT_RISK}|{_TIME}|aval|t|los|.*stay", key(header)))


def times_at_risk(
    table: Table, places: Array, arms: Array, patients: Array, events: float, *, any_time: bool
) -> Iterator[tuple[str, bool]]:
    """Each column that may be the time at risk, and whether it differs enough between arms to move their rates.

    `places` are the rows that are analysed. With `any_time`, a header need only name a time.
    """
    for header in unused_headers(table, f"{_AT_RISK}|{_TIME}" if any_time else _AT_RISK):
        column = table.columns[header]
        times = floats([number_of(cell, ".") if is_number(cell) else np.nan for cell in column])
        if re.fullmatch(_OTHER_TIME, key(header)) or np.mean(times > 0) < 0.9:
            continue
        times = times[places]
        known = times > 0
        arm, times = np.unique(arms[known], return_inverse=True)[1], times[known]
        sizes = np.maximum(np.bincount(arm), 1)
        means = np.bincount(arm, times) / sizes
        within = np.sum((times - means[arm]) ** 2) / max(times.size - sizes.size, 1)
        between = sizes @ (means - times.mean()) ** 2 / max(sizes.size - 1, 1)
        # A column that may be a baseline's, such as years of illness, differs between arms only by chance.
        beyond_chance = (
            within > 0 and fdtrc(sizes.size - 1, times.size - sizes.size, between / within) < 0.001
        )
        if not (beyond_chance or re.fullmatch(_AT_RISK, key(header))):
            continue
        # Beside n, the column may hold each row's total or its average.
        each = means * sizes / np.bincount(arm, patients[known])
        gap = min(np.ptp(reading) / reading.mean() for reading in (means, each))
        error = np.sqrt(2 * len(np.unique(arms)) / (events + 1))  # of a log ratio of rates
        yield header, bool(gap > max(error / 2, 0.05))


def ask_about_censoring(table: Table) -> None:
    """Ask before taking the mean of times, some of which may have been cut short."""
    header = table.headers.get("y")
    if header is None or len(set(texts(table, header)) - {""}) < 3:
        return
    timed = re.fullmatch(_TIME_TO_EVENT, key(header))
    pattern = f"{_CENSORING}|{_STATUS}" if timed else _CENSORING
    marks = (flag for flag in table.columns if flag != header and re.fullmatch(pattern, key(flag)))
    if flags := [flag for flag in marks if len(set(texts(table, flag))) > 1]:
        raise Ambiguous(
            f'{table.source}: does "{flags[0]}" mark times in "{header}" that were cut short? The mean of '
            "censored times is not the mean time to the event, and understates a difference.",
            {
                "times to an event": "the file to counterprior survival",
                "values that are complete": " ".join(f'--ignore "{flag}"' for flag in flags),
            },
        )
