"""Which characters of a PDF page a person can see.

Text can be hidden by a box, a picture, an annotation, its colour, a clip, a layer or the page's edge. One test covers
them all. The page is drawn with and without its text, and a character is visible if its glyph changes the pixels.

The caller holds the lock on PDFium.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum
from functools import cached_property, partial
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from numpy.typing import NDArray
from PIL import Image

from ce_core.model.box import Box
from ce_core.pages.characters import Boxes, Characters, Mask
from ce_core.pages.digital import difference
from ce_core.pages.ink import lie_on_print

Pixels = NDArray[np.uint8]
Rows = NDArray[np.intp]
Area = tuple[slice, slice]
Objects = dict[int, pdfium.PdfObject]

_FAINTEST = 16  # the least difference in colour, of 255, that shows
_SMALLEST_TYPE = 3  # in pixels, which is 1.5 points at 144 dpi
_SPECK = 3  # in pixels. A glyph this small, such as a decimal point, may be drawn just outside its stated box.
_GRID = (np.arange(12) + 0.5) / 12  # where a glyph's box is sampled, both ways
_SHOWING = 0.6  # the share of a glyph's ink that must show, and of its width and height that must not be clipped
_MOST_OVERPRINTS = 8  # each costs two renderings; text beneath so many other texts can't be read
_SAME_PRINT = 0.7  # the correlation of a scanned word with the page as shown; a highlighter leaves it above this
_DEEPEST_FORM = 64  # as deep as PDFium draws
_BARE = {"draw_annots": False, "may_draw_forms": False}


class Visibility(IntEnum):
    HIDDEN = 0  # nothing shows of the character
    PAINTED = 1  # its own glyph shows
    SCANNED = 2  # it belongs to an OCR layer, and the scan shows print in its place


def address(handle: Any) -> int:
    """Identifies one of PDFium's objects. Each call returns a new handle to the same object."""
    return ctypes.addressof(handle.contents) if handle else 0


def is_invisible_text(item: pdfium.PdfObject) -> bool:
    """Whether the object is text that is not meant to be drawn, as OCR programs write it."""
    if item.type != pdfium_c.FPDF_PAGEOBJ_TEXT:
        return False
    mode, colour = pdfium_c.FPDFTextObj_GetTextRenderMode(item.raw), [ctypes.c_uint() for _ in "RGBA"]
    if mode == pdfium_c.FPDF_TEXTRENDERMODE_FILL:
        return bool(pdfium_c.FPDFPageObj_GetFillColor(item.raw, *colour)) and colour[-1].value == 0
    return mode in (pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium_c.FPDF_TEXTRENDERMODE_CLIP)


def objects_of(page: pdfium.PdfPage) -> Objects:
    """Every object of the page, in drawing order and by `address`. Forms are replaced by their contents."""
    items = page.get_objects(max_depth=_DEEPEST_FORM)
    return {address(item.raw): item for item in items if item.type != pdfium_c.FPDF_PAGEOBJ_FORM}


class PageView:
    """A page as a viewer shows it, which can be drawn again with some of its objects switched off.

    Args:
        objects: As `objects_of` gives them.
        shown: The page's pixels in colour or grey, turned as the file says.
        scale: The pixels per point at which `shown` was drawn. None if `shown` is the page's one picture, taken out.
    """

    def __init__(self, page: pdfium.PdfPage, objects: Objects, shown: Image.Image, scale: float | None) -> None:
        self.page, self.objects, self.shown, self._scale = page, objects, shown, scale
        self._texts = self._of_type(pdfium_c.FPDF_PAGEOBJ_TEXT)

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(self.shown if self.shown.mode == "L" else self.shown.convert("L"))

    @cached_property
    def clusters(self) -> dict[int, list[int]]:
        """For each text object that shares one /ActualText with others, all of them. Browsers write syllables so."""
        by_mark = defaultdict(list)
        for owner, item in self.objects.items():
            for index in range(pdfium_c.FPDFPageObj_CountMarks(item.raw) if owner in self._texts else 0):
                mark = pdfium_c.FPDFPageObj_GetMark(item.raw, index)
                if pdfium_c.FPDFPageObjMark_GetParamValueType(mark, b"ActualText"):
                    by_mark[address(mark)].append(owner)
        return {owner: owners for owners in by_mark.values() if len(owners) > 1 for owner in owners}

    @contextmanager
    def without(self, owners: Collection[int]) -> Iterator[None]:
        """Switch these objects off, for drawing and for extracting text."""
        handles = [self.objects[owner].raw for owner in owners]
        for handle in handles:
            pdfium_c.FPDFPageObj_SetIsActive(handle, False)
        try:
            yield
        finally:
            for handle in handles:
                pdfium_c.FPDFPageObj_SetIsActive(handle, True)

    def visibility(self, characters: Characters) -> NDArray[np.intp]:
        """The `Visibility` of each character. A blank draws nothing, and so is hidden."""
        invisible = {owner for owner in self._texts if is_invisible_text(self.objects[owner])}
        is_glyph = characters.are_of(self._texts) & ~characters.is_blank & self._are_legible(characters)
        is_drawn = is_glyph & ~characters.are_of(invisible)
        is_clear = is_drawn.copy()
        is_clear[is_drawn] = self._are_in_the_clear(characters[is_drawn])
        is_painted, is_unclear = is_clear.copy(), is_drawn & ~is_clear
        is_painted[is_unclear] = self._are_painted(characters[is_unclear])
        # PDFium omits a glyph that is printed over its twin, so the rest of a partly hidden text needs the full test.
        is_rest = is_clear & characters.are_of(characters.owners[is_drawn & ~is_painted])
        is_painted[is_rest] = self._are_painted(characters[is_rest])
        found = np.where(is_painted, Visibility.PAINTED, Visibility.HIDDEN)
        # Some OCR programs write invisible text over the scan, and others write ordinary text beneath it.
        claims = np.flatnonzero(is_glyph & ~is_painted & characters.are_of(invisible | self._beneath_a_scan()))
        words = np.split(claims, np.flatnonzero(np.diff(claims) > 1) + 1) if len(claims) else []
        for word in self._scanned(words, characters):
            found[word] = Visibility.SCANNED
        return found

    def without_glyphs(self, boxes: Boxes) -> tuple[Pixels, NDArray[np.intp]]:
        """The page in grey with the glyphs in these boxes erased; and the pixels of any other, as flat indices."""
        is_left = self._is_changed.copy()
        for left, top, right, bottom in zip(*self._edges(boxes, margin=2).T.tolist(), strict=True):
            is_left[top:bottom, left:right] = False
        rest, left_over = self._backdrop.copy(), np.flatnonzero(is_left)
        rest.flat[left_over] = self.grey.flat[left_over]
        return rest, left_over

    @cached_property
    def _backdrop(self) -> Pixels:
        """The page in grey, without its text."""
        return self._in_grey(without=self._texts, grayscale=self.shown.mode == "L")

    @cached_property
    def _is_changed(self) -> Mask:
        """For each pixel, whether the page's text makes it lighter or darker."""
        return difference(self.grey, self._backdrop) >= _FAINTEST

    def _are_in_the_clear(self, characters: Characters) -> Mask:
        """Whether each character plainly shows. This shortcut spares most pages three renderings.

        On a plain ground where no other text lies, a change that reaches across a character's box is its own glyph.
        """
        if not characters:
            return np.zeros(0, bool)
        edges = self._edges(characters.boxes)
        sizes = (edges[:, 2:] - edges[:, :2]).T
        edges += np.outer(sizes.max(axis=0) <= _SPECK, (-1, -1, 1, 1))
        columns, rows = (
            (edges[:, at] + np.outer(_GRID, edges[:, at + 2] - edges[:, at])).astype(np.intp).clip(0, side - 1)
            for at, side in enumerate(self.shown.size)
        )
        samples = rows[:, None] * self.shown.width + columns  # by row, column and character
        changed, ground = self._is_changed.take(samples), self._backdrop.take(samples).reshape(-1, len(edges))
        in_rows, in_columns = changed.any(axis=1), changed.any(axis=0)
        reach = len(_GRID) - in_rows.argmax(axis=0) - in_rows[::-1].argmax(axis=0)
        fills = np.stack([in_columns.sum(axis=0), reach]) / len(_GRID) >= _SHOWING * (sizes - 2) / sizes
        is_plain = (ground.max(axis=0) - ground < _FAINTEST).sum(axis=0, dtype=np.uint8) > _SHOWING * len(ground)
        has_middle = in_columns[len(_GRID) // 3 : -len(_GRID) // 3].any(axis=0)
        return np.asarray(has_middle & fills.all(axis=0) & is_plain & ~_overlapping(edges, characters.owners))

    def _edges(self, boxes: Boxes, margin: int = 0) -> NDArray[np.int64]:
        """The left, top, right and bottom of boxes, in pixels. Each has at least one row and one column."""
        size = np.array(self.shown.size)
        starts = np.clip(np.floor(boxes[:, :2] * size) - margin, 0, size - 1)
        return np.hstack([starts, np.maximum(starts + 1, np.ceil(boxes[:, 2:] * size) + margin)]).astype(np.int64)

    def _areas(self, boxes: Boxes, margin: int = 0) -> list[Area]:
        return [np.s_[top:bottom, left:right] for left, top, right, bottom in self._edges(boxes, margin).tolist()]

    def _are_legible(self, characters: Characters) -> Mask:
        """Whether each character is large enough, and far enough on the page, to be read."""
        boxes, cells = characters.boxes, characters.cells
        is_on_the_page = (np.abs(boxes[:, :2] + boxes[:, 2:] - 1) <= 1).all(axis=1)
        ems = np.array([face.size if face else 0 for face in characters.typefaces]) / self.page.get_width()
        heights = np.maximum(ems * self.shown.width, np.maximum(*((cells[:, 2:] - cells[:, :2]) * self.shown.size).T))
        return np.asarray(is_on_the_page & (heights >= _SMALLEST_TYPE))

    def _are_painted(self, characters: Characters) -> Mask:
        """Whether most of each character's ink shows, in colour."""
        found = np.zeros(len(characters), bool)
        if not characters:
            return found
        edges, groups = self._edges(characters.boxes, margin=1), self._groups(characters)
        draw = partial(self._pixels, (*edges[:, :2].min(axis=0).tolist(), *edges[:, 2:].max(axis=0).tolist()))
        backdrop = draw(without=self._texts)
        for group in groups:
            owners = {each for owner in characters.owners[group].tolist() for each in self.clusters.get(owner, [owner])}
            glyphs = draw(without=self.objects.keys() - owners, fill_color=(0, 0, 0, 0), **_BARE)[..., 3]
            drawn = draw(without=self._texts - owners)
            for at, area in zip(group, self._areas(characters.boxes[group], margin=1), strict=True):
                ink = glyphs[area] > glyphs[area].max() // 2
                changes = difference(drawn[area][ink], backdrop[area][ink]).max(axis=1, initial=0)
                shows = np.count_nonzero(changes >= _FAINTEST) > _SHOWING * len(changes)
                found[at] = shows and _is_unclipped(glyphs[area]) and (len(groups) == 1 or self._stands_out(ink, area))
        return found

    def _stands_out(self, ink: Mask, area: Area) -> bool:
        """Whether a glyph differs from its surroundings. A row of block characters can black out text like a box."""
        shown = self.grey[area]
        return bool(ink.all() or abs(shown[ink].mean() - shown[~ink].mean()) >= _FAINTEST / 2)

    def _groups(self, characters: Characters) -> list[list[int]]:
        """The characters' rows, sorted by their text objects into groups within which no two objects overlap.

        Each group is drawn apart from the others. Otherwise a hidden name would pass for visible, by the pixels of
        the label that is printed over it.
        """
        by_owner = defaultdict(list)
        for at, owner in enumerate(characters.owners.tolist()):
            by_owner[owner].append(at)
        groups: list[list[int]] = [[] for _ in range(_MOST_OVERPRINTS)]
        taken = np.zeros((len(groups), self.shown.height, self.shown.width), bool)
        for owned in reversed(by_owner.values()):
            areas = self._areas(characters.boxes[owned], margin=-1)  # neighbours may touch
            for group, occupied in zip(groups, taken, strict=True):
                if not any(occupied[area].any() for area in areas):
                    group += owned
                    for area in areas:
                        occupied[area] = True
                    break
        return [group for group in groups if group]

    def _beneath_a_scan(self) -> set[int]:
        """The objects that are drawn before pictures which together cover half of the page."""
        uncovered, beneath = math.prod(self.page.get_size()) / 2, set()
        for owner, item in reversed(self.objects.items()):
            if uncovered < 0:
                beneath.add(owner)
            elif item.type == pdfium_c.FPDF_PAGEOBJ_IMAGE:
                uncovered -= area_in_points(item)
        return beneath

    def _scanned(self, words: list[Rows], characters: Characters) -> Iterator[Rows]:
        """The words whose print is in the page's pictures, and is not covered."""
        if not (words and (pictures := self._of_type(pdfium_c.FPDF_PAGEOBJ_IMAGE))):
            return
        shown = scan = self.grey
        if self._scale is not None:
            scan = self._in_grey(without=self.objects.keys() - pictures, **_BARE)
        pieces = [self._areas(np.array([*self._pieces([*map(characters.cell, word)])])) for word in words]
        for word, areas, is_on_print in zip(words, pieces, lie_on_print(scan, pieces), strict=True):
            if is_on_print and all(_look_alike(scan[area], shown[area]) for area in areas):
                yield word

    def _pieces(self, word: list[Box]) -> Iterator[Box]:
        """An OCR layer knows only roughly where each letter is, so a word is judged in pieces of three letters."""
        for start in range(0, len(word), 3):
            piece = word[max(0, min(start, len(word) - 3)) :][:3]
            box = Box.union(piece)
            if len(piece) == 1:  # a square, since an I fills its own narrow cell
                (x, y), half = box.centre, max(box.width * self.shown.width, box.height * self.shown.height) / 2
                across, down = half / self.shown.width, half / self.shown.height
                box = Box(x - across, y - down, x + across, y + down)
            yield box

    def _of_type(self, kind: int) -> set[int]:
        return {owner for owner, item in self.objects.items() if item.type == kind}

    def _in_grey(self, *, without: Collection[int], **options: Any) -> Pixels:
        with self.without(without), closing(self.page.render(self._scale, **options)) as bitmap:
            return np.ascontiguousarray(bitmap.to_numpy() if bitmap.mode == "L" else bitmap.to_pil().convert("L"))

    def _pixels(self, edges: Sequence[int], *, without: Collection[int], **options: Any) -> Pixels:
        """The page in colour, of which only the part within these edges is drawn. The rest takes no memory."""
        (left, top, right, bottom), (width, height) = edges, self.shown.size
        margins = left, max(0, height - bottom), max(0, width - right), top
        crop = [(each - 0.5) / (self._scale or 1) for each in margins]  # pypdfium2 rounds up
        with self.without(without), closing(self.page.render(self._scale, crop=crop, **options)) as bitmap:
            part = bitmap.to_numpy()
            pixels = np.zeros((height, width, part.shape[2]), np.uint8)
            pixels[top:bottom, left:right] = part
            return pixels


def annotations_of(page: pdfium.PdfPage) -> Iterator[Any]:
    """PDFium's handles, each of which is open until the next is taken."""
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        try:
            yield annotation
        finally:
            pdfium_c.FPDFPage_CloseAnnot(annotation)


def _overlapping(edges: NDArray[np.int64], owners: NDArray[np.int64]) -> Mask:
    """For each box, whether a box of another owner reaches into its middle. Kerned letters overlap at their rims."""
    rims = np.stack([(edges[:, 2] - edges[:, 0]) // 3, (edges[:, 3] - edges[:, 1]) > 2], axis=1)
    middles, order = edges + np.hstack([rims, -rims]), np.argsort(edges[:, 1], kind="stable")
    found = np.zeros(len(edges), bool)
    for start in range(0, len(order), 128):  # in bands from the top, each held against the boxes that reach into it
        band = order[start : start + 128]
        near = np.flatnonzero((edges[:, 3] > edges[band[0], 1]) & (edges[:, 1] < edges[band, 3].max()))
        (left, top, right, bottom), other = middles[band].T[..., None], edges[near].T
        meet = (left < other[2]) & (right > other[0]) & (top < other[3]) & (bottom > other[1])
        found[band] = (meet & (owners[band, None] != owners[near])).any(axis=1)
    return found


def _is_unclipped(glyph: Pixels) -> bool:
    """Whether a glyph, drawn alone, reaches across most of its box. The box has a margin of up to two pixels."""
    for axis in (0, 1):
        inked = np.flatnonzero(glyph.any(axis))
        if inked[-1] - inked[0] + 1 < _SHOWING * (glyph.shape[1 - axis] - 4):
            return False
    return True


def _look_alike(scan: Pixels, shown: Pixels) -> bool:
    return np.array_equal(scan, shown) or (shown.std() > 0 and np.corrcoef(scan.flat, shown.flat)[0, 1] > _SAME_PRINT)


def area_in_points(picture: pdfium.PdfObject) -> float:
    """A picture is the unit square, stretched by its own matrix and by those of the forms around it."""
    matrix = picture.get_matrix()
    stretch: float = abs(matrix.a * matrix.d - matrix.b * matrix.c)
    return stretch * (area_in_points(picture.container) if picture.container else 1)
