"""From page results to scored documents, which each adapter wraps in its framework's own type."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

from ce_core.documents.assemble import Assembler
from ce_core.documents.document import written
from ce_core.model.consensus import Consensus, Word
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
from ce_core.rag.sections import runs_of, sections_of

log = logging.getLogger(__name__)

OnFailure = Literal["skip", "raise", "keep"]
Mode = Literal["page", "single", "document"]
Format = Literal["text", "markdown"]
Results: TypeAlias = PageResult | Consensus | Iterable[PageResult | Consensus]

_TRUSTED = (Status.ACCEPTED, Status.CORRECTED)


def check_choice(option: str, value: object, choices: object) -> None:
    """Raise unless the value is one of a `Literal` type's."""
    if value not in get_args(choices):
        raise ConfigurationError(f"{option} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}")


def check_mode(mode: Mode, question: str | None = None) -> None:
    """Raise before any page is paid for."""
    check_choice("mode", mode, Mode)
    if mode == "document" and question is not None:
        raise ConfigurationError("mode='document' assembles transcribed pages, so it can't go with a question")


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
class _Tables:
    """What is known of each word of a document's text."""

    groups: list[WordGroup] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    spellings: list[Spelling] = field(default_factory=list)

    def add(self, text: str, words: Sequence[Word], offset: int, page: int) -> None:
        self.groups += (WordGroup.of(word, offset) for word in words)
        self.places += places_of(words, offset, page)
        self.spellings += spellings_of(text, words, offset)

    def metadata(self, text: str, pages: int, *, grows: bool) -> Metadata:
        """The document's doubts, and the tables from which its chunks get their own scores.

        Args:
            grows: Every table has room for each of the pages, so the chunks of a long file are scored as finely.
        """
        scale, urgent = pages if grows else 1, partial(most_urgent, text)
        return {
            keys.WORDS: codec.GROUPS.encode(text, self.groups, MAX_CHARS[keys.WORDS] * scale, _merged_in_pairs),
            keys.BOXES: encode_boxes(self.places),
            keys.PLACES: codec.PLACES.encode(text, self.places, MAX_CHARS[keys.PLACES] * scale, fewer_places),
            keys.SPELLINGS: codec.SPELLINGS.encode(text, self.spellings, MAX_CHARS[keys.SPELLINGS] * pages, urgent),
        } | Excerpt(text, [(0, len(text))]).doubts_metadata(self.groups, self.spellings)


@dataclass
class _Pages:
    """The pages of one document so far, whose texts are joined as they are."""

    first: PageResult
    format: Format
    is_joined: bool
    texts: list[str] = field(default_factory=list)
    scores: list[PageScores] = field(default_factory=list)
    tables: _Tables = field(default_factory=_Tables)
    offset: int = 0

    def takes(self, page: PageResult) -> bool:
        same = (page.source, page.question) == (self.first.source, self.first.question)
        return same and page.index > self.scores[-1].page

    def add(self, page: PageResult) -> None:
        if self.format == "markdown":
            page = page.as_markdown()
            # Without a blank line, the next page's first words would be part of this page's last table or list.
            page = page.model_copy(update={"text": page.text + "\n"}) if self.is_joined else page
        self.texts.append(page.text)
        self.scores.append(PageScores.of(page))
        self.tables.add(page.text, page.words, self.offset, page.index)
        self.offset += len(page.text) + len(PAGE_BREAK)

    def is_whole_with(self, page: PageResult) -> bool:
        return not self.is_joined or page.index == page.total_pages - 1

    def scored(self) -> tuple[str, Metadata]:
        text = storable(PAGE_BREAK.join(self.texts))
        own = {
            keys.QUESTION: self.first.question,
            keys.PAGES: codec.PAGES.encode(text, self.scores) if self.is_joined else None,
            keys.FORMAT: None if self.format == "text" else self.format,
        }
        return text, scores_metadata(self.scores) | self.tables.metadata(text, len(self.scores), grows=False) | own


@dataclass
class _AssembledPages:
    """The pages of one file so far, whose text is the Markdown of the assembled document."""

    first: PageResult
    scores: list[PageScores] = field(default_factory=list)
    assembler: Assembler = field(default_factory=Assembler)

    def takes(self, page: PageResult) -> bool:
        return self.assembler.takes(page)

    def add(self, page: PageResult) -> None:
        self.assembler.add(page)
        if page.status is not Status.BLANK:
            self.scores.append(PageScores.of(page))

    def is_whole_with(self, page: PageResult) -> bool:
        return self.assembler.is_whole

    def scored(self) -> tuple[str, Metadata]:
        document, tables = self.assembler.document(), _Tables()
        markdown = written(blocks := document.body)
        text = storable(markdown.text)
        tables.add(text, [word for word in markdown.words if word.start < word.end], 0, self.first.index)
        # A doubt that only the whole file shows holds its page back too. A missing page scores as a failed one.
        held = {doubt.page for doubt in document.doubts if doubt.holds}
        scores = [
            page._replace(status=Status.DISPUTED.value) if page.page in held and page.status in _TRUSTED else page
            for page in self.scores
        ]
        missing = [block.page or 0 for block in blocks if block.kind == "gap" and block.label == "missing"]
        lacking = [PageScores(page, str(page + 1), 0, Status.FAILED.value, 0, None, None, None) for page in missing]
        own = {
            keys.STATUS: document.status.value,
            keys.PAGES: codec.PAGES.encode(text, sorted([*scores, *lacking])),
            keys.RUNS: codec.RUNS.encode(text, runs_of(blocks, markdown)),
            keys.SECTIONS: codec.SECTIONS.encode(text, list(sections_of(blocks, markdown))),
            keys.FORMAT: "markdown",
        }
        return text, scores_metadata(scores) | tables.metadata(text, len(scores), grows=True) | own


def _merged_in_pairs(groups: Sequence[WordGroup], share: float) -> list[WordGroup]:
    return [WordGroup.merged(groups[at : at + 2]) for at in range(0, len(groups), 2)]


class DocumentBuilder:
    """Takes pages in order, and yields each document as soon as it is whole. A document is a page or a file."""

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
        self._mode, self._on_failure = mode, on_failure
        self._root, self._format = root, format
        self._pages: _Pages | _AssembledPages | None = None

    def documents(self, pages: Iterable[PageResult]) -> Iterator[ScoredDocument]:
        for page in pages:
            yield from self.add(page)
        yield from self.finish()

    def add(self, page: PageResult) -> Iterator[ScoredDocument]:
        if self._pages and not self._pages.takes(page):
            yield from self.finish()
        if self._is_wanted(page):
            self._pages = self._pages or self._opened(page)
            self._pages.add(page)
        if self._pages and self._pages.is_whole_with(page):
            yield from self.finish()

    def finish(self) -> Iterator[ScoredDocument]:
        pages, self._pages = self._pages, None
        if pages and any(self._on_failure == "keep" or each.status != Status.FAILED for each in pages.scores):
            yield self._document(pages)

    def _opened(self, first: PageResult) -> _Pages | _AssembledPages:
        if self._mode == "document":
            return _AssembledPages(first)
        return _Pages(first, self._format, is_joined=self._mode == "single")

    def _is_wanted(self, page: PageResult) -> bool:
        if page.status is not Status.FAILED:
            return page.status is not Status.BLANK or self._mode == "document"  # or the page would count as missing
        problem = failure_of(page)
        if self._on_failure == "raise":
            raise PageError(problem)
        log.warning("%s", problem)
        return self._mode != "page" or self._on_failure == "keep"  # a failed page sets its file's status

    def _document(self, pages: _Pages | _AssembledPages) -> ScoredDocument:
        first, (text, ours) = pages.first, pages.scored()
        source = source_name(first.source, self._root)
        index, label = (first.index, storable(first.label)) if self._mode == "page" else (None, None)
        place = {"source": source, "page": index, "page_label": label, "total_pages": first.total_pages}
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
