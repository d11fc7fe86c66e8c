"""Finding the pages in a text that does not mark them, and pairing its words with theirs in linear time."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Ints, stretches
from ce_core.agreement.placing.matching import once_in_each
from ce_core.agreement.placing.pairing import Pair, letters_of, pair_words

_RUN = 3  # words; so many in a row rarely stand on another page by chance
_PASSAGE = 8  # words; so many in a row prove that a parser has moved them to another page
_MOST_LEFTOVERS = 4000  # words that are looked for on all pages at once; more mean that the text is of another file


def pair_across_pages(
    ours: Sequence[str], printed: Sequence[str], printed_pages: Ints, homes: Ints, anchors: Ints
) -> list[Pair]:
    """Pair moved passages, then each page's words, then what is left on neighbouring pages, and last on any page.

    Args:
        printed_pages: The page of each printed word, ascending.
        homes: The page on which each of our words is expected, ascending.
    """
    is_free, is_free_in_print = (np.array([bool(letters_of(word)) for word in side], bool) for side in (ours, printed))
    pairs: list[Pair] = []
    readable = set(printed_pages[is_free_in_print].tolist())

    def keep(found: list[Pair], fewest_in_a_row: int) -> None:
        for pair in _in_runs(found, fewest_in_a_row):
            is_free[pair.ours] = is_free_in_print[pair.printed] = False
            pairs.append(pair)

    def pair_pages(first: int, last: int, fewest_in_a_row: int) -> None:
        here, there = (slice(*pages.searchsorted([first, last + 1])) for pages in (homes, printed_pages))
        own = (here.start + np.flatnonzero(is_free[here])).tolist()
        theirs = (there.start + np.flatnonzero(is_free_in_print[there])).tolist()
        if not (own and theirs) or (first < last and len(own) + len(theirs) > _MOST_LEFTOVERS):
            return
        words, printed_words = [ours[at] for at in own], [printed[at] for at in theirs]
        found = pair_words(words, printed_words)
        # A hyphenated word may be split over two pages. So an inexact match at a page's edge is left to a later pass.
        edges = {0, len(own) - 1} if first == last and len(pages) > 1 else set()
        found = [each for each in found if edges.isdisjoint(each.ours) or each.is_exact(words, printed_words)]
        keep(
            [Pair([own[at] for at in each.ours], [theirs[at] for at in each.printed]) for each in found],
            fewest_in_a_row,
        )

    anchored = np.flatnonzero(anchors >= 0)
    moved = anchored[printed_pages[anchors[anchored]] != homes[anchored]].tolist()
    keep([Pair([at], [int(anchors[at])]) for at in moved], _PASSAGE)
    pages = sorted({*printed_pages.tolist(), *homes.tolist()})
    for page in pages:
        pair_pages(page, page, 1)
    # A page's first or last word may have been expected on a page that is further off. Its neighbour shows its place.
    for pair in list(pairs):
        for own, theirs in (pair.ours[0] - 1, pair.printed[0] - 1), (pair.ours[-1] + 1, pair.printed[-1] + 1):
            are_free = is_free[own : own + 1].any() and is_free_in_print[theirs : theirs + 1].any()
            if are_free and ours[own] == printed[theirs]:
                keep([Pair([own], [theirs])], 1)
    for page, following in pairwise(pages):
        pair_pages(page, following, 1 if {page, following} <= readable else _RUN)
    if len(pages) > 2:  # a parser may gather footnotes at the end, or move a table
        pair_pages(pages[0], pages[-1], _RUN)
    return sorted(pairs)


def _in_runs(pairs: list[Pair], fewest: int) -> Iterator[Pair]:
    """The pairs that follow one another on both sides, so many in a row. A dash may stand between two."""
    if fewest == 1:
        yield from pairs
        return
    follows = [0 < b.ours[0] - a.ours[-1] <= 2 and 0 < b.printed[0] - a.printed[-1] <= 2 for a, b in pairwise(pairs)]
    for start, end in stretches(np.array(follows, bool)).tolist():
        yield from pairs[start : end + 1] if end + 1 - start >= fewest else ()


def anchors_of(ours: Sequence[str], printed: Sequence[str]) -> Ints:
    """For each of our words, its printed word, if both lie in a run of words that each side has once; else -1."""
    anchors = np.full(len(ours), -1)
    for own, theirs in once_in_each(_runs(ours), _runs(printed)):
        anchors[list(own)] = theirs
    return anchors


def _runs(words: Sequence[str]) -> Iterator[tuple[tuple[str, ...], tuple[int, ...]]]:
    """Each run of words, as their letters and their positions."""
    positions = [at for at, word in enumerate(words) if letters_of(word)]
    sides = [letters_of(words[at]) for at in positions], positions
    keys, places = (zip(*(side[step:] for step in range(_RUN)), strict=False) for side in sides)
    return zip(keys, places, strict=True)


def homes_of(anchors: Ints, printed_pages: Ints, first_page: int) -> Ints:
    """The page of each of our words, ascending. Words between two anchors are spread evenly over the print between.

    Args:
        anchors: A printed word for some of our words, and -1 for the others. Those out of order are ignored.
    """
    if not len(printed_pages):
        return np.full(len(anchors), first_page)
    known = np.flatnonzero(anchors >= 0)
    known = known[_longest_ascending(printed_pages[anchors[known]].tolist())]
    places = np.maximum.accumulate([-1, *anchors[known], len(printed_pages)])
    expected = np.interp(np.arange(len(anchors)), [-1, *known, len(anchors)], places)
    return printed_pages.take(expected.round().astype(np.intp), mode="clip")


def _longest_ascending(values: list[int]) -> list[int]:
    """The positions of a longest subsequence that never descends, found by patience sorting."""
    tops, top_positions, previous = list[int](), list[int](), list[int]()
    for at, value in enumerate(values):
        pile = bisect_right(tops, value)
        tops[pile : pile + 1], top_positions[pile : pile + 1] = [value], [at]
        previous.append(top_positions[pile - 1] if pile else -1)
    found = top_positions[-1:]
    while found and previous[found[-1]] >= 0:
        found.append(previous[found[-1]])
    return found[::-1]
