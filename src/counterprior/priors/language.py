"""From the text of a prior to a distribution."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial, wraps
from importlib import import_module
from typing import Any, NoReturn, TypeVar

import numpy as np

from counterprior.distributions import Distribution
from counterprior.distributions.base import NO_FORMULA, Plots
from counterprior.errors import InputError, suggestion
from counterprior.formulas import ARITHMETIC, Formula
from counterprior.options import is_frame
from counterprior.priors.arguments import checked
from counterprior.priors.context import Context
from counterprior.priors.from_scipy import from_scipy, is_scipy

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
class Recipe(Plots):
    """A prior that is waiting for its context. Its text is what an analysis file would hold.

    `frames` are the data frames that it was given, by the names that they have in the text.
    """

    text: str
    frames: Mapping[str, Any] = field(default_factory=dict, compare=False)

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
    """The distribution that a prior stands for in a `context`. The `prior` may also be one of SciPy's.

    >>> print(resolve("sceptical(0.81)", Context(scale="log")))
    normal(0, 0.1281)
    """
    if isinstance(prior, Distribution):
        return prior
    if is_scipy(prior):
        return from_scipy(prior)
    text = text_of(prior)
    context = context or Context()
    if isinstance(prior, Recipe):
        context.files.stand_ins |= prior.frames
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
        positional, named = _without_scipy(positional), _without_scipy(named)
        if not needs_context and not _holds_recipe([positional, named]):
            return resolve(_bound(name, Context())(*positional, **named))
        signature.bind(*positional, **named)
        return written_call(name, positional, named)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def written_call(name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Recipe:
    """The formula of a call from Python. A keyword that is None is left out."""
    frames: dict[str, Any] = {}
    arguments = [
        *(_written(value, frames) for value in positional),
        *(f"{key}={_written(value, frames)}" for key, value in named.items() if value is not None),
    ]
    return Recipe(f"{name}({', '.join(arguments)})", frames)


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


def _without_scipy(value: Any) -> Any:
    match value:
        case list():
            return list(map(_without_scipy, value))
        case tuple():
            return tuple(map(_without_scipy, value))
        case dict():
            return {key: _without_scipy(item) for key, item in value.items()}
    return from_scipy(value) if is_scipy(value) else value


def _written(value: Any, frames: dict[str, Any]) -> str:
    """An argument as a formula states it. The frames that it names are added to `frames`."""
    if is_frame(value) or (isinstance(value, dict) and value and all(map(_is_column, value.values()))):
        from counterprior.inputs.table import read_table

        # Named by its cells, and copied, so that a later change to the frame cannot belie the name.
        frames[name := f"frame-{read_table(value).digest[:8]}.csv"] = copy.deepcopy(value)
        return repr(name)
    match _without_scipy(value):
        case np.ndarray() | np.generic():
            return _written(value.tolist(), frames)
        case list() | tuple():
            return f"[{', '.join(_written(item, frames) for item in value)}]"
        case dict():
            pairs = (f"{_written(key, frames)}: {_written(item, frames)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        case Recipe():
            frames |= value.frames
            return repr(value)
        case Distribution() as prior:
            if NO_FORMULA in repr(prior):
                raise InputError(
                    "a prior that has no formula cannot go inside one that waits for the analysis. Use one of "
                    "our families in its place."
                )
            return repr(prior)
        case int() | float():
            return repr(value)
    return repr(str(value))


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) == 1
