"""The scale of a variable. Draws do not say whether a reported 0.8 is a ratio or a difference."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np

from counterprior.distributions import Distribution, LogNormal, Normal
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
    "identity": re.compile(r"rd|(risk|mean)[_.]?diff(erence)?", re.IGNORECASE),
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
        if isinstance(prior, Distribution) or _REPORTED.isdisjoint(parsed(text_of(prior)).calls):
            return
        if (known := self.known(name)) in ("log", "identity"):
            return
        meanings: dict[Scale, Distribution] = {}
        for scale in self.possible(name):
            with suppress(InputError):
                meanings[scale] = resolve(prior, self.context(replace(base, warnings=[], sources=[]), scale))
        # sceptical() and enthusiastic() are made for the log of a ratio, and not for the ratio itself.
        instead, on_log = {}, meanings.get("log")
        if "ratio" in self.possible(name) and "ratio" not in meanings and isinstance(on_log, Normal):
            instead = {_READINGS["ratio"]: f"{LogNormal(on_log.location, on_log.scale)} in its place"}
        if known and instead:
            raise InputError(
                f"{name} is a ratio, and {text_of(prior)} is for its log. Give {instead[_READINGS[known]]}."
            )
        if not known and any(meaning != meanings.get("identity") for meaning in meanings.values()):
            asked = ask_scale(name, text_of(prior), list(meanings))
            raise Ambiguous(asked.question, asked.readings | instead)


def ask_scale(name: str, what: str, scales: Sequence[Scale]) -> Ambiguous:
    return Ambiguous(
        f"On what scale is {name}? The meaning of {what} depends on it, and draws do not say.",
        {_READINGS[scale]: f'--scale "{name} = {scale}"' for scale in scales},
    )
