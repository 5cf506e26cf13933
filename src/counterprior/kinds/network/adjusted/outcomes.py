"""Settle whether the outcome is binary, a count or ordered, and on which link; and read it from both tables."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.spec import Spec
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.files import Files
from counterprior.inputs.layouts import read_studies
from counterprior.inputs.layouts.rows import Studies
from counterprior.inputs.measures import read_measure
from counterprior.inputs.table import Table, read_table
from counterprior.kinds.network.adjusted.agreement import (
    require_no_codes,
    require_same_names,
    require_same_units,
)
from counterprior.kinds.network.keys import NetworkKeys, read_patients
from counterprior.models.adjusted.cells import LINKS, LOG, Link
from counterprior.models.adjusted.reading import BASELINE_RISK, Outcomes
from counterprior.numerics.arrays import Array, floats

PROBIT = "probit"
_MEASURES = {"logit": ("OR",), "probit": (), "log": ("IRR", "HR")}


@dataclass(frozen=True)
class Read:
    """`family` names the likelihood, and `thresholds` are the categories above the lowest."""

    family: str
    link: Link
    measure: str
    published: Outcomes | None
    patients: Outcomes | None
    studies: Studies | None
    thresholds: Sequence[str] = ()
    cumulative: bool | None = None


def read_outcomes(keys: NetworkKeys, spec: Spec, files: Files) -> Read | None:
    """None for a continuous outcome, and for a covariate that merely has the name baseline_risk."""
    measure = read_measure(keys.measure) if keys.measure else None
    patients = read_patients(keys, files) if keys.patients else None
    if keys.categories:
        read = _ordered(keys, _link(spec, "ordinal", measure), files, patients)
        _require_agreement(keys, read.published.table if read.published else None, patients)
        return read
    studies = (
        read_studies(files.locate(keys.data), keys.columns, measure, keys.sheet, keys.where)
        if keys.data
        else None
    )
    _require_agreement(keys, studies, patients)
    tables = [table for table in (studies, patients) if table]
    on_baseline = BASELINE_RISK in keys.covariates and not tables[0].has(BASELINE_RISK)
    linked = any("link" in each.model for each in spec.likelihoods.values())
    if not (patients or on_baseline or linked or isinstance(keys.population, str)):
        return None
    family = _family(studies, patients, measure, spec)
    if family is None:
        if on_baseline:
            raise InputError("regression on baseline_risk needs every arm's events, with n or exposure.")
        return None
    link, published = _link(spec, family, measure or (studies.measure if studies else None)), None
    if studies:
        if family == "binomial" and studies.has("time") and measure != "OR":
            raise InputError(
                f"{studies.source}: this model cannot allow for the follow-up in the column time. Give exposure "
                "in place of n and time; or, to ignore follow-up, set measure to OR."
            )
        size = studies.numbers("exposure") if family == "poisson" else studies.counts("n")
        published = Outcomes(studies, studies.counts("events")[:, None], size)
    shown = measure or (*_MEASURES[link.name], PROBIT)[0]
    return Read(family, link, shown, published, _events(patients, family) if patients else None, studies)


def _require_agreement(keys: NetworkKeys, published: Table | None, patients: Table | None) -> None:
    if patients is None:
        return
    require_no_codes(patients, [*keys.covariates, *(() if keys.categories else [_outcome_column(patients)])])
    if published is not None:
        require_same_names(published, patients)
        if not keys.extrapolate:
            require_same_units(published, patients, keys.covariates)


def _outcome_column(patients: Table) -> str:
    return next((name for name in ("y", "outcome", "events", "mean") if patients.has(name)), "y")


def _family(studies: Studies | None, patients: Table | None, measure: str | None, spec: Spec) -> str | None:
    stated = {each.model.partition("(")[0].strip() for each in spec.likelihoods.values()}
    if measure in ("MD", "SMD"):
        return None
    if studies:
        if not studies.has("events"):
            return None
        as_rates = not studies.has("n") or measure in _MEASURES["log"] or "poisson" in stated
        return "poisson" if studies.has("exposure") and (as_rates or not (measure or stated)) else "binomial"
    if patients is None or "normal" in stated:
        return None
    if measure == "IRR" or "poisson" in stated or (patients.has("exposure") and measure != "OR"):
        return "poisson"
    binary = np.isin(patients.numbers(_outcome_column(patients)), (0, 1)).all()
    return "binomial" if binary or measure or "binomial" in stated else None


def _link(spec: Spec, family: str, measure: str | None) -> Link:
    """One link for the whole analysis, since its effects, priors and tables are all on that scale."""
    usual = {"poisson": "log", "binomial": "logit", "ordinal": "logit" if measure else PROBIT}[family]
    dials = {name: floats(dial.value) for name, dial in spec.dials.items()}
    named = {
        read_likelihood(each.model, dials).settings.get("link", usual) for each in spec.likelihoods.values()
    }
    name, *others = sorted(named) or [usual]
    if others:
        raise InputError(
            f"the links {name} and {others[0]} give effects on different scales, so one league table cannot hold "
            "both. Run one analysis for each."
        )
    if family != "poisson" and name not in LINKS:
        raise InputError(f"the link of a network is 'logit' or 'probit', not '{name}'.")
    link = LOG if family == "poisson" else LINKS[name]
    if measure and measure not in _MEASURES[link.name]:
        gives = (*_MEASURES[link.name], "differences in probits")[0]
        raise InputError(
            f"this model has the {link.name} link, which gives {gives} and not {measure}. Remove measure."
        )
    return link


def _events(patients: Table, family: str) -> Outcomes:
    column = _outcome_column(patients)
    y, size = patients.counts(column), np.ones(len(patients))
    if family == "binomial":
        for row in np.flatnonzero(y > 1).tolist():
            raise InputError(
                f"{patients.where(row, column)}: {y[row]:g} is not 0 or 1. For counts give exposure, and for an "
                "ordered outcome categories."
            )
    elif patients.has("exposure"):
        size = patients.numbers("exposure")
        for row in np.flatnonzero(size <= 0).tolist():
            raise InputError(f"{patients.where(row, 'exposure')}: the exposure must be above 0.")
    return Outcomes(patients, y[:, None], size)


def _ordered(keys: NetworkKeys, link: Link, files: Files, patients: Table | None) -> Read:
    names, published, cumulative = list(keys.categories), None, keys.cumulative
    if len(set(names)) < max(len(names), 2):
        raise InputError("categories needs two or more different names, the lowest first.")
    if keys.data:
        table = read_table(files.locate(keys.data), keys.columns, keys.sheet, keys.where)
        counts = np.column_stack([table.counts(name, allow_missing=True) for name in names])
        for row in np.flatnonzero(np.isnan(counts).all(axis=1)).tolist():
            raise InputError(
                f"{table.where(row)}: no category has a count. Fill one in, or remove the study."
            )
        size = table.counts("n")
        cumulative = _is_cumulative(table, names, counts, size) if cumulative is None else cumulative
        reached = counts if cumulative else np.nancumsum(counts[:, ::-1], axis=1)[:, ::-1] + 0 * counts
        _require_possible(table, reached, size, cumulative)
        if (reached[:, 0] == size).all():  # the lowest category has a column too
            names, reached = names[1:], reached[:, 1:]
        published = Outcomes(table, reached, size)
    if _numbers_fall(keys.categories) and (source := published.table if published else patients):
        source.notes.append(
            f"{keys.categories[0]} was taken as the lowest category and {keys.categories[-1]} as the highest, "
            "though their numbers fall. If that is wrong, reverse categories."
        )
    own = None
    if patients:
        place = _places(patients, keys.categories) - (len(keys.categories) - len(names))
        if not published and place.min() > 0:
            names, place = names[1:], place - 1
        own = Outcomes(patients, floats(place[:, None] > np.arange(len(names))), np.ones(len(patients)))
    return Read("ordinal", link, (*_MEASURES[link.name], PROBIT)[0], published, own, None, names, cumulative)


def _numbers_fall(names: Sequence[str]) -> bool:
    numbers = [float(found[0]) for name in names if (found := re.search(r"\d+(?:\.\d+)?", name))]
    return len(numbers) > 1 and all(first > second for first, second in pairwise(numbers))


def _is_cumulative(table: Table, names: Sequence[str], counts: Array, size: Array) -> bool:
    """Plain where only one reading is possible, or both give the same; and the order does not look reversed."""
    rises = (counts > np.fmin.accumulate(counts, axis=1)).any()
    falls = (counts < np.fmax.accumulate(counts, axis=1)).any()
    totals = np.nansum(counts, axis=1)
    overlap = (totals > size).any()
    if overlap and not rises:
        return True
    if _numbers_fall(names) or (rises and not falls and (totals != size).any()):
        reverse = " ".join(f"--category {shlex.quote(name)}" for name in reversed(names))
        readings = {f"{names[-1]} as the lowest": reverse}
        if not overlap:
            readings["this order, with each patient counted once"] = "--no-cumulative"
        if not rises:
            readings["this order, with counts of all who reached each threshold"] = "--cumulative"
        raise Ambiguous(
            f"{table.source}: the categories look reversed. Is {names[0]} really the lowest?", readings
        )
    if rises or (totals == np.nanmax(counts, axis=1)).all():
        return False
    raise Ambiguous(
        f"{table.source}: does each category's count include the patients in the higher ones?",
        {
            "yes: all who reached that threshold": "--cumulative",
            "no: each patient is counted once": "--no-cumulative",
        },
    )


def _require_possible(table: Table, reached: Array, size: Array, cumulative: bool) -> None:
    for row in np.flatnonzero((reached > np.fmin.accumulate(reached, axis=1)).any(axis=1)).tolist():
        raise InputError(
            f"{table.where(row)}: a higher category has the larger count, so these counts are not cumulative. "
            "Check cumulative, and that categories has the lowest first."
        )
    for row in np.flatnonzero((np.nanmax(reached, axis=1) > size) | (size == 0)).tolist():
        advice = "" if cumulative else " Do the counts include the higher categories? Then set cumulative."
        raise InputError(
            f"{table.where(row)}: the categories hold {np.nanmax(reached[row]):g} patients, but n is "
            f"{size[row]:g}.{advice}"
        )


def _places(patients: Table, categories: Sequence[str]) -> Array:
    """Each patient's category, counting from 1; or 0 for one who is below them all."""
    column = _outcome_column(patients)
    labels, known = patients.labels(column), {name.casefold(): at for at, name in enumerate(categories, 1)}
    others = list(dict.fromkeys(label for label in labels if label.casefold() not in known))
    if len(others) > 1:
        raise InputError(
            f"{patients.where(labels.index(others[1]), column)}: each outcome must be the name of the highest "
            f"category reached ({', '.join(categories)}), with at most one other label for those who reached none."
        )
    return np.array([known.get(label.casefold(), 0) for label in labels])
