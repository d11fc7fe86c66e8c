import base64
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from ce_core import ConfigurationError
from ce_core.pages.image import PageImage
from ce_core.pages.limits import Limits
from tests.support.scans import PARAGRAPHS, grainy, paper, printed, write

A4 = 1654, 2339
FULL_TEXT = "\n".join([" ".join(PARAGRAPHS).replace("\n", " ")[:120]] * 50)


def drawn(page, *boxes, fill=0):
    for box in boxes:
        ImageDraw.Draw(page).rectangle(box, fill)
    return page


BLANK = {
    "white": lambda: paper(A4),
    "black": lambda: paper(A4, 0),
    "one pixel": lambda: paper((1, 1)),
    "grain": lambda: grainy(paper(A4, 225), sigma=8),
    "shadow": lambda: Image.linear_gradient("L").resize(A4),
    "dust": lambda: drawn(paper(A4), *((x, 7 * x % 2300, x + 2, 7 * x % 2300 + 2) for x in range(100, 1600, 90))),
    "show-through": lambda: grainy(
        ImageOps.mirror(write(paper(A4, 240), FULL_TEXT, fill=205)).filter(ImageFilter.GaussianBlur(2)), sigma=2
    ),
    "scanner lid": lambda: ImageOps.expand(paper(A4), 30).rotate(0.8),
}
INKED = {
    "one faint line": lambda: write(paper(A4), "Received in good order", (300, 900), fill=225),
    "one faint line in grain": lambda: grainy(write(paper(A4, 230), "Received in good order", (300, 900), fill=185)),
    "a page number": lambda: write(paper(A4), "7", (820, 2290)),
    "a line along the edge": lambda: write(paper(A4), FULL_TEXT[:120], (4, 4)),
    "white on black": lambda: write(paper(A4, 0), "Negative", fill=255),
    "small print on a poster": lambda: write(paper((4000, 5000)), "Lot 12", (2000, 2000), size=20),
    "a tight crop": lambda: write(paper((60, 18)), "84.50", (2, 0), size=16),
    "out of focus": lambda: printed(*PARAGRAPHS).filter(ImageFilter.GaussianBlur(4)),
    "text to the brim": lambda: write(paper((300, 200)), FULL_TEXT, (0, 0), size=10),
}


@pytest.mark.parametrize("kind", BLANK | INKED)
def test_blank_pages_are_told_from_faint_ones(kind):
    assert PageImage((BLANK | INKED)[kind]()).is_blank == (kind in BLANK)


@pytest.mark.parametrize(("size", "fill"), [(26, 0), (12, 0), (26, 200)])
def test_capacity_is_well_above_the_text_on_the_page(size, fill):
    assert PageImage(write(paper(A4), FULL_TEXT, size=size, fill=fill)).text_capacity > 2 * len(FULL_TEXT)


def test_a_nearly_empty_page_cannot_hold_a_passage():
    assert PageImage(write(paper(A4), "Chapter one")).text_capacity < 500


def test_providers_get_a_jpeg_within_the_edge_and_without_metadata():
    scan = paper(A4)
    scan.info["comment"] = b"private"
    page = PageImage(scan)
    sent = Image.open(io.BytesIO(base64.b64decode(page.base64)))
    assert (Image.MIME[sent.format], sent.size) == (page.mime_type, (1414, 2000))
    assert b"private" not in page.data
    assert page.pixels.size == A4


def test_an_image_that_does_not_compress_is_shrunk_to_the_byte_limit():
    noise = grainy(paper((800, 800), 128), sigma=80)
    assert 20_000 < len(PageImage(noise, limits=Limits(max_image_bytes=50_000)).data) <= 50_000


def test_a_very_long_page_is_sent_in_columns_at_a_legible_size():
    roll = write(paper((400, 8000)), "\n".join(["1 x tea 2.50"] * 198))
    sent = np.asarray(Image.open(io.BytesIO(PageImage(roll).data)))
    assert max(sent.shape) <= 2000
    assert np.count_nonzero(sent < 100) > 0.6 * np.count_nonzero(np.asarray(roll) < 100)
    assert sent[0].min() > 100  # no line is cut through


def test_the_digest_follows_what_readers_see():
    page = printed("Total 84.50")
    assert PageImage(page).digest == PageImage(page.copy(), text_layer="x").digest
    assert PageImage(page).digest != PageImage(printed("Total 84.80")).digest
    assert PageImage(page).digest != PageImage(page, limits=Limits(max_image_edge=300)).digest
    assert PageImage(paper((20, 30))).digest != PageImage(paper((30, 20))).digest


def test_shared_work_is_done_once():
    page, together = PageImage(paper()), threading.Barrier(4)

    def ask(_):
        together.wait()
        return page.once("key", object)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(ask, range(4)))) == 1


@pytest.mark.parametrize("value", [0, -1, 1.5, None])
def test_limits_are_validated(value):
    with pytest.raises(ConfigurationError, match="max_pages"):
        Limits(max_pages=value)
