"""Finding lines of text with RapidOCR's detector, which marks a thin core along the middle of each."""

import math
import threading
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Floats, Network, Pixels

LETTER_SIZE = 11  # in pixels: the smallest at which the detector keeps lines apart and sees punctuation
_STRIDE = 32  # the network takes multiples of this
_TILE, _OVERLAP = 1536, 64
_BORDER = 16  # text that touches the edge is missed without one
_CORE, _LINE = 0.3, 0.5  # the least probability of a core's pixel, and the least mean of a core
_SMALLEST_CORE = 6
_FAINTEST_EDGE, _CERTAIN_EDGE = 10, 20  # in grey levels; between them, the paper's grain decides
_GRAIN_MARGIN = 3
_SPACING = 3 * LETTER_SIZE  # of paper kept around ink
_UNCLIP = 1.6  # undoes the shrinking of lines to cores that the network was trained with
_SLANTED, _CURVED = 3, 20  # a core must be this many times longer than thick to show a slant, or a curve
_ONE_AT_A_TIME = threading.Lock()  # the detector uses every core, and much memory


def detect(detector: Network, page: Pixels, scale: float) -> list[LineBox]:
    """The lines that the detector sees on the page at this scale."""
    size = max(1, round(page.shape[1] * scale)), max(1, round(page.shape[0] * scale))
    small = np.asarray(cv2.resize(page, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC), np.uint8)
    heat = np.zeros(small.shape[:2], np.float32)
    inked = _inked_part(small)
    heat[inked] = _heat(detector, small[inked])
    count, labels, stats, _ = cv2.connectedComponentsWithStats(_cut_at_gutters((heat > _CORE).view(np.uint8), small))
    boxes = []
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        window = np.s_[top : top + height, left : left + width]
        core = labels[window] == label
        if area >= _SMALLEST_CORE and heat[window][core].mean() >= _LINE:
            ys, xs = np.nonzero(core)
            x = (xs + left + 0.5) * page.shape[1] / size[0] - 0.5
            y = (ys + top + 0.5) * page.shape[0] / size[1] - 0.5
            core_box = fit_box(x.astype(np.float32), y.astype(np.float32), 1 / scale)
            margin = _UNCLIP * core_box.length * core_box.height / (core_box.length + core_box.height)
            boxes.append(replace(core_box, length=core_box.length + margin, height=core_box.height + margin))
    return _without_splinters(boxes)


def _without_splinters(boxes: list[LineBox]) -> list[LineBox]:
    """Drop the boxes whose middle lies in a much longer one, or their text would be read twice."""
    x, y, length = np.array([(box.x, box.y, box.length) for box in boxes], np.float32).reshape(-1, 3).T
    is_splinter = np.zeros(len(boxes), bool)
    for box in boxes:
        is_splinter |= replace(box, height=box.height / 2).contains(x, y) & (length < box.length / 2)
    return [box for box, dropped in zip(boxes, is_splinter, strict=True) if not dropped]


def _inked_part(image: Pixels) -> tuple[NDArray[np.intp], ...]:
    """An index that closes up wide stretches of bare paper. They cost time, and hide a lone line from the detector."""
    steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edges = steps >= int(np.clip(_GRAIN_MARGIN * np.median(steps[::4, ::4]), _FAINTEST_EDGE, _CERTAIN_EDGE))
    busy = (edges.any(axis=others).astype(np.uint8).reshape(-1, 1) for others in [(1, 2), (0, 2)])
    near = (cv2.dilate(line, np.ones((2 * _SPACING + 1, 1), np.uint8)) for line in busy)
    return np.ix_(*(np.flatnonzero(line) if line.any() else np.arange(len(line)) for line in near))


def _heat(detector: Network, part: Pixels) -> Floats:
    """Each pixel's probability of lying in a core. Tiles bound the memory on large pages."""
    paper = np.median(part[::4, ::4], axis=(0, 1))
    below, right = (_BORDER + -(side + 2 * _BORDER) % _STRIDE for side in part.shape[:2])
    image = np.full((_BORDER + part.shape[0] + below, _BORDER + part.shape[1] + right, 3), paper, np.uint8)
    image[_BORDER:-below, _BORDER:-right] = part
    heat = np.empty(image.shape[:2], np.float32)
    for top in range(0, image.shape[0], _TILE):
        for left in range(0, image.shape[1], _TILE):
            above, before = min(top, _OVERLAP), min(left, _OVERLAP)
            with _ONE_AT_A_TIME:
                tile = detector(image[top - above : top + _TILE + _OVERLAP, left - before : left + _TILE + _OVERLAP])[0]
            heat[top : top + _TILE, left : left + _TILE] = tile[above : above + _TILE, before : before + _TILE]
    return heat[_BORDER:-below, _BORDER:-right]


def _cut_at_gutters(cores: Pixels, image: Pixels) -> Pixels:
    """Part the odd core that jumps a narrow gutter: where it has no ink, and the lines above and below all break."""
    density = cv2.blur(cores * 255, (1, 20 * LETTER_SIZE))
    reach = np.ones((1, 3 * LETTER_SIZE), np.uint8)
    left, right = (cv2.dilate(density, reach, anchor=(x, 0)) for x in (reach.size - 1, 0))
    in_gutter = density < 0.4 * np.minimum(left, right)
    # Contrast is taken down the page only, so that a rule between the columns does not count as ink.
    contrast = cv2.morphologyEx(image[..., 1], cv2.MORPH_GRADIENT, np.ones((LETTER_SIZE, 1), np.uint8))
    here, nearby = (cv2.dilate(contrast, np.ones((1, span * LETTER_SIZE), np.uint8)) for span in (1, 6))
    return np.where(in_gutter & (here < nearby // 4), np.uint8(0), cores)


def fit_box(x: Floats, y: Floats, pixel: float) -> LineBox:
    """The strip that most of these points fill. A drop capital or a blot on the line does not widen it."""
    (across, mixed), (_, down) = np.cov(x, y)
    axis = LineBox(float(x.mean()), float(y.mean()), 0, 0, math.atan2(2 * mixed, across - down) / 2)
    along, below = axis.locate(x, y)
    if along.std() < _SLANTED * below.std():
        axis = replace(axis, angle=0.0)
        along, below = axis.locate(x, y)
    start, length = float(along.min()), float(np.ptp(along)) + pixel
    slices = ((along - start) / (2 * pixel)).astype(int)
    tops, bottoms = np.full(slices.max() + 1, np.inf), np.full(slices.max() + 1, -np.inf)
    np.minimum.at(tops, slices, below)
    np.maximum.at(bottoms, slices, below)
    thickness = bottoms - tops + pixel
    height = float(np.median(thickness[thickness > 0]))
    plain = np.flatnonzero((thickness > 0) & (thickness <= 1.3 * height))
    degree = min(int(length > _SLANTED * height) + int(length > _CURVED * height), len(plain) - 1)
    path = np.polyfit((plain + 0.5) * 2 * pixel - length / 2, (tops[plain] + bottoms[plain]) / 2, degree)
    bend, slope, drop = np.pad(path, (2 - degree, 0)).tolist()
    middle = axis.moved(start + (length - pixel) / 2, drop)
    return LineBox(middle.x, middle.y, length, height + pixel, axis.angle + math.atan(slope), bend)
