"""One reading's table as rows of cells, each with the markup before it and its place in the alignment."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, pairwise
from typing import Self

import numpy as np

from ce_core.agreement.aligning.alignment import Alignment
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.markup import Markup, is_frame

_FILLED, _EMPTY = "\0", "\1"
_EMPTY_CELL = re.compile(r"\|[ \t]?(?=[ \t]*(?:<br ?/?>[ \t]*)*\|)|<t[dh]\b[^<>]*>(?=\s*</t[dh]>)")
_END = re.compile(r"(?:</t(?:body|foot)>\s*)?</table>")


@dataclass(eq=False)
class Cell:
    """`span` is its text's columns in the alignment, and is empty if it has none. `text` is folded, without blanks."""

    before: str
    span: range
    text: str
    row: int
    column: int = 0

    def extent(self, attribute: str) -> int:
        """Its `rowspan` or `colspan`."""
        found = re.search(rf"""{attribute}=["']?(\d{{1,2}})""", self.before.rpartition("<t")[2])
        return max(1, int(found[1])) if found else 1


@dataclass(eq=False)
class Row:
    cells: list[Cell] = field(default_factory=list)
    after: str = ""


@dataclass(frozen=True)
class Grid:
    """`reader` is its row of the alignment, and `rule` the line under a pipe table's header."""

    reader: int
    before: str
    rows: list[Row]
    rule: str
    after: str
    is_html: bool

    @classmethod
    def of(cls, alignment: Alignment, reader: int, table: Markup) -> Self:
        reading, columns, glyphs = alignment.rows[reader], alignment.columns[reader], alignment.alphabet.glyphs
        is_border = alignment.alphabet.having(is_frame)[reading.glyphs[table.start : table.end]]
        is_border &= reading.keys[table.start : table.end] == BLANK  # a bar within a cell is no border
        borders = (table.start + np.flatnonzero(is_border)).tolist()
        filled = pairwise([table.start - 1, *borders, table.end])
        frames = _FILLED.join([table.opener, *(glyphs[reading.glyphs[unit]] for unit in borders), table.closer])
        *pieces, last = re.split(f"([{_FILLED}{_EMPTY}])", _EMPTY_CELL.sub(rf"\g<0>{_EMPTY}", frames))
        is_html, rows = table.opener.startswith("<"), [Row()]
        for before, kind in zip(pieces[::2], pieces[1::2], strict=True):
            if rows[-1].cells and (at := before.rfind("<tr" if is_html else "\n")) >= 0:
                rows[-1].after, before = before[:at], before[at:]
                rows.append(Row())
            start, end = next(filled) if kind == _FILLED else (0, 0)
            span = range(columns[start + 1], columns[end - 1] + 1) if end else range(0)
            rows[-1].cells.append(
                Cell(before, span, reading.string[start + 1 : end].replace(chr(BLANK), ""), len(rows) - 1)
            )
        end = closing.start() if (closing := _END.search(last)) else len(last)
        rows[-1].after = last[:end]
        _number_columns(rows)
        first, before, rule = rows[0].cells[0], "", ""
        if is_html:
            at = max(0, first.before.find("<tr"))
            before, first.before = first.before[:at], first.before[at:]
        else:  # so that the first row is written like any other
            first.before, at = "\n" + first.before, f"{rows[0].after}\n".find("\n")
            rows[0].after, rule = rows[0].after[:at], rows[0].after[at:]
        return cls(reader, before, rows, rule, last[end:], is_html)

    def blank_row(self) -> Row:
        first, between, after = ("<tr><td>", "</td><td>", "</td></tr>") if self.is_html else ("\n| ", " | ", " |")
        return Row([Cell(between if at else first, range(0), "", -1, at) for at in range(self.width)], after)

    @cached_property
    def filled(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells if cell.span]

    @cached_property
    def width(self) -> int:
        return max(row.cells[-1].column + row.cells[-1].extent("colspan") for row in self.rows)

    @cached_property
    def neighbours(self) -> Counter[tuple[str, str, str]]:
        """Each filled cell's text with that of the next to its right, and below it. This is what a table says."""
        downwards = sorted(self.filled, key=lambda cell: cell.column)
        across = (("right", a.text, b.text) for a, b in pairwise(self.filled) if a.row == b.row)
        return Counter([*across, *(("below", a.text, b.text) for a, b in pairwise(downwards) if a.column == b.column)])


def _number_columns(rows: list[Row]) -> None:
    taken: set[tuple[int, int]] = set()
    for number, row in enumerate(rows):
        free = (column for column in count() if (number, column) not in taken)
        for cell in row.cells:
            cell.column = next(free)
            if "span" in cell.before:
                height, width = cell.extent("rowspan"), cell.extent("colspan")
                taken |= {(number + down, cell.column + across) for down in range(height) for across in range(width)}
