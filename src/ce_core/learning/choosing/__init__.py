"""Choosing a panel from a sample that many models have read, with no truth."""
