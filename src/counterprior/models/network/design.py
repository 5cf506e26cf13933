"""From treatments, components and covariates to a design matrix and the quantities that it defines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from counterprior.errors import Ambiguous, InputError, suggestion
from counterprior.inputs.controls import find_arm, plain_control, which_control
from counterprior.models.network.problem import WithinArms
from counterprior.models.network.risks import BaselineRisk
from counterprior.models.network.structure import Arms, BaselineOn
from counterprior.models.network.trials import Trials
from counterprior.numerics.arrays import Array, floats

MOST_STUDIED = "the most studied"


@dataclass(frozen=True)
class Specification:
    """The model, apart from its priors and its likelihood.

    `population` gives the covariate values, or subgroups, at which effects are stated, and their priors apply.
    `components` is the text that separates the parts of an additive treatment, such as "+".
    `reference` is the control that the evidence settled. Without one it is the arm named like a control, else
    the `comparator` of the table's layout, else the most studied treatment.
    """

    pairwise: bool = False
    reference: str | None = None
    random: bool = True
    baseline_on: BaselineOn = "centre"
    interactions: Literal["shared", "class", "specific"] = "shared"
    population: Mapping[str, float | str] = field(default_factory=dict)
    components: str | None = None
    ratio: bool = False
    comparator: str | None = None
    baseline_risk: BaselineRisk | None = None


class NetworkDesign:
    """A network's parameters.

    `matrix` has a row for each arm, and `effects` for each treatment against the reference.
    """

    def __init__(self, trials: Trials, specification: Specification) -> None:
        self.trials, self.specification = trials, specification
        self.arms = Arms(trials.study, np.full(len(trials.study), 0.5 if specification.random else 0.0))
        self.reference, self.reference_reason = self._choose_reference()
        self.others = [index for index in range(len(trials.treatments)) if index != self.reference]
        self.basic, basis = self._basis()
        self.population = self._population()
        names = self._family("component" if specification.components else "effect", self.basic)
        self.matrix, self.within = basis[trials.treatment], WithinArms.none(len(names))
        self.covariate_of: dict[str, str] = {}
        if trials.covariates:
            self._add_covariates(basis - basis[self.reference])
        self.parameters = [*names, *self.covariate_of]
        self.effects = np.pad(basis - basis[self.reference], ((0, 0), (0, len(self.covariate_of))))

    @property
    def ranked(self) -> list[int]:
        """The reference, then the other treatments from the most studied down."""
        return [self.reference, *(index for index in self.trials.by_evidence if index != self.reference)]

    def name(self, family: str, treatment: int, against: int | None = None) -> str:
        if self.specification.pairwise:
            return family
        labels = self.trials.treatments
        versus = "" if against in (None, self.reference) else f" vs {labels[against or 0]}"
        return f"{family}[{labels[treatment]}{versus}]"

    @cached_property
    def comparisons(self) -> dict[str, tuple[int, int]]:
        """Every pair of treatments once, as (treatment, comparator), those against the reference first."""
        order = [self.reference, *self.others]
        pairs = [(one, other) for place, other in enumerate(order) for one in order[place + 1 :]]
        return {self.name("effect", *pair): pair for pair in pairs}

    @cached_property
    def study_effects(self) -> dict[str, tuple[int, int]]:
        """Every two arms of a study on different treatments, as (comparator's arm, other arm).

        The comparator is the reference or the more studied, so that the order of the rows sets no sign.
        """
        trials, found = self.trials, {}
        place = {treatment: rank for rank, treatment in enumerate(self.ranked)}
        for pair in zip(*self.arms.pairs, strict=True):
            one, other = sorted(map(int, pair), key=lambda arm: place[int(trials.treatment[arm])])
            comparator, treatment = (trials.treatments[trials.treatment[arm]] for arm in (one, other))
            if comparator == treatment:
                continue
            label = trials.studies[trials.study[one]]
            if trials.membership[trials.study[one]].sum() > 2:
                label += f": {treatment} vs {comparator}"
            name, repeat = f"study[{label}]", 1
            while name in found:
                name = f"study[{label} ({(repeat := repeat + 1)})]"
            found[name] = (one, other)
        return found

    def subgroup(self, covariate: str, level: float | str) -> dict[str, float]:
        """The values of a text covariate's 0/1 columns in one of its subgroups."""
        levels, typed = self.trials.levels[covariate], level if isinstance(level, str) else f"{level:g}"
        if (chosen := next((each for each in levels if each.casefold() == typed.casefold()), None)) is None:
            raise InputError(f'"{covariate}" has no subgroup "{typed}". It has {", ".join(levels)}.')
        return {f"{covariate} = {each}": float(each == chosen) for each in levels[1:]}

    def effects_at(self, values: Mapping[str, float]) -> Array:
        """As `effects`, in the population with some covariates set to other values."""
        effects, basis = self.effects.copy(), self.effects[:, : len(self.basic)]
        for covariate, value in values.items():
            slopes = [
                self.parameters.index(name)
                for name, own in self.covariate_of.items()
                if own == covariate and name.startswith("slope")
            ]
            effects[:, slopes] = self._modified(basis) * (value - self.population[covariate])
        return effects

    @property
    def _shares_slopes(self) -> bool:
        return self.specification.interactions == "shared" or self.specification.pairwise

    def _modified(self, basis: Array) -> Array:
        """How much of each of a covariate's slopes there is in every treatment."""
        if self._shares_slopes:
            return floats(basis.any(axis=1))[:, None]
        if self.specification.interactions == "class":
            return floats(np.equal.outer(self.trials.classes, self._slope_owners))
        return basis

    @property
    def _slope_owners(self) -> Sequence[str]:
        """The treatments, components or classes that have a slope. The reference's class has none."""
        if self.specification.interactions != "class":
            return self.basic
        classes = self.trials.classes
        return [name for name in dict.fromkeys(classes) if name != classes[self.reference]]

    def _family(self, family: str, members: Sequence[str]) -> list[str]:
        return [family] if self.specification.pairwise else [f"{family}[{member}]" for member in members]

    def _choose_reference(self) -> tuple[int, str]:
        names, specification = self.trials.treatments, self.specification
        if specification.reference is not None:
            return find_arm(names, specification.reference, "reference"), "as you chose"
        if (control := plain_control(names)) is not None:
            return control, "named like a control"
        if specification.comparator in names:
            return names.index(specification.comparator), "the comparator in this layout"
        if len(names) == 2:
            raise which_control(names[0], names[1], "reference")
        studies = self.trials.membership.sum(axis=0)
        return min(range(len(names)), key=lambda at: (-studies[at], names[at].casefold())), MOST_STUDIED

    def _basis(self) -> tuple[list[str], Array]:
        """The basic parameters, and how much of each there is in every treatment."""
        labels, separator = self.trials.treatments, self.specification.components
        if not separator:
            return [labels[index] for index in self.others], np.eye(len(labels))[:, self.others]
        parts = [[part.strip() for part in label.split(separator) if part.strip()] for label in labels]
        if all(len(some) == 1 for some in parts):
            raise InputError(
                f'no treatment has parts joined by "{separator}", so there are no components to add up.'
            )
        spelling = {part.casefold(): part for some in reversed(parts) for part in some}
        names = [spelling[key] for key in dict.fromkeys(part.casefold() for some in parts for part in some)]
        if (inactive := self._inactive(names)) is not None:
            del names[inactive]
        keys = [[part.casefold() for part in some] for some in parts]
        return names, floats([[some.count(name.casefold()) for name in names] for some in keys])

    def _inactive(self, components: Sequence[str]) -> int | None:
        """The control, which has no effect of its own, whether alone or as a dummy in a combination."""
        # Two unnamed rivals keep a name from counting as a control merely by contrast with another.
        if (control := plain_control([*components, "?", "??"])) is not None:
            return control
        rivals = sorted(name for name in components if plain_control([name, "?", "??"]) == 0)
        if not rivals:
            return None
        reference = self.trials.treatments[self.reference]
        if self.specification.reference is not None and reference in rivals:
            return components.index(reference)
        raise Ambiguous(
            "Which component has no effect of its own? Several are named like a control.",
            {name: f'--reference "{name}"' for name in rivals if name in self.trials.treatments}
            or {"all of them": "them one name"},
        )

    def _population(self) -> dict[str, float]:
        """As stated; otherwise the mean over studies, or zero for a study-level 0/1 covariate."""
        covariates = self.trials.covariates
        stated: dict[str, float | str] = {}
        for name, value in self.specification.population.items():
            stated |= self.subgroup(name, value) if name in self.trials.levels else {name: value}
        for name in stated.keys() - covariates.keys():
            raise InputError(
                f'population has "{name}", which is not a covariate. '
                + suggestion(name, [*self.trials.levels, *covariates])
            )
        for name, value in stated.items():
            if isinstance(value, str):
                raise InputError(f'population gives "{name}" as "{value}", but that covariate is a number.')
        means = {
            name: 0.0
            if np.isin(values, (0, 1)).all()
            else float(np.mean(self.arms.total(values) / self.arms.sizes))
            for name, values in covariates.items()
        }
        return means | {name: float(value) for name, value in stated.items()}

    def _add_covariates(self, basis: Array) -> None:
        """Interactions with treatment. Patient-level trials also need each covariate's own, prognostic, slope."""
        trials, shared, modified = self.trials, self._shares_slopes, self._modified(basis)
        if trials.patients:
            modified = np.column_stack([modified, np.ones(len(modified))])
        for covariate in trials.covariates:
            own = [f"slope[{covariate}: {name}]" for name in self._slope_owners]
            slopes = [f"slope[{covariate}]"] if shared else own
            slopes = ["slope"] if shared and len(trials.covariates) == 1 else slopes
            prognostic = [f"prognostic[{covariate}]"] if trials.patients else []
            self.covariate_of.update(dict.fromkeys([*slopes, *prognostic], covariate))
        centred = [values - self.population[name] for name, values in trials.covariates.items()]
        basic = self.matrix.shape[1]
        self.matrix = np.column_stack(
            [self.matrix, *(modified[trials.treatment] * x[:, None] for x in centred)]
        )
        self.within = WithinArms.none(self.matrix.shape[1])
        if trials.patients:
            rows = np.concatenate(
                [np.kron(arm.root, modified[trials.treatment[arm.arm]]) for arm in trials.patients]
            )
            self.within = WithinArms(
                np.pad(rows, ((0, 0), (basic, 0))),
                np.concatenate([arm.values for arm in trials.patients]),
                np.concatenate([np.full(len(arm.values), trials.study[arm.arm]) for arm in trials.patients]),
            )
