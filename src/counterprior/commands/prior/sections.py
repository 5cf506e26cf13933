"""The report of `counterprior prior`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

from counterprior.commands.prior.tables import (
    ELICITATION,
    FEEDBACK,
    HETEROGENEITY,
    INPUTS,
    PREDICTED_RISK,
    R_SQUARED,
    SCALES,
    TAILS,
)
from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.tables.core import PRIORS
from counterprior.report.document import Block, Cell, Figure, Section, Table
from counterprior.report.format import estimate_cell, level, percent_cell
from counterprior.report.tabulate import Derived, tabulate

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
    return findings.label(findings.rows(PRIORS)[0]["parameter"])


def _worth(row: Row) -> str:
    return "" if row["ess"] is None else wording.worth(row["ess"], row["ess_unit"])


def _claims(findings: Findings) -> Iterator[Block]:
    middle = f"Median ({level(findings)} interval)"
    by_prior = partial(tabulate, findings, terminal=True, groups=1)
    if findings.rows(PRIORS):
        median = middle, lambda row: estimate_cell(findings, row, row["parameter"])
        caption = f"{_subject(findings).title}."
        yield by_prior(
            PRIORS,
            "prior",
            "distribution",
            median,
            ("Worth", _worth),
            caption=caption,
            groups=0,
            place="first",
        )
    if findings.has_series("prior_densities"):
        yield Figure("prior", "The density of each prior.", partial(_density, findings, 0), place="first")
        if findings.rows(SCALES, scale="Log odds"):
            yield Figure("prior-log-odds", "The same priors on the log odds.", partial(_density, findings, 1))
    if findings.rows(TAILS):
        label = _subject(findings)
        threshold = label.title, lambda row: wording.amount(row["threshold"], label)
        yield by_prior(TAILS, "prior", threshold, "below", "above")
    if findings.rows(SCALES):
        yield by_prior(SCALES, "prior", "scale", (middle, _spread), "mean", "sd", terminal=False)
    if rows := findings.rows(HETEROGENEITY):
        tau = "τ", lambda row: "" if row["tau"] is None else wording.number(row["tau"])
        ratios = "Range of true ratios", lambda row: wording.interval(row["lower"], row["upper"], _RATIO)
        caption = (
            f"The true ratios of {level(findings)} of trials, around "
            f"a ratio of {wording.given(rows[0]['around'])}."
        )
        yield by_prior(HETEROGENEITY, "prior", "setting", tau, ratios, caption=caption)


def _density(findings: Findings, index: int) -> Any:
    panel = findings.series("prior_densities")[index]
    return _figures().densities(panel["x"], panel["densities"], panel["label"])


def _experts(findings: Findings) -> Iterator[Block]:
    if not findings.rows(FEEDBACK):
        return
    # Judgements are on the reported scale.
    label = replace(
        _subject(findings), scale="identity", percent=findings.rows(PRIORS)[0]["parameter"] == "risk"
    )
    if findings.has_series("elicited"):
        yield Figure(
            "judgements",
            "Each expert's judgements (points) and fitted distribution (line).",
            lambda: _figures().judgements(findings.series("elicited"), label),
        )
    quantiles: list[Derived] = [
        ("Chance of less than", lambda row: f"{wording.given(round(100 * row['probability'], 1))}%"),
        ("Stated", lambda row: "" if row["stated"] is None else wording.amount(row["stated"], label)),
        ("Fitted", lambda row: wording.amount(row["fitted"], label)),
    ]
    note = "Show the expert the values that they were not asked for, and ask whether they believe them."
    yield tabulate(findings, FEEDBACK, "expert", *quantiles, note=note, terminal=True, groups=1)
    fits: list[Derived] = [
        ("Distribution", lambda row: Cell(row["distribution"], "strong" if row["chosen"] else "plain")),
        ("Sum of squares", lambda row: wording.number(row["ssq"], 2)),
        ("", lambda row: "used" if row["chosen"] else ""),
    ]
    note = "A gamma or log-normal is for the value less its lower bound, and a beta for its place between the bounds."
    yield tabulate(findings, ELICITATION, "expert", *fits, note=note, groups=1, place="appendix")


def _inputs(findings: Findings) -> Iterator[Block]:
    if findings.rows(INPUTS):
        limits = f"{level(findings)} interval", lambda row: wording.interval(row["lower"], row["upper"])
        yield tabulate(
            findings,
            INPUTS,
            "input",
            "distribution",
            "fitted_to",
            "mean",
            limits,
            terminal=True,
            place="first",
        )


def _regression(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(R_SQUARED, kind="realised")):
        return

    def draw(kind: str, label: Label) -> Any:
        series = findings.series("r_squared")
        # A prior piled up at one end would flatten the others.
        heights = {name: each / each.max() for name, each in series[kind].items()}
        return _figures().densities(series["x"], heights, label)

    def shares(row: Row) -> str:
        return "{median:.2f} ({lower:.2f} to {upper:.2f})".format(**row)

    if drawn := findings.has_series("r_squared"):
        yield Figure(
            "r-squared",
            "The implied prior on R², each curve scaled to the same height.",
            partial(draw, "r2", Label("R²")),
            place="first",
        )
    worded = [
        [row["prior"], row["definition"], shares(row), percent_cell(row, "above_0.9"), shares(expected)]
        for row, expected in zip(rows, findings.rows(R_SQUARED, kind="expected"), strict=True)
    ]
    yield Table(
        f"The implied prior on R²: median and {level(findings)} interval.",
        ["Prior", "Each coefficient", "Realised R²", "Above 0.9", "Expected share"],
        worded,
        "The expected share of variance follows from the prior's scales; the realised R² from the coefficients drawn.",
        terminal=True,
        place="first",
    )
    if findings.rows(PREDICTED_RISK):
        label = Label("Predicted probability", percent=True)
        if drawn:
            yield Figure(
                "predicted-risk",
                "A random patient's predicted probability, each curve scaled to the same height.",
                partial(draw, "risk", label),
            )
        median = f"Median ({level(findings)} interval)", shares
        yield tabulate(findings, PREDICTED_RISK, "prior", median, "extreme", terminal=True)
