"""From files to normalised page images."""
