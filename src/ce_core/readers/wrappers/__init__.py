"""Readers that add one behaviour to another reader: a cache, retries, a budget."""
