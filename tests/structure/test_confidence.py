"""What follows from the model's confidence: votes, held pages, routing and marks."""

import numpy as np
import pytest

import ce_langchain
from ce_core import Block, Pipeline, Reading, consensus
from ce_core.rag.search import with_marks
from ce_core.structure.model import Model
from tests.support.digital import page, text
from tests.support.fakes import FakeReader
from tests.support.prose import PARAGRAPHS

ROWS = [("Port", "Ships", "Dues"), ("Ayr", "12", "4.50"), ("Bute", "", "3.25"), ("Cork", "9", "8.75")]
CONTENT = text("Harbour dues", 20, 170, "Bold", 16) + "".join(
    text(cell, 20 + 90 * c, 130 - 18 * r) for r, row in enumerate(ROWS) for c, cell in enumerate(row) if cell
)
PDF = page(CONTENT)
SEEN = "# Harbour dues\n\n| Port | Ships | Dues |\n|---|---|---|\n" + "\n".join(f"|{'|'.join(r)}|" for r in ROWS[1:])


@pytest.fixture
def doubt(monkeypatch):
    """Makes the model answer some questions with a chance of 0.4."""

    def inject(*doubted, really=Model.__call__):
        def answer(model, question, features, cases):
            return np.full(len(cases), -0.4) if question in doubted else really(model, question, features, cases)

        monkeypatch.setattr(Model, "__call__", answer)

    return inject


def marked(result):
    [document] = ce_langchain.to_documents([result])
    return "[uncertain table" in with_marks(document.page_content, document.metadata, 0.8)


def test_a_clear_table_is_accepted_without_a_call():
    models = [FakeReader(name, SEEN) for name in "ab"]
    [result] = Pipeline(models, trust_text=True).read(PDF)
    assert [block.kind for block in result.blocks] == ["heading", "table"]
    assert result.blocks[1].structure_confidence > 0.8
    assert (result.status, models[0].calls, marked(result)) == ("accepted", [], False)


def test_a_doubted_table_holds_its_page_back_and_is_marked(doubt):
    doubt("right_table")
    [result] = Pipeline().read(PDF)
    [held] = [each for each in result.doubts if each.holds]
    assert (result.status, held.cause, marked(result)) == ("disputed", "doubted_table", True)
    assert "Port Ships Dues" in held.note and held.box.top > 0.25


def test_a_grid_that_the_model_reads_otherwise_is_less_sure(monkeypatch):
    rules = "".join(f" 15 {y} m 285 {y} l S " for y in range(71, 144, 18))
    rules += "".join(f" {x} 71 m {x} 143 l S " for x in (15, 105, 195, 285))

    def table():
        [result] = Pipeline().read(page(CONTENT + rules))
        return result.blocks[-1]

    agreed = table()
    monkeypatch.setattr("ce_core.structure.grouping.agreement", lambda one, other: 0.3)
    assert table().table == agreed.table
    assert table().structure_confidence < 0.5 < 0.8 < agreed.structure_confidence


def test_a_doubted_heading_is_only_a_remark(monkeypatch):
    monkeypatch.setattr("ce_core.structure.blocks.chance", lambda odds: np.array([0.7, 0.9]))
    [result] = Pipeline().read(PDF)
    assert (result.status, marked(result)) == ("accepted", False)
    assert [each.words for each in result.doubts if each.cause == "doubted_heading"] == [("Harbour dues",)]


def test_a_doubted_table_goes_to_the_models(doubt):
    doubt("right_table")
    [result] = Pipeline([FakeReader(name, SEEN) for name in "ab"], trust_text=True).read(PDF)
    assert (result.status, list(result.readings)) == ("accepted", ["a", "b"])
    assert "part of it is in doubt" in " ".join(result.notes)


def test_without_models_it_goes_to_the_expert(doubt):
    doubt("right_table")
    [result] = Pipeline(expert=FakeReader("expert", SEEN), trust_text=True).read(PDF)
    assert (result.status, list(result.readings)) == ("corrected", ["text_layer"])
    assert result.blocks[1].table.width == 3


@pytest.mark.parametrize(
    ("own", "marks", "expected"),
    [(0.3, [], 0.3), (0.99, [], 0.99), (0.3, ["# "], 0.5333), (0.99, ["# "], 0.9933), (0.99, [""], 0.66)],
)
def test_a_finder_s_probability_comes_through_and_other_readers_move_it(own, marks, expected):
    plain = f"Harbour dues\n\n{PARAGRAPHS[0]}"
    blocks = (
        Block(kind="heading", level=1, spans=((0, 12),), structure_confidence=own),
        Block(kind="paragraph", spans=((14, len(plain)),), structure_confidence=0.9),
    )
    local = {name: Reading(plain, kind="engine", blocks=blocks, blocks_by="finder") for name in ("one", "two")}
    result = consensus(local | {f"model{mark}": Reading(mark + plain, kind="model") for mark in marks})
    assert (result.blocks[0].kind, result.blocks[0].structure_confidence) == (
        "heading",
        pytest.approx(expected, abs=1e-3),
    )


def test_rows_that_the_model_added_to_a_grid_are_not_confirmed_by_the_model(monkeypatch):
    rules = "".join(f" 15 {y} m 285 {y} l S " for y in (71, 125, 143))
    rules += "".join(f" {x} 71 m {x} 143 l S " for x in (15, 105, 195, 285))

    def table(agreed):
        monkeypatch.setattr("ce_core.structure.grouping.agreement", lambda one, other: agreed)
        [result] = Pipeline().read(page(CONTENT + rules))
        return result.blocks[-1]

    assert table(1).table.cells[-1].row == 3
    assert table(1).structure_confidence == table(0).structure_confidence
