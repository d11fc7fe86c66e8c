"""Searchable PDFs: the pages as they were, with invisible text where the words are."""
