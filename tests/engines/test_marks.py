"""What a line means beyond its letters: ticks, signs, strikes, accents and indentation. Read by the real engine."""

import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont

import ce_core
from ce_core.engines.tesseract import installed_languages
from tests.support.scans import PARAGRAPHS, grainy, paper, printed, write


def typeset(text, font, size=24):
    try:
        face = ImageFont.truetype(font, size)
    except OSError:
        pytest.skip(f"needs {font}")
    page = paper((size * 32, 80 + int(1.5 * size) * len(text.splitlines())))
    for number, line in enumerate(text.splitlines()):
        ImageDraw.Draw(page).text((40, 40 + int(1.5 * size) * number), line, 0, face)
    return page


def tilted(page, angle):
    return grainy(page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255))


FORM = "Cargo declared at the quay\n☒ Salted herring\n☐ Lamp oil\nPilot taken: ☑ yes   ☐ no"


@pytest.mark.parametrize(("size", "angle"), [(18, 0), (26, 3), (44, -6)])
def test_printed_tick_boxes(read, size, angle):
    page = read(tilted(typeset(FORM, "DejaVuSans.ttf", size), angle))
    assert (page.text.split(), page.status) == (FORM.split(), "accepted")


def form(mark):
    page = write(paper((500, 160)), "Pilot taken\nDues paid")
    for top in (42, 82):
        ImageDraw.Draw(page).rectangle((300, top, 326, top + 26), outline=0, width=2)
    mark(ImageDraw.Draw(page))
    return page


def test_a_tick_that_stands_out_of_its_box(read):
    page = read(form(lambda pen: pen.line([(304, 52), (312, 63), (334, 32)], 0, 3)))
    assert page.text == "Pilot taken ☑\nDues paid ☐"


def test_a_speck_in_a_box_holds_the_page_back(read):
    page = read(form(lambda pen: pen.ellipse((311, 53, 314, 56), 0)))
    assert (page.status, page.notes) == ("disputed", ("more likely wrong than right: “☐”",))


def test_a_digit_in_a_box_is_no_tick(read):
    page = read(form(lambda pen: pen.text((307, 43), "4", 0, ImageFont.load_default(21))))
    assert "☑" not in page.text


@pytest.mark.parametrize("font", ["DejaVuSansMono.ttf", "DejaVuSerif.ttf"])
def test_signs_in_a_column_of_their_own(read, font):
    rows = [("Pilot", "-", "14.20"), ("Freight", "+", "310.00"), ("Towing", "-", "8.75")]
    page = paper((800, 200))
    for left, cells in zip((0, 380, 520), zip(*rows, strict=True), strict=True):
        page.paste(typeset("\n".join(cells), font), (left, 0))
    assert read(tilted(page, 1)).text.splitlines() == [" ".join(row) for row in rows]


def test_a_minus_that_stands_alone_on_the_page_is_kept(read):
    page = write(write(write(paper((700, 120)), "Rebate"), "-", (330, 40)), "14.20", (500, 40))
    assert read(page).text == "Rebate - 14.20"


@pytest.mark.parametrize("angle", [0, 2])
def test_struck_words_are_marked_and_underlined_ones_are_not(read, angle):
    page, width = printed("The dues are ninety pounds sixty pounds a year."), ImageFont.load_default(26).getlength
    pen = ImageDraw.Draw(page)
    pen.line((40 + width("The dues are "), 58, 40 + width("The dues are ninety pounds"), 58), 0, 2)
    pen.line((40, 68, 40 + width("The dues"), 68), 0, 2)
    assert read(tilted(page, angle)).text == "The dues are ~~ninety pounds~~ sixty pounds a year."


def test_code_keeps_its_indentation(read):
    code = "def dues(ships):\n  total = 0\n  for ship in ships:\n    total += ship.tons\n\n  return total"
    assert read(tilted(typeset(code, "DejaVuSansMono.ttf"), 1)).text == code


def test_prose_gets_none(read):
    page = write(write(paper((700, 200)), "Grain came from the north", (90, 40)), PARAGRAPHS[0], (40, 80))
    assert read(page).text == f"Grain came from the north\n{PARAGRAPHS[0]}"


VIETNAMESE = "Bến cảng đóng cửa vào cuối tuần.\nThủy thủ phải nộp giấy tờ trước khi rời bến."


def test_letters_that_the_engine_lacks_are_doubted_with_a_hint(read):
    page = read(typeset(VIETNAMESE, "DejaVuSerif.ttf", 30))
    assert page.status == "disputed"
    assert "name its language" in page.notes[0]
    assert [word.text for word in page.words if not word.doubtful and word.text not in VIETNAMESE.split()] == []


@pytest.mark.skipif(not shutil.which("tesseract") or "vie" not in installed_languages(), reason="needs Tesseract's vie")
def test_naming_the_language_then_helps():
    [page] = ce_core.Pipeline(ce_core.local_readers(languages="vi")).read(typeset(VIETNAMESE, "DejaVuSerif.ttf", 30))
    assert (page.text, page.status) == (VIETNAMESE, "accepted")


def test_accents_that_the_engine_has_are_not_doubted(read):
    french = "Le bateau a été réparé près de la jetée,\noù les élèves déjeunent déjà en été."
    page = read(typeset(french, "DejaVuSerif.ttf", 30))
    assert (page.text, page.notes, [word.text for word in page.words if word.doubtful]) == (french, (), [])


@pytest.mark.parametrize("sign", ["-", "−"])
def test_a_lone_minus_is_no_equals_sign_or_chinese_one(read, sign):
    page = paper((900, 200))
    for left, text in (0, "Gas bill\nWages"), (520, f"{sign}\n+"), (660, "88.10\n140.00"):
        page.paste(typeset(text, "DejaVuSerif.ttf", 28), (left, 0))
    assert read(page).text == "Gas bill - 88.10\nWages + 140.00"


def test_the_small_tick_boxes_of_a_typewriter_font(read):
    assert read(typeset(FORM, "DejaVuSansMono.ttf", 28)).text.split() == FORM.split()
