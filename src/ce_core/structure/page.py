"""A page as placed words and rules, whoever read them: an OCR engine, or a PDF's text layer.

Lengths are in any one unit, with y growing downwards on an upright, level page. A page that is read from right to left
is mirrored, so x always grows in the direction of reading.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ce_core.agreement.arrays import Ints
from ce_core.model.blocks import BlockKind, Tag
from ce_core.model.numbers import is_table_figure

_FIXED_PITCH = re.compile(r"mono(?!type)|cour|consol|menlo|code|typewr|(?:cm|sf|tx|ec)[a-z]?tt|nimbusmon", re.I)


@lru_cache(maxsize=1000)
def is_fixed_pitch(font: str) -> bool:
    """Going by the font's name."""
    return bool(_FIXED_PITCH.search(font))


class Style(NamedTuple):
    """How a word is printed. Styles are only compared within a page.

    Attributes:
        size: Of the type.
        stroke: The width of the letters' strokes, or any measure in proportion to it, such as size times weight.
        red, blue: How far the ink's red and blue lie above its green, in levels of 255. Black and grey have 0.
        weight: 400 for regular type and 700 for bold, where a file states it. 0 in a scan, which has only `stroke`.
        font: Equal for words in one font. Empty in a scan.
    """

    size: float
    stroke: float
    red: float = 0
    blue: float = 0
    weight: int = 0
    is_italic: bool = False
    font: str = ""

    @property
    def is_fixed_pitch(self) -> bool:
        return is_fixed_pitch(self.font)


@dataclass(frozen=True, eq=False, slots=True)
class PrintedWord:
    """A word and its place. A raised mark is part of `text`, as `ce_core.model.text.raised` writes it.

    Attributes:
        y: The middle of the word's line.
        size: The height of the word's line, about 1.3 times the size of its type. Distances are judged by this.
        run: Equal for the words that were found in one piece, such as a detected line or a PDF's text object.
        position: Grows in the order in which a file draws its words. None in a scan.
    """

    text: str
    left: float
    right: float
    y: float
    size: float
    run: Hashable
    style: Style
    position: int | None = None
    tag: Tag | None = None

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_number(self) -> bool:
        return is_table_figure(self.text)


@dataclass(frozen=True, eq=False)
class Phrase:
    """Words that follow each other on one line: the whole line, or one cell's part of it."""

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

    @cached_property
    def style(self) -> Style:
        """The style that covers most of the phrase's width."""
        widths = Counter[Style]()
        for word in self.words:
            widths[word.style] += round(word.right - word.left)
        return widths.most_common(1)[0][0]

    @property
    def is_number(self) -> bool:
        return is_table_figure(self.text)

    def split(self, cuts: Iterable[bool]) -> list["Phrase"]:
        """`cuts` says for each gap between two words whether to cut there."""
        starts = [0, *(at for at, cut in enumerate(cuts, 1) if cut), len(self.words)]
        return [Phrase(self.words[start:end]) for start, end in pairwise(starts)]


def lines_of(words: Iterable[PrintedWord]) -> list[Phrase]:
    """The words as lines, from top to bottom. A line runs across all columns."""
    lines: list[list[PrintedWord]] = []
    for word in sorted(words, key=lambda word: word.y):
        if not lines or word.y - lines[-1][len(lines[-1]) // 2].y > 0.35 * word.size:
            lines.append([])
        lines[-1].append(word)
    return [Phrase(sorted(line, key=lambda word: word.x)) for line in lines]


class Rule(NamedTuple):
    """A printed line, or the edge of a shaded area. A level rule lies `at` a y, and an upright rule `at` an x."""

    at: float
    start: float
    end: float

    def covers(self, place: float) -> bool:
        return self.start <= place <= self.end


class Frame(NamedTuple):
    """A rectangle on the page."""

    left: float
    top: float
    right: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left < x < self.right and self.top < y < self.bottom


def _joined(rules: Sequence[Rule], gap: float) -> list[Rule]:
    done, reaching = list[Rule](), list[Rule]()
    for rule in sorted(rules, key=lambda rule: rule.start):
        done += (other for other in reaching if other.end < rule.start - gap)
        reaching = [other for other in reaching if other.end >= rule.start - gap]
        at = next((at for at, other in enumerate(reaching) if abs(other.at - rule.at) < gap / 2), None)
        if at is None:
            reaching.append(rule)
        else:
            reaching[at] = reaching[at]._replace(end=max(reaching[at].end, rule.end))
    return sorted(done + reaching)


class Rules(NamedTuple):
    """A page's level rules from top to bottom, and its upright rules from left to right."""

    across: Sequence[Rule] = ()
    down: Sequence[Rule] = ()

    def within(self, frame: Frame) -> "Rules":
        left, top, right, bottom = frame
        return Rules(
            [rule for rule in self.across if top < rule.at < bottom and rule.start < right and rule.end > left],
            [rule for rule in self.down if left < rule.at < right and rule.start < bottom and rule.end > top],
        )

    def joined(self, gap: float) -> "Rules":
        """With the pieces of each rule made one. In a scan, a rule falls apart wherever another crosses it."""
        return Rules(_joined(self.across, gap), _joined(self.down, gap))

    def frames(self, line_height: float) -> list[Frame]:
        """The rectangle around each group of rules that meet, if a line fits in it. The narrowest comes first."""
        extents = [(rule.start, rule.at, rule.end, rule.at) for rule in self.across]
        extents += [(rule.at, rule.start, rule.at, rule.end) for rule in self.down]
        starts, ends = np.hsplit(np.array(extents, float).reshape(-1, 4), 2)
        starts, ends = starts - line_height / 4, ends + line_height / 4  # rules that nearly meet do meet
        reaches = (starts[:, :1] <= ends[:, 0]) & (starts[:, 1:] <= ends[:, 1])
        count, groups = connected_components(reaches & reaches.T, directed=False)
        corners = ((starts[groups == each].min(axis=0), ends[groups == each].max(axis=0)) for each in range(count))
        frames = [
            Frame(*start.tolist(), *end.tolist()) for start, end in corners if min(end - start) > 1.3 * line_height
        ]
        return sorted(frames, key=lambda frame: frame.right - frame.left)


class PrintedParagraph(NamedTuple):
    """Lines that stand together. `kind` is given if the source knows it, as for code or a stamp, and is then kept."""

    lines: Sequence[Phrase]
    kind: BlockKind | None = None


@dataclass(eq=False)
class PrintedCell:
    """`first` and `last` are the row and column of the cell's top left and bottom right corners."""

    words: list[PrintedWord]
    first: Ints
    last: Ints


class PrintedTable(NamedTuple):
    """`lines` has the words as they are to be written. `doubts` has the signs of whether the cells are right."""

    cells: list[PrintedCell]
    header_rows: int
    lines: list[Phrase]
    doubts: dict[str, Any]


def title_key(title: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", title))).casefold()


class TurnedText(NamedTuple):
    """A page's text that runs up or down. `page` has it level, and `places` says where each word really stands."""

    page: "PrintedPage"
    places: Mapping[PrintedWord, Frame]


@dataclass(frozen=True)
class PrintedPage:
    """All that `find_blocks` needs to know of a page.

    Attributes:
        paragraphs: In reading order, as `layout.order.arrange` gives it. A table's row is one line.
        bookmarks: The depth of each entry of the file's outline that points to the page, by its `title_key`.
        bullets: For a line with a bullet that is drawn, and so is not among its words, the bullet's x.
        drawings: Where the page has ink that is neither text nor a rule.
        body_size: The `Style.size` of the whole file's body text, if it is known.
        is_first: The page is known to open its file, so it may have a title.
    """

    paragraphs: Sequence[PrintedParagraph]
    height: float
    rules: Rules = field(default_factory=Rules)
    bullets: Mapping[Phrase, float] = field(default_factory=dict)
    bookmarks: Mapping[str, int] = field(default_factory=dict)
    drawings: Sequence[Frame] = ()
    turned: Sequence[TurnedText] = ()
    body_size: float | None = None
    is_first: bool = False

    @cached_property
    def lines(self) -> list[Phrase]:
        return [line for paragraph in self.paragraphs for line in paragraph.lines]

    @cached_property
    def bulleted(self) -> dict[PrintedWord, float]:
        """The `bullets`, by the first word of their line."""
        return {line.words[0]: x for line, x in self.bullets.items()}

    def bookmark_depth(self, text: str) -> int:
        """The depth of the bookmark whose title a text is, with or without its number; 0 if there is none."""
        if not self.bookmarks:
            return 0
        return self.bookmarks.get(title_key(text)) or self.bookmarks.get(title_key(text.lstrip("0123456789. ")), 0)

    def without(self, words: Container[PrintedWord]) -> "PrintedPage":
        def rest(lines: Sequence[Phrase]) -> list[Phrase]:
            return [Phrase(own) for line in lines if (own := [word for word in line.words if word not in words])]

        left = [PrintedParagraph(own, kind) for lines, kind in self.paragraphs if (own := rest(lines))]
        return replace(self, paragraphs=left)

    @cached_property
    def paragraph_starts(self) -> set[Phrase]:
        return {paragraph.lines[0] for paragraph in self.paragraphs}
