"""Changing nodes and their links. These return copies: the originals may live on in a docstore or a cache."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship, RelatedNodeInfo, RelatedNodeType, TextNode

from ce_core.rag import FOR_THE_SPLITTER, known, updated

Node = TypeVar("Node", bound=BaseNode)


def with_changes(node: Node, changes: Mapping[str, Any]) -> Node:
    """The node with changed metadata, where None removes a key. New keys stay out of embeddings and prompts."""
    added = [key for key in known(changes) if key not in node.metadata]
    return hiding(node.model_copy(update={"metadata": updated(node.metadata, changes)}), added, added)


def rewritten(node: Node, text: str, changes: Mapping[str, Any]) -> Node:
    """The node with changed metadata and this text. If that is new, its old offsets are gone."""
    copy = with_changes(node, changes)
    if text != node.get_content(MetadataMode.NONE):
        copy.set_content(text)
        if isinstance(copy, TextNode):
            copy.start_char_idx = copy.end_char_idx = None
    return copy


def hiding(node: Node, from_embeddings: Sequence[str], from_prompts: Sequence[str]) -> Node:
    """The node with these keys excluded too."""
    gone = set(FOR_THE_SPLITTER) - node.metadata.keys()
    lists = {
        "excluded_embed_metadata_keys": [*node.excluded_embed_metadata_keys, *from_embeddings],
        "excluded_llm_metadata_keys": [*node.excluded_llm_metadata_keys, *from_prompts],
    }
    present = {name: [key for key in dict.fromkeys(keys) if key not in gone] for name, keys in lists.items()}
    return node.model_copy(update=present)


def unlinked(nodes: Sequence[Node], gone: Collection[str]) -> list[Node]:
    """The nodes without links to those that are gone. A gap is not bridged: its two sides are not neighbours."""
    return relinked(nodes, dict.fromkeys(gone))


def relinked(nodes: Sequence[Node], targets: Mapping[str, RelatedNodeInfo | None]) -> list[Node]:
    """The nodes with each link to one of these ids replaced, or removed for None. Sources stay, for upserts."""

    def follow(link: RelatedNodeType) -> RelatedNodeType | None:
        if isinstance(link, list):
            return [target for info in link if (target := targets.get(info.node_id, info))]
        return targets.get(link.node_id, link)

    def relink(node: Node) -> Node:
        links = {
            kind: target
            for kind, link in node.relationships.items()
            if (target := link if kind is NodeRelationship.SOURCE else follow(link))
        }
        return node if links == node.relationships else node.model_copy(update={"relationships": links})

    return [relink(node) for node in nodes]
