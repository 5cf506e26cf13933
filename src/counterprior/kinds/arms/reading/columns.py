"""Which columns hold the arms and the outcome, where their headers are none of our own names."""

import re
from dataclasses import replace

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.controls import plain_control
from counterprior.inputs.patients.headers import (
    ARM,
    OUTCOME_IN_WORDS,
    PATIENT_EVENT,
    is_design,
    is_identifier,
    texts,
    unused_headers,
)
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, is_number, text_of
from counterprior.inputs.tabular.labels import means_no_value
from counterprior.inputs.tabular.names import EVENT_WORDS, key

_OUTCOMES = {"events", "y", "mean"}
_CHANGE = r".+(?:change|chg)|(?:change|chg|delta).+"
_NO_OUTCOME = (
    r"age.*|sex|gender|male|female|race|bmi|height|weight|rowname|base|.*(?:baseline|complete|date|visit).*"
    r"|.*(?:time|days|weeks|months|years|yrs|followup|%|percent|pct).*"
)
_FEWEST_IN_A_COLUMN = 4


def usual_columns(table: Table) -> dict[str, str]:
    """Our names for a column such as "Allocation" or "sbp_change", where no other has that name."""
    found = {}
    if not table.has("arm"):
        arms = unused_headers(table, ARM)
        if len(arms) > 1:
            readings = {f'"{each}"': f'--column "arm = {each}"' for each in arms}
            raise Ambiguous(f"{table.source}: which column holds the arms?", readings)
        if not arms:
            wide = ""
            if all(_has_numbers(table, each) for each in table.columns):
                wide = " If each column holds one arm's outcomes, name the control's with --control."
            raise InputError(f'{table.source}: there is no "arm" column. {table.advice("arm")}{wide}')
        found["arm"] = arms[0]
    if not (_OUTCOMES | {"n"}) & table.headers.keys():
        changes = [each for each in unused_headers(table, _CHANGE) if _has_numbers(table, each)]
        events = [each for each in unused_headers(table, PATIENT_EVENT) if _has_two_values(table, each)]
        if len(changes) == 1:
            found["y"] = changes[0]
        elif events and not changes and not unused_headers(table, OUTCOME_IN_WORDS):
            found["events"] = events[0]
    return found


def confirm_outcome(table: Table, named: set[str]) -> None:
    """Ask where a column such as "died" is the outcome only for want of a plainer one, and another may be meant."""
    name = next((each for each in ("events", "y") if each in table.headers), None)
    if name is None or named & _OUTCOMES or "n" in table.headers:
        return
    header = table.headers[name]
    if not re.fullmatch(
        f"{EVENT_WORDS}|(?!event$){PATIENT_EVENT}" if name == "events" else _CHANGE, key(header)
    ):
        return
    others = [
        each
        for each in may_be_outcomes(table)
        if _has_numbers(table, each) or re.fullmatch(PATIENT_EVENT, key(each))
    ]
    if others and len(table) > len(set(table.labels("arm"))):
        readings = {f'"{each}"': f'--column "y = {each}"' for each in others[:5]}
        raise Ambiguous(
            f"{table.source}: which column is the outcome?",
            {f'"{header}"': f'--column "{name} = {header}"'} | readings,
        )


def may_be_outcomes(table: Table) -> list[str]:
    """The unused columns that hold numbers or two values, and are not plainly something else; the likeliest first."""
    found = [
        each
        for each in unused_headers(table)
        if (_has_numbers(table, each) or _has_two_values(table, each))
        and not (is_identifier(each) or is_design(each))
        and (re.fullmatch(PATIENT_EVENT, key(each)) or not re.fullmatch(_NO_OUTCOME, key(each)))
    ]
    return sorted(found, key=lambda each: not re.fullmatch(PATIENT_EVENT, key(each)))


def stacked(table: Table, control: str | None, notes: list[str]) -> Table | None:
    """A row for each patient, if the table has a column of outcomes for each arm and nothing else."""
    arms = list(table.columns)
    if len(arms) < 2 or len(table) < _FEWEST_IN_A_COLUMN or {*table.headers} - {"treatment", "comparator"}:
        return None
    if not all(_has_numbers(table, each) and not is_identifier(each) for each in arms):
        return None
    # A column of two values beside one of many is an indicator of the arm.
    if len({len(set(texts(table, each)) - {""}) > 2 for each in arms}) > 1:
        return None
    if key(control) not in map(key, arms) if control else plain_control(arms) is None:
        return None
    cells = []
    for arm in arms:
        table.numbers(arm, allow_missing=True)
        column = table.columns[arm]
        last = max(row for row, cell in enumerate(column) if text_of(cell))
        cells += [(arm, column[row], table.lines[row]) for row in range(last + 1)]
    labels, values, lines = zip(*cells, strict=True)
    notes.append("Each column was read as one arm's outcomes, with different patients in each.")
    names = {"arm": "arm", "y": "y"}
    return replace(table, columns={"arm": labels, "y": values}, headers=names, lines=lines, rivals={})


def _has_two_values(table: Table, header: str) -> bool:
    return (
        sum(
            bool(text) and not means_no_value(text)
            for text in {
                text_of(cell).casefold() for cell in set(table.columns[header]) if not is_missing(cell)
            }
        )
        == 2
    )


def _has_numbers(table: Table, header: str) -> bool:
    present = [cell for cell in set(table.columns[header]) if not is_missing(cell)]
    return bool(present) and all(map(is_number, present))
