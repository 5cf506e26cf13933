"""A report in a terminal: the summary, the warnings and one or two tables, or else all of it."""

import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import TextIO

from counterprior.findings import Findings
from counterprior.report.arrange import arrange, terminal_offers
from counterprior.report.document import Block, Bullets, Cell, Listing, Paragraph, Table, Tone
from counterprior.report.format import printable
from counterprior.report.layout import GAP, PAGE_ROWS, UNBROKEN, Part, lay_out, text_width

Line = Sequence[Cell]

_SCREEN = 45  # lines
_MOST_TABLES = 2
_ROW_LIMITS = (30, 24, 20, 16, 12, 8)  # tried in turn on a main table that is too long for the screen
_REST = "For every table add --full (in Python, show(full=True)). The report (--out report.html) also has the figures."
_PROSE = 110  # longer lines of sentences are hard to read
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


def show(findings: Findings, file: TextIO | None = None, *, full: bool = False) -> None:
    file = file or sys.stdout
    width = max(40, shutil.get_terminal_size().columns - 1) if file.isatty() else _PIPED
    lines = (_everything if full else _one_screen)(
        findings, width, lambda text: encodable(printable(text), file)
    )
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


def _opening(findings: Findings, width: int, clean: Callable[[str], str]) -> Iterator[Line]:
    yield from _prose(clean(findings.title), width, "strong")
    yield []
    for sentence in findings.summary:
        yield from _prose(clean(sentence), width, bullet="- ")
    for index, warning in enumerate(findings.warnings):
        if not index:
            yield []
        yield from _prose(clean(f"Warning: {warning}"), width, "flag", bullet="! ")


def _one_screen(findings: Findings, width: int, clean: Callable[[str], str]) -> list[Line]:
    """No warning is ever left out, and neither is the main table, so many warnings can overrun the screen."""
    offers = terminal_offers(findings)
    lines, ending = list(_opening(findings, width, clean)), [[], *_prose(_REST, width, "muted")]
    for block in offers:
        lines += _block(block, width, clean) if isinstance(block, Paragraph) else ()
    shown = 0
    for block in (block for block in offers if not isinstance(block, Paragraph)):
        room = _SCREEN - len(lines) - len(ending)
        for most_rows in _ROW_LIMITS[: 1 if shown else None]:
            if len(table := list(_block(block, width, clean, most_rows))) <= room:
                break
        if len(table) <= room or not shown:
            lines += table
            shown += 1
        if shown == _MOST_TABLES:
            break
    return lines + ending


def _everything(findings: Findings, width: int, clean: Callable[[str], str]) -> list[Line]:
    report = arrange(findings)
    lines = list(_opening(findings, width, clean))
    parts = [("", report.first)]
    parts += [(each.title, each.blocks) for each in report.body if not each.interactive]
    parts += [(f"Appendix: {each.title}", each.blocks) for each in report.appendix]
    for title, blocks in parts:
        text = [line for block in blocks for line in _block(block, width, clean)]
        if title and text:
            lines += [[], *_prose(clean(f"== {title} =="), width, "strong")]
        lines += text
    return lines


def _block(
    block: Block, width: int, clean: Callable[[str], str], most_rows: int = PAGE_ROWS
) -> Iterator[Line]:
    """A blank line and the block, unless it is one that a terminal cannot show."""
    if isinstance(block, Paragraph | Bullets | Listing | Table):
        yield []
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
            layout = lay_out(block, width - GAP, most_rows, clean)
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
