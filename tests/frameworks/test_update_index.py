"""Running again into real stores, in both frameworks: nothing is lost, and nothing stale stays."""

import sqlite3
from pathlib import Path

import chromadb
import pytest
from langchain_chroma import Chroma
from langchain_openai import ChatOpenAI
from langchain_qdrant import QdrantVectorStore as LangChainQdrant
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core.node_parser import SentenceSplitter
from llama_index.vector_stores.chroma import ChromaVectorStore
from llama_index.vector_stores.qdrant import QdrantVectorStore
from qdrant_client import QdrantClient, models

import ce_langchain
import ce_llamaindex
from ce_core import ConfigurationError, InputError, Pipeline
from tests.frameworks import embeddings
from tests.frameworks.embeddings import SIZE, LangChainWords, LlamaIndexWords
from tests.support.fakes import inked_page, numbered_pages, pdf_of
from tests.support.indexing import CLEAN, CLOSING, DAMAGED, PARAGRAPHS, agreeing_panel, scored_page
from tests.support.server import Reply

BY_CHARACTERS = RecursiveCharacterTextSplitter(chunk_size=70, chunk_overlap=0)
BY_SENTENCES = SentenceSplitter(chunk_size=70, chunk_overlap=0, tokenizer=list, paragraph_separator="\n\n")


class LangChainIndex:
    def __init__(self, kind):
        if kind == "chroma":
            self.store = Chroma("scans", LangChainWords(), client=chroma())
        else:
            client = QdrantClient(":memory:")
            client.create_collection("scans", models.VectorParams(size=SIZE, distance=models.Distance.COSINE))
            self.store = LangChainQdrant(client, "scans", LangChainWords())

    def update(self, pages, action="drop", **options):
        steps = ce_langchain.ReliabilitySplitter(BY_CHARACTERS) | ce_langchain.ReliabilityFilter(action=action)
        return ce_langchain.update_index(pages, steps, self.store, ledger="ledger.db", **options)

    def chunks(self):
        return [(hit.page_content, hit.metadata) for hit in self.store.similarity_search("ledger", k=99)]


class LlamaIndexIndex:
    def __init__(self, kind):
        if kind == "chroma":
            self.store = ChromaVectorStore(chroma().create_collection("scans"))
        else:
            self.store = QdrantVectorStore("scans", client=QdrantClient(":memory:"))

    def update(self, pages, action="drop", **options):
        steps = [ce_llamaindex.ReliabilitySplitter(BY_SENTENCES), ce_llamaindex.ReliabilityFilter(action=action)]
        steps.append(LlamaIndexWords(embed_dim=SIZE))
        return ce_llamaindex.update_index(pages, steps, self.store, ledger="ledger.db", **options)

    def chunks(self):
        return [(node.text, node.metadata) for node in self.store.get_nodes(None)]


def chroma():
    return chromadb.PersistentClient(str(Path("chroma").absolute()), chromadb.Settings(anonymized_telemetry=False))


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("scans")).mkdir()
    (folder / "a.pdf").write_bytes(pdf_of(numbered_pages(2)))
    inked_page().save(folder / "b.png")
    return folder


@pytest.fixture(params=["chroma", "qdrant"])
def kind(request):
    return request.param


@pytest.fixture(params=[LangChainIndex, LlamaIndexIndex])
def index(request, kind):
    return request.param(kind)


def texts(index):
    return sorted(text for text, _ in index.chunks())


def read(*sources):
    return Pipeline(agreeing_panel()).read_many(sources, on_error=lambda error: None)


def test_an_outage_and_a_truncated_file_lose_nothing(index, scans, server):
    models = [ChatOpenAI(model=name, base_url=server.url, api_key="k", max_retries=0) for name in "ab"]
    pipeline = ce_langchain.ConsensusOCR(models, retries=0).pipeline
    server.default = CLEAN
    assert index.update(pipeline.read_many([scans]), root=scans).written == 3

    server.default = Reply(CLEAN, drop=True)
    changes = index.update(pipeline.read_many([scans]), root=scans, prune=True)
    assert (changes.failed, texts(index)) == ([("a.pdf", 0), ("a.pdf", 1), ("b.png", 0)], [CLEAN] * 3)

    (scans / "a.pdf").write_bytes((scans / "a.pdf").read_bytes()[:500])
    assert (index.update(read(scans), root=scans, prune=True).deleted, texts(index)) == (0, [CLEAN] * 3)


def test_stale_chunks_go_and_unchanged_ones_are_not_embedded_again(index):
    index.update([scored_page(PARAGRAPHS, index=at, total_pages=2) for at in range(2)])
    shorter = scored_page(f"{CLEAN}\n\n{DAMAGED}", total_pages=2)
    changes = index.update([shorter, scored_page("", index=1, total_pages=2, status="blank")])
    assert (texts(index), changes.deleted, changes.unchanged > 0) == ([CLEAN, DAMAGED], 4, True)


def test_a_file_that_now_has_fewer_pages_loses_the_others(index):
    index.update([scored_page(CLEAN, index=at, total_pages=3) for at in range(3)])
    index.update([scored_page(CLOSING)])
    assert texts(index) == [CLOSING]


@pytest.mark.parametrize(("action", "left"), [("drop", 0), ("flag", 1)])
def test_a_page_that_is_now_unverified_keeps_no_old_score(index, action, left):
    index.update([scored_page(CLEAN)], action)
    index.update([scored_page(CLEAN, lambda word: None, status="unverified", delta=None)], action)
    assert ["ce_confidence" in metadata for _, metadata in index.chunks()] == [False] * left


def test_a_file_has_one_name_below_the_root_and_is_pruned_once_it_is_gone(index, scans):
    index.update(read(scans), root=scans)
    assert index.update(read(scans.absolute(), "./scans/../scans/b.png"), root=scans.absolute()).written == 0
    (scans / "a.pdf").unlink()
    index.update(read(scans), root=scans, prune=True)
    assert [metadata["source"] for _, metadata in index.chunks()] == ["b.png"]


def test_a_failure_to_embed_loses_nothing_and_the_next_run_finishes(index, monkeypatch):
    index.update([scored_page(CLEAN)])
    with monkeypatch.context() as down, pytest.raises(ZeroDivisionError):
        down.setattr(embeddings, "embed", lambda text: 1 / 0)
        index.update([scored_page(CLOSING)])
    assert texts(index) == [CLEAN]
    index.update([scored_page(CLOSING)])
    assert texts(index) == [CLOSING]


def test_a_joined_file_with_a_failed_page_keeps_its_chunks():
    index, first = LangChainIndex("chroma"), scored_page(CLEAN, total_pages=2)
    index.update([first, scored_page(CLOSING, index=1, total_pages=2)], mode="single")
    index.update([first, scored_page("", index=1, total_pages=2, status="failed")], mode="single")
    assert texts(index) == [CLOSING, CLEAN]


def test_a_score_that_chroma_kept_through_add_documents_does_not_pass_the_filter():
    store, split = LangChainIndex("chroma").store, ce_langchain.ReliabilitySplitter(BY_CHARACTERS)
    for page in (scored_page(CLEAN), scored_page(CLEAN, lambda word: None, status="unverified", delta=None)):
        store.add_documents(split.invoke(ce_langchain.to_documents([page])))
    assert (store.as_retriever() | ce_langchain.ReliabilityFilter()).invoke("ledger") == []


def test_the_loaders_take_a_root_too(scans):
    ocr = ce_langchain.ConsensusOCR(agreeing_panel(), root=scans)
    reader = ce_llamaindex.ConsensusOCRReader(agreeing_panel(), root=scans)
    paths = [scans / "b.png", (scans / "b.png").absolute()]
    assert len({ocr.invoke(path)[0].id for path in paths} | {reader.load_data(path)[0].id_ for path in paths}) == 1
    assert ocr.invoke({"source": paths[0], "name": "letter 7"})[0].metadata["source"] == "letter 7"


def test_a_ledger_or_root_that_can_t_work_is_named():
    index = LangChainIndex("chroma")
    with pytest.raises(ConfigurationError, match="prune needs root"):
        index.update([], prune=True, root="unmounted")
    Path("ledger.db").write_text("not a database, but long enough to be taken for one " * 9)
    with pytest.raises(InputError, match=r"ledger\.db: it can't be used"):
        index.update([])
    Path("ledger.db").unlink()
    sqlite3.connect("ledger.db").execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="upgrade"):
        index.update([])
