"""The function of a kind of evidence, made from its keys and those of every analysis."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from counterprior.analysis.spec import Spec
from counterprior.api.objects import as_stated, data_name, from_text
from counterprior.api.result import Result
from counterprior.commands.kind import Kind
from counterprior.commands.run import analyse
from counterprior.errors import InputError, suggestion
from counterprior.inputs.files import Files
from counterprior.options import Argument, Data, arguments_of, is_frame, publish
from counterprior.registry import kind_named


@cache
def function_for(name: str) -> Callable[..., Result]:
    kind: Kind = kind_named(name)
    shared = [each for each in arguments_of(Spec) if not each.option.opt_in or each.name in kind.also]
    shared = [each for each in shared if each.name not in kind.without]
    arguments = {each.name: each for each in (*arguments_of(kind.keys, "evidence"), *shared)}

    def document_for(*values: Any, **keywords: Any) -> tuple[dict[str, Any], Files]:
        """The tables and the files of the analysis that these arguments ask for, without running it."""
        for key in keywords.keys() - arguments.keys():
            raise InputError(f'there is no option "{key}". {suggestion(key, arguments)}')
        given = _bound(function, values, keywords)
        files = Files()
        document = _document({arguments[key].path: (arguments[key], given[key]) for key in given}, files)
        document["evidence"] = {"kind": name, **kind.keys.from_arguments(document["evidence"])}
        return as_stated(document, files), files

    def function(*values: Any, **keywords: Any) -> Result:
        sweep, findings = analyse(*document_for(*values, **keywords))
        return Result(findings, sweep)

    vars(function).update(document_for=document_for, takes_points=kind.keys.takes_points)
    function.__name__ = function.__qualname__ = name.replace("-", "_")
    function.__module__, function.__doc__ = "counterprior", kind.keys.__doc__
    return publish(function, list(arguments.values()))


def _bound(function: Any, values: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    first = [each for each in function.arguments if each.option.positional]
    try:
        given = inspect.signature(function).bind(*values, **keywords).arguments
    except TypeError as error:
        problem = str(error)
    else:
        texts = [each.name for each in first if each.type is str and not each.option.accepts]
        if not (swapped := [name for name in texts if is_frame(given.get(name))]):
            return given
        problem = f"{swapped[0]} is a data frame"
    order = ", then ".join(each.name for each in first) or "nothing"
    raise InputError(
        f"{problem}. {function.__name__}() takes {order} first, and every other argument by name."
    )


def _document(given: Mapping[tuple[str, ...], tuple[Argument, Any]], files: Files) -> dict[str, Any]:
    """The tables of the analysis file that some arguments stand for. A key overrides its table's."""
    document: dict[str, Any] = {"evidence": {}, "question": {}}
    for path in sorted(given, key=len):
        (argument, value), table = given[path], document
        if value is None:
            continue
        value = from_text(argument.option, argument.name, value)
        if argument.option.accepts is Data:
            value = data_name(value, files, f"{argument.name}.csv")
        for step in path[:-1]:
            table[step] = table = dict(table.get(step, {}))
        table[path[-1]] = argument.option.convert(value) if argument.option.convert else value
    return document
