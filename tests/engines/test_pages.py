"""Kinds of page, read by the real engine."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

import ce_core
from ce_core.engines.layout.protocol import Layout
from ce_core.engines.lines import LineBox
from tests.support.scans import PARAGRAPHS, grainy, paper, printed, write

TEXT = PARAGRAPHS[0]
PAGE = printed(TEXT)
LETTER = (1700, 2200)


def turned(page, angle):
    return page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def ruled():
    page = PAGE.copy()
    for y in (66, 106):
        ImageDraw.Draw(page).line((0, y, page.width, y), 90, 2)
    return page


def shaded():
    light = Image.linear_gradient("L").rotate(90).resize(PAGE.size).point(lambda level: 60 + level * 3 // 4)
    return ImageChops.multiply(PAGE, light)


SAME_TEXT = {
    "plain": lambda: PAGE,
    **{f"turned {angle}": lambda angle=angle: turned(PAGE, angle) for angle in (7, 90, 180, 200, 270, 325)},
    "white on black": lambda: ImageOps.invert(PAGE),
    "tiny": lambda: PAGE.resize((PAGE.width // 3, PAGE.height // 3), Image.Resampling.LANCZOS),
    "ruled": ruled,
    "shaded": shaded,
}


@pytest.mark.parametrize("kind", SAME_TEXT)
def test_print_reads_the_same_however_it_was_scanned(read, kind):
    page = read(SAME_TEXT[kind]())
    assert (page.text, page.status) == (TEXT, "accepted")
    assert [reading.coverage for reading in page.readings.values()] == pytest.approx([1, 1, 1], abs=0.05)


LITTLE_TEXT = {
    "7": lambda text: write(paper(LETTER), text, (800, 2000)),
    "Appendix B": lambda text: turned(write(paper(LETTER), text, (200, 200), size=30), 180),
    "Received with thanks": lambda text: grainy(write(paper(LETTER, 240), text, (200, 900), size=30, fill=215), 2),
    "Total 84.50": lambda text: write(paper((150, 24)), text, (2, -2), size=24),
    "SALE 50%": lambda text: write(paper((3000, 1200)), text, size=600),
    "00000000000000000000": lambda text: write(paper(), text),
}


@pytest.mark.parametrize("text", LITTLE_TEXT)
def test_a_page_with_one_line(read, text):
    assert read(LITTLE_TEXT[text](text)).text == text


def test_small_print_under_a_huge_headline(read):
    poster = write(write(paper((1700, 1000)), "HARBOUR", (100, 100), size=330), TEXT, (100, 800), size=16)
    assert read(poster).text.split() == ["HARBOUR", *TEXT.split()]


def test_a_till_roll_is_read_to_its_end(read):
    roll = paper((400, 9000))
    for number in range(5):
        write(roll, f"Item {number} costs 3.50", (40, 40 + 2200 * number))
    assert read(roll).text.split() == " ".join(f"Item {number} costs 3.50" for number in range(5)).split()


def test_dotted_blanks_and_rows_of_stars_are_not_text(read):
    form = write(paper((1000, 400)), "Name\n\nPhone\n\n" + "*" * 50)
    for x in range(200, 900, 7):
        for y in (60, 140):
            ImageDraw.Draw(form).rectangle((x, y, x + 2, y + 5), 0)
    page = read(form)
    assert (page.text.split(), page.status) == (["Name", "Phone"], "accepted")


def test_a_ruled_table_keeps_its_rows_signs_and_lone_digits(read):
    rows = ["Item Qty Change Price", "Rope 1 -3 12.50", "Tar 7 0 4.00", "Oars 2 +1 31.00"]
    table = paper((900, 300))
    for down, row in enumerate(rows):
        for across, cell in enumerate(row.split()):
            left, top = 40 + 200 * across, 40 + 50 * down
            ImageDraw.Draw(table).rectangle((left, top, left + 200, top + 50), outline=0, width=2)
            write(table, cell, (left + 10, top + 10))
    assert read(table).text.splitlines() == rows


def test_columns_are_read_in_turn_under_their_heading(read):
    heading, left, right = "The winter accounts of the harbour", "\n".join(PARAGRAPHS[:2]), "\n".join(PARAGRAPHS[1:])
    page = write(write(write(paper((1200, 320)), heading, (350, 20), size=32), left, (40, 120)), right, (620, 120))
    assert read(page).text == f"{heading}\n\n{left}\n\n{right}"


@pytest.mark.parametrize("count", [2, 3])
def test_short_columns_are_read_in_turn(read, count):
    left = "\n".join(["Grain came from the north", "on the first tide of the year", "and was sold at once."][:count])
    right = "\n".join(["Each entry was checked", "against the bills by a clerk", "who closed the account."][:count])
    assert read(write(write(paper((900, 200)), left), right, (480, 40))).text == f"{left}\n\n{right}"


def test_a_short_column_may_go_on_with_a_name(read):
    left, right = (
        "A cold rain fell on the town\nand the market closed early.",
        "Most traders went home but\nPeter stayed until dusk.",
    )
    assert read(write(write(paper((900, 160)), left), right, (480, 40))).text == f"{left}\n\n{right}"


def test_a_short_table_of_long_cells_is_read_by_rows(read):
    left, right = (
        "Name of the ship in full\nPort where it was built",
        "Petrel of the Northern Line\nWestport on the river",
    )
    text = read(write(write(paper((900, 160)), left), right, (480, 40))).text
    assert text.startswith("Name of the ship in full Petrel")


def test_a_note_up_the_margin_comes_last(read):
    page = write(paper((800, 400)), TEXT, (120, 60))
    page.paste(turned(write(paper((300, 50)), "Archive copy 1907", (5, 5)), 90), (20, 50))
    assert read(page).text == f"{TEXT}\n\nArchive copy 1907"


def test_ink_that_no_view_can_read_keeps_the_page_from_being_accepted():
    gate_open = ce_core.Pipeline(ce_core.local_readers(tesseract=False), threshold=1)
    [page] = gate_open.read(printed(*PARAGRAPHS[:2], damaged=1, blur=7))
    assert page.text.startswith(TEXT)
    assert page.status == "disputed"
    assert "of the ink" in page.notes[0]


def test_noise_is_never_accepted(read):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (600, 500), np.uint8))
    assert read(noise).status != "accepted"


@pytest.mark.parametrize("tesseract", [None, False])
def test_the_example_has_one_doubtful_word_and_it_is_the_smudged_one(tesseract):
    pipeline = ce_core.Pipeline(ce_core.local_readers(tesseract=tesseract))
    [page] = pipeline.read(Path(__file__).parents[2] / "examples" / "scan.pdf", pages=[0])
    [word] = [word for word in page.words if word.doubtful]
    assert page.text[: word.start].endswith("repair their ")
    assert page.text[word.end :].startswith(" before")


def test_another_layout_finder_decides_the_lines_and_their_order():
    class LastLineFirst:
        identity = "last line first"

        def find(self, page):
            return Layout(page, [[[LineBox(page.shape[1] / 2, y, page.shape[1] - 40, 38)] for y in (96, 56)]])

    readers = ce_core.local_readers(tesseract=False, layout=LastLineFirst())
    [page] = ce_core.Pipeline(readers).read(PAGE)
    assert (page.text.splitlines(), page.status) == (TEXT.splitlines()[1::-1], "accepted")
    assert readers[0].identity != ce_core.local_readers(tesseract=False)[0].identity


@pytest.mark.parametrize("turns", range(4))
def test_a_point_of_the_upright_page_leads_back_to_the_image(turns):
    image = np.zeros((20, 40), np.uint8)
    image[2, 10] = 1
    upright = np.rot90(image, turns)
    [[y, x]] = np.argwhere(upright)
    assert Layout(upright, [], turns).on_image(x, y) == pytest.approx((10.5 / 40, 2.5 / 20))
