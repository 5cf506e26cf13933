"""The look of every figure. Series differ in dash or marker as well as colour, so greyscale loses nothing."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from counterprior.report.figures.canvas import LENT, Guest, Page
from counterprior.report.format import printable

WIDTH = 6.5  # inches: the text width of a Word page

BENEATH = 1.5  # the layer of reference lines: over fills, under curves

INK = "#1f2933"
MUTED = "#616e7c"
FAINT = "#e4e7eb"
ACCENT = "#0072b2"
FLAG = "#c44e00"

# After Okabe and Ito's palette for colour-blind readers, without its yellow, which is lost on white.
COLOURS = (ACCENT, "#d55e00", "#009e73", INK, "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "h", "p")
DASHES = (
    "solid",
    (0, (5, 2)),
    (0, (1, 1.3)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (2.5, 2.5)),
    (0, (5, 1.3, 1, 1.3, 1, 1.3)),
)

# Pale to mid blue: ordered in greyscale, and light enough for black lines and text to show on it.
SHADES = LinearSegmentedColormap.from_list("shades", ["#f7fbff", "#b9d7ec", "#3f8fc5"])

# Matplotlib's own font has Latin, Greek and Cyrillic letters. Windows, macOS and Linux ship one of these.
_EAST_ASIAN_FONTS = ("Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS", "Noto Sans CJK JP")
_INSTALLED_FONTS = set(fontManager.get_font_names())

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "font.family": ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in _INSTALLED_FONTS)],
    "font.size": 9,
    "text.color": INK,
    "figure.constrained_layout.wspace": 0.05,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares Matplotlib from measuring every tick to find one
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "grid.color": FAINT,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 3.0,
    "image.cmap": "cividis",
    "svg.fonttype": "none",
    "svg.hashsalt": "counterprior",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our settings in place of the user's, for the moment that a figure is drawn or saved."""
    with matplotlib.style.context(_SETTINGS, after_reset=True):
        yield


def new_figure(
    height: float = 3.0, rows: int = 1, columns: int = 1, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width, and its axes row by row. `shared` goes to `Figure.subplots`."""
    if lent := LENT.get():
        guest = Guest(lent, rows, columns, **shared)
        return guest, guest.axes
    figure = Page(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def line_style(index: int) -> dict[str, Any]:
    """Keywords for the line of the `index`-th series. Past the sixth, markers tell the dashes apart."""
    style: dict[str, Any] = {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
    if lap := index // len(DASHES):
        style |= {"marker": MARKERS[(lap - 1) % len(MARKERS)], "markevery": 0.12, "markersize": 4}
    return style


def marker_style(index: int) -> dict[str, Any]:
    """Keywords for the points of the `index`-th series, in the colour of its line."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)], "linestyle": ""}


def wrapped(text: str, width: int = 34, lines: int = 3) -> str:
    """A user's label, broken into lines. A very long one loses its middle: names often differ at the end."""
    parts = textwrap.wrap(printable(text), width) or [""]
    if len(parts) > lines:
        rest, head = " ".join(parts[lines - 1 :]), width // 2
        parts = [*parts[: lines - 1], f"{rest[:head]}…{rest[head + 1 - width :]}"]
    return "\n".join(parts)


def add_legend(figure: Figure) -> None:
    """One legend under the figure, for everything drawn with a `label`. The figure grows to hold it."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        artists: list[Any] = [*axes.lines, *axes.collections, *axes.patches, *axes.containers]
        for artist in artists:
            label = str(artist.get_label() or "")
            # Matplotlib would also drop a user's own label if it began with an underscore.
            if label and not label.startswith(("_child", "_nolegend", "_container")):
                entries.setdefault(wrapped(label, 40), artist)
    if not entries:
        return
    # Reference lines lie beneath the data, and come after it in the legend.
    entries = dict(sorted(entries.items(), key=lambda entry: getattr(entry[1], "zorder", 0) == BENEATH))
    longest = max(len(line) for label in entries for line in label.split("\n"))
    columns = max(1, min(len(entries), 100 // (longest + 9)))
    rows = -(-len(entries) // columns)
    lines = max(label.count("\n") + 1 for label in entries)
    legend = figure.legend(
        list(entries.values()),
        [" "] * len(entries),
        loc="outside lower center",
        ncols=-(-len(entries) // rows),
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label)
    figure.set_figheight(figure.get_figheight() + rows * (0.06 + 0.14 * lines))


def fit_titles(figure: Figure) -> None:
    """Shrink the titles of panels that would run into their neighbours': the layout ignores their width."""
    for axes in figure.axes:
        if (title := axes.get_title("left")) and (grid := axes.get_gridspec()):
            font = FontProperties(weight="bold", size=9)
            width = max(
                text_to_path.get_text_width_height_descent(line, font, False)[0] for line in title.split("\n")
            )
            room = 72 * ((WIDTH - 0.7) / grid.ncols - 0.15)
            if width > room:
                axes.set_title(title, size=max(6.5, 9 * room / width))
