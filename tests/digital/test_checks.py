"""Which pages are taken from their text layer, and which go to the panel."""

import pytest

from ce_core import Cause, Pipeline, local_readers
from ce_core.engines.recogniser import RapidOCR
from ce_core.engines.tesseract import installed_languages
from tests.support.digital import SENTENCES, bound, curves, embedded_font, lying_font, page, prose, text
from tests.support.fakes import FakeReader
from tests.support.placed import boxed_reading
from tests.support.scans import paper, pdf_picture, write

TEXT = "\n".join(SENTENCES)


def causes(result):
    return {doubt.cause for doubt in result.doubts}


def test_a_sound_page_is_accepted_without_a_call_and_says_what_was_checked(models):
    expert = FakeReader("expert", "What the expert saw")
    [result] = Pipeline(models, expert=expert, trust_text=True).read(page(prose()))
    assert (result.text, result.status, result.delta) == (TEXT, "accepted", 0)
    assert not any(reader.calls for reader in (*models, expert))
    assert result.notes == (
        "taken from the PDF's own text: the print confirms the digits and a sample of the letters of 1 font; "
        "no other ink is left",
    )
    assert 0.9 < result.confidence < 1
    assert result.words[0].box == pytest.approx((20 / 320, 0.149, 40.7 / 320, 0.213), abs=0.002)


def test_the_option_is_off_by_default(models):
    assert next(Pipeline(models).read(page(prose()))).text == "What the models saw"


@pytest.mark.parametrize(
    ("texts", "why"),
    [
        ({"7": "1"}, "the font Helvetica gives “1” where “7” is printed"),  # beside a true 1
        ({"3": "8", "8": "3"}, "is printed"),
        ({"k": "x"}, "gives “x” where “k” is printed"),
        ({".": "0"}, "digit 0"),
        (
            {each: chr(ord(each) + 1) for each in "abcdefghijklmnopqrstuvwxy"},
            "the codes of the font Helvetica are garbled",
        ),
        ({each: chr(0x4E00 + ord(each)) for each in "abcdefghijklmnopqrstuvwxy"}, "garbled"),
        ({"o": "\ue06f"}, "garbled"),
    ],
    ids=["one digit", "swapped digits", "one letter", "a point", "shifted", "Chinese", "private"],
)
def test_a_font_that_lies_sends_its_page_to_the_panel(read, texts, why):
    result = read(page(text("Harbour report", 20, 180) + prose("Own"), fonts=lying_font(texts)))
    assert result.text == "What the models saw"
    [note] = result.notes
    assert note.startswith("the PDF's own text was not used")
    assert why in note


def test_a_ligature_that_has_lost_a_letter_is_found(read):
    font = lying_font({"\1": "f"}, differences="1/fi")
    assert causes(read(page(text("The pro\\001t was con\\001rmed", 20, 100, "Own"), fonts=font))) == {
        Cause.UNSOUND_TEXT
    }


def test_a_glyph_is_read_once_for_a_file_and_a_later_lie_is_still_found(models, monkeypatch):
    calls, real = [], RapidOCR.read
    monkeypatch.setattr(RapidOCR, "read", lambda self, lines, view: calls.append(lines) or real(self, lines, view))
    pipeline, sound = Pipeline(models, trust_text=True), page(prose())
    list(pipeline.read(sound))
    for_one_page = sum(map(len, calls))
    assert [each.text for each in pipeline.read(bound(sound, sound, sound))] == [TEXT] * 3
    assert sum(map(len, calls)) == 2 * for_one_page
    lying = page(prose("Own"), fonts=lying_font({"7": "1"}))
    assert [each.text for each in pipeline.read(bound(sound, lying))] == [TEXT, "What the models saw"]


def picture_of(*lines, size=(640, 100)):
    return pdf_picture(write(paper(size), "\n".join(lines), (10, 20), size=40))


SCAN = " q 320 0 0 200 0 0 cm /Pic Do Q "


@pytest.mark.parametrize(
    "content",
    [SCAN, SCAN + text("Berth fees", 5, 172, size=20, setting="3 Tr"), curves(SENTENCES[0], 20, 100)],
    ids=["scan", "scan with an OCR layer", "curves"],
)
def test_a_page_without_text_of_its_own_goes_to_the_panel(read, content):
    assert read(page(content, picture_of("Berth fees", size=(640, 400)))).text == "What the models saw"


def test_a_stamp_does_not_make_a_scan_digital(read):
    scan = pdf_picture(write(paper((640, 400)), "\n".join(SENTENCES * 4), (10, 20), size=40))
    result = read(page(SCAN + text("B-0017", 270, 5), scan))
    assert (result.text, causes(result)) == ("What the models saw", {Cause.UNSOUND_TEXT})


@pytest.mark.parametrize(
    "pasted", [" q 192 0 0 30 17 95 cm /Pic Do Q ", curves("Berth fees were 52.40", 20, 105)], ids=["picture", "curves"]
)
def test_pasted_text_is_read_in_its_place(read, models, pasted):
    result = read(page(prose() + pasted + text("Signed by the clerk.", 20, 70), picture_of("Berth fees were 52.40")))
    assert result.text.split() == f"{TEXT} Berth fees were 52.40 Signed by the clerk.".split()
    assert (result.status, models[0].calls) == ("accepted", [])
    assert next(word.box for word in result.words if word.text == "Berth").holds(0.1, 0.45)
    assert "the local panel read 4 words in pictures" in result.notes[0]


def test_a_picture_that_the_engines_dispute_or_fail_on_goes_to_the_panel(models):
    pdf = page(prose() + " q 192 0 0 30 17 95 cm /Pic Do Q ", picture_of("Berth fees were 52.40"))
    disputed = [boxed_reading(each) for each in ("Berth fees were 52.40", "Bath trees wore 97.15")]
    for replies in (disputed, [RuntimeError("broken")] * 2, ["Words without boxes"] * 2):
        engines = [FakeReader(f"engine{at}", each, local=True, kind="engine") for at, each in enumerate(replies)]
        [result] = Pipeline([*models, *engines], trust_text=True, retries=0).read(pdf)
        assert Cause.UNSOUND_TEXT in causes(result)
        assert "a" in result.readings


def test_without_the_local_extra_a_page_is_unverified_and_has_no_scores(read, without_engines):
    result = read(page(prose()))
    assert (result.text, result.status, result.delta, result.confidence) == (TEXT, "unverified", None, None)
    assert {word.confidence for word in result.words} == {None}
    assert "not checked against the print" in result.notes[0]
    with_picture = page(prose() + " q 192 0 0 30 17 95 cm /Pic Do Q ", picture_of("Berth fees"))
    assert read(with_picture).text == "What the models saw"


def test_a_script_that_no_engine_reads_is_unverified(read):
    font, codes = embedded_font(words := "Порт принял 250 тонн зерна")
    result = read(page(text(codes(words), 20, 100, "Own"), fonts=font))
    assert (result.text, result.status, result.confidence) == (words, "unverified", None)
    assert "no local engine reads the script of 1 font" in result.notes[0]


@pytest.mark.skipif("ara" not in (installed_languages() or ()), reason="needs Tesseract's Arabic")
def test_tesseract_checks_a_script_that_the_recogniser_lacks():
    shaped = "ﻭﺻﻠﺖ ﺍﻟﺴﻔﻴﻨﺔ ﺇﻟﻰ ﺍﻟﻤﻴﻨﺎﺀ"
    font, codes = embedded_font(shaped)
    pdf = page(text(codes(shaped[::-1]), 60, 100, "Own", 16), fonts=font)
    [result] = Pipeline(local_readers(languages="ara"), trust_text=True).read(pdf)
    assert (result.text, result.status, causes(result)) == (
        "وصلت السفينة إلى الميناء",
        "accepted",
        {Cause.TRUSTED_TEXT},
    )
