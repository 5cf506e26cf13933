"""The clinical question about a treatment against its control: its direction, thresholds and statements."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from counterprior.analysis.spec import Question
from counterprior.errors import Ambiguous, InputError
from counterprior.priors.context import Context, Direction

ANY_BENEFIT = "Any benefit"
MEANINGFUL_BENEFIT = "Meaningful benefit"
TARGET = "The target effect"
NON_INFERIORITY = "Non-inferiority"
EQUIVALENCE = "Practical equivalence"
HARM = "Harm"

_PROBABLE = 1.28  # standard errors that make a sign 90% probable
_VAST_RATIO, _VAST_RISK_DIFFERENCE = 4, 0.35
_OUT_OF_REACH = 30  # standard errors
_OPPOSITE: dict[Direction, Direction] = {"lower": "higher", "higher": "lower"}


# How to give a key, such as "margin", as a difference in risk of some size; None where that cannot be done.
InPoints = Callable[[str, float], str | None]


def _by_measure(key: str, share: float) -> str:
    return f"counts or a risk difference in place of a ratio, and --measure RD with --{key} {share:g} or -{share:g}"


@dataclass(frozen=True)
class Comparison:
    """`meaningful`, `target` and `margin` are as reported. The margin lies on the side of harm."""

    measure: str
    ratio: bool
    direction: Direction | None = None
    meaningful: float | None = None
    target: float | None = None
    margin: float | None = None
    inferred: bool = False  # whether the direction came from `meaningful`

    @property
    def null(self) -> int:
        return int(self.ratio)

    @property
    def boundary(self) -> float:
        """What the conclusion must clear, on the analysis scale: the margin, or else no effect."""
        return 0.0 if self.margin is None else self.on_analysis_scale(self.margin)

    def on_analysis_scale(self, reported: float) -> float:
        return math.log(reported) if self.ratio else reported

    def mirrored(self, reported: float) -> float:
        """The same size of effect in the other direction."""
        return 1 / reported if self.ratio else -reported

    def statements(self, name: str) -> dict[str, str]:
        """Title -> statement about `name`, a formula for the effect on the reported scale.

        >>> Comparison("HR", True, "lower", meaningful=0.8).statements("ratio")
        {'Any benefit': 'ratio < 1', 'Meaningful benefit': 'ratio < 0.8', \
'Practical equivalence': '0.8 < ratio < 1.25', 'Harm': 'ratio > 1'}
        """
        null, target = self.null, {}
        if self.target is not None and self.target != self.meaningful:
            target[TARGET] = f"{name} {'<' if self.target < null else '>'} {self.target:.12g}"
        if self.direction is None:
            noun = "ratio" if self.ratio else "difference"
            return {
                f"A {noun} below {null}": f"{name} < {null}",
                f"A {noun} above {null}": f"{name} > {null}",
                **target,
            }
        good, bad = "<>" if self.direction == "lower" else "><"
        statements = {} if self.margin is None else {NON_INFERIORITY: f"{name} {good} {self.margin:.12g}"}
        statements[ANY_BENEFIT] = f"{name} {good} {null}"
        if self.meaningful is not None:
            stated, mirror = f"{self.meaningful:.12g}", f"{self.mirrored(self.meaningful):.12g}"
            # 1/0.85 is both shorter and more exact than its digits.
            mirror = f"1/{stated}" if self.ratio and len(mirror) > 8 else mirror
            lower, upper = (stated, mirror) if self.direction == "lower" else (mirror, stated)
            statements |= {
                MEANINGFUL_BENEFIT: f"{name} {good} {stated}",
                EQUIVALENCE: f"{lower} < {name} < {upper}",
            }
        return statements | {HARM: f"{name} {bad} {null}"} | target

    def marks(self) -> dict[str, float]:
        """Reference lines for a figure, on the analysis scale."""
        values = {"No effect": self.null, "Meaningful": self.meaningful, "Margin": self.margin}
        return {title: self.on_analysis_scale(value) for title, value in values.items() if value is not None}

    def margin_priors(self) -> dict[str, tuple[str, str]]:
        """Name -> (formula, source) of the two people who disagree about non-inferiority; none without a margin.

        Their places are the reverse of those in a test of benefit: a prior centred on no effect favours the claim.
        """
        if self.margin is None:
            return {}
        margin = f"{self.margin:.12g}"
        sd = abs(self.boundary) / 1.6448536269514722
        return {
            "Sceptical": (
                f"normal({self.boundary:.6g}, {sd:.6g})",
                f"Default: centred on the margin, {margin}, with a 5% chance of no harm at all",
            ),
            "Enthusiastic": (
                f"normal(0, {sd:.6g})",
                f"Default: centred on no difference, with a 5% chance of harm beyond the margin, {margin}",
            ),
        }

    def confirm_direction(self, estimate: float, se: float, in_points: InPoints = _by_measure) -> None:
        """Ask where the data suggest that a value is on another scale, or is a margin given as `meaningful`."""
        for key, value in ("meaningful", self.meaningful), ("target", self.target):
            # A vaccine's meaningful ratio may be vast, but then the data reach at least half-way to it.
            if value is not None and _is_vast(value, self.measure, self.ratio):
                size = self.on_analysis_scale(value)
                if math.copysign(1, size) * estimate + 2 * se < abs(size) / 2:
                    raise _vast(key, value, self.ratio, in_points)
        for key, value in ("margin", self.margin), ("meaningful", self.meaningful), ("target", self.target):
            # Far beyond anything that the data leave open, yet within their reach as percentage points.
            reach = _OUT_OF_REACH * se
            if value and self.measure == "RD" and max(reach, 4 * abs(estimate)) < abs(value) <= 100 * reach:
                raise _vast(key, value, ratio=False)
        if not self.inferred or self.direction is None or self.meaningful is None:
            return
        harm = estimate / se if self.direction == "lower" else -estimate / se
        if self.ratio and self.direction == "lower":
            doubtful = harm > _PROBABLE  # a ratio below 1 is the usual way to write a benefit
        else:
            # A higher hazard is seldom the aim, and an estimate short of the value is what a margin expects.
            doubtful = harm > 0 or (self.measure == "HR" and estimate < math.log(self.meaningful))
        if doubtful:
            stated, other = f"{self.meaningful:.12g}", _OPPOSITE[self.direction]
            readings = {
                f"a benefit of {stated}, where {self.direction} is better": f"--better {self.direction} as well"
            }
            if not self.ratio:  # a difference is often given as a size, without its sign
                turned = f"{-self.meaningful:.12g}"
                readings[f"a benefit of {turned}, where {other} is better"] = (
                    f"--better {other} --meaningful {turned}"
                )
            raise Ambiguous(
                f"Which way is better? A meaningful benefit of {stated} implies {self.direction}"
                f"{', which makes this result a harm' if harm > 0 else ''}.",
                readings
                | {
                    f"a non-inferiority margin of {stated}": f"--better {other} --margin {stated} in its place"
                },
            )


def _is_vast(value: float, measure: str, ratio: bool) -> bool:
    if ratio:
        return not 1 / _VAST_RATIO < value < _VAST_RATIO
    return measure == "RD" and abs(value) > _VAST_RISK_DIFFERENCE


def _vast(key: str, value: float, ratio: bool, in_points: InPoints = _by_measure) -> Ambiguous:
    """The question to ask of a value that is far more likely to be a percentage than what it says."""
    name = "ratio" if ratio else "effect"
    literal = f'"{name} < {value:g}" or "{name} > {value:g}"'
    stated = {"what it says": f"{literal} as --{'conclusion' if key == 'margin' else 'probability'}"}
    if not ratio:
        question = f"Is {key} {value:g} in percentage points? As a proportion it is {100 * value:g} points."
        return Ambiguous(question, {f"{value:g} percentage points": f"--{key} {value / 100:g}", **stated})
    share = value / 100 if value > 1 else value
    points = in_points(key, share)
    return Ambiguous(
        f"Is {key} {value:g} a ratio? That would be a vast effect.",
        {
            f"a relative change of {100 * share:g}%": f"--{key} {1 - share:g} or {1 + share:g}",
            **({f"{100 * share:g} percentage points": points} if points else {}),
            **stated,
        },
    )


def settle_comparison(
    question: Question, measure: str, ratio: bool, in_points: InPoints = _by_measure
) -> Comparison:
    """The question's values, once they are known to make sense for this measure and to agree with each other."""
    context = Context(scale="log" if ratio else "identity", measure=measure)
    values = {"meaningful": question.meaningful, "target": question.target, "margin": question.margin}
    signs = {}
    for key, value in values.items():
        if value is not None:
            signs[key] = float(context.to_analysis_scale(value, key))
            if signs[key] == 0:
                raise InputError(f"{key} is {value:g}, which is no effect at all.")
    direction, margin = question.better, question.margin
    if margin is not None and _is_vast(margin, measure, ratio):
        raise _vast("margin", margin, ratio, in_points)
    if direction is None and margin is not None:
        raise Ambiguous(
            "Which way is better? A margin is the largest acceptable harm, and does not say.",
            {"an outcome to avoid": "--better lower", "an outcome to seek": "--better higher"},
        )
    if direction is None and "meaningful" in signs:
        direction = "lower" if signs["meaningful"] < 0 else "higher"
    if margin is not None and not ratio and direction == "higher":
        margin = -abs(margin)  # protocols give a margin for a difference as a size, without its sign
        signs["margin"] = margin
    inferred = question.better is None and direction is not None
    comparison = Comparison(measure, ratio, direction, question.meaningful, question.target, margin, inferred)
    for key, sign in signs.items() if direction else ():
        benefit, value = (sign < 0) == (direction == "lower"), values[key] or 0
        if benefit == (key == "margin"):
            found, wanted = ("benefit", "harm") if benefit else ("harm", "benefit")
            advice = "" if benefit else " For the largest acceptable harm, use margin."
            raise InputError(
                f"{key} is {value:g}, which is a {found} when {direction} is better. For a {wanted} of that "
                f"size, give {comparison.mirrored(value):.4g}.{advice}"
            )
    return comparison


def texts_in(value: Any) -> Iterator[str]:
    """Every string in some nested lists and tables, such as the formulas of an analysis."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
