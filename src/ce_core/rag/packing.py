"""Word confidences and page tables as short strings that survive any store.

The format is `VERSION:HASH:DATA`. HASH ties the string to its text. DATA is a table, as a JSON list of columns,
compressed with zlib and written in base64.
"""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ce_core.model.consensus import Word
from ce_core.rag import metadata as keys
from ce_core.rag.metadata import Metadata, Scores, mean_if_known, reviewed_flag

VERSION = 1
MAX_WORDS_CHARS = 4000  # LlamaIndex stores a node's metadata up to five times, and Pinecone takes 40 KB a record
LEVELS = 200  # confidences are rounded down to a multiple of 1 / LEVELS
PAGE_SCORE_DIGITS = 4
CONFIDENCE_DIGITS = 6  # so that the mean of equal confidences is that confidence, and passes the same threshold


class WordGroup(NamedTuple):
    """Adjacent words: a single one, unless the text is too long for that to fit."""

    start: int
    end: int
    words: int
    confidence: float | None
    number_confidence: float | None


def groups_of(words: Iterable[Word], offset: int = 0) -> list[WordGroup]:
    return [
        WordGroup(
            offset + word.start, offset + word.end, 1, word.confidence, word.confidence if word.is_number else None
        )
        for word in words
    ]


def merged(groups: Sequence[WordGroup]) -> WordGroup:
    """One group for several: the mean confidence of their words, and the lowest of their numbers."""
    numbers = [group.number_confidence for group in groups if group.number_confidence is not None]
    confidence = mean_if_known([(group.confidence, group.words) for group in groups])
    return WordGroup(
        groups[0].start, groups[-1].end, sum(group.words for group in groups), confidence, min(numbers, default=None)
    )


def words_metadata(whole: WordGroup) -> Metadata:
    """The scores of a chunk that consists of these words."""
    is_known = whole.confidence is not None
    return {
        keys.CONFIDENCE: None if whole.confidence is None else round(whole.confidence, CONFIDENCE_DIGITS),
        keys.NUMBER_CONFIDENCE: whole.number_confidence if is_known else None,
        keys.SCOPE: "chunk",
        keys.REVIEWED: reviewed_flag(whole.confidence),
    }


def pack_words(text: str, groups: Sequence[WordGroup]) -> str:
    """The groups, merged in pairs as often as it takes to fit."""
    while len(packed := pack(text, _rows(groups))) > MAX_WORDS_CHARS:
        groups = [merged(groups[at : at + 2]) for at in range(0, len(groups), 2)]
    return packed


def unpack_words(text: str, packed: object) -> list[WordGroup]:
    """The groups; none if they are missing, damaged, from a later release or made for another text."""
    rows = unpack(text, packed)
    ends = accumulate(gap + length for gap, length, *_ in rows)
    return [
        WordGroup(end - length, end, words, _confidence(level), _confidence(number_level))
        for end, (_, length, words, level, number_level) in zip(ends, rows, strict=True)
    ]


def pack_pages(text: str, pages: Iterable[Scores]) -> str:
    return pack(text, ([round(v, PAGE_SCORE_DIGITS) if isinstance(v, float) else v for v in page] for page in pages))


def unpack_pages(text: str, packed: object) -> list[Scores]:
    return [Scores(*row) for row in unpack(text, packed)]


def _rows(groups: Sequence[WordGroup]) -> Iterable[Sequence[int | None]]:
    """Gaps and lengths compress far better than offsets."""
    previous_end = 0
    for group in groups:
        levels = _level(group.confidence), _level(group.number_confidence)
        yield int(group.start - previous_end), int(group.end - group.start), group.words, *levels
        previous_end = group.end


def _level(confidence: float | None) -> int | None:
    return None if confidence is None else math.floor(round(confidence * LEVELS, 6))


def _confidence(level: int | None) -> float | None:
    return None if level is None else level / LEVELS


def _header(text: str) -> str:
    return f"{VERSION}:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:16]}:"


def pack(text: str, rows: Iterable[Sequence[Any]]) -> str:
    columns = json.dumps(list(zip(*rows, strict=True)), separators=(",", ":"))
    return _header(text) + base64.b64encode(zlib.compress(columns.encode())).decode()


def unpack(text: str, packed: object) -> list[tuple[Any, ...]]:
    if not isinstance(packed, str) or not packed.startswith(header := _header(text)):
        return []
    try:
        return list(zip(*json.loads(zlib.decompress(base64.b64decode(packed.removeprefix(header)))), strict=True))
    except (ValueError, zlib.error):
        return []
