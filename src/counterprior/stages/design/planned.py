"""A planned trial: its parameters, the arms that inform them, and its success criteria."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from counterprior.distributions import Distribution, Flat, Normal
from counterprior.distributions.base import POSITIVE, UNIT
from counterprior.distributions.links import IDENTITY, MEASURE_LINKS, Link
from counterprior.distributions.parts import LINK_OF, is_conjugate
from counterprior.errors import Ambiguous, InputError, located, suggestion
from counterprior.findings import Label, wording
from counterprior.formulas import Formula
from counterprior.inputs.files import Files
from counterprior.inputs.measures import NAMES
from counterprior.inputs.pasted import read_measure
from counterprior.numerics.arrays import floats
from counterprior.priors.approximation import WORKING_ERROR, conjugate_stand_in
from counterprior.priors.context import LIKE_TRIALS, Context, Unit
from counterprior.simulation.design.arms import Arm, BinaryArm, Criterion, NormalArm, RateArm
from counterprior.simulation.design.boundary import Design
from counterprior.stages.design.layout import Layout, PlannedArm

_PARAMETERS = {"binary": "risk", "count": "rate", "normal": "mean", "survival": "effect"}
_MEASURES = {"binary": ("RD", "OR", "RR"), "count": ("IRR",), "normal": ("MD",)}
_KEYS = {"binary": [{"n"}], "count": [{"exposure"}], "normal": [{"n", "sd"}, {"se"}, {"n", "se"}]}


@dataclass(frozen=True)
class PlannedTrial:
    """`arms` have no priors yet, and the treatment comes first. `link` is the scale of the effect.

    `labels` has one for each parameter, and one for "effect": the quantity whose bias is reported.
    """

    arms: Mapping[str, Arm]
    contexts: Mapping[str, Context]
    labels: Mapping[str, Label]
    link: Link
    files: Files
    warnings: list[str]

    @property
    def parameters(self) -> Sequence[str]:
        return list(self.arms)

    @property
    def two_arms(self) -> bool:
        return len(self.arms) == 2

    @property
    def sizes(self) -> list[float]:
        """Of each arm; 1 for one that has only a standard error."""
        return [self.contexts[name].size or 1 for name in self.arms]

    @property
    def size_unit(self) -> str | None:
        """What the sizes count, unless an arm has only a standard error."""
        units = {context.unit.name if context.unit else LIKE_TRIALS for context in self.contexts.values()}
        return None if LIKE_TRIALS in units else units.pop()

    @property
    def has_whole_sizes(self) -> bool:
        return self.size_unit in ("patients", "events")

    def context(self, parameter: str) -> Context:
        return replace(self.contexts[parameter], files=self.files, warnings=self.warnings)

    def require_parameter(self, name: str) -> None:
        if name not in self.arms:
            hint = ' For a prior on the effect, give outcome = "normal", measure and se.'
            advice = hint if name == "effect" else ""
            raise InputError(
                f'there is no parameter "{name}" to put a prior on. {suggestion(name, self.arms)}{advice}'
            )

    def admit(self, parameter: str, prior: Distribution) -> Distribution:
        return self.arms[parameter].observing(floats(0)).admit(prior)

    def design(self, priors: Mapping[str, Distribution], criteria: Sequence[Criterion]) -> Design:
        arms = [replace(arm, prior=self._conjugate(name, priors[name])) for name, arm in self.arms.items()]
        return Design(arms[0], arms[1] if self.two_arms else None, criteria)

    def _conjugate(self, parameter: str, stated: Distribution) -> Distribution:
        family, prior = self.arms[parameter].family, self.admit(parameter, stated)
        if is_conjugate(prior, family) or (family is Normal and isinstance(prior, Flat)):
            return prior
        if not prior.proper:
            raise InputError(f"{stated} is improper. Use a proper prior, flat() or jeffreys().")
        found = conjugate_stand_in(LINK_OF[family].of(prior), family)
        if found.error > 5 * WORKING_ERROR:
            self.warnings.append(
                f"For the design, the prior on {parameter} was replaced by a mixture of {family.name}() priors, "
                f"whose probabilities differ from its own by up to {found.error:.1g}."
            )
        return found.parts.distribution()

    def criterion(self, statement: Formula, certainty: float) -> Criterion:
        """Read one quantity against one number, such as "ratio < 1"."""
        tree = statement.tree
        if not (
            isinstance(tree, ast.Compare)
            and len(tree.ops) == 1
            and isinstance(tree.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
            and len(statement.names) == 1
            and isinstance(tree.left, ast.Name) != isinstance(tree.comparators[0], ast.Name)
        ):
            raise InputError(
                f'"{statement.text}" must set one quantity against one number, as in "difference > 0". '
                "For a range, give a criterion for each end."
            )
        name_first = isinstance(tree.left, ast.Name)
        value = float(Formula(statement.text, tree.comparators[0] if name_first else tree.left).numbers())
        above = isinstance(tree.ops[0], ast.Gt | ast.GtE) == name_first
        name, ratio = statement.names[0], self.labels["effect"].scale == "log"
        known = ["difference", "effect"] if self.two_arms else self.parameters
        if name not in (known := [*known, "ratio"] if ratio else known):
            advice = "Name the measure in [design]." if name == "ratio" else suggestion(name, known)
            raise InputError(f'"{name}" in "{statement.text}" is not a quantity of this design. {advice}')
        if name == "ratio":
            value = self.effect_of(value, "the ratio")
        elif name == "effect" and ratio and _looks_like_a_ratio(statement, value):
            sign = ">" if above else "<"
            raise Ambiguous(
                f'Is {value:g} in "{statement.text}" a ratio or its logarithm? The effect is the logarithm.',
                {
                    f"a ratio of {value:g}": f'"ratio {sign} {value:g}"',
                    "its logarithm": f'"ratio {sign} exp({value:g})"',
                },
            )
        elif not self.two_arms:
            self.require_possible(floats(value), "the threshold")
        if not ratio or name == "difference":
            risks = (
                isinstance(self.arms.get("control"), BinaryArm)
                or self.contexts[self.parameters[0]].measure == "RD"
            )
            if not abs(value) < (1 if risks else np.inf):
                advice = f" Write {value / 100:g} for {value:g} percentage points." if risks else ""
                raise InputError(f'the threshold in "{statement.text}" is not a possible difference.{advice}')
        return Criterion(value, certainty, above, IDENTITY if name == "difference" else self.link)

    def effect_of(self, reported: float, what: str) -> float:
        """An effect, or a value of the single parameter, from the reported scale."""
        label = self.labels["effect"]
        measure = "RD" if self.two_arms and label.percent else self.contexts[self.parameters[0]].measure
        return float(Context(scale=label.analysis_scale, measure=measure).to_analysis_scale(reported, what))

    def is_possible(self, values: np.ndarray) -> np.ndarray:
        lower, upper = self.contexts[self.parameters[-1]].support
        return np.asarray((values > lower) & (values < upper))

    def require_possible(self, values: np.ndarray, what: str) -> None:
        lower, upper = self.contexts[self.parameters[-1]].support
        for value in np.atleast_1d(values)[~np.atleast_1d(self.is_possible(values))]:
            raise InputError(f"{what} is {value:g}, but must lie strictly between {lower:g} and {upper:g}.")

    def opening(self, criteria: Sequence[Criterion]) -> str:
        """The summary's first words: what is set against what, and which way success lies."""
        title, sides = self.labels["effect"].title.lower(), {each.above for each in criteria}
        if "effect" in self.arms or self.two_arms:
            subject = f"Treatment against control, with {self.in_words()}"
        else:
            subject = f"One arm, with {self.in_words()}"
        if len(sides) == 2:
            return f"{subject}, where success needs the {title} to lie between limits."
        return f"{subject}, where a {'higher' if sides.pop() else 'lower'} {title} is better."

    def in_words(self) -> str:
        sizes = []
        for name, arm in self.arms.items():
            context = self.contexts[name]
            if isinstance(arm, RateArm):
                size = f"an exposure of {wording.given(arm.size)}"
            elif context.size and context.unit and context.unit.name == "patients":
                size = wording.counted(round(context.size), "patient")
            elif context.size and context.unit and context.unit.name == "events":
                size = wording.counted(round(context.size), "event")
            else:
                assert isinstance(arm, NormalArm)
                size = f"a standard error of {wording.number(arm.se)}"
            sizes.append(f"{size} on {name}" if self.two_arms else size)
        return wording.listing(sizes)


def _looks_like_a_ratio(statement: Formula, value: float) -> bool:
    """A round number that is usual as a ratio, and would be a very large effect as a logarithm."""
    return value >= 0.5 and value == round(value, 2) and not statement.calls


def plan_trial(layout: Layout, names: set[str], files: Files) -> PlannedTrial:
    """`names` are the quantities that the success criteria speak of, which may imply the measure."""
    measure = read_measure(layout.measure) if layout.measure else None
    planned: dict[str, PlannedArm]
    if layout.outcome == "survival":
        if measure not in (None, "HR"):
            raise InputError(f"{measure} cannot be had from a survival outcome. Use HR.")
        planned, measure = {"effect": layout}, "HR"
    elif layout.treatment and layout.control:
        planned = {"treatment": layout.treatment, "control": layout.control}
        suited = _MEASURES[layout.outcome]
        if measure is None and len(suited) > 1 and names & {"effect", "ratio"}:
            raise InputError(f"say which measure the effect is: {wording.listing(suited, joiner='or')}.")
        if measure not in (None, *suited):
            raise InputError(
                f"{measure} cannot be had from a {layout.outcome} outcome. Use {' or '.join(suited)}."
            )
        if layout.sd and all(arm.sd or arm.se for arm in planned.values()):
            raise InputError("design: sd is not used, since each arm has its own sd or se. Leave it out.")
        if layout.outcome != "count" or names - {"difference"}:
            measure = measure or suited[0]
    elif measure and layout.outcome != "normal":
        raise InputError('a measure needs two arms; or outcome = "normal" with the se of its estimate.')
    elif measure in ("MD", "SMD") and layout.sd and layout.n:
        raise Ambiguous(
            f"Is the sd, {layout.sd:g}, that of patients in two arms, or of the estimate from one patient?",
            {
                "two arms": "each its size, as in treatment = { n = … } and control = { n = … }",
                "one estimate": f"se = {layout.sd / layout.n**0.5:.4g} in place of sd",
            },
        )
    else:
        planned = {"effect" if measure else _PARAMETERS[layout.outcome]: layout}
    link = MEASURE_LINKS[measure] if measure else IDENTITY
    title = NAMES[measure].capitalize() if measure else "Rate difference"
    effect = Label(title, "identity" if link is IDENTITY else "log", percent=measure == "RD")
    arms, contexts, labels = {}, {}, {}
    for name, stated in planned.items():
        with located("design" if stated is layout else f"design.{name}"):
            arms[name], contexts[name] = _arm(name, layout, stated)
        where = f" in the {name} arm" if len(planned) == 2 else ""
        labels[name] = Label(
            f"{_PARAMETERS[layout.outcome].capitalize()}{where}", percent=layout.outcome == "binary"
        )
    if "effect" in planned:
        contexts["effect"] = replace(contexts["effect"], scale=effect.analysis_scale, measure=measure)
    labels["effect"] = effect if len(planned) == 2 or measure else labels[_PARAMETERS[layout.outcome]]
    return PlannedTrial(arms, contexts, labels, link if len(planned) == 2 else IDENTITY, files, [])


def _arm(name: str, layout: Layout, stated: PlannedArm) -> tuple[Arm, Context]:
    if layout.events:
        # The variance of a log hazard ratio near 1 (Schoenfeld 1981).
        ratio = layout.allocation or 1
        per_event = (1 + ratio) / ratio**0.5
        error = per_event / layout.events**0.5
        events = Unit("events", "normal", per_event)
        return NormalArm(Flat(), error), Context(name, se=error, unit=events, size=layout.events)
    sd = stated.sd or (None if stated.se else layout.sd)
    given = {
        key
        for key, value in (("n", stated.n), ("exposure", stated.exposure), ("sd", sd), ("se", stated.se))
        if value
    }
    if given not in _KEYS[layout.outcome]:
        wanted = ", or ".join(" and ".join(sorted(keys)) for keys in _KEYS[layout.outcome][:2])
        raise InputError(
            f"a {layout.outcome} outcome needs {wanted}. Found {wording.listing(sorted(given)) or 'nothing'}."
        )
    if stated.n is not None and stated.n != round(stated.n):
        raise InputError(f"n is {stated.n:g}, but must be a whole number.")
    size = stated.n or stated.exposure or 1
    if layout.outcome == "binary":
        return BinaryArm(Flat(), size), Context(
            name, support=UNIT, unit=Unit("patients", "binomial"), size=size
        )
    if layout.outcome == "count":
        unit = Unit("units of exposure", "poisson")
        return RateArm(Flat(), size), Context(name, support=POSITIVE, unit=unit, size=size)
    se = stated.se or (sd or 0) / size**0.5
    unit = Unit("patients" if stated.n else LIKE_TRIALS, "normal", se * size**0.5)
    return NormalArm(Flat(), se), Context(name, se=se, unit=unit, size=size)
