"""Taking stamps, watermarks and show-through off the main text.

"Other ink" is ink that is paler than the main text, or of another colour. Most of it is only a heading or faded print.
It is taken off only if one of its lines proves foreign to the text: tilted, mirrored, or lying across the text.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, repeat
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz.fuzz import partial_ratio

from ce_core.engines import networks
from ce_core.engines.ink import FAINTEST_INK, is_dark
from ce_core.engines.layout.protocol import Overprint
from ce_core.engines.lines import CLEAR, LEGIBLE, LineBox, Pixels, Token, legibility, text_of, tilt_of
from ce_core.engines.recogniser import Recogniser
from ce_core.engines.views import crop
from ce_core.model.numbers import is_numeric

_PALE = 0.6  # ink with less than this share of the main text's darkness is other ink
_LARGE = 1.5  # a watermark is at least so many times the main text's height
_LONGEST_FRAGMENT = 6  # in line heights


@dataclass(frozen=True)
class Inks:
    """A page's main ink and its other ink. `lines` are those that the detector found on the page as it is."""

    page: Pixels
    lines: list[LineBox]

    @cached_property
    def paper(self) -> Pixels:
        """The colour that each pixel would have without ink. It is estimated at an eighth of the size."""
        small = cv2.dilate(cv2.blur(self.page[::2, ::2], (3, 3))[::2, ::2], np.ones((3, 3), np.uint8))[::2, ::2]
        closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))  # wider than any stroke
        return np.asarray(cv2.resize(closed, self.page.shape[1::-1]), np.uint8)

    @cached_property
    def _absorbed(self) -> list[Pixels]:
        return [np.asarray(255 - each, np.uint8) for each in cv2.split(cv2.divide(self.page, self.paper, scale=255))]

    @cached_property
    def strength(self) -> Pixels:
        """How much of the paper's light each pixel takes away, in the colour that it dims most."""
        red, green, blue = self._absorbed
        return np.maximum(np.maximum(red, green), blue)

    @cached_property
    def darkness(self) -> Pixels:
        """How much light each pixel takes away in the colour that it dims least. Red ink is strong, but not dark."""
        red, green, blue = self._absorbed
        return np.minimum(np.minimum(red, green), blue)

    @cached_property
    def _peaks(self) -> list[float]:
        return [float(np.percentile(_within(line, self.darkness), 98)) for line in self.lines]

    @cached_property
    def black(self) -> float:
        """The darkness of the main text."""
        return float(np.percentile(self._peaks or [0], 90))

    @cached_property
    def main_lines(self) -> list[LineBox]:
        return [line for line, peak in zip(self.lines, self._peaks, strict=True) if peak >= _PALE * self.black]

    @cached_property
    def height(self) -> float:
        return median(line.height for line in self.main_lines)

    @cached_property
    def main(self) -> Pixels:
        """1 on the main text, and on the soft edges of its strokes."""
        return _grown((self.darkness > _PALE * self.black).view(np.uint8), max(1.5, self.height / 20))

    @cached_property
    def other(self) -> Pixels:
        """1 on the other ink. Single pixels are grain."""
        other = np.asarray((self.strength >= FAINTEST_INK) & (self.main == 0)).view(np.uint8)
        return np.asarray(cv2.medianBlur(other, 3), np.uint8)

    @cached_property
    def other_page(self) -> Pixels:
        """The other ink alone, with its strokes filled in where the main text hides them."""
        core = (self.darkness > _PALE * self.black).view(np.uint8)
        edge = cv2.dilate(core, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
        alone = np.where(edge, self.strength - self.darkness, self.strength)  # colour shows through a soft edge
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(self.height / 6) | 1,) * 2)
        mended = np.where(edge, np.minimum(self.strength, cv2.morphologyEx(alone, cv2.MORPH_CLOSE, disc)), alone)
        mended *= _grown(self.other, self.height / 10)
        gain = 255 / max(2 * FAINTEST_INK, np.percentile(alone[::2, ::2][self.other[::2, ::2] > 0], 90))
        return np.asarray(cv2.cvtColor(255 - cv2.convertScaleAbs(mended, alpha=gain), cv2.COLOR_GRAY2RGB), np.uint8)

    def mixed_lines(self) -> list[LineBox]:
        """The lines with about two letters' worth of other ink, or more, in or around them."""
        if not self.lines or is_dark(self.page[..., 1]):
            return []
        shares = (_within(replace(line, height=2 * line.height), self.other).mean() for line in self.lines)
        return [line for line, share in zip(self.lines, shares, strict=True) if share * line.length > line.height / 10]

    def levels(self, line: LineBox) -> tuple[float, float]:
        """The strength and the darkness of the other ink in a line."""
        inked = _within(line, self.other) > 0
        strength, darkness = (_within(line, each)[inked] for each in (self.strength, self.darkness))
        if not len(strength):
            return 0, 0
        level = float(np.percentile(strength, 80))
        return level, float(np.percentile(darkness[strength >= level], 80))

    @cached_property
    def _main_strength(self) -> float:
        return median(float(np.percentile(_within(line, self.strength), 98)) for line in self.main_lines)

    def is_coloured(self, line: LineBox) -> bool:
        """Whether the other ink in a line is about as strong as the main text's, and of a much purer colour."""
        strength, darkness = self.levels(line)
        return strength > _PALE * self._main_strength and darkness * self._main_strength < _PALE * self.black * strength

    def crosses_main_text(self, line: LineBox) -> bool:
        """Whether a good part of a line's length lies on the main text."""
        return bool(_within(line, self.main).any(axis=0).mean() > 0.3)

    def without(self, lines: list[LineBox], kept: list[LineBox]) -> Pixels:
        """The page with all ink of the same shade as `lines` erased, except within the `kept` lines."""
        erased, cut = np.zeros_like(self.other), 0.0
        for strength, darkness in {(round(s, -1), round(d, -1)) for s, d in map(self.levels, lines)}:
            darkest = min(1.3 * darkness + 10, _PALE * self.black)
            erased |= self.other & (self.darkness <= darkest) & (self.strength >= strength / 2)
            cut = max(cut, darkest)
        erased = _grown(erased, 2 + self.height / 6)
        for line, value in [*zip(lines, repeat(1)), *zip(kept, repeat(0))]:
            cv2.fillConvexPoly(erased, np.array(line.corners, np.int32), value)
        at = np.nonzero(erased)
        rest = (self.darkness[at] - cut).clip(0) * self.black / (self.black - cut)
        page = self.page.copy()
        page[at] = self.paper[at] * (1 - rest.clip(0, 255) / 255)[:, None]
        return page


def _within(line: LineBox, values: Pixels) -> Pixels:
    """A sample of the values along the middle of a line, as rows."""
    along = np.linspace(-0.5, 0.5, min(400, round(line.length) + 1)) * line.length
    below = np.linspace(-0.3, 0.3, 12)[:, None] * line.height
    x, y = line.point(along, below)
    rows, columns = (at.round().clip(0, side - 1).astype(int) for at, side in zip((y, x), values.shape, strict=True))
    return np.asarray(values[rows, columns])


def _grown(mask: Pixels, pixels: float) -> Pixels:
    return np.asarray(cv2.dilate(mask, np.ones((2 * round(pixels) + 1,) * 2, np.uint8)), np.uint8)


class _OtherLine(NamedTuple):
    """A line of the other ink. It `is_apart` if it is legible and lies on the page as a stamp or watermark does."""

    box: LineBox
    text: str
    legibility: float
    in_a_mirror: float
    is_apart: bool

    @property
    def is_a_number(self) -> bool:
        return self.legibility >= CLEAR and is_numeric(self.text)

    @property
    def is_mirrored(self) -> bool:
        return self.box.is_long and self.in_a_mirror > max(LEGIBLE, self.legibility + 0.15)


def separate(
    inks: Inks, find_lines: Callable[[Pixels], list[LineBox]], recogniser: Recogniser
) -> tuple[Pixels, Overprint] | None:
    """The page with its main text only, and the overprint; None if the page has no overprint."""
    if not _may_be_overprinted(inks, recogniser):
        return None
    boxes = [box for box in find_lines(inks.other_page) if box.length > 1.5 * box.height and not box.is_vertical]
    lines = networks.on_all_cores(lambda box: _judged(box, inks, recogniser), boxes)
    if not (foreign := [line.box for line in lines if line.is_apart or line.is_mirrored]):
        return None
    sound = [line for line in lines if line.legibility >= max(LEGIBLE, line.in_a_mirror)]
    tilted = [box for box in boxes if _is_tilted(box, inks)]
    is_a_fragment = partial(_is_a_fragment, inks=inks, foreign=foreign, tilted=tilted)
    apart = [line for line in sound if line.is_apart]
    kept = [line.box for line in sound if not (line.is_apart or is_a_fragment(line.box, is_a_number=line.is_a_number))]
    page = inks.without(foreign, kept)
    touched = [
        box
        for box in inks.lines
        if _is_text_line(box, inks) and _differs(box, inks.page, page) and not is_a_fragment(box)
    ]
    harms = networks.on_all_cores(lambda box: _is_harmed(box, (inks.page, page), tilted, recogniser), touched)
    if sum(harms) > len(touched) / 3:  # the erased ink belonged to the text after all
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
        box = box.shortened(10)
        forwards = legibility(box, recogniser.glance(inks.page, box))
        return forwards < CLEAR and recogniser.legibility_in_a_mirror(inks.page, box) > forwards

    is_large = (box.height > _LARGE * inks.height and inks.crosses_main_text(box) for box in pale)
    return (
        any(_is_tilted(box, inks) or is_stamped(box) for box in mixed)
        or any(is_large)
        or any(map(is_mirrored, pale[:3]))
    )


def _judged(box: LineBox, inks: Inks, recogniser: Recogniser) -> _OtherLine:
    tokens = recogniser.glance(inks.other_page, box)
    forwards = legibility(box, tokens)
    least = LEGIBLE / 2 if inks.is_coloured(box) else LEGIBLE  # colour is evidence of a stamp in itself
    if _is_tilted(box, inks):
        is_apart = box.is_long and forwards >= least
    elif box.height > _LARGE * inks.height:
        is_apart = inks.crosses_main_text(box) and forwards >= least
    else:
        is_apart = inks.crosses_main_text(box) and forwards >= LEGIBLE and inks.is_coloured(box)
    in_a_mirror = recogniser.legibility_in_a_mirror(inks.other_page, box) if forwards < 0.95 else 0
    return _OtherLine(box, text_of(tokens), forwards, in_a_mirror, is_apart)


def _is_tilted(box: LineBox, inks: Inks) -> bool:
    tilt = tilt_of(inks.main_lines)
    return abs(box.angle - tilt) > math.radians(10) and abs(box.angle) > abs(tilt)


def _is_text_line(box: LineBox, inks: Inks) -> bool:
    """Whether a line is level, and lies on no other line."""
    return not (
        _is_tilted(box, inks) or any(other is not box and box.holds(other.x, other.y) for other in inks.main_lines)
    )


def _is_a_fragment(
    box: LineBox, *, inks: Inks, foreign: list[LineBox], tilted: list[LineBox], is_a_number: bool = False
) -> bool:
    """Whether a few legible letters are part of the overprint: in its shade, and in line with it or very short."""
    if box in tilted:
        return True
    strength = inks.levels(box)[0]
    if box.length > _LONGEST_FRAGMENT * box.height or all(
        abs(strength - own) > own / 4 for own, _ in map(inks.levels, foreign)
    ):
        return False
    onwards = (replace(line, length=line.length + 2 * _LONGEST_FRAGMENT * line.height) for line in (*foreign, *tilted))
    return any(line.holds(box.x, box.y) for line in onwards) or not (box.is_long or is_a_number)


def _differs(box: LineBox, before: Pixels, after: Pixels) -> bool:
    width = round(box.length / 4) + 1
    return not np.array_equal(crop(before, box, width, 12), crop(after, box, width, 12))


def _is_harmed(box: LineBox, pages: tuple[Pixels, Pixels], tilted: list[LineBox], recogniser: Recogniser) -> bool:
    """Whether erasing made a clear line less clear, or shorter. Faded print is as pale as a watermark."""

    def is_clear_of_overprint(token: Token) -> bool:
        crossing = (
            replace(line, length=line.length + 2 * line.height, height=line.height + box.height) for line in tilted
        )
        return token.text != " " and not any(line.holds(*box.at_share(token.start)) for line in crossing)

    was, now = (
        [token.probability for token in recogniser.glance(page, box) if is_clear_of_overprint(token)] or [0]
        for page in pages
    )
    return fmean(was) > max(CLEAR, fmean(now) + 0.03) or (min(was) > LEGIBLE and len(now) < len(was))


def _each_once(lines: list[_OtherLine]) -> list[LineBox]:
    """A tiled watermark repeats its words, whole and in pieces. Keep only the longest clear line of each wording."""
    kept: list[_OtherLine] = []
    for line in sorted(lines, key=lambda line: -len(line.text) * line.legibility**20):
        if not any(partial_ratio(line.text, other.text, score_cutoff=60) for other in kept):
            kept.append(line)
    return sorted((line.box for line in kept), key=lambda box: box.y)
