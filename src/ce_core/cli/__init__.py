"""The ce-ocr command."""
