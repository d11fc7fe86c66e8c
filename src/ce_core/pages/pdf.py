"""The pages of a PDF, through PDFium."""

import io
import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.model.text import storable
from ce_core.pages import scanned
from ce_core.pages.image import PageImage
from ce_core.pages.limits import Limits, check_pixels
from ce_core.pages.normalise import WORKING_PIXELS
from ce_core.pages.origin import Frame
from ce_core.pages.pdf_text import judged_characters, visible_text
from ce_core.pages.visibility import PageView

# PDFium must never be entered by two threads at once, even for different documents. The lock is reentrant
# because the garbage collector may close an abandoned document in a thread that holds it.
_PDFIUM = threading.RLock()
_PIXELS_PER_POINT = 200 / 72
_SMALLEST_EDGE = 2000  # a page's stated size can be anything: a scan may claim to be a stamp
_PAGES_PER_OPENING = 20  # PDFium keeps every stream that it has parsed until the document is closed
_TAIL_BYTES = 2048


class PdfPages:
    """An open PDF. A page that is one picture gives that picture's own pixels, unless `always_draws`."""

    def __init__(self, file: BinaryIO, password: str | None, limits: Limits, *, always_draws: bool = False) -> None:
        self._always_draws = always_draws
        self._file, self._password, self._limits = file, password, limits
        self._rendered = 0
        with _PDFIUM:
            self._load()
            self._count = len(self._pdf)

    def __len__(self) -> int:
        return self._count

    def label(self, index: int) -> str | None:
        with _PDFIUM:
            return storable(str(self._pdf.get_page_label(index)).replace("\0", ""))

    def render(self, index: int, *, text_layer: bool) -> tuple[PageImage, Frame]:
        with self.viewing(index) as (view, frame):
            judged = judged_characters(view, frame) if text_layer else []
        text, boxes = visible_text(judged)
        image = PageImage(view.shown, limits=self._limits, text_layer=text)
        image.text_boxes = boxes
        return image, frame

    @contextmanager
    def viewing(self, index: int) -> Iterator[tuple[PageView, Frame]]:
        """Draw a page, and keep it open, with the lock on PDFium held."""
        with _PDFIUM:
            self._rendered += 1
            if self._rendered % _PAGES_PER_OPENING == 0:
                self.close()
                self._load()
            with closing(self._pdf[index]) as page:
                yield self._draw(page), Frame.of_pdf_page(page.get_bbox(), page.get_rotation())

    def close(self) -> None:
        self._release()

    def _load(self) -> None:
        self._pdf = _open(self._file, self._password)
        self._release = weakref.finalize(self, _close, self._pdf)  # or the collector would close it without the lock

    @cached_property
    def _may_hide_pictures(self) -> bool:
        return scanned.may_hide_pictures(self._file)

    def _draw(self, page: pdfium.PdfPage) -> PageView:
        pictures = list(page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE]))
        for picture in pictures:
            check_pixels(picture.get_px_size(), self._limits)
        if not self._always_draws and (scan := scanned.sole_picture(page)) and not self._may_hide_pictures:
            pixels, rotation = scanned.decode(scan), page.get_rotation()
            return PageView(page, pixels.rotate(-rotation, expand=True) if rotation else pixels, scale=None)
        width, height = page.get_size()
        scale = max(_PIXELS_PER_POINT, (_SMALLEST_EDGE - 0.5) / max(width, height))
        scale = min(scale, math.sqrt(WORKING_PIXELS / ((width + 1) * (height + 1))))
        with closing(page.render(scale=scale, rev_byteorder=True)) as bitmap:
            pixels = bitmap.to_pil()
        if pictures and pixels.getcolors(1):  # PDFium skips a picture that it can't decode, and that is no blank page
            scanned.decode(pictures[0])
        return PageView(page, pixels, scale)


def _open(file: BinaryIO, password: str | None) -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(file, password=password)
    except pdfium.PdfiumError as error:
        causes = {
            pdfium_c.FPDF_ERR_PASSWORD: "the password is wrong" if password else "it needs a password",
            pdfium_c.FPDF_ERR_SECURITY: "the PDF is encrypted in a way that we can't open",
        }
        raise ValueError(causes.get(error.err_code, "the PDF is damaged, truncated or without pages")) from None
    if fault := _fault(pdf, file):
        pdf.close()
        raise ValueError(fault)
    pdf.init_forms()  # before any page is loaded, or filled forms come out empty
    return pdf


def _close(pdf: pdfium.PdfDocument) -> None:
    with _PDFIUM:
        pdf.close()


def _fault(pdf: pdfium.PdfDocument, file: BinaryIO) -> str | None:
    """Why a PDF that opens would still show less than it holds."""
    if pdf.get_formtype() == pdfium_c.FORMTYPE_XFA_FULL:
        return "it is a dynamic XFA form, which has no fixed pages; print it to PDF first"
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
    if b"%%EOF" not in file.read() and not pdfium_c.FPDF_DocumentHasValidCrossReferenceTable(pdf):
        return "the PDF is truncated"
    return None
