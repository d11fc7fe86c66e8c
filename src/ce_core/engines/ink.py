"""A page's ink: its pixels, and its connected components. Both are found without a network."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.lines import Floats, LineBox, Pixels

FAINTEST_INK = 24
"""How many grey levels darker than the paper a pixel must be to count as ink."""

_MOST_PIXELS = 9_000_000  # a larger page is measured at a smaller scale
_FEWEST_REPEATS = 14  # like components in a row that make a dotted line, and no word
# In pixels.
_SMALLEST_LETTER = 5
_SHORTEST_RULE, _THICKEST_RULE = 121, 7
_WIDEST_STEP = 24  # between the dots of a leader


@dataclass(frozen=True)
class Ink:
    """The page's ink, at `scale` times the page's size, and turned anticlockwise about its middle by `tilt`.

    Attributes:
        mask: 1 where the page is darker than the paper around it, or lighter if the paper is dark.
        depth: That difference, in grey levels.
    """

    mask: Pixels
    depth: Pixels
    scale: float
    tilt: float = 0

    @classmethod
    def of(cls, page: Pixels) -> Self:
        grey = cv2.cvtColor(page, cv2.COLOR_RGB2GRAY)
        scale = min(1.0, math.sqrt(_MOST_PIXELS / grey.size))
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
        """The ink turned so that lines with this tilt run straight across."""
        if abs(math.degrees(tilt)) < 0.5:
            return self
        turn = cv2.getRotationMatrix2D(self._middle, math.degrees(tilt), 1)
        mask, depth = (
            cv2.warpAffine(each, turn, each.shape[::-1]).astype(np.uint8) for each in (self.mask, self.depth)
        )
        return replace(self, mask=mask, depth=depth, tilt=tilt)

    def with_hairlines(self) -> Self:
        """The ink including thin strokes, which look pale beside thick ones and so are missing from the mask."""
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
        """The ink that a rectangle of this size fits into. A long flat rectangle finds the level strokes."""
        shape = np.ones((round(height) | 1, round(width) | 1), np.uint8)
        return np.asarray(cv2.morphologyEx(self.mask, cv2.MORPH_OPEN, shape), np.uint8)

    @property
    def _middle(self) -> tuple[float, float]:
        return self.mask.shape[1] / 2, self.mask.shape[0] / 2


def is_dark(grey: Pixels) -> bool:
    """Whether the page has light print on dark paper."""
    sample = grey[::4, ::4]
    return bool(np.median(sample) < min(100, sample.mean()))


@dataclass(frozen=True)
class Components:
    """The middles and sizes of the connected blots of ink that may be characters, in the page's pixels.

    Attributes:
        is_filler: Whether each stands in a long row of like components, as in a leader, barcode or line of stars.
    """

    x: Floats
    y: Floats
    width: Floats
    height: Floats
    is_filler: NDArray[np.bool_]

    @classmethod
    def of(cls, ink: Ink) -> "Components":
        """Specks, rules, frames and the shadows at the page's rim are left out."""
        rules, scale, (rows, columns) = _rules(ink), ink.scale, ink.mask.shape
        _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.mask - rules)
        left, top, width, height, area = stats[1:].T.astype(np.float32)
        longer = np.maximum(width, height)
        is_speck, is_frame = longer < 2, area < 0.12 * width * height
        thickness = area / longer
        is_rule = (longer > 20 * thickness) & ((height > width) | (thickness < 2 * _SMALLEST_LETTER))
        is_rim = (np.minimum(left, top) == 0) | (left + width == columns) | (top + height == rows)
        touches_rule = np.isin(np.arange(1, len(stats)), labels[cv2.dilate(rules, np.ones((3, 3), np.uint8)) > 0])
        is_rule |= touches_rule & (np.minimum(width, height) < _THICKEST_RULE)  # a cell's wall looks like a 1
        is_filler = _repeats(labels, stats) | _repeats(labels.T, stats[:, [1, 0, 3, 2, 4]])
        found = cls(
            (left + width / 2) / scale, (top + height / 2) / scale, width / scale, height / scale, is_filler[1:]
        )
        return found[~is_speck & ~is_rule & ~is_frame & ~is_rim]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Components":
        return Components(
            self.x[chosen], self.y[chosen], self.width[chosen], self.height[chosen], self.is_filler[chosen]
        )

    @cached_property
    def without_fillers(self) -> "Components":
        return self[~self.is_filler]

    @property
    def letter_size(self) -> float:
        """The median size of a letter. Weights grow with size up to a cap, so neither specks nor a headline decide."""
        sizes = np.sort(np.minimum(np.maximum(self.width, self.height), 1.5 * np.minimum(self.width, self.height)))
        sizes = sizes[sizes >= _SMALLEST_LETTER]
        weight = np.cumsum(np.minimum(sizes, 8 * _SMALLEST_LETTER))
        return float(sizes[np.searchsorted(weight, weight[-1] / 2)]) if len(sizes) else 4 * _SMALLEST_LETTER

    def inside(self, box: LineBox) -> "Components":
        return self[self._held_by(box)]

    def outside(self, boxes: list[LineBox]) -> "Components":
        covered = np.zeros(len(self), bool)
        for box in boxes:
            covered[self._held_by(box)] = True
        return self[~covered]

    def _held_by(self, box: LineBox) -> NDArray[np.intp]:
        """Only the components at the box's height are tested, which keeps the time for a large table linear."""
        order, heights = self._downwards
        near = order[slice(*heights.searchsorted(np.array([box.y - box.reach - 1, box.y + box.reach + 1], np.float32)))]
        return np.sort(near[box.contains(self.x[near], self.y[near])])

    @cached_property
    def _downwards(self) -> tuple[NDArray[np.intp], Floats]:
        order = np.argsort(self.y)
        return order, self.y[order]


def _rules(ink: Ink) -> Pixels:
    """The long thin lines. They are removed first, or they would join all the letters that touch them."""
    across, down = ink.strokes(1, _SHORTEST_RULE), ink.strokes(_SHORTEST_RULE, 1)
    thick = np.ones((_THICKEST_RULE, _THICKEST_RULE), np.uint8)
    return np.asarray(cv2.morphologyEx(cv2.max(across, down), cv2.MORPH_TOPHAT, thick), np.uint8)


def _repeats(labels: NDArray[Any], stats: NDArray[Any]) -> NDArray[np.bool_]:
    """For each labelled component, whether it stands in a long row of like components. Label 0 is the paper."""
    left, top, width, height, area = stats.T
    fill = np.minimum(area / (width * height).clip(1), 0.7)  # all solid dots and dashes count as equally full
    columns = (left + width)[:, None] + np.arange(_WIDEST_STEP)
    ahead = labels[(top + height // 2).clip(0, len(labels) - 1)[:, None], columns.clip(0, labels.shape[1] - 1)]
    beside = ahead[np.arange(len(ahead)), (ahead > 0).argmax(axis=1)]
    is_like = (left[beside] > left) & (np.abs(fill - fill[beside]) < 0.1)
    for measure in top, width, height:
        is_like &= np.abs(measure - measure[beside]) <= 1
    is_bar = (height > 3 * width) & (fill > 0.5)  # the bars of a barcode differ in width, and some in length
    is_like |= (left[beside] > left) & is_bar & is_bar[beside] & (np.abs(top - top[beside]) <= height / 8)
    following = np.where(is_like, beside, 0)
    rows = [np.arange(len(stats))]
    while len(rows) < _FEWEST_REPEATS:
        rows.append(following[rows[-1]])
    return np.isin(rows[0], np.array(rows)[:, rows[-1] > 0])
