"""Any text splitter, with each chunk scored by its own words."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.documents import Document

from ce_core import ConfigurationError
from ce_core.rag import for_splitting, lost_id, scored_chunks, stable_id, updated
from ce_langchain.step import DocumentStep, listed


class ReliabilitySplitter(DocumentStep):
    """Splits documents, and gives each chunk its own confidence and a stable id.

    With `format="markdown"`, a table is cut between rows only, and each part has the header.

    Args:
        splitter: Anything with `transform_documents` or `split_text`, such as `RecursiveCharacterTextSplitter()`;
            or a list of them, which are applied in turn.
    """

    splitter: Any

    def __init__(self, splitter: Any, *, name: str | None = None) -> None:
        for each in _in_turn(splitter):
            if isinstance(each, type) or not any(hasattr(each, m) for m in ("transform_documents", "split_text")):
                raise ConfigurationError(f"expected a splitter such as RecursiveCharacterTextSplitter(), not {each!r}")
        super().__init__(splitter=splitter, name=name)  # type: ignore[call-arg]

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        return self.split_documents(documents)

    def split_documents(self, documents: Iterable[Document]) -> list[Document]:
        """The name that text splitters use, so that this one can stand in for them, as in `load_and_split`."""
        return [chunk for document in listed(documents) for chunk in self._scored_chunks(document)]

    def _scored_chunks(self, document: Document) -> list[Document]:
        text, metadata = document.page_content, document.metadata
        chunks = [Document(text, metadata=for_splitting(metadata))]
        for splitter in _in_turn(self.splitter):
            chunks = [part for chunk in chunks for part in _split(splitter, chunk)]
        scored = scored_chunks(text, metadata, [chunk.page_content for chunk in chunks])
        parent = document.id or lost_id(text, metadata)
        return [
            Document(own.text, metadata=updated(chunk.metadata, own.changes), id=parent and stable_id(parent, at))
            for at, (chunk, own) in enumerate(zip(chunks, scored, strict=True))
            if own
        ]


def _in_turn(splitter: Any) -> list[Any]:
    return list(splitter) if isinstance(splitter, list | tuple) and splitter else [splitter]


def _split(splitter: Any, document: Document) -> Sequence[Document]:
    if hasattr(splitter, "transform_documents"):
        return list(splitter.transform_documents([document]))
    # The Markdown header splitters take only text, and return documents that hold the headings.
    parts = [
        part if isinstance(part, Document) else Document(part) for part in splitter.split_text(document.page_content)
    ]
    return [Document(part.page_content, metadata=part.metadata | copy.deepcopy(document.metadata)) for part in parts]
