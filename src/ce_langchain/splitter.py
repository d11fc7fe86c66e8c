"""Any text splitter, with each chunk scored by its own words."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.documents import Document

from ce_core import ConfigurationError
from ce_core.rag import chunk_changes, for_splitting, lost_id, stable_id, updated
from ce_langchain.step import DocumentStep, listed


class ReliabilitySplitter(DocumentStep):
    """Splits documents, and gives each chunk its own confidence and a stable id.

    Args:
        splitter: Anything with `transform_documents` or `split_text`, such as `RecursiveCharacterTextSplitter()`.
    """

    splitter: Any

    def __init__(self, splitter: Any, *, name: str | None = None) -> None:
        if isinstance(splitter, type) or not any(hasattr(splitter, m) for m in ("transform_documents", "split_text")):
            raise ConfigurationError(f"expected a splitter such as RecursiveCharacterTextSplitter(), not {splitter!r}")
        super().__init__(splitter=splitter, name=name)  # type: ignore[call-arg]

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        return self.split_documents(documents)

    def split_documents(self, documents: Iterable[Document]) -> list[Document]:
        """The name that text splitters use, so that this one can stand in for them, as in `load_and_split`."""
        return [chunk for document in listed(documents) for chunk in self._scored_chunks(document)]

    def _scored_chunks(self, document: Document) -> list[Document]:
        text, metadata = document.page_content, document.metadata
        chunks = self._chunks(Document(text, metadata=for_splitting(metadata)))
        changes = chunk_changes(text, metadata, [chunk.page_content for chunk in chunks])
        parent = document.id or lost_id(text, metadata)
        return [
            Document(chunk.page_content, metadata=updated(chunk.metadata, change), id=parent and stable_id(parent, at))
            for at, (chunk, change) in enumerate(zip(chunks, changes, strict=True))
        ]

    def _chunks(self, document: Document) -> Sequence[Document]:
        if hasattr(self.splitter, "transform_documents"):
            return list(self.splitter.transform_documents([document]))
        # The Markdown header splitters take only text, and return documents that hold the headings.
        parts = self.splitter.split_text(document.page_content)
        parts = [part if isinstance(part, Document) else Document(part) for part in parts]
        return [
            Document(part.page_content, metadata=part.metadata | copy.deepcopy(document.metadata)) for part in parts
        ]
