"""The letter-like marks on a page, found without any network: the measure of what readers should account for."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.readers.local.box import Box
from ce_core.readers.local.networks import Floats, Pixels

_MEASURED_PIXELS = 9_000_000
_FAINTEST_INK = 24
_SMALLEST_MARK, _SMALLEST_LETTER, _USUAL_LETTER = 2, 5, 20


@dataclass(frozen=True)
class Marks:
    """The middles and sizes of connected blots of ink, in the page's pixels."""

    x: Floats
    y: Floats
    width: Floats
    height: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Marks":
        return Marks(self.x[chosen], self.y[chosen], self.width[chosen], self.height[chosen])

    @property
    def letter_size(self) -> float:
        """The size of a typical letter. Marks count by their size, so that specks don't decide it."""
        sizes = np.sort(np.minimum(np.maximum(self.width, self.height), 1.5 * np.minimum(self.width, self.height)))
        sizes = sizes[sizes >= _SMALLEST_LETTER]
        weight = np.cumsum(sizes)
        return float(sizes[np.searchsorted(weight, weight[-1] / 2)]) if len(sizes) else _USUAL_LETTER

    def inside(self, box: Box) -> "Marks":
        return self[box.contains(self.x, self.y)]

    def outside(self, boxes: list[Box]) -> "Marks":
        covered = np.zeros(len(self), bool)
        for box in boxes:
            covered |= box.contains(self.x, self.y)
        return self[~covered]


def find_marks(page: Pixels) -> Marks:
    grey = cv2.cvtColor(page, cv2.COLOR_RGB2GRAY)
    scale = min(1.0, math.sqrt(_MEASURED_PIXELS / grey.size))
    if scale < 1:
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = cv2.GaussianBlur(grey, (3, 3), 0.6)
    sample = grey[::4, ::4]
    if np.median(sample) < min(100, sample.mean()):
        grey = 255 - grey
    window = np.ones((31, 31), np.uint8)
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, window)
    ink = (depth >= _FAINTEST_INK) & (depth > cv2.dilate(depth, window) // 2)
    left, top, width, height, area = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:].T.astype(np.float32)
    longer = np.maximum(width, height)
    is_speck, is_frame = longer < _SMALLEST_MARK, area < 0.12 * width * height
    thickness = area / longer
    is_rule = (longer > 20 * thickness) & ((height > width) | (thickness < 2 * _SMALLEST_LETTER))
    is_rim = (np.minimum(left, top) == 0) | (left + width == grey.shape[1]) | (top + height == grey.shape[0])
    marks = Marks((left + width / 2) / scale, (top + height / 2) / scale, width / scale, height / scale)
    return marks[~is_speck & ~is_rule & ~is_frame & ~is_rim]
