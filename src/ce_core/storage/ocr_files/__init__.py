"""What other OCR programs wrote: hOCR, ALTO, PAGE XML, Tesseract's TSV and plain text."""
