"""An error's advice for the command line, as the keywords of Python or R, or as the keys of an analysis file."""

import ast
import json
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast, get_args, get_origin

from counterprior.api.typed import flags_of, read_number, typed_as
from counterprior.errors import Ambiguous
from counterprior.options import Argument

# A label may hold a quotation mark, for inches; the last form is the shell's.
_QUOTED = r""""[^"]*"[^"]*"$|".*?"(?![^\s.,;:)])|'[^']*'(?:"'"'[^']*')*"""
_FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"
# Text in quotes is the user's own, and is passed over whatever it holds.
_NEXT = re.compile(rf'"[^"]*"|(?P<flag>{_FLAG})')
_VALUE = re.compile(rf" (?:(?P<quoted>{_QUOTED})|(?P<bare>(?!--)[^\s,;)]*[^\s,;).]))")
_PLAINLY_A_VALUE = re.compile(r"-?\d[\d.e+-]*|[A-Z]+|none")
_EVERYWHERE = re.compile(r"""--column "(.*?) = HEADER"; in an analysis file, .*?'HEADER'\}""")
_SAID_TWICE = re.compile(r" \(--[a-z-]+\)| \(\w+ = \[\]\)")


@dataclass(frozen=True)
class Notation:
    """How a language writes a setting, a table with its entries, a list, and false and true."""

    setting: str
    table: str
    entry: str
    list: str
    truths: tuple[str, str]
    bare_names: bool = True

    def write(self, value: Any) -> str:
        match value:
            case bool():
                return self.truths[value]
            case int() | float():
                return f"{value:.15g}"
            case Mapping():
                entries = (
                    self.entry.format(self._name(key), self.write(each)) for key, each in value.items()
                )
                return self.table.format(", ".join(entries))
            case list():
                return self.list.format(", ".join(map(self.write, value)))
        return json.dumps(value, ensure_ascii=False)

    def _name(self, key: str) -> str:
        return key if self.bare_names and re.fullmatch("[a-z]+", key) else self.write(key)


PYTHON = Notation("{}={}", "{{{}}}", "{}: {}", "[{}]", ("False", "True"), bare_names=False)
R = Notation("{} = {}", "list({})", "{} = {}", "list({})", ("FALSE", "TRUE"))
FILE = Notation("{} = {}", "{{ {} }}", "{} = {}", "[{}]", ("false", "true"))


def reword(error: Exception, arguments: Sequence[Argument], notation: Notation) -> None:
    """Put `arguments` in place of their flags in the error's message. A question's `readings` stay as they are."""
    by_flag = {flag: each for each in arguments for flag in flags_of(each)}
    if isinstance(error, Ambiguous):
        readings = {key: translated(answer, by_flag, notation) for key, answer in error.readings.items()}
        error.message = str(Ambiguous(translated(error.question, by_flag, notation), readings))
    else:
        error.args = (translated(str(error), by_flag, notation),)


def translated(text: str, by_flag: Mapping[str, Argument], notation: Notation) -> str:
    """The text, with each run of flags as the settings that mean the same."""

    def columns(found: re.Match[str]) -> str:
        setting = notation.setting.format("columns", notation.write({found[1]: "HEADER"}))
        return f"{setting}, where you give this table"

    if notation is R and re.fullmatch(r"(columns|where|measure)=.*['}]", text):  # for a prior's own call
        call = cast(ast.Call, ast.parse(f"prior({text})", mode="eval").body)
        keywords = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        return ", ".join(R.setting.format(name, R.write(value)) for name, value in keywords.items())
    text = _SAID_TWICE.sub("", _EVERYWHERE.sub(columns, text))
    text = re.sub(rf"({_FLAG}) once for each", r"\1 as a list", text)
    place = 0
    while found := _NEXT.search(text, place):
        given, end = _run_at(text, found.start(), by_flag) if found["flag"] else ({}, 0)
        if not given:
            place = found.end()
            continue
        settings = [_setting(by_flag[flag], values, notation) for flag, values in given.items()]
        written = (" and " if notation is FILE else ", ").join(settings)
        text, place = text[: found.start()] + written + text[end:], found.start() + len(written)
    return text


def _run_at(text: str, start: int, by_flag: Mapping[str, Argument]) -> tuple[dict[str, list[Any]], int]:
    """The values of the flags that follow one another from `start`, and where they end."""
    given: dict[str, list[Any]] = {}
    end = start
    while found := re.compile(f" ?({_FLAG})").match(text, end):
        flag = found[1] if found[1] in by_flag else found[1].replace("--no-", "--", 1)
        if flag not in by_flag:
            break
        repeated, typed, end = flag in given, typed_as(by_flag[flag]), found.end()
        values = given.setdefault(flag, [])
        if typed is bool:
            values.append(flag == found[1])
        elif value := _VALUE.match(text, end):
            if quoted := value["quoted"]:
                values.append(quoted[1:-1] if quoted[0] == '"' else shlex.split(quoted)[0])
            elif (
                _PLAINLY_A_VALUE.fullmatch(value["bare"])
                or value["bare"] in get_args(typed)
                or repeated
                or text.startswith(f" {flag} ", value.end())
            ):
                values.append(value["bare"])
            else:  # the sentence goes on
                break
            end = value.end()
    return given, end


def _setting(argument: Argument, texts: list[Any], notation: Notation) -> str:
    in_file = notation is FILE
    try:
        value = notation.write(_value(argument, texts, in_file)) if texts else "…"
    except ValueError:  # a blank to fill in
        value = notation.write(texts[0])
    if not in_file:
        return notation.setting.format(argument.name, value)
    *tables, key = argument.path
    return notation.setting.format(key, value) + (f" under [{'.'.join(tables)}]" if tables else "")


def _value(argument: Argument, texts: list[Any], in_file: bool) -> Any:
    """What the command would pass to the function."""
    typed, option = typed_as(argument), argument.option
    several = get_origin(typed) is list
    readers: dict[Any, Callable[[str], Any]] = {float: read_number, int: int}
    read = readers.get(get_args(typed)[0] if several else typed)
    values = list(map(read, texts)) if read else texts
    if option.parse and option.convert and not in_file:  # priors and likelihoods are shortest as text
        return values if values[1:] else values[0]
    if option.parse:
        return option.parse(values)
    return values if several else values[-1]
