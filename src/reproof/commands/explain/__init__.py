"""`reproof explain`."""
