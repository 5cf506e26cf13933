"""The `[decision]` section of an analysis file, and the problem that it states."""

import math
from collections.abc import Container, Mapping, Sequence
from operator import itemgetter
from typing import Any, cast

from counterprior import limits
from counterprior.analysis.case import Case, Dials
from counterprior.analysis.decision_spec import DecisionTable
from counterprior.analysis.sweep import Sweep
from counterprior.decision.problem import Amount, Amounts, Problem
from counterprior.errors import InputError, located, suggestion
from counterprior.formulas import Formula
from counterprior.models.base import family_of
from counterprior.priors.language import parsed
from counterprior.stages.decision.inputs import Inputs
from counterprior.stages.decision.protocols import FollowsStages, ListsMembers, default_decision

_WAYS = (
    'Give [decision.utility] a formula for each action; or highest = "arm" (or lowest) for a family of '
    "quantities; or [decision.effect] and [decision.cost] with willingness_to_pay."
)


class Decision:
    """`problem(dials)` is the stated problem at those values of the dials.

    `in_words` states its utility, `payoff` names that, and `best` is what the winner is called.
    """

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.table = table = sweep.spec.decision or DecisionTable()
        if table.stages is not None and not isinstance(sweep.evidence, FollowsStages):
            raise InputError('[decision.stages] is for kind = "arms", with a "stage" column.')
        self._default = default_decision(sweep.evidence)
        table.require_whole()
        self.inputs = Inputs(sweep, table)
        self._definitions = dict(sweep.quantities)
        for name, text in table.define.items():
            with located(f"decision.define.{name}"):
                self._definitions[name] = self._definition(name, text)
        for name in table.inputs:
            with located(f"decision.inputs.{name}"):
                self._require_unused(name)
        for name in self.inputs.samples.marginals if self.inputs.samples else ():
            with located("decision.samples"):
                self._require_unused(name, table.inputs)
        for name in self.inputs.of_quantities:
            self._definitions.pop(name, None)
        stated = table.willingness_to_pay if table.effect is not None else table.worth
        self._worth = sweep.formula(str(1 if stated is None else stated))
        self._sign = 1
        self._cost = {} if table.cost is None else self._amounts("cost", table.cost)
        self._benefit, self.in_words = self._stated_benefit()
        self.best, self.payoff = (
            ("best", "utility") if table.effect is None else ("most cost-effective", "net benefit")
        )

    @property
    def negligible(self) -> float | None:
        """As stated; or for the arms of a trial, what the smallest meaningful benefit is worth."""
        meaningful, table = self.sweep.question.meaningful, self.table
        by_mean = self._default and self._default.in_mean and table.utility is None and table.effect is None
        if table.negligible is None and meaningful is not None and by_mean:
            return abs(meaningful * self.problem(self.sweep.dials).worth)
        return table.negligible

    @property
    def by_outcome_alone(self) -> bool:
        return self.table.utility is None and self.table.cost is None

    @property
    def baseless(self) -> bool:
        """Whether only the priors rank the actions: the data cannot, and nothing has a cost."""
        return self.by_outcome_alone and self._default is not None and self._default.uninformative

    def problem(self, dials: Dials) -> Problem:
        key = "worth" if self.table.effect is None else "willingness_to_pay"
        with located(f"decision.{key}"):
            worth = float(self._worth.numbers(dials))
            if not 0 <= worth < math.inf:
                raise InputError(f"it is {worth:g}, but must be a number of zero or more.")
        (inputs, joint), known = self.inputs.at(dials), {**dials, **self._definitions}
        seed = self.sweep.spec.seed
        return Problem(self._benefit, self._cost, self._sign * worth, inputs, known, seed, joint=joint)

    def source_of(self, name: str) -> str | None:
        """Where an input is said to come from."""
        return self.table.inputs[name].source if name in self.table.inputs else None

    def dials_in(self, case: Case) -> list[str]:
        """The dials that the case's fit or its utilities depend on."""
        used = self.problem(case.dials).consequences(case.fit).used
        in_formulas = self.sweep.dials_in(case, self._worth, *map(self.inputs.formula, used))
        return [name for name in self.sweep.dials if name in used or name in in_formulas]

    def _stated_benefit(self) -> tuple[Amounts, str]:
        table, evidence = self.table, self.sweep.evidence
        less_cost = "" if table.cost is None else ", less its cost"
        if table.effect is not None:
            return self._amounts("effect", table.effect), "its net monetary benefit"
        if table.utility is not None:
            return self._amounts("utility", table.utility), f"as stated for it{less_cost}"
        family, end = table.highest or table.lowest, "highest" if table.highest else "lowest"
        if family is None:
            if self._default is None:
                raise InputError(f"[decision] states no utility. {_WAYS}")
            if evidence.direction is None:
                raise InputError(
                    "to choose an arm, say whether a higher or a lower outcome is better: --better, or in a file "
                    'better = "higher" under [question].'
                )
            family, end = self._default.family, "highest" if evidence.direction == "higher" else "lowest"
        names = _family_names(self.sweep, family)
        members = {
            name[len(family) + 1 : -1]: itemgetter(name) for name in names if name.startswith(f"{family}[")
        }
        if len(members) < 2:
            families = dict.fromkeys(family_of(name) for name in names if "[" in name)
            raise InputError(
                f'decision.{end}: there are no quantities "{family}[…]". {suggestion(family, families)}'
            )
        self._sign = 1 if end == "highest" else -1
        label = evidence.labels().get(family)
        noun = f"its {label.title.lower()}" if label and self._default else f"its {family}[…]"
        scaled = noun if table.worth is None else f"{self._worth.text.removesuffix('.0')} × {noun}"
        return members, f"{'minus ' if self._sign < 0 else ''}{scaled}{less_cost}"

    def _amounts(self, key: str, stated: Any) -> Amounts:
        if callable(stated):
            return cast(Amounts, stated)
        if not isinstance(stated, Mapping):
            raise InputError(
                f"decision.{key} should be a table with a formula for each action, but is {stated!r}."
            )
        limits.require_within(len(stated), limits.ACTIONS, "actions")
        found: dict[str, Amount] = {}
        for action, amount in stated.items():
            with located(f"decision.{key}.{action}"):
                if isinstance(amount, bool) or not (
                    isinstance(amount, str | int | float) or callable(amount)
                ):
                    raise InputError(f"it should be a number or a formula in quotes, but is {amount!r}.")
                found[str(action)] = parsed(amount) if isinstance(amount, str) else amount
        return found

    def _definition(self, name: str, text: str) -> Formula:
        self._require_unused(name)
        formula = parsed(text).substitute(self._definitions)
        if later := [each for each in formula.names if each in self.table.define]:
            raise InputError(f'it uses "{later[0]}" before that is defined. Put the definitions in order.')
        return formula

    def _require_unused(self, name: str, *more: Container[str]) -> None:
        taken: list[Container[str]] = [self._definitions, self.sweep.dials, *more]
        if name in self.sweep.primary.fit or any(name in each for each in taken):
            raise InputError(f'"{name}" already names a quantity or a dial. Choose another name.')


def require_action(name: str, actions: Sequence[str], key: str) -> None:
    if name not in actions:
        raise InputError(f'decision.{key}: there is no action "{name}". {suggestion(name, actions)}')


def _family_names(sweep: Sweep, family: str) -> Sequence[str]:
    """The family's members, where the evidence lists them and the fit has them all; else the fit's names."""
    fit, evidence = sweep.primary.fit, sweep.evidence
    names = evidence.members_of(family) if isinstance(evidence, ListsMembers) else ()
    return names if names and all(name in fit for name in names) else fit.names
