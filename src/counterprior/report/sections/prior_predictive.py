"""The data that each prior expects, beside the data that were seen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.tables.core import PRIOR_PREDICTIVE
from counterprior.report.document import Figure, Section, Table

if TYPE_CHECKING:
    import matplotlib.figure


def sections(findings: Findings) -> Iterator[Section]:
    rows = findings.rows(PRIOR_PREDICTIVE)
    label = Label(rows[0]["outcome"], rows[0]["scale"], percent=rows[0].get("percent", False))
    worded = [
        [
            row["prior"],
            row["statistic"],
            wording.estimate(row["median"], row["lower"], row["upper"], label),
            wording.amount(row["observed"], label),
        ]
        for row in rows
    ]
    table = Table(
        f"{label.title}: what each prior predicts before it sees the data.",
        ["Prior", "Result", "Predicted (99% range)", "Observed"],
        worded,
        note="By simulation. An improper prior predicts nothing, and is left out. A range that takes in "
        "impossible results shows a prior that is vaguer than anyone's belief.",
        groups=1,
    )
    figure = Figure(
        "prior-predictive",
        "The central 99% of each prior's predictions, with the observed data marked.",
        lambda: _draw(rows, label),
    )
    yield Section("What the priors predict", [figure, table])


def _draw(rows: list[Row], label: Label) -> "matplotlib.figure.Figure":
    from counterprior.report.figures.prior import predictions

    return predictions(rows, label)
