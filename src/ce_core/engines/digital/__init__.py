"""Taking a digital page from its text layer, and checking the layer against the print."""
