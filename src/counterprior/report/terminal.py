"""The short form of a report, for a terminal: the summary, the warnings and the main tables."""

import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import TextIO

from counterprior.findings import Findings
from counterprior.report.document import Block, Bullets, Cell, Listing, Paragraph, Table, Tone
from counterprior.report.format import printable
from counterprior.report.layout import GAP, UNBROKEN, Part, lay_out, text_width
from counterprior.report.sections import terminal_blocks

Line = Sequence[Cell]

_ROWS = 30
_PROSE = 100  # longer lines of sentences are hard to read
_PIPED = 120
_STYLES = {"plain": "", "strong": "bold", "muted": "dim", "flag": "bold yellow"}
_SPELLINGS = {
    "─": "-",
    "−": "-",
    "–": "-",
    "—": "-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "∞": "infinity",
    "“": '"',
    "”": '"',
    "’": "'",
    "…": "...",
    "²": "^2",
    "√": "sqrt",
    "×": "x",
    "±": "+/-",
}


def show(findings: Findings, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    width = max(40, shutil.get_terminal_size().columns - 1) if file.isatty() else _PIPED
    lines = list(_lines(findings, width, lambda text: encodable(printable(text), file)))
    if not file.isatty():
        file.write("".join("".join(cell.text for cell in line).rstrip() + "\n" for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    styled = (Text.assemble(*((cell.text, _STYLES[cell.tone]) for cell in line)) for line in lines)
    Console(file=file).print(Text("\n").join(styled), soft_wrap=True)


def encodable(text: str, file: TextIO) -> str:
    """Text that `file` can take. A Windows console lacks Greek letters and signs, so they are spelt out."""
    if text.isascii():
        return text
    encoding = file.encoding or "utf-8"

    def spell(letter: str) -> str:
        if letter.encode(encoding, "ignore"):
            return letter
        if (name := unicodedata.name(letter, "")).startswith("GREEK SMALL LETTER"):
            return name.split()[3].lower()
        return _SPELLINGS.get(letter) or ascii(letter)[1:-1]

    return "".join(map(spell, text))


def _lines(findings: Findings, width: int, clean: Callable[[str], str]) -> Iterator[Line]:
    yield from _prose(clean(findings.title), width, "strong")
    yield []
    for sentence in findings.summary:
        yield from _prose(clean(sentence), width, bullet="- ")
    for index, warning in enumerate(findings.warnings):
        if not index:
            yield []
        yield from _prose(clean(f"Warning: {warning}"), width, "flag", bullet="! ")
    for block in terminal_blocks(findings):
        yield []
        yield from _block(block, width, clean)


def _block(block: Block, width: int, clean: Callable[[str], str]) -> Iterator[Line]:
    match block:
        case Paragraph():
            yield from _prose(clean(block.text), width, block.tone)
        case Bullets():
            for index, item in enumerate(block.items, 1):
                yield from _prose(clean(item), width, bullet=f"{index}. " if block.numbered else "- ")
        case Listing():
            yield from _prose(clean(block.caption), width, "strong")
            yield from ([Cell(f"  {line}")] for line in clean(block.text).splitlines())
        case Table():
            yield from _prose(clean(block.caption), width, "strong")
            layout = lay_out(block, width - GAP, _ROWS, clean)
            for index, part in enumerate(layout.parts):
                if index:
                    yield []
                yield from _part(part, clean("─"))
            yield from _prose(layout.note, width, "muted", bullet=" " * GAP)


def _prose(text: str, width: int, tone: Tone = "plain", bullet: str = "") -> Iterator[Line]:
    for index, line in enumerate(_wrap(text, min(width, _PROSE) - len(bullet))):
        yield [Cell((" " * len(bullet) if index else bullet) + line, tone)]


def _part(part: Part, rule: str) -> Iterator[Line]:
    def row_lines(row: Sequence[Cell], sunk: bool = False) -> Iterator[Line]:
        stacks = [_wrap(cell.text, width) for cell, width in zip(row, part.widths, strict=True)]
        if sunk:
            stacks = [[""] * (max(map(len, stacks)) - len(stack)) + stack for stack in stacks]
        for texts in zip_longest(*stacks, fillvalue=""):
            yield [
                Cell(" " * GAP + _padded(text, width, column.numeric), cell.tone)
                for text, cell, column, width in zip(texts, row, part.columns, part.widths, strict=True)
            ]

    yield from row_lines([Cell(column.title) for column in part.columns], sunk=True)
    yield from row_lines([Cell(rule * width, "muted") for width in part.widths])
    for row in part.rows:
        yield from row_lines(row)


def _wrap(text: str, width: int) -> list[str]:
    if text_width(text) <= width and "\n" not in text:
        return [text] if text else []
    letters = width * len(text) // max(text_width(text), 1)
    return textwrap.wrap(text, max(letters, 1), break_on_hyphens=False)


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - text_width(text))
    return (padding + text if right else text + padding).replace(UNBROKEN, " ")
