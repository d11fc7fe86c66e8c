"""Mending the winners of the columns, so that the merged text consists of words that the readers wrote.

A vote in each column can splice a word that no reader saw, and such a word is rarely right. It can also lose a word
that most readers have, where the readers put it in different places. Here a word is a run of
letters and digits. Every mend gives a whole stretch of columns to one row, between places where no word is cut.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ce_core.agreement.aligning.anchors import span_hashes
from ce_core.agreement.arrays import Bools, Floats, Ints, any_in, count_in, lengths, rolled, stretches
from ce_core.agreement.folding.alphabet import NOTHING, is_letter, is_spaced_letter
from ce_core.agreement.voting.aligned import AlignedReadings

_FOR_A_FAMILIAR_WORD = 0.3  # of the whole vote in one column


class Support(NamedTuple):
    """The share of the vote behind each row, in the `columns` where the rows differ."""

    columns: Ints
    shares: Floats

    def gains(self, rows: list[int], winners: Ints, spans: Ints) -> Floats:
        """How much more support each row has than the winners, in each of its own `[start, end]` of columns."""
        won = self.shares[winners[self.columns], np.arange(len(self.columns))]
        running = np.zeros((len(rows), len(self.columns) + 1))
        running[:, 1:] = (self.shares[rows] - won).cumsum(axis=1)
        at_edges = running[np.arange(len(rows))[:, None, None], self.columns.searchsorted(spans)]
        return at_edges[..., 1] - at_edges[..., 0]


class _Words(NamedTuple):
    """The words of a row of keys.

    Attributes:
        places: Each word's `[start, end]` of columns.
        numbers: An id for each word. Words that are spelled alike have the same id.
        follows_a_letter: For each column, whether the last character before it is a letter.
        opens_with_a_letter: For each column, whether the first character at or after it is a letter.
    """

    keys: Ints
    places: Ints
    numbers: Ints
    follows_a_letter: Bools
    opens_with_a_letter: Bools

    @classmethod
    def of(cls, keys: Ints, letters: Bools) -> "_Words":
        """The words, each with its hash as its id. `letters` says of each key whether it is part of words."""
        columns, holes = (keys != NOTHING).nonzero()[0], (keys == NOTHING).nonzero()[0]
        written, opens = keys[columns], letters[keys]
        is_a_letter, closes, upcoming = opens[columns], opens.copy(), holes - np.arange(len(holes))
        opens[holes], closes[holes] = is_a_letter[upcoming], is_a_letter[upcoming - 1]
        bounds = stretches(is_a_letter)
        places = columns[bounds]
        places[:, 1] = columns[bounds[:, 1] - 1] + 1
        return cls(keys, places, span_hashes(written, bounds), rolled(closes, 1), opens)

    def tally(self, spans: Ints) -> Ints:
        """How many words start in each `[start, end]` of columns."""
        return lengths(self.places[:, 0].searchsorted(spans))

    def share_of(self, is_wanted: Bools, spans: Ints) -> Floats:
        """For each `[start, end]` of columns, the share of its words whose number is wanted; 0 if it has none."""
        words = self.places[:, 0].searchsorted(spans)
        return np.asarray(count_in(words, is_wanted[self.numbers]) / np.maximum(1, lengths(words)))

    def sized(self, span: Ints) -> list[tuple[int, int]]:
        """The number and the length of each word in a `[start, end]` of columns."""
        own = slice(*self.places[:, 0].searchsorted(span))
        sizes = (int(np.count_nonzero(self.keys[start:end])) for start, end in self.places[own].tolist())
        return list(zip(self.numbers[own].tolist(), sizes, strict=True))


@dataclass
class _Voters:
    """The voting rows, most trusted first. They are laid end to end, so that one pass finds the words of all."""

    aligned: AlignedReadings
    letters: Bools

    def __post_init__(self) -> None:
        self.keys, self.shares = (
            self.aligned.alignment.keys[self.aligned.voters],
            self.aligned.shares[self.aligned.voters],
        )
        self.offsets = np.arange(len(self.keys))[:, None] * self.aligned.alignment.width
        words = _Words.of(self.keys.ravel(), self.letters)
        self._hashes, numbers = np.unique(words.numbers, return_inverse=True)
        self.words = words._replace(numbers=numbers)
        self.splice = len(self._hashes)  # the number of every word that no voter has

    @cached_property
    def counts(self) -> Ints:
        """At `[voter, number]`, how often a voter has a word."""
        voters, size = self.words.places[:, 0] // self.aligned.alignment.width, self.splice + 1
        return np.bincount(voters * size + self.words.numbers, minlength=len(self.keys) * size).reshape(-1, size)

    def are_most(self, agree: Bools) -> Bools:
        return np.asarray(2 * self.shares @ agree > self.shares.sum() + 1e-9)

    def words_won(self, winners: Ints) -> _Words:
        words = _Words.of(self.aligned.alignment.keys[winners, np.arange(len(winners))], self.letters)
        order, numbers = words.numbers.argsort(), np.empty_like(words.numbers)
        numbers[order] = self._hashes.searchsorted(words.numbers[order])  # sorted needles are found much faster
        is_known = np.append(self._hashes, 0)[numbers] == words.numbers
        return words._replace(numbers=np.where(is_known, numbers, self.splice))

    def cuts(self, ours: _Words) -> Bools:
        """For each voter, the columns before which it can take over from `ours`, without cutting or joining words."""
        before, after = self.words.follows_a_letter, self.words.opens_with_a_letter
        before, after = before.reshape(self.keys.shape), after.reshape(self.keys.shape)
        return ~((before | ours.follows_a_letter) & (after | ours.opens_with_a_letter))


def mend_words(aligned: AlignedReadings, winners: Ints, support: Support, *, may_replace: bool) -> None:
    """Change `winners` in place."""
    # In a script without blanks a character is a word, so nothing there is a splice. But a clause can still be lost.
    spaced, letters = (aligned.alignment.alphabet.having(each) for each in (is_spaced_letter, is_letter))
    voters = _Voters(aligned, spaced)
    is_changed = _settle_open_words(voters, ours := voters.words_won(winners), winners, support)
    if not np.array_equal(spaced, letters):
        voters, is_changed = _Voters(aligned, letters), True
    _restore_words(voters, voters.words_won(winners) if is_changed else ours, winners, may_replace)


def _settle_open_words(voters: _Voters, ours: _Words, winners: Ints, support: Support) -> bool:
    """Give each word without a majority to the row whose own word there has most support. A splice never stays.

    A word that most readers have somewhere on the page is more likely right, so that counts as support too.
    Returns whether any winner changed.
    """
    aligned, rows = voters.aligned, voters.aligned.voters
    has_it = ~any_in(ours.places, voters.keys != ours.keys)
    covers, is_splice = aligned.covers[rows][:, ours.places[:, 1] - 1], ours.numbers == voters.splice
    is_open = is_splice | (2 * voters.shares @ has_it <= voters.shares @ covers)
    if not is_open.any():
        return False

    # Each voter offers its own text, from the last cut before an open word to the first cut after it.
    cuts, (starts, ends) = np.flatnonzero(voters.cuts(ours)), ours.places[is_open].T[:, None] + voters.offsets
    offers = cuts[np.stack([cuts.searchsorted(starts, "right") - 1, cuts.searchsorted(ends)], axis=2)].reshape(-1, 2)
    columns = offers % aligned.alignment.width
    is_familiar = voters.are_most(voters.counts > 0)
    more_familiar = voters.words.share_of(is_familiar, offers) - ours.share_of(is_familiar, columns)
    has_digit = np.logical_or.reduce(aligned.alignment.alphabet.having(str.isdigit)[voters.keys])
    # Familiarity only decides between two spellings. Numbers, and the words of a long insertion, recur by chance.
    is_a_spelling = (count_in(columns, has_digit) == 0) & (abs(voters.words.tally(offers) - ours.tally(columns)) <= 1)
    spans, bonus = columns.reshape(len(rows), -1, 2), _FOR_A_FAMILIAR_WORD * is_a_spelling * more_familiar
    gains = support.gains(rows, winners, spans) + bonus.reshape(starts.shape)
    gains = np.where(covers[:, is_open], gains.round(6), -np.inf)
    taken = np.flatnonzero((gains.max(axis=0) > 0) | is_splice[is_open])
    best = gains.argmax(axis=0)[taken]
    for voter, span in zip(best.tolist(), spans[best, taken].tolist(), strict=True):
        winners[slice(*span)] = rows[voter]
    return len(taken) > 0


def _restore_words(voters: _Voters, ours: _Words, winners: Ints, may_replace: bool) -> None:
    """Put back the words that most readings have more often than the winners do, where the best row has them.

    They take the place of nothing or, if `may_replace`, of words that only a minority has there.
    """
    counts = voters.counts
    held_by_most = (counts * voters.are_most(counts >= counts[:, None])).max(axis=0)
    spare = np.bincount(ours.numbers, minlength=voters.splice + 1) - held_by_most  # negative for a lost word
    is_changed = False
    for voter, row in enumerate(voters.aligned.voters):
        if not counts[voter, spare < 0].any():
            continue
        ours = voters.words_won(winners) if is_changed else ours
        spans, offset, is_changed = _differences(voters, voter, ours), voters.offsets[voter], False
        for span in spans[voters.words.share_of(spare < 0, spans + offset) > 0]:
            old, new, columns = ours.sized(span), voters.words.sized(span + offset), slice(*span)
            if old and (
                not may_replace or voters.are_most((voters.keys[:, columns] == ours.keys[columns]).all(axis=1))
            ):
                continue
            change, sizes = Counter(word for word, _ in new), dict(old + new)
            change.subtract(word for word, _ in old)
            gain = sum(
                sizes[word] * (min(spare[word] + more, 0) - min(spare[word], 0)) for word, more in change.items()
            )
            if 2 * gain > max(sum(size for _, size in side) for side in (old, new)):  # most letters are in lost words
                spare[list(change)] += list(change.values())
                winners[columns], is_changed = row, True


def _differences(voters: _Voters, voter: int, ours: _Words) -> Ints:
    """The stretches of whole words in which a voter differs from `ours`, cut at the voter's line breaks."""
    alignment, row = voters.aligned.alignment, voters.aligned.voters[voter]
    cuts = np.flatnonzero(voters.cuts(ours)[voter])
    is_other = (voters.keys[voter] != ours.keys) & voters.aligned.covers[row]
    differs = np.logical_or.reduceat(is_other, cuts)[:-1]
    is_break = np.zeros(alignment.width, bool)
    is_break[alignment.columns[row][alignment.rows[row].line_breaks]] = True
    is_edge = np.append(differs, False) != np.append(False, differs)
    edges = np.flatnonzero(is_edge | is_break[cuts])
    return np.column_stack([cuts[edges[:-1]], cuts[edges[1:]]])[differs[edges[:-1]]]
