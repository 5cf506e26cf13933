"""Outcomes in columns of their own, such as "deaths" and "strokes" or "pain_mean" and "sleep_mean".

A header is an outcome's name, the stem, joined to what the column holds and perhaps to an arm.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.layouts.columns import columns_by_arm, holds_events, own_column, whose
from counterprior.inputs.layouts.described import DESCRIBES_RESULT
from counterprior.inputs.layouts.effects import implied_measure, pasted_columns
from counterprior.inputs.layouts.reshaping import MEAN_WITH_SPREAD
from counterprior.inputs.table import Table, column_option
from counterprior.inputs.tabular.names import EVENT_WORDS, LABELS, is_interval, key, name_columns
from counterprior.inputs.tabular.quantile_names import quantile_column
from counterprior.inputs.tabular.usage import Usage

# The header to give each of our names, for one outcome.
Choice = dict[str, str]

_CLINICAL = (
    rf"{EVENT_WORDS}|deaths|mortality|resp(?:onders|onses?)?|stroke|mi|infarct(?:s|ions?)?|bleed(?:ing)?|remi(?:ssion)?"
    r"|relapse|recurrence|s?aes?|mace|vte|dvt"
)
_NO_OUTCOME = (
    rf"(?:pub\w*)?year|(?:study)?id|na|(?:dose|duration|timepoint)\w*|age(?:y\w*)?|{DESCRIBES_RESULT}"
)
_RESULTS = {"events", "mean", "median", "y", "estimate"}
_SPREADS = {"sd", "se", "variance", "lower", "q1", "iqr", "min", "range"}
_PARTS = {*_RESULTS, "sd", "se", "variance", "lower", "upper", "n", "exposure"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|%")
_MOST_LISTED = 12


def require_one_kind_of_event(table: Table) -> None:
    """Ask, where the events are only known as "deaths" or the like, and another such column stands beside them."""
    table = replace(table, usage=Usage())  # to try a column is not to use it
    picked = any(name == "events" or holds_events(name) for name in table.stated)
    if picked or table.headers.keys() & {"y", "estimate"}:
        return
    choices = {stem: each for stem, each in _counted(table).items() if re.fullmatch(_CLINICAL, key(stem))}
    headers = {header for each in choices.values() for header in each.values()}
    arms = [own for own in columns_by_arm(table).values() if own.keys() & {"n", "exposure"}]
    used = {own["events"] for own in arms if "events" in own}
    if len(choices) > 1 and used and used <= headers:
        raise _which(table, choices)


def require_whole_outcome(table: Table) -> None:
    """Ask, where some columns of an outcome were pointed out and the others would be another outcome's."""
    stated = {name: table.headers[name] for name in table.stated if name in table.headers}
    pointed = {_role(name) for name in stated}
    free = [header for header in table.columns if header not in stated.values()]
    unnamed = name_columns(free, {}, lambda _: True)[0]
    usual = {(name, ""): each for name, each in unnamed.items() if name in stated or name in table.headers}
    usual |= {own: header for header in reversed(free) if (own := own_column(header))}
    by_words = {_words(header): header for header in free}
    for name, header in stated.items():
        held, own_arm = role = _role(name)
        if held not in _PARTS:
            continue
        # What sets the chosen header apart from the one that it stands in for: "MI" in place of "Deaths".
        old, new = _words(usual.get(role, name)), _words(header)
        displaced = {word for word in old - new if role in usual and re.fullmatch(_CLINICAL, word)}
        mixed, matching = {}, {}
        for (part, arm), other in usual.items():
            if part not in _PARTS or (part, arm) in pointed or bool(arm) != bool(own_arm):
                continue
            twin = by_words.get((_words(other) - (old - new)) | (new - old), other)
            if twin != other or (part == held and displaced & _words(other)):
                option = f"{part} {arm}".strip()
                mixed[option], matching[option] = other, twin if twin != other else "HEADER"
        if mixed:
            raise Ambiguous(
                f'{table.source}: "{header}" would be analysed with "{next(iter(mixed.values()))}". '
                "Are they of one outcome?",
                {"the columns that match it": column_option(matching), "these columns": column_option(mixed)},
            )


def _role(name: str) -> tuple[str, str]:
    return own_column(name) or (name, "")


def _words(header: str) -> frozenset[str]:
    return frozenset(word.casefold() for word in _WORD.findall(header))


def require_an_outcome(read: Table, reshaped: Table) -> None:
    """List the columns that may hold the outcome, if none plainly does. `read` has the file's own headers."""
    arms = columns_by_arm(reshaped)
    held = {
        name for arm in arms if arm in ("", "treatment", "control") or arm.isdecimal() for name in arms[arm]
    }
    if held & {"events", "y", "estimate"} or ("mean" in held and held & _SPREADS) or pasted_columns(reshaped):
        return
    read = replace(read, usage=Usage())
    measured = _measured(read)
    taken = {header for each in measured.values() for header in each.values()}
    counted = {stem: each for stem, each in _counted(read).items() if not taken & set(each.values())}
    if measured or counted:
        raise _which(read, measured | counted)


def _which(table: Table, choices: Mapping[str, Choice]) -> Ambiguous:
    readings = {}
    for stem in sorted(choices, key=lambda stem: not re.fullmatch(_CLINICAL, key(stem)))[:_MOST_LISTED]:
        effect = choices[stem].get("y") or choices[stem].get("estimate", "")
        measure = implied_measure(effect.casefold().replace(stem, " ", 1).strip(" _.-").upper())
        named = f" --measure {measure}" if measure not in (None, "ratio") else ""
        readings[f'"{stem}"'] = column_option(choices[stem]) + named
    return Ambiguous(f"{table.source}: which columns hold the outcome?", readings)


def require_events_or_means(studies: Table) -> None:
    """Ask which is the outcome, where every arm has both and no measure says."""
    names = ("events", "mean", "sd")
    if "y" not in studies.headers and all("" not in studies.columns.get(name, [""]) for name in names):
        raise Ambiguous(
            f"{studies.source} has both events and means. Which is the outcome?",
            {"the events": "--measure OR", "the means": "--measure MD"},
        )


def _cuts(header: str) -> Iterator[tuple[str, str]]:
    """Each run of a header's words that may be the stem, and the words that are left."""
    words = list(_WORD.finditer(header[:80]))[:8]
    for size in range(1, len(words) + 1):
        for first, last in zip(words, words[size - 1 :], strict=False):
            rest = re.sub(r"[\s_.:,-]+|\(\s*\)", " ", f"{header[: first.start()]} {header[last.end() :]}")
            yield header[first.start() : last.end()], rest.strip()


def _counted(table: Table) -> dict[str, Choice]:
    """The stems under which every arm has a count that its patients could give."""
    sizes = {arm: own for arm, own in columns_by_arm(table).items() if own.keys() & {"n", "exposure"}}
    sizes = {arm: own for arm, own in sizes.items() if bool(arm) == (len(sizes.keys() - {""}) > 1)}
    taken = {header for own in sizes.values() for name, header in own.items() if name in ("n", "exposure")}
    taken |= {table.headers.get(name, "") for name in (*LABELS, "n")} | {table.rivals.get("n", "")}
    found: dict[str, dict[str, tuple[str, str]]] = {}
    for header in (each for each in table.columns if each not in taken):
        for stem, rest in _cuts(header):
            rest = re.sub(r"(?i)^events?\b ?| events?$", "", rest).strip("() ")
            named = not rest or own_column(f"events {rest}") == ("events", whose(rest))
            if named and (arm := whose(rest)) in sizes and not re.fullmatch(_NO_OUTCOME, key(stem)):
                if _holds_counts(table, header, sizes[arm].get("n")):
                    stem = stem if rest else header
                    found.setdefault(stem.casefold(), {})[arm] = f"events {rest}".strip(), header
                break
    return {stem: dict(own.values()) for stem, own in found.items() if own.keys() == sizes.keys()}


def _holds_counts(table: Table, header: str, size: str | None) -> bool:
    try:
        counts = table.counts(header, allow_missing=True)
        return not np.isnan(counts).all() and not (size and np.any(counts > table.counts(size, True)))
    except InputError:
        return False


def _measured(table: Table) -> dict[str, Choice]:
    """The stems that have a mean, a median or an effect, and its spread."""
    sized = {arm for arm, own in columns_by_arm(table).items() if arm and "n" in own}
    found: dict[str, Choice] = {}
    held: dict[str, set[str]] = {}
    for header in (each for each in table.columns if each not in table.headers.values()):
        for stem, rest in _cuts(header):
            if part := _part(rest, sized):
                found.setdefault(stem.casefold(), {})[part[0]] = header
                held.setdefault(stem.casefold(), set()).update(part[1])
                break
    for stem in [] if table.has("treatment") else sized:  # "mean.drug" beside "n.drug" is an arm's
        found = {each: own for each, own in found.items() if whose(each) != stem or "mean" not in own}
    results = [stem for stem in found if held[stem] & _RESULTS and not re.fullmatch(_NO_OUTCOME, key(stem))]
    shared = table.headers.keys() if len(results) == 1 else ()  # as in "OS HR", "lower", "upper"
    return {stem: found[stem] for stem in results if _SPREADS & {*held[stem], *shared}}


def _part(words: str, arms: set[str]) -> tuple[str, set[str]] | None:
    """What `--column` calls a column that is headed by these words alone, and the statistics in it."""
    if (both := MEAN_WITH_SPREAD.search(words)) and whose(arm := words.replace(both[0], "").strip()) in {
        "",
        *arms,
    }:
        return f"mean ({both[1].upper()}) {arm}".strip(), {"mean", "sd"}
    if (quantile := quantile_column(words)) and whose(quantile[1]) in {"", *arms}:
        return words, set(quantile[0].split())
    if (own := own_column(words)) and own[1] in arms:
        return words, {own[0]}
    if is_interval(words):
        return words, {"lower", "upper"}
    names: Mapping[str, str] = name_columns([words], {}, lambda _: False)[0] if words else {}
    return next(((name, {name}) for name in names if name not in LABELS), None)
