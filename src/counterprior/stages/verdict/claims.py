"""What an analysis claims, and which priors and likelihoods dissent from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from counterprior.analysis.question import ANY_BENEFIT, HARM, NON_INFERIORITY
from counterprior.analysis.sweep import Sweep
from counterprior.findings import Findings, Row, monte_carlo, wording
from counterprior.findings.findings import Reservation
from counterprior.findings.tables.core import PROBABILITY
from counterprior.findings.tables.verdict import Outcome
from counterprior.stages.headline import in_sentence, quoted_probabilities
from counterprior.stages.verdict import names
from counterprior.stages.verdict.doubts import not_computed, withheld
from counterprior.stages.verdict.names import Analysis

_MORE_DRAWS = "Next, run the sampler for more draws."
OVERTURNING_SWING = 0.5  # in a probability


@dataclass
class Claim:
    """One finding across the analyses.

    `sentence` says how they agree or differ, and `alone` what can still be said if that is not established.
    A `minor` claim is only a detail unless some analysis dissents. `overturned` holds the quantities whose
    conclusion a change of prior alters.
    """

    about: str
    statement: str | None
    computed: Sequence[Analysis]
    dissent: Sequence[Analysis]
    sentence: str
    doubts: list[Reservation]
    overturned: Sequence[str] = ()
    alone: str = ""
    minor: bool = False
    advice: str = ""
    tips_on: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        if self.dissent:
            return Outcome.DEPENDS
        return Outcome.NOT_ESTABLISHED if self.doubts or len(self.computed) < 2 else Outcome.SURVIVES


def priors_differ(answers: Mapping[Analysis, object]) -> bool:
    """Whether two priors give different answers under some one likelihood."""
    return len({(key[1], answer) for key, answer in answers.items()}) > len({key[1] for key in answers})


def conclusions(sweep: Sweep, findings: Findings, main: Sequence[str], *, decided: bool) -> Iterator[Claim]:
    """The conclusion, and harm where any analysis shows it; without one, what each comparison shows."""
    rows = [row for row in findings.rows(PROBABILITY, reliable=True) if row["probability"] is not None]
    if sweep.conclusion:
        text = sweep.conclusion.text
        own = [row for row in rows if row["statement"] == text]
        harm = [row for row in rows if row["title"] == HARM and row["statement"] != text]
        harmful = any(row["probability"] >= sweep.question.certainty for row in harm)
        claim = _conclusion(sweep, findings, text, own, main, "The conclusion")
        unasked = not sweep.question.conclusion and bool(own) and own[0]["title"] == ANY_BENEFIT
        claim.minor = unasked and (decided or harmful)
        yield claim
        if harmful:
            yield _conclusion(sweep, findings, harm[0]["statement"], harm, main, "Whether harm is shown")
    elif margins := [row for row in rows if (row["title"] or "").startswith(f"{NON_INFERIORITY} of ")]:
        answers: dict[Analysis, dict[str, int]] = {}
        for row in margins:
            arm = row["title"].removeprefix(f"{NON_INFERIORITY} of ")
            answers.setdefault(_analysis(row), {})[arm] = row["probability"] >= sweep.question.certainty
        claim = _several(sweep, findings, answers, main, "which treatments are non-inferior")
        claim.overturned = main if claim.overturned else ()
        yield claim
    elif sweep.evidence.comparison and len(main) > 1 and (signs := _signs(sweep, main)):
        claim = _several(sweep, findings, signs, main, "which treatments differ")
        claim.minor = decided
        yield claim


def overturned_probabilities(
    sweep: Sweep, findings: Findings, main: Sequence[str], claims: Sequence[Claim]
) -> Iterator[Claim]:
    """Each probability that the summary quotes and some analysis overturns, unless `claims` already say so."""

    def rows_of(statement: str | None) -> dict[Analysis, Row]:
        rows = findings.rows(PROBABILITY, statement=statement, reliable=True)
        return {_analysis(row): row for row in rows if row["probability"] is not None}

    certainty = sweep.question.certainty
    told = [rows_of(claim.statement) for claim in claims if claim.dissent]
    for first in quoted_probabilities(sweep, findings):
        if (first["title"] or "").startswith(f"{NON_INFERIORITY} of "):  # these are judged together
            continue
        rows, quoted = rows_of(first["statement"]), first["probability"]
        shown = quoted >= certainty and not monte_carlo.too_close(first, certainty)
        dissent = [
            key
            for key, row in rows.items()
            if abs(row["probability"] - quoted) > OVERTURNING_SWING
            or (shown and row["probability"] < certainty and not monte_carlo.too_close(row, certainty))
        ]
        if not dissent or any(_same_question(rows, other) for other in told):
            continue
        told.append(rows)
        apart = sorted((rows[key] for key in dissent), key=lambda row: row["probability"])
        ends = dict.fromkeys(monte_carlo.chance(row, certainty) for row in (apart[0], apart[-1]))
        sentence = (
            f"{names.capitalised(_chance_of(first))} depends on {names.cause(sweep, dissent)}: "
            f"it is {' to '.join(ends)} under {names.analyses(sweep, dissent)}."
        )
        overturned = main if priors_differ({key: key in dissent for key in rows}) else ()
        yield Claim("conclusion", first["statement"], list(rows), dissent, sentence, [], overturned)


def _same_question(one: Mapping[Analysis, Row], other: Mapping[Analysis, Row]) -> bool:
    """Whether two statements are the same or each other's opposite, as benefit and harm are."""
    if one.keys() != other.keys():
        return False
    first, second = (np.array([rows[key]["probability"] for key in one]) for rows in (one, other))
    return np.allclose(first, second) or np.allclose(first, 1 - second, atol=1e-6)


def _chance_of(row: Row) -> str:
    named = f"of {in_sentence(row['title'])}" if row["title"] else f"that {row['statement']}"
    return f"the probability {named}"


def _analysis(row: Row) -> Analysis:
    return row["prior"], row["likelihood"]


def _conclusion(
    sweep: Sweep, findings: Findings, statement: str, rows: list[Row], main: Sequence[str], subject: str
) -> Claim:
    certainty, computed = sweep.question.certainty, [_analysis(row) for row in rows]
    involved = [*sweep.formula(statement).names, *main]
    doubts = not_computed(sweep, computed) + withheld(sweep, findings, involved)
    if not rows or computed[0] != (sweep.primary.prior, sweep.primary.likelihood):
        return Claim("conclusion", statement, computed, (), "", doubts)
    holds = {
        _analysis(row): row["probability"] >= certainty
        for row in rows
        if not monte_carlo.too_close(row, certainty)
    }
    if close := [each for each in computed if each not in holds]:
        reason = f"it is too close to call under {names.analyses(sweep, close)}, given the Monte Carlo error"
        doubts.append(Reservation(None, reason, _MORE_DRAWS))
    chance = _chance_of(rows[0])
    bar = f"the {wording.given(100 * certainty)}% needed to conclude it"
    # If the primary analysis is too close to call, the first that is not stands in for it.
    anchor, held = next(iter(holds.items()), (computed[0], False))
    under = "the primary analysis" if anchor == computed[0] else names.analyses(sweep, [anchor])
    finding = f"{chance} {'reaches' if held else 'falls short of'} {bar}"
    if dissent := [each for each in holds if holds[each] != held]:
        others = (
            f"not under {names.analyses(sweep, dissent, 'or')}"
            if held
            else f"reaches it under {names.analyses(sweep, dissent)}"
        )
        finding = finding.removesuffix(" to conclude it")
        sentence = (
            f"{subject} depends on {names.cause(sweep, dissent)}: {finding} under {under}, but {others}."
        )
    else:
        sentence = f"The {names.all_analyses(sweep)} agree: under each, {finding}."
    several = len(sweep.community) * len(sweep.likelihoods) > 1
    alone = f"Under {under}, {finding}." if several else f"{names.capitalised(finding)}."
    overturned = involved if priors_differ(holds) else ()
    return Claim(
        "conclusion", statement, computed, dissent, sentence, doubts, overturned, alone if holds else ""
    )


def _signs(sweep: Sweep, main: Sequence[str]) -> dict[Analysis, dict[str, int]]:
    """For each comparison: 1 or −1 if it is shown to be above or below no effect, and otherwise 0."""
    certainty, signs = sweep.question.certainty, {}
    for case in sweep.cases:
        own = [name for name in main if name in case.fit]
        if case.fit.accuracy.reliable and len(own) > 1:
            below = np.asarray(case.fit.marginals(own).cdf(0.0))
            shown = (below <= 1 - certainty).astype(int) - (below >= certainty)
            signs[case.prior, case.likelihood] = dict(zip(own, shown.tolist(), strict=True))
    return signs


def _several(
    sweep: Sweep,
    findings: Findings,
    answers: Mapping[Analysis, Mapping[str, int]],
    main: Sequence[str],
    question: str,
) -> Claim:
    doubts = not_computed(sweep, answers) + withheld(sweep, findings, main)
    first = answers.get((sweep.primary.prior, sweep.primary.likelihood), {})
    by_name = {name: {key: own[name] for key, own in answers.items() if name in own} for name in first}
    changed = [name for name, own in by_name.items() if len(set(own.values())) > 1]
    dissent = [key for key, own in answers.items() if any(own.get(n, first[n]) != first[n] for n in changed)]
    level = f"{wording.given(100 * sweep.question.certainty)}% certainty"
    sentence = f"The {names.all_analyses(sweep)} agree on {question}, at {level}."
    if dissent:
        sentence = (
            f"At {level}, {question} depends on {names.cause(sweep, dissent)}: the answer for "
            f"{names.quantities(findings, changed, len(first))} changes under {names.analyses(sweep, dissent)}."
        )
    overturned = [name for name in changed if priors_differ(by_name[name])]
    return Claim("comparisons", None, list(answers), dissent, sentence, doubts, overturned)
