"""Build a prior, and see what it claims."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from counterprior.analysis.schema import read_toml
from counterprior.api.options import data_name, named_members
from counterprior.api.result import Result
from counterprior.commands.prior.run import describe_priors
from counterprior.errors import InputError, located
from counterprior.inputs.files import Files
from counterprior.priors.language import PriorLike

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES)


def prior(
    source: PriorLike | Sequence[PriorLike] | Mapping[str, PriorLike] | Any = None,
    *,
    on: str | None = None,
    thresholds: Sequence[float] | None = None,
    level: float | None = None,
    sd: float | None = None,
    around: float | None = None,
    tau: float | None = None,
    ess_method: str | None = None,
    family: str | None = None,
    lower: float | None = None,
    upper: float | None = None,
    draws: int | None = None,
    sheet: str | None = None,
    predictors: int | None = None,
    design: Any = None,
    outcome: str | None = None,
    sigma: float | str | None = None,
    observations: int | None = None,
    wanted_r2: float | None = None,
    title: str | None = None,
    seed: int | None = None,
) -> Result:
    """Describe one prior or several, a table of experts' judgements or of published inputs, or a .toml file.

    `on` is the subject: ratio, difference, probability, log-odds, rate, cost, heterogeneity or value. With
    `predictors` or `design`, the priors are on the coefficients of a regression. docs/guides/priors.md has the rest.

    >>> prior("sceptical(0.81)").summary[0][:60]
    '"sceptical(0.81)" puts the ratio at 1.00, with a 95% chance '
    """
    path = Path(source) if isinstance(source, str | PathLike) else None
    files = Files()
    document: dict[str, Any] = {
        "title": title,
        "seed": seed,
        "on": on,
        "level": level,
        "thresholds": thresholds,
    }
    document |= {"sd": sd, "around": around, "tau": tau, "ess_method": ess_method}
    regression: dict[str, Any] = {
        "predictors": predictors,
        "design": None if design is None else data_name(design, files, "design.csv"),
    }
    regression |= {"outcome": outcome, "sigma": sigma, "observations": observations, "wanted_r2": wanted_r2}
    if any(value is not None for value in regression.values()):
        document["regression"] = regression
    of_tables = {"sheet": sheet, "family": family, "lower": lower, "upper": upper, "draws": draws}
    if (path and path.suffix.lower() in _TABLE_SUFFIXES) or hasattr(source, "columns"):
        table = {"data": data_name(source, files), "sheet": sheet}
        if _holds_judgements(files.locate(str(table["data"])), sheet):
            document["experts"] = table | {"family": family, "lower": lower, "upper": upper}
        else:
            document["inputs"] = table | {"draws": draws}
    elif path and path.suffix.lower() == ".toml":
        if any(value is not None for value in (document | of_tables).values()):
            raise InputError(f"{path} holds its own settings. Put the other options in it.")
        document, text = read_toml(path)
        with located(str(path)):
            return run_document(document, Files.beside(path), text)
    else:
        document["priors"] = named_members(source)
    result = run_document(document, files)
    _refuse_idle(document | regression | of_tables, result, path)
    return result


def _refuse_idle(given: dict[str, Any], result: Result, path: Path | None) -> None:
    """Refuse an option that played no part in this result."""
    single, inputs = "scales" in result.tables, "inputs" in given
    experts, regression = "experts" in given, "regression" in given
    workbook = path is not None and path.suffix.lower() in _WORKBOOK_SUFFIXES
    worth = any(row.get("ess") is not None for row in result.tables.get("priors", []))
    needs = [
        (("on", "thresholds"), single, "a prior on one quantity"),
        (("sd", "ess_method"), worth, "a prior whose worth can be counted"),
        (("around",), "heterogeneity" in result.tables, "a prior on heterogeneity, or tau"),
        (("family", "lower", "upper"), experts, "a table of experts' judgements"),
        (("draws",), inputs, "a table of published inputs"),
        (("sheet",), workbook, "a workbook of judgements or inputs"),
        (("seed",), inputs or regression, "published inputs or a regression, which are simulated"),
        (("sigma",), given["outcome"] != "logistic", "a normal outcome"),
        (
            ("observations",),
            given["design"] is None,
            "a number of predictors, since a design has its own rows",
        ),
        (("predictors", "design"), not experts, "priors on coefficients, not experts' judgements"),
    ]
    for options, used, purpose in needs:
        for option in options:
            if given[option] is not None and not used:
                raise InputError(f'"{option}" has no effect here: it is for {purpose}. Leave it out.')


def run_document(document: dict[str, Any], files: Files, text: str | None = None) -> Result:
    return Result(describe_priors(document, files, text), files=files)


def _holds_judgements(source: Any, sheet: str | None) -> bool:
    from counterprior.inputs.table import read_table

    table = read_table(source, sheet=sheet)
    return any(table.has(column) for column in ("expert", "chips")) or (
        table.has("probability") and table.has("value")
    )
