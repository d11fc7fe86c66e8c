"""One page's usable readings, folded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.fold import Folded

Item = TypeVar("Item")


@dataclass(frozen=True)
class FoldedReadings:
    """A row for each reading. `complete` is False for those that were cut off."""

    names: Sequence[str]
    rows: Sequence[Folded]
    complete: Bools

    @cached_property
    def edit_distances(self) -> Floats:
        """Between each two rows, with their blocks in the order given."""
        return pairwise_distances([row.content for row in self.rows], edit_distance)


def pairwise_distances(items: Sequence[Item], distance: Callable[[Item, Item], float]) -> Floats:
    distances = np.zeros((len(items), len(items)))
    for (i, a), (j, b) in combinations(enumerate(items), 2):
        distances[i, j] = distances[j, i] = distance(a, b)
    return distances


def edit_distance(a: str, b: str) -> float:
    """Levenshtein distance over the longer length."""
    return Levenshtein.normalized_distance(a, b, score_hint=0.05)
