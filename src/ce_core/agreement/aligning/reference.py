"""The string that every reading is aligned to: the most trusted reading, with what it skipped put back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ce_core.agreement.aligning.anchors import BLOCK, Passage, repeat_text, shared_passages
from ce_core.agreement.aligning.pairing import Cut, pair
from ce_core.agreement.aligning.rows import RowGroup, align_rows
from ce_core.agreement.arrays import Ints, stretches
from ce_core.agreement.folding.alphabet import BLANK, as_spaced_string
from ce_core.agreement.folding.fold import Folded

_SHORT_BLOCK = 10  # units; fewer may stand in another reading by chance
_SIMILAR_LENGTH = 0.75  # a row that is shorter than this share of its partner was split, or its partner joined


class _Line(NamedTuple):
    """A line or table row with the gap before it. `offset`, its place in the text, names it even if blocks move."""

    string: str
    offset: int
    is_row: bool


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
        lines = [_lines(reading) for reading in readings]
        texts = [_with_blanks(reading) for reading in readings]
        groups = align_rows(texts, [{at for at, line in enumerate(own) if line.is_row} for own in lines])
        groups = [_of_similar_length(group, lines) for group in groups]
        pieces, length, places = [], 0, [dict[int, tuple[int, int]]() for _ in readings]
        for group in _in_the_leaders_order(groups, lines):
            reading = min(group)
            pieces.append(lines[reading][group[reading]].string)
            for reading, at in group.items():
                if lines[reading][at].is_row:
                    places[reading][lines[reading][at].offset] = length, length + len(pieces[-1])
            length += len(pieces[-1])
        return cls("".join(pieces) + chr(BLANK), places)

    def partners(self, number: int, reading: Folded, passages: list[Passage] | None = None) -> Ints:
        """For each unit of a reading, its place in the reference, or -1. The outer gaps stand for each other."""
        if reading.string == self.string:
            return np.arange(len(self.string))
        passages = shared_passages(self.string, reading.string) if passages is None else passages
        partners = pair(self.string, reading.string, passages, self._known_rows(number, reading))
        partners[(partners == 0) | (partners == len(self.string) - 1)] = -1
        partners[[0, -1]] = 0, len(self.string) - 1
        return partners

    def add_blocks(self, string: str, partners: Ints, others: Sequence[Folded]) -> None:
        """Add each passage of `string` that the reference lacks, if it is long or another reading has it too."""
        extras = stretches(partners < 0)
        added = [
            (int(partners[end]), string[start:end])
            for start, end in extras[extras[:, 1] - extras[:, 0] >= _SHORT_BLOCK].tolist()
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


def _lines(reading: Folded) -> list[_Line]:
    breaks = np.flatnonzero(reading.line_breaks)
    firsts = breaks[:-1] + 1
    strings = (reading.string[start:end] for start, end in pairwise(breaks.tolist()))
    return list(map(_Line, strings, reading.starts[firsts].tolist(), reading.in_table[firsts].tolist()))


def _with_blanks(reading: Folded) -> list[str]:
    """The lines with a space for each gap."""
    string = as_spaced_string(reading.keys, reading.keys != BLANK)
    return [string[start + 1 : end] for start, end in pairwise(np.flatnonzero(reading.line_breaks).tolist())]


def _of_similar_length(group: RowGroup, lines: Sequence[Sequence[_Line]]) -> RowGroup:
    sizes = {reading: len(lines[reading][at].string) for reading, at in group.items()}
    first = sizes[min(group)]
    return {
        each: at for each, at in group.items() if min(sizes[each], first) >= _SIMILAR_LENGTH * max(sizes[each], first)
    }


def _in_the_leaders_order(groups: list[RowGroup], lines: Sequence[Sequence[_Line]]) -> list[RowGroup]:
    """The leader's lines, and the lines that two other readings have between two neighbouring lines of the leader."""
    size = len(lines[0])
    before, after = [np.full(len(own), -1) for own in lines], [np.full(len(own), size) for own in lines]
    for group in groups:
        if 0 in group:
            for reading, at in group.items():
                before[reading][at] = after[reading][at] = group[0]
    # For each line of each reading, the nearest line of the leader that the reading has before it, and after it.
    before = [np.maximum.accumulate(own) for own in before]
    after = [np.minimum.accumulate(own[::-1])[::-1] for own in after]

    placed: list[tuple[float, RowGroup]] = []
    for group in groups:
        if 0 in group:
            placed.append((group[0], group))
        elif len(group) > 1:
            previous = max(before[reading][at] for reading, at in group.items())
            if min(after[reading][at] for reading, at in group.items()) == previous + 1:
                placed.append((previous + 0.5, group))
    return [group for _, group in sorted(placed, key=lambda each: each[0])]
