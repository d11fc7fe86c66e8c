"""Page results as LlamaIndex documents."""

from collections.abc import Iterable, Mapping
from typing import Any

from llama_index.core.schema import Document

from ce_core.model.page import PageResult
from ce_core.rag.records import OnFailure, Record, Recorder


def to_documents(
    pages: Iterable[PageResult], *, metadata: Mapping[str, Any] | None = None, on_failure: OnFailure = "skip"
) -> list[Document]:
    """The documents that reading these pages would have given. No model is called."""
    return list(map(document_of, Recorder(metadata=metadata, on_failure=on_failure).records(pages)))


def document_of(record: Record) -> Document:
    # A key that is missing from either list enters embeddings or prompts, and uses up chunk size.
    return Document(
        id_=record.id,
        text=record.text,
        metadata=record.metadata,
        excluded_embed_metadata_keys=record.own_keys,
        excluded_llm_metadata_keys=record.own_keys,
    )
