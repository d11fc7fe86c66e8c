"""Which readings, and which parts of them, may vote."""
