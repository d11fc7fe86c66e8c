"""Bringing a vector store up to date."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Unpack

from langchain_core.documents import Document
from langchain_core.runnables import Runnable
from langchain_core.vectorstores import VectorStore

from ce_core import PageResult
from ce_core.rag import IndexChanges, IndexOptions, ScoredDocument, stable_id, update_store
from ce_langchain.documents import document_of

Steps = Runnable[list[Document], list[Document]]


def update_index(
    pages: Iterable[PageResult], steps: Steps, store: VectorStore, **options: Unpack[IndexOptions]
) -> IndexChanges:
    """Give the store each page's present chunks, and delete its stale ones. Only changed chunks are embedded.

    A page or file that could not be read keeps what the store had.

    Args:
        pages: As from `pipeline.read_many` or `load_results`.
        steps: From documents to chunks, such as `ReliabilitySplitter(...) | ReliabilityFilter()`.
        options: `ledger`, a file that records what the store holds; and `root`, `prune`, `metadata`, `mode`
            and `format`.
    """
    return update_store(pages, _Store(steps, store), options)


@dataclass(frozen=True)
class _Store:
    """A changed chunk gets a new id, since Chroma would merge its metadata with the old one's."""

    steps: Steps
    store: VectorStore

    def chunks_of(self, document: ScoredDocument) -> dict[str, Document]:
        chunks, seen = {}, Counter[str]()
        for chunk in self.steps.invoke([document_of(document)]):
            seen[digest := self.digest(chunk)] += 1
            chunks[stable_id(document.id, digest, seen[digest])] = chunk
        return chunks

    def digest(self, chunk: Document) -> str:
        return stable_id(chunk.page_content, json.dumps(chunk.metadata, sort_keys=True, default=str))

    def write(self, chunks: Mapping[str, Document]) -> None:
        self.store.add_documents([chunk.model_copy(update={"id": id}) for id, chunk in chunks.items()], ids=[*chunks])

    def delete(self, ids: list[str]) -> None:
        self.store.delete(ids)
