"""Doubts about a trial's result that are worth a question only where they would change the answer."""

import math
import re
from collections.abc import Iterator
from statistics import NormalDist

from counterprior.analysis.arm import Arm
from counterprior.analysis.question import texts_in
from counterprior.analysis.shorthand import MAIN_PARAMETER
from counterprior.analysis.spec import Spec
from counterprior.errors import Ambiguous
from counterprior.inputs.estimates import OFF_CENTRE_WARNED, Estimate, off_centre
from counterprior.inputs.pasted import Counts, favours_treatment
from counterprior.numerics.contrasts import contrast_of_counts

_COMMON = 0.1  # the risk above which odds and risk ratios part
_NOTICEABLE = 0.02  # a difference between two probabilities
_LEAST_RATIO = 0.25  # a threshold below this is more likely a risk difference
_SIGN_ONLY = r"\b(?:ratio *[<>]=? *1|effect *[<>]=? *0)(?:\.0*)?(?![\d.]| *[-+*/^])"
_FAILURE = r"(?i)death|mortality|\bdied|surviv|progression|relapse|recurrence|(?-i:\b(?:OS|[PDER]FS)\b)"
_SUCCESS = r"(?i)ratio (?:for|of) (?:[\w-]+ ){0,3}?(?:recover|discharg|improv|resol|remiss|heal|extubat|wean)"


def confirm_better(found: Estimate | Counts, text: str, spec: Spec) -> None:
    """Ask where "higher is better" is true of what the sentence speaks of, but not of the number analysed."""
    if spec.question.better != "higher" or isinstance(found, Counts):
        return
    if found.as_reduction:
        doubt = (
            f"An efficacy or a reduction is analysed as {found.as_text()}, and more of it makes that lower."
        )
    elif found.measure == "HR" and re.search(_FAILURE, text) and not re.search(_SUCCESS, text):
        doubt = "Longer survival is a lower hazard of death or progression."
    else:
        return
    raise Ambiguous(
        f"{doubt} Is a higher {found.name} really better?",
        {"an outcome to avoid": "--better lower", "an outcome to seek": f'"{found.as_text()}" alone'},
    )


def confirm_favoured(found: Estimate | Counts, y: float, text: str, control: str | None, spec: Spec) -> None:
    """Ask where the arm that the text favours is not the one that the sign and the better direction favour."""
    better, meaningful = spec.question.better, spec.question.meaningful
    if better is None and meaningful is not None:
        null = 0 if isinstance(found, Estimate) and found.scale != "log" else 1
        better = "lower" if meaningful < null else "higher"
    favoured = favours_treatment(text, found.names[1] if found.names else control)
    if better is None or favoured is None or y == 0 or favoured == ((y < 0) == (better == "lower")):
        return
    if isinstance(found, Estimate):
        printed, turned = found.as_text(), found.reversed().as_text()
    else:
        counts = [f"{events}/{n}" for events, n in zip(found.events, found.n, strict=True)]
        printed, turned = " vs ".join(counts), " vs ".join(reversed(counts))
    named, other = ("treatment", "control") if favoured else ("control", "treatment")
    raise Ambiguous(
        f"The text favours the {named}, but {printed} favours the {other} when {better} is better. Which did better?",
        {
            f"the {named}": f'"{turned}" alone',
            f"the {named}, with the sign as printed": f"--better {'higher' if better == 'lower' else 'lower'}",
            f"the {other}": f'"{printed}" alone',
        },
    )


def confirm_odds_ratio(arms: tuple[Arm, Arm], spec: Spec) -> None:
    """Ask for the measure of counts, where the user's own numbers would mean something else under another."""
    events, sizes = [arm.events or 0 for arm in arms], [arm.size for arm in arms]
    thresholds, sized = _thresholds(spec), next(_sized(spec), None)
    if sized is None:
        return
    readings = {"an odds ratio": "--measure OR", "a risk ratio": "--measure RR"}
    if any(not _LEAST_RATIO <= value < 1 / _LEAST_RATIO for value in thresholds):
        readings["a risk difference"] = "--measure RD"
    elif sum(events) <= _COMMON * sum(sizes):
        odds, risks = (NormalDist(*contrast_of_counts(each, events, sizes)) for each in ("OR", "RR"))
        if all(abs(odds.cdf(log) - risks.cdf(log)) < _NOTICEABLE for log in map(math.log, thresholds)):
            return
    if any(value <= 0 for value in thresholds):
        readings = {"a risk difference": "--measure RD", "a ratio": "--measure OR or RR, and a value above 0"}
    raise Ambiguous(
        f"Which measure is {sized} on? The counts do not say, and the answer turns on it.", readings
    )


def confirm_unit(found: Estimate, spec: Spec) -> None:
    """Ask for a unit that was guessed, unless the user's thresholds bear the guess out."""
    if (doubt := found.unit_doubt) is None:
        return
    if found.measure == "RD" and doubt.factor < 1:  # thresholds are proportions under both readings
        if any(_sized(spec)):
            raise doubt.question
        return
    size = max(abs(found.y), 2 * found.se)
    for value in filter(None, _thresholds(spec)):
        if math.log(abs(value) / size, doubt.factor) > 0.5:
            raise doubt.question


def confirm_shape(found: Estimate, spec: Spec) -> None:
    """Ask about a lopsided interval, if a normal likelihood would put no effect or the margin on its other side."""
    if found.lower is None or found.upper is None or found.level is None:
        return
    log = found.scale == "log"
    values = (found.estimate, found.lower, found.upper)
    rounding = [slack * (value if log else 1) for slack, value in zip(found.rounding, values, strict=True)]
    if off_centre(*values, rounding, log=log) <= OFF_CENTRE_WARNED:
        return
    margin = spec.question.margin
    if margin is not None and not log and spec.question.better == "higher":
        margin = -abs(margin)
    bound = int(log) if margin is None or (log and margin <= 0) else margin
    reach = found.se * NormalDist().inv_cdf(0.5 + found.level / 2)
    if (found.lower <= bound <= found.upper) != (abs((math.log(bound) if log else bound) - found.y) <= reach):
        given = (
            f"--measure {found.measure} --{'log-' if log else ''}estimate {found.y:.4g} --se {found.se:.4g}"
        )
        raise Ambiguous(
            f"{found.as_text()} is lopsided, and a normal likelihood disagrees with it on whether {bound:g} is "
            "ruled out. Is it an exact interval on few events?",
            {
                "an exact interval": "each arm's own data",
                "a normal likelihood all the same": f"{given} in its place",
            },
        )


def _thresholds(spec: Spec) -> list[float]:
    question = spec.question
    return [value for value in (question.meaningful, question.target, question.margin) if value is not None]


def _sized(spec: Spec) -> Iterator[str]:
    """Each thing that the user gave which speaks of the effect's size, and not only of its sign."""
    question = spec.question
    for key in "meaningful", "target", "margin":
        if (value := getattr(question, key)) is not None:
            yield f"{key} = {value:g}"
    for name, prior in spec.priors.items():
        if any(prior.on.get(key, "flat()") != "flat()" for key in ("effect", MAIN_PARAMETER)):
            yield f'the prior "{name}"'
    utilities = spec.decision and spec.decision.utility
    for text in texts_in([question.conclusion, question.probabilities, spec.quantities, utilities]):
        if re.search(r"\b(?:ratio|effect)\b", re.sub(_SIGN_ONLY, "", text)):
            yield f'"{text}"'
