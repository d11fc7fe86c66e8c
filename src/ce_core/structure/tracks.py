"""A table's columns, rows and header.

A track is a set of pieces that one straight line passes through. The model says which tracks start a new column or
row, since a wrapped cell has several level tracks, and a heading may be set off from the figures below it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ce_core.agreement.arrays import Floats, Ints
from ce_core.structure.model import Features, Judge, Question, taken
from ce_core.structure.page import Rules
from ce_core.structure.segments import FAR, Segment, as_arrays, nearest, steps_between, turns_of
from ce_core.structure.stated import tag_numbers, tags_part
from ce_core.structure.wording import wording_of

_LONGEST_HEADER = 6  # rows


def _tracks(starts: Floats, ends: Floats) -> Ints:
    """The track of each stretch. A new track begins with the first stretch that starts after another has ended."""
    tracks, number, end = np.zeros(len(starts), int), -1, -np.inf
    for at in np.argsort(starts, kind="stable").tolist():
        number, end = (number + 1, ends[at]) if starts[at] > end else (number, min(end, ends[at]))
        tracks[at] = number
    return tracks


def mean_by(groups: Ints, values: Any, is_counted: Any = True) -> Floats:
    """The mean of each group's counted values; -1 if it has none."""
    weights = np.broadcast_to(is_counted, groups.shape)
    counts = np.bincount(groups, weights)
    return np.where(counts > 0, np.bincount(groups, values * weights) / counts.clip(1), -1)


def least_by(groups: Ints, values: Any, is_counted: Any = True, empty: float = FAR) -> Floats:
    least = np.full(groups.max() + 1, np.inf)
    np.fmin.at(least, groups, np.where(is_counted, values, np.inf))
    return np.where(least < np.inf, least, empty)


def most_by(groups: Ints, values: Any, is_counted: Any = True, empty: float = -FAR) -> Floats:
    return -least_by(groups, -1.0 * values, is_counted, -empty)


def _with_neighbours(own: Features, count: int) -> Features:
    """The features of each track, with those of the tracks before and after it."""
    padded = {name: np.append(values, -FAR) for name, values in own.items()}
    at = np.arange(count)
    return own | taken(padded, at - 1, "last_") | taken(padded, at + 1, "next_") | {"at": at, "to_go": count - at}


class Pieces:
    """A table's pieces as arrays. `odds` gathers the judge's answers."""

    def __init__(self, pieces: Sequence[Segment], rules: Rules, judge: Judge) -> None:
        self.all, self.rules, self.judge = pieces, rules, judge
        self.left, self.top, self.right, self.bottom = np.array([each.box for each in pieces], float).T
        self.x, self.y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        self.size = float(np.median([each.phrase.size for each in pieces]))
        self.wording = wording_of([each.phrase.text for each in pieces])
        self.first_turn, self.last_turn = turns_of([each.phrase.words for each in pieces])
        self.stroke = np.array([each.phrase.style.stroke for each in pieces], float)
        self.stroke /= np.median(self.stroke)
        self.is_turned = np.array([each.is_turned for each in pieces])
        self.is_value = (self.wording["is_figure"] > 0) & (self.wording["has_year"] == 0)
        inset = np.where(self.is_turned, 0, 0.3 * (self.bottom - self.top))
        self.lines = _tracks(self.top + inset, self.bottom - inset)
        self.odds: dict[Question, Floats] = {}

    def _ask(self, question: Question, features: Features, tracks: Ints) -> Floats:
        cases: list[list[Any]] = [[] for _ in range(tracks.max() + 1)]
        for track, piece in zip(tracks.tolist(), self.all, strict=True):
            cases[track].append(piece.word)
        return self.judge(question, features, cases)

    def _starts(self, question: Question, features: Features, tracks: Ints) -> Floats:
        """For each track, the log odds that it starts a column or a row. The first has no choice."""
        odds = self._ask(question, features, tracks)
        self.odds[question], odds[0] = odds[1:].copy(), -FAR
        return odds

    def columns(self) -> Ints:
        """The column in which each piece starts."""
        tracks, size, lines = _tracks(self.left, self.right), self.size, self.lines.max() + 1
        count = tracks.max() + 1
        holds = np.zeros((count, lines), bool)
        holds[tracks, self.lines] = True
        start, end, middle = least_by(tracks, self.left), most_by(tracks, self.right), mean_by(tracks, self.x)
        core_start, core_end = most_by(tracks, self.left), least_by(tracks, self.right)
        wall, wall_top, wall_bottom = as_arrays(self.rules.down)
        cores = (core_start + core_end) / 2
        walled = np.bincount(np.searchsorted(cores, wall), (wall_bottom - wall_top).clip(0), count + 1)[:count]
        # Two pieces that follow each other in a line need a column to start somewhere between them.
        order, needed = np.lexsort((tracks, self.lines)), np.zeros((2, count + 1))
        a, b = (tracks[each][np.diff(self.lines[order]) == 0] for each in (order[:-1], order[1:]))
        for ends, sign in ((a, 1), (b, -1)):
            np.add.at(needed.T, ends + 1, sign * np.stack([np.ones(len(a)), 1 / (b - a).clip(1)], axis=1))
        crossed = (self.left[:, None] < np.roll(core_end, 1)) & (self.right[:, None] > core_start)
        own = {
            "parted": needed[0].cumsum()[:count] / lines,
            "parted_here": needed[1].cumsum()[:count] / lines,
            "crossed": crossed.sum(axis=0) / lines,
            "filled": holds.mean(axis=1),
            "pieces": holds.sum(axis=1),
            **{f"beside_{by}": (holds & np.roll(holds, by, axis=0)).sum(axis=1) for by in (1, 2)},
            "share_beside": (holds & np.roll(holds, 1, axis=0)).sum(axis=1) / holds.sum(axis=1),
            "first_line": least_by(tracks, self.lines),
            "last_line": most_by(tracks, self.lines) / lines,
            "width": (end - start) / size,
            "core": (core_end - core_start) / size,
            "gap": (start - np.roll(end, 1)) / size,
            "core_gap": (core_start - np.roll(core_end, 1)) / size,
            "step": (middle - np.roll(middle, 1)) / size,
            "wall": walled / (self.bottom.max() - self.top.min()),
            "ragged_left": (core_start - start) / size,
            "ragged_right": (end - core_end) / size,
            **{name: mean_by(tracks, self.wording[name]) for name in ("is_figure", "letters", "alphabetic")},
        }
        shared = {"lines": lines, "walls": np.count_nonzero(walled[1:]) / count}
        odds = self._starts("column", _with_neighbours(own, count) | shared, tracks)
        for (first, last), often in Counter(zip(a.tolist(), b.tolist(), strict=True)).most_common():
            if first < last and often >= max(2, lines / 5) and (between := odds[first + 1 : last + 1]).max() <= 0:
                between[between.argmax()] = 1  # or cells that were cut apart in many lines would be joined again
        return np.asarray(np.cumsum(odds > 0)[tracks])

    def _ruling(self, tracks: Ints) -> Features:
        """The level rules above each track, as shares of the table's width."""
        level, start, end = as_arrays(self.rules.across)
        left, right, count = self.left.min(), self.right.max(), tracks.max() + 1
        lengths = (np.minimum(end, right) - np.maximum(start, left)).clip(0) / max(right - left, 1)
        under = np.searchsorted(np.maximum.accumulate(mean_by(tracks, self.y)), level)
        is_at_the_left = (start < left + self.size) & (end > left + self.size)
        sums = {"rule": lengths, "rules": lengths > 0, "rule_at_the_left": is_at_the_left}
        return {name: np.bincount(under, values, count + 1)[:count] for name, values in sums.items()}

    def _wrapping(self, columns: Ints) -> Features:
        """For each level track, the signs that its pieces go on from the pieces above them."""
        lines, size, words, width = self.lines, self.size, self.wording, self.right - self.left
        order = np.lexsort((lines, columns))
        above = np.empty_like(order)
        above[order] = np.roll(order, 1)
        has_above = (columns[above] == columns) & (lines[above] < lines)
        drop = (self.y - self.y[above]) / size
        level, start, end = as_arrays(self.rules.across)
        x, y = self.x[:, None], self.y[:, None]
        is_ruled = ((self.y[above, None] < level) & (level < y) & (start <= x) & (x <= end)).any(axis=1)
        is_close = has_above & ~is_ruled & (drop < 1.8)
        wall, wall_top, wall_bottom = as_arrays(self.rules.down)
        is_beside = (wall_top <= y) & (y <= wall_bottom)
        between_walls = sum(nearest(side / size, is_beside & (side > 0))[1] for side in (wall - x, x - wall))
        first_word = np.array([each.phrase.words[0].right - each.phrase.left for each in self.all])
        needed = (width[above] + np.where(words["unspaced"] > 0.5, size, first_word)) / size
        room, is_label = most_by(columns, width)[columns] / size - needed, is_close & (columns == 0)
        next_start = np.append(least_by(columns, self.left), np.nan)[columns + 1]
        return {
            "close": np.bincount(lines, is_close),
            "share_close": mean_by(lines, is_close),
            "share_ruled": mean_by(lines, is_ruled, has_above),
            "least_drop": least_by(lines, drop, has_above),
            "most_drop": most_by(lines, drop, has_above),
            "stacked_values": np.bincount(lines, is_close & self.is_value & self.is_value[above]),
            "least_room": least_by(lines, room, is_close),
            "most_room": most_by(lines, room, is_close),
            "room_to_wall": most_by(lines, between_walls - needed, is_close),
            "room_to_next": least_by(lines, (next_start - self.left[above]) / size - needed, is_close, empty=-FAR),
            "width_above": least_by(lines, width[above] / size, is_close),
            "lower_case": mean_by(lines, words["start"] == 0, is_close),
            "upper_case": mean_by(lines, words["start"] == 3, is_close),
            "in_brackets": mean_by(lines, words["start"] == 6, is_close),
            "open_above": mean_by(lines, (words["end"][above] > 10) | (words["open_brackets"][above] > 0), is_close),
            "drawn_next": mean_by(lines, steps_between(self.last_turn[above], self.first_turn) == 1, is_close),
            "other_stroke": most_by(lines, abs(self.stroke - self.stroke[above]), is_close),
            "label_indent": most_by(lines, (self.left - self.left[above]) / size, is_label),
            "label_room": most_by(lines, room, is_label),
        }

    def _contents(self, tracks: Ints, columns: Ints) -> Features:
        holds = np.zeros((tracks.max() + 1, columns.max() + 1), bool)
        holds[tracks, columns] = True
        return {
            "filled": holds.mean(axis=1),
            "first_column": holds.argmax(axis=1),
            "as_last": (holds == np.roll(holds, 1, axis=0)).mean(axis=1),
            "new_columns": (holds & ~np.roll(holds, 1, axis=0)).mean(axis=1),
            "values": mean_by(tracks, self.is_value, columns > 0),
            "stroke": mean_by(tracks, self.stroke),
            "widest": most_by(tracks, self.right - self.left) / max(self.right.max() - self.left.min(), 1),
            "indent": least_by(tracks, self.left - self.left.min()) / self.size,
            "turned": mean_by(tracks, self.is_turned),
            **{name: mean_by(tracks, self.wording[name]) for name in ("has_decimals", "letters", "digits")},
            **{
                f"label_{name}": most_by(tracks, self.wording[name], columns == 0)
                for name in ("start", "end", "numbering")
            },
        }

    def rows(self, columns: Ints) -> Ints:
        """The row in which each piece stands."""
        lines, count = self.lines, self.lines.max() + 1
        steps = np.diff(mean_by(lines, self.y), prepend=-np.inf).clip(max=FAR * self.size) / self.size
        own = self._contents(lines, columns) | self._ruling(lines) | self._wrapping(columns) | {"step": steps}
        # Most files draw a table cell by cell. Then a row starts where all that came before it has been drawn.
        drawn = np.maximum.accumulate(most_by(lines, self.last_turn))
        own["all_drawn"] = mean_by(lines, self.first_turn > np.roll(drawn, 1)[lines], ~np.isnan(self.first_turn))
        bands, inner = np.cumsum(own["rule"] > 0.6), steps[1:] if count > 1 else steps
        has_values = own["values"] > 0.4
        tagged = np.fmax.accumulate(most_by(lines, tag_numbers([each.word for each in self.all], "row"), empty=np.nan))
        features = _with_neighbours(own, count) | {
            "tags_part": tags_part(tagged, np.roll(tagged, 1)),
            "step_to_least": steps - inner.min(),
            "step_to_median": steps - np.median(inner),
            "step_to_most": steps - np.percentile(inner, 85),
            "step_to_last": steps - np.roll(steps, 1),
            "step_to_next": steps - np.roll(steps, -1),
            "step_to_values": steps - np.median(steps[has_values]) if has_values.any() else FAR,
            "band": bands - bands[0],
            "bands": bands[-1] - bands[0],
            "band_lines": np.bincount(bands)[bands],
            "band_share": np.bincount(bands)[bands] / count,
            **{
                f"band_{name}": np.bincount(bands, values)[bands]
                for name, values in (
                    ("values", has_values),
                    ("labels", own["first_column"] == 0),
                    ("full", own["filled"] > 0.7),
                )
            },
            "values_so_far": np.cumsum(has_values) - has_values,
            "share_values": has_values.mean(),
            "share_labels": (own["first_column"] == 0).mean(),
            "share_drawn": own["all_drawn"][1:].mean() if count > 1 else -1,
            "columns": columns.max() + 1,
            "walls": len(self.rules.down) / (columns.max() + 1),
        }
        return np.asarray(np.cumsum(self._starts("row", features, lines) > 0)[lines])

    def header_rows(self, rows: Ints, columns: Ints) -> int:
        """How many of the first rows label the columns."""
        count = rows.max() + 1
        own = self._contents(rows, columns) | self._ruling(rows)
        is_ruled, has_values = own["rule"] > 0.6, own["values"] > 0.4
        own |= {name: mean_by(rows, self.wording[name]) for name in ("has_year", "capitals", "ends_in_colon")}
        for name in ("digits", "letters"):  # how unlike the rest of their columns the row's cells are
            usual = mean_by(columns, self.wording[name], rows >= count // 2)[columns]
            own[f"unusual_{name}"] = mean_by(rows, self.wording[name] - usual)
        features = _with_neighbours(own, count) | {
            "rules_so_far": np.cumsum(is_ruled) - is_ruled[0],
            "values_so_far": np.cumsum(has_values) - has_values,
            "filled_so_far": np.append(0, np.maximum.accumulate(own["filled"])[:-1]),
            "stroke_to_first": own["stroke"] / own["stroke"][0],
            "share_ruled": is_ruled.mean(),
            "share_values": has_values.mean(),
            "columns": columns.max() + 1,
        }
        odds = self._ask("header", features, rows)[: min(_LONGEST_HEADER, count)]
        return int(np.argmax(np.append(0, np.cumsum(odds))))
