"""Accents on the page that a reading lacks. An engine drops the letters that its alphabet does not have."""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from ce_core.engines.layout.components import Components
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Floats
from ce_core.engines.recognition.view import Token, text_of, words_of

_LOWEST_LETTER, _SMALLEST_ACCENT, _FARTHEST_ACCENT = 0.28, 0.06, 0.2  # in line heights
_LATIN_WORD = regex.compile(r"\p{P}*\p{Latin}\p{Ll}*\p{P}*")
_DOTTED = regex.compile(r"[ij!?;:\p{M}]")
_FEWEST_WORDS, _FOREIGN_SHARE = 3, 0.2


class Unaccented(NamedTuple):
    """A word with more accents in its ink than in its text, and whether it has more letters there too."""

    tokens: list[Token]
    lost_letters: bool


def find_unaccented(box: LineBox, tokens: list[Token], inside: Components) -> list[Unaccented]:
    """`inside` is the ink that the line holds."""
    words = words_of(tokens)
    along, below = box.locate(inside.x, inside.y)
    is_letter = inside.height > _LOWEST_LETTER * box.height
    if not (words and is_letter.any()):
        return []
    is_mark = ~is_letter & (np.minimum(inside.width, inside.height) >= _SMALLEST_ACCENT * box.height)
    over = np.abs(along[is_mark, None] - along[is_letter]) < inside.width[is_letter] / 2
    gap = (
        np.abs(below[is_mark, None] - below[is_letter]) - (inside.height[is_mark, None] + inside.height[is_letter]) / 2
    )
    is_accent = (over & (gap >= 0) & (gap < _FARTHEST_ACCENT * box.height)).any(axis=1)

    order = np.argsort(along[is_letter])
    letters, widths = along[is_letter][order] / box.length + 0.5, inside.width[is_letter][order] / box.length
    blanks, middles = np.diff(letters) - (widths[:-1] + widths[1:]) / 2, (letters[:-1] + letters[1:]) / 2
    borders = [0.0]
    for before, after in pairwise(words):  # at the widest blank, since a lost letter may stand on either side of it
        start, end = before[-1].start, after[0].end
        between = np.flatnonzero((middles > start) & (middles < end))
        borders.append(max(borders[-1], middles[between[blanks[between].argmax()]] if len(between) else start))
    accents = along[is_mark][is_accent] / box.length + 0.5
    found = []
    for word, inked, accented in zip(words, *(_counts(each, borders) for each in (letters, accents)), strict=True):
        text = text_of(word)
        if _LATIN_WORD.fullmatch(text) and accented > len(_DOTTED.findall(unicodedata.normalize("NFD", text))):
            found.append(Unaccented(word, inked > len(text)))
    return found


def is_another_language(unaccented: list[Unaccented], words: int) -> bool:
    """Specks pass for accents here and there, but not on so many words."""
    lost = sum(word.lost_letters for word in unaccented)
    return lost >= _FEWEST_WORDS and len(unaccented) >= _FOREIGN_SHARE * words


def _counts(places: Floats, borders: list[float]) -> list[int]:
    """How many of the places lie after each border, and before the next."""
    counts: list[int] = np.bincount(np.searchsorted(borders[1:], places), minlength=len(borders)).tolist()
    return counts
