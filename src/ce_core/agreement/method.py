"""Readings in, verdict out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from ce_core.agreement.comparison import Comparison
from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import fold
from ce_core.agreement.options import MergeMode, Metric, Options
from ce_core.agreement.screening.screen import Screened, screen, unscreened
from ce_core.agreement.semantic import Embed
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.confidence import gather_evidence
from ce_core.agreement.voting.merged_text import MergedText, verbatim, write
from ce_core.agreement.voting.vote import Tally, tally_for_row, vote
from ce_core.agreement.voting.words import WordComparison, find_words
from ce_core.model.consensus import Consensus, Task, Word
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading
from ce_core.storage.profile import Profile

Readings = Mapping[str, str | Reading] | Sequence[str | Reading]

_CHECKED = "\0"  # the name of a text that is being verified, among its references


@dataclass(frozen=True, kw_only=True)
class Method(Options):
    """What can be done with a set of options."""

    def consensus(self, given: Readings) -> Consensus:
        readings, texts = self.screen(given)
        if len(texts) < 2:
            return self._unchecked(next(iter(texts.values()), ""), readings)
        comparison = Comparison(self, texts, readings)
        aligned = comparison.aligned(comparison.ranking(self.profile))
        for name in np.array(aligned.names, object)[aligned.stopped_early]:
            readings[name] = replace(readings[name], outcome=Outcome.TRUNCATED, reason="stopped early")
        return self._verdict(
            aligned,
            *self.decide(aligned),
            delta=comparison.delta,
            entropies=dict(zip(texts, comparison.entropies.tolist(), strict=True)),
            weights=dict(zip(texts, comparison.weights.tolist(), strict=True)),
            readings=readings,
        )

    def verify(self, text: str, references: Readings) -> Consensus:
        if not isinstance(text, str):
            raise ConfigurationError(f"the text to verify must be a string, not a {type(text).__name__}")
        readings, texts = self.screen(references, beside=text)
        return self._check(Reading(text), readings, texts)[0]

    def correct(self, panel: Consensus, expert: Reading) -> Consensus:
        """The expert's text, scored against the panel. Its `readings` hold only the expert's, screened."""
        readings, texts = self._screen({**panel.readings, _CHECKED: expert})
        expert, text = readings.pop(_CHECKED), texts.pop(_CHECKED, "")
        checked, stopped_early = self._check(Reading(text), readings, texts)
        if stopped_early and expert.usable and expert.outcome is Outcome.COMPLETE:
            expert = replace(expert, outcome=Outcome.TRUNCATED, reason="stopped early")
        return replace(checked, readings={"expert": expert})

    def screen(self, given: Readings, beside: str | None = None) -> Screened:
        """Text that stands `beside` the readings may bear them out, but is not screened itself."""
        named = _named(given)
        self.check_readers(named)
        readings, texts = self._screen(named | ({_CHECKED: Reading(beside)} if beside else {}))
        readings.pop(_CHECKED, None)
        texts.pop(_CHECKED, None)
        return Screened(readings, texts)

    def decide(self, aligned: AlignedReadings) -> tuple[Tally, MergedText]:
        if self.merge == "select":
            return tally_for_row(aligned, aligned.ranking[0]), verbatim(aligned, aligned.ranking[0])
        tally = vote(aligned, self.profile.vote if self.profile else {})
        return tally, write(aligned, tally.winners, self.profile.unwanted_markup if self.profile else ())

    def _screen(self, readings: dict[str, Reading]) -> Screened:
        return unscreened(readings) if self.raw else screen(readings, self.task)

    def _check(self, text: Reading, readings: dict[str, Reading], texts: dict[str, str]) -> tuple[Consensus, bool]:
        """The verdict on `text`, and whether most references go on well beyond its end."""
        if not texts:
            return self._unchecked(text.text, readings), False
        plain = replace(self, profile=None)  # a profile knows nothing about the maker of this text
        comparison = Comparison(plain, {_CHECKED: text.text, **texts}, {_CHECKED: text, **readings})
        aligned = comparison.aligned(range(len(texts) + 1), may_stop_early=False)
        distances = comparison.distances[0, 1:]
        delta = float(np.average(distances, weights=aligned.shares[1:]))
        verdict = plain._verdict(
            aligned,
            tally_for_row(aligned, 0),
            verbatim(aligned, 0),
            delta=delta,
            entropies=dict(zip(texts, distances.tolist(), strict=True)),
            weights=dict(zip(texts, (aligned.shares[1:] / aligned.shares[1:].sum()).tolist(), strict=True)),
            readings=readings,
        )
        return verdict, self.task == "transcribe" and bool(aligned.outruns[0, 1:].mean() > 0.5)

    def _verdict(self, aligned: AlignedReadings, tally: Tally, merged: MergedText, **scores: Any) -> Consensus:
        words = WordComparison.of(aligned, merged)
        scored: tuple[Word, ...] = ()
        if words.words:
            learned = self.profile.confidence if self.profile else {}
            evidence = gather_evidence(aligned, tally, merged, words, for_profile=bool(learned))
            chances = evidence.confidences(learned).round(3).tolist()
            alternatives = [words.alternatives.get(at, ()) for at in range(len(chances))]
            scored = tuple(map(Word, words.words, words.starts, words.ends, chances, alternatives))
        mean = fmean(chances) if scored else None
        return Consensus(text=merged.text, confidence=mean, words=scored, **scores)

    def _unchecked(self, text: str, readings: dict[str, Reading]) -> Consensus:
        """Nothing can be said for or against a text that stands alone."""
        folded = fold(text, Alphabet(raw=self.raw))
        firsts, lasts, _ = find_words(folded.keys, folded.alphabet)
        spans = zip(folded.starts[firsts].tolist(), folded.ends[lasts].tolist(), strict=True)
        return Consensus(
            text=text,
            delta=None,
            confidence=None,
            entropies={},
            weights={name: 1.0 for name, reading in readings.items() if reading.usable},
            words=tuple(Word(text[start:end], start, end, None) for start, end in spans),
            readings=readings,
        )


def _named(given: Readings) -> dict[str, Reading]:
    if isinstance(given, str | bytes | Reading):
        raise ConfigurationError("readings must be a list, or a dict by reader's name, even if there is only one")
    named = given if isinstance(given, Mapping) else {str(at): reading for at, reading in enumerate(given)}
    for name, reading in named.items():
        if not isinstance(name, str) or not isinstance(reading, str | Reading):
            raise ConfigurationError(
                f"reading {name!r} needs a string as its name, and a string or a Reading as its value"
            )
    return {name: Reading(reading) if isinstance(reading, str) else reading for name, reading in named.items()}


def consensus(
    readings: Readings,
    *,
    task: Task = "transcribe",
    merge: MergeMode = "vote",
    metric: Metric = "edit",
    embed: Embed | None = None,
    aggregate: Aggregate = "mean_distance",
    raw: bool = False,
    profile: Profile | None = None,
) -> Consensus:
    """MergeMode several readings of one page, and say how far to trust the result.

    Args:
        readings: Strings or `Reading`s, in a list or by reader's name. `model` and `model#2` are samples of one model.
        task: "answer" is for short, freely worded replies.
        merge: "vote" on each character, or "select" the whole reading that is closest to the others.
        metric: Distance by "edit" operations, or by "semantic" embeddings.
        embed: For the semantic metric, in place of the default model.
        aggregate: δ as the "mean_distance", or as the entropy of a grid: "sum", "max" or "mean".
        raw: Compare the strings as they are, without tidying, folding or screening.
        profile: What `calibrate` learned about these readers.
    """
    method = Method(task=task, merge=merge, metric=metric, embed=embed, aggregate=aggregate, raw=raw, profile=profile)
    return method.consensus(readings)


def verify(
    text: str,
    references: Readings,
    *,
    task: Task = "transcribe",
    metric: Metric = "edit",
    embed: Embed | None = None,
    raw: bool = False,
) -> Consensus:
    """Score `text` against reference readings, leaving it unchanged.

    δ is its mean distance to them, and `entropies` holds each distance. The options are those of `consensus`.
    """
    return Method(task=task, metric=metric, embed=embed, raw=raw).verify(text, references)
