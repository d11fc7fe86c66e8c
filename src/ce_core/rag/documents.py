"""From page results to scored documents, which each adapter wraps in its framework's own type."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

from ce_core.model.consensus import Consensus
from ce_core.model.errors import ConfigurationError, PageError
from ce_core.model.page import PageResult, Status
from ce_core.model.text import storable
from ce_core.pipeline.gate import PageId, judge, page_result
from ce_core.pipeline.options import Settings
from ce_core.rag import codec
from ce_core.rag import metadata as keys
from ce_core.rag.chunks import Excerpt
from ce_core.rag.citations import encode_boxes, fewer_places, places_of
from ce_core.rag.codec import Place, Spelling, WordGroup
from ce_core.rag.metadata import (
    MAX_CHARS,
    PAGE_BREAK,
    Metadata,
    PageScores,
    Root,
    known,
    scores_metadata,
    source_name,
    stable_id,
)
from ce_core.rag.search import most_urgent, spellings_of

log = logging.getLogger(__name__)

OnFailure = Literal["skip", "raise", "keep"]
Mode = Literal["page", "single"]
Format = Literal["text", "markdown"]
Results: TypeAlias = PageResult | Consensus | Iterable[PageResult | Consensus]


def check_choice(option: str, value: object, choices: object) -> None:
    """Raise unless the value is one of a `Literal` type's."""
    if value not in get_args(choices):
        raise ConfigurationError(f"{option} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}")


def failure_of(page: PageResult) -> str:
    """The message for a failed page. `repr` keeps file names and providers' errors to one line of plain text."""
    return f"{page.source!r}, page {page.index + 1}, has no usable reading: {page.problems}"


@dataclass(frozen=True)
class ScoredDocument:
    """A document in neither framework's terms. `own_keys` are the metadata keys that the caller did not supply."""

    id: str
    text: str
    metadata: Metadata
    own_keys: list[str]


@dataclass
class _Pages:
    """The pages of one document so far."""

    first: PageResult
    texts: list[str] = field(default_factory=list)
    scores: list[PageScores] = field(default_factory=list)
    groups: list[WordGroup] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    spellings: list[Spelling] = field(default_factory=list)
    offset: int = 0

    def add(self, page: PageResult) -> None:
        self.texts.append(page.text)
        self.scores.append(PageScores.of(page))
        self.groups += (WordGroup.of(word, self.offset) for word in page.words)
        self.places += places_of(page, self.offset)
        self.spellings += spellings_of(page, self.offset)
        self.offset += len(page.text) + len(PAGE_BREAK)

    def continues_with(self, page: PageResult) -> bool:
        same = (page.source, page.question) == (self.first.source, self.first.question)
        return same and page.index > self.scores[-1].page

    def metadata(self, text: str) -> Metadata:
        """The document's scores and doubts, and the tables from which its chunks get their own."""
        room_for_spellings = MAX_CHARS[keys.SPELLINGS] * len(self.scores)
        tables = {
            keys.QUESTION: self.first.question,
            keys.WORDS: codec.GROUPS.encode(text, self.groups, MAX_CHARS[keys.WORDS], _merged_in_pairs),
            keys.BOXES: encode_boxes(self.places),
            keys.PLACES: codec.PLACES.encode(text, self.places, MAX_CHARS[keys.PLACES], fewer_places),
            keys.SPELLINGS: codec.SPELLINGS.encode(
                text, self.spellings, room_for_spellings, partial(most_urgent, text)
            ),
        }
        doubts = Excerpt(text, [(0, len(text))]).doubts_metadata(self.groups, self.spellings)
        return scores_metadata(self.scores) | tables | doubts


def _merged_in_pairs(groups: Sequence[WordGroup], share: float) -> list[WordGroup]:
    return [WordGroup.merged(groups[at : at + 2]) for at in range(0, len(groups), 2)]


class DocumentBuilder:
    """Takes pages in order, and yields each document as soon as it is whole. A document is a page or a joined file."""

    def __init__(
        self,
        *,
        metadata: Mapping[str, Any] | None = None,
        mode: Mode = "page",
        on_failure: OnFailure = "skip",
        root: Root = None,
        format: Format = "text",
    ) -> None:
        check_choice("format", format, Format)
        check_choice("mode", mode, Mode)
        check_choice("on_failure", on_failure, OnFailure)
        # The caller's metadata may hold our scores from an earlier reading of the same image.
        self._given = {key: value for key, value in (metadata or {}).items() if not str(key).startswith(keys.PREFIX)}
        self._joins, self._on_failure = mode == "single", on_failure
        self._root, self._format = root, format
        self._pages: _Pages | None = None

    def documents(self, pages: Iterable[PageResult]) -> Iterator[ScoredDocument]:
        for page in pages:
            yield from self.add(page)
        yield from self.finish()

    def add(self, page: PageResult) -> Iterator[ScoredDocument]:
        if self._pages and not self._pages.continues_with(page):
            yield from self.finish()
        if self._is_wanted(page):
            self._pages = self._pages or _Pages(page)
            self._pages.add(self._formatted(page))
        if not self._joins or page.index == page.total_pages - 1:
            yield from self.finish()

    def finish(self) -> Iterator[ScoredDocument]:
        pages, self._pages = self._pages, None
        if pages and (self._on_failure == "keep" or any(each.status != Status.FAILED for each in pages.scores)):
            yield self._document(pages)

    def _formatted(self, page: PageResult) -> PageResult:
        if self._format == "text":
            return page
        page = page.as_markdown()
        # Without a blank line, the next page's first words would be part of this page's last table or list.
        return page.model_copy(update={"text": page.text + "\n"}) if self._joins else page

    def _is_wanted(self, page: PageResult) -> bool:
        if page.status is not Status.FAILED:
            return page.status is not Status.BLANK
        problem = failure_of(page)
        if self._on_failure == "raise":
            raise PageError(problem)
        log.warning("%s", problem)
        return self._joins or self._on_failure == "keep"  # a failed page sets its joined file's status

    def _document(self, pages: _Pages) -> ScoredDocument:
        first, text = pages.first, storable(PAGE_BREAK.join(pages.texts))
        source = source_name(first.source, self._root)
        index, label = (None, None) if self._joins else (first.index, storable(first.label))
        place = {"source": source, "page": index, "page_label": label, "total_pages": first.total_pages}
        ours = pages.metadata(text) | {
            keys.PAGES: codec.PAGES.encode(text, pages.scores) if self._joins else None,
            keys.FORMAT: None if self._format == "text" else self._format,
        }
        metadata = known(place) | self._given | known(ours)
        own_keys = [key for key in metadata if key not in self._given]
        return ScoredDocument(stable_id(source, index, first.question), text, metadata, own_keys)


def as_pages(results: Results) -> Iterator[PageResult]:
    """The results as pages. A `Consensus` is judged by the default settings, and its source is a hash."""
    for result in [results] if isinstance(results, PageResult | Consensus | str) else results:
        if isinstance(result, Consensus):
            readings = repr([(name, reading.text) for name, reading in result.readings.items()] + [result.text])
            source = "sha256:" + hashlib.sha256(readings.encode()).hexdigest()
            yield page_result(PageId.unlabelled(source, 0, 1), judge(result, Settings.of({})))
        elif isinstance(result, PageResult):
            yield result
        else:
            raise ConfigurationError(f"expected page results or a Consensus, not {type(result).__name__}")
