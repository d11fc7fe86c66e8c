"""A voted word: how far to trust it, and the other spellings under which a search should find it."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated

import regex
from pydantic import Field

from ce_core.model.box import Box
from ce_core.model.doubts import Cause
from ce_core.model.numbers import has_digit

STORED_IF_SET = Field(exclude_if=lambda value: value in (None, (), ""))
"""Marks a field that is often empty, and is then left out of stored JSON."""

DOUBTFUL = 0.8
"""Words below this confidence are shown as doubtful."""

EVEN_CHANCE = 0.5
"""Words below this confidence are more likely wrong than right."""

_FREE_SHARE, _FREE_COUNT = 0.09, 12  # so few other spellings cost an index nothing, and are all taken
_LIKELY = 0.08  # the score that any further spelling needs
_LONGEST_TERM = 40
_TERM = regex.compile(r"\w+(?:[.,:/'’-]\w+)*")
_BROKEN = regex.compile(r"(\p{L}[\p{L}\p{M}]*)[-‐‑¬⸗=\xad]$")
_LINE_END = re.compile(r"[ \t]*\r?\n\s*")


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
        page: The index of the word's page, in a text that covers several. Otherwise None.
        cause: Why the word is doubtful; None if it is not.
    """

    text: str
    start: int
    end: int
    confidence: float | None
    alternatives: tuple[Alternative, ...] = ()
    box: Box | None = None
    reviewed: bool = False
    page: Annotated[int | None, STORED_IF_SET] = None
    cause: Annotated[Cause | None, STORED_IF_SET] = None

    @property
    def doubtful(self) -> bool:
        """Whether the evidence speaks against this word. With no evidence, `confidence` is None and this is False."""
        return self.confidence is not None and self.confidence < DOUBTFUL

    @property
    def is_number(self) -> bool:
        return has_digit(self.text)


def mean_confidence(words: Sequence[Word]) -> float | None:
    """The estimated share of right words. It is unknown if any word's confidence is."""
    known = [word.confidence for word in words if word.confidence is not None]
    return fmean(known) if known and len(known) == len(words) else None


def lowest_if_known(scores: Sequence[float | None]) -> float | None:
    """Unknown if any score is: the known ones must not vouch for it."""
    known = [score for score in scores if score is not None]
    return min(known) if known and len(known) == len(scores) else None


def number_confidence(words: Iterable[Word]) -> float | None:
    """The lowest confidence of any number: one wrong total barely moves δ or the mean."""
    return min((word.confidence for word in words if word.is_number and word.confidence is not None), default=None)


def search_terms(text: str, words: Sequence[Word]) -> list[str]:
    return new_terms(text, (term for terms in terms_by_word(text, words) for term in terms))


def new_terms(text: str, terms: Iterable[str]) -> list[str]:
    """In order, each once, and none that the text has itself."""
    written = set(_TERM.findall(text.casefold()))
    return list({term.casefold(): term for term in terms if term.casefold() not in written}.values())


def terms_by_word(text: str, words: Sequence[Word]) -> list[list[str]]:
    """Each word's likely other spellings. One that a hyphen breaks at the end of a line gives the whole word too."""
    terms: list[list[str]] = [[] for _ in words]
    for at, spelling in _likely_spellings(words):
        terms[at] += _TERM.findall(spelling)
    for own, word, following in zip(terms, words, words[1:], strict=False):
        if _LINE_END.fullmatch(text, word.end, following.start) and (head := _BROKEN.search(word.text)):
            own += [head[1] + tail[0]] if (tail := _TERM.match(following.text)) and tail[0][0].isalpha() else []
    return [[term for term in own if 1 < len(term) <= _LONGEST_TERM] for own in terms]


def _likely_spellings(words: Sequence[Word]) -> list[tuple[int, str]]:
    """A spelling is likelier the more its word is doubted, and the less often its reader dissents on this page.

    So is one with more accents, since readers drop those far more often than they invent them. The weights are from
    a logistic fit on recorded readings of old print, and the cut-off adds at most 30% more words to their index.
    """
    dissent = Counter(reader for word in words for other in word.alternatives for reader in other.readers)
    scored = [
        (
            1.3 * math.log(1.001 - (word.confidence or 0))
            - 0.8 * math.log(min((dissent[reader] for reader in other.readers), default=1) / len(words))
            + 1.9 * max(-1, min(1, _accents(other.text) - _accents(word.text))),
            at,
            other.text,
        )
        for at, word in enumerate(words)
        for other in word.alternatives
        if other.text and not word.reviewed
    ]
    free = max(_FREE_COUNT, _FREE_SHARE * len(words))
    ranked = enumerate(sorted(scored, reverse=True))
    return [(at, spelling) for rank, (score, at, spelling) in ranked if rank < free or score >= _LIKELY]


def _accents(text: str) -> int:
    return 0 if text.isascii() else sum(map(bool, map(unicodedata.combining, unicodedata.normalize("NFD", text))))
