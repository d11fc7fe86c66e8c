"""The string that every reading is aligned to: the most trusted one, with what it skipped put back."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Ints, stretches
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.fold import Folded

_BLOCK = 40
_SHORT_BLOCK = 10


def with_lines(leader: Folded, others: Sequence[Folded]) -> str:
    """Add each line that two others have, between lines that the leader has next to each other.

    Edit distance alone would take it for a misreading of the line that one of them skips in turn.
    """
    reference, readings = _lines(leader), [_lines(row) for row in others]
    places = {line: at for at, line in enumerate(reference)}
    slots: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for lines in readings:
        known = [(at, places[line]) for at, line in enumerate(lines) if line in places]
        for (start, before), (end, after) in pairwise([(-1, -1), *known, (len(lines), len(reference))]):
            for line in dict.fromkeys(lines[start + 1 : end]):
                slots[line].append((before, after))
    added: dict[int, str] = defaultdict(str)
    for line, bounds in slots.items():
        befores, afters = zip(*bounds, strict=True)
        if len(bounds) > 1 and min(afters) == max(befores) + 1:
            added[min(afters)] += line
    return "".join(added[at] + line for at, line in enumerate([*reference, chr(BLANK)]))


def with_blocks(reference: str, string: str, partners: Ints, others: Sequence[Folded]) -> str:
    """Add what `string` has and the reference lacks, if it is long or another reading has it too."""
    extras = stretches(partners < 0)
    for start, end in extras[extras[:, 1] - extras[:, 0] >= _SHORT_BLOCK][::-1].tolist():
        if end - start >= _BLOCK or any(string[start + 2 : end - 2] in other.string for other in others):
            reference = reference[: partners[end]] + string[start:end] + reference[partners[end] :]
    return reference


def _lines(reading: Folded) -> list[str]:
    """Each with the gap before it."""
    string = reading.string
    return [string[start:end] for start, end in pairwise(np.flatnonzero(reading.line_breaks).tolist())]
