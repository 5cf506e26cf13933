"""Effect measures, and the words by which journals know them."""

import re

from counterprior.errors import InputError

NAMES = {
    "OR": "odds ratio",
    "RR": "risk ratio",
    "HR": "hazard ratio",
    "IRR": "rate ratio",
    "RD": "risk difference",
    "MD": "mean difference",
    "SMD": "standardised mean difference",
    "ratio": "ratio",
}
RATIOS = frozenset({"OR", "RR", "HR", "IRR", "ratio"})

# Patterns, in which a space stands for any run of spaces, hyphens or underscores.
WORDS = {
    "OR": r"odds ratios?|relative odds|rapport des? cotes",
    "HR": r"(?:sub-?)?hazards? (?:rate )?ratios?|relative hazards?",
    "IRR": r"(?:incidence )?rate ratios?|incidence (?:density )?ratios?|relative rates?",
    "RR": r"risk ratios?|relative risks?(?: ratios?)?|prevalence ratios?|risque relatif|relatives risiko"
    r"|riesgo relativo",
    "SMD": r"(?:standardi[sz]ed|std\.?) (?:mean )?differences?|standard mean differences?|cohen'?s? d"
    r"|hedges'?s? g|standardi[sz]ed effect size",
    "RD": r"risk differences?|differences? in (?:risks?|proportions?|percentages?)",
    "MD": r"mean differences?|differences? (?:in|of|between) (?:the )?(?:least squares? )?means",
    "ratio": r"ratios?(?: of (?:geometric )?means)?",
}
ABBREVIATIONS = {
    "OR": r"(?:a|A|c|[aA]dj)?ORs?",
    "HR": r"(?:a|A|s|S|cs|c|[aA]dj)?HRs?",
    "IRR": r"(?:a|A|[aA]dj)?IRRs?",
    "RR": r"(?:a|A|[aA]dj)?RRs?|aPR",
    "SMD": r"SMDs?",
    "RD": r"(?:a|A)?RDs?",
    "MD": r"(?:a|A|W|LS)?MDs?",
    "ratio": r"GMR",
}


def spaced(pattern: str) -> str:
    """`pattern` with each space widened to any run of spaces, hyphens or underscores."""
    return pattern.replace(" ", r"[\s_-]+")


def find_measure(text: str) -> str | None:
    """The code of the measure that `text` names, if that is all that it says."""
    name = re.sub(r"(?i)^adjusted[\s_-]+", "", text.strip())
    for code in NAMES:
        if re.fullmatch(f"{ABBREVIATIONS[code]}|{spaced(WORDS[code])}", name, re.IGNORECASE):
            return code
    return None


def read_measure(text: str) -> str:
    """The code of a measure given by its code or its name.

    >>> read_measure("odds ratio"), read_measure("hr")
    ('OR', 'HR')
    """
    if code := find_measure(text):
        return code
    choices = ", ".join(f"{code} ({name})" for code, name in NAMES.items() if code != "ratio")
    raise InputError(f'"{text}" is not a measure. Choose from: {choices}.')
