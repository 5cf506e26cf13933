"""One neutral document, which the terminal, HTML and Word renderers each lay out in their own way.

All text in it is plain: renderers escape it. Each block has a `place`, which by default is its section's,
and a section's is by default the body.

- `"first"` offers a table or a figure for the first page, which holds the summary, the priors, one table
  and one figure. A decision's offer wins, then the kind's own, then the general table of estimates. An
  offer that loses stays in its section.
- `"body"` is for what a clinician should read: a page or two in all, so a kind adds one or two short blocks.
- `"appendix"` is for what a statistician looks up: the data, diagnostics, settings and every long table.

`terminal=True` offers a table to the terminal, which prints the main table and the next offer that fits in
its 45 lines. Keep such a table to about 8 rows. With `--full` the terminal prints every table and sentence.

>>> answer = Table("Survival at five years.", ["Arm", "Alive"], [["New", "61%"]], place="first", terminal=True)
>>> workings = Section("The data", [Paragraph("619 patients were read.")], place="appendix")
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

# "flag" is for what needs the reader's attention. Its text must say so too: colour may not be seen.
Tone = Literal["plain", "strong", "muted", "flag"]
Place = Literal["first", "body", "appendix"]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    terminal: bool = False
    place: Place | None = None


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    numbered: bool = False
    terminal: bool = False
    place: Place | None = None


@dataclass(frozen=True)
class Listing:
    """Text whose line breaks matter, such as a file."""

    caption: str
    text: str
    terminal: bool = False
    place: Place | None = None


@dataclass(frozen=True)
class Table:
    """Rows of worded values. Renderers cut a long table short and say so: put the important rows first.

    In the first `groups` columns, a label is shown once for each run of rows that share it.
    """

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    terminal: bool = False
    groups: int = 0
    page: bool = True  # false for a short form that only the terminal and the first page need
    omitted: int = 0  # further rows that were not worded, since no renderer would show them
    place: Place | None = None


@dataclass(frozen=True)
class Figure:
    """A figure that is drawn only when asked for. `name` is its file name, and its name in `plot`."""

    name: str
    caption: str
    draw: Callable[[], "matplotlib.figure.Figure"]
    terminal: Literal[False] = False
    place: Place | None = None


@dataclass(frozen=True)
class Explorer:
    """The place of "Try your own prior", which only a web page can offer."""

    terminal: Literal[False] = False
    place: Place | None = None


Block = Paragraph | Bullets | Listing | Table | Figure | Explorer


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    place: Place = "body"

    @property
    def interactive(self) -> bool:
        """Whether the section makes sense only in a browser, and so is left off paper."""
        return any(isinstance(block, Explorer) for block in self.blocks)
