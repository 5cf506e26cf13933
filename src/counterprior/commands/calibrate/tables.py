"""The tables of a calibration."""

from counterprior.findings.table import (
    NOTE,
    Columns,
    Table,
    counts,
    flags,
    keys,
    numbers,
    probabilities,
    texts,
)
from counterprior.simulation.calibration.scenario import RULES

_SUBSET = keys(subset="Scenarios")
_WARNING = (*keys(statistic="Statistic"), *texts(direction="Warns when at least, or at most"))


def _with_errors(**titles: str) -> Columns:
    errors = {f"{name}_error": f"{title}: Monte Carlo error" for name, title in titles.items()}
    return (*probabilities(None, **titles), *numbers(None, **errors))


CALIBRATION = Table(
    "calibration",
    "Each rule as a warning of a missing interval",
    _SUBSET,
    keys(rule="Rule"),
    counts(misses="Misses"),
    _with_errors(sensitivity="Sensitivity", false_alarm="False alarms", auc="AUC"),
    _WARNING,
    probabilities(fires="Share of cases in which it fires", available="Share in which it is available"),
    NOTE,
)
THRESHOLDS = Table(
    "thresholds",
    "The most sensitive threshold of each statistic within the false alarms allowed",
    _SUBSET,
    keys(rule="Rule"),
    _WARNING,
    numbers(threshold="Threshold"),
    counts(misses="Misses"),
    probabilities(sensitivity="Sensitivity", false_alarm="False alarms", target_false_alarm="Most allowed"),
    NOTE,
)
COVERAGE = Table(
    "coverage",
    "Coverage and wrong decisions",
    _SUBSET,
    counts(intervals="Intervals", misses="Misses"),
    _with_errors(
        coverage="Coverage", wrong_side="Wrong side", wrong_side_among_misses="Wrong side, among misses"
    ),
    counts(scenario_quantities="Quantities scored, over all scenarios", harmful="Harmful"),
)
CALIBRATION_SCENARIOS = Table(
    "scenarios",
    "Each quantity in each simulated scenario",
    keys(scenario="Scenario", design="Design", prior="Prior", quantity="Quantity"),
    flags(control="Is a positive control", harmful="Misses over twice as often as it should"),
    counts(replicates="Replicates"),
    _with_errors(coverage="Coverage"),
    probabilities(wrong_side="Wrong side"),
    numbers(interval_width="Mean width of the interval"),
    probabilities(None, **{f"fires_{rule}": f"Share in which {rule} fires" for rule in RULES}),
    further="Each factor and true value that varies",
)
