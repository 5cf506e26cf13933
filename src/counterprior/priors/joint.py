"""The formulas of inputs that are drawn together. The members of `p` are `p[1]`, `p[2]`, … or `p[NAME]`."""

from collections.abc import Callable
from functools import partial
from inspect import signature

import numpy as np

from counterprior.distributions.joint import Dirichlet, Joint, MultivariateNormal
from counterprior.errors import InputError
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.arguments import checked
from counterprior.priors.context import Context
from counterprior.priors.language import read_call

Members = list[float] | dict[str, float]


def dirichlet(name: str, counts: Members) -> Joint:
    """Shares of a whole, such as a row of a transition matrix, from the counts of each."""
    return Dirichlet(*_named(name, counts))


def multivariate_normal(
    name: str,
    mean: Members,
    covariance: list[list[float]] | None = None,
    *,
    sd: list[float] | None = None,
    correlation: float | list[list[float]] | None = None,
) -> Joint:
    """Correlated normals, such as a regression's coefficients. One correlation stands for that of every pair."""
    names, centre = _named(name, mean)
    if covariance is not None and sd is None and correlation is None:
        return MultivariateNormal(names, centre, _square(covariance, len(names)))
    if covariance is not None or sd is None or correlation is None:
        raise InputError("multivariate_normal() takes (mean, covariance), or (mean, sd=, correlation=).")
    if len(sd) != len(names) or min(sd) <= 0:
        raise InputError(f"multivariate_normal() needs an SD above zero for each of its {len(names)} means.")
    if isinstance(correlation, list):
        matrix = _square(correlation, len(names))
    else:
        matrix = np.where(np.eye(len(names)), 1, correlation)
    if not np.allclose(np.diag(matrix), 1):
        raise InputError("a correlation matrix has 1 on its diagonal. Give a covariance as covariance=.")
    return MultivariateNormal(names, centre, matrix * np.outer(sd, sd))


JOINT: dict[str, Callable[..., Joint]] = {"dirichlet": dirichlet, "multivariate_normal": multivariate_normal}


def resolve_joint(text: str, context: Context) -> Joint:
    """The members are named after `context.parameter`."""
    bound = {key: partial(function, context.parameter) for key, function in JOINT.items()}
    choices = {key: checked(key, function, signature(function)) for key, function in bound.items()}
    return read_call(text, choices, "joint distribution", context)


def _named(name: str, members: Members) -> tuple[list[str], Array]:
    labelled = members if isinstance(members, dict) else {str(i): x for i, x in enumerate(members, 1)}
    if len(labelled) < 2:
        raise InputError("a joint distribution needs at least two members.")
    return [f"{name}[{label}]" for label in labelled], floats(list(labelled.values()))


def _square(rows: list[list[float]], size: int) -> Array:
    if len(rows) != size or any(len(row) != size for row in rows):
        raise InputError(f"with {size} means, the matrix needs {size} rows of {size} numbers.")
    return floats(rows)
