"""Giving each chunk the scores, doubts and boxes of its own words, from the tables that its document carries."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from ce_core.model.consensus import DOUBTFUL
from ce_core.model.numbers import has_digit
from ce_core.rag import codec
from ce_core.rag import metadata as keys
from ce_core.rag.citations import encode_boxes
from ce_core.rag.codec import Place, Spelling, WordGroup
from ce_core.rag.locate import Span, between_rows, locate, overlapping
from ce_core.rag.metadata import PAGE_BREAK, Metadata, PageScores, scores_metadata, stable_id, updated
from ce_core.rag.rules import encode_lines
from ce_core.rag.search import DoubtedWord, encode_doubts, encode_terms

Item = TypeVar("Item", WordGroup, Place, Spelling)


class ScoredChunk(NamedTuple):
    """A chunk's text, and the changes to the metadata that it inherits. A change to None removes the key."""

    text: str
    changes: Metadata


@dataclass(frozen=True)
class Excerpt:
    """Spans of a document, in order. There are several where a table's header is repeated above later rows."""

    document: str
    spans: Sequence[Span]

    @cached_property
    def text(self) -> str:
        return "".join(self.document[start:end] for start, end in self.spans)

    def own(self, items: Sequence[Item]) -> list[Item]:
        """The items that overlap the excerpt."""
        return [item for start, end in self.spans for item in overlapping(items, start, end)]

    def doubts_metadata(self, groups: Sequence[WordGroup], spellings: Sequence[Spelling]) -> Metadata:
        """The excerpt's doubted words, search terms and line scores."""
        groups, spellings = self._rebased(groups), self._rebased(spellings)
        # A doubted word whose spellings did not fit in `ce_spellings` is still known from its confidence.
        words = {
            each.start: Spelling(each.start, each.end, each.confidence, [], []) for each in groups if each.words == 1
        }
        words |= {each.start: each for each in spellings if each.confidence is not None}
        doubts = [
            DoubtedWord(self.text[start:end], start, confidence, alternatives)
            for start, end, confidence, alternatives, _ in words.values()
            if confidence is not None and confidence < DOUBTFUL
        ]
        return {
            keys.DOUBTS: encode_doubts(self.text, doubts),
            keys.TERMS: encode_terms(self.text, spellings),
            keys.LINES: encode_lines(self.text, groups),
        }

    def _rebased(self, items: Sequence[Item]) -> list[Item]:
        """The items that overlap the excerpt, with offsets into the excerpt's text."""
        offsets = accumulate((end - start for start, end in self.spans), initial=0)
        return [
            item._replace(start=max(item.start, start) - start + offset, end=min(item.end, end) - start + offset)
            for (start, end), offset in zip(self.spans, offsets, strict=False)
            for item in overlapping(items, start, end)
        ]


def for_splitting(metadata: Mapping[str, Any]) -> Metadata:
    """The metadata without the document's tables, which a splitter would copy to every chunk and relationship."""
    return updated(metadata, dict.fromkeys(keys.FOR_THE_SPLITTER))


def lost_id(text: str, metadata: Mapping[str, Any]) -> str | None:
    """The id of a document that was saved without one. None unless the document is ours, whole and unedited."""
    if not codec.GROUPS.decode(text, metadata.get(keys.WORDS)):
        return None
    return stable_id(metadata.get("source"), metadata.get("page"), metadata.get(keys.QUESTION))


def scored_chunks(text: str, metadata: Mapping[str, Any], chunks: Sequence[str]) -> list[ScoredChunk | None]:
    """Score each chunk of a document. None stands for a scrap of a Markdown table that moved to a neighbouring chunk.

    A chunk keeps the document's scores if it can't be located, or if the document's text was edited.
    """
    groups = codec.GROUPS.decode(text, metadata.get(keys.WORDS))
    if not groups:
        return [ScoredChunk(chunk, {}) for chunk in chunks]
    pages = codec.PAGES.decode(text, metadata.get(keys.PAGES))
    page_ends = list(accumulate(page.length + len(PAGE_BREAK) for page in pages))
    places = codec.PLACES.decode(text, metadata.get(keys.PLACES))
    spellings = codec.SPELLINGS.decode(text, metadata.get(keys.SPELLINGS))

    def changes(excerpt: Excerpt) -> Metadata:
        start, end = excerpt.spans[0][0], excerpt.spans[-1][1]
        touched = pages[bisect_right(page_ends, start) : bisect_left(page_ends, end) + 1]
        boxes = {keys.BOXES: encode_boxes(excerpt.own(places))} if places else {}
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


def _from_pages(pages: Sequence[PageScores]) -> Metadata:
    """For a chunk of a joined file, the page numbers and scores of the pages that the chunk overlaps."""
    if not pages:
        return {}
    place = {"page": pages[0].page, "page_label": pages[0].label, keys.LAST_PAGE: pages[-1].page}
    return place | scores_metadata(pages)


def _from_words(excerpt: Excerpt, groups: Sequence[WordGroup]) -> Metadata:
    own = excerpt.own(groups)
    if not own:  # the chunk is only markup
        return {}
    whole = WordGroup.merged(own)
    if whole.words > len(own) and sum(group.end - group.start + 1 for group in own) > 2 * len(excerpt.text):
        return {}  # in a very long document, the groups are so large that they mostly describe other chunks
    if len(own) == len(groups):  # the chunk is the whole document, whose scores were never rounded
        return {keys.SCOPE: "chunk"}
    return (whole if has_digit(excerpt.text) else whole._replace(number_confidence=None)).metadata()
