"""Threads, cancellation and ordered execution."""
