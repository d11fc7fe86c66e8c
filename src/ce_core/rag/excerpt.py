"""A part of a document, and what its metadata says of the doubts in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from operator import attrgetter
from typing import TypeVar

from ce_core.model.consensus import DOUBTFUL, new_terms
from ce_core.rag import metadata as keys
from ce_core.rag.doubts import Doubt, doubts_string
from ce_core.rag.lines import lines_string
from ce_core.rag.metadata import Metadata
from ce_core.rag.packing import WordGroup
from ce_core.rag.places import Place
from ce_core.rag.spellings import Spelling
from ce_core.rag.tables import Span

MAX_TERMS_CHARS = 600

Item = TypeVar("Item", WordGroup, Place, Spelling)


@dataclass(frozen=True)
class Excerpt:
    """Stretches of a document, in order. There are several where a table's header is repeated above later rows."""

    document: str
    spans: Sequence[Span]

    @cached_property
    def text(self) -> str:
        return "".join(self.document[start:end] for start, end in self.spans)

    def own(self, items: Sequence[Item]) -> list[Item]:
        """The items that it touches."""
        return [item for start, end in self.spans for item in _touching(items, start, end)]

    def doubts_metadata(self, groups: Sequence[WordGroup], spellings: Sequence[Spelling]) -> Metadata:
        own_groups, own_spellings = self._moved(groups), self._moved(spellings)
        # `ce_words` still knows the doubted words for whose spellings there was no room.
        found = {each.start: (each.end, each.confidence, list[str]()) for each in own_groups if each.words == 1}
        found |= {
            s.start: (s.end, s.confidence, list(s.alternatives)) for s in own_spellings if s.confidence is not None
        }
        doubts = [
            Doubt(self.text[start:end], start, confidence, alternatives)
            for start, (end, confidence, alternatives) in found.items()
            if confidence is not None and confidence < DOUBTFUL
        ]
        terms = new_terms(self.text, (term for each in own_spellings for term in each.terms))
        fitting = takewhile(lambda size: size <= MAX_TERMS_CHARS, accumulate(len(term) + 1 for term in terms))
        return {
            keys.DOUBTS: doubts_string(self.text, doubts),
            keys.TERMS: " ".join(terms[: len(list(fitting))]) or None,
            keys.LINES: lines_string(self.text, own_groups),
        }

    def _moved(self, items: Sequence[Item]) -> list[Item]:
        """The items that it touches, with their places in its own text."""
        offsets = accumulate((end - start for start, end in self.spans), initial=0)
        return [
            item._replace(start=max(item.start, start) - start + offset, end=min(item.end, end) - start + offset)
            for (start, end), offset in zip(self.spans, offsets, strict=False)
            for item in _touching(items, start, end)
        ]


def _touching(items: Sequence[Item], start: int, end: int) -> Sequence[Item]:
    return items[bisect_right(items, start, key=attrgetter("end")) : bisect_left(items, end, key=attrgetter("start"))]
