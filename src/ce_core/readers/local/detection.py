"""Finding lines of text with RapidOCR's detector."""

import math
import threading

import cv2
import numpy as np

from ce_core.readers.local.box import Box
from ce_core.readers.local.networks import Floats, Network, Pixels

_STRIDE = 32
_TILE = 1536
_OVERLAP = 64
_BORDER = 16
_TEXT = 0.3
_LINE = 0.5
_UNCLIP = 1.6
_ONE_AT_A_TIME = threading.Lock()  # the detector uses every core, and much memory


def detect(detector: Network, page: Pixels, scale: float) -> list[Box]:
    """The lines that the detector sees on the page at this scale."""
    size = max(1, round(page.shape[1] * scale)), max(1, round(page.shape[0] * scale))
    small = cv2.resize(page, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    paper = np.median(small[::4, ::4], axis=(0, 1)).tolist()
    below, right = (_BORDER + -(side + 2 * _BORDER) % _STRIDE for side in small.shape[:2])
    framed = cv2.copyMakeBorder(small, _BORDER, below, _BORDER, right, cv2.BORDER_CONSTANT, value=paper)
    heat = _heat(detector, np.asarray(framed))
    count, labels, stats, _ = cv2.connectedComponentsWithStats((heat > _TEXT).view(np.uint8))
    boxes = []
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        window = np.s_[top : top + height, left : left + width]
        core = labels[window] == label
        if area >= 6 and heat[window][core].mean() >= _LINE:
            ys, xs = np.nonzero(core)
            x = (xs + left - _BORDER + 0.5) * page.shape[1] / size[0] - 0.5
            y = (ys + top - _BORDER + 0.5) * page.shape[0] / size[1] - 0.5
            boxes.append(_box_around(x.astype(np.float32), y.astype(np.float32), 1 / scale))
    return boxes


def _heat(detector: Network, image: Pixels) -> Floats:
    """Each pixel's probability of lying in the core of a line. Tiles bound the memory on large pages."""
    heat = np.empty(image.shape[:2], np.float32)
    for top in range(0, image.shape[0], _TILE):
        for left in range(0, image.shape[1], _TILE):
            above, before = min(top, _OVERLAP), min(left, _OVERLAP)
            with _ONE_AT_A_TIME:
                tile = detector(image[top - above : top + _TILE + _OVERLAP, left - before : left + _TILE + _OVERLAP])[0]
            heat[top : top + _TILE, left : left + _TILE] = tile[above : above + _TILE, before : before + _TILE]
    return heat


def _box_around(x: Floats, y: Floats, pixel: float) -> Box:
    """The box of a line, from the points of its core."""
    (across, mixed), (_, down) = np.cov(x, y)
    angle = math.atan2(2 * mixed, across - down) / 2
    axis = Box(float(x.mean()), float(y.mean()), 0, 0, angle)
    along, below = axis.locate(x, y)
    if along.std() < 2.5 * below.std():
        axis = Box(axis.x, axis.y, 0, 0, 0.0)
        along, below = axis.locate(x, y)
    bend = float(np.polyfit(along, below, 2)[0]) if along.std() > 10 * below.std() else 0.0
    below = below - bend * along**2
    low, high = np.percentile(below, [1, 99]).tolist()
    length, height = float(np.ptp(along)) + pixel, high - low + pixel
    margin = _UNCLIP * length * height / (length + height)
    forward, downward = float(along.min() + along.max()) / 2, (low + high) / 2
    cos, sin = math.cos(axis.angle), math.sin(axis.angle)
    middle = axis.x + forward * cos - downward * sin, axis.y + forward * sin + downward * cos
    return Box(*middle, length + margin, height + margin, axis.angle, bend)
