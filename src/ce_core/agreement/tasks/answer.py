"""Short answers, which are the same or different rather than near or far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import regex
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.folding.fold import Folded
from ce_core.model.scripts import UNSPACED

_ANY_DIFFERENCE = 0.7  # 2590 is no better for being close to 2580
_PART = 0.7  # of the distance, where one answer only says more than the other
_TOKEN = regex.compile(rf"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|{UNSPACED.pattern}|[\p{{L}}\p{{M}}]+|\S")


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

    def standing(self, answers: Sequence[Self], shares: Sequence[float]) -> tuple[float, ...]:
        """A sort key, best first: how many give this answer, how many a part of it, and how near the rest are."""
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
