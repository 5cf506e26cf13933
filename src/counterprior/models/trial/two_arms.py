"""A trial known by its two arms, under their exact likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from counterprior.distributions import Distribution, Jeffreys, affine
from counterprior.distributions.difference import difference
from counterprior.distributions.links import MEASURE_LINKS
from counterprior.errors import InputError, NotAvailable
from counterprior.inference.conjugate import Update, accuracy_of, update
from counterprior.models.base import Draws, Fit, Outcomes, Power, Priors, Statistic, power_for, prior_for
from counterprior.models.observed import Binomial, Observed, Poisson
from counterprior.models.predictive import statistic
from counterprior.models.replicates import OneByOne
from counterprior.models.single_arm import OUTCOME_TITLES
from counterprior.models.trial.arm_fits import ArmsFit, EffectPosterior, EffectPrior, IndependentArms
from counterprior.models.trial.effect_likelihood import TOLERANCE, Arms, ControlLikelihood, EffectLikelihood
from counterprior.models.trial.overall import Overall, OverallLikelihood
from counterprior.numerics.arrays import Array, floats

_ARMS = ("treatment", "control")
_KEPT_LIKELIHOODS = 64
_LOST_TO_ROUNDING = 1e-4


class TwoArmTrial:
    """Priors go on `effect` and `overall` (for counts), on `effect` and `control`, or on `treatment` and `control`.

    >>> from counterprior.distributions import Beta, Normal
    >>> from counterprior.models.observed import Binomial
    >>> trial = TwoArmTrial(Binomial(44, 124), Binomial(57, 125), "RR")
    >>> round(float(trial.fit({"effect": Normal(0, 0.24), "control": Beta(1, 1)})["ratio"].cdf(1)), 3)
    0.924
    """

    batches = True

    def __init__(self, treatment: Observed, control: Observed, measure: str) -> None:
        self.arms, self.measure = Arms(treatment, control, MEASURE_LINKS[measure]), measure
        self.summaries, self.link = {"treatment": treatment, "control": control}, self.arms.link
        self._likelihoods: dict[object, tuple[Update, EffectLikelihood]] = {}
        self._plain: dict[Distribution, OverallLikelihood] = {}

    @cached_property
    def _overall(self) -> Overall:
        return Overall(self.arms, self.measure)

    def _prior(self, priors: Priors, name: str, power: Power = 1) -> Distribution:
        prior = prior_for(priors, name)
        if name != "effect":
            prior = (self.arms.treatment if name == "treatment" else self.arms.control).admit(prior)
        elif isinstance(prior, Jeffreys):
            raise InputError(
                "jeffreys() is for an arm's risk or rate. On the effect, use flat() or a proper prior."
            )
        return prior.power(power_for(power, name))

    def _effect_likelihood(
        self, priors: Priors, prior_power: Power = 1, power: Power = 1
    ) -> tuple[Update, EffectLikelihood]:
        """The level's update by the data that the likelihood leaves out, and that likelihood.

        They are kept, since most refits change only the prior on the effect.
        """
        name = _level(priors)
        level = self._prior(priors, name, prior_power)
        powers = power_for(power, "treatment"), power_for(power, "control")
        key = (name, level, *((each.shape, each.tobytes()) for each in powers))
        if key not in self._likelihoods:
            if len(self._likelihoods) == _KEPT_LIKELIHOODS:
                del self._likelihoods[next(iter(self._likelihoods))]
            if name == "overall":
                unchanged = update(level, self._overall.observed, 0)
                found = OverallLikelihood(self._overall, level, powers, self._plain.get(level))
                if all(each.ndim == 0 and each == 1 for each in powers):
                    self._plain = {level: found, **dict(islice(self._plain.items(), 3))}
                self._likelihoods[key] = unchanged, found
            else:
                own = update(level, self.arms.control, powers[1])
                self._likelihoods[key] = own, ControlLikelihood(self.arms, own.posterior, powers[0])
        return self._likelihoods[key]

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> Fit:
        fit: ArmsFit
        level = self._prior(priors, _level(priors), prior_power)
        if "treatment" in priors:
            treatment = self._prior(priors, "treatment", prior_power)
            first = update(treatment, self.arms.treatment, power_for(likelihood_power, "treatment"))
            second = update(level, self.arms.control, power_for(likelihood_power, "control"))
            for arm, done in zip(_ARMS, (first, second), strict=True):
                self._require_representable(arm, done.posterior)
            fit = IndependentArms(self.arms, first.posterior, second.posterior)
        else:
            effect = self._prior(priors, "effect", prior_power)
            second, likelihood = self._effect_likelihood(priors, prior_power, likelihood_power)
            first = update(effect, likelihood)
            fit = EffectPosterior(first.posterior, likelihood)
            fit.possible_share = partial(self._possible_share, effect, level, _level(priors))
        if first.log_marginal is not None and second.log_marginal is not None:
            fit.log_integral = first.log_marginal + second.log_marginal
        fit.accuracy, fit.observations = accuracy_of(first, second, least_error=TOLERANCE), "both arms"
        return fit

    def _require_representable(self, arm: str, posterior: Distribution) -> None:
        """A log or logit cannot be taken of a value that floating point rounds to its bound."""
        lowest, highest = self.arms.treatment.support
        lost = floats(0)
        if lowest == 0 and np.isinf(self.arms.link(lowest)):
            lost = lost + posterior.cdf(1e-300)
        if highest == 1 and np.isinf(self.arms.link(highest)):
            lost = lost + posterior.sf(1 - 1e-15)
        if (lost > _LOST_TO_ROUNDING).any():
            raise NotAvailable(
                f"The prior on the {arm} arm, with no patient or every patient having an event, piles the posterior "
                "against its bound, so the ratio cannot be computed. Use jeffreys() or a prior on the effect."
            )

    def _possible_share(self, effect: Distribution, level: Distribution, name: str) -> Array:
        """The prior probability of the pairs that keep both arms possible."""
        lowest, highest = self.arms.link(self.arms.treatment.support)
        if not (effect.proper and level.proper) or (np.isinf(lowest) and np.isinf(highest)):
            return floats(1)
        if name == "overall":
            return self._overall.possible_share(effect, level)
        treatment = self._treatment_on_link(effect, level)
        return treatment.cdf(highest) - treatment.cdf(lowest)

    def _treatment_on_link(self, effect: Distribution, control: Distribution) -> Distribution:
        return difference(self.arms.link.of(control), affine(effect, factor=-1))

    def prior_fit(self, priors: Priors) -> Fit:
        level = self._prior(priors, _level(priors))
        if "treatment" in priors:
            return IndependentArms(self.arms, self._prior(priors, "treatment"), level)
        overall = self._overall if "overall" in priors else None
        return EffectPrior(self.arms, self._prior(priors, "effect"), level, overall)

    def log_likelihood(self, effect: Array, priors: Priors) -> Array:
        """The log marginal likelihood were the effect known, under the prior on the arms' level."""
        own, likelihood = self._effect_likelihood(priors)
        return likelihood.log_likelihood(effect) + (0 if own.log_marginal is None else own.log_marginal)

    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        """The arms' level; then the treatment arm given it, which is what tests a prior on the effect."""
        if "overall" in priors:
            return self._overall.statistics(self._prior(priors, "effect"), self._prior(priors, "overall"))
        control = self._prior(priors, "control")
        found = statistic("control", "result in the control arm", control, self.arms.control)
        if "treatment" in priors:
            treatment = self._prior(priors, "treatment")
            return [
                *statistic("treatment", "result in the treatment arm", treatment, self.arms.treatment),
                *found,
            ]
        if not (effect := self._prior(priors, "effect")).proper:
            return found
        expected = self.arms.link.undo(
            self._treatment_on_link(effect, update(control, self.arms.control).posterior)
        )
        title = "result in the treatment arm, given the control arm's"
        return [*statistic("effect", title, expected, self.arms.treatment), *found]

    @property
    def outcomes(self) -> Outcomes:
        values = floats([self.arms.treatment.estimate, self.arms.control.estimate])
        name = self.arms.control.parameter
        return Outcomes(OUTCOME_TITLES[name], ["Treatment", "Control"], values, percent=name == "risk")

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Array:
        return np.column_stack([getattr(self.arms, arm).simulate(draws[arm], rng) for arm in _ARMS])

    def replicator(self, priors: Priors) -> OneByOne:
        build = partial(TwoArmTrial, self.arms.treatment, self.arms.control, self.measure)
        return OneByOne(build, ("effect", "control"), ("effect", "difference", *_ARMS))

    def true_values(self, truth: Draws, name: str) -> Array:
        treatment = self.link.shift(truth["control"], truth["effect"])
        return floats({"treatment": treatment, "difference": treatment - truth["control"]}[name])

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> "TwoArmTrial":
        treatment = _observed_again(self.arms.treatment, self.true_values(truth, "treatment"), rng)
        return TwoArmTrial(treatment, _observed_again(self.arms.control, truth["control"], rng), self.measure)


def _observed_again(arm: Observed, truth: Array, rng: np.random.Generator) -> Observed:
    if not arm.support[0] <= truth[0] <= arm.support[1]:
        raise NotAvailable("The true effect is impossible beside that control arm.")
    estimate = float(arm.simulate(truth, rng)[0])
    if isinstance(arm, Binomial | Poisson):
        return replace(arm, events=float(np.rint(estimate * arm.size)))
    return replace(arm, value=estimate)  # type: ignore[type-var]


def _level(priors: Priors) -> str:
    """The parameter that says how high the arms lie."""
    return "overall" if "overall" in priors else "control"
