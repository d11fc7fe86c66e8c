"""What the merge and calibration ask of a task, and the folded readings that a task compares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeVar

import numpy as np

from ce_core.agreement.aligning.anchors import edits_between
from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.fold import Folded
from ce_core.model.consensus import TaskName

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
    # The alignment's strings have a gap at each end. Adding those here lets it reuse the cached anchors.
    gap = chr(BLANK)
    return min(1.0, edits_between(gap + a + gap, gap + b + gap) / max(len(a), len(b), 1))


Cost = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """One kind of reply, and how such replies are compared, merged and marked.

    Attributes:
        threshold: The default θ.
        fewest_pages: How many corrected pages make a sound profile.
        needs_question: Whether readers are asked a question about the page.
        covers_page: Whether a reply holds all of the page's text. Only then does its length say anything:
            that it stopped early, declined, or has more text than the ink.
    """

    name: TaskName
    threshold: float
    fewest_pages: int
    needs_question: bool
    covers_page: bool

    @abstractmethod
    def distances(self, readings: FoldedReadings) -> Floats:
        """Between each two readings, from 0 to 1."""

    @abstractmethod
    def costs(self, readings: FoldedReadings, distances: Floats, reader_errors: Floats) -> list[Cost]:
        """A sort key for each reading. The lowest leads the merge."""

    @abstractmethod
    def can_splice(self, common: int, size: int, leader_size: int) -> bool:
        """Whether a reading of `size` units, `common` of them shared with the leader, may vote on single units."""

    @abstractmethod
    def fold_words(self, words: list[str]) -> list[str]:
        """The words without those differences that don't count."""

    @abstractmethod
    def error(self, text: str, truths: Sequence[str]) -> float:
        """How wrong a text is, from 0 to 1. Formatting is no error."""

    @abstractmethod
    def reader_error(self, text: str, truths: Sequence[str]) -> float:
        """The error by which a profile ranks the text's reader."""

    @abstractmethod
    def right_words(self, text: str, words: list[str], truths: Sequence[str]) -> Bools:
        """Which of a text's words are right."""
