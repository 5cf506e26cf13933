"""Which way round an estimate is, from the arms' figures, their names and the wording."""

import math
import re
from dataclasses import replace

from counterprior.errors import Ambiguous
from counterprior.inputs.controls import which_control
from counterprior.inputs.estimates import Estimate
from counterprior.inputs.pasted.arms import Arms
from counterprior.inputs.pasted.loose_ends import unplaced_arm

_SURVIVING = r"(?i)surviv|\balive\b|[ -]free\b|\bfree(?:dom)? (?:of|from)|(?-i:\b(?:OS|[PDER]FS)\b)"
_DYING = r"(?i)\b(?:deaths?|mortality|dying|died)\b"
_ADJUSTED = r"(?i)(?<!un)adjusted|\ba(?:OR|HR|RR|RD|MD)\b|common|shift|least.squares|\bLS|model|estimated"
_OUTCOME = r"(?:(?:the|a|in) )*(?:\S+ )?(?:risk|odds|rates?|hazard|incidence|mortality|deaths?)\b"
_LINKED = r"(?:^|\b(?:was|were|is|are|had|occurred|with|in) (?:\w+ly |much |also )?(?:a )?)"
_OF_A_NAME = r"(?![ -](?:dos|lim|resp|target|thresh|than \d|than [a-z]+ (?:of|hour|day)))"
_WORDING = {
    -1: rf"{_LINKED}(?:lower|fewer|less)\b{_OF_A_NAME}|\b(?:reduc\w+|lowered|decreased?) {_OUTCOME}",
    1: rf"{_LINKED}(?:higher|greater|more)\b{_OF_A_NAME}|\bincreased? {_OUTCOME}",
}
_FALLS = (
    r"(?i)\b(?:fell|fall(?:s|en)?|drop(?:s|ped)?|lower(?:ed|s)?(?![ -](?:limit|bound|confidence|dose|limb|resp|\d))"
    r"|fewer|less(?! than)|shorter|shortened|reduc\w+(?! ejection)|decreas\w+|declin\w+|lost|(?<!blood )loss)\b"
)
# Figures after these are sizes of a fall, whose sign is a matter of custom.
_FELL_BY = (
    r"(?i)\b(?:fell|dropped|decreased|declined|reduced|lowered|improved)\b[^(]*\bby\b|\blost\b"
    r"|\b(?:reductions?|decreases?|declines?|falls?|improvements?|(?<!blood )loss)\b"
)
_SUBGROUP = (
    r"(?i)\b(?:group|arm|placebo|controls|recipients),? (?:who|whose)\b.*\b(?:than|vs|versus|compared)\b"
)
_DENIED = r"(?i)\b(?:no|not|nor|neither)\b(?! \w+ (?:group|arm))|similar|inferior"


def treatment_against_control(result: Estimate, arms: Arms, stated: str | None, text: str) -> Estimate:
    """The estimate turned, if need be, to be the treatment against the control, with their names."""
    names, control = arms.names, arms.names.control(stated)
    agrees = _agrees_with_figures(result, arms, text)
    # A name has its place from a figure beside it, from a comparison, or from a word such as "higher".
    placed = control is not None and (arms.figures or names.versus or worded_sign(arms.words, result.measure))
    name = (names.first, names.second)[control or 0] if placed else None
    # An efficacy is the treatment's, whatever else the sentence speaks of.
    if result.y and not result.efficacy and (loose := unplaced_arm(arms.words, names, name)):
        raise which_way(result, f'The text says "{loose}", but not which arm is set against which.')
    if agrees is None:
        result = _from_words(result, arms, control, stated is not None, text)
        # With no control, only their order gives the arms their roles: the figures must not dispute it.
        leans_away = control is None and result.y * (_crude(result, arms) or 0) < 0
        return replace(result, names=None) if leans_away else result
    ratio = result.scale == "log"
    if control is None and names.both:
        # A size without its sign, or an estimate that runs against the sentence's own comparison.
        versus = names.versus or re.search(r"(?i)\b(?:vs?|versus)\b", arms.words)
        if not agrees and (versus or (not ratio and result.y > 0)):
            raise which_control(*names.both)
        control = int(agrees)  # the arm that the estimate is measured against
    if agrees == (control != 0):
        return replace(result, names=names.treatment_first(1 if control is None else control))
    other_outcome = re.search(_SURVIVING, text) and re.search(_DYING, text)
    if control is None:
        plain = not ratio and result.y > 0 and bool(re.search(r"(?i)absolute (?:\S+ )?diff", text))
    else:
        # A ratio that runs against the order of the text may be of the other outcome.
        plain = not ratio or agrees or stated is not None
        # With one arm unnamed, the figures may be another pair's, or in another order.
        plain = plain and (names.both is not None or stated is not None)
        # Medians often lie the other way from a hazard ratio that is near 1.
        if agrees and result.measure == "HR" and not arms.shares and abs(result.y) < 2 * result.se:
            plain = False
    if not plain or other_outcome:
        raise which_way(result, "The figures for the arms point the other way from the estimate.")
    return _turned(result, arms, 1 if control is None else control, "The figures for the arms show")


def which_way(result: Estimate, doubt: str) -> Ambiguous:
    """The question to ask when an estimate may be the wrong way round."""
    outcome = "the outcome" if result.measure in ("MD", "SMD", "ratio") else "the event rate"
    return Ambiguous(
        f"{doubt} Is {outcome} higher or lower on treatment than on control?",
        {
            f"{'higher' if each.y > 0 else 'lower'} on treatment": f'"{each.as_text()}" alone'
            for each in (result, result.reversed())
        },
    )


def worded_sign(words: str, measure: str) -> int:
    """1 or -1 if the words plainly put the first arm above or below the second on this measure; else 0."""
    signs = {sign for sign, pattern in _WORDING.items() if re.search(pattern, words, re.IGNORECASE)}
    if measure == "HR" and re.search(_SURVIVING, words):
        signs = set() if re.search(_DYING, words) else {-sign for sign in signs}
    if measure in ("HR", "MD"):
        for sign, word in (-1, "shorter"), (1, "longer"):
            if re.search(rf"(?i){_LINKED}{word}\b", words):
                signs.add(-sign if measure == "HR" else sign)
    of_a_change = signs == {1} and re.search(rf"{_FALLS}|improve|effective|benefit|change", words)
    return signs.pop() if len(signs) == 1 and not of_a_change and not re.search(_DENIED, words) else 0


def _crude(result: Estimate, arms: Arms) -> float | None:
    surviving = arms.shares and result.measure == "HR" and re.search(_SURVIVING, arms.words)
    return arms.contrast(result.measure, complement=bool(surviving) and "discharge" not in arms.words)


def _agrees_with_figures(result: Estimate, arms: Arms, text: str) -> bool | None:
    """Whether the estimate is the first figure against the second, or the reverse. None if they do not say."""
    ratio, timed = result.scale == "log", result.measure in ("HR", "IRR")
    crude = _crude(result, arms)
    if crude is None or math.isnan(crude) or arms.figures is None:
        return None
    if result.measure == "MD" and min(arms.figures) >= 0 and re.search(_FELL_BY, arms.words):
        return None
    slack = arms.slack * (100 if arms.shares and result.measure == "MD" else 1)
    slack = (slack / min(arms.figures) if ratio and min(arms.figures) > 0 else slack) + result.rounding[0]
    adjusted = bool(re.search(_ADJUSTED, text))
    gap, mirrored_gap = abs(result.y - crude), abs(result.y + crude)
    exact_mirror = mirrored_gap <= slack < gap / 2 and not (timed or adjusted)
    opposed = result.y * crude < 0 and (exact_mirror or gap > slack + result.se * (2 if adjusted else 1))
    if opposed and mirrored_gap <= slack + max(result.se, abs(crude) / 3):
        return False
    # Hazards, relative reductions and adjusted estimates need share only the figures' sign.
    sized = not (timed or adjusted or result.measure == "ratio")
    if (opposed or sized) and gap > slack + (2 if arms.shares else 3) * result.se:
        if not (arms.shares or arms.names.both or re.search(r"(?i)\b(?:vs|versus)\b", arms.words)):
            return None  # two numbers that may be no arm's
        shown = f"{math.exp(crude):.2g}" if ratio else f"{crude:.2g}"
        raise Ambiguous(
            f"The figures for the arms give about {shown}, first against second, but the {result.name} is "
            f"{result.estimate:g}. Which is right?",
            {
                "the estimate": f'"{result.as_text()}" alone',
                "the arms' figures": "each arm's own data, with --treatment and --control",
            },
        )
    return True if result.y * crude > 0 and abs(crude) > slack else None


def _from_words(result: Estimate, arms: Arms, control: int | None, stated: bool, text: str) -> Estimate:
    names, ratio = arms.names, result.scale == "log"
    sign = 0 if result.efficacy and control != 0 else worded_sign(arms.words, result.measure)
    if control == 0:
        if names.subtracted and not ratio:
            return _turned(result, arms, 0, "The order of the subtraction shows")
        if sign * result.y > 0 and (ratio or result.y < 0 or names.versus):
            if not stated and re.search(_SUBGROUP, text):
                raise which_way(result, f'The text may compare patients within "{names.first}".')
            return _turned(result, arms, 0, "The wording shows")
        if names.versus and arms.figures is None and result.y and not sign:
            if stated:
                return _turned(result, arms, 0, "The order of the arms shows")
            raise Ambiguous(
                f'"{names.first}" comes first, as if it were the treatment. Which way round is the {result.name}?',
                {
                    f"a result turned round, with {names.first} as the control": f'--control "{names.first}"',
                    "one that is already the treatment against the control": f'"{result.as_text()}" alone',
                },
            )
        if not ratio and result.y > 0 and sign > 0:
            raise which_way(result, f'The text says that "{names.first}" was higher.')
    elif sign * result.y < 0 and abs(result.y) > result.se / 2:
        raise which_way(result, "The words point the other way from the number.")
    if not ratio and result.y > 0 and not (control == 0 and sign < 0) and not re.search(_DENIED, arms.words):
        fall = re.search(_FALLS, arms.words)
        if fall and fall[0].lower() == "loss":  # the name of an outcome, more often than a direction
            result = result.warned(
                "The difference was read as more loss on treatment. Check which direction is better."
            )
        elif fall and (arms.figures is None or re.search(_FELL_BY, arms.words)):
            raise which_way(result, f'The text says "{fall[0]}", but the difference has no minus sign.')
    if control is None and not names.versus:  # nothing shows which of them the estimate is measured against
        return result
    return replace(result, names=names.treatment_first(1 if control is None else control))


def _turned(result: Estimate, arms: Arms, control: int, evidence: str) -> Estimate:
    turned = replace(result.reversed(), names=arms.names.treatment_first(control))
    return turned.warned(
        f"{evidence} that the {result.name} is printed as control against treatment. "
        f"It was turned round: {turned.as_text()}."
    )
