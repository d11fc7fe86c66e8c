"""Mending the winners of the columns, so that the merged text consists of words that the readers wrote.

A vote in each column can splice a word that no reader saw, and such a word is rarely right. It can also lose a word
that most readers have, where the readers put it in different places. Here a word is a run of
letters and digits. Every mend gives a whole stretch of columns to one row, between places where no word is cut.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import compress, pairwise

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in, stretches
from ce_core.agreement.folding.alphabet import NOTHING, as_spaced_string, is_letter, is_spaced_letter
from ce_core.agreement.voting.aligned import AlignedReadings

_FOR_A_FAMILIAR_WORD = 0.3  # of the whole vote in one column


def mend_words(aligned: AlignedReadings, winners: Ints, support: Floats, *, may_replace: bool) -> None:
    """Change `winners` in place. `support` is the share of the vote behind each row in each column."""
    alphabet, rows = aligned.alignment.alphabet, [aligned.alignment.rows[row] for row in aligned.voters]

    def counts(letters: Bools) -> list[Counter[str]]:
        return [Counter(_words(_spelled(row.keys, letters))) for row in rows]

    # In a script without blanks a character is a word, so nothing there is a splice. But a clause can still be lost.
    spaced, letters = alphabet.having(is_spaced_letter), alphabet.having(is_letter)
    _settle_open_words(aligned, winners, support, spaced, bags := counts(spaced))
    _restore_words(aligned, winners, letters, bags if np.array_equal(spaced, letters) else counts(letters), may_replace)


def _settle_open_words(
    aligned: AlignedReadings, winners: Ints, support: Floats, letters: Bools, bags: list[Counter[str]]
) -> None:
    """Give each word without a majority to the row whose own word there has most support. A splice never stays.

    A word that most readers have somewhere on the page is more likely right, so that counts as support too.
    """
    alignment, columns, rows = aligned.alignment, np.arange(aligned.alignment.width), aligned.voters
    won, shares = alignment.keys[winners, columns], aligned.shares[rows]
    ours, written = _spelled(won, letters), np.flatnonzero(won != NOTHING)
    words, bounds = _words(ours), stretches(letters[won[written]])
    places = np.column_stack([written[bounds[:, 0]], written[bounds[:, 1] - 1] + 1])
    has_it = [count_in(places, alignment.keys[row] != won) == 0 for row in rows]
    is_open = 2 * shares @ has_it <= shares @ aligned.covers[rows][:, places[:, 1] - 1]
    if splices := set(words).difference(*bags):
        is_open |= [word in splices for word in words]
    if not is_open.any():
        return

    places, best_support = places[is_open], support[winners, columns]
    has_digit = alignment.alphabet.having(str.isdigit)[alignment.keys].any(axis=0)
    familiarity = partial(_familiarity, bags, (shares / shares.sum()).tolist())
    spans, gains = [], []
    for row in rows:
        cuts, theirs = _cuts(won, alignment.keys[row], letters), _spelled(alignment.keys[row], letters)
        starts, ends = cuts[np.searchsorted(cuts, places[:, 0], "right") - 1], cuts[np.searchsorted(cuts, places[:, 1])]
        spans.append(np.column_stack([starts, ends]))
        running = np.append(0, np.cumsum(support[row] - best_support))
        more_familiar = [familiarity(theirs[at:end]) - familiarity(ours[at:end]) for at, end in spans[-1].tolist()]
        is_text = count_in(spans[-1], has_digit) == 0  # a number may recur by chance
        gain = running[ends] - running[starts] + _FOR_A_FAMILIAR_WORD * is_text * more_familiar
        gains.append(np.where(aligned.covers[row, places[:, 1] - 1], gain, -np.inf).round(9))
    for at, (best, word) in enumerate(zip(np.argmax(gains, axis=0).tolist(), compress(words, is_open), strict=True)):
        if gains[best][at] > 0 or word in splices:
            winners[slice(*spans[best][at])] = rows[best]


def _familiarity(bags: list[Counter[str]], shares: list[float], spelled: str) -> float:
    """The share of a stretch's words that most readers have somewhere. The readers' `shares` add up to 1."""
    words = _words(spelled)
    backing = (sum(share for share, bag in zip(shares, bags, strict=True) if word in bag) for word in words)
    return sum(each > 0.5 + 1e-9 for each in backing) / max(1, len(words))


def _restore_words(
    aligned: AlignedReadings, winners: Ints, letters: Bools, bags: list[Counter[str]], may_replace: bool
) -> None:
    """Put back the words that most readings have more often than the winners do, where the best row has them.

    They take the place of nothing or, if `may_replace`, of words that only a minority has there.
    """
    alignment = aligned.alignment
    won, shares = alignment.keys[winners, np.arange(alignment.width)], aligned.shares[aligned.voters]
    spare, votes = _spare_counts(Counter(_words(_spelled(won, letters))), bags, shares), shares.sum()
    for row, bag in zip(aligned.voters, bags, strict=True):
        if not (lost := {word for word, count in spare.items() if count < 0 and word in bag}):
            continue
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


def _spare_counts(ours: Counter[str], bags: list[Counter[str]], shares: Floats) -> Counter[str]:
    """For each word, how many more times the winners have it than most readings do. A lost word's is negative."""
    # Only a word that two readings have more often than the winners can be lost.
    more = Counter(word for bag in bags for word, count in bag.items() if count > ours.get(word, 0))
    if not (words := [word for word, readings in more.items() if readings > 1]):
        return Counter()
    counts = np.array([[bag[word] for word in words] for bag in bags])
    held_by_most = np.max([own * (2 * shares @ (counts >= own) > shares.sum() + 1e-9) for own in counts], axis=0)
    return Counter({word: ours[word] - most for word, most in zip(words, held_by_most.tolist(), strict=True)})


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
