"""From the text of a likelihood to its name, settings and nuisance priors."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from counterprior.distributions import Distribution
from counterprior.distributions.base import POSITIVE
from counterprior.errors import InputError
from counterprior.models.base import Likelihood
from counterprior.priors.context import Context
from counterprior.priors.language import read_call

# Every argument is optional: the kind of evidence supplies defaults that suit the data.
ARGUMENTS = {
    "normal": ("sigma", "correction", "tau", "correlation"),
    "student_t": ("df", "sigma"),
    "separate_sds": (),
    "random_clusters": ("rho",),
    "shared_clusters": ("rho",),
    "binomial": ("tau", "correlation", "link"),
    "ordinal": ("link", "tau"),
    "gamma": ("shape", "separate"),
    "log_normal": ("shape", "separate"),
    "exponential": ("separate",),
    "weibull": ("shape", "separate"),
    "gompertz": ("shape", "separate"),
    "log_logistic": ("shape", "separate"),
    "generalised_gamma": ("shape", "q", "separate"),
    "piecewise": ("knots", "smoothing", "separate"),
    "beta_binomial": ("rho",),
    "design_effect": ("rho",),
    "poisson": ("tau", "correlation"),
    "negative_binomial": ("k",),
    "as_fitted": (),
    "own": ("number",),
}


def read_likelihood(text: str, dials: Mapping[str, Any]) -> Likelihood:
    """The outermost call names the likelihood; calls inside it are priors.

    >>> read_likelihood("student_t(3, sigma=half_normal(10))", {}).priors
    {'sigma': half_normal(10)}
    """
    return read_call(text, {name: _builder(name) for name in ARGUMENTS}, "likelihood", _nuisance(dials))


def _nuisance(dials: Mapping[str, Any]) -> Context:
    truths = {"true": 1.0, "True": 1.0, "false": 0.0, "False": 0.0}
    return Context("the likelihood's parameter", support=POSITIVE, dials={**truths, **dials})


def require_suited(likelihood: Likelihood, suited: Mapping[str, tuple[str, ...]], data: str) -> None:
    """Refuse a likelihood, or an argument of one, that `suited` (name -> arguments) does not list."""
    if likelihood.name not in suited:
        raise InputError(
            f"{likelihood.name}() does not suit {data}. Use {' or '.join(f'{name}()' for name in suited)}."
        )
    for argument in (*likelihood.settings, *likelihood.priors):
        if argument not in suited[likelihood.name] or argument in likelihood.priors:
            raise InputError(f'{likelihood.name}() cannot take this "{argument}" for {data}.')


def _builder(name: str) -> Callable[..., Likelihood]:
    signature = Signature(
        [Parameter(each, Parameter.POSITIONAL_OR_KEYWORD, default=None) for each in ARGUMENTS[name]]
    )

    def build(*positional: Any, **named: Any) -> Likelihood:
        given = signature.bind(*positional, **named).arguments
        priors = {key: value for key, value in given.items() if isinstance(value, Distribution)}
        settings = {key: value for key, value in given.items() if key not in priors}
        if isinstance(knots := settings.get("knots"), list) and all(
            isinstance(each, float) for each in knots
        ):
            settings["knots"] = np.array(knots)
        for key, value in settings.items():
            if key == "link":
                if not isinstance(value, str):
                    raise InputError(f"the link of {name}() is a name in quotes, as in link='probit'.")
            elif not isinstance(value, float | np.ndarray) or not np.isfinite(value).all():
                raise InputError(f'"{key}" of {name}() must be a finite number or a prior.')
        return Likelihood(name, settings, priors)

    build.__signature__ = signature  # type: ignore[attr-defined]
    return build
