"""Cost-effectiveness under each prior and likelihood."""

from collections.abc import Iterator, Sequence
from types import ModuleType

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.decision import ECONOMICS
from counterprior.report.document import Figure, Section, Table
from counterprior.report.format import distinct, grouped, level, number_cell
from counterprior.report.sections.decision import by_analysis
from counterprior.report.tabulate import tabulate


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows(ECONOMICS)
    plane = (
        f'The cost-effectiveness plane: draws of incremental cost and effect against "{rows[0]["comparator"]}". '
        "Large markers are the means. Under the dashed line an action beats that comparator; the most extreme "
        "draws lie off the plot."
    )
    chance = "The chance of being the most cost-effective action, against willingness to pay."
    value = "The expected value of perfect information for each patient, against willingness to pay."
    figures = [
        Figure("acceptability", chance, lambda: _drawings().acceptability(findings), place="first"),
        Figure("evpi", value, lambda: _drawings().evpi(findings), place="appendix"),
    ]
    if findings.has_series("plane"):  # a stored result has no draws
        figures.insert(0, Figure("cost-effectiveness-plane", plane, lambda: _drawings().plane(findings)))
    yield Section("Cost-effectiveness", [_incremental(findings, rows), _frontier(findings, rows), *figures])


def _incremental(findings: Findings, rows: Sequence[Row]) -> Table:
    def net_benefit(row: Row) -> str:
        return wording.estimate(*(row[f"incremental_net_benefit{end}"] for end in ("", "_lower", "_upper")))

    first, note = rows[0], "The ICER is the extra cost of each extra unit of effect."
    if any(row["icer"] and row["incremental_effect"] < 0 for row in rows):
        note += ' "Saved" marks a saving for each unit lost, where higher is better.'
    return tabulate(
        findings,
        ECONOMICS,
        *(cases := by_analysis(rows)),
        "action",
        ("Extra cost", lambda row: number_cell(row, "incremental_cost")),
        (f"Extra {first['effect_unit'] or 'effect'}", lambda row: number_cell(row, "incremental_effect")),
        ("ICER", _icer),
        (f"Mean extra net benefit ({level(findings)} CrI)", net_benefit),
        rows=[row for row in rows if row["action"] != row["comparator"]],
        caption=f'Expected increments over "{first["comparator"]}", at a willingness to pay of '
        f"{wording.given(first['willingness_to_pay'])}.",
        note=note,
        groups=len(cases),
        terminal=_two_actions(rows),
        place="first" if _two_actions(rows) else "body",
    )


def _two_actions(rows: Sequence[Row]) -> bool:
    """With more, an ICER against the comparator decides nothing, and the fully incremental table leads."""
    return len(distinct(rows, "action")) == 2


def _icer(row: Row) -> str:
    cost, effect = row["incremental_cost"], row["incremental_effect"]
    if row["icer"] is not None:
        return wording.number(row["icer"]) + (" (saved)" if effect < 0 else "")
    return "" if cost == effect == 0 else "dominates" if effect > 0 or cost < 0 else "dominated"


def _frontier(findings: Findings, rows: Sequence[Row]) -> Table:
    def place(row: Row) -> str:
        icer = row["frontier_icer"]
        return row["status"] if icer is None else f"{wording.number(icer)} against {row['frontier_against']}"

    analyses = grouped(rows, "prior", "likelihood").values()
    return tabulate(
        findings,
        ECONOMICS,
        *(cases := by_analysis(rows)),
        "action",
        "cost",
        (rows[0]["effect_unit"] or "Effect", lambda row: number_cell(row, "effect", 4)),
        ("ICER", place),
        "p_best",
        rows=[row for each in analyses for row in sorted(each, key=lambda row: row["cost"])],
        caption="Fully incremental analysis: the actions from cheapest to dearest.",
        note="A dominated action costs more and does less than another; an extendedly dominated one, than a "
        "mix of two others.",
        terminal=not _two_actions(rows),
        place="appendix" if _two_actions(rows) else "first",
        groups=len(cases),
    )


def _drawings() -> ModuleType:
    from counterprior.report.figures import economics

    return economics
