"""The OCR that an archive already owns, as one more reader."""
