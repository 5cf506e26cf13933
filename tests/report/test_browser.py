"""The HTML report in a real browser, with the network switched off."""

import math
import re
import shutil
from statistics import NormalDist

import pytest
from playwright.sync_api import sync_playwright

import counterprior

TITLE = "</script><img src=x onerror=alert(1)>"
ESTIMATE, SE = -0.139, 0.076


def shown_and_expected(panel):
    """P(benefit) on the page, and from the closed form for the prior that the sliders say they stand at."""
    centre, width = (float(text) for text in panel.locator("output").all_inner_texts())
    precision = 1 / width**2 + 1 / SE**2
    mean = (math.log(centre) / width**2 + ESTIMATE / SE**2) / precision
    shown = panel.locator("dt:text-is('Any benefit') + dd").inner_text()
    return float(re.sub("[<>%]", "", shown)), 100 * NormalDist(mean, precision**-0.5).cdf(0)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_report_works_offline_by_keyboard_on_a_phone_and_on_paper(tmp_path):
    path = tmp_path / "report.html"
    counterprior.trial(measure="HR", log_estimate=ESTIMATE, se=SE, meaningful=0.85, title=TITLE).save(path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 1300, "height": 900}).new_page()
        problems, requests = [], []
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.locator("h1").inner_text() == TITLE

        panel = page.locator(".explorer").first
        curve = panel.locator(".posterior").first
        start, start_curve = panel.inner_text(), curve.get_attribute("d")
        assert "does not hold" in start
        panel.locator("input").first.focus()
        # Towards benefit, then on to the width, and narrower.
        for key in ["ArrowLeft"] * 5 + ["Tab"] + ["ArrowLeft"] * 8:
            page.keyboard.press(key)
            shown, expected = shown_and_expected(panel)
            assert shown == pytest.approx(expected, abs=0.6)
        assert "The conclusion holds" in panel.inner_text()
        assert curve.get_attribute("d") != start_curve
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        panel.get_by_text("does not hold").wait_for()
        assert panel.inner_text() == start

        for width in (1300, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.emulate_media(media="print")
        assert not panel.is_visible() and page.locator("figure svg").first.is_visible()
        assert problems == [] and requests == [path.as_uri()]
