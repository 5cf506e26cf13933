"""A trial's further answers: Bayes factors, how far its estimate may mislead, and the critical prior."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from counterprior.findings import Findings, Row, wording
from counterprior.kinds.trial.tables import BAYES_FACTORS, CREDIBILITY, PRIOR_MAP, REPLICATION
from counterprior.report.document import Block, Figure, Paragraph, Section, Table
from counterprior.report.format import level
from counterprior.report.tabulate import tabulate


def sections(findings: Findings) -> Iterator[Section]:
    if rows := findings.rows(BAYES_FACTORS):
        yield Section("Is there any effect at all?", [_bayes_factors(findings, rows)], "appendix")
    if findings.rows(REPLICATION):
        yield Section("Exaggeration and wrong signs", [_replication(findings)], "appendix")
    yield Section(
        "Which priors would change the result?", [*_credibility(findings), *_prior_map(findings)], "appendix"
    )


def _bayes_factors(findings: Findings, rows: list[Row]) -> Table:
    label = findings.label("effect")

    def line(row: Row) -> list[str]:
        alternative = (
            row["alternative"] if row["bound"] else wording.interval(row["lower"], row["upper"], label)
        )
        bound = "≥ " if row["bound"] else ""
        chance = f"≥ {wording.number(100 * row['p_null'], 2)}%" if bound else wording.percent(row["p_null"])
        return [alternative, bound + wording.number(row["bf_null"], 2), chance]

    return Table(
        f"{BAYES_FACTORS.title}.",
        [
            f"Alternative ({level(findings)} range)",
            "Bayes factor for no effect",
            "P(no effect), from even odds",
        ],
        [line(row) for row in rows],
        note="Below 1, the data favour the alternative. A minimum is only a bound: it picks, after seeing "
        "the data, the alternative that does best, and so overstates the evidence for an effect.",
    )


def _replication(findings: Findings) -> Table:
    quartiles = itemgetter("exaggeration", "exaggeration_lower_quartile", "exaggeration_upper_quartile")
    scale = ", on the log scale" if findings.label("effect").scale == "log" else ""
    return tabulate(
        findings,
        REPLICATION,
        "prior",
        ("Exaggeration, median (quartiles)", lambda row: wording.estimate(*quartiles(row))),
        ("Shrinkage", lambda row: f"{row['shrinkage']:.0%}"),
        "wrong_sign",
        note=f"Exaggeration is the size of the estimate over that of the true effect{scale}. "
        "Shrinkage is how much nearer to no effect the posterior mean lies than the estimate.",
    )


def _credibility(findings: Findings) -> Iterator[Block]:
    # The last row is under the analysis's own likelihood.
    for row in findings.rows(CREDIBILITY)[-1:]:
        if row["challenge"] is None:
            yield Paragraph(f"No critical prior is given. {row['note']}")
            continue
        label, sceptical = findings.label("effect"), row["challenge"] == "sceptical"
        if label.percent and label.scale == "identity" and abs(row["limit"]) > 1:
            verdict = "sceptic overturns" if sceptical else "enthusiast reaches"
            yield Paragraph(
                f"No critical prior is given, since it would reach past the values that a {label.title.lower()} "
                f"can take. Every {verdict} {row['statement']} if their interval stays within those values"
                f"{' and is centred on no effect' if sceptical else ' and starts at no effect'}."
            )
            continue
        cells = [
            ["Centre", wording.amount(row["mean"], label)],
            ["Interval", wording.interval(row["lower"], row["upper"], label)],
            ["Scepticism limit" if sceptical else "Advocacy limit", wording.amount(row["limit"], label)],
            ["Information, against the trial's", f"{wording.number(1 / row['variance_ratio'], 2)} times"],
        ]
        if row["credibility_ratio"] is not None:
            cells.append(["Credibility ratio", wording.number(row["credibility_ratio"])])
        if row.get("events_per_arm"):
            size = row["events_per_arm"] + row["non_events_per_arm"]
            trial = f"{row['events_per_arm']:,.0f} events in {size:,.0f} patients an arm"
            cells.append(["Like a trial with no effect, of", trial])
        reading = (
            "The result stands unless outside evidence rules out effects beyond the limit."
            if sceptical
            else "An enthusiast whose range of effects stays within this interval stays convinced."
        )
        does = "overturns" if sceptical else "reaches"
        caption = (
            f"The critical prior, which just {does} {row['statement']} (Matthews' analysis of credibility)."
        )
        yield Table(caption, ["Critical prior", label.title], cells, reading)


def _prior_map(findings: Findings) -> Iterator[Figure]:
    if findings.has_series("prior_map"):
        statement = findings.rows(PRIOR_MAP)[0]["statement"]
        caption = f"The probability of {statement} under a range of normal priors. It holds where hatched."
        yield Figure("prior-map", caption, partial(_draw_map, findings))


def _draw_map(findings: Findings) -> Any:
    from counterprior.report.figures.tipping import conclusion_map

    return conclusion_map(findings.series("prior_map"))
