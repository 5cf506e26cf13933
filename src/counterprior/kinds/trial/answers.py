"""A trial's further answers: absolute effects, Bayes factors, exaggeration and wrong signs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from counterprior.analysis.case import Case
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution, Normal
from counterprior.distributions.links import MEASURE_LINKS
from counterprior.findings import Findings, Rank, Row, wording
from counterprior.kinds.trial import communities
from counterprior.kinds.trial.reading import Reading
from counterprior.models.base import Priors
from counterprior.models.trial import SummaryTrial, TwoArmTrial
from counterprior.models.trial.summary import risk_difference
from counterprior.numerics.roots import find_root
from counterprior.priors.language import parsed

# The SDs of the alternatives to no effect: on the log scale for a ratio, else in standard errors.
_LOG_RATIO_WIDTHS = np.array([0.05, 0.1, 0.2, 0.5, 1])
_WIDTHS_IN_SES = np.array([0.5, 1, 2, 5, 10])
_CITATIONS = {
    "cochrane": communities.VAN_ZWET,
    "sceptical": communities.SPIEGELHALTER,
    "enthusiastic": communities.SPIEGELHALTER,
}


def add_answers(reading: Reading, sweep: Sweep, findings: Findings) -> None:
    _add_absolute_effects(reading, sweep, findings)
    for case in sweep.cases:
        calls = parsed(case.definitions["effect"]).calls if "effect" in case.priors else frozenset()
        findings.references.extend(
            {_CITATIONS[call] for call in calls & _CITATIONS.keys()} - set(findings.references)
        )
        if "cochrane" in calls and reading.y != 0:
            findings.add("replication", [{**case.tag, **_replication(reading, case.fit["effect"])}])
    if any(member.source == "Zampieri et al. 2021" for member in sweep.community.values()):
        findings.references.append(communities.ZAMPIERI)
    if sweep.evidence.direction is None:
        findings.say(
            'To call one direction a benefit, set "better", or "meaningful" for the smallest effect that matters.',
            Rank.DETAIL,
        )
    if not sweep.spec.priors and "Flat" not in sweep.community and communities.has_empty_cell(reading):
        findings.warn(
            "The flat prior is left out: with an empty cell, the data alone do not bound the ratio."
        )


def _add_absolute_effects(reading: Reading, sweep: Sweep, findings: Findings) -> None:
    baseline, level = sweep.question.baseline_risk, sweep.question.level
    for case in sweep.cases:
        if baseline is not None:
            absolute = risk_difference(case.fit["effect"], reading.measure, baseline)
        elif reading.measure == "RD" or (
            reading.has_counts and reading.measure != "IRR" and "difference" in case.fit
        ):
            absolute = case.fit["difference"]
        else:
            continue
        median, lower, upper = absolute.quantiles([0.5, (1 - level) / 2, (1 + level) / 2])
        with np.errstate(divide="ignore"):
            # Signed as the difference is; the interval passes through infinity when it includes no effect.
            needed = {"nnt": 1 / np.abs(median), "nnt_at_lower": 1 / lower, "nnt_at_upper": 1 / upper}
        summaries = {"mean": absolute.mean, "median": median, "lower": lower, "upper": upper}
        findings.add(
            "absolute",
            [
                {
                    **case.tag,
                    "baseline_risk": baseline,
                    **summaries,
                    **needed,
                    "reliable": case.fit.accuracy.reliable,
                }
            ],
        )
    for row in findings.rows("absolute", **sweep.primary.tag, reliable=True):
        if baseline is not None and _impossible(reading, sweep.primary, baseline) > (1 - level) / 2:
            findings.warn(
                f"At a baseline risk of {wording.given(100 * baseline)}%, this {reading.name} could take the risk "
                "outside 0 to 100%. It cannot carry over to such patients, so do not rely on the absolute effects."
            )
        elif baseline is not None or reading.published is None or reading.published.of_events:
            _say_absolute(row, findings)
    if baseline is not None and reading.measure == "IRR":
        findings.describe_method(f"For absolute effects the {reading.name} was treated as a hazard ratio.")


def _impossible(reading: Reading, case: Case, baseline: float) -> float:
    """The probability of an effect that would take this baseline risk out of 0 to 1."""
    if reading.measure not in ("RR", "ratio", "RD"):
        return 0
    link, effect = MEASURE_LINKS[reading.measure], case.fit["effect"]
    lowest, highest = link([0.0, 1.0]) - link(baseline)
    return float(effect.cdf(lowest) + effect.sf(highest))


def _say_absolute(row: Row, findings: Findings) -> None:
    if abs(row["median"]) < 1e-9:
        return
    setting = "In the trial's patients"
    if row["baseline_risk"] is not None:
        setting = f"At a baseline risk of {wording.given(100 * row['baseline_risk'])}%"
    points = wording.estimate(100 * row["median"], 100 * row["lower"], 100 * row["upper"])
    change = "fewer" if row["median"] < 0 else "more"
    doubt = ", though the interval includes no difference" if row["lower"] < 0 < row["upper"] else ""
    findings.say(
        f"{setting} the risk changes by {points} percentage points: one {change} event for every "
        f"{wording.number(float(np.ceil(row['nnt'])))} patients treated{doubt}.",
        Rank.DETAIL,
    )


def bayes_factor_rows(
    reading: Reading, model: SummaryTrial | TwoArmTrial, control: Priors, level: float
) -> Iterator[Row]:
    """For no effect against normal alternatives about it, and the two bounds over such alternatives."""
    widths = _LOG_RATIO_WIDTHS if reading.ratio else reading.se * _WIDTHS_IN_SES
    if reading.measure == "RD":
        widths = widths[widths < 0.5]
    # Under a normal likelihood these are the best alternatives exactly, and otherwise the grids find them.
    best_width = np.sqrt(max(reading.y**2 - reading.se**2, 1e-12 * reading.se**2))
    tried = np.concatenate([widths, best_width * np.geomspace(0.25, 4, 17)])
    alternatives = Normal(0, tried)
    marginals = model.fit({"effect": alternatives, **control}).log_marginal
    assert marginals is not None
    heights = model.log_likelihood(np.append(0, reading.y + reading.se * np.linspace(-10, 10, 2001)), control)
    null, (lower, upper) = heights[0], alternatives.interval(level)

    def row(alternative: str, log_marginal: float, bound: bool, **columns: Any) -> Row:
        with np.errstate(over="ignore"):
            factor = np.exp(null - log_marginal)
        columns = {"sd": None, "lower": None, "upper": None} | columns
        return {
            "alternative": alternative,
            **columns,
            "bf_null": factor,
            "p_null": factor / (1 + factor),
            "bound": bound,
        }

    for index, width in enumerate(widths):
        yield row(
            f"normal(0, {width:.3g})",
            marginals[index],
            False,
            sd=width,
            lower=lower[index],
            upper=upper[index],
        )
    yield row("Minimum over normal alternatives centred on no effect", max(marginals.max(), null), True)
    yield row("Minimum over all alternatives", heights.max(), True)


def _replication(reading: Reading, posterior: Distribution) -> Row:
    """How far the estimate probably overstates the truth, |estimate| / |effect|, and whether its sign is wrong."""
    quartiles = np.array([0.75, 0.5, 0.25])
    reach = np.abs(posterior.interval(0.9)).max()
    sizes = find_root(lambda size: posterior.cdf(size) - posterior.cdf(-size) - quartiles, np.zeros(3), reach)
    lower, median, upper = abs(reading.y) / sizes
    return {
        "exaggeration": median,
        "exaggeration_lower_quartile": lower,
        "exaggeration_upper_quartile": upper,
        "shrinkage": 1 - posterior.mean / reading.y,
        "wrong_sign": posterior.sf(0) if reading.y < 0 else posterior.cdf(0),
    }
