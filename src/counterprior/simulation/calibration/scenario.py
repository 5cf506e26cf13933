"""One scenario, and a block of its replicates: simulated, fitted and checked, as a batch where the model allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from counterprior.checks import Check, Refits, Subject
from counterprior.checks.power_scaling import SENSITIVE, Distance
from counterprior.checks.suite import Checks, check_named, influence_rules
from counterprior.distributions import Distribution, Stack
from counterprior.errors import InputError, NotAvailable
from counterprior.formulas import Formula
from counterprior.models.base import Draws, Fit, Model, Priors
from counterprior.models.derived import Constants, quantity
from counterprior.models.replicates import OneByOne, Replicator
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


@dataclass(frozen=True)
class Scenario:
    """`labels` are its columns in the results. A `control` is one in which any sound check must fire.

    `null_name` says what `null` is, if a decision can fall on the wrong side of it. Of the `quantities`, those
    that the model does not offer by name are `derived`, from its own and from `constants`.
    """

    labels: Mapping[str, Any]
    model: Replicator
    priors: Priors
    truth: Truth
    quantities: Sequence[str]
    null: float = 0.0
    control: bool = False
    null_name: str | None = None
    derived: Mapping[str, Formula] = field(default_factory=dict)
    constants: Constants = field(default_factory=dict)

    @property
    def one_by_one(self) -> bool:
        return isinstance(self.model, OneByOne)

    def true_values(self, truth: Draws, name: str) -> Array:
        if not (formula := self.derived.get(name)):
            return self.model.true_values(truth, name)
        own = {each: self.true_values(truth, each) for each in formula.names if each not in self.constants}
        return formula.numbers({**self.constants, **own})

    def read(self, fit: Fit) -> Distribution:
        if not self.derived:
            return fit.marginals(self.quantities)
        named = [(name, self.derived.get(name)) for name in self.quantities]
        return Stack(
            [quantity(fit, formula, self.constants) if formula else fit[name] for name, formula in named]
        )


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

    A statistic is NaN where its rule is not available, and a width where the data set could not be fitted.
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
    true = np.stack([scenario.true_values(truth, name) for name in names])
    lower, upper, above = np.full((3, *true.shape), np.nan)
    statistics = np.full((len(RULES), *true.shape), np.nan, dtype=np.float32)
    fired = np.zeros(statistics.shape, dtype=bool)
    for model, places in scenario.model.replicate(truth, rng):
        try:
            summaries, checks = _analysed(model, scenario, scoring)
        except (InputError, NotAvailable):
            if not scenario.one_by_one:
                raise
            continue
        for whole, part in zip((lower, upper, above), summaries, strict=True):
            whole[:, places] = _by_replicate(part)
        for row, (rule, found) in enumerate(_rules(checks).items()):
            fired[row][:, places] = _by_replicate(found.flagged)
            value = _by_replicate(checks[RULES[rule]].value)
            statistics[row][:, places] = np.where(_by_replicate(found.known), value, np.nan)
    too_high = (above > scoring.certainty) & (true <= scenario.null)
    wrong_side = too_high | ((1 - above > scoring.certainty) & (true >= scenario.null))
    return Replicates((true < lower) | (true > upper), wrong_side, upper - lower, fired, statistics)


def _analysed(model: Model, scenario: Scenario, scoring: Scoring) -> tuple[tuple[Array, ...], Checks]:
    """The ends of each interval and the probability above no effect; and the checks."""
    subject = Subject(Refits(model, scenario.priors), scenario.read, scenario.null, scenario.quantities)
    summaries = (*subject.posterior.interval(scoring.level), subject.posterior.sf(scenario.null))
    return summaries, check_named(subject, scoring.distance, scenario.derived)


def _rules(checks: Checks) -> Checks:
    likelihood = checks["likelihood_sensitivity"].value
    own = influence_rules(checks) | {"weak_likelihood": Check(likelihood, likelihood < SENSITIVE)}
    return {rule: own[rule] if rule in own else checks[statistic] for rule, statistic in RULES.items()}


def _by_replicate(values: Array) -> Array:
    """Values for each quantity, with an axis for the replicates if they lack one."""
    return values[:, None] if values.ndim == 1 else values
