"""Using doubt in a search: other spellings for the index, and confidence and marks for the prompt."""

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document

from ce_core.rag import DOUBTFUL, WEIGHT, Reranking, check_reranking, with_terms
from ce_langchain.step import DocumentStep, changed, listed


class SearchTerms(DocumentStep):
    """Adds each chunk's `ce_terms` to its text, which is all that a store indexes. Make it the last step before one.

    `ReliabilityReranker` takes them off again, so that the model is shown the merged text.
    """

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        return [changed(each, with_terms(each.page_content, each.metadata), {}) for each in listed(documents)]


class ReliabilityReranker(DocumentStep, Reranking, BaseDocumentCompressor):
    """Ranks retrieved documents by confidence as well as relevance, and marks the doubted words in their text.

    Args:
        top_n: How many to keep; by default all.
        weight: How much confidence counts. At 0 the order stays.
        mark_below: Words less confident than this read like `10.00 [uncertain; or 10.60]`. None marks nothing.
    """

    def __init__(
        self,
        *,
        top_n: int | None = None,
        weight: float = WEIGHT,
        mark_below: float | None = DOUBTFUL,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, **check_reranking(top_n, weight, mark_below))

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        documents = listed(documents)
        best = (documents[at] for at, _ in self._ranked([document.metadata for document in documents]))
        return [changed(each, *self._for_the_model(each.page_content, each.metadata)) for each in best]

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> list[Document]:
        return self.transform_documents(documents)
