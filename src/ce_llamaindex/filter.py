"""Keeping unreliable text out of the index, or out of a prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Literal, Unpack

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, MetadataMode, NodeWithScore, QueryBundle, TransformComponent

from ce_core import ConfigurationError
from ce_core.rag import Action, RuleFields, RuleOptions, Rules, check_choice, flag_changes
from ce_llamaindex.nodes import rewritten, unlinked, with_changes
from ce_llamaindex.pickling import PickledWhole

QueryAction = Literal["drop", "flag", "trim", "downweight"]


class ReliabilityFilter(PickledWhole, RuleFields, TransformComponent):
    """Drops the nodes that fail a rule, and the other nodes' links to them.

    Args:
        action: `flag` keeps every node, and marks it with `ce_rejected` and `ce_reason`.
            `trim` cuts out the lines that fail a rule on confidence, and judges what is left.
        rules: `min_confidence`, `min_number_confidence`, `max_delta`, `statuses` and `keep_unknown`.
    """

    action: Action

    def __init__(self, *, action: Action = "drop", **rules: Unpack[RuleOptions]) -> None:
        check_choice("action", action, Action)
        fields: dict[str, Any] = asdict(Rules(**rules)) | {"action": action}
        super().__init__(**fields)

    @classmethod
    def class_name(cls) -> str:
        return "ReliabilityFilter"

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        if self.action == "flag":
            return [node for node, _ in _judged(nodes, self._rules(), self.action)]
        return self.partition(nodes)[0]

    def partition(self, nodes: Iterable[BaseNode]) -> tuple[list[BaseNode], list[BaseNode]]:
        """The kept and the rejected, each in order. With `action="flag"` they carry their marks."""
        judged = _judged(list(nodes), self._rules(), self.action)
        rejected = [node for node, passes in judged if not passes]
        return unlinked([node for node, passes in judged if passes], [node.node_id for node in rejected]), rejected


class ReliabilityPostprocessor(PickledWhole, RuleFields, BaseNodePostprocessor):
    """Applies the rules of `ReliabilityFilter` to retrieved nodes.

    Args:
        action: `downweight` keeps a node that fails a rule, lowers its score and ranks the nodes anew.
        penalty: The share of its score that such a node loses.
    """

    action: QueryAction
    penalty: float

    def __init__(self, *, action: QueryAction = "drop", penalty: float = 0.5, **rules: Unpack[RuleOptions]) -> None:
        check_choice("action", action, QueryAction)
        if not (isinstance(penalty, int | float) and 0 <= penalty <= 1):
            raise ConfigurationError(f"penalty must be between 0 and 1, not {penalty!r}")
        fields: dict[str, Any] = asdict(Rules(**rules)) | {"action": action, "penalty": penalty}
        super().__init__(**fields)

    @classmethod
    def class_name(cls) -> str:
        return "ReliabilityPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        judged = _judged([hit.node for hit in nodes], self._rules(), self.action)
        hits = [(NodeWithScore(node=node, score=hit.score), ok) for hit, (node, ok) in zip(nodes, judged, strict=True)]
        if self.action == "downweight":
            for hit, passes in hits:
                if not passes and hit.score:
                    hit.score -= abs(hit.score) * self.penalty  # a reranker's scores may be negative
            hits.sort(key=lambda pair: (pair[0].score or 0, pair[1]), reverse=True)
        return [hit for hit, passes in hits if passes or self.action not in ("drop", "trim")]


def _judged(nodes: Sequence[BaseNode], rules: Rules, action: QueryAction) -> list[tuple[BaseNode, bool]]:
    if action == "trim":
        nodes = [rewritten(node, *rules.trimmed(node.get_content(MetadataMode.NONE), node.metadata)) for node in nodes]
    objections = rules.objections([node.metadata for node in nodes], action=action)
    return [
        (with_changes(node, flag_changes(node.metadata, objection)) if action == "flag" else node, objection is None)
        for node, objection in zip(nodes, objections, strict=True)
    ]
