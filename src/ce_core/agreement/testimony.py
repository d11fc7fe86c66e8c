"""The words of a draft, and what each reading has in their place."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from ce_core.agreement.alphabet import BLANK, NOTHING, UNSPACED, Alphabet, Bools, Ints
from ce_core.agreement.ballot import Ballot
from ce_core.agreement.draft import Draft
from ce_core.model.consensus import Alternative

_NUMBER = re.compile(r"(?:-(?=\d))?\d(?:[.,:/]?\d)*")
_NOT_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


class Dissent(IntEnum):
    """How a reading differs on a word."""

    NONE = 0
    SPACING = 1
    BESIDE = 2  # it has the word, and more next to it
    PUNCTUATION = 3
    LETTERS = 4
    DIGITS = 5
    MISSING = 6


@dataclass(frozen=True, kw_only=True)
class Testimony:
    """Arrays have a column for each word, and a row for each reading.

    Attributes:
        firsts: The first column of the alignment that each word has.
        lasts: The last.
        territories: Each word's `[start, end]` of columns, with what lost the vote around it.
        witnesses: Whether the reading covers the place of the word.
    """

    firsts: Ints
    lasts: Ints
    territories: Ints
    witnesses: Bools
    dissent: NDArray[np.int8]
    alternatives: dict[int, tuple[Alternative, ...]]

    @classmethod
    def of(cls, ballot: Ballot, draft: Draft) -> Self:
        alignment = ballot.alignment
        unspaced = alignment.alphabet.having(UNSPACED.match)
        firsts, lasts, territories = find_words(draft.keys, alignment.alphabet)
        witnesses = ballot.present[:, lasts]
        differs = (alignment.keys != draft.keys) & ballot.present
        # A gap is in dispute where a row has none between two words; beside an unspaced script that means nothing.
        gapless = differs & (draft.keys == BLANK) & (alignment.keys == NOTHING)
        touching = gapless[:, territories[:, 0] - 1] | gapless[:, territories[:, 1]]
        dissent = np.where(touching & ~unspaced[draft.keys[firsts]], Dissent.SPACING, Dissent.NONE).astype(np.int8)

        keys = alignment.alphabet.write(draft.keys)
        seen: dict[int, dict[str, list[str]]] = {}
        for row, name in enumerate(ballot.names):
            disputed = np.flatnonzero(count_in(territories, differs[row]) * witnesses[row])
            if not len(disputed):
                continue
            their_keys, glyphs = (alignment.alphabet.write(each[row]) for each in (alignment.keys, alignment.glyphs))
            for word, (start, end) in zip(disputed.tolist(), territories[disputed].tolist(), strict=True):
                ours, theirs = "".join(keys[start:end]), "".join(their_keys[start:end]).strip()
                dissent[row, word] = _kind(ours, theirs, ballot.task == "answer") or dissent[row, word]
                if dissent[row, word] and theirs != ours:
                    written = (
                        " " if k == " " else g for k, g in zip(their_keys[start:end], glyphs[start:end], strict=True)
                    )
                    seen.setdefault(word, {}).setdefault("".join(written).strip(), []).append(name)
        alternatives = {
            word: tuple(Alternative(text, tuple(names)) for text, names in options.items())
            for word, options in seen.items()
        }
        return cls(
            firsts=firsts,
            lasts=lasts,
            territories=territories,
            witnesses=witnesses,
            dissent=dissent * witnesses,
            alternatives=alternatives,
        )


def count_in(territories: Ints, marks: Bools) -> Ints:
    """How many of each word's columns are marked."""
    running = np.append(0, np.cumsum(marks))
    counts: Ints = running[territories[:, 1]] - running[territories[:, 0]]
    return counts


def find_words(keys: Ints, alphabet: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Each word's first and last column, and its territory."""
    unspaced = alphabet.having(UNSPACED.match)
    written = np.flatnonzero(keys != NOTHING)
    is_gap, alone = keys[written] == BLANK, unspaced[keys[written]]
    parted = is_gap | alone
    begins = np.flatnonzero(~is_gap & (alone | np.roll(parted, 1)))
    ends = np.flatnonzero(~is_gap & (alone | np.roll(parted, -1)))
    stops = np.where(is_gap[ends + 1], written[ends + 1], written[ends] + 1)
    return written[begins], written[ends], np.column_stack([written[begins - 1] + 1, stops])


def _kind(ours: str, theirs: str, any_case: bool) -> Dissent:
    if any_case:
        ours, theirs = ours.casefold(), theirs.casefold()
    if theirs == ours:
        return Dissent.NONE
    if not theirs:
        return Dissent.MISSING
    if theirs.replace(" ", "") == ours:
        return Dissent.SPACING
    if _NUMBER.findall(ours) != _NUMBER.findall(theirs):
        return Dissent.DIGITS
    if ours in theirs.split():
        return Dissent.BESIDE
    return Dissent.PUNCTUATION if _NOT_LETTER.sub("", ours) == _NOT_LETTER.sub("", theirs) else Dissent.LETTERS
