"""The priors' densities on the analysis's own scale, as points for the page to join up."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from counterprior.analysis.evidence import Evidence
from counterprior.analysis.spec import PriorSpec
from counterprior.distributions import Distribution
from counterprior.findings import Findings, wording
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.language import resolve, text_of
from counterprior.report.figures.axes import round_ticks, tick_text

_MOST_PANELS = 4
_POINTS = 120
_VAST = 1e15  # a prior that reaches so far, as gamma(0.001, 0.001) on a precision does, sets no limits
_WIDEST_LOG = 3.0  # a ratio of 20, past which a vague prior would squeeze the others out of sight


class Curves:
    def __init__(self, evidence: Evidence, findings: Findings) -> None:
        self.evidence, self.findings = evidence, findings
        self._dials = {name: floats(dial.value) for name, dial in evidence.spec.dials.items()}
        self._known: dict[tuple[str, str], Distribution] = {}

    def resolved(self, member: PriorSpec) -> dict[str, Distribution]:
        for parameter, prior in member.on.items():
            if (key := (parameter, text_of(prior))) not in self._known:
                shared: dict[str, Any] = {"dials": self._dials, "files": self.evidence.files, "warnings": []}
                self._known[key] = resolve(prior, replace(self.evidence.context(parameter), **shared))
        return {parameter: self._known[parameter, text_of(prior)] for parameter, prior in member.on.items()}

    def panels(self, community: Mapping[str, PriorSpec], own: Collection[str]) -> list[dict[str, Any]]:
        """One for each parameter, starting with those that most of the user's `own` priors speak of."""
        by_parameter: dict[str, dict[str, Distribution]] = {}
        for name, member in community.items():
            for parameter, prior in self.resolved(member).items():
                by_parameter.setdefault(parameter, {})[name] = prior
        ordered = sorted(by_parameter.items(), key=lambda pair: (-len(pair[1].keys() & own), -len(pair[1])))
        return [self._panel(*pair) for pair in ordered[:_MOST_PANELS]]

    def starts(self) -> list[tuple[str, str]]:
        """Formulas to start from, which suit the scale of the main parameter."""
        if not self.evidence.comparison:
            return []
        if self.evidence.context(self.evidence.parameters[0]).scale == "log":
            return [
                ("ratio(0.8, 0.6, 1.07)", "a best guess, then the limits of a 95% range"),
                ("sceptical(0.7)", "no effect is likeliest; a 5% chance of one beyond 0.7"),
                ("published('0.80 (0.70 to 0.91)')", "an earlier trial's result, at full weight"),
            ]
        return [
            ("normal(lower=-0.1, upper=0.05)", "the limits of a 95% range"),
            ("sceptical(0.1)", "no effect is likeliest; a 5% chance of one beyond 0.1"),
        ]

    def _panel(self, parameter: str, priors: Mapping[str, Distribution]) -> dict[str, Any]:
        evidence, label = self.evidence, self.findings.label(parameter)
        marks = evidence.marks() if parameter == evidence.parameters[0] else {}
        least, most = evidence.context(parameter).support
        level = evidence.question.level
        claims = {
            name: prior.quantiles([0.5, (1 - level) / 2, (1 + level) / 2]).ravel()
            for name, prior in priors.items()
            if prior.proper
        }
        lower, upper = _view(list(claims.values()), list(marks.values()), label.scale == "log")
        lower, upper = max(lower, float(least)), min(upper, float(most))
        if lower >= upper:  # every prior lies outside the parameter's range
            lower, upper = (lower, lower + 1) if lower == least else (upper - 1, upper)

        def place(value: Any) -> Any:
            return np.round((value - lower) / (upper - lower), 4).tolist()

        drawn = {name: _density(priors[name], lower, upper) for name in claims}
        top = max((heights.max() for _, heights in drawn.values()), default=0) or 1
        curves = []
        for name, prior in priors.items():
            places, heights = drawn.get(name, (floats([lower, upper]), floats([0.03, 0.03]) * top))
            if name not in claims:
                claim = "no median or range"
            elif prior.support[0] < least or prior.support[1] > most:
                claim = "cut to the possible values"
            else:
                claim = wording.estimate(claims[name][0], claims[name][1], claims[name][2], label)
            curves.append(
                {"name": name, "claim": claim, "x": place(places), "y": (heights / top).round(3).tolist()}
            )
        return {
            "title": label.title,
            "claims": f"Median ({wording.given(100 * level)}% range)",
            "ticks": [(place(tick), tick_text(tick, label)) for tick in round_ticks(lower, upper, label, 6)],
            "marks": [(place(value), name) for name, value in marks.items() if lower <= value <= upper],
            "curves": curves,
        }


def _view(claims: list[Array], marks: list[float], logged: bool) -> tuple[float, float]:
    """Limits that take in the first prior's range, the typical one's, every median and every mark."""
    claims = [each for each in claims if np.abs(each).max() < _VAST]
    medians, lowers, uppers = np.transpose(claims or [floats([0, -1, 1])])
    lower, upper = min(lowers[0], np.median(lowers)), max(uppers[0], np.median(uppers))
    if logged:
        lower, upper = max(lower, medians[0] - _WIDEST_LOG), min(upper, medians[0] + _WIDEST_LOG)
    lower, upper = min(lower, *medians, *marks), max(upper, *medians, *marks)
    room = 0.15 * (upper - lower) or 1.0
    return float(lower - room), float(upper + room)


def _density(prior: Distribution, lower: float, upper: float) -> tuple[Array, Array]:
    """Even points, and more where the prior has its mass, so that a narrow one is not missed."""
    own = prior.quantiles(np.r_[0.0002, 0.002, np.linspace(0.01, 0.99, 41), 0.998, 0.9998]).ravel()
    even = np.linspace(lower, upper, _POINTS)
    places = np.unique(np.r_[even, own[(own > lower) & (own < upper)]])
    with np.errstate(all="ignore"):
        return places, np.nan_to_num(prior.pdf(places), posinf=0)
