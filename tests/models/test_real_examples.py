"""The examples with the embedding model that they name. They run in another process, which may download it."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.models

EXAMPLES = Path(__file__).parents[2] / "examples"
QUESTION = "What is the total due?"


@pytest.mark.parametrize("name", ["langchain_ingest.py", "llamaindex_ingest.py", "cite.py"])
def test_the_total_is_found(name, tmp_path):
    arguments = [QUESTION, tmp_path / "answer.png"] if name == "cite.py" else [tmp_path, QUESTION]
    command = [sys.executable, EXAMPLES / name, EXAMPLES / "scan.pdf", *arguments]
    assert "1,284.50" in subprocess.check_output(command, text=True)
