"""The headers of medians, quartiles and ranges."""

import re

_TO = r"\W*(?:to\W+)?"
_QUARTILES = rf"q1{_TO}q3|p25{_TO}p75|25th{_TO}75th(?:\W*percentiles?)?"
_IQR = r"iqr|inter\W?quartile(?:\W*range)?|quartiles"
_RANGE = rf"range|min(?:imum)?{_TO}max(?:imum)?"
_UNIT = re.compile(r"(?i)\b(?:in )?(?:days|hours|hrs|minutes|mins|ml|mg|mm|kg|points)\b")
# The longer first, since they hold the shorter.
_STATISTICS = (
    ("median with iqr", rf"median\W+(?:{_IQR}|{_QUARTILES})"),
    ("median with range", rf"median\W+(?:{_RANGE})"),
    ("iqr", _QUARTILES),
    (
        "q1",
        r"q1|q25|p25|lq|(?:lower|first|1st) ?quartile|25th ?(?:per)?centile|iqr ?low(?:er)?|low(?:er)? ?iqr",
    ),
    (
        "q3",
        r"q3|q75|p75|uq|(?:upper|third|3rd) ?quartile|75th ?(?:per)?centile|iqr ?(?:high|upper)|upper ?iqr",
    ),
    ("iqr", _IQR),
    ("range", _RANGE),
    ("median", r"median|med|mdn"),
    ("min", r"min(?:imum)?"),
    ("max", r"max(?:imum)?"),
)


def quantile_column(header: str) -> tuple[str, str] | None:
    """The statistic that a header names, and the rest of the header, which may name an arm.

    >>> quantile_column("Control median [Q1, Q3]"), quantile_column("q3_2"), quantile_column("medication")
    (('median with iqr', 'Control'), ('q3', '2'), None)
    """
    spaced = re.sub(r"[_.]|(?<=[a-z])(?=[A-Z])", " ", header[:200])
    for name, pattern in _STATISTICS:
        if found := re.search(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])", spaced):
            rest = _UNIT.sub(" ", f"{spaced[: found.start()]} {spaced[found.end() :]}")
            return name, " ".join(re.findall(r"[^\s()\[\],:-]+", rest))
    return None
