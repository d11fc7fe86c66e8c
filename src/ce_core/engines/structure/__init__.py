"""Tables, headings and lists, found from where words and rules lie. It needs no image and no OCR engine."""
