"""The labels of one covariate's subgroups, where several tables spell them in their own ways."""

import re
from collections.abc import Sequence
from itertools import permutations

from counterprior.errors import InputError
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import label_key

_SEXES = {
    **dict.fromkeys(("m", "male", "males", "man", "men"), "male"),
    **dict.fromkeys(("f", "w", "female", "females", "woman", "women"), "female"),
}
_ANSWERS = {**dict.fromkeys(("y", "yes", "true"), "yes"), **dict.fromkeys(("n", "no", "false"), "no")}
_NEITHER = {"other", "unknown", "both", "all", "u"}


def subgroup_labels(tables: Sequence[Table], name: str) -> list[list[str]]:
    """Each table's column, with "M" and "male", or "Severe" and "severe", in the longest and then the last spelling."""
    columns = [table.labels(name, allow_missing=True) for table in tables]
    keys = {label: label_key(label) for column in columns for label in dict.fromkeys(column) if label}
    for words in _SEXES, _ANSWERS:
        if set(keys.values()) <= words.keys() | _NEITHER:
            keys = {label: words.get(key, key) for label, key in keys.items()}
    spelling = {keys[label]: label for label in sorted(keys, key=len)}
    present = [{keys[label] for label in set(column) if label} for column in columns]
    for (table, own), (other, theirs) in permutations(zip(tables, present, strict=True), 2):
        for short in sorted(own - theirs):
            for long in (
                each for each in sorted(theirs - own) if _abbreviates(spelling[short], spelling[each])
            ):
                raise InputError(
                    f'"{name}" is "{spelling[short]}" in {table.source}, and "{spelling[long]}" in {other.source}. '
                    "Spell one subgroup alike in both; or, if they are two, give names that say how they differ."
                )
    if merged := [f'"{label}" as "{spelling[key]}"' for label, key in keys.items() if label != spelling[key]]:
        note = f'In the covariate "{name}", labels were read as one: {", ".join(merged[:4])}.'
        tables[0].notes.extend([] if note in tables[0].notes else [note])
    return [[label and spelling[keys[label]] for label in column] for column in columns]


def _abbreviates(short: str, long: str) -> bool:
    """As "Mod." does "Moderate", but not as "I" does "III", or "Mild" does "Mild to moderate"."""
    return bool(re.fullmatch(rf"(?i){re.escape(short.rstrip('.'))}(?![ivx]+[abc]?$)[a-z]{{2,}}", long))
