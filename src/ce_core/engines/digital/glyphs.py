"""A page's visible characters as glyphs: each with its text in ordinary letters, and its place on its line.

Lengths are in points, and are measured along and across the direction of writing, so a turned page is like any other.
"""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress
from operator import attrgetter

import numpy as np
import regex
from numpy.typing import NDArray

from ce_core.model.box import Box
from ce_core.model.text import CROSSED, ILLEGIBLE, TICKED, UNTICKED
from ce_core.pages.characters import Shape, Typeface
from ce_core.pages.digital import DigitalPage

_LIGATURE = regex.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")  # with Arabic's joined forms, and Han radicals
_LAM_ALEF_REVERSED = regex.compile("^([\u0622\u0623\u0625\u0627])(\u0644)$")  # PDFium reverses a ligature's letters
_MEANINGLESS = regex.compile(r"[\p{Cc}\p{Co}\p{Cn}\p{Cs}]")
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", strict=True)
)
# Symbol fonts have codes of their own. These are the bullets and tick boxes that word processors and forms use.
_SYMBOLS = {
    "wingdings2": {0x50: "✓", 0x4F: "✗", 0x52: TICKED, 0x53: CROSSED, 0x54: CROSSED, 0xA3: UNTICKED, 0x97: "•"},
    "wingdings": {0x6C: "●", 0x6E: "■", 0x75: "◆", 0x76: "◆", 0x9F: "•", 0xA7: "▪", 0xD8: "➢", 0xFB: "✗", 0xFC: "✓"}
    | {0x6F: UNTICKED, 0x71: UNTICKED, 0xA8: UNTICKED, 0x78: CROSSED, 0xFD: CROSSED, 0xFE: TICKED},
    "symbol": {code: chr(code) for code in b"!%&()+,./0123456789:;<=>?[]_{|}"}
    | dict(zip(b"abcdefghiklmnopqrstuwxyzDFGLPQSWXY", "αβχδεφγηικλµνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ", strict=True))
    | dict(
        zip(bytes.fromhex("2da2a3a5acaeb0b1b3b4b7b8b9bbd2d3d4d6d7e2e3e4e5"), "−′≤∞←→°±≥×•÷≠≈®©™√·®©™∑", strict=True)
    ),
}


@dataclass(slots=True)
class Glyph:
    """One printed shape, and the text that the file gives for it. A ligature's text has several letters.

    Attributes:
        row: Its row in the page's characters. None for a sign that is drawn, and for a word in a picture.
        run: Counts the words of PDFium's own text of the page, and so gives their order in the file.
        follows_a_blank: The file itself has a blank before it, and not only PDFium's guess.
        has_known_width: PDFium widens a glyph to its ink, so an italic f or slanting text seems to touch the next word.
        finding: What the print says of its text, as a `fonts.Finding`.
    """

    text: str
    left: float
    right: float
    baseline: float
    typeface: Typeface
    row: int | None = None
    shape: Shape | None = None
    run: int = -1
    follows_a_blank: bool = False
    has_known_width: bool = False
    finding: int = 0


def glyphs_of(page: DigitalPage) -> list[Glyph]:
    """The glyphs in the file's order. One that is printed several times for bold is given once."""
    everything = page.characters
    rows, is_gap = np.flatnonzero(everything.has_typeface), ~everything.has_typeface
    has_area = (everything.cells[:, 2] > everything.cells[:, 0]) & (everything.cells[:, 3] > everything.cells[:, 1])
    follows_a_blank = np.diff(np.cumsum(is_gap & (everything.owners != 0) & has_area)[rows], prepend=0) > 0
    characters = everything[rows]
    faces = characters.typefaces
    texts = list(map(_legible, characters.texts, map(attrgetter("font"), faces)))
    angles, sizes = (np.fromiter(map(attrgetter(name), faces), float) for name in ("angle", "size"))
    cos, sin = np.cos(np.radians(angles)), np.sin(np.radians(angles))
    cells, boxes = characters.cells * (page.size * 2), characters.boxes * (page.size * 2)
    x, y = (characters.origins * page.size).T
    ends = np.sort(cells[:, ::2] * cos[:, None]) + np.sort(cells[:, 1::2] * sin[:, None])
    starts, rights, baselines = x * cos + y * sin, ends[:, 1], y * cos - x * sin
    lefts = np.where(ends[:, 0] > starts + sizes, ends[:, 0], starts)  # all the words of an /ActualText have one origin
    middles = ((boxes[:, 0] + boxes[:, 2]) * cos + (boxes[:, 1] + boxes[:, 3]) * sin) / 2
    far_side = np.arange(len(rows)), (angles.astype(int) // 90 + 2) % 4
    overhangs = (np.abs(characters.cells - characters.boxes)[far_side] < 1e-5) & list(map(str.isascii, texts))
    has_known_width = ~overhangs & (angles % 90 == 0)
    places = lefts, np.maximum(lefts, rights), baselines
    columns = *places, faces, rows, characters.shapes, np.cumsum(is_gap)[rows], follows_a_blank, has_known_width
    glyphs = list(map(Glyph, texts, *(column.tolist() for column in columns)))
    firsts = _first_prints(texts, lefts, rights, baselines, sizes)
    is_kept = firsts == np.arange(len(firsts))
    for at in set(firsts[~is_kept].tolist()):
        glyphs[at].typeface = faces[at]._replace(weight=700)
    # TeX prints an accent as a glyph of its own, and so do fonts for a vowel sign. It joins the letter under it.
    is_accent = is_kept & list(map(_is_an_accent, texts))
    for at in np.flatnonzero(is_accent).tolist():
        distances = np.abs(baselines - baselines[at]) / sizes
        is_under = (lefts < middles[at]) & (middles[at] < rights) & (distances < 0.55) & (angles == angles[at])
        if len(under := np.flatnonzero(is_under & is_kept & ~is_accent)):
            _put_on(glyphs[under[distances[under].argmin()]], glyphs[at])
            is_kept[at] = False
    return list(compress(glyphs, is_kept.tolist()))


@lru_cache(maxsize=50_000)
def _is_an_accent(text: str) -> bool:
    return text in _ACCENTS or unicodedata.category(text[0]) == "Mn"


def _put_on(letter: Glyph, accent: Glyph) -> None:
    letter.text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + _ACCENTS.get(accent.text, accent.text))
    if letter.shape and accent.shape:
        letter.shape = Shape(letter.text, letter.shape.bounds + accent.shape.bounds, letter.shape.outline)


def _first_prints(texts: Sequence[str], *measures: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each glyph, the index of the first glyph with the same text in nearly the same place."""
    (lefts, rights, baselines, sizes), codes = measures, np.fromiter(map(hash, texts), np.int64)
    firsts, reach = np.arange(len(texts)), np.minimum(rights - lefts, sizes / 2) / 3
    for shift in 0, 0.5:  # baselines an eighth of an em apart share a band in one of the two rounds
        bands = np.floor(4 * baselines / sizes + shift)
        order = np.lexsort((lefts, bands, codes))
        is_same = (
            (np.diff(codes[order]) == 0) & (np.diff(bands[order]) == 0) & (np.diff(lefts[order]) < reach[order[1:]])
        )
        is_new = np.append(True, ~is_same | (np.abs(np.diff(baselines[order])) > sizes[order[1:]] / 8))
        firsts[order] = np.minimum.reduceat(firsts[order], np.flatnonzero(is_new))[np.cumsum(is_new) - 1]
    return firsts[firsts]


@cache
def direction(angle: int) -> tuple[float, float]:
    """The cosine and sine of an angle in degrees."""
    return math.cos(math.radians(angle)), math.sin(math.radians(angle))


def upright(box: Box, page: DigitalPage, angle: int) -> tuple[float, float, float, float]:
    """A box's left, top, right and bottom in points, with the page turned so that text at `angle` is level."""
    (cos, sin), (width, height) = direction(angle), page.size
    corners = (box.left * width, box.top * height), (box.right * width, box.bottom * height)
    left, right = sorted(x * cos + y * sin for x, y in corners)
    top, bottom = sorted(y * cos - x * sin for x, y in corners)
    return left, top, right, bottom


@lru_cache(maxsize=50_000)
def _legible(text: str, font: str) -> str:
    """A glyph's text in ordinary letters. A code that stands for no character gives `ILLEGIBLE`."""
    if symbols := _symbols_in(font):
        is_private = len(text) == 1 and 0xF000 <= ord(text) <= 0xF0FF
        if is_private or (len(text) == 1 and ord(text) <= 0xFF and symbols is not _SYMBOLS["symbol"]):
            return symbols.get(ord(text) & 0xFF, ILLEGIBLE)
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives U+10000 on in halves
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _LAM_ALEF_REVERSED.sub(r"\2\1", text)
    # A soft hyphen that shows is a hyphen. One that does not show is not among the characters.
    return _MEANINGLESS.sub(ILLEGIBLE, text.replace("\N{SOFT HYPHEN}", "-"))


@cache
def _symbols_in(font: str) -> dict[int, str] | None:
    name = "".join(filter(str.isalnum, font.rpartition("+")[2].partition("/")[0])).casefold()
    return next((symbols for family, symbols in _SYMBOLS.items() if name.startswith(family)), None)
