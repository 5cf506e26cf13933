"""The tables `decision`, `winners` and `robustness`."""

from dataclasses import dataclass

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.decision import Choice, Comparison, Scenario
from counterprior.errors import NotAvailable, located
from counterprior.findings import Findings, Row
from counterprior.findings.tables.decision import (
    DECISION,
    DECISION_INPUTS,
    ROBUSTNESS,
    WINNERS,
)
from counterprior.stages.decision.section import Decision
from counterprior.stages.decision.sentences import say_choice

# The choice under each case that has one which can be trusted.
Choices = dict[Case, Choice]

_SHARED = ("margin", "p_best_error", "evpi_error", "margin_error", "method")


@dataclass(frozen=True)
class Decided:
    """What the verdict stage judges. `row` is that of `decision_verdict`, if nothing else is in doubt."""

    decision: Decision
    computed: list[tuple[str, str]]
    comparison: Comparison | None
    row: Row


def add_choices(decision: Decision, findings: Findings) -> tuple[Choices, Decided]:
    sweep = decision.sweep
    problem = decision.problem(sweep.dials)
    choices: Choices = {}
    doubts = dict(sweep.unavailable)
    actions: tuple[str, ...] = ()
    for case in progress.track(sweep.cases, "Deciding"):
        try:
            with located("decision"):
                choice = problem.choose(case.fit)
            actions = choice.actions
            if choice.doubt:
                raise NotAvailable(choice.doubt)
            choices[case] = choice
            shared = {key: getattr(choice, key) for key in _SHARED} | {"reliable": True, "note": None}
            findings.add(DECISION, (case.tag | row | shared for row in choice.figures()))
        except NotAvailable as reason:
            doubts[case.prior, case.likelihood] = str(reason)
    blank: Row = {name: None for name in DECISION.columns if name != "status"}
    for (prior, likelihood), note in doubts.items():
        row = blank | {"prior": prior, "likelihood": likelihood, "reliable": False, "note": note}
        findings.add(DECISION, (row | {"action": action} for action in actions or [None]))

    comparison, verdict = None, {}
    if sweep.primary in choices:
        comparison = Comparison([_scenario(*each) for each in choices.items()], decision.negligible)
        average_action = _add_comparison(comparison, findings)
        verdict = _verdict(decision, comparison, average_action)
    if not decision.baseless or sweep.spec.priors:
        say_choice(decision, comparison, doubts, findings)
    _describe(decision, choices, findings)
    return choices, Decided(
        decision, [(case.prior, case.likelihood) for case in choices], comparison, verdict
    )


def _scenario(case: Case, choice: Choice) -> Scenario:
    log_marginal = None if case.fit.log_marginal is None else float(case.fit.log_marginal)
    return Scenario(case.prior, case.likelihood, choice, log_marginal, case.fit.observations)


def _add_comparison(comparison: Comparison, findings: Findings) -> str | None:
    """Add `winners` and `robustness`, and return the best action by the model average, if there is one."""
    actions = comparison.primary.choice.actions
    try:
        probabilities, average, note = comparison.model_probabilities(), comparison.model_average(), None
    except NotAvailable as reason:
        probabilities, average = np.full(len(comparison.scenarios), np.nan), np.full(len(actions), np.nan)
        note = f"There is no model average: {reason}."
    for scenario, probability in zip(comparison.scenarios, probabilities, strict=True):
        choice = scenario.choice
        row = {
            "prior": scenario.prior,
            "likelihood": scenario.likelihood,
            "winner": choice.winner,
            "p_best": choice.p_best[choice.best],
            "runner_up": choice.actions[choice.second],
            "margin": choice.margin,
            "evpi": choice.evpi,
            "regret_of_primary": comparison.regret_of_primary(scenario),
            "verdict": comparison.judge(scenario).value,
            "compared": scenario in comparison.compared,
            "log_marginal": scenario.log_marginal,
            "log_bayes_factor": comparison.log_bayes_factor(scenario),
            "rejected": comparison.rejected(scenario),
            "model_probability": probability,
        }
        findings.add(WINNERS, [row])
    for place, action in enumerate(actions):
        row = {
            "action": action,
            "lowest_utility": comparison.utilities[:, place].min(),
            "highest_utility": comparison.utilities[:, place].max(),
            "worst_regret": comparison.worst_regret[place],
            "minimax_regret": action == comparison.minimax_action,
        }
        findings.add(ROBUSTNESS, [row | {"model_average": average[place], "note": note}])
    return None if note else actions[int(np.argmax(average))]


def _verdict(decision: Decision, comparison: Comparison, average: str | None) -> Row:
    primary, several = comparison.primary.choice, len(comparison.scenarios) > 1
    row: Row = {
        "winner": primary.winner,
        "verdict": comparison.verdict.value if several else None,
        "cause": comparison.cause and comparison.cause.value,
        "worst_regret": comparison.worst_regret[primary.best],
        "negligible": comparison.negligible,
        "negligible_stated": comparison.stated_negligible is not None,
        "minimax_action": comparison.minimax_action,
        "model_average_action": average,
        "note": None if several else "There is only one analysis, so nothing was compared.",
    }
    if decision.baseless and not decision.sweep.spec.priors:
        row |= dict.fromkeys(("winner", "minimax_action", "model_average_action"))
    return row


def _describe(decision: Decision, choices: Choices, findings: Findings) -> None:
    exact = all(choice.method == "quadrature" for choice in choices.values())
    findings.describe_method(
        f"The utility of an action was {decision.in_words}, and the best action was the one with the highest "
        "expected utility. The probability of being best, regret and the expected value of perfect information were "
        "computed under each prior and likelihood, "
        f"{'by quadrature' if exact else 'from joint draws'}."
    )
    level, inputs = decision.sweep.question.level, decision.problem(decision.sweep.dials).inputs
    for name, distribution in inputs.items():
        lower, upper = distribution.interval(level)
        row = {"input": name, "distribution": format(distribution), "mean": distribution.mean}
        source = decision.source_of(name)
        findings.add(DECISION_INPUTS, [row | {"lower": lower, "upper": upper, "source": source}])
