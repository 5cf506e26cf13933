"""What a regression supplies to an analysis."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from counterprior.analysis import effect_priors
from counterprior.analysis.evidence import Evidence
from counterprior.analysis.likelihoods import read_likelihood
from counterprior.analysis.question import MEANINGFUL_BENEFIT, settle_comparison
from counterprior.analysis.spec import LikelihoodSpec, PriorSpec, Spec
from counterprior.analysis.sweep import Sweep
from counterprior.distributions import Normal
from counterprior.distributions.base import LINE, POSITIVE, interval_of
from counterprior.errors import InputError, located
from counterprior.findings import Findings, Label
from counterprior.inputs.files import Files
from counterprior.kinds.regression import description, likelihoods, priors
from counterprior.kinds.regression.keys import RegressionKeys
from counterprior.kinds.regression.reading import read_patients
from counterprior.kinds.regression.rescaled import Rescaled, on_scale_of
from counterprior.models.base import Fit, Likelihood, family_of
from counterprior.models.regression.model import RegressionModel
from counterprior.numerics.arrays import floats
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import parsed, resolve
from counterprior.stages.decision.protocols import DefaultDecision

_ORDER = (
    "effect",
    "ratio",
    "arm",
    "difference",
    "b",
    "sd",
    "cor",
    "sigma",
    "k",
    "r2",
    "intercept",
    "cutpoints",
)
_SUPPORTS = {"sd": POSITIVE, "sigma": POSITIVE, "k": POSITIVE, "gap": POSITIVE, "cor": interval_of(-1, 1)}
_ON_ANY_LINK = ("arm", "difference")
_RESCALED = "_rescaled"  # a hidden quantity, by which a fit shows that its link is not the primary one


def _zampieri(evidence: "RegressionEvidence") -> dict[str, PriorSpec]:
    if evidence.comparison is None:
        raise InputError("Zampieri's priors are for a treatment's effect, and the formula has no treatment.")
    return effect_priors.zampieri_community(evidence.comparison, "difference")


class RegressionEvidence(Evidence):
    """`family` is the primary likelihood's. Every parameter is on the scale of its link."""

    confidential = True
    communities: ClassVar[Mapping[str, Callable[..., dict[str, PriorSpec]]]] = {"zampieri": _zampieri}
    keys: RegressionKeys

    def __init__(self, keys: RegressionKeys, spec: Spec, files: Files) -> None:
        super().__init__(keys, spec, files)
        stated = self._read(spec.likelihoods)
        self.reading = reading = read_patients(keys, self.question, likelihoods.form_of(stated), files)
        self.patients, self.arms = reading.patients, reading.arms.levels if reading.treatment else ()
        self.effects = [name for name in reading.columns.names if family_of(name) == "effect"]
        self.warnings += reading.notes
        self._likelihoods = stated or self._read(self.default_likelihoods())
        self._families = [likelihoods.family_for(each, reading.outcome) for each in self._likelihoods]
        self.family, self._models = self._families[0], dict[str, RegressionModel]()
        self.links_differ = any(each.link != self.family.link for each in self._families)
        self.measure, self.noun = description.measure_of(self.family, reading.outcome.form)
        self.ratio = self.measure != "MD"
        self.unit = priors.unit_of(self.family, self.patients)
        self._require_answerable()
        if self.effects:
            self.comparison = settle_comparison(self.question, self.measure, self.ratio, self._in_points)
            self.direction = self.comparison.direction
            self.comparison.confirm_direction(*self._rough[:2], self._in_points)

    @property
    def title(self) -> str:
        return f"Regression of {self.reading.outcome.name}: {Path(self.keys.data).name}"

    @cached_property
    def parameters(self) -> Sequence[str]:
        names = [each.name for form in self._likelihoods for each in self.model(form).parameters]
        return list(dict.fromkeys([*(["effect"] if self.effects else []), *names]))

    def context(self, parameter: str) -> Context:
        family, scale = family_of(parameter), self.labels()["effect"].analysis_scale
        if family != "effect":
            return Context(
                parameter, scale if family == "b" else "identity", support=_SUPPORTS.get(family, LINE)
            )
        se, size = self._rough[1], float(len(self.patients.y))
        unit = Unit(self.reading.noun, "normal", se * size**0.5)
        return Context("effect", scale, self.measure, better=self.direction, se=se, unit=unit, size=size)

    def default_community(self) -> dict[str, PriorSpec]:
        if self.comparison is None:
            return priors.community_without_arms(self.reading, self.unit)
        estimate, se, bounded = self._rough
        return effect_priors.default_community(self.comparison, estimate, se, bounded=bounded)

    def default_priors(self, stated: Collection[str], likelihood: Likelihood) -> Mapping[str, str]:
        found = self._weak_priors(self.model(likelihood))
        if self.comparison and not set(self.effects) <= set(stated):
            found = {"effect": effect_priors.vague_prior(self.comparison, *self._rough[:2]), **found}
        return {name: text for name, text in found.items() if family_of(name) not in stated}

    def default_likelihoods(self) -> dict[str, LikelihoodSpec]:
        # A margin is on one link's scale, and without arms the links have no quantity in common.
        return likelihoods.default_likelihoods(
            self.reading, other_links=bool(self.arms) and self.question.margin is None
        )

    def model(self, likelihood: Likelihood) -> RegressionModel:
        if (key := f"{likelihood.name}{likelihood.settings}") not in self._models:
            own = likelihoods.family_for(likelihood, self.reading.outcome)
            average = 0.5 if self.reading.outcome.form == "ordinal" else float(self.patients.y.mean())
            if own.link != self.family.link and (self.reading.offset.any() or average <= 0):
                raise InputError(
                    "likelihoods with different links can share no offset, nor an outcome below zero."
                )
            family = on_scale_of(self.family.link, own, average)
            mark = {_RESCALED: lambda draws: floats(1)} if isinstance(family, Rescaled) else {}
            self._models[key] = RegressionModel(self.patients, family, mark)
        return self._models[key]

    def default_decision(self) -> DefaultDecision | None:
        """Between two arms the question is the conclusion, unless a decision is asked for."""
        return (
            DefaultDecision(in_mean=self.family.link == "identity")
            if len(self.arms) > 2 or (self.arms and self.spec.decision)
            else None
        )

    def reported(self, fit: Fit) -> Sequence[str]:
        shown = _ON_ANY_LINK if _RESCALED in fit and self.arms else _ORDER
        names = [name for name in fit.names if family_of(name) in shown]
        return sorted(names, key=lambda name: _ORDER.index(family_of(name)))

    def headline(self, fit: Fit) -> Sequence[str]:
        asked = parsed(self.question.conclusion).names if self.question.conclusion else ()
        return self.effects or [name for name in (*asked, *self.parameters) if name in fit][:1]

    def checked(self, fit: Fit) -> Sequence[str]:
        """The headline, and whatever the analyst put a prior on. The groups' SD counts where it sets the precision."""
        stated = {name for member in self.spec.priors.values() for name in member.on}
        if groups := self.patients.groups:
            shared = len(set(zip(groups.index, self.reading.arms.codes, strict=True))) > len(
                set(groups.index)
            )
            stated |= set(groups.parameters[1:2] or (() if shared else groups.parameters))
        stated |= {"difference"} if self.links_differ and self.reading.is_small else set()
        own = [name for name in fit.names if {name, family_of(name)} & stated]
        return list(dict.fromkeys([*self.headline(fit), *own]))

    def same_under_every_likelihood(self, quantity: str) -> bool:
        if family_of(quantity) in ("sigma", "r2"):
            return False
        return (
            not self.links_differ or family_of(quantity) in _ON_ANY_LINK or quantity in self.spec.quantities
        )

    def labels(self) -> Mapping[str, Label]:
        return description.labels(self.reading, self.noun, self.ratio, {each.link for each in self._families})

    def subject(self) -> str:
        return description.subject(self.reading)

    def opening(self) -> str:
        return f"{super().opening() or f'{self.subject()}.'} {description.analysed(self.reading)}"

    def statements(self) -> Mapping[str, str]:
        """Among several arms no one statement is the conclusion."""
        found: dict[str, str] = {}
        subject = "ratio" if self.ratio else "effect"
        if self.comparison is None or len(self.arms) == 2:
            return self.comparison.statements(subject) if self.comparison else {}
        for arm in self.arms[1:]:
            own = self.comparison.statements(f"{subject}[{arm!r}]")
            kept = [next(iter(own)), *([MEANINGFUL_BENEFIT] if MEANINGFUL_BENEFIT in own else [])]
            found |= {
                f"{title} of {arm}" if self.direction else f"{title} for {arm}": own[title] for title in kept
            }
        return found

    def describe(self, findings: Findings) -> None:
        description.describe(self.reading, self.keys.formula, findings)
        if self.links_differ:
            findings.describe_method(
                "A likelihood with another link took the same priors, carried to its scale at the average outcome. "
                "It is compared on the arms' means; its probability of passing a threshold on the effect, other "
                "than no effect, is approximate."
            )

    def _read(self, stated: Mapping[str, LikelihoodSpec]) -> list[Likelihood]:
        dials, found = {name: floats(dial.value) for name, dial in self.spec.dials.items()}, []
        for name, each in stated.items():
            with located(f'likelihood "{name}"'):
                found.append(read_likelihood(each.model, dials))
        return found

    def _in_points(self, key: str, share: float) -> str | None:
        """A threshold in percentage points is a statement about `difference`."""
        if self.reading.outcome.form != "binary":
            return None
        name = "difference" if len(self.arms) == 2 else f"difference[{self.arms[1]!r}]"
        flag, limit = ("conclusion", share) if key == "margin" else ("probability", -share)
        sides = {"lower": f"< {limit:g}", "higher": f"> {-limit:g}"}
        stated = [
            f'--{flag} "{name} {side}"' for way, side in sides.items() if self.question.better in (way, None)
        ]
        return f"{' or '.join(stated)} in its place"

    def _weak_priors(self, model: RegressionModel) -> dict[str, str]:
        needed = {name for each in model.parameters for name in (each.name, family_of(each.name))}
        others = priors.other_priors(self.reading, self.patients, self.family)
        return priors.coefficient_priors(self.reading, self.unit) | {
            n: others[n] for n in others if n in needed
        }

    @cached_property
    def _rough(self) -> tuple[float, float, bool]:
        """The largest effect and the average SE under a very wide prior, and whether the data alone bound them."""
        model = self.model(self._likelihoods[0])
        weak = {name: resolve(text) for name, text in self._weak_priors(model).items()}
        for width in 10, 2.5:
            effects = model.fit(weak | {"effect": Normal(0, width * self.unit)}).marginals(self.effects)
            if effects.sd.max() < 2 * self.unit:
                break
        return float(max(effects.mean, key=abs)), float(effects.sd.mean()), width == 10

    def _require_answerable(self) -> None:
        """Every key has an effect, or is refused."""
        question, keys = self.question, self.keys
        about_arms = {
            key: getattr(question, key)
            for key in ("better", "meaningful", "target", "margin", "baseline_risk")
        }
        for key, value in (about_arms | {"control": keys.control, "subgroups": keys.subgroups}).items():
            if value is not None and not self.arms:
                raise InputError(
                    f"{key} is about a treatment, and the formula has none. Name its column with --treatment; or for "
                    'a coefficient, state a conclusion such as "b[age] < 0".'
                )
        if question.baseline_risk is not None and not (self.reading.outcome.form == "binary" and self.ratio):
            raise InputError("baseline_risk is for a binary outcome, under a logit or cloglog link.")
        if keys.subgroup_spread is not None and not keys.subgroups:
            raise InputError("subgroup_spread needs subgroups.")


RegressionSweep = Sweep[RegressionEvidence, RegressionModel]
