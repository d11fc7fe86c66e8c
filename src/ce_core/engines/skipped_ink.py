"""Ink in a line that an engine passed over. Engines skip what they can't make out, and are sure of the rest."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.engines.layout.components import Components
from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token
from ce_core.model.text import ILLEGIBLE

# In line heights.
_LETTER_HEIGHTS = (0.3, 1.2)  # lower components are dots, leaders and rules
_REACH = 0.5  # how far from its ink an engine may place a character
_SHORT_HOLE, _LONG_HOLE = 0.25, 1.0
_GUESS = 0.5  # a token less probable than this does not account for its ink


class CheckedLine(NamedTuple):
    """A line's tokens, the length of its ink, and how much of that they leave unexplained."""

    tokens: list[Token]
    ink: int
    unread: int


def doubted(token: Token) -> Token:
    return token._replace(probability=min(token.probability, _GUESS))


def checked_against_ink(box: LineBox, tokens: list[Token], components: Components) -> CheckedLine:
    """Put a sign among the tokens where much ink was skipped, and doubt its neighbours where a little was."""
    ink = _ink_along(box, components)
    read = sorted((token for token in tokens if not token.text.isspace()), key=lambda token: token.start)
    tokens, unread, reach = list(tokens), ink & _guessed(read, len(ink)), _REACH * box.height
    beside_holes = set()
    for before, after in pairwise([None, *read, None]):
        start = before.end * box.length + reach if before else 0
        end = after.start * box.length - reach if after else box.length
        skipped = slice(int(start), max(0, int(end)))
        hole = ink[skipped].sum() / box.height
        if hole > _LONG_HOLE:
            at = tokens.index(after) if after else len(tokens)
            tokens[at:at] = [Token(text, 0, start / box.length, end / box.length) for text in (" ", ILLEGIBLE, " ")]
            unread[skipped] = ink[skipped]
        elif hole > _SHORT_HOLE:
            beside_holes |= {before, after}
    tokens = [doubted(token) if token in beside_holes else token for token in tokens]
    return CheckedLine(tokens, int(ink.sum()), int(unread.sum()))


def _ink_along(box: LineBox, components: Components) -> NDArray[np.bool_]:
    """For each point along a line, whether something of a letter's height stands there."""
    low, high = (share * box.height for share in _LETTER_HEIGHTS)
    letters = components[(components.height > low) & (components.height < high)]
    middles = box.locate(letters.x, letters.y)[0] + box.length / 2
    ink = np.zeros(int(box.length) + 1, bool)
    for middle, width in zip(middles.tolist(), letters.width.tolist(), strict=True):
        ink[max(0, int(middle - width / 2)) : int(middle + width / 2)] = True
    return ink


def _guessed(read: list[Token], length: int) -> NDArray[np.bool_]:
    """For each point along a line, whether the nearest token is a mere guess."""
    borders = sorted((before.end + after.start) / 2 * length for before, after in pairwise(read))
    is_guess = np.array([token.probability < _GUESS for token in read] or [False])
    return np.asarray(is_guess[np.searchsorted(borders, np.arange(length))])
