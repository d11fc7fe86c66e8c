"""A page's segments, which are its lines cut at every wide gap, and the features of each and of neighbouring pairs.

Lengths are in line heights and styles are ratios, so that the features of a scan and of a digital page are alike.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints
from ce_core.structure.model import Features, taken
from ce_core.structure.page import Frame, Phrase, PrintedPage, PrintedWord, Rule
from ce_core.structure.stated import stated_of, tag_numbers, tags_part
from ce_core.structure.wording import is_marker, wording_of

FAR = 99.0
"""Stands for the distance to something that is not there."""

_WIDE_GAP = 0.8  # in line heights; the space between two words is narrower
_NEAR = 7  # line heights above and below a segment, within which others are its surroundings
_AT_ONCE = 256  # segments that are compared with all others in one step, to bound the memory
_OF_A_NEIGHBOUR = (
    *("width", "size", "boldness", "is_figure", "in_row", "column_width", "flush_left", "has_marker", "caption"),
    *("ends_sentence", "first_letter"),
)
_OF_A_PAIR = (
    *_OF_A_NEIGHBOUR,
    *("indent", "slack", "off_centre", "y", "least_boldness", "italic", "fixed_pitch", "font_pitch", "capitals"),
    *("capitalised", "maths", "alphabetic", "bullet", "numbering", "start", "end", "colon", "last_word", "has_leader"),
    *("above_gap", "below_gap", "left_gap", "right_gap", "rule_above", "rule_below", "rules_match", "band_widest"),
    *("band_in_row", "wall_left", "wall_right", "walls", "near_in_row", "near_figures", "drawing", "is_turned"),
    *("is_underlined", "style_share", "flush_right", "above_indent", "below_indent", "rule_above_length", "unspaced"),
    *("frame_walls", "frame_rules", "rule_below_length", "below_in_row", "above_in_row", "page_left", "has_year"),
    *("tag_paragraph", "tag_table", "tag_heading", "line_is_bookmarked", "from_top", "size_to_largest"),
    *("rule_below_inset", "rule_below_centre", "short_rules_near", "row_figures", "is_pictured"),
)


class Segment(NamedTuple):
    """Words that stand close together in a line. `line` counts the page's lines in their first, rough order."""

    phrase: Phrase
    box: Frame
    line: int
    is_turned: bool = False

    @classmethod
    def level(cls, phrase: Phrase, line: int) -> "Segment":
        half = 0.4 * phrase.size
        return cls(phrase, Frame(phrase.left, phrase.y - half, phrase.right, phrase.y + half), line)

    @property
    def word(self) -> PrintedWord:
        """A word that stands for the whole."""
        return self.phrase.words[len(self.phrase.words) // 2]


def cut_at_gaps(line: Phrase, walls: Sequence[Rule] = ()) -> list[Phrase]:
    """A line's segments. A bullet or an item's number stays with its text."""
    places = [wall.at for wall in walls if line.left < wall.at < line.right and wall.covers(line.y)]
    cuts = [True]
    for before, after in pairwise(line.words):
        gap = (after.left - before.right) / min(before.size, after.size)
        is_wide = gap > _WIDE_GAP or gap < -0.5 or (gap > _WIDE_GAP / 2 and before.run != after.run)
        is_marked = is_wide and cuts[-1] and 0 < gap < 4 and is_marker(before.text) and not after.is_number
        cuts.append((is_wide and not is_marked) or any(before.x < at < after.x for at in places))
    return line.split(cuts[1:])


def turns_of(phrases: Sequence[Sequence[PrintedWord]]) -> tuple[Floats, Floats]:
    """When the file draws the first and the last word of each phrase, counting these words alone. NaN in a scan."""
    known = [[word.position for word in words if word.position is not None] for words in phrases]
    ranks = {position: rank for rank, position in enumerate(sorted(each for own in known for each in own))}
    ends = np.array([(ranks[min(own)], ranks[max(own)]) if own else (np.nan, np.nan) for own in known], float)
    return ends[:, 0], ends[:, 1]


def steps_between(last: Floats, first: Floats) -> Floats:
    """1 if the file draws one phrase right after another. See `turns_of`."""
    return np.asarray(np.nan_to_num((first - last).clip(-40, 40), nan=-FAR))


def as_arrays(rules: Sequence[Rule]) -> Floats:
    """The rules' `at`, `start` and `end`, followed by a rule that covers nothing."""
    return np.array([*rules, (np.inf, 0, -1)], float).T


def nearest(distances: Floats, is_allowed: Any) -> tuple[Ints, Floats]:
    """For each row, the nearest column that is allowed and its distance; else -1 and `FAR`."""
    distances = np.where(is_allowed, distances, np.inf)
    least = distances.min(axis=1)
    return np.where(least < np.inf, distances.argmin(axis=1), -1), least.clip(max=FAR)


def _median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def _mean(values: Floats, is_counted: Any) -> Floats:
    return np.asarray((is_counted * values).sum(axis=1) / is_counted.sum(axis=1).clip(1))


def _unevenness(words: Sequence[PrintedWord]) -> float:
    """How much the width of a character varies between words. It is near 0 in code, and -1 if that is unknown."""
    widths = {w.text: (w.right - w.left) / len(w.text) / w.size for w in words[:40] if w.text.lower() != w.text.upper()}
    if len(widths) < 3 or not (total := sum(widths.values())):
        return -1
    return sum(abs(width - total / len(widths)) for width in widths.values()) / total


@dataclass(frozen=True)
class _Sides:
    """Each segment's nearest neighbour on four sides, or -1."""

    above: Ints
    below: Ints
    left: Ints
    right: Ints


class Segments:
    """All the segments of a page, as arrays. There must be at least one."""

    def __init__(self, segments: Sequence[Segment], page: PrintedPage) -> None:
        self.all, self.page = segments, page
        self.left, self.top, self.right, self.bottom = np.array([each.box for each in segments], float).T
        self.x, self.y, self.width = (self.left + self.right) / 2, (self.top + self.bottom) / 2, self.right - self.left
        self.size = np.array([each.phrase.size for each in segments], float)
        self.line = np.array([each.line for each in segments])
        self.first_turn, self.last_turn = turns_of([each.phrase.words for each in segments])
        fonts: dict[str, int] = {}
        self.font = np.array([fonts.setdefault(each.phrase.style.font, len(fonts)) for each in segments])
        self.frames = page.rules.frames(float(np.median(self.size)))
        own = wording_of([each.phrase.text for each in segments]) | self._styles() | self._places() | self._frames()
        own |= stated_of([each.word for each in segments], page)
        self.is_scan = not own["weight"].any()
        self._frame = own.pop("frame")
        own |= self._in_steps(lambda at: self._surroundings(at, own))
        own |= self._in_steps(lambda at: self._ruling(at, own))
        self.sides = _Sides(*(own.pop(side) for side in ("above", "below", "left", "right")))
        self._rules_around = own.pop("upper_rule"), own.pop("lower_rule"), own.pop("left_wall")
        self.features = own | dict(self._neighbours(own))

    def inside(self, frame: Frame) -> Bools:
        left, top, right, bottom = frame
        return np.asarray((self.x > left) & (self.x < right) & (self.y > top) & (self.y < bottom))

    def _in_steps(self, compare: Callable[[Any], Features]) -> Features:
        """`compare` gets an index that turns the values of some segments into a column."""
        steps = [compare((slice(start, start + _AT_ONCE), None)) for start in range(0, len(self.all), _AT_ONCE)]
        return {name: np.concatenate([np.ravel(step[name]) for step in steps]) for name in steps[0]}

    def _styles(self) -> Features:
        phrases = [each.phrase for each in self.all]
        size, stroke, red, blue, weight, italic = np.array([phrase.style[:6] for phrase in phrases], float).T
        ink = np.array([phrase.width / phrase.size for phrase in phrases]).clip(0.1)
        body, usual = _median(size, ink**2), _median(stroke / size, ink**2)  # long lines count most, as they are prose
        by_font, font_ink = defaultdict[int, list[PrintedWord]](list), np.bincount(self.font, ink)
        for font, phrase in zip(self.font.tolist(), phrases, strict=True):
            by_font[font] += phrase.words
        font_pitch = np.array([_unevenness(by_font[font]) for font in range(len(by_font))])
        kinds = np.stack([np.log(size / body) * 12, np.log(stroke / size / usual) * 4, self.font, red / 80, blue / 80])
        self.style = np.unique(kinds.round().astype(int), axis=1, return_inverse=True)[1].ravel()
        lettered = [[w for w in phrase.words if any(map(str.isalpha, w.text))] or phrase.words for phrase in phrases]
        boldness = [[word.style.stroke / word.style.size / usual for word in words] for words in lettered]
        return {
            "size": size / body,
            # Text that an engine read from a picture on a digital page: it has no place in the file's drawing order.
            "is_pictured": np.array([each.word.position is None for each in self.all]) & (weight > 0),
            "size_to_median": size / _median(size, ink),
            "size_to_largest": size / size.max(),
            "size_in_file": size / self.page.body_size if self.page.body_size else np.zeros(len(size)),
            "stroke": stroke / _median(stroke, ink**2),
            "weight": weight,
            "boldness": stroke / size / usual,
            "least_boldness": np.array(list(map(min, boldness))),
            "first_boldness": np.array([own[0] for own in boldness]),
            "italic": italic,
            "tint": abs(red - _median(red, ink)) + abs(blue - _median(blue, ink)),
            "font_share": font_ink[self.font] / ink.sum(),
            "style_share": np.bincount(self.style, ink)[self.style] / ink.sum(),
            "style_width": (np.bincount(self.style, ink) / np.bincount(self.style))[self.style],
            "fonts": np.array([len({word.style.font for word in phrase.words}) for phrase in phrases]),
            "fixed_pitch": np.array([phrase.style.is_fixed_pitch for phrase in phrases]),
            "font_pitch": font_pitch[self.font],
            "pitch": np.array([_unevenness(phrase.words) if len(phrase.words) > 2 else -1 for phrase in phrases]),
            "page_ink": ink.sum(),
        }

    def _places(self) -> Features:
        left, right = self.left.min(), self.right.max()
        span, phrases = max(right - left, 1), [each.phrase for each in self.all]
        gaps = [[after.left - before.right for before, after in pairwise(each.words)] or [0] for each in phrases]
        return {
            "width": self.width / self.size,
            "page_width": span / np.median(self.size),
            "page_shape": (self.bottom.max() - self.top.min()) / span,
            "page_share": self.width / span,
            "page_left": (self.left - left) / span,
            "page_right": (right - self.right) / span,
            "page_centre": abs(self.x - (left + right) / 2) / span,
            "y": self.y / self.page.height,
            "is_first_page": self.page.is_first,
            "from_top": (self.top - self.top.min()) / self.size,
            "from_bottom": (self.bottom.max() - self.bottom) / self.size,
            "first_gap": np.array([own[0] for own in gaps]) / self.size,
            "widest_gap": np.array([max(own[1:], default=0) for own in gaps]) / self.size,
            "in_line": np.bincount(self.line)[self.line],
            "is_turned": np.array([each.is_turned for each in self.all]),
        }

    def _frames(self) -> Features:
        """The smallest frame of rules around each segment, and how far that frame is a grid."""
        size, found = float(np.median(self.size)), np.full((5, len(self.all)), -1.0)
        for number, (left, top, right, bottom) in enumerate(self.frames[::-1]):
            inner = self.page.rules.within(Frame(left + size, top + size, right - size, bottom - size))
            is_inside = self.inside(Frame(left, top, right, bottom))
            walls = sum(rule.end - rule.start for rule in inner.down) / (bottom - top)
            rules = sum(rule.end - rule.start for rule in inner.across) / (right - left)
            found[:, is_inside] = np.array(
                [[number, walls, rules, is_inside.sum() / (walls + 1) / (rules + 1), is_inside.mean()]]
            ).T
        return dict(zip(("frame", "frame_walls", "frame_rules", "frame_filled", "frame_share"), found, strict=True))

    def _surroundings(self, at: Any, own: Features) -> Features:
        left, right, top, bottom, size = (
            each[at] for each in (self.left, self.right, self.top, self.bottom, self.size)
        )
        down, along, height = (self.y - self.y[at]) / size, self.x - self.x[at], self.bottom - self.top
        in_row = np.minimum(bottom, self.bottom) - np.maximum(top, self.top) > 0.35 * np.minimum(height, height[at])
        in_column = (self.left <= right) & (self.right >= left)
        is_near, is_stacked = abs(down) < _NEAR, in_column & ~in_row
        around = in_column & is_near
        start, end = np.where(around, self.left, np.inf).min(axis=1), np.where(around, self.right, -np.inf).max(axis=1)
        found: Features = {
            "in_row": in_row.sum(axis=1),
            "near": is_near.sum(axis=1),
            "in_column": around.sum(axis=1),
            "column_width": _mean(own["width"], around),
            "near_figures": _mean(own["is_figure"], is_near),
            "column_figures": _mean(own["is_figure"], around),
            "column_markers": _mean(own["has_marker"], around),
            "column_lower_case": _mean(own["start"] == 0, around),
            "flush_left": (around & (abs(self.left - left) < size / 4)).sum(axis=1),
            "flush_right": (around & (abs(self.right - right) < size / 4)).sum(axis=1),
            "flush_centre": (around & (abs(along) < size / 4)).sum(axis=1),
            "indent": (left - start[:, None]) / size,
            "slack": (end[:, None] - right) / size,
            "off_centre": abs(left + right - (start + end)[:, None]) / size,
        }
        for side, gaps, is_there in (
            ("above", top - self.bottom, is_stacked & (down < 0)),
            ("below", self.top - bottom, is_stacked & (down > 0)),
            ("left", left - self.right, in_row & (along < 0)),
            ("right", self.left - right, in_row & (along > 0)),
        ):
            found[side], found[f"{side}_gap"] = nearest(gaps / size, is_there)
        return found

    def _ruling(self, at: Any, own: Features) -> Features:
        """The rules and drawings around segments. A segment's band lies between the rules above and below it."""
        left, right, x, y, size = (each[at] for each in (self.left, self.right, self.x, self.y, self.size))
        (level, start, end), (wall, wall_top, wall_bottom) = map(as_arrays, self.page.rules)
        down, along = (level - y) / size, (wall - x) / size
        is_over, is_beside = (start <= x) & (x <= end), (wall_top <= y) & (y <= wall_bottom)
        is_underline = is_over & (down > 0) & (down < 0.7) & (start > left - size / 4) & (end < right + size / 4)
        upper, rule_above = nearest(-down, is_over & (down < 0))
        lower, rule_below = nearest(down, is_over & (down > 0) & ~is_underline)
        left_wall, wall_left = nearest((left - wall) / size, is_beside & (along < 0))
        top, bottom = np.where(upper < 0, -np.inf, level[upper])[:, None], level[lower, None]
        closer = np.where(rule_above < rule_below, upper, lower)[:, None]
        band = (self.y > top) & (self.y < bottom) & (self.x > start[closer]) & (self.x < end[closer])
        length, span = (end - start).clip(1), max(self.right.max() - self.left.min(), 1)
        in_row = abs(self.y - y) < size / 2
        drawn = np.array([*self.page.drawings, (np.inf,) * 4], float).T
        apart = np.max([drawn[0] - right, left - drawn[2], drawn[1] - y, y - drawn[3]], axis=0) / size
        is_large = (
            np.array([*(min(each.right - each.left, each.bottom - each.top) for each in self.page.drawings), 0])
            > 2 * size
        )
        return {
            "upper_rule": upper,
            "lower_rule": lower,
            "left_wall": left_wall,
            "is_underlined": is_underline.any(axis=1),
            "rule_above": rule_above,
            "rule_below": rule_below,
            "rule_above_length": length[upper] / span,
            "rule_below_length": length[lower] / span,
            "rule_overhang": (left - start[closer]) / size,
            "rules_match": np.where(
                (upper < 0) | (lower < 0),
                FAR,
                (abs(start[upper] - start[lower]) + abs(end[upper] - end[lower])) / size[:, 0],
            ),
            "rules_alike": (abs(start - start[closer]) + abs(end - end[closer]) < size).sum(axis=1),
            "rule_below_inset": (
                start[lower] - np.where(abs(self.y - y) < 2 * _NEAR * size, self.left, np.inf).min(axis=1)
            )
            / size[:, 0],
            "rule_below_centre": abs(start[lower, None] + end[lower, None] - 2 * x) / size,
            "short_rules_near": ((abs(down) < _NEAR) & (length < span / 3)).sum(axis=1),
            "row_figures": (in_row * own["column_figures"]).max(axis=1),
            "row_flush": (in_row * own["flush_right"]).max(axis=1),
            "near_row_figures": _mean(own["column_figures"], abs(self.y - y) < 3 * size),
            "rules_near": (is_over & (abs(down) < _NEAR)).sum(axis=1),
            "band_count": band.sum(axis=1),
            "band_widest": (band * self.width).max(axis=1) / length[closer[:, 0]],
            "band_in_row": _mean(own["in_row"], band),
            "near_in_row": _mean(own["in_row"], abs(self.y - y) < 3 * size),
            "wall_left": wall_left,
            "wall_right": nearest((wall - right) / size, is_beside & (along > 0))[1],
            "walls": is_beside.sum(axis=1),
            "drawing": nearest(apart, is_large)[1],
            "drawings_near": (apart < 5).sum(axis=1),
        }

    def _neighbours(self, own: Features) -> Iterator[tuple[str, Any]]:
        for side, other in vars(self.sides).items():
            compared = taken(own, other, names=_OF_A_NEIGHBOUR) | {
                "size": own["size"][other] / own["size"],
                "boldness": own["boldness"][other] / own["boldness"],
                "next_gap": own[f"{side}_gap"][other],
            }
            if side in ("above", "below"):
                compared["indent"] = (self.left[other] - self.left) / self.size
                compared["overhang"] = (self.right[other] - self.right) / self.size
                compared["shift"] = abs(self.x[other] - self.x) / self.size
            else:
                compared["drop"] = abs(self.y[other] - self.y) / self.size
            if side in ("above", "left"):
                compared["steps"] = steps_between(self.last_turn[other], self.first_turn)
            yield from ((f"{side}_{name}", np.where(other < 0, -FAR, values)) for name, values in compared.items())
        gaps = own["above_gap"][(own["above_gap"] < 3) & (own["width"] > np.median(own["width"]))]
        yield "leading", float(np.percentile(gaps, 30)) if len(gaps) else 0.2

    @cached_property
    def pairs(self) -> Ints:
        """The segments that may be in one block: neighbours on the page, and in the order of the lines."""
        own, sides = np.arange(len(self.all)), self.sides
        pairs = [(own, sides.below), (sides.above, own), (own, sides.right), (sides.left, own), (own[:-1], own[1:])]
        found = np.concatenate([np.stack(pair, axis=1) for pair in pairs])
        return np.unique(found[(found >= 0).all(axis=1)], axis=0)

    def pair_features(self) -> Features:
        (a, b), own = self.pairs.T, self.features
        size, (upper, lower, left_wall) = np.minimum(self.size[a], self.size[b]), self._rules_around
        gap = (self.top[b] - self.bottom[a]) / size
        (level, start, _), (_, wall_top, wall_bottom) = map(as_arrays, self.page.rules)
        has_two_rules = (lower[a] >= 0) & (upper[b] >= 0) & (level[lower[a]] < level[upper[b]])
        first_word = np.array([each.phrase.words[0].right - each.phrase.left for each in self.all])
        text_left = np.array([each.phrase.words[:2][-1].left for each in self.all])
        tagged = tag_numbers([each.word for each in self.all], "block")
        shared = {name: own[name] for name in ("leading", "page_ink", "page_width", "page_shape", "is_first_page")} | {
            "is_scan": self.is_scan,
            "drawn_in_order": Counter(steps_between(self.last_turn[:-1], self.first_turn[1:]).tolist())[1]
            / len(self.all),
        }
        return {
            **taken(own, a, "one_", _OF_A_PAIR),
            **taken(own, b, "other_", _OF_A_PAIR),
            **shared,
            "gap": gap,
            "gap_to_leading": gap - own["leading"],
            "gap_to_last": gap - own["above_gap"][a],
            "gap_to_next": gap - own["below_gap"][b],
            "gap_along": (self.left[b] - self.right[a]) / size,
            "indent": (self.left[b] - self.left[a]) / size,
            "hang": abs(self.left[b] - text_left[a]) / size,
            "overhang": (self.right[b] - self.right[a]) / size,
            "shift": abs(self.x[b] - self.x[a]) / size,
            "room": own["slack"][a] - first_word[b] / size,
            "lines_apart": (self.line[b] - self.line[a]).clip(-5, 5),
            "steps": steps_between(self.last_turn[a], self.first_turn[b]),
            "size": own["size"][b] / own["size"][a],
            "stroke": own["stroke"][b] / own["stroke"][a],
            "least_boldness": own["least_boldness"][b] / own["least_boldness"][a],
            "first_boldness": own["first_boldness"][b] / own["least_boldness"][a],
            "capitals": own["capitals"][b] - own["capitals"][a],
            "tint": abs(own["tint"][b] - own["tint"][a]),
            "in_row": own["in_row"][b] - own["in_row"][a],
            "tags_part": tags_part(tagged[a], tagged[b]),
            "same_style": self.style[a] == self.style[b],
            "same_font": self.font[a] == self.font[b],
            "same_band": (upper[a] == upper[b]) * 1 + (lower[a] == lower[b]),
            "rule_between": (lower[a] == upper[b]) & (lower[a] >= 0),
            "two_rules_apart": has_two_rules * (gap - own["rule_below"][a] - own["rule_above"][b] + 1),
            "two_rules_differ": has_two_rules * abs(start[lower[a]] - start[upper[b]]) / size,
            "same_frame": np.where(self._frame[a] == self._frame[b], 1 + (self._frame[a] >= 0), 0),
            "wall_goes_on": (wall_top[left_wall[a]] <= self.y[b]) & (self.y[b] <= wall_bottom[left_wall[a]]),
        }
