"""One wide sheet of draws, from a workbook's sheets, several files, or a row for each draw and strategy."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous, InputError
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.inputs.files import Files
from counterprior.inputs.number_sheet import Column, NumberSheet, read_number_sheets
from counterprior.inputs.selection import which_rows
from counterprior.inputs.simulations import is_counter, only_draws
from counterprior.kinds.psa.headers import COST, read_header, role_of_title
from counterprior.kinds.psa.keys import PsaKeys
from counterprior.numerics.arrays import Array

_OF_SIMULATIONS = re.compile(r"(?i)psa|simul|\bsims?\b|monte|draws|probabilistic|iterations")
_STRATEGY = re.compile(
    r"(?i)\W*(?:strateg(?:y|ies)|intervention|treatment|arm|option)(?:[\W_]?(?:names?|id))?\W*"
)
_SCENARIO = re.compile(r"(?i)\W*(?:scenario|subgroup|population|analysis|perspective)(?:[\W_]?name)?\W*")
_CYCLE = re.compile(r"(?i)\W*(?:markov[\W_]?)?cycles?\W*")


def gather(keys: PsaKeys, files: Files) -> NumberSheet:
    source = files.locate(keys.data)
    held = source.content
    if isinstance(held, Mapping) and held and all(map(_is_table, held.values())):
        sheets = [replace(read_number_sheets(each)[0], title=str(title)) for title, each in held.items()]
    else:
        sheets = read_number_sheets(source, keys.sheet)
        sheets = sheets if keys.sheet else _of_simulations(sheets)
    sheets = [each.narrowed(keys.where) for each in sheets] if keys.where else sheets
    sheets += [
        sheet for name in keys.join for sheet in _of_simulations(read_number_sheets(files.locate(name)))
    ]
    for each in sheets:
        _require_one_scenario(each)
    sheet = _joined([_widened(only_draws(each)) for each in sheets])
    if any(_CYCLE.fullmatch(column.header) and is_counter(column) for column in sheet.columns):
        raise InputError(
            f"{sheet.source}: its rows are a model's cycles. Give the sheet with a row for each simulation."
        )
    if (count := sheet.lines.size) < FEWEST_TRUSTED:
        raise InputError(f"{sheet.source}: {count} simulations are too few to trust. Run at least 1,000.")
    return sheet


def _require_one_scenario(sheet: NumberSheet) -> None:
    for column in sheet.columns:
        counts = Counter(column.texts.values())
        if (
            _SCENARIO.fullmatch(column.header)
            and sum(count >= FEWEST_TRUSTED for count in counts.values()) > 1
        ):
            question = (
                f'{sheet.source}: "{column.header}" has several sets of simulations. Which do you want?'
            )
            raise which_rows(question, column.header, counts)


def _is_table(value: object) -> bool:
    return hasattr(value, "columns") or isinstance(value, Mapping)


def _of_simulations(sheets: list[NumberSheet]) -> list[NumberSheet]:
    """Among a workbook's sheets: the only long one; costs and effects on sheets of their own; or those named so."""
    long = [sheet for sheet in sheets if sheet.lines.size >= FEWEST_TRUSTED] or sheets
    if len(long) == 1:
        return long
    by_role = {role: sheet for sheet in long if (role := role_of_title(sheet.title))}
    named = [sheet for sheet in long if _OF_SIMULATIONS.search(sheet.title)]
    if COST in by_role and len(by_role) > 1 and len(named) in (0, len(long)):
        named = long
    if named and len({only_draws(sheet).lines.size for sheet in named}) == 1:
        return named
    raise Ambiguous(
        "several sheets have many rows of numbers. Which hold the simulations? Name each that does.",
        {f'"{sheet.title}"': f'--sheet "{sheet.title}"' for sheet in long[:8]},
    )


def _joined(sheets: Sequence[NumberSheet]) -> NumberSheet:
    """Side by side. A sheet's title goes in front of its headers if it says what they all hold."""
    if len(sheets) == 1:
        return sheets[0]
    if len({sheet.lines.size for sheet in sheets}) > 1:
        sizes = "; ".join(f"{sheet.source} has {sheet.lines.size:,}" for sheet in sheets)
        raise InputError(f"the tables must have one row for each simulation, but {sizes}.")
    counters = [(sheet, each) for sheet in sheets for each in sheet.columns if is_counter(each)]
    for sheet, counter in counters[1:]:
        if sheet is not counters[0][0] and np.ptp(counter.values - counters[0][1].values):
            raise InputError(
                f'{sheet.source}: "{counter.header}" is not in the order of {counters[0][0].source}. Sort both alike.'
            )
    columns = []
    for sheet in sheets:
        role = role_of_title(sheet.title)
        for column in (each for each in sheet.columns if not is_counter(each)):
            own = read_header(column.header)
            titled = role and not (own and not own.lettered)
            header = (
                f"{sheet.title.replace('psa', '').replace('PSA', '')} {column.header}"
                if titled
                else column.header
            )
            columns.append(replace(column, header=header, origin=(sheet.source, sheet.lines)))
    source = " and ".join(dict.fromkeys(sheet.source for sheet in sheets))
    return NumberSheet(source, "", columns, sheets[0].lines, [note for each in sheets for note in each.notes])


def _widened(sheet: NumberSheet) -> NumberSheet:
    """From a row for each draw and strategy, as heemod writes: what the strategies share are the inputs."""
    naming = [each for each in sheet.columns if _STRATEGY.fullmatch(each.header)]
    if not naming:
        return sheet
    column = min(naming, key=lambda each: each.numeric)
    labels = np.array(
        [
            column.texts.get(line) or f"{x:g}"
            for line, x in zip(sheet.lines.tolist(), column.values, strict=True)
        ]
    )
    strategies = list(dict.fromkeys(labels.tolist()))
    if 2 * len(strategies) > labels.size:
        return sheet
    if "nan" in strategies:
        raise InputError(f"{sheet.source}, row {sheet.lines[labels == 'nan'][0]}: the strategy is not named.")
    rows = _matched_rows(sheet, {name: np.flatnonzero(labels == name) for name in strategies})
    first, columns = rows[strategies[0]], []
    # heemod repeats the cost and the effect that it uses under names that start with a dot.
    dotted = {".cost", ".effect"} <= {each.header for each in sheet.columns}
    for each in (each for each in sheet.columns if each.numeric and each not in naming):
        found = read_header(each.header)
        outcome = each.header in (".cost", ".effect") if dotted else bool(found and not found.strategy)
        if outcome:
            values = sheet.numbers(each)
            columns += [Column(f"{each.header} ({name})", values[own], {}) for name, own in rows.items()]
        elif all(
            np.array_equal(each.values[own], each.values[first], equal_nan=True) for own in rows.values()
        ):
            columns.append(replace(each, values=each.values[first]))
    return replace(sheet, columns=columns, lines=sheet.lines[first])


def _matched_rows(sheet: NumberSheet, rows: dict[str, Array]) -> dict[str, Array]:
    """Each strategy's rows in the order of the draws: by their numbers, or else as they stand."""
    if len({own.size for own in rows.values()}) > 1:
        sizes = ", ".join(f'{own.size:,} for "{name}"' for name, own in rows.items())
        raise InputError(
            f"{sheet.source}: each strategy needs a row for every simulation, but there are {sizes}."
        )
    size = len(next(iter(rows.values())))
    for column in (each for each in sheet.columns if is_counter(each)):
        if (distinct := np.unique(column.values).size) == sheet.lines.size:
            continue  # it numbers the rows
        if distinct != size or any(np.unique(column.values[own]).size < size for own in rows.values()):
            raise InputError(
                f'{sheet.source}: each value of "{column.header}" must come once for each strategy. Keep one group '
                "of patients and one discount rate, with total costs."
            )
        return {name: own[np.argsort(column.values[own])] for name, own in rows.items()}
    return rows
