"""A table of patients or arms that holds several outcomes or visits, of which `where` must choose one."""

import re
from collections.abc import Collection, Hashable, Sequence

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.patients.headers import PERIOD, texts, unused_headers
from counterprior.inputs.selection import where_option, which_rows
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import key

_OUTCOME = r"(?:outcome|endpoint|parameter|event|measure|test)(?:name|type|code|cd)?|etype|variable"


def require_one_parameter(table: Table, modelled: Collection[str] = ()) -> None:
    """Ask which of CDISC's parameters is wanted, or which outcome of a table of arms. A model may use them all."""
    found = [*unused_headers(table, "paramcd"), *unused_headers(table, "param")]
    if "n" in table.headers and table.headers.keys() & {"events", "mean"}:
        found += unused_headers(table, r"(?:outcome|endpoint)(?:name)?")
    listed = {*map(key, modelled), *map(key, table.selection.values if table.selection else ())}
    for header in () if listed & set(map(key, found)) else found:
        if (count := len(set(texts(table, header)) - {""})) > 1:
            question = f'{table.source}: "{header}" has {count:,} outcomes. Which do you want?'
            raise which_rows(question, header, map(text_of, table.columns[header]))


def repeated_patients(table: Table, people: Sequence[Hashable], message: str) -> InputError:
    """The error for patients with several rows. If outcomes or visits tell their rows apart, it lists those."""
    # CDISC flags the one record of each visit that is to be analysed.
    for header in unused_headers(table, r"anl\d\dfl"):
        flagged = [person for person, flag in zip(people, texts(table, header), strict=True) if flag == "y"]
        if len(flagged) == len(set(flagged)) > len(set(people)) / 2:
            return Ambiguous(
                message, {"the records that are flagged for analysis": where_option(header, "Y")}
            )
    for header in (*unused_headers(table, _OUTCOME), *unused_headers(table, PERIOD)):
        marks = texts(table, header)
        parted = len(set(zip(people, marks, strict=True)))
        # Each patient's own time or result differs between rows too, but few others share it.
        shared = 2 * len(set(marks)) <= len(set(people))
        is_result = re.fullmatch("time|days?|months?|event|outcome", key(header)) and parted < len(people)
        if parted > len(set(people)) and shared and not is_result:
            return which_rows(message, header, map(text_of, table.columns[header]))
    return InputError(message)
