"""Rows that each stand for several patients, as in a table of counts."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.patients.columns import header_of
from counterprior.inputs.patients.headers import is_identifier, texts
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.grid import ROW_NAMES
from counterprior.inputs.tabular.names import key

_FREQUENCY = (
    r"f|[fn]?freq(?:uency)?|n?counts?|n|num|number|total|(?:freq|frequency|case|f)(?:weights?|wt)|weights"
    r"|(?:n|no|num|number|count|total)?(?:of)?(?:patients|participants|subjects|people|persons|pts|cases|obs)"
)
_FEWEST_CELLS = 4
_MOST_UNALIKE = 60  # among more counts than this, some are equal


def row_for_each_patient(table: Table, frequency: str | None, used: Collection[str]) -> Table:
    """Each row as many times as the column `frequency` says. With none, an unused column that might is asked about."""
    if frequency is None:
        _ask_about_counts(table, used)
        return table
    if (header := header_of(table, frequency)) in used:
        raise InputError(f'"{header}" is the frequency, and cannot be in the model too.')
    counts = table.counts(header)
    if not counts.any():
        raise InputError(f'{table.source}: every frequency under "{header}" is zero.')
    limits.require_within(counts.sum(), limits.TABLE_ROWS, "patients")
    # An ID numbers the rows here, and would make the patients of one row look like one patient.
    columns = {
        each: cells for each, cells in table.columns.items() if each in used or not is_identifier(each)
    }
    return replace(table, columns=columns).select(
        np.repeat(np.arange(len(table)), counts.astype(int)).tolist()
    )


def _ask_about_counts(table: Table, used: Collection[str]) -> None:
    """A table of counts has no row twice. Its header says so, or it has each combination of the others once."""
    if any(map(is_identifier, table.columns)):
        return
    headers = [header for header in table.columns if header != ROW_NAMES]
    cells = math.prod(len(set(table.columns[header])) for header in used)
    crossed = len(used) > 1 and cells == len(table) >= _FEWEST_CELLS
    for header in (header for header in headers if header not in used):
        named = re.fullmatch(_FREQUENCY, key(header))
        if not (named or crossed) or not _could_be_counts(table, header):
            continue
        others = [each for each in headers if each != header] if named else used
        if len(set(zip(*(texts(table, each) for each in others), strict=True))) == len(table):
            raise Ambiguous(
                f'{table.source}: does "{header}" say how many patients each row stands for? Otherwise its '
                f"{len(table):,} rows count as one patient each.",
                {
                    "a table of counts": f'--frequency "{header}"',
                    "a row for each patient": f'--ignore "{header}"',
                },
            )


def _could_be_counts(table: Table, header: str) -> bool:
    """Whole numbers that are not all 1, and do not merely number the rows."""
    try:
        counts = table.counts(header, allow_missing=True)
    except InputError:
        return False
    counts = counts[~np.isnan(counts)]
    numbering = len(set(counts)) == len(table) and (np.ptp(counts) < len(table) or len(table) > _MOST_UNALIKE)
    return bool(np.any(counts != 1)) and not numbering
