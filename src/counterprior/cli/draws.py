"""counterprior draws"""

import re
from pathlib import Path
from typing import Annotated, Any, cast

from cyclopts import Parameter

import counterprior
from counterprior.cli.assumptions import Assumptions, definitions, options_of
from counterprior.cli.output import Output, deliver

# A comma or semicolon ends a name, except within brackets: b[1,2].
_NAME = re.compile(r"(?:\[[^\]]*\]|[^,;])+")


def _option(text: str, *names: str) -> Parameter:
    return Parameter(name=names, help=text, json_list=False, json_dict=False)


def draws(
    *files: Annotated[Path, Parameter(help="Stan CSV, CSV or Parquet files, a NetCDF file, or CODA files.")],
    prior_terms: Annotated[
        list[str] | None,
        _option(
            'The log-prior terms to scale, such as "lprior[1], lprior[3]". By default lprior or log_prior; '
            '"none" scales the fitted priors instead.'
        ),
    ] = None,
    likelihood_terms: Annotated[
        list[str] | None,
        _option('The log-likelihood terms, or a named group: "site A = log_lik[1:40]". By default log_lik.'),
    ] = None,
    variables: Annotated[
        list[str] | None, _option('The variables to report, the main one first: "mu, b_*". By default all.')
    ] = None,
    fitted_prior: Annotated[
        list[str] | None, _option('A prior that the fit used: "tau = half_normal(5)". Repeat it for each.')
    ] = None,
    scale: Annotated[
        list[str] | None,
        _option('What a variable is: "b = log" for the log of a ratio, "OR = ratio", or "d = identity".'),
    ] = None,
    prior_draws: Annotated[
        list[Path] | None, _option("A file of draws from the prior, for the checks that compare with it.")
    ] = None,
    assumptions: Assumptions | None = None,
    output: Output | None = None,
) -> None:
    """Check any fitted model from its posterior draws: Stan, brms, PyMC, NumPyro or JAGS."""
    stated = [
        part.replace("~", "=", 1) for text in fitted_prior or [] for part in text.split(";") if part.strip()
    ]
    deliver(
        output,
        lambda: counterprior.draws(
            files,
            prior_terms=_terms(prior_terms),
            likelihood_terms=_terms(likelihood_terms),
            variables=[name for text in variables or [] for name in _names(text)] or None,
            fitted_priors=definitions(stated, "--fitted-prior") or None,
            scales=cast("Any", definitions(scale or [], "--scale")) or None,
            prior_draws=prior_draws or None,
            **options_of(assumptions),
        ),
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in _NAME.findall(text) if name.strip()]


def _terms(texts: list[str] | None) -> list[str] | dict[str, list[str]] | None:
    if texts == ["none"]:
        return []
    groups: dict[str, list[str]] = {}
    for text in texts or []:
        title, named, rest = text.partition("=")
        groups |= (
            {title.strip(): _names(rest)} if named and "[" not in title else {n: [n] for n in _names(text)}
        )
    return (list(groups) if all(names == [title] for title, names in groups.items()) else groups) or None
