"""A scan with one damaged paragraph, through the local panel, the splitter and the filter, into a real store."""

import chromadb
import pytest
from langchain_chroma import Chroma
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from llama_index.vector_stores.chroma import ChromaVectorStore

import ce_langchain
import ce_llamaindex
from ce_core import Pipeline
from tests.frameworks.embeddings import SIZE, LangChainWords, LlamaIndexWords
from tests.support.indexing import CLEAN, CLOSING, DAMAGED, damaged_page, damaged_scan, scored_page
from tests.support.scans import PARAGRAPHS, grainy, printed

BY_CHARACTERS = RecursiveCharacterTextSplitter(chunk_size=70, chunk_overlap=0)
BY_SENTENCES = SentenceSplitter(chunk_size=70, chunk_overlap=0, tokenizer=list, paragraph_separator="\n\n")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The local panel. Its cache spares the reruns."""
    return Pipeline(cache=tmp_path_factory.mktemp("readings"))


@pytest.fixture
def client(tmp_path):
    return chromadb.PersistentClient(str(tmp_path), chromadb.Settings(anonymized_telemetry=False))


def test_langchain(local, client):
    split = ce_langchain.ConsensusOCR(pipeline=local) | ce_langchain.ReliabilitySplitter(BY_CHARACTERS)
    store, unfiltered = (Chroma(name, LangChainWords(), client=client) for name in ("filtered", "unfiltered"))
    for _ in range(2):
        store.add_documents((split | ce_langchain.ReliabilityFilter()).invoke(damaged_scan()))
    unfiltered.add_documents(split.invoke(damaged_scan()))

    assert [hit.page_content for hit in store.similarity_search("the clerk of the port", k=9)] == [CLOSING, CLEAN]
    assert len(unfiltered.get()["ids"]) == 3
    hits = unfiltered.similarity_search("ship cargo ledger", k=9, filter={"ce_confidence": {"$gte": 0.8}})
    assert [hit.page_content for hit in hits] == [CLEAN, CLOSING]


def test_llamaindex(local, client):
    words = LlamaIndexWords(embed_dim=SIZE)
    splitter = ce_llamaindex.ReliabilitySplitter(BY_SENTENCES)

    def index(name, *filters):
        store = ChromaVectorStore(client.get_or_create_collection(name))
        documents = ce_llamaindex.ConsensusOCRReader(pipeline=local).load_data(damaged_scan())
        IngestionPipeline(transformations=[splitter, *filters, words], vector_store=store).run(documents=documents)
        return VectorStoreIndex.from_vector_store(store, words)

    def search(index, query, **options):
        return [hit.text for hit in index.as_retriever(similarity_top_k=9, **options).retrieve(query)]

    for _ in range(2):
        filtered = index("filtered", ce_llamaindex.ReliabilityFilter())
    unfiltered = index("unfiltered")

    assert search(filtered, "the clerk of the port") == [CLOSING, CLEAN]
    assert len(search(unfiltered, "ship cargo ledger")) == 3
    reliable = MetadataFilters(filters=[MetadataFilter(key="ce_confidence", operator=">=", value=0.8)])
    assert search(unfiltered, "ship cargo ledger", filters=reliable) == [CLEAN, CLOSING]


def test_a_clean_scan_loses_nothing_at_the_default(local):
    split = ce_langchain.ConsensusOCR(pipeline=local) | ce_langchain.ReliabilitySplitter(BY_CHARACTERS)
    kept, rejected = ce_langchain.ReliabilityFilter().partition(split.invoke(grainy(printed(*PARAGRAPHS))))
    assert len(kept) >= len(PARAGRAPHS) and not rejected


def test_flags_and_unknown_scores_can_be_stored_and_searched(client):
    pages = [damaged_page(), scored_page("One reader saw this.", lambda word: None, index=1, delta=None)]
    rejected = {DAMAGED, "One reader saw this."}

    flag = ce_langchain.ReliabilitySplitter(BY_CHARACTERS) | ce_langchain.ReliabilityFilter(action="flag")
    store = Chroma("langchain", LangChainWords(), client=client)
    store.add_documents(flag.invoke(ce_langchain.to_documents(pages)))
    assert set(store.get(where={"ce_rejected": 1})["documents"]) == rejected

    nodes = ce_llamaindex.ReliabilitySplitter(BY_SENTENCES)(ce_llamaindex.to_documents(pages))
    nodes = LlamaIndexWords(embed_dim=SIZE)(ce_llamaindex.ReliabilityFilter(action="flag")(nodes))
    store = ChromaVectorStore(client.create_collection("llamaindex"))
    store.add(nodes)
    found = store.get_nodes(None, MetadataFilters(filters=[MetadataFilter(key="ce_rejected", value=1)]))
    assert {node.text for node in found} == rejected
