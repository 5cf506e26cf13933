"""The `posterior` and `probability` tables."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, WeightedDraws
from counterprior.errors import NotAvailable, located
from counterprior.findings import Findings, Row, wording
from counterprior.findings.monte_carlo import Sampled, points, too_close
from counterprior.findings.tables.core import POSTERIOR, PROBABILITY, QUANTITIES
from counterprior.formulas import Formula
from counterprior.models import derived
from counterprior.numerics.arrays import Array
from counterprior.numerics.heavy_tails import too_heavy_for_moment
from counterprior.stages.curves import offer_curves
from counterprior.stages.headline import say_headline

SUMMARIES = ("mean", "sd", "median", "lower", "upper")
_ERRORS = tuple(f"{summary}_error" for summary in SUMMARIES)


def estimate(sweep: Sweep, findings: Findings) -> None:
    titles = {text: title for title, text in sweep.evidence.statements().items()}
    conclusion = [sweep.conclusion.text] if sweep.conclusion else []
    statements = {}
    for text in (*titles, *sweep.question.probabilities, *conclusion):
        with located("probabilities"):
            statements[text] = sweep.formula(text)
    for case in sweep.cases:
        findings.adopt(POSTERIOR, list(_posterior_rows(sweep, case, findings)))
        findings.add(
            PROBABILITY,
            (probability_row(sweep, case, each, titles.get(text)) for text, each in statements.items()),
        )
    certainty = sweep.question.certainty
    for row in findings.rows(PROBABILITY, statement=conclusion[0]) if conclusion else ():
        if row.get("error") and too_close(row, certainty):
            findings.warn(
                f'Under "{row["prior"]}", the probability that {row["statement"]} is within Monte Carlo error '
                f"({points(row['error'])}) of {wording.given(100 * certainty)}%. More draws could change the verdict."
            )
    say_headline(sweep, findings)
    offer_curves(sweep, findings)


def summarise(distribution: Distribution, level: float) -> Array:
    """The `SUMMARIES` on a new leading axis."""
    quantiles = distribution.quantiles(_levels(level))
    return np.stack(np.broadcast_arrays(distribution.mean, distribution.sd, *quantiles))


def _levels(level: float) -> list[float]:
    return [0.5, (1 - level) / 2, (1 + level) / 2]


def summary_columns(distribution: Distribution, level: float) -> Row:
    """The `SUMMARIES` of one distribution, as columns of a row."""
    return dict(zip(SUMMARIES, summarise(distribution, level), strict=True))


def _summarise_derived(distribution: Distribution, level: float) -> Array:
    """A formula such as 1 / effect has no mean, though its draws have an average."""
    summaries = summarise(distribution, level)
    if isinstance(distribution, WeightedDraws):
        for order in (1, 2):
            if too_heavy_for_moment(distribution.values, distribution.weights, order):
                summaries[order - 1 : 2] = np.nan
    return summaries


def _posterior_rows(sweep: Sweep, case: Case, findings: Findings) -> Iterator[Row]:
    level, names = sweep.question.level, sweep.evidence.reported(case.fit)

    def rows(names: Sequence[str], quantities: Distribution, summaries: Array) -> Iterator[Row]:
        found, fit = _rows(case, names, summaries, findings), case.fit
        errors = (
            fit.summary_errors(quantities, _levels(level), summaries[2:])
            if isinstance(fit, Sampled)
            else None
        )
        if errors is None:
            return found
        known = np.where(np.isfinite(errors) & np.isfinite(summaries), errors, np.array(None)).T.tolist()
        return (row | dict(zip(_ERRORS, own, strict=True)) for row, own in zip(found, known, strict=True))

    marginals = case.fit.marginals(names)
    yield from rows(names, marginals, summarise(marginals, level))
    for name in sweep.quantities:
        try:
            quantity = sweep.read(case.fit, name)
            yield from rows([name], quantity, _summarise_derived(quantity, level)[:, None])
        except NotAvailable as reason:
            yield from _rows(case, [name], np.full((len(SUMMARIES), 1), np.nan), findings, str(reason))


def _rows(
    case: Case, names: Sequence[str], summaries: Array, findings: Findings, reason: str | None = None
) -> Iterator[Row]:
    accuracy, tag = case.fit.accuracy, case.tag
    scales = {row["quantity"]: row["scale"] for row in findings.rows(QUANTITIES)}
    missing: list[bool] = np.asarray(np.isnan(summaries).any(axis=0)).tolist()
    for name, values, gaps in zip(names, summaries.T.tolist(), missing, strict=True):
        note = None if accuracy.reliable else accuracy.note
        if gaps:
            values = [None if math.isnan(value) else value for value in values]
            cause = (
                "It is undefined for some values."
                if values[2] is None
                else "Its tails are too heavy for a mean or an SD."
            )
            note = reason or note or cause
        mean, sd, median, lower, upper = values
        yield {
            **tag,
            "quantity": name,
            "scale": scales.get(name, "identity"),
            "mean": mean,
            "sd": sd,
            "median": median,
            "lower": lower,
            "upper": upper,
            "reliable": accuracy.reliable,
            "note": note,
        }


def probability_row(sweep: Sweep, case: Case, statement: Formula, title: str | None) -> Row:
    accuracy = case.fit.accuracy
    row: Row = {**case.tag, "statement": statement.text, "title": title}
    row |= {"probability": None, "prior_probability": None, "reliable": accuracy.reliable}
    row |= {"note": None if accuracy.reliable else accuracy.note, "prior_note": None}
    try:
        with located("probabilities"):
            row["probability"] = sweep.probability(case.fit, statement)
        if isinstance(case.fit, Sampled) and accuracy.reliable:
            row["error"] = case.fit.probability_error(derived.quantity(case.fit, statement, case.dials))
        # A prior fit may hold fewer quantities than the posterior, as it does for draws.
        if any(name not in case.prior_fit and name not in sweep.dials for name in statement.names):
            raise NotAvailable("The prior of this quantity is not known.")
        row["prior_probability"] = sweep.probability(case.prior_fit, statement)
    except NotAvailable as reason:
        row["note" if row["probability"] is None else "prior_note"] = str(reason)
    return row
