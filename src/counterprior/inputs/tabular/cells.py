"""One cell as a number or a label, however a spreadsheet or a person spelt it."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import TypeAlias

from counterprior.errors import InputError

# A float where the source stored a number, so that its decimal mark is never in doubt.
Cell: TypeAlias = str | float

_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "#n/a", "null", "none", "nr", "missing", ".", "-"}
)
_TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
# As in "1_yes", "2 = No", "(1) Yes" and "No (0)".
_CODE = re.compile(r"^[(\[]?0?\d ?[-_=:.,)\]]? ?(?=(?:yes|no)$)|(?:(?<=^yes)|(?<=^no)) ?[(\[]\d[)\]]$")
_INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_SIGNS = str.maketrans({**dict.fromkeys("−‐‑‒–—", "-"), "·": ".", "’": "'", **dict.fromkeys("$£€")})
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹]")  # a footnote's mark must not become a digit
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{group} ']\d{{3}})+|(?:{group}\d\d)+{group}\d{{3}})|\d+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:e[-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", r"\."))
}
# Most cells look like this, and need no tidying.
_BARE = re.compile(r"-?\d{1,30}(?:[.,]\d+)?", re.ASCII)
# What only a decimal mark can be: not followed by exactly three digits, or after a zero or a fourth digit.
_DECIMAL = {
    mark: re.compile(
        rf"(?m)^ *[-+−–]?(?:[\d{group}]*[{mark}](?:\d\d?|\d{{4,}})|(?:0?|\d{{4,}}|\d+{group}\d{{3}})[{mark}]\d{{3}})"
        r"(?:[eE][-+]?\d+)? *$"
    )
    for mark, group in ((".", ","), (",", r"\."))
}


def as_cell(value: object) -> Cell:
    """A value from a workbook or a frame as a cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):  # as text, so that a long code keeps every digit
        return str(value)
    if isinstance(value, Real | Decimal):
        return as_cell(float(value))
    return str(value)


def text_of(cell: Cell) -> str:
    """A cell as tidy text."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    if _BARE.fullmatch(cell):
        return cell
    text = " ".join(unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).split())
    # The two ways in which a CSV file tells a spreadsheet that a cell is text.
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text[1:] if re.match(r"'[-=+@\d]", text) else text


def is_missing(cell: Cell) -> bool:
    """Whether a cell, in a column of numbers, stands for no value."""
    return not _is_bare(cell) and _plain(cell) in _MISSING


def is_number(cell: Cell) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _is_bare(cell) or any(pattern.fullmatch(_plain(cell)) for pattern in _NUMBER.values())


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The marks that these cells show beyond doubt to be decimal: 0,5 and 12,25 do; 1,234 does not."""
    text = "\n".join(cell for cell in cells if isinstance(cell, str))
    return {mark for mark, pattern in _DECIMAL.items() if mark in text and pattern.search(text)}


def plain_numbers(cells: Sequence[Cell]) -> list[float] | None:
    """The cells as numbers if Python reads every one as it stands, which is the quick and usual case."""
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        return None
    underscored = "_" in "".join(cell for cell in cells if isinstance(cell, str))
    return values if math.isfinite(sum(values)) and not underscored else None


def truth_values(cells: Sequence[Cell]) -> list[float] | None:
    """1, 0 and NaN for a column that holds only yes and no, or true and false, and missing values."""
    known: dict[Cell, float] = {}
    for cell in cells:
        if cell not in known:
            if (word := _CODE.sub("", _plain(cell))) not in _TRUTH and word not in _MISSING:
                return None
            known[cell] = _TRUTH.get(word, math.nan)
    return None if all(map(math.isnan, known.values())) else [known[cell] for cell in cells]


def number_of(cell: Cell, decimal: str | None) -> float:
    """A cell's value, or NaN if it is missing. `decimal` settles 1,234 and 1.234, which are otherwise refused."""
    if _is_bare(cell) and (isinstance(cell, float) or cell.isdigit() or (decimal and decimal in cell)):
        return cell if isinstance(cell, float) else float(cell.replace(",", "."))
    text = _plain(cell)
    if text in _MISSING:
        return math.nan
    readings = {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }
    values = set(readings.values())
    if len(values) == 2 and decimal:
        values = {readings[decimal]}
    if len(values) == 2:
        raise InputError(
            f'"{text_of(cell)}" could be {min(values):g} or {max(values):g}. '
            "Remove the thousands separators, or save the table as .xlsx or with commas between columns."
        )
    if not values or not math.isfinite(value := values.pop()):
        advice = (
            "Write the number alone, without %." if "%" in text else "Correct it, or leave the cell empty."
        )
        raise InputError(f'"{text_of(cell)[:60]}" is not a number. {advice}')
    return value


def label_key(label: str) -> str:
    """What is left of a label without its case and spacing: "Usual care", "usual-care" and "UsualCare" agree."""
    text = unicodedata.normalize("NFKC", label).casefold().translate(str.maketrans("−‐‑‒–—’", "------'"))
    return re.sub(r"(?<!\d) | (?!\d)|(?<=[^\W\d])[-_](?=[^\W_])|(?<=\d)\.0+$|(?<=\w)\.$", "", text)


def _is_bare(cell: Cell) -> bool:
    return math.isfinite(cell) if isinstance(cell, float) else _BARE.fullmatch(cell) is not None


def _plain(cell: Cell) -> str:
    text = (
        unicodedata.normalize("NFKC", _SUPERSCRIPT.sub("^", text_of(cell))).translate(_SIGNS).strip().lower()
    )
    return re.sub(r"^([-+]) ", r"\1", text)
