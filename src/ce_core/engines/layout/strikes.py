"""Strokes through words. The engines read straight through them, and a cancelled amount would pass for a live one."""

from collections import defaultdict
from itertools import compress
from statistics import median

import cv2
import numpy as np

from ce_core.engines.layout.ink import Ink
from ce_core.engines.line_box import LineBox

# In line heights.
_SHORTEST, _THICKEST = 0.9, 0.16
_MIDDLE = 0.15  # how far from a line's middle a strike may run
_BESIDE = 0.1  # how far above and below the stroke its letters are looked for
_OVERSHOOT = 1.5  # a stroke that runs on further past the line's ends is a rule or a fold
_SLOPE = 0.02
_CROSSED = (0.15, 0.7)  # the share of a strike's length that has ink above it, and below; more is smeared print


def find_strikes(lines: list[LineBox], ink: Ink) -> dict[LineBox, list[tuple[float, float]]]:
    """For each line that has any, the struck stretches, from 0 to 1 along it. `ink` is levelled."""
    strikes = defaultdict(list)
    usual = median([line.height for line in lines] or [0]) * ink.scale
    ys, reaches = np.array([(line.y, line.reach + line.height) for line in lines]).reshape(-1, 2).T
    _, _, stats, _ = cv2.connectedComponentsWithStats(ink.strokes(1, _SHORTEST * usual))
    for left, top, width, height, area in stats[1:].tolist() if lines else []:
        stroke = ink.on_page(left, top, width, height)
        for line in compress(lines, np.abs(ys - stroke.y) < reaches):
            size = line.height * ink.scale
            along, below = line.locate(stroke.x, stroke.y)
            if (
                abs(below) < _MIDDLE * line.height
                and abs(along) + stroke.length / 2 < line.length / 2 + _OVERSHOOT * line.height
                and width >= _SHORTEST * size
                and max(area / width, height - _SLOPE * width) <= _THICKEST * size
                and _runs_through_letters(ink, slice(left, left + width), top, top + height - 1, size)
            ):
                middle, half = line.share_along(stroke.x, stroke.y), stroke.length / 2 / line.length
                strikes[line].append((middle - half, middle + half))
    return dict(strikes)


def _runs_through_letters(ink: Ink, columns: slice, top: int, bottom: int, size: float) -> bool:
    """A dash has no ink beside it, an underline none below, and the bar of Devanagari little above."""
    step = max(2, round(_BESIDE * size))
    rows = ink.mask.take([top - step, bottom + step], axis=0, mode="clip")[:, columns]
    crossings = np.count_nonzero(np.diff(rows, axis=1), axis=1) / 2
    return all(_CROSSED[0] < share < _CROSSED[1] for share in rows.mean(axis=1)) and crossings.min() >= 3
