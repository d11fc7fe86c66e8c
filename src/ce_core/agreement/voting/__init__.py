"""From an alignment to the merged text, its words and their confidence."""
