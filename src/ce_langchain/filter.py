"""Keeping unreliable text out of the index, or out of a prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Unpack

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document

from ce_core.rag import Action, RuleFields, RuleOptions, Rules, check_choice, flag_changes
from ce_langchain.step import DocumentStep, changed, listed


class ReliabilityFilter(DocumentStep, RuleFields, BaseDocumentCompressor):
    """Drops the documents that fail a rule. It works before a vector store and after a retriever.

    Args:
        action: `flag` keeps every document, and marks it with `ce_rejected` and `ce_reason`.
            `trim` cuts out the lines that fail a rule on confidence, and judges what is left.
        rules: `min_confidence`, `min_number_confidence`, `max_delta`, `statuses` and `keep_unknown`.
    """

    action: Action

    def __init__(self, *, action: Action = "drop", name: str | None = None, **rules: Unpack[RuleOptions]) -> None:
        check_choice("action", action, Action)
        fields: dict[str, Any] = asdict(Rules(**rules)) | {"action": action}
        super().__init__(name=name, **fields)

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        return [document for document, passes in self._judged(documents) if passes or self.action == "flag"]

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> list[Document]:
        return self.transform_documents(documents)

    def partition(self, documents: Iterable[Document]) -> tuple[list[Document], list[Document]]:
        """The kept and the rejected, each in order. With `action="flag"` they carry their marks."""
        judged = self._judged(documents)
        return [d for d, passes in judged if passes], [d for d, passes in judged if not passes]

    def _judged(self, documents: Iterable[Document]) -> list[tuple[Document, bool]]:
        documents = list(map(self._trimmed, listed(documents))) if self.action == "trim" else listed(documents)
        objections = self._rules().objections([document.metadata for document in documents], action=self.action)
        return [
            (_flagged(document, objection) if self.action == "flag" else document, objection is None)
            for document, objection in zip(documents, objections, strict=True)
        ]

    def _trimmed(self, document: Document) -> Document:
        return changed(document, *self._rules().trimmed(document.page_content, document.metadata))


def _flagged(document: Document, objection: str | None) -> Document:
    return changed(document, document.page_content, flag_changes(document.metadata, objection))
