"""Bringing a vector store up to date, page by page. What could not be read keeps what the store had."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, Generic, NotRequired, Protocol, TypedDict, TypeVar

from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult, Status
from ce_core.rag.documents import DocumentBuilder, Format, Mode, ScoredDocument
from ce_core.rag.sources import Root, source_name
from ce_core.storage.ledger import Ledger, Slot

Chunk = TypeVar("Chunk")

_JOINED = -1


class IndexOptions(TypedDict):
    """The keywords of `update_index` in both adapters.

    Attributes:
        ledger: A file that records what the store holds. It belongs to one collection: delete the two together.
        root: Name each file by its path below this folder.
        prune: Also delete the chunks of files that are no longer below `root`.
        metadata, mode, format: As for `to_documents`.
    """

    ledger: str | PathLike[str]
    root: NotRequired[Root]
    prune: NotRequired[bool]
    metadata: NotRequired[Mapping[str, Any] | None]
    mode: NotRequired[Mode]
    format: NotRequired[Format]


@dataclass
class IndexChanges:
    """What `update_index` did, in chunks. `failed` has the source and index of each page that could not be read."""

    written: int = 0
    unchanged: int = 0
    deleted: int = 0
    failed: list[tuple[str, int]] = field(default_factory=list)


class Store(Protocol[Chunk]):
    """A framework's splitter, filter and vector store."""

    def chunks_of(self, document: ScoredDocument) -> dict[str, Chunk]:
        """By id."""

    def digest(self, chunk: Chunk) -> str:
        """A hash of all that is stored of it."""

    def write(self, chunks: Mapping[str, Chunk]) -> None: ...

    def delete(self, ids: list[str]) -> None: ...


def update_store(pages: Iterable[PageResult], store: Store[Chunk], options: IndexOptions) -> IndexChanges:
    if unknown := options.keys() - IndexOptions.__annotations__:
        raise TypeError(f"unknown option: {', '.join(sorted(unknown))}")
    root, mode = options.get("root"), options.get("mode", "page")
    if not options.get("ledger"):
        raise ConfigurationError("give ledger=, a file in which to record what the store holds")
    if options.get("prune") and (root is None or not Path(root).is_dir()):
        raise ConfigurationError(f"prune needs root to be the folder of the scans, not {root!r}")
    builder = DocumentBuilder(
        metadata=options.get("metadata"), mode=mode, root=root, format=options.get("format", "text")
    )
    with closing(Ledger(options["ledger"])) as ledger:
        update = _Update(store, ledger, builder, root)
        for unit in _units(pages, joined=mode == "single"):
            update.apply(unit, joined=mode == "single")
        if options.get("prune") and root is not None and update.sources:  # an empty folder may be a drive not mounted
            update.prune(Path(root))
    return update.changes


def _units(pages: Iterable[PageResult], *, joined: bool) -> Iterator[list[PageResult]]:
    """The pages of each document."""
    if joined:
        return (list(file) for _, file in groupby(pages, lambda page: (page.source, page.question)))
    return ([page] for page in pages)


@dataclass
class _Update(Generic[Chunk]):
    store: Store[Chunk]
    ledger: Ledger
    builder: DocumentBuilder
    root: Root
    changes: IndexChanges = field(default_factory=IndexChanges)
    sources: set[str] = field(default_factory=set)

    def apply(self, pages: list[PageResult], *, joined: bool) -> None:
        first = pages[0]
        slot = Slot(source_name(first.source, self.root), first.question or "", _JOINED if joined else first.index)
        failed = [(slot.source, page.index) for page in pages if page.status is Status.FAILED]
        self.changes.failed += failed
        documents = list(self.builder.documents(pages))
        if failed and (not documents or self.ledger.digests(slot)):
            return
        self._replace(slot, {id: chunk for each in documents for id, chunk in self.store.chunks_of(each).items()})
        if slot.source not in self.sources:  # the file may have fewer pages than it had
            self.sources.add(slot.source)
            for gone in (other for other in self.ledger.slots(slot.source) if other.page >= first.total_pages):
                self._replace(gone, {})

    def prune(self, root: Path) -> None:
        for slot in self.ledger.slots():
            is_a_path = not slot.source.startswith("sha256:")
            if is_a_path and slot.source not in self.sources and not (root / slot.source).exists():
                self._replace(slot, {})

    def _replace(self, slot: Slot, chunks: Mapping[str, Chunk]) -> None:
        """New chunks go in before old ones go out. Wherever this is stopped, the next run finishes it."""
        had, digests = self.ledger.digests(slot), {id: self.store.digest(chunk) for id, chunk in chunks.items()}
        changed = {id: chunk for id, chunk in chunks.items() if had.get(id) != digests[id]}
        stale = [id for id in had if id not in chunks]
        if changed or stale:
            self.ledger.replace(slot, had | dict.fromkeys([*changed, *stale], ""))
            if changed:
                self.store.write(changed)
            if stale:
                self.store.delete(stale)
            self.ledger.replace(slot, digests)
        self.changes.written += len(changed)
        self.changes.unchanged += len(chunks) - len(changed)
        self.changes.deleted += len(stale)
