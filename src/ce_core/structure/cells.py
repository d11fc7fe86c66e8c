"""A table's cells with their spans, so that each value has the labels of its row and its column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Floats, Ints
from ce_core.structure.model import Judge, Question, chance, taken
from ce_core.structure.page import Frame, Phrase, PrintedCell, PrintedTable, PrintedWord, Rules, lines_of
from ce_core.structure.pieces import cut_into_pieces
from ce_core.structure.segments import FAR, Segment, as_arrays, steps_between
from ce_core.structure.tracks import Pieces, least_by, mean_by, most_by

_LONGEST_REACH = 12  # empty places that a cell may span on one side
_MARGIN = 1.5  # line heights around a table's words, within which rules are the table's


def frame_around(segments: Sequence[Segment], margin: float = 0) -> Frame:
    left, top, right, bottom = zip(*(each.box for each in segments), strict=True)
    return Frame(min(left) - margin, min(top) - margin, max(right) + margin, max(bottom) + margin)


def table_of(segments: Sequence[Segment], rules: Rules, judge: Judge, *, is_known: bool = False) -> PrintedTable | None:
    """None if the segments are mostly turned, or have too few columns or rows to show a table.

    Args:
        is_known: The source says that this is a table. So its lines are its rows, if the model finds only one row.
    """
    level = lines_of(word for each in segments if not each.is_turned for word in each.phrase.words)
    turned = [each for each in segments if each.is_turned]
    if len(turned) > len(segments) / 2:
        return None
    rules = rules.within(frame_around(segments, _MARGIN * level[0].size))
    cut, cut_odds = cut_into_pieces(level, rules, judge)
    pieces = Pieces([*cut, *turned], rules, judge)
    if not (columns := pieces.columns()).any():
        return None
    rows = pieces.rows(columns)
    rows = pieces.lines if is_known and not rows.any() else rows
    full_rows = np.count_nonzero(most_by(rows, columns) > least_by(rows, columns))
    has_walls = any(wall.covers(line.y) for wall in rules.down for line in level)
    if full_rows < 2 and not has_walls:
        return None
    header_rows, grid = pieces.header_rows(rows, columns), _Grid(pieces, rows, columns)
    cells = grid.merged_cells()
    doubts = {name: np.log(0.01 + chance(-abs(odds)).sum()) for name, odds in (pieces.odds | {"cut": cut_odds}).items()}
    doubts |= {"cells": np.log(len(cells)), "filled": (grid.owners >= 0).mean()}
    doubts["crowded"] = 1 - len({*zip(pieces.lines.tolist(), columns.tolist(), strict=True)}) / len(columns)
    return PrintedTable(cells, header_rows, in_lines(pieces.all, rows), doubts)


def in_lines(pieces: Sequence[Segment], rows: Ints) -> list[Phrase]:
    """A table's words as they are written. A row's turned pieces come first, each as a line of its own."""
    keys = [(row, not each.is_turned, each.line) for row, each in zip(rows.tolist(), pieces, strict=True)]
    by_line = groupby(sorted(range(len(keys)), key=keys.__getitem__), keys.__getitem__)
    return [Phrase([word for at in own for word in pieces[at].phrase.words]) for _, own in by_line]


def neighbours_in(cells: Iterable[PrintedCell]) -> set[object]:
    """Each cell's words with those of the next cell to its right, and below it."""
    found, placed = set[object](), [(each.first.tolist(), each.last.tolist(), frozenset(each.words)) for each in cells]
    for axis in (0, 1):
        lanes = defaultdict(list)
        for first, last, words in sorted(placed, key=lambda each: each[0][1 - axis]):
            for lane in range(first[axis], last[axis] + 1):
                lanes[lane].append(words)
        found |= {(axis, *pair) for lane in lanes.values() for pair in pairwise(lane)}
    return found


def agreement(one: set[object], other: set[object]) -> float:
    """The F1 of two sets."""
    return 2 * len(one & other) / max(1, len(one) + len(other))


class _Reach(NamedTuple):
    """A place that a cell might span. `other` is the cell that has it, or -1. The runs count empty places."""

    cell: int
    target: int
    other: int
    run: int
    run_behind: int
    off_centre_with: float
    off_centre_without: float


class _Grid:
    """The places of a table. Axis 0 counts rows, and axis 1 columns. `owners` has each place's cell, or -1."""

    def __init__(self, pieces: Pieces, rows: Ints, columns: Ints) -> None:
        self._pieces = pieces
        self._places, cell = np.unique([rows, columns], axis=1, return_inverse=True)
        self._cell = cell = cell.ravel()  # of each piece
        self.owners = np.full((rows.max() + 1, columns.max() + 1), -1)
        self.owners[*self._places] = np.arange(self._places.shape[1])
        self._starts = least_by(cell, pieces.top), least_by(cell, pieces.left)
        self._ends = most_by(cell, pieces.bottom), most_by(cell, pieces.right)
        self._words: list[list[PrintedWord]] = [[] for _ in self._places[0]]
        for at, piece in zip(cell.tolist(), pieces.all, strict=True):
            self._words[at] += piece.phrase.words
        self._features = {
            "row": self._places[0],
            "column": self._places[1],
            "rows_to_go": rows.max() - self._places[0],
            "columns_to_go": columns.max() - self._places[1],
            "lines": np.bincount(cell),
            "is_value": mean_by(cell, pieces.is_value),
            "stroke": mean_by(cell, pieces.stroke),
            "is_turned": mean_by(cell, pieces.is_turned),
            "row_filled": (self.owners >= 0).mean(axis=1)[self._places[0]],
            "column_filled": (self.owners >= 0).mean(axis=0)[self._places[1]],
            "values_above": np.append(0, np.cumsum(mean_by(rows, pieces.is_value) > 0.4))[self._places[0]],
            **{name: most_by(cell, pieces.wording[name]) for name in ("letters", "start", "end")},
        }

    def merged_cells(self) -> list[PrintedCell]:
        """The likeliest spans are taken first. A span that would run over a third cell is not taken."""
        cells = [PrintedCell(words, place, place) for words, place in zip(self._words, self._places.T, strict=True)]
        owners, spans = self.owners.copy(), sorted([*self._spans(0), *self._spans(1)], reverse=True)
        for _, at, *target in spans:
            number, other = owners[*self._places[:, at]], owners[*target]
            cell, parts = cells[number], [cells[each] for each in {number, other} - {-1}]
            corners = np.array([target, *(corner for part in parts for corner in (part.first, part.last))])
            first, last = corners.min(axis=0), corners.max(axis=0)
            covered = owners[first[0] : last[0] + 1, first[1] : last[1] + 1]
            if np.isin(covered, (-1, number, other)).all():
                cell.words, cell.first, cell.last = [word for part in parts for word in part.words], first, last
                covered[:] = number
        return [cells[at] for at in dict.fromkeys(owners[owners >= 0].tolist())]

    def _extents(self, axis: int) -> tuple[Floats, Floats]:
        """Where each row or column starts and ends, going by the cells that keep clear of its neighbours."""
        track, start, end = self._places[axis], self._starts[axis], self._ends[axis]
        middles = np.array([-np.inf, *mean_by(track, (start + end) / 2), np.inf])
        is_inside = (start > middles[track]) & (end < middles[track + 2])
        is_inside |= (np.bincount(track, is_inside) == 0)[track]
        return least_by(track, start, is_inside), most_by(track, end, is_inside)

    def _spans(self, axis: int) -> Iterator[tuple[float, int, int, int]]:
        """The log odds, the cell, and the row and column of each place that a cell spans along one axis."""
        pieces, size, (low, high) = self._pieces, self._pieces.size, self._extents(axis)
        start, end, middles = self._starts[axis], self._ends[axis], np.maximum.accumulate((low + high) / 2)
        across = (self._starts[1 - axis] + self._ends[1 - axis]) / 2
        at, rule_start, rule_end = as_arrays(pieces.rules[axis])
        is_ruled = np.zeros((len(low) + 1, len(start)), bool)  # before each track, in line with each cell
        np.logical_or.at(
            is_ruled, np.searchsorted(middles, at), (rule_start[:, None] <= across) & (across <= rule_end[:, None])
        )
        question: Question = "column_span" if axis else "row_span"
        pieces.odds[question] = np.zeros(0)
        if not (reaches := list(self._reaches(axis, is_ruled, low, high))):
            return
        found = dict(zip(_Reach._fields, map(np.array, zip(*reaches, strict=True)), strict=True))
        cell, target, other = found.pop("cell"), found.pop("target"), found.pop("other")
        own, filled = self._places[axis, cell], (self.owners >= 0).mean(axis=1 - axis)
        is_forward, ruled_share = target > own, is_ruled.mean(axis=1)
        # The nearest rule that runs along the span, after the cell: a heading's underline, or a label's wall.
        line, line_start, line_end = as_arrays(pieces.rules[1 - axis])
        middle, beyond = (start + end)[cell, None] / 2, (line - across[cell, None]) / size
        beyond = np.where((beyond > 0) & (line_start <= middle) & (middle <= line_end), beyond, FAR)
        under, whole = beyond.argmin(axis=1), max(high.max() - low.min(), 1)
        turns = (
            most_by(self._cell, pieces.last_turn, empty=np.nan),
            least_by(self._cell, pieces.first_turn, empty=np.nan),
        )
        features = {
            **found,
            **taken(self._features, cell),
            **{
                name: np.where(other < 0, -FAR, values)
                for name, values in taken(self._features, other, "other_").items()
            },
            "distance": target - own,
            "is_last": (target == 0) | (target == len(low) - 1),
            "target_filled": filled[target],
            "target_values": mean_by(self._places[axis], self._features["is_value"])[target],
            "overlap": np.where(is_forward, end[cell] - low[target], high[target] - start[cell]) / size,
            "off_start": (start[cell] - low[own]) / size,
            "off_end": (high[own] - end[cell]) / size,
            "ruled_elsewhere": ruled_share[target + ~is_forward],
            "ruled_beyond": is_ruled[target + is_forward, cell],
            "ruled_behind": is_ruled[own + ~is_forward, cell],
            "ruled": ruled_share[1:-1].mean() if len(low) > 1 else 0,
            "ruled_in_line": is_ruled[1:-1].sum(axis=0)[cell] / len(low),
            "underline": beyond.min(axis=1),
            "underline_length": (line_end - line_start)[under] / whole,
            "underline_covers": (line_start[under] <= middles[target]) & (middles[target] <= line_end[under]),
            "gap": np.where(other < 0, -FAR, (start[other] - end[cell]) / size),
            "steps": np.where(other < 0, FAR, steps_between(turns[0][cell], turns[1][other])),
            "filled": filled.mean(),
        }
        in_track = defaultdict(list)
        for track, words in zip(self._places[axis].tolist(), self._words, strict=True):
            in_track[track].append(words[0])
        cases = [
            [self._words[r.cell][0], *(self._words[r.other][:1] if r.other >= 0 else in_track[r.target])]
            for r in reaches
        ]
        pieces.odds[question] = odds = pieces.judge(question, features, cases)
        for each in np.flatnonzero(odds > 0).tolist():
            row, column = self._places[:, cell[each]].tolist()
            yield (odds[each], cell[each], *((row, target[each]) if axis else (target[each], column)))

    def _reaches(self, axis: int, is_ruled: Floats, low: Floats, high: Floats) -> Iterator[_Reach]:
        """The empty places in line with each cell up to the next rule, and the next cell after them."""
        lanes, is_value = (self.owners if axis else self.owners.T).tolist(), self._features["is_value"].tolist()
        for cell, (own, lane) in enumerate(
            zip(self._places[axis].tolist(), self._places[1 - axis].tolist(), strict=True)
        ):
            owners, first, last = lanes[lane], own, own
            while own - first < _LONGEST_REACH and first and owners[first - 1] < 0 and not is_ruled[first, cell]:
                first -= 1
            while (
                last - own < _LONGEST_REACH
                and last + 1 < len(owners)
                and owners[last + 1] < 0
                and not is_ruled[last + 1, cell]
            ):
                last += 1
            other = owners[last + 1] if last + 1 < len(owners) and not is_ruled[last + 1, cell] else -1
            if other >= 0 and not (is_value[cell] or is_value[other]):
                yield _Reach(cell, last + 1, other, last - own, own - first, FAR, FAR)
            if first == last:
                continue
            # How far the cell is from the middle of each span that it could have, by the span's first and last place.
            middle = self._starts[axis][cell] + self._ends[axis][cell]
            off = abs(low[first : own + 1, None] + high[own : last + 1] - middle) / 2 / self._pieces.size
            for side, best in ((-1, off.min(axis=1)[::-1].tolist()), (1, off.min(axis=0).tolist())):
                run = len(best) - 1
                for step in range(1, run + 1):
                    yield _Reach(
                        cell, own + side * step, -1, run, last - first - run, min(best[step:]), min(best[:step])
                    )
