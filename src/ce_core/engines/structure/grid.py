"""Cutting a table's lines into columns and rows.

Columns part at upright rules ("walls"), and at channels of white that run down through the lines. Rows part at level
rules. Where a table has too few of those, a line of figures or a new label starts a row.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from ce_core.agreement.arrays import stretches
from ce_core.engines.structure.page import Phrase, PrintedWord, Rule

_WIDE_GAP = 0.8  # in line heights; the space between two words is narrower


class Gutter(NamedTuple):
    """The gap between two columns: a wall, or a channel of white."""

    left: float
    right: float
    is_ruled: bool


class Entry(NamedTuple):
    """One line of a cell, which covers the columns from `column` to `last`."""

    phrase: Phrase
    column: int
    last: int


Line = list[Entry]
Row = list[Entry]


def is_wide(before: PrintedWord, after: PrintedWord) -> bool:
    """Whether a gap is wider than a space. A smaller gap is enough between words that were found in separate runs."""
    gap = (after.left - before.right) / min(before.size, after.size)
    return gap > _WIDE_GAP or (gap > _WIDE_GAP / 2 and before.run != after.run)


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

    def entries(self, line: Phrase) -> Line:
        """The line, cut into cells."""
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
    """The stretches of x that few words cover. Lines without a wide gap, such as titles, are not counted."""
    lines = [line for line in lines if any(is_wide(*pair) for pair in pairwise(line.words))]
    if not lines:
        return []
    origin = int(min(word.left for line in lines for word in line.words))
    cover = np.zeros(int(max(word.right for line in lines for word in line.words)) - origin + 1, int)
    for line in lines:
        for word in line.words:
            cover[int(word.left) - origin : int(word.right) - origin] += 1
    found: list[Gutter] = []
    for crossing in range(len(lines) // 4 + 1):  # a header over several columns may cross a channel
        for start, end in stretches(cover <= crossing).tolist():
            is_inner = start > 0 and end < len(cover)
            if is_inner and not any(start <= gutter.left - origin < end for gutter in found):
                found.append(Gutter(start + origin, end + origin, False))
    return found


def _has_wall(channel: Gutter, ruled: Sequence[Gutter], size: float) -> bool:
    return any(channel.left - size / 2 < wall.right and wall.left < channel.right + size / 2 for wall in ruled)


def _parts_cells(channel: Gutter, lines: Sequence[Phrase], known: Sequence[Gutter], has_walls: bool) -> bool:
    """Whether enough of the gaps in a channel are wide. Plain spaces line up too, as in a column of "15 455".

    A gap that holds a `known` gutter already is not counted.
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


def rows_of(lines: Sequence[Line], rules: Sequence[Rule], *, has_walls: bool) -> list[Row]:
    """`rules` are the level rules, from top to bottom. The lines between two rules form a band."""
    rules = [rule for rule in rules if not _is_an_underline(rule, lines)]
    heights = [rule.at for rule in rules]
    bands = [list(band) for _, band in groupby(lines, lambda line: bisect_left(heights, _y(line)))]
    is_grid = len(bands) > (2 if has_walls else 3)  # fewer rules only set off a header and a total
    rows: list[Row] = []
    is_header = len(bands) > 1
    for at, band in enumerate(bands):
        figures = sum(map(_has_figures, band))
        is_header &= at < len(bands) - 1 and len(band) <= 5 and (figures < 2 or not _is_labelled(band))
        if is_header or (is_grid and figures < 2):
            row = [entry for line in band for entry in line]
            rows.append(_without_spanning(row, rows, rules) if has_walls or is_header else row)
        else:
            rows += _unruled_rows(band)
        is_header &= not any(line[0].column == 0 for line in band)
    return [row for row in rows if row]


def _y(line: Line) -> float:
    return line[0].phrase.y


def _has_figures(line: Line) -> bool:
    """Whether a third of the cells after the label are numbers."""
    values = [entry.phrase.is_number for entry in line if entry.column > 0]
    return 3 * sum(values) >= len(values) > 0


def _is_labelled(band: Sequence[Line]) -> bool:
    """Whether several lines have both a label and figures, as the rows of a table's body do."""
    return sum(line[0].column == 0 and _has_figures(line) for line in band) > 1


def _is_an_underline(rule: Rule, lines: Sequence[Line]) -> bool:
    above = lines[max(0, bisect_left(lines, rule.at, key=_y) - 1)]
    return any(
        entry.phrase.left - entry.phrase.size / 4 < rule.start and rule.end < entry.phrase.right + entry.phrase.size / 4
        for entry in above
    )


def _without_spanning(row: Row, rows: list[Row], rules: Sequence[Rule]) -> Row:
    """The row without the entries that continue a cell above, with no rule between. Those move to that cell's row."""
    own = []
    for entry in row:
        x, y = entry.phrase.words[0].x, entry.phrase.y
        earlier = ((other_row, other) for other_row in reversed(rows) for other in reversed(other_row))
        row_above, above = next(
            (each for each in earlier if each[1].column <= entry.column <= each[1].last), ([], None)
        )
        if (
            above
            and (above.column, above.last) == (entry.column, entry.last)
            and not any(above.phrase.y < rule.at < y and rule.covers(x) for rule in rules)
            and not (entry.phrase.is_number and above.phrase.is_number)
        ):
            row_above.append(entry)
        else:
            own.append(entry)
    return own


def _unruled_rows(lines: Sequence[Line]) -> list[Row]:
    has_figures = 3 * sum(map(_has_figures, lines)) >= len(lines)
    rows: list[Row] = []
    for at, line in enumerate(lines):
        if at and _continues(line, lines[at - 1], rows[-1], has_figures):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _continues(line: Line, above: Line, row: Row, has_figures: bool) -> bool:
    """Whether a line belongs to the row above it. A row has one line of figures at most."""
    step = (_y(line) - _y(above)) / line[0].phrase.size
    filled = {entry.column for entry in row if entry.phrase.is_number and entry.column > 0}
    if step > 1.5 or any(entry.column in filled for entry in line):
        return False
    if step < 0.7:  # cells that are centred beside a taller one
        return True
    label = line[0].phrase.text if line[0].column == 0 else ""
    if filled and _has_figures(line):
        return False
    if label:
        return label[0].islower() or label[0] == "("
    return not has_figures or not (_has_figures(line) or any(entry.last > entry.column for entry in above))
