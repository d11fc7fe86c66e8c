"""A chunk's scores, doubts and boxes, from its own words."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ce_core.model.numbers import has_digit
from ce_core.rag import metadata as keys
from ce_core.rag.documents import PAGE_BREAK
from ce_core.rag.excerpt import Excerpt
from ce_core.rag.locate import locate
from ce_core.rag.metadata import Metadata, Scores, scores_metadata, stable_id, updated
from ce_core.rag.packing import WordGroup, merged, unpack_pages, unpack_words, words_metadata
from ce_core.rag.places import boxes_string, unpack_places
from ce_core.rag.spellings import unpack_spellings
from ce_core.rag.tables import between_rows


class ScoredChunk(NamedTuple):
    """A chunk's text, and what to change in its inherited metadata, where None removes a key."""

    text: str
    changes: Metadata


def for_splitting(metadata: Mapping[str, Any]) -> Metadata:
    """The metadata to hand to a splitter, which copies it to every chunk and relationship."""
    return updated(metadata, dict.fromkeys(keys.FOR_THE_SPLITTER))


def lost_id(text: str, metadata: Mapping[str, Any]) -> str | None:
    """The id of a whole, unedited document of ours of which only text and metadata were kept."""
    if not unpack_words(text, metadata.get(keys.WORDS)):
        return None
    return stable_id(metadata.get("source"), metadata.get("page"), metadata.get(keys.QUESTION))


def scored_chunks(text: str, metadata: Mapping[str, Any], chunks: Sequence[str]) -> list[ScoredChunk | None]:
    """Each chunk of a text; None for a piece of a Markdown table that its neighbours have taken over.

    There is no change, and so the page's scores stand, where a chunk can't be located or the text was edited.
    """
    groups = unpack_words(text, metadata.get(keys.WORDS))
    if not groups:
        return [ScoredChunk(chunk, {}) for chunk in chunks]
    pages = unpack_pages(text, metadata.get(keys.PAGES))
    page_ends = list(accumulate(page.length + len(PAGE_BREAK) for page in pages))
    places = unpack_places(text, metadata.get(keys.PLACES))
    spellings = unpack_spellings(text, metadata.get(keys.SPELLINGS))

    def changes(excerpt: Excerpt) -> Metadata:
        start, end = excerpt.spans[0][0], excerpt.spans[-1][1]
        touched = pages[bisect_right(page_ends, start) : bisect_left(page_ends, end) + 1]
        boxes = {keys.BOXES: boxes_string(excerpt.own(places))} if places else {}
        return _from_pages(touched) | _from_words(excerpt, groups) | boxes | excerpt.doubts_metadata(groups, spellings)

    found = locate(text, chunks)
    as_cut = [span and [span] for span in found]
    moved = list(between_rows(text, found)) if metadata.get(keys.FORMAT) == "markdown" else as_cut
    scored: list[ScoredChunk | None] = []
    for chunk, before, spans in zip(chunks, as_cut, moved, strict=True):
        if spans:
            excerpt = Excerpt(text, spans)
            scored.append(ScoredChunk(chunk if spans == before else excerpt.text, changes(excerpt)))
        else:
            scored.append(ScoredChunk(chunk, {}) if spans is None else None)
    return scored


def _from_pages(pages: Sequence[Scores]) -> Metadata:
    """Where a file's pages were joined, what a chunk takes from those that it touches."""
    if not pages:
        return {}
    place = {"page": pages[0].page, "page_label": pages[0].label, keys.LAST_PAGE: pages[-1].page}
    return place | scores_metadata(pages)


def _from_words(excerpt: Excerpt, groups: Sequence[WordGroup]) -> Metadata:
    own = excerpt.own(groups)
    if not own:  # only markup
        return {}
    whole = merged(own)
    if whole.words > len(own) and sum(group.end - group.start + 1 for group in own) > 2 * len(excerpt.text):
        return {}  # a very long text's groups are too coarse: they would speak mostly for the neighbours
    if len(own) == len(groups):  # the text's own scores, which were never rounded
        return {keys.SCOPE: "chunk"}
    return words_metadata(whole if has_digit(excerpt.text) else whole._replace(number_confidence=None))
