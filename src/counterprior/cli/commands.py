"""The command of any public function, made from that function's options."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cyclopts import Group, Parameter, Token

import counterprior
from counterprior.cli.output import Output, deliver
from counterprior.errors import Ambiguous, located
from counterprior.options import Argument
from counterprior.registry import KINDS

_DISAGREES = 3
# On the scale of the effect, where a percentage is a hundredth only if the effect is a risk or a difference of risks.
_EFFECTS = ("margin", "meaningful", "target", "estimate", "lower", "upper", "se", "log_estimate")


class _Percentage(float):
    """A number that was typed with a per cent sign."""


def __getattr__(name: str) -> Callable[..., int]:
    if name.startswith("_"):
        raise AttributeError(name)
    function = getattr(counterprior, name)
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
        percent = {key: value for key, value in given.items() if isinstance(value, _Percentage)}
        given |= {key: float(value) for key, value in percent.items()}
        fits = name == "run" or name.replace("_", "-") in KINDS
        result = deliver(output, lambda: _confirmed(function(**given), percent), fits=fits)
        return 0 if result.provenance.get("agrees", True) else _DISAGREES

    command.__doc__ = function.__doc__.partition("\n")[0]
    command.__annotations__ = {each.name: each.annotation for each in signature.parameters.values()}
    vars(command)["__signature__"] = signature
    return command


def _annotation(argument: Argument, groups: dict[str, Group]) -> Any:
    option = argument.option
    typed = option.typed or (list[str] if option.parse else _typed(argument.type))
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
    text = tokens[0].value.strip()
    try:
        return _Percentage(f"{text[:-1].strip()}e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f'"{text}" is not a number.') from None


def _confirmed(result: Any, percentages: Mapping[str, float]) -> Any:
    """The result, unless a percentage was given for an effect that turns out to be no proportion."""
    for name in filter(percentages.__contains__, _EFFECTS):
        # The first quantity is the one that a question is about.
        effect: Mapping[str, Any] = next(iter(result.findings.rows("quantities")), {})
        if effect.get("percent") and effect["scale"] == "identity":
            continue
        flag, value = f"--{name.replace('_', '-')}", percentages[name]
        readings = {"an outcome that is itself measured in per cent": f"{flag} {100 * value:g}"}
        if effect.get("scale") == "log":
            readings = {
                "a lower ratio": f"{flag} {1 - abs(value):g}",
                "a higher one": f"{flag} {1 + abs(value):g}",
            }
        raise Ambiguous(
            f"{flag}: what is {100 * value:g}% of? The effect is not a difference in risk.", readings
        )
    return result


def _typed(annotation: Any) -> Any:
    """The type in which a value is typed: a list if it may be one, and text if it may be several things."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _typed(inner[0])
    if origin in (Union, UnionType):
        choices = {_typed(each) for each in inner if each is not NoneType}
        lists = [each for each in choices if get_origin(each) is list]
        return lists[0] if lists else choices.pop() if len(choices) == 1 else str
    if origin is list:
        return list[_typed(inner[0])]  # type: ignore[misc]
    return annotation if origin is Literal or annotation in (bool, int, float) else str


def _parsed(argument: Argument, value: Any) -> Any:
    option = argument.option
    with located(option.flags[0] if option.flags else f"--{argument.name.replace('_', '-')}"):
        return option.parse(value) if option.parse else value
