"""Finding lines of text with RapidOCR's detector, which marks a thin core along the middle of each."""

import math
import threading
from dataclasses import replace
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.lines import Floats, LineBox, Pixels
from ce_core.engines.networks import Network

# In the pixels that the detector is shown. Its time grows with their number.
_LETTER_SIZE = 11  # the smallest at which the detector keeps lines apart and sees punctuation
_FEWEST_PIXELS, _USUAL_PIXELS, _MOST_PIXELS = 500_000, 2_000_000, 16_000_000
_STRIDE = 32  # the network takes multiples of this
_TILE, _OVERLAP = 1536, 64
_BORDER = 16  # text that touches the edge is missed without a border

_CORE_PIXEL, _CORE_MEAN = 0.3, 0.5  # the least probability of a core's pixel, and the least mean of a whole core
_UNCLIP = 1.6  # the network was trained on lines that were shrunk to cores, and this ratio grows them back
_ONE_AT_A_TIME = threading.Lock()  # the detector uses every core, and much memory


def find_lines(
    detector: Network, page: Pixels, letter_size: float, scale: float | None = None
) -> tuple[list[LineBox], float]:
    """The page's lines, and the scale at which they were detected. By default that scale suits the `letter_size`."""
    if scale is not None:
        return _with_headlines(detector, page, _detect(detector, page, scale), scale), scale
    fewest, usual, most = (math.sqrt(n / page[..., 0].size) for n in (_FEWEST_PIXELS, _USUAL_PIXELS, _MOST_PIXELS))
    wanted = min(max(_LETTER_SIZE / letter_size, min(fewest, 1)), 2)
    scale, finer = min(wanted, usual), min(wanted, most)
    boxes = _detect(detector, page, scale)
    # The grain of a photograph passes for tiny print, so the costly scale is used only if the lines prove thin.
    if finer > 1.2 * scale and median([box.height for box in boxes] or [0]) * scale < 1.6 * _LETTER_SIZE:
        boxes, scale = _detect(detector, page, finer), finer
    return _with_headlines(detector, page, boxes, scale), scale


def _with_headlines(detector: Network, page: Pixels, boxes: list[LineBox], scale: float) -> list[LineBox]:
    """The detector sees huge letters in pieces or not at all, so look for them at a fifth of the scale."""
    huge = 10 * _LETTER_SIZE / scale
    if boxes and max(box.height for box in boxes) < huge:
        return boxes
    for line in _detect(detector, page, scale / 5):
        parts = [box for box in boxes if line.holds(box.x, box.y)]
        is_paragraph = sum(box.is_long and box.height < line.height / 4 for box in parts) > 2
        if line.height >= huge and not is_paragraph:
            boxes = [box for box in boxes if box not in parts] + [line]
    return boxes


def _detect(detector: Network, page: Pixels, scale: float) -> list[LineBox]:
    size = max(1, round(page.shape[1] * scale)), max(1, round(page.shape[0] * scale))
    small = np.asarray(cv2.resize(page, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC), np.uint8)
    heat = np.zeros(small.shape[:2], np.float32)
    rows, columns = _inked_part(small)
    heat[np.ix_(rows, columns)] = _heat(detector, small.take(rows, axis=0).take(columns, axis=1))
    cores = _cut_at_gutters((heat > _CORE_PIXEL).view(np.uint8), small)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cores)
    boxes = []
    for label in range(1, count):
        left, top, width, height, area = stats[label]
        window = np.s_[top : top + height, left : left + width]
        core = labels[window] == label
        if area > _LETTER_SIZE / 2 and heat[window][core].mean() >= _CORE_MEAN:
            ys, xs = np.nonzero(core)
            x = (xs + left + 0.5) * page.shape[1] / size[0] - 0.5
            y = (ys + top + 0.5) * page.shape[0] / size[1] - 0.5
            core_box = _fit_box(x.astype(np.float32), y.astype(np.float32), 1 / scale)
            margin = _UNCLIP * core_box.length * core_box.height / (core_box.length + core_box.height)
            boxes.append(replace(core_box, length=core_box.length + margin, height=core_box.height + margin))
    return _without_splinters(boxes)


def _without_splinters(boxes: list[LineBox]) -> list[LineBox]:
    """Drop the boxes whose middle lies in a much longer box, or their text would be read twice."""
    x, y, length = np.array([(box.x, box.y, box.length) for box in boxes], np.float32).reshape(-1, 3).T
    is_splinter = np.zeros(len(boxes), bool)
    for box in boxes:
        is_splinter |= replace(box, height=box.height / 2).contains(x, y) & (length < box.length / 2)
    return [box for box, dropped in zip(boxes, is_splinter, strict=True) if not dropped]


def _inked_part(image: Pixels) -> list[NDArray[np.intp]]:
    """The rows and columns to look at. Wide stretches of bare paper cost time, and hide a lone line."""
    steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    grain = np.median(steps[::4, ::4])
    edges = steps >= int(np.clip(3 * grain, 10, 20))  # in grey levels
    busy = (line.astype(np.uint8).reshape(-1, 1) for line in (edges.max(axis=(1, 2)), edges.max(axis=0).max(axis=1)))
    near = (cv2.dilate(line, np.ones((6 * _LETTER_SIZE + 1, 1), np.uint8)) for line in busy)
    return [np.flatnonzero(line) if line.any() else np.arange(len(line)) for line in near]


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
    """Cut a core that runs across the gutter between two columns: it has no ink there, and nearby lines all break."""
    density = cv2.blur(cores * 255, (1, 20 * _LETTER_SIZE))
    reach = np.ones((1, 3 * _LETTER_SIZE), np.uint8)
    left, right = (cv2.dilate(density, reach, anchor=(x, 0)) for x in (reach.size - 1, 0))
    in_gutter = density < 0.4 * np.minimum(left, right)
    # Contrast is taken down the page only, so that a rule between the columns does not count as ink.
    contrast = cv2.morphologyEx(image[..., 1], cv2.MORPH_GRADIENT, np.ones((_LETTER_SIZE, 1), np.uint8))
    here, nearby = (cv2.dilate(contrast, np.ones((1, span * _LETTER_SIZE), np.uint8)) for span in (1, 6))
    return np.where(in_gutter & (here < nearby // 4), np.uint8(0), cores)


def _fit_box(x: Floats, y: Floats, pixel: float) -> LineBox:
    """The strip that most of a core's points fill. A drop capital or a blot on the line does not widen the strip."""
    (across, mixed), (_, down) = np.cov(x, y)
    axis = LineBox(float(x.mean()), float(y.mean()), 0, 0, math.atan2(2 * mixed, across - down) / 2)
    along, below = axis.locate(x, y)
    if along.std() < 3 * below.std():  # too short to show a slant
        axis = replace(axis, angle=0.0)
        along, below = axis.locate(x, y)
    start, length = float(along.min()), float(np.ptp(along)) + pixel
    slices = ((along - start) / (2 * pixel)).astype(int)
    tops = np.full(slices.max() + 1, np.inf, below.dtype)  # `np.minimum.at` is slow unless the types match
    bottoms = -tops
    np.minimum.at(tops, slices, below)
    np.maximum.at(bottoms, slices, below)
    thickness = bottoms - tops + pixel
    height = float(np.median(thickness[thickness > 0]))
    plain = np.flatnonzero((thickness > 0) & (thickness <= 1.3 * height))
    shows_slant, shows_curve = length > 3 * height, length > 20 * height
    degree = min(shows_slant + shows_curve, len(plain) - 1)
    path = np.polyfit((plain + 0.5) * 2 * pixel - length / 2, (tops[plain] + bottoms[plain]) / 2, degree)
    bend, slope, drop = np.pad(path, (2 - degree, 0)).tolist()
    middle = axis.point(start + (length - pixel) / 2, drop)
    return LineBox(*middle, length, height + pixel, axis.angle + math.atan(slope), bend)
