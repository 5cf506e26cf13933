"""The command of any public function, made from that function's options."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from cyclopts import Group, Parameter, Token

import counterprior
from counterprior.api.typed import call_with, flags_of, read_number, typed_as
from counterprior.cli.output import Output, deliver
from counterprior.errors import located
from counterprior.options import Argument
from counterprior.registry import KINDS

_DISAGREES = 3


def __getattr__(name: str) -> Callable[..., int]:
    if name.startswith("_"):
        raise AttributeError(name)
    function = inspect.unwrap(getattr(counterprior, name))
    arguments: dict[str, Argument] = {a.name: a for a in function.arguments if not a.option.python_only}
    titles = dict.fromkeys(each.option.group for each in arguments.values())
    groups = {title: Group(title, sort_key=order) for order, title in enumerate(titles)}
    parameters = [
        each.parameter(_annotation(each, groups), each.default if each.required else None)
        for each in arguments.values()
    ]
    last = inspect.Parameter("output", inspect.Parameter.KEYWORD_ONLY, annotation=Output | None, default=None)
    signature = inspect.Signature([*parameters, last])

    def command(*values: Any, output: Output | None = None, **keywords: Any) -> int:
        typed = signature.bind(*values, **keywords).arguments
        given = {key: _parsed(arguments[key], value) for key, value in typed.items() if value is not None}
        fits = name == "run" or name.replace("_", "-") in KINDS
        result = deliver(output, lambda: call_with(function, given), fits=fits)
        return 0 if result.provenance.get("agrees", True) else _DISAGREES

    command.__doc__ = function.__doc__.partition("\n")[0]
    command.__annotations__ = {each.name: each.annotation for each in signature.parameters.values()}
    vars(command)["__signature__"] = signature
    return command


def _annotation(argument: Argument, groups: dict[str, Group]) -> Any:
    option = argument.option
    typed = typed_as(argument)
    flag = Parameter(
        name=option.flags,
        help=option.help,
        group=groups[option.group],
        negative=f"--no-{argument.name}" if argument.type == bool | None else (),
        converter=_number if typed is float else None,
        allow_leading_hyphen=typed is float,  # for -5%
        json_list=False,
        json_dict=False,
    )
    return Annotated[typed if argument.required else typed | None, flag]


def _number(_: type, tokens: Sequence[Token]) -> float:
    return read_number(tokens[0].value)


def _parsed(argument: Argument, value: Any) -> Any:
    with located(flags_of(argument)[0]):
        return argument.option.parse(value) if argument.option.parse else value
