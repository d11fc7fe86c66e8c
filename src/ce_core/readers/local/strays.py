"""A second look at the ink that the detector passed over: damaged lines, and lone digits and signs in tables."""

from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from ce_core.readers.local.box import Box
from ce_core.readers.local.marks import Marks

_CELLS_PER_LETTER = 6
# In letter sizes.
_LOWEST, _TALLEST = 0.6, 3.0  # lower ink is a rule, and taller ink a picture
_LINE_REACH, _WORD_REACH = (0.75, 0.05), (0.75, 0.35)  # along and across the line; a colon's dots are one word
_SHORTEST_LINE = 4  # in its own heights
_MARGIN = 0.6  # around a line's ink, in its heights
_MOST_WORDS = 40  # more are the grain of a picture


def missed_lines(marks: Marks, boxes: list[Box], tilt: float) -> list[Box]:
    """Boxes for the ink outside `boxes` that has the shape of a line of text, whether or not it can be read."""
    size = _letter_size(marks, boxes)
    return [
        _with_margin(run)
        for run in _runs(marks.outside(boxes), size, tilt, _LINE_REACH)
        if _LOWEST < run.height / size < _TALLEST and run.length > _SHORTEST_LINE * run.height
    ]


def possible_words(marks: Marks, boxes: list[Box], tilt: float) -> list[Box]:
    """Boxes for the ink outside `boxes` that may be a cell of a row, or a word on its own. Only reading can tell."""
    size = _letter_size(marks, boxes)
    rows = [box.turned(-tilt) for box in boxes if not box.is_vertical]
    found = []
    for run in _runs(marks.outside(boxes), size, tilt, _WORD_REACH):
        level = run.turned(-tilt)
        beside = [row for row in rows if abs(row.y - level.y) < row.height / 4]
        row = min(beside, key=lambda row: abs(row.x - level.x) - row.length / 2, default=None)
        if row and row.height / 4 < run.height < row.height:
            found.append(Box(level.x, row.y, run.length + row.height * _MARGIN, row.height).turned(tilt))
        elif run.height > _LOWEST * size and (run.is_long or not boxes):
            found.append(_with_margin(run))
    return sorted(found, key=lambda box: -box.length)[: max(_MOST_WORDS, len(rows))]


def _letter_size(marks: Marks, boxes: list[Box]) -> float:
    return median(box.height for box in boxes) / 2 if boxes else marks.letter_size


def _with_margin(run: Box) -> Box:
    return replace(run, length=run.length + _MARGIN * run.height, height=(1 + _MARGIN) * run.height)


def _runs(marks: Marks, size: float, tilt: float, reaches: tuple[float, float]) -> list[Box]:
    """Boxes around the groups of marks that can reach each other."""
    if not len(marks):
        return []
    cell = size / _CELLS_PER_LETTER
    x, y = Box(0, 0, 0, 0, tilt).locate(marks.x, marks.y)
    reach = size * np.array(reaches)
    halves = np.column_stack([marks.width, marks.height]) / 2 + reach
    starts, ends = np.column_stack([x, y]) - halves, np.column_stack([x, y]) + halves
    origin = starts.min(axis=0)
    corners = ((np.hstack([starts, ends]) - np.tile(origin, 2)) / cell).round().astype(int)
    canvas = np.zeros((corners[:, 3].max() + 1, corners[:, 2].max() + 1), np.uint8)
    for left, top, right, bottom in corners.tolist():
        canvas[top:bottom, left:right] = 1
    stats = cv2.connectedComponentsWithStats(canvas)[2][1:, :4] * cell
    middles, sizes = origin + stats[:, :2] + stats[:, 2:] / 2, stats[:, 2:] - 2 * reach
    return [Box(x, y, length, height).turned(tilt) for x, y, length, height in np.hstack([middles, sizes]).tolist()]
