"""`reproof export`."""
