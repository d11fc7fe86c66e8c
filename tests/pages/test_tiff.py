import numpy as np
import pytest
from PIL import ExifTags, Image

from ce_core import PageImage
from ce_core.pages.source import open_source
from tests.support.scans import PARAGRAPHS, printed, saved

PAGE = printed(*PARAGRAPHS)


def test_sixteen_bits_with_white_as_zero_are_not_inverted():
    ink = Image.fromarray((255 - np.asarray(PAGE)).astype(np.uint16) * 257)
    with open_source(saved(ink, "TIFF", tiffinfo={ExifTags.Base.PhotometricInterpretation: 0})) as document:
        assert np.array_equal(np.asarray(document.render(0).pixels)[..., 0], np.asarray(PAGE))


@pytest.mark.parametrize("orientation", [6, 8])
def test_a_turned_fax_is_stretched_along_the_right_side(orientation, tmp_path):
    options = {"dpi": (200, 100), "tiffinfo": {ExifTags.Base.Orientation: orientation}, "compression": "group4"}
    Image.new("1", (400, 100)).save(path := tmp_path / "fax.tif", **options)
    with open_source(path) as document, Image.open(path) as opened:
        pages = [document.render(0), document.render(0), PageImage(opened)]
    assert [page.pixels.size for page in pages] == [(200, 400)] * 3
