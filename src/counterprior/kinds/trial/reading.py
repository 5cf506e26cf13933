"""The keys of a trial's `[evidence]`, read into an estimate and, where they are given, two arms."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from counterprior.analysis.arm import Arm
from counterprior.analysis.schema import validate
from counterprior.analysis.spec import Spec
from counterprior.errors import InputError, located
from counterprior.inputs import pasted
from counterprior.inputs.controls import plain_control, which_control
from counterprior.inputs.measures import NAMES
from counterprior.kinds.trial import doubts
from counterprior.kinds.trial.keys import TrialKeys
from counterprior.kinds.trial.thresholds import in_analysis_units
from counterprior.models.trial.summary import is_ratio
from counterprior.numerics.contrasts import contrast_of_counts, standardised_difference

# The measures that suit each kind of arm; the first is used when none is named.
_MEASURES = {"binomial": ("OR", "RR", "RD", "HR"), "poisson": ("IRR",), "normal": ("MD", "SMD")}
_FORMS = (
    "give result; or measure with estimate, lower and upper; or measure with se and estimate (a difference) or "
    "log_estimate (a ratio); or treatment and control."
)


@dataclass(frozen=True)
class Reading:
    """`y` and `se` are on the analysis scale. For arms they are the large-sample ones."""

    measure: str
    name: str
    y: float
    se: float
    se_from: str
    n: float | None = None
    arms: tuple[Arm, Arm] | None = None
    published: pasted.Estimate | None = None
    warnings: tuple[str, ...] = ()
    names: tuple[str, str] | None = (
        None  # of the treatment and the control, where the text plainly gives both
    )

    @property
    def ratio(self) -> bool:
        return is_ratio(self.measure)

    @property
    def has_counts(self) -> bool:
        return self.arms is not None and self.arms[0].family != "normal"

    @property
    def bounded(self) -> bool:
        """Whether the data alone bound the effect, as they do not bound a ratio when a cell is empty."""
        return not (
            self.ratio and self.has_counts and any(arm.events in (0, arm.n) for arm in self.arms or ())
        )

    def approximation(self, correction: float | None) -> tuple[float, float]:
        """The estimate and its SE, with `correction` added to every cell."""
        return _contrast(self.measure, self.arms, correction) if self.arms else (self.y, self.se)


def read_trial(keys: TrialKeys, spec: Spec) -> tuple[Reading, Spec]:
    """The trial's result, and `spec` with its thresholds on the result's scale.

    What `spec` asks decides whether a doubt about that scale is worth a question.
    """
    given = keys.model_fields_set - {"measure", "n", "control_name", "planned_per_arm", "information", "pick"}
    measure = pasted.read_measure(keys.measure) if keys.measure else None
    if keys.result is not None and len(given) == 1:
        found = pasted.read_result(keys.result, measure, keys.control_name, keys.pick)
        spec = in_analysis_units(spec, found, measure)
        return _from_text(found, found.passage or keys.result, measure, keys.control_name, keys.n, spec), spec
    if keys.pick is not None:
        raise InputError("pick chooses among the results in a pasted text. Leave it out.")
    if keys.treatment and keys.control and len(given) == 2:
        spec = in_analysis_units(spec, None, measure)
        return _from_arms(measure, (keys.treatment, keys.control), keys.n, spec), spec
    with located("evidence"):
        return _from_estimate(_stated_estimate(keys, measure, given), keys.n, spec), spec


def _from_text(
    found: pasted.Estimate | pasted.Counts,
    text: str,
    measure: str | None,
    control: str | None,
    n: float | None,
    spec: Spec,
) -> Reading:
    if isinstance(found, pasted.Estimate):
        reading = _from_estimate(found, n, spec)
    else:
        first, second = (
            validate(Arm, {"events": events, "n": size})
            for events, size in zip(found.events, found.n, strict=True)
        )
        reading = _from_arms(measure or found.measure, (first, second), n, spec, found.warnings)
    names, margin = found.names or (), spec.question.margin is not None
    if control is None and plain_control(names) != plain_control(names, margin=margin):
        raise which_control(*names)
    doubts.confirm_better(found, text, spec)
    doubts.confirm_favoured(found, reading.y, text, control, spec)
    warnings = reading.warnings
    if spec.question.margin is None and re.search(r"(?i)non.?inferior", text):
        warnings = (*warnings, "The text speaks of non-inferiority, which is tested only if you give margin.")
    plain = found.names and pasted.plainly_named(found.names, text)
    return replace(reading, names=found.names if plain else None, warnings=warnings)


def _stated_estimate(keys: TrialKeys, measure: str | None, given: set[str]) -> pasted.Estimate:
    if "level" in given and given & {"result", "se", "treatment", "control"}:
        raise InputError(
            "the interval's level goes with lower and upper, and would have no effect here. Leave it out; "
            'in a pasted result, write it as "99% CI".'
        )
    if given and not given & {"result", "treatment", "control"} and measure is None:
        raise InputError("say which measure these numbers are: OR, RR, HR, IRR, RD, MD or SMD.")
    if (
        measure
        and keys.estimate is not None
        and keys.lower is not None
        and keys.upper is not None
        and len(given - {"level"}) == 3
    ):
        return pasted.estimate_from_interval(measure, keys.estimate, keys.lower, keys.upper, keys.level)
    if measure and keys.se is not None and len(given) == 2:
        needed, value = (
            ("log_estimate", keys.log_estimate) if is_ratio(measure) else ("estimate", keys.estimate)
        )
        if value is None:
            raise InputError(
                f"with se, the {NAMES[measure]} needs {needed}, so that both are on the same scale. Or give its limits."
            )
        return pasted.estimate_from_se(measure, value, keys.se)
    raise InputError(f"{_FORMS} Found {', '.join(sorted(given)) or 'none of these'}.")


def _from_estimate(found: pasted.Estimate, n: float | None, spec: Spec) -> Reading:
    doubts.confirm_unit(found, spec)
    doubts.confirm_shape(found, spec)
    return Reading(
        found.measure, found.name, found.y, found.se, found.se_from, n, None, found, tuple(found.warnings)
    )


def _from_arms(
    measure: str | None, arms: tuple[Arm, Arm], n: float | None, spec: Spec, warnings: tuple[str, ...] = ()
) -> Reading:
    family = arms[0].family
    if arms[1].family != family:
        raise InputError(
            f"the arms must be of one kind, but are {arms[0].in_words()} and {arms[1].in_words()}."
        )
    suited = _MEASURES[family]
    if measure is not None and measure not in suited:
        raise InputError(f"{measure} cannot be had from {arms[0].in_words()}. Use {' or '.join(suited)}.")
    if measure == "SMD" and arms[0].size + arms[1].size < 4:
        raise InputError("a standardised mean difference needs at least four patients.")
    if measure is None and family == "binomial":
        doubts.confirm_odds_ratio(arms, spec)
        warnings = (
            *warnings,
            "No measure was named, so the effect is an odds ratio. Name RR, RD or HR for another.",
        )
    measure = measure or suited[0]
    if family != "poisson":
        total = arms[0].size + arms[1].size
        if n not in (None, total):
            raise InputError(f"n is {n:g}, but the arms hold {total:g} patients. Leave n out.")
        n = total
    return Reading(measure, NAMES[measure], *_contrast(measure, arms, None), "arms", n, arms, None, warnings)


def _contrast(measure: str, arms: tuple[Arm, Arm], correction: float | None) -> tuple[float, float]:
    events, means, sds, sizes = (
        np.array([getattr(arm, key) for arm in arms], float) for key in ("events", "mean", "sd", "size")
    )
    if measure == "SMD":
        return standardised_difference(means, sds, sizes)
    if measure == "MD":
        return float(means[0] - means[1]), math.sqrt((sds**2 / sizes).sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        y, se = contrast_of_counts(measure, events, sizes, correction)
    if not (math.isfinite(y) and 0 < se < math.inf):
        raise InputError(
            "the correction of normal() must be above zero when a cell is empty, and never negative."
        )
    return y, se
