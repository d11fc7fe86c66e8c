"""A PDF page's own text, without the part that a viewer hides. The caller holds the lock on PDFium."""

import cmath
import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.model.box import Box, Placed
from ce_core.model.text import UNSPACED, one_line
from ce_core.pages.digital import Character, Typeface
from ce_core.pages.image import Frame
from ce_core.pages.visibility import PageView, Visibility, address

Judged = tuple[Character, Visibility]

# PDFium joins a word that is broken across lines, and leaves a marker in place of the hyphen.
_PLAIN = str.maketrans({"\r": "", "\x02": "-\n", "\ufffe": "-\n"})
_WEIGHTS = (
    (re.compile(r"bold|black|heavy|demi|[-,]bd|cmbx|simhei", re.I), 700),
    (re.compile(r"medi", re.I), 500),
    (re.compile(r"regular|roman|light|book", re.I), 400),
)
_ITALIC, _ITALIC_FLAG = re.compile(r"ital|obli|[-,]it\b", re.I), 1 << 6


def judged_characters(view: PageView, frame: Frame) -> list[Judged]:
    """Every character of the page in reading order, each with its visibility."""
    characters = _characters(view.page, frame)
    judged = list(zip(characters, view.visibility(characters), strict=True))
    visible = {each.owner for each, visibility in judged if visibility is not Visibility.HIDDEN}
    hidden = {each.owner for each in characters if not each.text.isspace()} & view.objects.keys() - visible
    if not hidden:
        return judged
    # Where a character is printed twice in one place, PDFium lists only the first, which may be the hidden one.
    with view.without(hidden), _moved_away([view.objects[owner] for owner in hidden]):
        rest = _characters(view.page, frame)
    if {each for each in rest if not each.text.isspace()} <= set(characters):
        return judged
    return [*zip(rest, view.visibility(rest), strict=True), *(pair for pair in judged if pair[0].owner in hidden)]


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


def painted_characters(judged: Sequence[Judged]) -> list[Character]:
    """The characters whose own glyphs show, with a blank in place of each of the others. Empty for a scan."""
    if any(visibility is Visibility.SCANNED for _, visibility in judged):
        return []
    return [each if seen is Visibility.PAINTED else each._replace(text=" ", typeface=None) for each, seen in judged]


def visible_text(judged: Sequence[Judged]) -> tuple[str | None, tuple[Placed, ...]]:
    """The text that shows, and the box of each of its words."""
    text, gap, boxes = "", "", []
    for is_gap, run in groupby(judged, lambda pair: pair[1] is Visibility.HIDDEN):
        characters = [character for character, _ in run]
        if is_gap:
            gap = _joined(characters)
            gap = gap if gap.isspace() else "\n" if "\n" in gap else " "
            continue
        text += gap if text else ""
        for word in _words(characters):
            start, text = len(text), text + _joined(word)
            boxes.append(Placed(start, len(text), Box.union(each.box for each in word)))
    return text or None, tuple(boxes)


def _characters(page: pdfium.PdfPage, frame: Frame) -> list[Character]:
    """Read one character at a time, since PDFium's call for the whole text drops the line breaks of turned text."""
    a, b, c, d = (ctypes.c_double() for _ in range(4))
    cell, places, found = pdfium_c.FS_RECTF(), [], []
    typefaces: dict[int | None, Typeface | None] = {None: None}
    fonts: dict[int | None, tuple[str, int, bool]] = {}
    with closing(_upright_text(page)) as text_page:
        layer = text_page.raw
        for index in range(text_page.count_chars()):
            pdfium_c.FPDFText_GetCharBox(layer, index, a, b, c, d)
            pdfium_c.FPDFText_GetLooseCharBox(layer, index, cell)
            corners = a.value, c.value, b.value, d.value, cell.left, cell.bottom, cell.right, cell.top
            pdfium_c.FPDFText_GetCharOrigin(layer, index, a, b)
            places.append((*corners, a.value, b.value))
            owner = address(pdfium_c.FPDFText_GetTextObject(layer, index))
            if owner not in typefaces:
                typefaces[owner] = _typeface(layer, index, page.get_rotation(), fonts)
            found.append((chr(min(pdfium_c.FPDFText_GetUnicode(layer, index), 0x10FFFF)), owner))
    zero = np.array(frame.from_file(0, 0))
    points = np.reshape(places, (-1, 5, 2)) @ (np.array([frame.from_file(1, 0), frame.from_file(0, 1)]) - zero) + zero
    boxes, cells = (np.sort(points[:, at : at + 2], axis=1).reshape(-1, 4).tolist() for at in (0, 2))
    return [
        Character(text, Box(*box), Box(*cell), (x, y), owner, typefaces[owner])
        for (code, owner), box, cell, (x, y) in zip(found, boxes, cells, points[:, 4].tolist(), strict=True)
        for text in code.translate(_PLAIN)
    ]


def _typeface(layer: Any, index: int, rotation: int, fonts: dict[int | None, tuple[str, int, bool]]) -> Typeface:
    """The typeface of one character's text object. `fonts` keeps what `_font` has found."""
    item, matrix = pdfium_c.FPDFText_GetTextObject(layer, index), pdfium_c.FS_MATRIX()
    font = pdfium_c.FPDFTextObj_GetFont(item)
    name, weight, is_italic = fonts.get(address(font)) or fonts.setdefault(address(font), _font(font))
    pdfium_c.FPDFText_GetMatrix(layer, index, matrix)
    size = pdfium_c.FPDFText_GetFontSize(layer, index)
    along, up = complex(matrix.a, matrix.b) * size or 1, complex(matrix.c, matrix.d) * size
    slant = up / along * abs(along)  # its real part leans along the line, and its imaginary part is the height
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    pdfium_c.FPDFText_GetFillColor(layer, index, red, green, blue, alpha)
    # A font that has no bold or italic of its own is outlined or slanted.
    is_outlined = pdfium_c.FPDFTextObj_GetTextRenderMode(item) == pdfium_c.FPDF_TEXTRENDERMODE_FILL_STROKE
    return Typeface(
        font=name,
        size=max(0.1, round(abs(slant.imag), 3)),
        width=max(0.1, round(abs(along), 3)),
        angle=round(rotation - math.degrees(cmath.phase(along))) % 360,
        weight=700 if is_outlined else weight,
        is_italic=is_italic or abs(slant.real) > 0.1 * abs(slant.imag),
        colour=red.value << 16 | green.value << 8 | blue.value,
    )


def _font(font: Any) -> tuple[str, int, bool]:
    """A font's name, its weight, and whether it is italic. Many files state the weight in the name alone."""
    buffer, length = ctypes.create_string_buffer(256), ctypes.c_size_t()
    pdfium_c.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    pdfium_c.FPDFFont_GetFontData(font, None, 0, length)
    name, flags = one_line(buffer.value.decode(errors="replace")), max(0, pdfium_c.FPDFFont_GetFlags(font))
    family = name.rpartition("+")[2]
    weight = next((weight for pattern, weight in _WEIGHTS if pattern.search(family)), None)
    weight = weight or (700 if pdfium_c.FPDFFont_GetWeight(font) >= 600 else 400)
    return f"{name}/{length.value}", weight, bool(flags & _ITALIC_FLAG or _ITALIC.search(family))


def _words(characters: list[Character]) -> Iterator[list[Character]]:
    """In scripts without blanks, each character is a word."""
    for is_unspaced, run in groupby(characters, lambda character: bool(UNSPACED.match(character.text))):
        word = list(run)
        yield from ([each] for each in word) if is_unspaced else [word]


def _joined(characters: list[Character]) -> str:
    """PDFium gives a character beyond U+FFFF as two surrogates."""
    return "".join(each.text for each in characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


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
