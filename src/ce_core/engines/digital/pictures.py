"""The ink on a digital page that is not in its text layer: drawn signs such as tick boxes, and pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ce_core.engines.digital.glyphs import Glyph, upright
from ce_core.engines.digital.words import SetWord, main_angle
from ce_core.model.box import Box
from ce_core.model.numbers import has_digit
from ce_core.model.text import BLACKED_OUT, CROSSED, TICKED, UNTICKED
from ce_core.pages.characters import Typeface
from ce_core.pages.digital import DigitalPage, area_of

# In points.
_LARGEST_SIGN = 18
_LARGEST_BULLET = 6.5

_LONGEST_MINUS = 1.1  # in ems
_CONTRAST = 40  # in grey levels
_BULLET, _RING = "•", "○"
_TICKS = dict.fromkeys("✓✔√", TICKED) | dict.fromkeys("xX×✕✖✗✘", CROSSED)


class Leftovers(NamedTuple):
    """A page's marks, sorted.

    Attributes:
        words: The page's words, with the tick boxes, bullets, minus signs and black bars that are drawn among them.
        pictures: The marks that an engine must read, since they may be text.
    """

    words: list[SetWord]
    pictures: list[Box]


class _PictureLine(NamedTuple):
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


def leftovers_of(page: DigitalPage, words: Sequence[SetWord]) -> Leftovers:
    words, pictures, angle = list(words), [], main_angle(words)
    for mark, sign in [
        *((mark, _sign_in(mark, page)) for mark in page.marks),
        *((bar, BLACKED_OUT) for bar in _bars(page)),
    ]:
        if sign is None:
            pictures.append(mark)
        if not sign:
            continue
        own = placed(sign, mark, page, angle)
        middle = own.baseline - 0.35 * own.size
        row = [word for word in words if word.angle == angle and -0.1 < (word.baseline - middle) / word.size < 0.8]
        inside = [word for word in row if own.left < (word.left + word.right) / 2 < own.right]
        if inside:
            words[words.index(inside[0])] = _enclosed(inside[0], sign)
        elif row and _is_in_the_line(own, row):
            beside = min(row, key=partial(_gap, own))
            glyph = replace(own.glyphs[0], baseline=beside.baseline, typeface=beside.glyphs[0].typeface)
            words.append(SetWord([glyph]))
    return Leftovers(_with_minus_signs(words, page, angle), pictures)


def _with_minus_signs(words: list[SetWord], page: DigitalPage, angle: int) -> list[SetWord]:
    """The words, with each minus or dash that is drawn as a line in a row of text.

    A minus close to one number becomes part of it, as in "-450". Otherwise it is a word of its own, as in "10 - 20"
    or in a table's empty cell.
    """
    lines = [_PictureLine(*upright(box, page, angle), box) for box in (*page.dashes, *page.rules)]
    level = [word for word in words if word.angle == angle]
    largest = max((word.size for word in level), default=0)
    for line in lines:
        if not (line.is_level and line.right - line.left < _LONGEST_MINUS * largest):
            continue
        row = [word for word in level if 0.15 < (word.baseline - line.y) / word.size < 0.55]
        if not (row and _is_a_minus(line, number := min(row, key=partial(_gap, line)), level, lines)):
            continue
        [glyph] = placed("-", line.box, page, angle).glyphs
        minus = replace(glyph, baseline=number.baseline, typeface=number.glyphs[0].typeface)
        if (
            [word for word in row if _gap(line, word) < 0.3 * word.size] == [number]
            and has_digit(number.text)
            and number in words
        ):
            glyphs = [minus, *number.glyphs] if line.left < number.left else [*number.glyphs, minus]
            words[words.index(number)] = replace(number, glyphs=glyphs)
        else:
            words.append(SetWord([minus]))
    return words


def _is_a_minus(line: _PictureLine, number: SetWord, words: Sequence[SetWord], lines: Sequence[_PictureLine]) -> bool:
    """Whether a line beside a word is short, and clear of other ink.

    A fraction's bar or a strike has text above, below or under it. A dashed leader or an axis's tick has a line nearby.
    """
    em = number.size
    if not em / 5 < line.right - line.left < _LONGEST_MINUS * em:
        return False
    has_text = any(
        _gap(line, word) < -0.15 * em and word.baseline - word.size < line.y < word.baseline + 0.4 * em
        for word in words
    )
    return not has_text and not any(
        _gap(line, other) < (em if other.is_level else em / 8) and other.top - em / 8 < line.y < other.bottom + em / 8
        for other in lines
        if other is not line
    )


def _gap(one: SetWord | _PictureLine, other: SetWord | _PictureLine) -> float:
    return max(one.left - other.right, other.left - one.right)


def _is_in_the_line(sign: SetWord, row: Sequence[SetWord]) -> bool:
    """Whether a sign is part of the text. Otherwise it is a chart's dot, bar or swatch of colour."""
    nearest = min(row, key=partial(_gap, sign))
    if sign.text == _BULLET:
        return (
            sign.left < nearest.left
            and _gap(sign, nearest) < 3 * nearest.size
            and not any(
                word.left < sign.left and _gap(sign, word) < 1.5 * word.size
                for word in row  # another column is further
            )
        )
    if sign.text == BLACKED_OUT:
        return _gap(sign, nearest) < nearest.size and 0.7 < sign.size / nearest.size < 2.2
    return sign.text in (TICKED, UNTICKED)


def _enclosed(word: SetWord, sign: str) -> SetWord:
    """A word with the box or ring that is drawn around it. A box with a figure in it is only a form's field."""
    first = word.glyphs[0]
    if sign == UNTICKED and word.text in _TICKS:
        return replace(word, glyphs=[replace(first, text=_TICKS[word.text])])
    if sign == _RING and word.text.isdecimal() and 1 <= int(word.text) <= 20:
        return replace(word, glyphs=[replace(first, text=chr(ord("①") - 1 + int(word.text)), right=word.right)])
    return word


def _sign_in(mark: Box, page: DigitalPage) -> str | None:
    """The tick box, ring or bullet that a mark is. Empty for a plain patch of colour, and None for anything else."""
    shorter, longer = sorted((mark.width * page.size[0], mark.height * page.size[1]))
    around = page.grey[area_of(mark, page.grey.shape, margin=2)]
    ink = np.abs(page.grey[area_of(mark, page.grey.shape)] - np.median(around[:, [0, -1]])) >= _CONTRAST
    if ink.mean() > 0.9 and longer > _LARGEST_BULLET:
        return ""
    if longer > min(_LARGEST_SIGN, 1.25 * shorter):
        return None
    inside = ink[len(ink) // 4 : -len(ink) // 4, ink.shape[1] // 4 : -ink.shape[1] // 4]
    is_round = not ink[:: len(ink) - 1 or 1, :: ink.shape[1] - 1 or 1].any()  # its corners are blank
    if longer <= _LARGEST_BULLET and (inside.all() or is_round):
        return _BULLET
    if all(np.rot90(ink, turns)[:3].any(axis=0).mean() > 0.9 for turns in range(4)):
        return TICKED if inside.mean() > 0.08 else UNTICKED
    has_text = page.text_alone[area_of(mark, page.grey.shape)].min(initial=255) < 255 - _CONTRAST
    return _RING if has_text and not inside.any() else None


def _bars(page: DigitalPage) -> Iterator[Box]:
    """The black rectangles of about a line's height, each found from its two long edges."""
    (width, height), edges = page.size, defaultdict(list)
    for rule in page.rules:
        is_level = rule.width * width > rule.height * height
        edges[
            is_level, round((rule.left + rule.right) * width if is_level else (rule.top + rule.bottom) * height) // 2
        ].append(rule)
    for first, second in (pair for parallel in edges.values() for pair in pairwise(sorted(parallel, key=sum))):
        bar = Box.union([first, second])
        inside = page.grey[area_of(bar, page.grey.shape, margin=-2)]
        if 5 < min(bar.width * width, bar.height * height) < 30 and inside.size and inside.max() < _CONTRAST:
            yield bar


def placed(text: str, box: Box, page: DigitalPage, angle: int) -> SetWord:
    """A word that fills a box, as if it were set in plain type."""
    left, top, right, bottom = upright(box, page, angle)
    size = max(1.0, bottom - top)
    typeface = Typeface("", size, size, angle, 400, False, 0)
    return SetWord([Glyph(text, left, right, bottom - 0.15 * size, typeface)])
