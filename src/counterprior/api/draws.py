"""Analyse any fitted model from its posterior draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from counterprior.api.options import Options, run_analysis
from counterprior.api.result import Result
from counterprior.inputs.draws import Selection
from counterprior.inputs.draws.reading import paths_in
from counterprior.kinds.draws import InMemory
from counterprior.kinds.draws.scales import Scale
from counterprior.models.base import Priors
from counterprior.models.draws.function import LogPosterior
from counterprior.priors.language import PriorLike


def draws(
    fit: Any,
    *,
    prior_terms: Selection = None,
    likelihood_terms: Selection = None,
    variables: str | Sequence[str] | None = None,
    fitted_priors: Mapping[str, PriorLike] | None = None,
    scales: Mapping[str, Scale] | None = None,
    prior_draws: Any = None,
    model: Any = None,
    log_density: LogPosterior | None = None,
    refit: Callable[[Priors], Any] | None = None,
    log_prior: Any = None,
    log_likelihood: Any = None,
    names: Sequence[str] | None = None,
    chains: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """How far a fit's conclusions depend on its prior and its likelihood, without fitting it again.

    `fit` is one or more paths (Stan CSV, CSV, Parquet, NetCDF or CODA), an ArviZ object, a data frame, or
    arrays. Plain arrays may come with `log_prior`, `log_likelihood`, `names` and a number of `chains`.

    `prior_terms` and `likelihood_terms` choose the log-density terms to scale, and `variables` those to
    report. `fitted_priors` states the priors that the fit used, and `priors` are others to try. `scales`
    says whether a variable is the "log" of a ratio, a "ratio" itself, or a value as it stands ("identity").

    Where reweighting cannot reach another prior, the draws are moved with a PyMC or Bambi `model`, or with
    `log_density(draws)`, the log posterior at a mapping of draws; or else `refit(priors)` is called.

    >>> import numpy as np
    >>> mu = np.random.default_rng(1).normal(1, 0.5, size=(4, 1000))
    >>> result = draws({"mu": mu}, fitted_priors={"mu": "flat()"}, priors={"Sceptical": {"mu": "normal(0, 1)"}})
    >>> result.table("posterior")["mean"].round(1).tolist()
    [1.0, 0.8]
    """
    paths, prior_paths = paths_in(fit), None if prior_draws is None else paths_in(prior_draws)
    arrays = {"log_prior": log_prior, "log_likelihood": log_likelihood, "names": names, "chains": chains}
    objects: dict[str, Any] = {
        "draws": fit if paths is None else None,
        "arrays": {key: value for key, value in arrays.items() if value is not None} or None,
        "prior_draws": prior_draws if prior_paths is None else None,
        "model": model,
        "log_density": log_density,
        "refit": refit,
    }
    given = {key: value for key, value in objects.items() if value is not None}
    evidence = {
        "kind": "draws",
        "files": paths,
        "prior_terms": prior_terms,
        "likelihood_terms": likelihood_terms,
        "variables": variables,
        "fitted_priors": fitted_priors,
        "scales": scales,
        "prior_files": prior_paths,
        "objects": InMemory(**given) if given else None,
    }
    return run_analysis(evidence, options)
