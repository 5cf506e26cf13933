"""What further research could be worth: about each input, and as a new trial."""

from collections.abc import Iterator, Sequence
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.decision import DECISION_INPUTS, ECONOMICS
from counterprior.findings.tables.information import SAMPLE_INFORMATION, VALUE_OF_INFORMATION
from counterprior.report.document import Block, Figure, Section, Table
from counterprior.report.format import grouped, varying
from counterprior.report.tabulate import Derived, case_columns, tabulate

_LEADING = 8
_EVPPI = (
    "EVPPI, the expected value of partial perfect information, is the most that research on these inputs alone "
    "could add for each patient. The values do not add up to the EVPI."
)
_PEOPLE = " The population is all patients over the horizon, less any discount on later years."


def sections(findings: Findings) -> Iterator[Section]:
    blocks: list[Block] = []
    rows, trials = findings.rows(VALUE_OF_INFORMATION), findings.rows(SAMPLE_INFORMATION)
    if any(row["evppi"] for row in rows):
        caption = "What it would be worth to know each input exactly, with twice the Monte Carlo error."
        blocks += [_leading(findings, rows), Figure("evppi", caption, lambda: _draw(findings))]
    if rows:
        blocks.append(_all(findings, rows))
    if trials:
        blocks.append(_trials(findings, trials))
    # Without costs or inputs, the values are in the outcome's units and only a statistician will want them.
    priced = trials or findings.rows(ECONOMICS) or findings.rows(DECISION_INPUTS)
    yield Section("What is worth finding out", blocks, "body" if priced else "appendix")


def _leading(findings: Findings, rows: Sequence[Row]) -> Table:
    own = next(iter(grouped(rows, "prior", "likelihood").values()))
    shown = [row for row in own if row["evppi"] > 0][:_LEADING] or own[:1]
    by_input = grouped(rows, "inputs")

    def span(row: Row) -> str:
        values = [each["evppi"] for each in by_input[row["inputs"]]]
        return " to ".join(dict.fromkeys(wording.number(end(values), 2) for end in (min, max)))

    across: list[Derived] = [("Across the analyses", span)] if len(own) < len(rows) else []
    rest = len(own) - len(shown)
    return tabulate(
        findings,
        VALUE_OF_INFORMATION,
        "inputs",
        *_worth(own[0], "evppi"),
        *across,
        rows=shown,
        caption=f"The inputs most worth knowing. Knowing everything is worth {_in_all(own[0])}.",
        note=_EVPPI
        + (_PEOPLE if own[0]["people"] else "")
        + (f" The appendix has {rest:,} more." if rest else ""),
        terminal=bool(findings.rows(ECONOMICS)),
    )


def _all(findings: Findings, rows: Sequence[Row]) -> Table:
    cases = case_columns(varying(rows)[::-1])
    note = "An EVPPI of 0 means that knowing the input would not change the choice, as far as these draws can tell."
    shown: list[str | Derived] = [*cases, "inputs", *_worth(rows[0], "evppi")]
    caption = "The EVPPI of every input under each analysis."
    return tabulate(
        findings,
        VALUE_OF_INFORMATION,
        *shown,
        caption=caption,
        note=note,
        groups=len(cases),
        place="appendix",
    )


def _trials(findings: Findings, rows: Sequence[Row]) -> Table:
    cases = case_columns(varying(rows)[::-1])
    return tabulate(
        findings,
        SAMPLE_INFORMATION,
        *cases,
        "patients",
        *_worth(rows[0], "evsi"),
        caption=f'What a new two-arm trial that estimates "{rows[0]["effect"]}" would be worth.',
        note="EVSI, the expected value of sample information, is for each patient whom the choice affects. Set "
        "the population's against the cost of the trial.",
        groups=len(cases),
    )


def _worth(first: Row, column: str) -> list[Derived]:
    def value(row: Row) -> str:
        error = f" ± {wording.number(row['error'], 1)}" if row["error"] else ""
        return wording.number(row[column], 2 if row["error"] > row[column] / 30 else 3) + error

    def share(row: Row) -> str:
        return "" if row["share"] is None else f"{row['share']:.0%}"

    columns: list[Derived] = [(f"{column.upper()} ± error", value), ("Share of EVPI", share)]
    if first["people"]:
        columns.append(("For the population", lambda row: wording.rough(row[f"population_{column}"])))
    return columns


def _in_all(row: Row) -> str:
    each = f"{wording.number(row['evpi'])} a patient"
    if not row["people"]:
        return each
    return f"{each}, or {wording.rough(row['population_evpi'])} for {row['people']:,.0f} patients"


def _draw(findings: Findings) -> Any:
    from counterprior.report.figures.information import ranked_bars

    return ranked_bars(findings)
