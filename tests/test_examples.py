"""The programs in examples/, run as their docstrings say."""

import csv
import json
import os
import re
import runpy
from pathlib import Path

import chromadb
import pytest
from PIL import Image

from tests.support.indexing import CLEAN, CLOSING, DAMAGED, PARAGRAPHS, damaged_scan

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, offline_embeddings):
    def output(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return output


@pytest.fixture
def scan(tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(damaged_scan())
    return path


@pytest.mark.parametrize("name", ["langchain_ingest.py", "llamaindex_ingest.py"])
def test_ingestion_stores_each_chunk_once_and_answers(run, name, scan, tmp_path):
    assert "written=3" in run(name, scan, tmp_path / "store")
    *_, changes, best, _ = run(
        name, os.path.relpath(tmp_path), tmp_path / "store", "Who signed every entry?"
    ).splitlines()
    assert "written=0" in changes and best == f"scan.pdf, page 1: {CLOSING!r}"
    stored = chromadb.PersistentClient(str(tmp_path / "store")).get_collection("scans").get()
    assert {CLEAN, CLOSING} < set(stored["documents"])


@pytest.mark.parametrize(("typed", "reviewed"), [(DAMAGED, [f"reviewed {DAMAGED!r}"]), ("", [])])
def test_a_person_corrects_or_drops_the_rejected_chunk(run, scan, monkeypatch, typed, reviewed):
    questions = []
    monkeypatch.setattr("builtins.input", lambda question: questions.append(question) or typed)
    assert run("human_review.py", scan).splitlines() == [f"accepted {CLEAN!r}", f"accepted {CLOSING!r}", *reviewed]
    assert len(questions) == 1


def test_an_audit_finds_the_wrong_amount(run, tmp_path):
    pages = runpy.run_path(str(EXAMPLES / "make_scan.py"))
    theirs = f"{pages['LETTER']}\f{pages['INVOICE'].replace('1,284.50', '1,234.50')}\f"
    (tmp_path / "theirs.txt").write_text(theirs)
    [finding] = run("audit.py", EXAMPLES / "scan.pdf", tmp_path / "theirs.txt").split("page 2")[1].splitlines()[1:]
    assert finding.startswith("  '1,234.50'") and finding.endswith("the panel saw '1,284.50'")


@pytest.mark.parametrize("hosted", [True, False])
def test_vision_models_send_a_hard_page_to_the_expert(run, scan, server, monkeypatch, hosted):
    server.replies |= {"a": PARAGRAPHS, "b": f"{CLEAN}\n\nSomething else was there.\n\n{CLOSING}", "big": PARAGRAPHS}
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    if hosted:
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
    output = run("vision_models.py", scan, "a", "b", "--expert", "big", *([] if hosted else ["--base-url", server.url]))
    assert "page 1: corrected" in output and PARAGRAPHS in output and "big (expert): 1 calls" in output
    assert {"for-openai" in request.headers["authorization"] for request in server.requests} == {hosted}


def test_a_question_leads_to_the_marked_passage(run, tmp_path):
    assert "1,284.50" in run("cite.py", EXAMPLES / "scan.pdf", "Total due?", tmp_path / "answer.png")
    assert any(green - blue > 100 for _, (_, green, blue) in Image.open(tmp_path / "answer.png").getcolors(2**24))


def test_a_pile_of_invoices_reaches_a_csv_with_a_wrong_field_settled(run, server, tmp_path, monkeypatch):
    def copy_from_the_text(request):
        text = request.body["messages"][0]["content"].split("</page-")[0].replace("|", " ")
        lines = {name.strip(): amount for name, amount in re.findall(r"(?m)^\W*(\w.*?) +([\d,]+\.\d\d)\W*$", text)}
        number, total = re.search(r"Invoice (\d+)", text), lines.pop("Total due", None)
        items = [{"description": name, "amount": amount} for name, amount in lines.items()]
        reply = json.dumps({"number": number and number[1], "items": items, "total": total})
        return reply.replace("Cleaning", "Gleaning") if request.body["model"] == "a" else reply

    server.default, questions = copy_from_the_text, []
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setattr("builtins.input", lambda question: questions.append(question) or "Cleaning")
    *summary, path = run("invoices.py", EXAMPLES / "invoices.pdf", tmp_path, "a", "b", "--text").splitlines()
    assert summary == [
        "Pages 1 to 2: accepted, invoice 48214, total 1253.50",
        "Pages 3 to 3: corrected, invoice 48215, total 121.20",
    ]
    rows = list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))
    assert [row["page"] for row in rows] == list("11122333") and rows[-2]["/items/description"] == "Cleaning"
    assert len(questions) == 1
