"""The names of the two arms in a sentence, in the order in which it compares them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from counterprior.errors import InputError
from counterprior.inputs.controls import find_arm, plain_control
from counterprior.inputs.pasted.tokens import CROSS_REFERENCE, UNITS

_PEOPLE = (
    r"(?:patients?|participants?|subjects?|people|persons?|individuals|adults|children|infants|neonates"
    r"|babies|women|men|mothers|residents|recipients|users|eyes|those)"
)
_CHANGED = (
    r"(?:reduce[ds]|lower(?:ed|s)|decrease[ds]|increase[ds]|raise[ds]|improve[ds]|prolong(?:ed|s)|shortened)"
)
# Words that end a name: grammar, people, and what is said of outcomes and their figures.
_STOP = (
    rf"(?:{_PEOPLE}|{_CHANGED}|the|an?|and|or|but|of|in|on|at|to|for|from|by|with|without|within|over|after"
    r"|among|between|during|than|as|vs?|versus|compared|against|relative|while|whereas|when|who|which|that"
    r"|this|it|there|each|both|either|all|per|is|are|was|were|had|has|have|did|respectively|groups?|arms?"
    r"|cohorts?|given|receiv\w+|assigned|allocated|randomi[sz]ed|randomly|treated|taking|died|deaths?"
    r"|mortality|survived|survival|occurred|developed|experienced|reported|achieved|reached|met|showed"
    r"|resulted|led|responded|recovered|required|events?|cases|outcomes?|end ?points?|total|overall|only"
    r"|mean|median|rates?(?! control)"
    r"|risks?|incidence|significantly|lower|higher|fewer|more|less|greater|longer|shorter"
    r"|(?:\w+-)?controlled|trial|fell|rose|(?:hour|day|week|month|year|point)s?|n|p"
    rf"|{UNITS}|{CROSS_REFERENCE}|(?:un)?adjusted|same|two(?= groups| arms)"
    r"|(?:statistical|considerab|substantial|slight|independent)ly)"
)
_WORD = rf"(?!{_STOP}(?![\w-]))[^\W\d_][\w'/-]*"
_DOSE = r"\d[\d.]*[ -]?(?:mg|mcg|μg|g|ml|iu|gy|%|°c)(?:/\w+)?(?!\w)"
_JOINED = (
    r"(?:of care|of (?:\S+ ){1,2}choice|of choice|(?<=mg )of|as usual|only|(?-i:A)|\+|(?<=medical )care"
    r"|(?<=no )\w+|and(?= \S+ (?:group|arm)\b))(?!\w)"
)
_NAME = (
    r"(?<![\w'/.-])(?!(?:treatment|intervention) (?:with|by|using)\b)"
    rf"(?P<name>(?:group|arm) (?:\d|(?-i:[A-Z]))\b|\d+(?= (?:group|arm)\b)"
    rf"|(?:(?:higher|lower)(?:-\w+| dose| target| threshold)|{_WORD}|{_DOSE})(?: (?:{_JOINED}|{_WORD}|{_DOSE})){{0,6}})"
)
_GIVEN = (
    r"(?:given|receiv(?:e|ed|ing)|(?:assigned|allocated|randomi[sz]ed)(?: to)?(?: receive| undergo)?"
    r"|treated with|taking|took|underwent|undergoing)"
)
_THE = r"(?:(?:the|an?) )?"
_GROUP = r"(?: (?:group|arm|cohort)s?\b)"
# Only an arm is spoken of in these ways.
_SURE = (rf"{_NAME}(?:{_GROUP}| treated\b| recipients\b)", rf"\b{_GIVEN} {_THE}{_NAME}")
_PREPOSITION = r"(?:with|on|for|after|in|under|among)"
_TRAILING = (
    rf"^\W*(?:(?:of |the |{_PEOPLE} |events |deaths |died |per \w+ |[\w/]+ (?=(?:with|on|in|for) )|mm hg )*"
    rf"{_PREPOSITION} {_THE}|of (?:the )?|(?:{UNITS}|years) \()?{_NAME}"
)
_LEADING = rf"{_NAME}(?: {_PEOPLE})?(?: had| was)?[ ,:=(\[]*$"
_SUBJECT = (
    rf"(?:^|, ){_THE}(?:treatment with |use of )?{_NAME} (?:significantly |did not (?:significantly )?\w+"
    rf"|{_CHANGED} (?!{_PREPOSITION}\b|by|from|more|less)|was (?:\w+ )?(?:associated|\S*inferior|superior)"
    r"|resulted in|led to)"
)
_COMPARED = r"(?:(?:as |when )?compared (?:with|to)|in comparison (?:with|to)|relative to)"
VERSUS = rf"\b(?:vs?\b\.?|versus\b|against\b|than\b|{_COMPARED}|(?:\S*inferior|superior) to\b|minus\b)"
FILLER = rf"(?:(?:{_PREPOSITION}|the|an?|that|who|were|group|treatment (?:with|by)|{_PEOPLE}|{_GIVEN}) )*?"
# What follows is the outcome: "difference in FEV1 vs placebo". A colon stands where a measure was.
_OF_OUTCOME = r"(?::|\b(?:difference|change|reduction|increase|decrease|improvement|baseline)s?) in"
_UNNAMED = "unnamed"
_AND_OTHER = r" (?:and|vs\.?|versus) [^,;()]+"
# Words of grammar or of analysis, which show that a name has run on; and a dose that has lost its number.
_IN_NO_NAME = (
    r"(?i)\b(?:not|neither|nor|into|other|one|two|three|four|off|study|subgroups?|analysis|follow-?up|regardless"
    r"|presence|absence|comparing|under(?:went|going)|took|used)\b|(?<![\d ]) mg\b"
)


@dataclass(frozen=True)
class Names:
    """Either name may be missing. `versus`: the text sets the first against the second."""

    first: str | None = None
    second: str | None = None
    versus: bool = False
    beside_figures: bool = False
    subtracted: bool = False  # "first minus second"

    @property
    def both(self) -> tuple[str, str] | None:
        return (self.first, self.second) if self.first and self.second else None

    def treatment_first(self, control: int) -> tuple[str, str] | None:
        return self.both and (self.both[1 - control], self.both[control])

    def control(self, stated: str | None = None) -> int | None:
        """The position of the arm that the user named as the control, or else of the one that plainly is."""
        names = [self.first or _UNNAMED, self.second or _UNNAMED]
        if stated is None:
            return plain_control(names) if self.first or self.second else None
        if not (self.first or self.second):
            raise InputError(
                f'control is "{stated}", but no names of arms were found. Leave it out and put the treatment '
                'first, or name them: "drug 44/124 vs placebo 57/125".'
            )
        stated = re.sub(rf"(?i)^the |{_GROUP}$", "", stated.strip())
        holding = [name for name in names if re.search(rf"(?i)(?<!\w){re.escape(stated)}(?!\w)", name)]
        if not holding and not self.both:
            raise InputError(
                f'control is "{stated}", but the only arm whose name was found is "{self.first or self.second}". '
                'Paste the estimate alone, as treatment against control: "HR 0.87 (95% CI 0.75 to 1.01)".'
            )
        return find_arm(names, holding[0] if len(holding) == 1 else stated, "control")


def plainly_named(names: tuple[str, str], text: str) -> bool:
    """Whether the text speaks of each name as it could only of an arm, and of no third arm.

    >>> plainly_named(("zinc", "placebo"), "Colds were rarer with zinc than with placebo")
    True
    >>> plainly_named(("diabetes", "placebo"), "It helped patients with diabetes, compared with placebo")
    False
    """
    firsts = [pair.first for pair in _set_against(text) if pair.first]
    known = " ".join(names).casefold()
    others = [name for name in (*arms_mentioned(text), *firsts) if name.casefold().split()[-1] not in known]
    return not others and all(is_control(name) or _stands_as_an_arm(name, text) for name in names)


def _stands_as_an_arm(name: str, text: str) -> bool:
    if re.search(_IN_NO_NAME, name):
        return False
    name = rf"{re.escape(name)}(?![\w/+])"
    ends = (
        rf"(?= ?(?:[,;:(\[)\]]|\.(?: [A-Z]|$)|$|{VERSUS})| (?:\d|(?:and|was|were|had|in|at|for|with|on)\b))"
    )
    places = (
        rf"(?<!^in the )(?<!^for the )(?<![\w-]){name}"
        rf"(?:[ -](?:group|arm|treated|recipients)|{_AND_OTHER} (?:groups|arms))",
        rf"(?:\b{_GIVEN}|{VERSUS}) {_THE}{name}{ends}",
        rf"(?<!patients )(?<!those )(?<!adults )(?<!children )(?<!women )\b(?:with|on) {name}{ends}",
        rf"(?:^|[(\[]|[,;:] |\b(?:for|with) ){name} (?:vs?\b|versus|minus)",
        rf"\b(?:for|with) (?:{name} and \S+|\S+ and {name})(?:, respectively| was| were)",
        rf"[\d%)\]s] for {name}{ends}",
        rf"(?:^|, ){_THE}{name} (?:significantly |did not )?(?:{_CHANGED}|reduce|improve|was (?:\w+ )?associated)",
    )
    return any(re.search(place, text, re.IGNORECASE) for place in places)


def names_beside(before: str, middle: str, after: str) -> Names:
    """The names that go with two figures, from the text before, between and after them."""
    left, right = _halves(middle)
    trailing = [arms_mentioned(left)[:1], arms_mentioned(after)[:1]]
    leading = [arms_mentioned(before)[-1:], arms_mentioned(right)[-1:]]
    trails = [sure or _trailing(text) for sure, text in zip(trailing, (left, after), strict=True)]
    leads = [sure or _found(_LEADING, text) for sure, text in zip(leading, (before, right), strict=True)]
    for first, second in trailing, leading, trails, leads, (trails[0], leads[1]):
        if first and second and first[0].casefold() != second[0].casefold():
            if re.search(rf"(?i)\bwithout {re.escape(second[0])}", after):
                break
            return Names(first[0], second[0], beside_figures=True)
    if not (trails[0] and is_control(trails[0][0])):
        for text in before, after:
            if (pair := _pair(text, listed="respectively" in before + after)) and pair.second:
                return pair
    opening = leading[0] or [name for name in leads[0] if is_control(name) or is_control(*trails[1])]
    first = trails[0] or opening
    second = leads[1] or trails[1]
    if first and first[0].startswith("no ") and re.search(r"(?i)\bwho (?:did|were|had)\W*$", after):
        second = [first[0].removeprefix("no ")]
    if first and second and first[0].casefold() == second[0].casefold():
        return Names()
    return Names(next(iter(first), None), next(iter(second), None), beside_figures=True)


def names_compared(text: str) -> Names:
    """The arms of a sentence that gives no figure for each."""
    if pair := _pair(text, listed=False):
        return pair
    mentioned = arms_mentioned(text) or _found(rf"\b{_PREPOSITION} {_THE}{_NAME}", text)
    controls = [name for name in mentioned if is_control(name)]
    # "In patients on usual care, the drug reduced…" says nothing of the control arm.
    rivals = [*_found(_SUBJECT, text), *_found(rf"\b(?:with|on) {_THE}{_NAME}", text)]
    alone = len(mentioned) == len(controls) == 1 and all(map(is_control, rivals))
    return Names(controls[0]) if alone else Names()


def _pair(text: str, listed: bool) -> Names | None:
    """Two names with nothing but words of comparison between them: "drug vs placebo"."""
    fronted = re.search(rf"(?i)(?:^|[,:] ){_COMPARED} {FILLER}{_NAME}[^,(]*(?P<rest>.*)", text)
    if fronted and not re.search(rf"(?i){_CHANGED}|\b(?:was|were|had)\b", text[: fronted.start()]):
        others = _found(_SUBJECT, fronted["rest"]) or arms_mentioned(fronted["rest"])
        return Names(next(iter(others), None), _tidy(fronted["name"]), versus=True)
    pairs = list(_set_against(text))
    if pairs:
        return next((pair for pair in pairs if pair.control() is not None), pairs[-1])
    other = _NAME.replace("<name>", "<other>")
    for found in re.finditer(rf"(?i){_NAME}{_GROUP}? (?:and|or) {FILLER}{other}(?P<groups>{_GROUP})?", text):
        pair = Names(_tidy(found["name"]), _tidy(found["other"]))
        if found["groups"] or (listed and pair.control() is not None):
            return pair
        if listed and re.search(rf"(?i)\b(?:{_PREPOSITION}|{_GIVEN}) $", text[: found.start()]):
            return pair
    return None


def _set_against(text: str) -> Iterator[Names]:
    for found in re.finditer(rf"(?i){VERSUS} {FILLER}{_NAME}(?P<group>{_GROUP})?", text):
        before, second = text[: found.start()].rstrip(" ,("), _tidy(found["name"])
        terse = re.match(r"(?i)v|minus", found[0])
        introduced = rf"\b(?:{_PREPOSITION} |(?<=[:(,] )|^){_THE}" if terse else r"\b(?:with|on|after) "
        firsts = (
            _found(_SUBJECT, before)
            or arms_mentioned(before)
            or _found(rf"(?:{introduced}|(?<=\()){_NAME}$", before)
        )
        if is_control(second) and re.search(rf"(?i){_OF_OUTCOME} {_THE}{_NAME}$", before):
            firsts = _found(_SUBJECT, before) or arms_mentioned(before)
        firsts = firsts or list(filter(is_control, _found(f"{_NAME}$", before)))
        first = firsts[-1] if firsts else None
        # "Than with intervention at 6 months" does not make the other arm the control.
        if re.fullmatch("(?i)treatment|intervention", second) and not (
            found["group"] or is_control(first or "")
        ):
            continue
        if (first and first.casefold() != second.casefold()) or (not first and is_control(second)):
            yield Names(first, second, versus=True, subtracted=found[0].lower().startswith("minus"))


def _halves(middle: str) -> tuple[str, str]:
    """What belongs to the first figure, and what to the second."""
    for parting in (
        rf"{VERSUS}|\b(?:while|whereas)\b|;|\. ",
        r"\b(?:and|but)\b(?! \S+ (?:group|arm)\b.*\band\b)",
        ",",
    ):
        if found := re.search(parting, middle, re.IGNORECASE):
            return middle[: found.start()], middle[found.end() :]
    return middle, middle


def arms_mentioned(text: str) -> list[str]:
    """The names that can only be arms', in order."""
    found = [match for pattern in _SURE for match in re.finditer(pattern, text, re.IGNORECASE)]
    found.sort(key=lambda match: match.start("name"))
    denied = [re.search(r"(?i)(?:\bnot|n't|\bnever) $", text[: match.start()]) for match in found]
    return [f"{'no ' if no else ''}{_tidy(match['name'])}" for match, no in zip(found, denied, strict=True)]


def _trailing(text: str) -> list[str]:
    if found := re.match(rf"(?i)\W*(?:{_PEOPLE} )?without\b(?: {_NAME})?", text):
        return [f"no {found['name'] or 'treatment'}"]
    return _found(_TRAILING, text)


def _found(pattern: str, text: str) -> list[str]:
    return [_tidy(match["name"]) for match in re.finditer(pattern, text, re.IGNORECASE)]


def _tidy(name: str) -> str:
    return re.sub(r"(?i)-(?:treated|group|arm)$|[ +/'-]+$| [a-z]{4,}ed$", "", name)


def is_control(name: str = _UNNAMED) -> bool:
    """Whether a name is a control's, whatever the other arm is called."""
    return plain_control([name, _UNNAMED]) == 0
