"""Each word's place on the page, with the real engine."""

import io

import pytest
from PIL import Image

import ce_core
from ce_core import Box, Pipeline, Reading
from tests.support.fakes import FakeReader
from tests.support.placed import PAGE, TEXT, boxed_reading, misplaced, true_boxes
from tests.support.scans import PARAGRAPHS, one_page_pdf, paper, saved, write

LOCAL = ce_core.local_readers()


def told(text, **options):
    return Pipeline([FakeReader(name, text) for name in "ab"], locate=True, **options)


@pytest.mark.parametrize("turns", range(4))
def test_the_local_panel_places_words_however_the_page_lies(turns):
    [page] = Pipeline(LOCAL).read(PAGE.rotate(90 * turns, expand=True))
    assert misplaced(page.words, turns) == []


def test_boxes_are_of_the_page_as_a_viewer_shows_it():
    exif = Image.Exif()
    exif[0x0112] = 6
    [page] = Pipeline(LOCAL).read(saved(PAGE.resize((1280, 800)).rotate(90, expand=True), "JPEG", exif=exif))
    assert misplaced(page.words) == []


def test_on_a_tilted_page_a_box_holds_its_word():
    spot, (x, y) = paper(PAGE.size, 0), dict(true_boxes())["timber"].centre
    spot.putpixel((round(x * PAGE.width), round(y * PAGE.height)), 255)
    x, y, *_ = spot.rotate(12, Image.Resampling.BILINEAR, expand=True).getbbox()
    tilted = PAGE.rotate(12, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    [page] = Pipeline(LOCAL).read(tilted)
    assert [word.text for word in page.words if word.box.holds(x / tilted.width, y / tilted.height)] == ["timber"]


def test_one_reader_with_boxes_places_the_words_of_the_others():
    slip = boxed_reading(TEXT.replace("ledger", "1edger"))
    [page] = Pipeline([FakeReader("a", TEXT), FakeReader("b", TEXT), FakeReader("c", slip)]).read(PAGE)
    assert misplaced(page.words) == []


def test_without_boxes_or_locate_no_word_has_a_place():
    assert {word.box for word in ce_core.consensus([TEXT, TEXT]).words} == {None}


def test_boxes_in_pixels_are_refused_with_a_warning():
    with pytest.warns(UserWarning, match="fractions of the page"):
        assert Reading("Total", boxes=[(0, 5, (40, 40, 120, 66))]).boxes == ()


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_text_layer_gives_boxes_on_a_cropped_and_turned_page(rotation):
    content = "BT /Helv 20 Tf 100 120 Td (Harbour dues) Tj ET"
    pdf = one_page_pdf(content, page=f"/CropBox[80 100 280 200]/Rotate {rotation}")
    [page] = Pipeline([FakeReader("a", "Harbour dues")], text_layer=True).read(pdf)
    assert page.words[0].box == pytest.approx(Box(0.108, 0.656, 0.456, 0.803).turned(rotation // 90), abs=0.01)


def test_results_keep_the_boxes_once_and_the_cache_keeps_a_readers(tmp_path):
    readers = [FakeReader(name, boxed_reading()) for name in "ab"]
    for _ in range(2):
        ce_core.save_results(Pipeline(readers, cache=tmp_path).read(PAGE), tmp_path / "results.jsonl")
    [page] = ce_core.load_results(tmp_path / "results.jsonl")
    assert (misplaced(page.words), page.readings["a"].boxes, len(readers[0].calls)) == ([], (), 1)


@pytest.mark.parametrize("turns", range(4))
def test_locate_finds_the_words_and_models_get_the_page_upright(turns):
    seen = []
    readers = [FakeReader(name, lambda image, prompt: seen.append(image.pixels) or TEXT) for name in "ab"]
    [page] = Pipeline(readers, locate=True).read(PAGE.rotate(90 * turns, expand=True))
    assert (misplaced(page.words, turns), page.status, list(page.readings)) == ([], "accepted", ["a", "b"])
    assert seen == [PAGE.convert("RGB")] * 2


def test_a_models_own_boxes_are_turned_back():
    [page] = Pipeline([FakeReader("a", boxed_reading())], locate=True).read(PAGE.rotate(90, expand=True))
    assert misplaced(page.words, 1) == []


def test_a_reading_that_was_paid_for_sideways_is_not_asked_for_again(tmp_path):
    reader, sideways = FakeReader("a", TEXT), PAGE.rotate(90, expand=True)
    list(Pipeline([reader], cache=tmp_path).read(sideways))
    [page] = Pipeline([reader], cache=tmp_path, locate=True).read(sideways)
    assert (len(reader.calls), misplaced(page.words, 1)) == (1, [])


def test_words_are_found_in_any_order_and_through_markup():
    [page] = told(f"# {PARAGRAPHS[2]}\n\n**{PARAGRAPHS[0]}**\n\n{PARAGRAPHS[1]}").read(PAGE)
    truth, last = true_boxes(), len(PARAGRAPHS[2].split())
    words = [ce_core.Word(word.text.strip("*"), 0, 0, None, box=word.box) for word in page.words]
    assert (misplaced(words, truth=truth[-last:] + truth[:-last]), page.status) == ([], "accepted")


def test_a_table_that_was_read_by_columns_is_placed_but_equal_cells_are_not_guessed():
    columns = ["Rope\nLamp\nOars", "12.50\n4.00\n31.75", "0.00\n0.00\n9.10"]
    table = paper()
    for at, column in enumerate(columns):
        write(table, column, (40 + 200 * at, 40))
    [page] = told("\n".join(columns)).read(table)
    places = [
        word.box and (int(word.box.left * 640 / 200), round((word.box.top * 400 - 45) / 40)) for word in page.words
    ]
    truth = [(column, row) for column in range(3) for row in range(3)]
    assert all(place in (right, None) for place, right in zip(places, truth, strict=True))
    assert (places[:6], page.status) == (truth[:6], "accepted")


def test_an_answer_is_located_and_not_held_against_the_rest_of_the_page():
    [page] = told("timber").read(PAGE, question="What followed the grain?")
    assert (page.status, page.words[0].box.holds(*dict(true_boxes())["timber"].centre)) == ("accepted", True)


def test_the_experts_words_are_located():
    readers = [FakeReader("a", TEXT), FakeReader("b", TEXT.replace("e", "c"))]
    [page] = Pipeline(readers, expert=FakeReader("x", TEXT), threshold=0, locate=True).read(
        io.BytesIO(saved(PAGE, "PNG"))
    )
    assert (page.status, misplaced(page.words)) == ("corrected", [])
