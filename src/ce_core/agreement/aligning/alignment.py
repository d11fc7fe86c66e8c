"""All readings side by side: a row each, and a column for each place on the page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ce_core.agreement.aligning.anchors import in_order_of, shared_passages
from ce_core.agreement.aligning.pairing import pair
from ce_core.agreement.aligning.reference import Reference
from ce_core.agreement.arrays import Bools, Floats, Ints, stretches
from ce_core.agreement.folding.alphabet import NOTHING, Alphabet
from ce_core.agreement.folding.fold import Folded


@dataclass(frozen=True)
class Alignment:
    """The first and last columns hold every row's outer gaps.

    Attributes:
        rows: The readings, with their blocks in one order.
        columns: For each row, the column of each of its units.
    """

    rows: Sequence[Folded]
    columns: Sequence[Ints]

    @property
    def alphabet(self) -> Alphabet:
        return self.rows[0].alphabet

    @property
    def width(self) -> int:
        return int(self.columns[0][-1]) + 1

    @cached_property
    def glyphs(self) -> Ints:
        return self._spread([row.glyphs for row in self.rows], NOTHING)

    @cached_property
    def keys(self) -> Ints:
        return self._spread([row.keys for row in self.rows], NOTHING)

    @cached_property
    def idle(self) -> Bools:
        """The columns that hold only gaps that mean nothing."""
        return np.asarray(self._spread([row.idle_gaps for row in self.rows], True).all(axis=0))

    @cached_property
    def probabilities(self) -> Floats:
        """An engine is as sure of a gap as of the less sure grapheme beside it. NaN where it does not say."""
        table = np.full((len(self.rows), self.width), np.nan)
        for row, reading, columns in zip(table, self.rows, self.columns, strict=True):
            if len(known := np.flatnonzero(~np.isnan(reading.probabilities))):
                own, places = reading.probabilities[known], np.arange(self.width)
                before = np.searchsorted(columns[known], places, "right") - 1
                row[:] = np.minimum(own[before.clip(0)], own.take(np.searchsorted(columns[known], places), mode="clip"))
        return table

    def _spread(self, values: list[NDArray[Any]], filler: float) -> NDArray[Any]:
        table = np.full((len(self.rows), self.width), filler)
        for row, columns, value in zip(table, self.columns, values, strict=True):
            row[columns] = value
        return table


def align(readings: Sequence[Folded], ranking: Sequence[int]) -> Alignment:
    """Align all with the first in `ranking`, whose order of blocks holds.

    Blocks that it lacks are added to the reference as they turn up, so that the next reading finds them there.
    """
    rows, reference = list(readings), Reference.of([readings[at] for at in ranking])
    paired: dict[int, tuple[str, Ints]] = {}
    for rank, at in enumerate(ranking):
        if rank:
            rows[at] = in_order_of(reference.string, rows[at])
        paired[at] = reference.string, reference.partners(rank, rows[at])
        reference.add_blocks(rows[at].string, paired[at][1], rows[:at] + rows[at + 1 :])
    partners = [
        paired[at][1] if paired[at][0] == reference.string else reference.partners(ranking.index(at), row)
        for at, row in enumerate(rows)
    ]
    return Alignment(rows, _columns([row.string for row in rows], partners, len(reference.string)))


def _columns(strings: Sequence[str], partners: Sequence[Ints], length: int) -> list[Ints]:
    """A column for each of the reference's `length` units, and before each as many as the rows' extra units need."""
    extras: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for row, partner in enumerate(partners):
        for start, end in stretches(partner < 0).tolist():
            extras[int(partner[end]) if end < len(partner) else length].append((row, start, end))

    room, places = np.zeros(length + 1, np.intp), [list[int]() for _ in strings]
    for slot, pieces in sorted(extras.items()):
        offsets = _align_pieces([strings[row][start:end] for row, start, end in pieces])
        room[slot] = size = max(offset[-1] for offset in offsets) + 1
        for (row, _, _), offset in zip(pieces, offsets, strict=True):
            places[row] += [at - size for at in offset]

    reference_columns = room.cumsum() + np.arange(length + 1)
    columns = []
    for partner, before in zip(partners, places, strict=True):
        # An extra unit stands so many columns before the reference's unit that the row has next.
        slots = np.minimum.accumulate(np.where(partner < 0, length, partner)[::-1])[::-1]
        columns.append(reference_columns[slots])
        columns[-1][partner < 0] += np.array(before, np.intp)
    return columns


def _align_pieces(pieces: list[str]) -> Sequence[Sequence[int]]:
    reference = max(pieces, key=len)
    if len(pieces) == 1 or len(reference) == 1 or all(map(reference.startswith, pieces)):
        return [range(len(piece)) for piece in pieces]
    partners = [pair(reference, piece, shared_passages(reference, piece)) for piece in pieces]
    return [columns.tolist() for columns in _columns(pieces, partners, len(reference))]
