"""Results as searchable PDF, hOCR, ALTO or text."""
