"""The print as a check on readers that agree, with the real engine."""

import pytest
from PIL import ImageDraw, ImageFont

from ce_core import Pipeline
from ce_core.agreement.placing.matching import Matching
from tests.support.fakes import FakeReader
from tests.support.placed import PAGE, TEXT
from tests.support.scans import PARAGRAPHS, printed

MADE_UP = "Nobody remembered such a storm since the flood."


def read(text, page=PAGE, **options):
    [result] = Pipeline([FakeReader(name, text) for name in "ab"], locate=True, **options).read(page)
    return result


def doubted(page):
    return " ".join(word.text for word in page.words if word.doubtful)


def test_a_passage_that_all_skip_holds_the_page_back():
    page = read(f"{PARAGRAPHS[0]}\n\n{PARAGRAPHS[2]}")
    assert (page.delta, page.status) == (0, "disputed")
    assert page.notes[0].startswith("no text accounts for the print “Grain came from the north")


def test_so_does_a_skipped_amount_but_not_a_page_number():
    assert read(PARAGRAPHS[0], printed(PARAGRAPHS[0], "4.50")).status == "disputed"
    assert read(PARAGRAPHS[0], printed(PARAGRAPHS[0], "Page 4")).status == "accepted"


def test_a_passage_that_all_make_up_is_doubted_and_has_no_place():
    page = read(f"{PARAGRAPHS[0]} {MADE_UP}\n\n{PARAGRAPHS[1]}\n\n{PARAGRAPHS[2]}")
    assert (doubted(page), page.notes) == (MADE_UP, (f"there is no print under “{MADE_UP}”",))
    assert {word.box for word in page.words if word.doubtful} == {None}
    assert page.confidence < 0.9


def test_a_passage_put_in_place_of_another_is_both():
    page = read(TEXT.replace(PARAGRAPHS[1], MADE_UP))
    assert (doubted(page), len(page.notes)) == (MADE_UP, 2)


def test_a_line_that_is_said_twice_was_printed_once():
    assert read(f"{TEXT}\n\n{PARAGRAPHS[0]}").status == "disputed"


def test_print_that_the_engine_cannot_make_out_is_no_evidence():
    page = read(TEXT, printed(*PARAGRAPHS, damaged=1, blur=7))
    assert (page.status, doubted(page)) == ("accepted", "")


def test_unless_the_passage_stands_where_the_print_has_no_room_for_it():
    page = read(TEXT.replace("every ship", f"every {MADE_UP} ship"), printed(*PARAGRAPHS, damaged=1, blur=7))
    assert doubted(page) == MADE_UP


def test_a_script_that_the_engine_does_not_know_is_no_evidence():
    russian, page = "Товар поступает в порт морем с севера", printed(PARAGRAPHS[0], "", width=760)
    try:
        ImageDraw.Draw(page).text((40, 150), russian, 0, ImageFont.truetype("DejaVuSans.ttf", 26))
    except OSError:
        pytest.skip("needs DejaVuSans.ttf")
    result = read(f"{PARAGRAPHS[0]}\n\n{russian}", page)
    assert (result.status, doubted(result)) == ("accepted", "")


def test_the_page_goes_to_the_expert_whose_text_is_checked_too():
    page = read(PARAGRAPHS[0], expert=FakeReader("expert", f"{TEXT}\n\n{MADE_UP}"))
    assert page.status == "disputed"
    assert page.notes[-1] == f"in the expert's text, there is no print under “{MADE_UP}”"


def test_verify_uses_the_witness():
    pipeline = Pipeline([FakeReader("a", PARAGRAPHS[0])], locate=True)
    assert pipeline.verify(PARAGRAPHS[0], PAGE).status == "disputed"


def test_a_cascade_asks_a_third_reader_when_the_print_objects():
    readers = [FakeReader(name, f"{PARAGRAPHS[0]}\n\n{PARAGRAPHS[2]}") for name in "ab"] + [FakeReader("c", TEXT)]
    [page] = Pipeline(readers, locate=True, cascade=True).read(PAGE)
    assert list(page.readings) == ["a", "b", "c"]


def test_a_repeated_word_is_found_beside_its_neighbour():
    matching = Matching(
        ["canvas", "5", "timber", "5", "wool", "5"],
        ["wool", "5", "per", "bale", "timber", "5", "each", "canvas", "5", "a", "roll"],
    )
    assert matching.pieces() == [[7], [8], [4], [5], [0], [1]]
