"""What was borrowed, from where, and what turns on it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from counterprior.findings import Findings, Label, Row, wording
from counterprior.findings.tables.borrowing import (
    BORROWED_BY_OUTCOME,
    BORROWING,
    BORROWING_DEGREES,
    BORROWING_TIPPING,
    DISCOUNT,
    HISTORICAL,
    HISTORICAL_STUDIES,
    HISTORICAL_SUMMARY,
    PRIOR_ALONE,
)
from counterprior.findings.tables.design import DESIGN
from counterprior.report.document import Block, Cell, Figure, Listing, Paragraph, Section, Table
from counterprior.report.format import (
    MISSING,
    distinct,
    estimate_cell,
    grouped,
    level,
    notes,
    number_cell,
    percent_cell,
)
from counterprior.report.sections.design import characteristics, draw, is_planned
from counterprior.report.sections.guidance import guidance
from counterprior.report.tabulate import Derived, tabulate

_SUMMARY_TITLES = {
    "mean": "Mean of the studies",
    "tau": "SD between studies (τ)",
    "predicted": "A new study: the prior",
}
_LARGE_SAMPLE = (
    "These intervals are large-sample ones, with ½ added to counts where one is zero. The models use the counts "
    "themselves."
)
_METHODS = {"moment": "moments", "morita": "Morita's method", "elir": "ELIR"}
_LINKS = {"logit": "log odds", "log": "log", "identity": "original"}


def sections(findings: Findings) -> Iterator[Section]:
    yield Section("Earlier studies", list(_sources(findings)), "body" if is_planned(findings) else "appendix")
    if findings.rows(BORROWING):
        yield Section("Borrowing", [*_worth(findings), *_degrees(findings), *_tipping(findings)], "appendix")
        if not is_planned(findings) and findings.rows(DESIGN):
            yield characteristics(findings)
        yield replace(guidance(findings), place="appendix")


def _sources(findings: Findings) -> Iterator[Block]:
    sources = grouped(findings.rows(HISTORICAL_STUDIES), "parameter", "source")
    for number, ((parameter, source), studies) in enumerate(sources.items(), 1):
        shown = findings.label(parameter)
        label = Label(shown.title, studies[0]["scale"], shown.percent)
        arms = list(dict.fromkeys(row["treatment"] for row in studies if row.get("treatment")))
        given = [column for column in ("events", "n", "exposure") if studies[0].get(column) is not None]
        caption = f"The {wording.listing(arms)} arms in {source}." if arms else f"The studies in {source}."
        own = f"{label.title} (95% CI)", partial(_own_estimate, label=label)
        note = _LARGE_SAMPLE if given else ""
        yield tabulate(
            findings, HISTORICAL_STUDIES, "study", *given, own, rows=studies, caption=caption, note=note
        )
        fits = findings.rows(HISTORICAL, parameter=parameter, source=source)
        for fit in fits:
            tag = {key: fit[key] for key in ("parameter", "source", "mean_prior", "tau_prior", "parts")}
            summaries = findings.rows(HISTORICAL_SUMMARY, **tag)
            if fit is fits[0]:
                caption = f"The studies in {source}, and what they predict for a new one."
                name = f"earlier-studies-{number}" if number > 1 else "earlier-studies"
                yield Figure(name, caption, partial(draw, "earlier_studies", studies, summaries, label))
            yield from _fit(
                fit, summaries, label, terminal=is_planned(findings) and not findings.rows(DESIGN)
            )


def _own_estimate(row: Row, label: Label) -> str:
    centre, reach = row["estimate"], 1.96 * row["se"]
    return wording.estimate(centre, centre - reach, centre + reach, label)


def _fit(fit: Row, summaries: list[Row], label: Label, *, terminal: bool) -> Iterator[Block]:
    def spread(row: Row) -> str:
        scale = wording.PLAIN if row["quantity"] == "tau" else label
        return wording.estimate(row["median"], row["lower"], row["upper"], scale)

    yield Table(
        f"The meta-analytic-predictive prior from {fit['source']}.",
        ["Quantity", "Median (95% interval)"],
        [
            [_SUMMARY_TITLES[row["quantity"]], spread(row)]
            for row in summaries
            if row["quantity"] in _SUMMARY_TITLES
        ],
        note=f"Priors: {fit['mean_prior']} on the mean and {fit['tau_prior']} on τ, both on the "
        f"{_LINKS[label.scale]} scale. The analysis used a mixture of {wording.counted(fit['parts'], 'part')} "
        f"whose probabilities are within {max(fit['error'], 1e-5):.5f} of this prior's.",
        terminal=terminal,
    )
    caption = (
        f"For a protocol: a mixture whose probabilities are within {wording.number(fit['protocol_error'], 2)} of "
        "that prior's."
    )
    yield Listing(caption, fit["protocol"].replace("], [", "],\n        ["), terminal=terminal)


def _worth(findings: Findings) -> Iterator[Block]:
    rows = findings.rows(BORROWING)
    several = len(grouped(rows, "parameter")) > 1

    def name(row: Row) -> str:
        return f"{row['prior']} ({row['parameter']})" if several else str(row["prior"])

    unit, first = rows[0]["ess_unit"], rows[0]
    if unit is None:
        return
    sizes, ratio = {"ess_moment": "Moments", "ess_morita": "Morita", "ess_elir": "ELIR"}, ""
    if first["size"]:
        sizes["ess_ratio"] = f"Ratio to the {first['size_of']}"
        own = "own size" if several else f"{wording.number(first['size'], 2)} {unit}"
        ratio = (
            f"The ratio is of the size by {_METHODS[first['ess_method']]} to the {first['size_of']}'s {own}. "
        )
    yield Table(
        f"Effective sample size of each prior, in {unit}.",
        ["Prior", *sizes.values()],
        [[name(row), *(number_cell(row, column, 2) for column in sizes)] for row in rows],
        note=f"{ratio}The methods differ for a mixture: moments are pulled down by its tails, Morita's method "
        f"sees only its peak, and ELIR averages over it. {notes(rows)}",
        terminal=is_planned(findings),
        place="body",
    )
    lent = {
        "borrowed": "With the observed data",
        "borrowed_mean": "Mean over results",
        "borrowed_max": "Most",
    }
    lent = {column: title for column, title in lent.items() if any(row[column] is not None for row in rows)}
    if lent:
        yield Table(
            f"What was in effect borrowed, in {unit}.",
            ["Prior", *lent.values()],
            [[name(row), *(number_cell(row, column, 2) for column in lent)] for row in rows],
            note=f"The posterior's size by moments, less the {first['size_of']}'s. The mean is over the results "
            "that the prior predicts. Below zero, a conflict has left the posterior wider than the new data "
            "alone would.",
        )
    if outcomes := findings.rows(BORROWED_BY_OUTCOME, parameter=first["parameter"]):
        caption = (
            "What would be borrowed after each result. Priors that always lend the same are left out, unless all "
            "do."
        )
        yield Figure(
            "borrowed",
            caption,
            partial(draw, "borrowed_by_outcome", outcomes, findings.label(first["parameter"]), unit),
        )
    if alone := findings.rows(PRIOR_ALONE):
        chance = ["probability"] if any(row["probability"] is not None for row in alone) else []
        median = f"Median ({level(findings)} interval)", partial(estimate_cell, findings)
        yield tabulate(findings, PRIOR_ALONE, "prior", "quantity", median, *chance, note="")
    for row in findings.rows(DISCOUNT):
        if row["posterior_mean"] is not None:
            yield Paragraph(
                f'Under "{row["prior"]}", the data moved the mean share of the earlier information that is kept from '
                f"{wording.percent(row['prior_mean'])} to {wording.percent(row['posterior_mean'])}."
            )


def _degrees(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(BORROWING_DEGREES)):
        return
    label, certainty = findings.label(rows[0]["quantity"]), rows[0]["certainty"]

    def before(row: Row) -> str:
        remark = (
            " (as stated)" if row["stated"] else " (vague part alone)" if row["vague_weight"] == 1 else ""
        )
        return f"{wording.given(100 * row['vague_weight'])}%{remark}"

    def after(row: Row) -> Cell:
        if (weight := row.get("posterior_vague_weight")) is None:
            return MISSING
        return Cell(f"{weight:.0%}" if row["vague_weight"] in (0, 1) else wording.percent(weight))

    shown: list[Derived] = [
        ("Prior weight of the vague part", before),
        ("Its posterior weight", after),
        (f"{label.title} ({level(findings)} CrI)", partial(estimate_cell, findings)),
        *((f"P({each})", partial(percent_cell, against=certainty)) for each in distinct(rows, "statement")),
    ]
    caption = f'Results under "{rows[0]["prior"]}", from full borrowing to none.'
    note = f"The vague part is {rows[0]['vague']}. {notes(rows)}"
    yield tabulate(
        findings, BORROWING_DEGREES, *shown, caption=caption, note=note, terminal=True, place="body"
    )


def _tipping(findings: Findings) -> Iterator[Block]:
    if not (rows := findings.rows(BORROWING_TIPPING)):
        return

    def verdict(row: Row, column: str, side: str) -> str:
        if row["value"] is None:
            return {"holds": "any", "does not hold": "none"}.get(row["below"], wording.NOT_AVAILABLE)
        return f"{'below' if row[side] == 'holds' else 'above'} {wording.number(row[column])}"

    yield tabulate(
        findings,
        BORROWING_TIPPING,
        ("Width, times that stated", lambda row: wording.given(row["width"])),
        "vague",
        ("Weight of the vague part", lambda row: verdict(row, "value", "below")),
        ("Of the informative part", lambda row: verdict(row, "informative_weight", "above")),
        caption=f"The weights with which {rows[0]['statement']} holds, for vague parts of several widths.",
        note="A wider vague part predicts any one result less well, so the data move weight away from it.",
    )

    if findings.has_series("borrowing_map"):
        caption = (
            f"The probability of {rows[0]['statement']} over the vague part's weight and width together."
        )
        drawn = "counterprior.report.figures.tipping:conclusion_map"
        yield Figure("borrowing-map", caption, lambda: resolve_name(drawn)(findings.series("borrowing_map")))
