"""The table `stages`: the decision at each interim, under each likelihood."""

from collections.abc import Iterator
from functools import partial

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.analysis.decision_spec import DecisionTable, StageRules
from counterprior.decision.stages import Interim, Rules, follow
from counterprior.errors import InputError, NotAvailable
from counterprior.findings import Findings, Part, Row, wording
from counterprior.findings.tables.decision import DECISION
from counterprior.kinds.arms.evidence import ArmsSweep
from counterprior.kinds.arms.tables import STAGES
from counterprior.models.arms.model import ArmsModel
from counterprior.models.arms.observations import Observations
from counterprior.models.base import Fit
from counterprior.stages.decision.section import Decision, require_action

_CAUTION = (
    "The estimate of an arm selected for doing well is optimistic, and following one trial is not an "
    "evaluation of the design."
)


def add_interims(sweep: ArmsSweep, findings: Findings) -> None:
    data, stated = sweep.evidence.data, (sweep.spec.decision or DecisionTable()).stages
    if stated is not None and not data.stages:
        raise InputError('there are rules for stages, but the data have no "stage" column.')
    actions = [str(row["action"]) for row in findings.rows(DECISION, **sweep.primary.tag)]
    if not (data.stages and actions):
        return
    decision, rules = Decision(sweep), _rules(stated or StageRules(), len(data.stages))
    for name in rules.keep:
        require_action(name, actions, "stages.keep")
    stories: dict[str, list[str]] = {}
    for case in progress.track(sweep.likelihood_cases, "Following the stages"):
        interims = list(follow(decision.problem(case.dials), partial(_fit_up_to, decision, case), rules))
        findings.add(STAGES, (row for interim in interims for row in _rows(case, data, interim)))
        stories.setdefault(_story(data, interims, ruled=stated is not None), []).append(
            f'"{case.likelihood}"'
        )
    if len(stories) == 1:
        lead = "Under every likelihood" if len(sweep.likelihood_cases) > 1 else "Stage by stage"
        sentence = f"{lead}, {next(iter(stories))}."
    else:
        told = " ".join(f"Under {wording.listing(names)}, {story}." for story, names in stories.items())
        sentence = f"The likelihoods take the trial down different paths. {told}"
    findings.say(sentence)
    findings.say(_CAUTION, Part.HANGS_ON)
    findings.describe_method(
        f"At each stage the model was fitted to all data so far, under the primary prior. {_in_words(stated)}"
    )


def _rules(stated: StageRules, count: int) -> Rules:
    def by_stage(key: str, value: float | list[float] | None) -> list[float | None]:
        if isinstance(value, list) and len(value) < count:
            raise InputError(
                f"decision.stages.{key} lists {len(value)}, but there are {count} stages. Give one for each."
            )
        return list(value[:count]) if isinstance(value, list) else [value] * count

    return Rules(
        by_stage("drop_below", stated.drop_below), by_stage("select_above", stated.select_above), stated.keep
    )


def _fit_up_to(decision: Decision, case: Case[ArmsModel], stage: int) -> Fit:
    model = case.model
    try:
        so_far = model.only(model.data.rows.stage <= stage)
        if so_far.data.sameness and decision.by_outcome_alone and not decision.sweep.spec.priors:
            raise NotAvailable(f"up to this stage {so_far.data.sameness}, so the data show no leader")
        return so_far.fit(case.priors)
    except InputError as error:  # the whole data were sound, so these are merely too few
        raise NotAvailable(f"the data so far cannot be fitted: {error}") from None


def _rows(case: Case, data: Observations, interim: Interim) -> Iterator[Row]:
    so_far = data.rows.stage <= interim.stage
    row = {**case.tag, "stage": data.stages[interim.stage], "patients": int(data.rows.patients[so_far].sum())}
    if (choice := interim.choice) is None:
        blank = dict.fromkeys(("action", "expected_utility", "p_best", "regret", "evpi", "best", "status"))
        yield row | blank | {"reliable": False, "note": interim.note}
        return
    unseen = {*data.arms} - {data.arms[arm] for arm in set(data.rows.arm[so_far].tolist())}
    others = "not selected" if interim.selected else "open"
    for figures in choice.figures():
        action = figures["action"]
        status = (
            "selected" if action == interim.selected else "dropped" if action in interim.dropped else others
        )
        note = f'"{action}" has no data at this stage, only its prior.' if action in unseen else None
        yield row | figures | {"status": status, "reliable": True, "note": note}


def _story(data: Observations, interims: list[Interim], *, ruled: bool) -> str:
    events, leader = [], None
    for interim in interims:
        stage = data.stages[interim.stage]
        when = f"at stage {stage}" if stage[:1].isdigit() else f'at "{stage}"'
        if interim.choice is None:
            events.append(f"there is no result {when}")
        elif not ruled and interim.choice.winner != leader:
            leader = interim.choice.winner
            events.append(f'"{leader}" leads from {when.removeprefix("at ")}')
        if interim.dropped and not interim.selected:
            names = wording.listing([f'"{name}"' for name in interim.dropped])
            events.append(f"{names} {'is' if len(interim.dropped) == 1 else 'are'} dropped {when}")
        if interim.selected:
            events.append(f'"{interim.selected}" is selected {when}')
    last = interims[-1]
    if ruled and last.choice and not last.selected:
        events.append(f'"{last.choice.winner}" leads at the last stage, with no arm selected')
    return ", and ".join(filter(None, [", ".join(events[:-1]), events[-1]]))


def _in_words(stated: StageRules | None) -> str:
    def threshold(value: float | list[float]) -> str:
        if isinstance(value, list):
            return f"{wording.listing([wording.given(each) for each in value])} in turn"
        return wording.given(value)

    rules = []
    if stated and stated.drop_below is not None:
        kept = f" (other than {wording.listing(stated.keep)})" if stated.keep else ""
        rules.append(
            f"An action{kept} was dropped when its probability of being best among those still open was "
            f"below {threshold(stated.drop_below)}."
        )
    if stated and stated.select_above is not None:
        rules.append(
            "The leading action was selected when its probability of being best was above "
            f"{threshold(stated.select_above)}."
        )
    return " ".join(rules) or "No rules for dropping or selecting arms were given, so none were applied."
