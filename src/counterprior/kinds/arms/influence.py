"""The table `influential`: the patients or clusters that most move the decision."""

from counterprior.analysis.case import Case
from counterprior.decision.influence import Deletion, influence
from counterprior.findings import Findings, Rank, Row, wording
from counterprior.models.arms.model import ArmsModel
from counterprior.stages.decision.choices import Choices
from counterprior.stages.decision.section import Decision


def add_influence(decision: Decision, choices: Choices, findings: Findings) -> None:
    sweep = decision.sweep
    problem = decision.problem(sweep.dials)
    for case in sweep.likelihood_cases:
        model = case.model
        assert isinstance(model, ArmsModel)
        if case not in choices or len(model.data.modelled) <= len(model.arms):
            continue
        choice = choices[case]
        found = influence(model, case.priors, case.fit, problem, choice)
        deletions = list(dict.fromkeys(filter(None, [*found.singly, found.overturning])))
        findings.add(
            "influential", (_row(case, model, each, choice.winner, choice.margin) for each in deletions)
        )
        if case is sweep.primary and found.overturning and choice.margin > 0:
            count, noun = len(found.overturning.units), model.data.unit_name
            findings.say(
                f'Under "{case.likelihood}", leaving out {wording.counted(count, noun)} '
                f"({_places(model, found.overturning)}) "
                f'would make "{found.overturning.winner}" the best action. That shows how much rests on '
                f"{'it' if count == 1 else 'them'}, and is no reason to leave {'it' if count == 1 else 'them'} out.",
                Rank.DETAIL,
            )


def _places(model: ArmsModel, deletion: Deletion) -> str:
    """Rows of one file share its name."""
    first, *others = (model.data.describe(unit) for unit in sorted(deletion.units))
    return wording.listing([first, *(each.rpartition(", ")[2] for each in others)])


def _row(case: Case, model: ArmsModel, deletion: Deletion, winner: str, margin: float) -> Row:
    arms = dict.fromkeys(model.data.arms[unit % len(model.arms)] for unit in deletion.units)
    return {
        **case.tag,
        "left_out": _places(model, deletion),
        "count": len(deletion.units),
        "arm": ", ".join(arms),
        "winner": deletion.winner,
        "changes_winner": deletion.winner != winner,
        "margin": deletion.margin,
        "margin_change": deletion.margin - margin,
    }
