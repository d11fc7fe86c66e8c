"""A PDF page that is nothing but one scan. Taking the picture out is several times quicker than rendering it."""

import math
import re
from contextlib import closing
from typing import BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import Image

from ce_core.pages.visibility import is_invisible_text

_TOLERANCE = 0.01
_CHUNK = 1 << 20
_HIDING_KEYS = re.compile(rb"/(?:SMask|Mask|ImageMask|OC\s*(?:<<|\d+\s+\d+\s+R))")
_LONGEST_KEY = 32


def sole_picture(page: pdfium.PdfPage) -> pdfium.PdfImage | None:
    """The picture that fills the page, upright and undistorted, if nothing else shows on it."""
    visible = (item for item in page.get_objects(max_depth=1) if not is_invisible_text(item))
    picture, other = next(visible, None), next(visible, None)
    if other or not isinstance(picture, pdfium.PdfImage) or pdfium_c.FPDFPage_GetAnnotCount(page):
        return None
    is_clipped = pdfium_c.FPDFClipPath_CountPaths(pdfium_c.FPDFPageObj_GetClipPath(picture)) > 0
    may_be_on_a_layer = pdfium_c.FPDFPageObj_CountMarks(picture) > 0
    if is_clipped or may_be_on_a_layer or pdfium_c.FPDFPageObj_HasTransparency(picture):
        return None
    placed, (columns, rows) = picture.get_matrix(), picture.get_px_size()
    is_upright = placed.b == placed.c == 0 and placed.a > 0 and placed.d > 0
    is_undistorted = math.isclose(placed.a * rows, placed.d * columns, rel_tol=_TOLERANCE)
    fills_page = math.dist(picture.get_bounds(), page.get_bbox()) < _TOLERANCE * min(page.get_size())
    return picture if is_upright and is_undistorted and fills_page else None


def may_hide_pictures(file: BinaryIO) -> bool:
    """Whether any picture in the PDF may be partly transparent or on a layer, which only rendering gets right.

    PDFium can't be asked. But a picture's dictionary is never compressed or encrypted, so its keys show in the file.
    """
    position = file.seek(0)
    while chunk := file.read(_CHUNK + _LONGEST_KEY):
        if _HIDING_KEYS.search(chunk):
            return True
        position = file.seek(position + _CHUNK)
    return False


def decode(picture: pdfium.PdfImage) -> Image.Image:
    """The picture's own pixels, in memory that PDFium does not own."""
    try:
        bitmap = picture.get_bitmap()
    except pdfium.PdfiumError:
        raise ValueError("its picture is damaged") from None
    bitmap.warn_on_close = False  # the pixels are copied out first
    with closing(bitmap):
        pixels: Image.Image = bitmap.to_pil()
        return pixels if pixels.mode == "RGB" else pixels.copy()  # only RGB is copied by `to_pil`
