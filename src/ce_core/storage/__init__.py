"""Results, profiles and readings on disk."""
