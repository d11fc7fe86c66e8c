"""Bringing a vector store up to date."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.ingestion import run_transformations
from llama_index.core.schema import BaseNode, MetadataMode, RelatedNodeInfo, TransformComponent
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from ce_core import ConfigurationError, PageResult
from ce_core.rag import TERMS, IndexChanges, IndexOptions, ScoredDocument, stable_id, update_store
from ce_llamaindex.documents import document_of


def update_index(
    pages: Iterable[PageResult],
    transformations: Sequence[TransformComponent],
    store: BasePydanticVectorStore,
    **options: Unpack[IndexOptions],
) -> IndexChanges:
    """Give the store each page's present chunks, and delete its stale ones. Only changed chunks are embedded.

    A page or file that could not be read keeps what the store had.

    Args:
        pages: As from `pipeline.read_many` or `load_results`.
        transformations: As for an `IngestionPipeline`, with the embedding model last.
        options: `ledger`, a file that records what the store holds; and `root`, `prune`, `metadata`, `mode`
            and `format`.
    """
    if not transformations or not isinstance(embed_model := transformations[-1], BaseEmbedding):
        raise ConfigurationError("the last of the transformations must be the embedding model")
    return update_store(pages, _Store(transformations[:-1], embed_model, store), options)


@dataclass
class _Store:
    """A changed chunk keeps its id, since its neighbours link to that."""

    steps: Sequence[TransformComponent]
    embed_model: BaseEmbedding
    store: BasePydanticVectorStore
    exists: bool = False

    def chunks_of(self, document: ScoredDocument) -> dict[str, BaseNode]:
        return {node.node_id: node for node in run_transformations([document_of(document)], self.steps)}

    def digest(self, chunk: BaseNode) -> str:
        links = sorted(link.node_id for link in chunk.relationships.values() if isinstance(link, RelatedNodeInfo))
        metadata = json.dumps(chunk.metadata, sort_keys=True, default=str)
        terms = [TERMS] if TERMS in chunk.metadata and TERMS not in chunk.excluded_embed_metadata_keys else []
        return stable_id(chunk.get_content(MetadataMode.NONE), metadata, *links, *terms)

    def write(self, chunks: Mapping[str, BaseNode]) -> None:
        """Some stores ignore an id that they have, and others double it. A failure to embed comes before any loss."""
        nodes = self.embed_model(list(chunks.values()))
        if not self.exists:  # Qdrant can't delete until something added has made its collection
            self.store.add(nodes)
            self.exists = True
        self.delete(list(chunks))
        self.store.add(nodes)

    def delete(self, ids: list[str]) -> None:
        self.store.delete_nodes(ids)
