"""The one quantity that `better`, `meaningful`, `target` and `margin` concern."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from counterprior.analysis.question import Comparison, settle_comparison
from counterprior.analysis.spec import Question
from counterprior.errors import Ambiguous
from counterprior.inputs.draws import SavedDraws
from counterprior.kinds.draws.scales import Scale, Scales, ask_scale
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.language import parsed

_VALUES = ("meaningful", "target", "margin")
_MOST_OFFERED = 4


@dataclass(frozen=True)
class Effect:
    """A variable or derived quantity that sets a treatment against its control."""

    name: str
    scale: Scale
    comparison: Comparison

    @property
    def reported(self) -> str:
        """Its formula on the scale that journals report."""
        return f"exp({self.name})" if self.scale == "log" else self.name

    def marks(self) -> dict[str, float]:
        marks = self.comparison.marks()
        return {title: math.exp(mark) for title, mark in marks.items()} if self.scale == "ratio" else marks


def settle_effect(
    question: Question, names: Sequence[str], saved: SavedDraws, scales: Scales, quantities: Mapping[str, str]
) -> Effect | None:
    """None if the question needs no effect. `names` are the quantities that it may concern."""
    given = [key for key in ("better", *_VALUES) if getattr(question, key) is not None]
    if not given:
        return None
    if len(names) > 1:
        raise Ambiguous(
            f"Which variable is the effect that {given[0]} concerns? The draws do not say.",
            {name: f'--variables "{name}"' for name in names[:_MOST_OFFERED]}
            | ({"another": "its name first in --variables"} if len(names) > _MOST_OFFERED else {}),
        )
    name = names[0]
    scale = scales.known(name) or _implied_scale(question, name, saved, scales.possible(name))
    ratio = scale != "identity"
    comparison = settle_comparison(question, "ratio" if ratio else "difference", ratio)
    if name in saved.rows:
        x = np.log(saved.values(name)) if scale == "ratio" else saved.values(name)
        if (sd := float(x.std())) > 0:
            comparison.confirm_direction(float(x.mean()), sd)
    if not ratio and comparison.margin is not None:
        _ask_if_too_wide(name, comparison.margin, _draws_of(name, saved, quantities))
    return Effect(name, scale, comparison)


def _draws_of(name: str, saved: SavedDraws, quantities: Mapping[str, str]) -> Array | None:
    """None for a quantity that is made from more than the draws' own variables."""
    if name in saved.rows:
        return saved.values(name)
    formula = parsed(quantities[name])
    if not all(each in saved.rows for each in formula.names):
        return None
    return floats(formula.evaluate({each: saved.values(each) for each in formula.names}))


def _ask_if_too_wide(name: str, margin: float, draws: Array | None) -> None:
    """A margin far beyond every draw, as 5 is for a difference of proportions, would pass any treatment."""
    if draws is None:
        return
    size, reach = abs(margin), float(np.abs(draws).max())
    if size > (3 if size >= 1 > reach else 8) * reach:
        readings = {f"{size:g} percentage points": f"--margin {size / 100:g}"} if reach < 1 else {}
        raise Ambiguous(
            f"Is margin {size:g} in the units of {name}? No draw is further from zero than {reach:.2g}.",
            readings
            | {
                "other units, or a ratio": f"the margin as a difference in {name}",
                "what it says": f'--conclusion "{name} {"<" if margin > 0 else ">"} {margin:g}" in its place',
            },
        )


def _implied_scale(question: Question, name: str, saved: SavedDraws, possible: list[Scale]) -> Scale:
    """The values can be taken as they stand only where no other scale would give other probabilities."""
    values = {key: value for key in _VALUES if (value := getattr(question, key)) is not None}
    if not values:
        # No effect is 0 for a difference and a log ratio alike, and 1 for a ratio.
        if "ratio" in possible and not (name in saved.rows and saved.values(name).min() > 1):
            raise ask_scale(name, "better", possible)
        return "identity"
    # As a ratio, a margin below 1 would be a benefit.
    if question.better == "lower" and list(values) == ["margin"] and values["margin"] < 0.5:
        return "identity"
    if min(values.values()) <= 0 or possible == ["identity"]:
        return "identity"
    key, value = next(iter(values.items()))
    raise ask_scale(name, f"{key} {value:g}", possible)
