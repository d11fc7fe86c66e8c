"""One document from the results of its pages. Pure functions: no model, file or network."""
