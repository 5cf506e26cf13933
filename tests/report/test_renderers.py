import csv
import html as entities
import io
import json
import math
import re
import subprocess
import sys

import docx
import matplotlib
import openpyxl
import pytest
from PIL import Image

from counterprior.errors import InputError
from counterprior.report import html, plot, save, terminal, word
from counterprior.report.document import Table
from counterprior.report.files import replacing
from counterprior.report.layout import GAP, lay_out
from counterprior.report.spreadsheets import Sheet, xlsx_bytes


def labels(findings):
    """The priors' names as they should appear: only control characters change."""
    names = [row["prior"] for row in findings.rows("priors")]
    return [name.replace("\x1b", r"\x1b").replace("\x07", r"\x07") for name in names]


def printed(findings):
    screen = io.StringIO()
    terminal.show(findings, screen)
    return screen.getvalue()


def test_the_terminal_shows_ratios_as_ratios(trial):
    assert re.search(r"Vague +0\.87 \(0\.75 to 1\.01\) +96\.6%", printed(trial))


def test_an_unreliable_number_is_marked_and_not_shown(trial):
    for table in ("posterior", "probability"):
        trial.rows(table, prior="Vague")[0]["reliable"] = False
    assert re.search(r"Vague +unreliable +unreliable", printed(trial))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_labels_stay_text_on_a_windows_console(awkward, is_terminal):
    class Console(io.TextIOWrapper):
        def isatty(self):
            return is_terminal

    console = Console(io.BytesIO(), encoding="cp1252")
    terminal.show(awkward, console)
    console.flush()
    text = console.buffer.getvalue().decode("cp1252")
    assert all(label in text for label in labels(awkward))
    assert "tau >= " in text
    assert "\x1b[31m" not in text and "\x07" not in text


def test_the_terminal_draws_nothing():
    script = (
        "import sys; from counterprior.cli.app import run_command; run_command(['example', 'paragon-hf']); "
        "sys.exit('matplotlib' in sys.modules or 'jinja2' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0 and b"PARAGON-HF" in done.stdout


def test_a_wide_table_is_split_with_its_labels_repeated_and_no_number_broken():
    number = "0.87 (0.75 to 1.01)"
    table = Table(
        "", ["Treatment", *(f"Prior {index}" for index in range(12))], [["x " * 30, *[number] * 12]] * 40
    )
    assert "first 15 of 40 rows and 5 of 13 columns" in lay_out(table, 80, most_rows=30).note
    layout = lay_out(table, 80, most_rows=400)
    assert [column.title for part in layout.parts for column in part.columns[1:]] == table.columns[1:]
    for part in layout.parts:
        assert part.columns[0].title == "Treatment"
        assert sum(part.widths) + GAP * (len(part.widths) - 1) <= 80
        assert min(part.widths[1:]) >= len(number)


def test_the_page_escapes_labels_needs_no_network_and_holds_its_result(awkward):
    page = html.render(awkward)
    assert page.count("<script") == page.count("</script>") == 1
    assert not re.search(r"https?:|\x1b", page)
    drawings = "".join(re.findall(r"<svg.*?</svg>", page, re.DOTALL))
    for label in labels(awkward):
        assert f">{label}</td>" in entities.unescape(page)
        assert f">{label}</text>" in entities.unescape(drawings)
    assert html.embedded_result(page) == awkward.as_json()
    with pytest.raises(InputError, match="damaged"):
        html.embedded_result(page.replace('"tables":', '"tables"'))
    with pytest.raises(InputError, match="holds no counterprior result"):
        html.embedded_result("<html></html>")


def test_a_notebook_gets_the_main_tables_and_one_figure(trial):
    fragment = html.render_fragment(trial)
    assert "0.87 (0.75 to 1.01)" in fragment
    assert fragment.count("<svg") == 1 and "<script" not in fragment and "<body" not in fragment


def test_word_has_real_tables_figures_methods_and_the_robust_items(awkward):
    document = docx.Document(io.BytesIO(word.render(awkward)))
    rows = [[cell.text for cell in row.cells] for table in document.tables for row in table.rows]
    assert [row[0] for row in rows[1:8]] == labels(awkward)
    assert ["[bold]", "No source stated"] in rows
    (checklist,) = [table for table in document.tables if table.cell(1, 0).text == "Prior specified"]
    assert len(checklist.rows) == 1 + 7
    assert 'no source is stated for "<script>' in checklist.cell(2, 1).text
    assert len(document.inline_shapes) == 3
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    assert "The estimate was taken as normal." in paragraphs
    assert "1.\tA reference (2004)." in paragraphs


def test_excel_has_a_sheet_a_table_with_numbers_as_numbers_and_no_formula(awkward, tmp_path):
    book = openpyxl.load_workbook(save.save(awkward, tmp_path / "result.xlsx"))
    assert set(awkward.tables) < set(book.sheetnames)
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    header, *rows = book["posterior"].values
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["prior"] for row in rows] == labels(awkward)
    assert rows[0]["median"] == pytest.approx(awkward.rows("posterior")[0]["median"], rel=1e-15)
    assert rows[0]["reported_median"] == pytest.approx(math.exp(rows[0]["median"]))
    assert rows[0]["reliable"] is True


def test_excel_takes_any_sheet_name_and_any_value(tmp_path):
    values = [math.inf, math.nan, "{=1+1}", "<r><t>a</r>"]
    names = ["a/b" + "x" * 40, "A:B" + "x" * 41, "History", "'"]
    (tmp_path / "odd.xlsx").write_bytes(xlsx_bytes({name: Sheet(list("abcd"), [values]) for name in names}))
    book = openpyxl.load_workbook(tmp_path / "odd.xlsx")
    assert len(book.sheetnames) == 4
    assert [cell.value for cell in book.active[2]] == ["Inf", None, "{=1+1}", "<r><t>a</r> "]


def test_csv_guards_text_that_a_spreadsheet_would_run_and_leaves_negative_numbers(awkward, tmp_path):
    save.save_tables(awkward, tmp_path)
    first = next(csv.DictReader((tmp_path / "posterior.csv").read_text("utf-8-sig").splitlines()))
    assert first["prior"] == "'=1+1"
    assert float(first["median"]) == awkward.rows("posterior")[0]["median"] < 0


def test_figures_are_saved_in_three_formats_and_leave_matplotlib_as_it_was(trial, tmp_path):
    before = matplotlib.rcParams["text.parse_math"], matplotlib.rcParams["font.size"]
    paths = save.save_figures(trial, tmp_path / "figures")
    assert len(paths) == 3 * len(plot.figure_names(trial))
    assert (tmp_path / "figures/forest.pdf").read_bytes().startswith(b"%PDF")
    assert "Sceptical" in (tmp_path / "figures/forest.svg").read_text("utf-8")
    with Image.open(tmp_path / "figures/forest.png") as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert (matplotlib.rcParams["text.parse_math"], matplotlib.rcParams["font.size"]) == before == (True, 10)


def test_a_figure_that_the_user_saves_keeps_its_labels_as_text(awkward):
    figure = plot.plot(awkward, "threshold")
    figure.set_dpi(30)
    figure.savefig(io.BytesIO(), format="png")
    assert [text.get_text() for text in figure.legends[0].get_texts()][:7] == labels(awkward)
    with pytest.raises(InputError, match='Did you mean "forest"'):
        plot.plot(awkward, "forrest")


def test_ratio_ticks_stand_at_their_logarithms(trial):
    axes = plot.plot(trial, "forest").axes[0]
    texts = [float(text.get_text()) for text in axes.get_xticklabels()]
    assert 1 in texts
    assert [math.exp(place) for place in axes.get_xticks()] == pytest.approx(texts)


def test_twelve_series_differ_without_colour():
    from counterprior.report.figures.style import line_style, marker_style

    lines = {(line_style(index)["linestyle"], line_style(index).get("marker")) for index in range(12)}
    assert len(lines) == len({marker_style(index)["marker"] for index in range(12)}) == 12


def test_a_failure_leaves_an_existing_file_as_it_was(trial, tmp_path):
    path = save.save(trial, tmp_path / "result.json")
    assert json.loads(path.read_text()) == trial.as_json()

    def interrupt():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert json.loads(path.read_text()) == trial.as_json()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("report.pdf", "Use one of .html"),
        ("absent/report.html", "no folder"),
        ("x" * 300 + ".html", "cannot write"),
    ],
)
def test_a_bad_target_is_refused_up_front(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        save.check_target(tmp_path / name)
