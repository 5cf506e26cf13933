"""The report of `counterprior prior`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

from counterprior.findings import Findings, Label, Row, wording
from counterprior.report.document import Block, Cell, Figure, Section, Table
from counterprior.report.format import estimate_cell, level, notes, number_cell, percent_cell

if TYPE_CHECKING:
    import matplotlib.figure

_RATIO = Label("Ratio", "log")


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("What it claims", list(_claims(findings)))
    yield Section("The experts' judgements", list(_experts(findings)))
    yield Section("Published inputs", list(_inputs(findings)))
    yield Section("The coefficients together", list(_regression(findings)))


def _figures() -> ModuleType:
    from counterprior.report.figures import prior

    return prior


def _spread(row: Row, label: Label = wording.PLAIN) -> str:
    return wording.estimate(row["median"], row["lower"], row["upper"], label)


def _subject(findings: Findings) -> Label:
    return findings.label(findings.tables["priors"][0]["parameter"])


def _claims(findings: Findings) -> Iterator[Block]:
    middle = f"Median ({level(findings)} interval)"
    if rows := findings.rows("priors"):
        label = _subject(findings)
        worded = [
            [
                row["prior"],
                row["distribution"],
                estimate_cell(findings, row, row["parameter"]),
                "" if row["ess"] is None else f"{wording.number(row['ess'], 2)} {row['ess_unit']}",
            ]
            for row in rows
        ]
        yield Table(
            f"{label.title}.", ["Prior", "Distribution", middle, "Worth"], worded, notes(rows), terminal=True
        )
    if findings.has_series("prior_densities"):
        yield Figure("prior", "The density of each prior.", partial(_density, findings, 0))
        if findings.rows("scales", scale="Log odds"):
            yield Figure("prior-log-odds", "The same priors on the log odds.", partial(_density, findings, 1))
    if rows := findings.rows("tails"):
        label = _subject(findings)
        tails = [
            [
                row["prior"],
                wording.amount(row["threshold"], label),
                percent_cell(row, "below"),
                percent_cell(row, "above"),
            ]
            for row in rows
        ]
        yield Table(
            "Tail probabilities.", ["Prior", label.title, "Below", "Above"], tails, terminal=True, groups=1
        )
    if rows := findings.rows("scales"):
        scales = [
            [row["prior"], row["scale"], _spread(row), number_cell(row, "mean"), number_cell(row, "sd")]
            for row in rows
        ]
        yield Table(
            "The same prior on other scales.",
            ["Prior", "Scale", middle, "Mean", "SD"],
            scales,
            terminal=True,
            groups=1,
        )
    if rows := findings.rows("heterogeneity"):
        ranges = [
            [
                row["prior"],
                row["setting"],
                "" if row["tau"] is None else wording.number(row["tau"]),
                wording.interval(row["lower"], row["upper"], _RATIO),
            ]
            for row in rows
        ]
        caption = (
            f"The true ratios of {level(findings)} of trials, around "
            f"a ratio of {wording.given(rows[0]['around'])}."
        )
        yield Table(caption, ["Prior", "At", "τ", "Range of true ratios"], ranges, terminal=True, groups=1)


def _density(findings: Findings, index: int) -> "matplotlib.figure.Figure":
    panel = findings.series("prior_densities")[index]
    figure: matplotlib.figure.Figure = _figures().densities(panel["x"], panel["densities"], panel["label"])
    return figure


def _experts(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows("feedback")):
        return
    # Judgements are on the reported scale.
    label = replace(
        _subject(findings), scale="identity", percent=findings.tables["priors"][0]["parameter"] == "risk"
    )
    if findings.has_series("elicited"):
        yield Figure(
            "judgements",
            "Each expert's judgements (points) and fitted distribution (line).",
            lambda: _figures().judgements(findings.series("elicited"), label),
        )
    feedback = [
        [
            row["expert"],
            f"{wording.given(round(100 * row['probability'], 1))}%",
            "" if row["stated"] is None else wording.amount(row["stated"], label),
            wording.amount(row["fitted"], label),
        ]
        for row in rows
    ]
    note = "Show the expert the values that they were not asked for, and ask whether they believe them."
    yield Table(
        "Feedback: stated and fitted quantiles.",
        ["Expert", "Chance of less than", "Stated", "Fitted"],
        feedback,
        note,
        terminal=True,
        groups=1,
    )
    fits = [
        [
            row["expert"],
            Cell(row["distribution"], "strong" if row["chosen"] else "plain"),
            wording.number(row["ssq"], 2),
            "used" * row["chosen"],
        ]
        for row in findings.rows("elicitation")
    ]
    note = "A gamma or log-normal is for the value less its lower bound, and a beta for its place between the bounds."
    yield Table("Every family's fit.", ["Expert", "Distribution", "Sum of squares", ""], fits, note, groups=1)


def _inputs(findings: Findings) -> Iterator[Block]:
    if rows := findings.rows("inputs"):
        worded = [
            [
                row["input"],
                row["distribution"],
                row["fitted_to"],
                number_cell(row, "mean"),
                wording.interval(row["lower"], row["upper"]),
            ]
            for row in rows
        ]
        columns = ["Input", "Distribution", "Fitted to", "Mean", f"{level(findings)} interval"]
        yield Table("The fitted distributions.", columns, worded, terminal=True)


def _regression(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows("r_squared", kind="realised")):
        return

    def draw(kind: str, label: Label) -> "matplotlib.figure.Figure":
        series = findings.series("r_squared")
        # A prior piled up at one end would flatten the others.
        heights = {name: each / each.max() for name, each in series[kind].items()}
        figure: matplotlib.figure.Figure = _figures().densities(series["x"], heights, label)
        return figure

    def shares(row: Row) -> str:
        return "{median:.2f} ({lower:.2f} to {upper:.2f})".format(**row)

    if drawn := findings.has_series("r_squared"):
        yield Figure(
            "r-squared",
            "The implied prior on R², each curve scaled to the same height.",
            partial(draw, "r2", Label("R²")),
        )
    worded = [
        [row["prior"], row["definition"], shares(row), percent_cell(row, "above_0.9"), shares(expected)]
        for row, expected in zip(rows, findings.rows("r_squared", kind="expected"), strict=True)
    ]
    yield Table(
        f"The implied prior on R²: median and {level(findings)} interval.",
        ["Prior", "Each coefficient", "Realised R²", "Above 0.9", "Expected share"],
        worded,
        "The expected share of variance follows from the prior's scales; the realised R² from the coefficients drawn.",
        terminal=True,
    )
    if risks := findings.rows("predicted_risk"):
        label = Label("Predicted probability", percent=True)
        if drawn:
            yield Figure(
                "predicted-risk",
                "A random patient's predicted probability, each curve scaled to the same height.",
                partial(draw, "risk", label),
            )
        extremes = [[row["prior"], shares(row), percent_cell(row, "extreme")] for row in risks]
        yield Table(
            "Predicted probabilities.",
            ["Prior", f"Median ({level(findings)} interval)", "Below 0.05 or above 0.95"],
            extremes,
            terminal=True,
        )
