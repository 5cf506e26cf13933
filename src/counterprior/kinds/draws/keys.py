"""The `[evidence]` of a fitted model's draws."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from counterprior.analysis.evidence import Keys
from counterprior.distributions import Distribution
from counterprior.inputs.draws.reading import paths_in
from counterprior.kinds.draws.scales import Scale
from counterprior.models.base import Priors
from counterprior.models.draws.function import LogPosterior
from counterprior.options import Option, definitions
from counterprior.priors.language import Recipe

Terms = str | list[str] | dict[str, str | list[str]] | None

# A comma or semicolon ends a name, except within brackets: b[1,2].
_NAME = re.compile(r"(?:\[[^\]]*\]|[^,;])+")
_FIT = "Stan CSV, CSV, Parquet, NetCDF or CODA files. In Python also an ArviZ object, a data frame or arrays."
_PRIOR_TERMS = (
    'The log-prior terms to scale, such as "lprior[1], lprior[3]". By default lprior or log_prior; "none" scales '
    "the fitted priors instead."
)
_LIKELIHOOD_TERMS = (
    'The log-likelihood terms, or a named group: "site A = log_lik[1:40]". By default log_lik.'
)
_SCALES = 'What a variable is: "b = log" for the log of a ratio, "OR = ratio", or "d = identity".'


def _names(texts: list[str]) -> list[str]:
    return [name.strip() for text in texts for name in _NAME.findall(text) if name.strip()]


def _terms(texts: list[str]) -> Terms:
    if texts == ["none"]:
        return []
    groups: dict[str, str | list[str]] = {}
    for text in texts:
        title, named, rest = text.partition("=")
        groups |= (
            {title.strip(): _names([rest])}
            if named and "[" not in title
            else {n: [n] for n in _names([text])}
        )
    return (list(groups) if all(names == [title] for title, names in groups.items()) else groups) or None


def _fitted(texts: list[str]) -> dict[str, str]:
    return definitions(
        [part.replace("~", "=", 1) for text in texts for part in text.split(";") if part.strip()]
    )


def _python(text: str) -> Option:
    return Option(text, python_only=True)


@dataclass(frozen=True)
class InMemory:
    """What only Python can give."""

    holds_options = True

    draws: Any = None
    prior_draws: Any = None
    model: Annotated[Any, _python("A PyMC or Bambi model, to move the draws where weights cannot reach.")] = (
        None
    )
    log_density: Annotated[LogPosterior | None, _python("Or the log posterior at a mapping of draws.")] = None
    refit: Annotated[Callable[[Priors], Any] | None, _python("Or a function from priors to new draws.")] = (
        None
    )
    log_prior: Annotated[Any, _python("The log prior of each draw, beside plain arrays.")] = None
    log_likelihood: Annotated[Any, _python("The log likelihood of each draw, beside plain arrays.")] = None
    names: Annotated[Sequence[str] | None, _python("The names of a plain array's variables.")] = None
    chains: Annotated[int | None, _python("How many chains a plain array holds.")] = None

    @property
    def arrays(self) -> dict[str, Any]:
        """Further keywords of `read_draws`."""
        given = {key: getattr(self, key) for key in ("log_prior", "log_likelihood", "names", "chains")}
        return {key: value for key, value in given.items() if value is not None}


class DrawsKeys(Keys):
    """How far a fit's conclusions depend on its prior and its likelihood, without fitting it again.

    >>> import counterprior, numpy as np
    >>> fit = {"mu": np.random.default_rng(1).normal(1, 0.5, size=(4, 1000))}
    >>> other = {"Sceptical": {"mu": "normal(0, 1)"}}
    >>> result = counterprior.draws(fit, fitted_priors={"mu": "flat()"}, priors=other)
    >>> result.table("posterior")["mean"].round(1).tolist()
    [1.0, 0.8]
    """

    files: Annotated[str | list[str], Option(_FIT, "fit", positional=True, accepts=Any)] = Field(
        default_factory=list
    )
    prior_terms: Annotated[Terms, Option(_PRIOR_TERMS, parse=_terms)] = None
    likelihood_terms: Annotated[Terms, Option(_LIKELIHOOD_TERMS, parse=_terms)] = None
    variables: Annotated[
        str | list[str],
        Option('The variables to report, the main one first: "mu, b_*". By default all.', parse=_names),
    ] = Field(default_factory=list)
    fitted_priors: Annotated[
        dict[str, str | Recipe | Distribution],
        Option(
            'The priors that the fit used: "tau = half_normal(5)".', flags=("--fitted-prior",), parse=_fitted
        ),
    ] = Field(default_factory=dict)
    scales: Annotated[dict[str, Scale], Option(_SCALES, flags=("--scale",), parse=definitions)] = Field(
        default_factory=dict
    )
    prior_files: Annotated[
        str | list[str],
        Option("Draws from the prior, for the checks that compare with it.", "prior_draws", accepts=Any),
    ] = Field(default_factory=list)
    objects: InMemory = InMemory()

    @classmethod
    def from_arguments(cls, given: dict[str, Any]) -> dict[str, Any]:
        objects = given.pop("objects", {})
        for key, name in ("files", "draws"), ("prior_files", "prior_draws"):
            if key in given and (paths := paths_in(given[key])) is not None:
                given[key] = paths
            elif key in given:
                objects[name] = given.pop(key)
        return given | {"objects": InMemory(**objects)} if objects else given
