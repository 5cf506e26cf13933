"""From a sheet to each strategy's costs and effects, the comparator, the direction of effect, and the inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import permutations

import numpy as np

from counterprior import limits
from counterprior.errors import Ambiguous, InputError, located
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.number_sheet import Column, NumberSheet
from counterprior.inputs.simulations import is_counter, named_draws
from counterprior.inputs.tabular.cells import label_key
from counterprior.kinds.psa.explained import share_explained, worked_out
from counterprior.kinds.psa.headers import (
    COST,
    DALYS,
    EFFECT,
    counts_harm,
    counts_savings,
    in_thousands,
    is_summary,
    people_in,
    read_header,
)
from counterprior.kinds.psa.keys import PsaKeys
from counterprior.kinds.psa.repeats import each_draw_once, require_one_scenario
from counterprior.kinds.psa.strategies import UNNAMED, Outcomes, Strategy, column_named, find_outcomes
from counterprior.numerics.arrays import Array
from counterprior.priors.context import Direction

_CURRENT = re.compile(
    r"(?i)current|status.?quo|do.?nothing|base(?:.?(?:line|case))?$|existing|no[\W_]|noscreen"
)
_ROUNDING = 0.05  # of an increment's size


@dataclass(frozen=True)
class Simulations:
    """More of `effects` is always better. `origins` has the headers of each strategy's cost and effect.

    `unrelated` says that the sheet's inputs were left out, because no cost or effect follows them.
    """

    costs: dict[str, Array]
    effects: dict[str, Array]
    origins: dict[str, tuple[str, str]]
    comparator: str
    increments: bool
    direction: Direction
    unit: str | None
    inputs: dict[str, Array]
    left_out: Sequence[str]
    notes: Sequence[str]
    unrelated: bool


def read_simulations(
    sheet: NumberSheet, keys: PsaKeys, comparator: str | None, better: Direction | None, threshold: float
) -> Simulations:
    with located(sheet.source):
        outcomes = find_outcomes(sheet, keys)
    whole = sheet
    sheet = each_draw_once(
        whole, [column for each in outcomes.strategies for column in (each.cost, each.effect)]
    )
    if sheet.columns is not whole.columns:
        with located(sheet.source):
            outcomes = find_outcomes(sheet, keys)
    strategies = outcomes.strategies
    limits.require_within(len(strategies), limits.ACTIONS, "strategies")
    direction = _direction(strategies, better)
    sign = 1 if direction == "higher" else -1
    people = {each.name: _people(sheet, each) for each in strategies}
    costs = {each.name: _signed_cost(sheet, each) / people[each.name] for each in strategies}
    effects = {each.name: sign * sheet.numbers(each.effect) / people[each.name] for each in strategies}
    if len(costs) < len(strategies):
        raise InputError(
            f"{sheet.source}: one strategy has increments against several others. Give its totals."
        )
    if increments := _are_increments(strategies, keys.increments):
        first = strategies[0]
        if first.against and len(strategies) == 1 and _is_backwards(first, first.against, comparator):
            comparator = first.name
            costs, effects = {first.against: -costs[first.name]}, {first.against: -effects[first.name]}
        else:
            comparator = _base_of_increments(strategies, comparator)
        zero = np.zeros(sheet.lines.size)
        costs, effects = {comparator: zero} | costs, {comparator: zero} | effects
    else:
        implied = _implied_by_increments(sheet, outcomes)
        comparator = _comparator(costs, effects, comparator, implied)
    unit = outcomes.measure
    if unit == DALYS or (direction == "lower" and not unit):  # a QALY that is not lost is a QALY gained
        unit = f"{unit or 'units of harm'} averted"
    origins = {each.name: (each.cost.header, each.effect.header) for each in strategies}
    inputs, left_out = _inputs(sheet, keys, outcomes)
    require_one_scenario(sheet.source, inputs)
    aside = [] if keys.inputs else worked_out(inputs, costs, effects, comparator, threshold)
    rest = [x for name, x in inputs.items() if name not in aside]
    # Inputs that the user has picked out may matter little, in a sheet whose rows do match.
    rest += [
        each.values
        for each in _likely_inputs(sheet, outcomes)
        if each.header in left_out and np.isfinite(each.values).all()
    ]
    increments_of = [x - each[comparator] for each in (costs, effects) for x in each.values()]
    if unrelated := share_explained(rest, [*costs.values(), *effects.values(), *increments_of]) == 0:
        aside = list(inputs)
    inputs, left_out = {name: x for name, x in inputs.items() if name not in aside}, left_out + aside
    kept = {column.header for column in sheet.columns}
    left_out += [column.header for column in whole.columns if column.header not in kept]
    return Simulations(
        costs,
        effects,
        origins,
        comparator,
        increments,
        direction,
        unit,
        inputs,
        left_out,
        sheet.notes,
        unrelated,
    )


def _people(sheet: NumberSheet, strategy: Strategy) -> int:
    """How many people a strategy's cost and effect are both for."""
    cost, effect = strategy.cost.header, strategy.effect.header
    if in_thousands(effect):
        raise InputError(
            f'{sheet.source}: "{effect}" is in thousands or millions. Give effects in whole units, under headers '
            "that do not say otherwise."
        )
    if people_in(cost) != people_in(effect):
        raise Ambiguous(
            f'{sheet.source}: are "{cost}" and "{effect}" for the same number of people? The headers differ.',
            {
                "the same number": 'it in both headers, as in "per 1,000"',
                "different numbers": "both columns for one patient, under headers that do not say otherwise",
            },
        )
    return people_in(cost) or 1


def _is_backwards(strategy: Strategy, against: str, comparator: str | None) -> bool:
    """Whether the increments are the comparator's own, as in "Usual care - Drug"."""
    control = plain_control([strategy.name, against]) == 0
    for header in strategy.cost.header, strategy.effect.header:
        if (
            control
            and counts_savings(header)
            and not re.search(r"(?i)(?<![a-z])v(?:s|ersus)?(?![a-z])", header)
        ):
            raise Ambiguous(
                f'Which strategy saves what "{header}" counts?',
                {"either": 'headers that name it first, as in "Cost savings A vs B"'},
            )
    return label_key(comparator) == label_key(strategy.name) if comparator else control


def _signed_cost(sheet: NumberSheet, strategy: Strategy) -> Array:
    if in_thousands(strategy.cost.header):
        raise InputError(
            f'{sheet.source}: "{strategy.cost.header}" is in thousands or millions. Give costs in the units of the '
            "willingness to pay, under headers that do not say otherwise."
        )
    values = sheet.numbers(strategy.cost)
    return -values if counts_savings(strategy.cost.header) else values


def _direction(strategies: Sequence[Strategy], stated: Direction | None) -> Direction:
    harms = {counts_harm(each.effect.header.replace(each.name, "")) for each in strategies}
    header = strategies[0].effect.header
    reading = read_header(header)
    if len(harms) > 1:
        raise InputError("some columns of effect count a harm, and others a gain. Give all in one measure.")
    implied: Direction | None = (
        "lower" if harms.pop() else "higher" if reading or counts_savings(header) else None
    )
    if stated and implied and stated != implied and reading and reading.role != "effect":
        raise InputError(
            f'better is "{stated}", but {implied} is better for "{header}". Correct one of them.'
        )
    if (direction := stated or implied) is None:
        raise Ambiguous(
            f'Is more of "{header}" better or worse?',
            {"a gain, such as QALYs": "--better higher", "a harm, such as deaths": "--better lower"},
        )
    return direction


def _are_increments(strategies: Sequence[Strategy], stated: bool | None) -> bool:
    first, marked = strategies[0], {each.increment for each in strategies}
    if stated is None and len(marked) > 1:
        raise InputError("some columns are increments and others totals. Give only one kind.")
    increments = marked == {True} if stated is None else stated
    if len(strategies) == 1 and not increments:
        if stated is None and first.name == UNNAMED:
            raise Ambiguous(
                f'Are "{first.cost.header}" and "{first.effect.header}" differences between two strategies?',
                {"differences": "--increments", "one strategy's totals": "the other strategy's columns too"},
            )
        raise InputError(
            f'there is only one strategy, "{first.name}", and a decision needs two. Add the other\'s cost and '
            "effect; or if these are differences from it, give --increments."
        )
    return increments


def _base_of_increments(strategies: Sequence[Strategy], stated: str | None) -> str:
    """The strategy that has no columns, because the others are differences from it."""
    named = {label_key(each.against): each.against for each in strategies if each.against}
    if len(named) > 1 or (named and stated and label_key(stated) not in named):
        bases = " and ".join(f'"{name}"' for name in [*named.values(), *filter(None, [stated])])
        raise InputError(f"increments must all be from one comparator, but are from {bases}. Give totals.")
    base = stated or next(iter(named.values()), None)
    if base is None and len(strategies) > 1:
        raise Ambiguous(
            "What are the increments taken from?",
            {
                "one comparator for all": '--comparator "ITS NAME"',
                "each the next strategy": "the totals instead",
            },
        )
    if base and label_key(base) in (label_key(each.name) for each in strategies):
        raise InputError(
            f'"{base}" has increments of its own, so they cannot be taken from it. Name the comparator.'
        )
    return base or "Comparator"


def _implied_by_increments(sheet: NumberSheet, outcomes: Outcomes) -> set[str]:
    """What increments beside the totals are taken from. Each must be the difference of two strategies' columns."""

    def differ_by(increment: Column, own: Column, other: Column) -> bool:
        sign = -1 if counts_savings(increment.header) else 1
        gap = np.nan_to_num(own.values - other.values - sign * increment.values)
        unit = max(_last_digit(each.values) for each in (increment, own, other))
        return bool(np.abs(gap).mean() <= _ROUNDING * np.nanmean(np.abs(increment.values)) + unit)

    bases = set()
    for each in outcomes.repeated:
        found = [
            other.name
            for own, other in permutations(outcomes.named, 2)
            if differ_by(each.cost, own.cost, other.cost) and differ_by(each.effect, own.effect, other.effect)
        ]
        if not found:
            raise Ambiguous(
                f'{sheet.source}: "{each.cost.header}" and "{each.effect.header}" are not the differences between '
                "any two strategies' totals. Which are right?",
                {"either": 'those columns, as --cost "NAME = HEADER" and --effect "NAME = HEADER"'},
            )
        bases |= set(found)
    return bases


def _last_digit(values: Array) -> float:
    """The unit that a column was rounded to, if it was."""
    known = values[np.isfinite(values)]
    rounded = (10.0**-places for places in range(5) if np.array_equal(known, known.round(places)))
    return next(rounded, 0.0) if known.size and known.min() < known.max() else 0.0


def _comparator(
    costs: dict[str, Array], effects: dict[str, Array], stated: str | None, implied: set[str]
) -> str:
    """With three or more the analysis is fully incremental, and starts from the cheapest unless one is named."""
    names = list(costs)
    if stated is not None:
        return names[find_arm(names, stated, "comparator")]
    plain = plain_control(names)
    for found in (
        [] if plain is None else [names[plain]],
        [name for name in names if _CURRENT.match(name)],
        [name for name in names if name in implied],
        [name for name in names if not (costs[name].any() or effects[name].any())],
    ):
        if len(found) == 1:
            return found[0]
    if len(names) > 2:
        return min(names, key=lambda name: (costs[name].mean(), name))
    first, second = sorted(names)
    raise Ambiguous(
        f'Which strategy is the comparator, "{first}" or "{second}"? The names do not say.',
        {
            f"{second} against {first}": f'--comparator "{first}"',
            f"{first} against {second}": f'--comparator "{second}"',
        },
    )


def _inputs(sheet: NumberSheet, keys: PsaKeys, outcomes: Outcomes) -> tuple[dict[str, Array], list[str]]:
    """The inputs, and the headers of the columns that were not used."""
    used = [column for each in outcomes.strategies for column in (each.cost, each.effect)]
    others = [column for column in sheet.columns if column not in used]
    if keys.inputs:
        chosen = [column for text in keys.inputs for column in _matching(sheet, text, others)]
    else:
        chosen = _likely_inputs(sheet, outcomes)
    limits.require_within(len(chosen), limits.TABLE_COLUMNS, "inputs")
    return named_draws(sheet, chosen), [column.header for column in others if column not in chosen]


def _likely_inputs(sheet: NumberSheet, outcomes: Outcomes) -> list[Column]:
    used = [column for each in outcomes.strategies for column in (each.cost, each.effect)]
    return [
        each
        for each in sheet.columns
        if each not in used
        and each.numeric
        and not (is_counter(each) or _is_output(each, outcomes))
        and np.nanmin(each.values) < np.nanmax(each.values)
    ]


def _matching(sheet: NumberSheet, text: str, others: Sequence[Column]) -> list[Column]:
    found = [each for each in others if "*" in text and fnmatchcase(each.header, text.replace("[", "[[]"))]
    if not found and (found := [column_named(sheet, text)])[0] not in others:
        raise InputError(f'"{text}" is a strategy\'s cost or effect, and so cannot be an input.')
    return found


def _is_output(column: Column, outcomes: Outcomes) -> bool:
    """A net benefit or an increment; or a strategy's outcome in another measure, or undiscounted."""
    if is_summary(column.header) or any(column in (each.cost, each.effect) for each in outcomes.repeated):
        return True
    if (reading := read_header(column.header)) is None or reading.lettered:
        return False
    owners = {label_key(each.name) for each in outcomes.named}
    own = label_key(reading.strategy or UNNAMED) in owners
    if own and reading.role == EFFECT:  # eff_drug beside qaly_drug is the drug's efficacy
        return any(column is each.effect for each in outcomes.named)
    if own and reading.role == COST and not (reading.total or reading.undiscounted or reading.increment):
        return any(column is each.cost for each in outcomes.named)
    return own or (reading.increment and not reading.strategy)
