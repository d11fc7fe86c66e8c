"""From a source to scored pages."""
