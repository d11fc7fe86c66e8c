"""A PDF page's own text. The caller holds the lock on PDFium."""

import math
from collections import Counter
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

# PDFium joins a word that is broken across lines, and leaves a marker in place of the hyphen.
_PLAIN = str.maketrans({"\r": "", "\x02": "-\n", "\ufffe": "-\n"})


def text_of(page: pdfium.PdfPage) -> str | None:
    """What lies on the visible part of the page. PDFium's own call for that drops the line breaks of turned text."""
    left, bottom, right, top = page.get_bbox()
    with closing(_upright_text(page)) as layer:
        codes = []
        for index in range(layer.count_chars()):
            x0, y0, x1, y1 = layer.get_charbox(index)
            if (x1 >= left and x0 <= right and y1 >= bottom and y0 <= top) or pdfium_c.FPDFText_IsGenerated(
                layer, index
            ):
                codes.append(pdfium_c.FPDFText_GetUnicode(layer, index))
    # A character beyond U+FFFF comes as two halves.
    text = "".join(map(chr, codes)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.translate(_PLAIN).strip() or None


def _upright_text(page: pdfium.PdfPage) -> pdfium.PdfTextPage:
    """PDFium orders lines as they are shown, so for a moment the page is turned the way that most of its text runs."""
    with closing(page.get_textpage()) as layer:
        angles = [pdfium_c.FPDFText_GetCharAngle(layer, index) for index in range(0, layer.count_chars(), 7)]
    turns = Counter(-round(2 * angle / math.pi) % 4 for angle in angles or [0]).most_common(1)[0][0]
    rotation = page.get_rotation()
    page.set_rotation(90 * turns)
    try:
        return page.get_textpage()
    finally:
        page.set_rotation(rotation)
