"""Another parser's text against pages whose words and places are known."""

import pytest

from ce_core import Cause
from ce_core.pipeline.options import Settings
from ce_core.pipeline.verifying import verified
from tests.support.typeset import Set, footer, header, heading, prose, table, typeset

ROWS = ["Port|Debit|Credit", "Ayr|120.50|-", "Bute|7|310.25", "Cork|7|(88.10)", "Deal|-450.00|96"]
PAGES = [
    [header("Harbour Board"), heading("Dues"), prose(0), "The claim is not upheld.", footer("Page 1")],
    [header("Harbour Board"), prose(1), table(*ROWS), footer("Page 2")],
    [header("Harbour Board"), prose(2), footer("Page 3")],
]


def pipes(rows):
    return "\n".join(f"| {row.replace('|', ' | ')} |" for row in [rows[0], "---|---|---", *rows[1:]])


TEXT = "\n\n".join(["# Dues", prose(0), "The claim is not upheld.", prose(1), pipes(ROWS), prose(2)])


def check(text, pages=PAGES):
    return verified(text, typeset(pages), Settings.of({}))


def doubted(document):
    return [(word.text, word.alternatives[0].text) for word in document.words if word.doubtful]


def holding(document):
    return [doubt for doubt in document.doubts if doubt.holds and doubt.cause is not Cause.DISAGREEMENT]


def test_a_right_text_is_accepted_and_each_word_has_its_page_and_box():
    document = check(TEXT)
    assert (document.status, document.markdown, document.notes) == ("accepted", TEXT, ())
    assert "".join(page.text for page in document.pages) == TEXT
    assert [(block.kind, block.pages) for block in document.blocks[-2:]] == [("table", (1,)), ("paragraph", (2,))]
    assert all(word.box and word.confidence > 0.8 for word in document.words if word.text != "-")


HTML_ROWS = "".join("<tr><td>" + row.replace("|", "</td><td>") + "</td></tr>" for row in ROWS)
STACKED = [ROWS[0], ROWS[1], "Bute Cork|7 7|310.25 (88.10)", ROWS[4]]


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("claim", "[**claim**](https://example.org/a_(b))").replace("# Dues", "<!-- image -->\n\nDUES"),
        "\n\n".join([prose(2), *TEXT.split("\n\n")[:-1]]),
        TEXT.replace(pipes(ROWS), pipes(STACKED)),
        TEXT.replace(pipes(ROWS), "\n".join(ROWS).replace("|", "  ")),
        "<html><style>p {margin: 0}</style><body><p>" + TEXT.replace(pipes(ROWS), f"<table>{HTML_ROWS}</table>"),
        TEXT.replace("upheld", "up-\nheld").replace("# Dues", "Harbour Board\n\n# Dues") + "\n\nPage 3",
    ],
    ids=["links and emphasis", "another order", "stacked cells", "no table", "html", "running lines"],
)
def test_another_way_to_write_it_is_no_error(text):
    document = check(text)
    assert (document.status, doubted(document)) == ("accepted", [])


@pytest.mark.parametrize(
    ("printed", "given"),
    [("120.50", "126.50"), ("120.50", "12050"), ("-450.00", "450.00"), ("(88.10)", "88.10"), ("310.25", "10.25")],
)
def test_a_wrong_number_is_doubted_with_the_print_as_its_alternative(printed, given):
    document = check(TEXT.replace(printed, given))
    assert (document.status, doubted(document)) == ("disputed", [(given, printed)])
    assert dict(document.page_statuses) == {0: "accepted", 1: "disputed", 2: "accepted"}


def test_so_is_a_wrong_word_and_an_invented_sentence():
    assert doubted(check(TEXT.replace("upheld", "denied"))) == [("denied.", "upheld.")]
    document = check(TEXT.replace("upheld.", "upheld. Nobody objected whatsoever."))
    assert [(doubt.cause, doubt.words) for doubt in holding(document)] == [
        ("no_print", ("Nobody objected whatsoever.",))
    ]


@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ([ROWS[0], "Ayr|-|120.50", *ROWS[2:]], "120.50"),
        ([*ROWS[:2], "Bute|310.25|7", *ROWS[3:]], "310.25"),
        ([*ROWS[:2], "Bute|7|96", ROWS[3], "Deal|-450.00|310.25"], "96"),
    ],
)
def test_a_value_in_another_column_or_row_is_doubted(rows, value):
    document = check(TEXT.replace(pipes(ROWS), pipes(rows)))
    assert (document.status, value in dict(doubted(document))) == ("disputed", True)


@pytest.mark.parametrize(
    ("missing", "quote", "page"),
    [("| Bute | 7 | 310.25 |\n", "310.25", 1), (prose(2), prose(2)[:30], 2), ("not ", "not", 0)],
    ids=["a row", "a page", "a word"],
)
def test_what_is_missing_holds_the_document_back_and_is_quoted_with_its_place(missing, quote, page):
    [doubt] = holding(check(TEXT.replace(missing, "")))
    assert (doubt.cause, quote in doubt.note, doubt.page, bool(doubt.box)) == ("skipped_print", True, page, True)


def test_a_paragraph_in_the_margin_is_no_running_line():
    assert check(prose(1), [[Set(prose(0, 3), top=0.01), Set(prose(1), top=0.3)]]).status == "disputed"
    lone = check(prose(1), [[header("Journal of Ports"), prose(1)]])
    assert (lone.status, "Journal of Ports" in lone.notes[0]) == ("accepted", True)


def test_pages_that_are_all_alike_are_told_apart():
    document = check("\n\n".join([prose(0)] * 12), [[prose(0)]] * 12)
    assert (document.status, {page.text.strip() for page in document.pages}) == ("accepted", {prose(0)})


def test_the_text_of_a_page_that_nobody_could_read_is_unverified():
    document = check(TEXT, [PAGES[0], None, PAGES[2]])
    assert [page.status for page in document.pages] == ["accepted", "unverified", "accepted"]
    assert (document.confidence, doubted(document)) == (None, [])


def test_no_text_and_a_blank_file():
    assert [check("").status, check("", [[]]).status, check("Total 4.50", [[]]).status] == [
        "disputed",
        "blank",
        "disputed",
    ]


def test_a_dash_that_we_read_otherwise_leaves_the_confidence_known():
    assert check(TEXT.replace("is not", "is − not")).pages[0].confidence > 0.8


def test_a_number_that_opens_a_page_is_found_beyond_an_empty_one():
    text = "\n\n".join([prose(0), "7", prose(1).replace(" ", " x", 1)])
    document = check(text, [[prose(0)], [footer("2")], ["7", prose(1)]])
    assert doubted(document) == [("xclerk", "clerk")]
