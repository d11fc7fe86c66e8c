"""Who sits on the panel, and who has a say on a script."""

import os

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

import ce_core
from ce_core.engines import tesseract
from ce_core.engines.languages import foreign_letters, tesseract_codes
from ce_core.model.text import UNSPACED
from tests.support.scans import PARAGRAPHS, printed

INSTALLED = tesseract.installed_languages() or set()
ENGLISH = "\n".join(PARAGRAPHS[:2])
RUSSIAN = "Зерно пришло с севера с первым приливом,\nа лес привезли неделей позже."


def needs(*languages):
    return pytest.mark.skipif(not INSTALLED.issuperset(languages), reason=f"needs Tesseract with {languages}")


def typeset(text):
    """Pillow's own font has neither accents nor Cyrillic; OpenCV's has both."""
    if not hasattr(cv2, "FontFace"):
        pytest.skip("needs the font of OpenCV 5")
    lines = text.splitlines()
    page = np.full((60 + 50 * len(lines), 900, 3), 255, np.uint8)
    for number, line in enumerate(lines):
        cv2.putText(page, line, (40, 60 + 50 * number), (0, 0, 0), cv2.FontFace("sans"), 30)
    return Image.fromarray(page)


def read_with(image, **options):
    [page] = ce_core.Pipeline(ce_core.local_readers(**options)).read(image)
    return page


@pytest.fixture
def without_tesseract(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def test_without_tesseract_the_panel_is_three_views(without_tesseract):
    readers = ce_core.local_readers()
    assert [reader.name for reader in readers] == ["rapidocr", "rapidocr#2", "rapidocr#3"]
    assert len({reader.identity for reader in readers}) == 3


@needs("eng")
def test_tesseract_joins_and_agrees_on_clear_print():
    page = read_with(printed(PARAGRAPHS[0]))
    assert {name: reading.text for name, reading in page.readings.items()} == dict.fromkeys(
        ["rapidocr", "rapidocr#2", "tesseract"], PARAGRAPHS[0]
    )
    assert page.delta == 0


@needs("eng")
def test_tesseract_keeps_its_lines_in_order_across_runs(monkeypatch):
    monkeypatch.setattr(tesseract, "_MOST_LINES", 3)
    assert ce_core.local_readers()[-1].read(ce_core.PageImage(printed(ENGLISH)), "").text == ENGLISH


@needs("eng")
@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_a_crash_of_tesseract_costs_only_its_reading(monkeypatch, tmp_path):
    pipeline = ce_core.Pipeline(ce_core.local_readers(tesseract=True))
    (tmp_path / "tesseract").write_text("#!/bin/sh\necho out of memory >&2\nexit 3\n")
    (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    [page] = pipeline.read(printed(PARAGRAPHS[0]))
    assert page.text == PARAGRAPHS[0]
    assert page.readings["tesseract"].outcome == "failed"
    assert "out of memory" in page.readings["tesseract"].reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tesseract": True}, "tesseract program is not on PATH"),
        ({"languages": "ru"}, "no local engine can read rus.*cyrillic_PP-OCRv5_rec_mobile.onnx"),
        ({"languages": "elvish"}, "unknown language 'elvish'"),
        ({"model_folder": "nowhere"}, "nowhere is not a folder"),
    ],
)
def test_a_panel_that_cannot_be_had_says_why(without_tesseract, options, cause):
    with pytest.raises(ce_core.ConfigurationError, match=cause):
        ce_core.local_readers(**options)


@pytest.mark.parametrize("given", ["en+fra", "EN, fr", ["eng", "fr", "en"]])
def test_ways_to_name_languages(given):
    assert tesseract_codes(given) == ["eng", "fra"]


def test_only_letters_of_other_scripts_are_foreign():
    assert foreign_letters("Œuf № 12, лес 港口", frozenset({"Latin"})) == 5


@needs("fra")
def test_french_keeps_its_accents():
    text = "Où est le cœur de la forêt, à côté du château"
    page = read_with(typeset(text), languages="fr")
    assert (page.text, page.readings["tesseract"].text) == (text, text)


@needs("eng", "rus")
@pytest.mark.parametrize("angle", [0, 180])
def test_an_engine_stands_aside_for_a_page_in_a_script_that_it_lacks(angle):
    page = read_with(typeset(RUSSIAN).rotate(angle), languages="ru+en")
    assert (page.text, page.status) == (RUSSIAN, "accepted")
    assert page.readings["rapidocr"].outcome == "skipped"


@needs("eng", "rus")
def test_an_engine_does_not_outvote_another_on_a_line_in_such_a_script():
    quotation = "Зерно пришло зимой"
    page = read_with(typeset(f"{ENGLISH}\n{quotation}"), languages="en+ru")
    assert page.readings["rapidocr"].usable
    assert page.text == f"{ENGLISH}\n{quotation}"


@pytest.mark.parametrize("tesseract", [None, False])
def test_a_script_that_was_not_asked_for_is_never_accepted(tesseract):
    assert read_with(typeset(RUSSIAN), tesseract=tesseract).status != "accepted"


def test_a_scribble_on_an_english_page_is_no_chinese_character(read):
    page = printed(PARAGRAPHS[0], "Total 12.50")
    pen = ImageDraw.Draw(page)
    for x in range(200, 320, 30):
        for stroke in [(0, 0, 22, 22), (22, 0, 0, 22), (11, 0, 11, 24), (0, 11, 22, 11)]:
            pen.line([at + origin for at, origin in zip(stroke, (x, 164) * 2, strict=True)], 0, 2)
    assert not UNSPACED.search(read(page).text)
