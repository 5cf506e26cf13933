"""What is asked of a multi-arm trial: every key of `[question]` has an effect here, or is refused."""

import math

import numpy as np

from counterprior.analysis.question import ANY_BENEFIT, NON_INFERIORITY, settle_comparison
from counterprior.analysis.spec import Question, Spec
from counterprior.errors import Ambiguous, InputError
from counterprior.models.arms.observations import Observations

NOUNS = {"continuous": "mean", "binary": "risk", "count": "rate"}
_UNUSED = {
    "target": "its priors are on each arm, and not on an effect. State them with --prior",
    "baseline_risk": "it estimates each arm's own level from the data",
}
_WHICH_WAY = {"an outcome to avoid": "--better lower", "an outcome to seek": "--better higher"}


def settle_margin(spec: Spec, data: Observations, control: str | None) -> float | None:
    """The margin as a difference from the control, with the sign of harm, once the whole question makes sense."""
    question = spec.question
    for key, reason in _UNUSED.items():
        if getattr(question, key) is not None:
            raise InputError(f"arms has no use for {key}: {reason}.")
    if question.meaningful is not None:
        if question.better is None and spec.decision is None:
            raise Ambiguous(
                "Which way is better? In arms, meaningful is a size, and does not say.", _WHICH_WAY
            )
        if data.outcome == "binary" and abs(question.meaningful) >= 1:
            raise InputError(
                f"meaningful is {question.meaningful:g}, {_not_a_risk_difference(question.meaningful)}"
            )
    if question.margin is None:
        if _certainty_alone(question) and not (question.better and len(data.arms) == 2):
            raise InputError("certainty is for a conclusion. Give --conclusion or --margin, or leave it out.")
        return None
    margin = settle_comparison(Question(better=question.better, margin=question.margin), "MD", False).boundary
    if control is None:
        raise Ambiguous(
            "Which arm is the control? A margin is measured from it, and the names do not say.",
            {f"the others against {arm}": f'--control "{arm}"' for arm in data.arms},
        )
    _require_reachable(margin, data, data.arms.index(control))
    _ask_if_ratio(margin, data, data.arms.index(control))
    return margin


def statements(
    question: Question, data: Observations, control: str | None, margin: float | None
) -> dict[str, str]:
    """Title -> statement. Between two arms the title is the plain one, which makes it the conclusion."""
    if margin is None and not _certainty_alone(question):
        return {}
    title = ANY_BENEFIT if margin is None else NON_INFERIORITY
    bound = f"{'<' if question.better == 'lower' else '>'} {margin or 0:.12g}"
    others = {arm: f"arm[{arm!r}] - arm[{control!r}] {bound}" for arm in data.arms if arm != control}
    return {title if len(others) == 1 else f"{title} of {arm}": text for arm, text in others.items()}


def _certainty_alone(question: Question) -> bool:
    return question.certainty != Question().certainty and question.conclusion is None


def _not_a_risk_difference(value: float) -> str:
    return (
        "but in arms it is a difference in risk, from 0 to 1, and neither a ratio nor a percentage. "
        f"For {abs(value):g} percentage points give {abs(value) / 100:g}."
    )


def _ask_if_ratio(margin: float, data: Observations, control: int) -> None:
    """Ask about a margin such as 1.3, or 0.8 where higher is better, if as a ratio it could give another verdict."""
    size, level, harm = abs(margin), data.averages[control], math.copysign(1, margin)
    if data.outcome == "binary" or not (1 < margin <= 2 or -1 < margin <= -0.5) or data.rows.y.min() < 0:
        return
    sizes = np.bincount(data.rows.arm, data.rows.size, len(data.arms)).clip(1e-300)
    if data.outcome == "count":
        variances = data.averages / sizes
    elif size > min(level / 2, data.pooled_sd) and margin != 2:
        variances = data.sds**2 / sizes
    else:
        return  # an ordinary difference in means
    narrow, wide = sorted((size, abs(size - 1) * level))
    side = "<" if margin > 0 else ">"
    for place, name in enumerate(data.arms):
        gap, error = harm * (data.averages[place] - level), math.sqrt(variances[place] + variances[control])
        # Three standard errors leave room for clusters and overdispersion.
        if place != control and gap + 3 * error > narrow and gap + 1.5 * error < wide:
            arm, other = f"arm[{name!r}]", f"arm[{data.arms[control]!r}]"
            raise Ambiguous(
                f'Is margin {size:g} a ratio or a difference? Beside {level:.3g} in "{data.arms[control]}" it could '
                "be either. State it as a conclusion, in place of the margin.",
                {
                    "a ratio": f'--conclusion "{arm} / {other} {side} {size:g}"',
                    "a difference": f'--conclusion "{arm} - {other} {side} {margin:g}"',
                },
            )


def _require_reachable(margin: float, data: Observations, control: int) -> None:
    """A margin that no arm could cross would make any treatment non-inferior."""
    size, rows = abs(margin), data.by_arm[control]
    if not len(rows):
        raise InputError(f'the control, "{data.arms[control]}", has no outcomes to measure a margin from.')
    if data.outcome == "binary" and size >= 0.5:
        raise InputError(f"margin is {size:g}, {_not_a_risk_difference(size)}")
    if data.outcome == "continuous":
        patients = np.all(data.rows.size == 1)
        room = np.ptp(data.rows.y) if patients else np.ptp(data.rows.y) + 10 * data.pooled_sd
    else:
        # About the upper 99.9% limit of what the control has to lose.
        count = rows.y.sum() if margin < 0 or data.outcome == "count" else rows.size.sum() - rows.y.sum()
        room = (math.sqrt(count + 1) + 1.6) ** 2 / rows.size.sum()
        if data.outcome == "count" and margin > 0:
            # A rate has no ceiling, but 1.3 beside rates far below it is a ratio.
            room = 2 * max(room, np.nanmax(data.averages)) if size > 1 else math.inf
    if size > room:
        noun = NOUNS[data.outcome]
        raise InputError(
            f"margin is {size:g}, but in arms it is a difference in {noun}, and not a ratio. With a {noun} of "
            f'{data.averages[control]:.3g} in "{data.arms[control]}", no difference comes near it. Give it in the '
            "outcome's own units."
        )
