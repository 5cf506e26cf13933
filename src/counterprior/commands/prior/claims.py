"""What priors on one parameter say: quantiles, tails, worth, other scales, and heterogeneity in plain terms."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from counterprior.commands.prior.spec import PriorFile
from counterprior.commands.prior.subjects import Subject, View
from counterprior.commands.prior.tables import HETEROGENEITY, SCALES, TAILS
from counterprior.distributions import Distribution, Jeffreys, StudentT, restrict
from counterprior.distributions.links import LOGIT
from counterprior.errors import InputError
from counterprior.findings import Findings, Label, Part, Row, wording
from counterprior.findings.tables.core import PRIORS
from counterprior.models.observed import Binomial, Poisson
from counterprior.numerics.roots import find_root
from counterprior.stages.assumptions import claim
from counterprior.stages.borrowing.sources import describe_sources
from counterprior.stages.curves import plotting_grid
from counterprior.stages.estimates import summary_columns
from counterprior.stages.headline import in_sentence

RATIO = Label("Ratio", "log")
_USUAL_THRESHOLDS = {"log": [0.5, 0.8, 1, 1.25, 2], "logit": [0.05, 0.5, 0.95]}
_MOST_SENTENCES = 6


def describe_claims(
    spec: PriorFile, subject: Subject, stated: Mapping[str, tuple[str, Distribution]], findings: Findings
) -> None:
    context = subject.context
    findings.add_labels({context.parameter: subject.label})
    proper = {}
    for name, (definition, given) in stated.items():
        prior = _applied(given, subject)
        row = {
            "prior": name,
            "parameter": context.parameter,
            "definition": definition,
            "distribution": format(prior),
        }
        row |= claim(prior, context, spec.level, spec.ess_method)
        findings.add(PRIORS, [row])
        describe_sources(definition, given, context, findings)
        if len(stated) <= _MOST_SENTENCES:
            _say_claim(findings.rows(PRIORS)[-1], prior, subject, spec.level, findings)
        if not prior.proper:
            continue
        proper[name] = prior
        for title, view in subject.views.items():
            summaries = summary_columns(view(prior), spec.level)
            findings.add(SCALES, [{"prior": name, "scale": title, **summaries}])
        findings.add(TAILS, _tail_rows(name, prior, subject, spec.thresholds))
        if context.parameter == "tau":
            describe_heterogeneity(spec, name, prior, findings)
    if len(stated) > _MOST_SENTENCES:
        findings.say(f"{len(stated)} priors are described in the tables.")
    if proper:
        findings.defer("prior_densities", lambda: _densities(subject, proper))


def describe_heterogeneity(spec: PriorFile, name: str, tau: Distribution | float, findings: Findings) -> None:
    """The range of true ratios across trials, for trials whose log ratios are Normal(log `around`, τ)."""
    tail, centre = (1 - spec.level) / 2, math.log(spec.around)
    values = {"As given": tau} if isinstance(tau, float) else _tau_quantiles(tau, tail)
    reaches = {setting: (value, -ndtri(tail) * value) for setting, value in values.items()}
    if isinstance(tau, Distribution):
        points, weights = tau.nodes()
        widest = np.maximum(points, 1e-300)
        reach = find_root(lambda x: weights @ ndtr(-x / widest) - tail, 0, 10 * tau.quantile(1 - tail / 10))
        reaches["Averaged over the prior"] = math.nan, float(reach)
    for setting, (value, reach) in reaches.items():
        row: Row = {"prior": name, "setting": setting, "tau": value, "around": spec.around}
        row |= {"lower": centre - reach, "upper": centre + reach}
        findings.add(HETEROGENEITY, [row])
    findings.say(
        f"With {name}, around a ratio of {wording.given(spec.around)}, {wording.given(100 * spec.level)}% of trials "
        f"have a true ratio from {wording.interval(row['lower'], row['upper'], RATIO)}."
    )


def _tau_quantiles(tau: Distribution, tail: float) -> dict[str, float]:
    settings = {"Lower limit of τ": tail, "Median τ": 0.5, "Upper limit of τ": 1 - tail}
    return {setting: float(tau.quantile(probability)) for setting, probability in settings.items()}


def _applied(prior: Distribution, subject: Subject) -> Distribution:
    if not isinstance(prior, Jeffreys):
        return restrict(prior, subject.context.support)
    models = {"risk": Binomial(0, 1), "rate": Poisson(0, 1)}
    if subject.context.parameter not in models:
        raise InputError('jeffreys() depends on the model. Say that it is on a "probability" or a "rate".')
    return models[subject.context.parameter].jeffreys()


def _say_claim(row: Row, prior: Distribution, subject: Subject, level: float, findings: Findings) -> None:
    name = f'"{row["prior"]}"'
    if not prior.proper:
        findings.say(f"{name} is improper: it has no quantiles or probabilities of its own.")
        return
    middle, _, limits = wording.estimate(row["median"], row["lower"], row["upper"], subject.label).partition(
        " ("
    )
    worth = f", and is worth {wording.worth(row['ess'], row['ess_unit'])}" if row["ess"] else ""
    findings.say(
        f"{name} puts the {in_sentence(subject.label.title)} at {middle}, with a {wording.given(100 * level)}% "
        f"chance that it lies from {limits[:-1]}{worth}."
    )
    if isinstance(prior, StudentT):
        findings.say(
            f"The scale of {name}, {wording.number(float(prior.scale))}, is not "
            f"its SD, which is {wording.number(float(prior.sd))}."
        )
    if (
        subject.context.scale == "logit"
        and (extreme := float(1 - np.diff(prior.cdf(LOGIT([0.05, 0.95])))[0])) > 0.2
    ):
        findings.say(
            f"{name} is far from flat as a probability: {wording.percent(extreme)} of it lies below 5% or above 95%.",
            Part.HANGS_ON,
        )


def _tail_rows(name: str, prior: Distribution, subject: Subject, stated: list[float]) -> list[Row]:
    context = subject.context
    usual = {"risk": [0.05, 0.5, 0.95], "tau": [0.1, 0.5, 1]}.get(
        context.parameter, [0] if prior.support[0] < 0 else []
    )
    thresholds = stated or _USUAL_THRESHOLDS.get(context.scale, usual)
    if context.scale == "logit" and not all(0 < each < 1 for each in thresholds):
        raise InputError("thresholds for a log odds are given as probabilities, between 0 and 1.")
    points = (
        LOGIT(thresholds)
        if context.scale == "logit"
        else context.to_analysis_scale(thresholds, "a threshold")
    )
    return [
        {"prior": name, "threshold": point, "below": below, "above": above}
        for point, below, above in zip(points, prior.cdf(points), prior.sf(points), strict=True)
    ]


def _densities(subject: Subject, priors: Mapping[str, Distribution]) -> list[dict[str, Any]]:
    """The priors on their own scale and, for a probability or a log odds, on the other."""
    views: dict[Label, View] = {subject.label: lambda prior: prior}
    if "Log odds" in subject.views:
        views = {
            Label("Probability", percent=True): subject.views["Probability"],
            Label("Log odds"): subject.views["Log odds"],
        }
    panels = []
    for label, view in views.items():
        shown = {name: view(prior) for name, prior in priors.items()}
        x = plotting_grid(shown.values(), {})
        panels.append(
            {"label": label, "x": x, "densities": {name: each.pdf(x) for name, each in shown.items()}}
        )
    return panels
