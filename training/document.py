"""A document that is to be typeset, in terms that every typesetter's writer understands."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from ce_core.model.blocks import BlockKind

Item = TypeVar("Item")
Align = Literal["left", "center", "right", "justify"]
Colour: TypeAlias = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)
_SHADES = 150  # of red and of blue; lighter ink would not show on a shaded cell


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *options: Item) -> Item:
        return self.choice(options)

    def weighted(self, weights: dict[Item, float]) -> Item:
        return self.choices(list(weights), list(weights.values()))[0]


@dataclass(frozen=True)
class Look:
    """How a paragraph is set. `size` is in points, and all other lengths are in ems."""

    size: float
    font: str
    leading: float = 1.2
    is_bold: bool = False
    is_italic: bool = False
    is_underlined: bool = False
    case: Literal["", "upper", "small"] = ""
    colour: Colour = BLACK
    align: Align = "left"
    before: float = 0
    after: float = 0
    margin: float = 0
    indent: float = 0  # of the first line
    hang: float = 0  # the room for a marker
    border: Literal["", "bottom", "top", "all", "fill"] = ""


class Run(NamedTuple):
    """A stretch of a paragraph. A line feed in it is a forced break. The face "maths" is written in LaTeX."""

    text: str
    face: Literal["", "bold", "italic", "underlined", "code", "raised", "maths"] = ""


@dataclass
class Paragraph:
    """`marker` is a bullet or a number, or the name of a shape that CSS draws. `end` is set flush right."""

    kind: BlockKind
    runs: list[Run]
    look: Look
    marker: str = ""
    end: str = ""
    has_leader: bool = False


@dataclass
class Cell:
    """`rules` has a letter for each ruled side: t, b, l and r; or u and o for a shorter line under or over the text."""

    text: str
    row: int
    column: int
    rows: int = 1
    columns: int = 1
    align: Align = "left"
    is_bold: bool = False
    is_turned: bool = False
    is_shaded: bool = False
    indent: float = 0
    before: float = 0
    rules: str = ""


@dataclass
class Table:
    """`widths` are in ems, and 0 for a column whose text does not wrap. `padding` is along and across the rows."""

    cells: list[Cell]
    widths: list[float]
    header_rows: int
    look: Look
    padding: tuple[float, float] = (0.5, 0.15)
    is_full_width: bool = False
    valign: Literal["top", "middle", "bottom"] = "middle"
    header_valign: Literal["top", "middle", "bottom"] = "middle"
    hang: float = 0  # the indent of a wrapped label's later lines
    signs_apart: bool = False  # currency signs stand at the left edge of their cells

    @property
    def height(self) -> int:
        return max(cell.row + cell.rows for cell in self.cells)


@dataclass
class Figure:
    """Shapes as (left, top, width, height) and labels as (left, top, text, is turned), in fractions of the figure."""

    size: tuple[float, float]
    shapes: list[tuple[float, float, float, float]]
    labels: list[tuple[float, float, str, bool]]
    look: Look
    is_chart: bool


@dataclass
class Beside:
    """Parts that stand side by side, with the share of the width that each takes."""

    parts: list[list["Node"]]
    shares: Sequence[float]
    is_framed: bool = False


@dataclass
class Float:
    """A table or figure with its caption and notes, which LaTeX may move. `side` lets text flow round it."""

    nodes: list["Node"]
    is_wide: bool = False
    side: Literal["", "left", "right"] = ""


Node: TypeAlias = Paragraph | Table | Figure | Beside | Float


class Truth(NamedTuple):
    """What a word belongs to. `rows` and `columns` are the first and last of its cell."""

    kind: BlockKind
    block: float
    colour: Colour = BLACK
    rows: tuple[int, int] = (0, 0)
    columns: tuple[int, int] = (0, 0)
    header_rows: int = 0
    is_bold: bool = False


@dataclass
class Document:
    """`head` runs across the columns of `body`. Lengths are in points.

    Each block and cell is printed in a colour of its own, so that its words can be told in any typesetter's PDF.
    """

    look: Look
    paper: tuple[float, float]
    margins: tuple[float, float]
    columns: int = 1
    gutter: float = 18
    is_right_to_left: bool = False
    starts_later: bool = False  # the page shows what follows the first page
    head: list[Node] = field(default_factory=list)
    body: list[Node] = field(default_factory=list)
    notes: list[Paragraph] = field(default_factory=list)
    header: list[Paragraph] = field(default_factory=list)
    footer: list[Paragraph] = field(default_factory=list)
    truths: list[Truth] = field(default_factory=list)

    @property
    def width(self) -> float:
        return self.paper[0] - 2 * self.margins[0]

    @property
    def column_width(self) -> float:
        return (self.width - self.gutter * (self.columns - 1)) / self.columns

    def ink(self, truth: Truth) -> Colour:
        """A new colour, which stands for `truth`."""
        self.truths.append(truth)
        return len(self.truths) // _SHADES, 0, len(self.truths) % _SHADES

    def ink_of_cell(self, cell: Cell, table: Table, block: int) -> Colour:
        rows, columns = (cell.row, cell.row + cell.rows - 1), (cell.column, cell.column + cell.columns - 1)
        return self.ink(Truth("table", block, table.look.colour, rows, columns, table.header_rows, cell.is_bold))


def truth_of(red: float, blue: float, truths: Sequence[Truth]) -> Truth | None:
    """The truth that a colour of `Document.ink` stands for."""
    number = round(red) * _SHADES + round(blue)
    return truths[number - 1] if 0 < number <= len(truths) else None
