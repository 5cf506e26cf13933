"""The tables of missing outcomes: how unlike the rest would those patients have to be?"""

from counterprior.findings.table import CASE, NOTE, Table, counts, flags, keys, numbers, probabilities, texts

_CLAIM = keys(claim="Claim")

MISSING = Table(
    "missing",
    "How unlike the rest of their arm the patients with no outcome must be to change the answer",
    CASE,
    _CLAIM,
    keys(arm="Arm"),
    counts(missing="Missing", total="Out of"),
    texts(measure="Odds ratio, rate ratio or difference: the missing against the rest"),
    numbers(value="Tips at, with the other arms' missing like their rest"),
    probabilities(probability="Probability as analysed", needed="Probability needed"),
    flags(fragile="Changed by plausible shifts in all arms together"),
    NOTE,
)
MISSING_MAP = Table(
    "missing_map",
    "The probability of a claim, as the missing patients of two arms differ from the rest",
    CASE,
    _CLAIM,
    texts(x_arm="First arm", y_arm="Second arm"),
    numbers(x="Shift in the first arm", y="Shift in the second arm"),
    probabilities(probability="Probability"),
    flags(holds="Reaches what is needed"),
)
