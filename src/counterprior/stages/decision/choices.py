"""The tables `decision`, `winners`, `robustness` and `decision_verdict`."""

from collections.abc import Iterator

import numpy as np

from counterprior import progress
from counterprior.analysis.case import Case
from counterprior.decision import Choice, Comparison, Scenario
from counterprior.errors import NotAvailable, located
from counterprior.findings import Findings, Row
from counterprior.stages.decision.section import Decision
from counterprior.stages.decision.sentences import say_verdict

# The choice under each case that has one which can be trusted.
Choices = dict[Case, Choice]

_FIGURES = (
    "expected_utility",
    "p_best",
    "regret",
    "evpi",
    "margin",
    "best",
    "p_best_error",
    "evpi_error",
    "margin_error",
)


def add_choices(decision: Decision, findings: Findings) -> Choices:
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
            findings.add("decision", _decision_rows(case, choice))
        except NotAvailable as reason:
            doubts[case.prior, case.likelihood] = str(reason)
    for (prior, likelihood), note in doubts.items():
        blank = {**dict.fromkeys(_FIGURES), "method": None, "reliable": False, "note": note}
        findings.add(
            "decision",
            (
                {"prior": prior, "likelihood": likelihood, "action": each, **blank}
                for each in actions or [None]
            ),
        )

    comparison = None
    if sweep.primary in choices:
        comparison = Comparison(
            [_scenario(case, choice) for case, choice in choices.items()], decision.negligible
        )
        _add_comparison(comparison, findings, complete=not doubts)
    if decision.baseless:
        for row in findings.rows("decision_verdict"):
            row |= {"verdict": "not established", "cause": "prior", "note": "The data show no winner."}
            if not sweep.spec.priors:
                row |= dict.fromkeys(("winner", "minimax_action", "model_average_action"))
    if not decision.baseless or sweep.spec.priors:
        say_verdict(decision, comparison, doubts, findings)
    _describe(decision, choices, findings)
    return choices


def _decision_rows(case: Case, choice: Choice) -> Iterator[Row]:
    shared = {
        key: getattr(choice, key)
        for key in ("evpi", "margin", "p_best_error", "evpi_error", "margin_error", "method")
    }
    for action, utility, chance, regret in zip(
        choice.actions, choice.expected_utility, choice.p_best, choice.regret, strict=True
    ):
        own = {
            "action": action,
            "expected_utility": utility,
            "p_best": chance,
            "regret": regret,
            "best": action == choice.winner,
        }
        yield {**case.tag, **own, **shared, "reliable": True, "note": None}


def _scenario(case: Case, choice: Choice) -> Scenario:
    log_marginal = None if case.fit.log_marginal is None else float(case.fit.log_marginal)
    return Scenario(case.prior, case.likelihood, choice, log_marginal, case.fit.observations)


def _add_comparison(comparison: Comparison, findings: Findings, *, complete: bool) -> None:
    primary, several = comparison.primary.choice, len(comparison.scenarios) > 1
    try:
        probabilities, average, note = comparison.model_probabilities(), comparison.model_average(), None
    except NotAvailable as reason:
        probabilities, average = (
            np.full(len(comparison.scenarios), np.nan),
            np.full(len(primary.actions), np.nan),
        )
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
        findings.add("winners", [row])
    findings.add(
        "robustness",
        (
            {
                "action": action,
                "lowest_utility": comparison.utilities[:, place].min(),
                "highest_utility": comparison.utilities[:, place].max(),
                "worst_regret": comparison.worst_regret[place],
                "minimax_regret": action == comparison.minimax_action,
                "model_average": average[place],
                "note": note,
            }
            for place, action in enumerate(primary.actions)
        ),
    )
    notes = ["There is only one analysis, so nothing was compared."] * (not several)
    notes += ["Analyses that could not be trusted were left out, and might have changed it."] * (not complete)
    verdict = {
        "winner": primary.winner,
        "verdict": comparison.verdict.value if several else None,
        "cause": comparison.cause and comparison.cause.value,
        "worst_regret": comparison.worst_regret[primary.best],
        "negligible": comparison.negligible,
        "negligible_stated": comparison.stated_negligible is not None,
        "minimax_action": comparison.minimax_action,
        "model_average_action": None if note else primary.actions[int(np.argmax(average))],
        "note": " ".join(notes) or None,
    }
    findings.add("decision_verdict", [verdict])


def _describe(decision: Decision, choices: Choices, findings: Findings) -> None:
    exact = all(choice.method == "quadrature" for choice in choices.values())
    findings.describe_method(
        f"The utility of an action was {decision.in_words}, and the best action was the one with the highest "
        "expected utility. The probability of being best, regret and the expected value of perfect information were "
        "computed under each prior and likelihood, "
        f"{'by quadrature' if exact else 'from joint draws of the posterior'}."
    )
    level, inputs = decision.sweep.question.level, decision.problem(decision.sweep.dials).inputs
    for name, distribution in inputs.items():
        lower, upper = distribution.interval(level)
        row = {
            "input": name,
            "distribution": format(distribution),
            "mean": distribution.mean,
            "lower": lower,
            "upper": upper,
        }
        findings.add("decision_inputs", [row | {"source": decision.table.inputs[name].source}])
