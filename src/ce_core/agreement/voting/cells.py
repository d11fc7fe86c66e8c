"""Which cell of one reading's grid gets each piece of text that won the vote."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Floats
from ce_core.agreement.voting.grid import Cell, Grid, Row


@dataclass
class Stretch:
    """Columns of the alignment that hold the text of one cell, and each reader's cell there."""

    span: range
    cells: dict[int, Cell] = field(default_factory=dict)

    @property
    def shortest(self) -> int:
        return min((len(cell.text) for cell in self.cells.values()), default=1)


def find_stretches(grid: Grid, others: Sequence[Grid], shares: Floats, free: range) -> list[Stretch]:
    """The grid's filled cells, widened by what the others have in them; and the others' cells between those."""
    found = list(_own_stretches(grid, others, shares))
    owner = np.full(free.stop + 1, -1)
    for at, each in enumerate(found):
        owner[each.span.start : each.span.stop] = at
    for other in others:
        for cell in other.filled:
            if cell.span.start < free.start or cell.span.stop > free.stop:
                continue
            # With the column on either side, where a border must fit.
            touched = set(owner[cell.span.start - 1 : cell.span.stop + 1].tolist()) - {-1}
            if not touched:
                touched.add(len(found))
                found.append(Stretch(cell.span))
            if len(touched) == 1:
                each = found[at := touched.pop()]
                each.span = range(min(each.span.start, cell.span.start), max(each.span.stop, cell.span.stop))
                each.cells.setdefault(other.reader, cell)
                owner[each.span.start : each.span.stop] = at
    return sorted((each for each in found if each.cells), key=lambda each: each.span.start)


def _own_stretches(grid: Grid, others: Sequence[Grid], shares: Floats) -> Iterator[Stretch]:
    """A cell is cut in two where most readers start another in the same row."""
    votes = Counter[int]()
    for other in others:
        for before, cell in pairwise(other.filled):
            votes[cell.span.start] += shares[other.reader] * (before.row == cell.row)
    cuts = {start for start, share in votes.items() if 2 * share > shares.sum()}
    for cell in grid.filled:
        starts = [cell.span.start, *(at for at in cell.span[2:] if at in cuts), cell.span.stop + 1]
        for start, following in pairwise(starts):
            yield Stretch(range(start, following - 1), {grid.reader: cell} if start == cell.span.start else {})


def place(
    grid: Grid, others: Sequence[Grid], won: Sequence[Stretch], shares: Floats
) -> tuple[list[Row], dict[Cell, range]]:
    """The grid's rows with those that it lacked, and the columns of the alignment that fill each cell, in order."""
    say = {cell: shares[each.reader] * (each.width == grid.width) for each in (grid, *others) for cell in each.filled}
    owns = [each.cells.get(grid.reader) for each in won]
    same_row: dict[tuple[int, int], Row] = {}  # for a reader's row, the one that stands for it here
    for each, own in zip(won[::-1], owns[::-1], strict=True):
        same_row |= {(reader, cell.row): grid.rows[own.row] for reader, cell in each.cells.items() if own}
    rows, content = list(grid.rows), dict[Cell, range]()
    last_row, last = None, None
    for at, (each, own) in enumerate(zip(won, owns, strict=True)):
        upcoming = next(filter(None, (owns[later] for later in range(at + 1, len(owns)))), None)
        next_row = grid.rows[upcoming.row] if upcoming else None
        reader, first = next(iter(each.cells.items()))
        row = same_row.get((reader, first.row))
        if row is None and (next_row is None or next_row is not last_row):
            rows.insert(rows.index(last_row) + 1 if last_row else 0, row := grid.blank_row())
            same_row |= {(reader, cell.row): row for reader, cell in each.cells.items()}
        fits = row and (own or _is_between(rows, last_row, row, next_row))
        votes = Counter[int]()
        for cell in each.cells.values():
            votes[cell.column] += say[cell]
        if row and fits and (free := _cells_between(row, last, upcoming)):
            wanted = votes.most_common(1)[0][0]
            last_row, last = row, min(free, key=lambda cell: (cell.column != wanted, cell is not own))
            content[last] = each.span
        elif last:  # there is no room for it: it joins the cell before
            content[last] = range(content[last].start, each.span.stop)
    return rows, content


def _is_between(rows: list[Row], first: Row | None, row: Row, last: Row | None) -> bool:
    return (rows.index(first) if first else 0) <= rows.index(row) <= (rows.index(last) if last else len(rows))


def _cells_between(row: Row, before: Cell | None, after: Cell | None) -> list[Cell]:
    start = row.cells.index(before) + 1 if before and before in row.cells else 0
    return row.cells[start : row.cells.index(after) if after and after in row.cells else None]
