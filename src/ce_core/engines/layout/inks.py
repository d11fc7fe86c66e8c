"""A page's main ink, and whatever is paler than that or of another colour."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from statistics import median

import cv2
import numpy as np

from ce_core.engines.layout.ink import FAINTEST_INK, is_dark
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Pixels

_PALE = 0.6  # of the main text's darkness
_MIXED = 0.1  # about two letters of other ink in and around a line: less is not worth a closer look
_CROSSES = 0.3  # the share of a line's length that lies on the main text
_WIDEST_STROKE = 120  # in pixels


@dataclass(frozen=True)
class Inks:
    """A page's inks. `lines` are those that the detector found with all of them on the page."""

    page: Pixels
    lines: list[LineBox]

    @cached_property
    def paper(self) -> Pixels:
        """The colour that each pixel would have without ink. It is estimated at an eighth of the size."""
        small = cv2.dilate(cv2.blur(self.page[::2, ::2], (3, 3))[::2, ::2], np.ones((3, 3), np.uint8))[::2, ::2]
        closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((_WIDEST_STROKE // 8,) * 2, np.uint8))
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
        """The same in the colour that it dims least. Red ink is strong, but not dark."""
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
        """The other ink alone, with its strokes carried on where the main text hides them."""
        core = (self.darkness > _PALE * self.black).view(np.uint8)
        edge = cv2.dilate(core, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
        alone = np.where(edge, self.strength - self.darkness, self.strength)  # colour shows through a soft edge
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(self.height / 6) | 1,) * 2)
        mended = np.where(edge, np.minimum(self.strength, cv2.morphologyEx(alone, cv2.MORPH_CLOSE, disc)), alone)
        mended *= _grown(self.other, self.height / 10)
        gain = 255 / max(2 * FAINTEST_INK, np.percentile(alone[::2, ::2][self.other[::2, ::2] > 0], 90))
        return np.asarray(cv2.cvtColor(255 - cv2.convertScaleAbs(mended, alpha=gain), cv2.COLOR_GRAY2RGB), np.uint8)

    def mixed_lines(self) -> list[LineBox]:
        """The lines with other ink in or around them."""
        if not self.lines or is_dark(self.page[..., 1]):
            return []
        shares = (_within(replace(line, height=2 * line.height), self.other).mean() for line in self.lines)
        return [
            line for line, share in zip(self.lines, shares, strict=True) if share * line.length > _MIXED * line.height
        ]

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
        return bool(_within(line, self.main).any(axis=0).mean() > _CROSSES)

    def without(self, lines: list[LineBox], kept: list[LineBox]) -> Pixels:
        """The page without the ink of these lines, wherever it stands, except in the `kept` ones."""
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
    below = np.linspace(-0.3, 0.3, 12)[:, None] * line.height + line.bend * along**2
    cos, sin = math.cos(line.angle), math.sin(line.angle)
    x, y = line.x + along * cos - below * sin, line.y + along * sin + below * cos
    rows, columns = (at.round().clip(0, side - 1).astype(int) for at, side in zip((y, x), values.shape, strict=True))
    return np.asarray(values[rows, columns])


def _grown(mask: Pixels, pixels: float) -> Pixels:
    return np.asarray(cv2.dilate(mask, np.ones((2 * round(pixels) + 1,) * 2, np.uint8)), np.uint8)
