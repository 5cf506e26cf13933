"""The table of absolute effects."""

from counterprior.findings.table import CASE, RELIABLE, Table, keys, numbers, probabilities

ABSOLUTE = Table(
    "absolute",
    "The risk difference, treatment minus control, and the number needed to treat",
    CASE,
    keys(treatment="Treatment", comparator="Against"),
    probabilities(baseline_risk="Risk on control; empty for the trial's own patients"),
    probabilities(baseline_lower="Its lower limit, if it is uncertain", baseline_upper="Its upper limit"),
    numbers(mean="Mean", median="Median", lower="Lower limit", upper="Upper limit"),
    numbers(nnt="NNT, 1 / |median|", nnt_at_lower="1 / lower limit", nnt_at_upper="1 / upper limit"),
    RELIABLE,
)
