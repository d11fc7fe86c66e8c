"""The ink on a digital page that is not in its text layer: drawn signs such as tick boxes, and pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools
from ce_core.engines.digital.glyphs import Glyph, upright
from ce_core.engines.digital.strokes import CONTRAST, gap, with_minus_signs, with_underscores
from ce_core.engines.digital.words import SetWord, main_angle
from ce_core.model.box import Box
from ce_core.model.text import BLACKED_OUT, CROSSED, ILLEGIBLE, TICKED, UNTICKED
from ce_core.pages.characters import Typeface
from ce_core.pages.digital import DigitalPage, area_of

# In points.
_LARGEST_SIGN = 18
_SMALLEST_BULLET, _LARGEST_BULLET = 2.5, 6.5

_BULLET, _RING = "•", "○"
_TICKS = dict.fromkeys("✓✔√", TICKED) | dict.fromkeys("xX×✕✖✗✘", CROSSED)


class Leftovers(NamedTuple):
    """A page's marks, sorted.

    Attributes:
        words: The page's words, with the tick boxes, bullets, minus signs, underscores and black bars that are
            drawn among them.
        pictures: The marks that an engine must read, since they may be text.
    """

    words: list[SetWord]
    pictures: list[Box]


def leftovers_of(page: DigitalPage, words: Sequence[SetWord]) -> Leftovers:
    words, pictures, angle = [_as_a_bullet(word, words, page) for word in words], [], main_angle(words)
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
            beside = min(row, key=partial(gap, own))
            glyph = replace(own.glyphs[0], baseline=beside.baseline, typeface=beside.glyphs[0].typeface)
            words.append(SetWord([glyph]))
    return Leftovers(with_minus_signs(with_underscores(words, page, angle), page, angle), pictures)


def _as_a_bullet(word: SetWord, words: Sequence[SetWord], page: DigitalPage) -> SetWord:
    """A glyph without a text is a bullet if it is a solid dot that opens a line, as in TeX's bitmap fonts."""
    if word.text != ILLEGIBLE or (at := word.glyphs[0].row) is None:
        return word
    ink = page.text_alone[area_of(page.characters.box(at), page.grey.shape)] < 255 - CONTRAST
    ink = ink[np.ix_(ink.any(axis=1), ink.any(axis=0))]  # a bitmap's box has margins
    shorter, longer = sorted(side / page.scale for side in ink.shape)
    if shorter <= _SMALLEST_BULLET or longer > min(_LARGEST_BULLET, 1.4 * shorter) or not _middle(ink).all():
        return word
    bullet = replace(word, glyphs=[replace(word.glyphs[0], text=_BULLET, shape=None, finding=0)])
    row = [each for each in words if each is not word and abs(each.baseline - word.baseline) < each.size / 3]
    return bullet if row and _is_in_the_line(bullet, row) else word


def _is_in_the_line(sign: SetWord, row: Sequence[SetWord]) -> bool:
    """Whether a sign is part of the text. Otherwise it is a chart's dot, bar or swatch of colour."""
    nearest = min(row, key=partial(gap, sign))
    if sign.text == _BULLET:
        return (
            sign.left < nearest.left
            and gap(sign, nearest) < 3 * nearest.size
            and not any(
                word.left < sign.left and gap(sign, word) < 1.5 * word.size
                for word in row  # another column is further
            )
        )
    if sign.text == BLACKED_OUT:
        return gap(sign, nearest) < nearest.size and 0.7 < sign.size / nearest.size < 2.2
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
    ink = np.abs(page.grey[area_of(mark, page.grey.shape)] - np.median(around[:, [0, -1]])) >= CONTRAST
    if ink.mean() > 0.9 and longer > _LARGEST_BULLET:
        return ""
    if longer > min(_LARGEST_SIGN, 1.25 * shorter):
        return None
    inside = _middle(ink)
    is_round = not ink[:: len(ink) - 1 or 1, :: ink.shape[1] - 1 or 1].any()  # its corners are blank
    if longer <= _LARGEST_BULLET and (inside.all() or is_round):
        return _BULLET
    if all(np.rot90(ink, turns)[:3].any(axis=0).mean() > 0.9 for turns in range(4)):
        return TICKED if inside.mean() > 0.08 else UNTICKED
    has_text = page.text_alone[area_of(mark, page.grey.shape)].min(initial=255) < 255 - CONTRAST
    return _RING if has_text and not inside.any() else None


def _middle(ink: Bools) -> Bools:
    return ink[len(ink) // 4 : -len(ink) // 4, ink.shape[1] // 4 : -ink.shape[1] // 4]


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
        if 5 < min(bar.width * width, bar.height * height) < 30 and inside.size and inside.max() < CONTRAST:
            yield bar


def placed(text: str, box: Box, page: DigitalPage, angle: int) -> SetWord:
    """A word that fills a box, as if it were set in plain type."""
    left, top, right, bottom = upright(box, page, angle)
    size = max(1.0, bottom - top)
    typeface = Typeface("", size, size, angle, 400, False, 0)
    return SetWord([Glyph(text, left, right, bottom - 0.15 * size, typeface)])
