"""Options, declared once: a file's key, a command's flag and a function's keyword all come from one annotation."""

import inspect
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from os import PathLike
from typing import Any, Protocol, TypeVar, get_args

from counterprior.errors import Ambiguous, InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# A name is what comes before a colon that stands outside any formula.
_NAMED = re.compile(r"\s*(?P<name>[^:{]+?)\s*:(?P<rest>\s*[\w\[].*)", re.DOTALL)
# The signs of a condition other than "=", as R, Stata, SAS and print write them. Longer ones come first.
SIGNS = {
    **dict.fromkeys(("!=", "<>", "~=", "^=", "≠"), "!="),
    ">=": ">=",
    "≥": ">=",
    "<=": "<=",
    "≤": "<=",
    ">": ">",
    "<": "<",
}


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...


Data = str | PathLike[str] | Frame | Mapping[str, Any]


def is_frame(value: object) -> bool:
    """Whether this is a data frame. Its class is asked, since a lazy frame warns when asked for its columns."""
    return hasattr(type(value), "columns")


@dataclass(frozen=True, eq=False)
class Option:
    """Put one in a field's or a parameter's `Annotated[…]`."""

    help: str
    keyword: str | None = None  # where the key's own name is taken
    flags: tuple[str, ...] = ()  # where they are not just --keyword
    positional: bool = False
    accepts: Any = None  # the type in Python, where it is wider than the file's; `Data` may be a frame
    convert: Callable[[Any], Any] | None = None  # from that type to the file's
    typed: Any = None  # the type on the command line, where the annotation does not show it
    parse: Callable[[list[str]], Any] | None = None  # from the texts of a repeated flag
    python_only: bool = False
    opt_in: bool = False  # offered only by the kinds that name it
    group: str = "Input"


@dataclass(frozen=True)
class Argument:
    """One option of a function. `path` is its place among the tables of an analysis file."""

    name: str
    type: Any
    default: Any
    option: Option
    path: tuple[str, ...] = ()

    def parameter(self, annotation: Any, default: Any) -> inspect.Parameter:
        by = inspect.Parameter
        kind = by.POSITIONAL_OR_KEYWORD if self.option.positional else by.KEYWORD_ONLY
        return by(self.name, kind, annotation=annotation, default=default)

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def arguments_of(schema: Any, *path: str) -> Iterator[Argument]:
    """The options among a pydantic model's fields, and among those of its tables."""
    for name, annotation, default, marks in _fields(schema):
        for option in marks:
            if isinstance(option, Option):
                yield Argument(option.keyword or name, annotation, default, option, (*path, name))
        for inner in (annotation, *get_args(annotation)):
            if getattr(inner, "holds_options", False):
                yield from arguments_of(inner, *path, name)
                break


def _fields(schema: Any) -> Iterator[tuple[str, Any, Any, Sequence[Any]]]:
    if is_dataclass(schema):
        for each in fields(schema):
            annotation, *marks = get_args(each.type) or (each.type,)
            yield each.name, annotation, None, marks
        return
    for name, field in schema.model_fields.items():
        default = None if field.default_factory else field.default
        yield (
            name,
            field.annotation,
            inspect.Parameter.empty if field.is_required() else default,
            field.metadata,
        )


def publish(function: Function, arguments: Sequence[Argument] | None = None) -> Function:
    """Give a function the signature and the help of its `arguments`, or of its own annotated parameters."""
    signature = inspect.signature(function)
    if arguments is None:
        annotated = [(each, get_args(each.annotation)) for each in signature.parameters.values()]
        arguments = [Argument(each.name, hint, each.default, option) for each, (hint, option) in annotated]
    ordered = sorted(arguments, key=lambda each: not each.option.positional)
    hints = {each.name: each.option.accepts or each.type for each in ordered}
    hints |= {each.name: hints[each.name] | None for each in ordered if each.default is None}
    lines = [f"{each.name}\n    {each.option.help}" for each in ordered]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Parameters", "----------", *lines])
    function.__annotations__ = hints | {"return": signature.return_annotation}
    parameters = [each.parameter(hints[each.name], each.default) for each in ordered]
    vars(function).update(__signature__=signature.replace(parameters=parameters), arguments=ordered)
    return function


def named(texts: Sequence[str]) -> dict[str, str]:
    """Each "Name: formula". A formula without a name is its own."""
    matches = [(text, _NAMED.fullmatch(text)) for text in texts]
    return distinct(
        [
            (match["name"], match["rest"].strip())
            if match and match["name"].count("(") == match["name"].count(")")
            else (text, text)
            for text, match in matches
        ]
    )


def definitions(texts: Sequence[str]) -> dict[str, str]:
    """Each "name = formula"."""
    pairs = []
    for text in texts:
        parts = re.split(r"(?<![<>!=])=(?!=)|:", text, maxsplit=1)
        if len(parts) < 2 or not parts[0].strip():
            raise InputError(f'it takes "name = formula", but was given "{text}".')
        pairs.append((parts[0].strip(), parts[1].strip()))
    return distinct(pairs)


def distinct(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'it is given "{name}" twice. Give each a name of its own.')
    return dict(pairs)


def conditions(texts: Sequence[str]) -> dict[str, str | list[str]]:
    """Each "column = value". A column that is named again may have any of its values. Another sign joins the name.

    >>> conditions(["week = 8", "week = 12", "year >= 2000"])
    {'week': ['8', '12'], 'year >=': '2000'}
    """
    found: dict[str, list[str]] = {}
    value = r"""\s*(?P<quote>['"]?)(?P<value>.*?)(?P=quote)\s*"""
    for text in texts:
        if parts := re.fullmatch(rf"\s*([^=]*[^=<>!~^\s])\s*==?{value}", text):
            name = parts[1]
        elif parts := re.fullmatch(
            rf"\s*([^=]*?[^=<>!\s])\s*({'|'.join(map(re.escape, SIGNS))}){value}", text
        ):
            name = f"{parts[1]} {SIGNS[parts[2]]}"
        else:
            raise InputError(f'it takes "column = value", or !=, <, <=, > or >=, but was given "{text}".')
        found.setdefault(name, []).append(parts["value"])
    return {name: values if values[1:] else values[0] for name, values in found.items()}


def as_typed(flag: str, name: str, value: str) -> str:
    """A flag with its "name = value", quoted so that a shell passes it on whole."""
    joint = " " if name.endswith(" !=") else " = "
    return f"{flag} {quoted(f'{name}{joint}{value}'.strip())}"


def quoted(text: str) -> str:
    """In double quotes, unless a shell would change it there."""
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


@contextmanager
def asking_for_keywords() -> Iterator[None]:
    """Inside a formula's call, a question about a table is answered by that call's keywords, and not by flags."""
    try:
        yield
    except Ambiguous as error:
        readings = {reading: _as_keywords(answer) for reading, answer in error.readings.items()}
        raise Ambiguous(error.question, readings) from None


def _as_keywords(answer: str) -> str:
    if not answer.startswith(("--where ", "--column ", "--measure ", "--sheet ")):
        return answer
    words, given = shlex.split(answer), defaultdict(list)
    for flag, text in zip(words[::2], words[1::2], strict=False):
        given[flag].append(text)
    keywords = {
        "columns": definitions(given["--column"]),
        "where": conditions(given["--where"]),
        "measure": "".join(given["--measure"]),
        "sheet": "".join(given["--sheet"]),
    }
    return ", ".join(f"{name}={value!r}" for name, value in keywords.items() if value)


Where = Mapping[str, Any]
Conditions = dict[str, str | bool | int | float | list[str | int | float]]

WHERE = Option(
    'Keep only some rows: "outcome = mortality", "study != Smith 2004" or "year >= 2000".', parse=conditions
)
COLUMNS = Option('Which header holds a column: "events = deaths".', flags=("--column",), parse=definitions)
SHEET = Option("The sheet of a workbook, or one of the tables in an R or SAS file.")
FREQUENCY = Option("The column that says how many patients each row stands for, in a table of counts.")
