"""A page's words in the lines and paragraphs of its text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ce_core.agreement.folding.markup import breaks_line
from ce_core.agreement.folding.notations import find_notations, spelled_out
from ce_core.model.box import Box
from ce_core.model.consensus import Word
from ce_core.model.page import PageResult
from ce_core.model.text import ILLEGIBLE

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Entry(NamedTuple):
    """A word without its escapes, and whether a blank follows it. In some scripts none does."""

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

    def pixels(self, box: Box) -> tuple[int, int, int, int]:
        (left, top, right, bottom), (width, height) = box, self.size
        return round(left * width), round(top * height), round(right * width), round(bottom * height)


def box_around(entries: Iterable[Entry]) -> Box | None:
    boxes = [entry.word.box for entry in entries if entry.word.box]
    return Box.union(boxes) if boxes else None


def plain(word: str) -> str:
    """As it is printed: `&lt;` is <. Control characters, which XML can't hold, are shown as illegible."""
    for start, end in reversed(find_notations(word)):
        word = word[:start] + spelled_out(word[start:end]).removeprefix("\\") + word[end:]
    return printable(word)


def printable(text: str) -> str:
    return _CONTROL.sub(ILLEGIBLE, text)
