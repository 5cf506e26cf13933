"""From the text of a prior to a distribution."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial, wraps
from importlib import import_module
from typing import Any, NoReturn, TypeVar

import numpy as np

from counterprior.distributions import Distribution
from counterprior.errors import InputError, suggestion
from counterprior.formulas import ARITHMETIC, Formula
from counterprior.priors.arguments import checked
from counterprior.priors.context import Context

# Each recipe is the function of its name in this module, imported when first used. One that needs to know
# about the analysis takes `context` first. Its annotations say what a formula may pass to it.
_MODULES = {
    "priors.standard": "flat jeffreys normal student_t cauchy beta gamma log_normal half_normal half_cauchy "
    "exponential uniform mixture inverse_gamma on_variance on_precision",
    "priors.clinical": "sceptical enthusiastic cochrane published ratio discount",
    "priors.robustness": "robust biased normalised_power",
    "priors.heterogeneity": "turner rhodes",
    "priors.experts": "elicited roulette pool",
    "priors.network_effects": "exchangeable",
    "borrowing.recipes": "historical pooled",
}
RECIPES = {name: module for module, names in _MODULES.items() for name in names.split()}


@dataclass(frozen=True)
class Recipe:
    """A prior that is waiting for its context. Its text is what an analysis file would hold."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"a recipe has no {name!r}: what it means depends on the scale of the analysis. Pass it to an analysis or "
            "to counterprior.prior(); or get its distribution with priors.resolve(recipe, priors.Context(scale='log'))."
        )


PriorLike = str | Recipe | Distribution
Chosen = TypeVar("Chosen")


def resolve(prior: PriorLike, context: Context | None = None) -> Distribution:
    """The distribution that a prior stands for.

    >>> print(resolve("sceptical(0.81)", Context(scale="log")))
    normal(0, 0.1281)
    """
    if isinstance(prior, Distribution):
        return prior
    text = text_of(prior)
    context = context or Context()
    value = parsed(text).evaluate(context.dials, _Functions(context))
    if not isinstance(value, Distribution):
        raise InputError(f'"{text}" is not a prior. Write one such as "normal(0, 1)".')
    return value


def read_call(text: str, choices: Mapping[str, Callable[..., Chosen]], what: str, context: Context) -> Chosen:
    """Call the one of `choices` that `text` names. Its arguments may hold priors, and its brackets are optional."""
    formula = parsed(text)
    name = formula.bare_name or formula.outermost_call or text
    if name not in choices:
        raise InputError(f'there is no {what} "{name}". {suggestion(name, choices)}')
    chosen: Chosen = formula.call(choices[name], context.dials, _Functions(context))
    return chosen


def text_of(prior: PriorLike) -> str:
    return prior if isinstance(prior, str) else repr(prior)


@cache
def parsed(text: str) -> Formula:
    return Formula(text)


@cache
def public_function(name: str) -> Callable[..., Any]:
    """A recipe as Python users call it: without its context."""
    function, signature, needs_context = _recipe(name)

    @wraps(function)
    def call(*positional: Any, **named: Any) -> Distribution | Recipe:
        if not needs_context and not _holds_recipe([positional, named]):
            return resolve(_bound(name, Context())(*positional, **named))
        signature.bind(*positional, **named)
        arguments = [
            *map(_written, positional),
            *(f"{key}={_written(value)}" for key, value in named.items()),
        ]
        return Recipe(f"{name}({', '.join(arguments)})")

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


class _Functions(Mapping[str, Callable[..., Any]]):
    def __init__(self, context: Context) -> None:
        self.context = context

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return _bound(name, self.context) if name in RECIPES else ARITHMETIC[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*RECIPES, *ARITHMETIC])

    def __len__(self) -> int:
        return len(RECIPES) + len(ARITHMETIC)


@cache
def _recipe(name: str) -> tuple[Callable[..., Any], inspect.Signature, bool]:
    function = getattr(import_module(f"counterprior.{RECIPES[name]}"), name)
    signature = inspect.signature(function)
    stated = [parameter for parameter in signature.parameters.values() if parameter.name != "context"]
    return function, signature.replace(parameters=stated), "context" in signature.parameters


def _bound(name: str, context: Context) -> Callable[..., Any]:
    function, signature, needs_context = _recipe(name)
    return checked(name, partial(function, context) if needs_context else function, signature)


def _holds_recipe(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_recipe, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Recipe)


def _written(value: Any) -> str:
    match value:
        case np.ndarray() | np.generic():
            return _written(value.tolist())
        case list() | tuple():
            return f"[{', '.join(map(_written, value))}]"
        case dict():
            return "{" + ", ".join(f"{_written(key)}: {_written(item)}" for key, item in value.items()) + "}"
        case Distribution() | Recipe() | int() | float():
            return repr(value)
    return repr(str(value))
