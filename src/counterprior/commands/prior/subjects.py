"""What a prior can be about, and the scales on which each subject is shown."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from counterprior.distributions import Distribution, exponentiated
from counterprior.distributions.base import POSITIVE, UNIT
from counterprior.distributions.links import LOG, LOGIT
from counterprior.errors import InputError
from counterprior.findings import Label
from counterprior.inputs.files import Files
from counterprior.priors.context import Context, Unit
from counterprior.priors.language import parsed, resolve

View = Callable[[Distribution], Distribution]


def _same(prior: Distribution) -> Distribution:
    return prior


@dataclass(frozen=True)
class Subject:
    context: Context
    label: Label
    views: dict[str, View] = field(default_factory=dict)


SUBJECTS = {
    "ratio": Subject(
        Context("effect", "log", "ratio", unit=Unit("events", "normal", 2.0)),
        Label("Ratio", "log"),
        {"Ratio": exponentiated, "Log ratio": _same},
    ),
    "difference": Subject(Context("effect", measure="MD"), Label("Difference"), {"Difference": _same}),
    "probability": Subject(
        Context("risk", support=UNIT, unit=Unit("patients", "binomial")),
        Label("Probability", percent=True),
        {"Probability": _same, "Odds": lambda prior: exponentiated(LOGIT.of(prior)), "Log odds": LOGIT.of},
    ),
    "log-odds": Subject(
        Context("log odds", "logit"),
        Label("Probability", "logit", percent=True),
        {"Probability": LOGIT.undo, "Odds": exponentiated, "Log odds": _same},
    ),
    "rate": Subject(
        Context("rate", support=POSITIVE, unit=Unit("units of exposure", "poisson")),
        Label("Rate"),
        {"Rate": _same, "Log rate": LOG.of},
    ),
    "cost": Subject(
        Context("value", support=POSITIVE), Label("Value"), {"Value": _same, "Log value": LOG.of}
    ),
    "heterogeneity": Subject(
        Context("tau", support=POSITIVE), Label("Between-study SD"), {"Between-study SD": _same}
    ),
    "value": Subject(
        Context("value"),
        Label("Value"),
        {
            "As stated": _same,
            "The ratio, if it is a log ratio": exponentiated,
            "The probability, if it is a log odds": LOGIT.undo,
        },
    ),
}

_IMPLIED_BY = {
    "heterogeneity": {"turner", "rhodes", "half_normal", "half_cauchy"},
    "ratio": {"sceptical", "enthusiastic", "ratio", "published"},
    "probability": {"beta"},
    "cost": {"gamma", "log_normal", "exponential"},
}


def implied_subject(text: str, files: Files) -> str:
    """The subject that a formula's recipes point to. The report says which was taken."""
    calls = parsed(text).calls
    if calls & {"historical", "pooled"}:
        lower, upper = resolve(text, Context(files=files)).support
        return "value" if lower < 0 else "probability" if upper == 1 else "rate"
    if calls & {"elicited", "roulette"} and resolve(text, Context(files=files)).support == UNIT:
        return "probability"
    implied = next((subject for subject, recipes in _IMPLIED_BY.items() if calls & recipes), "value")
    if implied != "ratio":
        return implied
    # A negative value, a published difference or one arm's count cannot be a ratio.
    for subject in ("ratio", "difference", "probability"):
        with suppress(InputError):
            resolve(text, replace(SUBJECTS[subject].context, warnings=[]))
            return subject
    return implied
