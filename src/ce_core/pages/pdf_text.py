"""A PDF page's own text, without the part that a viewer hides. The caller holds the lock on PDFium."""

import cmath
import ctypes
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain, count, groupby, repeat, starmap
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from numpy.typing import NDArray

from ce_core.model.box import Box, Placed
from ce_core.model.text import ILLEGIBLE, UNSPACED, one_line
from ce_core.pages.characters import Boxes, Characters, Shape, Typeface
from ce_core.pages.image import Frame
from ce_core.pages.visibility import PageView, Visibility, address

_BROKEN_WORD = 2, 0xFFFE  # PDFium joins a word that is broken across lines, and leaves one of these for the hyphen
_TALL_LETTER = 0.68  # in ems
_WEIGHTS = (
    (re.compile(r"bold|black|heavy|demi|[-,]bd|cmbx|simhei", re.I), 700),
    (re.compile(r"medi", re.I), 500),
    (re.compile(r"regular|roman|light|book", re.I), 400),
)
_ITALIC, _ITALIC_FLAG = re.compile(r"ital|obli|[-,]it\b", re.I), 1 << 6


class Judged(NamedTuple):
    """Every character of a page in reading order, and the `Visibility` of each."""

    characters: Characters
    visibility: NDArray[np.intp]


def judged_characters(view: PageView, frame: Frame) -> Judged:
    characters = _characters(view, frame)
    judged = Judged(characters, view.visibility(characters))
    visible = set(characters.owners[judged.visibility != Visibility.HIDDEN].tolist())
    hidden = set(characters.owners[~characters.is_blank].tolist()) & view.objects.keys() - visible
    if not hidden:
        return judged
    # Where a character is printed twice in one place, PDFium lists only the first, which may be the hidden one.
    with view.without(hidden), _moved_away([view.objects[owner] for owner in hidden]):
        rest = _characters(view, frame)
    if _glyphs_in(rest) <= _glyphs_in(characters):
        return judged
    unseen = characters[characters.are_of(hidden)]
    return Judged(rest + unseen, np.append(view.visibility(rest), [Visibility.HIDDEN] * len(unseen)))


def _glyphs_in(characters: Characters) -> set[tuple[Any, ...]]:
    glyphs = characters[~characters.is_blank]
    return set(zip(glyphs.texts, glyphs.owners.tolist(), *glyphs.boxes.T.tolist(), strict=True))


@contextmanager
def _moved_away(texts: list[pdfium.PdfObject]) -> Iterator[None]:
    """Move text far off the page. Switching it off is not enough: PDFium would still drop other text as its copy."""
    matrices = [text.get_matrix() for text in texts]
    for text, matrix in zip(texts, matrices, strict=True):
        text.set_matrix(matrix.translate(100_000, 100_000))
    try:
        yield
    finally:
        for text, matrix in zip(texts, matrices, strict=True):
            text.set_matrix(matrix)


def painted_characters(judged: Judged) -> Characters | None:
    """The characters whose own glyphs show. A hidden letter or digit leaves an empty text, and all else a blank.

    None for a scan, and if no glyph shows.
    """
    characters, is_painted = judged.characters, judged.visibility == Visibility.PAINTED
    if Visibility.SCANNED in judged.visibility or not is_painted.any():
        return None
    texts, typefaces = characters.texts.copy(), characters.typefaces.copy()
    texts[~is_painted] = ["" if text.isalnum() else " " for text in texts[~is_painted]]
    typefaces[~is_painted] = None
    return replace(characters, texts=texts, typefaces=typefaces)


def visible_text(judged: Judged) -> tuple[str | None, tuple[Placed, ...]]:
    """The text that shows, and the box of each of its words."""
    characters, is_hidden = judged.characters, (judged.visibility == Visibility.HIDDEN).tolist()
    text, gap, boxes = "", "", []
    for is_gap, run in groupby(range(len(characters)), is_hidden.__getitem__):
        if is_gap:
            gap = _joined(characters, run)
            gap = gap if gap.isspace() else "\n" if "\n" in gap else " "
            continue
        text += gap if text else ""
        for word in _words(characters, run):
            start, text = len(text), text + _joined(characters, word)
            boxes.append(Placed(start, len(text), Box.union(map(characters.box, word))))
    return text or None, tuple(boxes)


@cache
def _quick(name: str) -> Any:
    """One of PDFium's functions, with plain numbers for its pointers. It keeps the GIL, and is much quicker."""
    function = getattr(pdfium_c, name)
    result = ctypes.c_size_t if issubclass(function.restype, ctypes._Pointer) else function.restype  # null is 0
    plain = (ctypes.c_void_p if issubclass(kind, ctypes._Pointer) else kind for kind in function.argtypes)
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result, *plain))


def _returned(name: str, layer: int, indices: Sequence[int]) -> list[Any]:
    """What a function of PDFium returns for each of these characters."""
    return list(map(_quick(name), repeat(layer), indices))


def _written(name: str, layer: int, indices: Sequence[int], kind: type, width: int) -> NDArray[Any]:
    """The `width` numbers that a function of PDFium writes through its pointers, in a row for each character."""
    rows: NDArray[Any] = np.zeros((len(indices), width), kind)
    pointers = (
        count(rows.ctypes.data + at * rows.itemsize, rows.strides[0]) for at in range(len(_quick(name).argtypes) - 2)
    )
    list(map(_quick(name), repeat(layer), indices, *pointers))
    return rows


def _characters(view: PageView, frame: Frame) -> Characters:
    """Read one character at a time, since PDFium's call for the whole text drops the line breaks of turned text."""
    with closing(_upright_text(view.page)) as text_page:
        layer, indices = address(text_page.raw), range(text_page.count_chars())
        codes = _returned("FPDFText_GetUnicode", layer, indices)
        texts = [chr(code) if 31 < code < 0xFFFE else _special(text_page, at, code) for at, code in enumerate(codes)]
        owners = _returned("FPDFText_GetTextObject", layer, indices)
        boxes = _written("FPDFText_GetCharBox", layer, indices, np.float64, 4)[:, [0, 2, 1, 3]]
        cells = _written("FPDFText_GetLooseCharBox", layer, indices, np.float32, 4)
        origins = _written("FPDFText_GetCharOrigin", layer, indices, np.float64, 2)
        sizes = boxes[:, 2:] - boxes[:, :2]
        faces, fonts = _typefaces(layer, owners, np.maximum(*sizes.T), view.page.get_rotation())

    # The letters of a ligature start at one point, and share its box or have equal parts of it.
    is_blank = ~np.fromiter(map(str.strip, texts), bool)
    is_a_part = (np.abs(np.diff([*origins.T, *sizes.T, owners])) < 0.001).all(axis=0)
    goes_on = is_a_part & ~is_blank[1:] & ~is_blank[:-1]
    for at in np.flatnonzero(is_a_part & (is_blank[1:] != is_blank[:-1])).tolist():  # a blank's part is ink too
        pair = boxes[at : at + 2]
        pair[:] = cells[at : at + 2] = *pair[:, :2].min(axis=0), *pair[:, 2:].max(axis=0)
    firsts = np.arange(len(texts))
    for at in np.flatnonzero(goes_on).tolist():
        first = firsts[at + 1] = firsts[at]
        texts[first], texts[at + 1] = texts[first] + texts[at + 1], ""
    rows = np.repeat(firsts, [2 if text == "-\n" else bool(text) for text in texts])
    texts = [texts[at] for at in rows.tolist()]
    for at in np.flatnonzero(np.diff(rows) == 0).tolist():  # a broken word's hyphen and line break get a row each
        texts[at : at + 2] = "-", "\n"
    zero = np.array(frame.from_file(0, 0))
    to_page = np.array([frame.from_file(1, 0), frame.from_file(0, 1)]) - zero

    def on_page(rectangles: NDArray[Any]) -> Boxes:
        one, other = rectangles[:, :2] @ to_page + zero, rectangles[:, 2:] @ to_page + zero
        lows, highs, parts = np.minimum(one, other), np.maximum(one, other), np.flatnonzero(goes_on) + 1
        np.minimum.at(lows, firsts[parts], lows[parts])
        np.maximum.at(highs, firsts[parts], highs[parts])
        return np.hstack([lows, highs])[rows]

    owners = [owners[at] for at in rows.tolist()]
    typefaces = np.fromiter(map(faces.get, owners), object)
    bounds = _in_glyph_space((boxes - np.tile(origins, 2))[rows], typefaces, view.page.get_rotation())
    shape = cache(lambda font, text, bounds: Shape(text, bounds, _outline(font, text)))
    shapes = np.fromiter(map(shape, map(fonts.get, owners), texts, bounds), object)
    places = on_page(boxes), on_page(cells), origins[rows] @ to_page + zero
    found = Characters(np.array(texts, object), *places, np.array(owners, np.int64), typefaces, shapes)
    return _with_whole_clusters(found, view, frame) if view.clusters else found


def _in_glyph_space(boxes: NDArray[np.float64], typefaces: NDArray[np.object_], rotation: int) -> list[bytes]:
    """Each glyph's bounds about its origin, in thousandths of an em. They are the same at any size, width or turn."""
    measures = ((face.size, face.width, face.angle) if face else (1, 1, 0) for face in typefaces)
    sizes, widths, angles = np.fromiter(chain.from_iterable(measures), float).reshape(-1, 3).T
    corners = (boxes[:, ::2] + 1j * boxes[:, 1::2]).T * np.exp(1j * np.radians(angles - rotation))
    edges = [pick(*side) for side in (corners.real / widths, corners.imag / sizes) for pick in (np.minimum, np.maximum)]
    return list(np.rint(1000 * np.stack(edges, axis=1) + 0.1).astype(np.int32).view("V16").ravel().tolist())


def _special(layer: pdfium.PdfTextPage, index: int, code: int) -> str:
    """The text for a control code. Where a font has no text for a glyph, PDFium gives the glyph's number instead."""
    if code in _BROKEN_WORD and pdfium_c.FPDFText_IsHyphen(layer, index):
        return "-\n"
    if code < 32 and pdfium_c.FPDFText_HasUnicodeMapError(layer, index):
        return ILLEGIBLE
    return "" if code == ord("\r") else chr(min(code, 0x10FFFF))


def _outline(font: int | None, text: str) -> bytes | None:
    """A fingerprint of the outline that a font has for a text: its number of points, and three of them."""
    path = font and len(text) == 1 and _quick("FPDFFont_GetGlyphPath")(font, ord(text), 1)
    if not path:
        return None
    points, length = (ctypes.c_float * 6)(), _quick("FPDFGlyphPath_CountGlyphSegments")(path)
    for at in range(3):
        segment = _quick("FPDFGlyphPath_GetGlyphPathSegment")(path, at * length // 3)
        _quick("FPDFPathSegment_GetPoint")(segment, ctypes.byref(points, 8 * at), ctypes.byref(points, 8 * at + 4))
    return bytes(points) + b"%d" % length


def _with_whole_clusters(characters: Characters, view: PageView, frame: Frame) -> Characters:
    """PDFium puts a cluster's text in the box of its first object alone, and at the end of a line may repeat it."""
    texts, lasts = defaultdict[int, str](str), {}
    for at in np.flatnonzero(characters.are_of(view.clusters) & ~characters.is_blank).tolist():
        owner = int(characters.owners[at])
        texts[owner] += characters.texts[at]
        lasts[owner] = at
    repeats = set()
    for owner, at in lasts.items():
        for other in view.clusters[owner] if owner not in repeats else ():
            cell, box = characters.cell(at), frame.box_from_file(*_bounds_of(view.objects[other]))
            is_near = cell.top - box.height < box.centre[1] < cell.bottom + box.height
            if other != owner and is_near and texts.get(other) in (None, texts[owner]):
                characters.boxes[at] = Box.union([characters.box(at), box])
                characters.cells[at] = Box.union([cell, box])
                repeats.add(other)
    return characters[~characters.are_of(repeats)]


def _bounds_of(item: pdfium.PdfObject) -> tuple[float, float, float, float]:
    """In the file's coordinates, even for an object within forms."""
    edges: tuple[float, float, float, float] = item.get_bounds()
    while item := item.container:
        edges = item.get_matrix().on_rect(*edges)
    return edges


def _typefaces(
    layer: int, owners: Sequence[int], extents: NDArray[np.float64], rotation: int
) -> tuple[dict[int, Typeface], dict[int, int]]:
    """Each text object's typeface, and the address of its font. `extents` are the longer sides of the glyphs."""
    # A blank that PDFium inferred may have an owner, but has no extent and a false matrix.
    indices: dict[int, int] = {owners[at]: at for at in np.argsort(extents).tolist() if owners[at]}
    fonts = dict(zip(indices, map(_quick("FPDFTextObj_GetFont"), indices), strict=True))
    named = {font: _font(ctypes.cast(font, pdfium_c.FPDF_FONT)) for font in set(fonts.values())}
    settings = zip(
        map(named.get, fonts.values()),
        _returned("FPDFText_GetFontSize", layer, chosen := list(indices.values())),
        map(tuple, _written("FPDFText_GetMatrix", layer, chosen, np.float32, 6)[:, :4].tolist()),
        (_written("FPDFText_GetFillColor", layer, chosen, np.uint32, 4) @ (1 << 16, 1 << 8, 1, 0)).tolist(),
        map(_quick("FPDFTextObj_GetTextRenderMode"), indices),
        repeat(rotation),
    )
    faces = dict(zip(indices, starmap(cache(_typeface), settings), strict=True))
    # A Type 3 font has a /FontMatrix of its own, which PDFium does not tell. So its glyphs must show its size.
    for font in (font for font, each in named.items() if each.is_type_3):
        chosen = [at for at, owner in enumerate(owners) if fonts.get(owner) == font]
        tall = np.percentile(extents[chosen] / [faces[owners[at]].size for at in chosen], 85)
        factor, leeway = float(tall) / _TALL_LETTER, 1.6 if len(chosen) > 8 else 5
        for owner, face in faces.items():
            is_a_dot = factor < 1 and face.size * factor < 4  # a font may have nothing but points or bullets
            if fonts[owner] == font and not (is_a_dot or 1 / leeway < factor < leeway):
                faces[owner] = face._replace(size=face.size * factor, width=face.width * factor)
    return faces, fonts


class _Font(NamedTuple):
    name: str
    weight: int
    is_italic: bool
    is_type_3: bool


def _typeface(font: _Font, size: float, matrix: tuple[float, ...], colour: int, mode: int, rotation: int) -> Typeface:
    along, up = complex(*matrix[:2]) * size or 1, complex(*matrix[2:]) * size
    slant = up / along * abs(along)  # its real part leans along the line, and its imaginary part is the height
    # A font that has no bold or italic of its own is outlined or slanted.
    return Typeface(
        font=font.name,
        size=max(0.001, round(abs(slant.imag), 3)),
        width=max(0.001, round(abs(along), 3)),
        angle=round(rotation - math.degrees(cmath.phase(along))) % 360,
        weight=700 if mode == pdfium_c.FPDF_TEXTRENDERMODE_FILL_STROKE else font.weight,
        is_italic=font.is_italic or abs(slant.real) > 0.1 * abs(slant.imag),
        colour=colour,
    )


def _font(font: Any) -> _Font:
    """Many files state a font's weight in its name alone."""
    buffer, length = ctypes.create_string_buffer(256), ctypes.c_size_t()
    pdfium_c.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    pdfium_c.FPDFFont_GetFontData(font, None, 0, length)
    name, flags = one_line(buffer.value.decode(errors="replace")), max(0, pdfium_c.FPDFFont_GetFlags(font))
    family = name.rpartition("+")[2]
    weight = next((weight for pattern, weight in _WEIGHTS if pattern.search(family)), None)
    weight = weight or (700 if pdfium_c.FPDFFont_GetWeight(font) >= 600 else 400)
    is_type_3 = not length.value and pdfium_c.FPDFFont_GetIsEmbedded(font) == 1  # embedded, yet without a program
    return _Font(f"{name}/{length.value}", weight, bool(flags & _ITALIC_FLAG or _ITALIC.search(family)), is_type_3)


def _words(characters: Characters, rows: Iterable[int]) -> Iterator[list[int]]:
    """In scripts without blanks, each character is a word."""
    for is_unspaced, run in groupby(rows, lambda at: bool(UNSPACED.match(characters.texts.item(at)))):
        word = list(run)
        yield from ([each] for each in word) if is_unspaced else [word]


def _joined(characters: Characters, rows: Iterable[int]) -> str:
    """PDFium gives a character beyond U+FFFF as two surrogates."""
    return "".join(characters.texts[at] for at in rows).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _upright_text(page: pdfium.PdfPage) -> pdfium.PdfTextPage:
    """PDFium orders lines as they are shown, so for a moment the page is turned the way that most of its text runs."""
    layer, rotation = page.get_textpage(), page.get_rotation()
    angles = _returned("FPDFText_GetCharAngle", address(layer.raw), range(0, layer.count_chars(), 7))
    turns = Counter(-round(2 * angle / math.pi) % 4 for angle in angles or [0]).most_common(1)[0][0]
    if 90 * turns == rotation:
        return layer
    layer.close()
    page.set_rotation(90 * turns)
    try:
        return page.get_textpage()
    finally:
        page.set_rotation(rotation)
