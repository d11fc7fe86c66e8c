"""One page as the review page's script needs it."""

import base64
import gzip
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import shorten
from typing import Any

import regex
from rapidfuzz.distance import Indel

from ce_core.agreement.placing.direction import quarter_turns
from ce_core.model.consensus import Word
from ce_core.model.correction import Correction
from ce_core.model.display import figure
from ce_core.model.page import PageResult, expert_label
from ce_core.model.text import CROSSED, TICKED, UNSPACED, UNTICKED

_HARM_OF_A_VALUE = 3  # beside that of a word, which its context often repairs
# A word with the blanks after it; in scripts without blanks, a character.
_TOKEN = regex.compile(rf"(?:{UNSPACED.pattern}\p{{M}}*|(?:(?!{UNSPACED.pattern})\S)+)\s*")


def listing(page: PageResult, name: str) -> dict[str, Any]:
    """The page's row in the list, and its doubts as `[start, end, cost]`.

    Work is saved under `key`, so it outlives this report, but is never laid over another scan or another text.
    """
    place = [os.path.realpath(page.source.replace("\0", "")), page.index, page.question, page.text]
    return {
        "key": hashlib.sha256(json.dumps(place).encode()).hexdigest()[:24],
        "name": name,
        "source": page.source,
        "index": page.index,
        "status": page.status,
        "delta": figure(page.delta),
        "confidence": figure(page.confidence),
        "doubts": [[word.start, word.end, _cost(word)] for word in page.words if word.doubtful],
    }


def _cost(word: Word) -> float:
    """The chance that it is wrong, times the harm."""
    is_a_value = word.is_number or word.text in (TICKED, CROSSED, UNTICKED, "-", "+")
    return round((1 - (word.confidence or 0)) * (_HARM_OF_A_VALUE if is_a_value else 1), 2)


def packed_detail(page: PageResult) -> str:
    """The rest, compressed: the browser unpacks only the page in view, so that a long run opens at once."""
    readings = Correction(truth="", readings=dict(page.readings)).model_dump(mode="json")["readings"]
    detail = {
        "question": page.question,
        "text": page.text,
        "words": [{**asdict(word), "doubtful": word.doubtful} for word in page.words],
        "turns": quarter_turns(page.text, page.words),
        "problems": [*page.problems, *_tidied_away(page)],
        "changes": None if page.ensemble is None else list(_changes(page.ensemble, page.text)),
        "expert": page.expert and [expert_label(page.expert_name), page.expert.text],
        "readings": readings,
    }
    return base64.b64encode(gzip.compress(json.dumps(detail, ensure_ascii=False).encode(), 6, mtime=0)).decode()


def _tidied_away(page: PageResult) -> Iterator[str]:
    """Words only: nobody needs to see fences and tokens."""
    for name, passages in page.removed.items():
        yield from (f"{name}: tidied away “{shorten(text, 200)}”" for text in passages if len(text.split()) > 1)


def _changes(before: str, after: str) -> Iterator[tuple[str, str]]:
    """The expert's edits, word by word, as (HTML tag, text). A change of blanks alone is none."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    for edit in Indel.opcodes([token.strip() for token in old], [token.strip() for token in new]):
        if edit.tag == "delete":
            yield "del", "".join(old[edit.src_start : edit.src_end])
        else:
            yield "ins" if edit.tag == "insert" else "span", "".join(new[edit.dest_start : edit.dest_end])
