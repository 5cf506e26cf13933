"""Build a prior, and see what it claims."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from counterprior.analysis.shorthand import named_members
from counterprior.api.objects import as_stated, data_name, from_text
from counterprior.api.result import Result
from counterprior.api.run import run_document
from counterprior.api.source import opened
from counterprior.errors import InputError
from counterprior.findings.tables.core import PRIORS
from counterprior.inputs.files import Files
from counterprior.options import Data, Option, is_frame, named, publish
from counterprior.priors.language import PriorLike

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES)


_SOURCE = Option(
    '"sceptical(0.81)" or "Name: beta(2, 8)"; or a .csv, .xlsx or .toml file.',
    positional=True,
    parse=lambda texts: texts[0] if len(texts) == 1 and not texts[0].rstrip().endswith(")") else named(texts),
)
_PRIORS = replace(_SOURCE, parse=named, convert=named_members)
Subject = Literal["ratio", "difference", "probability", "log-odds", "rate", "cost", "heterogeneity", "value"]
_of_tables = partial(Option, group="Tables of judgements or inputs")
_of_regression = partial(Option, group="Regression")


@publish
def prior(
    source: Annotated[PriorLike | Sequence[PriorLike] | Data | None, _SOURCE] = None,
    *,
    on: Annotated[Subject | None, Option("What the prior is about, unless its recipe implies it.")] = None,
    thresholds: Annotated[
        list[float] | None, Option("Values, as reported, for tail probabilities.", flags=("--threshold",))
    ] = None,
    level: Annotated[float | None, Option("The level of intervals; 0.95 unless given.")] = None,
    sd: Annotated[
        float | None, Option("The SD of one patient's outcome, to value the prior in patients.")
    ] = None,
    around: Annotated[
        float | None, Option("The ratio about which heterogeneity is shown; 1 unless given.")
    ] = None,
    tau: Annotated[float | None, Option("Show the range of true ratios at this between-study SD.")] = None,
    ess_method: Annotated[Literal["moment", "morita", "elir"] | None, Option("How worth is counted.")] = None,
    title: Annotated[str | None, Option("The title of the report.")] = None,
    seed: Annotated[int | None, Option("The seed of any simulation; 0 unless given.")] = None,
    family: Annotated[str | None, _of_tables("best, normal, student_t, gamma, log_normal or beta.")] = None,
    lower: Annotated[
        float | None, _of_tables("The lowest value that the experts' quantity can take.")
    ] = None,
    upper: Annotated[float | None, _of_tables("The highest.")] = None,
    draws: Annotated[int | None, _of_tables("Draws of each published input; 1,000 unless given.")] = None,
    sheet: Annotated[str | None, _of_tables("The sheet of a workbook.")] = None,
    predictors: Annotated[
        int | None, _of_regression("The number of uncorrelated standardised predictors.")
    ] = None,
    design: Annotated[Data | None, _of_regression("A table with a column for each predictor.")] = None,
    outcome: Annotated[
        Literal["normal", "logistic"] | None, _of_regression("The kind of regression.")
    ] = None,
    sigma: Annotated[
        float | str | None, _of_regression('The residual SD, or its prior: "exponential(1)".')
    ] = None,
    observations: Annotated[
        int | None, _of_regression("The sample size, for a horseshoe; 100 unless given.")
    ] = None,
    wanted_r2: Annotated[
        float | None, _of_regression("Find the coefficient SD that gives this R².", flags=("--wanted-r2",))
    ] = None,
) -> Result:
    """Describe one prior or several, a table of experts' judgements or of published inputs, or a .toml file.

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
    if (path and path.suffix.lower() in _TABLE_SUFFIXES) or is_frame(source):
        table = {"data": data_name(source, files), "sheet": sheet}
        if _holds_judgements(files.locate(str(table["data"])), sheet):
            document["experts"] = table | {"family": family, "lower": lower, "upper": upper}
        else:
            document["inputs"] = table | {"draws": draws}
    elif path and path.suffix.lower() == ".toml":
        if any(value is not None for value in (document | of_tables).values()):
            raise InputError(f"{path} holds its own settings. Put the other options in it.")
        with opened(path) as stated:
            return run_document(*stated, kind="prior")
    else:
        document["priors"] = named_members(from_text(_PRIORS, "source", source))
    result = run_document(as_stated(document, files), files, kind="prior")
    _refuse_idle(document | regression | of_tables, result, path)
    return result


def _refuse_idle(given: dict[str, Any], result: Result, path: Path | None) -> None:
    """Refuse an option that played no part in this result."""
    single, inputs = "scales" in result.tables, "inputs" in given
    experts, regression = "experts" in given, "regression" in given
    workbook = path is not None and path.suffix.lower() in _WORKBOOK_SUFFIXES
    worth = any(row.get("ess") is not None for row in result.findings.rows(PRIORS))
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


def _holds_judgements(source: Any, sheet: str | None) -> bool:
    from counterprior.inputs.table import read_table

    table = read_table(source, sheet=sheet)
    return any(table.has(column) for column in ("expert", "chips")) or (
        table.has("probability") and table.has("value")
    )
