"""The report as a Word document, with Word's own headings, captions and tables, ready to be edited."""

import io
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from counterprior import progress
from counterprior.findings import Findings
from counterprior.report import plot
from counterprior.report.arrange import arrange
from counterprior.report.document import Block, Bullets, Cell, Figure, Listing, Paragraph, Table
from counterprior.report.format import printable
from counterprior.report.layout import GAP, Part, lay_out

_TEXT_WIDTH = Inches(7)
_FIGURE_WIDTH = Inches(6.5)
_FIRST_FIGURE = Inches(2.7)  # the height towards which the first page shrinks its figure
_LEAST_SCALE = 0.8
_TALLEST_FIGURE = Inches(8.6)
_CHARACTERS = 118  # of table text across the page
_SHORT_TABLE = 15  # rows that are kept on one page
_INK, _MUTED, _FLAG = "1F2933", "616E7C", "A84300"
_TONES = {"plain": None, "strong": "Strong", "muted": "Muted", "flag": "Flag"}
_W = nsdecls("w")


def render(findings: Findings) -> bytes:
    document = _blank(printable(findings.title))
    document.add_heading("Summary").paragraph_format.space_before = 0
    for sentence in findings.summary:
        document.add_paragraph(printable(sentence), "Summary")
    for warning in findings.warnings:
        paragraph = document.add_paragraph(style="Summary")
        paragraph.add_run("Warning: ", "Flag")
        paragraph.add_run(printable(warning))
    numbers: Counter[str] = Counter()
    report = arrange(findings)
    for block in report.first:
        _add(document, block, numbers, _FIRST_FIGURE)
    sections = [section for section in (*report.body, *report.appendix) if not section.interactive]
    for section in progress.track(sections, "Writing the Word report"):
        if report.appendix and section is report.appendix[0]:
            document.add_heading("Appendix").paragraph_format.page_break_before = True
        document.add_heading(printable(section.title), 2 if section.place == "appendix" else 1)
        for block in section.blocks:
            _add(document, block, numbers)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _blank(title: str) -> Document:
    """An A4 document with our styles, its title and page numbers."""
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - _TEXT_WIDTH.mm) / 2)
    page.top_margin = page.bottom_margin = Mm(16)
    page.footer_distance = Mm(8)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _add_field(footer, "PAGE", 1)
    for name, size, colour, before, after in (
        ("Normal", 10, _INK, 0, 6),
        ("Summary", 9.5, _INK, 0, 3),
        ("Title", 15, _INK, 0, 6),
        ("Heading 1", 13, "0072B2", 12, 4),
        ("Heading 2", 11, "0072B2", 12, 3),
        ("Caption", 9, _INK, 6, 4),
        ("Table Text", 8, _INK, 1, 1),
        ("Table Note", 8, _MUTED, 2, 3),
        ("Listing", 8.5, _INK, 0, 8),
    ):
        style = _style(document, name, WD_STYLE_TYPE.PARAGRAPH, colour)
        style.font.size, style.font.name = Pt(size), "Courier New" if name == "Listing" else "Arial"
        for theme in style.element.xpath(".//w:rFonts/@*[contains(local-name(), 'heme')]"):
            del theme.getparent().attrib[theme.attrname]  # or the template's theme font would win
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
        style.paragraph_format.line_spacing = 1.1 if name == "Normal" else 1.0
    document.styles["Caption"].font.bold = False
    _style(document, "Muted", WD_STYLE_TYPE.CHARACTER, _MUTED)
    _style(document, "Flag", WD_STYLE_TYPE.CHARACTER, _FLAG).font.bold = True
    for language in document.styles.element.xpath("//w:lang"):
        language.set(f"{{{language.nsmap['w']}}}val", "en-GB")
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", "Written by counterprior"
    properties.created = properties.modified = datetime.now(UTC)
    document.add_heading(title, 0)
    return document


def _style(document: Document, name: str, kind: WD_STYLE_TYPE, colour: str) -> Any:
    style = document.styles[name] if name in document.styles else document.styles.add_style(name, kind)
    style.font.color.rgb = RGBColor.from_string(colour)
    return style


def _add(document: Document, block: Block, numbers: Counter[str], height: int = _TALLEST_FIGURE) -> None:
    match block:
        case Paragraph():
            document.add_paragraph().add_run(printable(block.text), _TONES[block.tone])
        case Bullets(numbered=True):
            # Word's own numbering would run on from one list to the next.
            for index, item in enumerate(block.items, 1):
                shape = document.add_paragraph(f"{index}.\t{printable(item)}").paragraph_format
                shape.left_indent, shape.first_line_indent, shape.space_after = Mm(8), Mm(-8), Pt(2)
        case Bullets():
            for item in block.items:
                document.add_paragraph(printable(item), "List Bullet")
        case Listing():
            document.add_paragraph(printable(block.caption), "Caption").paragraph_format.keep_with_next = True
            document.add_paragraph(printable(block.text), "Listing")
        case Figure():
            _add_picture(document, block, height)
            _add_caption(document, "Figure", block.caption, numbers)
        case Table():
            _add_caption(document, "Table", block.caption, numbers).paragraph_format.keep_with_next = True
            layout = lay_out(block, _CHARACTERS, slack=1)
            for index, part in enumerate(layout.parts, 1):
                after = document.add_paragraph(
                    layout.note if index == len(layout.parts) else "", "Table Note"
                )
                after._element.addprevious(parse_xml(_table_xml(part, layout.ruled)))


def _add_picture(document: Document, block: Figure, height: int) -> None:
    figure = plot.draw(block)
    aspect = figure.get_figwidth() / figure.get_figheight()
    width = min(_FIGURE_WIDTH, _TALLEST_FIGURE * aspect, max(height * aspect, _LEAST_SCALE * _FIGURE_WIDTH))
    paragraph = document.add_paragraph()
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    paragraph.paragraph_format.keep_with_next = True
    picture = paragraph.add_run().add_picture(io.BytesIO(plot.export(figure, "png")), width=int(width))
    picture._inline.attrib.update({"distL": "0", "distR": "0"})  # LibreOffice would add margins
    picture._inline.docPr.set("descr", printable(block.caption))


def _add_caption(document: Document, kind: str, text: str, numbers: Counter[str]) -> WordParagraph:
    """Numbered by a field, so that Word renumbers it when it is pasted into a longer document."""
    numbers[kind] += 1
    caption = document.add_paragraph(style="Caption")
    caption.add_run(f"{kind} ", "Strong")
    _add_field(caption, f"SEQ {kind} \\* ARABIC", numbers[kind], "Strong")
    caption.add_run(". ", "Strong")
    caption.add_run(printable(text))
    return caption


def _add_field(paragraph: WordParagraph, instruction: str, value: int, style: str | None = None) -> None:
    for piece in (
        f'<w:fldChar {_W} w:fldCharType="begin"/>',
        f"<w:instrText {_W}>{instruction}</w:instrText>",
        f'<w:fldChar {_W} w:fldCharType="separate"/>',
        f"<w:t {_W}>{value}</w:t>",
        f'<w:fldChar {_W} w:fldCharType="end"/>',
    ):
        paragraph.add_run(style=style)._element.append(parse_xml(piece))


def _table_xml(part: Part, ruled: Sequence[bool]) -> str:
    """A whole table at once: python-docx would take a millisecond for each cell."""
    shares = [width + GAP for width in part.widths]
    twips = [_TEXT_WIDTH.twips * share // sum(shares) for share in shares]
    rows = part.rows

    def row_xml(row: Sequence[Cell], border: str, header: bool, with_next: bool) -> str:
        cells = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/><w:tcBorders>{border}</w:tcBorders>'
            f'<w:vAlign w:val="{"bottom" if header else "top"}"/></w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="TableText"/>{"<w:keepNext/>" if with_next else ""}'
            f'<w:jc w:val="{"right" if column.numeric else "left"}"/></w:pPr>{_run_xml(cell)}</w:p></w:tc>'
            for cell, column, width in zip(row, part.columns, twips, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' if header else ''}</w:trPr>{''.join(cells)}</w:tr>"

    titles = [Cell(column.title, "strong") for column in part.columns]
    body = (
        row_xml(
            row, _border("top", 4, "D9DDE2") if starts and index else "", False, len(rows) <= _SHORT_TABLE
        )
        for index, (row, starts) in enumerate(zip(rows, ruled, strict=True))
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in twips)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblW w:w="{sum(twips)}" w:type="dxa"/>'
        f"<w:tblBorders>{_border('top', 8, _INK)}{_border('bottom', 8, _INK)}</w:tblBorders>"
        '<w:tblLayout w:type="fixed"/><w:tblCellMar><w:left w:w="55" w:type="dxa"/>'
        f'<w:right w:w="55" w:type="dxa"/></w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        f"{row_xml(titles, _border('bottom', 4, _INK), True, True)}{''.join(body)}</w:tbl>"
    )


def _run_xml(cell: Cell) -> str:
    style = f'<w:rPr><w:rStyle w:val="{_TONES[cell.tone]}"/></w:rPr>' if _TONES[cell.tone] else ""
    return f"<w:r>{style}<w:t>{escape(cell.text)}</w:t></w:r>"


def _border(side: str, eighths: int, colour: str) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:color="{colour}"/>'
