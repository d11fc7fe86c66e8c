"""How far apart readings are, letter by letter."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.alphabet import Floats
from ce_core.agreement.blocks import in_order_of
from ce_core.agreement.fold import Folded

Item = TypeVar("Item")


def pairwise(items: Sequence[Item], distance: Callable[[Item, Item], float]) -> Floats:
    distances = np.zeros((len(items), len(items)))
    for (i, a), (j, b) in combinations(enumerate(items), 2):
        distances[i, j] = distances[j, i] = distance(a, b)
    return distances


def edit_distance(a: str, b: str) -> float:
    """Levenshtein distance over the longer length."""
    return Levenshtein.normalized_distance(a, b, score_hint=0.02)


def in_given_order(a: Folded, b: Folded) -> float:
    return edit_distance(a.content, b.content)


def in_any_order(a: Folded, b: Folded, given: float) -> float:
    """The distance once their blocks are in the same order. `given` is the distance before."""
    if not given:
        return 0
    model, other = sorted((a, b), key=lambda reading: (len(reading.text), reading.text))
    moved = in_order_of(model.string, other)
    return given if moved is other else min(given, in_given_order(model, moved))


def as_far_as_it_goes(cut_off: Folded, full: Folded) -> float:
    return edit_distance(cut_off.content, full.content[: len(cut_off.content)])


def between_answers(a: Folded, b: Folded) -> float:
    return edit_distance(_gist(a), _gist(b))


def _gist(answer: Folded) -> str:
    """An answer is the same in any case and spacing, and with or without its full stop."""
    written = "".join(answer.alphabet.write(answer.keys)).casefold().replace(" ", "")
    return written.rstrip(".。") or written
