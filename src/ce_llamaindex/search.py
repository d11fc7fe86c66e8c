"""Using doubt in a search: other spellings for the index, and confidence and marks for the prompt."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, MetadataMode, NodeWithScore, QueryBundle, TransformComponent

from ce_core.rag import DOUBTFUL, TERMS, WEIGHT, Reranking, check_reranking
from ce_llamaindex.nodes import rewritten
from ce_llamaindex.pickling import PickledWhole


class SearchTerms(PickledWhole, TransformComponent):
    """Lets embeddings and keyword indexes see each node's `ce_terms`. Prompts still don't."""

    @classmethod
    def class_name(cls) -> str:
        return "SearchTerms"

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        hidden = ([key for key in node.excluded_embed_metadata_keys if key != TERMS] for node in nodes)
        return [
            node.model_copy(update={"excluded_embed_metadata_keys": keys})
            for node, keys in zip(nodes, hidden, strict=True)
        ]


class ReliabilityReranker(PickledWhole, Reranking, BaseNodePostprocessor):
    """Ranks retrieved nodes by confidence as well as relevance, and marks the doubted words in their text.

    Args:
        top_n: How many to keep; by default all.
        weight: How much confidence counts. At 0 the order stays.
        mark_below: Words less confident than this read like `10.00 [uncertain; or 10.60]`. None marks nothing.
    """

    def __init__(
        self, *, top_n: int | None = None, weight: float = WEIGHT, mark_below: float | None = DOUBTFUL
    ) -> None:
        super().__init__(**check_reranking(top_n, weight, mark_below))

    @classmethod
    def class_name(cls) -> str:
        return "ReliabilityReranker"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        best = ((nodes[at].node, score) for at, score in self._ranked([hit.node.metadata for hit in nodes]))
        return [NodeWithScore(node=self._marked(node), score=score) for node, score in best]

    def _marked(self, node: BaseNode) -> BaseNode:
        return rewritten(node, *self._for_the_model(node.get_content(MetadataMode.NONE), node.metadata))
