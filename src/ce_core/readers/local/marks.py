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
_SMALLEST_LETTER = 5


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
        weight = np.cumsum(sizes)
        return float(sizes[np.searchsorted(weight, weight[-1] / 2)])

    def inside(self, box: Box) -> NDArray[np.bool_]:
        along, below = box.locate(self.x, self.y)
        return (np.abs(along) <= box.length / 2) & (np.abs(below) <= box.height / 2)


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
    longer, shorter = np.maximum(width, height), np.minimum(width, height)
    marks = Marks((left + width / 2) / scale, (top + height / 2) / scale, width / scale, height / scale)
    return marks[(longer >= _SMALLEST_LETTER) & (longer < 12 * shorter) & (area > 0.12 * width * height)]
