"""The last commit, installed as users install it, away from the checkout. Run by `make test-install`."""

import subprocess
import sys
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
        assert ended.returncode == code, ended.stderr
        return ended.stdout + ended.stderr

    return run


def read_with(package, expression):
    return f"import {package}; print(len({package}.{expression}({str(SCAN)!r})))"


def test_a_wheel_grows_from_the_base_to_langchain(shell, tmp_path):
    shell("pip", "wheel", "--no-deps", GIT_URL)
    [wheel] = tmp_path.glob("*.whl")
    shell("pip", "install", wheel)
    assert shell("python", "-c", "import ce_core; print(ce_core.consensus(['a 1', 'a 7', 'a 1']).text)") == "a 1\n"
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
