"""What an engine read in each line, as one `Reading`, checked against the ink."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.model.reading import Outcome, Reading, Span, Usage
from ce_core.readers.local.box import Box
from ce_core.readers.local.layout import Layout
from ce_core.readers.local.marks import Marks
from ce_core.readers.local.view import Piece

FREE_CALL = Usage.of_call(0, 0)
ILLEGIBLE = "\N{REPLACEMENT CHARACTER}"
# In line heights.
_LETTER_HEIGHTS = (0.3, 1.2)  # lower marks are dots, leaders and rules
_REACH = 0.5  # how far from its ink an engine may place a character
_SHORT_HOLE, _LONG_HOLE = 0.25, 1.0
_GUESS = 0.5  # a piece less probable than this does not account for its ink


class _Line(NamedTuple):
    """A line's pieces, the length of its ink, and how much of that they leave unexplained."""

    pieces: list[Piece]
    ink: int
    unread: int


def assemble(layout: Layout, lines: Sequence[list[Piece]]) -> Reading:
    """Join the pieces read in each of `layout.boxes`: a row a line, and a blank line between paragraphs."""
    checked = {box: _checked(box, pieces, layout.marks) for box, pieces in zip(layout.boxes, lines, strict=True)}
    text, spans = "", []
    for paragraph in layout.paragraphs:
        gap = "\n\n"
        for row in paragraph:
            for piece in (piece for box in row for piece in [*checked[box].pieces, Piece(" ", 1, 0, 0)]):
                if piece.text.isspace():
                    gap = gap or " "
                    continue
                text += (gap if text else "") + piece.text
                spans.append(Span(len(text) - len(piece.text), len(text), round(piece.probability, 3)))
                gap = ""
            gap = gap.strip(" ") or "\n"
    ink, unread = sum(line.ink for line in checked.values()), sum(line.unread for line in checked.values())
    coverage = round(max(0, 1 - unread / ink), 3) if ink else None
    if not text.replace(ILLEGIBLE, "").strip():
        return Reading(outcome=Outcome.EMPTY, reason="no legible text", usage=FREE_CALL, coverage=coverage)
    return Reading(text, usage=FREE_CALL, probabilities=tuple(spans), coverage=coverage)


def _checked(box: Box, pieces: list[Piece], marks: Marks) -> _Line:
    """Put a sign among the pieces where much ink was skipped, and doubt its neighbours where a little was.

    Engines pass over what they can't make out, and are sure of the rest. Left at that, all would agree.
    """
    ink = _ink_along(box, marks)
    read = sorted((piece for piece in pieces if not piece.text.isspace()), key=lambda piece: piece.start)
    pieces, unread, reach = list(pieces), ink & _guessed(read, len(ink)), _REACH * box.height
    beside_holes = set()
    for before, after in pairwise([None, *read, None]):
        start = before.end * box.length + reach if before else 0
        end = after.start * box.length - reach if after else box.length
        skipped = slice(int(start), max(0, int(end)))
        hole = ink[skipped].sum() / box.height
        if hole > _LONG_HOLE:
            at = pieces.index(after) if after else len(pieces)
            pieces[at:at] = [Piece(text, 0, 0, 0) for text in (" ", ILLEGIBLE, " ")]
            unread[skipped] = ink[skipped]
        elif hole > _SHORT_HOLE:
            beside_holes |= {before, after}
    pieces = [p._replace(probability=min(p.probability, _GUESS)) if p in beside_holes else p for p in pieces]
    return _Line(pieces, int(ink.sum()), int(unread.sum()))


def _ink_along(box: Box, marks: Marks) -> NDArray[np.bool_]:
    """For each point along a line, whether something of a letter's height stands there."""
    low, high = (share * box.height for share in _LETTER_HEIGHTS)
    letters = marks[(marks.height > low) & (marks.height < high)].inside(box)
    middles = box.locate(letters.x, letters.y)[0] + box.length / 2
    ink = np.zeros(int(box.length) + 1, bool)
    for middle, width in zip(middles.tolist(), letters.width.tolist(), strict=True):
        ink[max(0, int(middle - width / 2)) : int(middle + width / 2)] = True
    return ink


def _guessed(read: list[Piece], length: int) -> NDArray[np.bool_]:
    """For each point along a line, whether the nearest piece is a mere guess."""
    borders = sorted((before.end + after.start) / 2 * length for before, after in pairwise(read))
    is_guess = np.array([piece.probability < _GUESS for piece in read] or [False])
    return np.asarray(is_guess[np.searchsorted(borders, np.arange(length))])
