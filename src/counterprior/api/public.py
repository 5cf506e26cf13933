"""The functions as Python and R call them: a command's own, with advice that can be followed there."""

from collections.abc import Callable, Mapping
from functools import cache, wraps
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from counterprior import registry
from counterprior.errors import InputError, NotAvailable


@cache
def public_function(name: str, from_r: bool = False) -> Callable[..., Any]:
    """The function of this `name`. Its `__wrapped__` advises flags."""
    function = _function(name)

    @wraps(function)
    def public(*values: Any, **keywords: Any) -> Any:
        try:
            # As in the command: our matrices are small, and BLAS threads that wait for a busy core cost several-fold.
            with threadpool_limits(1, user_api="blas"):
                return function(*values, **keywords)
        except (InputError, NotAvailable) as error:
            from counterprior.api.advice import FILE, PYTHON, R, reword

            if name == "run" and (kind := _kind_in(*values, **keywords)):
                reword(error, vars(_function(kind))["arguments"], FILE)
            else:
                reword(error, getattr(function, "arguments", ()), R if from_r else PYTHON)
            raise

    public.__module__ = "counterprior"
    return public


def _function(name: str) -> Callable[..., Any]:
    if name in registry.FUNCTIONS:
        function: Callable[..., Any] = registry.FUNCTIONS[name].load()
        return function
    from counterprior.api.functions import function_for

    return function_for(name.replace("_", "-"))


def _kind_in(source: Any) -> str | None:
    """The kind of evidence that an analysis file, or its tables, name."""
    from counterprior.analysis.schema import read_toml

    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".toml":
        try:
            source = read_toml(Path(source))[0]
        except InputError:
            return None
    evidence = source.get("evidence") if isinstance(source, Mapping) else None
    kind = evidence.get("kind") if isinstance(evidence, Mapping) else None
    return kind if isinstance(kind, str) and kind in registry.KINDS else None
