"""A text as units to compare, with its formatting set aside."""
