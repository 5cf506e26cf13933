"""One scenario, and a block of its replicates: simulated, fitted and checked as a batch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from counterprior.checks import Check
from counterprior.checks.power_scaling import SENSITIVE, Distance
from counterprior.checks.suite import Checks, check_named, influence_rules, named_subject
from counterprior.models.base import Draws, Model, Priors
from counterprior.numerics.arrays import Array

# Each rule, and the statistic whose whole range its ROC curve follows.
RULES = {
    "contraction": "contraction",
    "prior_only": "hellinger2",
    "power_scaling": "prior_sensitivity",
    "weak_likelihood": "likelihood_sensitivity",
    "refit": "refit_shift",
    "composite": "composite",
    "rank_screen": "estimable",
    "conflict": "conflict_p",
    "miss_risk": "miss_risk",
}

Truth = Callable[[int, np.random.Generator], Draws]


@runtime_checkable
class Replicable(Protocol):
    """A model that can simulate its own data from true values of its parameters, and so be calibrated."""

    @property
    def parameters(self) -> Sequence[str]: ...

    def true_values(self, truth: Draws, name: str) -> Array:
        """The true value of a quantity in each replicate."""

    def replicate(self, truth: Draws, rng: np.random.Generator) -> Iterator[tuple[Model, Array | slice]]:
        """Models of new data, each with the replicates that it stands for: a batch, or one data set for all."""


@dataclass(frozen=True)
class Scenario:
    """`labels` are its columns in the results. A `control` is one in which any sound check must fire.

    `null_name` says what `null` is, if a decision can fall on the wrong side of it.
    """

    labels: Mapping[str, Any]
    model: Replicable
    priors: Priors
    truth: Truth
    quantities: Sequence[str]
    null: float = 0.0
    control: bool = False
    null_name: str | None = None


@dataclass(frozen=True)
class Scoring:
    """An interval at `level` may miss; a decision at `certainty` may fall on the wrong side of no effect."""

    seed: int = 0
    level: float = 0.95
    certainty: float = 0.95
    distance: Distance = "cjs"


@dataclass(frozen=True)
class Block:
    """`size` replicates. Its random numbers depend only on the seed and on where it stands in the study."""

    scenario: Scenario
    index: int
    start: int
    size: int
    scoring: Scoring


@dataclass(frozen=True)
class Replicates:
    """Shaped (quantity, replicate), with the rules in front for `fired` and `statistics`.

    A statistic is NaN where its rule is not available.
    """

    missed: Array
    wrong_side: Array
    width: Array
    fired: Array
    statistics: Array


def simulate(block: Block) -> Replicates:
    scenario, scoring, names = block.scenario, block.scoring, block.scenario.quantities
    rng = np.random.default_rng([scoring.seed, block.index, block.start])
    truth = scenario.truth(block.size, rng)
    true = np.stack([scenario.model.true_values(truth, name) for name in names])
    lower, upper, above = np.empty((3, *true.shape))
    statistics = np.empty((len(RULES), *true.shape), dtype=np.float32)
    fired = np.empty(statistics.shape, dtype=bool)
    for model, places in scenario.model.replicate(truth, rng):
        subject = named_subject(model, scenario.priors, names, scenario.null)
        checks = check_named(subject, scoring.distance)
        summaries = (*subject.posterior.interval(scoring.level), subject.posterior.sf(scenario.null))
        for whole, part in zip((lower, upper, above), summaries, strict=True):
            whole[:, places] = _by_replicate(part)
        for row, (rule, found) in enumerate(_rules(checks).items()):
            fired[row][:, places] = _by_replicate(found.flagged)
            value = _by_replicate(checks[RULES[rule]].value)
            statistics[row][:, places] = np.where(_by_replicate(found.known), value, np.nan)
    too_high = (above > scoring.certainty) & (true <= scenario.null)
    wrong_side = too_high | ((1 - above > scoring.certainty) & (true >= scenario.null))
    return Replicates((true < lower) | (true > upper), wrong_side, upper - lower, fired, statistics)


def _rules(checks: Checks) -> Checks:
    likelihood = checks["likelihood_sensitivity"].value
    own = influence_rules(checks) | {"weak_likelihood": Check(likelihood, likelihood < SENSITIVE)}
    return {rule: own[rule] if rule in own else checks[statistic] for rule, statistic in RULES.items()}


def _by_replicate(values: Array) -> Array:
    """Values for each quantity, with an axis for the replicates if they lack one."""
    return values[:, None] if values.ndim == 1 else values
