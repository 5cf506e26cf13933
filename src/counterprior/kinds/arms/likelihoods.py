"""From a likelihood's formula to the model of a multi-arm trial."""

from counterprior.analysis.likelihoods import ARGUMENTS
from counterprior.errors import InputError
from counterprior.models.arms import likelihoods as forms
from counterprior.models.arms.model import ArmsModel
from counterprior.models.arms.observations import Observations, Outcome
from counterprior.models.arms.sites import SharedClustersLikelihood
from counterprior.models.arms.skewed import GammaLikelihood, LogNormalLikelihood
from counterprior.models.arms.spreads import RandomClustersLikelihood, SeparateSdsLikelihood
from counterprior.models.base import Likelihood

_CONTINUOUS = ("normal", "student_t", "separate_sds", "random_clusters", "gamma", "log_normal")
_ANY = {"design_effect": ("rho",), "shared_clusters": ("rho",)}
# For each outcome: the likelihoods that suit it, and the arguments that each may take.
SUITED: dict[Outcome, dict[str, tuple[str, ...]]] = {
    "continuous": {name: ARGUMENTS[name] for name in _CONTINUOUS}
    | {"normal": ("sigma",), "gamma": (), "log_normal": (), **_ANY},
    "binary": {"binomial": (), "beta_binomial": ("rho",), "normal": (), **_ANY},
    "count": {"poisson": (), "negative_binomial": ("k",), "normal": (), **_ANY},
}
OUTCOME_WORDS: dict[Outcome, str] = {
    "continuous": "a continuous outcome",
    "binary": "events out of patients",
    "count": "counts of events",
}
_PLAIN: dict[str, forms.ArmLikelihood] = {
    "binomial": forms.BinomialLikelihood(),
    "beta_binomial": forms.BetaBinomialLikelihood(),
    "poisson": forms.PoissonLikelihood(),
    "negative_binomial": forms.NegativeBinomialLikelihood(),
    "separate_sds": SeparateSdsLikelihood(),
    "random_clusters": RandomClustersLikelihood(),
    "shared_clusters": SharedClustersLikelihood(),
    "gamma": GammaLikelihood(),
    "log_normal": LogNormalLikelihood(),
}


def build_model(data: Observations, stated: Likelihood) -> ArmsModel:
    form = arm_likelihood(data.outcome, stated)
    nuisance = form.nuisance(data.outcome)
    for argument in stated.priors.keys() - {nuisance}:
        raise InputError(f'"{argument}" of {stated.name}() must be a number, and cannot have a prior.')
    if nuisance not in stated.settings:
        return ArmsModel(data, form)
    known = float(stated.settings[str(nuisance)])
    if not (0 <= known <= 1 if nuisance == "rho" else known > 0):
        demand = "from 0 to 1" if nuisance == "rho" else "above zero"
        raise InputError(f"{nuisance} is {known:g}, but must be {demand}.")
    return ArmsModel(data, form, known)


def arm_likelihood(outcome: Outcome, stated: Likelihood) -> forms.ArmLikelihood:
    suited, words = SUITED[outcome], OUTCOME_WORDS[outcome]
    if stated.name not in suited:
        options = " or ".join(f"{name}()" for name in list(suited)[:2])
        raise InputError(f"{stated.name}() does not suit these data, which are {words}. Use {options}.")
    for argument in (*stated.settings, *stated.priors):
        if argument not in suited[stated.name]:
            raise InputError(f'{stated.name}() takes no "{argument}" for {words}.')
    if stated.name == "normal":
        return forms.NormalLikelihood() if outcome == "continuous" else forms.LargeSampleLikelihood()
    if stated.name == "student_t":
        return forms.StudentTLikelihood(float(stated.settings.get("df", 4)))
    if stated.name == "design_effect":
        return forms.DesignEffectLikelihood(float(stated.settings.get("rho", 0.2)))
    return _PLAIN[stated.name]
