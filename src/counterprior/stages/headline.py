"""The main finding, in plain sentences."""

from counterprior.analysis.question import EQUIVALENCE, HARM, NON_INFERIORITY, TARGET
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Part, Row, Table, monte_carlo, wording
from counterprior.findings.tables.core import POSTERIOR, PROBABILITY
from counterprior.priors.language import parsed

_MOST_STATEMENTS = 4
_MOST_DERIVED = 3
_NEGLIGIBLE_SPREAD = 0.005  # of the credible interval


def say_headline(sweep: Sweep, findings: Findings) -> None:
    concluded = parsed(sweep.conclusion.text).names if sweep.conclusion else ()
    asked = [name for name in concluded if name in sweep.quantities][:1]
    for name in (*asked, *sweep.evidence.headline(sweep.primary.fit)):
        _say_estimate(sweep, findings, name)
    _say_probabilities(sweep, findings)
    if sweep.conclusion:
        _say_conclusion(sweep, findings, sweep.conclusion.text)
        _say_harm(sweep, findings, sweep.conclusion.text)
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
    label, first = findings.label(name), rows[0]
    subject = name if label.title == name else f"the {in_sentence(label.title)}"
    middle, _, limits = monte_carlo.estimate(first, label).partition(" (")
    prior = f'the {"primary " if len(sweep.community) > 1 else ""}prior, "{first["prior"]}"'
    sentence = (
        f"Under {prior}, {subject} is {middle} ({wording.given(100 * sweep.question.level)}% "
        f"credible interval {limits}."
    )
    if len(rows) > 1:
        medians = [row["median"] for row in rows]
        lowest, _, highest = wording.interval(min(medians), max(medians), label).partition(" to ")
        narrowest = min(row["upper"] - row["lower"] for row in rows)
        steady = max(medians) - min(medians) < _NEGLIGIBLE_SPREAD * narrowest
        ends = (extreme(rows, key=lambda row: row["median"]).get("median_error") for extreme in (min, max))
        low, high = map(monte_carlo.with_error, (lowest, highest), ends)
        spread = "hardly moves" if steady or lowest == highest else f"runs from {low} to {high}"
        sentence += f" Across {len(rows)} priors the estimate {spread}."
    findings.say(sentence)


def _say_probabilities(sweep: Sweep, findings: Findings) -> None:
    clauses: list[str] = []
    asked = findings.rows(PROBABILITY, **sweep.primary.tag)
    for first in [row for row in asked if row["title"]] or asked:
        rows = _across_priors(sweep, findings, PROBABILITY, "probability", statement=first["statement"])
        if not rows or first["title"] in (EQUIVALENCE, TARGET):
            continue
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
        spread = (
            "" if lowest == highest else f" ({lowest} to {highest}{'' if clauses else ' across the priors'})"
        )
        clauses.append(f"{named} is {primary}{spread}")
    if clauses:
        findings.say(f"The probability {wording.listing(clauses[:_MOST_STATEMENTS])}.")


def _say_conclusion(sweep: Sweep, findings: Findings, statement: str) -> None:
    rows = [
        row
        for row in findings.rows(PROBABILITY, statement=statement, reliable=True)
        if row["probability"] is not None
    ]
    if not rows:
        return
    certainty = sweep.question.certainty
    subject = in_sentence(rows[0]["title"]) if rows[0]["title"] else statement
    claim = f"the probability of {subject}" if rows[0]["title"] else f"the probability that {subject}"
    bar = f"the {wording.given(100 * certainty)}% needed to conclude it"
    for varied, held in ("prior", "likelihood"), ("likelihood", "prior"):
        compared = [row for row in rows if row[held] == sweep.primary.tag[held]]
        close = [row for row in compared if monte_carlo.too_close(row, certainty)]
        compared = [row for row in compared if row not in close]
        if close and varied == "prior":
            under = wording.listing(
                [f'"{row["prior"]}" ({monte_carlo.chance(row, certainty)})' for row in close]
            )
            findings.say(
                f"It is too close to call under {under}: {claim} is within Monte Carlo error of {bar}."
            )
        holds = [f'"{row[varied]}"' for row in compared if row["probability"] >= certainty]
        fails = [f'"{row[varied]}"' for row in compared if row["probability"] < certainty]
        verb = "reaches" if holds else "falls short of"
        if holds and fails:
            findings.say(
                f"The conclusion depends on the {varied}: {claim} reaches {bar} under {wording.listing(holds)}, "
                f"but not under {wording.listing(fails, joiner='or')}."
            )
        elif close and compared:
            findings.say(f"Under {wording.listing(holds or fails)}, {claim} {verb} {bar}.")
        elif len(compared) > 1:
            findings.say(f"The {len(compared)} {varied}s agree: under each, {claim} {verb} {bar}.")
        elif compared and varied == "prior":
            findings.say(f"T{claim[1:]} {verb} {bar}.")


def _say_harm(sweep: Sweep, findings: Findings, conclusion: str) -> None:
    """Priors that agree in finding no benefit may yet differ on whether the treatment does harm."""
    rows = _across_priors(sweep, findings, PROBABILITY, "probability", title=HARM)
    clear = [row for row in rows if not monte_carlo.too_close(row, sweep.question.certainty)]
    harmed = [f'"{row["prior"]}"' for row in clear if row["probability"] >= sweep.question.certainty]
    if not harmed or len(rows) == 1 or rows[0]["statement"] == conclusion:
        return
    others = [name for row in clear if (name := f'"{row["prior"]}"') not in harmed]
    under = " under every prior" if clear == rows else f" under {wording.listing(harmed)}"
    if others:
        under = f" under {wording.listing(harmed)}, but not under {wording.listing(others, joiner='or')}"
    findings.say(f"Harm is at least {wording.given(100 * sweep.question.certainty)}% probable{under}.")


def _say_derived(sweep: Sweep, findings: Findings, name: str) -> None:
    if rows := _across_priors(sweep, findings, POSTERIOR, "mean", quantity=name):
        values = [f'{_expected(row)} under "{row["prior"]}"' for row in rows]
        findings.say(f"The expected value of {name} is {wording.listing(values, most=4)}.", Part.DETAIL)


def _expected(row: Row) -> str:
    """A mean that is lost in its own spread has no digits but those of rounding or of sampling."""
    lost = row["sd"] is not None and abs(row["mean"]) < 1e-3 * row["sd"]
    return "about 0" if lost else monte_carlo.with_error(wording.number(row["mean"]), row.get("mean_error"))
