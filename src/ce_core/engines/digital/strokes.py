"""Characters that a digital page draws as short lines, so that its text layer lacks them: minus and underscore."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ce_core.engines.digital.glyphs import Glyph, upright
from ce_core.engines.digital.words import SetWord
from ce_core.model.box import Box
from ce_core.model.numbers import has_digit
from ce_core.pages.digital import DigitalPage, area_of

CONTRAST = 40  # in grey levels, between ink and paper
_LONGEST_MINUS = 1.1  # in ems
_THICKEST_UNDERSCORE = 1.6  # in points


class _Stroke(NamedTuple):
    """A drawn line's edges along and across the direction of writing, in points, and its box on the page."""

    left: float
    top: float
    right: float
    bottom: float
    box: Box

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def is_level(self) -> bool:
        return self.right - self.left > 2 * (self.bottom - self.top)

    def as_glyph(self, text: str, beside: SetWord) -> Glyph:
        return Glyph(text, self.left, self.right, beside.baseline, beside.glyphs[0].typeface)


def gap(one: SetWord | _Stroke, other: SetWord | _Stroke) -> float:
    """In points, along the line of text. It is negative where the two overlap."""
    return max(one.left - other.right, other.left - one.right)


def with_minus_signs(words: list[SetWord], page: DigitalPage, angle: int) -> list[SetWord]:
    """The words, with each minus or dash that is drawn as a line in a row of text.

    A minus close to one number becomes part of it, as in "-450". Otherwise it is a word of its own, as in "10 - 20"
    or in a table's empty cell.
    """
    lines = [_Stroke(*upright(box, page, angle), box) for box in (*page.dashes, *page.rules)]
    level = [word for word in words if word.angle == angle]
    largest = max((word.size for word in level), default=0)
    for line in lines:
        if not (line.is_level and line.right - line.left < _LONGEST_MINUS * largest):
            continue
        row = [word for word in level if 0.15 < (word.baseline - line.y) / word.size < 0.55]
        if not (row and _is_a_minus(line, number := min(row, key=partial(gap, line)), level, lines)):
            continue
        minus = line.as_glyph("-", number)
        if (
            [word for word in row if gap(line, word) < 0.3 * word.size] == [number]
            and has_digit(number.text)
            and number in words
        ):
            glyphs = [minus, *number.glyphs] if line.left < number.left else [*number.glyphs, minus]
            words[words.index(number)] = replace(number, glyphs=glyphs)
        else:
            words.append(SetWord([minus]))
    return words


def _is_a_minus(line: _Stroke, number: SetWord, words: Sequence[SetWord], lines: Sequence[_Stroke]) -> bool:
    """Whether a line beside a word is short, and clear of other ink.

    A fraction's bar or a strike has text above, below or under it. A dashed leader or an axis's tick has a line nearby.
    """
    em = number.size
    if not em / 5 < line.right - line.left < _LONGEST_MINUS * em:
        return False
    has_text = any(
        gap(line, word) < -0.15 * em and word.baseline - word.size < line.y < word.baseline + 0.4 * em for word in words
    )
    return not has_text and not any(
        gap(line, other) < (em if other.is_level else em / 8) and other.top - em / 8 < line.y < other.bottom + em / 8
        for other in lines
        if other is not line
    )


def with_underscores(words: list[SetWord], page: DigitalPage, angle: int) -> list[SetWord]:
    """The words, joined by the underscores that are drawn. TeX draws one as a short line on the baseline.

    An underline lies lower, and a blank to fill in is longer or touches no word.
    """
    lines = (_Stroke(*upright(box, page, angle), box) for dash in page.dashes for box in _strokes_of(dash, page))
    level = sorted(line for line in lines if line.is_level)
    for line in [*level, *level[::-1]]:  # in "__init", the first touches the word only once the second has joined it
        row = [word for word in words if -0.05 < (word.baseline - line.y) / word.size < 0.1 and word.angle == angle]
        touched = [word for word in row if -0.15 < gap(line, word) / word.size < 0.2]
        if touched and 0.2 < (line.right - line.left) / (first := touched[0]).size < 0.6 and _is_clear(line, page):
            parts = sorted([SetWord([line.as_glyph("_", first)]), *touched], key=attrgetter("left"))
            glyphs = [glyph for part in parts for glyph in part.glyphs]
            words = [replace(w, glyphs=glyphs) if w is first else w for w in words if w not in touched[1:]]
    return words


def _strokes_of(dash: Box, page: DigitalPage) -> Iterator[Box]:
    """Short lines that follow each other closely are found as one dash. This parts them again."""
    area, across = area_of(dash, page.grey.shape, margin=2), _axis_across(dash, page)
    around = page.grey[area].astype(int)
    ink = np.abs(around - around[0, 0]).sum(axis=across)
    ends = np.flatnonzero(np.diff(ink > 0.7 * ink.max(), prepend=False, append=False)) + area[1 - across].start
    for start, end in (ends / page.grey.shape[1 - across]).reshape(-1, 2).tolist():
        yield dash._replace(top=start, bottom=end) if across else dash._replace(left=start, right=end)


def _is_clear(line: _Stroke, page: DigitalPage) -> bool:
    """Whether a short line has only paper above and below its middle. The bar of a root has its number there."""
    reach = round((line.right - line.left) * page.scale)
    around = page.shown[area_of(line.box, page.shown.shape, margin=reach)]
    around = np.moveaxis(around, _axis_across(line.box, page), 0)
    middle = around[:, reach + reach // 4 : -reach - reach // 4]
    is_inked = (np.abs(middle - np.median(around)) >= CONTRAST).any(axis=1)
    return bool(is_inked.sum() <= _THICKEST_UNDERSCORE * page.scale)


def _axis_across(line: Box, page: DigitalPage) -> int:
    """The axis of the page's pixels that runs across a line: 0 for one that shows level, and 1 for an upright one."""
    return int(line.width * page.size[0] < line.height * page.size[1])
