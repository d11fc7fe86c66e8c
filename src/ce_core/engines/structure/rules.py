"""A page's rules: printed lines, dark or light, and the edges of shaded cells."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from ce_core.engines.networks import Pixels

_FAINTEST_EDGE = 14  # in grey levels
# In line heights.
_SHORTEST_ACROSS, _SHORTEST_DOWN = 2.2, 1.3  # longer than any stroke of a letter
_THICKEST = 0.6
_REACH = 0.35  # rules this near to each other meet


class Rule(NamedTuple):
    """A level rule lies `at` a height and runs from left to right; an upright one the other way round."""

    at: float
    start: float
    end: float

    def covers(self, place: float) -> bool:
        return self.start <= place <= self.end


class Frame(NamedTuple):
    """Rules that hang together, and the rectangle that they span."""

    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left < x < self.right and self.top < y < self.bottom


@dataclass(frozen=True)
class Rules:
    across: list[Rule]
    down: list[Rule]
    frames: list[Frame]

    @classmethod
    def of(cls, grey: Pixels, line_height: float) -> Self:
        """`grey` is the levelled page."""
        across = _straight_edges(grey, (1, round(_SHORTEST_ACROSS * line_height) | 1))
        down = _straight_edges(grey, (round(_SHORTEST_DOWN * line_height) | 1, 1))
        thickest, reach = _THICKEST * line_height, round(_REACH * line_height) | 1
        level = [Rule(y + h / 2, x, x + w) for x, y, w, h in _rectangles(across) if h <= thickest + w / 100]
        upright = [Rule(x + w / 2, y, y + h) for x, y, w, h in _rectangles(down) if w <= thickest + h / 100]
        joined = np.asarray(cv2.dilate(across | down, np.ones((reach, reach), np.uint8)), np.uint8)
        frames = [Frame(x, y, x + w, y + h) for x, y, w, h in _rectangles(joined) if min(w, h) > 2 * line_height]
        return cls(sorted(level), sorted(upright), sorted(frames, key=lambda frame: frame.right - frame.left))

    def scaled(self, factor: float) -> "Rules":
        across, down = ([Rule(*(factor * at for at in rule)) for rule in rules] for rules in (self.across, self.down))
        return Rules(across, down, [Frame(*(factor * at for at in frame)) for frame in self.frames])

    def within(self, frame: Frame) -> "Rules":
        return Rules(
            [
                r
                for r in self.across
                if frame.top < r.at < frame.bottom and r.start < frame.right and r.end > frame.left
            ],
            [r for r in self.down if frame.left < r.at < frame.right and r.start < frame.bottom and r.end > frame.top],
            [],
        )


def _straight_edges(grey: Pixels, stroke: tuple[int, int]) -> Pixels:
    """Where the grey level steps all along a stroke of this height and width. A line's two edges become one."""
    crosswise = np.ones((3, 1) if stroke[0] == 1 else (1, 3), np.uint8)
    edges = np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, crosswise) >= _FAINTEST_EDGE).view(np.uint8)
    straight = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones(stroke, np.uint8))
    return np.asarray(cv2.dilate(straight, np.ones((3, 3), np.uint8)), np.uint8)


def _rectangles(mask: Pixels) -> list[tuple[int, int, int, int]]:
    outlines, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outline for at, outline in enumerate(outlines) if tree[0, at, 3] < 0)
    return [(x, y, w, h) for x, y, w, h in map(cv2.boundingRect, outer)]
