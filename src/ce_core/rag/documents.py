"""From page results to scored documents, which each adapter wraps as its framework's."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ce_core.model.errors import ConfigurationError, PageError
from ce_core.model.page import PageResult, Status
from ce_core.model.text import storable
from ce_core.rag import metadata as keys
from ce_core.rag.excerpt import Excerpt
from ce_core.rag.metadata import Metadata, Scores, known, scores_metadata, stable_id
from ce_core.rag.packing import WordGroup, groups_of, pack_pages, pack_words
from ce_core.rag.places import Place, boxes_string, pack_places, places_of
from ce_core.rag.sources import Root, source_name
from ce_core.rag.spellings import Spelling, pack_spellings, spellings_of

log = logging.getLogger(__name__)

OnFailure = Literal["skip", "raise", "keep"]
Mode = Literal["page", "single"]
Format = Literal["text", "markdown"]

PAGE_BREAK = "\n"  # a blank line would invite splitters to cut there


def check_choice(option: str, value: object, choices: object) -> None:
    """Raise unless the value is one of a `Literal` type's."""
    if value not in get_args(choices):
        raise ConfigurationError(f"{option} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}")


def failure_of(page: PageResult) -> str:
    """The reasons quote providers, and a name is any file's: `repr` keeps both to one line of plain text."""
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
    scores: list[Scores] = field(default_factory=list)
    groups: list[WordGroup] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    spellings: list[Spelling] = field(default_factory=list)
    offset: int = 0

    def add(self, page: PageResult) -> None:
        self.texts.append(page.text)
        self.scores.append(Scores.of(page))
        self.groups += groups_of(page.words, self.offset)
        self.places += places_of(page, self.offset)
        self.spellings += spellings_of(page, self.offset)
        self.offset += len(page.text) + len(PAGE_BREAK)

    def continues_with(self, page: PageResult) -> bool:
        same = (page.source, page.question) == (self.first.source, self.first.question)
        return same and page.index > self.scores[-1].page


class DocumentBuilder:
    """Takes pages in order and gives each document as soon as it is whole: one a page, or in single mode one a file."""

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
        # Scores from an earlier reading of the same image must not outlive it.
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
        # Without a blank line, the next page's first words would be part of this one's last table or list.
        return page.model_copy(update={"text": page.text + "\n"}) if self._joins else page

    def _is_wanted(self, page: PageResult) -> bool:
        if page.status is not Status.FAILED:
            return page.status is not Status.BLANK
        problem = failure_of(page)
        if self._on_failure == "raise":
            raise PageError(problem)
        log.warning("%s", problem)
        return self._joins or self._on_failure == "keep"  # a joined file must show that it lacks a page

    def _document(self, pages: _Pages) -> ScoredDocument:
        first, text = pages.first, storable(PAGE_BREAK.join(pages.texts))
        source = source_name(first.source, self._root)
        index, label = (None, None) if self._joins else (first.index, storable(first.label))
        place = {"source": source, "page": index, "page_label": label, "total_pages": first.total_pages}
        scores = scores_metadata(pages.scores) | {
            keys.QUESTION: first.question,
            keys.WORDS: pack_words(text, pages.groups) if pages.groups else None,
            keys.BOXES: boxes_string(pages.places),
            keys.PLACES: pack_places(text, pages.places),
            keys.PAGES: pack_pages(text, pages.scores) if self._joins else None,
            keys.SPELLINGS: pack_spellings(text, pages.spellings, len(pages.scores)),
            keys.FORMAT: None if self._format == "text" else self._format,
        }
        scores |= Excerpt(text, [(0, len(text))]).doubts_metadata(pages.groups, pages.spellings)
        metadata = known(place) | self._given | known(scores)
        own_keys = [key for key in metadata if key not in self._given]
        return ScoredDocument(stable_id(source, index, first.question), text, metadata, own_keys)
