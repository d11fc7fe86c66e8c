"""Finding which way up a page is, where its lines are, and in what order."""

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np

from ce_core.engines import networks
from ce_core.engines.layout.components import Components, find_components
from ce_core.engines.layout.detection import LETTER_SIZE, detect
from ce_core.engines.layout.indentation import with_indents
from ce_core.engines.layout.ink import Ink
from ce_core.engines.layout.inks import Inks
from ce_core.engines.layout.layout import Layout
from ce_core.engines.layout.missed_ink import absorb, missed_lines, possible_words
from ce_core.engines.layout.order import Row, arrange
from ce_core.engines.layout.orientation import OrientationDetector, tilt_of
from ce_core.engines.layout.other_ink import separate
from ce_core.engines.layout.strikes import find_strikes
from ce_core.engines.layout.symbols import with_symbols
from ce_core.engines.line_box import LineBox, Symbol
from ce_core.engines.networks import Network, Pixels
from ce_core.engines.recognition.recogniser import Recogniser
from ce_core.engines.recognition.view import text_of
from ce_core.pages.image import PageImage

# Pixels shown to the detector, whose time grows with them.
_FEWEST_PIXELS, _USUAL_PIXELS, _MOST_PIXELS = 500_000, 2_000_000, 16_000_000
_MOST_ENLARGEMENT = 2
_THIN_LINE, _HUGE_LINE = 1.6 * LETTER_SIZE, 10 * LETTER_SIZE
_STEP_BACK = 5
_LEGIBLE = 0.8


@dataclass(frozen=True)
class LayoutAnalyser:
    """Finds a page's layout, once for all the readers that hold an equal analyser.

    Attributes:
        other_languages: Tesseract's, if some of them are beyond the recogniser.
    """

    detector: Path
    recogniser: Path
    other_languages: tuple[str, ...] = ()
    right_to_left: bool = False

    def layout(self, image: PageImage) -> Layout:
        return image.once(self, lambda: self._analyse(np.asarray(image.pixels)))

    def _analyse(self, page: Pixels) -> Layout:
        detector, recogniser = networks.load(self.detector, threads=networks.CORES), Recogniser(self.recogniser)
        orientation = OrientationDetector(recogniser, self.other_languages)
        sheet = _Sheet.of(page, detector)
        inks = Inks(page, sheet.lines)
        if turns := orientation.quarter_turns(page, inks.main_lines):
            sheet = _Sheet.of(np.ascontiguousarray(np.rot90(page, turns)), detector, sheet.scale)
            inks = Inks(sheet.page, sheet.lines)
        overprint = None
        if parted := separate(inks, lambda other: _Sheet.of(other, detector).lines, recogniser):
            sheet, overprint = _Sheet.of(parted[0], detector), parted[1]

        page, tilt = sheet.page, tilt_of(sheet.lines)
        ink, components = sheet.ink.levelled(tilt), sheet.components[~sheet.components.is_filler]
        lines = with_symbols(self._text_lines(sheet, tilt, orientation), page, ink, components, recogniser)
        paragraphs = arrange(
            lines,
            tilt,
            right_to_left=self.right_to_left,
            read=cache(lambda box: text_of(recogniser.glance(page, box))),
        )
        paragraphs = [[_without_overlaps(row) for row in rows] for rows in paragraphs]
        paragraphs, indents = with_indents(paragraphs, components, tilt)
        strikes = find_strikes([box for rows in paragraphs for row in rows for box in row], ink)
        paragraphs += [[[line]] for line in overprint.lines] if overprint else []
        return Layout(page, paragraphs, components, turns, overprint, strikes, indents, tilt)

    def _text_lines(self, sheet: "_Sheet", tilt: float, orientation: OrientationDetector) -> list[LineBox]:
        """The detector's lines without what is no text, and with what it missed."""
        page, components, recogniser = sheet.page, sheet.components, orientation.recogniser
        boxes = [_directed(box, tilt, page, orientation) for box in sheet.lines]
        boxes = [box for box in boxes if not _is_filler(box, components, page, recogniser)]
        if not self.other_languages:  # or what is illegible to the recogniser may still be text
            boxes = _without_blots(boxes, page, recogniser)
        components = components[~components.is_filler]
        boxes += missed_lines(components, boxes, tilt)
        boxes, apart = absorb(boxes, possible_words(components, boxes, tilt))
        return boxes + _legible(apart, page, recogniser)


@dataclass(frozen=True)
class _Sheet:
    """One picture of the page, and the lines that the detector sees in it at `scale`."""

    page: Pixels
    ink: Ink
    components: Components
    lines: list[LineBox]
    scale: float

    @classmethod
    def of(cls, page: Pixels, detector: Network, scale: float | None = None) -> Self:
        components = find_components(ink := Ink.of(page))
        if scale is None:
            lines, scale = _find_lines(detector, page, components[~components.is_filler].letter_size)
        else:
            lines = detect(detector, page, scale)
        return cls(page, ink, components, _with_headlines(detector, page, lines, scale), scale)


def _find_lines(detector: Network, page: Pixels, letter_size: float) -> tuple[list[LineBox], float]:
    """Detect at the scale that suits the print, and return that too.

    The grain of a photograph passes for tiny print, so a costly scale is used only once a cheap one has proved coarse.
    """
    fewest, usual, most = (math.sqrt(n / page[..., 0].size) for n in (_FEWEST_PIXELS, _USUAL_PIXELS, _MOST_PIXELS))
    wanted = max(LETTER_SIZE / letter_size, min(fewest, 1))
    scale = min(wanted, usual, _MOST_ENLARGEMENT)
    boxes = detect(detector, page, scale)
    finer = min(wanted, most, _MOST_ENLARGEMENT)
    if finer > 1.2 * scale and median([box.height for box in boxes] or [0]) * scale < _THIN_LINE:
        boxes, scale = detect(detector, page, finer), finer
    return boxes, scale


def _with_headlines(detector: Network, page: Pixels, boxes: list[LineBox], scale: float) -> list[LineBox]:
    """The detector sees huge letters in pieces or not at all, so look for them from further away."""
    if boxes and max(box.height for box in boxes) * scale < _HUGE_LINE:
        return boxes
    for line in detect(detector, page, scale / _STEP_BACK):
        parts = [box for box in boxes if line.holds(box.x, box.y)]
        is_paragraph = sum(box.is_long and box.height < line.height / 4 for box in parts) > 2
        if line.height * scale >= _HUGE_LINE and not is_paragraph:
            boxes = [box for box in boxes if box not in parts] + [line]
    return boxes


def _directed(box: LineBox, tilt: float, page: Pixels, orientation: OrientationDetector) -> LineBox:
    """A short box is too short to show its own slant, and a vertical one may run up or down."""
    if box.is_vertical and box.is_long:
        return box.reversed() if orientation.reads_backwards(page, [box]) else box
    if box.is_vertical:  # a lone 1 or I
        return LineBox(box.x, box.y, max(box.height, box.length / 2), box.length, tilt)
    return box if box.is_long else replace(box, angle=tilt)


def _without_blots(boxes: list[LineBox], page: Pixels, recogniser: Recogniser) -> list[LineBox]:
    """Drop small illegible boxes that stand alone. One in a row of text stays: it may be a smudged amount."""

    ys, heights = np.array([(box.y, box.height) for box in boxes]).reshape(-1, 2).T

    def has_company(box: LineBox) -> bool:
        return bool(np.count_nonzero(np.abs(ys - box.y) < np.minimum(box.height, heights) / 2) > 1)

    suspects = [box for box in boxes if box.is_vertical or not (box.is_long or has_company(box))]
    blots = set(suspects) - set(_legible(suspects, page, recogniser))
    return [box for box in boxes if box not in blots]


def _is_filler(box: LineBox, components: Components, page: Pixels, recogniser: Recogniser) -> bool:
    """Whether the box holds only a dotted line or the like, which reads as "mmm". A row of zeros is text."""
    inside = components.inside(box)
    if not len(inside) or inside.is_filler.mean() < 0.95:
        return False
    return not any(token.text.isdigit() and token.probability >= _LEGIBLE for token in recogniser.glance(page, box))


def _without_overlaps(row: Row) -> Row:
    """Join neighbours that overlap, or the letter that they share would be read twice."""
    joined = row[:1]
    for box in row[1:]:
        shorter, longer = sorted((joined[-1], box), key=lambda box: box.length)
        is_symbol = isinstance(shorter, Symbol) or isinstance(longer, Symbol)
        if not is_symbol and longer.gap_to(shorter) < 0 and 0.4 < shorter.height / longer.height < 1.2:
            joined[-1] = longer.joined(shorter)
        else:
            joined.append(box)
    return joined


def _legible(boxes: list[LineBox], page: Pixels, recogniser: Recogniser) -> list[LineBox]:
    scores = networks.on_all_cores(lambda box: recogniser.legibility(page, box), boxes)
    return [box for box, score in zip(boxes, scores, strict=True) if score >= _LEGIBLE]
