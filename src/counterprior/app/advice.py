"""An error's advice for the command line, as buttons and as the names of fields."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from counterprior import registry
from counterprior.app.form import Field, fields_by_flag
from counterprior.errors import Ambiguous

Settings = list[tuple[str, str]]  # a field's name, and a text for it

_FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z0-9-]*)")
_KEY = re.compile(r"`[a-z_]+`|\b(?:evidence|question|decision)\.[a-z_]+\b")
_ELSEWHERE = re.compile(r"; in an analysis file, columns = .*?'HEADER'\}")
_ASIDE = re.compile(r" \(in a file[^()]*\)| as well$")
# "--measure OR (or RR, HR, IRR)", "--measure HR, RR or OR" and "--margin 0.8 or 1.2".
_ALTERNATIVES = re.compile(r"(--[a-z-]+) ([\w.-]+(?: \(or [\w, ]+\)|(?:, [\w.-]+)* or [\w.-]+))")
# What advice writes where the user is to put something of their own.
_BLANK = re.compile(r"\b(?:HEADER|NAME|VALUE|DISTRIBUTION|LOWEST)\b")


def explain(error: Exception, kind: str | None) -> dict[str, Any]:
    """A message, and for a question its readings: each with `choices` to click, or else `advice` to follow."""
    fields = fields_by_flag(kind) if kind else {}
    if not isinstance(error, Ambiguous):
        return {"message": _pieces(_capitalised(str(error)), fields), "readings": []}
    readings = []
    for reading, answer in error.readings.items():
        answer = _ASIDE.sub("", answer)
        shown = _capitalised(reading)
        choices = _choices(shown, answer, fields)
        advice = [] if choices else _pieces(f"{shown}: {_by_hand(answer, fields)}.", fields)
        readings.append({"reading": shown, "choices": choices, "advice": advice})
    return {"message": _pieces(_capitalised(error.question), fields), "readings": readings}


def in_words(text: str, kind: str) -> str:
    """A sentence that has no buttons, with the label of a field in place of each flag."""
    pieces = _pieces(text, fields_by_flag(kind) if kind in registry.FORMS else {})
    return "".join(f"“{piece['text']}”" if "field" in piece else piece["text"] for piece in pieces)


def _by_hand(answer: str, fields: Mapping[str, Field]) -> str:
    """What to do, for an answer that no button can give."""
    options = answer.removesuffix(" in its place")
    if options == answer or not (settings := _settings(options, fields)):
        return f"give {answer}"
    flags = {field.name: flag for flag, field in fields.items()}
    return "in place of what you gave, set " + " and ".join(
        f"{flags[name]} to {text}" for name, text in settings
    )


def _choices(reading: str, answer: str, fields: Mapping[str, Field]) -> list[dict[str, Any]]:
    if listed := _ALTERNATIVES.fullmatch(answer):
        values = [word for word in re.findall(r"[\w.-]+", listed[2]) if word != "or"]
        answers = {f"{reading}: {value}": f"{listed[1]} {value}" for value in values}
    else:
        answers = {reading: answer}
    if any(blank not in reading for blank in _BLANK.findall(answer)):
        return []
    return [
        {"title": title, "set": found}
        for title, each in answers.items()
        if (found := _settings(each, fields))
    ]


def _settings(answer: str, fields: Mapping[str, Field]) -> Settings:
    """What an answer puts in the fields; nothing, unless it consists of options alone."""
    lexer = shlex.shlex(answer, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    settings = []
    while words:
        flag = words.pop(0)
        field = fields.get(flag) or fields.get(flag.replace("--no-", "--", 1))
        if field and "yes" in field.choices:
            settings.append((field.name, "yes" if flag in fields else "no"))
        elif field and words and field.widget != "file":
            settings.append((field.name, words.pop(0)))
        else:
            return []
    return settings


def _pieces(text: str, fields: Mapping[str, Field]) -> list[dict[str, str]]:
    """The text, with the label of its field in place of each flag, and of each key of an analysis file."""
    flags = {".".join(field.argument.path): flag for flag, field in fields.items()}
    flags |= {f"`{field.name}`": flag for flag, field in fields.items()}
    text = _KEY.sub(lambda key: flags.get(key[0], key[0]), text)
    return [
        {"text": fields[piece].label, "field": fields[piece].name} if piece in fields else {"text": piece}
        for piece in _FLAG.split(_ELSEWHERE.sub("", text))
        if piece
    ]


def _capitalised(text: str) -> str:
    """With a capital, unless it starts with a name, such as a file's or an option's."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+,? ", text) else text
