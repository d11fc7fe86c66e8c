"""Where each word of a line stands. An engine says roughly where, and the ink exactly."""

import math
from bisect import bisect_left
from itertools import pairwise

import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token, words_of
from ce_core.model.text import UNSPACED

# In line heights.
_REACH = 0.35  # from where an engine places a character to the edge of its ink
_MARGIN = 0.06
_LOWEST_LETTER = 0.3


def pieces_of(tokens: list[Token]) -> list[list[Token]]:
    """The words. In scripts without blanks, each token is one."""
    pieces: list[list[Token]] = []
    for word in words_of(tokens):
        pieces.append(word[:1])
        for before, token in pairwise(word):
            if UNSPACED.match(before.text) or UNSPACED.match(token.text):
                pieces.append([])
            pieces[-1].append(token)
    return pieces


def boxes_of(pieces: list[list[Token]], line: LineBox, ink: Components) -> list[LineBox]:
    """A box for each piece, all of one height. `ink` is what the line holds."""
    if not pieces:
        return []
    along, below = line.locate(ink.x, ink.y)
    width, height = (ink.height, ink.width) if line.is_vertical else (ink.width, ink.height)
    rough = (np.array([(piece[0].start, piece[-1].end) for piece in pieces]) - 0.5) * line.length
    borders = np.concatenate([[-line.length / 2], (rough[:-1, 1] + rough[1:, 0]) / 2, [line.length / 2]])
    starts = np.maximum(rough[:, 0] - _REACH * line.height, borders[:-1])
    ends = np.minimum(rough[:, 1] + _REACH * line.height, borders[1:])

    is_letter = (height > _LOWEST_LETTER * line.height) & (height < 1.2 * line.height)
    top, bottom = -0.4 * line.height, 0.4 * line.height
    if is_letter.any():
        top, bottom = float((below - height / 2)[is_letter].min()), float((below + height / 2)[is_letter].max())
    margin, drop, boxes = _MARGIN * line.height, (top + bottom) / 2, []
    components = sorted(zip(along.tolist(), width.tolist(), strict=True))
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        near = components[bisect_left(components, (start,)) : bisect_left(components, (end, math.inf))]
        own = [(x, size) for x, size in near if size < end - start + line.height]
        if own and own[-1][0] - own[0][0] + max(size for _, size in own) > 0.6 * (end - start) - line.height / 2:
            start, end = min(x - size / 2 for x, size in own), max(x + size / 2 for x, size in own)
        part = line.part(start - margin, max(start, end) + margin)
        x, y = part.x - drop * math.sin(part.angle), part.y + drop * math.cos(part.angle)
        boxes.append(LineBox(x, y, part.length, bottom - top + 2 * margin, part.angle))
    return boxes
