"""A fitted model's draws: sensitivity by quantity, the estimates under scaling, and convergence."""

from collections.abc import Iterator, Sequence
from types import ModuleType

from counterprior.checks.power_scaling import Diagnosis, diagnosis_of
from counterprior.checks.refits import COMPONENTS
from counterprior.findings import Findings, Row, wording
from counterprior.findings.monte_carlo import KEY, with_error
from counterprior.findings.tables.checks import CHECKS, VERDICTS
from counterprior.findings.tables.core import FIT, POSTERIOR
from counterprior.kinds.draws.tables import CONVERGENCE, EVIDENCE, SCALED, TERMS, TRUSTED_POWERS
from counterprior.report.document import Block, Cell, Figure, Section, Table
from counterprior.report.format import MISSING, UNRELIABLE, distinct, grouped, notes
from counterprior.report.sections.power_scaling import scaling_figures

_MOST_ROWS = 200
_FOREST_LINES = 36
_DIAGNOSES = {
    Diagnosis.CONFLICT: "prior-data conflict?",
    Diagnosis.SENSITIVE: "sensitive to the prior",
    Diagnosis.WEAK_LIKELIHOOD: "strong prior or weak likelihood?",
}


def sections(findings: Findings) -> Iterator[Section]:
    yield Section(
        "Sensitivity to scaling",
        [*_sensitivity(findings), *_scaled(findings), *_figures(findings)],
        "appendix",
    )
    yield Section("Convergence", list(_convergence(findings)), "appendix")


def _sensitivity(findings: Findings) -> Iterator[Block]:
    primary = {key: findings.rows(FIT)[0][key] for key in ("prior", "likelihood")}
    rows = [row for row in findings.rows(CHECKS, **primary) if "pareto_k" in row]
    pairs = [
        {row["statistic"].partition("_")[0]: row for row in own} for own in grouped(rows, "quantity").values()
    ]
    if not any(row["value"] is not None for row in rows):
        return
    pairs.sort(key=lambda pair: [-(pair.get(component, {}).get("value") or 0) for component in COMPONENTS])
    shown = pairs[:_MOST_ROWS]
    unknown = {row["quantity"] for row in findings.rows(VERDICTS, **primary, prior_known=False)}
    evidence = findings.rows(EVIDENCE)[0]
    scaled = [
        f"{component.capitalize()} scaled: {evidence[f'{component}_terms']}{_reach(findings, rows, component)}."
        for component in COMPONENTS
        if evidence[f"{component}_terms"]
    ]
    if left := [row["term"] for row in findings.rows(TERMS, scaled=False)]:
        scaled.append(f"Other saved terms, which were not added to these: {wording.listing(left)}.")
    missing = notes(row for pair in shown for row in pair.values() if row["value"] is None)
    among = (
        f" The {len(shown)} most sensitive of {len(pairs):,} are listed." if len(pairs) > len(shown) else ""
    )
    yield Table(
        f"Power-scaling sensitivity ± Monte Carlo error, most sensitive first. From 0.05 it matters.{among}",
        ["Quantity", "Prior", "Likelihood", "Diagnosis"],
        [_sensitivity_cells(findings, pair, unknown) for pair in shown],
        note=" ".join([*scaled, missing]).strip(),
        terminal=True,
        place="first",
    )


def _reach(findings: Findings, rows: Sequence[Row], component: str) -> str:
    k = next((row["pareto_k"] for row in rows if row["statistic"] == f"{component}_sensitivity"), None)
    parts = [] if k is None else [f"Pareto k {k:.2f}"]
    for row in findings.rows(TRUSTED_POWERS, component=component):
        parts += [f"powers {row['lowest']:g} to {row['highest']:g} can be trusted"] if row["lowest"] else []
    return f"; {', '.join(parts)}" if parts else ""


def _sensitivity_cells(findings: Findings, pair: dict[str, Row], unknown: set[str]) -> list[str | Cell]:
    def cell(row: Row | None) -> Cell:
        if row is None or row["value"] is None:
            return MISSING
        return Cell(f"{row['value']:.3f}" + (f" ± {row['error']:.3f}" if round(row["error"] or 0, 3) else ""))

    prior, likelihood = (pair.get(component) for component in COMPONENTS)
    if prior is None or prior["value"] is None:
        diagnosis = MISSING
    elif prior["flagged"]:
        diagnosis = Cell(_DIAGNOSES[diagnosis_of(likelihood)], "flag")
    elif prior["quantity"] in unknown:
        diagnosis = Cell("own prior not known", "muted")
    else:
        diagnosis = Cell("not flagged", "muted")
    return [
        findings.label(next(iter(pair.values()))["quantity"]).title,
        cell(prior),
        cell(likelihood),
        diagnosis,
    ]


def _scaled(findings: Findings) -> Iterator[Table]:
    if not (rows := findings.rows(SCALED)):
        return
    own = findings.rows(POSTERIOR, prior=rows[0]["prior"], likelihood=rows[0]["likelihood"])
    fitted = {row["quantity"]: row for row in own}
    by_quantity = grouped(rows, "quantity")

    def cell(row: Row, binary: bool) -> Cell:
        if not row["reliable"]:
            return UNRELIABLE
        if row["mean"] is None:
            return MISSING
        mean = with_error((wording.percent if binary else wording.number)(row["mean"]), row.get("mean_error"))
        if not binary:
            return Cell(f"{mean} ({with_error(wording.number(row['sd'], 2), row.get('sd_error'))})")
        change = row.get("probability_change")
        return Cell(mean + ("" if change is None else f" ({100 * change:+.1f})"))

    lines = [
        [
            name,
            *(
                cell(row, any(each["probability_change"] is not None for each in own))
                for row in (fitted[name], *own)
            ),
        ]
        for name, own in by_quantity.items()
    ]
    key = KEY
    if any(row["probability_change"] is not None for row in rows):
        key += " A 0/1 quantity shows its probability (change in percentage points)."
    yield Table(
        "Posterior mean (SD) when the prior or the likelihood counts for less (power 0.8) or more (1.25).",
        [
            "Quantity",
            "As fitted",
            *(
                f"{row['component'].capitalize()} {row['power']:g}"
                for row in next(iter(by_quantity.values()))
            ),
        ],
        lines,
        note=f"{key} {notes(rows)}".strip(),
    )


def _figures(findings: Findings) -> Iterator[Block]:
    yield from scaling_figures(findings)
    if findings.has_series("static"):
        yield Figure(
            "static",
            "Static sensitivity: the leading quantity against the variables that it depends on most. A prior "
            "that moved one of these would move the quantity along that trend.",
            lambda: _drawings().static(findings),
        )
    posterior = findings.rows(POSTERIOR)
    if findings.has_series("curves") and 1 < len(distinct(posterior, "prior")) <= _FOREST_LINES:
        yield Figure(
            "forest",
            "Posterior median and credible interval of the leading quantity under each prior.",
            lambda: _drawings().prior_forest(findings),
            place="first",
        )


def _convergence(findings: Findings) -> Iterator[Block]:
    rows = sorted(findings.rows(CONVERGENCE), key=lambda row: -(row["rhat"] or 0))
    yield Table(
        "Convergence, the worst first. R-hat should be at most 1.01, and effective samples at least 400.",
        ["Variable", "R-hat", "Effective sample, bulk", "Effective sample, tails"],
        [
            [
                row["quantity"],
                MISSING if row["rhat"] is None else f"{row['rhat']:.3f}",
                *(
                    MISSING if row[column] is None else f"{row[column]:,.0f}"
                    for column in ("ess_bulk", "ess_tail")
                ),
            ]
            for row in rows[:40]
        ],
        note=f"{notes(rows[:40])} {'The Excel and JSON results hold the rest.' if len(rows) > 40 else ''}".strip(),
    )


def _drawings() -> ModuleType:
    from counterprior.kinds.draws import figures as draws

    return draws
