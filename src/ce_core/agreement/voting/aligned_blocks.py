"""Each reading's blocks, laid over the words that won the vote, so that structure can be compared across spellings.

A word's *position* is its number among the winning words, in an order in which each cell's words follow one another.
That differs from the text's order only where a printed row's cells wrap, and their lines interleave.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.fold import find_words
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.blocks import Block, Cell, Passage, TextSpan

# Markdown has no mark for a caption or a running line, so readers are compared on these kinds alone.
_COMPARED_KINDS = {"heading": 1, "item": 2, "table": 3, "code": 4}
_STEPS = 10_000  # of a probability, as a whole number


@dataclass(frozen=True)
class AlignedBlocks:
    """Arrays have a row for each reading, and a column for each position.

    Attributes:
        keys: The winning key of each column of the alignment.
        firsts, lasts, word_columns: As `find_words` gives them, in the text's order.
        order: The word at each position.
        owners: The index, among the reading's `passages`, of the block or cell that has the word; -1 if none has.
    """

    aligned: AlignedReadings
    keys: Ints
    firsts: Ints
    lasts: Ints
    word_columns: Ints
    order: Ints
    owners: Ints

    @classmethod
    def of(cls, aligned: AlignedReadings, keys: Ints) -> Self:
        alignment = aligned.alignment
        firsts, lasts, word_columns = find_words(keys, alignment.alphabet)
        owners = np.full((len(alignment.rows), len(firsts)), -1)
        for own, reading, columns in zip(owners, alignment.rows, alignment.columns, strict=True):
            # The middle of a word decides, since its ends may have been paired with a passage that lost.
            units = np.flatnonzero((reading.keys > BLANK) & (keys[columns] > BLANK))
            start, end = columns[units].searchsorted([firsts, lasts + 1])
            own[start < end] = reading.owners[units[((start + end) // 2)[start < end]]]
        order = np.arange(len(firsts))
        leader = next((row for row in aligned.voters if alignment.rows[row].has_structure), None)
        if leader is not None and alignment.rows[leader].is_plain:
            passages = filled_forwards(owners[leader])
            blocks = np.array([*(number for number, _ in alignment.rows[leader].passages), -1])[passages]
            _, first_words, numbers = np.unique(blocks, return_index=True, return_inverse=True)
            order = np.lexsort((passages, first_words[numbers]))
        return cls(aligned, keys, firsts, lasts, word_columns, order, owners[:, order])

    def each(self, quality: Callable[[int, Block, Passage], int]) -> Ints:
        """A quality of each word's block or cell, given the block's number too; -1 where a reading lacks the word."""
        return np.array(
            [
                np.array([*(quality(at, reading.blocks[at], passage) for at, passage in reading.passages), -1])[own]
                for reading, own in zip(self.aligned.alignment.rows, self.owners, strict=True)
            ]
        )

    @cached_property
    def numbers(self) -> Ints:
        """The number of each word's block in the reading."""
        return self.each(lambda number, block, passage: number)

    @cached_property
    def votes(self) -> Floats:
        """Each reading's vote on structure. One that shows none abstains, and those of one finder share a vote."""
        aligned = self.aligned
        votes = aligned.shares * [row.has_structure for row in aligned.alignment.rows]
        votes[[row for row in range(len(votes)) if row not in aligned.voters]] = 0
        finders = [reading.blocks_by for reading in aligned.readings.values()]
        readers = Counter(finder for finder, vote in zip(finders, votes, strict=True) if vote)
        return np.array([1 / readers[by] if by and vote else vote for by, vote in zip(finders, votes, strict=True)])

    def spans_of(self, row: int) -> list[TextSpan]:
        """For each of a reading's passages, its first position and that after its last. (0, 0) if its text lost."""
        spans = np.zeros((len(self.aligned.alignment.rows[row].passages), 2), np.intp)
        held = self._without_strays(row, np.flatnonzero(self.owners[row] >= 0))
        spans[self.owners[row, held[::-1]], 0], spans[self.owners[row, held], 1] = held[::-1], held + 1
        return [(start, end) for start, end in spans.tolist()]

    def _without_strays(self, row: int, held: Ints) -> Ints:
        """A reading's positions, but for a cell's words that another block parts from the cell's first word.

        Such a word was paired with one far away, and would stretch its cell over all the rows between.
        """
        runs = np.diff(self.numbers[row, held], prepend=-1).astype(bool).cumsum()
        _, firsts, passages = np.unique(self.owners[row, held], return_index=True, return_inverse=True)
        return np.asarray(held[(runs == runs[firsts][passages]) | (self._places[0][row, held] < 0)])

    def text_at(self, start: int, end: int) -> str:
        """The words at some positions, without their formatting, to quote in a doubt."""
        words = self.order[start:end]
        return "".join(
            self.aligned.alignment.alphabet.write(self.keys[self.firsts[words.min()] : self.lasts[words.max()] + 1])
        )

    def own_blocks(self, row: int) -> tuple[Block, ...]:
        """A reading's blocks as they are, with the confidence that the other readings give them."""
        blocks, spans = self.aligned.alignment.rows[row].blocks, iter(self.spans_of(row))
        confidences = self.confidences(blocks, [[next(spans) for _ in block.passages] for block in blocks])
        return tuple(replace(b, structure_confidence=each) for b, each in zip(blocks, confidences, strict=True))

    def confidences(self, blocks: list[Block] | tuple[Block, ...], spans: list[list[TextSpan]]) -> list[float | None]:
        """How likely each block's kind and cells are right, given the positions of each of its passages.

        This is the share of the votes that agree, with half a vote added for each side (Jeffreys' estimate), since a
        few readers that agree may still all be wrong. It is unknown unless two readers have a view, or one
        states its own probability. Such a reader's vote counts by that probability, which also takes the place of the
        half votes. So a lone reader's probability comes through unchanged.
        """
        stated = self.each(lambda _, block, __: round(_STEPS * (block.structure_confidence or 0))).clip(0) / _STEPS
        if not blocks or (self.votes.sum() < 2 - 1e-9 and not stated.any()):
            return [None] * len(blocks)
        filled = [[span for span in own if span[0] < span[1]] or [(0, 0)] for own in spans]
        extents = np.array([(min(own)[0], max(own)[1]) for own in filled])
        kinds, ours = self.each(lambda _, block, __: _COMPARED_KINDS.get(block.kind, 0)), np.full(len(self.order), -2)
        for block, (start, end) in zip(blocks, extents.tolist(), strict=True):
            ours[start:end] = _COMPARED_KINDS.get(block.kind, 0)
        held = count_in(extents, kinds >= 0)
        agreement = count_in(extents, kinds == ours) / held.clip(1)
        for at, block in enumerate(blocks):
            if block.table:
                agreement[:, at] *= self._agreement_on_cells(list(zip(block.table.cells, spans[at], strict=True)))
        sums, counts = np.pad(stated.cumsum(axis=1), ((0, 0), (1, 0))), count_in(extents, stated > 0)
        own = np.where(counts > 0, (sums[:, extents[:, 1]] - sums[:, extents[:, 0]]) / counts.clip(1), 1)
        # A reader that has something else here, and is wrong, may be wrong in our way or in another.
        backing = self.votes @ (agreement * own + (1 - agreement) * (1 - own) / 2)
        voters, stating = self.votes @ (held > 0), self.votes @ (counts > 0)
        prior = 0.5 + self.votes @ ((counts > 0) * agreement * (own - 0.5)) / np.maximum(stating, 1e-9)
        chances = np.where(stating > 0, *(((backing + prior) / (voters + 1)).round(digits) for digits in (4, 3)))
        is_known = (voters > 2 - 1e-9) | (stating > 0)
        return [chance if known else None for chance, known in zip(chances.tolist(), is_known.tolist(), strict=True)]

    def _agreement_on_cells(self, cells: list[tuple[Cell, TextSpan]]) -> Floats:
        """For each reading, the share of the cells that it has whole, and between the same neighbours."""
        filled = [(cell, start, end - 1) for cell, (start, end) in cells if start < end]
        above, last_in_column = [], dict[int, int]()
        for at, (cell, _, _) in enumerate(filled):
            above.append(last_in_column.get(cell.column, at))
            last_in_column[cell.column] = at
        starts, ends = np.array([each[1:] for each in filled], np.intp).reshape(-1, 2).T
        owners, (rows, columns) = self.owners[:, starts], (each[:, starts] for each in self._places)
        is_right: Bools = (self.owners[:, ends] == owners) | (self.owners[:, ends] < 0)
        is_right &= (columns == columns[:, above]) | (owners[:, above] < 0)
        in_one_row = np.array([a[0].row == b[0].row for a, b in pairwise(filled)], bool)
        is_beside = (owners[:, 1:] != owners[:, :-1]) & ((rows[:, 1:] == rows[:, :-1]) == in_one_row)
        is_beside &= np.diff(self.numbers[:, starts]) == 0
        is_right[:, 1:] &= is_beside | (owners[:, :-1] < 0)
        return np.asarray((is_right & (owners >= 0)).sum(axis=1) / (owners >= 0).sum(axis=1).clip(1))

    @cached_property
    def _places(self) -> tuple[Ints, Ints]:
        """The row and the column of each word's cell."""
        return self.each(lambda _, __, own: getattr(own, "row", -1)), self.each(
            lambda _, __, own: getattr(own, "column", -1)
        )

    def in_another_cell(self) -> Bools:
        """For each word in the text's order, the readings that have more or fewer empty cells before it than most."""
        shifts = np.full(self.owners.shape, -1)
        for row in np.flatnonzero(self.aligned.can_vote).tolist():
            reading = self.aligned.alignment.rows[row]
            if any(block.table for block in reading.blocks):
                gaps = (gap for block in reading.blocks for gap in _empty_cells_before(block))
                for gap, (start, end) in zip(gaps, self.spans_of(row), strict=True):
                    if start < end:
                        shifts[row, self.order[start]] = gap
        words = np.flatnonzero((shifts > 0).any(axis=0))
        differs, own = np.zeros(shifts.shape, bool), shifts[:, words]
        backing = sum((own == row) & (row >= 0) for row in own)
        differs[:, words] = (own >= 0) & (own != own[np.argmax(backing, axis=0), np.arange(len(words))])
        return differs


def _empty_cells_before(block: Block) -> list[int]:
    """For each cell, how many columns right before it are empty in its row. -1 for a block that is no table."""
    if not block.table:
        return [-1]
    gaps, table = [], block.table.squeezed()
    for row in table.rows:
        # The local layout gives no cell where there is no text. Markup omits only what a merged cell above covers.
        filled_until = 0 if block.is_plain or not row else row[0].column
        for cell in row:
            gaps.append(cell.column - filled_until)
            filled_until = cell.column + cell.column_span if cell.spans else filled_until
    return gaps


def filled_forwards(values: Ints) -> Ints:
    """With each -1 replaced by the last value before it in its row."""
    known = np.maximum.accumulate(np.where(values >= 0, np.arange(values.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, known, axis=-1)
