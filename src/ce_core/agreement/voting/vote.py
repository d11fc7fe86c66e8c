"""The weighted vote in each column of an alignment."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, Ints, count_in, stretches
from ce_core.agreement.folding.alphabet import BLANK, NOTHING
from ce_core.agreement.folding.fold import USUAL_PROBABILITY
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.features import candidates
from ce_core.model.reading import Outcome

_AFTER_A_LOOP = 0.7
_ASTRAY, _WHEN_ASTRAY = 32, 0.01  # how many graphemes before its loop a model may go wrong, and its weight there
_FOR_A_STRAY_CAPITAL = 0.6
_STYLE = 1e-4  # of a vote: settles which of several equivalent glyphs is written, and nothing else


class Tally(NamedTuple):
    """For each column, the row that won, and how sure its win was: 1 unopposed, 0.5 or less without a majority."""

    winners: Ints
    support_share: Floats


def vote(aligned: AlignedReadings, learned: Mapping[str, float]) -> Tally:
    """A gap can win, and the row listed first wins a tie. `learned` weighs the features of a profile."""
    keys, glyphs = aligned.alignment.keys, aligned.alignment.glyphs
    contested = np.flatnonzero((glyphs != glyphs[0]).any(axis=0))
    keys, glyphs = keys[:, contested], glyphs[:, contested]
    weights = vote_weights(aligned, contested)
    support = _backing(keys, weights * aligned.weights[:, None])
    heads = _backing(keys, weights * aligned.shares[:, None])
    if learned:
        support = heads = _learned_support(aligned, contested, support, learned)
    score = np.where(weights > 0, support + _STYLE * _backing(glyphs, weights * aligned.weights[:, None]), -1)
    best = np.where(weights.any(axis=0), score.round(9).argmax(axis=0), aligned.ranking[0])

    winners, support_share = np.full(aligned.alignment.width, aligned.ranking[0]), np.ones(aligned.alignment.width)
    winners[contested], support_share[contested] = best, heads[best, np.arange(len(best))]
    _restore_displaced(aligned, winners, support_share)
    return Tally(winners, support_share)


def _restore_displaced(aligned: AlignedReadings, winners: Ints, support_share: Floats) -> None:
    """A word that most rows have, each in another place, loses everywhere. Put it back where the best row has it."""
    alignment = aligned.alignment
    is_empty = alignment.keys[winners, np.arange(alignment.width)] == NOTHING
    places: dict[tuple[str, int], list[tuple[int, Ints]]] = defaultdict(list)
    for row in filter(aligned.can_vote.__getitem__, aligned.ranking):
        reading, columns, seen = alignment.rows[row], alignment.columns[row], Counter[str]()
        words = stretches(reading.keys != BLANK)
        for start, end in words[count_in(words, ~is_empty[columns]) == 0].tolist():
            word = reading.string[start:end]
            seen[word] += 1
            places[word, seen[word]].append((row, columns[start - 1 : end + 1]))
    for found in places.values():
        if sum(aligned.shares[row] for row, _ in found) * 2 > aligned.shares[aligned.can_vote].sum():
            row, columns = found[0]
            columns = columns[is_empty[columns]]
            winners[columns], support_share[columns] = row, 0.5


def tally_for_row(aligned: AlignedReadings, row: int) -> Tally:
    """The tally if one row has its way everywhere."""
    heads = _backing(aligned.alignment.keys, aligned.covers * aligned.shares[:, None])
    return Tally(np.full(aligned.alignment.width, row), np.where(aligned.covers[row], heads[row], 1))


def plain_support(aligned: AlignedReadings, columns: Ints) -> Floats:
    """The share of the weighted vote behind each row's key; 0 where the row has no vote."""
    weights = vote_weights(aligned, columns)
    return _backing(aligned.alignment.keys[:, columns], weights * aligned.weights[:, None]) * (weights > 0)


def vote_weights(aligned: AlignedReadings, columns: Ints) -> Floats:
    """How much of its weight each row puts on each column."""
    own = np.full((len(aligned.names), 1), USUAL_PROBABILITY)
    if aligned.has_probabilities:
        own = np.nan_to_num(aligned.alignment.probabilities[:, columns], nan=USUAL_PROBABILITY)
    overall = _certainty(np.array([row.mean_probability for row in aligned.alignment.rows])) * aligned.can_vote
    weights: Floats = _certainty(own) * overall[:, None] * aligned.covers[:, columns]
    if looping := [row for row, reading in enumerate(aligned.readings.values()) if reading.outcome is Outcome.LOOPING]:
        weights[looping] *= np.where(_astray_together(aligned, looping, columns), _WHEN_ASTRAY, _AFTER_A_LOOP)
    weights[_stray_capitals(aligned)[:, columns]] *= _FOR_A_STRAY_CAPITAL
    return weights


def _astray_together(aligned: AlignedReadings, looping: list[int], columns: Ints) -> Bools:
    """Where two rows are about to loop. Their agreement there must not outvote a sound reading."""
    starts = np.array([aligned.alignment.columns[row][-_ASTRAY:][0] for row in looping], np.intp)
    is_astray = (columns >= starts[:, None]) & aligned.covers[looping][:, columns]
    return np.asarray(is_astray & (is_astray.sum(axis=0) > 1))


def _stray_capitals(aligned: AlignedReadings) -> Bools:
    """Where a row ends a word of small letters with a capital, as in "always" read "alwayS"."""
    alignment = aligned.alignment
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


def _learned_support(aligned: AlignedReadings, columns: Ints, support: Floats, learned: Mapping[str, float]) -> Floats:
    result = support.copy()
    for at, options in candidates(aligned, columns, plain_support(aligned, columns)):
        scores = np.array(
            [sum(learned.get(feature, 0) * size for feature, size in o.features.items()) for o in options]
        )
        chances = np.exp(scores - scores.max())
        for option, chance in zip(options, chances / chances.sum(), strict=True):
            result[option.rows, at] = chance
    return result
