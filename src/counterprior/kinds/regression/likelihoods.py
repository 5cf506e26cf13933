"""The likelihoods that suit each form of outcome, and those that are compared when none is given."""

import math
from collections.abc import Sequence

import numpy as np

from counterprior.analysis.spec import LikelihoodSpec
from counterprior.errors import InputError
from counterprior.inputs.tabular.cells import plain_numbers
from counterprior.kinds.regression.outcome import Form, Outcome
from counterprior.kinds.regression.reading import Reading
from counterprior.models.base import Likelihood
from counterprior.models.regression import families

# Each likelihood's form of outcome, the setting that it may take, and the parameter that may have a prior in it.
_KNOWN: dict[str, tuple[Form, str | None, str | None]] = {
    "normal": ("continuous", None, "sigma"),
    "student_t": ("continuous", "df", "sigma"),
    "gamma": ("continuous", None, None),
    "log_normal": ("continuous", None, None),
    "binomial": ("binary", "link", None),
    "poisson": ("count", None, None),
    "negative_binomial": ("count", None, "k"),
    "ordinal": ("ordinal", "link", None),
}
_FAMILIES: dict[str, type[families.Family]] = {
    "normal": families.Normal,
    "student_t": families.StudentT,
    "gamma": families.Gamma,
    "log_normal": families.LogNormal,
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "negative_binomial": families.NegativeBinomial,
}
_DEFAULTS = {
    "Normal": ("normal()", "Patients vary about their fitted mean, with one SD and no extreme values"),
    "Student-t": (
        "student_t(df=4)",
        "A few patients may have extreme values, which should not set the effect",
    ),
    "Gamma": ("gamma()", "The outcome is skewed and above zero, and effects multiply its mean"),
    "Logistic": ("binomial()", "Effects multiply the odds of the event"),
    "Probit": ("binomial(link='probit')", "Effects shift a hidden normal score, which has lighter tails"),
    "Negative binomial": (
        "negative_binomial()",
        "Some patients are more prone to events than their covariates show",
    ),
    "Poisson": ("poisson()", "Like patients have events at the same steady rate"),
    "Proportional odds": ("ordinal()", "One odds ratio holds wherever the categories are divided"),
    "Ordered probit": ("ordinal(link='probit')", "Effects shift a hidden normal score behind the categories"),
}
_SKEWED = 0.5


def form_of(stated: Sequence[Likelihood]) -> Form | None:
    """What the first likelihood says that the outcome is. Any other must be able to describe that too."""
    for each in stated:
        if each.name not in _KNOWN:
            raise InputError(
                f"regression has no {each.name}(). Use {', '.join(f'{name}()' for name in _KNOWN)}."
            )
        form, setting, parameter = _KNOWN[each.name]
        for argument in (each.settings.keys() - {setting}) | (each.priors.keys() - {parameter}):
            advice = f" Give it a prior, such as {argument}=half_normal(10)." if argument == parameter else ""
            raise InputError(f'{each.name}() cannot take this "{argument}" in a regression.{advice}')
        if form != _KNOWN[stated[0].name][0]:
            raise InputError(
                f"{stated[0].name}() and {each.name}() describe different kinds of outcome, so they cannot share "
                "priors. Run an analysis for each, and compare them on arm[…] and difference."
            )
    return _KNOWN[stated[0].name][0] if stated else None


def family_for(likelihood: Likelihood, outcome: Outcome) -> families.Family:
    settings = {key: value if key == "link" else float(value) for key, value in likelihood.settings.items()}
    if likelihood.name != "ordinal":
        return _FAMILIES[likelihood.name](**settings)
    scores = plain_numbers(outcome.categories) or range(1, len(outcome.categories) + 1)
    ascending = bool(np.all(np.diff(scores) > 0))
    return families.Ordinal(
        scores if ascending else range(1, len(scores) + 1), str(settings.get("link", "logit"))
    )


def default_likelihoods(reading: Reading, *, other_links: bool) -> dict[str, LikelihoodSpec]:
    """Each one estimates the same means.

    The probit adds nothing to a model of the arms alone, and takes four times as long as the logit.
    """
    form, probit = reading.outcome.form, other_links and reading.is_small
    if form == "continuous":
        names = ["Normal", *_other_shapes(reading, other_links)]
    elif form == "count":
        names = ["Negative binomial", "Poisson"]
    elif form == "binary":
        names = ["Logistic", "Probit"] if probit and len(reading.values) > 1 else ["Logistic"]
    else:
        names = ["Proportional odds", "Ordered probit"] if probit else ["Proportional odds"]
    return {name: LikelihoodSpec(model=_DEFAULTS[name][0], source=_DEFAULTS[name][1]) for name in names}


def _other_shapes(reading: Reading, other_links: bool) -> list[str]:
    """The Student-t is symmetric, and so misses the mean of a skewed outcome. Octiles ignore a few outliers."""
    y, matrix = reading.outcome.y - reading.offset, reading.columns.matrix / reading.columns.steps
    residuals = y - y.mean() - matrix @ np.linalg.lstsq(matrix, y - y.mean())[0]
    if residuals.std() <= 1e-9 * y.std():
        raise InputError(
            f'the predictors give "{reading.outcome.name}" exactly, so nothing shows its spread.'
        )
    lower, middle, upper = np.quantile(residuals, [0.125, 0.5, 0.875])
    lopsided = abs(upper + lower - 2 * middle) > (upper - lower) * max(0.15, 2 / math.sqrt(len(y)))
    skewed = np.mean(residuals**3) / residuals.std() ** 3 > max(_SKEWED, 2 * math.sqrt(6 / len(y)))
    if skewed and y.min() >= 0 and (lopsided or y.std() > 0.4 * y.mean()):
        return ["Gamma"] if other_links and y.min() > 0 and not reading.offset.any() else []
    return [] if lopsided else ["Student-t"]
