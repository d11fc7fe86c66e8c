"""A page's words as rectangles on the levelled page, and the lines and phrases that they form."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from ce_core.engines.line_box import LineBox

_NUMBER = re.compile(r"[^\w]{0,3}(?:[A-Za-z]{1,3} ?)?\d[\d\W]*[A-Za-z]{0,2}\W{0,3}|[-–—†‡#*]{1,3}")


@dataclass(frozen=True, eq=False, slots=True)
class PrintedWord:
    """In pixels. On a page that is read from right to left, x is mirrored.

    Attributes:
        size: The height of its line's box, which is about 1.3 times that of the type.
    """

    text: str
    left: float
    right: float
    y: float
    size: float
    line: LineBox

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_number(self) -> bool:
        return _NUMBER.fullmatch(self.text) is not None


@dataclass(frozen=True, eq=False)
class Phrase:
    """Words that follow each other on one line."""

    words: Sequence[PrintedWord]

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @property
    def width(self) -> float:
        return self.right - self.left

    @cached_property
    def y(self) -> float:
        return median(word.y for word in self.words)

    @cached_property
    def size(self) -> float:
        return median(word.size for word in self.words)

    @cached_property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def is_number(self) -> bool:
        """With its currency or unit; or the dash that stands for none."""
        return _NUMBER.fullmatch(self.text) is not None

    def split(self, cuts: Iterable[bool]) -> list["Phrase"]:
        """`cuts` says for each gap between two words whether to cut there."""
        starts = [0, *(at for at, cut in enumerate(cuts, 1) if cut), len(self.words)]
        return [Phrase(self.words[start:end]) for start, end in pairwise(starts)]


def lines_of(words: Iterable[PrintedWord]) -> list[Phrase]:
    """From top to bottom, each right across the words' extent."""
    lines: list[list[PrintedWord]] = []
    for word in sorted(words, key=lambda word: word.y):
        if not lines or word.y - lines[-1][len(lines[-1]) // 2].y > 0.35 * word.size:
            lines.append([])
        lines[-1].append(word)
    return [Phrase(sorted(line, key=lambda word: word.x)) for line in lines]
