"""Which columns are each strategy's cost and effect: stated, or plain from the headers, or else asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.controls import find_arm
from counterprior.inputs.number_sheet import Column, NumberSheet
from counterprior.inputs.tabular.cells import label_key
from counterprior.kinds.psa.headers import COST, DALYS, EFFECT, MEASURES, QALYS, Reading, as_loss, read_header
from counterprior.kinds.psa.keys import PsaKeys
from counterprior.kinds.psa.rivals import preferred, rivals_of, which_columns

UNNAMED = "Intervention"
_STATE_THEM = '--cost "NAME = HEADER" and --effect "NAME = HEADER" for each strategy'
_ALIKE = 4  # the effects of strategies for the same patients are within this factor of each other
_CLOSE = 1.5  # and a stray column within this factor may be one


@dataclass(frozen=True)
class Strategy:
    """`against` is the comparator that the headers of an increment name."""

    name: str
    cost: Column
    effect: Column
    increment: bool
    against: str | None = None


@dataclass(frozen=True)
class Outcomes:
    """`measure` is the unit of effect that the headers name, and `repeated` are increments beside the totals."""

    strategies: Sequence[Strategy]
    measure: str | None
    repeated: Sequence[Strategy] = ()
    named: Sequence[Strategy] = ()  # all that the headers name, whether or not they are compared


def find_outcomes(sheet: NumberSheet, keys: PsaKeys) -> Outcomes:
    readings = [(reading, each) for each in sheet.columns if (reading := read_header(each.header))]
    if keys.cost or keys.effect:
        return _stated(sheet, keys)
    if not any(
        _candidates([pair for pair in readings if pair[0].lettered == each]) for each in (False, True)
    ):
        readings = [(as_loss(reading), column) for reading, column in readings]
    worded, lettered = ([pair for pair in readings if pair[0].lettered == each] for each in (False, True))
    if any(reading.role in (QALYS, DALYS) for reading, _ in worded):
        worded += [pair for pair in lettered if pair[0].total and pair[0].role == COST]
    by_words, by_letters = _candidates(worded), _candidates(lettered)
    if by_words and by_letters and by_words.measure is None and _is_whole(by_letters):
        if _is_whole(by_words):
            first, second = (each.strategies[0].effect.header for each in (by_words, by_letters))
            raise Ambiguous(
                f'is "{first}" or "{second}" a strategy\'s effect? Each has a cost beside it.',
                {"either": _STATE_THEM},
            )
        by_words = None
    if found := by_words or by_letters:
        chosen = _chosen(list(found.strategies), worded if by_words else lettered, keys)
        if not keys.strategies:
            _require_none_missed(sheet, chosen, found.named, worded if by_words else lettered)
        _require_no_rival(sheet, chosen, found.named, readings, keys)
        return replace(found, strategies=chosen)
    headers = ", ".join(f'"{column.header}"' for column in sheet.columns[-12:])
    raise Ambiguous(
        f'which columns are the costs and effects? No two headers say so, as "Cost Drug" and "QALYs Drug" '
        f"would. The last are {headers}.",
        {"totals": _STATE_THEM, "differences from a comparator": "the same, and --increments"},
    )


def _candidates(readings: Sequence[tuple[Reading, Column]]) -> Outcomes | None:
    """The totals; or the increments, where there are no two totals in as good a measure."""
    totals, measure = _paired([pair for pair in readings if not pair[0].increment])
    marked = [pair for pair in readings if pair[0].increment]
    increments, own = _paired(marked)
    if own and (not measure or len(totals) < 2 or MEASURES.index(own) < MEASURES.index(measure)):
        beside = totals if measure == own else []
        if beside and all(each.name not in (UNNAMED, beside[0].name) for each in increments):
            increments = [replace(each, against=each.against or beside[0].name) for each in increments]
        return Outcomes(increments, None if own == EFFECT else own, named=[*increments, *beside])
    if not totals:
        return None
    return Outcomes(totals, None if measure == EFFECT else measure, _paired(marked, measure)[0], totals)


def _is_whole(found: Outcomes) -> bool:
    return len(found.strategies) > 1 or found.strategies[0].increment


def _stated(sheet: NumberSheet, keys: PsaKeys) -> Outcomes:
    if keys.strategies:
        raise InputError('"cost" and "effect" name the strategies already, so leave out "strategies".')
    if lone := keys.cost.keys() ^ keys.effect.keys():
        raise InputError(f'"{min(lone)}" needs both a column of cost and one of effect. Give {_STATE_THEM}.')
    if len({*keys.cost.values()} & {*keys.effect.values()}):
        raise InputError("one column cannot be both a cost and an effect.")
    strategies, measures = [], set()
    for name in keys.cost:
        cost, effect = (column_named(sheet, each[name]) for each in (keys.cost, keys.effect))
        of_cost, of_effect = read_header(cost.header), read_header(effect.header)
        if of_effect and not of_effect.lettered and of_effect.role == COST:
            raise InputError(f'the effect of "{name}" is "{effect.header}", a cost. Are the two swapped?')
        marked = [each for each in (of_cost, of_effect) if each and each.increment]
        sided = [each for each in marked if each.against]
        if len({label_key(each.against or "") for each in sided}) > 1:
            raise InputError(
                f'"{cost.header}" and "{effect.header}" are not taken from the same strategy. Subtract both alike.'
            )
        against = sided[0].against if sided else None
        # "Usual care - Drug" holds usual care's increments, whichever of the two it is given for.
        owner = sided[0].strategy or UNNAMED if against and label_key(against) == label_key(name) else name
        strategies.append(Strategy(owner, cost, effect, bool(marked), against))
        measures.add(of_effect.role if of_effect and of_effect.role not in (COST, EFFECT) else None)
    return Outcomes(strategies, measures.pop() if len(measures) == 1 else None, named=strategies)


def column_named(sheet: NumberSheet, header: str) -> Column:
    found = [each for each in sheet.columns if each.header == header] or [
        each for each in sheet.columns if label_key(each.header) == label_key(header)
    ]
    if len(found) > 1:
        raise InputError(f'two columns are headed "{header}". Give each its own name.')
    if not found:
        raise InputError(
            f'there is no column "{header}". {suggestion(header, (c.header for c in sheet.columns))}'
        )
    return found[0]


def _paired(
    readings: Sequence[tuple[Reading, Column]], only: str | None = None
) -> tuple[list[Strategy], str | None]:
    """The names that have both a cost and an effect, in the first measure that has most of them."""
    by_role: dict[str, dict[str, list[tuple[Reading, Column]]]] = {role: {} for role in (COST, *MEASURES)}
    for reading, column in readings:
        key = label_key(f"{reading.strategy} {reading.against or ''}")
        by_role[reading.role].setdefault(key, []).append((reading, column))
    shared = {role: [key for key in by_role[COST] if key in by_role[role]] for role in MEASURES}
    measure = only or max(MEASURES, key=lambda role: min(len(shared[role]), 2))
    strategies = []
    costs, effects = (preferred([by_role[role][key] for key in shared[measure]]) for role in (COST, measure))
    for (named, cost), (_, effect) in zip(costs, effects, strict=True):
        strategies.append(Strategy(named.strategy or UNNAMED, cost, effect, named.increment, named.against))
    return strategies, measure if strategies else None


def _require_no_rival(
    sheet: NumberSheet,
    found: Sequence[Strategy],
    named: Sequence[Strategy],
    readings: Sequence[tuple[Reading, Column]],
    keys: PsaKeys,
) -> None:
    """An input such as cost_drug would otherwise pass for a total whose header is less plain."""
    read = {column: reading for reading, column in readings}
    used = {column for each in named for column in (each.cost, each.effect)}
    unused = [
        column
        for column in sheet.columns
        if column not in used and not any(fnmatchcase(column.header, text) for text in keys.inputs)
    ]
    pairs = {each.name: (each.cost, each.effect) for each in found}
    for place, role in enumerate((COST, EFFECT)):
        chosen = {name: (read[pair[place]], pair[place]) for name, pair in pairs.items()}
        if rivals := rivals_of(chosen, unused, [each.name for each in named]):
            raise which_columns(pairs, role, rivals)


def _chosen(
    found: list[Strategy], readings: Sequence[tuple[Reading, Column]], keys: PsaKeys
) -> list[Strategy]:
    """Inputs such as cost_ae and qaly_ae pair up as a strategy's columns do."""
    if keys.strategies:
        names = [each.name for each in found]
        wanted = {find_arm(names, name, "strategy") for name in keys.strategies}
        return [each for place, each in enumerate(found) if place in wanted]
    read = {id(column): reading for reading, column in readings}
    totals = [each for each in found if read[id(each.cost)].total]
    found = totals if len(totals) > 1 and not _alike(found) else found
    if not found[0].increment and not _alike(found):
        largest = max(found, key=_size)
        likely = [each for each in found if _alike([each, largest])]
        odd = next(each for each in found if each not in likely)
        raise Ambiguous(
            f'is "{odd.name}" a strategy? It has a cost and an effect, but "{odd.effect.header}" averages '
            f'{_size(odd):.3g} in size and "{largest.effect.header}" {_size(largest):.3g}.',
            {"a strategy": _options(found), "two inputs": _options(likely)},
        )
    if len(found) > 1 and (nameless := [each for each in found if not read[id(each.cost)].strategy]):
        raise Ambiguous(f'whose cost is "{nameless[0].cost.header}"?', {"any strategy": _STATE_THEM})
    return found


def _require_none_missed(
    sheet: NumberSheet,
    found: Sequence[Strategy],
    named: Sequence[Strategy],
    readings: Sequence[tuple[Reading, Column]],
) -> None:
    """A strategy whose headers differ, or are misspelt, would otherwise pass for two inputs."""
    read, first = {column: reading for reading, column in readings}, max(found, key=_size)
    known = {label_key(each.name) for each in named}
    used = [column for each in named for column in (each.cost, each.effect)]
    sized = [
        column
        for column in sheet.columns
        if column not in used and column.numeric and _alike([first, replace(first, effect=column)], _CLOSE)
    ]
    for reading, column in readings:
        if label_key(reading.strategy) in known or not reading.strategy:
            continue
        as_effect = reading.pattern == read[first.effect].pattern and column in sized
        as_cost = reading.pattern == read[first.cost].pattern and any(
            reading.strategy in re.split(r"[\W_]+", each.header) or f" {reading.strategy}" in each.header
            for each in sized
            if each is not column and (each in read or _move_together(each, first.effect))
        )
        if as_effect or as_cost:
            raise Ambiguous(
                f'is "{reading.strategy}" a strategy? It has "{reading.header}", but no '
                f"{'cost' if as_effect else 'effect'} with a header like those of the others.",
                {"a strategy": _STATE_THEM, "an input": _options(found)},
            )


def _move_together(first: Column, second: Column) -> bool:
    x, y = (np.nan_to_num(each.values - np.nanmean(each.values)) for each in (first, second))
    return bool(x @ y > 0.5 * np.linalg.norm(x) * np.linalg.norm(y))


def _size(strategy: Strategy) -> float:
    return float(np.abs(np.nan_to_num(strategy.effect.values)).mean())


def _alike(strategies: Sequence[Strategy], factor: float = _ALIKE) -> bool:
    """An effect that is always zero is that of a comparator which the others were taken from."""
    sizes = [size for each in strategies if (size := _size(each))]
    return max(sizes, default=0) <= factor * min(sizes, default=0)


def _options(strategies: Sequence[Strategy]) -> str:
    if len(strategies) == 1 and not strategies[0].increment:
        return f"the real strategies' columns, as {_STATE_THEM}"
    return " ".join(f'--strategy "{each.name}"' for each in strategies)
