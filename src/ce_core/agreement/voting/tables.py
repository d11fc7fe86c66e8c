"""The vote on tables: where each begins and ends, and which reading's layout each row gets.

The text has been voted on already. A place in it is a *position*: the number of winning graphemes before that place.
Every reading's cells are expressed in positions, so layouts can be compared whatever their spelling.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints
from ce_core.agreement.folding.alphabet import BLANK, is_spaced_letter
from ce_core.agreement.folding.fold import cells_of
from ce_core.agreement.folding.markup import Markup
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.layout import PLACEHOLDER, Row, Slot, choose_layout
from ce_core.agreement.voting.markup import AlignedMarkup
from ce_core.model.blocks import Block
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.markdown import write_table


class VotedTable(NamedTuple):
    """A table of the merged text.

    Attributes:
        mark: The markup before the first cell's text and after the last.
        borders: The markup between the cells' texts, by column.
        readers: The rows of the alignment that have a table here.
    """

    mark: AlignedMarkup
    borders: dict[int, str]
    readers: set[int]

    @property
    def is_html(self) -> bool:
        return self.mark.markup.opener.startswith("<")


def vote_on_tables(aligned: AlignedReadings, keys: Ints, without_padding: bool) -> tuple[list[VotedTable], list[Doubt]]:
    """The tables of the text whose winning `keys` are given, and a remark on those whose edges are disputed."""
    if not any(reading.tables for reading in aligned.alignment.rows):
        return [], []
    vote = _TableVote(aligned, keys)
    tables = [table for rows in vote.rows_by_table if (table := vote.table(rows, without_padding))]
    disputed = tuple(dict.fromkeys(vote.disputed_rows()))
    return tables, [Doubt(Cause.DISPUTED_TABLE, words=disputed, holds=False)] if disputed else []


@dataclass
class _TableVote:
    aligned: AlignedReadings
    keys: Ints

    @cached_property
    def columns(self) -> Ints:
        """The column of the alignment at each position."""
        return np.flatnonzero(self.keys > BLANK)

    @cached_property
    def rows(self) -> list[Row]:
        """All readings' rows that still have text, the most trusted reading's first."""
        return [row for reader in self.aligned.voters for row in self._rows_of(reader)]

    def _rows_of(self, reader: int) -> Iterator[Row]:
        reading, columns = self.aligned.alignment.rows[reader], self.aligned.alignment.columns[reader]
        for source, units in zip(reading.tables, reading.cell_units, strict=True):
            spans = np.searchsorted(self.columns, [columns[units[:, 0]], columns[units[:, 1] - 1] + 1]) * (
                units[:, 1] > 0
            )
            slots = defaultdict(list)
            for cell, start, end in zip(cells_of(source), *spans.tolist(), strict=True):
                slots[cell.row].append(Slot(cell, start, end))
            yield from Row.all_of(reader, source, slots.values())

    @cached_property
    def rows_by_table(self) -> list[list[Row]]:
        """The rows that lie mostly within each table that won."""
        starts, ends = self._extents()
        found: list[list[Row]] = [[] for _ in starts]
        for row in self.rows:
            at = bisect_left(ends, (row.start + row.end + 1) // 2)
            if at < len(ends) and 2 * (min(row.end, ends[at]) - max(row.start, starts[at])) > row.end - row.start:
                found[at].append(row)
        return list(filter(None, found))

    def disputed_rows(self) -> Iterator[str]:
        """The text of each row before which one reading starts or ends a table and the vote does not, or vice versa."""
        voted = {id(row): number for number, rows in enumerate(self.rows_by_table) for row in rows}
        for before, row in pairwise(self.rows):
            is_one_table = id(row) in voted and voted[id(row)] == voted.get(id(before))
            is_outside = id(row) not in voted and id(before) not in voted
            if row.reader == before.reader and not is_outside and is_one_table != (row.source is before.source):
                span = slice(self.columns[row.start], self.columns[row.end - 1] + 1)
                yield "".join(self.aligned.alignment.alphabet.write(self.keys[span]))

    def _extents(self) -> tuple[list[int], list[int]]:
        """The positions at which the tables start, and those at which they end. A table wins a tie."""
        aligned = self.aligned
        numbers, known = np.zeros((len(aligned.names), len(self.columns)), np.intp), dict[int, int]()
        for row in self.rows:
            numbers[row.reader, row.start : row.end] = known.setdefault(id(row.source), len(known) + 1)
        # An engine writes no tables, so its plain text is no vote against one.
        may_object = aligned.can_vote & [reading.kind != "engine" for reading in aligned.readings.values()]
        objects = (aligned.alignment.keys[:, self.columns] > BLANK) & (numbers == 0) & may_object[:, None]
        is_inside = (numbers > 0).any(axis=0) & (aligned.shares @ (numbers > 0) >= aligned.shares @ objects)
        goes_on = is_inside[:-1] & is_inside[1:] & ~_is_parted(numbers, self._say)
        starts, ends = is_inside & np.append(True, ~goes_on), is_inside & np.append(~goes_on, True)
        return np.flatnonzero(starts).tolist(), (np.flatnonzero(ends) + 1).tolist()

    @cached_property
    def _say(self) -> Floats:
        """Each reading's vote, with a little more for the more trusted ones, to settle ties."""
        return np.asarray(self.aligned.shares - 1e-6 * np.argsort(self.aligned.ranking))

    def table(self, rows: list[Row], without_padding: bool) -> VotedTable | None:
        if not (layout := choose_layout(rows, self.aligned.shares, self._can_part)):
            return None
        lender, table, starts, end = layout
        frame = None if without_padding else self._common_frame(rows, len(starts))
        if frame is None:
            frame = write_table(table, as_html=lender.source.text.startswith("<")).split(PLACEHOLDER)
        span = slice(int(self.columns[starts[0]]), int(self.columns[end - 1]) + 1)
        mark = AlignedMarkup(lender.reader, Markup("table", 0, 0, frame[0], frame[-1]), span)
        borders = dict(zip(self._gaps[starts[1:]].tolist(), frame[1:-1], strict=True))
        return VotedTable(mark, borders, {row.reader for row in rows})

    def _common_frame(self, rows: list[Row], filled: int) -> list[str] | None:
        """The markup around the cells' texts, if all readings write it alike. Only then does its style stay."""
        sources = {id(row.source): row for row in rows}.values()
        if sorted(row.reader for row in sources) != list(range(len(self.aligned.names))):
            return None
        frame, *others = (_frame(row.source) for row in sources)
        return frame if len(frame) == filled + 1 and all(other == frame for other in others) else None

    @cached_property
    def _gaps(self) -> Ints:
        """For each position, the column before it in which a border would stand."""
        last_written = np.maximum.accumulate(np.where(self.keys >= BLANK, np.arange(len(self.keys)), 0))
        before = last_written[self.columns - 1]
        return np.where(self.keys[before] == BLANK, before, self.columns - 1)

    @cached_property
    def _can_part(self) -> Bools:
        """For each position, whether a cell may start there: a border needs a column, and never cuts a word."""
        alphabet, keys = self.aligned.alignment.alphabet, self.keys[self.columns]
        in_word = alphabet.having(is_spaced_letter)[keys]
        gaps = self.keys[self._gaps]
        return np.asarray((gaps == BLANK) | ((gaps < BLANK) & ~(in_word & np.roll(in_word, 1))))


def _is_parted(numbers: Ints, say: Floats) -> Bools:
    """Between each two positions, whether most readings that have a table on both sides have two tables there.

    `numbers` has the number of each reading's table at each position, or 0.
    """
    places = np.arange(numbers.shape[1])
    last = np.take_along_axis(numbers, np.maximum.accumulate(np.where(numbers > 0, places, 0), axis=1), axis=1)
    upcoming = np.minimum.accumulate(np.where(numbers > 0, places, places[-1:])[:, ::-1], axis=1)[:, ::-1]
    before, after = last[:, :-1], np.take_along_axis(numbers, upcoming, axis=1)[:, 1:]
    is_at_an_edge = (before != after) & ((numbers[:, :-1] > 0) | (numbers[:, 1:] > 0))
    return np.asarray(say @ is_at_an_edge > say @ ((before == after) & (before > 0)))


def _frame(source: Block) -> list[str]:
    edges = [edge - source.start for cell in cells_of(source) if cell.text for edge in (cell.start, cell.end)]
    frame = [source.text[start:end] for start, end in pairwise([0, *edges, len(source.text)])][::2]
    return [] if source.table and source.table.caption else frame


def cell_shifts(aligned: AlignedReadings) -> Ints:
    """At the start of each cell's text, how many empty columns stand right before that cell; elsewhere -1."""
    alignment = aligned.alignment
    shifts = np.full(alignment.keys.shape, -1)
    for reader in np.flatnonzero(aligned.can_vote).tolist():
        reading, columns = alignment.rows[reader], alignment.columns[reader]
        for source, units in zip(reading.tables, reading.cell_units, strict=True):
            row = empty = 0
            for cell, (start, end) in zip(cells_of(source), units.tolist(), strict=True):
                row, empty = cell.row, empty if cell.row == row else 0
                if end:
                    shifts[reader, columns[start]] = empty
                empty = 0 if end else empty + cell.column_span
    return shifts
