"""Usable readings, folded, and the distances between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ce_core.agreement import distance, entropy
from ce_core.agreement.alignment import align
from ce_core.agreement.alphabet import Alphabet, Floats
from ce_core.agreement.ballot import Ballot
from ce_core.agreement.families import family
from ce_core.agreement.fold import Folded, fold
from ce_core.agreement.options import Options
from ce_core.agreement.semantic import semantic_distances
from ce_core.model.reading import Outcome, Reading

_ORDER = 0.25  # how much an unusual order of blocks counts against leading the merge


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
        if self.options.metric == "semantic":
            plain = ["".join(row.alphabet.write(row.keys)).strip() for row in self.rows]
            return semantic_distances(list(self.texts.values()) if self.options.raw else plain, self.options.embed)
        distances = self._as_given.copy()
        if self.options.raw or self.options.task == "answer":
            return distances
        for i, j in combinations(range(len(self.rows)), 2):
            a, b = self.rows[i], self.rows[j]
            distances[i, j] = distance.in_any_order(a, b, distances[i, j])
            # What a cut-off reading lacks is no disagreement, provided that two others check each other on it.
            if self._complete.sum() > 1 and not (self._complete[i] and self._complete[j]):
                short, long = sorted((a, b), key=lambda row: len(row.content))
                if not self._complete[i if short is a else j]:
                    distances[i, j] = min(distances[i, j], distance.as_far_as_it_goes(short, long))
            distances[j, i] = distances[i, j]
        return distances

    @cached_property
    def entropies(self) -> Floats:
        return entropy.entropies(self.distances, self.names)

    @cached_property
    def weights(self) -> Floats:
        return entropy.weights(self.entropies, self.names)

    @cached_property
    def delta(self) -> float:
        return entropy.delta(self.distances, self.names, self.options.aggregate)

    @cached_property
    def ranking(self) -> list[int]:
        """The rows by their distance to the others. Those that were cut off come last, and the first wins a tie."""
        cost = self.entropies
        if self.options.raw:
            return np.argsort(cost.round(12), kind="stable").tolist()
        if self.options.metric == "edit":
            cost = cost + _ORDER * entropy.entropies(self._as_given, self.names)
        if profile := self.options.profile:
            cost = cost + [profile.readers.get(family(name), 1) for name in self.names]
        return np.lexsort([cost.round(12), ~self._complete]).tolist()

    def ballot(self, *, upheld: int | None = None) -> Ballot:
        """A row that is `upheld` keeps its order of blocks, and is not taken to go on where the others end."""
        ranking = sorted(self.ranking, key=lambda row: row != upheld)
        return Ballot(
            task=self.options.task,
            readings={name: self.readings[name] for name in self.names},
            alignment=align(self.rows, ranking),
            ranking=ranking,
            weights=self.weights,
            delta=self.delta,
            may_stop_early=not self.options.raw and upheld is None,
        )

    @cached_property
    def _as_given(self) -> Floats:
        if self.options.raw:
            return distance.pairwise(list(self.texts.values()), distance.edit_distance)
        return distance.pairwise(
            self.rows, distance.between_answers if self.options.task == "answer" else distance.in_given_order
        )

    @cached_property
    def _complete(self) -> "np.ndarray":
        return np.array([self.readings[name].outcome is Outcome.COMPLETE for name in self.names])
