"""A PDF's text layer holds what a viewer shows, and nothing else."""

import io
from contextlib import closing

import pytest
from PIL import ImageOps

from ce_core import Limits
from ce_core.pages.pdf import PdfPages
from ce_core.pages.pdf_text import judged_characters
from ce_core.pages.source import open_source
from ce_core.pages.visibility import Visibility
from tests.support.hidden import (
    BOX,
    HIDDEN,
    NAME,
    NOISE,
    OCR,
    SCAN,
    SHOWN,
    form,
    named,
    scan,
    text,
    with_resources,
)
from tests.support.scans import one_page_pdf, paper, pdf_picture, write

HIGHLIGHT = "/Annots[<</Subtype/Highlight/Rect[66 94 122 114]/QuadPoints[66 114 122 114 66 94 122 94]/C[1 1 0]>>]"

SHOWING = {
    "plain": lambda: one_page_pdf(named()),
    "white on black": lambda: one_page_pdf(f"{BOX} f {named('1 g')}"),
    "pale grey": lambda: one_page_pdf(named("0.85 g")),
    "yellow": lambda: one_page_pdf(named("1 1 0 rg")),
    "outlined": lambda: one_page_pdf(named("1 Tr 0.3 w")),
    "struck through": lambda: one_page_pdf(f"{named()} 66 103 56 1 re f"),
    "highlighted": lambda: one_page_pdf(named(), page=HIGHLIGHT),
    "under a tint": lambda: with_resources("/ExtGState<</Half<</ca 0.5>>>>", f"{named()} /Half gs {BOX} f"),
    "on a photograph": lambda: one_page_pdf(SCAN + named(), pdf_picture(NOISE.point(lambda level: 128 + level // 2))),
    "printed twice for bold": lambda: one_page_pdf(named() + text(NAME, 68.2)),
    "over a white copy": lambda: one_page_pdf(named("1 g") + text(NAME, 68)),
    "over an invisible copy": lambda: one_page_pdf(named("3 Tr") + text(NAME, 68)),
    "in a form": lambda: one_page_pdf("/Pic Do", form(named())),
    "OCR over its scan": lambda: one_page_pdf(SCAN + OCR, scan()),
    "OCR under its scan": lambda: one_page_pdf(named() + SCAN, scan()),
    "OCR in transparent letters": lambda: with_resources(
        "/ExtGState<</Clear<</ca 0>>>>", f"{SCAN} /Clear gs {named()}", scan()
    ),
    "OCR of a highlighted scan": lambda: one_page_pdf(SCAN + OCR, scan(), page=HIGHLIGHT),
    "OCR of a negative": lambda: one_page_pdf(SCAN + OCR, scan(lambda page, _: page.paste(ImageOps.invert(page)))),
}


def layer(data):
    with open_source(data) as document:
        return document.render(0, text_layer=True).text_layer


@pytest.mark.parametrize("kind", HIDDEN)
def test_hidden_text_is_left_out(kind):
    assert layer(HIDDEN[kind]()).replace("■", " ").split() == SHOWN.split()


@pytest.mark.parametrize("kind", SHOWING)
def test_text_that_shows_is_kept(kind):
    assert sorted(layer(SHOWING[kind]()).split()) == sorted([*SHOWN.split(), NAME])


def test_a_value_that_was_painted_over_gives_way_to_the_new_one():
    assert layer(one_page_pdf(f"{text('103.43', 68)} 1 g {BOX} f 0 g {text('188.48', 68)}")) == "188.48"


def test_the_ends_of_a_partly_covered_number_are_not_joined():
    assert layer(one_page_pdf(f"{text('1234567890', 20)} 43.2 94 31.2 20 re f")) == "123 890"


def test_invisible_text_on_a_photograph_is_no_ocr_layer_though_one_word_lies_on_print():
    photograph = NOISE.resize((1280, 800))
    photograph.paste(write(paper((224, 80)), "Harbour", (2, 8), size=54), (264, 344))
    assert layer(one_page_pdf(SCAN + OCR, pdf_picture(photograph))) is None


def test_each_character_says_how_it_is_seen():
    data = one_page_pdf(SCAN + text("P", 20, setting="3 Tr") + text("A", 20, 50) + text("B", 60, 50, "3 Tr"), scan())
    with closing(PdfPages(io.BytesIO(data), None, Limits())) as pages, pages.viewing(0) as viewed:
        characters, visibility = judged_characters(*viewed)
    seen = {
        text: Visibility(each).name for text, each in zip(characters.texts, visibility, strict=True) if text.strip()
    }
    assert seen == {"P": "SCANNED", "A": "PAINTED", "B": "HIDDEN"}
