"""The predictive check of the kinds that simulate their own data again. Only those kinds list it."""

from counterprior.findings import table as column
from counterprior.findings.table import CASE, Table

PREDICTIVE = Table(
    "predictive",
    "Features of the data, beside the range that each fitted likelihood expects 99% of the time",
    CASE,
    column.keys(statistic="Statistic", title="Feature"),
    column.numbers(observed="Observed", median="Median expected", lower="Lower limit", upper="Upper limit"),
    column.p_values(p_value="Two-sided p-value"),
    column.counts(replicates="Simulated data sets"),
    column.flags(flagged="Misfit"),
)
