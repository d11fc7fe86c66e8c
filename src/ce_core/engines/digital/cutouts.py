"""Reading the pictures on a digital page, with no more work than each needs.

A detector looks for lines of text in them all. A picture that is little but text goes to the local panel, as a scan
would. The labels of a chart, a photograph or a logo are read once, and any noise in them doubts that figure alone.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from ce_core.engines.digital.pictures import placed
from ce_core.engines.digital.words import SetWord
from ce_core.engines.lines import CLEAR, GUESS, LineBox, Pixels, Token, legibility, text_of, words_of
from ce_core.model.box import Box
from ce_core.model.doubts import Cause
from ce_core.model.numbers import has_digit
from ce_core.model.page import PageResult
from ce_core.model.word import DOUBTFUL, Word
from ce_core.pages.digital import DigitalPage, area_of
from ce_core.pages.image import PageImage

if TYPE_CHECKING:
    from ce_core.engines.views import Engine

# In points.
_MARGIN = 12  # around a picture, for the strokes that were taken for rules. Marks this close form one picture.
_SMALLEST_TEXT = 4
_TALLEST_SIGN = 48  # the detector takes a tangle of curves for one huge letter

_DETECTOR_SCALE = 1.1  # pixels per point
# For a picture of text, the least shares of its strokes that lie within lines, and of its area that the lines cover.
# Prose is dense, and may have a drawing beside it. A table is sparse, but has no strokes other than text and rules.
_TEXT_ALONE = (0.75, 0.35), (0.95, 0.15)
_LONGEST_LOGO = 12  # the length of all its lines, in their heights
_READ_ONCE = 0.85  # the confidence of a label of which one engine is certain; exponents and markers mislead it


class Picture(NamedTuple):
    """Marks that belong together, in which the detector sees lines of text.

    Attributes:
        words: What one look at a figure or a logo gave. None for a picture of text, which the panel must read.
        is_figure: Its words are labels, and no part of the page's running text.
        is_doubtful: Some of its lines are unclear or illegible.
    """

    box: Box
    words: list[SetWord] | None = None
    is_figure: bool = False
    is_doubtful: bool = False


def pictures_with_text(marks: Sequence[Box], page: DigitalPage, engine: "Engine", angle: int) -> Iterator[Picture]:
    for box in _gathered(marks, page):
        if min(box.width * page.size[0], box.height * page.size[1]) >= _SMALLEST_TEXT:
            rows, columns = area_of(box, page.grey.shape, round(_SMALLEST_TEXT * page.scale))
            key = Picture, box, hashlib.sha256(page.grey[rows, columns].tobytes()).digest()
            if key not in page.memory:  # a logo recurs on every page
                page.memory[key] = _looked_at(box, (rows, columns), page, engine, angle)
            yield from page.memory[key]


def _gathered(marks: Sequence[Box], page: DigitalPage) -> list[Box]:
    """Marks as one box, where they lie close together or are linked by rules, as a chart's labels are by its axes."""
    if not marks:
        return []
    step = max(1, round(page.scale))
    is_marked = np.zeros(page.grey[::step, ::step].shape, bool)
    for mark in (*marks, *page.rules):
        is_marked[area_of(mark, is_marked.shape, margin=1)] = True
    groups = page.gathered(step * np.array(np.unravel_index(np.flatnonzero(is_marked), is_marked.shape)), _MARGIN)
    groups.sort(key=lambda group: -group.area)
    by_group = defaultdict(list)
    for mark in marks:
        by_group[next((group for group in groups if group.holds(*mark.centre)), mark)].append(mark)
    return list(map(Box.union, by_group.values()))


def _looked_at(box: Box, area: tuple[slice, slice], page: DigitalPage, engine: "Engine", angle: int) -> list[Picture]:
    from ce_core.engines.panel import detected_lines  # the engines need the `local` extra

    pixels, left, top = np.dstack([page.grey[area]] * 3), area[1].start, area[0].start
    lines = detected_lines(pixels, min(1, _DETECTOR_SCALE / page.scale))
    if not (lines := [line for line in lines if line.is_long or line.height < _TALLEST_SIGN * page.scale]):
        return []
    y, x = (page.unruled_edges - [[top], [left]]).astype(np.float32)
    y, x = (each[(y >= 0) & (y < len(pixels)) & (x >= 0) & (x < pixels.shape[1])][::7] for each in (y, x))
    in_lines = np.any([line.contains(x, y) for line in lines], axis=0).sum() / max(1, len(x))
    density = sum(line.length * line.height for line in lines) / page.grey[area].size
    is_among_text = in_lines > 0.95 and page.text_alone[area].min() < 128  # such as the outlined cells of a table
    is_text = is_among_text or any(in_lines > strokes and density > share for strokes, share in _TEXT_ALONE)
    if is_text and sum(line.length / line.height for line in lines) > _LONGEST_LOGO:
        return [Picture(box)]
    read = {line: tokens for line, tokens in _read(lines, pixels, engine) if legibility(line, tokens) >= GUESS}
    if is_text and any(has_digit(text_of(tokens)) for tokens in read.values()):
        return [Picture(box)]
    words = [
        word
        for line, tokens in read.items()
        for word in _words_in(replace(line, x=line.x + left, y=line.y + top), tokens, page, angle)
    ]
    is_doubtful = len(read) < len(lines) or any((word.read[0].confidence or 0) < DOUBTFUL for word in words)
    return [Picture(box, words, not is_text, is_doubtful)]


def _read(lines: Sequence[LineBox], pixels: Pixels, engine: "Engine") -> Iterator[tuple[LineBox, list[Token]]]:
    """An axis's title mostly runs upwards. An upright line that is not clear so is read downwards too."""
    from ce_core.engines.views import LineImage

    def read(boxes: list[LineBox]) -> list[tuple[LineBox, list[Token]]]:
        tokens = engine.read([LineImage(pixels, box) for box in boxes], replace(engine.views[0], is_quick=True))
        return list(zip(boxes, tokens, strict=True))

    level = [
        LineBox(b.x, b.y, max(b.height, b.length / 2), b.length) if b.is_vertical and not b.is_long else b
        for b in lines
    ]
    for first in read([line.reversed() if line.is_vertical and math.sin(line.angle) > 0 else line for line in level]):
        is_open = first[0].is_vertical and legibility(*first) < CLEAR
        yield max([first, *(read([first[0].reversed()]) if is_open else ())], key=lambda pair: legibility(*pair))


def _words_in(line: LineBox, tokens: list[Token], page: DigitalPage, angle: int) -> Iterator[SetWord]:
    height, width = page.grey.shape
    angle = round(math.degrees(line.angle) / 90) % 4 * 90 if line.is_vertical else angle
    for own in words_of(tokens):
        part = replace(line.between(own[0].start, own[-1].end), height=0.75 * line.height)
        box, text = Box.around((x / width, y / height) for x, y in part.corners), text_of(own)
        confidence = _READ_ONCE * math.prod(token.probability for token in own)
        word = Word(text, 0, 0, confidence, box=box, cause=Cause.UNSURE_ENGINE if confidence < DOUBTFUL else None)
        yield replace(placed(text, box, page, angle), read=[word])


class Cutout(NamedTuple):
    """A page's pictures of text on white paper, and where that paper lies on the page."""

    image: PageImage
    box: Box

    @classmethod
    def of(cls, page: DigitalPage, image: PageImage, pictures: Sequence[Box]) -> "Cutout":
        """They are cut from the page in full, after the layer's own characters are erased."""
        width, height = size = image.pixels.size
        areas = [area_of(each, (height, width), round(_MARGIN * width / page.size[0])) for each in pictures]
        edges = [(x.start, y.start, min(x.stop, width), min(y.stop, height)) for y, x in areas]
        (left, top, _, _), (_, _, right, bottom) = np.min(edges, axis=0).tolist(), np.max(edges, axis=0).tolist()
        paper = Image.new("RGB", (right - left, bottom - top), "white")
        sketches = Image.fromarray(page.text_alone), Image.fromarray(page.grey)
        for each in edges:
            part = image.pixels.crop(each)
            x0, y0, x1, y1 = (
                at * side / full for at, side, full in zip(each, sketches[0].size * 2, size * 2, strict=True)
            )
            ink, rest = (sketch.resize(part.size, Image.Resampling.BILINEAR, (x0, y0, x1, y1)) for sketch in sketches)
            part.paste(rest, mask=ink.point(lambda level: 255 * (level < 255)))
            paper.paste(part, (each[0] - left, each[1] - top))
        return cls(PageImage(paper), Box(left / width, top / height, right / width, bottom / height))

    def words(self, read: PageResult, page: DigitalPage, angle: int) -> Iterator[SetWord]:
        """The words that were read in the cutout, in their places on the page."""
        located = (replace(word, box=self.on_page(word.box)) for word in read.words if word.box)
        for _, line in groupby(located, lambda word: read.text.count("\n", 0, word.start)):
            runs: list[list[Word]] = []  # Chinese characters are words of their own, with no blank between them
            for word in line:
                if not (runs and runs[-1][-1].end == word.start):
                    runs.append([])
                runs[-1].append(word)
            boxes = [Box.union(word.box for word in run if word.box) for run in runs]
            words = [
                placed("".join(w.text for w in run), box, page, angle) for run, box in zip(runs, boxes, strict=True)
            ]
            size, baseline = median(word.size for word in words), median(word.baseline for word in words)
            for run, [glyph] in zip(runs, (word.glyphs for word in words), strict=True):
                if abs(glyph.baseline - baseline) < size:  # boxes differ in height with their letters
                    glyph = replace(glyph, baseline=baseline, typeface=glyph.typeface._replace(size=size, width=size))
                yield SetWord([glyph], run)

    def on_page(self, box: Box) -> Box:
        """A box of the cutout, in fractions of the page."""
        left, top, width, height = self.box.left, self.box.top, self.box.width, self.box.height
        return Box.around((left + x * width, top + y * height) for x, y in (box[:2], box[2:]))
