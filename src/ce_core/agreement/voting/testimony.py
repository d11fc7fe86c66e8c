"""The words of a draft, and what each reading has in their place."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from ce_core.agreement.arrays import Bools, Ints, count_in
from ce_core.agreement.folding.alphabet import BLANK, NOTHING, UNSPACED, Alphabet, is_letter
from ce_core.agreement.voting.ballot import Ballot
from ce_core.agreement.voting.draft import Draft
from ce_core.agreement.voting.tables import cell_shifts
from ce_core.model.consensus import Alternative

_NUMBER = re.compile(r"(?:-(?=\d))?\d(?:[.,:/]?\d)*")


class Dissent(IntEnum):
    """How a reading differs on a word."""

    NONE = 0
    SPACING = 1
    BESIDE = 2  # it has the word, and more next to it
    PUNCTUATION = 3
    LETTERS = 4
    DIGITS = 5
    MISSING = 6
    CELL = 7  # it has the word in another cell of the table


@dataclass(frozen=True, kw_only=True)
class Testimony:
    """Arrays have a column for each word, and a row for each reading.

    Attributes:
        starts: Where each word starts in the draft's text.
        territories: Each word's `[start, end]` of columns, with what lost the vote around it.
        witnesses: Whether the reading covers the place of the word.
    """

    words: list[str]
    starts: list[int]
    ends: list[int]
    territories: Ints
    witnesses: Bools
    dissent: Ints
    alternatives: dict[int, tuple[Alternative, ...]]

    @classmethod
    def of(cls, ballot: Ballot, draft: Draft) -> Self:
        alignment, alphabet = ballot.alignment, ballot.alignment.alphabet
        firsts, lasts, territories = find_words(draft.keys, alphabet)
        witnesses = ballot.present[:, lasts]
        differs = (alignment.keys != draft.keys) & ballot.present & ~alignment.idle
        dissent = np.where(_runs_together(ballot, draft, differs, territories), Dissent.SPACING, Dissent.NONE)

        dissent[_in_another_cell(ballot)[:, firsts]] = Dissent.CELL

        letters = alphabet.having(is_letter)
        seen: dict[int, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for row, name in enumerate(ballot.names):
            words = np.flatnonzero(count_in(territories, differs[row]) * witnesses[row])
            keys, spans = alignment.keys[row], territories[words]
            in_letters = count_in(spans, differs[row] & (letters[keys] | letters[draft.keys])).tolist()
            ours, theirs = alphabet.excerpts(draft.keys, spans), alphabet.excerpts(keys, spans)
            written = alphabet.excerpts(np.where(keys == BLANK, BLANK, alignment.glyphs[row]), spans)
            if ballot.task == "answer":
                ours, theirs = ([text.casefold().rstrip(".") for text in texts] for texts in (ours, theirs))
            kinds = list(map(_kind, ours, theirs, in_letters))
            dissent[row, words] = np.maximum(dissent[row, words], kinds)
            for word, text, kind in zip(words.tolist(), written, kinds, strict=True):
                if kind:
                    seen[word][text] = (*seen[word].get(text, ()), name)
        starts, ends = draft.starts[firsts].tolist(), draft.ends[lasts].tolist()
        return cls(
            words=[draft.text[start:end] for start, end in zip(starts, ends, strict=True)],
            starts=starts,
            ends=ends,
            territories=territories,
            witnesses=witnesses,
            dissent=dissent * witnesses,
            alternatives={word: tuple(map(Alternative, texts, texts.values())) for word, texts in seen.items()},
        )


def find_words(keys: Ints, alphabet: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Each word's first and last column, and its territory."""
    written = np.flatnonzero(keys != NOTHING)
    is_gap, alone = keys[written] == BLANK, alphabet.having(UNSPACED.match)[keys[written]]
    parted = is_gap | alone
    begins = np.flatnonzero(~is_gap & (alone | np.roll(parted, 1)))
    ends = np.flatnonzero(~is_gap & (alone | np.roll(parted, -1)))
    stops = np.where(is_gap[ends + 1], written[ends + 1], written[ends] + 1)
    return written[begins], written[ends], np.column_stack([written[begins - 1] + 1, stops])


def _runs_together(ballot: Ballot, draft: Draft, differs: Bools, territories: Ints) -> Bools:
    """Where a row has no gap between a word and its neighbour."""
    keys, gaps = ballot.alignment.keys, territories[:-1, 1]
    is_closed = differs[:, gaps] & (draft.keys[gaps] == BLANK)
    has_word = np.array([count_in(territories, row > BLANK) > 0 for row in keys])
    is_closed &= has_word[:, :-1] & has_word[:, 1:]
    joined = np.zeros_like(has_word)
    joined[:, :-1] |= is_closed
    joined[:, 1:] |= is_closed
    return joined


def _in_another_cell(ballot: Ballot) -> Bools:
    """Where a row has another number of empty cells before a cell than most rows have."""
    shifts = cell_shifts(ballot)
    cells = np.flatnonzero((shifts > 0).any(axis=0))
    differs, own = np.zeros(shifts.shape, bool), shifts[:, cells]
    backing = sum((own == row) & (row >= 0) for row in own)
    differs[:, cells] = (own >= 0) & (own != own[np.argmax(backing, axis=0), np.arange(len(cells))])
    return differs


def _kind(ours: str, theirs: str, in_letters: int) -> Dissent:
    if theirs == ours:
        return Dissent.NONE
    if not theirs:
        return Dissent.MISSING
    if not (ours + theirs).isalpha():
        if _NUMBER.findall(ours) != _NUMBER.findall(theirs):
            return Dissent.DIGITS
        if theirs.replace(" ", "") == ours:
            return Dissent.SPACING
        if ours in theirs.split():
            return Dissent.BESIDE
    return Dissent.LETTERS if in_letters else Dissent.PUNCTUATION
