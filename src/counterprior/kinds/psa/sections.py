"""A sheet's own part of the report: what would change the choice, its precision, and how it was read."""

from collections.abc import Iterator, Sequence

from counterprior.findings import Findings, Row, wording
from counterprior.kinds.psa.description import CLEAR_LEAD
from counterprior.kinds.psa.shifts import mean_and_tip
from counterprior.kinds.psa.tables import EVIDENCE, PRECISION, SHIFTS, STRATEGIES
from counterprior.report.document import Block, Cell, Paragraph, Section, Table
from counterprior.report.tabulate import Derived, tabulate

_LEADING = 8


def sections(findings: Findings) -> Iterator[Section]:
    shifts = findings.rows(SHIFTS)
    tipping = [row for row in shifts if row["tips_at"] is not None]
    if tipping:
        yield Section(
            "What would change the choice",
            [_tipping(findings, tipping[:_LEADING], len(shifts) - len(tipping))],
        )
    yield Section("Are there enough simulations?", list(_precision(findings)))
    blocks: list[Block] = list(_as_read(findings))
    if shifts:
        blocks.append(_inputs(findings, shifts))
    yield Section("The sheet, as it was read", blocks, "appendix")


def _tipping(findings: Findings, rows: Sequence[Row], steady: int) -> Table:
    rest = (
        f" For {wording.counted(steady, 'other input')}, no move within reach changes it." if steady else ""
    )
    return tabulate(
        findings,
        SHIFTS,
        "input",
        ("Mean", lambda row: mean_and_tip(row)[0]),
        ("Tips at", _tips_at),
        ("Move in SDs", lambda row: f"{row['distance']:+.2f}"),
        ("Then best", lambda row: row["winner"]),
        rows=rows,
        caption="How far each input's mean must move to change the choice, the nearest first.",
        note=f"One input moves at a time, with any that are correlated with it. ± is the Monte Carlo error.{rest}",
        terminal=True,
        place="first",
    )


def _tips_at(row: Row) -> str:
    if row["tips_at"] is None:
        return "not within reach"
    return f"{mean_and_tip(row)[1]} ± {wording.number(row['error'], 1)}"


def _precision(findings: Findings) -> Iterator[Block]:
    rows = findings.rows(PRECISION)

    def lead(row: Row) -> str:
        if not row["reliable"]:
            return wording.NOT_AVAILABLE
        return f"{wording.number(row['margin'])} ± {wording.number(row['margin_error'], 2)}"

    def enough(row: Row) -> Cell:
        if row["enough"] is None:
            return Cell(
                "out of reach" if row["pareto_k"] is None and row is not rows[0] else "not known", "flag"
            )
        needed = f": about {wording.rough(row['rows_needed'])} needed" if row["rows_needed"] else ""
        return Cell("yes") if row["enough"] else Cell(f"no{needed}", "flag")

    def points(row: Row) -> str:
        return f"{100 * row['p_best_error']:.1f} points" if row["reliable"] else ""

    named: list[Derived] = [("Analysis", lambda row: row["prior"])] if len(rows) > 1 else []
    yield tabulate(
        findings,
        PRECISION,
        *named,
        "effective_rows",
        ("Lead ± error", lead),
        ("Error of P(best)", points),
        ("Enough?", enough),
        caption="The Monte Carlo error of the best strategy's lead in net benefit, and of its chance.",
        note=" ".join(
            [f"Enough means a lead of at least {CLEAR_LEAD} errors."]
            + [f'"{row["prior"]}": {row["note"]}' for row in rows if row["note"]]
        ),
    )
    if len(rows) > 1:
        yield tabulate(
            findings,
            PRECISION,
            *named,
            ("Distributions", lambda row: row["changes"] or ""),
            ("Source or rationale", lambda row: row["source"] or Cell("No source stated", "flag")),
            caption="What each analysis supposes. Other inputs stay as they were drawn.",
            note="",
        )


def _as_read(findings: Findings) -> Iterator[Block]:
    row = findings.rows(EVIDENCE)[0]
    unused = f" Columns that were not used: {row['left_out']}." if row["left_out"] else ""
    yield Paragraph(
        f'From {row["source"]}: {row["read_as"]}. The comparator is "{row["comparator"]}".{unused}'
    )
    yield tabulate(findings, STRATEGIES)


def _inputs(findings: Findings, rows: Sequence[Row]) -> Table:
    def reach(row: Row) -> str:
        return wording.interval(row["lowest"], row["highest"])

    return tabulate(
        findings,
        SHIFTS,
        "input",
        "mean",
        "sd",
        ("Means within reach", reach),
        ("Tips at", _tips_at),
        caption="Every input, and the means that reweighting can reach.",
        note="",
    )
