"""Which column holds what, and what its header says about its meaning."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.patients.columns import header_of
from counterprior.inputs.patients.headers import ARM
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.names import key

UNITS = {"days": "days?", "weeks": "weeks?|wks?", "months": "months?|mos?|mths?", "years": "years?|yrs?"}
_UNIT = f"(?:in)?(?:{'|'.join(UNITS.values())})"
_ENDPOINT = "(?:os|pfs|dfs|rfs|efs|ttp|tte|fu|followup|surv|survival|overallsurvival|death|event|obs)"
_EVERY = {"days": "daily", "weeks": "weekly", "months": "monthly", "years": "yearly|annual|annum"}
_PER = f"(?:(?:per)?(?:{_UNIT}|{'|'.join(_EVERY.values())}))?"
TO_SEEK = "recover|discharg|heal(?!th)|cured|remission|resol|pregnan|extubat"
CENSORED = "cnsr|(?:is|was|right)?censored|alive|survived"
CENSORING = ".*cens(?:or|oring)?(?:flag|ind|indicator|status)?"

# For each role, patterns for its header: the surest first.
_ROLES = {
    "arm": (
        "arm|treatment|trt01p|trtp",
        "(?:treatment|study|trial)(?:arm|group)|trt|trt01a|trta|treat|treated|rx|tx|allocation|intervention",
        "group|drug|therapy|strata|curve",
        ARM,
    ),
    "time": (
        f"time(?:{_UNIT})?|aval",
        f"{_UNIT}|t|stime|duration|{_ENDPOINT}?(?:time)?(?:{_UNIT})|{_ENDPOINT}time"
        f"|(?:time|{_UNIT})(?:to|of|until)\\w+|time{_ENDPOINT}|followup",
    ),
    "event": (
        f"events?|status|died|death|dead|deceased|evt|delta|fustat|{_ENDPOINT}(?:status|event|ind|indicator|flag)"
        f"|vitalstatus|{CENSORED}|{CENSORING}",
        f"outcome|os|pfs|failed|failure|observed|(?:{TO_SEEK}|progress|relapse|recurr)[a-z]{{0,5}}",
    ),
    "survival": (
        "(?:overall)?surv(?:ival)?(?:prob(?:ability)?|percent|%)?|s|prob(?:ability)?|km|os|pfs|y|estimate",
    ),
    "n": ("n|n?(?:umbers?|o)?atrisk|nrisk|total",),
    "start": (f"(?:start|from)(?:time)?(?:{_UNIT})?",),
    "stop": (f"(?:stop|end|to)(?:time)?(?:{_UNIT})?",),
    "survivors": ("survivors|survived|r",),
    "hazard": (f"{_PER}(?:mortality|death)?(?:hazard|rate|hazardrate){_PER}",),
}


def under_own_headers(table: Table, ignore: Sequence[str] = ()) -> Table:
    """The table with its columns going by their own headers alone."""
    ignored = [header_of(table, each) for each in ignore]
    columns = {header: cells for header, cells in table.columns.items() if header not in ignored}
    notes = [note for note in table.notes if note.startswith(table.source)]  # the others may quote IDs
    return replace(table, columns=columns, headers={}, rivals={}, notes=notes)


def stated_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    synonyms, roles = {"events": "event", "treatment": "arm"}, ("arm", "time", "event", "survival")
    stated = {synonyms.get(role, role): header for role, header in (columns or {}).items()}
    for role in stated.keys() - set(roles):
        raise InputError(f'`columns` has "{role}", which is not one of ours. {suggestion(role, roles)}')
    return stated


def matching(table: Table, role: str) -> list[str]:
    """The headers with the best claim to a role."""
    found = ([each for each in table.columns if re.fullmatch(pattern, key(each))] for pattern in _ROLES[role])
    return next(filter(None, found), [])


def column_for(table: Table, role: str, stated: Mapping[str, str] | None = None) -> str:
    """The header for a role. Without `stated`, the table is one whose columns can only be renamed."""
    if stated and role in stated:
        return header_of(table, stated[role])
    found = matching(table, role)
    # The time of overall survival has only one event to go with it, and the other way round.
    chosen = {_endpoint(header) for each, header in (stated or {}).items() if each in ("time", "event")}
    found = [each for each in found if _endpoint(each) in chosen - {None}] or found
    if len(found) > 1:
        remedy = "the table with that column alone" if stated is None else f'--column "{role} = {{}}"'
        raise Ambiguous(
            f"{table.source}: which column is the {role}?",
            {f'"{each}"': remedy.format(each) for each in found},
        )
    if not found:
        headers = ", ".join(f'"{header}"' for header in list(table.columns)[:20])
        remedy = "" if stated is None else f', or say which it is, as in --column "{role} = HEADER"'
        raise InputError(
            f'{table.source}: there is no column "{role}". Its headers are {headers}. Rename one{remedy}.'
        )
    return found[0]


def require_one_endpoint(table: Table, time: str, event: str) -> None:
    if len({_endpoint(time), _endpoint(event)} - {None}) > 1:
        raise InputError(
            f'{table.source}: the time "{time}" and the event "{event}" are of different endpoints. Choose both '
            "from one; or, if they do belong together, rename either."
        )


def _endpoint(header: str) -> str | None:
    found = re.match("(?:time)?(os|pfs|dfs|rfs|efs|ttp)", key(header))
    return found[1] if found else None


def unit_in(text: str) -> str | None:
    """The unit of time that a header or a value names."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    for unit, pattern in UNITS.items():
        if any(re.fullmatch(pattern, word) or word.endswith(unit) or word.startswith(unit) for word in words):
            return unit
    return None


def unit_of_rate(header: str) -> str | None:
    """The time that a rate is for, as in "hazard per year" or "annual_hazard"."""
    return next((unit for unit in UNITS if re.search(f"{_EVERY[unit]}|{UNITS[unit]}", _bare(header))), None)


def _bare(header: str) -> str:
    return re.sub("mortality|death|hazard|rate", " ", key(header))
