"""One model for pairwise and network meta-analysis (Dias et al., NICE DSU TSD 2)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from counterprior import limits
from counterprior.distributions import Distribution, Flat, Jeffreys, Normal, restrict
from counterprior.distributions.base import POSITIVE
from counterprior.errors import InputError
from counterprior.models.base import (
    Draws,
    Fit,
    Outcomes,
    Power,
    Priors,
    Statistic,
    power_for,
    prior_for,
    require_unbatched,
)
from counterprior.models.contrasts import Contrast
from counterprior.models.network.conflict import baseline_statistics, conflict_p_values
from counterprior.models.network.design import NetworkDesign, Specification
from counterprior.models.network.engine import Engine, studies_of
from counterprior.models.network.fit import Catalogue, NetworkFit
from counterprior.models.network.heterogeneity import JeffreysTau
from counterprior.models.network.identification import Identification, tau_moments
from counterprior.models.network.outcomes import Counts, Means, Poisson
from counterprior.models.network.posteriors import PriorOnly, Setting
from counterprior.models.network.problem import Assumptions, Network
from counterprior.models.network.replicates import new_trials
from counterprior.models.network.structure import Baseline
from counterprior.models.network.studies import Studies
from counterprior.models.network.trials import Trials
from counterprior.models.replicates import OneByOne
from counterprior.numerics.arrays import Array, floats
from counterprior.priors.network_effects import Exchangeable


class NetworkModel:
    """A network of trials, with priors on `effect`, `tau`, `baseline`, `slope` and `prognostic`.

    With no prior on `baseline`, a study speaks only through the contrasts between its arms. Its level is
    integrated out evenly, which for rates gives the conditional likelihood, and an empty study says nothing.

    A likelihood power may name a study, as "study[NAME]". It scales that study's likelihood with its
    baseline and random effects integrated out, and a power of zero leaves the study out.
    """

    def __init__(self, trials: Trials, specification: Specification, studies: Studies | None = None) -> None:
        self.trials, self.design = trials, NetworkDesign(trials, specification)
        limits.require_within(len(self.design.parameters), limits.NETWORK_PARAMETERS, "effects and slopes")
        self.catalogue = Catalogue(self.design)
        self.network = Network(trials.outcome, self.design.arms, self.design.matrix, self.design.within)
        self.empty = self.design.arms.empty(trials.outcome.open_side)
        self.identification = Identification(self.network, np.ones(len(trials.studies), dtype=bool))
        studies = studies or studies_of(trials.outcome, self.design.arms)
        self.engine = Engine(self.network, studies, self.catalogue.extra_dimensions)

    def against(self, reference: int) -> "NetworkModel":
        """The same model with its priors on effects against another treatment."""
        specification = replace(self.design.specification, reference=self.trials.treatments[reference])
        return NetworkModel(self.trials, specification, self.engine.studies)

    def fit(self, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1) -> NetworkFit:
        return self.fit_near(None, priors, prior_power=prior_power, likelihood_power=likelihood_power)

    def fit_near(
        self, known: Fit | None, priors: Priors, *, prior_power: Power = 1, likelihood_power: Power = 1
    ) -> NetworkFit:
        assumed = self.assume(priors, prior_power, likelihood_power)
        self.require_proper(assumed, self.network, self.design.parameters)
        ours = known if isinstance(known, NetworkFit) and known.catalogue is self.catalogue else None
        if ours and ours.posterior.assumed == assumed:
            return ours
        near = ours.posterior if ours else None
        # Draws for the plain fit serve a gentle change of powers, but would miss the tails of a large one.
        of_priors = prior_power.values() if isinstance(prior_power, Mapping) else [prior_power]
        powers = np.append(floats(assumed.powers)[~self.empty | ("baseline" in priors)], floats([*of_priors]))
        if 0 < np.abs(powers - 1).max(initial=0) <= 0.25:
            return NetworkFit(self.catalogue, self.engine.scaled(assumed, self.assume(priors), near))
        return NetworkFit(self.catalogue, self.engine.posterior(assumed, near))

    def prior_fit(self, priors: Priors) -> NetworkFit:
        assumed = self.assume(priors)
        moments = [_moments(prior) for prior in (*assumed.effects, assumed.tau)]
        setting = Setting(
            self.network, self.engine.studies, self.catalogue.extra_dimensions, assumed, np.array(moments)
        )
        return NetworkFit(self.catalogue, PriorOnly(setting))

    def fit_for_draws(self, priors: Priors, draws: int) -> NetworkFit:
        """The same posterior as `fit`, from enough points to give so many draws with few repeats."""
        return NetworkFit(self.catalogue, self.engine.enlarged(self.fit(priors).posterior.assumed, draws))

    def assume(self, priors: Priors, prior_power: Power = 1, likelihood_power: Power = 1) -> Assumptions:
        def powered(name: str, prior: Distribution) -> Distribution:
            require_unbatched(prior)
            return prior.power(power_for(prior_power, name))

        stated = [self.effect_prior(priors, name) for name in self.design.parameters]
        # Most effects have the same prior and the same power.
        keys = [(id(prior), float(power_for(prior_power, name))) for name, prior in stated]
        distinct = {key: powered(*each) for key, each in dict(zip(keys, stated, strict=True)).items()}
        effects = [distinct[key] for key in keys]
        tied = tuple(
            place
            for place in range(len(self.design.basic))
            if isinstance(stated[place][1], Exchangeable) and effects[place].proper
        )
        tau = powered("tau", self._tau_prior(priors)) if self.design.specification.random else None
        baseline = Flat() if self.trials.relative else powered("baseline", priors.get("baseline", Flat()))
        powers = (
            floats([power_for(likelihood_power, f"study[{name}]") for name in self.trials.studies])
            if isinstance(likelihood_power, Mapping)
            else np.full(len(self.trials.studies), floats(likelihood_power))
        )
        if "baseline" not in priors or self.trials.relative:
            powers[self.empty] = 0
        return Assumptions(tuple(effects), tau, self._baseline(baseline), tuple(powers.tolist()), tied)

    def require_proper(self, assumed: Assumptions, network: Network, parameters: Sequence[str]) -> None:
        """Refuse an improper posterior, naming its cause."""
        arms, sides, included = network.arms, network.outcome.open_side, floats(assumed.powers) > 0
        if assumed.baseline.flat:
            for study in np.flatnonzero(self.empty & included).tolist():
                raise InputError(
                    f'the posterior is improper: in study "{self.trials.studies[study]}" '
                    f"{'no' if sides[arms.first[study]] < 0 else 'every'} patient had an event, so nothing bounds "
                    "its baseline under a flat prior. Leave that prior out, or give baseline a proper one."
                )
        improper = np.array([not prior.proper for prior in assumed.effects])
        if improper.any() and (loose := Identification(network, included).loose_among(improper)) is not None:
            raise InputError(
                f"the posterior is improper: {parameters[loose]} has a flat prior, and "
                f"{self.why_loose(network, loose)}. Give it a proper prior."
            )
        if tau_moments(network, assumed, with_baselines=False) < 0:
            names = ", ".join(f'"{name}"' for name in self.trials.studies[:4])
            more = ", …" if len(self.trials.studies) > 4 else ""
            raise InputError(
                f"the posterior is improper: tau has the improper prior {assumed.tau}, and the studies "
                f"({names}{more}) are too few or too sparse to bound it. "
                "Give tau a proper prior, such as a half-normal."
            )

    def why_loose(self, network: Network, index: int) -> str:
        """Why the data do not bound an entry of θ."""
        arms, sides = network.arms, network.outcome.open_side
        involved = arms.study[arms.pairs[0][network.contrasts[:, index] != 0]]
        if not Identification(network, self.identification.included).spanned(np.eye(network.size)[index]):
            where = f' (it appears in study "{self.trials.studies[involved[0]]}")' if len(involved) else ""
            return f"no chain of studies identifies it{where}"
        open_arms = np.flatnonzero(sides)
        suspects = [*open_arms[np.isin(arms.study[open_arms], involved)], *open_arms]
        if not suspects:
            return "the studies that are left do not identify it"
        arm = next((arm for arm in suspects if network.design[arm, index]), suspects[0])
        return (
            f"the data do not bound it: {'no' if sides[arm] < 0 else 'every'} patient on "
            f"{self.trials.treatments[self.trials.treatment[arm]]} had an event in study "
            f'"{self.trials.studies[arms.study[arm]]}"'
        )

    def estimable(self, contrast: Contrast) -> bool:
        """Whether the studies' contrasts span it. τ needs more contrasts than the effects use up."""
        names = {
            name: weight for name, weight in contrast.weights.items() if name not in self.design.study_effects
        }
        row = sum(
            (weight * self.catalogue.row(name) for name, weight in names.items()),
            np.zeros(self.network.size + self.catalogue.extra_dimensions + 1),
        )
        has_residual = (
            len(self.network.design) - len(self.trials.studies) + len(self.network.within.values)
            > self.identification.rank
        )
        return bool(
            self.identification.spanned(row[: self.network.size])
            and (has_residual or not row[self.network.size :].any())
        )

    def conflict(self, priors: Priors) -> tuple[Array, Array]:
        return conflict_p_values(self.network, self.assume(priors))

    def statistics(self, priors: Priors) -> Sequence[Statistic]:
        return baseline_statistics(self.network, self.assume(priors)) if "baseline" in priors else []

    @property
    def outcomes(self) -> Outcomes:
        trials, outcome = self.trials, self.trials.outcome
        labels = [
            f"{trials.studies[study]}, {trials.treatments[treatment]}"
            for study, treatment in zip(trials.study, trials.treatment, strict=True)
        ]
        if trials.relative:
            shown = np.delete(np.arange(len(labels)), self.design.arms.first)
            scale = "log" if self.design.specification.ratio else "identity"
            return Outcomes(
                "Effect in a study", [labels[arm] for arm in shown], self._readable(outcome.observed), scale
            )
        title = (
            "Mean"
            if isinstance(outcome, Means)
            else "Event rate"
            if isinstance(outcome, Poisson)
            else "Proportion with an event"
        )
        return Outcomes(
            title, labels, self._readable(outcome.observed), percent=not isinstance(outcome, Means | Poisson)
        )

    def taken_from_data(self, priors: Priors) -> str | None:
        if self.trials.relative or not self.assume(priors).baseline.flat:
            return None
        return "each study's baseline"

    def simulate_under(self, priors: Priors, draws: Draws, rng: np.random.Generator) -> Array:
        return self.simulate(draws, rng, self.assume(priors).baseline)

    def simulate(self, draws: Draws, rng: np.random.Generator, baseline: Baseline | None = None) -> Array:
        """The outcomes of new studies like these, with new random effects.

        Baselines are drawn from their prior. Without a proper one, each study keeps the level of its own arms.
        """
        return self._readable(self.trials.outcome.simulate(self._new_predictors(draws, rng, baseline), rng))

    def replicator(self, priors: Priors) -> OneByOne:
        design, labels = self.design, self.trials.treatments
        # New data must not choose another reference.
        specification = replace(design.specification, reference=labels[design.reference])
        parameters = [*design.parameters, *(["tau"] if specification.random else [])]
        effects = [name for name in design.comparisons if self.catalogue.row(name).any()]
        return OneByOne(
            partial(NetworkModel, self.trials, specification), parameters, [*effects, *parameters], priors
        )

    def true_values(self, truth: Draws, name: str) -> Array:
        theta = np.column_stack([truth[each] for each in self.design.parameters])
        return floats(theta @ self.catalogue.row(name)[: self.network.size])

    def with_new_data(self, truth: Draws, priors: Priors, rng: np.random.Generator) -> "NetworkModel":
        eta = self._new_predictors(truth, rng, self.assume(priors).baseline if priors else None)[0]
        theta = np.concatenate([truth[name] for name in self.design.parameters])
        return NetworkModel(new_trials(self.design, theta, eta, rng), self.design.specification)

    def _new_predictors(self, draws: Draws, rng: np.random.Generator, baseline: Baseline | None) -> Array:
        arms, outcome = self.design.arms, self.trials.outcome
        offsets = np.column_stack([draws[name] for name in self.design.parameters]) @ self.design.matrix.T
        centres = arms.total(offsets) / arms.sizes
        if arms.random:
            offsets += rng.normal(size=offsets.shape) * np.sqrt(arms.spread) * draws["tau"][:, None]
        if baseline is None or baseline.flat:
            levels = arms.total(outcome.estimate - offsets) / arms.sizes
        else:
            levels = rng.normal(baseline.mean, np.sqrt(baseline.variance), centres.shape)
            levels -= offsets[:, arms.first] if baseline.on == "first" else centres
        return floats(offsets + levels[:, arms.study])

    def _readable(self, observed: Array) -> Array:
        arms, outcome = self.design.arms, self.trials.outcome
        if self.trials.relative:
            return np.delete(observed - observed[..., arms.first[arms.study]], arms.first, axis=-1)
        return observed / outcome.size if isinstance(outcome, Counts) else observed

    def effect_prior(self, priors: Priors, name: str) -> tuple[str, Distribution]:
        """The name under which a parameter's prior was given, and that prior."""
        if name.startswith("component[") and name not in priors and "component" not in priors:
            name = name.replace("component", "effect", 1)
        elif name == "slope" and (longer := f"slope[{self.design.covariate_of[name]}]") in priors:
            name = longer
        prior = prior_for(priors, name)
        return name, Flat() if isinstance(prior, Jeffreys) else prior

    def _tau_prior(self, priors: Priors) -> Distribution:
        prior = prior_for(priors, "tau")
        return JeffreysTau(self.network) if isinstance(prior, Jeffreys) else restrict(prior, POSITIVE)

    def _baseline(self, prior: Distribution) -> Baseline:
        if isinstance(prior, Normal) and prior.proper:
            return Baseline(
                float(prior.location), float(prior.scale) ** 2, self.design.specification.baseline_on
            )
        if isinstance(prior, Flat | Normal):
            return Baseline()
        raise InputError(f"the prior of baseline is {prior}, but must be normal(mean, sd) or flat().")


def _moments(prior: Distribution | None) -> int:
    if prior is None:
        return 2
    return int(np.isfinite(prior.mean)) + int(np.isfinite(prior.sd)) if prior.proper else 0


def pairwise(y: ArrayLike, se: ArrayLike, names: Sequence[str] = (), *, random: bool = True) -> NetworkModel:
    """y[i] ~ Normal(study[i], se[i]), with study[i] ~ Normal(effect, tau).

    >>> from counterprior.distributions import HalfNormal
    >>> model = pairwise([-0.42, -0.34, 0.15], [0.92, 0.25, 0.14])
    >>> round(float(model.fit({"effect": Normal(0, 4), "tau": HalfNormal(0.5)})["effect"].mean), 1)
    -0.1
    """
    count = len(floats(y))
    outcome = Means(np.column_stack([np.zeros(count), floats(y)]).ravel(), np.repeat(floats(se) ** 2 / 2, 2))
    study, treatment = np.divmod(np.arange(2 * count), 2)
    labels = list(names) or [str(number + 1) for number in range(count)]
    trials = Trials(labels, ["control", "treatment"], study, treatment, outcome, True, "study effects")
    return NetworkModel(trials, Specification(pairwise=True, random=random))
