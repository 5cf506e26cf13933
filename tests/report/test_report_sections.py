"""The core sections, on real analyses and at sizes that could swamp them."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import counterprior
from counterprior.findings import Findings, Label
from counterprior.findings.tables import core
from counterprior.report import html, plot, terminal
from counterprior.report.arrange import arrange
from counterprior.report.document import Figure, Table
from counterprior.report.sections import build_sections


def table(findings, caption):
    blocks = (block for section in build_sections(findings) for block in section.blocks)
    (found,) = [block for block in blocks if isinstance(block, Table) and block.caption.startswith(caption)]
    return [[getattr(cell, "text", cell) for cell in row] for row in found.rows]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        # At a baseline risk of 20%, a risk ratio r changes the risk by 0.2 (r - 1).
        ("RR 0.72 (95% CI 0.54-0.96)", ["-5.60% (-9.20% to -0.80%)", "18 (fewer)", "11 to 125 (fewer)"]),
        ("RR 1.2 (95% CI 0.9-1.6)", ["4.0% (-2.0% to 12.0%)", "25 (more)", "50 (fewer) to ∞ to 9 (more)"]),
    ],
)
def test_the_number_needed_to_treat_says_which_way_it_goes(result, expected):
    findings = counterprior.trial(result, baseline_risk=0.2, priors={"Flat": "flat()"}).findings
    assert table(findings, "Risk difference (treatment") == [["Flat", *expected]]


def test_a_minimum_bayes_factor_is_shown_as_a_bound():
    # With z = 2 the least Bayes factor is exp(-2) = 0.135, and so P(no effect) is at least 11.9%.
    findings = counterprior.trial(measure="MD", estimate=2, se=1).findings
    assert table(findings, "Bayes factors")[-1][1:] == ["≥ 0.14", "≥ 12%"]


def test_what_every_prior_shares_is_listed_once():
    findings = counterprior.trial(
        "12/100 vs 20/100", measure="OR", priors={"A": "normal(0, 1)", "B": "normal(0, 2)"}
    ).findings
    rows = table(findings, "What each prior claims")
    assert [row[:2] for row in rows] == [["A", "effect"], ["B", "effect"], ["(all)", "overall"]]


def test_thousands_of_quantities_are_cut_short_and_hidden_ones_left_out():
    findings = Findings("Many", "linear")
    findings.add_labels({"b[0]": Label("b[0]", shown=False)})
    summaries = {"mean": 1.0, "sd": 1.0, "median": 1.0, "lower": -1.0, "upper": 3.0}
    findings.add(
        core.POSTERIOR, ({"prior": "P", "quantity": f"b[{index}]", **summaries} for index in range(5001))
    )
    screen = io.StringIO()
    terminal.show(findings, screen)
    assert re.findall(r"b\[(\d+)\]", screen.getvalue()) == [str(index) for index in range(1, 16)]
    assert "first 15 of 5,000 rows" in screen.getvalue()


def test_a_full_forest_of_long_labels_stays_legible():
    from counterprior.report.figures.charts import Interval, forest

    lines = [
        Interval(f"A long-acting inhibitor given with the standard care, no. {index:02}", 0, -1, 1)
        for index in range(50)
    ]
    figure = plot.draw(Figure("forest", "", lambda: forest(lines, Label("Odds ratio", "log"))))
    figure.draw_without_rendering()
    labels = figure.axes[0].texts[:50]
    boxes = [label.get_window_extent() for label in labels]
    assert [label.get_text() for label in labels] == [line.name for line in lines]
    assert min(label.get_size() for label in labels) >= 7
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)


def test_many_priors_are_summarised_by_their_range_and_a_large_result_is_compressed():
    findings = Findings("Many", "linear")
    for prior in range(12):
        summaries = {"mean": prior, "sd": 1.0, "median": prior, "lower": prior - 2.0, "upper": prior + 2.0}
        case = {"prior": f"Prior {prior}", "reliable": prior < 11, "note": None}
        findings.add(
            core.POSTERIOR, ({**case, "quantity": f"b[{index}]", **summaries} for index in range(50))
        )
    rows = table(findings, "Estimates")
    assert len(rows) == 50
    assert rows[0] == ["b[0]", "0.00 (-2.00 to 2.00)", "0 to 10.0", "-2.00 to 12.0"]
    del findings.tables["posterior"]
    findings.tables["long"] = [{"index": index, "text": "x" * 300} for index in range(10_000)]
    page = html.render(findings)
    assert len(page) < 200_000
    assert html.embedded_result(page) == findings.as_json()


def test_a_long_main_table_is_cut_on_the_first_page_and_whole_in_the_appendix():
    findings = Findings("Many", "linear")
    summaries = {"mean": 1.0, "sd": 1.0, "median": 1.0, "lower": -1.0, "upper": 3.0}
    findings.add(core.POSTERIOR, ({"prior": "P", "quantity": f"b[{i}]", **summaries} for i in range(30)))
    report = arrange(findings)
    short, whole = report.first[0], report.appendix[0].blocks[0]
    assert (len(short.rows), len(whole.rows)) == (10, 30)
    assert "first 10 of 30 rows" in short.note


def test_checks_that_found_nothing_take_one_line():
    priors = {f"Wide {sd}": f"normal(0, {sd})" for sd in range(2, 12)} | {"Firm": "normal(0.5, 0.02)"}
    findings = counterprior.trial("HR 0.80 (95% CI 0.73-0.87)", priors=priors).findings
    assert len(findings.rows("verdicts")) == 11
    for caption in "Checks of the prior that found", "Who decides":
        assert [row[1] for row in table(findings, caption)] == ["Firm"]
    terminal.show(findings, screen := io.StringIO(), full=True)
    assert "Nothing was flagged in 10 further rows" in " ".join(screen.getvalue().split())


def test_the_most_sensitive_of_many_variables_are_shown_first(tmp_path):
    draws = np.random.default_rng(1).normal(size=(1000, 60))
    frame = pd.DataFrame(draws, columns=[f"b[{index}]" for index in range(60)])
    frame.assign(lprior=-2 * draws[:, 57], log_lik=-draws[:, 3]).to_csv(tmp_path / "draws.csv", index=False)
    findings = counterprior.draws(tmp_path / "draws.csv").findings
    assert table(findings, "Estimates")[0][0] == "b[57]"
    assert findings.rows("posterior")[0]["quantity"] == "b[0]"
