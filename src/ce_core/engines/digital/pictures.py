"""The ink on a digital page that is not in its text layer: drawn tick boxes and bullets, and pictures of text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ce_core.engines.digital.words import Glyph, SetWord, direction
from ce_core.model.box import Box
from ce_core.model.consensus import Word
from ce_core.model.page import PageResult
from ce_core.model.text import TICKED, UNTICKED
from ce_core.pages.digital import Character, DigitalPage, Typeface, area_of
from ce_core.pages.image import PageImage

# In points.
_LARGEST_SIGN = 18
_LARGEST_BULLET = 6.5
_MARGIN = 12  # around a picture, for the strokes that were taken for rules

_CONTRAST = 40  # in grey levels


class Leftovers(NamedTuple):
    """A page's marks, sorted.

    Attributes:
        signs: The drawn tick boxes and bullets, as words.
        pictures: The marks that an engine must read, since they may be text.
    """

    signs: list[SetWord]
    pictures: list[Box]


def leftovers_of(page: DigitalPage, words: Sequence[SetWord], angle: int) -> Leftovers:
    signs, pictures = [], []
    for mark in page.marks:
        sign = _sign_in(mark, page)
        if sign is None:
            pictures.append(mark)
        elif sign:
            # A sign is set on the line that it stands in. Elsewhere it is a dot of a chart, or an empty cell.
            own = _placed(sign, mark, page, angle)
            middle = own.baseline - 0.35 * own.size
            row = [w for w in words if w.angle == angle and -0.1 < (w.baseline - middle) / w.size < 0.8]
            beside = min(row, key=lambda word: max(word.left - own.right, own.left - word.right), default=None)
            if beside and (sign != "•" or (beside is min(row, key=lambda w: w.left) and own.left < beside.left)):
                glyph = own.glyphs[0]
                glyph.baseline, glyph.typeface = beside.baseline, beside.glyphs[0].typeface
                signs.append(SetWord([glyph]))
    return Leftovers(signs, pictures)


def _sign_in(mark: Box, page: DigitalPage) -> str | None:
    """The tick box or bullet that a mark is. Empty for a plain patch of colour, and None for anything else."""
    shorter, longer = sorted(((mark.right - mark.left) * page.size[0], (mark.bottom - mark.top) * page.size[1]))
    around = page.grey[area_of(mark, page.grey.shape, margin=2)].astype(int)
    ink = np.abs(page.grey[area_of(mark, page.grey.shape)] - np.median(around[[0, -1]])) >= _CONTRAST
    if ink.mean() > 0.9 and longer > _LARGEST_BULLET:
        return ""
    if longer > min(_LARGEST_SIGN, 1.25 * shorter):
        return None
    inside = ink[len(ink) // 4 : -len(ink) // 4, ink.shape[1] // 4 : -ink.shape[1] // 4]
    if longer <= _LARGEST_BULLET and inside.all():
        return "•"
    return (TICKED if inside.mean() > 0.08 else UNTICKED) if _is_framed(ink) else None


def _is_framed(ink: NDArray[np.bool_]) -> bool:
    return all(np.rot90(ink, turns)[:3].any(axis=0).mean() > 0.9 for turns in range(4))


class Cutout(NamedTuple):
    """A page's pictures on white paper, and where that paper lies on the page."""

    image: PageImage
    box: Box

    @classmethod
    def of(cls, page: DigitalPage, pictures: Sequence[Box]) -> "Cutout":
        width, height = page.rest.size
        areas = [area_of(each, (height, width), round(_MARGIN * page.scale)) for each in pictures]
        edges = [(x.start, y.start, min(x.stop, width), min(y.stop, height)) for y, x in areas]
        (left, top, _, _), (_, _, right, bottom) = np.min(edges, axis=0).tolist(), np.max(edges, axis=0).tolist()
        paper = Image.new(page.rest.mode, (right - left, bottom - top), "white")
        for each in edges:
            paper.paste(page.rest.crop(each), (each[0] - left, each[1] - top))
        return cls(PageImage(paper), Box(left / width, top / height, right / width, bottom / height))

    def words(self, read: PageResult, page: DigitalPage, angle: int) -> Iterator[SetWord]:
        """The words that were read in the cutout, in their places on the page."""
        line_of = {word: read.text.count("\n", 0, word.start) for word in read.words}
        for _, group in groupby((word for word in read.words if word.box), line_of.__getitem__):
            line = [self._on_page(word) for word in group]
            placed = [_placed(word.text, word.box or self.box, page, angle) for word in line]
            size, baseline = median(word.size for word in placed), median(word.baseline for word in placed)
            is_level = all(abs(word.baseline - baseline) < size for word in placed)
            for at, (word, place) in enumerate(zip(line, placed, strict=True)):
                glyph = place.glyphs[0]
                if is_level:
                    glyph.baseline, glyph.typeface = baseline, glyph.typeface._replace(size=size, width=size)
                place.read = [word]
                place.__post_init__()
                if at and line[at - 1].end == word.start:  # as Chinese characters do
                    before = placed[at - 1]
                    placed[at] = SetWord([*before.glyphs, glyph], [*before.read, word])
            yield from (
                word for at, word in enumerate(placed, 1) if at == len(line) or line[at - 1].end != line[at].start
            )

    def _on_page(self, word: Word) -> Word:
        left, top, right, bottom = self.box
        box = word.box or Box(0, 0, 1, 1)
        corners = ((left + x * (right - left), top + y * (bottom - top)) for x, y in (box[:2], box[2:]))
        return replace(word, box=Box.around(corners))


def _placed(text: str, box: Box, page: DigitalPage, angle: int) -> SetWord:
    """A word that fills a box, as if it were set in plain type."""
    (cos, sin), (width, height) = direction(angle), page.size
    corners = (box.left * width, box.top * height), (box.right * width, box.bottom * height)
    left, right = sorted(x * cos + y * sin for x, y in corners)
    top, bottom = sorted(y * cos - x * sin for x, y in corners)
    size = max(1.0, bottom - top)
    typeface = Typeface("", size, size, angle, 400, False, 0)
    return SetWord(
        [Glyph(text, left, right, bottom - 0.15 * size, typeface, Character(text, box, box, box[:2], None, None))]
    )
