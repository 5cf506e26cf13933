"""The ladder of borrowing: one source of evidence, trusted from not at all to completely."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from counterprior.analysis.spec import PriorSpec
from counterprior.distributions import Beta, Distribution, Gamma, Normal
from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.files import Files
from counterprior.options import Where, asking_for_keywords
from counterprior.priors.arguments import Number
from counterprior.priors.context import Context
from counterprior.priors.language import resolve

NO_BORROWING = "No borrowing"

# The default SD of the bias, as a share of a large between-study SD.
_BIAS_SHARE = 0.5
_OTHER_ARM = {"control": "treatment", "treatment": "control"}

Setting = Distribution | str | dict[str, Any] | None


class Study(Protocol):
    """What a ladder needs to know of the evidence, or of a planned trial."""

    @property
    def files(self) -> Files: ...

    @property
    def warnings(self) -> list[str]: ...

    @property
    def parameters(self) -> Sequence[str]: ...

    def context(self, parameter: str) -> Context: ...

    def require_parameter(self, name: str) -> None: ...


def reference_prior(context: Context) -> str:
    """The prior of a parameter that borrows nothing."""
    family = context.unit.family if context.unit else None
    return {"binomial": "beta(1, 1)", "poisson": "jeffreys()"}.get(family or "", "flat()")


def ladder(
    evidence: Study,
    source: str | Distribution,
    on: str | None = None,
    *,
    discount: float = 0.5,
    bias: float | None = None,
    vague: Distribution | None = None,
    vague_weight: float = 0.2,
    mean: Distribution | None = None,
    tau: Distribution | None = None,
    arm: str | None = None,
    columns: dict[str, str] | None = None,
    sheet: str | None = None,
    measure: str | None = None,
    where: dict[str, str | float | list[str]] | None = None,
) -> dict[str, PriorSpec]:
    """`source` is a file of earlier studies, or one earlier result as a prior. `on` is the parameter.

    `bias` is the SD of the source's bias on the link scale; the other settings are those of the recipes.
    """
    from counterprior.borrowing.recipes import history_in

    parameter = on or _borrowed_parameter(evidence, source, arm, columns, sheet, where)
    evidence.require_parameter(parameter)
    context = replace(evidence.context(parameter), files=evidence.files, warnings=evidence.warnings)
    if isinstance(source, str):
        history = history_in(context, source, arm, columns, sheet, measure, where)
        choices: dict[str, Setting] = {
            "arm": arm,
            "columns": columns,
            "sheet": sheet,
            "measure": measure,
            "where": where,
        }
        whole = _call("pooled", source, **choices)
        hierarchical = _call("historical", source, mean=mean, tau=tau, **choices)
        spread, origin = history.usual_spread, f"{len(history.names)} earlier studies in {source}"
    else:
        whole, origin = format(source, ".12g"), "The earlier result"
        has_tau = tau is not None or context.scale == "log"
        hierarchical = (
            _call("historical", source, mean=mean, tau=tau) if isinstance(source, Normal) and has_tau else ""
        )
        unused = {"arm": arm, "columns": columns, "sheet": sheet, "measure": measure, "where": where}
        for name, value in (unused if hierarchical else unused | {"mean": mean, "tau": tau}).items():
            if value is not None:
                raise InputError(f"{name} has no effect on a ladder from {source}. Leave it out.")
        on_log_scale = isinstance(source, Beta | Gamma) or context.scale != "identity"
        spread = 0.5 if on_log_scale else None
    full = resolve(whole, context)
    if bias is None:
        bias = float(f"{_BIAS_SHARE * spread if spread else float(full.sd):.3g}")
    wide = format(vague or vague_part(full, context), ".12g")
    rungs = {
        NO_BORROWING: (reference_prior(context), "The new data alone"),
        "Robust mixture": (
            f"robust({hierarchical if isinstance(source, str) else whole}, {wide}, vague_weight={vague_weight:.12g})",
            f"{origin}, with a {vague_weight:.0%} chance of being irrelevant",
        ),
        "Hierarchical": (hierarchical, f"{origin}, as exchangeable with this one"),
        "Bias-adjusted": (
            f"biased({whole}, 0, {bias:.12g})",
            f"{origin}, allowing for a bias with SD {bias:g}",
        ),
        "Normalised power prior": (
            f"normalised_power({whole})",
            f"{origin}, with a uniform prior on the discount",
        ),
        "Power prior": (f"discount({whole}, {discount:.12g})", f"{origin}, at {discount:.0%} of full weight"),
        "Full pooling": (whole, f"{origin}, at full weight"),
    }
    if not isinstance(full, Beta | Gamma | Normal):
        del rungs["Normalised power prior"]
    # The arms are independent, so that only the one that borrows differs between the rungs.
    other = (
        {_OTHER_ARM[parameter]: reference_prior(context)}
        if _OTHER_ARM.get(parameter) in evidence.parameters
        else {}
    )
    return {
        name: PriorSpec(on={parameter: text, **other}, source=why)
        for name, (text, why) in rungs.items()
        if text
    }


def vague_part(informative: Distribution, context: Context) -> Distribution:
    """A prior worth about one observation: uniform for a risk, and centred on no effect for an effect."""
    family = context.unit.family if context.unit else "normal"
    if family == "binomial":
        return Beta(1, 1)
    if family == "poisson":
        return Gamma(1, _rounded(1 / informative.median))
    lower, centre, upper = informative.quantiles([0.16, 0.5, 0.84])
    known = context.unit is not None and context.unit.name in ("patients", "events")
    sd = context.unit.sd if context.unit and known else None
    sd = sd or 10 * max(context.se or 0, (upper - lower) / 2)
    centre = 0 if context.measure else np.round(centre, 2 - int(np.floor(np.log10(sd))))
    return Normal(centre, _rounded(sd))


def _rounded(value: Number) -> float:
    return float(f"{float(value):.3g}")


def _borrowed_parameter(
    evidence: Study,
    source: str | Distribution,
    arm: str | None,
    columns: dict[str, str] | None,
    sheet: str | None,
    where: Where | None,
) -> str:
    """The control arm when the source describes single arms that may be controls; else the main parameter."""
    from counterprior.borrowing.choosing import names_a_control, treatments_of
    from counterprior.borrowing.sources import holds_single_arms, picks_one_arm
    from counterprior.inputs.table import read_table

    if not evidence.parameters:
        raise InputError("say which parameter borrows, as in on='effect'.")
    main, *rest = evidence.parameters
    if main == "arm":
        arms = sorted(name for name in rest if name.startswith("arm["))
        readings = {name[4:-1]: f"on={name!r}" for name in arms}
        raise Ambiguous("Which arm borrows?", readings | {"every arm": "on='arm'"})
    if "control" not in rest:
        return main
    names: list[str] = []
    if isinstance(source, str):
        with asking_for_keywords():
            table = read_table(evidence.files.locate(source), columns, sheet, where)
        is_arm = holds_single_arms(table, picks_one_arm(columns))
        names = [arm] if arm else sorted(set(treatments_of(table)) - {""})
    else:
        is_arm = isinstance(source, Beta | Gamma)
    # A design has only its arms, so two-arm trials lend it their controls.
    if not is_arm and main != "treatment":
        return main
    if (is_arm or arm) and names and not any(map(names_a_control, names)):
        raise Ambiguous(
            f'Which arm borrows from the earlier arms on "{names[0]}"? The name does not say.',
            {f"the {name} arm": f"on={name!r}" for name in _OTHER_ARM},
        )
    if not is_arm and not isinstance(source, str):
        raise Ambiguous(
            f"Which arm borrows from {source}? Two arms take no prior on their effect.",
            {f"the {name} arm": f"on={name!r}" for name in _OTHER_ARM},
        )
    return "control"


def _call(recipe: str, source: str | Distribution, **settings: Setting) -> str:
    named = [
        f"{name}={value!r}" if isinstance(value, str | dict) else f"{name}={value:.12g}"
        for name, value in settings.items()
        if value is not None
    ]
    return f"{recipe}({', '.join([repr(source) if isinstance(source, str) else format(source, '.12g'), *named])})"
