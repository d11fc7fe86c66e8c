"""A sample as a table of answers, marked against the merge of all its readers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.arrays import Floats, Ints
from ce_core.agreement.consensus import merge_records
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import fold
from ce_core.agreement.method import Method
from ce_core.agreement.records.merge import THRESHOLD, vote_weights
from ce_core.learning.calibrate import vote_learner
from ce_core.learning.labelled import labelled_pages
from ce_core.model.reading import Reading
from ce_core.storage.profile import Profile

FAILED = -1
_ROUNDS = 3  # of estimating the merge and the readers' errors in turn


@dataclass(frozen=True)
class Answers:
    """A row for each reader, and a column for each field or word.

    Attributes:
        given: Equal where readers agree; 0 for nothing there, and `FAILED` where a reader gave no answer.
        harm: What each answer costs if it is taken: 0 where it is the merge's.
        size: How many fields or characters the merge has in all.
    """

    given: Ints
    harm: Floats
    size: float

    @cached_property
    def errors(self) -> Floats:
        return np.asarray(self.harm.sum(axis=1) / max(1, self.size)).clip(0, 1)

    @cached_property
    def _disputed(self) -> tuple[Ints, Floats]:
        matters = self.harm.any(axis=0)
        return self.given[:, matters], self.harm[:, matters]

    def error_of(self, rows: Sequence[int]) -> float:
        """The error of a vote among these readers, each weighted by its own error."""
        given, harm = (each[list(rows)] for each in self._disputed)
        say = vote_weights(self.errors[list(rows)])[:, None] * (given != FAILED)
        support = sum((given == row) * votes for row, votes in zip(given, say, strict=True))
        taken = np.take_along_axis(harm, np.argmax(support, axis=0)[None], axis=0)
        return min(1.0, float(taken.sum()) / max(1, self.size))

    def shared_errors(self, a: int, b: int) -> float:
        """The share of two readers' errors that they make together, with the same wrong answer."""
        wrong = (self.harm[[a, b]] > 0) & (self.given[[a, b]] != FAILED)
        return float((wrong.all(axis=0) & (self.given[a] == self.given[b])).sum() / max(1, wrong.any(axis=0).sum()))


@dataclass(frozen=True)
class Sample(ABC):
    names: Sequence[str]
    cases: Sequence[Mapping[str, Reading]]

    @property
    @abstractmethod
    def answers(self) -> Answers: ...

    @abstractmethod
    def profile_for(self, panel: Sequence[str]) -> Profile:
        """A profile for the vote only. Confidence that is learned from agreement is worse than the default."""


class RecordSample(Sample):
    @cached_property
    def answers(self) -> Answers:
        """The merge and the readers' errors are estimated in turn, so that poor readers count for less in it."""
        tables = []
        for case in self.cases:
            merge = merge_records(case, None, None)
            tables.append(np.full((len(self.names), merge.answers.shape[1]), FAILED))
            tables[-1][[self.names.index(name) for name in merge.names]] = merge.answers
        given, weights = np.hstack(tables), np.ones(len(self.names))
        for _ in range(_ROUNDS):
            support = sum((given == row) * (row != FAILED) * weight for row, weight in zip(given, weights, strict=True))
            merged = np.take_along_axis(given, np.argmax(support, axis=0)[None], axis=0)
            answers = Answers(given, (given.clip(0) != merged).astype(float), int(np.count_nonzero(merged)))
            weights = vote_weights(answers.errors)
        return answers

    def profile_for(self, panel: Sequence[str]) -> Profile:
        errors = dict(zip(self.names, self.answers.errors.round(4).tolist(), strict=True))
        return Profile(task="record", readers={name: errors[name] for name in panel}, threshold=THRESHOLD)


class TextSample(Sample):
    @cached_property
    def _merged(self) -> list[tuple[str, Mapping[str, str]]]:
        """Each page's merged text, and the sound text of each reading."""
        comparisons = map(Method().compare, self.cases)
        return [(Method().combine(each).merged.text, each.texts) for each in comparisons]

    @cached_property
    def answers(self) -> Answers:
        given, harm, size = [], [], 0
        for merged, texts in self._merged:
            words, numbers = _words(merged) or [""], {"": 0}
            rows = [_in_place_of(words, _words(texts.get(name, ""))) for name in self.names]
            given.append([[numbers.setdefault(word, len(numbers)) for word in row] for row in rows])
            given[-1] = [
                row if name in texts else [FAILED] * len(row) for name, row in zip(self.names, given[-1], strict=True)
            ]
            harm.append([list(map(Levenshtein.distance, row, words)) for row in rows])
            size += sum(map(len, words))
        return Answers(np.hstack(given), np.hstack(harm).astype(float), size)

    def profile_for(self, panel: Sequence[str]) -> Profile:
        own = ({name: case.get(name, Reading()) for name in panel} for case in self.cases)
        pages = labelled_pages(zip(own, (merged for merged, _ in self._merged), strict=True), Method())
        return vote_learner(Method(), pages)(range(len(pages)))


def _words(text: str) -> list[str]:
    return fold(text, Alphabet(raw=False)).plain.split()


def _in_place_of(words: list[str], theirs: list[str]) -> list[str]:
    """A reading's text in the place of each merged word. An extra word is added to the word before."""
    found = [""] * len(words)
    for edit in Levenshtein.opcodes(words, theirs):
        own, place = theirs[edit.dest_start : edit.dest_end], slice(edit.src_start, edit.src_end)
        if edit.tag == "insert":
            found[max(0, edit.src_start - 1)] += "".join(own)
        elif edit.tag != "delete":
            found[place] = map(str.__add__, found[place], own)
    return found
