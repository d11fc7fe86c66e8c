"""Which way up a page is, where its lines are, and in what order."""
