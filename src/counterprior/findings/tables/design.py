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
_LOOK = keys(look="Look")
_EXPECTED = numbers(expected_n_null="Expected size at the null", expected_n="Expected size")
_FUTILITY = probabilities(futility_null="Stops for futility at the null", futility="Stops for futility")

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
    texts(size_unit="What the sizes count"),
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
    probabilities(
        type1_error_nonbinding="Type I error, futility ignored",
        max_type1_error_nonbinding="Highest type I error, futility ignored",
    ),
    _EXPECTED,
    values("truth", max_type1_error_at="True value with the highest type I error"),
    NOTE,
)
OPERATING_CHARACTERISTICS = Table(
    "operating_characteristics",
    "The design at each true value of the control arm, or of the single parameter",
    _PRIOR,
    values("truth", truth="True value", treatment="True value of the treatment arm, for power"),
    probabilities(p_success="Chance of success", type1_error="Type I error", power="Power"),
    probabilities(type1_error_nonbinding="Type I error, futility ignored"),
    _FUTILITY,
    _EXPECTED,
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
STOPPING_RULES = Table(
    "stopping_rules",
    "The rules at each look: success needs every probability above its limit, and futility any one below",
    _LOOK,
    keys(stop="Stop for", conclusion="Conclusion; none for the predictive probability of final success"),
    probabilities(limit="Limit"),
)
LOOKS = Table(
    "looks",
    "The chance of each stop at each look, with no drift: at the null, and at the target",
    _PRIOR,
    _LOOK,
    numbers(share="Share of each arm", n="Size", n_treatment="On treatment", n_control="On control"),
    probabilities(success_null="Stops for success at the null", success="Stops for success"),
    _FUTILITY,
)
LOOK_BOUNDARIES = Table(
    "look_boundaries",
    "The treatment results with which the trial stops at each look, ends included",
    _PRIOR,
    _LOOK,
    numbers(control="The control's result", lowest="Lowest that succeeds", highest="Highest that succeeds"),
    numbers(futile_up_to="Futile at or below", futile_from="Futile at or above"),
)
SOLVED = Table(
    "solved",
    "The size or the certainty that meets the aims, under each prior",
    _PRIOR,
    numbers(n="Size", n_treatment="On treatment", n_control="On control"),
    numbers(
        n_stable="Size from which the aim stays met", n_checked="Largest size up to which that was checked"
    ),
    probabilities(certainty="Certainty at the final analysis"),
    texts(certainties="Certainty at each look"),
    probabilities(type1_error="Type I error", power="Power", probability_of_success="Probability of success"),
    probabilities(type1_error_nonbinding="Type I error, futility ignored"),
    texts(finding="In a sentence"),
    NOTE,
    main="type1_error",
)
DESIGN_PRIORS = Table(
    "design_priors",
    "The design priors: what is believed when the probability of success is averaged",
    tuple(
        each for each in core.PRIORS.columns.values() if each.name not in ("prior", "distribution", "weight")
    ),
)
