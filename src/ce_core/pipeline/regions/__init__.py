"""The expert on the disputed lines alone."""
