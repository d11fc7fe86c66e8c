"""The vote on blocks, for readers that write Markdown and for those that give blocks with a plain text."""

import random
import re
from itertools import permutations

import pytest

from ce_core import Block, Reading, consensus, verify
from ce_core.model.blocks import Cell, Table, respanned
from tests.support.prose import PARAGRAPHS, doubtful

PLAIN = f"Harbour dues\n\n{PARAGRAPHS[0]}\n\nWinter trade\n\n{PARAGRAPHS[1]}"
MARKDOWN = PLAIN.replace("Harbour dues", "# Harbour dues").replace("Winter trade", "# Winter trade")
SQL = "Run this:\n\n```sql\nSELECT * FROM ships;\n| id | name |\n|----|------|\n|  1 | Tern |\n# 1 row\n```\n\nDone."


def engine(*kinds, by="layout", text=PLAIN):
    paragraphs = re.finditer(r"\S.*(?:\n.+)*", text)
    blocks = (
        Block(kind=k, level=int(k == "heading"), spans=(p.span(),)) for k, p in zip(kinds, paragraphs, strict=True)
    )
    return Reading(text, kind="engine", blocks=tuple(blocks), blocks_by=by)


WITH_HEADINGS, WITHOUT = ("heading", "paragraph") * 2, ("paragraph",) * 4


def headings(result):
    return [(block.text, block.structure_confidence) for block in result.blocks if block.kind == "heading"]


def test_a_fence_holds_no_table_and_no_heading():
    result = consensus([SQL, SQL.replace("Run", "Ruu"), SQL.replace("Done", "Dome")])
    assert (result.text, [block.kind for block in result.blocks]) == (SQL, ["paragraph", "code", "paragraph"])


@pytest.mark.parametrize(("a", "b"), [("__init__", "_init_"), ("**kwargs**", "kwargs"), ("&amp;", "&"), (r"\_", "_")])
def test_in_a_fence_every_character_counts(a, b):
    result = consensus([f"Call:\n\n```\nuse {each} here\n```" for each in (a, a, b)])
    assert (result.blocks[1].text, result.delta > 0, doubtful(result)) == (f"use {a} here", True, [a])


def test_the_local_panel_and_a_model_confirm_each_others_headings():
    for readings in permutations([engine(*WITH_HEADINGS), engine(*WITH_HEADINGS), MARKDOWN]):
        result = consensus(readings)
        assert (result.text, headings(result)) == (MARKDOWN, [("Harbour dues", 0.833), ("Winter trade", 0.833)])


@pytest.mark.parametrize(
    "readings",
    [
        [engine(*WITHOUT, by="a"), engine(*WITH_HEADINGS, by="b"), engine(*WITH_HEADINGS, by="c")],
        [PLAIN, MARKDOWN, MARKDOWN],
        [*[engine(*WITHOUT)] * 3, MARKDOWN, MARKDOWN],
    ],
    ids=["engines", "models", "one layout has one vote"],
)
def test_two_readers_heading_beats_one_readers_paragraph_and_is_a_doubt(readings):
    result = consensus(readings)
    assert headings(result) == [("Harbour dues", 0.625), ("Winter trade", 0.625)]
    assert [(doubt.cause, doubt.words) for doubt in result.doubts] == [
        ("disputed_heading", ("Harbour dues", "Winter trade"))
    ]


@pytest.mark.parametrize("kind", ["engine", "stored"])
@pytest.mark.parametrize("reading", [MARKDOWN, engine(*WITH_HEADINGS)], ids=["model", "layout"])
def test_a_reader_without_structure_abstains_and_confirms_nothing(kind, reading):
    result = consensus([Reading(PLAIN, kind=kind), Reading(PLAIN, kind=kind), reading])
    assert (headings(result), result.doubts) == ([("Harbour dues", None), ("Winter trade", None)], ())


def test_a_table_is_less_sure_where_a_reader_has_other_cells():
    table = "| Port | Debit | Credit |\n|---|---|---|\n| Ayr | 500 | |\n| Bute | | 70 |"
    others = [table, table.replace("500 | |", "| 500 |"), "Port Debit Credit\nAyr 500\nBute 70"]
    scores = [consensus([table, table, other]).blocks[0].structure_confidence for other in others]
    assert 0.875 == scores[0] > scores[1] > scores[2] == 0.625


def test_cells_whose_lines_interleave_stay_whole():
    cells = [Cell(row=row, column=column) for row in range(2) for column in range(2)]
    table = Block(kind="table", table=Table(tuple(cells), 1))

    def reading(text):
        owners = dict(zip((word.start() for word in re.finditer(r"\S+", text)), [0, 1, 2, 2, 3, 2, 3], strict=True))
        return Reading(text, kind="engine", blocks=respanned(text, [table], lambda at: cells[owners[at]]))

    text = "Port Cargo\nIsle of coarse\nBute salt"
    result = consensus([reading(each) for each in (text.replace("Bute", "Butc"), text, text.replace("salt", "sall"))])
    assert result.text == text
    assert [cell.text for cell in result.blocks[0].table.cells] == ["Port", "Cargo", "Isle of\nBute", "coarse\nsalt"]


def test_a_word_far_away_in_one_readers_cell_does_not_fuse_the_rows():
    text = "Port\nAyr\nBute\n\nDues for the year\n\nCargo\nsalt\ncoal"
    cells = [Cell(row=row, column=column) for row in range(3) for column in range(2)]
    table, note = Block(kind="table", table=Table(tuple(cells), 1)), Block(kind="paragraph")

    def reading(owner_of_year):
        passages = [*cells[::2], note, note, note, owner_of_year, *cells[1::2]]
        owners = dict(zip((word.start() for word in re.finditer(r"\S+", text)), passages, strict=True))
        return Reading(text, kind="engine", blocks=respanned(text, [table, note], owners.__getitem__))

    voted, paragraph = consensus([reading(note), reading(note), reading(cells[0])]).blocks
    assert [cell.text for cell in voted.table.cells] == ["Port", "Cargo", "Ayr", "salt", "Bute", "coal"]
    assert paragraph.text == "Dues for the year"


def test_text_that_a_readers_blocks_leave_out_is_kept():
    reading = Reading(PLAIN, blocks=(Block(kind="heading", level=1, spans=((0, 12),)),))
    assert sum(len(block.words) for block in consensus([reading]).blocks) == len(PLAIN.split())


def test_a_verified_text_keeps_its_own_blocks():
    assert headings(verify(MARKDOWN, [PLAIN, PLAIN])) == [("Harbour dues", 0.375), ("Winter trade", 0.375)]


PIECES = [
    "# Dues",
    "Salt and **tar**",
    "- rope\n  - twine",
    "1. Oars",
    "| a | b |\n|---|---|\n| 1 | |",
    "$$x^2$$",
    "---",
]
PIECES += ["```\n  a | b\n```", "[^1]: A note.", "<h2>Fines</h2>", "<table><caption>T</caption><tr><td>c<td>d</table>"]
PIECES += ["港口的收入", "~~void~~", "> 5 mm", "– net", "<p>one<br>two</p>", "|", "#"]


def test_every_voted_word_is_in_exactly_one_block():
    for draw in map(random.Random, range(300)):
        page = draw.choices(PIECES, k=5)
        readings = [
            draw.choice(["\n", "\n\n", " "]).join(each if draw.random() < 0.8 else draw.choice(PIECES) for each in page)
            for _ in range(draw.randint(1, 3))
        ]
        result = consensus(readings)
        assert all(result.text[word.start : word.end] == word.text for word in result.words), readings
        held = [word for block in result.blocks for word in block.words]
        assert sorted(word.confidence or 0 for word in held) == sorted(w.confidence or 0 for w in result.words), (
            readings
        )
