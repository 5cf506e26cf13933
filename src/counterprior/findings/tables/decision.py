"""The tables of a decision."""

from counterprior.findings.table import (
    CASE,
    NOTE,
    RELIABLE,
    Table,
    flags,
    keys,
    numbers,
    probabilities,
    texts,
)

# The columns of `Choice.figures`.
ACTION_FIGURES = (
    *keys(action="Action"),
    *numbers(expected_utility="Expected utility"),
    *probabilities(p_best="P(best)"),
    *numbers(regret="Regret", evpi="EVPI"),
    *flags(best="Is the best action"),
)

DECISION = Table(
    "decision",
    "Each action under each analysis",
    CASE,
    ACTION_FIGURES,
    numbers(margin="Lead of the best action", p_best_error="Numerical error of P(best)"),
    numbers(evpi_error="Numerical error of the EVPI", margin_error="Numerical error of the lead"),
    texts(method="Computed by"),
    RELIABLE,
    NOTE,
)
WINNERS = Table(
    "winners",
    "The best action under each analysis",
    CASE,
    texts(winner="Best action", runner_up="Runner-up", verdict="Verdict against the primary analysis"),
    probabilities(p_best="P(best)", model_probability="Model probability"),
    numbers(margin="Margin", evpi="EVPI", regret_of_primary="Regret of the primary winner"),
    numbers(log_marginal="Log marginal likelihood", log_bayes_factor="Log Bayes factor against the best fit"),
    flags(compared="Counts in the verdict", rejected="Rejected by the data"),
)
ROBUSTNESS = Table(
    "robustness",
    "Each action across the analyses",
    keys(action="Action"),
    numbers(lowest_utility="Lowest expected utility", highest_utility="Highest expected utility"),
    numbers(worst_regret="Worst-case regret", model_average="Model-averaged expected utility"),
    flags(minimax_regret="Has the smallest worst-case regret"),
    NOTE,
    main="model_average",
)
DECISION_VERDICT = Table(
    "decision_verdict",
    "Whether the decision survives its assumptions",
    texts(winner="Best action under the primary analysis", verdict="Verdict", cause="What causes the change"),
    numbers(worst_regret="Worst-case regret of that action", negligible="Largest negligible regret"),
    flags(negligible_stated="That limit was stated"),
    texts(minimax_action="Best by minimax regret", model_average_action="Best by the model average"),
    NOTE,
    main="verdict",
)
DECISION_MAP = Table(
    "decision_map",
    "The best action over two dials",
    CASE,
    keys(x_dial="First dial", y_dial="Second dial"),
    numbers(x="Value of the first dial", y="Value of the second dial", margin="Lead of the best action"),
    texts(winner="Best action"),
    NOTE,
    main="winner",
)
DECISION_INPUTS = Table(
    "decision_inputs",
    "Uncertain inputs to the utility, independent of the evidence",
    keys(input="Input"),
    texts(distribution="Distribution", source="Source"),
    numbers(mean="Mean", lower="Lower limit", upper="Upper limit"),
)
ECONOMICS = Table(
    "economics",
    "Expected cost and effect of each action",
    CASE,
    keys(action="Action"),
    texts(comparator="Comparator", effect_unit="Unit of effect"),
    numbers(willingness_to_pay="Willingness to pay"),
    *(
        numbers(**{name: title.capitalize(), f"incremental_{name}": f"Incremental {title}"})
        + numbers(
            **{f"incremental_{name}_{end}": f"Incremental {title}, {end} limit" for end in ("lower", "upper")}
        )
        for name, title in {"cost": "cost", "effect": "effect", "net_benefit": "net benefit"}.items()
    ),
    numbers(icer="ICER against the comparator", frontier_icer="ICER on the efficient frontier"),
    texts(frontier_against="The action before it on the frontier", status="Place on the frontier"),
    probabilities(p_best="P(most cost-effective)"),
    NOTE[:1],
)
ACCEPTABILITY = Table(
    "acceptability",
    "Acceptability and EVPI against willingness to pay",
    CASE,
    keys(action="Action"),
    numbers(willingness_to_pay="Willingness to pay", evpi="EVPI"),
    probabilities(p_best="P(most cost-effective)"),
    flags(best="Has the highest expected net benefit"),
)
