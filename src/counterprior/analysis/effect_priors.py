"""Ready communities of priors for one treatment effect. Its estimate and SE are on the analysis scale."""

from counterprior.analysis.arm import vague_normal
from counterprior.analysis.question import Comparison
from counterprior.analysis.spec import PriorSpec
from counterprior.analysis.sweep import Sweep
from counterprior.errors import InputError
from counterprior.findings import Findings, wording
from counterprior.priors.language import parsed

_VAN_ZWET = "van Zwet E, et al. NEJM Evidence 2024;3(1). doi:10.1056/EVIDoa2300003"
_SPIEGELHALTER = (
    "Spiegelhalter DJ, Abrams KR, Myles JP. Bayesian Approaches "
    "to Clinical Trials and Health-Care Evaluation. Wiley, 2004."
)
_ZAMPIERI = "Zampieri FG, et al. Am J Respir Crit Care Med 2021;203:543-552. doi:10.1164/rccm.202006-2381CP"
_CITATIONS = {"cochrane": _VAN_ZWET, "sceptical": _SPIEGELHALTER, "enthusiastic": _SPIEGELHALTER}
_ZAMPIERI_SOURCE = "Zampieri et al. 2021"

# For each strength: the SD of the neutral prior, and the others' chance of an effect in the opposite direction.
_ZAMPIERI_STRENGTHS = {"weak": (5, 0.30), "moderate": (0.355, 0.15), "strong": (0.205, 0.05)}


def vague_prior(comparison: Comparison, estimate: float, se: float) -> str:
    """A wide prior, centred on what the conclusion must clear, so that it gives the conclusion even odds."""
    centre = comparison.boundary
    return f"normal({centre:.6g}, 1)" if comparison.ratio else vague_normal(estimate, se, centre)


def default_community(
    comparison: Comparison, estimate: float, se: float, *, bounded: bool = True
) -> dict[str, PriorSpec]:
    """The priors on `effect` to compare. The flat one needs an effect that is `bounded` by the data alone."""
    breadth = (
        "95% of ratios lie within a factor of 7.1" if comparison.ratio else "at most about 1% of the weight"
    )
    centre = "no effect" if comparison.margin is None else "the margin"
    members = {"Vague": (vague_prior(comparison, estimate, se), f"Default: centred on {centre}; {breadth}")}
    if bounded:
        members["Flat"] = ("flat()", "Default: the data alone")
    if comparison.margin is not None:
        members |= comparison.margin_priors()
    elif anchor := _anchor(comparison):
        value, meaning = anchor
        beyond = f"{wording.given(value)}, {meaning}"
        members["Sceptical"] = (
            f"sceptical({value:.12g})",
            f"Default: centred on no effect, with a 5% chance of an effect beyond {beyond}",
        )
        members["Enthusiastic"] = (
            f"enthusiastic({value:.12g})",
            f"Default: centred on {beyond}, with a 5% chance of no effect or the opposite",
        )
    if comparison.margin is None:  # shrinking towards no effect would argue for non-inferiority
        members["Empirical"] = (
            "cochrane()",
            "Default: the effects of trials in the Cochrane Database (van Zwet et al. 2024)",
        )
    return {name: PriorSpec(on={"effect": text}, source=source) for name, (text, source) in members.items()}


def zampieri_community(comparison: Comparison, noun: str) -> dict[str, PriorSpec]:
    """Neutral, optimistic and pessimistic priors, each weak, moderate and strong."""
    if not comparison.ratio:
        raise InputError(f"Zampieri's priors are for a ratio, not a {noun}.")
    if not (anchor := _anchor(comparison)):
        raise InputError("Zampieri's priors need target: the ratio that the trial was designed to detect.")
    centres = {"optimistic": f"{anchor[0]:.12g}", "pessimistic": f"1 / {anchor[0]:.12g}"}
    texts = {f"Neutral {strength}": f"normal(0, {sd})" for strength, (sd, _) in _ZAMPIERI_STRENGTHS.items()}
    for outlook, centre in centres.items():
        for strength, (_, chance) in _ZAMPIERI_STRENGTHS.items():
            texts[f"{outlook.capitalize()} {strength}"] = f"enthusiastic({centre}, probability={chance})"
    return {name: PriorSpec(on={"effect": text}, source=_ZAMPIERI_SOURCE) for name, text in texts.items()}


def cite_priors(sweep: Sweep, findings: Findings) -> None:
    """Add the works behind the ready priors that the analysis puts on `effect`."""
    texts = [case.definitions["effect"] for case in sweep.cases if "effect" in case.priors]
    works = [_CITATIONS[call] for text in texts for call in sorted(parsed(text).calls & _CITATIONS.keys())]
    if any(member.source == _ZAMPIERI_SOURCE for member in sweep.community.values()):
        works.append(_ZAMPIERI)
    findings.references.extend(work for work in dict.fromkeys(works) if work not in findings.references)


def _anchor(comparison: Comparison) -> tuple[float, str] | None:
    if comparison.target is not None:
        return comparison.target, "the target effect"
    return None if comparison.meaningful is None else (comparison.meaningful, "the meaningful effect")
