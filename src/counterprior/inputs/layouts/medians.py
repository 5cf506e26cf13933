"""Arms that report a median with quartiles or a range, given a mean and an SD like the others."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts.columns import LIMITS, NUMBER, columns_by_arm, swapped, whose
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.cells import Cell, decimal_marks, is_missing, text_of
from counterprior.inputs.tabular.quantile_names import quantile_column
from counterprior.numerics.five_numbers import FEWEST, Moments, from_five_numbers, from_quartiles, from_range

_WITH_LIMITS = re.compile(rf"{NUMBER} ?(?=[(\[]){LIMITS.pattern}")
_WITH_WIDTH = re.compile(rf"{NUMBER} ?[(\[]{NUMBER}[)\]]")
_ALONE = re.compile(r"(.+)")
# For each kind of column, the forms of its cells and the numbers that they hold.
_FORMS = {
    "median with iqr": ((_WITH_LIMITS, ("median", "q1", "q3")), (_WITH_WIDTH, ("median", "width"))),
    "median with range": ((_WITH_LIMITS, ("median", "min", "max")),),
    "iqr": ((LIMITS, ("q1", "q3")), (re.compile(NUMBER), ("width",))),
    "range": ((LIMITS, ("min", "max")),),
}
_IN_ORDER = ("min", "q1", "median", "q3", "max")


@dataclass
class Converted:
    """The rows of the source, by their numbers, in which an arm's mean or SD was estimated."""

    lines: set[int] = field(default_factory=set)
    skewed: set[int] = field(default_factory=set)


def with_means_from_medians(table: Table) -> tuple[Table, Converted]:
    """Beside events or effects a median describes the patients or their follow-up, and is left alone."""
    arms, converted = columns_by_arm(table), Converted()
    if {"y", "estimate"} & table.headers.keys() and "mean" not in table.headers:
        return table, converted
    quantiles: dict[str, dict[str, str]] = {}
    spelling = {}
    for header in table.columns:
        if header not in table.headers.values() and (found := quantile_column(header)):
            quantiles.setdefault(arm := whose(found[1]), {})[found[0]] = header
            spelling[arm] = found[1]
    for arm, headers in quantiles.items():
        own = arms.get(arm, {})
        if "n" in own and "events" not in own and any(name.startswith("median") for name in headers):
            table = _with_means(table, spelling[arm], own, headers, converted)
    if converted.lines:
        table.notes.append(
            f"{table.source}: where only a median is given, the mean and SD were estimated as if the outcome were "
            "normal (Luo 2018, Wan 2014, Shi 2020)."
        )
    return table, converted


def _with_means(
    table: Table, arm: str, own: Mapping[str, str], quantiles: Mapping[str, str], converted: Converted
) -> Table:
    spread = "se" if "se" in own and "sd" not in own else "sd"
    means, spreads = (
        table.numbers(own[name], allow_missing=True).tolist() if name in own else [math.nan] * len(table)
        for name in ("mean", spread)
    )
    rows = [row for row in range(len(table)) if math.isnan(means[row] + spreads[row])]
    if not rows:
        return table
    lacking = table.select(rows)
    numbers = [_numbers(lacking, kind, header, arm) for kind, header in quantiles.items()]
    sizes = lacking.counts(own["n"], allow_missing=True).tolist()
    for place, row in enumerate(rows):
        given = {name: x[place] for each in numbers for name, x in each.items() if not math.isnan(x[place])}
        if "median" not in given:
            if given and math.isnan(means[row]):
                raise InputError(
                    f"{table.where(row)}: the median is missing. Fill it in, or remove the study."
                )
            continue
        found = _moments(table.where(row), sizes[place], given)
        means[row] = found.mean if math.isnan(means[row]) else means[row]
        if math.isnan(spreads[row]):
            spreads[row] = found.sd / math.sqrt(sizes[place]) if spread == "se" else found.sd
        converted.lines.add(table.lines[row])
        converted.skewed.update([table.lines[row]] if found.skewed else [])
    headers = {name: own.get(name, f"{name} {arm}".strip()) for name in ("mean", spread)}
    columns: dict[str, list[Cell]] = {
        header: ["" if math.isnan(value) else value for value in values]
        for header, values in zip(headers.values(), (means, spreads), strict=True)
    }
    table = swapped(table, list(quantiles.values()), columns)
    return table if arm else replace(table, headers={**table.headers, **headers})


def _numbers(table: Table, kind: str, header: str, arm: str) -> dict[str, list[float]]:
    """The one, two or three numbers in each cell of a column."""
    parts: dict[str, list[Cell]] = {}
    # Unless other columns have decimal commas, "8,19" may be two quartiles, and not a width of 8.19.
    commas = any(
        "," in decimal_marks(cells) and (quantile_column(other) or ("",))[0] != "iqr"
        for other, cells in table.columns.items()
    )
    for row, cell in enumerate(table.columns[header]):
        if is_missing(cell):
            continue
        if kind == "median" and _WITH_LIMITS.fullmatch(text_of(cell)):
            raise Ambiguous(
                f"{table.where(row, header)}: what is in the brackets?",
                {
                    words: column_option({f"median ({name}) {arm}".strip(): header})
                    for words, name in (("quartiles", "IQR"), ("a range", "range"))
                },
            )
        forms = (
            (pattern.fullmatch(text_of(cell)), names)
            for pattern, names in _FORMS.get(kind, [(_ALONE, [kind])])
        )
        found, names = next((form for form in forms if form[0]), (None, ()))
        if found is None or (kind == "iqr" and not commas and re.fullmatch(r"\d+,\d+", found[0])):
            example = "12 (8 to 19)" if kind.startswith("median") else "8 to 19"
            raise InputError(f'{table.where(row, header)}: expected numbers such as "{example}".')
        for name, text in zip(names, found.groups(), strict=True):
            parts.setdefault(name, [""] * len(table))[row] = text
    return {
        name: replace(table, columns={**table.columns, header: cells})
        .numbers(header, allow_missing=True)
        .tolist()
        for name, cells in parts.items()
    }


def _moments(place: str, n: float, given: dict[str, float]) -> Moments:
    median = given["median"]
    if not n >= FEWEST:
        raise InputError(
            f"{place}: a median gives no mean and SD without an n of {FEWEST} or more. Give them."
        )
    ordered = [given[name] for name in _IN_ORDER if name in given]
    if ordered != sorted(ordered):
        listed = ", ".join(f"{name} {given[name]:g}" for name in _IN_ORDER if name in given)
        raise InputError(f"{place}: these do not rise in order: {listed}. Correct one.")
    quartiles = (given["q1"], given["q3"]) if {"q1", "q3"} <= given.keys() else None
    extremes = (given["min"], given["max"]) if {"min", "max"} <= given.keys() else None
    half = given.get("width", 0) / 2
    inner = quartiles or (median - half, median + half)
    if extremes and (quartiles or half):
        found = from_five_numbers(n, median, inner, extremes)
    else:
        found = from_range(n, median, extremes) if extremes else from_quartiles(n, median, inner)
    if not found.sd > 0:
        raise InputError(
            f"{place}: a median needs two quartiles that differ, or a range. Give those, or the mean and SD."
        )
    return found
