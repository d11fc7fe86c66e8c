"""Cutting a table's lines into pieces: the parts of a line that each belong to one cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ce_core.agreement.arrays import Floats, Ints
from ce_core.structure.model import Judge, taken
from ce_core.structure.page import Phrase, Rules
from ce_core.structure.segments import FAR, Segment, as_arrays, steps_between, turns_of
from ce_core.structure.stated import tag_numbers, tags_part
from ce_core.structure.wording import wording_of

_BINS = 8  # to a line height, in the table's map
_TOUCHING, _WIDE = 0.1, 0.6  # gaps, in line heights
_OUTSIDE, _WIDE_GAP, _SPACE, _INK = range(4)  # what a line has at a place of the map
_WORDING = ("letters", "is_figure", "digits", "alphabetic", "unspaced", "start", "end", "open_brackets", "has_marker")


def cut_into_pieces(lines: Sequence[Phrase], rules: Rules, judge: Judge) -> tuple[list[Segment], Floats]:
    """The pieces of the lines, and the log odds of each gap that the judge was asked about."""
    words = [word for line in lines for word in line.words]
    line = np.repeat(np.arange(len(lines)), [len(each.words) for each in lines])
    left, right, y, stroke = np.array([(word.left, word.right, word.y, word.style.stroke) for word in words]).T
    size, x = float(np.median([word.size for word in words])), (left + right) / 2
    gap = np.where(
        np.diff(line, append=-1) == 0, ((np.roll(left, -1) - right) / size).clip(max=FAR - 1), FAR
    )  # after each word
    wall, wall_top, wall_bottom = as_arrays(rules.down)
    a = np.flatnonzero(gap < FAR)
    is_between = (x[a, None] < wall) & (wall < x[a + 1, None])
    is_beside = (wall_top <= y[a, None]) & (y[a, None] <= wall_bottom)
    is_open = (gap[a] > _TOUCHING) | (is_between & is_beside).any(axis=1)
    a, is_between, is_beside = a[is_open], is_between[is_open], is_beside[is_open]
    b, is_wide = a + 1, gap > _WIDE

    # The map has a row for each line, and two empty rows above and below.
    starts, ends = (((edge - left.min()) * _BINS / size).round().astype(int) + 1 for edge in (left, right))
    state = np.full((len(lines) + 4, ends.max() + 3), _OUTSIDE, np.int8)
    for at, (row, start, end) in enumerate(zip((line + 2).tolist(), starts.tolist(), ends.tolist(), strict=True)):
        state[row, start:end] = _INK
        if gap[at] < FAR:
            state[row, end : starts[at + 1]] = _WIDE_GAP if is_wide[at] else _SPACE
    inked = (state == _INK).sum(axis=0)
    stretches = [
        inked[end : max(start, end + 1)] for end, start in zip(ends[a].tolist(), starts[b].tolist(), strict=True)
    ]
    clearest = [np.flatnonzero(each == each.min()) for each in stretches]
    place, row = ends[a] + np.array([own[len(own) // 2] for own in clearest], int), line[a] + 2

    def flush(edges: Ints, is_counted: Any) -> Floats:
        """For each word, the share of the lines that have a counted word with the same edge."""
        counts = np.convolve(np.bincount(edges, is_counted, state.shape[1]), np.ones(3), "same")
        return np.asarray((counts[edges] - is_counted) / len(lines))

    wording, (first_turn, last_turn) = wording_of([word.text for word in words]), turns_of([[word] for word in words])
    in_line, spaces = np.bincount(line, is_wide), gap[(gap > _TOUCHING) & ~is_wide]
    tagged = tag_numbers(words, "cell")
    features = {
        **taken(wording, a, "before_", _WORDING),
        **taken(wording, b, "after_", _WORDING),
        **{f"line_{step}": state[row + step, place] for step in (-2, -1, 1, 2)},
        **{f"share_{kind}": (state == kind).sum(axis=0)[place] / len(lines) for kind in range(4)},
        "gap": gap[a],
        "gap_to_space": gap[a] / (np.percentile(spaces, 25) if len(spaces) else 0.22),
        "gap_before": gap[a - 1],
        "gap_after": gap[b],
        "gap_to_before": gap[a] - gap[a - 1],
        "gap_to_after": gap[a] - gap[b],
        "channel": np.array(list(map(len, clearest))) / _BINS,
        "wall": (is_between & is_beside).any(axis=1),
        "wall_elsewhere": (is_between & ~is_beside).any(axis=1),
        "walls_in_line": is_beside.sum(axis=1),
        "walls_to_cells": is_beside.sum(axis=1) - in_line[line[a]],
        "flush_start": flush(starts, np.ones(len(words)))[b],
        "flush_end": flush(ends, np.ones(len(words)))[a],
        "flush_cell_start": flush(starts, np.roll(is_wide, 1) * 1.0)[b],
        "flush_cell_end": flush(ends, is_wide * 1.0)[a],
        "cells_in_line": in_line[line[a]],
        "cells_to_most": in_line[line[a]] - np.percentile(in_line, 75),
        "figures_in_line": (np.bincount(line, wording["is_figure"]) / np.bincount(line))[line[a]],
        "line": line[a],
        "lines": len(lines),
        "along": right[a] / size - left.min() / size,
        "stroke": stroke[b] / stroke[a],
        "tags_part": tags_part(tagged[a], tagged[b]),
        "same_run": np.array([words[at].run == words[at + 1].run for at in a.tolist()]),
        "steps": steps_between(last_turn[a], first_turn[b]),
    }
    odds = judge("cut", features, [words[at : at + 2] for at in a.tolist()])
    is_cut = gap >= FAR
    is_cut[a] = odds > 0
    phrases = Phrase(words).split(is_cut[:-1].tolist())
    return list(map(Segment.level, phrases, line[is_cut].tolist())), odds
