"""Making documents of page results, and changing nodes and their links.

Changes are made to copies, since the originals may live on in a docstore or a cache.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from llama_index.core.schema import (
    BaseNode,
    Document,
    MetadataMode,
    NodeRelationship,
    RelatedNodeInfo,
    RelatedNodeType,
    TextNode,
)

from ce_core.rag import (
    FOR_THE_SPLITTER,
    DocumentBuilder,
    Format,
    Mode,
    OnFailure,
    Results,
    Root,
    ScoredDocument,
    as_pages,
    known,
    updated,
)

Node = TypeVar("Node", bound=BaseNode)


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
    # A key that is missing from either list enters embeddings or prompts, and uses up chunk size.
    return Document(
        id_=scored.id,
        text=scored.text,
        metadata=scored.metadata,
        excluded_embed_metadata_keys=scored.own_keys,
        excluded_llm_metadata_keys=scored.own_keys,
    )


def rewritten(node: Node, text: str, changes: Mapping[str, Any]) -> Node:
    """The node with this text and changed metadata. None removes a key; new keys stay out of embeddings and prompts."""
    added = [key for key in known(changes) if key not in node.metadata]
    copy = hiding(node.model_copy(update={"metadata": updated(node.metadata, changes)}), added, added)
    if text != node.get_content(MetadataMode.NONE):
        copy.set_content(text)
        if isinstance(copy, TextNode):  # the offsets were those of the old text
            copy.start_char_idx = copy.end_char_idx = None
    return copy


def hiding(node: Node, from_embeddings: Sequence[str], from_prompts: Sequence[str]) -> Node:
    """The node with these metadata keys also kept out of embeddings and prompts."""
    gone = set(FOR_THE_SPLITTER) - node.metadata.keys()
    lists = {
        "excluded_embed_metadata_keys": [*node.excluded_embed_metadata_keys, *from_embeddings],
        "excluded_llm_metadata_keys": [*node.excluded_llm_metadata_keys, *from_prompts],
    }
    present = {name: [key for key in dict.fromkeys(keys) if key not in gone] for name, keys in lists.items()}
    return node.model_copy(update=present)


def unlinked(nodes: Sequence[Node], gone: Collection[str]) -> list[Node]:
    """The nodes without their links to the ids in `gone`. Nodes on either side of a gap are not linked."""
    return relinked(nodes, dict.fromkeys(gone))


def relinked(nodes: Sequence[Node], targets: Mapping[str, RelatedNodeInfo | None]) -> list[Node]:
    """The nodes with each link to an id in `targets` replaced, or removed for None. Source links stay, for upserts."""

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
