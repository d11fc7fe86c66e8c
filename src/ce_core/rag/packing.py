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
from ce_core.rag.metadata import Scores, mean_if_known

VERSION = 1
MAX_WORDS_CHARS = 4000  # LlamaIndex stores a node's metadata up to five times, and Pinecone takes 40 KB a record
LEVELS = 200  # confidences are rounded down to a multiple of 1 / LEVELS
PAGE_SCORE_DIGITS = 4


class Run(NamedTuple):
    """Adjacent words: just one, unless the text is too long for that to fit."""

    start: int
    end: int
    words: int
    confidence: float | None
    number_confidence: float | None


def runs_of(words: Iterable[Word], offset: int = 0) -> list[Run]:
    return [
        Run(offset + word.start, offset + word.end, 1, word.confidence, word.confidence if word.is_number else None)
        for word in words
    ]


def merged(runs: Sequence[Run]) -> Run:
    """One run for several: the mean confidence of their words, and the lowest of their numbers."""
    numbers = [run.number_confidence for run in runs if run.number_confidence is not None]
    confidence = mean_if_known([(run.confidence, run.words) for run in runs])
    return Run(runs[0].start, runs[-1].end, sum(run.words for run in runs), confidence, min(numbers, default=None))


def pack_words(text: str, runs: Sequence[Run]) -> str:
    """The runs, merged in pairs as often as it takes to fit."""
    while len(packed := _pack(text, _rows(runs))) > MAX_WORDS_CHARS:
        runs = [merged(runs[at : at + 2]) for at in range(0, len(runs), 2)]
    return packed


def unpack_words(text: str, packed: object) -> list[Run]:
    """The runs; none if they are missing, damaged, from a later release or made for another text."""
    rows = _unpack(text, packed)
    ends = accumulate(gap + length for gap, length, *_ in rows)
    return [
        Run(end - length, end, words, _confidence(level), _confidence(number_level))
        for end, (_, length, words, level, number_level) in zip(ends, rows, strict=True)
    ]


def pack_pages(text: str, pages: Iterable[Scores]) -> str:
    return _pack(text, ([round(v, PAGE_SCORE_DIGITS) if isinstance(v, float) else v for v in page] for page in pages))


def unpack_pages(text: str, packed: object) -> list[Scores]:
    return [Scores(*row) for row in _unpack(text, packed)]


def _rows(runs: Sequence[Run]) -> Iterable[Sequence[int | None]]:
    """Gaps and lengths compress far better than offsets."""
    previous_end = 0
    for run in runs:
        levels = _level(run.confidence), _level(run.number_confidence)
        yield int(run.start - previous_end), int(run.end - run.start), run.words, *levels
        previous_end = run.end


def _level(confidence: float | None) -> int | None:
    return None if confidence is None else math.floor(round(confidence * LEVELS, 6))


def _confidence(level: int | None) -> float | None:
    return None if level is None else level / LEVELS


def _header(text: str) -> str:
    return f"{VERSION}:{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:16]}:"


def _pack(text: str, rows: Iterable[Sequence[Any]]) -> str:
    columns = json.dumps(list(zip(*rows, strict=True)), separators=(",", ":"))
    return _header(text) + base64.b64encode(zlib.compress(columns.encode())).decode()


def _unpack(text: str, packed: object) -> list[tuple[Any, ...]]:
    if not isinstance(packed, str) or not packed.startswith(header := _header(text)):
        return []
    try:
        return list(zip(*json.loads(zlib.decompress(base64.b64decode(packed.removeprefix(header)))), strict=True))
    except (ValueError, zlib.error):
        return []
