"""The layout of one table that won the vote: its rows, and the cell in which each piece of the text stands.

One reading lends the table its width. The table is then cut into bands wherever all readings start a row, and each band
takes its rows from the reading that the others agree with most. Text is given in positions, as
`aligned_blocks.py` explains.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, Self

from ce_core.agreement.arrays import Floats
from ce_core.model.blocks import Block, Cell, Table, TextSpan


class CellSpan(NamedTuple):
    """A reading's cell, and the positions of the winning text within it."""

    cell: Cell
    start: int
    end: int


@dataclass
class Row:
    """A row of a reading's table, with the text at positions `start:end`. An empty row shares its neighbour's."""

    reader: int
    source: Block
    cells: list[CellSpan]
    filled: list[CellSpan]
    start: int
    end: int

    @classmethod
    def all_of(cls, reader: int, source: Block, rows: Iterable[list[CellSpan]]) -> list[Self]:
        """Without the rows whose text lost the vote."""
        parts = [(cells, [span for span in cells if span.start < span.end]) for cells in rows]
        neighbour, kept = next((filled for _, filled in parts if filled), None), []
        for cells, filled in parts:
            if neighbour and (filled or not any(span.cell.spans for span in cells)):
                neighbour = filled or neighbour
                start, end = min(span.start for span in neighbour), max(span.end for span in neighbour)
                kept.append(cls(reader, source, cells, filled, start, end))
        return kept

    @property
    def width(self) -> int:
        return self.source.table.width if self.source.table else 0


Versions = Mapping[int, list[Row]]
"""For each reading, its rows of one table or band."""


def choose_layout(rows: list[Row], shares: Floats) -> Block:
    """The table, with spans that count positions. `rows` come with the most trusted reading's first."""
    versions = _by_reader(rows)
    neighbours = {reader: _neighbours(own) for reader, own in versions.items()}
    best = max(versions, key=lambda reader: (_agreement(reader, neighbours, shares), len(neighbours[reader])))
    [(width, _)] = Counter(row.width for row in versions[best]).most_common(1)
    lender = next(row for row in versions[best] if row.width == width)
    preference = [best, *versions]
    chosen = [row for band in _bands(rows) for row in _best_version(_by_reader(band), preference, width, shares)]
    starts = _cell_starts(chosen, rows)
    bounds = [*starts.values(), max(row.end for row in chosen)]
    chosen = [row for row in chosen if not row.filled or any(id(span.cell) in starts for span in row.filled)]
    header_rows = lender.source.table.header_rows if lender.source.table else 0
    table = Table(tuple(_cells(chosen, dict(zip(starts, pairwise(bounds), strict=True)))), header_rows)
    return Block(kind="table", table=table, label=lender.source.label, spans=((bounds[0], bounds[-1]),))


def _by_reader(rows: Iterable[Row]) -> Versions:
    versions = defaultdict(list)
    for row in rows:
        versions[row.reader].append(row)
    return versions


def _neighbours(rows: list[Row]) -> set[Hashable]:
    """Which text stands to the right of which, and below which. That is all that a table's layout says."""
    downwards = sorted((span.cell.column, span.start) for row in rows for span in row.filled)
    across = {("right", left.start, right.start) for row in rows for left, right in pairwise(row.filled)}
    return {*across, *(("below", upper[1], lower[1]) for upper, lower in pairwise(downwards) if upper[0] == lower[0])}


def _agreement(reader: int, facts: Mapping[int, set[Hashable]], shares: Floats) -> float:
    own = facts[reader]
    alike = (shares[other] * len(own & theirs) / max(1, len(own) + len(theirs)) for other, theirs in facts.items())
    return round(float(sum(alike)), 9)


def _bands(rows: list[Row]) -> Iterator[list[Row]]:
    """Groups of rows whose texts overlap. Where the readings agree, a band has one row of each."""
    band, end = list[Row](), 0
    for row in sorted(rows, key=attrgetter("start")):
        if band and row.start >= end:
            yield band
            band = []
        band.append(row)
        end = max(end, row.end)
    yield band


def _best_version(versions: Versions, preference: list[int], width: int, shares: Floats) -> list[Row]:
    """The rows of the reading that has most of the band's text, fits the table's width, and agrees best."""
    facts: dict[int, set[Hashable]] = {reader: set(_facts(rows)) for reader, rows in versions.items()}
    sizes = {reader: sum(s.end - s.start for row in rows for s in row.filled) for reader, rows in versions.items()}
    fits = {reader: all(row.width == width for row in rows) for reader, rows in versions.items()}

    def merit(reader: int) -> tuple[float, ...]:
        has_most = 2 * sizes[reader] > max(sizes.values())
        backing = sum(shares[other] for other, theirs in facts.items() if theirs == facts[reader])
        return has_most, fits[reader], backing, sizes[reader], -preference.index(reader)

    return versions[max(versions, key=merit)]


def _facts(rows: list[Row]) -> Iterator[Hashable]:
    for number, row in enumerate(rows):
        for cell, start, end in row.filled:
            yield "text", number, start, end
            yield "place", start, cell.column, cell.row_span, cell.column_span


def _cell_starts(chosen: list[Row], rows: list[Row]) -> dict[int, int]:
    """For each chosen cell that gets text, by its `id`, the position at which that text starts.

    Winning text between two chosen cells is divided where most readings start a cell.
    """
    votes = Counter(span.start for row in rows for span in row.filled)
    starts, done = dict[int, int](), min(row.start for row in chosen)
    for cell, start, end in (span for row in chosen for span in row.filled):
        if done < end:
            starts[id(cell)] = max(range(max(start, done), done - 1, -1), key=votes.__getitem__) if starts else done
        done = max(done, end)
    return starts


def _cells(rows: list[Row], spans: Mapping[int, TextSpan]) -> Iterator[Cell]:
    """The chosen cells at their places in the new table. `spans` are those of the cells with text, by their `id`."""
    covered: set[tuple[int, int]] = set()
    for number, row in enumerate(rows):
        for cell, _, _ in row.cells:
            columns = range(cell.column, cell.column + cell.column_span)
            if id(cell) not in spans and any((number, column) in covered for column in columns):
                continue
            height = 1
            while height < cell.row_span and number + height < len(rows):
                if not _leaves_free(rows[number + height], columns):
                    break
                covered.update((number + height, column) for column in columns)
                height += 1
            yield replace(cell, spans=(spans[id(cell)],) if id(cell) in spans else (), row=number, row_span=height)


def _leaves_free(row: Row, columns: range) -> bool:
    """Whether a merged cell from above may reach into the row."""
    return not any(
        cell.column < columns.stop and columns.start < cell.column + cell.column_span for cell, _, _ in row.filled
    )
