"""The pages of a PDF, through PDFium."""

import io
import math
import re
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any, BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import Image, ImageChops

from ce_core.model.text import storable
from ce_core.pages.digital import Bookmark, DigitalPage
from ce_core.pages.image import Frame, PageImage
from ce_core.pages.limits import Limits, check_pixels
from ce_core.pages.pdf_structure import body_size_of, tags_of
from ce_core.pages.pdf_text import Judged, judged_characters, painted_characters, visible_text
from ce_core.pages.pixels import WORKING_PIXELS
from ce_core.pages.visibility import Objects, PageView, annotations_of, area_in_points, is_invisible_text, objects_of

# PDFium must never be entered by two threads at once, even for different documents. The lock is reentrant
# because the garbage collector may close an abandoned document in a thread that holds it.
_PDFIUM = threading.RLock()
_PIXELS_PER_POINT = 200 / 72
_SKETCH = 0.72  # of the full scale. 144 dpi is enough to check a text layer, and has half the pixels.
_MIN_LONG_EDGE = 2000  # pixels on the longer side at least, since some scans state a tiny page size
_PAGES_PER_OPENING = 20  # then the document is reopened, since PDFium frees parsed streams only on closing
_TYPED_INTO = {pdfium_c.FPDF_ANNOT_WIDGET, pdfium_c.FPDF_ANNOT_FREETEXT}  # form fields and text boxes

_SMOOTHING = 64  # in grey levels: rounding may shade the pixel at a stroke's edge differently by less than this
_TOLERANCE = 0.01  # how far a scan's shape and place may differ from its page's
_CHUNK = 1 << 20
_PORTFOLIO_KEY = re.compile(rb"/Collection\b")
_HIDING_KEYS = re.compile(rb"/(?:SMask|Mask|ImageMask|OC\s*(?:<<|\d+\s+\d+\s+R))")


class PdfPages:
    """An open PDF. A page that is one picture gives that picture's own pixels, unless `always_draws`."""

    def __init__(self, file: BinaryIO, password: str | None, limits: Limits, *, always_draws: bool = False) -> None:
        self._always_draws = always_draws
        self._file, self._password, self._limits = file, password, limits
        self._rendered = 0
        self._memory: dict[object, Any] = {}
        with _PDFIUM:
            self._load()
            self._count = len(self._pdf)

    def __len__(self) -> int:
        return self._count

    def label(self, index: int) -> str | None:
        with _PDFIUM:
            return storable(str(self._pdf.get_page_label(index)).replace("\0", ""))

    def render(self, index: int, *, text_layer: bool, digital: bool = False) -> tuple[PageImage, Frame]:
        with self.viewing(index, may_sketch=digital) as (view, frame):
            has_text, is_digital = _has_text(view.objects), _is_digital(view.page, view.objects)
            subtypes = map(pdfium_c.FPDFAnnot_GetSubtype, annotations_of(view.page))
            has_fields = digital and has_text and not _TYPED_INTO.isdisjoint(list(subtypes))
            wants_glyphs = digital and has_text and not has_fields
            judged = judged_characters(view, frame) if text_layer or wants_glyphs else None
            text, boxes = visible_text(judged) if judged and text_layer else (None, ())
            pixels = partial(self._in_full, index) if digital and is_digital else view.shown
            image = PageImage(pixels, limits=self._limits, text_layer=text)
            image.text_boxes, image.is_digital = boxes, is_digital
            image.digital = self._digital(index, view, judged) if judged and wants_glyphs else None
        if has_fields:
            image.digital = self._flattened(index)
        return image, frame

    def _in_full(self, index: int) -> Image.Image:
        with self.viewing(index) as (view, _):
            return view.shown

    def _digital(self, index: int, view: PageView, judged: Judged) -> DigitalPage | None:
        if not (characters := painted_characters(judged)):
            return None
        pixels = view.grey, *view.without_glyphs(characters.boxes[characters.has_typeface])
        bookmarks = self._bookmarks.get(index, ())
        stated = tags_of(view.page), self._body_size, index == 0
        return DigitalPage(characters, view.page.get_size(), *pixels, bookmarks, self._memory, *stated)

    @cached_property
    def _body_size(self) -> float | None:
        return body_size_of(self._pdf) if len(self._pdf) > 1 else None

    def _flattened(self, index: int) -> DigitalPage | None:
        """A page with the values of its form, which are no part of its text until the page is flattened.

        PDFium's flattening can change what a page shows: it ticks a box that has no state, drops some annotations, and
        loses inherited fonts. So the page is drawn before and after. If it changed, it is left to the readers.
        Flattening alters the document in memory, so the document is opened anew afterwards.
        """
        with _PDFIUM:
            try:
                with closing(self._page(index)) as page:
                    pdfium_c.FPDF_RemoveFormFieldHighlight(self._pdf.formenv)  # a flat page has no tinted fields
                    before = _drawn(page, _scale_of(page))
                    _flatten(page)
                with closing(self._pdf[index]) as page:
                    view, frame = self._draw(page), Frame.of_pdf_page(page.get_bbox(), page.get_rotation())
                    if not _look_the_same(before, view.shown):
                        return None
                    return self._digital(index, view, judged_characters(view, frame))
            finally:
                self.close()
                self._load()

    @cached_property
    def _bookmarks(self) -> dict[int | None, list[Bookmark]]:
        """The entries of the PDF's outline, by the index of the page that they point to."""
        bookmarks = defaultdict(list)
        for entry in self._pdf.get_toc():
            if destination := entry.get_dest():
                with suppress(UnicodeDecodeError):
                    bookmarks[destination.get_index()].append(Bookmark(entry.get_title(), entry.level + 1))
        return bookmarks

    @contextmanager
    def viewing(self, index: int, *, may_sketch: bool = False) -> Iterator[tuple[PageView, Frame]]:
        """Draw a page, and keep it open, with the lock on PDFium held. A sketch of a digital page is small and grey."""
        with _PDFIUM:
            self._rendered += 1
            if self._rendered % _PAGES_PER_OPENING == 0:
                self.close()
                self._load()
            with closing(self._page(index)) as page:
                yield self._draw(page, may_sketch), Frame.of_pdf_page(page.get_bbox(), page.get_rotation())

    def _page(self, index: int) -> pdfium.PdfPage:
        """With the flag `hidden` on each annotation that a viewer hides, but that PDFium would draw or flatten."""
        page = self._pdf[index]
        for at, annotation in enumerate(annotations_of(page)):
            is_off = pdfium_c.FPDFAnnot_HasKey(annotation, b"OC") and (index, at) in self._on_hidden_layers
            if is_off or pdfium_c.FPDFAnnot_GetFlags(annotation) & pdfium_c.FPDF_ANNOT_FLAG_NOVIEW:
                pdfium_c.FPDFAnnot_SetFlags(annotation, pdfium_c.FPDF_ANNOT_FLAG_HIDDEN)
        return page

    @cached_property
    def _on_hidden_layers(self) -> set[tuple[int, int]]:
        from ce_core.pages.pdf_layers import hidden_annotations  # few files need pikepdf, which is slow to import

        return hidden_annotations(self._file, self._password)

    def close(self) -> None:
        self._release()

    def _load(self) -> None:
        self._pdf = _open(self._file, self._password)
        self._release = weakref.finalize(self, _close, self._pdf)  # the garbage collector must take the lock too

    @cached_property
    def _may_hide_pictures(self) -> bool:
        """Whether any picture may be partly transparent or on a layer, which only rendering gets right."""
        return _has_key(self._file, _HIDING_KEYS)

    def _draw(self, page: pdfium.PdfPage, may_sketch: bool = False) -> PageView:
        objects = objects_of(page)
        for picture in (pictures := _pictures(objects)):
            check_pixels(picture.get_px_size(), self._limits)
        if not self._always_draws and pictures and (scan := _sole_picture(page)) and not self._may_hide_pictures:
            pixels, rotation = _decode(scan), page.get_rotation()
            return PageView(page, objects, pixels.rotate(-rotation, expand=True) if rotation else pixels, scale=None)
        is_sketch = may_sketch and _is_digital(page, objects)
        pixels = _drawn(page, scale := _scale_of(page) * (_SKETCH if is_sketch else 1), grayscale=is_sketch)
        # PDFium draws a damaged picture as nothing, so a lost scan would pass for a page that is blank or only stamped.
        if pictures and (pixels.getcolors(1) or _is_mostly_pictures(page, objects)):
            _decode(max(pictures, key=area_in_points))  # raises if it is damaged
        return PageView(page, objects, pixels, scale)


def _scale_of(page: pdfium.PdfPage) -> float:
    """The pixels per point at which the page is drawn."""
    width, height = page.get_size()
    scale: float = max(_PIXELS_PER_POINT, (_MIN_LONG_EDGE - 0.5) / max(width, height))
    return min(scale, math.sqrt(WORKING_PIXELS / ((width + 1) * (height + 1))))


def _drawn(page: pdfium.PdfPage, scale: float, *, grayscale: bool = False) -> Image.Image:
    with closing(page.render(scale=scale, rev_byteorder=not grayscale, grayscale=grayscale)) as bitmap:
        pixels: Image.Image = bitmap.to_pil()
        return pixels


def _flatten(page: pdfium.PdfPage) -> None:
    """Make the page's annotations a part of its content. The page must then be loaded again."""
    box = page.get_bbox()  # the boxes may be inherited, and flattening would put US Letter in their place
    page.set_mediabox(*box)
    page.set_cropbox(*box)
    pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY)


def _look_the_same(one: Image.Image, other: Image.Image) -> bool:
    """Whether two drawings of a page differ by no more than the smoothing of edges."""
    return one.size == other.size and not any(ImageChops.difference(one, other).convert("L").histogram()[_SMOOTHING:])


class _DocumentWithForms(pdfium.PdfDocument):  # type: ignore[misc]
    """Fields are drawn only after `init_forms`, which does nothing if the PDF's catalogue lists no form.

    Programs that split or merge PDFs often drop that list and keep the filled fields, which viewers still show.
    """

    def get_formtype(self) -> int:
        return int(super().get_formtype() or pdfium_c.FORMTYPE_ACRO_FORM)


def _open(file: BinaryIO, password: str | None) -> pdfium.PdfDocument:
    try:
        pdf = _DocumentWithForms(file, password=password)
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
    """The reason to refuse a PDF that opens, but whose content would be missing from its pages."""
    if pdf.get_formtype() == pdfium_c.FORMTYPE_XFA_FULL:
        return "it is a dynamic XFA form, which has no fixed pages; print it to PDF first"
    if len(pdf) == 1 and pdf.count_attachments() and _has_key(_uncompressed(pdf), _PORTFOLIO_KEY):
        return "it is a PDF portfolio, whose one page is only a cover; save its files separately first"
    file.seek(max(0, file.seek(0, io.SEEK_END) - 2048))
    if b"%%EOF" not in file.read() and not pdfium_c.FPDF_DocumentHasValidCrossReferenceTable(pdf):
        return "the PDF is truncated"
    return None


def _uncompressed(pdf: pdfium.PdfDocument) -> BinaryIO:
    """A copy in which no dictionary is packed into an object stream, since PDFium never writes those."""
    pdf.save(copy := io.BytesIO())
    return copy


def _pictures(objects: Objects) -> list[pdfium.PdfImage]:
    return [item for item in objects.values() if item.type == pdfium_c.FPDF_PAGEOBJ_IMAGE]


def _has_text(objects: Objects) -> bool:
    return any(item.type == pdfium_c.FPDF_PAGEOBJ_TEXT and not is_invisible_text(item) for item in objects.values())


def _is_mostly_pictures(page: pdfium.PdfPage, objects: Objects) -> bool:
    area: float = math.prod(page.get_size())
    return sum(map(area_in_points, _pictures(objects))) > area / 2


def _is_digital(page: pdfium.PdfPage, objects: Objects) -> bool:
    return _has_text(objects) and not _is_mostly_pictures(page, objects)


def _sole_picture(page: pdfium.PdfPage) -> pdfium.PdfImage | None:
    """The picture that fills the page, upright and undistorted, if nothing else shows on the page.

    Taking such a picture out is several times quicker than rendering the page.
    """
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


def _has_key(file: BinaryIO, keys: re.Pattern[bytes]) -> bool:
    """PDFium has no call for these keys, so the file is searched. A picture's dictionary is never compressed."""
    position = file.seek(0)
    while chunk := file.read(_CHUNK + 32):  # chunks overlap, so that no key is cut in two
        if keys.search(chunk):
            return True
        position = file.seek(position + _CHUNK)
    return False


def _decode(picture: pdfium.PdfImage) -> Image.Image:
    """The picture's own pixels, in memory that PDFium does not own."""
    try:
        bitmap = picture.get_bitmap()
    except pdfium.PdfiumError:
        raise ValueError("its picture is damaged") from None
    bitmap.warn_on_close = False  # the pixels are copied out first
    with closing(bitmap):
        pixels: Image.Image = bitmap.to_pil()
        return pixels if pixels.mode == "RGB" else pixels.copy()  # `to_pil` shares PDFium's memory in other modes


def pdfium_lock() -> "threading.RLock":
    """The lock to hold while another library may call PDFium."""
    return _PDFIUM
