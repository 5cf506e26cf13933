"""Every command and every Python block in the README and the guides runs."""

import glob
import re
import runpy
import shlex
from pathlib import Path

import pytest

from counterprior import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = [page for page in PAGES if page.parent.name == "guides" or page.name in ("README.md", "python.md")]
RUNNABLE.remove(ROOT / "docs" / "guides" / "r.md")  # tests/api/test_from_r.py runs it
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = [
        target.partition("#")[0] for target in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in target
    ]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_limit_is_stated():
    text = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    values = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert [name for name, value in values.items() if not re.search(rf"`{name}` \| {value:,} ", text)] == []


def test_the_page_of_tables_is_that_of_the_declarations():
    script = runpy.run_path(str(ROOT / "scripts" / "make_tables_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/make_tables_page.py"
