"""What a table's other columns say of its results: their direction, measure, level, unit and outcome.

To look at a column here does not put it in a report. One that changes the analysis is kept.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.controls import plain_control
from counterprior.inputs.measures import find_measure
from counterprior.inputs.selection import where_option, which_rows
from counterprior.inputs.table import Table
from counterprior.inputs.tabular.cells import is_missing, is_number, label_key, text_of, truth_values
from counterprior.inputs.tabular.names import VERSUS, key

_MEASURE = r"(?:effect|summary|outcome|estimate)?(?:size)?(?:measure|metric|type|statistic)(?:ofeffect|type)?|sm|effect"
_LEVEL = r"(?:ci|conf|confidence|interval|confidenceinterval)(?:level|width|coverage)?%?|level%?"
_UNIT = r"(?:outcome|measurement)?(?:units?|scale|instrument)(?:ofmeasure(?:ment)?|used)?"
_OUTCOME = r"(?:primary)?(?:outcome|endpoint)s?(?:name|measure)?"
_WHICH_WAY = r"(?:high|low|more|less|larger|smaller)\w*(?:better|worse|good|bad)"
_DIRECTION = (
    rf"\w*{_WHICH_WAY}|(?:scale|score)(?:direction|polarity)|directionof(?:the)?(?:scale|score|benefit)"
    r"|reversed?(?:scored?|coded?|scoring|scale|sign)?|flip(?:sign)?"
)
_INCLUDED = r"(in|ex)clu(?:ded?|sion)(?:(?:in|from|for)?(?:the)?(?:n?ma|meta|(?:meta)?analysis|pooling))?"
COMPARISON = r".*(?:compar|contrast|direction|arms|groups|treatments).*"
DESCRIBES_RESULT = (
    rf"{_OUTCOME}|(?:outcome|endpoint|event|analysis)(?:type|id|no|number|code|set)?|param(?:cd|eter)?|a?visitn?"
    r"|(?:time(?:point)?|followup|fu|assessment)?(?:in)?(?:week|month|day)s?|time(?:point)?|followup(?:time)?"
    r"|subgroups?|population"
)
_WHEN = re.compile(
    r"\b(?:\d+\w?|at|in|of|to|or|and|by|the|any|all|rate|score|(?:hour|day|week|month|year)s?)\b"
)


def texts_under(table: Table, pattern: str) -> dict[str, list[str]]:
    """The columns whose header matches, with "" for what is missing."""
    return {
        header: ["" if is_missing(cell) else text_of(cell) for cell in cells]
        for header, cells in table.columns.items()
        if re.fullmatch(pattern, key(header))
    }


def keep(table: Table, header: str) -> None:
    table.usage.record(header, table.lines)


def stated_measures(table: Table) -> tuple[str, list[str]]:
    """The header of a column that names each row's measure, and the different measures in it."""
    for header, texts in texts_under(table, _MEASURE).items():
        found = [find_measure(re.sub(r"(?i)^(?:log|ln)\W*", "", text)) for text in texts if text]
        if 2 * sum(map(bool, found)) > len(found):
            keep(table, header)
            return header, sorted({code for code in found if code})
    return "", []


def stated_levels(table: Table, headed: float | None) -> list[float]:
    """The level of each row's interval: from a column of levels, or else from the header, or else 95%."""
    for header, texts in texts_under(table, _LEVEL).items():
        found = [re.fullmatch(r"(0[.,])?([89]\d?(?:[.,]?\d+)?) ?%?(?: ?CI)?", text) for text in texts]
        levels = [float("0." + re.sub("[.,]", "", each[2])) if each else headed or 0.95 for each in found]
        if any(found) and all(each or not text for each, text in zip(found, texts, strict=True)):
            if key(header) == "level" and not {0.9, 0.95} & set(levels):
                continue
            if headed and headed not in levels:
                raise InputError(
                    f'{table.source}: the limits are headed {100 * headed:g}%, but "{header}" gives another '
                    "level. Correct one."
                )
            keep(table, header)
            return levels
    return [headed or 0.95] * len(table)


def require_one_outcome(table: Table, measure: str | None, covariates: list[str]) -> None:
    """Ask before pooling different outcomes, units or directions of scale, unless `where` lists them."""
    listed = table.selection.values if table.selection else {}
    arms = "sd" in table.headers and "y" not in table.headers
    if "mean" in table.headers and "y" not in table.headers:
        _require_one_direction(table, listed)
    if measure == "SMD":
        return
    for header, texts in texts_under(table, _UNIT if measure in ("MD", None) else "").items():
        units = {
            key(text.replace("μ", "u").replace("µ", "u")).removesuffix("s"): text for text in texts if text
        }
        if len(units) > 1 and header not in listed:
            standardise = {"scales to standardise": "--measure SMD"} if arms else {}
            raise _mixed(table, header, list(units.values()), standardise)
    for header, texts in texts_under(table, _OUTCOME).items():
        named = [text for text in dict.fromkeys(texts) if text and not is_number(text)]
        # "30-day mortality" and "Death in hospital" are one outcome, as a review defines it.
        stems = list(map(_stems, named))
        if named and not set.intersection(*stems) and key(header) not in map(key, [*covariates, *listed]):
            raise _mixed(table, header, named, {})


def _require_one_direction(table: Table, listed: Collection[str]) -> None:
    """Ask where higher means are better in some rows and worse in others, so that benefits would cancel."""
    for header, texts in texts_under(table, ".*").items():
        if _directions(header, texts) > 1 and header not in listed:
            raise which_rows(
                f'{table.source}: by "{header}", the scales do not all run the same way. Have the means been '
                "turned to agree?",
                header,
                texts,
                **{
                    "means as reported": f'those of one kind with the opposite sign, and no "{header}"',
                    "means that agree already": where_option(header, *dict.fromkeys(texts)),
                },
            )


def _directions(header: str, texts: list[str]) -> int:
    """How many directions of scale a column gives: none, if it is about something else."""
    said = {key(text) for text in set(texts) if text}
    if all(re.fullmatch(_WHICH_WAY, text) for text in said):  # "lower is better" is "higher is worse"
        return len(
            {bool(re.match("low|less|small", text)) == text.endswith(("worse", "bad")) for text in said}
        )
    if not re.fullmatch(_DIRECTION, key(header)):
        return 0
    if truth_values(texts):  # those that are not marked are a no
        return len(set(truth_values([text or "no" for text in texts]) or ()))
    return len({label_key(text) for text in texts if text})


def require_all_included(table: Table) -> None:
    """Ask about rows that a column such as "Include" marks as no part of the analysis."""
    listed = table.selection.values if table.selection else {}
    for header, texts in texts_under(table, _INCLUDED).items():
        every = list(dict.fromkeys(texts))
        marks = {text: _is_included(text, key(header).startswith("in")) for text in every}
        out = [text for text in every if marks[text] is False]
        if header in listed or not out or (not set(every) <= {"0", "1", ""} and any(map(is_number, every))):
            continue
        if rest := [text for text in every if text not in out]:
            raise Ambiguous(
                f'{table.where(texts.index(out[0]))}: "{header}" says "{out[0]}". Is this row to be left out?',
                {"the other rows": where_option(header, *rest), "every row": where_option(header, *every)},
            )


def _is_included(text: str, yes_includes: bool) -> bool | None:
    if worded := re.match(r"(?i)(in|ex)clude", text):
        return worded[1].lower() == "in"
    found = truth_values([{"1": "yes", "0": "no"}.get(text, text)]) if text else None
    return bool(found[0]) == yes_includes if found else None


def _stems(outcome: str) -> set[str]:
    words = re.sub(r"deaths?|died", "mortality", _WHEN.sub(" ", outcome.casefold()))
    return {word[:5] for word in re.findall(r"\w+", words)} or {""}


def _mixed(table: Table, header: str, found: list[str], further: dict[str, str]) -> Ambiguous:
    every = dict.fromkeys(map(text_of, table.columns[header]))
    further["one thing under several names"] = where_option(header, *every)
    question = f'{table.source}: "{header}" has both "{found[0]}" and "{found[1]}". Can these be pooled?'
    return which_rows(question, header, found, **further)


def with_stated_direction(table: Table, by_arm: bool) -> Table:
    """Make columns of treatments from "placebo vs drug", in the header of the effects or in each row.

    `by_arm` says that the table has columns for single arms, whose own headers give their order.
    """
    header, pairs = _comparisons(table)
    if not pairs:
        return table
    firsts, seconds = ({label_key(pair[side]) for pair in pairs} for side in (0, 1))
    backwards = any(plain_control(pair) == 0 for pair in pairs)
    if by_arm or table.has("treatment"):
        own = table.columns.get(table.headers.get("comparator", ""), [""] * len(table))
        if "comparator" in table.headers:
            backwards = any(
                label_key(text_of(cell)) == label_key(pair[0]) for cell, pair in zip(own, pairs, strict=True)
            )
        elif not by_arm and (table.has("events") or table.has("mean")):  # a row for each arm has no order
            return table
        elif by_arm and not any(map(table.headers.get, ("y", "estimate"))):
            backwards = backwards and bool(firsts & seconds)
        if backwards:
            raise Ambiguous(
                f'{table.source}: "{header}" puts the control first, but the other columns put it second. '
                "Which way round are the results?",
                {
                    "the control against the treatment": 'the arms in that order, under "treat1" and "treat2"',
                    "the treatment against the control": f'the table without that wording in "{header}"',
                },
            )
        return table
    keep(table, header)
    one_each = not table.has("study") or len(set(table.labels("study", allow_missing=True))) == len(table)
    if len(firsts | seconds) > 2 and one_each and not backwards and not firsts & seconds:
        # Like treatments against like controls, all the same way round.
        return table if table.has("mean") else replace(table, headers={**table.headers, "treatment": header})
    spelling = {label_key(name): name for pair in reversed(pairs) for name in pair}
    sides = {f"treat{side + 1}": [spelling[label_key(pair[side])] for pair in pairs] for side in (0, 1)}
    return replace(table, columns={**table.columns, **sides})


def _comparisons(table: Table) -> tuple[str, list[tuple[str, str]]]:
    """Where the table says what is set against what, and the two names for each row."""
    for header, texts in texts_under(table, COMPARISON).items():
        pairs = [pair for text in texts if (pair := _pair(text))]
        if len(pairs) == len(table) and header not in table.headers.values():
            return header, pairs
    for header in table.columns:
        parts = re.split(r"[()\[\],:;]", header)
        is_effect = header in map(table.headers.get, ("y", "estimate")) or find_measure(parts[0])
        for part in parts if is_effect else ():
            if pair := _pair(
                re.sub(r"^\s*(?:(?:log ?|a)?[OHR]R|S?MD|RD|IRR|\w+ ratio)\b(?: for| of)?", "", part)
            ):
                return header, [pair] * len(table)
    return "", []


def _pair(text: str) -> tuple[str, str] | None:
    names = [name.strip() for name in re.split(VERSUS, text)]
    return (names[0], names[1]) if len(names) == 2 and all(names) else None
