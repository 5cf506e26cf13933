"""The tables of a simulated design. Each `_error` is a Monte Carlo standard error."""

from counterprior.findings.table import (
    CASE,
    NOTE,
    Columns,
    Table,
    counts,
    flags,
    keys,
    numbers,
    probabilities,
    texts,
    values,
)


def _with_errors(columns: Columns) -> Columns:
    return tuple(
        each
        for column in columns
        for each in (column, *numbers(**{f"{column.name}_error": "Its Monte Carlo error"}))
    )


_CONDITION = (
    *CASE,
    *keys(scenario="Scenario", departure="Departure from the plan"),
    *numbers(value="Its value"),
)

SIMULATED_DESIGN = Table(
    "simulated_design",
    "The design in each scenario, under each departure and analysis",
    _CONDITION,
    _with_errors(
        probabilities(
            family_wise_error="Family-wise error", power="Power", p_best_chosen="Picks the best arm"
        )
    ),
    _with_errors(numbers(regret="Regret", expected_n="Patients", bias="Bias of the chosen arm")),
    counts(trials="Trials simulated"),
)
SIMULATED_ARMS = Table(
    "simulated_arms",
    "What becomes of each arm",
    _CONDITION,
    keys(arm="Arm"),
    values("truth", truth="True value as planned"),
    _with_errors(probabilities(p_chosen="Chosen", p_declared="Declared better", p_dropped="Dropped")),
    _with_errors(numbers(expected_n="Patients")),
)
SIMULATED_LOOKS = Table(
    "simulated_looks",
    "When the trial ends",
    _CONDITION,
    counts(look="Look", patients="Patients planned by then"),
    _with_errors(probabilities(p_stop_with_claim="Ends with a claim", p_stop_without="Ends with none")),
)
BREAKING_POINTS = Table(
    "breaking_points",
    "Where each departure takes the family-wise error or the power past its limit",
    CASE,
    keys(departure="Departure", measure="Measure"),
    probabilities(planned="As planned", limit="Limit"),
    _with_errors(probabilities(worst="At worst")),
    numbers(worst_at="Value at the worst", tips_at="Value at which it passes the limit"),
    texts(scenario="Scenario at the worst"),
    flags(broken="Past the limit by two Monte Carlo errors; null if within two of it"),
    NOTE,
)
