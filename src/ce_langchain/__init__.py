"""Consensus OCR for LangChain."""

from ce_core.rag import needs_extra as _needs_extra

with _needs_extra("langchain"):
    from ce_langchain.documents import index_key, to_documents
    from ce_langchain.filter import ReliabilityFilter
    from ce_langchain.indexing import update_index
    from ce_langchain.loaders import ConsensusOCRLoader, ConsensusOCRParser
    from ce_langchain.models import as_reader
    from ce_langchain.ocr import ConsensusOCR
    from ce_langchain.search import ReliabilityReranker, SearchTerms
    from ce_langchain.splitter import ReliabilitySplitter

__all__ = [
    "ConsensusOCR",
    "ConsensusOCRLoader",
    "ConsensusOCRParser",
    "ReliabilityFilter",
    "ReliabilityReranker",
    "ReliabilitySplitter",
    "SearchTerms",
    "as_reader",
    "index_key",
    "to_documents",
    "update_index",
]
