"""Changes that are put in words, such as "19% lower risk", rewritten to have the name of a measure."""

import re

_RISK = r"(?:relative |absolute )?(?:risk|odds|hazard|rate|incidence|mortality)"
_SIZE = r"(?P<size>\d[\d.·]* ?(?:%|per ?cent))"
_WAY = r"(?P<way>lower|higher|greater)"
_RISK_WAS = rf"(?P<lead>\b{_RISK}\b[^.;()%]* (?:was|were) )"
_OPENS = r"[(\[,;] ?(?:\d\d(?:[.·]\d)? ?%? ?c|ci\b|[-−–]?[\d.·]+%? ?(?:to|[-–]))"
# Only where the interval is the change's own, and not that of a ratio which follows.
_WORDED_CHANGES = (
    rf"{_SIZE} {_WAY}(?= {_RISK}(?:(?!ratio|difference|(?-i:[OHR]R))[^()\[\];%])*?(?<![\d.·]){_OPENS})",
    rf"{_SIZE}(?P<limits> ?[(\[][^()]*[)\]]) {_WAY}(?= {_RISK})",
    rf"{_RISK_WAS}{_SIZE} {_WAY}(?=(?: (?:with|in|among|than|on)\b[^()\d;]*)? ?{_OPENS})",
    rf"{_RISK_WAS}{_SIZE}(?P<limits> ?[(\[][^()]*[)\]]) {_WAY}",
)
_OF_WHAT = r"(?:[^()\d;.]|\d+(?![\d.·]| ?%))*?"
_FELL = "(?:reduced|lowered|decreased)"
_CHANGE = "(?:relative |proportional |absolute )?(?:risk )?(?:reduction|increase)"
_RENAMED = {
    # The name after the interval: "a 24% (95% CI 19 to 28) proportional reduction".
    rf"{_SIZE}( ?[(\[][^()]*[)\]]) ({_CHANGE})": r"\1 \3\2",
    # "Reduced the relative risk of death by 19%" gives no risk ratio.
    rf"{_FELL} (?:the )?relative risk({_OF_WHAT}) by (?={_SIZE})": r"risk\1, relative reduction ",
    rf"relative risk({_OF_WHAT}) was {_FELL} by (?={_SIZE})": r"risk\1, relative reduction ",
    rf"(?:increased|raised) (?:the )?relative risk({_OF_WHAT}) by (?={_SIZE})": r"risk\1, relative increase ",
}


def with_named_changes(text: str) -> str:
    """The text with "lower" and "higher" as the names of changes, whose limits are then read as such.

    >>> with_named_changes("a 19% lower risk (95% CI -3 to 36)")
    'a 19% reduction in risk (95% CI -3 to 36)'
    """

    def named(found: re.Match[str]) -> str:
        parts = found.groupdict()
        change = "reduction" if parts["way"].lower() == "lower" else "increase"
        lead = parts.get("lead", "")
        return f"{lead}{parts['size']} {change}{parts.get('limits', '')}{'' if lead else ' in'}"

    for pattern in _WORDED_CHANGES:
        text = re.sub(pattern, named, text, flags=re.IGNORECASE)
    for pattern, replacement in _RENAMED.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text
