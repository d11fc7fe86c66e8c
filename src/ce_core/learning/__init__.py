"""Fitting and evaluating profiles."""
