"""A second look at the ink that the detector passed over: damaged lines, and lone digits and signs in tables."""

from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.line_box import LineBox

_CELLS_PER_LETTER = 8
# In letter sizes.
_LOWEST, _TALLEST = 0.5, 3.0  # lower ink is a rule, and taller ink a picture
_SHORTEST_DASH, _LONGEST_DASH = 0.4, 1.5
_REACH = 0.75  # of a component along its line
_SHORTEST_LINE = 4  # in its own heights
_MARGIN = 0.6  # around a line's ink, in its heights
_NEAR = 0.8  # in line heights
_FLATTEST = 4  # a letter's width over its height
_NEW = 0.8  # the share of a new box's ink that must lie in no other
_MOST_WORDS = 40  # more are the grain of a picture


def missed_lines(components: Components, boxes: list[LineBox], tilt: float) -> list[LineBox]:
    """Boxes for the ink outside `boxes` that has the shape of a line of text, whether or not it can be read."""
    size = _letter_size(components, boxes)
    return [
        _with_margin(run)
        for run in _runs(components[components.height > _LOWEST * size].outside(boxes), size, tilt)
        if run.height < _TALLEST * size and run.length > _SHORTEST_LINE * run.height
    ]


def possible_words(components: Components, boxes: list[LineBox], tilt: float) -> list[LineBox]:
    """Boxes for the ink outside `boxes` that may be a cell of a row, or a word on its own. Only reading can tell."""
    size = _letter_size(components, boxes)
    rows = [box.turned(-tilt) for box in boxes if not box.is_vertical]
    found = []
    signs = components[components.width < np.maximum(_FLATTEST * components.height, _LONGEST_DASH * size)]
    for run in _runs(signs.outside(boxes), size, tilt, lowest=0.8 * size):  # so that a colon's dots meet
        level = run.turned(-tilt)
        beside = [row for row in rows if abs(row.y - level.y) < row.height / 4]
        row = min(beside, key=lambda row: abs(row.x - level.x) - row.length / 2, default=None)
        is_dash = 2 * run.height < run.length and _SHORTEST_DASH < run.length / size < _LONGEST_DASH
        if row and (is_dash or row.height / 4 < run.height < row.height):
            found.append(LineBox(level.x, row.y, run.length + row.height * _MARGIN, row.height).turned(tilt))
        elif (
            run.height > _LOWEST * size and (run.is_long or not boxes) and _is_new(_with_margin(run), components, boxes)
        ):
            found.append(_with_margin(run))
    return sorted(found, key=lambda box: -box.length)[: max(_MOST_WORDS, len(rows))]


def absorb(boxes: list[LineBox], words: list[LineBox]) -> tuple[list[LineBox], list[LineBox]]:
    """Lengthen boxes over the words right beside them, and return the other words too. A sign reads best in context."""
    boxes, apart = list(boxes), []
    for word in words:
        beside = (
            at for at, box in enumerate(boxes) if box.height == word.height and box.gap_to(word) < _NEAR * box.height
        )
        if (at := next(beside, None)) is None:
            apart.append(word)
        else:
            boxes[at] = boxes[at].joined(word)
    return boxes, apart


def _is_new(box: LineBox, components: Components, boxes: list[LineBox]) -> bool:
    """Whether the box holds mostly ink that the others do not. Specks around a word must not have it read twice."""
    inside = components.inside(box)
    free = inside.outside(boxes)
    return bool(free.width @ free.height >= _NEW * (inside.width @ inside.height))


def _letter_size(components: Components, boxes: list[LineBox]) -> float:
    return median(box.height for box in boxes) / 2 if boxes else components.letter_size


def _with_margin(run: LineBox) -> LineBox:
    return replace(run, length=run.length + _MARGIN * run.height, height=(1 + _MARGIN) * run.height)


def _runs(components: Components, size: float, tilt: float, *, lowest: float = 0) -> list[LineBox]:
    """Boxes around the groups of components that are within reach of each other, if each is at least `lowest` high."""
    if not len(components):
        return []
    middles = np.column_stack(LineBox(0, 0, 0, 0, tilt).locate(components.x, components.y))
    halves = np.column_stack([components.width, components.height]) / 2
    reach = np.maximum(halves + np.array([_REACH * size, 0]), lowest / 2)
    origin, cell = (middles - reach).min(axis=0), size / _CELLS_PER_LETTER
    firsts, lasts, centres = (((at - origin) / cell).astype(int) for at in (middles - reach, middles + reach, middles))
    canvas = np.zeros(lasts.max(axis=0) + 1, np.uint8)
    for (left, top), (right, bottom) in zip(firsts.tolist(), lasts.tolist(), strict=True):
        canvas[left : right + 1, top : bottom + 1] = 1
    count, labels = cv2.connectedComponents(canvas)
    groups = labels[centres[:, 0], centres[:, 1]] - 1
    starts, ends = np.full((count - 1, 2), np.inf), np.full((count - 1, 2), -np.inf)
    np.minimum.at(starts, groups, middles - halves)
    np.maximum.at(ends, groups, middles + halves)
    return [LineBox(*extent).turned(tilt) for extent in np.hstack([(starts + ends) / 2, ends - starts]).tolist()]
