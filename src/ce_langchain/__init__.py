"""Consensus OCR for LangChain."""

from ce_core.model.errors import needs_extra as _needs_extra

with _needs_extra("langchain"):
    from ce_langchain.models import as_reader

__all__ = ["as_reader"]
