"""Which characters of a PDF page a person can see.

Text can be hidden by a box, a picture, an annotation, its colour, a clip, a layer or the page's edge. One test covers
them all. The page is drawn with and without its text, and a character is visible if its glyph changes the pixels.

The caller holds the lock on PDFium.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import Enum
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from numpy.typing import NDArray
from PIL import Image, ImageChops

from ce_core.model.box import Box
from ce_core.pages.digital import Character
from ce_core.pages.image import Frame
from ce_core.pages.ink import lie_on_print

Pixels = NDArray[np.uint8]
Area = tuple[slice, slice]

_FAINTEST = 16  # the least difference in colour, of 255, that shows
_SMALLEST_TYPE = 4  # in pixels, which is 1.5 points at 200 dpi
_SHOWING = 0.6  # the share of a glyph's ink that must show, and of its width and height that must not be clipped
_MOST_OVERPRINTS = 8  # each costs two renderings; text beneath so many other texts can't be read
_SAME_PRINT = 0.7  # the correlation of a scanned word with the page as shown; a highlighter leaves it above this
_DEEPEST_FORM = 64  # as deep as PDFium draws


class Visibility(Enum):
    PAINTED = "the character's own glyph shows"
    SCANNED = "the character belongs to an OCR layer, and the scan shows print in its place"
    HIDDEN = "nothing shows of the character"


def address(handle: Any) -> int | None:
    """Identifies one of PDFium's objects. Each call returns a new handle to the same object."""
    return ctypes.addressof(handle.contents) if handle else None


def is_invisible_text(item: pdfium.PdfObject) -> bool:
    """Whether the object is text that is not meant to be drawn, as OCR programs write it."""
    if item.type != pdfium_c.FPDF_PAGEOBJ_TEXT:
        return False
    mode, colour = pdfium_c.FPDFTextObj_GetTextRenderMode(item), [ctypes.c_uint() for _ in "RGBA"]
    if mode == pdfium_c.FPDF_TEXTRENDERMODE_FILL:
        return bool(pdfium_c.FPDFPageObj_GetFillColor(item, *colour)) and colour[-1].value == 0
    return mode in (pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium_c.FPDF_TEXTRENDERMODE_CLIP)


class PageView:
    """A page as a viewer shows it, which can be drawn again with some of its objects switched off.

    Args:
        shown: The page's pixels, turned as the file says.
        scale: The pixels per point at which `shown` was drawn. None if `shown` is the page's one picture, taken out.
    """

    def __init__(self, page: pdfium.PdfPage, shown: Image.Image, scale: float | None) -> None:
        self.page, self.shown, self._scale = page, shown, scale

    @cached_property
    def objects(self) -> dict[int | None, pdfium.PdfObject]:
        """Every object of the page, in drawing order and by `address`. Forms are replaced by their contents."""
        items = self.page.get_objects(max_depth=_DEEPEST_FORM)
        return {address(item.raw): item for item in items if item.type != pdfium_c.FPDF_PAGEOBJ_FORM}

    @contextmanager
    def without(self, owners: Collection[int | None]) -> Iterator[None]:
        """Switch these objects off, for drawing and for extracting text."""
        for owner in owners:
            pdfium_c.FPDFPageObj_SetIsActive(self.objects[owner], False)
        try:
            yield
        finally:
            for owner in owners:
                pdfium_c.FPDFPageObj_SetIsActive(self.objects[owner], True)

    def visibility(self, characters: Sequence[Character]) -> list[Visibility]:
        """The visibility of each character. A blank draws nothing, and so is hidden."""
        texts = self._of_type(pdfium_c.FPDF_PAGEOBJ_TEXT)
        invisible = {owner for owner in texts if is_invisible_text(self.objects[owner])}
        glyphs = [each for each in characters if each.owner in texts and self._is_legible(each)]
        clear, others = self._in_the_clear([each for each in glyphs if each.owner not in invisible])
        painted = {*map(id, clear), *map(id, self._painted(others))}
        # Some OCR programs write invisible text over the scan, and others write ordinary text beneath it.
        layer = invisible | self._beneath_a_scan()
        claims = {id(each) for each in glyphs if each.owner in layer} - painted
        words = [list(word) for is_claim, word in groupby(characters, lambda each: id(each) in claims) if is_claim]
        found = dict.fromkeys(map(id, self._scanned(words)), Visibility.SCANNED)
        found |= dict.fromkeys(painted, Visibility.PAINTED)
        return [found.get(id(each), Visibility.HIDDEN) for each in characters]

    def without_characters(self, characters: Sequence[Character]) -> Image.Image:
        """The page as it is shown, with these characters erased. Any other glyph stays."""
        is_erased = np.zeros(self._is_changed.shape, bool)
        for left, top, right, bottom in self._edges([each.box for each in characters], margin=2).tolist():
            is_erased[top:bottom, left:right] = True
        if not (self._is_changed > is_erased).any():
            return self._backdrop
        return Image.composite(self._backdrop, self.shown, Image.fromarray(is_erased))

    @cached_property
    def _backdrop(self) -> Image.Image:
        """The page without its text."""
        return self._draw(without=self._of_type(pdfium_c.FPDF_PAGEOBJ_TEXT))

    @cached_property
    def _is_changed(self) -> NDArray[np.bool_]:
        """For each pixel, whether the page's text makes it lighter or darker."""
        return np.asarray(ImageChops.difference(self.shown.convert("L"), self._backdrop.convert("L"))) >= _FAINTEST

    def _in_the_clear(self, characters: list[Character]) -> tuple[list[Character], list[Character]]:
        """The characters that plainly show, and the others. This shortcut spares most pages two renderings.

        If nothing is drawn over a character, and no other text lies there, any change in its box is its own glyph.
        """
        if not characters or self._has_annotations():
            return [], characters
        order = {owner: at for at, owner in enumerate(self.objects, 1)}
        boxes, ranks = self._edges([each.box for each in characters]), np.array([order[c.owner] for c in characters])
        inner = self._edges([each.box for each in characters], margin=-1)
        others = [owner for owner, item in self.objects.items() if item.type != pdfium_c.FPDF_PAGEOBJ_TEXT]
        is_covered = np.zeros(len(characters), bool)
        for owner, (left, top, right, bottom) in zip(others, self._edges(list(map(self._box_of, others))), strict=True):
            is_covered |= (
                (inner[:, 1] < bottom) & (inner[:, 3] > top) & (inner[:, 0] < right) & (inner[:, 2] > left)
            ) & (ranks < order[owner])
        overprinted = _overlapping(inner, ranks)
        clear, unclear = list[Character](), list[Character]()
        for at, (left, top, right, bottom) in enumerate(boxes.tolist()):
            is_clear = not (is_covered[at] or overprinted[at]) and _fills(self._is_changed[top:bottom, left:right])
            (clear if is_clear else unclear).append(characters[at])
        return clear, unclear

    def _has_annotations(self) -> bool:
        return any(subtype != pdfium_c.FPDF_ANNOT_LINK for subtype in annotation_types(self.page))

    def _box_of(self, owner: int | None) -> Box:
        item = self.objects[owner]
        edges = item.get_bounds()
        while item := item.container:
            edges = item.get_matrix().on_rect(*edges)
        return self._frame.box_from_file(*edges)

    @cached_property
    def _frame(self) -> Frame:
        return Frame.of_pdf_page(self.page.get_bbox(), self.page.get_rotation())

    def _edges(self, boxes: Sequence[Box], margin: int = 0) -> NDArray[np.int64]:
        """`_area` for many boxes at once, as their left, top, right and bottom."""
        size = np.array(self.shown.size)
        starts, ends = np.hsplit(np.array(boxes, float).reshape(-1, 4), 2)
        starts = np.clip(np.floor(starts * size) - margin, 0, size - 1)
        return np.hstack([starts, np.maximum(starts + 1, np.ceil(ends * size) + margin)]).astype(np.int64)

    def _is_legible(self, character: Character) -> bool:
        """Whether the character is no blank, and is large enough and far enough on the page to be read."""
        left, top, right, bottom = character.box
        is_on_the_page = 0 <= left + right <= 2 and 0 <= top + bottom <= 2
        return is_on_the_page and not character.text.isspace() and self._longer_side(character.cell) >= _SMALLEST_TYPE

    def _painted(self, characters: list[Character]) -> Iterator[Character]:
        if not characters:
            return
        texts = self._of_type(pdfium_c.FPDF_PAGEOBJ_TEXT)
        backdrop, shown = self._backdrop, np.asarray(self.shown)
        groups = self._groups(characters)
        for group in groups:
            owners = {each.owner for each in group}
            glyphs = np.asarray(self._draw_only(owners, fill_color=(0, 0, 0, 0)).getchannel("A"))
            red, green, blue = ImageChops.difference(self._draw(without=texts - owners), backdrop).split()
            changed = np.asarray(ImageChops.lighter(ImageChops.lighter(red, green), blue)) >= _FAINTEST
            for each in group:
                area = self._area(each.box, margin=1)
                ink = glyphs[area] > glyphs[area].max() // 2
                is_showing = np.count_nonzero(ink & changed[area]) > _SHOWING * np.count_nonzero(ink)
                if is_showing and _is_unclipped(glyphs[area]) and (len(groups) == 1 or _stands_out(ink, shown[area])):
                    yield each

    def _groups(self, characters: list[Character]) -> list[list[Character]]:
        """The characters, sorted by their text objects into groups within which no two objects overlap.

        Each group is drawn apart from the others. Otherwise a hidden name would pass for visible, by the pixels of
        the label that is printed over it.
        """
        by_owner = defaultdict(list)
        for each in characters:
            by_owner[each.owner].append(each)
        groups: list[list[Character]] = [[] for _ in range(_MOST_OVERPRINTS)]
        taken = np.zeros((len(groups), self.shown.height, self.shown.width), bool)
        for owned in reversed(by_owner.values()):
            areas = [self._area(each.box, margin=-1) for each in owned]  # neighbours may touch
            for group, occupied in zip(groups, taken, strict=True):
                if not any(occupied[area].any() for area in areas):
                    group += owned
                    for area in areas:
                        occupied[area] = True
                    break
        return [group for group in groups if group]

    def _beneath_a_scan(self) -> set[int | None]:
        """The objects that are drawn before pictures which together cover half of the page."""
        uncovered, beneath = math.prod(self.page.get_size()) / 2, set()
        for owner, item in reversed(self.objects.items()):
            if uncovered < 0:
                beneath.add(owner)
            elif item.type == pdfium_c.FPDF_PAGEOBJ_IMAGE:
                uncovered -= area_in_points(item)
        return beneath

    def _scanned(self, words: list[list[Character]]) -> Iterator[Character]:
        """The characters of those words whose print is in the page's pictures, and is not covered."""
        if not (words and (pictures := self._of_type(pdfium_c.FPDF_PAGEOBJ_IMAGE))):
            return
        shown = np.asarray(self.shown.convert("L"))
        scan = shown if self._scale is None else np.asarray(self._draw_only(pictures).convert("L"))
        pieces = [list(self._pieces(word)) for word in words]
        for word, areas, is_on_print in zip(words, pieces, lie_on_print(scan, pieces), strict=True):
            if is_on_print and all(_look_alike(scan[area], shown[area]) for area in areas):
                yield from word

    def _pieces(self, word: list[Character]) -> Iterator[Area]:
        """An OCR layer knows only roughly where each letter is, so a word is judged in pieces of three letters."""
        for start in range(0, len(word), 3):
            piece = word[max(0, min(start, len(word) - 3)) :][:3]
            box = Box.union(each.cell for each in piece)
            if len(piece) == 1:  # a square, since an I fills its own narrow cell
                (x, y), half = box.centre, self._longer_side(box) / 2
                across, down = half / self.shown.width, half / self.shown.height
                box = Box(x - across, y - down, x + across, y + down)
            yield self._area(box)

    def _longer_side(self, box: Box) -> float:
        return max((box.right - box.left) * self.shown.width, (box.bottom - box.top) * self.shown.height)

    def _of_type(self, kind: int) -> set[int | None]:
        return {owner for owner, item in self.objects.items() if item.type == kind}

    def _draw(self, *, without: Collection[int | None], **options: Any) -> Image.Image:
        with self.without(without), closing(self.page.render(self._scale, rev_byteorder=True, **options)) as bitmap:
            pixels: Image.Image = bitmap.to_pil()
            return pixels

    def _draw_only(self, owners: Iterable[int | None], **options: Any) -> Image.Image:
        return self._draw(without=self.objects.keys() - owners, draw_annots=False, may_draw_forms=False, **options)

    def _area(self, box: Box, margin: int = 0) -> Area:
        """The rows and columns of a box: at least one of each."""

        def span(start: float, end: float, size: int) -> slice:
            first = min(max(0, math.floor(start * size) - margin), size - 1)
            return slice(first, max(first + 1, math.ceil(end * size) + margin))

        return span(box.top, box.bottom, self.shown.height), span(box.left, box.right, self.shown.width)


def annotation_types(page: pdfium.PdfPage) -> Iterator[int]:
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        subtype = pdfium_c.FPDFAnnot_GetSubtype(annotation)
        pdfium_c.FPDFPage_CloseAnnot(annotation)
        yield subtype


def _overlapping(edges: NDArray[np.int64], owners: NDArray[np.int64]) -> NDArray[np.bool_]:
    """For each box, whether it overlaps a box of another owner."""
    order = np.argsort(edges[:, 1], kind="stable")
    found = np.zeros(len(edges), bool)
    for start in range(0, len(order), 128):  # in bands from the top, each held against the boxes that reach into it
        band = order[start : start + 128]
        near = np.flatnonzero((edges[:, 3] > edges[band[0], 1]) & (edges[:, 1] < edges[band, 3].max()))
        (left, top, right, bottom), other = edges[band].T[..., None], edges[near].T
        meet = (left < other[2]) & (right > other[0]) & (top < other[3]) & (bottom > other[1])
        found[band] = (meet & (owners[band, None] != owners[near])).any(axis=1)
    return found


def _fills(changed: NDArray[np.bool_]) -> bool:
    """Whether the changed pixels in a glyph's box reach across most of the box, both ways."""
    rows = changed.nonzero()[0]
    if not len(rows):
        return False
    height, width = changed.shape
    is_tall = rows[-1] - rows[0] + 1 >= _SHOWING * (height - 2)
    return bool(is_tall and np.count_nonzero(changed.any(0)) >= _SHOWING * (width - 2))


def _is_unclipped(glyph: Pixels) -> bool:
    """Whether a glyph, drawn alone, reaches across most of its box. The box has a margin of up to two pixels."""
    for axis in (0, 1):
        inked = np.flatnonzero(glyph.any(axis))
        if inked[-1] - inked[0] + 1 < _SHOWING * (glyph.shape[1 - axis] - 4):
            return False
    return True


def _stands_out(ink: NDArray[np.bool_], shown: Pixels) -> bool:
    """Whether a glyph differs from its surroundings. A row of block characters can black out text, as a box does."""
    return bool(ink.all() or np.abs(shown[ink].mean(0) - shown[~ink].mean(0)).max() >= _FAINTEST / 2)


def _look_alike(scan: Pixels, shown: Pixels) -> bool:
    return np.array_equal(scan, shown) or (shown.std() > 0 and np.corrcoef(scan.flat, shown.flat)[0, 1] > _SAME_PRINT)


def area_in_points(picture: pdfium.PdfObject) -> float:
    """A picture is the unit square, stretched by its own matrix and by those of the forms around it."""
    matrix = picture.get_matrix()
    stretch: float = abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return stretch * (area_in_points(picture.container) if picture.container else 1)
