"""From a scan, through the review page in a real browser, to a search of real Chroma."""

import chromadb
import pytest
from langchain_chroma import Chroma
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_text_splitters import RecursiveCharacterTextSplitter
from playwright.sync_api import expect

import ce_core
from ce_core.cli.main import run
from ce_langchain import ConsensusOCR, ReliabilitySplitter, update_index
from tests.review.support import current, downloaded, press
from tests.support.records import INVOICE, Invoice, invoice, readers_of
from tests.support.scans import PARAGRAPHS, printed


class Counting(DeterministicFakeEmbedding):
    texts: list[str]

    def embed_documents(self, texts):
        self.texts += texts
        return super().embed_documents(texts)


@pytest.mark.parametrize("way", ["read again", "correct the results"])
def test_a_search_finds_the_corrected_word(review, tmp_path, way):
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

    if way == "read again":
        pages = ConsensusOCR(cache=tmp_path / "cache", corrections=corrections).pipeline.read(scan)
    else:
        ce_core.save_results(pages, tmp_path / "results.jsonl")
        assert (
            run(["correct", str(tmp_path / "results.jsonl"), str(corrections), "-o", str(tmp_path / "new.jsonl")]) == 0
        )
        pages = ce_core.load_results(tmp_path / "new.jsonl")
    embeddings.texts.clear()
    update_index(pages, steps, store, ledger=tmp_path / "ledger.db")
    corrected = PARAGRAPHS[1].replace("timber", "lumber")
    assert embeddings.texts == store.get(where_document={"$contains": "lumber"})["documents"] == [corrected]
    assert sorted(store.get()["documents"]) == sorted([PARAGRAPHS[0], corrected, PARAGRAPHS[2]])


def test_a_field_is_settled_in_the_browser_and_reaches_the_table(review, scan, tmp_path):
    panel = readers_of(invoice(price=72, total=1294.5), INVOICE, invoice(price=72, total=1294.5))
    records = list(ce_core.Pipeline(panel).extract(scan, Invoice))
    tab = review(records)
    for old, new in (("72", "12"), ("1294.5", "1,234.50"), ("Harbour Stores", 'The "Harbour"')):
        tab.locator(".word", has_text=old).click()
        current(tab, old)
        press(tab, "e")
        tab.keyboard.type(new)
        press(tab, "Enter")
    expect(tab.locator(".word.changed")).to_have_count(3)
    downloaded(tab, corrections := tmp_path / "corrections.jsonl")
    [fixed] = ce_core.apply_corrections(records, corrections)
    assert fixed.value == invoice(vendor='The "Harbour"')
    [table] = ce_core.export_results([fixed], tmp_path, format="csv")
    assert '"The ""Harbour"""' in table.read_text(encoding="utf-8")
