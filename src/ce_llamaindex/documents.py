"""Page results as LlamaIndex documents."""

from collections.abc import Iterable, Mapping
from typing import Any

from llama_index.core.schema import Document

from ce_core import PageResult
from ce_core.rag import DocumentBuilder, OnFailure, Root, ScoredDocument


def to_documents(
    pages: Iterable[PageResult],
    *,
    metadata: Mapping[str, Any] | None = None,
    on_failure: OnFailure = "skip",
    root: Root = None,
) -> list[Document]:
    """The documents that reading these pages would have given. No model is called."""
    return list(map(document_of, DocumentBuilder(metadata=metadata, on_failure=on_failure, root=root).documents(pages)))


def document_of(scored: ScoredDocument) -> Document:
    # A key that is missing from either list enters embeddings or prompts, and uses up chunk size.
    return Document(
        id_=scored.id,
        text=scored.text,
        metadata=scored.metadata,
        excluded_embed_metadata_keys=scored.own_keys,
        excluded_llm_metadata_keys=scored.own_keys,
    )
