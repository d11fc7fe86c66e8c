"""The pages of a PDF, through PDFium."""

import math
import threading
from contextlib import closing
from typing import BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.pages.image import PageImage
from ce_core.pages.limits import Limits
from ce_core.pages.normalise import WORKING_PIXELS

# PDFium must never be entered by two threads at once, even for different documents.
_PDFIUM = threading.RLock()
_SCALE = 200 / 72
_SMALLEST_EDGE = 2000


class PdfPages:
    """An open PDF."""

    def __init__(self, file: BinaryIO, password: str | None, limits: Limits) -> None:
        self._limits = limits
        with _PDFIUM:
            try:
                self._pdf = pdfium.PdfDocument(file, password=password)
            except pdfium.PdfiumError as error:
                if error.err_code == pdfium_c.FPDF_ERR_PASSWORD:
                    raise ValueError("the password is wrong" if password else "it needs a password") from None
                raise ValueError("the PDF is damaged or truncated") from None
            self._pdf.init_forms()
            self._count = len(self._pdf)

    def __len__(self) -> int:
        return self._count

    def label(self, index: int) -> str | None:
        with _PDFIUM:
            return str(self._pdf.get_page_label(index))

    def render(self, index: int, *, text_layer: bool) -> PageImage:
        text = None
        with _PDFIUM, closing(self._pdf[index]) as page:
            width, height = page.get_size()
            scale = min(max(_SCALE, _SMALLEST_EDGE / max(width, height)), math.sqrt(WORKING_PIXELS / width / height))
            with closing(page.render(scale=scale, rev_byteorder=True)) as bitmap:
                pixels = bitmap.to_pil()
            if text_layer:
                with closing(page.get_textpage()) as layer:
                    text = layer.get_text_bounded().replace("\r\n", "\n").strip() or None
        return PageImage(pixels, limits=self._limits, text_layer=text)

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()
