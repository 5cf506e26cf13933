"""Where the treatment interacts with a variable, `effect` is an average: what lies behind it."""

import re
from itertools import pairwise, product

import numpy as np

from counterprior.findings import Findings, Part, Row, wording
from counterprior.inputs.patients.columns import Factor, Values, factor_of
from counterprior.inputs.patients.headers import WHEN
from counterprior.inputs.tabular.names import key
from counterprior.kinds.regression.effects import interval_columns
from counterprior.kinds.regression.evidence import RegressionSweep
from counterprior.kinds.regression.subgroups import combined
from counterprior.kinds.regression.tables import INTERACTIONS
from counterprior.models.regression.formula import Variable
from counterprior.stages.headline import in_sentence

_MOST_VALUES, _MOST_VISITS = 8, 30


def add_interactions(sweep: RegressionSweep, findings: Findings) -> None:
    evidence, case = sweep.evidence, sweep.primary
    if not evidence.comparison or not case.fit.accuracy.reliable:
        return
    reading, patients, label = evidence.reading, evidence.patients, findings.label("effect")
    control, *others = evidence.arms
    for variable, arm in product(reading.modifiers, others):
        name, values = variable.name, reading.values[variable]
        factor, changes = _divided(variable, values), patients.under[arm] - patients.under[control]
        weights = [changes[factor.codes == code].mean(axis=0) for code in range(len(factor.levels))]
        rows: list[Row] = []
        for level, size, each in zip(factor.levels, np.bincount(factor.codes), weights, strict=True):
            effect = combined(case.fit, patients, each)
            row: Row = {"arm": arm, "variable": name, "subgroup": level, "n": int(size), "reliable": True}
            row["p_below"] = float(effect.cdf(evidence.comparison.boundary))
            rows.append(case.tag | row | interval_columns(sweep, effect))
        findings.add(INTERACTIONS, rows)
        ends = [0, len(rows) - 1]
        if isinstance(values, Factor):
            ends = sorted(np.argsort([row["median"] for row in rows])[ends])
        gap = interval_columns(sweep, combined(case.fit, patients, weights[ends[1]] - weights[ends[0]]))
        first, last, between = (
            wording.estimate(row["median"], row["lower"], row["upper"], label)
            for row in (rows[ends[0]], rows[ends[1]], gap)
        )
        findings.say(
            f"The {in_sentence(label.title)}{f' for {arm}' if len(others) > 1 else ''} is an average: it is "
            f"{first} where {name} is {factor.levels[ends[0]]} and {last} where it is "
            f"{factor.levels[ends[1]]}, an interaction of {between}.",
            Part.HANGS_ON,
            lead=True,
        )
        certainty = sweep.question.certainty
        if len({(row["p_below"] >= certainty, 1 - row["p_below"] >= certainty) for row in rows}) > 1:
            findings.withhold(
                None, f"the conclusion differs by {name}", f"Next, report the effect by {name}."
            )


def _divided(variable: Variable, values: Values) -> Factor:
    """By level or by value; or a measurement, by its quarters."""
    if isinstance(values, Factor):
        return values
    factor = factor_of(values)
    if variable.expression and variable.expression.is_statement:
        return Factor(("false", "true"), factor.codes)
    if len(factor.levels) <= (_MOST_VISITS if re.fullmatch(WHEN, key(variable.name)) else _MOST_VALUES):
        return factor
    below_top = values[values < values.max()].max()
    cuts = np.unique(np.minimum(np.quantile(values, [0.25, 0.5, 0.75], method="lower"), below_top))
    shown = [wording.amount(cut) for cut in cuts]
    middle = [f"over {lower}, up to {upper}" for lower, upper in pairwise(shown)]
    return Factor((f"up to {shown[0]}", *middle, f"over {shown[-1]}"), np.searchsorted(cuts, values))
