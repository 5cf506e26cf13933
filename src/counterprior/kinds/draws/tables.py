"""The tables of an analysis of draws."""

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
    texts,
)

_COMPONENT = keys(component="Prior or likelihood")

EVIDENCE = Table(
    "evidence",
    "The draws, as they were read",
    texts(format="Format", read_as="Read as"),
    counts(chains="Chains", draws="Draws", variables="Variables", divergences="Divergences"),
    texts(prior_terms="Prior terms", likelihood_terms="Likelihood terms"),
)
TERMS = Table(
    "terms",
    "The saved terms of the log density",
    _COMPONENT,
    keys(term="Term"),
    counts(columns="Saved columns"),
    flags(scaled="Scaled"),
)
CONVERGENCE = Table(
    "convergence",
    "Convergence of each variable",
    QUANTITY,
    numbers(rhat="R-hat", ess_bulk="Effective sample, bulk", ess_tail="Effective sample, tails"),
    NOTE,
)
TRUSTED_POWERS = Table(
    "powers",
    "The powers that reweighting can reach",
    CASE,
    _COMPONENT,
    numbers(lowest="Lowest trusted power", highest="Highest trusted power"),
    NOTE,
)
SCALED = Table(
    "scaled",
    "The posterior at powers 0.8 and 1.25",
    CASE,
    QUANTITY,
    _COMPONENT,
    keys(power="Power"),
    numbers(mean="Mean", sd="SD"),
    numbers(mean_error="Monte Carlo error of the mean", sd_error="Monte Carlo error of the SD"),
    numbers(probability_change="Change in the probability of a 0/1 quantity", pareto_k="Pareto k"),
    texts(method="Method"),
    RELIABLE,
    NOTE,
)
