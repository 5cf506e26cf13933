"""An adjusted network's marginal effects, interactions and integration error."""

from collections.abc import Iterator
from functools import partial

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.network import tables
from counterprior.kinds.network.sections.cells import effect_cell
from counterprior.report.document import Section
from counterprior.report.format import level, marked
from counterprior.report.tabulate import Derived, tabulate


def sections(findings: Findings, primary: Row) -> Iterator[Section]:
    blocks = []
    if rows := findings.rows(tables.MARGINAL, **primary):
        rates = bool(findings.rows(POSTERIOR, quantity=f"rate[{rows[0]['treatment']}]"))
        scale, title = (1, "Rate") if rates else (100, "Risk, %")

        def risk(row: Row) -> str:
            return wording.estimate(*(scale * row[key] for key in ("risk", "risk_lower", "risk_upper")))

        effect = partial(effect_cell, findings)
        columns: list[Derived] = [
            (title, lambda row: marked(row, risk(row))),
            (
                f"Marginal {findings.label('effect').title.lower()}",
                lambda row: "" if row.get("median") is None else effect(row),
            ),
        ]
        caption = (
            f'Averaged over the patients of {rows[0]["study"]}, under "{primary["prior"]}": posterior median and '
            f"{level(findings)} credible interval."
        )
        keys = ["treatment", "outcome"] if rows[0]["outcome"] else ["treatment"]
        blocks.append(
            tabulate(findings, tables.MARGINAL, *keys, *columns, rows=rows, caption=caption, place="body")
        )
    for table in tables.INTERACTIONS, tables.INTEGRATION:
        if findings.rows(table):
            blocks.append(tabulate(findings, table, place="appendix"))
    if blocks:
        yield Section("Adjustment", blocks)
