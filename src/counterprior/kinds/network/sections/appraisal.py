"""What an appraisal's submission adds: risks, subgroups, SUCRA, thresholds, and plots of deviance."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables.core import POSTERIOR
from counterprior.kinds.network import tables
from counterprior.kinds.network.sections.cells import MOST_LISTED, effect_cell
from counterprior.report.document import Block, Cell, Figure, Section, Table
from counterprior.report.format import estimate_cell, grouped, level, marked
from counterprior.report.tabulate import Derived, tabulate

_MOST_CASES = 4


def _drawings() -> ModuleType:
    from counterprior.kinds.network import appraisal_figures

    return appraisal_figures


def sections(findings: Findings, primary: Row) -> Iterator[Section]:
    yield Section("Subgroups", list(subgroups(findings, primary)))
    yield Section("Risks", list(risks(findings, primary)))
    yield Section("Thresholds", list(thresholds(findings)), place="appendix")
    yield Section("SUCRA", list(sucra(findings, primary)), place="appendix")
    yield Section("Deviance and leverage", [*leverage(findings), *deviances(findings)], place="appendix")


def risks(findings: Findings, primary: Row) -> Iterator[Table]:
    rows = [
        row for row in findings.rows(POSTERIOR, prior=primary["prior"]) if row["quantity"].startswith("risk[")
    ]
    if rows:
        by_treatment = grouped(rows, "quantity")
        yield Table(
            f'The risk on each treatment under "{primary["prior"]}": posterior median and '
            f"{level(findings)} credible interval.",
            ["Treatment", *grouped(rows, "likelihood")],
            [
                [name.removeprefix("risk[")[:-1], *(estimate_cell(findings, row) for row in own)]
                for name, own in by_treatment.items()
            ],
        )


def subgroups(findings: Findings, primary: Row) -> Iterator[Table]:
    for covariate, rows in grouped(findings.rows(tables.SUBGROUPS, **primary), "covariate").items():
        title, usual = findings.label("effect").title, rows[0]["subgroup"]
        contrast = "ratio to" if findings.label("effect").scale == "log" else "difference from"
        loose = not all(row["identified"] for row in rows)
        yield tabulate(
            findings,
            tables.SUBGROUPS,
            "treatment",
            "subgroup",
            (title, partial(_subgroup_cell, findings)),
            (f"Interaction: {contrast} {usual}", partial(_interaction_cell, findings)),
            rows=[row for own in grouped(rows, "treatment").values() for row in own],
            caption=f'{title} against {rows[0]["comparator"]} by {covariate}, under "{primary["prior"]}": posterior '
            f"median and {level(findings)} credible interval.",
            note="An effect is set by the prior if the studies in its subgroup do not bound it."
            if loose
            else "",
            groups=1,
            terminal=True,
        )


def _subgroup_cell(findings: Findings, row: Row) -> Cell:
    return effect_cell(findings, row) if row["identified"] else Cell("set by the prior", "flag")


def _interaction_cell(findings: Findings, row: Row) -> str | Cell:
    known = row["identified"] and row.get("interaction_median") is not None
    return effect_cell(findings, row, "interaction_") if known else ""


def sucra(findings: Findings, primary: Row) -> Iterator[Table]:
    if not (rows := findings.rows(tables.RANKING, prior=primary["prior"])):
        return
    likelihoods = list(grouped(rows, "likelihood"))[:_MOST_CASES]
    first = "best" if findings.provenance.get("better") else "lowest"
    yield Table(
        f'The surface under the cumulative ranking curve (SUCRA), under "{primary["prior"]}".',
        ["Treatment", *(likelihoods if likelihoods[1:] else ["SUCRA"])],
        [
            [treatment, *(marked(row, f"{row['sucra']:.2f}") for row in own[:_MOST_CASES])]
            for treatment, own in grouped(rows, "treatment").items()
        ],
        f"It is 1 for a treatment that is surely the {first}, and 0 for one that is surely last. It says nothing "
        "of how far apart the treatments are.",
    )


def thresholds(findings: Findings) -> Iterator[Block]:
    ordered = sorted(findings.rows(tables.THRESHOLDS), key=lambda row: row["distance"] or float("inf"))
    if not ordered or not tables.has_leader(
        findings, {key: ordered[0][key] for key in ("prior", "likelihood")}
    ):
        return
    label = findings.label("effect")
    for name, subject, rows in (
        (
            "thresholds",
            "the direct evidence on each comparison",
            [row for row in ordered if not row["study"]],
        ),
        ("study-thresholds", "each study's result", [row for row in ordered if row["study"]]),
    ):
        if not (shown := rows[:MOST_LISTED]):
            continue
        best, some = (
            shown[0]["best"],
            f" The nearest {len(shown)} of {len(rows):,}." if rows[len(shown) :] else "",
        )
        arms = " In a multi-arm study, the arm that is named first moves." if shown[0]["study"] else ""
        columns: list[Derived] = [
            ("Result", _result_name),
            (
                f"{label.title} ({level(findings)} CI)",
                lambda row: wording.estimate(row["estimate"], row["lower"], row["upper"], label),
            ),
            ("The best changes below", partial(_threshold_cell, findings, "lower")),
            ("The best changes above", partial(_threshold_cell, findings, "upper")),
        ]
        yield tabulate(
            findings,
            tables.THRESHOLDS,
            *columns,
            rows=shown,
            caption=f"How far {subject} can move before {best} loses the best expected effect, and to which treatment.",
            note=f'Under "{shown[0]["prior"]}", on this outcome alone, and moving one result at a time. '
            f"A threshold marked * lies within the result's own interval.{arms}{some}",
        )
        yield Figure(
            name,
            f"Thresholds for {subject}, with its {level(findings)} interval. Within the band, {best} keeps the best "
            f"expected effect; past its end, the treatment named there has it. A diamond marks an interval that "
            f"leaves the band.{some}",
            partial(_threshold_figure, findings, shown),
        )


def _result_name(row: Row) -> str:
    pair = f"{row['treatment']} vs {row['comparator']}"
    return f"{row['study']}: {pair}" if row["study"] else pair


def _threshold_cell(findings: Findings, side: str, row: Row) -> Cell:
    if row[f"{side}_best"] is None:
        return Cell("none found", "muted")
    threshold = row[f"{side}_threshold"]
    text = f"{wording.amount(threshold, findings.label('effect'))}, to {row[f'{side}_best']}"
    return Cell(f"{text}*", "flag") if row["lower"] < threshold < row["upper"] else Cell(text)


def _threshold_figure(findings: Findings, rows: list[Row]) -> Any:
    return _drawings().thresholds(findings, rows, [_result_name(row) for row in rows])


def leverage(findings: Findings) -> Iterator[Figure]:
    if rows := findings.rows(tables.LEVERAGE):
        yield Figure(
            "leverage",
            f'Leverage against deviance residual under "{rows[0]["prior"]}", for each arm or study of contrasts. The '
            "curves mark contributions to DIC of 1, 2 and 3; a diamond lies outside the last, and fits poorly.",
            lambda: _drawings().leverage(findings),
        )


def deviances(findings: Findings) -> Iterator[Figure]:
    if rows := findings.rows(tables.STUDY_DEVIANCE, reliable=True):
        yield Figure(
            "deviance",
            "Each study's residual deviance, with and without consistency. A diamond marks a study whose deviance "
            "falls by more than 2 without it.",
            lambda: _drawings().deviances(rows),
        )
