"""The decision under each prior and likelihood, and what is lost if the wrong one is believed."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.report.document import Block, Cell, Figure, Paragraph, Section, Table
from counterprior.report.format import (
    case_titles,
    estimate_cell,
    grouped,
    level,
    notes,
    number_cell,
    percent_cell,
    varying,
)
from counterprior.stages.decision.sentences import odds

_TERMS = (
    "Regret is the expected {payoff} that an action gives up against the best one. EVPI, the expected value of "
    "perfect information, is the most that removing all uncertainty could add."
)


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows("decision")
    columns = varying(rows)
    payoff = "net benefit" if findings.rows("economics") else "utility"
    blocks: list[Block] = []
    # Where the data show no winner, no table should name one.
    if undecided := findings.rows("decision_verdict", winner=None):
        blocks.append(Paragraph(f"{undecided[0]['note']} These figures come from the priors."))
    if len(scenarios := [] if undecided else findings.rows("winners")) > 1:
        blocks.append(_scenarios(findings, scenarios, columns))
        caption = "Each action's chance of being best, and its regret, under each analysis."
        blocks.append(Figure("decision", caption, lambda: _drawings().chances_and_regrets(findings)))
        blocks.extend(_robustness(findings, payoff))
    blocks.append(_actions(rows, columns, payoff, terminal=len(scenarios) <= 1))
    if findings.has_series("decision_dials"):
        caption = "Regret along each dial. The best action is the one whose line lies at zero."
        blocks.append(Figure("decision-dials", caption, lambda: _drawings().dial_regrets(findings)))
    blocks.extend(_maps(findings))
    blocks.extend(_inputs(findings))
    yield Section("Decision", blocks)


def _scenarios(findings: Findings, rows: Sequence[Row], columns: Sequence[str]) -> Table:
    primary = rows[0]["winner"]
    fitted = any(row["log_bayes_factor"] is not None for row in rows)
    columns = columns[::-1]  # the rows come by likelihood

    def line(row: Row) -> list[str | Cell]:
        changed = row["winner"] != primary
        return [
            *(row[column] for column in columns),
            Cell(row["winner"], "strong" if changed else "plain"),
            percent_cell(row, "p_best"),
            number_cell(row, "margin"),
            number_cell(row, "regret_of_primary"),
            *([_fit(row)] if fitted else []),
        ]

    note = f'The margin is over the runner-up. Regret is what choosing "{primary}" would lose.'
    if fitted:
        note += (
            " Fit is the odds that the data give against a likelihood, beside the best-fitting one under "
            "the same prior."
        )
    if not all(row["compared"] for row in rows):
        note += " An approximation is left out of the verdict and the worst case."
    if not (verdict := findings.rows("decision_verdict")[0])["negligible_stated"]:
        note += (
            f" A regret up to {wording.number(verdict['negligible'], 2)}, a quarter of the primary EVPI, "
            "is taken as negligible."
        )
    titles = [*case_titles(columns), "Best action", "P(best)", "Margin", "Regret", *["Fit"] * fitted]
    best = "most cost-effective" if findings.rows("economics") else "best"
    caption = f"The {best} action under each analysis; the first is the primary."
    return Table(caption, titles, [line(row) for row in rows], note, terminal=True, groups=len(columns) - 1)


def _fit(row: Row) -> Cell:
    if (log_factor := row["log_bayes_factor"]) is None:
        return Cell("not comparable" if row["compared"] else "approximation", "muted")
    if log_factor == 0:
        return Cell("best")
    return Cell(f"rejected: {odds(-log_factor)}", "flag") if row["rejected"] else Cell(odds(-log_factor))


def _robustness(findings: Findings, payoff: str) -> Iterator[Block]:
    rows = sorted(findings.rows("robustness"), key=lambda row: row["worst_regret"])
    yield Table(
        "Each action across the analyses.",
        ["Action", f"Expected {payoff}, lowest to highest", "Worst-case regret", ""],
        [
            [
                row["action"],
                " to ".join(
                    dict.fromkeys(wording.number(row[f"{end}_utility"]) for end in ("lowest", "highest"))
                ),
                number_cell(row, "worst_regret"),
                Cell("minimax regret" if row["minimax_regret"] else "", "strong"),
            ]
            for row in rows
        ],
        "Minimax regret counts every analysis as equally credible, even one that the data reject: read "
        "it beside the fit.",
        terminal=True,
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
    weighted = [row for row in findings.rows("winners") if row["model_probability"] is not None]
    columns = varying(weighted)[::-1]
    yield Table(
        "The model average: the probability of each analysis.",
        [*case_titles(columns), "Log marginal likelihood", "Probability"],
        [
            [
                *(row[column] for column in columns),
                f"{row['log_marginal']:,.2f}",
                percent_cell(row, "model_probability"),
            ]
            for row in weighted
        ],
        groups=len(columns) - 1,
    )


def _actions(rows: Sequence[Row], columns: Sequence[str], payoff: str, *, terminal: bool) -> Table:
    lines: list[list[str | Cell]] = []
    columns = columns[::-1]
    for case in grouped(rows, "prior", "likelihood").values():
        for place, row in enumerate(sorted(case, key=lambda row: row["regret"] or 0)):
            figures = [
                number_cell(row, "expected_utility"),
                percent_cell(row, "p_best"),
                number_cell(row, "regret"),
            ]
            action = Cell(row["action"] or "", "strong" if row["best"] else "plain")
            lines.append(
                [
                    *(row[column] for column in columns),
                    action,
                    *figures,
                    "" if place else number_cell(row, "evpi"),
                ]
            )
    error = max((row["p_best_error"] or 0 for row in rows), default=0)
    accuracy = (
        f" The numerical error of P(best) is at most about {wording.number(100 * error, 1)} percentage points."
        * (error > 5e-4)
    )
    titles = [*case_titles(columns), "Action", f"Expected {payoff}", "P(best)", "Regret", "EVPI"]
    note = f"{_TERMS.format(payoff=payoff)}{accuracy} {notes(rows)}".strip()
    return Table(
        "Every action under each analysis, the best first.",
        titles,
        lines,
        note,
        terminal=terminal,
        groups=len(columns),
    )


def _maps(findings: Findings) -> Iterator[Figure]:
    def draw(place: int) -> Any:
        return _drawings().action_map(findings.series("decision_maps")[place])

    maps = grouped(findings.rows("decision_map"), "x_dial", "y_dial").values()
    for place, (row, *_) in enumerate(maps if findings.has_series("decision_maps") else ()):
        dials = " and ".join(findings.label(row[dial]).title for dial in ("x_dial", "y_dial"))
        yield Figure(f"decision-map-{place + 1}", f"The best action over {dials}.", partial(draw, place))


def _inputs(findings: Findings) -> Iterator[Table]:
    if rows := findings.rows("decision_inputs"):
        yield Table(
            "Uncertain inputs to the utility, independent of the evidence and of each other.",
            ["Input", "Distribution", f"Mean ({level(findings)} interval)", "Source"],
            [
                [
                    row["input"],
                    row["distribution"],
                    estimate_cell(findings, {**row, "median": row["mean"]}, row["input"]),
                    row["source"] or Cell("No source stated", "flag"),
                ]
                for row in rows
            ],
        )


def _drawings() -> ModuleType:
    from counterprior.report.figures import decision

    return decision
