"""The decision under each prior and likelihood, and what is lost if the wrong one is believed."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.findings.tables import decision as tables
from counterprior.report.document import Block, Cell, Figure, Paragraph, Place, Section, Table
from counterprior.report.format import estimate_cell, grouped, level, notes, number_cell, varying
from counterprior.report.tabulate import Derived, case_columns, tabulate
from counterprior.stages.decision.sentences import odds

_TERMS = (
    "Regret is the expected {payoff} that an action gives up against the best one. EVPI, the expected value of "
    "perfect information, is the most that removing all uncertainty could add."
)


def sections(findings: Findings) -> Iterator[Section]:
    payoff = "net benefit" if findings.rows(tables.ECONOMICS) else "utility"
    blocks: list[Block] = []
    # Where the data show no winner, no table should name one.
    if undecided := findings.rows(tables.DECISION_VERDICT, winner=None):
        blocks.append(Paragraph(f"{undecided[0]['note']} These figures come from the priors.", place="first"))
    if len(scenarios := [] if undecided else findings.rows(tables.WINNERS)) > 1:
        blocks.append(_scenarios(findings, scenarios))
        caption = "Each action's chance of being best, and its regret. The framed one is best on average."
        place: Place = "appendix" if findings.rows(tables.ECONOMICS) else "first"
        blocks.append(
            Figure("decision", caption, lambda: _drawings().chances_and_regrets(findings), place=place)
        )
        blocks.extend(_robustness(findings, payoff))
    blocks.append(_actions(findings, payoff, main=len(scenarios) <= 1))
    if findings.has_series("decision_dials"):
        caption = "Regret along each dial. The best action is the one whose line lies at zero."
        blocks.append(
            Figure("decision-dials", caption, lambda: _drawings().dial_regrets(findings), place="body")
        )
    blocks.extend(_maps(findings))
    blocks.extend(_inputs(findings))
    yield Section("Decision", blocks, "appendix")


def by_analysis(rows: Sequence[Row]) -> list[Derived]:
    """Whichever of the likelihood and the prior vary, in that order, since the rows come by likelihood."""
    return case_columns(varying(rows)[::-1])


def _scenarios(findings: Findings, rows: Sequence[Row]) -> Table:
    primary, cases = rows[0]["winner"], by_analysis(findings.rows(tables.DECISION))
    shown: list[str | Derived] = [
        *cases,
        ("Best action", lambda row: Cell(row["winner"], "plain" if row["winner"] == primary else "strong")),
        "p_best",
        "margin",
        ("Regret", lambda row: number_cell(row, "regret_of_primary")),
    ]
    note = f'The margin is over the runner-up. Regret is what choosing "{primary}" would lose.'
    if any(row["log_bayes_factor"] is not None for row in rows):
        shown.append(("Fit", _fit))
        note += (
            " Fit is the odds that the data give against a likelihood, beside the best-fitting one under "
            "the same prior."
        )
    if not all(row["compared"] for row in rows):
        note += " An approximation is left out of the verdict and the worst case."
    if not (verdict := findings.rows(tables.DECISION_VERDICT)[0])["negligible_stated"]:
        note += (
            f" A regret up to {wording.number(verdict['negligible'], 2)}, a quarter of the primary EVPI, "
            "is taken as negligible."
        )
    best = "most cost-effective" if findings.rows(tables.ECONOMICS) else "best"
    caption = f"The {best} action under each analysis; the first is the primary."
    return tabulate(
        findings,
        tables.WINNERS,
        *shown,
        caption=caption,
        note=note,
        terminal=True,
        place="first",
        groups=len(cases) - 1,
    )


def _fit(row: Row) -> Cell:
    if (log_factor := row["log_bayes_factor"]) is None:
        return Cell("not comparable" if row["compared"] else "approximation", "muted")
    if log_factor == 0:
        return Cell("best")
    return Cell(f"rejected: {odds(-log_factor)}", "flag") if row["rejected"] else Cell(odds(-log_factor))


def _robustness(findings: Findings, payoff: str) -> Iterator[Block]:
    rows = sorted(findings.rows(tables.ROBUSTNESS), key=lambda row: row["worst_regret"])

    def span(row: Row) -> str:
        return " to ".join(
            dict.fromkeys(map(wording.number, (row["lowest_utility"], row["highest_utility"])))
        )

    yield tabulate(
        findings,
        tables.ROBUSTNESS,
        "action",
        (f"Expected {payoff}, lowest to highest", span),
        "worst_regret",
        ("", lambda row: Cell("minimax regret" if row["minimax_regret"] else "", "strong")),
        rows=rows,
        note="Minimax regret counts every analysis as equally credible, even one that the data reject: read "
        "it beside the fit.",
        place="body",
    )
    if rows[0]["model_average"] is None:
        yield Paragraph(rows[0]["note"], "muted")
        return
    ranked = sorted(rows, key=lambda row: -row["model_average"])
    utilities = [f'{wording.number(row["model_average"])} for "{row["action"]}"' for row in ranked]
    yield Paragraph(
        "The model average answers a different question: what to do if exactly one of these analyses is "
        "right, all were equally likely beforehand, and the data are to say which. It can hide a "
        "disagreement, and its weights depend on how wide each prior is. It favours "
        f'"{ranked[0]["action"]}": the expected {payoff} is {wording.listing(utilities)}.'
    )
    weighted = [row for row in findings.rows(tables.WINNERS) if row["model_probability"] is not None]
    yield tabulate(
        findings,
        tables.WINNERS,
        *(cases := by_analysis(weighted)),
        ("Log marginal likelihood", lambda row: f"{row['log_marginal']:,.2f}"),
        "model_probability",
        rows=weighted,
        caption="The model average: the probability of each analysis.",
        groups=len(cases) - 1,
    )


def _actions(findings: Findings, payoff: str, *, main: bool) -> Table:
    rows, note = findings.rows(tables.DECISION), _TERMS.format(payoff=payoff)
    if (error := max((row["p_best_error"] or 0 for row in rows), default=0)) > 5e-4:
        note += f" The numerical error of P(best) is at most about ±{wording.number(100 * error, 1)}%."
    ranked = [
        row | {"first": place == 0}
        for case in grouped(rows, "prior", "likelihood").values()
        for place, row in enumerate(sorted(case, key=lambda row: row["regret"] or 0))
    ]
    return tabulate(
        findings,
        tables.DECISION,
        *(cases := by_analysis(rows)),
        ("Action", lambda row: Cell(row["action"] or "", "strong" if row["best"] else "plain")),
        (f"Expected {payoff}", lambda row: number_cell(row, "expected_utility")),
        "p_best",
        "regret",
        ("EVPI", lambda row: number_cell(row, "evpi") if row["first"] else ""),
        rows=ranked,
        caption="Every action under each analysis, the best first.",
        note=f"{note} {notes(rows)}".strip(),
        terminal=main,
        place="first" if main else None,
        groups=len(cases),
    )


def _maps(findings: Findings) -> Iterator[Figure]:
    def draw(place: int) -> Any:
        return _drawings().action_map(findings.series("decision_maps")[place])

    maps = grouped(findings.rows(tables.DECISION_MAP), "x_dial", "y_dial").values()
    for place, (row, *_) in enumerate(maps if findings.has_series("decision_maps") else ()):
        dials = " and ".join(findings.label(row[dial]).title for dial in ("x_dial", "y_dial"))
        yield Figure(
            f"decision-map-{place + 1}", f"The best action over {dials}.", partial(draw, place), place="body"
        )


def _inputs(findings: Findings) -> Iterator[Table]:
    def mean(row: Row) -> Cell:
        return estimate_cell(findings, {**row, "median": row["mean"]}, row["input"])

    if findings.rows(tables.DECISION_INPUTS):
        source: Derived = "Source", lambda row: row["source"] or Cell("No source stated", "flag")
        means = f"Mean ({level(findings)} interval)", mean
        yield tabulate(findings, tables.DECISION_INPUTS, "input", "distribution", means, source)


def _drawings() -> ModuleType:
    from counterprior.report.figures import decision

    return decision
