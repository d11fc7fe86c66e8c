import io

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image

from ce_core.pages.source import open_source
from tests.support.fakes import pdf_of


def dotted():
    """A dot at a quarter of the width and a tenth of the height."""
    image = Image.new("L", (400, 200), 255)
    image.paste(0, (96, 16, 104, 24))
    return image


def dot_in_the_file(data):
    with open_source(data, name="scan") as document:
        image = document.render(0)
    ys, xs = np.nonzero(np.asarray(image.pixels)[..., 0] < 128)
    assert (image.origin.source, image.origin.index) == ("scan", 0)
    return image.origin.frame.to_file(xs.mean() / image.pixels.width, ys.mean() / image.pixels.height)


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_point_of_a_turned_image_leads_back_to_its_stored_pixel(format, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    dotted().save(file, format, exif=exif)
    assert dot_in_the_file(file.getvalue()) == pytest.approx((0.25, 0.1), abs=0.01)


@pytest.mark.parametrize("crop", [None, (20, 30, 100, 70)])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_point_of_a_turned_and_cropped_pdf_page_leads_back_to_its_points(rotation, crop):
    pdf, file = pdfium.PdfDocument(pdf_of([dotted()])), io.BytesIO()
    pdf[0].set_rotation(rotation)
    if crop:
        pdf[0].set_cropbox(*crop)
    pdf.save(file)
    assert dot_in_the_file(file.getvalue()) == pytest.approx((36, 64.8), abs=0.5)
