"""What was found under the primary analysis, in plain sentences."""

from counterprior.analysis.question import EQUIVALENCE, NON_INFERIORITY, TARGET
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Row, Table, monte_carlo, wording
from counterprior.findings.tables.core import POSTERIOR, PROBABILITY
from counterprior.priors.language import parsed

_MOST_STATEMENTS = 4
_MOST_DERIVED = 3


def say_headline(sweep: Sweep, findings: Findings) -> None:
    concluded = parsed(sweep.conclusion.text).names if sweep.conclusion else ()
    asked = [name for name in concluded if name in sweep.quantities][:1]
    for name in (*asked, *sweep.evidence.headline(sweep.primary.fit)):
        _say_estimate(sweep, findings, name)
    _say_probabilities(sweep, findings)
    for name in list(sweep.quantities)[:_MOST_DERIVED]:
        _say_derived(sweep, findings, name)


def in_sentence(title: str) -> str:
    """A title as it reads mid-sentence. An abbreviation keeps its capitals."""
    return title if title[1:2].isupper() else title[:1].lower() + title[1:]


def _across_priors(sweep: Sweep, findings: Findings, table: Table, column: str, **equal: str) -> list[Row]:
    """The trustworthy rows under the primary likelihood; none unless the primary prior's is among them."""
    rows = findings.rows(table, likelihood=sweep.primary.likelihood, reliable=True, **equal)
    rows = [row for row in rows if row[column] is not None]
    return rows if rows and rows[0]["prior"] == sweep.primary.prior else []


def _say_estimate(sweep: Sweep, findings: Findings, name: str) -> None:
    if not (rows := _across_priors(sweep, findings, POSTERIOR, "median", quantity=name)):
        return
    label, first = findings.headline_label(name), rows[0]
    subject = name if label.title == name else f"the {in_sentence(label.title)}"
    middle, _, limits = monte_carlo.estimate(first, label).partition(" (")
    prior = f'the {"primary " if len(sweep.community) > 1 else ""}prior, "{first["prior"]}"'
    findings.say(
        f"Under {prior}, {subject} is {middle} ({wording.given(100 * sweep.question.level)}% "
        f"credible interval {limits}."
    )


def quoted_probabilities(sweep: Sweep, findings: Findings) -> list[Row]:
    """The primary analysis's rows that the summary quotes."""
    asked = findings.rows(PROBABILITY, **sweep.primary.tag)
    return [
        row
        for row in [row for row in asked if row["title"]] or asked
        if row["reliable"] and row["probability"] is not None and row["title"] not in (EQUIVALENCE, TARGET)
    ][:_MOST_STATEMENTS]


def _say_probabilities(sweep: Sweep, findings: Findings) -> None:
    clauses: list[str] = []
    for first in quoted_probabilities(sweep, findings):
        rows = _across_priors(sweep, findings, PROBABILITY, "probability", statement=first["statement"])
        ordered = sorted(rows, key=lambda row: row["probability"])
        # The conclusion's probability must not be rounded across the certainty that it is judged by.
        against = (
            sweep.question.certainty
            if sweep.conclusion and sweep.conclusion.text == first["statement"]
            else None
        )
        primary, lowest, highest = (
            monte_carlo.chance(row, against) for row in (rows[0], ordered[0], ordered[-1])
        )
        named = f"of {in_sentence(first['title'])}" if first["title"] else f"that {first['statement']}"
        if first["title"] == NON_INFERIORITY:
            named += f" ({first['statement']})"
        spread = "" if lowest == highest or clauses else f" ({lowest} to {highest} across the priors)"
        clauses.append(f"{named} is {primary}{spread}")
    if clauses:
        findings.say(f"The probability {wording.listing(clauses)}.")


def _say_derived(sweep: Sweep, findings: Findings, name: str) -> None:
    if rows := _across_priors(sweep, findings, POSTERIOR, "mean", quantity=name):
        values = [f'{_expected(row)} under "{row["prior"]}"' for row in rows]
        findings.say(f"The expected value of {name} is {wording.listing(values, most=4)}.")


def _expected(row: Row) -> str:
    """A mean that is lost in its own spread has no digits but those of rounding or of sampling."""
    lost = row["sd"] is not None and abs(row["mean"]) < 1e-3 * row["sd"]
    return "about 0" if lost else monte_carlo.with_error(wording.number(row["mean"]), row.get("mean_error"))
