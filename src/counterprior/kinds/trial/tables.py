"""A trial's own tables."""

from counterprior.analysis.arm import arm_columns
from counterprior.findings.table import CASE, NOTE, Table, flags, keys, numbers, probabilities, texts, values

EVIDENCE = Table(
    "evidence",
    "The trial's result, as it was read",
    texts(read_as="Read as", measure="Measure", name="Name of the measure", scale="Analysis scale"),
    numbers(estimate="Estimate, on the analysis scale", se="Standard error, on the analysis scale"),
    texts(se_from="Source of the standard error", text="Pasted text", unit="Unit"),
    numbers(n="Patients", lower="Published lower limit", upper="Published upper limit"),
    numbers(level="Level of the interval", sides="Sides of the interval", p_value="Published p-value"),
    arm_columns("treatment"),
    arm_columns("control"),
)
BAYES_FACTORS = Table(
    "bayes_factors",
    "Bayes factors for exactly no effect, against alternatives of several widths centred on it",
    keys(likelihood="Likelihood", alternative="Alternative"),
    numbers(sd="SD of the alternative"),
    values("effect", lower="Lower limit of the alternative", upper="Upper limit of the alternative"),
    numbers(bf_null="Bayes factor for no effect"),
    probabilities(p_null="P(no effect), from even odds"),
    flags(bound="A minimum over alternatives"),
)
REPLICATION = Table(
    "replication",
    "What to expect of this estimate, if the trial is typical of those in the Cochrane database",
    CASE,
    numbers(exaggeration="Exaggeration, median", shrinkage="Shrinkage"),
    numbers(exaggeration_lower_quartile="Lower quartile", exaggeration_upper_quartile="Upper quartile"),
    probabilities(wrong_sign="Chance of the wrong sign"),
)
CREDIBILITY = Table(
    "credibility",
    "The critical prior, which just overturns or reaches the result",
    keys(statement="Statement", method="Method"),
    texts(challenge="Challenge: sceptical or advocacy"),
    values("effect", limit="Scepticism or advocacy limit", lower="Lower limit", upper="Upper limit"),
    numbers(mean="Mean", sd="SD", variance_ratio="Its variance over the trial's"),
    numbers(
        credibility_ratio="Credibility ratio", events_per_arm="Events an arm, in a trial like this prior"
    ),
    numbers(non_events_per_arm="Patients an arm without an event, in that trial"),
    NOTE,
)
PRIOR_MAP = Table(
    "prior_map",
    "The probability of the conclusion over a grid of normal priors",
    keys(likelihood="Likelihood", statement="Statement"),
    values("effect", centre="Centre of the prior"),
    numbers(sd="SD of the prior"),
    probabilities(probability="Probability"),
    flags(holds="The conclusion holds"),
)
