"""A trial's ready communities of priors."""

from counterprior.analysis.arm import vague_normal
from counterprior.analysis.question import Comparison
from counterprior.analysis.spec import PriorSpec, Question
from counterprior.errors import InputError
from counterprior.findings import wording
from counterprior.kinds.trial.reading import Reading

VAN_ZWET = "van Zwet E, et al. NEJM Evidence 2024;3(1). doi:10.1056/EVIDoa2300003"
SPIEGELHALTER = (
    "Spiegelhalter DJ, Abrams KR, Myles JP. Bayesian Approaches "
    "to Clinical Trials and Health-Care Evaluation. Wiley, 2004."
)
ZAMPIERI = "Zampieri FG, et al. Am J Respir Crit Care Med 2021;203:543-552. doi:10.1164/rccm.202006-2381CP"

# For each strength: the SD of the neutral prior, and the others' chance of an effect in the opposite direction.
_ZAMPIERI_STRENGTHS = {"weak": (5, 0.30), "moderate": (0.355, 0.15), "strong": (0.205, 0.05)}


def vague_prior(reading: Reading, comparison: Comparison) -> str:
    """Centred on what the conclusion must clear, so that it gives the conclusion even odds."""
    centre = comparison.boundary
    return f"normal({centre:.6g}, 1)" if reading.ratio else vague_normal(reading.y, reading.se, centre)


def default_community(reading: Reading, comparison: Comparison) -> dict[str, PriorSpec]:
    breadth = (
        "95% of ratios lie within a factor of 7.1" if reading.ratio else "at most about 1% of the weight"
    )
    centre = "no effect" if comparison.margin is None else "the margin"
    members = {"Vague": (vague_prior(reading, comparison), f"Default: centred on {centre}; {breadth}")}
    if not (reading.ratio and has_empty_cell(reading)):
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


def zampieri_community(reading: Reading, question: Question) -> dict[str, PriorSpec]:
    """Neutral, optimistic and pessimistic priors, each weak, moderate and strong."""
    if not reading.ratio:
        raise InputError(f"Zampieri's priors are for a ratio, not a {reading.name}.")
    if not (anchor := _anchor(question)):
        raise InputError("Zampieri's priors need target: the ratio that the trial was designed to detect.")
    centres = {"optimistic": f"{anchor[0]:.12g}", "pessimistic": f"1 / {anchor[0]:.12g}"}
    texts = {f"Neutral {strength}": f"normal(0, {sd})" for strength, (sd, _) in _ZAMPIERI_STRENGTHS.items()}
    for outlook, centre in centres.items():
        for strength, (_, chance) in _ZAMPIERI_STRENGTHS.items():
            texts[f"{outlook.capitalize()} {strength}"] = f"enthusiastic({centre}, probability={chance})"
    return {
        name: PriorSpec(on={"effect": text}, source="Zampieri et al. 2021") for name, text in texts.items()
    }


def has_empty_cell(reading: Reading) -> bool:
    """Whether the data alone leave a ratio unbounded."""
    return any(arm.events is not None and arm.events in (0, arm.n) for arm in reading.arms or ())


def _anchor(question: Question | Comparison) -> tuple[float, str] | None:
    if question.target is not None:
        return question.target, "the target effect"
    return None if question.meaningful is None else (question.meaningful, "the meaningful effect")
