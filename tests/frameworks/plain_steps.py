"""Steps whose chunks carry none of our scores, so that they stay the same in every release.

The ledgers in `tests/contracts` were written with these steps.
"""

import uuid

from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode, TransformComponent

METADATA = {"box": 7}


def paragraphs(text):
    return filter(None, text.split("\n"))


def plain_document(text, id=None):
    return Document(text, id=id, metadata=METADATA)


def plain_node(text, id, document_id):
    return TextNode(text=text, id_=id, relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=document_id)})


class PlainNodes(TransformComponent):
    def __call__(self, nodes, **options):
        [document] = nodes
        return [
            plain_node(text, str(uuid.uuid5(uuid.UUID(document.id_), str(position))), document.id_)
            for position, text in enumerate(paragraphs(document.text))
        ]


PLAIN_STEPS = {
    "langchain": RunnableLambda(lambda documents: list(map(plain_document, paragraphs(documents[0].page_content)))),
    "llamaindex": [PlainNodes()],
}
