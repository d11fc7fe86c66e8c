"""One page as the review page's script needs it."""

import base64
import gzip
import json
from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import regex
from rapidfuzz.distance import Indel

from ce_core.model.consensus import Word
from ce_core.model.correction import Correction
from ce_core.model.page import PageResult, expert_label
from ce_core.model.text import UNSPACED
from ce_core.review.display import figure, pieces

# A word with the blanks after it; in scripts without blanks, a character.
_TOKEN = regex.compile(rf"(?:{UNSPACED.pattern}\p{{M}}*|(?:(?!{UNSPACED.pattern})\S)+)\s*")


def listing(page: PageResult) -> dict[str, Any]:
    """The page's row in the list."""
    return {
        "source": page.source,
        "number": page.index + 1,
        "status": page.status,
        "delta": figure(page.delta),
        "confidence": figure(page.confidence),
        "doubtful": sum(word.doubtful for word in page.words),
    }


def packed_detail(page: PageResult) -> str:
    """The rest, compressed: the browser unpacks only the page in view, so that a long run opens at once.

    The text comes already cut into words, since Python and JavaScript count characters differently.
    """
    correction = Correction(
        source=page.source, index=page.index, question=page.question, truth=page.text, readings=dict(page.readings)
    )
    detail = {
        "pieces": [_piece(text, word) for text, word in pieces(page.text, page.words)],
        "problems": [*page.problems, *_tidied_away(page)],
        "changes": None if page.ensemble is None else list(_changes(page.ensemble, page.text)),
        "expert": page.expert and [expert_label(page.expert_name), page.expert.text],
        "correction": correction.model_dump(mode="json"),
    }
    return base64.b64encode(gzip.compress(json.dumps(detail, ensure_ascii=False).encode(), 6, mtime=0)).decode()


def _tidied_away(page: PageResult) -> Iterator[str]:
    """Words only: nobody needs to see fences and tokens."""
    for name, passages in page.removed.items():
        yield from (f"{name}: tidied away “{shorten(text, 200)}”" for text in passages if len(text.split()) > 1)


def _piece(text: str, word: Word | None) -> dict[str, Any]:
    if word is None:
        return {"text": text}
    return {
        "text": text,
        "merged": text,
        "confidence": None if word.confidence is None else round(word.confidence, 3),
        "doubtful": word.doubtful,
        "alternatives": [{"text": seen.text, "readers": seen.readers} for seen in word.alternatives],
    }


def _changes(before: str, after: str) -> Iterator[tuple[str, str]]:
    """The expert's edits, word by word, as (HTML tag, text). A change of blanks alone is none."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    for edit in Indel.opcodes([token.strip() for token in old], [token.strip() for token in new]):
        if edit.tag == "delete":
            yield "del", "".join(old[edit.src_start : edit.src_end])
        else:
            yield "ins" if edit.tag == "insert" else "span", "".join(new[edit.dest_start : edit.dest_end])
