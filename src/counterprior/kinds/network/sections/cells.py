"""What the sections of a network's report share."""

from functools import partial
from types import ModuleType

from counterprior.findings import Findings, Row, wording
from counterprior.kinds.network.tables import CONSISTENCY
from counterprior.report.document import Cell
from counterprior.report.format import MISSING, estimate_cell, marked

MOST_LISTED = 12
FOREST_LINES = 50


def drawings() -> ModuleType:
    from counterprior.kinds.network import figures as network

    return network


def effect_cell(findings: Findings, row: Row, part: str = "") -> Cell:
    if row.get(f"{part}median") is None:
        return MISSING
    return estimate_cell(
        findings, row | {key: row[part + key] for key in ("median", "lower", "upper")}, "effect"
    )


def p_value_cell(row: Row) -> Cell:
    cell = marked(row, wording.probability(row["p_value"]))
    return Cell(f"{cell.text} (low)", "flag") if row["flagged"] and row["reliable"] else cell


def _deviance_cell(key: str, row: Row) -> Cell:
    return MISSING if row.get("dic") is None else marked(row, f"{row[key]:,.1f}")


DEVIANCE_COLUMNS = [
    (CONSISTENCY.columns[key].title, partial(_deviance_cell, key))
    for key in ("residual_deviance", "pd", "dic")
]
