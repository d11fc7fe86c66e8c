"""A document's doubted words and search terms, packed for the splitter."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ce_core.model.consensus import DOUBTFUL, terms_by_word
from ce_core.model.numbers import has_digit
from ce_core.model.page import PageResult
from ce_core.model.text import storable
from ce_core.rag.packing import pack, unpack

MAX_SPELLINGS_CHARS = 2000  # for each page
MOST_ALTERNATIVES = 2
_LONGEST_ALTERNATIVE = 30


class Spelling(NamedTuple):
    """What else `text[start:end]` may be. `confidence` is None unless the word is doubted."""

    start: int
    end: int
    confidence: float | None
    alternatives: Sequence[str]
    terms: Sequence[str]


def spellings_of(page: PageResult, offset: int) -> Iterator[Spelling]:
    for word, terms in zip(page.words, terms_by_word(page.text, page.words), strict=True):
        if word.confidence is not None and word.confidence < DOUBTFUL:
            others = sorted(word.alternatives, key=lambda other: -len(other.readers))
            texts = [storable(other.text) for other in others if 0 < len(other.text) <= _LONGEST_ALTERNATIVE]
            confidence = int(round(word.confidence * 100, 6)) / 100
            yield Spelling(offset + word.start, offset + word.end, confidence, texts[:MOST_ALTERNATIVES], terms)
        elif terms:
            yield Spelling(offset + word.start, offset + word.end, None, [], terms)


def pack_spellings(text: str, spellings: Sequence[Spelling], pages: int) -> str | None:
    """If they don't all fit, those of numbers and of the least confident words stay."""
    kept = sorted(spellings, key=lambda each: urgency(text[each.start : each.end], each.confidence))
    room = MAX_SPELLINGS_CHARS * pages
    while kept and len(packed := pack(text, _rows(sorted(kept)))) > room:
        kept = kept[: int(0.95 * len(kept) * room / len(packed))]
    return packed if kept else None


def unpack_spellings(text: str, packed: object) -> list[Spelling]:
    rows = unpack(text, packed)
    ends = accumulate(gap + length for gap, length, *_ in rows)
    return [Spelling(end - length, end, *rest) for end, (_, length, *rest) in zip(ends, rows, strict=True)]


def urgency(word: str, confidence: float | None) -> tuple[bool, float]:
    """A sort key that puts the costliest doubts first."""
    return confidence is None or not has_digit(word), 1 if confidence is None else confidence


def _rows(spellings: Sequence[Spelling]) -> Iterator[tuple[Any, ...]]:
    previous_end = 0
    for start, end, *rest in spellings:
        yield start - previous_end, end - start, *rest
        previous_end = end
