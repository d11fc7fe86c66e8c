"""Consensus OCR for LangChain."""
