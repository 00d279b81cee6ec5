"""`reproof new`."""
