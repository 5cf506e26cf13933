"""What Python's arguments hold and an analysis file cannot: data frames, recipes and SciPy's distributions."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import PurePath
from typing import Any

from counterprior.distributions.base import NO_FORMULA
from counterprior.errors import located
from counterprior.inputs.files import Files
from counterprior.options import Data, Option, arguments_of, is_frame
from counterprior.priors.from_scipy import from_scipy, is_scipy
from counterprior.priors.language import Recipe
from counterprior.registry import kind_named

# A name or a key stands before any formula.
_DEFINITION = re.compile(r"[^(]*[:=]")
# Draws are read where they lie.
_DRAWS = ("files", "prior_files", "objects")
# The keys of other tables than [evidence] that name a file, for which a mapping of columns may stand.
_TABLES = (("decision", "samples"), ("experts", "data"), ("inputs", "data"), ("regression", "design"))


def as_stated(document: Mapping[str, Any], files: Files) -> dict[str, Any]:
    """The tables as a file would state them: a prior is its formula, and a frame a name that `files` holds."""
    tables = dict(document)
    places = list(_TABLES)
    evidence = tables.get("evidence")
    # A calibration's [evidence] may name no kind.
    kind = kind_named(evidence["kind"]) if isinstance(evidence, dict) and "kind" in evidence else None
    if kind:
        arguments = arguments_of(kind.keys, "evidence")
        places += [(each.path[0], each.path[1]) for each in arguments if each.option.accepts is Data]
    for name, key in places:
        if isinstance(table := tables.get(name), Mapping) and isinstance(table.get(key), Mapping | list):
            tables[name] = {**table, key: data_name(table[key], files, f"{key}.csv")}
    stated: dict[str, Any] = _stated(tables, "", files)
    if (
        kind
        and kind.with_factors
        and is_frame(frame := files.stand_ins.get(str(stated["evidence"].get("data"))))
    ):
        from counterprior.inputs.factors import factors_of

        stated["evidence"] = kind.with_factors(stated["evidence"], factors_of(frame))
    return stated


def data_name(data: Any, files: Files, name: str = "data.csv") -> str:
    """What an analysis file calls `data`: its path, or a name like `name`, under which `files` holds the frame."""
    if isinstance(data, str | PathLike):
        return str(fspath(data))
    if name in files.stand_ins:
        name = PurePath(name).with_stem(f"{PurePath(name).stem}-{len(files.stand_ins) + 1}").name
    files.stand_ins[name] = data
    return name


def from_text(option: Option, keyword: str, value: Any) -> Any:
    """Text in the form that the help shows, such as "events = deaths", means what it does on the command line."""
    parse, texts = option.parse, [value] if isinstance(value, str) else value
    if not (parse and isinstance(texts, list | tuple) and all(isinstance(each, str) for each in texts)):
        return value
    defines = any(_DEFINITION.match(each) for each in texts)
    if not defines and (option.convert or texts is value):
        return value
    with located(keyword):
        parsed = parse(list(texts))
    return parsed if isinstance(value, str) or isinstance(parsed, dict) else value


def _stated(value: Any, key: str, files: Files) -> Any:
    match value:
        case Recipe():
            files.stand_ins |= value.frames
            return value.text
        case dict():
            return {
                name: item if name in _DRAWS else _stated(item, str(name), files)
                for name, item in value.items()
            }
        case list() | tuple():
            return [_stated(item, key, files) for item in value]
        case str() | int() | float():
            return value
    if is_scipy(value):
        with located(key):
            prior = from_scipy(value)
        return prior if prior.batch_shape or NO_FORMULA in repr(prior) else repr(prior)
    return data_name(value, files, f"{key}.csv") if is_frame(value) else value
