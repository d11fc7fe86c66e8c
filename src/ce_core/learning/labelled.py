"""One corrected page: its readings, its right text, and how wrong another text is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.aligning.blocks import in_order_of
from ce_core.agreement.answers import Answer
from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.comparison import Comparison
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import Folded, fold
from ce_core.agreement.method import Method, Readings
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.confidence import Evidence, gather_evidence
from ce_core.agreement.voting.words import WordComparison, find_words
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult
from ce_core.storage.profile import Profile

Pairs = Iterable[tuple[Readings | PageResult, str | Sequence[str]]]


class Attempt(NamedTuple):
    """A page's merged text, marked. With fewer than two readings there is no δ, and no evidence on any word."""

    error: float
    delta: float | None = None
    evidence: Evidence | None = None
    is_right: Bools = np.zeros(0, bool)
    confidences: Floats = np.zeros(0)


@dataclass(frozen=True)
class LabelledPage:
    method: Method
    comparison: Comparison
    truths: Sequence[str]
    _ballots: dict[tuple[int, ...], AlignedReadings] = field(default_factory=dict)

    @cached_property
    def reader_errors(self) -> dict[str, float]:
        """A reading that can't be used is all wrong."""
        texts = self.comparison.texts
        return {name: self.error(texts[name]) if name in texts else 1.0 for name in self.comparison.readings}

    @property
    def is_contested(self) -> bool:
        return len(self.comparison.texts) > 1

    def aligned(self, profile: Profile | None) -> AlignedReadings:
        ranking = self.comparison.ranking(profile)
        if ranking not in self._ballots:
            self._ballots[ranking] = self.comparison.aligned(ranking)
        return self._ballots[ranking]

    def selection_error(self) -> float:
        names = self.comparison.names
        if not self.is_contested:
            return self.attempt(None).error
        return self.reader_errors[names[self.comparison.ranking(None)[0]]]

    def attempt(self, profile: Profile | None) -> Attempt:
        if not self.is_contested:
            return Attempt(self.error(next(iter(self.comparison.texts.values()), "")))
        aligned = self.aligned(profile)
        tally, merged = replace(self.method, profile=profile).decide(aligned)
        error, words = self.error(merged.text), WordComparison.of(aligned, merged)
        if not words.words:
            return Attempt(error, aligned.delta)
        evidence = gather_evidence(aligned, tally, merged, words, for_profile=profile is not None)
        is_right = np.full(len(words.words), not error)
        if self.method.task == "transcribe":
            is_right = self._right_words(words.words)
        return Attempt(
            error, aligned.delta, evidence, is_right, evidence.confidences(profile.confidence if profile else {})
        )

    def error(self, text: str, *, as_written: bool = False) -> float:
        """The character error rate, capped at 1. An answer is right if it contains a right one.

        Formatting is no error, unless the text is judged `as_written`.
        """
        folded, *truths = (fold(each, Alphabet(raw=as_written)) for each in (text, *self.truths))
        if self.method.task == "answer":
            return float(not any(Answer.of(folded).contains(Answer.of(truth)) for truth in truths))
        return min(
            1.0, Levenshtein.distance(folded.plain, truths[0].plain, score_hint=64) / max(1, len(truths[0].plain))
        )

    def _right_words(self, words: list[str]) -> Bools:
        """A word in a block that is out of place is still right."""
        alphabet = Alphabet(raw=False)
        ours = [fold(word, alphabet).plain if not word.isalnum() else word for word in words]
        truth = in_order_of(fold(" ".join(words), alphabet).string, fold(self.truths[0], alphabet))
        is_right = np.ones(len(words), bool)
        is_right[[edit.src_pos for edit in Levenshtein.editops(ours, _words(truth)) if edit.tag != "insert"]] = False
        return is_right


def _words(text: Folded) -> list[str]:
    return text.alphabet.excerpts(text.keys, find_words(text.keys, text.alphabet)[2])


def labelled_pages(pairs: Pairs, method: Method) -> list[LabelledPage]:
    samples = []
    for number, (given, truth) in enumerate(pairs, 1):
        truths = [truth] if isinstance(truth, str) else list(truth) if isinstance(truth, Sequence) else []
        if not truths or not all(isinstance(each, str) for each in truths) or (method.task != "answer" and truths[1:]):
            raise ConfigurationError(f"page {number}: the truth must be a string, or for an answer a list of them")
        readings, texts = method.screen(given.readings if isinstance(given, PageResult) else given)
        if readings:  # a blank page was shown to no reader
            samples.append(LabelledPage(method, Comparison(method, texts, readings), truths))
    if not samples:
        raise ConfigurationError("there are no corrected pages with readings")
    return samples
