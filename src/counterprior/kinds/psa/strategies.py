"""Which columns are each strategy's cost and effect: stated, or plain from the headers, or else asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.controls import find_arm
from counterprior.inputs.number_sheet import Column, NumberSheet
from counterprior.inputs.tabular.cells import label_key
from counterprior.kinds.psa.headers import COST, EFFECT, MEASURES, Reading, read_header
from counterprior.kinds.psa.keys import PsaKeys

UNNAMED = "Intervention"
_STATE_THEM = '--cost "NAME = HEADER" and --effect "NAME = HEADER" for each strategy'
_ALIKE = 4  # the effects of strategies for the same patients are within this factor of each other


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
    for lettered in False, True:
        own = [pair for pair in readings if pair[0].lettered == lettered]
        totals, measure = _paired([pair for pair in own if not pair[0].increment])
        increments, of_increments = _paired([pair for pair in own if pair[0].increment], measure)
        if len(totals) == 1 and increments:
            totals = []
        if found := totals or increments:
            measure = measure if totals else of_increments
            chosen = _chosen(found, own, keys)
            return Outcomes(
                chosen, None if measure == EFFECT else measure, increments if totals else (), found
            )
    headers = ", ".join(f'"{column.header}"' for column in sheet.columns[-12:])
    raise Ambiguous(
        f'which columns are the costs and effects? No two headers say so, as "Cost Drug" and "QALYs Drug" '
        f"would. The last are {headers}.",
        {"totals": _STATE_THEM, "differences from a comparator": "the same, and --increments"},
    )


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
        strategies.append(Strategy(name, cost, effect, bool(marked), marked[0].against if marked else None))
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
    for key in shared[measure]:
        (named, cost), (_, effect) = (_one_of(by_role[role][key]) for role in (COST, measure))
        strategies.append(Strategy(named.strategy or UNNAMED, cost, effect, named.increment, named.against))
    return strategies, measure if strategies else None


def _one_of(rivals: Sequence[tuple[Reading, Column]]) -> tuple[Reading, Column]:
    """A discounted total comes before any other column for the same strategy."""

    def merit(pair: tuple[Reading, Column]) -> tuple[bool, bool, bool]:
        return not pair[0].undiscounted, pair[0].total, "disc" in pair[0].header.casefold()

    first, *others = (pair for pair in rivals if merit(pair) == max(map(merit, rivals)))
    for reading, column in others:
        if not np.array_equal(column.values, first[1].values):
            raise Ambiguous(
                f'both "{first[0].header}" and "{reading.header}" could be the same {reading.role}. Whose is each?',
                {"columns of your choice": f"each a header of its own, or {_STATE_THEM}"},
            )
    return first


def _chosen(
    found: list[Strategy], readings: Sequence[tuple[Reading, Column]], keys: PsaKeys
) -> list[Strategy]:
    """Inputs such as cost_ae and qaly_ae pair up as a strategy's columns do, and a misspelt header pairs with none."""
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
    used = {id(column) for each in found for column in (each.cost, each.effect)}
    example = read[id(found[0].effect)]
    for reading, column in readings:
        twin = id(column) not in used and (reading.role, reading.pattern) == (example.role, example.pattern)
        known = any(label_key(each.name) == label_key(reading.strategy) for each in found)
        if twin and not known and _alike([found[0], Strategy("", column, column, increment=False)]):
            raise Ambiguous(
                f'is "{reading.strategy}" a strategy? It has an effect, "{reading.header}", but no cost of that name.',
                {"a strategy": _STATE_THEM, "an input": _options(found)},
            )
    return found


def _size(strategy: Strategy) -> float:
    return float(np.abs(np.nan_to_num(strategy.effect.values)).mean())


def _alike(strategies: Sequence[Strategy]) -> bool:
    """An effect that is always zero is that of a comparator which the others were taken from."""
    sizes = [size for each in strategies if (size := _size(each))]
    return max(sizes, default=0) <= _ALIKE * min(sizes, default=0)


def _options(strategies: Sequence[Strategy]) -> str:
    return " ".join(f'--strategy "{each.name}"' for each in strategies)
