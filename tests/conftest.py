import os
import sys
from types import SimpleNamespace

# Set before any dependency is imported: tests talk to loopback only.
os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    ORT_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)

import pytest
from hypothesis import settings

from tests.support.postgres import running_postgres
from tests.support.server import ChatServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Keep the command's default cache out of the user's own."""
    monkeypatch.setenv("CE_OCR_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def offline_embeddings(monkeypatch):
    """A bag of words in place of the model that the examples download. `make test-models` runs them with the model."""
    from tests.frameworks.embeddings import SIZE, LangChainWords, LlamaIndexWords

    for_langchain = SimpleNamespace(HuggingFaceEmbeddings=lambda model_name: LangChainWords())
    for_llamaindex = SimpleNamespace(HuggingFaceEmbedding=lambda model_name: LlamaIndexWords(SIZE))
    monkeypatch.setitem(sys.modules, "langchain_huggingface", for_langchain)
    monkeypatch.setitem(sys.modules, "llama_index.embeddings.huggingface", for_llamaindex)


@pytest.fixture(scope="session")
def postgres():
    """A function from a driver's name to the URL of a private Postgres server with pgvector."""
    with running_postgres() as url:
        yield url


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running
