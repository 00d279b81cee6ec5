"""`reproof matrix`."""
