"""Time at risk that a formula leaves out, or gives on the wrong scale."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from counterprior.errors import Ambiguous
from counterprior.inputs.patients import follow_up
from counterprior.inputs.patients.columns import Factor, Values, header_of
from counterprior.inputs.table import Table
from counterprior.kinds.regression.outcome import Form
from counterprior.models.regression.formula import ModelFormula, Variable, as_term
from counterprior.numerics.arrays import Array

_LOGGED = r"log|offset|^off$|^l(?!en|os|ife)|[\W_]ln"  # as in log_years, lnpy and ltime
_LARGEST_LOG = 25


def require_logged_offsets(model: ModelFormula, values: Mapping[Variable, Values], form: Form) -> None:
    """An offset is added to a log rate, so a plain time there would make the rate grow exponentially with it."""
    for offset in model.predictor.offsets if form != "continuous" else ():
        own = values[offset]
        if isinstance(own, Factor) or own.min() < 0:
            continue
        vast = own.max() > _LARGEST_LOG
        if vast or (form == "count" and not re.search(_LOGGED, offset.name.casefold())):
            term = offset.name if offset.expression else as_term(offset.name)
            readings = {"a time or a size": f"offset(log({term})) in the formula"}
            if not vast:
                readings["a log already"] = f"offset(log(exp({term})))"
            if form == "count":
                readings["a measurement less its baseline"] = '--likelihood "normal()"'
            raise Ambiguous(f'is the offset "{offset.name}" a time at risk? It would need its log.', readings)


def ask_about_follow_up(
    table: Table, model: ModelFormula, form: Form, rows: Array, arms: Array, y: Array
) -> None:
    """Ask before comparing counts over unequal times, or the means of censored times."""
    own = [header_of(table, name) for name in model.outcome.columns]
    modelled = {header_of(table, name) for name in model.predictor.columns}
    unused = {header: cells for header, cells in table.columns.items() if header not in modelled}
    others = replace(table, columns=unused, headers={"y": own[0]})
    if form != "binary" and own[0] in unused and follow_up.is_time(own[0]):
        follow_up.ask_about_censoring(others)
    if form != "count" or model.predictor.offsets:
        return
    for header, differs in follow_up.times_at_risk(
        others, rows, arms, np.ones(len(rows)), y.sum(), any_time=True
    ):
        if differs and header not in own:
            raise Ambiguous(
                f'{table.source}: is "{header}" the time at risk? It differs between the arms, so their counts may '
                "not be comparable.",
                {
                    "the time at risk": f"offset(log({as_term(header)})) in the formula",
                    "anything else": f'--ignore "{header}"',
                },
            )
