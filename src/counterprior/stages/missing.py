"""Missing outcomes: how unlike the rest of their arm would those patients have to be to change the answer?

This is a pattern-mixture model. An arm with fitted mean m, and a share π of it missing, has the true mean
(1 − π) m + π m′, where m′ is m shifted by δ: in log odds for a risk, in logs for a rate, and else in its own units.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Literal

import numpy as np

from counterprior.analysis.dials import Chart, map_cells
from counterprior.analysis.sweep import Sweep
from counterprior.checks.tipping import against, scan, scan_map
from counterprior.decision.sample import Values, joint_sample
from counterprior.findings import Findings, Label, Part, Row, Status, wording
from counterprior.findings.tables.core import PROBABILITY
from counterprior.findings.tables.decision import WINNERS
from counterprior.findings.tables.missing import MISSING, MISSING_MAP
from counterprior.formulas import Formula
from counterprior.models.base import Draws
from counterprior.numerics.arrays import Array, floats

Measure = Literal["odds ratio", "rate ratio", "difference"]
Shifts = Mapping[str, float]

# The shifts that are searched and mapped, as multiples of the plausible one.
_SEARCHED, _MAPPED = 10, 4
_MOST_TOGETHER = 4
_REFERENCE = "Higgins JPT, White IR, Wood AM. Clinical Trials 2008;5:225-239."


@dataclass(frozen=True)
class MissingOutcomes:
    """`counts` gives each arm's missing and its total. `sd` is the outcome's, where the measure is a difference.

    `claims` are titled statements to follow where there is no one conclusion. `restate` takes the draws and
    shifted ones of `arm[…]`, and gives any other quantities that move with them.
    """

    counts: Mapping[str, tuple[int, int]]
    measure: Measure
    sd: float = 1
    bounds: tuple[float, float] = (-math.inf, math.inf)
    noun: str = "patients"
    claims: Sequence[str] = ()
    restate: Callable[[Draws, Draws], Draws] | None = None

    @property
    def plausible(self) -> float:
        """A shift that no trial can rule out: a factor of two, or half an SD."""
        return self.sd / 2 if self.measure == "difference" else math.log(2)

    def reported(self, shift: float) -> float:
        return shift if self.measure == "difference" else math.exp(shift)

    def shifted(self, draws: Draws, shifts: Shifts) -> Draws:
        moved = {}
        for arm, shift in shifts.items():
            mean, (missing, total) = draws[f"arm[{arm}]"], self.counts[arm]
            if self.measure == "difference":
                theirs = np.clip(mean + shift, *self.bounds)
            else:
                theirs = mean * math.exp(shift)
                theirs = theirs / (1 - mean + theirs) if self.measure == "odds ratio" else theirs
            moved[f"arm[{arm}]"] = mean + missing / total * (theirs - mean)
        return Values(moved, self.restate(draws, moved) if self.restate else {}, draws)


@dataclass(frozen=True)
class _Claim:
    """`subject` names it in a sentence, and `chance` is its probability under some shifts."""

    title: str
    subject: str
    needed: float
    chance: Callable[[Shifts], float]

    def scores(self, arms: Sequence[str], *shifts: Array) -> Array:
        chances = [self.chance(dict(zip(arms, each, strict=True))) for each in zip(*shifts, strict=True)]
        return against(floats(chances), self.needed)


def add_missing(sweep: Sweep, findings: Findings, lost: MissingOutcomes) -> None:
    """Under the primary analysis. Where plausible shifts change the answer, the verdict may not reassure."""
    if not any(missing for missing, _ in lost.counts.values()) or not sweep.primary.fit.accuracy.reliable:
        return
    followed = []
    for claim in (*_conclusions(sweep, findings, lost), *_best_action(sweep, findings, lost)):
        arms = _by_influence(claim, lost)
        shared = {**sweep.primary.tag, "claim": claim.title, "measure": lost.measure, "needed": claim.needed}
        shared |= {"probability": claim.chance({}), "fragile": _is_fragile(claim, arms, lost)}
        rows = [shared | _tipping(claim, arm, lost) for arm in arms if lost.counts[arm][0]]
        findings.add(MISSING, rows)
        followed += [(claim, arms, rows)] if rows else []
    if not followed:
        return
    claim, arms, rows = min(followed, key=lambda each: not each[2][0]["fragile"])
    _add_map(sweep, findings, claim, arms[:2], lost)
    findings.say(_sentence(claim, rows, lost), Part.HANGS_ON, lead=bool(rows[0]["fragile"]))
    within = "half an SD" if lost.measure == "difference" else "a factor of two"
    if rows[0]["fragile"]:
        findings.withhold(
            None,
            f"{claim.subject} can change if each arm's missing {lost.noun} differ from the rest by {within}",
            "Next, find out why the outcomes are missing, and report the map of missing outcomes.",
        )
    findings.describe_method(
        f"In a pattern-mixture analysis, each arm's missing {lost.noun} were shifted from the rest of it, by "
        f"{'an' if lost.measure[0] == 'o' else 'a'} {lost.measure}, until the answer changed. Shifts of up to "
        f"{within}, in either direction in each arm, were taken as plausible.",
        _REFERENCE,
    )


def _conclusions(sweep: Sweep, findings: Findings, lost: MissingOutcomes) -> Iterator[_Claim]:
    sample = joint_sample(sweep.primary.fit, {}, sweep.spec.seed)

    def chance(statement: Formula, error: float, shifts: Shifts) -> float:
        values = Values(sweep.dials, lost.shifted(sample.draws, shifts))
        return float(np.clip(statement.numbers(values) @ sample.weights - error, 0, 1))

    for text in [sweep.conclusion.text] if sweep.conclusion else lost.claims:
        statement, (row,) = (
            sweep.formula(text),
            findings.rows(PROBABILITY, **sweep.primary.tag, statement=text),
        )
        still = dict.fromkeys(lost.counts, 0.0)
        moving = {
            *(f"arm[{arm}]" for arm in still),
            *(lost.restate(sample.draws, {}) if lost.restate else ()),
        }
        if row["probability"] is not None and moving & set(statement.names):
            # With no shift, the probability must be the one that is reported.
            error = chance(statement, 0, {}) - row["probability"]
            title = row["title"] or text
            subject = "the conclusion" if sweep.conclusion else f'the verdict on "{title}"'
            yield _Claim(title, subject, sweep.question.certainty, partial(chance, statement, error))


def _best_action(sweep: Sweep, findings: Findings, lost: MissingOutcomes) -> Iterator[_Claim]:
    """The winner's lead over each rival: at the certainty of a conclusion if it has that, and else at evens."""
    from counterprior.stages.decision.section import Decision

    rows = findings.rows(WINNERS, **sweep.primary.tag)
    if (
        not rows
        or (sweep.conclusion and sweep.spec.decision is None)
        or (decision := Decision(sweep)).baseless
    ):
        return
    winner, problem = rows[0]["winner"], decision.problem(sweep.dials)
    sample = joint_sample(sweep.primary.fit, problem.inputs, problem.seed)

    def chance(shifts: Shifts) -> float:
        found = problem.evaluate(replace(sample, draws=lost.shifted(sample.draws, shifts)))
        utilities, place = found.utilities(problem.worth), found.actions.index(winner)
        return float(np.min((utilities[place] > np.delete(utilities, place, axis=0)) @ sample.weights))

    if chance({}) >= sweep.question.certainty:
        yield _Claim(f"{winner} is best", f'the clear lead of "{winner}"', sweep.question.certainty, chance)
    elif chance({}) >= 0.5:
        yield _Claim(f"{winner} is best", "the best action", 0.5, chance)


def _by_influence(claim: _Claim, lost: MissingOutcomes) -> list[str]:
    """The arms that bear on a claim, and at least two."""
    far, stated = _SEARCHED * lost.plausible, claim.chance({})
    reach = {arm: max(abs(claim.chance({arm: each}) - stated) for each in (-far, far)) for arm in lost.counts}
    arms = sorted(reach, key=lambda arm: (-reach[arm], -lost.counts[arm][0]))
    return [arm for place, arm in enumerate(arms) if place < 2 or reach[arm] > 0]


def _is_fragile(claim: _Claim, arms: Sequence[str], lost: MissingOutcomes) -> bool:
    together = arms[:_MOST_TOGETHER]
    corners = floats([[0] * len(together), *product((-1, 1), repeat=len(together))]) * lost.plausible
    chances, needed = claim.scores(together, *corners.T)
    return len(set(chances >= needed)) > 1


def _tipping(claim: _Claim, arm: str, lost: MissingOutcomes) -> Row:
    """The nearest shift of one arm's missing that changes the answer."""
    far, (missing, total) = _SEARCHED * lost.plausible, lost.counts[arm]
    crossings = scan(partial(claim.scores, [arm]), -far, far, 11).crossings
    row: Row = {"arm": arm, "missing": missing, "total": total}
    if crossings:
        nearest = min((crossing.value for crossing in crossings), key=abs)
        return row | {"value": lost.reported(nearest), "note": None, "status": Status.TIPS}
    span = f"{wording.number(far, 2)} either way" if lost.measure == "difference" else "a factor of 1,000"
    return row | {"value": None, "note": f"“Never” means not within {span}.", "status": Status.NEVER_TIPS}


def _add_map(
    sweep: Sweep, findings: Findings, claim: _Claim, arms: Sequence[str], lost: MissingOutcomes
) -> None:
    shifts = np.linspace(-_MAPPED, _MAPPED, 17) * lost.plausible
    found = scan_map(partial(claim.scores, arms), shifts, shifts)
    shared = {**sweep.primary.tag, "claim": claim.title, "x_arm": arms[0], "y_arm": arms[1]}
    cells = map_cells(found)
    findings.add(
        MISSING_MAP, (shared | {"x": lost.reported(x), "y": lost.reported(y), **cell} for x, y, cell in cells)
    )
    scale: Literal["identity", "log"] = "identity" if lost.measure == "difference" else "log"
    x, y = (Label(f"{lost.measure.capitalize()}, missing against the rest: {arm}", scale) for arm in arms)
    findings.defer("missing_map", lambda: Chart(claim.title, x, y, found, {"As analysed": (0, 0)}))


def _sentence(claim: _Claim, rows: Sequence[Row], lost: MissingOutcomes) -> str:
    subject, tipping = (
        claim.subject[0].upper() + claim.subject[1:],
        [row for row in rows if row["value"] is not None],
    )
    if not tipping:
        missing, total = map(sum, zip(*lost.counts.values(), strict=True))
        return (
            f"{subject} withstands even extreme outcomes for any one arm's missing {lost.noun} ({missing:,} of "
            f"{total:,} in all)."
        )
    row = min(
        tipping, key=lambda row: abs(row["value"] if lost.measure == "difference" else math.log(row["value"]))
    )
    if lost.measure == "difference":
        unlike = (
            f"averaged {wording.number(abs(row['value']), 2)} {'more' if row['value'] > 0 else 'less'} than"
        )
    else:
        digits = 3 if 0.9 < row["value"] < 1.1 else 2
        unlike = f"had {wording.number(row['value'], digits)} times the {lost.measure.split()[0]} of"
    return (
        f'{subject} would change if the {lost.noun} missing from "{row["arm"]}" ({row["missing"]:,} of '
        f"{row['total']:,}) {unlike} the rest of that arm."
    )
