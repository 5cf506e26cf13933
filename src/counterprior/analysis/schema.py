"""Strict validation of a TOML file's tables, with errors in the user's terms."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from counterprior import limits
from counterprior.errors import InputError, suggestion

FORMAT = 1

Probability = Annotated[float, Field(gt=0, lt=1)]
ONE_OR_MANY = BeforeValidator(lambda given: [given] if isinstance(given, str | int | float) else given)


class Strict(BaseModel):
    """A table in which an unknown key, `true` for a number, or `nan` is an error."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        arbitrary_types_allowed=True,
        populate_by_name=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _one_for_a_list(cls, given: Any, info: ValidationInfo) -> Any:
        """One value will do where only a list is taken, as R has no other way to give a list of one."""
        hint = cls.model_fields[info.field_name or ""].annotation
        forms = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        only_lists = all(form is NoneType or get_origin(form) is list for form in forms)
        return [given] if only_lists and isinstance(given, str | int | float) else given


Schema = TypeVar("Schema", bound=BaseModel)


def validate(schema: type[Schema], table: Any, section: str = "") -> Schema:
    """`table` as `schema`. `section` is its dotted name in the file, such as "evidence"."""
    try:
        return schema.model_validate(plain(table))
    except ValidationError as error:
        # A mistyped key also leaves the right one missing, and is the better thing to report.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(_message(schema, first, section)) from None


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """A file's tables and its text."""
    from counterprior.inputs.text import read_text

    text = read_text(path, limits.ANALYSIS_BYTES)
    return parse_toml(text, str(path)), text


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = 'Text goes in straight quotes ("…"), decimals take a point, and a backslash is written \\\\.'
        raise InputError(f"{source}: this is not valid TOML: {error}. {advice}") from None
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{source}: format is {document['format']!r}, but this version of counterprior reads format {FORMAT}."
        )
    return document


def plain(value: Any) -> Any:
    """Python's arguments as a file would hold them: no None, and no tuples, paths or NumPy scalars."""
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items() if item is not None}
        case list() | tuple():
            return [plain(item) for item in value]
        case np.generic():
            return value.item()
        case Path():
            return str(value)
    return value


def _message(schema: type[BaseModel], error: Mapping[str, Any], section: str) -> str:
    path = [str(step) for step in error["loc"] if not _names_a_type(step)]
    *tables, key = [*filter(None, [section]), *path] or [""]
    place = f"[{'.'.join(tables)}]" if tables else "the top level"
    if error["type"] == "extra_forbidden":
        return f'{place} has no key "{key}". {suggestion(key, _keys_at(schema, path[:-1]))}'
    if error["type"] == "missing":
        return f'{place} needs "{key}".'
    if error["type"] == "value_error":
        return f"{'.'.join([*tables, key])}: {error['ctx']['error']}".removeprefix(": ")
    demand = "should be a table" if error["type"] in ("model_type", "dict_type") else error["msg"]
    demand = demand.replace("Input ", "").replace("valid string", "text in quotes").replace("valid ", "")
    found = repr(error["input"])
    return f"{'.'.join([*tables, key])} {demand}, but is {found if len(found) < 80 else found[:79] + '…'}."


def _names_a_type(step: str | int) -> bool:
    """Whether a step of an error's location is pydantic's name for one branch of a union."""
    return isinstance(step, str) and (
        step in ("str", "int", "float") or step.startswith(("list[", "dict[", "is-instance[", "constrained-"))
    )


def _keys_at(schema: Any, path: list[str]) -> list[str]:
    fields = {field.alias or name: field for name, field in schema.model_fields.items()}
    for index, step in enumerate(path):
        if step in fields and (inner := _table_in(fields[step].annotation)):
            return _keys_at(inner, path[index + 1 :])
    return list(fields)


def _table_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)
