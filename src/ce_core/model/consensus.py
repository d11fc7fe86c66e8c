"""The verdict on a set of readings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from ce_core.model.box import Box
from ce_core.model.numbers import has_digit
from ce_core.model.reading import Reading
from ce_core.model.role import Role
from ce_core.model.search_terms import search_terms

TaskName = Literal["transcribe", "answer"]

DOUBTFUL = 0.8
"""Words below this confidence are shown as doubtful."""

EVEN_CHANCE = 0.5
"""Words below this confidence are more likely wrong than right."""


@dataclass(frozen=True, slots=True)
class Alternative:
    """What some readers saw in place of a word. Empty text means that they saw nothing there."""

    text: str
    readers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Word:
    """A word of the final text, at `start:end`. In scripts without blanks, a character is a word.

    Attributes:
        box: Where it stands on the page; None if that is unknown.
        reviewed: A person wrote or confirmed it.
        role: The paragraph, heading, list item or table cell that it belongs to, if the local panel found one.
    """

    text: str
    start: int
    end: int
    confidence: float | None
    alternatives: tuple[Alternative, ...] = ()
    box: Box | None = None
    reviewed: bool = False
    role: Role | None = None

    @property
    def doubtful(self) -> bool:
        """Whether the evidence speaks against this word. With no evidence, `confidence` is None and this is False."""
        return self.confidence is not None and self.confidence < DOUBTFUL

    @property
    def is_number(self) -> bool:
        return has_digit(self.text)


def number_confidence(words: Iterable[Word]) -> float | None:
    """The lowest confidence of any number: one wrong total barely moves δ or the mean."""
    return min((word.confidence for word in words if word.is_number and word.confidence is not None), default=None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Consensus:
    """The merged text, and how far to trust it.

    Attributes:
        delta: Consensus entropy δ in [0, 1]; None when fewer than two readings are usable.
        confidence: The estimated share of right words; None without evidence.
        entropies: Each usable reading's mean distance to the others.
        weights: Each usable reading's share of the vote.
        readings: Every reading with its text as given, and with the outcome that screening found.
    """

    text: str
    delta: float | None
    confidence: float | None
    entropies: Mapping[str, float]
    weights: Mapping[str, float]
    words: tuple[Word, ...]
    readings: Mapping[str, Reading]

    @property
    def number_confidence(self) -> float | None:
        """The lowest confidence of any number in the text; None if there is none."""
        return number_confidence(self.words)

    @property
    def search_terms(self) -> list[str]:
        """Other likely spellings of doubted words, and words that are broken across lines, for a keyword index."""
        return search_terms(self.text, self.words)
