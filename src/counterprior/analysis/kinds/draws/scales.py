"""The scale of a variable. Draws do not say whether a reported 0.8 is a ratio or a difference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from counterprior.distributions import Distribution
from counterprior.distributions.base import POSITIVE
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.draws import SavedDraws
from counterprior.models.base import family_of
from counterprior.priors.context import Context
from counterprior.priors.language import PriorLike, parsed, resolve, text_of

Scale = Literal["identity", "log", "ratio"]

_READINGS: dict[Scale, str] = {
    "log": "the log of a ratio",
    "ratio": "a ratio itself",
    "identity": "a difference, or any value as it stands",
}
# The recipes whose values are as journals report them.
_REPORTED = {
    "sceptical",
    "enthusiastic",
    "published",
    "ratio",
    "elicited",
    "roulette",
    "historical",
    "pooled",
}
_RATIO = r"(or|rr|hr|irr|(odds|risk|hazard|rate)[_.]?ratio)"
_NAMED: dict[Scale, re.Pattern[str]] = {
    "log": re.compile(rf"(log|ln|l)[_.]?{_RATIO}", re.IGNORECASE),
    "ratio": re.compile(_RATIO, re.IGNORECASE),
}
_LARGEST_LOG_RATIO = 7


class Scales:
    """`stated` scales are by variable or array. Others are implied by a name or by the draws, or asked for."""

    def __init__(self, saved: SavedDraws, stated: Mapping[str, Scale]) -> None:
        self._saved, self._stated = saved, stated
        for name, scale in stated.items():
            if scale == "ratio" and (members := saved.members(name)) and saved.values(members[0]).min() < 0:
                raise InputError(f'{name} has negative draws, so it is not a ratio. Is its scale "log"?')

    def known(self, name: str) -> Scale | None:
        if stated := self._stated.get(name) or self._stated.get(family_of(name)):
            return stated
        named = [scale for scale, pattern in _NAMED.items() if pattern.fullmatch(family_of(name))]
        return named[0] if named and named[0] in self.possible(name) else None

    def possible(self, name: str) -> list[Scale]:
        """The scales that the draws allow."""
        if not (members := self._saved.members(name)):
            return list(_READINGS)
        x = self._saved.values(members[0])
        allowed = {"log": abs(np.median(x)) < _LARGEST_LOG_RATIO, "ratio": x.min() > 0, "identity": True}
        return [scale for scale in _READINGS if allowed[scale]]

    def context(self, base: Context, scale: Scale | None = None) -> Context:
        """`base` on the scale given, or else on its parameter's."""
        scale = scale or self.known(base.parameter)
        if scale == "ratio":
            return replace(base, support=POSITIVE)
        return replace(base, scale="log") if scale == "log" else base

    def require_for(self, prior: PriorLike, base: Context) -> None:
        """Ask for the scale, if the prior would mean something else on another than that of the draws."""
        name = base.parameter
        if (
            isinstance(prior, Distribution)
            or _REPORTED.isdisjoint(parsed(text_of(prior)).calls)
            or self.known(name)
        ):
            return
        meanings: dict[Scale, Distribution] = {}
        for scale in self.possible(name):
            try:
                meanings[scale] = resolve(prior, self.context(replace(base, warnings=[], sources=[]), scale))
            except InputError:
                continue
        if any(meaning != meanings.get("identity") for meaning in meanings.values()):
            raise ask_scale(name, text_of(prior), list(meanings))


def ask_scale(name: str, what: str, scales: Sequence[Scale]) -> Ambiguous:
    return Ambiguous(
        f"On what scale is {name}? The meaning of {what} depends on it, and draws do not say.",
        {_READINGS[scale]: f'--scale "{name} = {scale}"' for scale in scales},
    )
