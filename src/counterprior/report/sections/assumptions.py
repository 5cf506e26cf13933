"""What went in: the evidence as it was read, the priors, the likelihoods, and how each fit was computed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import ANY_EVIDENCE, FIT, LIKELIHOODS, MIXTURE_WEIGHTS, PRIORS
from counterprior.report.document import Cell, Section, Table
from counterprior.report.format import (
    distinct,
    estimate_cell,
    grouped,
    level,
    marked,
    notes,
    varying,
)
from counterprior.report.layout import PAGE_ROWS
from counterprior.report.tabulate import Derived, tabulate

NO_SOURCE = Cell("No source stated", "flag")
_TITLES = {"sd": "SD", "se": "SE", "n": "n", "y": "y", "se_from": "SE from", "p_value": "P-value"}


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Priors", list(_priors(findings)), "appendix")
    yield Section(
        "Evidence and computation",
        [*_evidence(findings), *_likelihoods(findings), *_fits(findings)],
        "appendix",
    )


def _priors(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(PRIORS)):
        return
    sources = grouped(_with_shared_last(rows, "source"), "prior", "source")
    rows = _with_shared_last(rows, "definition", "median", "lower", "upper", "ess")
    several = len(grouped(rows, "parameter")) > 1
    parameter = ["parameter"] if several else []
    takers = [("Likelihood", _takers)] if any(map(_takers, rows)) else []
    claim: Derived = (f"Median ({level(findings)} interval)", partial(_claim, findings))
    worth = [("Worth", _worth)] if any(map(_worth, rows)) else []
    yield tabulate(
        findings,
        PRIORS,
        "prior",
        *parameter,
        *takers,
        "definition",
        claim,
        *worth,
        rows=rows,
        note=f"{_scales(findings, rows)} {notes(row for row in rows if row.get('median') is None)}",
        terminal=True,
        place="first",
        groups=1,
    )
    weight = [("Weight in the posterior", _weight)] if any(map(_weight, rows)) else []
    if weight or (worth and notes(rows)):
        caption = "How much each prior counts."
        yield tabulate(
            findings, PRIORS, "prior", *parameter, *worth, *weight, rows=rows, caption=caption, groups=1
        )
    yield Table(
        "Where each prior comes from.",
        ["Prior", *(["Parameter"] if several else []), "Source or rationale"],
        [
            [prior, *([", ".join(distinct(own, "parameter"))] if several else []), source or NO_SOURCE]
            for (prior, source), own in sources.items()
        ],
        groups=1,
    )
    if parts := findings.rows(MIXTURE_WEIGHTS):
        before: Derived = ("Prior weight", lambda row: _share(row["prior_weight"]))
        shown = "prior", "part", "distribution", before, ("Posterior weight", _posterior_share)
        yield tabulate(findings, MIXTURE_WEIGHTS, *shown, groups=len(varying(parts)))


def _posterior_share(row: Row) -> str:
    return (_share if row["prior_weight"] in (0, 1) else wording.percent)(row["posterior_weight"])


def _with_shared_last(rows: list[Row], *columns: str) -> list[Row]:
    """List once, at the end, what all or most members of the community have alike in these columns."""
    members, parameters = len(distinct(rows, "prior")), grouped(rows, "parameter", "likelihoods")
    shared = [
        own
        for own in grouped(rows, "parameter", "likelihoods", *columns).values()
        if len(parameters[own[0]["parameter"], own[0].get("likelihoods")]) == members > 1
        and own[0].get(columns[0])  # a missing source is marked for each prior by name
        and (len(own) == members or len(own) > max(2, members / 2))
    ]
    listed = {id(row) for own in shared for row in own}
    kept = [row for row in rows if id(row) not in listed]
    if len(parameters) == 1 or not kept:
        return rows
    order = distinct(rows, "parameter")
    shared.sort(key=lambda own: order.index(own[0]["parameter"]))
    named = [own[0] | {"prior": "(all)" if len(own) == members else "(the rest)"} for own in shared]
    return kept + sorted(named, key=lambda row: row["prior"], reverse=True)


def _scales(findings: Findings, rows: list[Row]) -> str:
    logged = [name for name in distinct(rows, "parameter") if findings.label(name).scale == "log"]
    if not logged:
        return ""
    return f"Definitions for {wording.listing(logged)} are on the log scale; medians are as reported."


def _claim(findings: Findings, row: Row) -> Cell:
    if row.get("median") is None:
        return Cell("none", "muted")
    return estimate_cell(findings, row, row["parameter"])


def _takers(row: Row) -> str:
    return str(row.get("likelihoods") or "")


def _worth(row: Row) -> str:
    return "" if row.get("ess") is None else wording.worth(row["ess"], row.get("ess_unit") or "")


def _weight(row: Row) -> str:
    return "" if row.get("weight") is None else _share(row["weight"])


def _share(weight: float) -> str:
    """Unlike a posterior probability, a weight can be exactly nothing or everything."""
    return f"{weight:.0%}" if weight in (0, 1) else wording.percent(weight)


def _evidence(findings: Findings) -> Iterator[Table]:
    if not (everything := findings.rows(ANY_EVIDENCE)):
        return
    rows = everything[:PAGE_ROWS]
    columns = list(dict.fromkeys(key for row in rows for key, value in row.items() if value is not None))
    columns = [column for column in columns if column != "read_as"]
    logged = len(rows) == 1 and rows[0].get("scale") == "log"
    titles = [
        _title(column) + (" (log scale)" if logged and column in ("estimate", "se") else "")
        for column in columns
    ]
    caption = "The evidence, as it was read."
    lines = [[_as_read(row.get(column)) for column in columns] for row in rows]
    if len(rows) == 1:
        yield Table(caption, ["Item", "Value"], list(zip(titles, lines[0], strict=True)))
    else:
        yield Table(
            caption, titles, lines, groups=int(columns[0] == "study"), omitted=len(everything) - len(rows)
        )


def _title(column: str) -> str:
    return _TITLES.get(column) or column.replace("_", " ").capitalize()


def _as_read(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return wording.given(float(f"{value:.4g}") if abs(value) < 1000 else value)
    return "" if value is None else str(value)


def _likelihoods(findings: Findings) -> Iterator[Table]:
    if findings.rows(LIKELIHOODS):
        source: Derived = ("Rationale", lambda row: row.get("source") or NO_SOURCE)
        yield tabulate(findings, LIKELIHOODS, "likelihood", "definition", source, note="")


def _fits(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(FIT)):
        return

    def measure(key: str, row: Row) -> Cell:
        if key == "log_marginal":
            return marked(row, wording.NOT_AVAILABLE if row[key] is None else f"{row[key]:,.2f}")
        return Cell("" if row.get(key) is None else wording.number(row[key], 2))

    known = [key for key in ("log_marginal", "error", "pareto_k") if any(row.get(key) for row in rows)]
    measures = [(FIT.columns[key].title, partial(measure, key)) for key in known]
    reliable: Derived = ("Reliable", lambda row: "yes" if row.get("reliable") else Cell("no", "flag"))
    yield tabulate(findings, FIT, "prior", "method", *measures, reliable, groups=len(varying(rows)) - 1)
