"""Answering a question. Short answers are the same or different, rather than near or far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from ce_core.agreement import families
from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import Folded, fold
from ce_core.agreement.tasks.task import Cost, FoldedReadings, Task, pairwise_distances
from ce_core.model.consensus import TaskName
from ce_core.model.text import UNSPACED

_ANY_DIFFERENCE = 0.7  # 2590 is no better for being close to 2580
_PART = 0.7  # of the distance, where one answer only says more than the other
_TOKEN = regex.compile(rf"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|{UNSPACED.pattern}|[\p{{L}}\p{{M}}]+|\S")


@dataclass(frozen=True, kw_only=True)
class AnswerTask(Task):
    name: TaskName = "answer"
    threshold: float = 0.5
    fewest_pages: int = 100
    needs_question: bool = True
    covers_page: bool = False

    def distances(self, readings: FoldedReadings) -> Floats:
        return pairwise_distances([Answer.of(row) for row in readings.rows], Answer.distance)

    def costs(self, readings: FoldedReadings, distances: Floats, reader_errors: Floats) -> list[Cost]:
        answers, shares = [Answer.of(row) for row in readings.rows], families.shares(readings.names).tolist()
        keys = [answer.sort_key(answers, shares) for answer in answers]
        return [(same, part, error, *near) for (same, part, *near), error in zip(keys, reader_errors, strict=True)]

    def can_splice(self, common: int, size: int, leader_size: int) -> bool:
        """A shorter answer may only be saying less."""
        return common >= 0.8 * size and size >= leader_size

    def fold_words(self, words: list[str]) -> list[str]:
        return [word.casefold().rstrip(".") for word in words]

    def error(self, text: str, truths: Sequence[str]) -> float:
        """An answer is right if it contains a right one."""
        answer, *right = (Answer.of(fold(each, Alphabet(raw=False))) for each in (text, *truths))
        return float(not any(map(answer.contains, right)))

    def reader_error(self, text: str, truths: Sequence[str]) -> float:
        return self.error(text, truths)

    def right_words(self, text: str, words: list[str], truths: Sequence[str]) -> Bools:
        return np.full(len(words), not self.error(text, truths))


@dataclass(frozen=True)
class Answer:
    """Answers are equal in any case and spacing, and with or without their full stop."""

    gist: str
    tokens: str = field(compare=False)

    @classmethod
    def of(cls, reading: Folded) -> Self:
        written = reading.plain.casefold().rstrip(".。") or reading.plain
        return cls(written.replace(" ", ""), f" {' '.join(_TOKEN.findall(written))} ")

    def contains(self, part: Self) -> bool:
        """In whole words and numbers: "female" does not contain "male", nor -5 5."""
        return self == part or (bool(part.gist) and part.tokens in self.tokens)

    def distance(self, other: Self) -> float:
        if self == other:
            return 0
        apart = _ANY_DIFFERENCE + (1 - _ANY_DIFFERENCE) * Levenshtein.normalized_distance(self.gist, other.gist)
        return apart * _PART if self.contains(other) or other.contains(self) else apart

    def sort_key(self, answers: Sequence[Self], shares: Sequence[float]) -> tuple[float, ...]:
        """Best first: how many give this answer, how many a part of it, and how near the rest are."""
        votes = list(zip(answers, shares, strict=True))
        return (
            -sum(share for other, share in votes if other == self),
            -sum(share for other, share in votes if self.contains(other)),
            sum(share * Levenshtein.distance(self.gist, other.gist) for other, share in votes),
            # Of three or more spellings, one that has all of another's letters more likely lost none.
            -sum(
                share for other, share in votes if len(votes) > 2 and other.gist.isalpha() and other.gist in self.gist
            ),
        )
