"""Whether the table of patients means what the published arms mean: the same names and units, and no codes."""

import re
from collections.abc import Sequence

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.patients.codes import likely_codes
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import label_key

_SYNONYMS = {
    "placebo": "placebos?|plac|pbo|plb|pla|plc|pcb|plcb",
    "usualcare": "(?:usual|standard)(?:of)?care|soc|tau|(?:treatment|care)asusual",
}
_APART = 2  # pooled SDs between two means
_UNLIKE = 4  # the ratio of two SDs


def require_no_codes(patients: Table, names: Sequence[str]) -> None:
    """Refuse a number such as 999 that stands apart from a column's other values."""
    for name in (name for name in names if patients.has(name) and patients.is_numeric(name)):
        values = patients.numbers(name, allow_missing=True)
        # A count's long tail may reach any of them.
        codes = likely_codes(values, counts=False) if name != "y" or not patients.has("exposure") else []
        for code in codes:
            rest, rows = values[~np.isin(values, codes)], np.flatnonzero(values == code)
            if not np.nanmin(rest) < code < np.nanmax(rest):
                raise Ambiguous(
                    f"{patients.where(int(rows[0]), name)}: is {code:g} a code for a missing value? {len(rows):,} "
                    f"of the patients have it, and the others run from {np.nanmin(rest):g} to {np.nanmax(rest):g}.",
                    {
                        "a missing value": "the table with those values filled in, or without those rows",
                        "a real one": f"it as {code + 0.001:.3f}",
                    },
                )


def require_same_names(published: Table, patients: Table) -> None:
    """Refuse a treatment that each table spells in its own way, which would become two."""
    first, second = (
        {label.casefold(): label for label in table.labels("treatment")} for table in (published, patients)
    )
    alone = {_meaning(label): label for key, label in first.items() if key not in second}
    for label in (label for key, label in second.items() if key not in first):
        if other := alone.get(_meaning(label)):
            raise InputError(
                f'{published.source} has the treatment "{other}", and {patients.source} has "{label}". Spell it '
                "alike in both; or, if they are two treatments, give names that say how they differ."
            )


def require_same_units(published: Table, patients: Table, covariates: Sequence[str]) -> None:
    """Ask about a published mean or SD that is out of all keeping with the patients' values."""
    studies = np.array(patients.labels("study"))
    for name in covariates:
        if not all(table.has(name) and table.is_numeric(name) for table in (published, patients)):
            continue
        x, column = patients.numbers(name, allow_missing=True), f"{name}_sd"
        varies = any(np.ptp(x[studies == each]) > 0 for each in set(studies))
        if not varies or np.unique(x).size <= 2:
            continue
        mean, sd = np.nanmean(x), np.nanstd(x)
        means = published.numbers(name, allow_missing=True)
        sds = published.numbers(column, allow_missing=True) if published.has(column) else 0 * means
        stated = np.where(sds > 0, sds, sd)
        far = np.abs(means - mean) > _APART * np.hypot(stated, sd) / np.sqrt(2)
        for row in np.flatnonzero(far | (np.abs(np.log(stated / sd)) > np.log(_UNLIKE))).tolist():
            spread = f" and an SD of {sds[row]:g}" if sds[row] > 0 else ""
            raise Ambiguous(
                f"{published.where(row, name)}: the arm has a mean of {means[row]:g}{spread}, but the patients in "
                f"{patients.source} have a mean of {mean:.3g} and an SD of {sd:.3g}. Are they in the same unit?",
                {
                    "another unit, or a standard error in place of the SD": "both tables' values in one unit, with SDs",
                    "populations that differ so much": "--extrapolate",
                },
            )


def _meaning(label: str) -> str:
    bare = re.sub(r"[\s_]", "", label_key(label))
    return next((name for name, pattern in _SYNONYMS.items() if re.fullmatch(pattern, bare)), bare)
