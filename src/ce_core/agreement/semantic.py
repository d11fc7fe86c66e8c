"""Distance by meaning: the cosine distance of sentence embeddings."""

import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any, Protocol

import numpy as np

from ce_core.agreement.arrays import Floats
from ce_core.model.errors import ConfigurationError, needs_extra

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PIECE = 200  # characters; embedders silently drop what comes after their last token
_LOCK = Lock()


class _LangChainEmbeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Any: ...


class _LlamaIndexEmbedding(Protocol):
    def get_text_embedding_batch(self, texts: list[str], /) -> Any: ...


Embed = Callable[[list[str]], Any] | _LangChainEmbeddings | _LlamaIndexEmbedding
"""A function from texts to vectors, either framework's embedding object, or a `SentenceTransformer`."""


def as_function(embed: Embed | None) -> Callable[[list[str]], Any]:
    """Methods come first: some of these objects can also be called, with other arguments."""
    if embed is None:
        return lambda texts: _encode(None, texts)
    if hasattr(embed, "max_seq_length"):
        return lambda texts: _encode(embed, texts)
    for method in ("embed_documents", "get_text_embedding_batch", "__call__"):
        if function := getattr(embed, method, None):
            return function  # type: ignore[no-any-return]
    raise ConfigurationError(f"embed must be a function or an embedding model, not a {type(embed).__name__}")


def semantic_distances(texts: Sequence[str], embed: Embed | None) -> Floats:
    """A long text's vector is the mean of its pieces' vectors, by length."""
    pieces = [textwrap.wrap(text, _PIECE) or [""] for text in texts]
    distinct = sorted({piece for text in pieces for piece in text})
    vectors = np.asarray(as_function(embed)(distinct), float)
    if vectors.ndim != 2 or len(vectors) != len(distinct) or not np.isfinite(vectors).all():
        raise ConfigurationError(f"embed must return one finite vector for each of its {len(distinct)} texts")
    vector = dict(zip(distinct, _unit(vectors), strict=True))
    means = _unit(np.array([sum(vector[piece] * max(1, len(piece)) for piece in text) for text in pieces]))
    same = np.array([[a == b for b in pieces] for a in pieces])
    return np.where(same, 0, np.clip(1 - means @ means.T, 0, 1))


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return unit


def _encode(model: Any, texts: list[str]) -> Floats:
    """Here the tokens can be counted, so a piece that is still too long is halved."""

    def parts(text: str) -> list[str]:
        if len(model.tokenizer.tokenize(text, verbose=False)) + 2 <= model.max_seq_length or len(text) < 2:
            return [text]
        return parts(text[: len(text) // 2]) + parts(text[len(text) // 2 :])

    with _LOCK:  # pages are merged on several threads, and a fast tokenizer can't be shared
        model = _default_model() if model is None else model
        split = [parts(text) for text in texts]
        vectors = model.encode([part for text in split for part in text], show_progress_bar=False)
    return np.array([group.mean(axis=0) for group in np.split(vectors, np.cumsum([len(text) for text in split])[:-1])])


@cache
def _default_model() -> Any:
    with needs_extra("semantic"):
        from sentence_transformers import SentenceTransformer
    return SentenceTransformer(DEFAULT_MODEL)
