"""The uncertain values of a decision that are not the fit's: `inputs`, `samples`, and those of `[quantities]`."""

from typing import Any

from counterprior import limits
from counterprior.analysis.case import Dials
from counterprior.analysis.decision_spec import DecisionTable
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Distribution
from counterprior.distributions.joint import Joint, Rows
from counterprior.errors import InputError, located
from counterprior.formulas import Formula
from counterprior.inference.weights import FEWEST_TRUSTED
from counterprior.models.base import Priors, family_of
from counterprior.priors.context import Context
from counterprior.priors.drawn import Drawn
from counterprior.priors.joint import JOINT, resolve_joint
from counterprior.priors.language import Recipe, parsed, resolve, text_of


class Inputs:
    """`samples` are the rows of `[decision] samples`, if there are any."""

    def __init__(self, sweep: Sweep, table: DecisionTable) -> None:
        self._sweep, self._table = sweep, table
        self._steady: dict[str, Distribution | Joint] = {}
        used = (name for formula in sweep.quantities.values() for name in formula.names)
        self.of_quantities = {str(name): name.distribution for name in used if isinstance(name, Drawn)}
        with located("decision.samples"):
            self.samples = None if table.samples is None else self._read(table.samples)

    def at(self, dials: Dials) -> tuple[Priors, tuple[Joint, ...]]:
        """Those that are independent of all others, and those that are drawn together."""
        stated = {name: self._input(name, dials) for name in self._table.inputs}
        alone = {name: each for name, each in stated.items() if isinstance(each, Distribution)}
        joint = (each for each in (*stated.values(), self.samples) if isinstance(each, Joint))
        return alone | self.of_quantities, tuple(joint)

    def formula(self, name: str) -> Formula | None:
        """What states the input, or its family, under `[decision.inputs]`."""
        found = self._table.inputs.get(name) or self._table.inputs.get(family_of(name))
        if found is None or not isinstance(found.distribution, str | Recipe):
            return None
        return parsed(text_of(found.distribution))

    def _input(self, name: str, dials: Dials) -> Distribution | Joint:
        if name in self._steady:
            return self._steady[name]
        stated = self._table.inputs[name].distribution
        with located(f"decision.inputs.{name}"):
            if not isinstance(stated, str | Recipe | Distribution):
                raise InputError(
                    'it should be a distribution in quotes, such as "gamma(mean=500, se=50)", but is '
                    f"{stated!r}. A known value goes in the formulas, or under [dials]."
                )
            formula, context = (
                self.formula(name),
                Context(name, dials=dials, files=self._sweep.evidence.files),
            )
            found: Distribution | Joint
            if formula and formula.outermost_call in JOINT:
                found = resolve_joint(formula.text, context)
            elif not (found := resolve(stated, context)).proper or found.batch_shape:
                raise InputError("an input needs one proper distribution, since no data will update it.")
        return found if formula and formula.names else self._steady.setdefault(name, found)

    def _read(self, stated: Any) -> Rows:
        from counterprior.inputs.simulations import read_samples

        evidence = self._sweep.evidence
        columns, notes = read_samples(evidence.files.locate(stated) if isinstance(stated, str) else stated)
        evidence.warnings += [note for note in notes if note not in evidence.warnings]
        if not columns or (rows := Rows(columns)).count < FEWEST_TRUSTED:
            raise InputError(
                f"it needs a column for each input, and at least {FEWEST_TRUSTED} rows of draws."
            )
        limits.require_within(len(columns), limits.DECISION_INPUTS, "inputs")
        return rows
