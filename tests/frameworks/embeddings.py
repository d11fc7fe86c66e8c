"""A bag of words as each framework's embedding model: enough for retrieval to mean something, with no download."""

import re
import zlib

from langchain_core.embeddings import Embeddings
from llama_index.core import MockEmbedding

SIZE = 256


def embed(text):
    vector = [0.0] * SIZE
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % SIZE] += 1
    length = sum(value * value for value in vector) ** 0.5 or 1
    return [value / length for value in vector]


class LangChainWords(Embeddings):
    def embed_documents(self, texts):
        return list(map(embed, texts))

    def embed_query(self, text):
        return embed(text)


class LlamaIndexWords(MockEmbedding):
    def _get_text_embedding(self, text):
        return embed(text)

    _get_query_embedding = _get_text_embedding
