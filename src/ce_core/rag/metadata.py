"""The metadata that documents and chunks carry: flat, finite, built-in scalars, with unknown values left out."""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from ce_core.model.page import PageResult, Status
from ce_core.model.text import storable

Metadata = dict[str, Any]

PREFIX = "ce_"
DELTA = "ce_delta"
STATUS = "ce_status"
READERS = "ce_readers"
CONFIDENCE = "ce_confidence"
NUMBER_CONFIDENCE = "ce_number_confidence"
SCOPE = "ce_scope"
QUESTION = "ce_question"
LAST_PAGE = "ce_last_page"
WORDS = "ce_words"
PAGES = "ce_pages"
PLACES = "ce_places"
BOXES = "ce_boxes"
SPELLINGS = "ce_spellings"
DOUBTS = "ce_doubts"
TERMS = "ce_terms"
LINES = "ce_lines"
TRIMMED = "ce_trimmed"
MARKED = "ce_marked"
FORMAT = "ce_format"
REVIEWED = "ce_reviewed"
REJECTED = "ce_rejected"
REASON = "ce_reason"

FOR_THE_SPLITTER = (WORDS, PAGES, PLACES, SPELLINGS)

_WORST_FIRST = (Status.FAILED, Status.UNVERIFIED, Status.DISPUTED, Status.CORRECTED, Status.ACCEPTED)
_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "consensus-ocr")


class Scores(NamedTuple):
    """What the metadata says of one page. `length` is that of its text."""

    page: int
    label: str
    length: int
    status: str
    readers: int
    delta: float | None
    confidence: float | None
    number_confidence: float | None

    @classmethod
    def of(cls, page: PageResult) -> Self:
        readers = sum(reading.usable for reading in page.readings.values())
        found = (page.delta, page.confidence, page.number_confidence)
        delta, confidence, number = (None if score is None else float(score) for score in found)
        return cls(
            page.index, storable(page.label), len(page.text), page.status.value, readers, delta, confidence, number
        )


def scores_metadata(pages: Sequence[Scores]) -> Metadata:
    """The scores of a text from one page or several: the worst of each, and a confidence weighted by length.

    Unknown values are None here, so that they replace known ones; `known` then leaves them out.
    """
    deltas = [page.delta for page in pages if page.delta is not None]
    weighed = [(page.confidence, page.length) for page in pages if page.length]
    numbers = [page.number_confidence for page in pages if page.number_confidence is not None]
    confidence = mean_if_known(weighed)
    return {
        DELTA: max(deltas) if len(deltas) == len(pages) else None,
        STATUS: min((page.status for page in pages), key=_WORST_FIRST.index),
        READERS: min(page.readers for page in pages),
        CONFIDENCE: confidence,
        NUMBER_CONFIDENCE: None if confidence is None else min(numbers, default=None),
        SCOPE: "page",
        REVIEWED: reviewed_flag(confidence),
    }


def reviewed_flag(confidence: float | None) -> int:
    """Only a person's words have a confidence of 1. The flag is always there, since stores can't filter on absence."""
    return int(confidence == 1)


def mean_if_known(weighed: Sequence[tuple[float | None, int]]) -> float | None:
    """A weighted mean, unless a part is unknown: the known parts must not vouch for it."""
    scores = [(score, weight) for score, weight in weighed if score is not None]
    if not scores or len(scores) < len(weighed):
        return None
    if len(scores) == 1:
        return scores[0][0]
    return sum(score * weight for score, weight in scores) / sum(weight for _, weight in scores)


def known(metadata: Mapping[str, Any]) -> Metadata:
    return {key: value for key, value in metadata.items() if value is not None}


def updated(metadata: Mapping[str, Any], changes: Mapping[str, Any]) -> Metadata:
    """A copy with the changes, where None removes a key. The caller's own None values stay."""
    return {key: value for key, value in {**metadata, **changes}.items() if value is not None or key not in changes}


def is_scored(metadata: Mapping[str, Any]) -> bool:
    """Whether an item came from us, and not from another loader."""
    return any(str(key).startswith(PREFIX) for key in metadata)


def stable_id(*parts: str | int | None) -> str:
    """The same for the same parts, and a UUID, since some stores take nothing else."""
    return str(uuid.uuid5(_ID_NAMESPACE, json.dumps(parts)))
