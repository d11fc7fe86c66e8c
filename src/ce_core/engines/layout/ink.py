"""Which pixels of a page are ink."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Pixels

FAINTEST_INK = 24
_MEASURED_PIXELS = 9_000_000
_LEVEL = math.radians(0.5)


@dataclass(frozen=True)
class Ink:
    """The page's ink, at `scale` times its size, and turned anticlockwise about its middle by `tilt`.

    Attributes:
        mask: 1 where the page is darker than the paper around it, or lighter if the paper is dark.
        depth: By how many grey levels.
    """

    mask: Pixels
    depth: Pixels
    scale: float
    tilt: float = 0

    @classmethod
    def of(cls, page: Pixels) -> Self:
        grey = cv2.cvtColor(page, cv2.COLOR_RGB2GRAY)
        scale = min(1.0, math.sqrt(_MEASURED_PIXELS / grey.size))
        if scale < 1:
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        grey = cv2.GaussianBlur(grey, (3, 3), 0.6)
        if is_dark(np.asarray(grey)):
            grey = 255 - grey
        window = np.ones((31, 31), np.uint8)
        depth = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, window), np.uint8)
        mask = (depth >= FAINTEST_INK) & (depth > cv2.dilate(depth, window) // 2)
        return cls(np.asarray(mask).view(np.uint8), depth, scale)

    def levelled(self, tilt: float) -> Self:
        """With the lines of a page that has this tilt running straight across."""
        if abs(tilt) < _LEVEL:
            return self
        turn = cv2.getRotationMatrix2D(self._middle, math.degrees(tilt), 1)
        mask, depth = (
            cv2.warpAffine(each, turn, each.shape[::-1]).astype(np.uint8) for each in (self.mask, self.depth)
        )
        return replace(self, mask=mask, depth=depth, tilt=tilt)

    def with_hairlines(self) -> Self:
        """With the thin strokes that look pale beside thick ones."""
        least = max(FAINTEST_INK, cv2.mean(self.depth, self.mask)[0] / 3)
        return replace(self, mask=np.asarray(self.depth >= least).view(np.uint8))

    def on_page(self, left: int, top: int, width: int, height: int) -> LineBox:
        """A rectangle of the mask, as a box on the page."""
        (x, y), scale = self._middle, self.scale
        box = LineBox(left + (width - 1) / 2 - x, top + (height - 1) / 2 - y, width, height).turned(self.tilt)
        return LineBox((box.x + x) / scale, (box.y + y) / scale, width / scale, height / scale, self.tilt)

    def depth_at(self, box: LineBox) -> int:
        """The depth of the darkest ink in a level box on the page."""
        x, y = self._middle
        middle = replace(box, x=box.x * self.scale - x, y=box.y * self.scale - y).turned(-self.tilt)
        size = (max(1, round(side * self.scale)) for side in (box.length, box.height))
        return int(cv2.getRectSubPix(self.depth, tuple(size), (middle.x + x, middle.y + y)).max())

    def strokes(self, height: float, width: float) -> Pixels:
        """The ink that a rectangle of this size fits into, such as a long flat one."""
        shape = np.ones((round(height) | 1, round(width) | 1), np.uint8)
        return np.asarray(cv2.morphologyEx(self.mask, cv2.MORPH_OPEN, shape), np.uint8)

    @property
    def _middle(self) -> tuple[float, float]:
        return self.mask.shape[1] / 2, self.mask.shape[0] / 2


def is_dark(grey: Pixels) -> bool:
    """Whether this is light print on dark paper."""
    sample = grey[::4, ::4]
    return bool(np.median(sample) < min(100, sample.mean()))
