"""From readings to a verdict: pure functions on strings."""
