"""Carrying what people corrected into results."""
