"""From page results to the records that each framework wraps as its documents."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ce_core.model.errors import ConfigurationError, PageError
from ce_core.model.page import PageResult, Status
from ce_core.rag import metadata as keys
from ce_core.rag.metadata import Metadata, Scores, known, scores_metadata, stable_id
from ce_core.rag.packing import Run, pack_pages, pack_words, runs_of

log = logging.getLogger(__name__)

OnFailure = Literal["skip", "raise", "keep"]
Mode = Literal["page", "single"]

PAGE_BREAK = "\n"  # a blank line would invite splitters to cut there


def check_choice(option: str, value: object, choices: object) -> None:
    """Raise unless the value is one of a `Literal` type's."""
    if value not in get_args(choices):
        raise ConfigurationError(f"{option} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}")


@dataclass(frozen=True)
class Record:
    """A document in neither framework's terms. `own_keys` are the metadata keys that the caller did not supply."""

    id: str
    text: str
    metadata: Metadata
    own_keys: list[str]


@dataclass
class _Draft:
    """The pages of one record so far."""

    first: PageResult
    texts: list[str] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    offset: int = 0

    def add(self, page: PageResult) -> None:
        self.texts.append(page.text)
        self.scores.append(Scores.of(page))
        self.runs += runs_of(page.words, self.offset)
        self.offset += len(page.text) + len(PAGE_BREAK)

    def continues_with(self, page: PageResult) -> bool:
        same = (page.source, page.question) == (self.first.source, self.first.question)
        return same and page.index > self.scores[-1].page


class Recorder:
    """Takes pages in order and gives each record as soon as it is whole: one a page, or in single mode one a file."""

    def __init__(
        self, *, metadata: Mapping[str, Any] | None = None, mode: Mode = "page", on_failure: OnFailure = "skip"
    ) -> None:
        check_choice("mode", mode, Mode)
        check_choice("on_failure", on_failure, OnFailure)
        # Scores from an earlier reading of the same image must not outlive it.
        self._given = {key: value for key, value in (metadata or {}).items() if not str(key).startswith(keys.PREFIX)}
        self._joins, self._on_failure = mode == "single", on_failure
        self._draft: _Draft | None = None

    def records(self, pages: Iterable[PageResult]) -> Iterator[Record]:
        for page in pages:
            yield from self.add(page)
        yield from self.finish()

    def add(self, page: PageResult) -> Iterator[Record]:
        if self._draft and not self._draft.continues_with(page):
            yield from self.finish()
        if self._is_wanted(page):
            self._draft = self._draft or _Draft(page)
            self._draft.add(page)
        if not self._joins or page.index == page.total_pages - 1:
            yield from self.finish()

    def finish(self) -> Iterator[Record]:
        draft, self._draft = self._draft, None
        if draft:
            yield self._record(draft)

    def _is_wanted(self, page: PageResult) -> bool:
        if page.status is not Status.FAILED:
            return page.status is not Status.BLANK
        # The reasons quote providers, and a name is any file's: `repr` keeps both to one line of plain text.
        problem = f"{page.source!r}, page {page.index + 1}, has no usable reading: {page.problems}"
        if self._on_failure == "raise":
            raise PageError(problem)
        log.warning("%s", problem)
        return self._on_failure == "keep"

    def _record(self, draft: _Draft) -> Record:
        first, text = draft.first, PAGE_BREAK.join(draft.texts)
        index, label = (None, None) if self._joins else (first.index, first.label)
        place = {"source": first.source, "page": index, "page_label": label, "total_pages": first.total_pages}
        scores = scores_metadata(draft.scores) | {
            keys.QUESTION: first.question,
            keys.WORDS: pack_words(text, draft.runs) if draft.runs else None,
            keys.PAGES: pack_pages(text, draft.scores) if self._joins else None,
        }
        metadata = known(place) | self._given | known(scores)
        own_keys = [key for key in metadata if key not in self._given]
        return Record(stable_id(first.source, index, first.question), text, metadata, own_keys)
