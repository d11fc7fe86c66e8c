"""Usable readings, the distances between them, and which of them to trust most."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement import entropy, families
from ce_core.agreement.aligning.alignment import align
from ce_core.agreement.aligning.blocks import broken_sentences, in_order_of
from ce_core.agreement.answers import Answer
from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import Folded, fold
from ce_core.agreement.options import Options
from ce_core.agreement.semantic import semantic_distances
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.reading import Outcome, Reading
from ce_core.storage.profile import Profile

Item = TypeVar("Item")

_REORDERED = 0.02  # the least distance that a change of order must explain
# What counts against a page, beside its distance to the others, for leading the merge:
_COHERENCE = 0.3
READER_ERROR_WEIGHT = 4


@dataclass(frozen=True)
class Comparison:
    """Arrays have a row for each of `texts`, which are the sound parts of `readings`."""

    options: Options
    texts: Mapping[str, str]
    readings: Mapping[str, Reading]

    @cached_property
    def names(self) -> list[str]:
        return list(self.texts)

    @cached_property
    def rows(self) -> list[Folded]:
        alphabet = Alphabet(raw=self.options.raw)
        return [fold(text, alphabet, self.readings[name]) for name, text in self.texts.items()]

    @cached_property
    def distances(self) -> Floats:
        texts = list(self.texts.values())
        if self.options.metric == "semantic":
            plain = texts if self.options.raw else [row.plain for row in self.rows]
            return semantic_distances(plain, self.options.embed)
        if self.options.raw:
            return _pairwise(texts, _edit_distance)
        if self.options.task == "answer":
            return _pairwise([Answer.of(row) for row in self.rows], Answer.distance)
        return _pairwise(range(len(texts)), self._between_pages)

    @cached_property
    def entropies(self) -> Floats:
        return entropy.entropies(self.distances, self.names)

    @cached_property
    def weights(self) -> Floats:
        return entropy.weights(self.entropies, self.names)

    @cached_property
    def delta(self) -> float:
        return entropy.delta(self.distances, self.names, self.options.aggregate)

    def ranking(self, profile: Profile | None) -> tuple[int, ...]:
        """The rows, best first. Those that were cut off come last, and the one listed first wins a tie."""
        errors = np.array([profile.readers.get(families.family(name), 1) if profile else 0 for name in self.names])
        costs: list[tuple[float, ...]]
        if self.options.raw or self.options.metric == "semantic":
            costs = [(cost,) for cost in self.entropies + errors]
        elif self.options.task == "answer":
            answers, shares = [Answer.of(row) for row in self.rows], families.shares(self.names).tolist()
            standings = [answer.standing(answers, shares) for answer in answers]
            costs = [(same, part, error, *near) for (same, part, *near), error in zip(standings, errors, strict=True)]
        else:
            costs = [(cost,) for cost in self.entropies + self._oddness + READER_ERROR_WEIGHT * errors]
        cut_off = ~self._complete & (not self.options.raw)
        return tuple(sorted(range(len(costs)), key=lambda row: (cut_off[row], *np.round(costs[row], 9))))

    def aligned(self, ranking: Sequence[int], *, may_stop_early: bool = True) -> AlignedReadings:
        return AlignedReadings(
            task=self.options.task,
            readings={name: self.readings[name] for name in self.names},
            alignment=align(self.rows, ranking),
            ranking=ranking,
            weights=self.weights,
            delta=self.delta,
            may_stop_early=may_stop_early and not self.options.raw,
        )

    def _between_pages(self, i: int, j: int) -> float:
        """The edit distance with their blocks in one order."""
        distance = float(self._in_given_order[i, j])
        i, j = sorted((i, j), key=lambda row: (len(self.rows[row].content), self.rows[row].text))
        short, long = self.rows[i], self.rows[j]
        if distance and (moved := in_order_of(short.string, long)) is not long:
            distance = min(distance, _edit_distance(short.content, moved.content))
        # What a cut-off reading lacks is no disagreement, provided that two others check each other on it.
        if not self._complete[i] and self._complete.sum() > 1:
            distance = min(distance, _edit_distance(short.content, long.content[: len(short.content)]))
        return distance

    @cached_property
    def _oddness(self) -> Floats:
        """How unsure each page's engine is, and how unusual its markup and order of blocks."""
        sizes = np.array([len(row.keys) for row in self.rows])
        marks = np.array([len(" ".join(row.text.split())) - len(row.plain) if row.markup else 0 for row in self.rows])
        unlike = np.abs(marks - marks[:, None]) / np.maximum(sizes + marks, (sizes + marks)[:, None])
        oddness = entropy.entropies(self._in_given_order + unlike, self.names)
        oddness += [1 - row.mean_probability for row in self.rows]
        if (self._in_given_order - self.distances).max() > _REORDERED:
            broken = np.array([broken_sentences(row) for row in self.rows]) * sizes.max() / sizes
            oddness += _COHERENCE * broken / (broken.sum() + 3)
        return oddness

    @cached_property
    def _in_given_order(self) -> Floats:
        return _pairwise([row.content for row in self.rows], _edit_distance)

    @cached_property
    def _complete(self) -> Bools:
        return np.array([self.readings[name].outcome is Outcome.COMPLETE for name in self.names])


def _pairwise(items: Sequence[Item], distance: Callable[[Item, Item], float]) -> Floats:
    distances = np.zeros((len(items), len(items)))
    for (i, a), (j, b) in combinations(enumerate(items), 2):
        distances[i, j] = distances[j, i] = distance(a, b)
    return distances


def _edit_distance(a: str, b: str) -> float:
    """Levenshtein distance over the longer length."""
    return Levenshtein.normalized_distance(a, b, score_hint=0.05)
