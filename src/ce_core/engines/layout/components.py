"""The connected components of ink that look like letters. They need no network, and show what readers skipped."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.layout.ink import Ink
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Floats, Pixels

_FEWEST_REPEATS = 14
_SOLID = 0.7  # the share of its box that a dot or dash fills
# In pixels.
_SMALLEST_MARK, _SMALLEST_LETTER, _USUAL_LETTER, _HEADLINE_LETTER = 2, 5, 20, 40
_SHORTEST_RULE, _THICKEST_RULE = 121, 7
_WIDEST_STEP = 24  # between the dots of a leader


@dataclass(frozen=True)
class Components:
    """The middles and sizes of connected blots of ink, in the page's pixels.

    Attributes:
        is_filler: Whether each is one of a long row of like components: a dotted blank, a leader, a line of stars.
    """

    x: Floats
    y: Floats
    width: Floats
    height: Floats
    is_filler: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Components":
        return Components(
            self.x[chosen], self.y[chosen], self.width[chosen], self.height[chosen], self.is_filler[chosen]
        )

    @property
    def letter_size(self) -> float:
        """The size of a typical letter. Each counts by size, up to a point: neither specks nor a headline decide."""
        sizes = np.sort(np.minimum(np.maximum(self.width, self.height), 1.5 * np.minimum(self.width, self.height)))
        sizes = sizes[sizes >= _SMALLEST_LETTER]
        weight = np.cumsum(np.minimum(sizes, _HEADLINE_LETTER))
        return float(sizes[np.searchsorted(weight, weight[-1] / 2)]) if len(sizes) else _USUAL_LETTER

    def inside(self, box: LineBox) -> "Components":
        return self[self._held_by(box)]

    def outside(self, boxes: list[LineBox]) -> "Components":
        covered = np.zeros(len(self), bool)
        for box in boxes:
            covered[self._held_by(box)] = True
        return self[~covered]

    def _held_by(self, box: LineBox) -> NDArray[np.intp]:
        """Only those at the box's height are tried, so that a page's time grows no faster than its cells."""
        order, heights = self._downwards
        near = order[slice(*heights.searchsorted(np.array([box.y - box.reach - 1, box.y + box.reach + 1], np.float32)))]
        return np.sort(near[box.contains(self.x[near], self.y[near])])

    @cached_property
    def _downwards(self) -> tuple[NDArray[np.intp], Floats]:
        order = np.argsort(self.y)
        return order, self.y[order]


def find_components(ink: Ink) -> Components:
    rules, scale, (rows, columns) = _rules(ink), ink.scale, ink.mask.shape
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.mask - rules)
    left, top, width, height, area = stats[1:].T.astype(np.float32)
    longer = np.maximum(width, height)
    is_speck, is_frame = longer < _SMALLEST_MARK, area < 0.12 * width * height
    thickness = area / longer
    is_rule = (longer > 20 * thickness) & ((height > width) | (thickness < 2 * _SMALLEST_LETTER))
    is_rim = (np.minimum(left, top) == 0) | (left + width == columns) | (top + height == rows)
    touches_rule = np.isin(np.arange(1, len(stats)), labels[cv2.dilate(rules, np.ones((3, 3), np.uint8)) > 0])
    is_rule |= touches_rule & (np.minimum(width, height) < _THICKEST_RULE)  # a cell's wall looks like a 1
    is_filler = _repeats(labels, stats) | _repeats(labels.T, stats[:, [1, 0, 3, 2, 4]])
    components = Components(
        (left + width / 2) / scale, (top + height / 2) / scale, width / scale, height / scale, is_filler[1:]
    )
    return components[~is_speck & ~is_rule & ~is_frame & ~is_rim]


def _rules(ink: Ink) -> Pixels:
    """The long thin lines. Left in, they would join the letters that touch them into one component."""
    across, down = ink.strokes(1, _SHORTEST_RULE), ink.strokes(_SHORTEST_RULE, 1)
    thick = np.ones((_THICKEST_RULE, _THICKEST_RULE), np.uint8)
    return np.asarray(cv2.morphologyEx(cv2.max(across, down), cv2.MORPH_TOPHAT, thick), np.uint8)


def _repeats(labels: NDArray[Any], stats: NDArray[Any]) -> NDArray[np.bool_]:
    """For each label, whether it stands in a long row of its like. Label 0 is the paper."""
    left, top, width, height, area = stats.T
    fill = np.minimum(area / (width * height).clip(1), _SOLID)
    columns = (left + width)[:, None] + np.arange(_WIDEST_STEP)
    ahead = labels[(top + height // 2).clip(0, len(labels) - 1)[:, None], columns.clip(0, labels.shape[1] - 1)]
    beside = ahead[np.arange(len(ahead)), (ahead > 0).argmax(axis=1)]
    is_like = (left[beside] > left) & (np.abs(fill - fill[beside]) < 0.1)
    for measure in top, width, height:
        is_like &= np.abs(measure - measure[beside]) <= 1
    following = np.where(is_like, beside, 0)
    rows = [np.arange(len(stats))]
    while len(rows) < _FEWEST_REPEATS:
        rows.append(following[rows[-1]])
    return np.isin(rows[0], np.array(rows)[:, rows[-1] > 0])
