"""A text's doubted words, as `ce_doubts` holds them and as a model is shown them.

`ce_doubts` is a JSON object. A word's place counts no blanks, since splitters and stores change those.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from ce_core.model.page import Status
from ce_core.rag import metadata as keys
from ce_core.rag.spellings import urgency

MAX_DOUBTS_CHARS = 1500
_ENVELOPE = 70  # what the object takes without its words
_WOULD_END_A_MARK = re.compile(r"[\s\[\]|<>]+")


class Doubt(NamedTuple):
    """A word, where it starts in its text, and what other readers saw there."""

    word: str
    start: int
    confidence: float
    alternatives: Sequence[str]


class _Stored(BaseModel):
    version: Literal[1]
    hash: str
    words: list[Doubt]
    more: int


def doubts_string(text: str, doubts: Sequence[Doubt], more: int = 0) -> str | None:
    """`more` counts the doubts that are not listed. Those that don't fit are added to it."""
    if not doubts and not more:
        return None
    printed = [0, *accumulate(not character.isspace() for character in text)]
    rows = sorted(
        (doubt._replace(start=printed[doubt.start]) for doubt in doubts), key=lambda d: urgency(d.word, d.confidence)
    )
    sizes = accumulate(len(json.dumps(row, ensure_ascii=False, separators=(",", ":"))) + 1 for row in rows)
    fitting = rows[: len(list(takewhile(lambda size: size <= MAX_DOUBTS_CHARS - _ENVELOPE, sizes)))]
    words = sorted(fitting, key=lambda doubt: doubt.start)
    return _Stored(version=1, hash=_hash(text), words=words, more=more + len(rows) - len(words)).model_dump_json()


def doubts_in(text: str, metadata: Mapping[str, Any]) -> tuple[list[Doubt], int]:
    """The doubts in order, and how many more there are. In a changed text, a word is doubted wherever it stands."""
    try:
        stored = _Stored.model_validate_json(metadata.get(keys.DOUBTS) or "")
    except ValidationError:
        return [], 0
    places = [at for at, character in enumerate(text) if not character.isspace()]
    if stored.hash == _hash(text) and all(0 <= doubt.start < len(places) for doubt in stored.words):
        return [doubt._replace(start=places[doubt.start]) for doubt in stored.words], stored.more
    return list(_wherever(text, stored.words)), stored.more


def with_marks(text: str, metadata: Mapping[str, Any], below: float) -> str:
    """Such as `10.00 [uncertain; or 10.60]`, for each word that is less confident than `below`."""
    if metadata.get(keys.STATUS) == Status.UNVERIFIED:  # a store that merges on upsert may have kept earlier doubts
        return f"{text}\n[unverified: only one reader read this]"
    doubts, more = doubts_in(text, metadata)
    doubts = [doubt for doubt in doubts if doubt.confidence < below]
    ends = [0, *(doubt.start + len(doubt.word) for doubt in doubts)]
    marked = "".join(text[start:end] + _mark(doubt) for (start, end), doubt in zip(pairwise(ends), doubts, strict=True))
    return marked + text[ends[-1] :] + (f"\n[uncertain words that are not marked: {more}]" if more else "")


def _mark(doubt: Doubt) -> str:
    others = filter(None, (_WOULD_END_A_MARK.sub(" ", other).strip() for other in doubt.alternatives))
    return f" [{'; or '.join(['uncertain', *others])}]"


def _wherever(text: str, doubts: Sequence[Doubt]) -> Iterator[Doubt]:
    worst = {doubt.word: doubt for doubt in sorted(doubts, key=lambda doubt: -doubt.confidence) if doubt.word}
    words = "|".join(map(re.escape, sorted(worst, key=len, reverse=True)))
    for found in re.finditer(rf"(?<!\w)(?:{words})(?!\w)", text, re.ASCII) if worst else ():
        yield worst[found[0]]._replace(start=found.start())


def _hash(text: str) -> str:
    return hashlib.sha256("".join(text.split()).encode(errors="surrogatepass")).hexdigest()[:8]
