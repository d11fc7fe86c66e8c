"""The cells of a ruled grid, from its rules. This is a second opinion beside the model's own cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints
from ce_core.structure.cells import in_lines
from ce_core.structure.model import Features, Judge
from ce_core.structure.page import Frame, Phrase, PrintedCell, PrintedTable, PrintedWord, Rule, Rules, lines_of
from ce_core.structure.segments import Segment, Segments, as_arrays
from ce_core.structure.tracks import Pieces, least_by, most_by

_TALL = 3  # lines between two rules, from which they may be several rows
# In line heights.
_MEETS = 0.25  # rules that come this close meet
_DOUBLE = 0.55  # rules that are closer than this are one double rule
_TWO_CELLS = 1.2  # a wider gap within a cell suggests that its column is really two


def find_grids(segments: Segments, judge: Judge) -> Iterator[tuple[list[int], PrintedTable]]:
    """For each frame with a wall and with text in two cells, the numbers of its segments and its table."""
    size, is_free = float(np.median(segments.size)), np.ones(len(segments.all), bool)
    for frame in segments.frames:
        members, rules = np.flatnonzero(is_free & segments.inside(frame)).tolist(), segments.page.rules.within(frame)
        own = [segments.all[at] for at in members]
        if rules.down and own and (table := _table(own, _without_strokes(rules, own, size), frame, size, judge)):
            is_free[members] = False
            yield members, table


def _without_strokes(rules: Rules, segments: Sequence[Segment], size: float) -> Rules:
    """Without the walls that run through words for much of their length. In a scan, tall letters pass for walls."""
    left, right, y = np.array([(w.left, w.right, w.y) for each in segments for w in each.phrase.words]).T
    through = (((left < at) & (at < right) & (start < y) & (y < end)).sum() for at, start, end in rules.down)
    return rules._replace(
        down=[w for w, words in zip(rules.down, through, strict=True) if 4 * size * words < w.end - w.start]
    )


def _table(
    segments: Sequence[Segment], rules: Rules, frame: Frame, size: float, judge: Judge, *, may_add_rows: bool = True
) -> PrintedTable | None:
    across, down = _meeting(rules.across, rules.down, size), _meeting(rules.down, rules.across, size)
    ys, xs = _edges(across, frame.top, frame.bottom, size), _edges(down, frame.left, frame.right, size)
    if len(xs) < 3 or len(ys) < 2:
        return None
    owners, corners = _rectangles(_is_drawn(across, ys, xs), _is_drawn(down, xs, ys).T)

    def place(x: float, y: float) -> tuple[int, int]:
        return int(ys[1:-1].searchsorted(y)), int(xs[1:-1].searchsorted(x))

    cut = [each for each in segments if each.is_turned]
    for number, line in enumerate(lines_of(w for each in segments if not each.is_turned for w in each.phrase.words)):
        by_cell = groupby(line.words, lambda word: owners[place(word.x, line.y)])  # noqa: B023
        cut += (Segment.level(Phrase(list(words)), number) for _, words in by_cell)
    pieces = Pieces(cut, rules, judge)
    places = np.array(list(map(place, pieces.x.tolist(), pieces.y.tolist()))).T
    filled, cell = np.unique(owners[*places], return_inverse=True)
    if len(filled) < 2:
        return None
    rows, columns = places[0], np.unique(corners[filled[cell], 1], return_inverse=True)[1]
    if may_add_rows and (unruled := _unruled_rows(pieces, rows, columns)):
        added = [*rules.across, *(Rule(y, frame.left, frame.right) for y in unruled)]
        return _table(segments, rules._replace(across=sorted(added)), frame, size, judge, may_add_rows=False)
    # Empty rows are left out. Empty columns stay, so that a table has the same columns on each of its pages.
    first, last = corners[filled, :2], corners[filled, 2:]
    starts = np.unique(first[:, 0])
    first[:, 0], last[:, 0] = starts.searchsorted(first[:, 0]), starts.searchsorted(last[:, 0], "right") - 1
    by_cell_number = defaultdict[int, list[PrintedWord]](list)
    for at, piece in zip(cell.tolist(), cut, strict=True):
        by_cell_number[at] += piece.phrase.words
    cells = [PrintedCell(by_cell_number[at], first[at], last[at]) for at in range(len(filled))]
    doubts = _doubts(pieces, cell, xs[corners[filled[cell], 1]], xs[corners[filled[cell], 3] + 1]) | {
        "cells": np.log(len(cells)),
        "filled": len(filled) / len(corners),
        "empty_rows": 1 - len(starts) / (len(ys) - 1),
        "added_rows": not may_add_rows,
        "one_row": len(starts) == 1,
    }
    return PrintedTable(cells, pieces.header_rows(first[cell, 0], columns), in_lines(cut, rows), doubts)


def _unruled_rows(pieces: Pieces, bands: Ints, columns: Ints) -> list[float]:
    """Where the model starts new rows within a tall band. Rules may set off only a header, groups and a total."""
    lines = most_by(bands, pieces.lines) - least_by(bands, pieces.lines) + 1
    if lines.max() < _TALL:
        return []
    rows = pieces.rows(columns)
    above, below = most_by(rows, bands)[:-1], least_by(rows, bands)[1:]
    is_inside = (above == below) & (lines[below.astype(int)] >= _TALL)
    return list((most_by(rows, pieces.y)[:-1] + least_by(rows, pieces.y)[1:])[is_inside] / 2)


def _doubts(pieces: Pieces, cell: Ints, left: Floats, right: Floats) -> Features:
    """The signs that the rules do not show the cells. `left` and `right` are the walls of each piece's cell."""
    lines, values, reach = np.bincount(cell), np.bincount(cell, pieces.is_value), pieces.size / 2
    is_last = pieces.y >= most_by(cell, pieces.y)[cell]  # a cell's other lines may be justified, with wide gaps
    has_a_gap = [
        any(b.left - a.right > _TWO_CELLS * pieces.size and len(a.text) > 1 for a, b in pairwise(each.phrase.words))
        for each in pieces.all
    ]
    return {
        "crossed": np.mean((pieces.left < left - reach) | (pieces.right > right + reach)) ** 0.5,
        "stacked_values": np.mean(values[cell] > 1),
        "gaps": np.mean(has_a_gap, where=is_last) ** 0.5,
        "lines": np.log(lines[cell].mean()),
    }


def _meeting(rules: Sequence[Rule], others: Sequence[Rule], size: float) -> list[Rule]:
    """The rules that meet one of the others, which run at right angles. An underline meets none."""
    (at, start, end), reach = as_arrays(others), _MEETS * size
    return [
        rule
        for rule in rules
        if (
            (rule.start - reach < at) & (at < rule.end + reach) & (start - reach < rule.at) & (rule.at < end + reach)
        ).any()
    ]


def _edges(rules: Sequence[Rule], start: float, end: float, size: float) -> Floats:
    """Where the rows or the columns part, with the frame's two ends."""
    places = np.sort([start + _MEETS * size, *(rule.at for rule in rules), end - _MEETS * size])
    edge = np.cumsum(np.diff(places, prepend=places[0]) > _DOUBLE * size)
    return np.asarray(np.bincount(edge, places) / np.bincount(edge))


def _is_drawn(rules: Sequence[Rule], edges: Floats, crossings: Floats) -> Bools:
    """For each edge, and each stretch of it between two crossings, whether rules cover most of that."""
    at, start, end = as_arrays(rules)[:, :-1, None]
    covered = np.zeros((len(edges), len(crossings) - 1))
    overlaps = np.minimum(end, crossings[1:]) - np.maximum(start, crossings[:-1])
    np.add.at(covered, abs(at - edges).argmin(axis=1), overlaps.clip(0))
    return np.asarray(covered > np.diff(crossings) / 2)


def _rectangles(has_top: Bools, has_left: Bools) -> tuple[Ints, Ints]:
    """Each place's cell, and each cell's first row and column and last row and column.

    A cell reaches to the right and then down for as long as no rule stops it.
    """
    height, width = len(has_left), has_top.shape[1]
    owners, corners = np.full((height, width), -1), list[tuple[int, int, int, int]]()
    for row, column in np.ndindex(height, width):
        if owners[row, column] < 0:
            bottom, right = row + 1, column + 1
            while right < width and owners[row, right] < 0 and not has_left[row, right]:
                right += 1
            while bottom < height and not (
                has_top[bottom, column:right].any() or has_left[bottom, column + 1 : right].any()
            ):
                bottom += 1
            owners[row:bottom, column:right] = len(corners)
            corners.append((row, column, bottom - 1, right - 1))
    return owners, np.array(corners)
