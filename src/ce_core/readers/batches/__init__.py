"""Providers' batch APIs, which answer within a day at half the price. `pipeline/batches.py` puts them to use."""
