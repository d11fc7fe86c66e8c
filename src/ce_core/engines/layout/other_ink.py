"""Taking stamps, watermarks and show-through off the main text.

Ink that is paler than the main text, or of another colour, is looked at on its own. Most of it is only a heading or
faded print. It is taken off only where one of its lines proves to be no part of the text.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from statistics import fmean
from typing import NamedTuple

import numpy as np
from rapidfuzz.fuzz import partial_ratio

from ce_core.engines import networks
from ce_core.engines.layout.inks import Inks
from ce_core.engines.layout.orientation import tilt_of
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Pixels
from ce_core.engines.recognition.recogniser import Recogniser
from ce_core.engines.recognition.view import Token, mean_probability, text_of

_TILTED = math.radians(10)
_LARGE = 1.5  # of the main text's height
_GUESSED, _LEGIBLE, _CLEAR = 0.4, 0.75, 0.9
_CLEARER = 0.15
_LONGEST_PIECE = 6  # in line heights
_SAME_WORDS = 60  # in percent


class Overprint(NamedTuple):
    """The other ink in black on white, and those of its lines that are worth reading."""

    page: Pixels
    lines: list[LineBox]


class _OtherLine(NamedTuple):
    box: LineBox
    text: str
    legibility: float
    in_a_mirror: float
    is_apart: bool

    @property
    def is_a_number(self) -> bool:
        return self.legibility >= _CLEAR and sum(map(str.isdigit, self.text)) > 1

    @property
    def is_mirrored(self) -> bool:
        return self.box.is_long and self.in_a_mirror > max(_LEGIBLE, self.legibility + _CLEARER)


def separate(
    inks: Inks, find_lines: Callable[[Pixels], list[LineBox]], recogniser: Recogniser
) -> tuple[Pixels, Overprint] | None:
    """The page with its main text only, and what was printed over that; None if nothing was."""
    if not _may_be_overprinted(inks, recogniser):
        return None
    boxes = [box for box in find_lines(inks.other_page) if box.length > 1.5 * box.height and not box.is_vertical]
    lines = networks.on_all_cores(lambda box: _judged(box, inks, recogniser), boxes)
    if not (foreign := [line.box for line in lines if line.is_apart or line.is_mirrored]):
        return None
    sound = [line for line in lines if line.legibility >= max(_LEGIBLE, line.in_a_mirror)]
    tilted = [box for box in boxes if _is_tilted(box, inks)]
    is_a_piece = partial(_is_a_piece, inks=inks, foreign=foreign, tilted=tilted)
    apart = [line for line in sound if line.is_apart]
    kept = [line.box for line in sound if not (line.is_apart or is_a_piece(line.box, is_a_number=line.is_a_number))]
    page = inks.without(foreign, kept)
    touched = [
        box for box in inks.lines if _is_text_line(box, inks) and _differs(box, inks.page, page) and not is_a_piece(box)
    ]
    harms = networks.on_all_cores(lambda box: _is_harmed(box, (inks.page, page), tilted, recogniser), touched)
    if sum(harms) > len(touched) / 3:  # so that ink was the text's own
        return None
    if any(harms):
        page = inks.without(foreign, [*kept, *compress(touched, harms)])
    return page, Overprint(inks.other_page, _each_once(apart))


def _may_be_overprinted(inks: Inks, recogniser: Recogniser) -> bool:
    """A cheap test that spares most pages a second run of the detector."""
    mixed = [box for box in inks.mixed_lines() if box.is_long and not box.is_vertical]
    pale = sorted((box for box in mixed if box not in inks.main_lines), key=lambda box: -box.length)

    def is_stamped(box: LineBox) -> bool:
        return inks.crosses_main_text(box) and inks.is_coloured(replace(box, height=2 * box.height))

    def is_mirrored(box: LineBox) -> bool:
        box = replace(box, length=min(box.length, 10 * box.height))
        forwards = mean_probability(box, recogniser.glance(inks.page, box))
        return forwards < _CLEAR and recogniser.legibility_in_a_mirror(inks.page, box) > forwards

    is_large = (box.height > _LARGE * inks.height and inks.crosses_main_text(box) for box in pale)
    return (
        any(_is_tilted(box, inks) or is_stamped(box) for box in mixed)
        or any(is_large)
        or any(map(is_mirrored, pale[:3]))
    )


def _judged(box: LineBox, inks: Inks, recogniser: Recogniser) -> _OtherLine:
    tokens = recogniser.glance(inks.other_page, box)
    legibility = mean_probability(box, tokens)
    if _is_tilted(box, inks):
        is_apart = box.is_long and legibility >= (_GUESSED if inks.is_coloured(box) else _LEGIBLE)
    elif box.height > _LARGE * inks.height:
        is_apart = inks.crosses_main_text(box) and legibility >= (_GUESSED if inks.is_coloured(box) else _LEGIBLE)
    else:
        is_apart = inks.crosses_main_text(box) and legibility >= _LEGIBLE and inks.is_coloured(box)
    in_a_mirror = recogniser.legibility_in_a_mirror(inks.other_page, box) if legibility < 1 - _CLEARER / 3 else 0
    return _OtherLine(box, text_of(tokens), legibility, in_a_mirror, is_apart)


def _is_tilted(box: LineBox, inks: Inks) -> bool:
    tilt = tilt_of(inks.main_lines)
    return abs(box.angle - tilt) > _TILTED and abs(box.angle) > abs(tilt)


def _is_text_line(box: LineBox, inks: Inks) -> bool:
    """Level, and not lying on other lines."""
    return not (
        _is_tilted(box, inks) or any(other is not box and box.holds(other.x, other.y) for other in inks.main_lines)
    )


def _is_a_piece(
    box: LineBox, *, inks: Inks, foreign: list[LineBox], tilted: list[LineBox], is_a_number: bool = False
) -> bool:
    """Whether a few legible letters are only a piece of the overprint: in its ink, and on its lines or very short."""
    if box in tilted:
        return True
    strength = inks.levels(box)[0]
    if box.length > _LONGEST_PIECE * box.height or all(
        abs(strength - own) > own / 4 for own, _ in map(inks.levels, foreign)
    ):
        return False
    onwards = (replace(line, length=line.length + 2 * _LONGEST_PIECE * line.height) for line in (*foreign, *tilted))
    return any(line.holds(box.x, box.y) for line in onwards) or not (box.is_long or is_a_number)


def _differs(box: LineBox, before: Pixels, after: Pixels) -> bool:
    width = round(box.length / 4) + 1
    return not np.array_equal(box.crop(before, width, 12), box.crop(after, width, 12))


def _is_harmed(box: LineBox, pages: tuple[Pixels, Pixels], tilted: list[LineBox], recogniser: Recogniser) -> bool:
    """Whether a clear line got less clear, or shorter. Faded print is as pale as a watermark."""

    def is_its_own(token: Token) -> bool:
        at = box.moved((token.start - 0.5) * box.length, 0)
        crossing = (
            replace(line, length=line.length + 2 * line.height, height=line.height + box.height) for line in tilted
        )
        return token.text != " " and not any(line.holds(at.x, at.y) for line in crossing)

    was, now = (
        [token.probability for token in recogniser.glance(page, box) if is_its_own(token)] or [0] for page in pages
    )
    return fmean(was) > max(_CLEAR, fmean(now) + _CLEARER / 5) or (min(was) > _LEGIBLE and len(now) < len(was))


def _each_once(lines: list[_OtherLine]) -> list[LineBox]:
    """A tiled watermark says the same again and again, whole and in pieces. Keep its fullest clear line."""
    kept: list[_OtherLine] = []
    for line in sorted(lines, key=lambda line: -len(line.text) * line.legibility**20):
        if not any(partial_ratio(line.text, other.text, score_cutoff=_SAME_WORDS) for other in kept):
            kept.append(line)
    return sorted((line.box for line in kept), key=lambda box: box.y)
