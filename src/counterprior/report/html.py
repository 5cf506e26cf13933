"""The report as one HTML file that needs no network, and the short form that a notebook shows."""

import base64
import json
import math
import re
import zlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from counterprior import limits, progress
from counterprior.errors import InputError
from counterprior.findings import Findings
from counterprior.report import plot
from counterprior.report.arrange import Report, arrange
from counterprior.report.document import Figure
from counterprior.report.explorer import panels
from counterprior.report.format import printable
from counterprior.report.layout import Part, lay_out

_WIDTH = 112  # characters across a printed page
_SMALLEST_TEXT = 11.1  # pixels
_LARGEST_PLAIN = 2_000_000  # characters
_STORED = re.compile(r'<script type="application/json" id="counterprior-result">([^<]*)</script>')


def render(findings: Findings) -> str:
    return _render("page.html", findings, arrange(findings))


def render_fragment(findings: Findings) -> str:
    """The first page."""
    return _render("fragment.html", findings, Report(arrange(findings).first, [], []))


def embedded_result(html_text: str) -> dict[str, Any]:
    """The result that `render` stored in a report."""
    if not (found := _STORED.search(html_text)):
        raise InputError("this page holds no counterprior result. Give a report written by --out FILE.html.")
    try:
        result = json.loads(found[1])
        if isinstance(result, str):
            result = json.loads(
                zlib.decompressobj().decompress(base64.b64decode(result), limits.RESULT_BYTES)
            )
    except (ValueError, RecursionError, zlib.error):
        result = None
    if not isinstance(result, dict):
        raise InputError("the result stored in this report is damaged. Use a copy that has not been edited.")
    return result


def _stored(findings: Findings) -> Markup:
    """The result as JSON, compressed into one JSON string if it would make the page too big to send."""
    text = _script_json(findings.as_json())
    if len(text) <= _LARGEST_PLAIN:
        return text
    return _script_json(base64.b64encode(zlib.compress(text.encode(), 3)).decode())


def _render(template: str, findings: Findings, report: Report) -> str:
    figures = [block for block in report.blocks if isinstance(block, Figure)]
    pictures = {figure.name: _svg(figure) for figure in progress.track(figures, "Drawing figures")}
    return _environment().get_template(template).render(findings=findings, report=report, pictures=pictures)


def _svg(figure: Figure) -> Markup:
    """Matplotlib's drawing, in which all text is already escaped, made fit to stand inside a page.

    On a narrow screen it scrolls sideways rather than shrink until its smallest text cannot be read.
    """
    text = plot.svg(figure).decode()
    size = re.search(r'<svg [^>]*(viewBox="0 0 ([\d.]+) [^"]*")[^>]*>', text)
    assert size is not None
    # Groups are numbered alike in every figure, and a page may hold each id only once.
    body = re.sub(r'<g id="[^"]*"', "<g", text[size.end() :])
    body = re.sub(r"<style.*?</style>", "", body, count=1)
    body = re.sub(
        r"font(-family)?: ([^;\"]*?)'DejaVu Sans'[^;\"]*",
        r"font\1: \2'DejaVu Sans', Verdana, sans-serif",
        body,
    )
    smallest = min(
        map(float, re.findall(r'style="[^"]*?font(?:-size)?: [^;"]*?([\d.]+)px', body)), default=math.inf
    )
    least = math.ceil(float(size[2]) * _SMALLEST_TEXT / smallest)
    return Markup(f'<svg {size[1]} style="--least:{least}px" aria-hidden="true">{body}')


def _column_roles(part: Part, groups: int) -> list[str]:
    """The style of each column: a group's label, the row's own label, a number, or other text."""
    roles = ["number" if column.numeric else "" for column in part.columns[groups:]]
    # Not "label", which R Markdown's style sheet paints white.
    return ["grouped"] * groups + [roles[0] or "row-label", *roles[1:]]


def _script_json(value: Any) -> Markup:
    """JSON that cannot close the element that holds it."""
    return Markup(json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _finalise(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("counterprior.report"),
        autoescape=True,
        finalize=_finalise,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=lambda name: Markup((files("counterprior.report") / "templates" / name).read_text("utf-8")),
        column_roles=_column_roles,
        kind=lambda block: type(block).__name__,
        lay_out=lambda table: lay_out(table, _WIDTH),
        panels=panels,
        script_json=_script_json,
        stored=_stored,
    )
    return environment
