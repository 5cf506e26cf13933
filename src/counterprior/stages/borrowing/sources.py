"""The tables that describe earlier studies and the prior that they induce."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from counterprior.distributions import Beta, Distribution, Gamma, Mixture
from counterprior.distributions.parts import LINK_OF
from counterprior.findings import Findings, Row
from counterprior.findings.tables.borrowing import (
    HISTORICAL,
    HISTORICAL_MIXTURE,
    HISTORICAL_STUDIES,
    HISTORICAL_SUMMARY,
)
from counterprior.priors.approximation import FittedMixture
from counterprior.priors.context import Context
from counterprior.priors.language import resolve

if TYPE_CHECKING:
    from counterprior.borrowing import HistoricalPrior, History

NEUENSCHWANDER = (
    "Neuenschwander B, Capkun-Niggli G, Branson M, Spiegelhalter DJ. Clinical Trials 2010;7:5-18."
)
# A moment is not reported when this much of it comes from the last millionth of the posterior of tau.
_FAR_TAIL_SHARE = 1e-2


def describe_sources(definition: str, prior: Distribution, context: Context, findings: Findings) -> None:
    """Add `historical_studies`, `historical`, `historical_summary` and `historical_mixture`, once for each source."""
    sources: list[Any] = [inner for inner in _inner(prior) if isinstance(inner, FittedMixture)]
    # A discount or a bias leaves no trace of its source in the prior, so the recipes are asked what they read.
    if "historical" in definition or "pooled" in definition:
        resolve(definition, replace(context, sources=sources))
    if not sources:
        return
    from counterprior.borrowing import History

    for source in sources:
        (_add_studies if isinstance(source, History) else _describe)(source, context, findings)


def _inner(prior: Distribution) -> Iterator[Distribution]:
    yield prior
    for part in prior.parts if isinstance(prior, Mixture) else ():
        yield from _inner(part)


def _add_studies(history: "History", context: Context, findings: Findings) -> Row:
    tag = {"parameter": context.parameter, "source": history.name}
    if not findings.rows(HISTORICAL_STUDIES, **tag):
        findings.add(HISTORICAL_STUDIES, (tag | row for row in history.rows()))
    return tag


def _describe(prior: "HistoricalPrior", context: Context, findings: Findings) -> None:
    tag = _add_studies(prior.history, context, findings)
    tag |= {"mean_prior": format(prior.mean_prior, ".6g"), "tau_prior": format(prior.tau_prior, ".6g")}
    tag["parts"] = len(prior.parts)
    if findings.rows(HISTORICAL, **tag):
        return
    protocol, parts = prior.protocol, prior.protocol.parts
    text = format(parts.distribution(), ".12g")
    fit = {
        "studies": len(prior.history.names),
        "error": prior.error,
        "protocol": text,
        "protocol_error": protocol.error + prior.population.error,
    }
    findings.add(HISTORICAL, [tag | fit])
    summaries = list(_summaries(prior))
    findings.add(HISTORICAL_SUMMARY, (tag | row for row in summaries))
    if summaries[-1]["sd"] is None:
        findings.warn(
            f"The prior from {tag['source']} has so heavy a tail that its variance may be infinite. Its effective "
            "sample size by moments therefore understates its weight: read what it in effect lends, or ELIR."
        )
    names = {Beta: ("a", "b"), Gamma: ("shape", "rate")}.get(parts.family, ("mean", "sd"))
    findings.add(
        HISTORICAL_MIXTURE,
        (
            tag | {"family": parts.family.name, "weight": weight, **dict(zip(names, pair, strict=True))}
            for weight, *pair in zip(parts.weights, parts.first, parts.second, strict=True)
        ),
    )
    if prior.error - prior.population.error > 1e-3:
        findings.warn(
            f"The mixture that stands for the prior from {tag['source']} misses its probabilities by up to "
            f"{prior.error:.1g}."
        )
    findings.describe_method(
        f"A meta-analytic-predictive prior was derived from {tag['source']} by numerical integration, with "
        f"{tag['mean_prior']} on the studies' mean and {tag['tau_prior']} on their SD, on the "
        f"{prior.history.scale} scale. The analysis used a conjugate mixture whose distribution function is "
        f"within {max(prior.error, 1e-5):.5f} of it.",
        NEUENSCHWANDER,
    )


def _summaries(prior: "HistoricalPrior") -> Iterator[Row]:
    """The exact posteriors. `response` is `predicted` as a risk or a rate."""
    population, history = prior.population, prior.history
    tau, levels = population.tau, [0.5, 0.025, 0.975]

    def row(
        quantity: str, scale: str, distribution: Distribution, has_mean: bool = True, has_sd: bool = True
    ) -> Row:
        mean, sd = distribution.mean if has_mean else None, distribution.sd if has_sd else None
        note = None if has_sd else "The far tail dominates a moment, which may be infinite."
        quantiles = dict(zip(("median", "lower", "upper"), distribution.quantiles(levels), strict=True))
        return {"quantity": quantity, "scale": scale, "mean": mean, "sd": sd, **quantiles, "note": note}

    points, weights = tau.nodes()
    far = np.cumsum(weights) > 1 - 1e-6

    def settles(log_terms: np.ndarray) -> bool:
        with np.errstate(divide="ignore"):
            log_terms = log_terms + np.log(weights)
        terms = np.exp(log_terms - log_terms.max())
        return bool(terms[far].sum() < _FAR_TAIL_SHARE * terms.sum())

    bounded = np.clip(points, 1e-100, 1e100)
    moments = settles(np.log(bounded)), settles(2 * np.log(bounded))
    yield row("mean", history.scale, population.mean, *moments)
    yield row("tau", "identity", tau, *moments)
    yield row("predicted", history.scale, population.predicted, *moments)
    if history.family in (Beta, Gamma):
        moments = (
            (settles(bounded**2 / 2), settles(2 * bounded**2)) if history.family is Gamma else (True, True)
        )
        yield row("response", "identity", LINK_OF[history.family].undo(population.predicted), *moments)
