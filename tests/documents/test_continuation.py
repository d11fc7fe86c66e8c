"""Sentences, words, lists and tables that cross a column or a page."""

import pytest

from ce_core import assemble
from tests.support.typeset import Set, footer, header, heading, item, prose, small, table, typeset

OPEN = prose(1, 3) + " The penalty that the board may\nclaim from the contractor shall be"
FIRST = ("Port|Ships|Dues", "Ayr|12|4.50", "Bute|7|3.25")
REST = ("Cork|9|8.00", "Deal|4|1.75")
with_tables = pytest.mark.parametrize("reader", ["local", "model", "located"])


def tables(document):
    return [[[cell.text for cell in row] for row in block.table.rows] for block in document.blocks if block.table]


def cells(*rows):
    return [row.split("|") for row in rows]


@pytest.mark.parametrize("rest", ["no more than 4.75 million.", "4.75 million pounds.", "Ten pounds a day."])
def test_a_sentence_goes_on_past_a_footnote_a_footer_and_a_header(read, rest):
    first = [header("Harbour Board"), prose(0) + "¹", OPEN, small("¹ Not in winter."), footer("Page 1")]
    document = read(first, [header("Harbour Board"), rest, prose(2), footer("Page 2")])
    [block] = (block for block in document.blocks if f"shall be {rest}" in block.text)
    assert block.pages == (0, 1)
    assert f"shall be {rest}" in document.markdown


def test_a_finished_paragraph_or_a_label_takes_nothing_from_the_next_page(read):
    assert len(read([prose(0)], [prose(1)]).blocks) == 2
    assert len(read([prose(0), "Signed by the Clerk"], [prose(1)]).blocks) == 3
    assert len(read([prose(0)], ["open_file takes a name."]).blocks) == 2
    assert len(read([prose(0) + " Salt, e.g."], ["from the islands."]).blocks) == 1


def test_a_sentence_goes_on_in_the_next_column_and_has_a_place_in_each():
    blocks = [Set("The dues that were paid\nin winter went to the\nrepair of the wall at", top=0.8)]
    [block] = assemble(typeset([[*blocks, Set("Ayr and elsewhere.", top=0.1, left=0.55)]])).blocks
    assert block.text.endswith("the wall at Ayr and elsewhere.")
    assert [(page, box.left) for page, box in block.places] == [(0, 0.1), (0, 0.55)]


@with_tables
def test_a_sentence_goes_on_past_a_table_at_the_top_of_the_next_page(read):
    assert [block.kind for block in read([OPEN], [table(*FIRST), "ten pounds."]).blocks] == ["paragraph", "table"]


def test_chinese_is_joined_without_blanks(read):
    first = "本公司报告期内的营业收入有所增长，主要是由于\n港口业务的扩大以及运输成本的下降，同时公司的"
    assert read([first], ["利润也有增加。"]).markdown == first.replace("\n", "") + "利润也有增加。"


@pytest.mark.parametrize(
    ("head", "tail", "elsewhere", "whole"),
    [
        ("con-", "tractor", "", "contractor"),
        ("well-", "known", "It is well-known.", "well-known"),
        ("long-", "term", "A long wait and a short term.", "long-term"),
        ("there-", "fore", "So there, fore and aft, therefore.", "therefore"),
        ("Anglo-", "Saxon", "", "Anglo-Saxon"),
        ("pre-", "and post-war", "", "pre- and post-war"),
        ("1914-", "1918", "", "1914-1918"),
    ],
)
def test_a_word_that_is_broken_at_a_line_or_a_page(read, head, tail, elsewhere, whole):
    start = f"{elsewhere} The ledger of the harbour speaks at length of the {head}".strip()
    assert f"the {whole} ships." in read([f"{start}\n{tail} ships."]).markdown
    assert f"the {whole} ships." in read([start], [f"{tail} ships."]).markdown


@pytest.mark.parametrize("text", ["Harbour Board\n12 Quay Street\nAyr", "Tea 2.00\nbuns 3.00"])
def test_an_address_or_a_receipt_keeps_its_lines(read, text):
    assert read([text]).markdown == text


@with_tables
def test_a_list_goes_on_at_its_depth(read):
    first = [header("Harbour Board"), prose(0), item("1. Repairs"), item("- the wall", 2), item("- the pier and", 2)]
    document = read(first, [header("Harbour Board"), "its lamps", Set("- the lock", "item", 1, left=0.16), prose(1)])
    assert "1. Repairs\n   - the wall\n   - the pier and its lamps\n   - the lock\n\n" in document.markdown


@with_tables
@pytest.mark.parametrize("again", [(), FIRST[:1]])
def test_a_table_goes_on_with_or_without_its_header(read, again):
    first = [prose(0), table(*FIRST, top=0.8), footer("Page 1")]
    document = read(first, [table(*again, *REST), prose(1), footer("Page 2")])
    assert tables(document) == [cells(*FIRST, *REST)]
    assert document.markdown.count("Ships") == 1
    assert [block.pages for block in document.blocks if block.table] == [(0, 1)]


@pytest.mark.parametrize("reader", ["local", "located"])
def test_a_table_that_left_room_on_its_page_is_not_continued_by_one_with_the_same_header(read):
    assert tables(read([table(*FIRST)], [table(FIRST[0], *REST)])) == [cells(*FIRST), cells(FIRST[0], *REST)]


@with_tables
def test_a_header_that_tops_every_page_is_still_the_tables(read):
    pages = [
        [table(FIRST[0], *(f"{prose(n + row, 1)[:9]}|{n}{row}|{row}.{n}5" for row in range(0, 360, 9)))]
        for n in range(4)
    ]
    [rows] = tables(read(*pages))
    assert (rows[0], len(rows)) == (["Port", "Ships", "Dues"], 161)


@with_tables
def test_a_table_that_says_that_it_is_continued(read):
    document = read(
        ["Table 1: Dues", table(*FIRST), "Continued on next page"], ["Table 1 (continued)", table(FIRST[0], *REST)]
    )
    assert tables(document) == [cells(*FIRST, *REST)]
    assert document.markdown.endswith("|\n\nContinued on next page\n\nTable 1 (continued)")
    assert [block.caption for block in document.blocks if block.table] == ["Table 1: Dues"]


@with_tables
@pytest.mark.parametrize(
    "second",
    [
        ["Table 2: Dues in summer", table(FIRST[0], *REST)],
        [heading("Summer"), table(FIRST[0], *REST)],
        [table("Port|Pilots|Fines", *REST)],
        [table("Port|2023|2024", *REST)],
        [table("Cork|9", "Deal|4", left=0.22)],
    ],
)
def test_a_new_table_stays_apart(read, second):
    assert len(tables(read([prose(0), table(*FIRST)], second))) == 2


@with_tables
def test_a_row_that_equals_the_first_is_kept(read):
    assert tables(read([table("Ayr|12|4.50", *REST)], [table("Ayr|12|4.50", "Bute|7|3.25")]))[0][3][0] == "Ayr"


@with_tables
def test_a_row_that_the_page_breaks_is_one_row(read):
    [rows] = tables(read([table(*FIRST, "Isle of|3|2.00")], [table("the pilots||", *REST)]))
    assert rows[3:] == cells("Isle of the pilots|3|2.00", *REST)


def test_boxes_show_the_column_that_is_empty_on_the_second_page():
    document = assemble(typeset([[table(*FIRST)], [table("Cork||8.00", "Deal||1.75")]]))
    assert document.markdown.endswith("| Cork |  | 8.00 |\n| Deal |  | 1.75 |")


def test_a_last_row_that_stands_alone_joins_its_table():
    pages = typeset([[table(*FIRST)], [table(REST[0]), prose(0)]])
    pages[1] = typeset([[], [table(REST[0]), prose(0)]], "imported")[1]
    assert tables(assemble(pages)) == [cells(*FIRST, REST[0])]


@with_tables
def test_a_header_of_two_rows_gets_spans(read):
    rows = ("Port|Winter|", "|Ships|Dues")
    [block] = (each for each in read([table(*rows, *FIRST[1:], top=0.8)], [table(*rows, *REST)]).blocks if each.table)
    assert block.text.startswith(
        '<table>\n<tr><th rowspan="2">Port</th><th colspan="2">Winter</th></tr>\n<tr><th>Ships</th><th>Dues</th></tr>'
    )
    assert block.table.height == 6


def test_merged_cells_of_html_carry_through():
    first = "<table><tr><th>Port</th><th>Dues</th></tr>"
    first += '<tr><td rowspan="2">Ayr</td><td>4.50</td></tr><tr><td>2.00</td></tr></table>'
    second = '<table><tr><td colspan="2">9.00</td></tr></table>'
    [block] = assemble(typeset([[first], [second]], "model")).blocks
    assert [(cell.text, cell.row, cell.row_span, cell.column_span) for cell in block.table.cells[2:]] == [
        ("Ayr", 1, 2, 1),
        ("4.50", 1, 1, 1),
        ("2.00", 2, 1, 1),
        ("9.00", 3, 1, 2),
    ]


def test_nothing_is_joined_across_a_gap(reader):
    pages = typeset([[OPEN], None, ["ten pounds.", table(*FIRST)], [], [table(*REST)]], reader)
    document = assemble(pages[:3] + pages[4:])
    assert "shall be\n\n[Page 2 could not be read]\n\nten pounds." in document.markdown
    assert [block.pages for block in document.blocks if block.kind == "gap"] == [(1,), (3,)]
    assert all(len(block.pages) == 1 for block in document.blocks)


def test_a_blank_page_is_no_gap(read):
    assert read([OPEN], [], ["ten pounds."]).markdown.endswith("shall be ten pounds.")
