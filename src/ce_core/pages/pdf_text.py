"""A PDF page's own text, without the part that a viewer hides. The caller holds the lock on PDFium."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.model.box import Box, Placed
from ce_core.model.text import UNSPACED
from ce_core.pages.image import Frame
from ce_core.pages.visibility import Character, PageView, Visibility, address

Judged = tuple[Character, Visibility]

# PDFium joins a word that is broken across lines, and leaves a marker in place of the hyphen.
_PLAIN = str.maketrans({"\r": "", "\x02": "-\n", "\ufffe": "-\n"})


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

    def on_page(edges: tuple[float, float, float, float]) -> Box:
        (x0, y0), (x1, y1) = frame.from_file(*edges[:2]), frame.from_file(*edges[2:])
        return Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))  # not cut off at the page's edge

    with closing(_upright_text(page)) as layer:
        return [
            Character(
                text,
                on_page(layer.get_charbox(index)),
                on_page(layer.get_charbox(index, loose=True)),
                address(pdfium_c.FPDFText_GetTextObject(layer, index)),
            )
            for index in range(layer.count_chars())
            for text in chr(pdfium_c.FPDFText_GetUnicode(layer, index)).translate(_PLAIN)
        ]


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
