"""Reading one line."""
