"""Means and SDs that may be something else: standard errors, medians, or numbers in another unit."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.layouts.columns import own_column
from counterprior.inputs.layouts.described import keep, texts_under
from counterprior.inputs.layouts.rows import Studies
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing
from counterprior.inputs.tabular.names import key
from counterprior.inputs.tabular.quantile_names import quantile_column

# Not "original dispersion", which tells of numbers that were converted, nor "age statistic".
_NAMES_THE_STATISTIC = (
    r"(?:type|kind|stat(?:istics?)?|dispersion|var(?:iance|iability|iation)?|spread|error|measure|summary|data"
    r"|format|central|tendency|outcome|value|of|or|sd|sem?|mean|median|notes?|comments?)+"
)
_OF_SPREADS = r"stat|dispersion|var|spread|error|sd"
_STATISTICS = {
    "mean": r"(?:ls ?)?means?",
    "median": r"medians?",
    "sd": r"sds?|standard deviations?",
    "se": r"sem?s?|standard errors?(?: of the mean)?",
    "other": r"iqr|(?:interquartile )?range|(?:\d\d ?% ?)?(?:ci|confidence interval)",
}
_PLURALS = {"sd": "standard deviations", "se": "standard errors"}
# Studies of one outcome differ in their SDs, but seldom fall into two sets that are this many times apart.
_GAP = 4


def with_stated_spreads(studies: Studies, read: Table) -> Studies:
    """Follow a column that says which statistic each row gives, or ask where the headers say otherwise."""
    held = next((name for name in _PLURALS if name in studies.headers), None)
    if held is None or "mean" not in studies.headers or "y" in studies.headers:
        return studies
    said = {
        header: found
        for header, texts in texts_under(studies, _NAMES_THE_STATISTIC).items()
        if any(found := [_statistics(text) for text in texts])
        # Under "Outcome" or "Type", SE alone may be sleep efficiency, and CI a cardiac index.
        and (
            re.search(_OF_SPREADS, key(header))
            or re.search(r"(?i)\b(?:means?|medians?|sds?)\b", " ".join(texts))
        )
    }
    quantiles = [cells for header, cells in read.columns.items() if quantile_column(header)]
    apart = {line for row, line in enumerate(read.lines) if not all(is_missing(q[row]) for q in quantiles)}
    follows = held == "sd" and len(said) == 1 and "n" in studies.headers and _is_any_spread(read)
    spreads = list(studies.columns[held])
    for header, found in said.items():
        for row, named in enumerate(found):
            if named <= {"mean", held} or studies.lines[row] in apart:
                continue
            if not (follows and named <= {"mean", "se"}):
                raise _contradiction(studies, header, row, held, named)
            se, n = (studies.numbers(name, allow_missing=True)[row] for name in ("sd", "n"))
            spreads[row] = "" if math.isnan(se * n) else float(se * math.sqrt(n))
    if spreads == list(studies.columns[held]):
        return studies
    keep(studies, header := next(iter(said)))
    note = f'{studies.source}: where "{header}" says SE, the standard error was turned into an SD (SE × √n).'
    return replace(studies, columns={**studies.columns, held: spreads}, notes=[*studies.notes, note])


def _statistics(text: str) -> set[str]:
    """The statistics that a cell names, if it says nothing else: "mean ± SEM", "SE, not SD"."""
    rest, found = re.sub(r"\bnot \w+", "", text.casefold().replace(".", "")), set()
    for name, pattern in reversed(_STATISTICS.items()):
        rest, count = re.subn(rf"\b(?:{pattern})\b", "", rest)
        found.update([name] if count else [])
    return set() if re.search(r"\w", re.sub(r"\b(?:and|with)\b", "", rest)) else found


def _is_any_spread(read: Table) -> bool:
    """Whether the SDs were pointed out under headers that do not claim to be SDs: "dispersion", "SD or SE"."""
    headers = [read.headers[name] for name in read.stated if (own_column(name) or [name])[0] == "sd"]
    return bool(headers) and not any(
        re.search("sd|dev", key(header)) and not re.search(r"(?i)(?<![a-z])sem?(?![a-z])", header)
        for header in headers
    )


def _contradiction(studies: Studies, header: str, row: int, held: str, named: set[str]) -> Ambiguous:
    said = studies.columns[header][row]
    if "median" in named:
        change = 'them under "median", with "q1" and "q3" or "min" and "max"'
    else:
        change = f'{_PLURALS[held]} in their place (SD = SE × √n), and "{held.upper()}" under "{header}"'
    return Ambiguous(
        f'{studies.where(row)}: "{header}" says "{said}", but these numbers stand as means and '
        f"{_PLURALS[held]}. Which are they?",
        {f'"{said}"': change, "numbers that are converted already": f'the table without "{header}"'},
    )


def unlike_spreads(studies: Table) -> Iterator[str]:
    """A warning of studies whose SDs are of another order than the rest, which a mean difference weighs by."""
    if "sd" not in studies.headers or "y" in studies.headers:
        return
    names, study = np.unique(studies.labels("study"), return_inverse=True)
    sds = np.exp(np.bincount(study, np.log(studies.numbers("sd", allow_missing=True))) / np.bincount(study))
    order = np.argsort(sds)
    steps = sds[order][1:] / sds[order][:-1]
    if len(names) < 3 or not steps.max() > _GAP:
        return
    below, above = np.split(order, [int(steps.argmax()) + 1])
    few, size = (below, "smaller") if len(below) <= len(above) else (above, "larger")
    listed = ", ".join(f'"{name}"' for name in names[few[:5]]) + (" and others" if len(few) > 5 else "")
    yield (
        f"{studies.source}: the SDs of {listed} are at least {int(steps.max())} times {size} than those of the "
        "other studies. Check for another unit or scale, and for standard errors given as SDs."
    )
