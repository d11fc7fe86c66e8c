"""Places on a page."""

from collections.abc import Iterable
from typing import NamedTuple, Self

_STEPS = 10_000  # across the page; each is a quarter of a pixel on a letter page at 300 dpi


class Box(NamedTuple):
    """A rectangle in fractions of the page, from its top left, as a viewer shows the file."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, points: Iterable[tuple[float, float]]) -> Self:
        """The smallest box on the page that holds the points."""
        xs, ys = zip(*points, strict=True)
        return cls._on_the_page(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def union(cls, boxes: Iterable["Box"]) -> Self:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        xs, ys = lefts + rights, tops + bottoms
        return cls._on_the_page(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def _on_the_page(cls, *edges: float) -> Self:
        return cls._make([0.0 if at < 0 else 1.0 if at > 1 else round(float(at) * _STEPS) / _STEPS for at in edges])

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def shares_a_column(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right

    def is_in_next_column(self, before: "Box") -> bool:
        """Whether a word stands lines above the word before it, and beside it."""
        return not self.shares_a_column(before) and before.top - self.bottom > before.height

    def turned(self, quarter_turns: int) -> "Box":
        """The box after its page is turned clockwise."""
        box: Box = self
        for _ in range(quarter_turns % 4):
            box = Box.around([(1 - box.bottom, box.left), (1 - box.top, box.right)])
        return box


class Place(NamedTuple):
    """A box on the page with this index."""

    page: int
    box: Box


class Placed(NamedTuple):
    """Where `text[start:end]` of a reading stands on the page."""

    start: int
    end: int
    box: Box
