"""The features of each candidate in a disputed column. A profile holds a weight for each, under its name."""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Floats, Ints
from ce_core.agreement.families import family
from ce_core.agreement.folding.alphabet import NOTHING
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.support import PASSAGE

PLAIN_VOTE = "plain vote"
_EDGE = 24  # columns; page numbers, running heads and catchwords stand within them


class Candidate(NamedTuple):
    key: int
    rows: list[int]
    features: dict[str, float]


def candidates(aligned: AlignedReadings, columns: Ints, support: Floats) -> Iterator[tuple[int, list[Candidate]]]:
    """For each of `columns` where keys differ: its place among them, and the candidates there."""
    keys, glyphs = aligned.alignment.keys, aligned.alignment.alphabet.glyphs
    readers = [family(name) for name in aligned.names]
    before, after = _neighbours(keys)
    lengths = aligned.gap_lengths.max(axis=0)
    for at, (column, seen, backing) in enumerate(
        zip(columns.tolist(), keys[:, columns].T.tolist(), support.T.tolist(), strict=True)
    ):
        rows_by_key: dict[int, list[int]] = {}
        for row, key in enumerate(seen):
            if backing[row]:
                rows_by_key.setdefault(key, []).append(row)
        if len(rows_by_key) < 2:
            continue
        zone = "top" if column < _EDGE else "bottom" if column >= keys.shape[1] - _EDGE else "body"
        size = min(int(lengths[column]).bit_length(), 8)
        options = []
        for key, rows in rows_by_key.items():
            backers = sorted({readers[row] for row in rows})
            # Readers that err together count for less than their sum.
            features = [*(f"read by {reader}" for reader in backers), f"read only by {' & '.join(backers)}"]
            if key == NOTHING:
                features += [f"omitted at {zone}", f"omitted {size}", f"omitted {size} at {zone}"]
                features += [f"omitted {size} by {reader}" for reader in backers]
            if lengths[column] < PASSAGE:
                rivals = [glyphs[other] for other in rows_by_key if other != key]
                left, right = glyphs[before[rows[0], column]], glyphs[after[rows[0], column]]
                features += _confusions(left, glyphs[key], right, rivals, backers)
            else:
                features = [f"{feature}, in a passage" for feature in features]
            options.append(Candidate(key, rows, dict.fromkeys(features, 1.0) | {PLAIN_VOTE: log(backing[rows[0]])}))
        yield at, options


def _confusions(left: str, glyph: str, right: str, rivals: list[str], backers: list[str]) -> list[str]:
    return [
        f"[{glyph}]",
        f"{left}[{glyph}]",
        f"[{glyph}]{right}",
        f"{left}[{glyph}]{right}",
        *(f"[{glyph}] by {reader}" for reader in backers),
        *(f"[{glyph}] over [{rival}]" for rival in rivals),
        *(f"[{glyph}] over [{rival}] by {reader}" for rival in rivals for reader in backers),
    ]


def _neighbours(keys: Ints) -> tuple[Ints, Ints]:
    """Each row's own key before and after each column."""
    places = np.arange(keys.shape[1])
    last = np.maximum.accumulate(np.where(keys != NOTHING, places, 0), axis=1)
    next_ = np.minimum.accumulate(np.where(keys != NOTHING, places, places[-1])[:, ::-1], axis=1)[:, ::-1]
    return np.take_along_axis(keys, np.roll(last, 1, axis=1), 1), np.take_along_axis(
        keys, np.roll(next_, -1, axis=1), 1
    )
