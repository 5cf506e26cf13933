"""Studies in any tool's layout, as one long table with a row for each arm."""

from collections.abc import Mapping
from dataclasses import replace

from counterprior.errors import InputError
from counterprior.inputs.layouts.described import require_all_included, stated_measures, with_stated_direction
from counterprior.inputs.layouts.intervals import confirm_logarithms
from counterprior.inputs.layouts.left_out import confirm_left_out
from counterprior.inputs.layouts.long import read_long
from counterprior.inputs.layouts.medians import with_means_from_medians
from counterprior.inputs.layouts.pairs import read_pairs
from counterprior.inputs.layouts.reshaping import with_arms_in_order, with_usual_headers
from counterprior.inputs.layouts.revman import study_rows
from counterprior.inputs.layouts.rows import Studies, with_study_column
from counterprior.inputs.layouts.several import require_no_headings, require_one_result
from counterprior.inputs.layouts.side_by_side import (
    require_an_outcome,
    require_one_kind_of_event,
    require_whole_outcome,
)
from counterprior.inputs.layouts.spreads import with_stated_spreads
from counterprior.inputs.layouts.validity import checked
from counterprior.inputs.layouts.wide import (
    arm_aliases,
    arm_headers,
    read_two_groups,
    read_wide,
    split_fractions,
    with_counted_percentages,
)
from counterprior.inputs.measures import read_measure
from counterprior.inputs.table import Table, read_table
from counterprior.options import Where


def read_studies(
    source: object,
    columns: Mapping[str, str] | None = None,
    measure: str | None = None,
    sheet: str | None = None,
    where: Where | None = None,
) -> Studies:
    """A table with `study`, `treatment`, any covariates, and arm data, contrasts or both.

    Arm data are `events` with `n` (and perhaps `time`) or `exposure`; or `mean` with `sd` and `n`, or `se`.
    Contrasts are `y` and `se`, on the analysis scale, against the row of the study whose `y` is NaN; the
    `se` there is that of the baseline arm, if known. A row that holds a whole two-arm study becomes two,
    "control" and "treatment", or "arm 1" and "arm 2" if the layout does not say which is which.

    >>> studies = read_studies({"study": ["A"], "ai": [4], "n1i": [123], "ci": [11], "n2i": [139]})
    >>> print(studies.to_csv(), end="")
    study,treatment,events,n
    A,control,11,139
    A,treatment,4,123
    """
    read = read_table(source, columns, sheet, where)
    confirm_left_out(read)
    table, groups = study_rows(read)
    require_no_headings(table)
    require_all_included(table)
    require_whole_outcome(table)
    require_one_kind_of_event(table)
    table, converted = with_means_from_medians(with_usual_headers(with_counted_percentages(table)))
    table = split_fractions(with_arms_in_order(table))
    require_an_outcome(read, table)
    require_one_result(table)
    table = with_stated_direction(table, by_arm=bool(arm_headers(table)))
    studies = checked(with_stated_spreads(_lengthened(table, measure, groups), read), read)
    if measure and read.measure not in (None, "ratio", read_measure(measure)) and "y" in studies.headers:
        raise InputError(
            f"{read.source}: the effects were named as {read.measure}, but the measure is set to {measure}. "
            "Change one of them."
        )
    if not (measure or studies.measure) and len(stated := stated_measures(table)[1]) == 1:
        studies = replace(studies, measure=stated[0])
    if not studies.headers.keys() & {"events", "mean"}:
        confirm_logarithms(table, read_measure(measure) if measure else studies.measure)
    named = list(zip(studies.labels("study"), studies.lines, strict=True))
    skewed = {study for study, line in named if line in converted.skewed}
    from_medians = {study: study in skewed for study, line in named if line in converted.lines}
    return replace(studies, aliases=arm_aliases(table), from_medians=from_medians)


def _lengthened(table: Table, measure: str | None, groups: tuple[str, str] | None) -> Studies:
    code = read_measure(measure) if measure else table.measure
    arms = arm_headers(table)
    named = [arm for arm, headers in arms.items() if "treatment" in headers]
    table = with_study_column(table, shared=len(named) == 2 or table.has("treatment"))
    if len(named) == 2 == len(arms) and not any("[" in headers["treatment"] for headers in arms.values()):
        return read_pairs(table, arms, code)
    if named:
        return read_wide(table, arms, code)
    by_arm = table.has("events") or table.has("sd")
    if table.has("treatment") and table.has("comparator") and not by_arm:
        sides = {
            "1": {"treatment": table.header("treatment"), **arms.get("treatment", arms.get("1", {}))},
            "2": {"treatment": table.header("comparator"), **arms.get("control", arms.get("2", {}))},
        }
        return read_pairs(table, sides, code)
    if not arms and table.has("treatment") and table.has("study"):
        studies = table.labels("study", allow_missing=True)
        if len(set(studies)) < len(studies) or "" in studies or by_arm or table.has("mean"):
            return read_long(table, code)
    return read_two_groups(table, arms, code, groups)
