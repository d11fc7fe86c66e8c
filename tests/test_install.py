"""The last commit, installed as users install it, away from the checkout. Run by `make test-install`."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
SCAN = ROOT / "examples" / "scan.pdf"
GIT_URL = f"git+file://localhost{ROOT.as_posix()}"  # the pip that comes with Python 3.11 wants a host


@pytest.fixture
def shell(tmp_path):
    """Runs a program of a fresh environment."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)

    def run(program, *arguments, code=0):
        command = [tmp_path / "venv" / "bin" / program, *arguments]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == code, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    return run


def read_with(package, expression):
    return f"import {package}; print(len({package}.{expression}({str(SCAN)!r})))"


def test_a_wheel_grows_from_the_base_to_langchain(shell, tmp_path):
    shell("pip", "wheel", "--no-deps", GIT_URL)
    [wheel] = tmp_path.glob("*.whl")
    shell("pip", "install", wheel)
    assert shell("python", "-c", "import ce_core; print(ce_core.consensus(['a 1', 'a 7', 'a 1']).text)") == "a 1\n"
    assert "class Pipeline" in shell("python", "-c", "import ce_core; help(ce_core)")
    assert 'pip install ".[local]"' in shell("ce-ocr", "read", SCAN, code=2)
    assert 'pip install ".[' in shell("ce-ocr", "read", SCAN, "--model", "openai:model", code=2)

    shell("pip", "install", f"{wheel}[local,langchain]")
    assert "2 pages" in shell("ce-ocr", "read", SCAN, "--output", "results.jsonl")
    assert "Wrote report.html" in shell("ce-ocr", "report", "results.jsonl")
    assert shell("python", "-c", read_with("ce_langchain", "ConsensusOCR().invoke")) == "2\n"
    assert 'pip install ".[llamaindex]"' in shell("python", "-c", "import ce_llamaindex", code=1)
    assert "torch" not in shell("pip", "freeze")


def test_a_git_url_with_llamaindex_alone(shell):
    shell("pip", "install", f"consensus-ocr[local,llamaindex] @ {GIT_URL}")
    assert "2 pages" in shell("ce-ocr", "read", SCAN)
    assert shell("python", "-c", read_with("ce_llamaindex", "ConsensusOCRReader().load_data")) == "2\n"
    assert "langchain" not in shell("pip", "freeze")


# These tools need later versions of our dependencies, so they and the tests that use them are left out.
LATER_TOOLS = ("langchain-community", "llama-index-llms-google-genai")
LATER_TESTS = (
    "frameworks",
    "verification/test_interfaces.py",
    "pipeline/test_batches.py",
    "test_docs.py",
    "test_examples.py",
)


def lowest_versions(project):
    """Each requirement, pinned to its lower bound. `semantic` is left out, since it installs PyTorch."""
    extras = (each for name, extra in project["optional-dependencies"].items() if name != "semantic" for each in extra)
    requirements = [each for each in (*project["dependencies"], *extras) if not each.startswith(project["name"])]
    return [re.match(r"[^<>]+>=[\d.]+", each)[0].replace(">=", "==") for each in requirements]


def test_the_lowest_allowed_versions_pass_the_tests(shell, tmp_path, monkeypatch):
    subprocess.run(["git", "clone", "--quiet", ROOT, clone := tmp_path / "clone"], check=True)
    settings = tomllib.loads((clone / "pyproject.toml").read_text(encoding="utf-8"))
    tools = [each for each in settings["dependency-groups"]["test"] if not each.startswith(LATER_TOOLS)]
    tools.append("pyarrow<22")  # later ones need NumPy 2, and don't declare it
    shell("pip", "install", "uv")  # it finds the tools' versions that suit ours in seconds
    monkeypatch.setenv("UV_LINK_MODE", "copy")  # as pip does; NLTK does not read hard-linked data
    shell("uv", "pip", "install", "--python", "venv", clone, *lowest_versions(settings["project"]), *tools)
    [nltk_data] = tmp_path.glob("venv/**/_static/nltk_cache")  # llama-index-core 0.14.0 would download it again
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))
    skipped = [f"--ignore={clone / 'tests' / name}" for name in LATER_TESTS]
    shell("pytest", clone / "tests", *skipped, "--quiet", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile")
