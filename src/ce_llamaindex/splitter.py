"""Any node parser, with each chunk scored by its own words."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any

from llama_index.core.ingestion.pipeline import remove_unstable_values, run_transformations
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship, TransformComponent
from pydantic import PrivateAttr

from ce_core import ConfigurationError
from ce_core.rag import PREFIX, for_splitting, is_scored, scored_chunks, stable_id
from ce_llamaindex.nodes import hiding, relinked, rewritten
from ce_llamaindex.pickling import PickledWhole

_PLACE = ("source", "page", "page_label", "total_pages")


class ReliabilitySplitter(PickledWhole, NodeParser):
    """Splits documents, and gives each chunk its own confidence and a stable id.

    With `format="markdown"`, a table is cut between rows only, and each part has the header.

    Args:
        splitter: Any node parser, such as `SentenceSplitter()`; or a list of them, which are applied in turn.
    """

    _splitters: list[TransformComponent] = PrivateAttr()

    def __init__(self, splitter: TransformComponent | Sequence[TransformComponent]) -> None:
        splitters: list[Any] = list(splitter) if isinstance(splitter, list | tuple) and splitter else [splitter]
        for each in splitters:
            if not isinstance(each, TransformComponent):
                raise ConfigurationError(f"expected a node parser such as SentenceSplitter(), not {each!r}")
        super().__init__()
        self._splitters = splitters

    @classmethod
    def class_name(cls) -> str:
        return "ReliabilitySplitter"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """The ingestion cache's key. The parser's settings are hashed, since a semantic one's hold an API key."""
        settings = "".join(remove_unstable_values(str(each.to_dict())) for each in self._splitters)
        return {
            "class_name": self.class_name(),
            "splitter": ", ".join(type(each).__qualname__ for each in self._splitters),
            "settings": hashlib.sha256(settings.encode()).hexdigest(),
        }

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
        chunks = list(run_transformations([page], self._splitters))
        texts = [chunk.get_content(MetadataMode.NONE) for chunk in chunks]
        found = scored_chunks(node.get_content(MetadataMode.NONE), node.metadata, texts)
        # Some parsers hand on no metadata, and a chunk without ours would pass every filter.
        ours = {key: value for key, value in page.metadata.items() if key.startswith(PREFIX) or key in _PLACE}
        scored = {}
        for position, (chunk, own) in enumerate(zip(chunks, found, strict=True)):
            if own:
                copy = rewritten(chunk, own.text, (ours if is_scored(ours) else {}) | own.changes)
                copy = hiding(copy, page.excluded_embed_metadata_keys, page.excluded_llm_metadata_keys)
                copy.id_ = stable_id(node.node_id, position)
                scored[chunk.node_id] = copy
        targets = {old: chunk.as_related_node_info() for old, chunk in scored.items()}
        return relinked(list(scored.values()), dict.fromkeys(chunk.node_id for chunk in chunks) | targets)


def _ready_for_splitting(node: BaseNode) -> BaseNode:
    """A copy that hands on no word confidences, and whose scores use up no chunk size wherever it was stored."""
    links = dict(node.relationships)
    if source := node.source_node:  # parsers merge this link's metadata into each chunk's
        links[NodeRelationship.SOURCE] = source.model_copy(update={"metadata": for_splitting(source.metadata)})
    scores = [key for key in node.metadata if key.startswith(PREFIX)]
    copy = node.model_copy(update={"metadata": for_splitting(node.metadata), "relationships": links})
    return hiding(copy, scores, scores)
