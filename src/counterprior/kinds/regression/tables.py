"""The tables of a regression."""

from counterprior.findings import table as column
from counterprior.findings.table import CASE, NOTE, RELIABLE, Table
from counterprior.findings.tables import features

_ARM = column.keys(arm="Arm")
_SUBGROUP = column.keys(variable="Variable", subgroup="Subgroup")
_SPREAD = column.numbers(spread="Scale of the prior on the SD between subgroups")
_SUBGROUP_FIGURES = (
    *column.interval("effect"),
    *column.probabilities(p_below="P(below no effect)", p_below_overall="P(below the overall effect)"),
)

EVIDENCE = Table(
    "evidence",
    "The data in each arm",
    _ARM,
    column.texts(outcome="Kind of outcome"),
    column.counts(n="Analysed", events="Events"),
    column.numbers(mean="Mean", sd="SD"),
    column.counts(missing="Left out: no outcome", missing_covariates="Left out: a covariate missing"),
)
SUBGROUPS = Table(
    "subgroups",
    "The effect in each subgroup, shrunk towards the overall effect",
    CASE,
    _ARM,
    _SUBGROUP,
    _SUBGROUP_FIGURES,
    column.values("effect", own_median="Median, not shrunk"),
    column.values("effect", own_lower="Lower limit, not shrunk", own_upper="Upper limit, not shrunk"),
    column.counts(n="Analysed"),
    _SPREAD,
    RELIABLE,
)
SUBGROUP_DIAL = Table(
    "subgroup_dial",
    "The effect in each subgroup, as subgroups are allowed to differ more",
    CASE,
    _ARM,
    _SUBGROUP,
    _SUBGROUP_FIGURES,
    _SPREAD,
    RELIABLE,
)
INTERACTIONS = Table(
    "interactions",
    "The effect across each variable that the formula lets it vary with",
    CASE,
    _ARM,
    _SUBGROUP,
    column.interval("effect"),
    column.probabilities(p_below="P(below no effect, or the margin)"),
    column.counts(n="Analysed"),
    RELIABLE,
)
CUTS = Table(
    "cuts",
    "The effect when the categories are divided in two, at each place",
    CASE,
    _ARM,
    column.keys(above="Categories above"),
    column.interval("effect"),
    RELIABLE,
)
PREDICTIVE = features.PREDICTIVE
INFLUENTIAL = Table(
    "influential",
    "The rows that most move the estimate, each left out in turn",
    CASE,
    column.QUANTITY,
    column.keys(row="Row of the table"),
    column.interval(),
    column.numbers(shift="Change, in posterior SDs"),
    column.probabilities(probability="Probability of the conclusion"),
    column.flags(changes_conclusion="Changes the conclusion"),
    RELIABLE,
)
R_SQUARED = Table(
    "r_squared",
    "The share of the variance that each prior expects the coefficients to explain (R²)",
    CASE,
    column.interval("r2"),
    column.probabilities(**{"above_0.9": "P(above 0.9)"}),
    column.values("r2", posterior="Posterior median"),
    NOTE,
)
