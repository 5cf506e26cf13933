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
    taken = _taken_from_data(rows)
    table = Table(
        f"{label.title}: what each prior predicts. {taken}",
        ["Prior", "Result", "Predicted (99% range)", "Observed"],
        worded,
        note="By simulation. An improper prior predicts nothing, and is left out. A range that takes in "
        "impossible results shows a prior that is vaguer than anyone's belief.",
        groups=1,
    )
    figure = Figure(
        "prior-predictive",
        f"The median and central 99% of each prior's predictions{_of(rows)}, with the observed data marked. {taken}",
        lambda: _draw(rows, label),
    )
    yield Section("What the priors predict", [figure, table], "appendix")


def _of(rows: list[Row]) -> str:
    return " of the average" if any(row["statistic"] == "Average" for row in rows) else ""


def _taken_from_data(rows: list[Row]) -> str:
    leaning = {row["prior"]: row["from_data"] for row in rows if row.get("from_data")}
    design = "the design, such as sizes and standard errors"
    if "from_data" not in rows[0]:
        return ""
    if not leaning:
        return f"They take from the data only {design}."
    some = len(leaning) < len({row["prior"] for row in rows})
    under = " under " + wording.listing([f'"{prior}"' for prior in leaning]) if some else ""
    taken = wording.listing(list(dict.fromkeys(leaning.values())))
    return f"They take from the data {design}, and{under} {taken}, which this check therefore cannot test."


def _draw(rows: list[Row], label: Label) -> "matplotlib.figure.Figure":
    from counterprior.report.figures.prior import predictions

    return predictions(rows, label)
