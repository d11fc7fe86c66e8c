"""Page results as LangChain documents."""

from collections.abc import Mapping
from typing import Any

from langchain_core.documents import Document

from ce_core.rag import DocumentBuilder, Format, Mode, OnFailure, Results, Root, ScoredDocument, as_pages, stable_id


def to_documents(
    pages: Results,
    *,
    metadata: Mapping[str, Any] | None = None,
    mode: Mode = "page",
    on_failure: OnFailure = "skip",
    root: Root = None,
    format: Format = "text",
) -> list[Document]:
    """The documents that reading these pages would have given, or that of a `Consensus`. No model is called."""
    builder = DocumentBuilder(metadata=metadata, mode=mode, on_failure=on_failure, root=root, format=format)
    return list(map(document_of, builder.documents(as_pages(pages))))


def document_of(scored: ScoredDocument) -> Document:
    return Document(scored.text, id=scored.id, metadata=scored.metadata)


def index_key(document: Document) -> str:
    """A `key_encoder` for LangChain's `index()`: a text's place and content, but not its scores.

    The default key hashes all the metadata, so the same text with a slightly different δ would be added again.
    """
    place = (str(document.metadata.get(key)) for key in ("source", "page"))
    return stable_id(document.id, *place, document.page_content)
