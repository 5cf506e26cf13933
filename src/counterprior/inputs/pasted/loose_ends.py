"""Signs of an arm or a direction that a reading has left unused, and that could turn it round."""

import re

from counterprior.inputs.pasted.names import FILLER, VERSUS, Names, arms_mentioned, is_control

_CONTROL = (
    r"\b(?:placebos?|pbo|sham|controls|comparator|soc|wait(?:ing)?[ -]?list|no treatment|unvaccinated"
    r"|non-?(?:users|recipients)|unexposed|not (?:treated|exposed|vaccinated)"
    r"|(?<!previously )untreated|(?:usual|standard|routine|supportive|conventional)(?:[ -]of)?[ -](?:care|therapy"
    r"|treatment))\b|(?:^|(?<=the )|(?<=with )|(?<=[,(] )|(?<=\()|(?<=\bon )|(?<=\bin )|(?<=for ))control\b(?! of)"
)
# Before or after a control's name, these leave it in its usual place: second, or in both arms.
_SECOND = (
    rf"(?:(?:{VERSUS}|\b(?:times|over|from|plus|and|or|add\w+ (?:\S+ ){{0,3}}to|similar to|top of|despite"
    rf"|favou?r\w*(?: of)?|ref(?:erence)?)\b|\+)\W+{FILLER}(?:[\w-]+ )?|\w/)$"
)
_DESIGN = r"[ -](?:controlled|adjusted|corrected|subtracted|run-in|(?:event )?(?:rate|risk))|.{0,16}\bref"
_NEGATED = (
    r"(?i)\b(?:not|no|never|without|non(?!e\b)-?\w+|un\w+ed)\b(?<!unadjusted)(?<!inferior)(?<!inferiority)"
    r"(?<!significant)(?! (?:statistical|signific|differ|evidence))"
)
_FAVOURS = r"(?i)\b(?:in favou?r of|favou?r(?:s|ed|ing)?|to the advantage of|benefit for) (?:the )?([^,;:(]+)"
_BEATS = (
    r"(?i)\b(?:superior to|better than|(?:improved\b[^;]*\bmore|greater improvement)\b[^;]* than) "
    r"(?:(?:with|on|in|the) )*([^,;:(]+)"
)


def unplaced_arm(words: str, names: Names, placed: str | None) -> str | None:
    """Words for an arm that may be the control and may come first. `placed` is a name whose place is known."""
    if names.both:
        return None
    others = [name for name in arms_mentioned(words) if is_control(name) or name.startswith("no ")]
    for found in re.finditer("|".join([_CONTROL, *map(re.escape, others)]), words, re.IGNORECASE):
        before, after = words[: found.start()], words[found.end() :]
        usual = re.search(_SECOND, before, re.IGNORECASE) or re.match(_DESIGN, after, re.IGNORECASE)
        if not usual and found[0].casefold() not in (placed or "").casefold():
            return found[0]
    if placed:
        return None
    reference = re.search(r"(?i)(\w+)(?: group| arm)? (?:as|was) (?:the )?reference", words)
    if reference and not re.search(_CONTROL, words, re.IGNORECASE):
        return reference[0]
    denied = [name for name in others if name not in words and not re.search(VERSUS, words)]
    return next(iter(denied or re.findall(r"(?i)\bminus\b", words)), None)


def unplaced_label(words: str, beside: str, names: Names) -> str | None:
    """Words that tell apart two figures which were taken in their order. `beside` runs from the first figure on."""
    if found := re.search(_NEGATED, beside):
        return found[0]
    groups = re.findall(r"(?i)\b(?:group|arm|cohort)\b", beside)
    mentioned = arms_mentioned(beside)
    if names.versus or (names.first and len(groups) < 2 and len(mentioned) < 2):
        return None
    listed = re.findall(r"(?i)\b(?:groups|arms)\b", words) if "respectively" in words else []
    return next(iter(mentioned or groups or listed), None)


def favours_treatment(text: str, control: str | None) -> bool | None:
    """Whether the arm that the text says came out better is the treatment. None if it does not say.

    >>> favours_treatment("in favour of acupuncture over sham", None), favours_treatment("favoured placebo", None)
    (True, False)
    """
    verdicts = set()
    for found in (*re.finditer(_FAVOURS, text), *re.finditer(_BEATS, text)):
        name = re.split(rf"(?i) (?:{VERSUS}|(?:over|group|arm|at|in|for|by|with|and|but)\b)|\.", found[1])[0]
        name = name.strip(" )")
        if re.search(r"(?i)\b(?:not|no|nor)\b[^,;(]*$", text[: found.start()]) or "either" in name:
            continue
        plain = is_control(name) and (control is None or is_control(control))
        controlled = plain or name.casefold() == (control or "").casefold()
        if found.re.pattern == _FAVOURS:
            verdicts.add(not controlled)
        elif controlled:
            verdicts.add(True)
    return verdicts.pop() if len(verdicts) == 1 else None
