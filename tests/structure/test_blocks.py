"""Structure from placed words alone, as a PDF's text layer gives them: no image and no engine."""

import pytest

from ce_core.structure.blocks import find_blocks
from ce_core.structure.conventions import entries_of_contents
from ce_core.structure.page import Phrase, PrintedPage, PrintedParagraph, PrintedWord, Rule, Rules, Style

BODY, BOLD = Style(size=10, stroke=1), Style(size=10, stroke=1.6)


def line(y, *cells, style=BODY):
    """Each cell is a left edge and a text, in a font whose characters are 5 wide."""
    words = []
    for left, text in cells:
        for word in text.split():
            words.append(PrintedWord(word, left, left + 5 * len(word), y, 13, (y, text), style))
            left += 5 * len(word) + 3
    return Phrase(words)


def owners_in(*paragraphs, kind=None, **options):
    page = PrintedPage([PrintedParagraph(lines, kind) for lines in paragraphs], height=800, **options)
    return {word.text: owner for word, owner in find_blocks(page).owners.items()}


def test_weight_makes_a_heading_and_a_drawn_bullet_an_item():
    item = line(110, (60, "Timber for yards"))
    prose = [line(y, (40, "The harbour took more grain than in any year before.")) for y in (70, 84)]
    owners = owners_in([line(40, (40, "Cargo"), style=BOLD)], prose, [item], bullets={item: 48})
    assert [owners[word].kind for word in ("Cargo", "grain", "Timber")] == ["heading", "paragraph", "item"]


def test_rules_that_meet_make_a_table_of_two_rows():
    rows = [line(350, (45, "Ship"), (145, "Port")), line(370, (45, "Petrel"), (145, "Bergen"))]
    rules = Rules([Rule(y, 40, 240) for y in (340, 360, 380)], [Rule(x, 340, 380) for x in (40, 140, 240)])
    cell = owners_in(rows, rules=rules)["Bergen"]
    assert (cell.row, cell.column) == (1, 1)
    assert owners_in(rows)["Bergen"].kind == "paragraph"


@pytest.mark.parametrize("finder_gives", ["one paragraph", "each row", "each column"])
def test_what_a_layout_finder_calls_a_table_gets_its_cells(finder_gives):
    cells = [[(40 + 100 * column, f"r{row}c{column}") for column in range(3)] for row in range(4)]
    rows = [line(50 + 20 * at, *row) for at, row in enumerate(cells)]
    columns = [[line(50 + 20 * at, row[column]) for at, row in enumerate(cells)] for column in range(3)]
    paragraphs = {"one paragraph": [rows], "each row": [[row] for row in rows], "each column": columns}[finder_gives]
    owners = owners_in(*paragraphs, kind="table")
    assert all(text == f"r{cell.row}c{cell.column}" for text, cell in owners.items())


def test_a_table_of_contents_may_open_and_close_with_several_entries_that_have_no_leader():
    texts = ["Contents", "1 Aims 5", "2 Ships 6", *["2.1 Dues . . . . . . 7"] * 3, "3 Cargo 8", "4 Index 9", "Preface"]
    lines = [line(40 + 14 * at, (40, text)) for at, text in enumerate(texts)]
    assert entries_of_contents(lines) == set(lines[1:-1])
