"""The fields of a kind's form, made from its options, and the keywords that a filled-in form stands for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from counterprior.analysis.shorthand import typed_priors
from counterprior.api.functions import function_for
from counterprior.api.typed import flags_of, read_number, typed_as
from counterprior.app.numbers import typed_number
from counterprior.errors import InputError, located
from counterprior.inputs.tabular.cells import is_number
from counterprior.options import Argument, Data

# Options whose own names would make poor labels.
_LABELS = {
    "result": "The result, as printed",
    "data": "Your data",
    "better": "Which is better?",
    "meaningful": "Meaningful effect",
    "margin": "Non-inferiority margin",
    "target": "Target effect",
    "pick": "Which result",
    "where": "Rows to keep",
    "se": "Standard error",
    "n": "Number of patients",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "level": "Credible level",
    "ess_method": "Effective sample size",
    "evppi": "EVPPI",
    "evsi": "EVSI",
}
_HELP = {
    "formula": "The outcome's column, then ~, then the arm's and any to adjust for: \"death ~ arm + age\". "
    'For a level to each site, add "+ (1 | site)".',
}
# Money and people, which run to thousands.
_AMOUNTS = ("willingness_to_pay", "curves_to", "population", "worth", "n", "seed")
_YES_OR_NO = {"yes": True, "no": False}
_FOR_PROGRAMMERS = re.compile(r" In Python\b.*| or a data frame")


class Prior(BaseModel):
    name: str = ""
    formula: str
    source: str = ""


class Filled(BaseModel):
    """A form as the page sends it. `values` are the fields' texts; a file's field has the file's name."""

    kind: str
    values: dict[str, str] = {}
    priors: list[Prior] = []
    standard_priors: bool = True  # whether they are compared with the user's own


@dataclass(frozen=True)
class Field:
    argument: Argument

    @property
    def name(self) -> str:
        return self.argument.name

    @property
    def label(self) -> str:
        return _LABELS.get(self.name) or self.name.replace("_", " ").capitalize()

    @property
    def help(self) -> str:
        text = _HELP.get(self.name) or _FOR_PROGRAMMERS.sub("", self.argument.option.help)
        return f"{text} One on each line." if self.widget == "lines" else text

    @property
    def choices(self) -> tuple[str, ...]:
        typed = typed_as(self.argument)
        return tuple(_YES_OR_NO) if typed is bool else get_args(typed) if get_origin(typed) is Literal else ()

    @property
    def widget(self) -> Literal["file", "choice", "lines", "text"]:
        if self.argument.option.accepts is Data:
            return "file"
        return (
            "choice" if self.choices else "lines" if get_origin(typed_as(self.argument)) is list else "text"
        )

    def read(self, text: str) -> Any:
        """The keyword's value, as on the command line; but a lone number may be typed as in a spreadsheet."""
        parse, typed = self.argument.option.parse, typed_as(self.argument)
        or_formula = typed is str and _takes_float(self.argument.type) and is_number(text.removesuffix("%"))
        with located(self.label):
            if typed in (float, int) or or_formula:
                number = typed_number(text, flags_of(self.argument)[0], amount=self.name in _AMOUNTS)
                return int(number) if typed is int and number.is_integer() else number
            value = _converted(text, typed)
            return parse(value) if parse else value


@cache
def fields_of(kind: str) -> dict[str, Field]:
    """Every option but the priors, which have a place of their own."""
    arguments: list[Argument] = vars(function_for(kind))["arguments"]
    return {
        each.name: Field(each) for each in arguments if not each.option.python_only and each.name != "priors"
    }


def fields_by_flag(kind: str) -> dict[str, Field]:
    return {flag: field for field in fields_of(kind).values() for flag in flags_of(field.argument)}


def keywords(form: Filled) -> dict[str, Any]:
    """The arguments of the kind's function, but for the priors."""
    fields, texts = fields_of(form.kind), {name: text.strip() for name, text in form.values.items()}
    for name in texts.keys() - fields.keys():
        raise InputError(f'there is no option "{name}".')
    for field in fields.values():
        if field.argument.required and not texts.get(field.name):
            raise InputError(f"{flags_of(field.argument)[0]} is needed. {field.help}")
    return {name: fields[name].read(text) for name, text in texts.items() if text}


def prior_keywords(form: Filled) -> dict[str, Any]:
    """The user's own priors, and the standard ones behind them unless another community was named."""
    priors: dict[str, dict[str, str]] = {}
    for prior in form.priors:
        if prior.formula.strip():
            name, table = prior_table(prior)
            if priors.setdefault(name, table) is not table:
                raise InputError(f'two priors are called "{name}". Give each a name of its own.')
    if not priors:
        return {}
    adding = form.standard_priors and "community" in fields_of(form.kind)
    community = form.values.get("community", "").strip() or "default"
    return {"priors": priors, "community": community} if adding else {"priors": priors}


def prior_table(prior: Prior) -> tuple[str, dict[str, str]]:
    """A prior's name, and its table in an analysis file."""
    [(name, table)] = typed_priors([prior.formula.strip()]).items()
    return prior.name.strip() or name, table | (
        {"source": prior.source.strip()} if prior.source.strip() else {}
    )


def prior_text(table: Mapping[str, Any], main: str | None = None) -> str:
    """The formula that states these priors on parameters. A lone one on `main` needs no name."""
    if list(table) == [main]:
        return str(table[str(main)])
    return "; ".join(f"{parameter} = {prior}" for parameter, prior in table.items())


def _takes_float(annotation: Any) -> bool:
    return annotation is float or any(map(_takes_float, get_args(annotation)))


def _converted(text: str, typed: Any) -> Any:
    if get_origin(typed) is list:
        return [_converted(line.strip(), get_args(typed)[0]) for line in text.splitlines() if line.strip()]
    if typed not in (float, int, bool):
        return text
    try:
        return _YES_OR_NO[text] if typed is bool else int(text) if typed is int else read_number(text)
    except (KeyError, ValueError):
        wanted = {float: "a number", int: "a whole number", bool: "yes or no"}[typed]
        raise InputError(f'"{text}" is not {wanted}.') from None
