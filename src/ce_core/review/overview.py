"""The figures for a whole run, gathered in one pass over its pages."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Outcome, Usage

BARS = 40
AXIS_ENDS = (0.02, 0.04, 0.08, 0.2, 0.4, 0.8)  # their quarters are round


@dataclass
class ReaderRecord:
    usage: Usage = field(default_factory=Usage)
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    entropies: list[float] = field(default_factory=list)

    @property
    def agreement(self) -> float | None:
        """One minus its mean distance to the other readers."""
        return 1 - float(np.mean(self.entropies)) if self.entropies else None

    @property
    def failures(self) -> str:
        return ", ".join(f"{n} {outcome}" for outcome, n in self.outcomes.most_common() if outcome != Outcome.COMPLETE)


class Histogram(NamedTuple):
    counts: list[int]
    top: float  # the δ at its right edge


class Overview:
    def __init__(self) -> None:
        self.statuses: Counter[Status] = Counter()
        self.readers: defaultdict[str, ReaderRecord] = defaultdict(ReaderRecord)
        self.thresholds: set[float] = set()
        self.deltas: list[float] = []

    def count(self, page: PageResult) -> PageResult:
        self.statuses[page.status] += 1
        if page.delta is not None:
            self.deltas.append(page.delta)
        if page.threshold is not None:
            self.thresholds.add(page.threshold)
        for name, reading in page.all_readings.items():
            self.readers[name].usage += reading.usage
            self.readers[name].outcomes[reading.outcome] += 1
        for name, entropy in page.entropies.items():
            self.readers[name].entropies.append(entropy)
        return page

    @property
    def histogram(self) -> Histogram:
        needed = max([*self.deltas, *(1.25 * theta for theta in self.thresholds)])
        top = next((top for top in AXIS_ENDS if top >= needed), 1.0)
        return Histogram(np.histogram(self.deltas, BARS, (0, top))[0].tolist(), top)
