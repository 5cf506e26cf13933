"""From a table and a formula to the patients that are analysed, with a count of those who are not."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from counterprior import limits
from counterprior.analysis.spec import Question
from counterprior.errors import Ambiguous, InputError, located
from counterprior.findings import wording
from counterprior.inputs.controls import find_arm, plain_control, which_control
from counterprior.inputs.files import Files
from counterprior.inputs.patients import codes, repeats
from counterprior.inputs.patients.columns import (
    Factor,
    Values,
    header_of,
    is_absent,
    read_arm_column,
    read_factor,
)
from counterprior.inputs.patients.frequencies import row_for_each_patient
from counterprior.inputs.patients.headers import ARM, is_group, is_identifier
from counterprior.inputs.patients.pairs import ask_about_pairs, with_own_numbers
from counterprior.inputs.patients.results import require_one_parameter
from counterprior.inputs.table import Table, read_table
from counterprior.inputs.tabular.cells import text_of
from counterprior.inputs.tabular.names import key
from counterprior.kinds.regression.exposure import ask_about_follow_up, require_logged_offsets
from counterprior.kinds.regression.keys import RegressionKeys
from counterprior.kinds.regression.outcome import Form, Outcome, read_outcome
from counterprior.models.regression.data import Groups, Patients
from counterprior.models.regression.design import Columns, build_columns, read_variable
from counterprior.models.regression.formula import (
    ModelFormula,
    Variable,
    as_term,
    parse_formula,
    parse_variable,
)
from counterprior.numerics.arrays import Array, floats

_FEW = 3000
TREATMENTS = ("arm", "treatment")
# Names that often hold the arms, and are taken to where the values plainly name a control.
MAY_HOLD_ARMS = (
    rf"(?:treatment|study|trial)(?:arm|group)|tr(?:ea)?t(?:ed|\d*[pa])?|[tr]x|group|drug|intervention|{ARM}"
)


@dataclass(frozen=True, eq=False)
class Reading:
    """The rows that are analysed. The first of `arms` is the control; with no treatment there is one, unnamed.

    `left_out` counts, for each arm, the rows that lack the outcome, and then those that lack each other variable.
    """

    formula: ModelFormula
    outcome: Outcome
    treatment: Variable | None
    arms: Factor
    columns: Columns
    values: Mapping[Variable, Values]
    offset: Array
    subgroups: Mapping[str, Factor]
    lines: Array
    left_out: Mapping[str, Array]
    noun: str
    notes: list[str]

    @property
    def sizes(self) -> Array:
        return np.bincount(self.arms.codes, minlength=len(self.arms.levels))

    @property
    def modifiers(self) -> list[Variable]:
        """The variables that interact with the treatment."""
        terms = (term for term in self.formula.predictor.terms if self.treatment in term)
        return list(dict.fromkeys(each for term in terms for each in term if each != self.treatment))

    @property
    def has_row_for_each(self) -> bool:
        """Whether no row of the table stands for several patients."""
        return len(np.unique(self.lines)) == len(self.lines)

    @property
    def is_small(self) -> bool:
        """Whether a refit, and the arms' means under it, cost next to nothing."""
        return len(self.lines) <= _FEW and not self.formula.predictor.grouping

    @cached_property
    def patients(self) -> Patients:
        """The arrays that the model takes."""
        columns, offset = self.columns, self.offset if self.formula.predictor.offsets else None
        return Patients(
            self.outcome.y, columns.names, columns.matrix, columns.under, offset=offset, groups=self._groups()
        )

    def _groups(self) -> Groups | None:
        if not (grouping := self.formula.predictor.grouping):
            return None
        by, slope = self.values[grouping.by], grouping.slope
        assert isinstance(by, Factor)
        if len(by.levels) < 2:
            raise InputError(f'formula: there is only one "{grouping.by.name}", so remove its term.')
        if len(by.levels) == len(by.codes) and self.outcome.form != "count":
            raise InputError(f'formula: each "{grouping.by.name}" has one row, so remove its term.')
        if slope is None:
            return Groups(grouping.by.name, by.codes)
        if slope not in self.formula.predictor.variables:
            raise InputError(
                f'formula: the slopes on "{slope.name}" need a mean. Add {slope.name} as a term.'
            )
        column, under = numbers_of(slope, self.values), {}
        if slope == self.treatment:
            # At a half to either side, neither arm varies more between the groups than the other.
            column = column - 0.5
            under = {arm: np.full(len(column), place - 0.5) for place, arm in enumerate(self.arms.levels)}
        return Groups(grouping.by.name, by.codes, slope.name, column, under)


def read_patients(keys: RegressionKeys, question: Question, form: Form | None, files: Files) -> Reading:
    with located("formula"):
        model = parse_formula(keys.formula)
    with located("subgroups"):
        splits = [parse_variable(text) for text in keys.subgroups or ()]
    table, predictor = _table(keys, files), model.predictor
    if keys.frequency or not (model.trials or predictor.offsets):
        named = [model.outcome, *splits, *([model.trials] if model.trials else [])]
        read = [*(name for each in named for name in each.columns), *predictor.columns]
        table = row_for_each_patient(table, keys.frequency, {header_of(table, name) for name in read})
    treatment = _treatment(table, keys, model)
    grouping = [predictor.grouping.by] if predictor.grouping else []
    slope = [predictor.grouping.slope] if predictor.grouping and predictor.grouping.slope else []
    variables = list(dict.fromkeys([*predictor.variables, *slope, *predictor.offsets]))
    coded = [model.outcome, *(each for each in (*variables, *splits) if each != treatment)]
    headers = dict.fromkeys(header_of(table, name) for each in coded for name in each.columns)
    table = codes.without_codes_in(table, list(headers), keys.missing)
    orders = {key(name): [text_of(level) for level in levels] for name, levels in (keys.levels or {}).items()}
    thresholds = (question.meaningful, question.margin, question.target) != (None,) * 3
    order = orders.pop(key(model.outcome.name), ())
    outcome = read_outcome(table, model, form, keys.event, order, thresholds=thresholds)
    values = {
        each: _read(table, each, orders.pop(key(each.name), ())) for each in variables if each != treatment
    }
    for name in orders:
        raise InputError(f'levels names "{name}", which is neither the outcome nor a covariate.')
    repeated = bool(grouping) and is_identifier(grouping[0].name)
    if repeated:
        by_arm = replace(table, headers={"arm": header_of(table, treatment.name)} if treatment else {})
        table = replace(with_own_numbers(by_arm, header_of(table, grouping[0].name), outcome.y), headers={})
    # A note on the spelling of a group would quote it, and it may be a patient.
    values |= {each: read_variable(replace(table, notes=[]), each, factor=True) for each in grouping}
    arms = _arms(table, treatment, keys, question)

    trials = (
        numbers_of(model.trials, {model.trials: read_variable(table, model.trials)}) if model.trials else None
    )
    # A row whose size is missing too counts as one of the usual size.
    sizes = np.ones(len(table)) if trials is None else np.nan_to_num(trials, nan=np.nanmedian(trials))
    usable, left_out = np.ones(len(table), dtype=bool), {}
    for variable, each in {model.outcome: outcome.y, **values}.items():
        left_out[variable.name] = np.bincount(arms.codes, sizes * (usable & is_absent(each))).astype(int)
        usable &= ~is_absent(each)
    for place in np.flatnonzero(np.bincount(arms.codes[usable], minlength=len(arms.levels)) == 0)[:1]:
        whose = f' in "{arms.levels[place]}"' if treatment else ""
        raise InputError(f"{table.source}: no row{whose} has the outcome and every covariate.")
    _require_design(table, model, treatment, usable)
    rows, y = _one_for_each_patient(table, trials, outcome.y, np.flatnonzero(usable))
    values = {variable: each[rows] for variable, each in values.items()}
    values |= {treatment: arms[rows]} if treatment else {}
    ask_about_follow_up(table, model, outcome.form, rows, arms.codes[rows], y)
    if treatment and not model.trials and not any(is_identifier(name) for name in predictor.columns):
        ask_about_pairs(
            table, rows, arms[rows].codes, y, lambda each: f"(1 | {as_term(each)}) in the formula"
        )
    with located("formula"):
        require_logged_offsets(model, values, outcome.form)
        columns = build_columns(predictor.terms, values, len(rows), treatment)
        offset = sum((numbers_of(each, values) for each in predictor.offsets), np.zeros(len(rows)))
    return Reading(
        model,
        _observed(outcome, y),
        treatment,
        arms[rows],
        columns,
        values,
        offset,
        {each.name: _subgroups(table, each)[rows] for each in splits},
        np.asarray(table.lines)[rows],
        left_out,
        "rows" if repeated else "patients",
        [*table.notes, *_dependence(columns)],
    )


def numbers_of(variable: Variable, values: Mapping[Variable, Values]) -> Array:
    """A variable that must be numbers; a factor of two levels counts as 0 and 1."""
    found = values[variable]
    if isinstance(found, Factor) and len(found.levels) != 2:
        raise InputError(f'"{variable.name}" must hold numbers, or two levels, to be an offset or a slope.')
    return floats(found.codes if isinstance(found, Factor) else found)


def _table(keys: RegressionKeys, files: Files) -> Table:
    """Columns go by their own headers alone: here "n" or "study" may be any covariate, or a patient's number."""
    table = read_table(files.locate(keys.data), sheet=keys.sheet, where=keys.where)
    ignored = [header_of(table, name) for name in keys.ignore or ()]
    columns = {header: cells for header, cells in table.columns.items() if header not in ignored}
    notes = [note for note in table.notes if note.startswith(table.source)]  # the others quote labels
    table = replace(table, columns=columns, headers={}, rivals={}, notes=notes)
    require_one_parameter(table, modelled=re.findall(r"\w+", keys.formula))
    return table


def _treatment(table: Table, keys: RegressionKeys, model: ModelFormula) -> Variable | None:
    plain = {key(each.name): each for each in model.predictor.variables if each.expression is None}
    if keys.treatment is not None:
        if key(keys.treatment) not in plain and key(keys.treatment) != "none":
            raise InputError(
                f'the treatment, "{keys.treatment}", is not a term of the formula. Add it there.'
            )
        return plain.get(key(keys.treatment))
    if found := [plain[name] for name in TREATMENTS if name in plain]:
        return found[0]
    for variable in (plain[name] for name in plain if re.fullmatch(MAY_HOLD_ARMS, name)):
        levels = read_factor(table, header_of(table, variable.name)).levels
        if keys.control is not None or plain_control(levels) is not None:
            return variable
    return None


def _arms(table: Table, treatment: Variable | None, keys: RegressionKeys, question: Question) -> Factor:
    if treatment is None:
        return Factor(("",), np.zeros(len(table), dtype=int))
    arms = read_arm_column(table, header_of(table, treatment.name))
    names = arms.levels
    if len(names) < 2:
        raise InputError(f"{table.source}: there is only one arm, so there is nothing to compare.")
    limits.require_within(len(names), limits.ARMS, "arms")
    if keys.control is not None:
        return arms.with_first([names[find_arm(names, text_of(keys.control), "control")]])
    if (place := plain_control(names, margin=question.margin is not None)) is not None:
        return arms.with_first([names[place]])
    if len(names) == 2:
        raise which_control(*names)
    raise Ambiguous(
        "Which arm is the control? The names do not say, and each effect is measured from it.",
        {f"the others against {name}": f'--control "{name}"' for name in names[:8]},
    )


def _read(table: Table, variable: Variable, first: Sequence[str]) -> Values:
    values = read_variable(table, variable, factor=bool(first))
    with located(f'levels of "{variable.name}"'):
        return values.with_first(first) if isinstance(values, Factor) else values


def _subgroups(table: Table, variable: Variable) -> Factor:
    factor, name = read_variable(table, variable, factor=True), variable.name
    assert isinstance(factor, Factor)
    if not 2 <= len(factor.levels) <= limits.SUBGROUPS or is_identifier(name):
        raise InputError(
            f'subgroups: "{name}" has {wording.counted(len(factor.levels), "value")}, but needs 2 to '
            f'{limits.SUBGROUPS}. Divide a measurement at a value, as in "age >= 65".'
        )
    stated = variable.expression and variable.expression.is_statement
    return replace(factor, levels=("no", "yes")) if stated else factor


def _require_design(table: Table, model: ModelFormula, treatment: Variable | None, usable: Array) -> None:
    """Rows that share a patient, or a cluster that was randomised whole, must not count as independent."""
    named = replace(table, headers={"arm": header_of(table, treatment.name)} if treatment else {})
    if (grouping := model.predictor.grouping) and not is_group(grouping.by.name):
        if treatment:
            modelled = {header_of(table, name) for each in model.predictor.variables for name in each.columns}
            others = {header: cells for header, cells in table.columns.items() if header not in modelled}
            repeats.require_no_baseline(
                replace(table, columns=others, headers={"cluster": header_of(table, grouping.by.name)})
            )
        return
    if not model.trials:
        repeats.require_distinct_patients(named, usable, "add (1 | {}) to the formula", as_term)
    group = repeats.randomised_group(named) if treatment and not model.predictor.grouping else None
    if group and len(set(table.columns[group])) < len(table):
        raise Ambiguous(
            f'{table.source}: were the groups in "{group}" randomised whole? Each holds one arm only, so to ignore '
            "them would overstate the certainty.",
            {"clusters": f"(1 | {as_term(group)}) in the formula", "anything else": f'--ignore "{group}"'},
        )


def _one_for_each_patient(table: Table, trials: Array | None, y: Array, rows: Array) -> tuple[Array, Array]:
    """The row and the outcome of each patient, where a row may hold the events of many."""
    if trials is None:
        return rows, y[rows]
    for row in rows[~(trials[rows] >= y[rows]) | (trials[rows] % 1 != 0)][:1]:
        raise InputError(f"{table.where(row)}: {y[row]:g} events cannot come from {trials[row]:g} patients.")
    limits.require_within(trials[rows].sum(), limits.TABLE_ROWS, "patients")
    counts = np.column_stack([y, trials - y])[rows].astype(int).ravel()
    return np.repeat(np.repeat(rows, 2), counts), np.repeat(np.tile([1.0, 0.0], len(rows)), counts)


def _observed(outcome: Outcome, y: Array) -> Outcome:
    """A category that nobody is in says nothing about the effect, and is dropped."""
    if np.ptp(y) == 0:
        raise InputError(f'the outcome "{outcome.name}" is the same in every row that is analysed.')
    if outcome.form != "ordinal":
        return replace(outcome, y=y)
    seen = Factor(outcome.categories, y.astype(int))[np.arange(len(y))]
    return replace(outcome, y=floats(seen.codes), categories=seen.levels)


def _dependence(columns: Columns) -> list[str]:
    names = columns.dependent()
    if any(name.startswith("effect") for name in names):
        raise InputError(
            f"formula: the arms follow from {wording.listing([name for name in names if name[0] == 'b'])}, so the "
            "data cannot tell their effects apart. Remove that term; or for clusters, write (1 | cluster)."
        )
    said = f"The data cannot tell {wording.listing(names)} apart, so their priors divide the effect between them."
    return [said] if names else []
