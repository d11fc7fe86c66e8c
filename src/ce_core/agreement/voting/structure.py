"""The vote on structure: where each block ends, its kind, and its level. `tables.py` votes on the tables first."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in
from ce_core.agreement.voting.aligned_blocks import AlignedBlocks, filled_forwards
from ce_core.agreement.voting.tables import vote_on_tables
from ce_core.model.blocks import Block, BlockKind
from ce_core.model.doubts import Cause, Doubt

_KINDS: tuple[BlockKind, ...] = get_args(BlockKind)
_LEVELS = np.arange(1, 7)
_LAST_RESORT = 1e-4  # of a vote, for evidence that decides only where there is no other
_FOR_OMITTING = 0.5  # of a vote: a reading that leaves a line out does not take it for a heading


def vote_on_structure(
    read: AlignedBlocks, is_glued: Bools, unwanted: Collection[str]
) -> tuple[list[Block], list[Doubt]]:
    """The blocks in order, with spans that count positions; and remarks on the disputed ones.

    Args:
        is_glued: Between each two positions, whether no block may end there, as within a formula.
        unwanted: The kinds of markup that a profile leaves out.
    """
    if not len(read.order):
        return [], []
    tables, doubts = ([], []) if "table" in unwanted else vote_on_tables(read)
    # Readings that abstain still part the paragraphs if all do. The reading that is listed first wins a tie.
    votes = (read.votes + _LAST_RESORT * read.aligned.can_vote) * (1 - 1e-6 * np.arange(len(read.votes)))
    table_at = np.full(len(read.order), -1)
    for number, table in enumerate(tables):
        table_at[table.start : table.end] = number
    ends = np.flatnonzero((_block_ends(read, votes) & ~is_glued) | (np.diff(table_at) != 0)) + 1
    spans = np.array([*pairwise([0, *ends.tolist(), len(table_at)])])
    prose, disputed = _typed(read, spans[table_at[spans[:, 0]] < 0], votes, unwanted)
    blocks = sorted([*tables, *_with_voted_levels(read, prose, votes)], key=lambda block: block.start)
    confidences = read.confidences(blocks, [[(each.start, each.end) for each in b.passages] for b in blocks])
    is_plain = read.aligned.is_plain
    doubts += [Doubt(Cause.DISPUTED_HEADING, words=tuple(dict.fromkeys(disputed)), holds=False)] * bool(disputed)
    scored = zip(blocks, confidences, strict=True)
    return [replace(block, structure_confidence=each, is_plain=is_plain) for block, each in scored], doubts


def _block_ends(read: AlignedBlocks, votes: Floats) -> Bools:
    """Between each two positions, whether most of the readings that have both words start a new block, or a new row.

    Where no reading has both, the nearest words that each has decide.
    """
    is_held = read.owners >= 0
    lines = read.each(lambda number, block, own: number * (1 + len(read.order)) + getattr(own, "row", 0))
    before, after = filled_forwards(lines)[:, :-1], filled_forwards(lines[:, ::-1])[:, ::-1][:, 1:]
    weights = votes[:, None] * np.where(is_held[:, :-1] & is_held[:, 1:], 1, _LAST_RESORT**2)
    return np.asarray((weights * np.where(before == after, -1, 1)).sum(axis=0) > 0)


def _typed(read: AlignedBlocks, spans: Ints, votes: Floats, unwanted: Collection[str]) -> tuple[list[Block], list[str]]:
    """A block for each span, of the kind that most readings give its words; and the text of disputed headings."""
    rows = read.aligned.alignment.rows
    as_prose = {"table", *unwanted, *["item"] * ("bullet" in unwanted)}
    kinds = read.each(lambda _, block, __: _KINDS.index("paragraph" if block.kind in as_prose else block.kind))
    offered = sorted({0, *np.unique(kinds[kinds >= 0]).tolist()})
    counts = np.array([count_in(spans, kinds == kind) for kind in offered])  # by kind, reading and span
    omitted = count_in(spans, (kinds < 0) & read.aligned.covers[:, read.lasts[read.order]])
    backing = votes @ counts
    backing[0] += _FOR_OMITTING * votes @ omitted
    blocks, disputed = [], []
    for at, ((start, end), won) in enumerate(zip(spans.tolist(), backing.argmax(axis=0).tolist(), strict=True)):
        block = Block(kind=_KINDS[offered[won]], spans=((start, end),))
        if won:
            theirs = Counter[Block]()
            for row in np.flatnonzero(counts[won, :, at]).tolist():
                own = rows[row].blocks[read.numbers[row, start + (kinds[row, start:end] == offered[won]).argmax()]]
                theirs[replace(block, level=own.level, label=own.label, look=own.look)] += votes[row]
            [(block, _)] = theirs.most_common(1)
        blocks.append(block)
    if (heading := _KINDS.index("heading")) in offered:
        held, marked = counts.sum(axis=0)[read.votes > 0], counts[offered.index(heading)][read.votes > 0]
        is_disputed = (2 * marked > held).any(axis=0) & (2 * marked < held).any(axis=0)
        disputed = [read.text_at(*span) for span in spans[is_disputed].tolist()]
    return blocks, disputed


def _with_voted_levels(read: AlignedBlocks, blocks: list[Block], votes: Floats) -> Iterator[Block]:
    """The blocks, with the headings at the levels that agree best with the readings.

    Readers count depth from different levels. So the vote is on each step, deeper, level or higher, from one heading to
    the next, and the Viterbi algorithm finds the best outline. The readers' own levels only settle ties.
    """
    yield from (block for block in blocks if block.kind != "heading")
    if not (headings := [block for block in blocks if block.kind == "heading"]):
        return
    written = read.each(lambda _, block, __: block.level * (block.kind == "heading")).clip(0)
    levels = np.array([written[:, each.start : each.end].max(axis=1) for each in headings])  # 0 for no heading
    tie_break = 0.01 / len(headings)  # so small that all of them together weigh less than one step
    own_costs = tie_break * (np.abs(levels[:, None] - _LEVELS[:, None]) * (levels > 0)[:, None]) @ votes.round(3)
    steps, costs, came_from = np.sign(_LEVELS - _LEVELS[:, None]), own_costs[0], []
    for (before, after), own_cost in zip(pairwise(levels), own_costs[1:], strict=True):
        on_the_step = votes.round(3) * (before > 0) * (after > 0)
        totals = costs[:, None] + np.abs(steps[..., None] - np.sign(after - before)) @ on_the_step
        came_from.append(totals.argmin(axis=0))
        costs = totals.min(axis=0) + own_cost
    path = [costs.argmin()]
    for previous in reversed(came_from):
        path.append(previous[path[-1]])
    yield from (replace(each, level=level) for each, level in zip(headings, _LEVELS[path[::-1]].tolist(), strict=True))
