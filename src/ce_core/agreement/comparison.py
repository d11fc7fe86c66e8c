"""Usable readings, the distances between them, and which of them to trust most."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ce_core.agreement import entropy, families
from ce_core.agreement.aligning.alignment import align
from ce_core.agreement.arrays import Floats
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import fold
from ce_core.agreement.folding.readings import FoldedReadings, edit_distance, pairwise_distances
from ce_core.agreement.options import Options
from ce_core.agreement.semantic import semantic_distances
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.reading import Outcome, Reading
from ce_core.storage.profile import Profile


@dataclass(frozen=True)
class Comparison:
    """Arrays have a row for each of `texts`, which are the sound parts of `readings`."""

    options: Options
    texts: Mapping[str, str]
    readings: Mapping[str, Reading]
    _aligned: dict[tuple[int, ...], AlignedReadings] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return list(self.texts)

    @cached_property
    def folded(self) -> FoldedReadings:
        alphabet, readings = Alphabet(raw=self.options.raw), [self.readings[name] for name in self.names]
        rows = [fold(text, alphabet, reading) for text, reading in zip(self.texts.values(), readings, strict=True)]
        return FoldedReadings(self.names, rows, np.array([each.outcome is Outcome.COMPLETE for each in readings]))

    @cached_property
    def distances(self) -> Floats:
        texts = list(self.texts.values())
        if self.options.metric == "semantic":
            plain = texts if self.options.raw else [row.plain for row in self.folded.rows]
            return semantic_distances(plain, self.options.embed)
        if self.options.raw:
            return pairwise_distances(texts, edit_distance)
        return self.options.task.distances(self.folded)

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
        else:
            costs = self.options.task.costs(self.folded, self.distances, errors)
        cut_off = ~self.folded.complete & (not self.options.raw)
        return tuple(sorted(range(len(costs)), key=lambda row: (cut_off[row], *np.round(costs[row], 9))))

    def aligned(self, ranking: tuple[int, ...]) -> AlignedReadings:
        """Kept for each ranking, since calibration merges one page with many profiles."""
        if ranking not in self._aligned:
            is_alone = len(self.names) == 1
            self._aligned[ranking] = AlignedReadings(
                task=self.options.task,
                readings={name: self.readings[name] for name in self.names},
                alignment=align(self.folded.rows, ranking),
                ranking=ranking,
                weights=np.ones(1) if is_alone else self.weights,
                delta=0 if is_alone else self.delta,
                may_stop_early=not self.options.raw,
            )
        return self._aligned[ranking]
