"""Real vision models, served on loopback by `transformers serve`, through the real client and `ConsensusOCR`."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langchain_openai import ChatOpenAI

from ce_langchain import ConsensusOCR, as_reader
from tests.support.fakes import inked_page

pytestmark = pytest.mark.models

LINES = ["Invoice 48213", "Twelve boxes of records", "Total due 1,284.50"]
PROMPTS = {
    "HuggingFaceTB/SmolVLM-256M-Instruct": None,
    "HuggingFaceTB/SmolVLM-500M-Instruct": None,
    "ibm-granite/granite-docling-258M": "Convert this page to docling.",
}
SECONDS_TO_START = 180
SECONDS_TO_READ = 1800  # the three share the CPU, and each is downloaded on its first request


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("serve") / "log"
    program = Path(sys.executable).with_name("transformers")
    # The weights' own bfloat16 is emulated, and far slower, on most CPUs.
    command = [program, "serve", "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT) as process:
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()  # lets it stop its models' processes


def is_up(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def test_three_real_models_read_an_image(served):
    client = {"base_url": served, "api_key": "none", "temperature": 0, "max_tokens": 120, "max_retries": 0}
    # Granite's own settings turn the key-value cache off, so that each token would go over the whole image again.
    client["extra_body"] = {"generation_config": json.dumps({"use_cache": True})}
    models = [as_reader(ChatOpenAI(model=name, **client), prompt=prompt) for name, prompt in PROMPTS.items()]
    pages = []

    [document] = ConsensusOCR(models=models, timeout=SECONDS_TO_READ, retries=0, on_page=pages.append).invoke(
        inked_page("\n".join(LINES), size=(400, 150))
    )

    [page] = pages
    print(*page.readings.items(), document, *page.words, sep="\n")
    assert list(page.readings) == list(PROMPTS)
    assert all(reading.usage.input_tokens > 64 for reading in page.readings.values()), "an image takes many tokens"
    assert document.metadata["ce_readers"] >= 2
    assert 0 <= document.metadata["ce_delta"] <= 1
    assert "48213" in document.page_content
    assert "<loc_" not in document.page_content, "granite's location tags are not text"
