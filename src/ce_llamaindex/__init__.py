"""Consensus OCR for LlamaIndex."""
