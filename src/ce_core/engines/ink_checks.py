"""Comparing a line's tokens with its ink: where each word stands, and which ink the engine skipped.

Engines drop what they can't make out, and stay sure of the rest. If all of them drop the same word they agree, so
only the ink can show the loss.
"""

import math
import unicodedata
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from ce_core.engines.ink import Components
from ce_core.engines.lines import GUESS, LineBox, Token, text_of, words_of
from ce_core.model.text import ILLEGIBLE

# In line heights.
_LOWEST_LETTER, _TALLEST_LETTER = 0.3, 1.2  # lower components are dots, accents and rules
_SKIPPED_LETTERS, _SKIPPED_WORD = 0.25, 1.0  # the length of unexplained ink that counts as each

_LATIN_WORD = regex.compile(r"\p{P}*\p{Latin}\p{Ll}*\p{P}*")
_DOT_OR_ACCENT = regex.compile(r"[ij!?;:\p{M}]")


def boxes_of(pieces: list[list[Token]], line: LineBox, ink: Components) -> list[LineBox]:
    """A box for each of a line's `pieces_of`, all of one height. The engine's rough places are fitted to the ink."""
    if not pieces:
        return []
    if len(pieces) > 1 and (order := sorted(range(len(pieces)), key=lambda at: pieces[at][0].start)) != sorted(order):
        # Right-to-left words come in reading order, and not in the order in which they stand.
        fitted = boxes_of([pieces[at] for at in order], line, ink)
        return [fitted[at] for at in np.argsort(order).tolist()]
    along, below = line.locate(ink.x, ink.y)
    width, height = (ink.height, ink.width) if line.is_vertical else (ink.width, ink.height)
    rough = (np.array([(piece[0].start, piece[-1].end) for piece in pieces]) - 0.5) * line.length
    borders = np.concatenate([[-line.length / 2], (rough[:-1, 1] + rough[1:, 0]) / 2, [line.length / 2]])
    half_a_letter = 0.35 * line.height  # the recogniser marks a character's middle, not its edges
    starts = np.maximum(rough[:, 0] - half_a_letter, borders[:-1])
    ends = np.minimum(rough[:, 1] + half_a_letter, borders[1:])

    is_letter = (height > _LOWEST_LETTER * line.height) & (height < _TALLEST_LETTER * line.height)
    top, bottom = -0.4 * line.height, 0.4 * line.height
    if is_letter.any():
        top, bottom = float((below - height / 2)[is_letter].min()), float((below + height / 2)[is_letter].max())
    margin, boxes = 0.06 * line.height, []
    components = sorted(zip(along.tolist(), width.tolist(), strict=True))
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        near = components[bisect_left(components, (start,)) : bisect_left(components, (end, math.inf))]
        own = [(x, size) for x, size in near if size < end - start + line.height]
        if own and own[-1][0] - own[0][0] + max(size for _, size in own) > 0.6 * (end - start) - line.height / 2:
            start, end = min(x - size / 2 for x, size in own), max(x + size / 2 for x, size in own)
        part = line.part(start - margin, max(start, end) + margin)
        boxes.append(LineBox(*part.point(0.0, (top + bottom) / 2), part.length, bottom - top + 2 * margin, part.angle))
    return boxes


class CheckedLine(NamedTuple):
    """A line's tokens, the length of its ink in pixels, and how much of that length no sound token explains."""

    tokens: list[Token]
    ink: int
    unread: int


def checked_against_ink(line: LineBox, tokens: list[Token], components: Components) -> CheckedLine:
    """Insert `ILLEGIBLE` where a word was skipped, and doubt the neighbours of a few skipped letters."""
    ink = _ink_along(line, components)
    read = sorted((token for token in tokens if not token.text.isspace()), key=lambda token: token.start)
    tokens, unread = list(tokens), ink & _guessed(read, len(ink))
    reach = line.height / 2  # an engine may place a character this far from its ink
    beside_holes = set()
    for before, after in pairwise([None, *read, None]):
        start = before.end * line.length + reach if before else 0
        end = after.start * line.length - reach if after else line.length
        skipped = slice(int(start), max(0, int(end)))
        hole = ink[skipped].sum() / line.height
        if hole > _SKIPPED_WORD:
            at = tokens.index(after) if after else len(tokens)
            tokens[at:at] = [Token(text, 0, start / line.length, end / line.length) for text in (" ", ILLEGIBLE, " ")]
            unread[skipped] = ink[skipped]
        elif hole > _SKIPPED_LETTERS:
            beside_holes |= {before, after}
    tokens = [token.doubted() if token in beside_holes else token for token in tokens]
    return CheckedLine(tokens, int(ink.sum()), int(unread.sum()))


def _ink_along(line: LineBox, components: Components) -> NDArray[np.bool_]:
    """For each pixel along a line, whether a component of a letter's height stands there."""
    heights = components.height / line.height
    letters = components[(heights > _LOWEST_LETTER) & (heights < _TALLEST_LETTER)]
    middles = line.locate(letters.x, letters.y)[0] + line.length / 2
    ink = np.zeros(int(line.length) + 1, bool)
    for middle, width in zip(middles.tolist(), letters.width.tolist(), strict=True):
        ink[max(0, int(middle - width / 2)) : int(middle + width / 2)] = True
    return ink


def _guessed(read: list[Token], length: int) -> NDArray[np.bool_]:
    """For each pixel along a line, whether the nearest token is less probable than a guess."""
    borders = sorted((before.end + after.start) / 2 * length for before, after in pairwise(read))
    is_guess = np.array([token.probability < GUESS for token in read] or [False])
    return np.asarray(is_guess[np.searchsorted(borders, np.arange(length))])


class Unaccented(NamedTuple):
    """A word with more accents in its ink than in its text. An engine drops letters that its alphabet lacks.

    Attributes:
        lost_letters: The ink has more letters than the text, too.
    """

    tokens: list[Token]
    lost_letters: bool


def find_unaccented(line: LineBox, tokens: list[Token], ink: Components) -> list[Unaccented]:
    words = words_of(tokens)
    along, below = line.locate(ink.x, ink.y)
    is_letter = ink.height > _LOWEST_LETTER * line.height
    if not (words and is_letter.any()):
        return []
    # An accent is a small mark, larger than a speck, just above or below a letter.
    is_mark = ~is_letter & (np.minimum(ink.width, ink.height) >= 0.06 * line.height)
    is_in_line = np.abs(along[is_mark, None] - along[is_letter]) < ink.width[is_letter] / 2
    gap = np.abs(below[is_mark, None] - below[is_letter]) - (ink.height[is_mark, None] + ink.height[is_letter]) / 2
    is_accent = (is_in_line & (gap >= 0) & (gap < 0.2 * line.height)).any(axis=1)
    if np.count_nonzero(is_accent) == 0:
        return []

    order = np.argsort(along[is_letter])
    letters, widths = along[is_letter][order] / line.length + 0.5, ink.width[is_letter][order] / line.length
    blanks, middles = np.diff(letters) - (widths[:-1] + widths[1:]) / 2, (letters[:-1] + letters[1:]) / 2
    borders = [0.0]
    for before, after in pairwise(words):  # words part at the widest blank, since a lost letter may be on either side
        start, end = before[-1].start, after[0].end
        between = np.flatnonzero((middles > start) & (middles < end))
        borders.append(max(borders[-1], middles[between[blanks[between].argmax()]] if len(between) else start))
    accents = along[is_mark][is_accent] / line.length + 0.5
    counts = (np.bincount(np.searchsorted(borders[1:], at), minlength=len(words)).tolist() for at in (letters, accents))
    found = []
    for word, inked, accented in zip(words, *counts, strict=True):
        text = text_of(word)
        if _LATIN_WORD.fullmatch(text) and accented > len(_DOT_OR_ACCENT.findall(unicodedata.normalize("NFD", text))):
            found.append(Unaccented(word, inked > len(text)))
    return found


def is_another_language(unaccented: list[Unaccented], word_count: int) -> bool:
    """Specks pass for accents on a word here and there, but not on a fifth of a page's words."""
    return sum(word.lost_letters for word in unaccented) >= 3 and 5 * len(unaccented) >= word_count
