"""The values of options as people type them, on a command line or in a form."""

from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from counterprior.errors import Ambiguous
from counterprior.options import Argument

# On the scale of the effect, where a percentage is a hundredth only if the effect is a risk or a difference of risks.
_EFFECTS = ("margin", "meaningful", "target", "estimate", "lower", "upper", "se", "log_estimate")


class _Percentage(float):
    """A number that was typed with a per cent sign."""


def typed_as(argument: Argument) -> Any:
    """The type in which a value is typed: a list if it may be one, and text if it may be several things."""
    return argument.option.typed or (list[str] if argument.option.parse else _typed(argument.type))


def flags_of(argument: Argument) -> tuple[str, ...]:
    return argument.option.flags or (f"--{argument.name.replace('_', '-')}",)


def read_number(text: str) -> float:
    """A number, or a percentage."""
    text = text.strip()
    try:
        return _Percentage(f"{text[:-1].strip()}e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f'"{text}" is not a number.') from None


def in_evidence_units(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords, in which 30% is 30 if it stands beside a result that is itself in per cent."""
    given = dict(given)
    for key in ("margin", "meaningful", "target"):
        if isinstance(given.get(key), _Percentage) and hasattr(function, "takes_points"):
            points = round(100 * given[key], 10)
            if function.takes_points(given, points):
                given[key] = points
    return given


def call_with(function: Callable[..., Any], given: Mapping[str, Any]) -> Any:
    """The function's result, unless a percentage was given for an effect that turns out to be no proportion."""
    given = in_evidence_units(function, given)
    percentages = {key: float(value) for key, value in given.items() if isinstance(value, _Percentage)}
    result = function(**{**given, **percentages})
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
