"""One effect in each row: with its standard error, its variance or its limits, or as pasted text."""

import math
import re
from dataclasses import dataclass, field

from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.estimates import Estimate, rounding_of
from counterprior.inputs.layouts.described import stated_levels, stated_measures
from counterprior.inputs.layouts.intervals import Reported, level_in, note_warnings, on_analysis_scale
from counterprior.inputs.layouts.rows import outcome
from counterprior.inputs.measures import NAMES, RATIOS, find_measure
from counterprior.inputs.selection import where_option
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import LABELS, VERSUS
from counterprior.inputs.tabular.quantile_names import quantile_column

# What a forest plot's header says beside its measure: "Risk Ratio M-H, Fixed, 95% CI".
_METHODS = r"(?i)\(%\)|\b(?:M-?H|IV|Peto|Fixed|Random)\b,? ?"
_PASTED = re.compile(r"\d.*(?:[(\[,;]|CI).*\d ?%? ?(?:[-–—−,;]|to) ?[-–−]?\.?\d")


@dataclass(frozen=True)
class Effects:
    """Effects on the analysis scale, a row each."""

    y: list[float]
    se: list[float]
    measure: str | None
    used: list[str] = field(default_factory=list)


def implied_measure(header: str) -> str | None:
    """The measure that a header such as "OR (95% CI)" or "logHR" names."""
    header = re.sub(_METHODS, "", header)
    if explained := re.fullmatch(r"(?i)(?:yi?|te) ?[(\[]((?:log|ln).*)[)\]]", header):  # "yi (log OR)"
        header = explained[1]
    if re.search(VERSUS, header):
        lead = re.split(r"[(\[,:]", header)[0]
        header = lead.split()[0] if re.search(VERSUS, lead) else lead
    words = re.sub(r"(?i)^(?:log|ln|l(?=[oh]r$))[\W_]*|[\s(\[,]*(?:\d\d.*|\bCI\b.*)?[)\]]*$", "", header)
    return find_measure(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|\.", " ", words))


def standard_errors(table: Table) -> list[float] | None:
    """The column of standard errors, or the root of the column of variances."""
    if table.has("se"):
        return outcome(table, "se")
    if not table.has("variance"):
        return None
    variances = outcome(table, "variance")
    for row, variance in enumerate(variances):
        if variance < 0:
            raise InputError(
                f"{table.where(row, 'variance')}: a variance cannot be {variance:g}. Correct it."
            )
    return [math.sqrt(variance) for variance in variances]


def read_effects(table: Table, measure: str | None) -> Effects | None:
    """The effects of a table that has any."""
    errors = standard_errors(table)
    name = next((name for name in ("y", "estimate", "mean") if name in table.headers), None)
    if name is None or (errors is None and not (table.has("lower") and table.has("upper"))):
        return _from_text(table, measure)
    header = table.header(name)
    stated = settled_measure(table, header, measure)
    values = outcome(table, "y", header)
    for row, value in enumerate(values):
        if math.isnan(value) or (name == "y" and errors and not errors[row] > 0):
            raise InputError(
                f'{table.where(row)}: needs a number under "{header}" and a standard error above zero. '
                "Fill them in, or remove the row."
            )
    if name == "y" and "estimate" in table.headers:
        stated = _beside_ratios(table, values, measure or stated) or stated
    reported = Reported(table, header, range(len(table)), values, errors, logged=name == "y")
    y, se, shown = on_analysis_scale(reported, measure or stated)
    return Effects(y, se, stated or shown)


def _beside_ratios(table: Table, y: list[float], measure: str | None) -> str | None:
    """The measure, where a second column holds the same effects as ratios."""
    header = table.header("estimate")
    if not table.is_numeric(header):
        return None
    ratios = outcome(table, "y", header)
    rows = [row for row, ratio in enumerate(ratios) if ratio > 0]
    slack = 0.02 + rounding_of(y), rounding_of(ratios)

    def agreeing(factor: float) -> list[int]:
        return [
            row
            for row in rows
            if abs(factor * math.log(ratios[row]) - y[row]) <= slack[0] + slack[1] / ratios[row]
        ]

    same = agreeing(1)
    # The other arm first, or logarithms to base 10.
    if 2 * max(len(same), len(agreeing(-1)), len(agreeing(1 / math.log(10)))) <= len(table):
        return None
    for row in sorted(set(rows) - set(same)):
        raise Ambiguous(
            f'{table.where(row)}: {y[row]:g} under "{table.header("y")}" is not the natural logarithm of '
            f'{ratios[row]:g} under "{header}". Which is right?',
            {
                "the ratios": f'them with their limits, and without "{table.header("y")}"',
                "the logarithms": f'the table without "{header}"',
            },
        )
    if measure is not None and measure not in RATIOS:
        raise InputError(
            f'{table.source}: "{table.header("y")}" is the logarithm of the ratios under "{header}", but the '
            f"measure is set to {measure}. Set it to OR, RR, HR or IRR."
        )
    return settled_measure(table, header, measure) or measure or "ratio"


def settled_measure(table: Table, header: str, measure: str | None) -> str | None:
    """The measure that a header states, made exact by the user's where the header allows several."""
    stated, (column, listed) = implied_measure(header), stated_measures(table)
    if (
        len(found := sorted({*listed, *([stated] if listed and stated in NAMES.keys() - {"ratio"} else [])}))
        > 1
    ):
        raise Ambiguous(
            f'{table.source}: by "{column}", the results under "{header}" are of more than one measure '
            f"({', '.join(found)}). Can they be pooled?",
            {
                **{f'"{each}"': where_option(column, each) for each in table.labels(column, True) if each},
                "measures that you take to be alike": f'the table without "{column}", and one --measure',
            },
        )
    if listed:
        header, stated = column, listed[0]
    if stated is None or measure is None:
        return stated
    if measure not in {"ratio": RATIOS, "RR": ("RR", "IRR")}.get(stated, (stated,)):
        raise InputError(
            f'{table.source}: the column "{header}" holds the {NAMES[stated]}, but the measure is set to '
            f"{measure}. Change one of them."
        )
    return measure


def pasted_columns(table: Table) -> list[str]:
    """The headers of columns of results such as "0.87 (0.75 to 1.01)"."""
    found = [
        header
        for name, (header, cells) in zip(table.names, table.columns.items(), strict=True)
        if name not in LABELS
        and (quantile_column(header) or ("",))[0] not in ("median with iqr", "median with range")
        and 2 * sum(bool(_PASTED.search(text_of(cell)[:200])) for cell in cells) > len(cells)
    ]
    return [header for header in found if header == table.headers.get("estimate")] or found


def _from_text(table: Table, measure: str | None) -> Effects | None:
    found = pasted_columns(table)
    if not found:
        return None
    if len(found) > 1:
        raise Ambiguous(
            f'{table.source}: both "{found[0]}" and "{found[1]}" hold results. Which do you want?',
            {f'"{header}"': column_option({"estimate": header}) for header in found},
        )
    from counterprior.inputs.pasted import read_result

    header = found[0]
    measure = settled_measure(table, header, measure) or measure
    prefix = "log " if re.match(r"(?i)log|ln", header) and measure in RATIOS else ""
    estimates: list[Estimate] = []
    levels = stated_levels(table, level_in(header))
    for row, text in enumerate(table.labels(header)):
        if not re.search(r"(?i)\d ?%? ?-?(?:c|ki)|\bic\b", text):  # the level is elsewhere, if anywhere
            text += f", {100 * levels[row]:g}% CI"
        with located(table.where(row, header)):
            result = read_result(f"{prefix}{measure} {text}" if prefix else text, measure)
            if not isinstance(result, Estimate):
                raise InputError("these are counts. Give each arm's events and n in columns of their own.")
            if estimates and result.measure != estimates[0].measure:
                raise InputError(
                    f"this reads as a {result.name}, but the first row as a {estimates[0].name}. "
                    "Set the measure, and give the same one for every study."
                )
        estimates.append(result)
    note_warnings(table, range(len(table)), estimates)
    y, se = [item.y for item in estimates], [item.se for item in estimates]
    return Effects(y, se, estimates[0].measure, [header])
