"""A PDF page's own text. The caller holds the lock on PDFium."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from ce_core.model.box import Box, Placed
from ce_core.model.text import UNSPACED
from ce_core.pages.origin import Frame

_Character = tuple[str, tuple[float, float, float, float]]

# PDFium joins a word that is broken across lines, and leaves a marker in place of the hyphen.
_PLAIN = str.maketrans({"\r": "", "\x02": "-\n", "\ufffe": "-\n"})


def text_of(page: pdfium.PdfPage, frame: Frame) -> tuple[str | None, tuple[Placed, ...]]:
    """What lies on the visible part of the page, and where. PDFium's own call drops the line breaks of turned text."""
    text, boxes = "", []
    for is_blank, run in groupby(_characters(page), lambda character: character[0].isspace()):
        characters = list(run)
        for word in [characters] if is_blank else _words(characters):
            start, text = len(text), text + _joined(word)
            if not is_blank:
                corners = (frame.from_file(*corner) for _, box in word for corner in (box[:2], box[2:]))
                boxes.append(Placed(start, len(text), Box.around(corners)))
    return text.rstrip() or None, tuple(boxes)


def _characters(page: pdfium.PdfPage) -> Iterator[_Character]:
    """From the first that is no blank."""
    left, bottom, right, top = page.get_bbox()
    with closing(_upright_text(page)) as layer:
        has_begun = False
        for index in range(layer.count_chars()):
            x0, y0, x1, y1 = box = layer.get_charbox(index)
            if (x1 >= left and x0 <= right and y1 >= bottom and y0 <= top) or pdfium_c.FPDFText_IsGenerated(
                layer, index
            ):
                for character in chr(pdfium_c.FPDFText_GetUnicode(layer, index)).translate(_PLAIN):
                    if has_begun := has_begun or not character.isspace():
                        yield character, box


def _words(characters: list[_Character]) -> list[list[_Character]]:
    """In scripts without blanks, each character is a word."""
    runs = groupby(characters, lambda character: bool(UNSPACED.match(character[0])))
    return [word for is_unspaced, run in runs for word in ([[each] for each in run] if is_unspaced else [list(run)])]


def _joined(characters: list[_Character]) -> str:
    """A character beyond U+FFFF comes as two halves."""
    return "".join(text for text, _ in characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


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
