"""The families and priors that are tried when none are stated, and the settings of a stated family."""

from collections.abc import Callable, Collection

import numpy as np

from counterprior import limits
from counterprior.analysis.spec import LikelihoodSpec
from counterprior.errors import InputError
from counterprior.likelihoods.survival import FAMILIES
from counterprior.models.base import Likelihood
from counterprior.models.survival.data import Patients
from counterprior.models.survival.model import Form
from counterprior.models.survival.piecewise import default_knots

ASSUMES = {
    "weibull": "The hazard only rises or only falls, as a power of time",
    "exponential": "The hazard never changes",
    "gompertz": "The hazard rises or falls exponentially; if it falls, some never have the event",
    "log_logistic": "The hazard falls in the end, which gives a long tail",
    "log_normal": "The hazard rises and then falls, which gives a long tail",
    "gamma": "The hazard rises or falls towards a constant",
    "generalised_gamma": "The shape may be a Weibull's, a gamma's, a log-normal's or more extreme",
    "piecewise": "The hazard drifts at random, and is ever less known where there are no data",
}
POOR_FIT = 10  # in AIC
_ALSO_SEPARATE = ("weibull", "gompertz", "log_logistic", "log_normal")


def default_likelihoods(
    aic: Callable[[str], float], *, flexible_first: bool, proportional: bool, needs_hazard_ratio: bool
) -> dict[str, LikelihoodSpec]:
    """The primary comes first: the most suitable of those that fit, by the `aic` of each one's formula.

    Separate curves suit best where the hazards are not proportional; then a family that gives a hazard ratio. With
    a shared shape the piecewise hazard leads, given the events to shape it.
    """
    titles = {name: family.title for name, family in FAMILIES.items()}
    titles = {"piecewise": "Piecewise"} | titles if flexible_first else titles | {"piecewise": "Piecewise"}
    shared = {title: (name, f"{name}()") for name, title in titles.items()}
    names = () if proportional else (*_ALSO_SEPARATE, "piecewise") if flexible_first else _ALSO_SEPARATE
    separate = {f"{titles[name]}, separate": (name, f"{name}(separate=true)") for name in names}
    tried = separate | shared
    scores = {title: aic(text) for title, (_, text) in tried.items()}
    by_hazard = [
        title for title, (name, _) in tried.items() if name == "piecewise" or FAMILIES[name].proportional
    ]
    suitable = sorted(
        by_hazard if needs_hazard_ratio else tried,
        key=lambda title: (title in shared, title not in by_hazard),
    )
    best = min(scores[title] for title in suitable)
    primary = next(title for title in suitable if scores[title] <= best + POOR_FIT)
    # Two piecewise hazards are slow to check, and so are kept only where they are needed.
    others = [title for title in tried if tried[title][1] != "piecewise(separate=true)"]
    return {title: LikelihoodSpec(model=tried[title][1]) for title in (primary, *others)}


def nuisance_priors(patients: Patients, likelihood: Likelihood, stated: Collection[str]) -> dict[str, str]:
    """Weak priors that follow the unit of time and of each covariate."""
    name = likelihood.name
    # A Weibull's intercept is its log cumulative hazard at time 1, which may be far from the data.
    level = "level" if name == "weibull" and "intercept" not in stated else "intercept"
    # A much wider prior would be sure that everyone dies at once or nobody ever does, and so that nothing is gained.
    priors = {level: f"normal({np.log(patients.rate):.3g}, 2)"}
    if "b" not in stated:
        slopes = zip(patients.coefficients, patients.steps, strict=True)
        priors |= {each: f"normal(0, {2.5 / step:.3g})" for each, step in slopes}
    if name == "piecewise":
        return priors if "smoothing" in likelihood.settings else priors | {"smoothing": "half_normal(0.5)"}
    shape = f"normal(0, {2 / patients.typical:.3g})" if name == "gompertz" else "log_normal(0, 1)"
    return priors | {each: shape if each == "shape" else "normal(0, 1.5)" for each in FAMILIES[name].shapes}


def form_of(likelihood: Likelihood, patients: Patients, reach: float) -> Form:
    """`reach` is the last time that anything is said or asked about."""
    name, settings = likelihood.name, likelihood.settings
    if name not in ASSUMES:
        raise InputError(
            f"{name}() does not suit times to an event. Use {', '.join(f'{n}()' for n in ASSUMES)}."
        )
    for argument in likelihood.priors.keys() - {"shape", "q", "smoothing"}:
        raise InputError(f'"{argument}" of {name}() cannot be a prior.')
    for argument in settings.keys() & {"shape", "q"}:
        raise InputError(f'"{argument}" of {name}() must be a prior, such as log_normal(0, 0.5).')
    number = {key: float(value) for key, value in settings.items() if np.ndim(value) == 0}
    for argument in settings.keys() - number.keys() - {"knots"}:
        raise InputError(f'"{argument}" of {name}() must be one number.')
    if number.get("separate", 0) not in (0, 1):
        raise InputError(f'"separate" of {name}() must be true or false.')
    if number.get("smoothing", 1) <= 0:
        raise InputError("smoothing must be above zero. For a hazard that never changes, use exponential().")
    if not 0 <= number.get("external_weight", 1) <= 1:
        raise InputError(f"external_weight is {number['external_weight']:g}, but must be from 0 to 1.")
    if number.get("background_ratio", 1) < 0:
        raise InputError("background_ratio cannot be below zero.")
    waning = (number["waning_start"], number["waning_stop"]) if "waning_start" in number else None
    if waning and not 0 <= waning[0] <= waning[1]:
        raise InputError(f"waning is from {waning[0]:g} to {waning[1]:g}, but cannot stop before it starts.")
    return Form(
        name,
        bool(number.get("separate")) and name != "exponential",
        _knots(likelihood, patients, reach) if name == "piecewise" else (),
        number.get("smoothing"),
        number.get("external_weight", 1.0),
        number.get("background_ratio", 1.0),
        waning,
    )


def _knots(likelihood: Likelihood, patients: Patients, reach: float) -> tuple[float, ...]:
    given = likelihood.settings.get("knots")
    if given is None or np.ndim(given) == 0:
        if given is not None and (given % 1 or given < 1):
            raise InputError(
                "knots must be a list of times, such as [1, 2, 5], or how many to put in the follow-up."
            )
        limits.require_within(given or 0, limits.KNOTS, "knots")
        knots = default_knots(patients, reach, None if given is None else int(given) + 1)
    elif (given < 0).any() or (np.diff(given) <= 0).any():
        raise InputError("knots must be times that rise.")
    else:
        knots = given
    knots = knots[(knots > 0) & (knots < reach)]
    if not len(knots):
        raise InputError("no knot lies between zero and the horizon, so the hazard could never change.")
    limits.require_within(len(knots), limits.KNOTS, "knots")
    return tuple(knots.tolist())
