"""The tables of every analysis: what was assumed, and the posterior."""

from counterprior.findings.table import (
    CASE,
    NOTE,
    QUANTITY,
    RELIABLE,
    Table,
    counts,
    flags,
    interval,
    keys,
    numbers,
    p_values,
    probabilities,
    summaries,
    texts,
)

QUANTITIES = Table(
    "quantities",
    "How each quantity is shown",
    QUANTITY,
    texts(title="Title", scale="Analysis scale"),
    flags(percent="Shown as a percentage", shown="Shown in reports"),
)
POSTERIOR = Table(
    "posterior",
    "The posterior of each quantity",
    CASE,
    QUANTITY,
    texts(scale="Analysis scale"),
    summaries(),
    numbers(mean_error="Monte Carlo error of the mean", sd_error="Monte Carlo error of the SD"),
    numbers(median_error="Monte Carlo error of the median"),
    numbers(lower_error="Monte Carlo error of the lower limit"),
    numbers(upper_error="Monte Carlo error of the upper limit"),
    RELIABLE,
    NOTE,
)
PROBABILITY = Table(
    "probability",
    "The probability of each statement",
    CASE,
    keys(statement="Statement"),
    texts(title="Name of the statement"),
    probabilities(probability="Posterior probability", prior_probability="Prior probability"),
    numbers(error="Monte Carlo error of the posterior probability"),
    texts(prior_note="Why there is no prior probability"),
    RELIABLE,
    NOTE,
)
PRIORS = Table(
    "priors",
    "What each prior claims",
    keys(prior="Prior", parameter="Parameter"),
    texts(definition="Definition", distribution="Distribution", source="Source or rationale"),
    texts(likelihoods="The likelihoods that take it, where others take another"),
    texts(scale="Analysis scale"),
    interval(),
    numbers(ess="Effective sample size"),
    texts(ess_unit="Unit of the effective sample size", ess_method="Method of the effective sample size"),
    probabilities(weight="Weight in the posterior"),
    NOTE,
)
MIXTURE_WEIGHTS = Table(
    "mixture_weights",
    "How the data moved the weights of each mixture prior",
    CASE,
    keys(parameter="Parameter", part="Part"),
    texts(distribution="Distribution"),
    probabilities(prior_weight="Prior weight", posterior_weight="Posterior weight"),
)
LIKELIHOODS = Table(
    "likelihoods",
    "The likelihoods",
    keys(likelihood="Likelihood"),
    texts(definition="Definition", source="Rationale", assumes="It supposes that"),
    flags(approximate="An approximation"),
    NOTE,
)
FIT = Table(
    "fit",
    "How each fit was computed",
    CASE,
    texts(method="Method", observations="The data that the marginal likelihood is of"),
    numbers(log_marginal="Log marginal likelihood", error="Estimated error", pareto_k="Pareto k"),
    numbers(residual_deviance="Residual deviance", pd="Effective number of parameters", dic="DIC"),
    counts(data_points="Data points"),
    RELIABLE,
    NOTE,
    main="method",
)
PRIOR_PREDICTIVE = Table(
    "prior_predictive",
    "What each prior predicts before it sees the data",
    CASE,
    keys(statistic="Result"),
    texts(outcome="Outcome", scale="Scale of the outcome", from_data="Taken from the data"),
    flags(percent="Shown as a percentage"),
    numbers(observed="Observed", median="Predicted median"),
    numbers(lower="Lower limit of the central 99%", upper="Upper limit of the central 99%"),
    p_values(p_value="Two-sided tail probability of the observed result"),
    counts(replicates="Simulated data sets"),
)
AGREEMENT = Table(
    "agreement",
    "Stored figures that a repeat did not find again, to one part in a million",
    keys(table="Table", row="Row", about="What the row is about", column="Column"),
    numbers(stored="Stored", repeated="Repeated"),
)
# Each kind declares its own columns under this name.
ANY_EVIDENCE = Table(
    "evidence", "What was read", texts(read_as="The data, in words"), further="those of the kind"
)
