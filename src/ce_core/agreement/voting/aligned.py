"""The readings as the vote takes them: side by side, weighted, and with the part of the page that each covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ce_core.agreement import families
from ce_core.agreement.aligning.alignment import Alignment
from ce_core.agreement.arrays import Bools, Floats, Ints, stretches
from ce_core.agreement.folding.alphabet import NOTHING
from ce_core.agreement.folding.markup import Markup
from ce_core.agreement.tasks import Task
from ce_core.agreement.voting.grid import Grid
from ce_core.model.reading import Outcome, Reading

# How much must follow a reading's end for it to have stopped early: in graphemes, and as a share of the page.
_SHORTEST_REST = 20
_REST_SHARE = 0.05
_REST_SHARE_AFTER_TWO = 0.2  # where two readings end together, the page may well end too
_ENOUGH_TO_END = 3


def is_much(length: int, page_length: int) -> bool:
    """Whether a reading that lacks this many graphemes is incomplete."""
    return length >= max(_SHORTEST_REST, _REST_SHARE * page_length)


@dataclass(frozen=True, kw_only=True)
class AlignedReadings:
    """Arrays have a row for each reading, in the order of `readings`.

    Attributes:
        ranking: The rows, most trusted first. The first is the leader.
        may_stop_early: Whether a reading that ends well before another counts as cut off.
    """

    task: Task
    readings: Mapping[str, Reading]
    alignment: Alignment
    ranking: Sequence[int]
    weights: Floats
    delta: float
    may_stop_early: bool = True
    _grids: dict[tuple[int, int], Grid] = field(default_factory=dict)

    def grid(self, row: int, table: Markup) -> Grid:
        if (row, table.start) not in self._grids:
            self._grids[row, table.start] = Grid.of(self.alignment, row, table)
        return self._grids[row, table.start]

    @cached_property
    def names(self) -> list[str]:
        return list(self.readings)

    @cached_property
    def shares(self) -> Floats:
        return families.shares(self.names)

    @cached_property
    def has_probabilities(self) -> bool:
        return not all(np.isnan(row.probabilities).all() for row in self.alignment.rows)

    @cached_property
    def can_vote(self) -> Bools:
        """Which rows have enough in common with the leader for a splice of the two to make sense."""
        first = self.alignment.keys[self.ranking[0]]
        enough = []
        for row in self.alignment.keys:
            same = (row == first)[(row != NOTHING) | (first != NOTHING)]
            common = (same[1:-1] & (same[:-2] | same[2:])).sum()  # lone letters match by chance
            size, first_size = (np.count_nonzero(keys) - 2 for keys in (row, first))
            enough.append(self.task.can_splice(int(common), int(size), int(first_size)))
        return np.array(enough)

    @cached_property
    def outruns(self) -> Bools:
        """At `[i, j]`, whether row `j` goes on well beyond the end of row `i`."""
        rests = np.array([self._rests(row) for row in range(len(self.names))]).T
        sizes = np.array([len(row.keys) for row in self.alignment.rows])
        share = np.where(self._ending_together > 1, _REST_SHARE_AFTER_TWO, _REST_SHARE)[:, None]
        is_more = np.minimum(rests, sizes - sizes[:, None]) >= np.maximum(_SHORTEST_REST, share * sizes)
        outruns: Bools = is_more & self.can_vote & self.can_vote[:, None]
        return outruns

    @cached_property
    def stopped_early(self) -> Bools:
        """The rows that gave no sign of being cut off, but are. An engine never is."""
        if not self.may_stop_early or not self.task.covers_page:
            return np.zeros(len(self.names), bool)
        unsuspected = np.array([r.outcome is Outcome.COMPLETE and r.kind != "engine" for r in self.readings.values()])
        stopped: Bools = self.outruns.any(axis=1) & unsuspected & (self._ending_together < _ENOUGH_TO_END)
        return stopped

    @cached_property
    def covers(self) -> Bools:
        """The columns that each row read. One that was cut off says nothing about those past its end."""
        cut_off = self.stopped_early | [r.outcome is not Outcome.COMPLETE for r in self.readings.values()]
        covers: Bools = np.arange(self.alignment.width) < np.where(cut_off, self._ends, np.inf)[:, None]
        covers[:, -1] = True
        return covers

    @cached_property
    def gap_lengths(self) -> Ints:
        """Where a row has nothing, the number of columns in that gap; elsewhere 0."""
        lengths = np.zeros_like(self.alignment.keys)
        for row, keys in zip(lengths, self.alignment.keys, strict=True):
            sizes = np.diff(stretches(keys == NOTHING)).ravel()
            row[keys == NOTHING] = np.repeat(sizes, sizes)
        return lengths

    def _rests(self, row: int) -> list[int]:
        """How much a row has beyond each row's end. Saying again what it has said does not count."""
        string = self.alignment.rows[row].string
        cuts = np.searchsorted(self.alignment.columns[row], self._ends).tolist()
        return [0 if string[cut + 2 : -2] in string[:cut] else len(string) - cut for cut in cuts]

    @cached_property
    def _ends(self) -> Ints:
        return np.array([columns[-2] + 1 for columns in self.alignment.columns])

    @cached_property
    def _ending_together(self) -> Floats:
        """For each row, the votes of all that end where it does, its own included."""
        votes: Floats = (np.abs(self._ends[:, None] - self._ends) < _SHORTEST_REST) @ self.shares
        return votes
