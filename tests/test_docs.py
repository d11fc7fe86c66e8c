"""The README and the manual, run as a reader would: each page's blocks in order, in a folder with the examples."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from ce_core.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def runnable(page):
    """Its Python blocks and its `ce-ocr` command lines."""
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        elif language == "bash":
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("ce-ocr "))


@pytest.mark.parametrize("page", [page for page in PAGES if list(runnable(page))], ids=lambda page: page.name)
def test_its_code_runs(page, server, tmp_path, monkeypatch, offline_embeddings):
    page_text, record = "The harbour ledger lists each ship. The total is 480.00.", '{"items": [], "total": 0}'
    server.default = lambda request: record if "response_format" in request.body else page_text
    for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
        monkeypatch.setenv(variable, server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for step in runnable(page):
        if isinstance(step, str):
            exec(compile(step, str(page), "exec"), namespace)
        else:
            assert run(step) == 0, step


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
