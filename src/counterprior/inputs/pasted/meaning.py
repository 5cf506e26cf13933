"""What a statement's numbers mean: which measure they are, and in what unit."""

import math
import re
from dataclasses import dataclass, replace
from itertools import combinations

from counterprior.errors import Ambiguous, InputError
from counterprior.inputs.estimates import OFF_CENTRE_WARNED, UnitDoubt, half_unit, off_centre
from counterprior.inputs.measures import NAMES, RATIOS
from counterprior.inputs.pasted.counts import find_fractions
from counterprior.inputs.pasted.statements import Statement
from counterprior.inputs.pasted.tokens import UNITS, Tokens, measure_named

# Outcomes that are measured in per cent but are not risks.
_CONTINUOUS = (
    r"(?i)\bmeans?\b|a1c|glyc\w+ ha?emoglobin|ejection|lvef|\bchange\b|weight|saturation|predicted|score"
)
_NOT_A_UNIT = (
    r"(?i)\b(?:in|with|for|between|at|from|vs|versus|and|the|was|favou?r\w*|compared|after|by|than)\b"
)
_OF_RISKS = r"(?i)mortality|\bdied\b|\bdeaths?\b|incidence|proportion|occurred"
OF_EVENTS = (
    rf"{_OF_RISKS}|\b(?:risks?|events?|rates?|AR[RI]|cured?|respon\w+|remission|surviv\w+)\b"
    r"|% of (?:the )?(?:patients|participants|those)|\d ?(?:/|of) ?\d+\b(?![.%])"
)
_RISK_OF = r"(?i)\b(?:risk|odds|hazard) (?:of|for|by)\b"
_RELATIVE = r"(?i)\b(?:relative|proportional|odds|hazard)\b"
# Rates so high that a change of any size may be in percentage points.
_SUCCESS_RATE = r"(?i)\b(?:cure|response|success|remission|survival|healing|eradication) rates?\b"
_SIZES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_PER = rf"(?i)\bper ((?:[1-9]\d{{1,6}}|[1-9](?=[, ]000))(?:[, ]000){{0,3}}|{'|'.join(_SIZES)})(?![.,]?\d)(.*)"
_PEOPLE = (
    r"(?i)\s*(?:$|[(\[,;]|\d|to\b"
    r"|(?:people|persons?|patients?|participants?|women|men|children|births)(?![\w-]| ye))"
)
_NAME_IT = (
    'Name the measure before the number, as in "HR 0.87", "risk difference -5%" or "mean difference 2.1".'
)
# What stands just before an estimate that has no measure's name.
_THEN = r"(?: (?:statistic|coefficient|estimate|value))?(?: (?:of|was))?[ =:,(\[]*$"
_NO_EFFECT = (
    rf"(?i)(?:kappa|κ|\b(?:rho|r(?= ?=)|icc|c[ -](?:index|statistic)|cronbach\S* (?:alpha|α))|ρ){_THEN}"
)
_STANDARDISED = r"\b(?:[dg] ?=|ES[ =:,]*)$"
_COEFFICIENT = rf"(?:\b[bB](?= ?=)|[βΔ]|\b(?i:beta|slope|coefficient)){_THEN}"
_MULTIPLE = (
    r"(?i)[ -]?(?:fold\b|times (?=(?:greater|higher|larger|longer|lower|smaller|as|the|that)\b|(?:more|less) likely))"
    r" ?(?P<down>lower|less|smaller|shorter|fewer|reduc|decreas)?"
)

_RISKS_OR_MEANS = Ambiguous(
    "Is this difference in per cent one of risks or of means? A threshold of 5 points is 0.05 for risks, "
    "and 5 for means.",
    {"risks": "--measure RD", "means": "--measure MD"},
)
_POINTS_OR_PROPORTION = Ambiguous(
    "The risk difference has no unit. Is it in percentage points?",
    {"percentage points": 'it with "%"', "a proportion": "it to two decimal places, as in 0.30"},
)


_RELATIVE_OR_ABSOLUTE = Ambiguous(
    "Is this change in per cent a relative one, or in percentage points? Its size would suit either.",
    {"a relative change": "--measure RR", "percentage points": "--measure RD"},
)
# A relative change is seldom both this small and this precise.
_SMALL_CHANGE, _NARROW = 10, 15
_CENTRED = 0.025  # of an interval's half-width, beyond rounding


class OtherMeasure(InputError):
    """The text gives another measure than the one that was asked for."""


@dataclass(frozen=True)
class Meaning:
    """A written number x stands for `origin` + x / `divisor`, or for exp(x) when `logged`."""

    measure: str
    divisor: float = 1
    origin: float = 0
    logged: bool = False
    unit: str | None = None
    warnings: tuple[str, ...] = ()
    unit_doubt: UnitDoubt | None = None
    of_events: bool = True

    @property
    def is_ratio(self) -> bool:
        return self.measure in RATIOS

    def convert(self, written: float) -> float:
        if self.logged:
            if not abs(written) < 200:
                raise InputError(f"{written:g} is not a possible log ratio. Give the ratio itself.")
            return math.exp(written)
        return written if self.divisor == 1 else float(f"{self.origin + written / self.divisor:.14g}")

    def warned(self, warning: str) -> "Meaning":
        return replace(self, warnings=(*self.warnings, warning))


def could_be(tokens: Tokens, statement: Statement, measure: str) -> bool:
    """Whether a statement's own words allow it to be `measure`."""
    if statement.measure is None:
        return True
    name = measure_named(tokens[statement.measure])[0]
    if name in ("RR", "HR", "OR", "IRR", "RD", "MD", "SMD"):
        return name == measure
    try:
        found = meaning_of(tokens, statement, statement.estimates[0], None).measure
    except (InputError, IndexError):
        return False
    return found == measure or (name.startswith("relative") and measure == "RR")


def efficacy_named(tokens: Tokens, statement: Statement) -> str | None:
    """The title of an estimate that is printed as an efficacy."""
    words = "" if statement.measure is None else tokens[statement.measure].text
    if not re.search(r"(?i:effica|effective)|^VE$", words):
        return None
    noun = "effectiveness" if "effective" in words.lower() else "efficacy"
    return f"Vaccine {noun}" if re.search(r"(?i:vaccin)|\bVE\b", tokens.text) else noun.capitalize()


def meaning_of(tokens: Tokens, statement: Statement, point: int, wanted: str | None) -> Meaning:
    """The meaning of the statement whose estimate is token `point`; `wanted` is the user's own word for it."""
    name, logged = ("", False) if statement.measure is None else measure_named(tokens[statement.measure])
    words = "" if statement.measure is None else tokens[statement.measure].text
    written = _Written(tokens, statement, point)
    if name == "unsupported":
        raise InputError(
            f'"{words}" cannot be re-analysed. Paste a ratio or a difference, with its interval.'
        )
    if name == "RR" and wanted == "IRR" and len(words) <= 5:  # RR abbreviates both
        name = wanted
    if name in ("", "ratio") and wanted and (not name or wanted in RATIOS):
        name = wanted
    if words in ("ARR", "RRR") and _abbreviates_a_ratio(words, written, wanted):
        name = "RR"
    meaning = _meaning(name, logged, written, wanted)
    if words.lower() == "effect size" and meaning.measure == "MD" and not (wanted or meaning.unit):
        if re.search(_STANDARDISED, written.before):
            return Meaning("SMD")
        raise Ambiguous(
            "Is this effect size standardised, or in the outcome's own unit?",
            {"a standardised one": "--measure SMD", "one in the outcome's unit": "--measure MD"},
        )
    # A percentage is not of odds unless it says so, and the counts give those exactly.
    counted = (
        wanted == "OR"
        and meaning.origin
        and "odds" not in written.sentence
        and len(find_fractions(tokens)) == 2
    )
    if wanted and meaning.measure == "ratio" and wanted in RATIOS and not counted:
        return replace(meaning, measure=wanted)
    if wanted and wanted != meaning.measure and not (wanted == "ratio" and meaning.is_ratio):
        raise OtherMeasure(
            f"the text gives the {NAMES[meaning.measure]}, but the measure is set to {wanted}. "
            "One cannot be turned into the other: leave the measure out, or give the counts in each arm."
        )
    return meaning


class _Written:
    """How the numbers of a statement were written."""

    def __init__(self, tokens: Tokens, statement: Statement, point: int) -> None:
        self.tokens, self.point, self.form = tokens, point, statement.form
        self.indices = [point, *([] if statement.form == "p_value" else statement.numbers)]
        self.values = [tokens[index].value for index in self.indices]
        self.text = tokens.between(
            point if statement.measure is None else min(point, statement.measure), statement.end
        )
        self.sentence = tokens.between(tokens.kinds.rfind(".", 0, point) + 1, statement.end)
        beside = [index + 1 for index in self.indices]
        if statement.measure is not None:  # "difference in percentage points, -5.6"
            beside += [index for index in range(statement.measure, point) if tokens.kinds[index - 1] != "N"]
        marks = [tokens[index].text for index in beside if tokens.kinds[index : index + 1] == "%"]
        # "44 patients (35%)" shows that the percentages are risks.
        counted = re.search(r"Nw?\(N%\)", tokens.kinds[:point])
        of_risks = counted or re.search(_OF_RISKS, self.sentence) or re.search(_RISK_OF, self.text)
        self.counted = bool(counted or re.search(OF_EVENTS, tokens.text))
        self.measured = not of_risks and re.search(_CONTINUOUS, self.sentence) is not None
        self.coarse = not any(re.search(r"\.\d\d", tokens[index].digits) for index in self.indices)
        self.percent = bool(marks)
        self.points = any(re.search(r"(?i)point|^p\.?p", mark) for mark in marks)
        self.worded = re.match(r"N%?[w/]{0,3}[du]", tokens.kinds[point:]) is not None
        self.before = tokens.between(point - 5, point)
        following = tokens.text[tokens[point].start + len(tokens[point].text) :]
        self.multiple = re.match(_MULTIPLE, following) if min(self.values) > 0 else None

    def best_centred(self, *readings: Meaning) -> Meaning | None:
        """The one reading under which the estimate is in the middle of its interval, where no other comes near."""
        if self.form != "interval":
            return None
        half = max(half_unit(self.tokens[index].digits) for index in self.indices)

        def lopsidedness(reading: Meaning) -> float:
            estimate, *limits = map(reading.convert, self.values)
            low, high = sorted(limits)
            if not (0 if reading.is_ratio else -1e100) < low < estimate < high < 1e100:
                return math.inf
            return off_centre(estimate, low, high, [half / abs(reading.divisor)] * 3, log=reading.is_ratio)

        best, second, *_ = sorted(readings, key=lopsidedness)
        return best if lopsidedness(best) < _CENTRED < lopsidedness(second) / 2 else None

    def unit(self) -> str | None:
        if currency := re.search("[$£€]", self.tokens[self.point].text):
            return currency[0]
        if self.percent:
            return "percentage points" if self.points else "%"
        for index in (self.point, self.indices[-1]):
            words = re.match(r"[w/]{0,8}", self.tokens.kinds[index + 1 :])
            text = self.tokens.between(index + 1, index + 1 + len(words[0] if words else ""))
            if unit := re.split(_NOT_A_UNIT, text)[0].strip(" ."):
                return unit
        return None

    def has_unit(self) -> bool:
        """Whether a unit stands beside the numbers or after their bracket, or the sentence is about a rate."""
        after = self.tokens.between(self.indices[-1] + 1, self.indices[-1] + 5)
        rate = re.search(r"(?i)\bper \d[\d, ]*(?:person|patient|child)", f"{self.sentence} {after}")
        return bool(self.unit() or rate or re.match(rf"(?i)[)\]]* ?{UNITS}\b", after))

    def fits_as_relative(self) -> bool:
        """Whether two percentages before the estimate are nearer to it as a relative change than as their gap."""
        kinds, size = self.tokens.kinds[: self.point], abs(self.values[0])
        shares = [self.tokens[match.start()].value for match in re.finditer("N%", kinds)][-2:]
        if len(shares) < 2 or min(shares) <= 0:
            return False
        gap = max(shares) - min(shares)
        relative = min(abs(100 * gap / share - size) for share in shares)
        return relative < min(abs(gap - size), 0.3 * size)

    def is_relative_to_means(self) -> bool:
        """Whether the estimate is, to a point, the change in per cent between the two plain numbers before it."""
        found = re.finditer("N(?!%)", self.tokens.kinds[: self.point])
        means = [self.tokens[match.start()].value for match in found][-2:]
        if len(means) < 2 or min(means) <= 0:
            return False
        gap, size = max(means) - min(means), abs(self.values[0])
        return any(abs(100 * gap / mean - size) < min(1, abs(gap - size)) for mean in means)

    def per_cent_of_arms(self) -> float | None:
        """100 or 1, if the estimate is the gap between two percentages before it, in points or as a proportion."""
        kinds = self.tokens.kinds[: self.point]
        shares = [self.tokens[match.start()].value for match in re.finditer("N%", kinds)]
        size = abs(self.values[0])
        for first, second in combinations(shares[-4:], 2):
            for divisor in (100, 1):
                if math.isclose(abs(first - second), size * 100 / divisor, rel_tol=0.3, abs_tol=0.1):
                    return divisor
        return None


def _abbreviates_a_ratio(words: str, written: _Written, wanted: str | None) -> bool:
    """Whether ARR is an adjusted risk ratio, or RRR a relative risk ratio, and not a reduction."""
    if written.percent or min(written.values) <= 0 or re.search(_PER, written.text):
        return False
    if wanted == "RD" or re.search(r"(?i)risk reduction", written.tokens.text):
        return False
    if re.search(rf"(?i)(?:relative risk|ratio)s?\W+{words}\b[)\]]", written.tokens.text):
        return True
    if words == "ARR" and (wanted in RATIOS or written.per_cent_of_arms()):
        return wanted in RATIOS
    reduction = Meaning("RD") if words == "ARR" else _relative(True, written)
    if reading := written.best_centred(Meaning("RR"), reduction):
        return reading != reduction
    raise Ambiguous(
        f'Is "{words}" a risk ratio, or a reduction in risk? It stands for both.',
        {"a ratio": f'the text with "RR" for "{words}"', "a reduction": 'it in per cent, with "%"'},
    )


def _meaning(name: str, logged: bool, written: _Written, wanted: str | None) -> Meaning:
    if name in RATIOS:
        return _ratio(name, logged, written)
    if written.multiple and name in ("", "rise", "fall"):
        return _ratio("ratio", logged, written)
    if logged:
        raise InputError(
            "only a ratio can be read on the log scale. Give the ratio, or the difference itself."
        )
    if not name:
        return _unnamed(written)
    if name in ("SMD", "MD"):
        if wanted == "RD" and written.percent:
            return Meaning("RD", 100)
        return Meaning(name, unit=written.unit() if name == "MD" else None)
    if name in ("RD", "difference"):
        return _difference(name, written, wanted)
    falls = name.endswith(("fall", "efficacy"))
    relative = name.startswith(("relative", "efficacy"))
    if name in ("fall", "rise") and written.percent and not written.points and wanted not in ("RD", "MD"):
        borne_out = written.fits_as_relative()
        absolute = "absolute" in written.sentence or (written.per_cent_of_arms() == 100 and not borne_out)
        relative = not absolute and (not written.measured or written.is_relative_to_means())
        slight = (
            abs(written.values[0]) < _SMALL_CHANGE and max(written.values) - min(written.values) < _NARROW
        )
        points = Meaning("RD", 100)
        even = written.best_centred(points, _relative(falls, written)) == points
        if (
            relative
            and (slight or even or re.search(_SUCCESS_RATE, written.sentence))
            and not (wanted or borne_out or re.search(_RELATIVE, written.sentence))
        ):
            raise _RELATIVE_OR_ABSOLUTE
    if relative:
        return _relative_change(falls, written)
    meaning = _difference(
        "RD" if re.search(r"(?i)risk|\bAR[RI]", written.text) else "difference", written, wanted
    )
    if not falls:
        return meaning
    if written.values[0] < 0:
        raise InputError('a negative reduction could mean a fall or a rise. Write it as a "difference".')
    return replace(meaning, divisor=-meaning.divisor).warned(
        "A reduction was read as a negative difference, which swaps the limits."
    )


def _ratio(name: str, logged: bool, written: _Written) -> Meaning:
    if written.multiple and written.multiple["down"]:
        raise InputError(
            "so many times lower may be the ratio or its reciprocal. Give the ratio itself, such as 0.80."
        )
    if written.percent or (written.worded and not written.multiple):
        raise InputError(
            f"the {NAMES[name]} is not a percentage or a change. Give the ratio itself, such as 0.80, "
            'or write "relative risk reduction 20%".'
        )
    estimate = written.tokens[written.point]
    if "," in estimate.text and "." not in estimate.digits:
        raise InputError(
            f'the comma in "{estimate.text}" could mark decimals or thousands. Use a decimal point.'
        )
    return Meaning(name, logged=logged)


def _relative(falls: bool, written: _Written) -> Meaning:
    in_per_cent = written.percent or max(map(abs, written.values)) > 1.5
    return Meaning("ratio", (100 if in_per_cent else 1) * (-1 if falls else 1), origin=1)


def _negative_reduction(written: _Written) -> Meaning:
    """A reduction of −12% is a rise, unless its authors meant the minus sign to repeat the word."""
    rise, fall = _relative(True, written), _relative(False, written)
    if written.best_centred(rise, fall) == rise:
        return rise.warned(
            f"A negative reduction was read as a rise: a ratio of {rise.convert(written.values[0]):g}."
        )

    def as_ratio(reading: Meaning) -> str:
        estimate, *limits = map(reading.convert, written.values)
        if written.form != "interval":
            return f'"ratio {estimate:g}" with its interval'
        levels = [token.text for token in written.tokens.items if token.kind == "L"]
        return f'"ratio {estimate:g} ({(levels or ["95% CI"])[0]} {min(limits):g} to {max(limits):g})" alone'

    raise Ambiguous(
        "Is this negative reduction a rise or a fall?", {"a rise": as_ratio(rise), "a fall": as_ratio(fall)}
    )


def _relative_change(falls: bool, written: _Written) -> Meaning:
    if written.worded:
        raise InputError(
            "the direction of this relative change is unclear. Give it as a ratio, such as 0.80."
        )
    if falls and written.values[0] < 0 and not re.search(r"(?i:effica|effective)|\bVE\b", written.sentence):
        return _negative_reduction(written)
    return _relative(falls, written).warned(
        "A percentage reduction was converted to a ratio, which swaps the limits."
        if falls
        else "A percentage increase was converted to a ratio."
    )


def _difference(name: str, written: _Written, wanted: str | None) -> Meaning:
    """A difference is one of risks if it says so, or if it is in per cent and the outcome is not a measurement."""
    if wanted in ("MD", "SMD") and name != "RD":
        return Meaning(wanted, unit=written.unit() if wanted == "MD" else None)
    of_risks = name == "RD" or wanted == "RD"
    if per := re.search(_PER, written.text):
        if re.match(_PEOPLE, per[2]) or (of_risks and not re.search(r"(?i)year|yr|month|day|\bpy", per[2])):
            return Meaning("RD", _SIZES.get(per[1].lower()) or float(re.sub(r"\D", "", per[1])))
        return Meaning("MD", unit=written.unit())
    if written.percent:
        if not of_risks and written.measured:
            return Meaning("MD", unit=written.unit(), unit_doubt=UnitDoubt(_RISKS_OR_MEANS, 0.01)).warned(
                "The outcome was taken to be a measurement in per cent. If it is a risk, set the measure to RD."
            )
        risks = Meaning("RD", 100, of_events=of_risks or written.counted)
        in_doubt = not written.points or re.search(_CONTINUOUS, written.tokens.text)
        if not of_risks and in_doubt and not written.per_cent_of_arms():
            return replace(risks, unit_doubt=UnitDoubt(_RISKS_OR_MEANS, 100)).warned(
                "A difference in per cent was read as one of risks. If it is one of means, set the measure to MD."
            )
        return risks
    if not written.unit() and not written.measured and (divisor := written.per_cent_of_arms()):
        return Meaning("RD", divisor)
    if not of_risks:
        return Meaning("MD", unit=written.unit())
    if unit := written.unit():
        raise InputError(
            f'"{unit}" is not a known unit of risk. Give a proportion, a percentage or "per 1000".'
        )

    if max(abs(value) for value in written.values) > 1:
        return Meaning("RD", 100).warned("The risk difference has no unit; percentage points are assumed.")
    if "N%" in written.tokens.kinds:
        raise InputError(
            'the risk difference could be a proportion or in percentage points. Add "%" if it is.'
        )
    # Journals print percentage points to one decimal place, and proportions to more.
    if written.coarse:
        return Meaning("RD", unit_doubt=UnitDoubt(_POINTS_OR_PROPORTION, 0.01)).warned(
            'The risk difference has no unit, and was read as a proportion. Add "%" if it is in percentage points.'
        )
    return Meaning("RD")


def _unnamed(written: _Written) -> Meaning:
    if re.search(_NO_EFFECT, written.before):
        raise InputError(
            "a measure of correlation or agreement is no effect of a treatment, and cannot be re-analysed."
        )
    if re.search(_STANDARDISED, written.before) and not written.percent:
        return Meaning("SMD")
    if written.points:
        return _difference("difference", written, None)
    if (
        written.percent
        or written.form == "error"
        or re.search(r"(?i)\b(?:median|mean)s?\b", written.sentence)
    ):
        raise InputError(f"this may describe one arm, or an effect of more than one kind. {_NAME_IT}")
    coefficient = (
        re.search(_COEFFICIENT, written.before)
        and not re.search(r"(?i)\bexp\W*[bβ]|exponentiated|\be\^", written.sentence)
        and written.best_centred(Meaning("MD"), Meaning("ratio")) != Meaning("ratio")
    )
    if min(written.values) < 0 or written.has_unit() or written.worded or coefficient:
        if min(written.values) >= 0 and not (written.worded or coefficient):
            raise InputError(f"this may describe one arm, not a difference between two. {_NAME_IT}")
        return _difference("difference", written, None).warned(
            "The measure is not named; a difference is assumed."
        )
    estimate, *limits = written.values
    if (
        len(limits) == 2
        and 0 < limits[0] <= estimate <= limits[1] < 1e100
        and limits[0] * 1.000001 < limits[1]
    ):
        rounding = [half_unit(written.tokens[written.point].digits)] * 3
        as_ratio, as_difference = (
            off_centre(estimate, limits[0], limits[1], rounding, log=log) for log in (True, False)
        )
        # Ratios are mostly near 1, and printed to two decimal places.
        unusual = written.coarse or not 0.5 <= estimate <= 2
        even = abs(2 * estimate - sum(limits)) < rounding[0] and unusual
        if as_difference <= 0 < as_ratio - OFF_CENTRE_WARNED / 3 or estimate > 20 or even:
            raise Ambiguous(
                "The measure is not named, and the numbers could be a difference's. Which is it?",
                {"a difference": "--measure MD", "a ratio": "--measure HR, RR or OR"},
            )
    return _ratio("ratio", False, written).warned("The measure is not named; a ratio is assumed.")
