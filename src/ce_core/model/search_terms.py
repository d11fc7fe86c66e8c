"""What a keyword search should find on a page besides its text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from ce_core.model.consensus import Word

_FREE_SHARE, _FREE_COUNT = 0.08, 20  # so few alternatives cost an index nothing, and are all taken
_LIKELY = 0.25  # the score that any further one needs
_LONGEST = 40
_TERM = regex.compile(r"\w+(?:[.,:/'’-]\w+)*")
_BROKEN = regex.compile(r"(\p{L}[\p{L}\p{M}]*)[-‐‑¬⸗=\xad]$")
_LINE_END = re.compile(r"[ \t]*\r?\n\s*")


def search_terms(text: str, words: Sequence["Word"]) -> list[str]:
    return new_terms(text, (term for terms in terms_by_word(text, words) for term in terms))


def new_terms(text: str, terms: Iterable[str]) -> list[str]:
    """In order, each once, and none that the text has itself."""
    written = set(_TERM.findall(text.casefold()))
    return list({term.casefold(): term for term in terms if term.casefold() not in written}.values())


def terms_by_word(text: str, words: Sequence["Word"]) -> list[list[str]]:
    """Each word's likely other spellings. One that a hyphen breaks at the end of a line gives the whole word too."""
    terms: list[list[str]] = [[] for _ in words]
    for at, spelling in _likely_spellings(words):
        terms[at] += _TERM.findall(spelling)
    for own, word, following in zip(terms, words, words[1:], strict=False):
        if _LINE_END.fullmatch(text, word.end, following.start) and (head := _BROKEN.search(word.text)):
            own += [head[1] + tail[0]] if (tail := _TERM.match(following.text)) and tail[0][0].isalpha() else []
    return [[term for term in own if 1 < len(term) <= _LONGEST] for own in terms]


def _likely_spellings(words: Sequence["Word"]) -> list[tuple[int, str]]:
    """A spelling is likelier the more its word is doubted, and the less often its reader dissents on this page.

    So is one with more accents, since readers drop those far more often than they invent them. The weights are from
    a logistic fit that docs/search.md describes.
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
