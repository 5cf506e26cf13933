"""What the header of a column says that it holds: an identifier, a group, a stratum or a time."""

import re

from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, label_key, text_of
from counterprior.inputs.tabular.names import key

_NUMBER = r"(?:id|no|nr|num|number|code|identifier|name|key)"
_PERSON = r"(?:patient|subject|participant|person|individual|volunteer|child|infant|animal|subj|pat|ppt|pt)"
# The surest first: a plain "id" may number the rows.
IDENTIFIERS = (
    rf"usubjid|unique{_PERSON}{_NUMBER}",
    rf"(?:study|trial)?{_PERSON}{_NUMBER}?|id{_PERSON}|[ps]id|mrn|(?:rand|randomi[sz]ation|screening|nhs){_NUMBER}",
    rf"(?:record|case){_NUMBER}|record|u?id{_NUMBER}?|identifier",
    r"study(?:id|no|number)",
)
GROUP = (
    r"(?:study|trial|gp)?(?:cluster|site|cent(?:re|er)|clinic|hospital|practice|ward|school|class(?:room)?|village"
    rf"|community|household|family|facility|(?:care|nursing)home|litter|cage|surgery(?<=gpsurgery)|generalpractice){_NUMBER}?"
)
ARM = (
    r"(?:(?:rand|random|randomi[sz]ed|randomi[sz]ation|allocated|assigned|planned|study|trial|trt|tx|treat|dose"
    r"|intervention)(?:group|grp|arm|treatment|trt|allocation)|allocation|alloc|assignment|randomi[sz]edto|grp"
    r"|treatment(?:allocation|assignment|assigned)|armcd|rx|regimen)"
)
VISIT = rf"a?visitn?{_NUMBER}?|timepoint|occasion"
WHEN = rf"{VISIT}|a?period{_NUMBER}?|session|phase|time|weeks?|days?|months?|.*eventname"
PERIOD = rf"{WHEN}|eye|side"
_STRATUM = (
    rf"(?:stage|strat(?:um|a)|cohort|region|country|study|trial|batch|wave|year|period|phase){_NUMBER}?"
)
_UNORDERED = (
    r"(?:race|ethnic(?:ity|origin)?|region|country|histology|celltype|blood(?:type)?group|bloodtype|marital(?:status)?"
    r"|religion|occupation|a?etiology|strat(?:um|a))(?:group|cat|category|code|cd|n)?"
)
OUTCOME_IN_WORDS = r"outcome|response|result|status"
_UNIT = r"(?:d|days?|w|wks?|weeks?|m|mo|months?|y|yrs?|years?)"
_AT_A_TIME = rf"(?:(?:at|by)?{_UNIT}?\d+{_UNIT}?)?"
# What a trial counts, perhaps with the time of counting: "mortality_28d", "day90_death".
PATIENT_EVENT = (
    rf"{_AT_A_TIME}(?:death|died|dead|mortality|respon(?:der|ded|se)|success|failure|cured?|remission|relapsed?"
    rf"|recurrence|improved|recovered|healed|infection|(?:primary)?(?:outcome|endpoint|event)){_AT_A_TIME}"
)
_ANALYSED = ("arm", "cluster", "stage", "events", "n", "exposure", "y", "mean", "sd", "se")


def is_identifier(header: str) -> bool:
    return any(re.fullmatch(pattern, key(header)) for pattern in IDENTIFIERS)


def is_group(header: str) -> bool:
    return bool(re.fullmatch(GROUP, key(header)))


def is_unordered(header: str) -> bool:
    """Whether whole numbers in a column can only be the codes of categories that have no order."""
    return bool(re.fullmatch(_UNORDERED, key(header)))


def is_design(header: str) -> bool:
    """Whether a column says where or when patients were randomised."""
    return is_group(header) or bool(re.fullmatch(_STRATUM, key(header)))


def unused_headers(table: Table, pattern: str = ".*") -> list[str]:
    """The headers that match, among those that hold no column of the analysis."""
    used = {table.headers.get(name) for name in _ANALYSED}
    used.add(table.headers.get("arm") or table.headers.get("treatment"))
    return [header for header in table.columns if header not in used and re.fullmatch(pattern, key(header))]


def texts(table: Table, header: str) -> list[str]:
    column = table.columns[header]
    known = {cell: "" if is_missing(cell) else label_key(text_of(cell)) for cell in set(column)}
    return [known[cell] for cell in column]
