"""The string that every reading is aligned to: the most trusted reading, with what it skipped put back."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import Self

import numpy as np

from ce_core.agreement.aligning.anchors import BLOCK, repeat_text, shared_passages
from ce_core.agreement.aligning.pairing import Cut, pair
from ce_core.agreement.aligning.rows import RowGroup, align_rows
from ce_core.agreement.arrays import Ints, lengths, stretches
from ce_core.agreement.folding.alphabet import BLANK, as_spaced_string
from ce_core.agreement.folding.fold import Folded

_SHORT_BLOCK = 10  # units; fewer may stand in another reading by chance


@dataclass
class Reference:
    """The reference string, and where the readings' table rows stand in it.

    Edit distance alone takes a skipped row for a misreading of the next one, if the rows are similar. So rows are
    aligned first, and a reading's units are paired only within their rows.

    Attributes:
        places: For each reading, the `[start, end]` in `string` of each row that is known there, by its offset.
    """

    string: str
    places: list[dict[int, tuple[int, int]]]

    @classmethod
    def of(cls, readings: Sequence[Folded]) -> Self:
        """The first reading, and each line that it skips and two other readings have."""
        breaks = [np.flatnonzero(reading.line_breaks) for reading in readings]
        lines = [_cut(reading.string, own) for reading, own in zip(readings, breaks, strict=True)]
        rows = [_row_offsets(reading, own) for reading, own in zip(readings, breaks, strict=True)]
        if any(rows):
            spaced = (as_spaced_string(reading.keys) for reading in readings)
            groups = align_rows(list(map(_cut, spaced, breaks)), rows)
        else:
            groups = _equal_lines(lines)
        pieces, length, places = [], 0, [dict[int, tuple[int, int]]() for _ in readings]
        for group in _in_the_leaders_order(groups, lines):
            first = min(group)
            pieces.append(lines[first][group[first]])
            for reading, at in group.items():
                if at in rows[reading]:
                    places[reading][rows[reading][at]] = length, length + len(pieces[-1])
            length += len(pieces[-1])
        return cls("".join(pieces) + chr(BLANK), places)

    def partners(self, number: int, reading: Folded) -> Ints:
        """For each unit of a reading, its place in the reference, or -1. The outer gaps stand for each other."""
        if reading.string == self.string:
            return np.arange(len(self.string))
        passages = shared_passages(self.string, reading.string)
        partners = pair(self.string, reading.string, passages, self._known_rows(number, reading))
        partners[(partners == 0) | (partners == len(self.string) - 1)] = -1
        partners[[0, -1]] = 0, len(self.string) - 1
        return partners

    def add_blocks(self, string: str, partners: Ints, others: Sequence[Folded]) -> None:
        """Add each passage of `string` that the reference lacks, if it is long or another reading has it too."""
        extras = stretches(partners < 0)
        added = [
            (int(partners[end]), string[start:end])
            for start, end in extras[lengths(extras) >= _SHORT_BLOCK].tolist()
            if end - start >= BLOCK or any(string[start + 2 : end - 2] in other.string for other in others)
        ]
        # With a passage in it twice, the other readings would be divided between the copies.
        is_repeat = repeat_text([block for _, block in added], self.string)
        added = [each for each, repeats in zip(added, is_repeat, strict=True) if not repeats]
        if not added:
            return
        slots, blocks = zip(*added, strict=True)
        pieces = (self.string[start:end] for start, end in pairwise([0, *slots, len(self.string)]))
        self.string = "".join(piece + block for piece, block in zip(pieces, [*blocks, ""], strict=True))
        shifts = np.cumsum([0, *map(len, blocks)])
        for known in filter(None, self.places):
            starts, ends = np.array(list(known.values())).T
            starts, ends = (
                starts + shifts[np.searchsorted(slots, starts, "right")],
                ends + shifts[np.searchsorted(slots, ends)],
            )
            known.update(zip(list(known), zip(starts.tolist(), ends.tolist(), strict=True), strict=True))

    def _known_rows(self, number: int, reading: Folded) -> list[tuple[Cut, Cut]]:
        if not (places := self.places[number]):
            return []
        breaks = np.flatnonzero(reading.line_breaks)
        offsets = reading.starts[breaks[:-1] + 1].tolist()
        return [
            ((places[offset][0], start), (places[offset][1], end))
            for offset, (start, end) in zip(offsets, pairwise(breaks.tolist()), strict=True)
            if offset in places
        ]


def _cut(string: str, breaks: Ints) -> list[str]:
    """The lines and table rows, each with the gap before it."""
    return [string[start:end] for start, end in pairwise(breaks.tolist())]


def _row_offsets(reading: Folded, breaks: Ints) -> dict[int, int]:
    """For each line that is a table's row, its offset in the text, which names the row even after blocks move."""
    if not reading.in_table.any():
        return {}
    firsts = breaks[:-1] + 1
    rows = np.flatnonzero(reading.in_table[firsts])
    return dict(zip(rows.tolist(), reading.starts[firsts[rows]].tolist(), strict=True))


def _equal_lines(lines: Sequence[Sequence[str]]) -> list[RowGroup]:
    """Readers wrap prose differently, so only equal lines are the same line."""
    leaders = [{0: at} for at in range(len(lines[0]))]
    groups = dict(zip(lines[0], leaders, strict=True))
    for reading, own in enumerate(lines[1:], 1):
        for at, line in enumerate(own):
            groups.setdefault(line, {}).setdefault(reading, at)
    return leaders + [group for group in groups.values() if 0 not in group]


def _in_the_leaders_order(groups: list[RowGroup], lines: Sequence[Sequence[str]]) -> list[RowGroup]:
    """The leader's lines, and the lines that two other readings have between two neighbouring lines of the leader."""
    placed: list[tuple[float, RowGroup]] = [(group[0], group) for group in groups if 0 in group]
    if skipped := [group for group in groups if len(group) > 1 and 0 not in group]:
        # For each reading, its lines that the leader has too, as (own position, the leader's position).
        shared = [[(-1, -1), (len(own), len(lines[0]))] for own in lines]
        for place, group in placed:
            for reading, at in group.items():
                shared[reading].append((at, int(place)))
        shared = list(map(sorted, shared))
        for group in skipped:
            following = {reading: bisect(shared[reading], (at,)) for reading, at in group.items()}
            previous = max(shared[reading][at - 1][1] for reading, at in following.items())
            if min(shared[reading][at][1] for reading, at in following.items()) == previous + 1:
                placed.append((previous + 0.5, group))
    return [group for _, group in sorted(placed, key=itemgetter(0))]
