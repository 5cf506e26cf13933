"""The guide for R users runs, and R's objects give what the same data give as files. Skipped without R."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import counterprior

HERE = Path(__file__).parent
GUIDE = (HERE.parents[1] / "docs" / "guides" / "r.md").read_text(encoding="utf-8")


def rscript(*arguments, folder=None):
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable}
    command = ["Rscript", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where one session of R has run the guide, then `from_r.R`."""
    needed = "reticulate::py_config(); library(posterior); stopifnot(rmarkdown::pandoc_available())"
    if not shutil.which("Rscript") or rscript("-e", needed).returncode:
        pytest.skip("needs R with posterior, rmarkdown and a reticulate that can start this Python")
    folder = tmp_path_factory.mktemp("r")
    blocks = re.findall(r"^```r\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    (folder / "guide.R").write_text("\n".join(blocks), encoding="utf-8")
    (folder / "page.Rmd").write_text(GUIDE.split("````markdown\n")[1].split("````")[0], encoding="utf-8")
    ran = rscript(str(HERE / "from_r.R"), folder=folder)
    assert ran.returncode == 0, ran.stderr
    return folder


def test_what_r_saved_repeats_without_it(folder):
    stored = counterprior.load(folder / "adjusted.json")
    assert counterprior.run(folder / "analysis.toml").tables["posterior"] == stored.tables["posterior"]
    assert "stored figures still agree" in counterprior.run(folder / "borrowed.html").summary[0]


def test_r_markdown_shows_a_result_as_a_page_and_in_word(folder):
    sentence = counterprior.trial("rate ratio 0.87 (95% CI 0.75-1.01)", meaningful=0.85).summary[1]
    page = (folder / "page.html").read_text(encoding="utf-8")
    assert sentence in page
    assert "<svg" in page
    with zipfile.ZipFile(folder / "page.docx") as word:
        assert sentence in word.read("word/document.xml").decode()
        assert any(name.endswith(".png") for name in word.namelist())
