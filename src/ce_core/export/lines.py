"""A page's words in the lines and paragraphs of its text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ce_core.agreement.folding.markup import breaks_line
from ce_core.agreement.folding.notations import find_notations, spelled_out
from ce_core.agreement.placing.direction import directions, quarter_turns
from ce_core.model.box import Box
from ce_core.model.consensus import Word
from ce_core.model.page import PageResult
from ce_core.model.text import ILLEGIBLE

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Entry(NamedTuple):
    """A word, its text as printed, and whether a blank follows it. Some scripts put no blanks between words."""

    word: Word
    text: str
    is_spaced: bool


Line = list[Entry]


@dataclass(frozen=True)
class Sheet:
    """A page to be written, with the size of its image in pixels."""

    result: PageResult
    size: tuple[int, int]

    @property
    def paragraphs(self) -> list[list[Line]]:
        text, words = self.result.text, self.result.words
        paragraphs: list[list[Line]] = []
        gap = "\n\n"
        for at, word in enumerate(words):
            if gap.count("\n") > 1:
                paragraphs.append([])
            if breaks_line(gap):
                paragraphs[-1].append([])
            gap = text[word.end : words[at + 1].start] if at + 1 < len(words) else "\n"
            paragraphs[-1][-1].append(Entry(word, plain(word.text), bool(gap)))
        return paragraphs

    def turns_of(self, line: Line) -> int:
        """The clockwise quarter turns by which a line lies: the page's, unless several words all run another way."""
        own = Counter(directions([entry.word for entry in line]))
        return own.most_common(1)[0][0] if own.total() > 1 and not own[self.turns] else self.turns

    @cached_property
    def turns(self) -> int:
        """The clockwise quarter turns by which most of the text lies."""
        return quarter_turns(self.result.text, self.result.words)

    def pixels(self, box: Box) -> tuple[int, int, int, int]:
        (left, top, right, bottom), (width, height) = box, self.size
        return round(left * width), round(top * height), round(right * width), round(bottom * height)


def turned_point(x: float, y: float, quarter_turns: int) -> tuple[float, float]:
    """A point, in fractions of the page, after the page is turned clockwise."""
    for _ in range(quarter_turns):
        x, y = 1 - y, x
    return x, y


def box_around(entries: Iterable[Entry]) -> Box | None:
    boxes = [entry.word.box for entry in entries if entry.word.box]
    return Box.union(boxes) if boxes else None


def plain(word: str) -> str:
    """The word as printed: `&lt;` becomes <. XML can't hold control characters, so they become the illegible mark."""
    for start, end in reversed(find_notations(word)):
        word = word[:start] + spelled_out(word[start:end]).removeprefix("\\") + word[end:]
    return printable(word)


def printable(text: str) -> str:
    return _CONTROL.sub(ILLEGIBLE, text)
