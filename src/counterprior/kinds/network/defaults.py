"""Default priors, in units that suit the effect measure and the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from counterprior.analysis.question import Comparison
from counterprior.analysis.spec import PriorSpec, Spec
from counterprior.inputs.controls import plain_control
from counterprior.inputs.measures import RATIOS
from counterprior.models.network.model import NetworkModel
from counterprior.models.network.outcomes import Counts, Logit
from counterprior.priors.language import PriorLike
from counterprior.priors.network_effects import Exchangeable


def _normal(mean: float, sd: float) -> str:
    return f"normal({mean:.3g}, {sd:.3g})"


@dataclass(frozen=True)
class Defaults:
    model: NetworkModel
    measure: str | None
    comparison: Comparison

    @property
    def unitless(self) -> bool:
        return self.measure in RATIOS or self.measure == "SMD"

    @cached_property
    def unit(self) -> float:
        """The size of a large effect: 1 for log ratios and SMDs, and otherwise the largest in any study."""
        if self.unitless:
            return 1.0
        outcome, (earlier, later) = self.model.trials.outcome, self.model.network.arms.pairs
        errors = np.sqrt(outcome.variance[earlier] + outcome.variance[later])
        return float(
            max(np.abs(outcome.estimate[later] - outcome.estimate[earlier]).max(), np.median(errors))
        )

    def priors(self) -> dict[str, Any]:
        """For every parameter that a prior may leave out. Any prior on the baselines would pull on the effects."""
        design = self.model.design
        priors = {"effect": self._effect(10)}
        if design.specification.random:
            priors["tau"] = f"half_normal({self.unit:.3g})"
        for name, covariate in design.covariate_of.items():
            size = self.unit if name.startswith("slope") else self._level_unit
            priors[name] = _normal(0, 10 * size / self._spread(covariate))
        return priors

    def community(self) -> dict[str, PriorSpec]:
        unit, usual = self.unit, self.priors()
        scaled = "" if self.unitless else f", in units of {unit:.3g}, the largest effect in any study"
        tsd: dict[str, PriorLike] = {"effect": _normal(0, 100 * self._effect_unit)}
        tsd_source = f"The vague priors of NICE DSU Technical Support Document 2{scaled}"
        if self.model.design.specification.baseline_on == "first" and not self.model.trials.relative:
            tsd["baseline"] = self._baseline(100)
        elif not self.model.trials.relative:
            tsd_source += ", without that on each study's first arm"
        members: dict[str, tuple[dict[str, PriorLike], str]]
        if "tau" not in usual:
            members = {
                "Vague": (
                    {"effect": usual["effect"]},
                    f"Default: far wider than any plausible effect{scaled}",
                ),
                "TSD 2": (tsd, tsd_source),
                "Weakly informative": (
                    {"effect": self._effect(2.5)},
                    f"Default: rules out only extreme effects{scaled}",
                ),
            }
        else:
            small = unit / (2 if self.measure in RATIOS else 4)
            members = {
                "Weakly informative": (
                    {"effect": usual["effect"], "tau": usual["tau"]},
                    f"Default: allows even extreme heterogeneity{scaled}",
                ),
                "TSD 2": (tsd | {"tau": f"uniform(0, {5 * unit:.3g})"}, tsd_source),
                "Modest heterogeneity": (
                    {"tau": f"half_normal({small:.3g})"},
                    f"Default: extreme heterogeneity is unlikely{scaled}",
                ),
                "Heavy-tailed": (
                    {"tau": f"half_cauchy({small:.3g})"},
                    f"Default: expects modest heterogeneity, but rules none out{scaled}",
                ),
            }
            if recipe := {"OR": "turner", "SMD": "rhodes"}.get(self.measure or ""):
                source = (
                    f"{recipe.capitalize()} and others (2015): Cochrane meta-analyses of "
                    "any outcome and comparison"
                )
                members["Empirical"] = ({"tau": f"{recipe}('any', 'any')"}, source)
        members |= self._about_the_margin()
        return {name: PriorSpec(on=dict(on), source=source) for name, (on, source) in members.items()}

    def idle_settings(self, spec: Spec) -> list[str]:
        """A warning for `baseline_on`, where stated priors leave it nothing to place."""
        placed = spec.community == "default" or any("baseline" in each.on for each in spec.priors.values())
        if self.model.design.specification.baseline_on == "centre" or not spec.priors or placed:
            return []
        return [
            "baseline_on moved no prior, since none was stated for baseline. That of TSD 2 is normal(0, 100)."
        ]

    def _about_the_margin(self) -> dict[str, tuple[dict[str, PriorLike], str]]:
        """The sceptic and the enthusiast, on each effect against the reference.

        Neither thinks a placebo close to an active reference, and neither has a view on components.
        """
        design, names = self.model.design, self.model.trials.treatments
        if design.specification.components:
            return {}
        control = plain_control(names) if len(names) > 2 else None
        apart = {
            design.name("effect", other): self._effect(10) for other in design.others if other == control
        }
        return {
            name: ({"effect": formula, **apart}, source)
            for name, (formula, source) in self.comparison.margin_priors().items()
        }

    @property
    def _effect_unit(self) -> float:
        """No less than the margin, or a prior centred on no effect would grant non-inferiority by itself."""
        return max(self.unit, abs(self.comparison.boundary))

    def _effect(self, width: float) -> PriorLike:
        """The same for every comparison, so that the choice of reference moves nothing."""
        design, sd = self.model.design, width * self._effect_unit
        if len(design.others) == 1 or design.specification.components:
            return _normal(0, sd)
        return Exchangeable(0, float(f"{sd:.3g}"))

    @property
    def _level_unit(self) -> float:
        levels = self.model.trials.outcome.estimate
        return (
            1.0
            if isinstance(self.model.trials.outcome, Counts)
            else float(max(self.unit, np.abs(levels).max()))
        )

    def _baseline(self, width: float) -> str:
        """A log rate depends on the unit of time, so its prior is centred on the data."""
        outcome = self.model.trials.outcome
        timed = isinstance(outcome, Counts) and not isinstance(outcome, Logit)
        return _normal(round(float(outcome.estimate.mean()), 1) if timed else 0, width * self._level_unit)

    def _spread(self, covariate: str) -> float:
        """A covariate's SD between arms, or between patients if that is larger."""
        trials = self.model.trials
        column = list(trials.covariates).index(covariate)
        within = [
            np.linalg.norm(arm.root[:, column]) * trials.outcome.variance[arm.arm] ** 0.5
            for arm in trials.patients
        ]
        values = trials.covariates[covariate]
        return float(max([values.std() if np.ptp(values) else 0, *within])) or 1.0
