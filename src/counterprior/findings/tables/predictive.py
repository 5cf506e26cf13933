"""The table of a trial's chance of final success, seen from an interim."""

from counterprior.findings.table import CASE, NOTE, Table, keys, probabilities

PREDICTIVE_SUCCESS = Table(
    "predictive_success",
    "The predictive probability that the final analysis will be a success",
    CASE,
    keys(arm="Arm"),
    probabilities(probability="Predictive probability of success"),
    NOTE,
)
