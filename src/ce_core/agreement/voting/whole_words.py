"""Mending the winners of the columns, so that the merged text consists of words that the readers wrote.

A vote in each column can splice a word that no reader saw, and such a word is rarely right. It can also lose a word
that most readers have, where the readers put it in different places. Here a word is a run of
letters and digits. Every mend gives a whole stretch of columns to one row, between places where no word is cut.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in, stretches
from ce_core.agreement.folding.alphabet import NOTHING, as_spaced_string, is_letter, is_spaced_letter
from ce_core.agreement.voting.aligned import AlignedReadings


def replace_splices(aligned: AlignedReadings, winners: Ints, support: Floats) -> None:
    """Give each word that no reading has to the row whose own word there has most `support`, by row and column.

    In a script without blanks a character is a word, so nothing there is a splice.
    """
    alignment, columns = aligned.alignment, np.arange(aligned.alignment.width)
    letters, won = alignment.alphabet.having(is_spaced_letter), alignment.keys[winners, columns]
    seen = {word for row in alignment.rows for word in _words(_spelled(row.keys, letters))}
    spliced = [at for at, word in enumerate(_words(_spelled(won, letters))) if word not in seen]
    if not spliced:
        return
    written = np.flatnonzero(won != NOTHING)
    bounds = stretches(letters[won[written]])[spliced]
    firsts, lasts = written[bounds[:, 0]], written[bounds[:, 1] - 1]
    spans, losses = [], []
    for row in aligned.voters:
        cuts = _cuts(won, alignment.keys[row], letters)
        starts, ends = cuts[np.searchsorted(cuts, firsts, "right") - 1], cuts[np.searchsorted(cuts, lasts, "right")]
        lost = np.append(0, np.cumsum(support[winners, columns] - support[row]))
        spans.append(np.column_stack([starts, ends]))
        losses.append(np.where(aligned.covers[row, lasts], lost[ends] - lost[starts], np.inf).round(9))
    for at, best in enumerate(np.argmin(losses, axis=0).tolist()):
        winners[slice(*spans[best][at])] = aligned.voters[best]


def restore_words(aligned: AlignedReadings, winners: Ints, *, may_replace: bool) -> None:
    """Put back the words that most readings have more often than the winners do, where the best row has them.

    They take the place of nothing or, if `may_replace`, of words that only a minority has there.
    """
    alignment = aligned.alignment
    letters, won = alignment.alphabet.having(is_letter), alignment.keys[winners, np.arange(alignment.width)]
    spare, votes = _spare_counts(aligned, won, letters), aligned.shares[aligned.voters].sum()
    for row in aligned.voters:
        if not (lost := {word for word, count in spare.items() if count < 0}):
            return
        ours, theirs = _spelled(won, letters), _spelled(alignment.keys[row], letters)
        for span in _differences(aligned, won, row, letters):
            if lost.isdisjoint(new := _words(theirs[span])):
                continue
            old = _words(ours[span])
            if old and (
                not may_replace or 2 * aligned.shares @ (alignment.keys[:, span] == won[span]).all(axis=1) > votes
            ):
                continue
            change = Counter(new)
            change.subtract(old)
            gain = sum(len(word) * (min(spare[word] + more, 0) - min(spare[word], 0)) for word, more in change.items())
            if 2 * gain > max(sum(map(len, old)), sum(map(len, new))):  # most of the letters are in lost words
                spare.update(change)
                winners[span], won[span] = row, alignment.keys[row, span]


def _spare_counts(aligned: AlignedReadings, won: Ints, letters: Bools) -> Counter[str]:
    """For each word, how many more times the winners have it than most readings do. A lost word's is negative."""
    spare = Counter(_words(_spelled(won, letters)))
    bags = [Counter(_words(_spelled(aligned.alignment.rows[row].keys, letters))) for row in aligned.voters]
    words = list({word for bag in bags for word, _ in bag.items() - spare.items()})
    counts, shares = np.array([[bag[word] for word in words] for bag in bags], int), aligned.shares[aligned.voters]
    held_by_most = [own * (2 * shares @ (counts >= own) > shares.sum() + 1e-9) for own in counts]
    return Counter(
        {word: spare[word] - most for word, most in zip(words, np.max(held_by_most, axis=0).tolist(), strict=True)}
    )


def _differences(aligned: AlignedReadings, won: Ints, row: int, letters: Bools) -> Iterator[slice]:
    """The stretches of whole words in which a row differs from the winners, cut at the row's line breaks."""
    alignment = aligned.alignment
    cuts = _cuts(won, alignment.keys[row], letters)
    differs = count_in(np.column_stack([cuts[:-1], cuts[1:]]), (alignment.keys[row] != won) & aligned.covers[row]) > 0
    is_break = np.zeros(alignment.width, bool)
    is_break[alignment.columns[row][alignment.rows[row].line_breaks]] = True
    is_edge = np.append(differs, False) != np.append(False, differs)
    edges = np.flatnonzero(is_edge | is_break[cuts])
    return (slice(*span) for span, at in zip(pairwise(cuts[edges].tolist()), edges, strict=False) if differs[at])


def _cuts(ours: Ints, theirs: Ints, letters: Bools) -> Ints:
    """The columns before which two rows can take over from each other, without cutting a word or joining two."""
    before, after = np.zeros((2, len(ours)), bool)
    for keys in (ours, theirs):
        is_written = keys != NOTHING
        is_a_letter, upcoming = letters[keys[is_written]], np.cumsum(is_written) - is_written
        before |= is_a_letter[upcoming - 1]
        after |= is_a_letter[upcoming]
    return np.flatnonzero(~(before & after))


def _spelled(keys: Ints, letters: Bools) -> str:
    """A character for each column: NUL for nothing, and a space for whatever is no letter."""
    return as_spaced_string(keys, letters[keys] | (keys == NOTHING))


def _words(spelled: str) -> list[str]:
    return spelled.replace("\0", "").split()
