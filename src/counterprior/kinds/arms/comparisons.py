"""Each arm against the control, and against all the others."""

from collections.abc import Iterator

import numpy as np

from counterprior.analysis.case import Case
from counterprior.decision import Problem
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.decision import DECISION, WINNERS
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.kinds.arms.tables import DIFFERENCES, EXTREMES
from counterprior.models.arms.observations import Observations
from counterprior.numerics.arrays import Array, floats

_MOST_SAID = 6


def compare_arms(sweep: ArmsSweep, findings: Findings) -> None:
    """With no control there is no table of differences."""
    data, control, margin = sweep.evidence.data, sweep.evidence.control, sweep.evidence.margin
    if control is not None:
        findings.add(DIFFERENCES, (row for case in sweep.cases for row in _differences(sweep, case, control)))
    if margin is not None:
        if data.sameness:
            findings.withhold(None, data.sameness)
        _say_non_inferiority(sweep, findings, margin)
        return
    if not (decided := findings.rows(DECISION)):
        findings.add(EXTREMES, (row for case in sweep.cases for row in _extremes(case, data)))
    if data.sameness:
        findings.say(
            f"The data show no winner, since {data.sameness}; the prior decides any ranking of the arms.",
            Part.WARNING,
        )
    elif decided:
        _say_effect(sweep, findings)
    else:
        _say_extremes(sweep, findings)


def _say_non_inferiority(sweep: ArmsSweep, findings: Findings, margin: float) -> None:
    """The opening of the summary: each arm's chance of being within the margin, under the primary analysis."""
    label, certainty, case = findings.label("arm"), sweep.question.certainty, sweep.primary
    if not case.fit.accuracy.reliable:
        return
    size = (
        wording.given(100 * abs(margin)) + " percentage points"
        if label.percent
        else wording.given(abs(margin))
    )
    rows = findings.rows(DIFFERENCES, **case.tag)
    for row in rows[:_MOST_SAID]:
        chance, control = row["p_non_inferior"], row["control"]
        findings.say(
            f'Non-inferiority of "{row["arm"]}" to "{control}" is {"shown" if chance >= certainty else "not shown"} '
            f'under the prior "{case.prior}": the probability that its {label.title.lower()} is not '
            f"{'higher' if margin > 0 else 'lower'} by more than {size} is {wording.percent(chance, certainty)}, and "
            f"{wording.given(100 * certainty)}% is needed.",
            lead=True,
        )
    for row in rows[:_MOST_SAID]:
        findings.say(_difference_in_words(sweep, label, row["arm"], row["control"]))
    findings.say("The margin is on the difference between arms, and not on a ratio.", Part.HANGS_ON)


def _say_effect(sweep: ArmsSweep, findings: Findings) -> None:
    """The winner against the control; or against its nearest rival, where it is the control or there is none."""
    control = sweep.evidence.control
    for chosen in findings.rows(WINNERS, **sweep.primary.tag):
        arm = chosen["runner_up" if chosen["winner"] == control else "winner"]
        other = control or chosen["runner_up"]
        if all(f"arm[{name}]" in sweep.primary.fit for name in (arm, other)):
            findings.say(_difference_in_words(sweep, findings.label("arm"), arm, other), lead=True)


def _difference_in_words(sweep: ArmsSweep, label: Label, arm: str, other: str) -> str:
    level, draws = sweep.question.level, sweep.primary.fit.shared_draws
    median, lower, upper = _summary(draws[f"arm[{arm}]"] - draws[f"arm[{other}]"], level)
    return (
        f"The difference in {label.title.lower()} (with its {wording.given(100 * level)}% credible interval), "
        f'"{arm}" minus "{other}", is {wording.estimate(median, lower, upper, label)}.'
    )


def _summary(difference: Array, level: float) -> Array:
    return floats(np.quantile(difference, [0.5, (1 - level) / 2, (1 + level) / 2]))


def _differences(sweep: ArmsSweep, case: Case, control: str) -> Iterator[Row]:
    level, meaningful, better = sweep.question.level, sweep.question.meaningful, sweep.evidence.direction
    draws, margin = case.fit.shared_draws, sweep.evidence.margin
    for arm in sweep.evidence.data.arms:
        if arm == control:
            continue
        difference = draws[f"arm[{arm}]"] - draws[f"arm[{control}]"]
        median, lower, upper = _summary(difference, level)
        row = {**case.tag, "arm": arm, "control": control, "median": median, "lower": lower, "upper": upper}
        row |= {"p_higher": np.mean(difference > 0), "p_lower": np.mean(difference < 0)}
        if meaningful is not None and better:
            row["p_meaningful"] = np.mean(difference * (1 if better == "higher" else -1) > abs(meaningful))
        if margin is not None:
            row |= {"margin": margin, "p_non_inferior": np.mean((difference - margin) * margin < 0)}
        yield row | {"better": better, "reliable": case.fit.accuracy.reliable}


def _extremes(case: Case, data: Observations) -> Iterator[Row]:
    highest, lowest = (
        Problem(lambda values: {arm: values[f"arm[{arm}]"] for arm in data.arms}, worth=sign).choose(case.fit)
        for sign in (1, -1)
    )
    for arm, p_highest, p_lowest in zip(data.arms, highest.p_best, lowest.p_best, strict=True):
        row = {**case.tag, "arm": arm, "p_highest": p_highest, "p_lowest": p_lowest}
        yield row | {"reliable": case.fit.accuracy.reliable}


def _say_extremes(sweep: ArmsSweep, findings: Findings) -> None:
    noun = findings.label("arm").title.lower()
    for end in ("highest", "lowest"):
        leaders: dict[str, list[str]] = {}
        for case in sweep.likelihood_cases:
            if rows := findings.rows(EXTREMES, **case.tag, reliable=True):
                top = max(rows, key=lambda row: row[f"p_{end}"])
                chance = wording.percent(top[f"p_{end}"])
                leaders.setdefault(top["arm"], []).append(f'{chance} under "{case.likelihood}"')
        if clauses := [f"{arm} ({', '.join(chances)})" for arm, chances in leaders.items()]:
            findings.say(
                f"The arm most likely to have the {end} {noun} is {wording.listing(clauses, joiner='or')}."
            )
    findings.say(
        f"No arm is called best, since it was not said whether a higher or a lower {noun} is better. "
        "For a decision, give --better (in a file, better under [question]).",
        lead=True,
    )
