"""From a scan, through the review page in a real browser, to a search of real Chroma."""

import chromadb
from langchain_chroma import Chroma
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_text_splitters import RecursiveCharacterTextSplitter
from playwright.sync_api import expect

import ce_core
from ce_core.cli.main import run
from ce_langchain import ConsensusOCR, ReliabilitySplitter, update_index
from tests.review.support import current, downloaded, press
from tests.support.scans import PARAGRAPHS, printed


class Counting(DeterministicFakeEmbedding):
    texts: list[str]

    def embed_documents(self, texts):
        self.texts += texts
        return super().embed_documents(texts)


def test_a_search_finds_the_corrected_word(review, tmp_path):
    printed(*PARAGRAPHS).save(scan := tmp_path / "scan.png")
    embeddings = Counting(size=8, texts=[])
    store = Chroma("scans", embeddings, client=chromadb.PersistentClient(str(tmp_path / "store")))
    steps = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=90, chunk_overlap=0))
    pages = list(ConsensusOCR(cache=tmp_path / "cache").pipeline.read(scan))
    update_index(pages, steps, store, ledger=tmp_path / "ledger.db")

    tab = review(pages)
    tab.locator(".word", has_text="timber").click()
    current(tab, "timber")
    tab.keyboard.type("lumber")
    press(tab, "Enter")
    expect(tab.locator(".word.changed")).to_have_text("lumber")
    downloaded(tab, corrections := tmp_path / "corrections.jsonl")

    ce_core.save_results(pages, tmp_path / "results.jsonl")
    assert run(["correct", str(tmp_path / "results.jsonl"), str(corrections), "-o", str(tmp_path / "new.jsonl")]) == 0
    embeddings.texts.clear()
    read_again = ConsensusOCR(cache=tmp_path / "cache", corrections=corrections).pipeline.read(scan)
    for pages in ce_core.load_results(tmp_path / "new.jsonl"), read_again:  # the second finds nothing to embed
        update_index(pages, steps, store, ledger=tmp_path / "ledger.db")
    corrected = PARAGRAPHS[1].replace("timber", "lumber")
    assert embeddings.texts == store.get(where_document={"$contains": "lumber"})["documents"] == [corrected]
    assert sorted(store.get()["documents"]) == sorted([PARAGRAPHS[0], corrected, PARAGRAPHS[2]])
