"""Page results as LlamaIndex documents."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.schema import Document

from ce_core.rag import DocumentBuilder, Format, OnFailure, Results, Root, ScoredDocument, as_pages


def to_documents(
    pages: Results,
    *,
    metadata: Mapping[str, Any] | None = None,
    on_failure: OnFailure = "skip",
    root: Root = None,
    format: Format = "text",
) -> list[Document]:
    """The documents that reading these pages would have given, or that of a `Consensus`. No model is called."""
    builder = DocumentBuilder(metadata=metadata, on_failure=on_failure, root=root, format=format)
    return list(map(document_of, builder.documents(as_pages(pages))))


def document_of(scored: ScoredDocument) -> Document:
    # A key that is missing from either list enters embeddings or prompts, and uses up chunk size.
    return Document(
        id_=scored.id,
        text=scored.text,
        metadata=scored.metadata,
        excluded_embed_metadata_keys=scored.own_keys,
        excluded_llm_metadata_keys=scored.own_keys,
    )
