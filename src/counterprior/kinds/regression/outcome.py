"""What kind of outcome a column holds: stated by the likelihood, plainly implied, or asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.findings import wording
from counterprior.inputs.patients.codes import with_event_as_one
from counterprior.inputs.patients.columns import Factor, factor_of, header_of, with_codes
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import label_key, text_of, truth_values
from counterprior.inputs.tabular.labels import means_no_value, stated_order
from counterprior.inputs.tabular.names import key
from counterprior.models.regression.design import read_variable
from counterprior.models.regression.formula import ModelFormula
from counterprior.numerics.arrays import Array, floats

Form = Literal["continuous", "binary", "count", "ordinal"]

_MOST_IMPLIED, _MOST_CATEGORIES = 11, 50
_COUNTED = r".*(?:count|events|episodes|seizures|falls|attacks|visits|admissions|exacerbations|relapses)|(?:num|noof).+"
_GRADED = r".*(?:score|grade|scale|rating|rank|category|class|stage|severity|mrs|gose?|ecog|likert)\d*"
# Words whose order nobody disputes, from the lowest.
_SCALES = (
    "none absent minimal slight mild moderate severe verysevere lifethreatening",
    "verypoor poor fair good verygood excellent",
    "muchworse worse slightlyworse same unchanged nochange slightlybetter better improved muchbetter muchimproved",
    "none verylow low medium moderate high veryhigh",
    "never rarely sometimes often always",
    "none partial complete",
)
_NUMBERED = (
    r"([^\W\d]*) ?(\d+)(?:\+|([ ._:=()–-]+)([^\W\d]\D*))?"  # a word, a number, a separator and the rest
)
_OPEN_ENDED = r" ?\b(?:or|and) (?:more|less|fewer|over|under|above|below)$"
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h|hr|hour|d|day|night|wk?|week|mo|mth|month|yr?|year|[mkcµ]?[glm])s?\b.*"


@dataclass(frozen=True, eq=False)
class Outcome:
    """`y` is NaN where it is missing. An ordinal one is the place among `categories`, from 0."""

    name: str
    form: Form
    y: Array
    event: str | None = None
    categories: tuple[str, ...] = ()
    written: str = "1"  # the event as the table has it, in a column of yes and no


def read_outcome(
    table: Table,
    model: ModelFormula,
    stated: Form | None,
    event: float | str | None,
    order: Sequence[str],
    *,
    thresholds: bool,
) -> Outcome:
    """`thresholds` says that the question holds numbers, whose meaning turns on the measure of the effect."""
    variable, name = model.outcome, model.outcome.name
    if variable.expression is None and stated in ("continuous", "count"):
        table = with_codes(table, header_of(table, name))
    values = read_variable(table, replace(variable, factor=False))
    levels = (values if isinstance(values, Factor) else factor_of(values)).levels
    if len(levels) < 2:
        raise InputError(f'{table.source}: the outcome "{name}" is missing or the same in every row.')
    if event is not None and (variable.expression or stated not in (None, "binary")):
        raise InputError("event is for an outcome that is one column of two values, under binomial().")
    binary = stated == "binary" or (stated is None and not order and not model.predictor.offsets)
    if variable.expression is None and (
        event is not None or (len(levels) == 2 and binary and not model.trials)
    ):
        header = header_of(table, name)
        if (truths := truth_values(table.columns[header])) and event is None:
            written = text_of(table.columns[header][truths.index(1)]) if 1 in truths else "1"
            return Outcome(name, "binary", floats(truths), written=written)
        if levels != ("0", "1") or event is not None:
            coded, counted = _as_event(table, header, levels, event)
            return Outcome(name, "binary", coded.numbers(header, allow_missing=True), counted)
    if isinstance(values, Factor) or order or variable.factor or stated == "ordinal":
        if stated not in (None, "ordinal"):
            raise InputError(
                f'{table.source}: "{name}" holds {len(levels):,} categories. Use ordinal(); or for an event, '
                "write its condition, as in I(grade >= 3)."
            )
        return _ordinal(table, name, values, order)
    form = (
        "binary" if model.trials else stated or _implied(table, model, values[~np.isnan(values)], thresholds)
    )
    if form == "ordinal":
        return _ordinal(table, name, values, order)
    wrong = (values < 0) | (np.abs(values - np.round(values)) > 1e-9)
    wrong |= (values > 1) & (form == "binary" and not model.trials)
    for row in np.flatnonzero(wrong)[:1] if form != "continuous" else ():
        wanted = "a count" if form == "count" or model.trials else "0 or 1"
        raise InputError(
            f"{table.where(row)}: {name} is {values[row]:g}, but this likelihood needs {wanted}."
        )
    return Outcome(name, form, values if form == "continuous" else np.round(values))


def _as_event(
    table: Table, header: str, levels: Sequence[str], event: float | str | None
) -> tuple[Table, str]:
    try:
        coded, counted = with_event_as_one(table, header, event, may_be_numbers=False)
    except Ambiguous:
        counted = None
    if counted is None:
        raise Ambiguous(
            f'{table.source}: the column "{header}" holds "{levels[0]}" and "{levels[1]}". Which is the event?',
            {f'counting "{each}"': f'--event "{each}"' for each in levels},
        )
    return coded, counted


def _implied(table: Table, model: ModelFormula, y: Array, thresholds: bool) -> Form:
    levels, name = np.unique(y), model.outcome.name
    if levels[0] < 0 or np.any(levels != np.round(levels)):
        return "continuous"
    if model.predictor.offsets:
        return "count"
    if levels.tolist() == [0, 1]:
        return "binary"
    if re.fullmatch(_COUNTED, key(name)):
        return "count"
    if levels[-1] >= _MOST_IMPLIED:
        return "continuous"
    if not thresholds and (levels[0] == 1 or re.fullmatch(_GRADED, key(name))):
        return "ordinal"
    raise Ambiguous(
        f'{table.source}: what are the whole numbers in "{name}", from {levels[0]:g} to {levels[-1]:g}?',
        {
            "ordered categories and an odds ratio": '--likelihood "ordinal()"',
            "counts and a rate ratio": '--likelihood "negative_binomial()"',
            "scores and a difference in means": '--likelihood "normal()"',
        },
    )


def _ordinal(table: Table, name: str, values: Array | Factor, order: Sequence[str]) -> Outcome:
    factor = values if isinstance(values, Factor) else factor_of(values)
    if len(factor.levels) > _MOST_CATEGORIES:
        raise InputError(
            f'{table.source}: "{name}" has {len(factor.levels):,} values, too many for categories.'
        )
    if order:
        spelt = {_spelling(level): level for level in factor.levels}
        ranked, parts = [], [text_of(each) for each in order]
        while parts:
            # A typed list is split at the commas inside its labels too.
            sizes = range(len(parts), 1, -1)
            size = next((size for size in sizes if _spelling(",".join(parts[:size])) in spelt), 1)
            ranked.append(spelt.pop(_spelling(",".join(parts[:size])), None))
            del parts[:size]
        for left in spelt.values():
            raise InputError(
                f'the levels of "{name}" leave out "{left}". Give it a place, or name it in missing.'
            )
        factor = factor.in_order([level for level in ranked if level])
    elif isinstance(values, Factor):
        ranked_levels = stated_order(table.columns[header_of(table, name)], factor.levels)
        if not (ranked_levels := ranked_levels or _plain_order(factor.levels)):
            # A list that could be pasted would be pasted, and the wrong order can reverse the answer.
            listed = wording.listing([f'"{level}"' for level in factor.levels], _MOST_CATEGORIES)
            raise Ambiguous(
                f'{table.source}: in what order do the categories of "{name}" come? It holds {listed}. Name any '
                "that stands for no outcome with --missing.",
                {"their order": f'--levels "{name} = LOWEST, NEXT, …, HIGHEST"'},
            )
        factor = factor.in_order(ranked_levels)
    return Outcome(
        name, "ordinal", np.where(factor.codes < 0, np.nan, factor.codes), categories=factor.levels
    )


def _spelling(label: str) -> str:
    return label_key(re.sub(r"\s*,\s*", ",", label))


def _numbers_on_one_scale(levels: Sequence[str]) -> dict[str, int]:
    """Each label's number, if all have one unit, as in "2 weeks", or all are codes, as in "3 - Moderate"."""
    parts = [match.groups("") for level in levels if (match := re.fullmatch(_NUMBERED, level.casefold()))]
    if len(parts) < len(levels):
        return {}
    words, digits, separators, rests = zip(*parts, strict=True)
    if len(set(words)) > 1 or any(map(means_no_value, rests)):
        return {}
    numbers = list(map(int, digits))
    one_unit = len({re.sub(_OPEN_ENDED, "", rest).removesuffix("s") for rest in rests}) == 1
    # A bare space or hyphen may join a number to its unit, so such codes must count up from 0 or 1.
    marked = all(each not in (" ", "-", "_") for each in separators)
    counted = min(numbers) <= 1 and max(numbers) - min(numbers) < (
        10 if set(separators) == {"_"} else len(numbers)
    )
    codes = marked or (counted and not any(re.fullmatch(_UNIT, rest) for rest in rests))
    return dict(zip(levels, numbers, strict=True)) if one_unit or codes else {}


def _plain_order(levels: Sequence[str]) -> list[str] | None:
    """By the labels' numbers, or by a customary scale of words."""
    ranks = [_numbers_on_one_scale(levels)]
    for words in map(str.split, _SCALES):
        ranks.append({level: words.index(key(level)) for level in levels if key(level) in words})
    found = next((each for each in ranks if len(set(each.values())) == len(levels)), None)
    return sorted(levels, key=found.__getitem__) if found else None
