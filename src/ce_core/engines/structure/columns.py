"""A table's columns: between its upright rules, and between the channels of white that run down through its lines."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from ce_core.agreement.arrays import stretches
from ce_core.engines.structure.rules import Rule
from ce_core.engines.structure.words import Phrase, PrintedWord

WIDE_GAP = 0.8
"""In line heights. The space between two words is narrower."""

_MOST_CROSSING = 0.25  # the share of lines that may run across a channel, as the heading of several columns does


class Gutter(NamedTuple):
    """What parts two columns."""

    left: float
    right: float
    is_ruled: bool


class Entry(NamedTuple):
    """One line of a cell, which may reach across the columns up to `last`."""

    phrase: Phrase
    column: int
    last: int


def is_wide(before: PrintedWord, after: PrintedWord) -> bool:
    """The detector itself parts lines at a gap that is only a little wider than a space."""
    gap = (after.left - before.right) / min(before.size, after.size)
    return gap > WIDE_GAP or (gap > WIDE_GAP / 2 and before.line is not after.line)


@dataclass(frozen=True)
class Columns:
    gutters: list[Gutter]
    walls: list[Rule]

    @classmethod
    def of(cls, lines: Sequence[Phrase], walls: Sequence[Rule]) -> Self:
        """`walls` are the upright rules, from left to right."""
        size = median(line.size for line in lines)
        left, right = min(line.words[0].x for line in lines), max(line.words[-1].x for line in lines)
        walls = [wall for wall in walls if left < wall.at < right]
        ruled: list[Gutter] = []
        for wall in walls:
            if ruled and wall.at - ruled[-1].right < size / 2:
                ruled[-1] = ruled[-1]._replace(right=wall.at)
            else:
                ruled.append(Gutter(wall.at, wall.at, True))
        gutters = list(ruled)
        for channel in sorted(_channels(lines), key=lambda each: each.left - each.right):
            if not _has_wall(channel, ruled, size) and _parts_cells(channel, lines, gutters, bool(ruled)):
                insort(gutters, channel)
        return cls(gutters, walls)

    def entries(self, line: Phrase) -> list[Entry]:
        walls = [wall.at for wall in self.walls if wall.covers(line.y)]
        middles = [(gutter.left + gutter.right) / 2 for gutter in self.gutters]

        def is_cut(before: PrintedWord, after: PrintedWord) -> bool:
            between = self.gutters[bisect_left(middles, before.x) : bisect_left(middles, after.x)]
            if not between:
                return False
            has_wall = bisect_left(walls, before.x) < bisect_left(walls, after.x)
            is_clear = any(not g.is_ruled and before.right <= g.left + 1 and g.right - 1 <= after.left for g in between)
            return has_wall or is_wide(before, after) or (is_clear and (before.is_number or after.is_number))

        def entry(phrase: Phrase) -> Entry:
            inset = min(phrase.size / 2, phrase.width / 2)
            first, last = (bisect_right(middles, x) for x in (phrase.left + inset, phrase.right - inset))
            return Entry(phrase, first, last)

        return [entry(phrase) for phrase in line.split(is_cut(*pair) for pair in pairwise(line.words))]


def _channels(lines: Sequence[Phrase]) -> list[Gutter]:
    """The valleys in the count of words over each x. Only lines of several cells say anything about them."""
    lines = [line for line in lines if any(is_wide(*pair) for pair in pairwise(line.words))]
    if not lines:
        return []
    origin = int(min(word.left for line in lines for word in line.words))
    cover = np.zeros(int(max(word.right for line in lines for word in line.words)) - origin + 1, int)
    for line in lines:
        for word in line.words:
            cover[int(word.left) - origin : int(word.right) - origin] += 1
    found: list[Gutter] = []
    for crossing in range(int(_MOST_CROSSING * len(lines)) + 1):
        for start, end in stretches(cover <= crossing).tolist():
            is_inner = start > 0 and end < len(cover)
            if is_inner and not any(start <= gutter.left - origin < end for gutter in found):
                found.append(Gutter(start + origin, end + origin, False))
    return found


def _has_wall(channel: Gutter, ruled: Sequence[Gutter], size: float) -> bool:
    return any(channel.left - size / 2 < wall.right and wall.left < channel.right + size / 2 for wall in ruled)


def _parts_cells(channel: Gutter, lines: Sequence[Phrase], known: Sequence[Gutter], has_walls: bool) -> bool:
    """Spaces line up by chance, and within numbers such as 15 455. Between cells, many of them are wide.

    A gap that a `known` gutter explains is no evidence.
    """
    wide = narrow = 0
    middles = [(each.left + each.right) / 2 for each in known]
    for line in lines:
        at = bisect_left(line.words, (channel.left + channel.right) / 2, key=lambda word: word.x)
        if 0 < at < len(line.words):
            before, after = line.words[at - 1 : at + 1]
            if bisect_left(middles, before.x) == bisect_left(middles, after.x):
                is_apart = is_wide(before, after) and not _is_a_prefix(before)
                wide, narrow = wide + is_apart, narrow + (not is_apart)
    return wide >= max(2 if narrow else 1, narrow / 2, len(lines) / 2 if has_walls else 0)


def _is_a_prefix(word: PrintedWord) -> bool:
    """A currency sign or a bullet is often set at the far left of its cell."""
    return word.text in tuple("$€£¥•·●▪■")
