"""Which row of one reading is which row of another: for the lines of a page, a table's rows and a record's lists.

Similar rows mislead an aligner that takes two readings at a time: if each skips another row, it pairs the two
leftovers, and a row is lost. So equal rows are grouped across all readings first, and only then are the remaining rows
paired by likeness. A group takes at most one row of each reading, so two rows that most readings have never fuse.

Each row is compared with a bounded number of others, which keeps time and memory close to linear.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from typing import NamedTuple, TypeAlias

import numpy as np
from rapidfuzz.distance import Indel

RowGroup: TypeAlias = dict[int, int]
"""One printed row: for each reading that has the row, its position there."""

_ALIKE = 0.5  # rows that have less in common are different rows
_NEARBY = 0.03  # what standing in the same place adds to the likeness, so that equal rows pair in order
_CANDIDATES = 8  # rows to compare on either side of a row's expected place, and for each rare word


def align_rows(readings: Sequence[Sequence[str]], may_differ: Sequence[Container[int]] | None = None) -> list[RowGroup]:
    """Every row of every reading in exactly one group. The first reading's order holds where the readings conflict.

    Args:
        readings: The rows as text, with blanks between words.
        may_differ: For each reading, the rows that may be grouped with unequal ones; by default all.
    """
    groups = _Groups(readings)
    groups.link_equal_rows()
    if may_differ is None or any(may_differ):
        free = may_differ or [range(len(rows)) for rows in readings]
        pairs = combinations(range(len(readings)), 2)
        for link in sorted(link for a, b in pairs for link in _Leftovers(groups, a, b, free).links()):
            groups.join(groups.of[link.a][link.a_row], groups.of[link.b][link.b_row])
    return _with_repeats_dealt_evenly(groups.in_order(), readings)


class _Link(NamedTuple):
    """A proposal that two rows are one. Links sort best first."""

    cost: float
    a: int
    a_row: int
    b: int
    b_row: int


class _Groups:
    """`of[reading][row]` is the group of that row. Each row starts in a group of its own."""

    def __init__(self, readings: Sequence[Sequence[str]]) -> None:
        self.readings = readings
        self.of = [[{reading: row} for row in range(len(rows))] for reading, rows in enumerate(readings)]

    def join(self, group: RowGroup, other: RowGroup) -> None:
        if group.keys().isdisjoint(other):
            group |= other
            for reading, row in other.items():
                self.of[reading][row] = group

    def link_equal_rows(self) -> None:
        """Link the equal rows that two readings have in the same order."""
        for a, b in combinations(range(len(self.readings)), 2):
            for start, other_start, size in Indel.editops(self.readings[a], self.readings[b]).as_matching_blocks():
                for step in range(size):
                    self.join(self.of[a][start + step], self.of[b][other_start + step])

    def in_order(self) -> list[RowGroup]:
        """Walk all readings at once. The next group is one that is next in most of the readings that have it."""
        ordered: list[RowGroup] = []
        placed: set[int] = set()
        upcoming = [0] * len(self.of)

        def readiness(group: RowGroup) -> float:
            return sum(upcoming[reading] == row for reading, row in group.items()) / len(group)

        while heads := [groups[row] for groups, row in zip(self.of, upcoming, strict=True) if row < len(groups)]:
            ordered.append(group := heads[0] if readiness(heads[0]) == 1 else max(heads, key=readiness))
            placed.add(id(group))
            for reading in group:
                groups = self.of[reading]
                while upcoming[reading] < len(groups) and id(groups[upcoming[reading]]) in placed:
                    upcoming[reading] += 1
        return ordered


@dataclass
class _Leftovers:
    """The rows of readings `a` and `b` that have no partner in the other one yet."""

    groups: _Groups
    a: int
    b: int
    may_differ: Sequence[Container[int]]

    def links(self) -> Iterator[_Link]:
        a, b, texts = self.a, self.b, self.groups.readings
        ours, theirs = self._gaps(a, b), self._gaps(b, a)
        our_sizes, their_sizes = Counter(ours.values()), Counter(theirs.values())
        for row, other, distance in self._candidates(list(ours), list(theirs)):
            likeness = Indel.normalized_similarity(texts[a][row], texts[b][other])
            if ours[row] == theirs[other]:  # a lone row in a lone row's place is that row, however it was misread
                is_one_row = likeness >= _ALIKE or our_sizes[ours[row]] == their_sizes[ours[row]] == 1
            else:  # a row that moved must resemble its partner more than the list's other rows do
                is_one_row = likeness == 1 or (likeness >= _ALIKE and likeness > self._usual_likeness(row))
            if is_one_row:
                yield _Link(_NEARBY * distance / len(texts[b]) - likeness, a, row, b, other)

    def _gaps(self, reading: int, other: int) -> dict[int, int]:
        """For each leftover row, the last row of reading `a` before it that both readings have."""
        gaps, last_shared = {}, -1
        for row, group in enumerate(self.groups.of[reading]):
            if other in group:
                last_shared = group[self.a]
            elif row in self.may_differ[reading]:
                gaps[row] = last_shared
        return gaps

    def _candidates(self, ours: list[int], theirs: list[int]) -> Iterator[tuple[int, int, float]]:
        """Pairs of rows that stand near each other or share a rare word, and how many rows apart they stand."""
        if not (ours and theirs):
            return
        texts, groups = self.groups.readings, self.groups.of[self.a]
        shared = [(-1, -1), *((row, group[self.b]) for row, group in enumerate(groups) if self.b in group)]
        known = np.array([*shared, (len(groups), len(texts[self.b]))])
        expected = np.interp(ours, known[:, 0], known[:, 1])
        rows_with: dict[str, list[int]] = defaultdict(list)
        for other in theirs:
            for word in _words(texts[self.b][other]):
                rows_with[word].append(other)
        for row, place in zip(ours, expected.tolist(), strict=True):
            nearest = bisect_left(theirs, place)
            found = set(theirs[max(0, nearest - _CANDIDATES) : nearest + _CANDIDATES])
            for word in _words(texts[self.a][row]):
                if len(rows_with[word]) <= _CANDIDATES:
                    found.update(rows_with[word])
            yield from ((row, other, abs(other - place)) for other in found)

    def _usual_likeness(self, row: int) -> float:
        rows = self.groups.readings[self.a]
        neighbours = (each for each in rows[max(0, row - 1) : row + 2] if each != rows[row])
        return max((Indel.normalized_similarity(rows[row], each) for each in neighbours), default=0)


def _words(row: str) -> set[str]:
    """With the whole row, which may be rare although each of its words is common."""
    return {row, *row.split()}


def _with_repeats_dealt_evenly(groups: list[RowGroup], readings: Sequence[Sequence[str]]) -> list[RowGroup]:
    """In a run of equal rows, each reading's first goes to the first group, and so on.

    Nothing tells such rows apart, so the number that most readings have is the number that survives a vote.
    """
    dealt: list[RowGroup] = []
    for _, equal in groupby(groups, key=lambda group: {readings[reading][row] for reading, row in group.items()}):
        first, counts = len(dealt), Counter[int]()
        for group in equal:
            for reading, row in group.items():
                if first + counts[reading] == len(dealt):
                    dealt.append({})
                dealt[first + counts[reading]][reading] = row
                counts[reading] += 1
    return dealt
