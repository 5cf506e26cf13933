"""A shipped example, as it would be typed into its kind's form."""

from pathlib import Path
from typing import Any

from counterprior import registry
from counterprior.analysis.schema import read_toml
from counterprior.app.form import Filled, Prior, fields_of, prior_text

_FOLDER = Path(__file__).parents[1] / "examples"


def example_for(kind: str) -> tuple[Filled, list[Path]]:
    """The form and its files. Keys that only an analysis file can hold are left out."""
    folder = _FOLDER / registry.FORMS[kind].example
    document, _ = read_toml(folder / "analysis.toml")
    values, files = {}, []
    for name, field in fields_of(kind).items():
        *tables, key = field.argument.path
        table = document.get(tables[0], {}) if tables else document
        if key in table:
            values[name] = _as_typed(name, table[key])
            files += [folder / table[key]] if field.widget == "file" else []
    priors = [
        Prior(name=name, source=table.pop("source", ""), formula=prior_text(table))
        for name, table in document.get("priors", {}).items()
    ]
    return Filled(kind=kind, values=values, priors=priors, standard_priors=not priors), files


def _as_typed(name: str, value: Any) -> str:
    match name, value:
        case "dials", _:
            lines = [
                "{} = {value} from {from} to {to}".format(dial, **table) for dial, table in value.items()
            ]
        case "likelihoods", _:
            tables = {key: {"model": each} if isinstance(each, str) else each for key, each in value.items()}
            lines = [
                f"{key}: {each['model']}" + (f"; source = {each['source']}" if "source" in each else "")
                for key, each in tables.items()
            ]
        case _, dict():
            lines = [f"{key} = {' '.join(_as_typed(key, each).splitlines())}" for key, each in value.items()]
        case _, list():
            lines = list(map(str, value))
        case _:
            lines = [str(value)]
    return "\n".join(lines)
