"""A network's posterior, or its prior, by the names of its quantities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from counterprior.distributions import Distribution, Stack, WeightedDraws, exponentiated
from counterprior.distributions.joined import join
from counterprior.models.base import Draws, Fit, LazyDraws
from counterprior.models.network.design import NetworkDesign
from counterprior.models.network.joint import Joint
from counterprior.models.network.posteriors import NetworkPosterior, SampledPosterior
from counterprior.numerics.arrays import Array, floats


class Catalogue:
    """The quantities of a design. `names` are the main ones; every comparison can be asked for either way round."""

    def __init__(self, design: NetworkDesign) -> None:
        self.design, specification = design, design.specification
        size, count = len(design.parameters), len(design.trials.treatments)
        self.extra_dimensions = count if specification.random else 0
        identity = np.eye(size + self.extra_dimensions + 1)
        effects = np.pad(design.effects, ((0, 0), (0, self.extra_dimensions + 1)))
        self._tables = {"effect": effects, "ratio": effects} if specification.ratio else {"effect": effects}
        self._rows = dict(zip(design.parameters, identity, strict=False))
        if specification.random:
            self._tables["predicted"] = effects + identity[size:-1] / np.sqrt(2)
            self._rows["tau"] = identity[-1]
        self._pairs = {
            design.name(family, index): (family, index, design.reference)
            for family in self._tables
            for index in design.others
        }
        main = [name for name, (family, _, _) in self._pairs.items() if family == "effect"]
        self.names = tuple(dict.fromkeys([*main, *self._rows, *self._pairs]))
        self._add_other_names(identity)
        labels = design.trials.treatments if specification.baseline_risk else ()
        self.risks = {f"risk[{label}]": f"effect[{label}]" for label in labels}
        self.names += tuple(self.risks)
        self._batches: dict[tuple[str, ...], Array | None] = {}

    def _add_other_names(self, identity: Array) -> None:
        design, labels = self.design, self.design.trials.treatments
        for family in self._tables:
            for one, label in enumerate(labels):
                self._pairs.setdefault(f"{family}[{label}]", (family, one, design.reference))
            for one, other in np.ndindex(len(labels), len(labels)):
                self._pairs.setdefault(f"{family}[{labels[one]} vs {labels[other]}]", (family, one, other))
        if "slope" in self._rows:
            self._rows[f"slope[{design.covariate_of['slope']}]"] = self._rows["slope"]
        if design.specification.pairwise and design.covariate_of:
            slopes = [name for name in design.covariate_of if name.startswith("slope")]
            shift = sum(design.population[design.covariate_of[name]] * self._rows[name] for name in slopes)
            self._rows["intercept"] = identity[0] - shift
            self.names += ("intercept",)

    def __contains__(self, name: object) -> bool:
        return (
            name in self._pairs
            or name in self._rows
            or name in self.risks
            or name in self.design.study_effects
        )

    def row(self, name: str) -> Array:
        """The coefficients of a linear quantity, of the log of a ratio, or of the effect that a risk rests on."""
        if name in self._rows:
            return floats(self._rows[name])
        family, one, other = self._pairs[self.risks.get(name, name)]
        return floats(self._tables[family][one] - self._tables[family][other])

    def rows(self, names: Sequence[str]) -> Array | None:
        """The coefficients of these quantities, if all are linear. Every refit asks for the same few batches."""
        if (key := tuple(names)) not in self._batches:
            linear = all(
                name in self._rows or (name in self._pairs and not self.is_ratio(name)) for name in key
            )
            self._batches[key] = np.array([self.row(name) for name in key]) if key and linear else None
        return self._batches[key]

    def is_ratio(self, name: str) -> bool:
        return name in self._pairs and self._pairs[name][0] == "ratio"


@dataclass(frozen=True)
class Deviance:
    """Residual deviance, as in TSD 2. `effective_parameters` plugs in the mean of the fitted values."""

    residual: float
    points: int
    effective_parameters: float
    by_study: Array
    by_arm: Array
    leverage: Array  # each arm's share of `effective_parameters`
    above: Array  # how far each arm's outcome is above its fitted value

    @property
    def dic(self) -> float:
        return self.residual + self.effective_parameters


def deviance_of(posterior: NetworkPosterior, relative: Array) -> Deviance:
    """The deviance of a fit. A `relative` study has one point, and one unit of deviance, less than its arms."""
    network, fitted, within = posterior.network, posterior.fitted, posterior.network.within
    by_study = network.arms.total(fitted.deviance) - relative
    plugged_in = network.outcome.deviance(fitted.outcome)
    at_mean = plugged_in.sum()
    if len(within.values):
        joint, weights = posterior.weighted
        residuals = within.values - joint.theta @ within.rows.T
        by_study += np.bincount(within.study, weights @ residuals**2, len(by_study))
        at_mean += np.sum((weights @ residuals) ** 2)
    points = len(network.design) - int(relative.sum()) + len(within.values)
    if posterior.assumed.baseline.flat:
        points -= int(network.arms.sizes @ network.arms.empty(network.outcome.open_side))
    by_arm = fitted.deviance, fitted.deviance - plugged_in, network.outcome.residual(fitted.outcome)
    return Deviance(float(by_study.sum()), points, float(by_study.sum() - at_mean), by_study, *by_arm)


class NetworkFit(Fit):
    def __init__(self, catalogue: Catalogue, posterior: NetworkPosterior) -> None:
        self.catalogue, self.posterior, self.accuracy = catalogue, posterior, posterior.accuracy
        assumed, trials = posterior.assumed, catalogue.design.trials
        proper = all(prior.proper for prior in (*assumed.effects, assumed.tau) if prior)
        if posterior.log_marginal is not None and proper:
            self.log_marginal, self.observations = floats(posterior.log_marginal), trials.observations
            if trials.observations and assumed.baseline.flat and not trials.relative:
                # Flat baselines leave out a constant, which only such fits share.
                self.observations = f"contrasts of the {trials.observations}"

    @property
    def names(self) -> Sequence[str]:
        return self.catalogue.names

    def __contains__(self, name: str) -> bool:
        return name in self.catalogue

    def marginal(self, name: str) -> Distribution:
        if arms := self.catalogue.design.study_effects.get(name):
            return self.posterior.between_arms(np.array(arms[0]), np.array(arms[1]))
        row, baseline = self.catalogue.row(name), self.catalogue.design.specification.baseline_risk
        if baseline and name in self.catalogue.risks:
            return baseline.risk(self.posterior.linear(row)) if row.any() else baseline.distribution
        linear = self.posterior.linear(row) if row.any() else WeightedDraws(np.zeros(1))
        if self.catalogue.is_ratio(name) and isinstance(linear, WeightedDraws):
            return WeightedDraws(np.exp(np.minimum(linear.values, 700)), linear.weights)
        return exponentiated(linear) if self.catalogue.is_ratio(name) else linear

    def marginals(self, names: Sequence[str]) -> Distribution:
        catalogue, studies = self.catalogue, self.catalogue.design.study_effects
        if (rows := catalogue.rows(names)) is not None:
            return self.posterior.linear(rows)
        if any(name not in self or catalogue.is_ratio(name) for name in names):
            return Stack([self[name] for name in names])
        own, parts = np.array([name in studies for name in names]), []
        risks = np.array([name in catalogue.risks for name in names])
        parts += [(np.array([place]), self[names[place]]) for place in np.flatnonzero(risks).tolist()]
        if own.any():
            arms = np.transpose([studies[name] for name in names if name in studies])
            parts.append((np.flatnonzero(own), self.posterior.between_arms(*arms)))
        if len(linear := np.flatnonzero(~own & ~risks)):
            parts.append((linear, self.marginals([names[place] for place in linear.tolist()])))
        return join(parts)

    def draws(self, n: int, rng: np.random.Generator) -> Draws:
        return self._named(self.posterior.draw(n, rng), int(rng.integers(2**32)))

    def weighted_draws(self) -> tuple[Draws, Array]:
        """The fit's own sample, in Sobol order, and its weights."""
        if isinstance(self.posterior, SampledPosterior):
            return self._sample, self.posterior.weighted[1]
        count = len(self.shared_draws[self.names[0]])
        return self.shared_draws, np.full(count, 1 / count)

    def derive(self, function: Callable[[Draws], Array], names: Sequence[str]) -> Distribution:
        if not isinstance(self.posterior, SampledPosterior):
            return super().derive(function, names)
        draws, weights = self.weighted_draws()
        return WeightedDraws(function({name: draws[name] for name in names}), weights)

    @cached_property
    def deviance(self) -> Deviance:
        return deviance_of(self.posterior, self.catalogue.design.trials.as_contrasts)

    @property
    def studies_used(self) -> Array:
        return np.flatnonzero(self.posterior.assumed.powers)

    def linear(self, rows: Array) -> Distribution:
        """Combinations of the design's parameters."""
        return self.posterior.linear(np.pad(rows, ((0, 0), (0, self.catalogue.extra_dimensions + 1))))

    def rank_probabilities(self, lowest_first: bool) -> Array:
        """P(treatment i has rank j + 1)."""
        (joint, weights), effects = self.posterior.weighted, self.catalogue.design.effects
        order = np.argsort(joint.theta @ effects.T * (1 if lowest_first else -1), axis=1)
        return np.stack([np.bincount(column, weights, len(effects)) for column in order.T], axis=1)

    @cached_property
    def _sample(self) -> Draws:
        return self._named(self.posterior.weighted[0], 0)

    def _named(self, joint: Joint, seed: int) -> Draws:
        catalogue, posterior = self.catalogue, self.posterior
        predictors = cache(lambda: posterior.predictors(joint, np.random.default_rng(seed)))

        def compute(name: str) -> Array:
            if arms := catalogue.design.study_effects.get(name):
                return floats(predictors()[:, arms[1]] - predictors()[:, arms[0]])
            values = joint.values(catalogue.row(name))
            if name in catalogue.risks and (baseline := catalogue.design.specification.baseline_risk):
                return baseline.moved(baseline.draws(len(values), np.random.default_rng(seed)), values)
            with np.errstate(over="ignore"):
                return floats(np.exp(values)) if catalogue.is_ratio(name) else values

        return LazyDraws(catalogue.names, catalogue, compute)
