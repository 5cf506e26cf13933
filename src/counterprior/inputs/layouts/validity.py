"""Whether a long table holds a whole set of possible outcomes."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts.repeats import require_separate_patients
from counterprior.inputs.layouts.rows import OUTCOMES, Studies
from counterprior.inputs.revman_outline import outline_of
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.grid import is_summary
from counterprior.inputs.tabular.names import arm_column

# Each set of columns that gives a likelihood.
_COMPLETE = (("events", "n"), ("events", "exposure"), ("mean", "sd", "n"), ("mean", "se"), ("y", "se"))
_BRACES = str.maketrans("{}", "()")


def checked(table: Studies, read: Table) -> Studies:
    """The same table, or an error that names the study. `read` is the user's own, which it was made from."""
    values = {name: table.numbers(name, allow_missing=True) for name in OUTCOMES if table.has(name)}
    gaps = {name: np.isnan(column) for name, column in values.items()}
    sets = [names for names in _COMPLETE if set(names) <= set(values)]
    if ("y", "se") in sets:
        study = np.array(table.labels("study"))
        contrasts = np.isin(study, study[~gaps["y"]])
        baselines = gaps["y"] & contrasts  # which need neither
        if contrasts.all():
            sets = [names for names in sets if names != ("mean", "se")]
        elif len(sets) > 1:  # a shared-parameter model: a study that gives contrasts needs no arms
            sets.remove(("y", "se"))
            problem = "se is missing. Fill it in, or remove the study."
            _refuse(table, ~gaps["y"] & gaps["se"], problem, values)
            gaps = {name: gap & ~contrasts for name, gap in gaps.items()}
        gaps["se"] &= ~baselines
        gaps["y"] &= ~baselines
    if not sets:
        nearest = max(_COMPLETE, key=lambda names: len(set(names) & set(values)))
        lacking = next(name for name in nearest if name not in values)
        advice = read.advice(lacking)
        if {"1", "2"} <= {found[1] for found in map(arm_column, read.columns) if found}:
            advice = f"{read.advice(f'{lacking} 1')} Do so for each arm."
        raise InputError(
            f"{table.source}: found {', '.join(values) or 'no outcome'}, but each arm needs events with n or "
            f"exposure; or mean, sd and n; or mean and se; or each study needs y and se. {advice}"
        )
    # In capitals, TOTAL and SUM are the names of trials.
    summaries = np.array(
        [is_summary(study, of_studies=True) and not study.isupper() for study in table.labels("study")]
    )
    _refuse(table, summaries, "this looks like a summary of the studies. Delete it, or rename it.", values)
    for name in min(sets, key=lambda names: sum(gaps[name].sum() for name in names)):
        _refuse(table, gaps[name], f"{name} is missing. Fill it in, or remove the study.", values)
    for name in ("n", "exposure", "time", "sd", "se"):
        if name in values:
            _refuse(table, values[name] <= 0, f"{name} is {{{name}:g}}, but it must be above zero.", values)
    if "events" in values and "n" in values and "exposure" not in values:
        problem = "{events:g} events but only {n:g} patients. Are the two columns swapped?"
        _refuse(table, values["events"] > values["n"], problem, values)
        _check_percentages(table, values)
    if {"sd", "n", "se"} <= set(values) and "y" not in values:
        apart = np.abs(np.log(values["sd"] / np.sqrt(values["n"]) / values["se"])) > np.log(2)
        problem = (
            "an sd of {sd:g} in {n:g} patients does not give an se of {se:g}. Correct one, or remove it."
        )
        _refuse(table, apart, problem, values)
    if {"exposure", "n"} <= set(values) and "exposure" not in read.stated:
        _require_person_time(table, values, read.headers.get("exposure"))
    # RevMan marks its pooled rows, which are gone.
    require_separate_patients(table, values, may_be_pooled=outline_of(read.columns) is None)
    return table


def _require_person_time(table: Table, values: Mapping[str, NDArray[np.float64]], header: str | None) -> None:
    """An exposure that is the same in arms of different sizes is each patient's, and not the arm's total."""
    studies, exposure, n = table.labels("study"), values["exposure"], values["n"]
    lengths, sizes = (len(set(zip(studies, column.tolist(), strict=True))) for column in (exposure, n))
    if lengths == len(set(studies)) < sizes and np.all(exposure < n):
        raise Ambiguous(
            f"{table.source}: the exposure is the same in arms of different sizes. Is it the length of follow-up?",
            {
                "the length of follow-up": column_option({"time": header})
                if header
                else 'it once, as "time"',
                "each arm's total person-time": column_option({"exposure": header})
                if header
                else "the table without the arms' sizes",
            },
        )


def _check_percentages(table: Table, values: Mapping[str, NDArray[np.float64]]) -> None:
    """A column of percentages that the counts give in most rows must agree with them in all."""
    _, line = np.unique(table.lines, return_inverse=True)

    def in_some_arm(agrees: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.bincount(line, agrees)[line] > 0)

    for header, cells in table.columns.items():
        if not re.search(r"(?i)%|percent|pct", header) or re.search(r"(?i)\d ?%|weight", header):
            continue
        texts = [text_of(cell).rstrip("% ").replace(",", ".") for cell in cells]
        stated = np.array([float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else np.nan for text in texts])
        known = ~np.isnan(stated)
        agrees = in_some_arm(np.abs(100 * values["events"] / values["n"] - stated) < 1)
        if 2 * agrees.sum() > known.sum() and len(set(stated[agrees])) > 1:
            problem = (
                f'the counts do not give the {{stated:g}} under "{header.translate(_BRACES)}". Correct one.'
            )
            _refuse(table, known & ~agrees, problem, {"stated": stated})
        elif in_some_arm(values["events"] == stated).all() and not agrees.any():
            raise InputError(
                f'{table.source}: the events are the same as the percentages under "{header}". '
                "Give the number of patients with an event."
            )


def _refuse(
    table: Table, bad: NDArray[np.bool_], problem: str, values: Mapping[str, NDArray[np.float64]]
) -> None:
    if bad.any():
        row = int(bad.argmax())
        found = problem.format(**{name: column[row] for name, column in values.items()})
        study, treatment = table.labels("study")[row], table.labels("treatment")[row]
        raise InputError(f'{table.where(row)} (study "{study}", {treatment}): {found}')
