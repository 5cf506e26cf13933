"""The tables that justify borrowing."""

from counterprior.findings.table import (
    CASE,
    NOTE,
    QUANTITY,
    RELIABLE,
    Table,
    counts,
    flags,
    keys,
    numbers,
    probabilities,
    summaries,
    texts,
)
from counterprior.findings.tables import checks

_BORROWER = (*CASE, *keys(parameter="Parameter"))
_SOURCE = keys(parameter="Parameter", source="Source")
_FIT = (*_SOURCE, *keys(mean_prior="Prior on the studies' mean", tau_prior="Prior on τ", parts="Parts used"))

HISTORICAL_STUDIES = Table(
    "historical_studies",
    "Each earlier study",
    _SOURCE,
    keys(study="Study", treatment="Arm"),
    texts(scale="Scale of the estimate"),
    numbers(estimate="Estimate", se="Standard error", exposure="Exposure"),
    counts(events="Events", n="n"),
)
HISTORICAL = Table(
    "historical",
    "Each meta-analytic-predictive prior",
    _FIT,
    counts(studies="Studies"),
    texts(protocol="Mixture for a protocol"),
    numbers(error="Largest error in a probability", protocol_error="That of the mixture for a protocol"),
)
HISTORICAL_SUMMARY = Table(
    "historical_summary",
    "The exact posteriors of the earlier studies' model",
    _FIT,
    keys(quantity="mean, tau, predicted or, as a risk or rate, response"),
    texts(scale="Scale"),
    numbers(median="Median", lower="Lower 95% limit", upper="Upper 95% limit", mean="Mean", sd="SD"),
    NOTE,
)
HISTORICAL_MIXTURE = Table(
    "historical_mixture",
    "The parts of the mixture for a protocol",
    _FIT,
    texts(family="Family"),
    probabilities(weight="Weight"),
    further="The family's two parameters",
)
BORROWING = Table(
    "borrowing",
    "What each prior that borrows is worth",
    _BORROWER,
    numbers(ess="Effective sample size", ess_moment="Moments", ess_morita="Morita", ess_elir="ELIR"),
    texts(ess_method="Method of ess", ess_unit="Unit of every size", size_of="Whose size: arm or trial"),
    numbers(size="Size of the new data", ess_ratio="Ratio of ess to that size"),
    numbers(
        borrowed="Borrowed with the observed data", borrowed_mean="Mean over results", borrowed_max="Most"
    ),
    NOTE,
)
BORROWED_BY_OUTCOME = Table(
    "borrowed_by_outcome",
    "What would be borrowed after each result",
    _BORROWER,
    numbers(estimate="Estimate from the new data", borrowed="In effect borrowed"),
    flags(observed="Is the observed result"),
)
PRIOR_ALONE = Table(
    "prior_alone",
    "The estimate from each prior alone, before the new data",
    CASE,
    QUANTITY,
    summaries(),
    probabilities(probability="P(conclusion)"),
    NOTE,
)
DISCOUNT = Table(
    "discount",
    "The share of the earlier information that a normalised power prior keeps",
    _BORROWER,
    probabilities(prior_mean="Prior mean", posterior_mean="Posterior mean"),
)
BORROWING_DEGREES = Table(
    "borrowing_degrees",
    "Results from full borrowing to none",
    _BORROWER,
    QUANTITY,
    summaries(),
    texts(vague="Vague part", statement="Conclusion"),
    probabilities(
        vague_weight="Prior weight of the vague part", posterior_vague_weight="Its posterior weight"
    ),
    probabilities(probability="Probability of the conclusion", certainty="Probability that it needs"),
    flags(stated="Is the stated weight"),
    RELIABLE,
    NOTE,
)
BORROWING_TIPPING = checks.TippingTable(
    "borrowing_tipping",
    "The weight of the vague part at which the conclusion tips, for several widths of that part",
    tuple(checks.TIPPING.columns.values()),
    keys(parameter="Parameter", width="Width, times that stated"),
    texts(vague="Vague part"),
    numbers(vague_sd="SD of the vague part", informative_weight="Weight of the informative part there"),
)
