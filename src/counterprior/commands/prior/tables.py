"""The tables of `counterprior prior`."""

from counterprior.findings.table import Table, flags, keys, numbers, probabilities, texts

_PRIOR = keys(prior="Prior")
_SUMMARIES = numbers(median="Median", lower="Lower limit", upper="Upper limit", mean="Mean", sd="SD")

SCALES = Table("scales", "The same prior on other scales", _PRIOR, keys(scale="Scale"), _SUMMARIES)
TAILS = Table(
    "tails",
    "Tail probabilities",
    _PRIOR,
    numbers(threshold="Threshold, on the analysis scale"),
    probabilities(below="Below", above="Above"),
)
HETEROGENEITY = Table(
    "heterogeneity",
    "The range of true ratios across trials",
    keys(prior="Prior", setting="At"),
    numbers(tau="τ", around="Central ratio", lower="Lower log ratio", upper="Upper log ratio"),
)
ELICITATION = Table(
    "elicitation",
    "Every family's fit",
    keys(expert="Expert", family="Family"),
    texts(distribution="Distribution"),
    numbers(ssq="Sum of squares"),
    flags(chosen="Used"),
    further="The family's parameters",
)
FEEDBACK = Table(
    "feedback",
    "Feedback: stated and fitted quantiles",
    keys(expert="Expert"),
    probabilities(probability="Chance of less than"),
    numbers(stated="Stated", fitted="Fitted"),
)
INPUTS = Table(
    "inputs",
    "The fitted distributions",
    keys(input="Input"),
    texts(type="Type", family="Family", distribution="Distribution", fitted_to="Fitted to", source="Source"),
    _SUMMARIES,
)
PSA_DRAWS = Table("psa_draws", "Independent draws of the inputs", keys(draw="Draw"), further="Each input")
R_SQUARED = Table(
    "r_squared",
    "The implied prior on R²",
    keys(prior="Prior", kind="Realised, or expected"),
    texts(definition="Each coefficient"),
    _SUMMARIES,
    probabilities(None, **{"above_0.9": "Above 0.9"}),
    numbers(mean_mcse="Monte Carlo error of the mean"),
)
PREDICTED_RISK = Table(
    "predicted_risk",
    "Predicted probabilities",
    _PRIOR,
    texts(definition="Each coefficient"),
    _SUMMARIES,
    probabilities(extreme="Below 0.05 or above 0.95"),
)
COEFFICIENT_SCALE = Table(
    "coefficient_scale",
    "The prior that gives a wanted R²",
    numbers(wanted_r2="Median R²", sd="Each coefficient's SD"),
)
