"""Where a line of text lies on the page, and its picture."""

import math
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from ce_core.engines.networks import Floats, Pixels

Points = TypeVar("Points", float, Floats)


@dataclass(frozen=True, slots=True)
class LineBox:
    """A strip around one line, in the page's pixels.

    Attributes:
        x, y: Its middle.
        angle: The direction of writing in radians, clockwise from left-to-right.
        bend: How it curves, as near a book's spine: at a distance d from the middle it lies bend * d² lower.
    """

    x: float
    y: float
    length: float
    height: float
    angle: float = 0.0
    bend: float = 0.0

    @property
    def is_vertical(self) -> bool:
        return abs(math.sin(self.angle)) > abs(math.cos(self.angle))

    @property
    def is_long(self) -> bool:
        """Whether it holds enough characters to show a direction."""
        return self.length > 2.5 * self.height

    def moved(self, along: float, below: float) -> Self:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return replace(self, x=self.x + along * cos - below * sin, y=self.y + along * sin + below * cos)

    def reversed(self) -> Self:
        """The same strip, read from its other end."""
        return replace(self, angle=self.angle + math.pi, bend=-self.bend)

    def turned(self, angle: float) -> Self:
        """The box after the page is turned clockwise about its origin."""
        cos, sin = math.cos(angle), math.sin(angle)
        return replace(self, x=self.x * cos - self.y * sin, y=self.x * sin + self.y * cos, angle=self.angle + angle)

    def joined(self, other: "LineBox") -> Self:
        """This box, lengthened to take in another on its line."""
        along = other.turned(-self.angle).x - self.turned(-self.angle).x
        return self.part(
            min(-self.length / 2, along - other.length / 2), max(self.length / 2, along + other.length / 2)
        )

    def part(self, start: float, end: float) -> Self:
        """The strip between two distances from the middle."""
        middle = (start + end) / 2
        cos, sin, drop = math.cos(self.angle), math.sin(self.angle), self.bend * middle**2
        x, y = self.x + middle * cos - drop * sin, self.y + middle * sin + drop * cos
        return replace(self, x=x, y=y, length=end - start, angle=self.angle + math.atan(2 * self.bend * middle))

    def share_along(self, x: float, y: float) -> float:
        """How far along the line a point of the page lies, from 0 to 1."""
        return 0.5 + ((x - self.x) * math.cos(self.angle) + (y - self.y) * math.sin(self.angle)) / self.length

    def holds(self, x: float, y: float) -> bool:
        along, below = self.locate(x, y)
        return abs(along) <= self.length / 2 and abs(below) <= self.height / 2

    @property
    def reach(self) -> float:
        """How far up and down the page it goes from its middle, at most."""
        return (self.length * abs(math.sin(self.angle)) + self.height) / 2 + abs(self.bend) * self.length**2 / 4

    def gap_to(self, other: "LineBox") -> float:
        """The free length between two boxes on one line; negative if they overlap."""
        return math.dist((self.x, self.y), (other.x, other.y)) - (self.length + other.length) / 2

    def locate(self, x: Points, y: Points) -> tuple[Points, Points]:
        """Points of the page as distances from the middle: along the line, and below it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        along = (x - self.x) * cos + (y - self.y) * sin
        return along, (y - self.y) * cos - (x - self.x) * sin - self.bend * along**2

    def contains(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        along, below = self.locate(x, y)
        return (np.abs(along) <= self.length / 2) & (np.abs(below) <= self.height / 2)

    @property
    def corners(self) -> list[tuple[float, float]]:
        """Clockwise from where the writing starts, at the top."""
        along, below, drop = self.length / 2, self.height / 2, self.bend * self.length**2 / 4
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        offsets = (-along, drop - below), (along, drop - below), (along, drop + below), (-along, drop + below)
        return [(self.x + x * cos - y * sin, self.y + x * sin + y * cos) for x, y in offsets]

    def crop(self, page: Pixels, width: int, height: int) -> Pixels:
        """The strip, straightened and scaled to the given size."""
        # Remapping does not average, so sample at the page's own resolution and shrink afterwards.
        columns, rows = max(width, round(self.length)), max(height, round(self.height))
        along = ((np.arange(columns, dtype=np.float32) + 0.5) / columns - 0.5) * self.length
        below = ((np.arange(rows, dtype=np.float32)[:, None] + 0.5) / rows - 0.5) * self.height + self.bend * along**2
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        xs, ys = self.x + along * cos - below * sin, self.y + along * sin + below * cos
        left, top = (int(np.clip(at.min() - 2, 0, side - 1)) for at, side in ((xs, page.shape[1]), (ys, page.shape[0])))
        nearby = page[top : max(top, int(ys.max())) + 3, left : max(left, int(xs.max())) + 3]
        strip = cv2.remap(nearby, xs - left, ys - top, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cv2.resize(strip, (width, height), interpolation=cv2.INTER_AREA))


@dataclass(frozen=True, slots=True)
class Symbol(LineBox):
    """A mark that is known by its shape, since the engines pass over it: a tick box, or a minus on its own."""

    text: str = ""
    probability: float = 0

    @classmethod
    def at(cls, box: LineBox, text: str, probability: float) -> Self:
        return cls(box.x, box.y, box.length, box.height, box.angle, text=text, probability=probability)
