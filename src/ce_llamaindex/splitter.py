"""Any node parser, with each chunk scored by its own words."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any

from llama_index.core.ingestion.pipeline import remove_unstable_values
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship, TransformComponent
from pydantic import PrivateAttr

from ce_core import ConfigurationError
from ce_core.rag import PREFIX, chunk_changes, for_splitting, is_scored, stable_id
from ce_llamaindex.nodes import hiding, relinked, with_changes
from ce_llamaindex.pickling import PickledWhole

_PLACE = ("source", "page", "page_label", "total_pages")


class ReliabilitySplitter(PickledWhole, NodeParser):
    """Splits documents, and gives each chunk its own confidence and a stable id.

    Args:
        splitter: Any node parser, such as `SentenceSplitter()`.
    """

    _splitter: TransformComponent = PrivateAttr()

    def __init__(self, splitter: TransformComponent) -> None:
        if not isinstance(splitter, TransformComponent):
            raise ConfigurationError(f"expected a node parser such as SentenceSplitter(), not {splitter!r}")
        super().__init__()
        self._splitter = splitter

    @classmethod
    def class_name(cls) -> str:
        return "ReliabilitySplitter"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """The ingestion cache's key. The parser's settings are hashed, since a semantic one's hold an API key."""
        settings = hashlib.sha256(remove_unstable_values(str(self._splitter.to_dict())).encode()).hexdigest()
        return {"class_name": self.class_name(), "splitter": type(self._splitter).__qualname__, "settings": settings}

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any) -> list[BaseNode]:
        return [chunk for node in nodes for chunk in self._scored_chunks(node)]

    async def _aparse_nodes(
        self, nodes: Sequence[BaseNode], show_progress: bool = False, **kwargs: Any
    ) -> list[BaseNode]:
        return await asyncio.to_thread(self._parse_nodes, nodes)

    def _postprocess_parsed_nodes(self, nodes: list[BaseNode], parent_doc_map: Any) -> list[BaseNode]:
        """The wrapped parser has done this, and a second pass would bring back the page's metadata."""
        return nodes

    def _scored_chunks(self, node: BaseNode) -> list[BaseNode]:
        page = _ready_for_splitting(node)
        chunks = list(self._splitter([page]))
        texts = [chunk.get_content(MetadataMode.NONE) for chunk in chunks]
        changes = chunk_changes(node.get_content(MetadataMode.NONE), node.metadata, texts)
        # Some parsers hand on no metadata, and a chunk without ours would pass every filter.
        ours = {key: value for key, value in page.metadata.items() if key.startswith(PREFIX) or key in _PLACE}
        scored = {}
        for position, (chunk, change) in enumerate(zip(chunks, changes, strict=True)):
            copy = with_changes(chunk, (ours if is_scored(ours) else {}) | change)
            copy = hiding(copy, page.excluded_embed_metadata_keys, page.excluded_llm_metadata_keys)
            copy.id_ = stable_id(node.node_id, position)
            scored[chunk.node_id] = copy
        return relinked(list(scored.values()), {old: chunk.as_related_node_info() for old, chunk in scored.items()})


def _ready_for_splitting(node: BaseNode) -> BaseNode:
    """A copy that hands on no word confidences, and whose scores use up no chunk size wherever it was stored."""
    links = dict(node.relationships)
    if source := node.source_node:  # parsers merge this link's metadata into each chunk's
        links[NodeRelationship.SOURCE] = source.model_copy(update={"metadata": for_splitting(source.metadata)})
    scores = [key for key in node.metadata if key.startswith(PREFIX)]
    copy = node.model_copy(update={"metadata": for_splitting(node.metadata), "relationships": links})
    return hiding(copy, scores, scores)
