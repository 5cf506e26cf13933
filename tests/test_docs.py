"""Every command and every Python block in the README and the guides runs, and what the pages name exists."""

import glob
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from counterprior import limits, registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE_REFERENCE = ("README.md", "python.md", "reports.md", "inputs.md", "engine.md")
RUNNABLE = [page for page in PAGES if page.parent.name == "guides" or page.name in RUNNABLE_REFERENCE]
RUNNABLE.remove(ROOT / "docs" / "guides" / "r.md")  # tests/api/test_from_r.py runs it
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
PROJECT_PATH = re.compile(r"[` ]((?:tests|scripts|benchmarks)/[\w/.-]*\w)")


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_page_runs(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, ran = {}, 0
    for language, options, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if "no-run" in options:
            continue
        if title := re.search(r'title="(.+?)"', options):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(body, namespace)
            ran += 1
        elif language == "sh":
            for line in body.replace("\\\n", " ").splitlines():
                if line.startswith("counterprior "):
                    words = shlex.split(line, comments=True)[1:]
                    status, _, err = command(
                        *(name for word in words for name in sorted(glob.glob(word)) or [word])
                    )
                    assert status == 0, f"{line}\n{err}"
                    ran += 1
    assert ran


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Each heading's anchor, as GitHub makes it."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and (not target.exists() or (anchor and anchor not in anchors(target))):
            broken.append(link)
    assert broken == []


def test_every_flag_that_is_named_exists(command):
    names = [name for name, entry in (registry.KINDS | registry.FUNCTIONS).items() if entry.purpose]
    helps = [command("--help"), *(command(name, "--help") for name in [*names, "app"])]
    flags = {flag for _, out, _ in helps for flag in FLAG.findall(out)}
    named = {(page.name, flag) for page in PAGES for flag in FLAG.findall(page.read_text(encoding="utf-8"))}
    assert named
    assert sorted((page, flag) for page, flag in named if flag not in flags) == []


def test_every_file_of_the_project_that_is_named_exists():
    named = {path for page in PAGES for path in PROJECT_PATH.findall(prose(page))}
    assert named
    assert sorted(path for path in named if not (ROOT / path).exists()) == []


def test_the_architecture_lists_the_packages_in_the_order_of_their_imports():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    section = prose(ROOT / "docs" / "architecture.md").partition("## Packages")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.+?) \|", section, re.MULTILINE)
    assert re.findall(r"`(\w+)", " ".join(first_cells)) == re.findall(r"\w+", " ".join(layers))


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    values = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert [name for name, value in values.items() if not re.search(rf"`{name}` \| {value:,} ", text)] == []


def test_the_page_of_tables_is_that_of_the_declarations():
    script = runpy.run_path(str(ROOT / "scripts" / "make_tables_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/make_tables_page.py"
