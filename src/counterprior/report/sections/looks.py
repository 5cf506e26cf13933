"""A design's interim looks, as a monitoring committee needs them: the rules, the boundaries and each stop's chance."""

from collections.abc import Iterator
from functools import partial

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.design import DESIGN_SCENARIOS, LOOK_BOUNDARIES, LOOKS, STOPPING_RULES
from counterprior.report.document import Block, Table
from counterprior.report.format import grouped
from counterprior.report.layout import PAGE_ROWS
from counterprior.report.tabulate import tabulate
from counterprior.stages.design.summary import compared_designs, error_rate

_MOST_ROWS = 40
_ENDS = ("lowest", "highest", "futile_up_to", "futile_from")


def look_blocks(findings: Findings) -> Iterator[Block]:
    """Nothing for a design with one analysis. The chances and boundaries are those of the first that borrows."""
    if not findings.rows(STOPPING_RULES):
        return
    prior, scenario = compared_designs(findings)[0]["prior"], findings.rows(DESIGN_SCENARIOS)[0]
    looks = findings.rows(LOOKS, prior=prior)
    columns = [
        (column.title + ("" if name.endswith("null") else " at the target"), partial(_chance, name))
        for name, column in LOOKS.columns.items()
        if name.startswith(("success", "futility")) and any(row[name] for row in looks)
    ]
    yield Table(
        "When the trial stops.",
        ["Look", "Size", "For success, if", "For futility, if"],
        [[str(row["look"]), _size(row, scenario), *_rules(findings, row["look"])] for row in looks],
    )
    caption = f'The chance of each stop under "{prior}"' + (
        ", with no drift." if scenario["arms"] == 2 else "."
    )
    yield tabulate(findings, LOOKS, "look", *columns, rows=looks, caption=caption, terminal=True)
    yield from _boundaries(findings, prior, looks, scenario)


def _chance(name: str, row: Row) -> str:
    return error_rate(row[name]) if row[name] else "–"


def _size(look: Row, scenario: Row) -> str:
    if look["n"] is None:
        return f"{wording.number(100 * look['share'])}% of the information"
    if scenario["arms"] == 1:
        return f"{wording.given(look['n'])} {scenario['size_unit']}"
    return f"{wording.given(look['n_treatment'])} on treatment, {wording.given(look['n_control'])} on control"


def _rules(findings: Findings, look: int) -> tuple[str, str]:
    success, futility = (
        findings.rows(STOPPING_RULES, look=look, stop=stop) for stop in ("success", "futility")
    )
    met = " and ".join(f"P({row['conclusion']}) > {row['limit']:.12g}" for row in success)
    missed = " or ".join(
        f"P({row['conclusion'] or 'final success'}) < {row['limit']:.12g}" for row in futility if row["limit"]
    )
    return "–" if any(row["limit"] == 1 for row in success) else met, missed or "–"


def _boundaries(findings: Findings, prior: str, looks: list[Row], scenario: Row) -> Iterator[Table]:
    what = "events" if scenario["counts"] else "estimate" if scenario["arms"] == 1 else "mean"
    stops = ["Success", "Futility"]
    if scenario["arms"] == 1:
        rows = findings.rows(LOOK_BOUNDARIES, prior=prior)
        cells = [
            [str(look["look"]), _size(look, scenario), *_regions(row, scenario, findings)]
            for look, row in zip(looks, rows, strict=True)
        ]
        yield Table(
            f'The {what} with which the trial stops under "{prior}".', ["Look", "Size", *stops], cells
        )
        return
    by_look = grouped(findings.rows(LOOK_BOUNDARIES, prior=prior), "look")
    for look, rows in zip(looks, by_look.values(), strict=True):
        # A committee needs the row of the very count that it sees, so counts are never thinned.
        shown = rows[:PAGE_ROWS] if scenario["counts"] else rows[:: -(-len(rows) // _MOST_ROWS)]
        yield Table(
            f"Look {look['look']} ({_size(look, scenario)}): the {what} on treatment with which the trial stops "
            f'under "{prior}".',
            [f"{what.capitalize()} on control", *stops],
            [[wording.number(row["control"], 4), *_regions(row, scenario, findings)] for row in shown],
            note="The Excel and JSON results hold every row, under every prior.",
            omitted=len(rows) - len(shown) if scenario["counts"] else 0,
            place="appendix",
        )


def _regions(row: Row, scenario: Row, findings: Findings) -> tuple[str, str]:
    def worded(value: float) -> str:
        if scenario["counts"]:
            return wording.number(value)
        label = findings.label("truth")
        return wording.number(wording.reported(value, label), 4) + ("%" if label.percent else "")

    lowest, highest, up_to, start = (row[end] for end in _ENDS)
    if lowest is None:
        success = "–"
    elif highest == float("inf"):
        success = f"≥ {worded(lowest)}"
    else:
        success = (
            f"≤ {worded(highest)}" if lowest == -float("inf") else f"{worded(lowest)} to {worded(highest)}"
        )
    futile = [f"{sign} {worded(end)}" for sign, end in (("≤", up_to), ("≥", start)) if end is not None]
    return success, " or ".join(futile) or "–"
