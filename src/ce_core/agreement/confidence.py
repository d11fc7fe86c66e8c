"""The chance that a word is right: a logistic function of signals. A profile holds its own weight for each."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ce_core.agreement.alphabet import BLANK, Bools, Floats
from ce_core.agreement.ballot import Ballot
from ce_core.agreement.draft import Draft
from ce_core.agreement.families import family
from ce_core.agreement.testimony import Dissent, Testimony, count_in
from ce_core.agreement.vote import Tally

DEFAULT_WEIGHTS = {"base": 3.0, "disputed": -1.5, "letters": -2.0, "digits": -3.0}
_NEARBY = 5  # words on either side


class Evidence(NamedTuple):
    """What is known about each word. `ceilings` are limits that no weights may lift a confidence over."""

    signals: dict[str, Floats]
    ceilings: Floats


def confidences(evidence: Evidence, weights: Mapping[str, float]) -> Floats:
    log_odds = sum(weights[name] * signal for name, signal in evidence.signals.items() if name in weights)
    chances: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -9, 9)))
    return np.where(evidence.ceilings < 1, np.minimum(chances, evidence.ceilings), chances)


def gather(ballot: Ballot, tally: Tally, draft: Draft, testimony: Testimony, *, detailed: bool) -> Evidence:
    """`detailed` adds the signals that only a profile can weigh: who dissents, and on which characters."""
    alphabet, dissent, territories = ballot.alignment.alphabet, testimony.dissent, testimony.territories
    votes = testimony.witnesses * ballot.shares[:, None]
    disputed = (dissent != Dissent.NONE).any(axis=0)
    backers = (votes * (dissent == Dissent.NONE)).sum(axis=0)
    sureness = _lowest(tally.sureness, testimony)
    words = [
        draft.text[s:e]
        for s, e in zip(draft.starts[testimony.firsts].tolist(), draft.ends[testimony.lasts].tolist(), strict=True)
    ]
    agreed = Counter(word for word, doubt in zip(words, disputed.tolist(), strict=True) if not doubt)

    def share(rows: Bools) -> Floats:
        result: Floats = (votes * rows).sum(axis=0) / votes.sum(axis=0).clip(1e-9)
        return result

    def has(glyphs: Bools) -> Bools:
        return count_in(territories, glyphs[draft.keys]) > 0

    is_number = has(alphabet.having(str.isdigit))
    own = ballot.alignment.probabilities
    own = np.where(ballot.alignment.keys == draft.keys, own, np.nan)
    known = ~np.isnan(own)
    doubt_mean = np.where(known.any(axis=0), np.nansum(own, axis=0) / known.sum(axis=0).clip(1), 1)
    low = _lowest(doubt_mean, testimony)
    hy = draft.keys[testimony.lasts] == alphabet.number("-")
    signals = {
        "base": np.ones(len(words)),
        "disputed": disputed,
        **{kind.name.lower(): share(dissent == kind) for kind in Dissent if kind},
        "anyletters": (dissent >= Dissent.LETTERS).any(axis=0),
        "unseen": backers == 0,
        "backers": np.log(backers.clip(1)),
        "closeness": 1 - sureness,
        "columns": np.log1p(count_in(territories, tally.sureness < 0.999)),
        "page delta": np.full(len(words), ballot.delta**0.5),
        "page disputes": np.full(len(words), disputed.sum() / (len(words) + 20)),
        "disputes nearby": _nearby(disputed, _NEARBY),
        "disputes adjacent": _nearby(disputed, 1),
        "length": np.log(count_in(territories, draft.keys > BLANK)),
        "number": is_number,
        "no letters": ~has(alphabet.having(str.isalnum)),
        "broken": hy | np.roll(hy, 1),
        "agreed elsewhere": np.array(
            [agreed[word] > 1 - doubt for word, doubt in zip(words, disputed.tolist(), strict=True)]
        ),
        "engine doubt": np.sqrt(1 - low),
        "engine doubt log": np.log1p(100 * (1 - low)),
        "edge": (np.arange(len(words)) < 2) | (np.arange(len(words))[::-1] < 2),
    }
    if detailed:
        for name, row in zip(ballot.names, dissent, strict=True):
            signals[f"dissent of {family(name)}"] = signals.get(f"dissent of {family(name)}", 0) | (row > 0)
        for key in np.unique(draft.keys[draft.keys > BLANK]).tolist():
            signals[f"has {alphabet.glyphs[key]}"] = count_in(territories, draft.keys == key) > 0
        for key in np.unique(draft.keys[testimony.lasts]).tolist():
            signals[f"ends in {alphabet.glyphs[key]}"] = draft.keys[testimony.lasts] == key
    ceilings = np.ones(len(words))
    ceilings[(sureness <= 0.5 + 1e-9) | (testimony.witnesses.sum(axis=0) < 2) | (is_number & (backers == 0))] = 0.5
    return Evidence({name: signal.astype(float) for name, signal in signals.items()}, ceilings)


def _lowest(values: Floats, testimony: Testimony) -> Floats:
    lowest: Floats = np.minimum.reduceat(values, testimony.territories.ravel())[::2]
    return lowest


def _nearby(marks: Bools, reach: int) -> Floats:
    return (np.convolve(marks, np.ones(2 * reach + 1))[reach:-reach] - marks) / (2 * reach)
