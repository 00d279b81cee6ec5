"""`reproof verify`."""
