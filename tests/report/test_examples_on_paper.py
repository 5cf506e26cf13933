"""The shipped examples as their readers get them: one screen, a first page, a short body, and a phone."""

import io
import json
import os
import re
import shutil
import subprocess
import tomllib
from functools import cache
from pathlib import Path

import docx
import openpyxl
import pytest
from playwright.sync_api import sync_playwright

import counterprior
from counterprior.api.example import descriptions
from counterprior.report.arrange import arrange
from counterprior.report.document import Figure, Table

EXAMPLES = list(descriptions())
MOST_PAGES = {"paragon-hf": 3, "smoking": 5, "cost-effectiveness": 5}
UNREADABLE = r"\de[+-]\d\d|\b0\.\d+ (events|patients)|(?<![\d.,])1 (events|patients)|\bnats\b"


@cache
def example(name):
    if name != "prior-diagnostics-binary":
        return counterprior.example(name)
    # In full it takes 15 CPU seconds.
    study = tomllib.loads(
        (Path(counterprior.__file__).parent / "examples" / name / "calibration.toml").read_text("utf-8")
    )
    study["factors"] |= {"n": 400, "target": 0.75}
    return counterprior.calibrate(
        study | {"priors": {"tight": study["priors"]["tight"]}}, replicates=40, workers=1
    )


SMALL_OR_SPLIT = r"""() => {
  const small = [], split = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement;
    if (!node.data.trim() || !parent.getClientRects().length) continue;
    const matrix = parent.getScreenCTM?.();
    const size = parseFloat(getComputedStyle(parent).fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1);
    if (size < 11) small.push([node.data, size]);
    for (const word of matrix ? [] : node.data.matchAll(/[\p{L}\d]{2,}/gu)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (boxes.some(box => box.top > boxes[0].top + 5)) split.push(word[0]);
    }
  }
  return {small, split};
}"""
# The labels that are out of view once every table has been scrolled to its far end.
LOST_LABELS = """() => [...document.querySelectorAll(".table .scroll")].flatMap(box => {
  box.scrollLeft = box.scrollWidth;
  const labels = [...box.querySelectorAll(".group span, td:first-child, td.row-label")];
  const edge = box.getBoundingClientRect().left - 1;
  return labels.filter(each => each.offsetParent && each.getBoundingClientRect().left < edge);
}).map(each => each.textContent)"""


class Screen(io.StringIO):
    def isatty(self):
        return True


def printed(name, **options):
    example(name).show(text := io.StringIO(), **options)
    return text.getvalue()


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_fits_one_screen_and_says_where_the_rest_is(name, monkeypatch):
    monkeypatch.setattr(shutil, "get_terminal_size", lambda: os.terminal_size((80, 24)))
    example(name).show(narrow := Screen())
    for text in printed(name), narrow.getvalue():
        assert len(text.splitlines()) <= 45
        assert "──" in text and "--full" in text
    words = " ".join(printed(name).split())
    assert all(sentence in words for sentence in example(name).summary + example(name).warnings)


@pytest.mark.parametrize("name", EXAMPLES)
def test_full_prints_every_table_and_no_unreadable_number(name):
    result, words = example(name), " ".join(printed(name, full=True).split())
    tables = [block for block in arrange(result.findings).blocks if isinstance(block, Table)]
    assert all(text in words for text in [*result.details, *(table.caption for table in tables)])
    assert not re.search(UNREADABLE, words.partition("== Appendix: Evidence and computation")[0])


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_first_page_has_the_priors_one_table_and_one_figure(name):
    result = example(name)
    first = arrange(result.findings).first
    captions = [block.caption for block in first if isinstance(block, Table)]
    analysed = bool(result.tables.keys() & {"posterior", "design", "simulated_design"})
    assert len(captions) == 1 + analysed
    assert not analysed or captions[0].startswith("What each prior claims")
    assert sum(isinstance(block, Figure) for block in first) == 1


@pytest.mark.parametrize("name", ["paragon-hf", "historical-design", "eight-schools"])
def test_json_and_excel_keep_every_row_that_a_report_leaves_out(name, tmp_path):
    result = example(name)
    sizes = {table: len(rows) for table, rows in result.tables.items()}
    printed(name, full=True)
    for suffix in "json", "xlsx":
        result.save(tmp_path / f"result.{suffix}")
    stored = json.loads((tmp_path / "result.json").read_text("utf-8"))["tables"]
    book = openpyxl.load_workbook(tmp_path / "result.xlsx", read_only=True)
    assert {table: len(rows) for table, rows in stored.items()} == sizes
    assert {table: book[table].max_row - 1 for table in sizes} == sizes


def test_power_is_given_with_its_effect():
    (table,) = [b for b in arrange(example("historical-design").findings).first[-2:] if isinstance(b, Table)]
    assert any(re.fullmatch(r"Power at a true .* of [\d.]+%", title) for title in table.columns)


@pytest.mark.skipif(not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice")
def test_word_reports_are_short_before_their_appendix(tmp_path):
    for name in MOST_PAGES:
        example(name).save(tmp_path / f"{name}.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    files = [f"{name}.docx" for name in MOST_PAGES]
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "pdf", *files], cwd=tmp_path, check=True
    )
    for name, most in MOST_PAGES.items():
        pages = subprocess.check_output(["pdftotext", tmp_path / f"{name}.pdf", "-"], text=True).split("\f")
        assert "Figure 1." in pages[0], name
        assert any(page.startswith("Appendix") for page in pages[: most + 1]), name
        headings = [each.text for each in docx.Document(tmp_path / f"{name}.docx").paragraphs]
        assert headings.index("Appendix") < headings.index("Methods")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_report_can_be_read_on_a_phone_and_on_a_desk(tmp_path):
    example("smoking").save(path := tmp_path / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in 390, 1280:
            page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
            page.goto(path.as_uri())
            assert page.evaluate(SMALL_OR_SPLIT) == {"small": [], "split": []}
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(LOST_LABELS) == []
            if width == 390:
                page.get_by_role("link", name="Contents").click()
            page.get_by_role("navigation").get_by_role("link", name="Methods").click()
            assert -1 <= page.get_by_role("heading", name="Methods").bounding_box()["y"] < 100
