"""A chunk's scores and boxes, from its own words."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any

from ce_core.rag import metadata as keys
from ce_core.rag.documents import PAGE_BREAK
from ce_core.rag.locate import locate
from ce_core.rag.metadata import Metadata, Scores, reviewed_flag, scores_metadata, stable_id, updated
from ce_core.rag.packing import WordGroup, merged, unpack_pages, unpack_words
from ce_core.rag.places import Place, boxes_string, unpack_places

CONFIDENCE_DIGITS = 6  # so that the mean of equal confidences is that confidence, and passes the same threshold


def for_splitting(metadata: Mapping[str, Any]) -> Metadata:
    """The metadata to hand to a splitter, which copies it to every chunk and relationship."""
    return updated(metadata, dict.fromkeys(keys.FOR_THE_SPLITTER))


def lost_id(text: str, metadata: Mapping[str, Any]) -> str | None:
    """The id of a whole, unedited document of ours of which only text and metadata were kept."""
    if not unpack_words(text, metadata.get(keys.WORDS)):
        return None
    return stable_id(metadata.get("source"), metadata.get("page"), metadata.get(keys.QUESTION))


def chunk_changes(text: str, metadata: Mapping[str, Any], chunks: Sequence[str]) -> list[Metadata]:
    """What to change in each chunk's inherited metadata, where None removes a key.

    There is no change, and so the page's scores stand, where a chunk can't be located or the text was edited.
    """
    groups = unpack_words(text, metadata.get(keys.WORDS))
    if not groups:
        return [{} for _ in chunks]
    pages = unpack_pages(text, metadata.get(keys.PAGES))
    page_ends = list(accumulate(page.length + len(PAGE_BREAK) for page in pages))
    places = unpack_places(text, metadata.get(keys.PLACES))
    changes: list[Metadata] = []
    for chunk, span in zip(chunks, locate(text, chunks), strict=True):
        if span is None:
            changes.append({})
            continue
        start, end = span
        touched = pages[bisect_right(page_ends, start) : bisect_left(page_ends, end) + 1]
        changes.append(_from_pages(touched) | _from_words(chunk, start, end, groups) | _from_places(start, end, places))
    return changes


def _from_pages(pages: Sequence[Scores]) -> Metadata:
    """Where a file's pages were joined, what a chunk takes from those that it touches."""
    if not pages:
        return {}
    place = {"page": pages[0].page, "page_label": pages[0].label, keys.LAST_PAGE: pages[-1].page}
    return place | scores_metadata(pages)


def _from_places(start: int, end: int, places: Sequence[Place]) -> Metadata:
    own = places[bisect_right(places, start, key=attrgetter("end")) : bisect_left(places, end, key=attrgetter("start"))]
    return {keys.BOXES: boxes_string(own)} if places else {}


def _from_words(chunk: str, start: int, end: int, groups: Sequence[WordGroup]) -> Metadata:
    own = groups[bisect_right(groups, start, key=attrgetter("end")) : bisect_left(groups, end, key=attrgetter("start"))]
    if not own:  # only markup
        return {}
    whole = merged(own)
    if whole.words > len(own) and whole.end - whole.start > 2 * (end - start):
        return {}  # a very long text's groups are too coarse: they would speak mostly for the neighbours
    if len(own) == len(groups):  # the text's own scores, which were never rounded
        return {keys.SCOPE: "chunk"}
    is_known = whole.confidence is not None
    return {
        keys.CONFIDENCE: None if whole.confidence is None else round(whole.confidence, CONFIDENCE_DIGITS),
        keys.NUMBER_CONFIDENCE: whole.number_confidence if is_known and any(map(str.isdigit, chunk)) else None,
        keys.SCOPE: "chunk",
        keys.REVIEWED: reviewed_flag(whole.confidence),
    }
