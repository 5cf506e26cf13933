"""The tables of a trial's operating characteristics."""

from counterprior.findings.table import (
    NOTE,
    Table,
    counts,
    flags,
    keys,
    numbers,
    probabilities,
    texts,
    values,
)
from counterprior.findings.tables import core

_PRIOR = keys(prior="Prior")

SUCCESS = Table(
    "success",
    "The criteria for success, all of which must be met",
    keys(conclusion="Conclusion"),
    probabilities(certainty="Probability that it must exceed"),
)
DESIGN_SCENARIOS = Table(
    "scenarios",
    "The trial and the true values at which its design is assessed",
    texts(read_as="The trial's sizes", link="Link of the effect", null_link="Link of the null effect"),
    counts(arms="Arms", nulls="Null effects, of which the worst is taken"),
    flags(counts="Results are counts"),
    values("truth", centre="True value with no drift"),
    numbers(null="Null effect, on its link", target="Effect for power, on the analysis scale"),
    texts(finding="The type I error, in a sentence"),
)
DESIGN_UNAVAILABLE = Table(
    "design_unavailable", "Why an analysis that borrows has no operating characteristics", NOTE
)
DESIGN = Table(
    "design",
    "The design under each prior",
    _PRIOR,
    probabilities(type1_error="Type I error", max_type1_error="Highest type I error", power="Power"),
    probabilities(min_power="Lowest power", probability_of_success="Probability of success"),
    values("truth", max_type1_error_at="True value with the highest type I error"),
    NOTE,
)
OPERATING_CHARACTERISTICS = Table(
    "operating_characteristics",
    "The design at each true value of the control arm, or of the single parameter",
    _PRIOR,
    values("truth", truth="True value", treatment="True value of the treatment arm, for power"),
    probabilities(p_success="Chance of success", type1_error="Type I error", power="Power"),
    numbers(drift="Drift from the centre", bias="Bias of the posterior mean", rmse="Root mean squared error"),
    NOTE,
    main="bias",
)
BOUNDARY = Table(
    "boundary",
    "The treatment results with which the trial succeeds",
    _PRIOR,
    numbers(lowest="Lowest that succeeds", highest="Highest that succeeds", control="The control's result"),
    NOTE,
)
DESIGN_PRIORS = Table(
    "design_priors",
    "The design priors: what is believed when the probability of success is averaged",
    tuple(
        each for each in core.PRIORS.columns.values() if each.name not in ("prior", "distribution", "weight")
    ),
)
