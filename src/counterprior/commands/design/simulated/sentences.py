"""What a simulated design's summary and methods say."""

from collections.abc import Sequence

from counterprior.commands.design.simulated.results import ERROR, POWER, highest_error, is_past
from counterprior.commands.design.simulated.spec import SimulatedSpec
from counterprior.commands.design.simulated.tables import BREAKING_POINTS, SIMULATED_DESIGN
from counterprior.findings import Findings, Part, Row, wording
from counterprior.report.format import varying
from counterprior.simulation.multiarm.trials import Protocol
from counterprior.stages.design.summary import USUAL_ERROR
from counterprior.stages.verdict.simulated import give_simulated_verdict

# Each departure's name, what its value is, and that value in a sentence.
DEPARTURES = {
    "df": ("heavy tails", "Degrees of freedom", "{} degrees of freedom"),
    "sd": ("another SD", "SD", "an SD of {}"),
    "icc": ("clustering", "Intracluster correlation", "a correlation of {}"),
    "overdispersion": ("overdispersion", "Variance of the relative rate", "an overdispersion of {}"),
    "drift": ("drift", "Shift in every arm", "a shift of {}"),
    "trend": ("a time trend", "Change from first patient to last", "a change of {}"),
}


def opening(spec: SimulatedSpec, protocol: Protocol) -> str:
    arms, control = protocol.arms, protocol.control
    subject = (
        f"{len(arms)} arms against each other"
        if control is None
        else f'{wording.counted(len(arms) - 1, "arm")} against "{arms[control]}"'
    )
    looks = wording.counted(len(protocol.units), "look")
    return (
        f"A trial of {subject}, with {looks} and up to {spec.design.patients:,} patients; "
        f"{'higher' if protocol.sign > 0 else 'lower'} is better."
    )


def analysis_of(findings: Findings, row: Row) -> str:
    """The row's prior or likelihood or both, whichever vary."""
    rows = findings.rows(SIMULATED_DESIGN)
    return ", ".join(row[key] for key in varying(rows) if len({each[key] for each in rows}) > 1)


def summarise(findings: Findings, limit: float, *, stated: bool) -> None:
    """`stated` says that the limit is the user's own, and not one that follows from the error as planned."""
    planned = findings.rows(SIMULATED_DESIGN, departure=None)
    primary = [row for row in planned if all(row[key] == planned[0][key] for key in ("prior", "likelihood"))]
    worst = highest_error(primary)
    lead, where = _under(findings, worst, "Under {}, the") or "The", f'in "{worst["scenario"]}"'
    error = f"{100 * worst[f'{ERROR}_error']:.1g} points"
    findings.say(
        f"{lead} family-wise error, the chance of any false claim, is {wording.percent(worst[ERROR])} {where} "
        f"(Monte Carlo error {error})."
        if worst[ERROR]
        else f"{lead} design made no false claim in {worst['trials']:,} trials of each scenario."
    )
    for row in (row for row in primary if row[POWER] is not None):
        best = (
            ""
            if row["p_best_chosen"] is None
            else f" and the best arm is picked in {wording.percent(row['p_best_chosen'])} of trials"
        )
        findings.say(
            f'In "{row["scenario"]}", power is {wording.percent(row[POWER])}{best}, with '
            f"{row['expected_n']:,.0f} patients on average."
        )
    everything, points = findings.rows(SIMULATED_DESIGN), findings.rows(BREAKING_POINTS)
    cases = dict.fromkeys((row["prior"], row["likelihood"]) for row in planned)
    as_planned = [
        highest_error([row for row in planned if (row["prior"], row["likelihood"]) == case]) for case in cases
    ]
    own = [row for row in points if (row["prior"], row["likelihood"]) == next(iter(cases))]
    broken = [
        _break(findings, row)
        for row in sorted(own, key=lambda row: row["measure"] != ERROR)
        if row["broken"] and row["tips_at"] is not None
    ]
    if is_past(worst, ERROR, limit) or any(row["broken"] and row["tips_at"] is None for row in own):
        broken.insert(
            0, f"The family-wise error is at or above the limit of {wording.percent(limit)} even as planned."
        )
    unsure = is_past(worst, ERROR, limit) is None or any(row["broken"] is None for row in own)
    others = [
        f"{_under(findings, row, 'Under {},')} the family-wise error is {wording.percent(row[ERROR])} even as planned."
        for row in as_planned[1:]
        if is_past(row, ERROR, limit)
    ]
    others += [
        _break(findings, row)
        for row in points
        if row not in own and row["broken"] and row["tips_at"] is not None
    ]
    sound = [
        f'"{analysis_of(findings, row)}"'
        for row in as_planned[1:]
        if is_past(row, ERROR, limit) is False
        and all(
            each["broken"] is False
            for each in findings.rows(BREAKING_POINTS, prior=row["prior"], likelihood=row["likelihood"])
        )
    ]
    tried = [DEPARTURES[name][0] for name in dict.fromkeys(row["departure"] for row in everything) if name]
    high = not stated and bool(is_past(worst, ERROR, USUAL_ERROR))
    give_simulated_verdict(
        findings, _under(findings, worst, " under {}"), tried, broken[:1], unsure, sound, limit, high=high
    )
    for sentence in *broken[1:], *others:
        findings.say(sentence, Part.HANGS_ON)


def _under(findings: Findings, row: Row, phrase: str) -> str:
    return phrase.format(f'"{name}"') if (name := analysis_of(findings, row)) else ""


def _break(findings: Findings, row: Row) -> str:
    name, _, phrase = DEPARTURES[departure := row["departure"]]
    what = "the family-wise error passes" if row["measure"] == ERROR else "power falls below"
    tips = phrase.format(f"about {amount(findings, departure, row['tips_at'], rough=True)}")
    return (
        f"With {name}{_under(findings, row, ' under {}')}, {what} {wording.percent(row['limit'])} at {tips}, and "
        f"is {wording.percent(row['worst'])} at {amount(findings, departure, row['worst_at'])}."
    )


def in_points(findings: Findings, departure: str) -> bool:
    return departure in ("drift", "trend") and findings.label("truth").percent


def amount(findings: Findings, departure: str, value: float, *, rough: bool = False) -> str:
    scale, unit = (100, " points") if in_points(findings, departure) else (1, "")
    return f"{wording.number(scale * value, 2) if rough else wording.given(round(scale * value, 10))}{unit}"


def describe(spec: SimulatedSpec, protocol: Protocol, findings: Findings) -> None:
    design, stages = spec.design, spec.decision.stages
    ratio = (
        f" in the ratio {':'.join(map(wording.given, protocol.weights))}" if design.allocation else " equally"
    )
    units = "Patients" if design.cluster_size == 1 else f"Clusters of {design.cluster_size} patients"
    text = [
        f"{spec.trials:,} trials were simulated for each truth, and every analysis was given the same patients."
    ]
    text.append(
        f"{units} were randomised{ratio} among the arms, "
        f"{'in blocks' if protocol.blocked else 'by simple randomisation'}."
    )
    if design.adaptive:
        fixed = "" if protocol.control is None else ", while the control kept its share"
        text.append(
            "After each look, allocation followed each arm's probability of being best to the power "
            f"{wording.given(design.adaptive)}{fixed}."
        )
    if spec.success:
        met = " and ".join(f"P({rule.conclusion}) passed {_in_turn(rule.certainty)}" for rule in spec.success)
        text.append(f"An arm was declared better than the control, and the trial ended, when {met}.")
    text += [
        f"An arm was stopped for futility (a binding rule) when P({rule.conclusion}) was below "
        f"{_in_turn(rule.below or 0)}."
        for rule in spec.futility
    ]
    if stages.drop_below:
        kept = f" other than {wording.listing(protocol.rules.keep)}" if protocol.rules.keep else ""
        text.append(
            f"An arm{kept} was dropped when its probability of being best was below {_in_turn(stages.drop_below)}."
        )
    if stages.select_above:
        then = "went on alone against the control" if spec.success else "was declared the winner"
        text.append(
            f"The arm with the highest expected utility {then} when its probability of being best passed "
            f"{_in_turn(stages.select_above)}."
        )
    if len(protocol.units) > 1 and (
        spec.futility or stages.drop_below or (stages.select_above and spec.success)
    ):
        text.append(
            f"A dropped arm's places {'went to the others' if design.reallocate else 'were left unfilled'}."
        )
    for sentence in text:
        findings.describe_method(sentence)
    if design.acceptable_error is None:
        findings.describe_method(
            "With no acceptable error stated, the limit was 1.5 times the primary analysis's error as "
            "planned, and at least half a point above it.",
        )


def _in_turn(stated: float | Sequence[float]) -> str:
    if isinstance(stated, Sequence):
        never = [f" ({each} means no stop)" for each in (0, 1) if each in stated]
        return f"{wording.listing([wording.given(each) for each in stated], most=len(stated))} in turn{''.join(never)}"
    return wording.given(stated)
