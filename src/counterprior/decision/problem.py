"""A decision problem: actions, and their utilities as functions of a fit's quantities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from counterprior import limits
from counterprior.decision.choice import BLOCKS, Choice, choose_from_draws
from counterprior.decision.linear import IndependentArms, LinearUtility, linear_utility
from counterprior.decision.sample import Sample, Values, joint_sample
from counterprior.distributions.joint import Joint
from counterprior.errors import InputError, located
from counterprior.formulas import Formula
from counterprior.models.base import Fit, Priors
from counterprior.numerics.arrays import Array
from counterprior.numerics.heavy_tails import too_heavy_for_moment

# For one action: a number, a formula, or a function of the draws. For all: a table of those, or a function
# of the draws that returns a table of arrays.
Amount = float | str | Formula | Callable[[Values], Any]
Amounts = Mapping[str, Amount] | Callable[[Values], Mapping[str, Any]]


@dataclass(frozen=True)
class Problem:
    """Utility is `worth` × `benefit` − `cost` for each action, and more of it is better.

    With `benefit` alone, that is the utility. For net monetary benefit, `benefit` is the health effect and
    `worth` the willingness to pay. `inputs` are uncertain, and independent of the fit and of each other;
    `joint` holds further inputs that are drawn together.
    `known` holds constants, and formulas that define further quantities. `dropped` actions are not open.

    >>> from counterprior.distributions import Normal
    >>> from counterprior.models.base import IndependentFit
    >>> problem = Problem({"treat": "1000 * gain - 400", "wait": 0})
    >>> choice = problem.choose(IndependentFit({"gain": Normal(0.5, 0.1)}))
    >>> choice.winner, round(choice.margin), round(float(choice.p_best[0]), 3)
    ('treat', 100, 0.841)
    """

    benefit: Amounts
    cost: Amounts = field(default_factory=dict)
    worth: float = 1.0
    inputs: Priors = field(default_factory=dict)
    known: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    dropped: frozenset[str] = frozenset()
    joint: tuple[Joint, ...] = ()

    def choose(self, fit: Fit) -> Choice:
        """By quadrature where each action's utility is linear in one arm of a trial, and otherwise from draws."""
        if linear := self._linear(fit):
            choice = linear.choose()
        else:
            found = self.consequences(fit)
            utilities = found.utilities(self.worth)
            independent = fit.independent_draws and not (self.inputs or self.joint)
            blocks = found.weights.size if independent else BLOCKS
            choice = choose_from_draws(found.actions, utilities, found.weights, blocks)
            choice = replace(choice, doubt=_heavy_tail(choice.actions, utilities, found.weights))
        if not fit.accuracy.reliable:
            return replace(choice, doubt=fit.accuracy.note or "the fit is not reliable")
        return choice

    def expected_utility(self, fit: Fit) -> dict[str, float]:
        if linear := self._linear(fit):
            return dict(zip(linear.actions, linear.expected_utility, strict=True))
        found = self.consequences(fit)
        return dict(zip(found.actions, found.utilities(self.worth) @ found.weights, strict=True))

    def consequences(self, fit: Fit) -> "Consequences":
        """Joint draws of each action's benefit and cost."""
        found = self.evaluate(joint_sample(fit, self.inputs, self.seed, self.joint))
        for action, finite in zip(found.actions, np.isfinite(found.utilities(1)), strict=True):
            if not finite.all():
                raise InputError(
                    f'the utility of "{action}" is infinite or undefined in {np.sum(~finite):,} of '
                    f"{finite.size:,} draws. Look for a division by zero, or the log or root of a negative number."
                )
        return found

    def evaluate(self, sample: Sample) -> "Consequences":
        values, count = Values(self.known, sample.inputs, sample.draws), sample.weights.size
        benefit, cost = _evaluated(self.benefit, values, count), _evaluated(self.cost, values, count)
        limits.require_within(len(benefit), limits.ACTIONS, "actions")
        if len(benefit) < 2:
            raise InputError('a decision needs at least two actions. Add the alternative, as in wait = "0".')
        if unknown := [action for action in cost if action not in benefit]:
            raise InputError(f'there is a cost for "{unknown[0]}", but the actions are {", ".join(benefit)}.')
        benefit = {action: draws for action, draws in benefit.items() if action not in self.dropped}
        costs = np.stack([cost.get(action, np.zeros(count)) for action in benefit])
        return Consequences(
            tuple(benefit), np.stack(list(benefit.values())), costs, sample.weights, values.used
        )

    def _linear(self, fit: Fit) -> LinearUtility | None:
        if self.inputs or self.joint or not isinstance(fit, IndependentArms):
            return None

        def utilities(draws: Mapping[str, Array], count: int) -> tuple[Sequence[str], Array]:
            found = self.evaluate(Sample(draws, {}, np.full(count, 1 / count)))
            return found.actions, found.utilities(self.worth)

        return linear_utility(fit, utilities)


@dataclass(frozen=True)
class Consequences:
    """Draws of benefit and cost, with a row for each action. `used` names what they depend on."""

    actions: tuple[str, ...]
    benefit: Array
    cost: Array
    weights: Array
    used: frozenset[str]

    def utilities(self, worth: float) -> Array:
        with np.errstate(all="ignore"):
            return worth * self.benefit - self.cost


def _evaluated(amounts: Amounts, values: Values, count: int) -> dict[str, Array]:
    table = amounts(values) if callable(amounts) else amounts
    if not hasattr(table, "items"):
        raise InputError(f"the function gave a {type(table).__name__}, not a dict from action to its values.")
    found = {}
    for action, amount in table.items():
        with located(f'action "{action}"'):
            formula = Formula(amount) if isinstance(amount, str) else amount
            given = formula.numbers(values) if isinstance(formula, Formula) else formula
            array = np.array(given(values) if callable(given) else given)
            if array.dtype.kind not in "biuf" or array.shape not in ((), (count,)):
                raise InputError(
                    f"expected a number, or one for each of {count:,} draws, but found {array!r:.60}."
                )
        found[str(action)] = np.broadcast_to(array.astype(float), count)
    return found


def _heavy_tail(actions: Sequence[str], utilities: Array, weights: Array) -> str | None:
    for action, draws in zip(actions, utilities, strict=True):
        if too_heavy_for_moment(draws, weights):
            return (
                f'the utility of "{action}" has so heavy a tail that its expectation may not exist; '
                "bound the utility, or use a prior with lighter tails"
            )
    return None
