"""Draw the figures of a report by name, and turn them into SVG, PDF or PNG."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from counterprior.errors import InputError, suggestion
from counterprior.findings import Findings
from counterprior.report.document import Figure
from counterprior.report.format import printable
from counterprior.report.sections import build_sections
from counterprior.report.sections.power_scaling import scaling_figures

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

# Without a date, the same findings give the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_METADATA)


def figures(findings: Findings) -> dict[str, Figure]:
    """The report's figures, and those that are too slow to draw unless they are asked for."""
    blocks = (block for section in build_sections(findings) for block in section.blocks)
    return {block.name: block for block in (*blocks, *scaling_figures(findings)) if isinstance(block, Figure)}


def figure_names(findings: Findings) -> list[str]:
    return list(figures(findings))


def plot(findings: Findings, name: str | None = None, ax: "Axes | None" = None) -> "matplotlib.figure.Figure":
    """The named figure, or else the report's first."""
    offered = figures(findings)
    if not offered:
        raise InputError("This result has no figures.")
    if name is not None and name not in offered:
        raise InputError(f'No figure "{name}" in this result. {suggestion(name, offered)}')
    return draw_with(offered[name or next(iter(offered))].draw, ax)


def draw(block: Figure) -> "matplotlib.figure.Figure":
    return draw_with(block.draw)


def draw_with(
    drawing: Callable[[], "matplotlib.figure.Figure"], ax: "Axes | None" = None
) -> "matplotlib.figure.Figure":
    """Draw in our style, in which no text is read as mathematics: on a new figure, or on `ax`."""
    from matplotlib.text import Text
    from matplotlib.ticker import FuncFormatter, NullFormatter

    from counterprior.findings.wording import given
    from counterprior.report.figures.canvas import lending
    from counterprior.report.figures.style import fit_titles

    host = ax.figure.figure if ax else None
    with _drawing(), lending(ax):
        figure = drawing()
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if "Log" in type(axis.get_major_formatter()).__name__:  # these write their ticks as mathematics
                axis.set_major_formatter(FuncFormatter(lambda value, _: given(value)))
                axis.set_minor_formatter(NullFormatter())
        for part in figure.axes if host else [figure]:
            for text in part.findobj(Text):
                text.set(text=printable(text.get_text()), parse_math=False)
        if not host:
            fit_titles(figure)
    return host or figure


def export(figure: "matplotlib.figure.Figure", file_format: str, dpi: int = 300) -> bytes:
    content = io.BytesIO()
    with _drawing():
        figure.savefig(content, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
    return content.getvalue()


def svg(block: Figure) -> bytes:
    """A figure for a page. It is laid out beforehand, or Matplotlib would draw it twice."""
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    figure = draw(block)
    FigureCanvasSVG(figure)  # so that text is measured as it will be drawn
    with _drawing():
        if layout := figure.get_layout_engine():
            layout.execute(figure)
        figure.set_layout_engine(None)
    return export(figure, "svg", dpi=150)


@contextmanager
def _drawing() -> Iterator[None]:
    from counterprior.report.figures.style import styled

    with styled(), warnings.catch_warnings():
        # A browser has its own fonts for these letters, and elsewhere the boxes speak for themselves.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
