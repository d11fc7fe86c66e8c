"""Readings side by side, unit by unit."""
