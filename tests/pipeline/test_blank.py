"""Pages with faint marks, on which the readers find no text."""

import pytest
from PIL import ImageDraw, ImageFilter, ImageOps

from ce_core import Outcome, Pipeline, Reading, local_readers
from ce_core.pages.image import PageImage
from tests.support.fakes import FakeReader
from tests.support.scans import PARAGRAPHS, grainy, paper, printed, write


def yellowed(page):
    return ImageOps.colorize(grainy(page, sigma=2), "black", (240, 225, 180))


def show_through(fill=215, blur=1.3):
    back = write(paper(), "\n".join(PARAGRAPHS), fill=fill)
    return ImageOps.mirror(back).filter(ImageFilter.GaussianBlur(blur))


def status(page, *replies, **options):
    readers = [FakeReader(f"reader{at}", reply) for at, reply in enumerate(replies)]
    [result] = Pipeline(readers, **options).read(page)
    return result.status


def test_show_through_is_blank_once_every_reader_has_found_nothing():
    page = yellowed(show_through())
    assert not PageImage(page).is_blank
    assert status(page, "", "") == status(page, "", "", expert=FakeReader("expert", "")) == "blank"
    assert status(page, "", Reading(outcome=Outcome.FAILED, reason="timed out")) == "failed"
    assert status(page, "", "", expert=FakeReader("expert", "Paid")) == "corrected"


@pytest.mark.parametrize(
    "page",
    [
        write(paper(), "Received in good order", fill=230),
        write(show_through(), "Received", (40, 340), fill=220),
        printed(*PARAGRAPHS).filter(ImageFilter.GaussianBlur(3)),
    ],
    ids=["faint writing", "faint writing beside show-through", "out of focus"],
)
def test_writing_that_no_reader_can_read_is_not_blank(page):
    assert status(yellowed(page), "", "") == "failed"


def test_the_local_panel_tells_an_old_empty_page_from_faint_writing():
    old = show_through(222, 1.7)
    ImageDraw.Draw(old).ellipse((500, 330, 505, 335), 190)  # a spot of mould
    pipeline = Pipeline(local_readers(tesseract=False))
    [empty], [faint] = (pipeline.read(yellowed(page)) for page in (old, write(paper(), "Received", fill=225)))
    assert (empty.status, bool(empty.readings), faint.text) == ("blank", True, "Received")
