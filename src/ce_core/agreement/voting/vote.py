"""The weighted vote in each column of an alignment."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in, stretches
from ce_core.agreement.folding.alphabet import BLANK, NOTHING
from ce_core.agreement.folding.fold import USUAL_PROBABILITY
from ce_core.agreement.voting.ballot import Ballot
from ce_core.agreement.voting.clues import candidates
from ce_core.model.reading import Outcome

_AFTER_A_LOOP = 0.7
_FOR_A_STRAY_CAPITAL = 0.6
_STYLE = 1e-4  # of a vote: settles which of several equivalent glyphs is written, and nothing else


class Tally(NamedTuple):
    """For each column, the row that won, and how sure its win was: 1 unopposed, 0.5 or less without a majority."""

    winners: Ints
    sureness: Floats


def vote(ballot: Ballot, learned: Mapping[str, float]) -> Tally:
    """A gap can win, and the row listed first wins a tie. `learned` weighs the clues of a profile."""
    keys, glyphs = ballot.alignment.keys, ballot.alignment.glyphs
    contested = np.flatnonzero((glyphs != glyphs[0]).any(axis=0))
    keys, glyphs = keys[:, contested], glyphs[:, contested]
    say = _say(ballot, contested)
    support = _backing(keys, say * ballot.weights[:, None])
    heads = _backing(keys, say * ballot.shares[:, None])
    if learned:
        support = heads = _learned_support(ballot, contested, support, learned)
    score = np.where(say > 0, support + _STYLE * _backing(glyphs, say * ballot.weights[:, None]), -1)
    best = np.where(say.any(axis=0), score.round(9).argmax(axis=0), ballot.ranking[0])

    winners, sureness = np.full(ballot.alignment.width, ballot.ranking[0]), np.ones(ballot.alignment.width)
    winners[contested], sureness[contested] = best, heads[best, np.arange(len(best))]
    _restore_displaced(ballot, winners, sureness)
    return Tally(winners, sureness)


def _restore_displaced(ballot: Ballot, winners: Ints, sureness: Floats) -> None:
    """A word that most rows have, each in another place, loses everywhere. Put it back where the best row has it."""
    alignment = ballot.alignment
    is_empty = alignment.keys[winners, np.arange(alignment.width)] == NOTHING
    places: dict[tuple[str, int], list[tuple[int, Ints]]] = defaultdict(list)
    for row in filter(ballot.aligned.__getitem__, ballot.ranking):
        reading, columns, seen = alignment.rows[row], alignment.columns[row], Counter[str]()
        words = stretches(reading.keys != BLANK)
        for start, end in words[count_in(words, ~is_empty[columns]) == 0].tolist():
            word = reading.string[start:end]
            seen[word] += 1
            places[word, seen[word]].append((row, columns[start - 1 : end + 1]))
    for found in places.values():
        if sum(ballot.shares[row] for row, _ in found) * 2 > ballot.shares[ballot.aligned].sum():
            row, columns = found[0]
            columns = columns[is_empty[columns]]
            winners[columns], sureness[columns] = row, 0.5


def uphold(ballot: Ballot, row: int) -> Tally:
    """The tally if one row has its way everywhere."""
    heads = _backing(ballot.alignment.keys, ballot.present * ballot.shares[:, None])
    return Tally(np.full(ballot.alignment.width, row), np.where(ballot.present[row], heads[row], 1))


def plain_support(ballot: Ballot, columns: Ints) -> Floats:
    """The share of the weighted vote behind each row's key; 0 where the row has no say."""
    say = _say(ballot, columns)
    return _backing(ballot.alignment.keys[:, columns], say * ballot.weights[:, None]) * (say > 0)


def _say(ballot: Ballot, columns: Ints) -> Floats:
    """How much of its weight each row puts on each column."""
    own = np.nan_to_num(ballot.alignment.probabilities[:, columns], nan=USUAL_PROBABILITY)
    overall = _certainty(np.array([row.assurance for row in ballot.alignment.rows])) * ballot.aligned
    say: Floats = _certainty(own) * overall[:, None] * ballot.present[:, columns]
    say[[reading.outcome is Outcome.LOOPING for reading in ballot.readings.values()]] *= _AFTER_A_LOOP
    say[_stray_capitals(ballot)[:, columns]] *= _FOR_A_STRAY_CAPITAL
    return say


def _stray_capitals(ballot: Ballot) -> Bools:
    """Where a row ends a word of small letters with a capital, as in "always" read "alwayS"."""
    alignment = ballot.alignment
    is_small, is_capital = alignment.alphabet.having(str.islower), alignment.alphabet.having(str.isupper)
    strays = np.zeros(alignment.keys.shape, bool)
    for marks, row, columns in zip(strays, alignment.rows, alignment.columns, strict=True):
        small, capital = is_small[row.keys], is_capital[row.keys]
        marks[columns[2:-1]] = small[:-3] & small[1:-2] & capital[2:-1] & ~(small | capital)[3:]
    return strays


def _certainty(probabilities: Floats) -> Floats:
    """From 99% to 90% is a longer step than from 60% to 50%."""
    certainty: Floats = -np.log1p(-probabilities.clip(0.3, 0.995))
    return certainty


def _backing(choices: Ints, votes: Floats) -> Floats:
    """For each row and column, the share of the votes that went to the same choice."""
    backing = sum((choices == choice) * cast for choice, cast in zip(choices, votes, strict=True))
    shares: Floats = backing / votes.sum(axis=0).clip(1e-12)
    return shares


def _learned_support(ballot: Ballot, columns: Ints, support: Floats, learned: Mapping[str, float]) -> Floats:
    result = support.copy()
    for at, options in candidates(ballot, columns, plain_support(ballot, columns)):
        scores = np.array([sum(learned.get(clue, 0) * size for clue, size in o.clues.items()) for o in options])
        chances = np.exp(scores - scores.max())
        for option, chance in zip(options, chances / chances.sum(), strict=True):
            result[option.rows, at] = chance
    return result
