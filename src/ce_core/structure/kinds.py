"""The kind of each block that is no table, and the features of whole blocks from which the model tells it."""

from collections.abc import Sequence

import numpy as np

from ce_core.agreement.arrays import Bools, Floats
from ce_core.model.blocks import BlockKind
from ce_core.structure.conventions import is_a_minor_heading
from ce_core.structure.grouping import Group
from ce_core.structure.model import Cases, Features, Judge, Question, taken
from ce_core.structure.segments import FAR, Segments
from ce_core.structure.wording import wording_of

KINDS: tuple[BlockKind, ...] = (
    "paragraph",
    "heading",
    "item",
    "code",
    "caption",
    "footnote",
    "formula",
    "figure",
    "header",
)
"""The kinds of a block that is no table. "header" stands for any running line, also at the foot of the page."""

_HEADING = KINDS.index("heading")
_LIKELY = 4  # in log odds
_OF_A_NEIGHBOUR = (
    *("lines", "all_letters", "all_end", "all_bullet", "all_numbering", "all_first_letter", "all_capitals"),
    *("all_caption", "mean_fixed_pitch", "mean_maths", "mean_in_row", "block_width", "size", "mean_boldness"),
)
_LARGER = 1.08  # the ratio from which one size of type differs from another
_AVERAGED = (
    "boldness",
    "italic",
    "fixed_pitch",
    "font_pitch",
    "maths",
    "in_row",
    "slack",
    "off_centre",
    "width",
    "drawing",
)


def kinds_of(groups: Sequence[Group], cases: Cases, segments: Segments, judge: Judge) -> tuple[list[BlockKind], Floats]:
    """Each group's kind, and the log odds that the block is right. A table keeps its own odds."""
    blocks = _Blocks(segments, [group.members for group in groups])
    odds = judge("kind", features := blocks.features(), cases).clip(-9, 9)
    odds[is_a_minor_heading(features)] = np.where(np.arange(len(KINDS)) == _HEADING, _LIKELY, -_LIKELY)
    sure, is_prose = np.array([group.odds for group in groups], float), np.array([not group.table for group in groups])

    def weigh(question: Question, own: Features, is_asked: Bools) -> None:
        if asked := np.flatnonzero(is_asked).tolist():
            doubts = {name: np.array([groups[at].doubts[name] for at in asked]) for name in groups[asked[0]].doubts}
            sure[asked] = judge(question, doubts | taken(own, asked), [cases[at] for at in asked])

    # A heading is weighed once more, beside the page's other blocks in its style. It needs an even chance.
    as_heading, odds[:, _HEADING] = odds[:, _HEADING].copy(), -np.inf
    (second, best), is_possible = np.sort(odds)[:, -2:].T, is_prose & (as_heading > -_LIKELY)
    stated = {name: features[name] for name in ("tag_heading", "is_bookmarked")}
    weigh(
        "right_heading", stated | {"own": as_heading, "best": best, "peers": blocks.of_peers(as_heading)}, is_possible
    )
    is_heading = is_possible & (sure > 0)
    weigh("right_prose", {"best": best, "second": np.maximum(second, as_heading)}, is_prose & ~is_heading)
    return [KINDS[at] for at in np.where(is_heading, _HEADING, odds.argmax(axis=1)).tolist()], sure


class _Blocks:
    """Groups of a page's segments that each form a block, in the order of their first segments."""

    def __init__(self, segments: Segments, members: Sequence[Sequence[int]]) -> None:
        self._segments, self._members = segments, members
        self._order, self._counts = np.concatenate(members), np.array(list(map(len, members)))
        self._first, self._last = (np.array([own[end] for own in members]) for end in (0, -1))
        self._left, self._top = (self._reduced(np.minimum, edge) for edge in (segments.left, segments.top))
        self._right, self._bottom = (self._reduced(np.maximum, edge) for edge in (segments.right, segments.bottom))
        self._size, own = (
            segments.size[self._first],
            taken(segments.features, self._first, names=("capitals", "is_underlined")),
        )
        self._looks = segments.style[self._first] * 4 + (own["capitals"] > 0.9) * 2 + own["is_underlined"]

    def _reduced(self, how: np.ufunc, values: Floats) -> Floats:
        return np.asarray(how.reduceat(values[self._order].astype(float), self._counts.cumsum() - self._counts))

    def features(self) -> Features:
        page, first, last, size = self._segments, self._first, self._last, self._size
        texts = [" ".join(page.all[at].phrase.text for at in own) for own in self._members]
        own = taken(page.features, first) | taken(wording_of(texts), slice(None), "all_")
        own |= {f"mean_{name}": self._reduced(np.add, page.features[name]) / self._counts for name in _AVERAGED}
        has_bullet = [page.all[at].phrase.words[0] in page.page.bulleted for at in first.tolist()]
        own |= {
            "is_bookmarked": np.array([page.page.bookmark_depth(text) > 0 for text in texts]),
            "larger_blocks": (own["size"][:, None] * _LARGER < own["size"]).sum(axis=1),
            "blocks_above": (self._bottom < self._top[:, None]).sum(axis=1),
            "drawn_bullet": np.array(has_bullet),
            "lines": np.array([len(set(page.line[each].tolist())) for each in self._members]),
            "segments": self._counts,
            "block_width": (self._right - self._left) / size,
            "block_boldness": self._reduced(np.minimum, page.features["least_boldness"]),
            "hanging": (page.left[last] - page.left[first]) / size,
            "last_slack": page.features["slack"][last],
            "last_gap": page.features["below_gap"][last],
            "last_rule": page.features["rule_below"][last],
            "last_from_bottom": page.features["from_bottom"][last],
            "space_above": own["above_gap"] - own["leading"],
            "space_below": page.features["below_gap"][last] - own["leading"],
            "more_above": own["above_gap"] - page.features["below_gap"][last],
        }
        return own | self._peers(own) | self._beside(own, -1, "last_block_") | self._beside(own, 1, "next_block_")

    def of_peers(self, values: Floats) -> Floats:
        """For each block, the mean value of the page's other blocks in its style. Its own if there are none."""
        sums, counts = (np.bincount(self._looks, each)[self._looks] for each in (values, None))
        return np.where(counts > 1, (sums - values) / (counts - 1).clip(1), values)

    def _peers(self, own: Features) -> Features:
        """What the page's other blocks in the same style, or with the same form of number, are like."""
        form = (own["all_numbering"] * 8 + own["all_number_parts"].clip(max=7)) * 3 + own["all_bullet"]
        found: Features = {}
        for name, keys in (("look", self._looks), ("form", form)):
            peers = np.unique(keys, return_inverse=True)[1]
            count = np.bincount(peers)
            found[f"{name}_count"] = count[peers]
            found[f"{name}_in_a_row"] = (np.bincount(peers[1:], peers[1:] == peers[:-1], len(count)) / count)[peers]
            found[f"{name}_as_last"], found[f"{name}_as_next"] = (
                np.diff(peers, prepend=-1) == 0,
                np.diff(peers, append=-1) == 0,
            )
            for feature in ("all_letters", "all_ends_sentence", "all_colon", "all_has_marker"):
                found[f"{name}_{feature}"] = (np.bincount(peers, own[feature]) / count)[peers]
        return found

    def _beside(self, own: Features, step: int, prefix: str) -> Features:
        wanted = np.arange(len(self._first)) + step
        other = wanted.clip(0, len(wanted) - 1)
        compared = taken(own, other, names=_OF_A_NEIGHBOUR) | {
            "size_ratio": own["size"][other] / own["size"],
            "stroke_ratio": own["stroke"][other] / own["stroke"],
            "indent": (self._left[other] - self._left) / self._size,
            "gap": (self._top[other] - self._bottom if step > 0 else self._top - self._bottom[other]) / self._size,
        }
        return {prefix + name: np.where(wanted == other, values, -FAR) for name, values in compared.items()}
