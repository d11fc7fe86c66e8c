"""A line of text: where it lies on the page, and the tokens that an engine reads in it. No OpenCV is needed here."""

import math
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ce_core.model.text import UNSPACED

Pixels: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.float32]
Points = TypeVar("Points", float, NDArray[np.floating[Any]])

GUESS, LEGIBLE, CLEAR, CERTAIN = 0.5, 0.75, 0.9, 0.98
"""The one scale on which an engine's probabilities are judged."""


@dataclass(frozen=True, slots=True)
class LineBox:
    """A strip around one line, in the page's pixels.

    Attributes:
        x, y: The strip's middle.
        angle: The direction of writing in radians, clockwise from left-to-right.
        bend: The curve of a line, as near a book's spine. At a distance d from the middle, it lies bend * d² lower.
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
        """Whether the box holds enough characters to show a direction."""
        return self.length > 2.5 * self.height

    @property
    def reach(self) -> float:
        """The most that the box extends above or below its middle, on the page."""
        return (self.length * abs(math.sin(self.angle)) + self.height) / 2 + abs(self.bend) * self.length**2 / 4

    @property
    def corners(self) -> list[tuple[float, float]]:
        """Clockwise from the top left, as the line is read."""
        along, below = self.length / 2, self.height / 2
        return [self.point(*at) for at in [(-along, -below), (along, -below), (along, below), (-along, below)]]

    def point(self, along: Points, below: Points) -> tuple[Points, Points]:
        """The points of the page at these distances from the middle: along the line, and below it."""
        cos, sin, below = math.cos(self.angle), math.sin(self.angle), below + self.bend * along**2
        return self.x + along * cos - below * sin, self.y + along * sin + below * cos

    def locate(self, x: Points, y: Points) -> tuple[Points, Points]:
        """The inverse of `point`."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        along = (x - self.x) * cos + (y - self.y) * sin
        return along, (y - self.y) * cos - (x - self.x) * sin - self.bend * along**2

    def at_share(self, share: float) -> tuple[float, float]:
        """The point of the page that lies so far along the line, from 0 to 1."""
        return self.point((share - 0.5) * self.length, 0.0)

    def share_along(self, x: float, y: float) -> float:
        """How far along the line a point of the page lies, from 0 to 1."""
        return 0.5 + self.locate(x, y)[0] / self.length

    def holds(self, x: float, y: float) -> bool:
        along, below = self.locate(x, y)
        return abs(along) <= self.length / 2 and abs(below) <= self.height / 2

    def contains(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        """`holds` for many points at once."""
        along, below = self.locate(x, y)
        return np.asarray((np.abs(along) <= self.length / 2) & (np.abs(below) <= self.height / 2))

    def gap_to(self, other: "LineBox") -> float:
        """The free length between two boxes on one line; negative if they overlap."""
        return math.dist((self.x, self.y), (other.x, other.y)) - (self.length + other.length) / 2

    def reversed(self) -> Self:
        """The same strip, read from its other end."""
        return replace(self, angle=self.angle + math.pi, bend=-self.bend)

    def turned(self, angle: float) -> Self:
        """The box after the page is turned clockwise about its origin."""
        cos, sin = math.cos(angle), math.sin(angle)
        return replace(self, x=self.x * cos - self.y * sin, y=self.x * sin + self.y * cos, angle=self.angle + angle)

    def part(self, start: float, end: float) -> Self:
        """The strip between two distances from the middle."""
        middle = (start + end) / 2
        x, y = self.point(middle, 0.0)
        return replace(self, x=x, y=y, length=end - start, angle=self.angle + math.atan(2 * self.bend * middle))

    def between(self, start: float, end: float) -> Self:
        """The strip between two places along the line, from 0 to 1."""
        return self.part((start - 0.5) * self.length, (end - 0.5) * self.length) if end - start < 1 else self

    def shortened(self, heights: float) -> Self:
        """The middle of the strip, at most so many of its heights long. A sample is quicker to read."""
        return replace(self, length=min(self.length, heights * self.height))

    def joined(self, other: "LineBox") -> Self:
        """This box, lengthened to take in another box on its line."""
        along = other.turned(-self.angle).x - self.turned(-self.angle).x
        return self.part(
            min(-self.length / 2, along - other.length / 2), max(self.length / 2, along + other.length / 2)
        )


@dataclass(frozen=True, slots=True)
class Symbol(LineBox):
    """A mark that the engines skip and the layout knows by its shape, such as a tick box or a lone minus."""

    text: str = ""
    probability: float = 0

    @classmethod
    def at(cls, box: LineBox, text: str, probability: float) -> Self:
        return cls(box.x, box.y, box.length, box.height, box.angle, text=text, probability=probability)


Row: TypeAlias = list[LineBox]
"""The boxes that stand side by side, in reading order."""
Paragraph: TypeAlias = list[Row]


def tilt_of(boxes: list[LineBox]) -> float:
    """The direction of writing on a page that is roughly upright."""
    return float(np.median([box.angle for box in boxes if box.is_long and not box.is_vertical] or [0.0]))


class Token(NamedTuple):
    """A character or word, the engine's probability for it, and its extent: from 0 to 1 along its line.

    Attributes:
        is_unread: The token was copied from another reading, and this reader did not look at its place.
    """

    text: str
    probability: float
    start: float
    end: float
    is_unread: bool = False

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def within(self, start: float, end: float) -> "Token":
        """A token that was read in one stretch of a line, with its extent in the whole line."""
        return self._replace(start=start + self.start * (end - start), end=start + self.end * (end - start))

    def doubted(self) -> "Token":
        return self._replace(probability=min(self.probability, GUESS))


def text_of(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


def words_of(tokens: list[Token]) -> list[list[Token]]:
    """The runs of tokens between blanks."""
    return [list(run) for is_blank, run in groupby(tokens, lambda token: token.text.isspace()) if not is_blank]


def pieces_of(tokens: list[Token]) -> list[list[Token]]:
    """The runs of tokens that get a box each: words, or single tokens in a script without blanks."""
    pieces: list[list[Token]] = []
    for word in words_of(tokens):
        pieces.append(word[:1])
        for before, token in pairwise(word):
            if UNSPACED.match(before.text) or UNSPACED.match(token.text):
                pieces.append([])
            pieces[-1].append(token)
    return pieces


def legibility(box: LineBox, tokens: list[Token]) -> float:
    """The mean probability of the box's characters. Skipped ones count as 0, or a few look-alikes would score well."""
    found = [token.probability for token in tokens for _ in token.text.strip()]
    fewest_characters = 0.8 * box.length / box.height  # in any script
    return sum(found) / max(len(found), fewest_characters)
