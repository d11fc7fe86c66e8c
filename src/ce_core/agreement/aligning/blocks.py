"""Putting a reading's blocks in another reading's order."""

from itertools import pairwise

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.aligning.anchors import BLOCK, GRAM, Passage, in_order, shared_passages
from ce_core.agreement.arrays import Ints, as_numbers, as_string
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.fold import Folded

_LINE_SHARE = 0.7
_LINE_BREAK_BONUS = 4
_BROKEN = regex.compile(r"[.!?]\p{P}? \p{Ll}|\p{Ll}[-=¬] \P{Ll}")


def in_order_of(model: str, reading: Folded, passages: list[Passage] | None = None) -> Folded:
    """`reading`, with its blocks where `model` has them. Their shared `passages` may be known already."""
    passages = shared_passages(model, reading.string) if passages is None else passages
    settled = {int(passage.theirs[0]) for passage in in_order(passages)}
    passages = [passage for passage in passages if passage.theirs[0] in settled or _is_block(passage, reading)]
    if len(passages) == len(settled):
        return reading

    ranks = np.argsort(np.argsort([passage.ours[0] for passage in passages])).tolist()
    seams, block_ranks = [0], [ranks[0]]
    for (before, after), (rank, next_rank) in zip(pairwise(passages), pairwise(ranks), strict=True):
        if next_rank != rank + 1 and (seam := _seam(before, after, model, reading)) > seams[-1]:
            seams.append(seam)
            block_ranks.append(next_rank)
    seams.append(len(reading.keys) - 1)

    blocks = [np.arange(start + 1, end) for start, end in pairwise(seams)]
    parts = [[0]] + [np.append(blocks[at], seam) for at, seam in zip(np.argsort(block_ranks), seams[1:], strict=True)]
    order = np.concatenate(parts)
    moved, unmoved = (
        Levenshtein.distance(model, s, score_hint=64) for s in (as_string(reading.keys[order]), reading.string)
    )
    return reading.reordered(order) if moved < unmoved else reading


def broken_sentences(reading: Folded) -> int:
    """Signs of blocks out of order: a small letter after a full stop, or a capital after a hyphen."""
    return len(_BROKEN.findall(reading.plain))


def _is_block(passage: Passage, reading: Folded) -> bool:
    """Two amounts that changed places are a misreading. So a block is long, or fills its lines and has words."""
    start, end = int(passage.theirs[0]), int(passage.theirs[-1]) + GRAM
    if end - start >= BLOCK:
        return True
    breaks = np.flatnonzero(reading.line_breaks)
    first, last = breaks[breaks <= start + GRAM // 2][-1], breaks[breaks >= end - GRAM // 2][0]
    letters = sum(map(str.isalpha, reading.text[reading.starts[start] : reading.ends[end - 1]]))
    return bool(end - start >= _LINE_SHARE * (last - first) and letters * 3 >= end - start)


def _seam(before: Passage, after: Passage, model: str, reading: Folded) -> int:
    """The gap between two passages where one stops matching and the other starts; 0 if there is no gap."""
    window = np.arange(before.theirs[-1], min(after.theirs[0] + GRAM, len(reading.keys) - 1))
    keys, model_keys = reading.keys[window], as_numbers(model)

    def matches(shift: int) -> Ints:
        return np.cumsum(keys == model_keys.take(window + shift, mode="clip"))

    gain = matches(before.ours[-1] - before.theirs[-1]) - matches(after.ours[0] - after.theirs[0])
    gain += _LINE_BREAK_BONUS * reading.line_breaks[window]
    gaps = np.flatnonzero((keys == BLANK) & (reading.line_breaks | ~reading.in_table)[window])  # a row moves whole
    return int(window[gaps[gain[gaps].argmax()]]) if len(gaps) else 0
