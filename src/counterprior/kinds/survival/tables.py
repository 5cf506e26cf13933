"""The tables of a survival analysis."""

from counterprior.findings import table as column
from counterprior.findings.table import NOTE, QUANTITY, RELIABLE, Table

_ARM, _FAMILY = column.keys(arm="Arm"), column.keys(likelihood="Family")

EVIDENCE = Table(
    "evidence",
    "The data in each arm",
    _ARM,
    column.counts(n="Patients", events="Events", missing="Rows left out"),
    column.numbers(
        follow_up="Longest time", observed_mean="Kaplan-Meier restricted mean", mean_up_to="Its end"
    ),
    column.texts(time_unit="Unit of time"),
)
FAMILY_FIT = Table(
    "families",
    "How well each family fits the data, under the primary prior",
    _FAMILY,
    column.numbers(log_likelihood="Log likelihood", parameters="Parameters", aic="AIC", bic="BIC"),
    column.probabilities(weight="Weight"),
    RELIABLE,
    NOTE,
)
MISFIT = Table(
    "predictive",
    "Whether each family fits far worse than the best",
    column.CASE,
    column.numbers(excess_aic="AIC above the lowest"),
    column.flags(flagged="Fits poorly"),
)
MODEL_AVERAGE = Table(
    "model_average",
    "The families averaged by their weights, under the primary prior",
    QUANTITY,
    column.summaries(),
    column.probabilities(above_zero="P(above zero)"),
)
EXTRAPOLATION = Table(
    "extrapolation",
    "The expected difference within and beyond the follow-up",
    column.CASE,
    _ARM,
    column.numbers(gain="Expected difference", within="Within the follow-up", beyond="Beyond it"),
    column.probabilities(share_beyond="Share beyond the follow-up"),
    RELIABLE,
    NOTE,
)
UNCERTAINTY = Table(
    "uncertainty",
    "Where the variance of the difference comes from, with every family and prior counted equally",
    QUANTITY,
    column.numbers(sd="SD over all the analyses"),
    column.probabilities(
        family="Choice of family", prior_choice="Choice of prior", data="Limits of the data"
    ),
)
HAZARD_RATIO = Table(
    "cox",
    "Cox's model, and the test of proportional hazards",
    _ARM,
    column.numbers(log_hr="Log hazard ratio", se="Standard error"),
    column.p_values(proportional_p="p-value of proportional hazards"),
    NOTE,
)
LEFT_OUT = Table(
    "left_out",
    "The difference without each assumption from outside the trial, in the primary family",
    column.keys(prior="Prior", without="Left out"),
    QUANTITY,
    column.summaries(),
    RELIABLE,
    NOTE,
)
OUTSIDE_CONFLICT = Table(
    "outside_conflict",
    "Each piece of outside evidence against what the rest predicts",
    column.keys(piece="Outside evidence"),
    column.CASE,
    column.texts(measure="Compared on"),
    column.numbers(outside="Outside evidence says", trial="The trial implies"),
    column.p_values(p_value="Conflict p-value"),
    column.flags(conflict="Conflict"),
    NOTE,
    main="p_value",
)
REBUILT = Table(
    "rebuilt",
    "The rebuilt patients against the published figure",
    _ARM,
    column.numbers(survival_gap="Largest gap in survival"),
    column.counts(at_risk_gap="Largest gap in the number at risk"),
)
