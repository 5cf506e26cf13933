"""How precisely a new trial with two equal arms would estimate an effect."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from counterprior.analysis.decision_spec import NewTrial
from counterprior.analysis.evidence import Evidence
from counterprior.errors import Ambiguous, InputError
from counterprior.models.base import family_of
from counterprior.numerics.arrays import Array, floats

_RATIOS = ("OR", "RR", "HR")
_RAREST = 1e-6
# The treated arm's risk, from the control's and the effect; and the variance that one patient of an arm gives.
_BINARY: dict[str, tuple[Callable[[float, Array], Array], Callable[[Array], Array]]] = {
    "OR": (lambda risk, effect: expit(logit(risk) + effect), lambda risk: 1 / (risk * (1 - risk))),
    "RR": (lambda risk, effect: risk * np.exp(effect), lambda risk: (1 - risk) / risk),
    "HR": (lambda risk, effect: 1 - (1 - risk) ** np.exp(effect), lambda risk: 1 / risk),
    "RD": (lambda risk, effect: risk + effect, lambda risk: risk * (1 - risk)),
}


@dataclass(frozen=True)
class PlannedTrial:
    """`effect` holds draws on the analysis scale. `variance(effect)` is that of a trial with one patient an arm."""

    effect: Array
    variance: Callable[[Array], Array]
    in_words: str

    def errors(self, patients: int) -> Callable[[Array], Array]:
        return lambda effect: floats(np.sqrt(2 * self.variance(effect) / patients))


def plan_trial(stated: NewTrial, draws: Array, evidence: Evidence) -> PlannedTrial:
    measure = stated.measure or _known_measure(stated, evidence)
    if measure in _RATIOS:
        if draws.min() <= 0:
            raise InputError(f'"{stated.effect}" has values of 0 or less. Is its measure "log {measure}"?')
        draws = np.log(draws)
    start = (
        f'The new trial had two equal arms, and gave a normal estimate of "{stated.effect}" ({measure}), with'
    )
    if (binary := _BINARY.get(measure.removeprefix("log "))) is None:
        sd = stated.sd or (1 if measure == "SMD" else None)
        if sd is None or stated.control_risk is not None:
            raise InputError('a mean difference needs "sd", the SD between patients, and no "control_risk".')
        return PlannedTrial(
            draws, lambda effect: np.full(effect.shape, 2.0 * sd**2), f"{start} an SD of {sd:g}."
        )
    risk = stated.control_risk
    if risk is None or stated.sd is not None:
        raise InputError(
            f'the measure {measure} needs "control_risk", the share of controls who will have an event, and no "sd".'
        )
    if measure == "RD" and np.abs(np.median(draws)) >= 1:
        raise InputError(f'"{stated.effect}" is no risk difference, which lies between -1 and 1.')
    treated, one_arm = binary

    def variance(effect: Array) -> Array:
        return one_arm(floats(risk)) + one_arm(np.clip(treated(risk, effect), _RAREST, 1 - _RAREST))

    return PlannedTrial(draws, variance, f"{start} a risk of {risk:g} among controls.")


def _known_measure(stated: NewTrial, evidence: Evidence) -> str:
    """That of the evidence's own effect; or a mean difference, where only an SD is given."""
    family = family_of(stated.effect)
    if family in ("effect", "predicted", "ratio") and "effect" in map(family_of, evidence.parameters):
        context = evidence.context(next(name for name in evidence.parameters if family_of(name) == "effect"))
        if context.measure in _RATIOS:
            return context.measure if family == "ratio" else f"log {context.measure}"
        if context.measure in ("RD", "MD", "SMD"):
            return context.measure
    if stated.sd is not None:
        return "MD"
    raise Ambiguous(
        f'what is "{stated.effect}"?',
        {
            "a ratio": 'measure = "OR", "RR" or "HR"',
            "the log of one": 'measure = "log OR", "log RR" or "log HR"',
            "a risk difference": 'measure = "RD"',
            "a mean difference": '"sd"',
        },
    )
