"""In a real browser, on a phone and on a desk, the sliders agree with the tables at their stops."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import counterprior
from counterprior.findings import wording

EXAMPLES = Path(counterprior.__file__).parent / "examples"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, example, folder):
    """The findings, and their report at each width."""
    result = counterprior.run(EXAMPLES / example / "analysis.toml")
    result.save(folder / "report.html")
    for width in (390, 1280):
        page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
        problems = []
        page.on("pageerror", problems.append)
        page.goto((folder / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        yield result.findings, page
        for panel in page.locator(".explorer").all():
            assert panel.evaluate("(each) => each.scrollWidth <= each.clientWidth")
        assert problems == []
        page.close()


def readings(panel):
    return dict(zip(*(panel.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))


def assert_agrees(findings, panel, quantity, case):
    shown, (row,) = readings(panel), findings.rows("posterior", quantity=quantity, **case)
    estimate = wording.estimate(row["median"], row["lower"], row["upper"], findings.label(quantity))
    assert next(iter(shown.values())) == estimate
    for row in findings.rows("probability", **case):
        assert shown[row["title"] or row["statement"]] == wording.percent(
            row["probability"], findings.provenance["certainty"]
        )
    for row in findings.rows("decision", best=True, **case):
        assert shown["Best action"] == row["action"]


@pytest.mark.parametrize(
    ("example", "moved"), [("paragon-hf", "effect"), ("smoking", "tau"), ("cost-effectiveness", "tau")]
)
def test_sliders_open_on_the_primary_analysis_and_agree_with_the_tables(browser, example, moved, tmp_path):
    for findings, page in opened(browser, example, tmp_path):
        primary = {key: findings.rows("posterior")[0][key] for key in ("prior", "likelihood")}
        pairs = list(zip(findings.series("explorer"), page.locator(".explorer").all(), strict=True))
        for _, panel in pairs:
            assert f"Likelihood: {primary['likelihood']}." in panel.inner_text()
        if "economics" in findings.tables:
            assert_follows_willingness_to_pay(findings, pairs[0][1], primary)
        of_priors = [(grid, panel) for grid, panel in pairs if "priors" in grid]
        assert of_priors[0][0]["parameter"] == moved
        for grid, panel in of_priors:
            assert_agrees(findings, panel, grid["quantity"], primary)
            assert set(grid["priors"]) == {row["prior"] for row in findings.rows("posterior")}
            menu, sliders = panel.locator("select"), panel.locator("input").all()
            for prior in grid["priors"]:
                menu.select_option(label=prior)
                assert_agrees(findings, panel, grid["quantity"], primary | {"prior": prior})
                # Away and back by the slider alone: the stop is a listed prior, and the menu names it.
                place = sliders[-1].input_value()
                sliders[-1].fill("1" if place == "0" else "0")
                sliders[-1].fill(place)
                assert_agrees(findings, panel, grid["quantity"], primary | {"prior": menu.input_value()})


def assert_follows_willingness_to_pay(findings, panel, primary):
    prior_slider, slider = panel.locator("input").all()
    stated = findings.rows("economics")[0]["willingness_to_pay"]
    assert panel.locator("output").all_inner_texts() == [primary["prior"], wording.given(stated)]
    start = slider.input_value()
    for place in range(int(prior_slider.get_attribute("max")) + 1):
        prior_slider.fill(str(place))
        case = primary | {"prior": panel.locator("output").first.inner_text()}
        slider.fill(start)
        (row,) = findings.rows("decision", best=True, **case)
        expected = [row["action"], wording.percent(row["p_best"]), wording.number(row["evpi"])]
        assert list(readings(panel).values()) == expected
        slider.fill("0")
        cheapest = min(findings.rows("economics", **case), key=lambda row: row["cost"])
        assert readings(panel)["Best action"] == cheapest["action"]
