"""The structure of a text: typed blocks, and tables of cells.

Readings and results store their blocks bare, with `spans` that point into their one text. `Block.filled` gives such a
block its own text and words.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Annotated, Literal, NamedTuple, Self, TypeVar

from ce_core.model.box import Box, Place
from ce_core.model.text import BULLETS
from ce_core.model.word import STORED_IF_SET, Word, lowest_if_known, mean_confidence

AnyPassage = TypeVar("AnyPassage", bound="Passage")
TextSpan = tuple[int, int]
Replacement = tuple[int, int, str]
"""A start and an end in a text, and what is to stand between them."""

BlockKind = Literal[
    "paragraph",
    "heading",
    "item",  # of a list
    "table",
    "code",
    "figure",
    "caption",
    "formula",
    "footnote",
    "header",  # a running header
    "footer",  # a running footer
    "page_number",
    "line_number",  # in the margin of a pleading or a poem
    "gap",  # stands for a page that is missing or could not be read
]

RUNNING: tuple[BlockKind, ...] = ("header", "footer", "page_number", "line_number")
"""The kinds of block that belong to the page and not to the text."""

BULLET = re.compile(rf"[{BULLETS}] *(?=\S)|[-–—*] +(?=\S)")


class Look(NamedTuple):
    """How a heading is set, where a PDF states it. Headings that look alike have one depth in the file's outline.

    Attributes:
        size: Of the type, in points.
        weight: 400 is regular and 700 is bold.
        tint: How far the ink's red and blue lie above its green, in levels of 255.
        bookmark: The depth, from 1, of the PDF's bookmark that names the heading; 0 if none does.
    """

    size: float
    weight: int
    is_italic: bool = False
    is_underlined: bool = False
    tint: tuple[int, int] = (0, 0)
    bookmark: int = 0


class Tag(NamedTuple):
    """What a tagged PDF states of a word. The numbers identify its block, row and cell, and grow in reading order."""

    kind: BlockKind
    block: int
    row: int = 0
    cell: int = 0


@dataclass(frozen=True, kw_only=True)
class Passage:
    """A piece of text with its words.

    Attributes:
        words: Their offsets count in `text`. A word that is only a mark of its block, such as a bullet or a footnote's
            number, is not in `text`, and has `start == end`.
        spans: Where the passage stands in its page's text. There are several if other text runs through it, as the
            neighbouring cells do through a wrapped cell of a printed row.
    """

    text: Annotated[str, STORED_IF_SET] = ""
    words: Annotated[tuple[Word, ...], STORED_IF_SET] = ()
    spans: Annotated[tuple[TextSpan, ...], STORED_IF_SET] = ()

    @property
    def start(self) -> int:
        return self.spans[0][0] if self.spans else 0

    @property
    def end(self) -> int:
        return self.spans[-1][1] if self.spans else 0

    def filled(self, text: str, words: Sequence[Word]) -> Self:
        """With the text and words that its spans point to."""
        page = Passage(text=text, words=tuple(words))
        first, *rest = [page.excerpt(*span) for span in self.spans] or [Passage()]
        whole = first.joined(rest, "\n")
        return replace(self, text=whole.text, words=whole.words)

    def excerpt(self, start: int, end: int) -> Self:
        """With only `text[start:end]`. A word that overlaps the edge is cut to fit."""
        first = bisect_right(self.words, start, key=attrgetter("end"))
        own = self.words[first : bisect_left(self.words, end, key=attrgetter("start"))]
        return self._rewritten(self.text[start:end], own, lambda at: min(max(at, start), end) - start)

    def with_marks(self, marks: Iterable[Word]) -> Self:
        """With words that are not in the text. They get an empty span at its start."""
        return replace(self, words=(*(replace(word, start=0, end=0) for word in marks), *self.words))

    def joined(self, others: Iterable["Passage"], separator: str) -> Self:
        """With the text and words of other passages appended."""
        pieces, words, length = [self.text], list(self.words), len(self.text)
        for other in others:
            length += len(separator)
            words += (replace(word, start=word.start + length, end=word.end + length) for word in other.words)
            pieces.append(other.text)
            length += len(other.text)
        return replace(self, text=separator.join(pieces), words=tuple(words))

    def edited(self, edits: Iterable[Replacement]) -> Self:
        """With each `text[start:end]` replaced by a string. The edits are in order; the words move with the text."""
        if not (edits := list(edits)):
            return self
        starts, done = [start for start, _, _ in edits], [0, *(end for _, end, _ in edits)]
        pieces = [self.text[at:start] + new for at, (start, _, new) in zip(done, edits, strict=False)]
        written = [0, *accumulate(map(len, pieces))]

        def moved(at: int) -> int:
            earlier = bisect_left(starts, at)
            return written[earlier] + max(0, at - done[earlier])

        return self._rewritten("".join(pieces) + self.text[done[-1] :], self.words, moved)

    def _rewritten(self, text: str, words: Iterable[Word], moved: Callable[[int], int]) -> Self:
        kept = []
        for word in words:
            start, end = moved(word.start), moved(word.end)
            if start < end or word.start == word.end:
                own = text[start:end] or word.text
                is_same = start == word.start and end == word.end and own == word.text
                kept.append(word if is_same else replace(word, text=own, start=start, end=end))
        return replace(self, text=text, words=tuple(kept))


@dataclass(frozen=True, kw_only=True)
class Cell(Passage):
    """A table's cell. `row` and `column` count from 0, and are those of a merged cell's top left corner."""

    row: int
    column: int
    row_span: int = 1
    column_span: int = 1


@dataclass(frozen=True)
class Table:
    """Cells in reading order. A place that no cell covers is empty.

    Attributes:
        header_rows: How many rows at the top label the columns; 0 if the source marks none.
    """

    cells: tuple[Cell, ...]
    header_rows: int = 0

    @cached_property
    def height(self) -> int:
        return max((cell.row + cell.row_span for cell in self.cells), default=0)

    @cached_property
    def width(self) -> int:
        return max((cell.column + cell.column_span for cell in self.cells), default=0)

    @cached_property
    def rows(self) -> list[list[Cell]]:
        """The cells that start in each row."""
        rows: list[list[Cell]] = [[] for _ in range(self.height)]
        for cell in self.cells:
            rows[cell.row].append(cell)
        return rows

    @property
    def has_spans(self) -> bool:
        return any(cell.row_span > 1 or cell.column_span > 1 for cell in self.cells)

    def squeezed(self) -> "Table":
        """Without the rows and columns in which no cell starts."""
        rows, columns = sorted({cell.row for cell in self.cells}), sorted({cell.column for cell in self.cells})
        if (len(rows), len(columns)) == (self.height, self.width):
            return self
        cells = []
        for cell in self.cells:
            row, column = bisect_left(rows, cell.row), bisect_left(columns, cell.column)
            height = bisect_left(rows, cell.row + cell.row_span) - row
            width = bisect_left(columns, cell.column + cell.column_span) - column
            cells.append(replace(cell, row=row, column=column, row_span=height, column_span=width))
        return Table(tuple(cells), bisect_left(rows, self.header_rows))


@dataclass(frozen=True, kw_only=True)
class Block(Passage):
    """A paragraph, heading, list item, table or other part of a page.

    `text` lacks the marks of the block's kind, such as `#`, a bullet or a code fence. A list item keeps its number, and
    a formula its delimiters. A table's `text` and `words` are those of all its cells.

    Attributes:
        level: The depth of a heading in the outline, or of an item in its list, from 1.
        label: A footnote's mark, the language of code, "html" for a table that was written so, or whether a gap's page
            is "missing" or "failed".
        structure_confidence: How likely the kind and the cells are right. None without evidence.
        look: A heading's type, if a PDF states it.
        box: Where a block without words, such as a figure, stands on its page.
        is_plain: The text is as printed, so a `*` in it is an asterisk. Otherwise the text is inline Markdown.
        page: In a document, the index of the page on which the block starts.
        section: In a document, the headings that the block stands under, outermost first. A heading is its own last.
        caption: In a document, the text of a figure's or table's caption. The caption's words are in its own block.
    """

    kind: BlockKind
    level: int = 0
    table: Annotated[Table | None, STORED_IF_SET] = None
    label: Annotated[str, STORED_IF_SET] = ""
    structure_confidence: float | None = None
    look: Annotated[Look | None, STORED_IF_SET] = None
    box: Annotated[Box | None, STORED_IF_SET] = None
    is_plain: bool = False
    page: Annotated[int | None, STORED_IF_SET] = None
    section: Annotated[tuple[str, ...], STORED_IF_SET] = ()
    caption: Annotated[str, STORED_IF_SET] = ""

    @property
    def confidence(self) -> float | None:
        """The estimated share of right words; None without evidence."""
        return mean_confidence(self.words)

    @property
    def pages(self) -> tuple[int, ...]:
        """In a document, the indices of the pages that the block lies on."""
        return tuple(sorted(page for page in {self.page, *(word.page for word in self.words)} if page is not None))

    @property
    def places(self) -> tuple[Place, ...]:
        """In a document, where the block lies: a box for each of its pages, and for each column of text there."""
        if self.box and self.page is not None:
            return (Place(self.page, self.box),)
        runs: list[tuple[int, list[Box]]] = []
        for word in self.words:
            if word.box and word.page is not None:
                is_on_the_page = bool(runs) and runs[-1][0] == word.page
                if not is_on_the_page or (not self.table and word.box.is_in_next_column(runs[-1][1][-1])):
                    runs.append((word.page, []))
                runs[-1][1].append(word.box)
        return tuple(Place(page, Box.union(boxes)) for page, boxes in runs)

    @property
    def passages(self) -> Sequence[Passage]:
        """The parts that hold the words: a table's cells, or else the block itself."""
        return self.table.cells if self.table else [self]

    def filled(self, text: str, words: Sequence[Word]) -> Self:
        if self.table:
            table = replace(self.table, cells=tuple(cell.filled(text, words) for cell in self.table.cells))
            first, *rest = [row[0].joined(row[1:], "\t") for row in table.rows if row] or [Cell(row=0, column=0)]
            whole = first.joined(rest, "\n")
            return replace(self, table=table, text=whole.text, words=whole.words)
        block = super().filled(text, words)
        if self.kind in ("heading", "item") and (bullet := BULLET.match(block.text)):
            marks = [word for word in block.words if word.end <= bullet.end()]
            return block.excerpt(bullet.end(), len(block.text)).with_marks(marks)
        return block


def lowest_structure_confidence(blocks: Iterable[Block]) -> float | None:
    return lowest_if_known([block.structure_confidence for block in blocks])


def spanned(text: str, blocks: Iterable[Block], pieces: Iterable[tuple[int, int, Passage]]) -> tuple[Block, ...]:
    """The bare blocks with their spans in `text`, in the order of those. A block that gets no text is left out.

    Args:
        pieces: The start and end of each word of the text in order, with the block or cell that the word belongs to.
    """
    spans: dict[int, list[TextSpan]] = defaultdict(list)  # by the passage's id, since two bare passages may be equal
    last = None
    for start, end, passage in pieces:
        if passage is last:
            start = spans[id(passage)].pop()[0]
        elif isinstance(passage, Block) and passage.kind == "code":  # the first line keeps its indentation
            line = text.rfind("\n", 0, start) + 1
            start = line if text[line:start].isspace() else start
        spans[id(passage)].append((start, end))
        last = passage
    found = []
    for block in blocks:
        if own := sorted(span for passage in block.passages for span in spans[id(passage)]):
            if table := block.table:
                table = replace(table, cells=tuple(replace(c, spans=tuple(spans[id(c)])) for c in table.cells))
                own = [(own[0][0], own[-1][1])]
            found.append(replace(block, spans=tuple(own), table=table))
    return tuple(sorted(found, key=attrgetter("start")))


def respanned(text: str, blocks: Iterable[Block], owner_at: Callable[[int], Passage]) -> tuple[Block, ...]:
    """Like `spanned`, for a plain text. `owner_at` gives the block or cell of the word that starts at an offset."""
    return spanned(text, blocks, ((*word.span(), owner_at(word.start())) for word in re.finditer(r"\S+", text)))
