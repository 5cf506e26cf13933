"""Counts that are laid out apart from their arms or their totals, rewritten to stand beside them."""

import re

_COUNT = r"\d\s*(?:/|of)\s*\d"
_TOTAL_FIRST = (
    r"(?:^|(?<=[.;,] )|(?<=and ))(?:of|among) (?:the )?(\d[\d,]*) "
    r"([a-z ]*\b(?:given|assigned|allocated|receiv\w+|treated|on|in)\b"
    r"[^\d,;.]+), (\d+)(?= (?!of\b|out\b|per ?cent)[a-z(])"
)


def in_line(text: str) -> str:
    """The text with each cell of a two-line table under its heading, and each count before its total.

    >>> in_line("Placebo\\tDrug\\n60/400\\t35/405"), in_line("Of 300 given zinc, 30 died")
    ('Placebo: 60/400; Drug: 35/405', '30 of 300 given zinc died')
    """
    rows = [re.split(r"\s*[\t|]\s*| {2,}", line.strip(" \t|")) for line in _lines(text)]
    if len(rows) == 2 and has_heading(text) and len(rows[0]) > 1:
        headings, cells = rows
        if len(cells) == len(headings) + 1 and not re.search(_COUNT, cells[0]):  # the row's own label
            cells = cells[1:]
        if len(cells) == len(headings):
            return "; ".join(f"{heading}: {cell}" for heading, cell in zip(headings, cells, strict=True))
    if not re.search(r"\d ?/ ?\d", text):
        return re.sub(_TOTAL_FIRST, r"\3 of \1 \2", text, flags=re.I)
    return text


def has_heading(text: str) -> bool:
    """Whether two counts stand side by side under a line that has none."""
    lines = _lines(text)
    side_by_side = rf"{_COUNT}[\d\s,.%()|;]*{_COUNT}"
    return len(lines) > 1 and not re.search(_COUNT, lines[0]) and bool(re.search(side_by_side, lines[-1]))


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if re.search(r"\w", line)]
