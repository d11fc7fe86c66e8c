"""Results put before people: the review page and notebooks."""
