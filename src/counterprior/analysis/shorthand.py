"""Priors and dials as a command line or a Python call gives them, turned into an analysis file's tables."""

import re
from typing import Any

from counterprior.distributions import Distribution
from counterprior.distributions.base import NO_FORMULA
from counterprior.errors import InputError
from counterprior.options import distinct, named
from counterprior.priors.from_scipy import from_scipy, is_scipy, scipy_name
from counterprior.priors.language import Recipe, text_of

# Stands for the parameter of a prior that was given without naming one.
MAIN_PARAMETER = "main"
# The keys of a prior's table that are not parameters.
RESERVED = ("source", "note", "files")

# A column's header may be a parameter, so a name may have spaces and a unit in brackets.
_ON_PARAMETER = re.compile(
    r"\s*(?P<parameter>[\w.][\w. /%-]*?(?:\[.*?\]|\([^()=]*\))?)\s*[=~]\s*(?P<prior>\w+\s*\(.*)", re.DOTALL
)
_OUTSIDE_QUOTES = r"""(?:'[^']*'|"[^"]*"|[^;])+"""
_DIAL = re.compile(r"\s*(\w+)\s*=\s*(\S+)\s+from\s+(\S+)\s+to\s+(\S+)\s*")


def named_members(given: Any) -> Any:
    """A lone prior or likelihood, or a list of them, named by its text."""
    members = [given] if isinstance(given, str | Recipe | Distribution) or is_scipy(given) else given
    if not isinstance(members, list | tuple):
        return members
    return {_name(each): each for each in members}


def _name(member: Any) -> str:
    if is_scipy(member):
        prior = from_scipy(member)
        return scipy_name(member) if NO_FORMULA in repr(prior) else format(prior)
    return format(member) if isinstance(member, Distribution) else text_of(member)


def typed_priors(texts: list[str]) -> dict[str, dict[str, str]]:
    return {name: _prior_table(text) for name, text in named(texts).items()}


def typed_likelihoods(texts: list[str]) -> dict[str, dict[str, str]]:
    """Each "Name: formula", or "Name: files = refit_*.csv"."""
    tables = {name: _prior_table(text) for name, text in named(texts).items()}
    return {
        name: {"model" if key == MAIN_PARAMETER else key: text for key, text in table.items()}
        for name, table in tables.items()
    }


def _prior_table(text: str) -> dict[str, str]:
    pairs = []
    for part in filter(str.strip, re.findall(_OUTSIDE_QUOTES, text)):
        key, _, source = part.partition("=")
        if key.strip() in RESERVED:
            pairs.append((key.strip(), source.strip().strip("'\"")))
        elif match := _ON_PARAMETER.fullmatch(part):
            pairs.append((match["parameter"], match["prior"].strip()))
        else:
            pairs.append((MAIN_PARAMETER, part.strip()))
    return distinct(pairs)


def typed_dials(texts: list[str]) -> dict[str, dict[str, float]]:
    dials = {}
    for text in texts:
        try:
            name, *numbers = match.groups() if (match := _DIAL.fullmatch(text)) else ()
            dials[name] = dict(zip(("value", "from", "to"), map(float, numbers), strict=True))
        except ValueError:
            raise InputError(f'it takes "name = 0.5 from 0 to 1", but was given "{text}".') from None
    return dials
