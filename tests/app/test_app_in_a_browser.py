"""The app in a real browser, from input to download."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import counterprior
from counterprior import registry

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

EXAMPLES = Path(counterprior.__file__).parent / "examples"
MARKUP = "</script><img src=x onerror=alert(1)>"
COUNTS = "60/400 vs 84/400"
INPUTS = {
    "trial": {"result": "HR 0.87 (95% CI 0.75-1.01)", "better": "lower"},
    "meta": {"data": EXAMPLES / "three-trials/studies.csv", "better": "lower", "reference": "Aspirin"},
    "network": {"data": EXAMPLES / "smoking/arms.csv", "better": "higher"},
    "regression": {
        "data": EXAMPLES / "adjusted-trial/patients.csv",
        "formula": "infection ~ arm + age",
        "better": "lower",
    },
    "survival": {"data": EXAMPLES / "colon/patients.csv", "control": "Obs", "horizon": "8"},
    "psa": {"data": EXAMPLES / "workbook/simulations.csv", "willingness_to_pay": "20000"},
}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, app):
    """Every test also shows that nothing is fetched from elsewhere, breaks the page's policy, or fails."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(60_000)
    problems, requests = [], []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: requests.append(request.url))
    page.on("filechooser", lambda _: None)  # from the start, since listening takes a moment to begin
    page.goto(app.address)
    yield page
    page.close()
    assert problems == [] and all(url.startswith(app.address) for url in requests)


def tab_to(page, target):
    handle = target.element_handle()
    for _ in range(60):
        if handle.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def press(page, name, role="button"):
    tab_to(page, page.get_by_role(role, name=name).first)
    page.keyboard.press("Enter")


def enter(page, name, value):
    tab_to(page, page.locator(f"#field-{name}"))
    if isinstance(value, Path):
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Space")
        chooser.value.set_files(value)
        expect(page.locator(".files b").first).to_have_text(value.name)
    else:
        page.keyboard.type(value)


def download(page, name, folder):
    with page.expect_download() as arriving:
        press(page, name)
    arriving.value.save_as(path := folder / arriving.value.suggested_filename)
    return path


def summary(page):
    page.locator("#result .summary, #problem div").first.wait_for()
    assert page.locator("#problem").inner_text() == ""
    return page.locator(".summary p").all_text_contents()


def open_form(page, kind):
    press(page, registry.FORMS[kind].title, "link")
    page.wait_for_url(f"**/{kind}")


@pytest.mark.parametrize("kind", INPUTS)
def test_by_keyboard_from_input_to_an_analysis_file_that_gives_the_same_numbers(
    page, kind, tmp_path, command_json
):
    open_form(page, kind)
    for name, value in INPUTS[kind].items():
        enter(page, name, value)
    page.locator("#reading:not([aria-busy]) .opening").wait_for()
    press(page, "Run the analysis")
    shown = summary(page)
    path = download(page, "Analysis file", tmp_path)
    if path.suffix == ".zip":
        shutil.unpack_archive(path, tmp_path)
        path = tmp_path / "analysis.toml"
    repeated = command_json("run", path)
    assert shown == repeated["summary"]
    stored = counterprior.load(download(page, "Web page", tmp_path))
    assert json.loads(json.dumps(stored.as_json()))["tables"] == repeated["tables"]


@pytest.mark.parametrize("kind", INPUTS)
def test_on_a_phone_from_the_example_to_a_download(page, kind, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    open_form(page, kind)
    press(page, "Try an example")
    page.locator("#curves .chart").first.wait_for()
    press(page, "Run the analysis")
    first = summary(page)[0]
    page.locator("#more summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    name, part = ("Word", "word/document.xml") if kind == "trial" else ("Excel", "xl/worksheets/sheet1.xml")
    page.locator("#result-title").focus()
    assert first[:30] in zipfile.ZipFile(download(page, name, tmp_path)).read(part).decode()


def test_a_click_answers_a_question_and_neither_answer_nor_result_outlives_its_input(page):
    open_form(page, "trial")
    page.fill("#field-result", COUNTS)
    page.fill("#field-meaningful", "0.85")
    page.click("#run")
    page.locator("#problem").get_by_role("button", name="A risk ratio").click()
    page.locator(".summary").wait_for()
    assert summary(page) == counterprior.trial(COUNTS, meaningful=0.85, measure="RR").summary
    page.locator("#field-result").press_sequentially("0")
    expect(page.locator("#result")).to_be_hidden()
    assert [page.input_value(f"#field-{name}") for name in ("measure", "meaningful")] == ["", ""]
    page.get_by_role("button", name="Use them again").click()
    assert [page.input_value(f"#field-{name}") for name in ("measure", "meaningful")] == ["RR", "0.85"]


def test_an_example_s_settings_do_not_stick_to_the_user_s_own_result(page):
    open_form(page, "trial")
    page.click("#example")
    page.locator(".prior").first.wait_for()
    page.fill("#field-result", "OR 1.8 (95% CI 1.1 to 2.9)")
    page.click("#run")
    assert summary(page) == counterprior.trial("OR 1.8 (95% CI 1.1 to 2.9)").summary


def test_an_error_keeps_what_was_typed_but_another_file_does_not(page):
    def add(name, events):
        rows = f"study,treatment,events,n\nA,X,{events},50\nA,Y,9,50\nB,X,7,60\nB,Y,12,60\n"
        page.set_input_files("#field-data", {"name": name, "mimeType": "text/csv", "buffer": rows.encode()})

    open_form(page, "meta")
    page.fill("#field-reference", "Y")
    add("mine.csv", 500)
    page.click("#run")
    expect(page.locator("#problem")).to_contain_text("mine.csv, row 2")
    expect(page.locator(".files b")).to_have_text("mine.csv")
    add("mine.csv", 5)
    expect(page.locator(".opening")).to_contain_text("X against Y")
    add("other.csv", 6)
    expect(page.locator("#reading")).to_contain_text("A question first")
    assert page.input_value("#field-reference") == ""


def studies(name, outcomes):
    rows = [f"{study},{outcome},{y},0.2" for outcome in outcomes for study, y in (("A", -0.3), ("B", 0.1))]
    text = "\n".join(["study,outcome,logOR,se", *rows])
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


@pytest.mark.parametrize(
    ("kind", "field", "first", "second"),
    [
        ("trial", "result", "Death: HR 0.79 (0.62 to 0.99). Bleeding: HR 1.6 (1.1 to 2.33).", COUNTS),
        ("trial", "result", COUNTS, ""),
        ("meta", "data", studies("mine.csv", ["death", "stroke"]), studies("mine.csv", ["cure"])),
        ("meta", "data", studies("mine.csv", []), studies("other.csv", ["cure"])),
    ],
    ids=["text with a question", "text deleted", "file with a question", "file with an error"],
)
def test_a_direction_does_not_outlive_an_input_that_was_never_run(page, kind, field, first, second):
    open_form(page, kind)
    give = page.set_input_files if field == "data" else page.fill
    give(f"#field-{field}", first)
    page.select_option("#field-better", "lower")
    page.locator("#reading:not([aria-busy]) :is(.question, .notice, .opening)").wait_for()
    if second:
        give(f"#field-{field}", second)
    else:
        page.focus("#field-result")
        for _ in first:
            page.keyboard.press("Backspace")
    expect(page.locator("#set-aside")).to_contain_text("Which is better: lower")
    assert page.input_value("#field-better") == ""


def test_a_direction_does_not_outlive_its_outcome(page):
    open_form(page, "meta")
    page.locator("#more summary").click()
    page.fill("#field-where", "outcome = death")
    page.select_option("#field-better", "lower")
    page.set_input_files("#field-data", studies("mine.csv", ["death", "cure"]))
    expect(page.locator(".opening")).to_contain_text("lower is better")
    page.fill("#field-where", "outcome = cure")
    expect(page.locator(".opening")).to_contain_text("neither direction")

    page.goto(page.url.replace("/meta", "/regression"))
    for name, value in INPUTS["regression"].items():
        enter(page, name, value)
    page.focus("#field-formula")
    page.keyboard.press("End")
    page.keyboard.type(" + sex")
    expect(page.locator(".opening")).to_contain_text(re.compile("sex.*lower is better"))
    page.keyboard.press("Home")
    page.keyboard.press("Delete")
    assert page.input_value("#field-better") == ""


def test_the_curve_follows_typing_and_users_text_stays_text_through_a_reopened_report(page, app, tmp_path):
    open_form(page, "trial")
    page.fill("#field-result", INPUTS["trial"]["result"])
    page.locator("#more summary").click()
    page.fill("#field-title", MARKUP)
    page.click("#add-prior")
    page.keyboard.type("ratio(0.8, 0.64, 1")
    expect(page.locator(".prior .flag")).not_to_be_empty()
    page.keyboard.type(")")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    expect(page.locator(".legend tbody tr").first).to_have_text(f"{MARKUP}0.80 (0.64 to 1.00)")
    page.click("#run")
    shown = summary(page)
    assert MARKUP in " ".join(shown)
    path = download(page, "Web page", tmp_path)

    page.goto(app.address + "reopen")
    page.set_input_files("#field-report", path)
    assert summary(page) == shown
    press(page, "Read the full report")
    expect(page.frame_locator("iframe").locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#result-title")).to_have_text(MARKUP)


def test_a_run_shows_its_progress_and_can_be_cancelled(page, app):
    open_form(page, "survival")
    page.set_input_files("#field-data", INPUTS["survival"]["data"])
    page.fill("#field-control", "Obs")
    page.locator("#more summary").click()
    page.fill("#field-likelihoods", "\n".join(f"Model {count}: generalised_gamma()" for count in range(20)))
    page.click("#run")
    expect(page.locator("#status")).to_have_text(re.compile("^(?!Starting|Reading).*…"))
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled.")
    # The one worker that runs analyses is free again.
    assert app.job("run", form={"kind": "trial", "values": INPUTS["trial"]})["result"]
    expect(page.locator("#result")).to_be_hidden()
    assert page.input_value("#field-control") == "Obs"
